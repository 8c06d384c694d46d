"""Copies the whole SQLite database as it is at one moment. A copy never replaces a file."""

import filecmp
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import peewee as pw

from deep_research.errors import InputError, StorageError
from deep_research.messages import Message

PARTIAL = ".partial-backup"


def save(db: pw.Database, target: Path) -> Path:
    """Copy the database under exactly that name, and refuse a name that is taken."""
    if not os.path.lexists(target):
        with _copy(db, target.parent) as copy:
            if _place(copy, target):
                return target
    raise InputError(Message("backup_exists", file=str(target)))


def keep(db: pw.Database, target: Path) -> Path:
    """Copy the database under that name, with a number if it is taken. An equal copy is reused."""
    with _copy(db, target.parent) as copy:
        numbers, name = count(2), target
        while not (_place(copy, name) or filecmp.cmp(copy, name, shallow=False)):
            name = target.with_stem(f"{target.stem}-{next(numbers)}")
        return name


def clear_partial(folder: Path) -> None:
    """Remove what a process that was killed while copying left behind."""
    for file in folder.glob(f"*{PARTIAL}*"):
        with suppress(OSError):
            file.unlink()


@contextmanager
def _copy(db: pw.Database, folder: Path) -> Iterator[Path]:
    """Lend a temporary copy of the database in the folder."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        handle, name = tempfile.mkstemp(PARTIAL, dir=folder)
        os.close(handle)
        copy = Path(name)
        try:
            # The path is passed as bytes, because it need not be valid Unicode.
            db.execute_sql("vacuum into cast(? as text)", [os.fsencode(copy)])
            with copy.open("rb+") as file:
                os.fsync(file.fileno())
            yield copy
        finally:
            copy.unlink(missing_ok=True)
    except (OSError, pw.DatabaseError) as error:
        cause = getattr(error, "strerror", None) or str(error)
        raise StorageError(Message("backup_failed", folder=str(folder), cause=cause)) from None


def _place(copy: Path, target: Path) -> bool:
    """Move the copy to the target unless that exists, and tell whether it was moved."""
    try:
        # This reserves the name, even against a backup that is made at the same moment.
        target.touch(exist_ok=False)
    except FileExistsError:
        return False
    copy.replace(target)
    return True
