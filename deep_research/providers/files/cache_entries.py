"""Writes and reads the format in which the cache holds one file.

An entry is a head, then the places of its tokens, its document, its passages in batches, and a
spreadsheet's data tables. Each part is checked when it is read, and only the first two are ever kept
in memory.
"""

import hashlib
import io
import json
import struct
import zlib
from array import array
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import fields, replace
from itertools import accumulate, chain
from pathlib import Path
from typing import Any, BinaryIO

from deep_research.evidence.document import Document
from deep_research.evidence.duplicates import Fingerprint, fingerprint
from deep_research.evidence.passage_splitting import Passage, split_passages
from deep_research.evidence.postings import Postings
from deep_research.evidence.tables.saving import SavedTables, tables_as_bytes
from deep_research.messages import Message
from deep_research.providers.files.discovery import read_file

BATCH = 32
_FRAME = struct.Struct("<II")
"""Each part starts with its length and its checksum."""
_FIELDS = [field.name for field in fields(Passage)]


class DamagedError(Exception):
    """The entry is gone, or is not as it was written."""


def entry_of(path: Path) -> bytes:
    """Read and index the file, and return its entry's bytes.

    Raise UnreadableError if that fails.
    """
    return entry_of_document(read_file(path), path.suffix.lower())


def entry_of_document(document: Document, suffix: str) -> bytes:
    passages = split_passages(document)
    postings = Postings()
    postings.add(passages)
    places = {token_key(token): found for token, found in postings.places.items()}
    keys = sorted(places)
    starts = accumulate((len(places[key]) for key in keys), initial=0)
    numbers = array("I", chain(starts, *(places[key] for key in keys)))
    rows = [[getattr(passage, name) for name in _FIELDS] for passage in passages]
    texts = [document.to_json(), *(rows[n : n + BATCH] for n in range(0, len(rows), BATCH))]
    parts = [_framed(zlib.compress(json.dumps(text).encode(), 1)) for text in texts]
    parts.append(_framed(b"" if document.tables is None else tables_as_bytes(document.tables)))
    head = {
        "url": document.url,
        "tokens": len(keys),
        "lengths": postings.lengths[0],
        "unread": [message.to_json() for message in document.unread],
        "fingerprint": fingerprint(document, suffix),
        "scans": len(document.scans),
        "offsets": list(accumulate(map(len, parts), initial=0)),
    }
    index = array("Q", keys).tobytes() + numbers.tobytes()
    return b"".join([_framed(json.dumps(head).encode()), _framed(index), *parts])


def entry_of_failure(cause: Message) -> bytes:
    return _framed(json.dumps({"failure": cause.to_json()}).encode())


def token_key(token: str) -> int:
    """Return a number to stand for the token, so that a file's vocabulary is one array."""
    return int.from_bytes(hashlib.blake2b(token.encode(), digest_size=8).digest())


class CacheEntry:
    """An entry holds one file's index, and loads its text on demand.

    Opening an entry, or reading text from it, raises DamagedError if it is gone or damaged.
    One that is given its `data` has no file, and its `location` is only a name.
    """

    def __init__(self, location: str, data: bytes = b"") -> None:
        self.location, self._data = location, data
        try:
            with self._open() as file:
                head = json.loads(_part(file))
                self.failure = Message.from_json(head["failure"]) if "failure" in head else None
                """This says why the file can't be read. If it is set, the entry has nothing else."""
                if self.failure:
                    return
                index, start = memoryview(_part(file)), file.tell()
        except OSError as error:
            raise DamagedError from error
        self.url: str = head["url"]
        self.lengths = array("I", head["lengths"])
        self.unread = tuple(map(Message.from_json, head["unread"]))
        self.scans: int = head["scans"]
        self.fingerprint = Fingerprint(*head["fingerprint"])
        self._offsets = [start + offset for offset in head["offsets"]]
        count = head["tokens"]
        self._keys, numbers = index[: 8 * count].cast("Q"), index[8 * count :].cast("I")
        self._starts, self._places = numbers[: count + 1], numbers[count + 1 :]

    def places(self, key: int) -> Sequence[int]:
        n = bisect_left(self._keys, key)
        if n == len(self._keys) or self._keys[n] != key:
            return ()
        return self._places[self._starts[n] : self._starts[n + 1]]

    def document(self) -> Document:
        saved = self._read(-2)  # The last offset is the entry's end.
        tables = SavedTables(lambda: saved) if saved else None
        return replace(Document.from_json(self._text(0)), tables=tables)

    def batch(self, number: int) -> list[Passage]:
        return [Passage(*row) for row in self._text(1 + number)]

    def _open(self) -> BinaryIO:
        if self._data:
            return io.BytesIO(self._data)
        return open(self.location, "rb")  # noqa: PTH123 - A Path costs more than the read.

    def _text(self, number: int) -> Any:
        try:
            return json.loads(zlib.decompress(self._read(number)))
        except zlib.error as error:
            raise DamagedError from error

    def _read(self, number: int) -> bytes:
        try:
            with self._open() as file:
                file.seek(self._offsets[number])
                return _part(file)
        except OSError as error:
            raise DamagedError from error


def _framed(part: bytes) -> bytes:
    return _FRAME.pack(len(part), zlib.crc32(part, 1)) + part


def _part(file: BinaryIO) -> bytes:
    length, checksum = _FRAME.unpack(file.read(_FRAME.size).ljust(_FRAME.size, b"\0"))
    # No reader has the memory to write a part this long. Starting from 1, zeros fail the check.
    if length >= 2**30 or zlib.crc32(part := file.read(length), 1) != checksum:
        raise DamagedError
    return part
