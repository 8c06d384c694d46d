"""Names, reads, writes and removes a report's files, on any system."""

import errno
import os
import re
import secrets
import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

from deep_research.core.locales import on_disk, path_text
from deep_research.errors import StorageError
from deep_research.evidence.text import WIDE, one_line
from deep_research.messages import Message

# Windows allows 260 UTF-16 units for a whole path, Linux 255 bytes for a name. A unit is at most
# 3 bytes of UTF-8.
_MAX_STEM_UNITS = 60
_DEVICE = re.compile(r"(?:con|prn|aux|nul|conin\$|conout\$|(?:com|lpt)[\d¹²³]) *(?:\.|$)", re.I)
_TEMPORARY = ".writing-{}.tmp"
_STALE_SECONDS = 600
_RETRY_DELAYS = (0.02, 0.05, 0.1, 0.2, 0.4, 0.8)


def file_name(title: str, suffix: str) -> str:
    """Return a short name that is legal everywhere, and is the same file in every locale.

    `suffix` may be given with or without its dot.
    """
    stem = one_line(re.sub(r'[<>:"/\\|?*]', " ", title)).lstrip(". -")
    stem = _shortened(stem).rstrip(". ") or "report"
    return on_disk(f"{'_' if _DEVICE.match(stem) else ''}{stem}.{suffix.removeprefix('.')}")


def read_file(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise StorageError(
            Message("file_unreadable", path=path_text(path), cause=_cause(error))
        ) from None


def write_atomically(path: Path, data: bytes) -> None:
    """Write a file so that it is either the old or the whole new one, despite kills and rivals.

    Only its owner may read it, or its folder if that is new.
    """
    temporary = path.parent / _TEMPORARY.format(secrets.token_hex(6))
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        _clear_stale(path.parent)
        with open(temporary, "xb", opener=partial(os.open, mode=0o600)) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        _replace(temporary, path)
    except OSError as error:
        raise _unwritable(path, error) from error
    finally:
        with suppress(OSError):
            temporary.unlink()


def write_in_place(path: Path, data: bytes) -> None:
    """Write to a path that the user named, as a shell's `>` does.

    A file keeps its owner and permissions, a link is followed, and a pipe gets the data.
    A full disk leaves the path as it was.
    """
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists() and not path.is_file():
            path.write_bytes(data)
        else:
            _overwrite(path, data)
    except OSError as error:
        raise _unwritable(path, error) from error


def remove_folders(folders: Iterable[Path], otherwise: Message | str) -> None:
    """Remove every folder that can be removed, and then raise an error that names any others.

    Windows, for one, keeps a folder in which a file is open. `otherwise` tells the user what was
    done all the same.
    """
    if left := tuple(map(path_text, try_to_remove(folders))):
        raise StorageError(Message("folders_left", outcome=otherwise, folders=left))


def try_to_remove(folders: Iterable[Path]) -> list[Path]:
    """Remove every folder that can be removed, and return the others."""
    left = []
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)
        if os.path.lexists(folder):
            left.append(folder)
    return left


def _overwrite(path: Path, data: bytes) -> None:
    """Grow a file to its new size first, so that no old byte is changed unless there is room."""
    is_new = not path.exists()
    size = 0 if is_new else path.stat().st_size
    try:
        with path.open("ab") as file:
            file.write(data[size:])
            file.flush()
            os.fsync(file.fileno())
    except OSError:
        with suppress(OSError):
            if is_new:
                path.resolve().unlink()
            else:
                os.truncate(path, size)
        raise
    with path.open("r+b") as file:
        file.write(data[:size])
        file.truncate(len(data))


def _unwritable(path: Path, error: OSError) -> StorageError:
    name, cause = path_text(path), _cause(error)
    if error.errno == errno.ENOSPC:
        return StorageError(Message("file_disk_full", path=name, cause=cause))
    return StorageError(Message("file_unwritable", path=name, cause=cause))


def _cause(error: OSError) -> str:
    return error.strerror or str(error)


def _shortened(stem: str) -> str:
    """Cut between words, unless that would lose more than half. Chinese can be cut anywhere."""
    start = stem.encode("utf-16-le")[: 2 * _MAX_STEM_UNITS].decode("utf-16-le", "ignore")
    if start == stem:
        return stem
    cut_word = re.split(rf" |{WIDE.pattern}", stem[: len(start) + 1])[-1]
    if 1 < len(cut_word) <= len(start) // 2:
        start = start[: 1 - len(cut_word)]
    return start.rstrip(" ,;(-–—，；、：（")


def _replace(temporary: Path, path: Path) -> None:
    # Windows refuses while a reader, a virus scanner or another writer has either file open.
    for delay in _RETRY_DELAYS:
        with suppress(PermissionError):
            temporary.replace(path)
            return
        time.sleep(delay)
    temporary.replace(path)


def _clear_stale(folder: Path) -> None:
    """Remove what killed writers left. A recent file may belong to a live one."""
    for leftover in folder.glob(_TEMPORARY.format("*")):
        with suppress(OSError):
            if time.time() - leftover.stat().st_mtime > _STALE_SECONDS:
                leftover.unlink()
