"""Joins the user's files into one index, whose passages stay on disk until they are asked for."""

import os
from array import array
from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from itertools import accumulate
from pathlib import Path
from typing import overload
from weakref import WeakValueDictionary

from deep_research.core.hashing import key_of
from deep_research.errors import ConfigError
from deep_research.evidence import Document, Passage, PassageIndex
from deep_research.evidence.duplicates import find_copies
from deep_research.evidence.postings import OFFSET_BITS
from deep_research.messages import Message
from deep_research.providers.files import file_warnings
from deep_research.providers.files.cache import FileCache
from deep_research.providers.files.cache_entries import (
    BATCH,
    CacheEntry,
    entry_of_document,
    token_key,
)
from deep_research.providers.files.discovery import File, find_files, roots
from deep_research.providers.reader_pool import Check

_BATCHES_KEPT = 200
_TOKENS_KEPT = 200
_Held = tuple[File, CacheEntry]
ReadScans = Callable[[Sequence[tuple[Document, Path]]], list[Document | Message]]
"""This returns each document with its scans read, or why it has no text even so."""
_with_scans: WeakValueDictionary[str, CacheEntry] = WeakValueDictionary()


class Library:
    """A library is the index of a set of files. It never changes, so steps may share it."""

    def __init__(self, cache: FileCache, readable: Sequence[_Held]) -> None:
        # These are all scans that are yet to be read, so they have a name and nothing else.
        waiting = [file.name for file, entry in readable if entry.scans and not entry.lengths]
        readable = [(file, entry) for file, entry in readable if entry.lengths or not entry.scans]
        pairs = [(file.path, entry) for file, entry in readable]
        copies = find_copies(
            [entry.fingerprint for _, entry in readable],
            lambda one, other: cache.same_text(pairs[one], pairs[other]),
        )
        held = [pair for number, pair in enumerate(readable) if number not in copies]
        self._cache = cache
        self._by_url = {entry.url: (file, entry) for file, entry in held}
        self.files = {file.name: len(entry.lengths) for file, entry in held}
        self.files |= dict.fromkeys(waiting, 0)
        self.warnings = (
            *file_warnings.unread_parts([(file.name, e.unread) for file, e in held if e.unread]),
            *file_warnings.copies(
                [(readable[n][0].name, readable[copies[n]][0].name) for n in sorted(copies)]
            ),
        )
        passages = _Passages(cache, held)
        self.index = PassageIndex.over(
            passages,
            lru_cache(_TOKENS_KEPT)(passages.places),
            [(entry.url, entry.lengths) for _, entry in held],
        )

    def document(self, url: str) -> Document:
        file, entry = self._by_url[url]
        return self._cache.read_or_repair(file.path, entry, entry.document)


def open_library(
    paths: Sequence[str], folder: Path, check: Check, read_scans: ReadScans | None = None
) -> tuple[Library, tuple[Message, ...]]:
    """Return the library of the files as they are now, and the warnings about them.

    Raise ConfigError if none of them is readable.
    """
    if not paths:
        raise ConfigError(Message("engine_local_no_paths"))
    cache = FileCache(folder)
    files = find_files(paths, ignored={os.path.realpath(folder)})
    wanted = [file for file in files if not file.skipped]
    outcomes = cache.entries([file.path for file in wanted], "\0".join(paths), check)
    read = list(zip(wanted, outcomes, strict=True))
    if read_scans:
        scanned = [(f, entry) for f, entry in read if isinstance(entry, CacheEntry) and entry.scans]
        completed = _read_scans(cache, scanned, read_scans) if scanned else {}
        read = [(file, completed.get(file, outcome)) for file, outcome in read]
    readable = tuple((file, entry) for file, entry in read if isinstance(entry, CacheEntry))
    # What could not be read comes before what nobody expects to be.
    skipped = file_warnings.skipped(
        [(file.name, cause) for file, cause in read if isinstance(cause, Message)]
        + [(file.name, file.skipped) for file in files if file.skipped]
    )
    if not readable:
        cache.tidy(roots(paths))
        nothing = Message("engine_local_no_documents", paths=tuple(paths))
        raise ConfigError(Message("engine_local_unusable", reasons=(nothing, *skipped)))
    library = _library(folder, tuple(paths), readable)
    return library, (*skipped, *library.warnings)


def _read_scans(
    cache: FileCache, scanned: Sequence[_Held], read_scans: ReadScans
) -> dict[File, CacheEntry | Message]:
    """Index the files again in memory. Their scans' text is a report's, and must go when that does."""
    documents = [(cache.read_or_repair(f.path, e, e.document), Path(f.path)) for f, e in scanned]
    found: dict[File, CacheEntry | Message] = {}
    for (file, entry), document in zip(scanned, read_scans(documents), strict=True):
        if isinstance(document, Message):
            found[file] = document
        elif not document.scans:
            name = key_of(entry.location, document.text, [m.to_json() for m in document.unread])
            found[file] = _with_scans.get(name) or _with_scans.setdefault(
                name, CacheEntry(name, entry_of_document(document, Path(file.path).suffix.lower()))
            )
    return found


@lru_cache(maxsize=2)
def _library(folder: Path, paths: tuple[str, ...], readable: tuple[_Held, ...]) -> Library:
    cache = FileCache(folder)
    cache.tidy(roots(paths))
    return Library(cache, readable)


class _Passages(Sequence[Passage]):
    def __init__(self, cache: FileCache, held: Sequence[_Held]) -> None:
        self._held = held
        self._firsts = list(accumulate((len(entry.lengths) for _, entry in held), initial=0))

        @lru_cache(_BATCHES_KEPT)
        def batch(owner: int, number: int) -> list[Passage]:
            file, entry = held[owner]
            return cache.read_or_repair(file.path, entry, partial(entry.batch, number))

        self._batch = batch

    def __len__(self) -> int:
        return self._firsts[-1]

    @overload
    def __getitem__(self, number: int) -> Passage: ...
    @overload
    def __getitem__(self, number: slice) -> list[Passage]: ...
    def __getitem__(self, number: int | slice) -> Passage | list[Passage]:
        found = range(len(self))[number]
        if isinstance(found, range):
            return [self[n] for n in found]
        owner = bisect_right(self._firsts, found) - 1
        batch, place = divmod(found - self._firsts[owner], BATCH)
        return self._batch(owner, batch)[place]

    def places(self, token: str) -> Sequence[int]:
        key, found = token_key(token), array("Q")
        for (_, entry), first in zip(self._held, self._firsts, strict=False):
            if own := entry.places(key):
                found.extend(map((first << OFFSET_BITS).__add__, own))
        return found
