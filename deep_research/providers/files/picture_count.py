"""Counts the pictures in the user's files for an estimate, without reading the files through."""

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

from deep_research.errors import UnreadableError
from deep_research.evidence.reading.archive import Archive
from deep_research.evidence.reading.old_office import OLD_SUFFIXES
from deep_research.evidence.reading.pdf import count_pages_without_text
from deep_research.evidence.reading.picture_files import PICTURE_SUFFIXES, read_picture_file
from deep_research.providers.files.cache import FileCache
from deep_research.providers.files.discovery import find_files
from deep_research.providers.reader_pool import READERS

SECONDS = 20
ILLUSTRATED = (".pdf", ".docx", ".pptx", *OLD_SUFFIXES)


class PictureCount(NamedTuple):
    scans: int
    """These are all read."""
    has_figures: bool
    """Some files may have figures, which a researcher may ask to see."""


def count_pictures(paths: Sequence[str], cache: Path) -> PictureCount:
    files = find_files(paths, ignored={os.path.realpath(cache)})
    kinds = (*PICTURE_SUFFIXES, *ILLUSTRATED)
    wanted = [f.path for f in files if not f.skipped and f.path.lower().endswith(kinds)]
    scans, unread, entries = 0, [], FileCache(cache)
    for path in wanted:
        if entry := entries.entry_if_read(path):
            scans += 0 if entry.failure else entry.scans
            continue
        with suppress(OSError):
            unread.append((path, Path(path).stat().st_mtime_ns))
    scans += _count_unread(tuple(unread)) if unread else 0
    return PictureCount(scans, any(path.lower().endswith(ILLUSTRATED) for path in wanted))


@lru_cache(maxsize=8)
def _count_unread(files: tuple[tuple[str, int], ...]) -> int:
    """Each file is given with its time of change, so that a draft's status need not count again."""
    try:
        return READERS.run(partial(_count, [path for path, _ in files]), SECONDS, "estimate")
    except UnreadableError:
        return len(files)


def _count(paths: Sequence[str]) -> int:
    count = 0
    for path in paths:
        # What can't be opened costs nothing. Each library has its own ways to say so.
        with suppress(Exception), Path(path).open("rb") as file:
            if path.lower().endswith(".pdf"):
                count += count_pages_without_text(file)
            elif path.lower().endswith(PICTURE_SUFFIXES):
                count += len(read_picture_file(file).scans)
            else:  # Only reading an Office file through would tell which of these are scans.
                names = [name.lower() for name in Archive(file).names]
                count += sum("media/" in n and n.endswith(PICTURE_SUFFIXES) for n in names)
    return count
