"""Keeps what was read of the user's files in the data folder, where any worker finds it.

Each of the user's folders has a folder here, with an entry for each state of each file. An entry
never changes, and any entry may be deleted at any time.
"""

import hashlib
import os
import shutil
import sys
import threading
import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence, Set
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple, TypeVar
from weakref import WeakValueDictionary

from filelock import FileLock, Timeout

from deep_research.core.locales import path_text
from deep_research.errors import StorageError, TransientError, UnreadableError
from deep_research.evidence.duplicates import same_text
from deep_research.evidence.reading.format_detection import BINARY_SUFFIXES, SHEET_SUFFIXES
from deep_research.messages import Message
from deep_research.providers.files import cache_entries
from deep_research.providers.files.cache_entries import CacheEntry, DamagedError
from deep_research.providers.files.cache_version import readers_version
from deep_research.providers.files.discovery import PassingFaultError, unopened
from deep_research.providers.reader_pool import (
    CHECK_SECONDS,
    PACKED_FILE,
    READERS,
    SIZE,
    TEXT,
    Check,
    carry_on,
)

Result = TypeVar("Result")
UNUSED_SECONDS = 90 * 24 * 3600
IN_USE_SECONDS = 600
"""An entry stays this long after it is written, even if its file changes: steps may be using it."""
_PACKED = (*BINARY_SUFFIXES, *SHEET_SUFFIXES)
_ORIGIN, _PAIRS, _LOCKS = "origin", "pairs", "locks"
_loaded: WeakValueDictionary[str, CacheEntry] = WeakValueDictionary()


class _Version(NamedTuple):
    path: str
    size: int
    location: str


class FileCache:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def entries(self, paths: Sequence[str], lane: str, check: Check) -> list[CacheEntry | Message]:
        """Return each file's entry, or why it has none. New and changed files are read first."""
        found: dict[str, CacheEntry | Message] = {}
        missing = []
        for path in paths:
            try:
                version = self._version(path)
                found[path] = _load(version.location)
            except OSError as error:
                found[path] = unopened(error).message
            except DamagedError:
                missing.append(version)
        if missing:
            with self.locked(lane, check):
                found |= self._read_all(missing, lane, check)
        outcomes = (found[path] for path in paths)
        return [o.failure if isinstance(o, CacheEntry) and o.failure else o for o in outcomes]

    def entry_if_read(self, path: str) -> CacheEntry | None:
        with suppress(OSError, DamagedError):
            return _load(self._version(path).location)
        return None

    def read_or_repair(self, path: str, entry: CacheEntry, read: Callable[[], Result]) -> Result:
        """Return what `read` takes from the entry, writing it again if it is gone or damaged."""
        with suppress(DamagedError):
            return read()
        with suppress(DamagedError, OSError, UnreadableError):
            if (version := self._version(path)).location == entry.location:
                self._write(version, _read(version, entry.location, carry_on))
                return read()
        _loaded.pop(entry.location, None)
        raise TransientError(Message("file_changed_in_use", path=path_text(path)))

    def same_text(self, one: tuple[str, CacheEntry], other: tuple[str, CacheEntry]) -> bool:
        """Tell whether two files, each given with its entry, have the same text.

        The result is saved, so they are compared only once.
        """
        verdict = self.folder / _PAIRS / _key(one[1].location, other[1].location)
        with suppress(OSError, KeyError):
            return {b"same": True, b"different": False}[verdict.read_bytes()]
        same = same_text(*(self.read_or_repair(path, e, e.document) for path, e in (one, other)))
        with _writing(verdict):
            verdict.write_bytes(b"same" if same else b"different")
        return same

    def tidy(self, used: Sequence[Path] = ()) -> None:
        """Forget files that are gone or have changed: under the `used` paths, or else everywhere."""
        for name in _names(self.folder):
            folder = self.folder / name
            # Another worker may be tidying too, and what is left now goes the next time.
            with suppress(OSError):
                if name not in (_PAIRS, _LOCKS):
                    _tidy(folder, used)
                elif not used:
                    _remove_older([folder / name for name in _names(folder)], UNUSED_SECONDS)

    def keep_only(self, paths: Set[Path]) -> list[Path]:
        """Forget all but the present state of the files at or under these paths.

        Return the entries and folders that could not be removed.
        """
        left = []
        for folder in (self.folder / n for n in _names(self.folder) if n not in (_PAIRS, _LOCKS)):
            wanted = set()
            if origin := _origin(folder):
                whole = not paths.isdisjoint([origin, *origin.parents])
                for name in _names(origin):
                    if whole or origin / name in paths:
                        with suppress(OSError):
                            wanted.add(Path(self._version(str(origin / name)).location).name)
            if not wanted:
                shutil.rmtree(folder, ignore_errors=True)
                left += [folder] if folder.exists() else []
                continue
            for entry in (folder / name for name in _names(folder) if name != _ORIGIN):
                try:
                    if entry.stem not in wanted:  # One that is being written has a suffix.
                        entry.unlink(missing_ok=True)
                except OSError:
                    left.append(entry)
        return left

    @cached_property
    def _readers(self) -> str:
        return readers_version()

    def _version(self, path: str) -> _Version:
        status = os.stat(path)  # noqa: PTH116 - This runs for every file in every step.
        folder, name = os.path.split(path)
        state = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {self._readers}"
        location = os.sep.join((str(self.folder), _key(folder), f"{_key(name)}-{_key(state)}"))  # noqa: PTH118
        return _Version(path, status.st_size, location)

    @contextmanager
    def locked(self, lane: str, check: Check) -> Iterator[None]:
        """Make steps that want the same files take turns, so that the later ones find them read."""
        path = self.folder / _LOCKS / _key(lane)
        lock = FileLock(path)
        while not lock.is_locked:
            with _writing(path), suppress(Timeout):
                lock.acquire(CHECK_SECONDS, poll_interval=0.01)
            if not lock.is_locked:
                check()
        try:
            yield
        finally:
            lock.release()

    def _read_all(
        self, versions: Sequence[_Version], lane: str, check: Check
    ) -> dict[str, CacheEntry | Message]:
        found: dict[str, CacheEntry | Message] = {}
        # The largest go first, or one of them would be read last with the other cores idle.
        waiting = iter(sorted(versions, key=lambda version: -version.size))
        ended = threading.Event()

        def still_wanted() -> None:
            if ended.is_set():
                raise CancelledError

        def work() -> None:
            for version in waiting:
                still_wanted()
                found[version.path] = self._entry(version, lane, still_wanted)

        with ThreadPoolExecutor(SIZE, "Indexer") as threads:
            working = {threads.submit(work) for _ in range(SIZE)}
            try:
                while working:
                    check()
                    done, working = wait(working, CHECK_SECONDS, FIRST_EXCEPTION)
                    for future in done:
                        future.result()
            finally:
                ended.set()
        return found

    def _entry(self, version: _Version, lane: str, check: Check) -> CacheEntry | Message:
        with suppress(DamagedError):
            return _load(version.location)
        try:
            data = _read(version, lane, check)
        except PassingFaultError as error:
            return error.message
        except UnreadableError as error:
            data = cache_entries.entry_of_failure(error.message)
        try:
            self._write(version, data)
            return _load(version.location)
        except UnreadableError as error:
            return error.message
        except DamagedError as error:
            raise TransientError(Message("cache_removed", folder=path_text(self.folder))) from error

    def _write(self, version: _Version, data: bytes) -> None:
        location, path = Path(version.location), Path(version.path)
        draft = location.with_name(f"{location.name}.{uuid.uuid4().hex[:8]}")
        with _writing(location):
            if not (origin := location.with_name(_ORIGIN)).exists():
                origin.write_bytes(os.fsencode(path.parent))
            try:
                draft.write_bytes(data)
                draft.replace(location)
            except OSError:
                draft.unlink(missing_ok=True)
                if not location.exists():  # Windows replaces no file that is being read.
                    raise
        # A report's uploads are deleted before their entries, so either that or this removes it.
        if not os.path.lexists(path):
            with suppress(OSError):
                _tidy(location.parent, ())
            raise PassingFaultError(Message("unreadable_gone"))


def _read(version: _Version, lane: Hashable, check: Check) -> bytes:
    allowance = PACKED_FILE if version.path.lower().endswith(_PACKED) else TEXT
    read = partial(cache_entries.entry_of, Path(version.path))
    return READERS.run(read, allowance.seconds(version.size), lane, check)


def _load(location: str) -> CacheEntry:
    if (entry := _loaded.get(location)) is None:
        entry = _loaded.setdefault(location, CacheEntry(location))
    return entry


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        # The data folder is never made here, or a step would bring back one that was deleted.
        path.parent.parent.mkdir(mode=0o700, exist_ok=True)
        path.parent.mkdir(mode=0o700, exist_ok=True)
        yield
    except FileNotFoundError as error:
        raise TransientError(Message("cache_removed", folder=path_text(path.parent))) from error
    except OSError as error:
        folder, cause = path_text(path.parent), str(error.strerror)
        raise StorageError(Message("cache_unwritable", folder=folder, cause=cause)) from error


def _origin(folder: Path) -> Path | None:
    """Return the user's folder that a folder of the cache is for, if its marker is sound."""
    try:
        named = (folder / _ORIGIN).read_bytes()
    except OSError:
        return None
    # On Windows, `os.fsdecode` would raise at a damaged marker.
    origin = Path(named.decode(sys.getfilesystemencoding(), "surrogateescape"))
    return origin if _key(str(origin)) == folder.name else None


def _tidy(folder: Path, used: Sequence[Path]) -> None:
    marker = folder / _ORIGIN
    if (origin := _origin(folder)) is None:
        if time.time() - folder.stat().st_mtime > IN_USE_SECONDS:  # Else it is just being made.
            shutil.rmtree(folder)
        return
    if any(origin.is_relative_to(path) or origin == path.parent for path in used):
        os.utime(marker)
    elif used:
        return
    if not origin.is_dir() or time.time() - marker.stat().st_mtime > UNUSED_SECONDS:
        shutil.rmtree(folder)
        return
    versions = defaultdict(list)
    for name in _names(folder):
        versions[name.partition("-")[0]].append(name)
    present = {_ORIGIN, *map(_key, os.listdir(origin))}  # noqa: PTH208
    for key, names in versions.items():
        if key not in present:
            for name in names:
                (folder / name).unlink()
        elif len(names) > 1:
            by_age = sorted((folder / name for name in names), key=lambda p: p.stat().st_mtime)
            _remove_older(by_age[:-1], IN_USE_SECONDS)


def _remove_older(paths: Sequence[Path], seconds: float) -> None:
    for path in paths:
        if time.time() - path.stat().st_mtime > seconds:
            path.unlink()


def _names(folder: Path) -> list[str]:
    try:
        return os.listdir(folder)  # noqa: PTH208
    except OSError:
        return []


def _key(*texts: str) -> str:
    # The key is short, since a path on Windows may have only 260 characters.
    joined = "\0".join(texts).encode(errors="surrogatepass")
    return hashlib.blake2b(joined, digest_size=10).hexdigest()
