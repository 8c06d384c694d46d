"""Copies the whole SQLite database as it is at one moment. A copy never replaces a file."""

import filecmp
import os
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from itertools import count
from pathlib import Path

import peewee as pw

from deep_research.errors import InputError, StorageError
from deep_research.messages import Message
from deep_research.store import packed_uploads

PARTIAL = ".partial-backup"
UPGRADE_COPY = "reports.schema-{}.sqlite3"


def save(db: pw.Database, target: Path, uploads_dir: Path) -> Path:
    """Copy the database and the uploads under exactly that name, and refuse a name that is taken."""
    if not os.path.lexists(target):
        with _copy(db, target.parent, uploads_dir) as copy:
            if _place(copy, target):
                return target
    raise InputError(Message("backup_exists", file=str(target)))


def keep(db: pw.Database, target: Path, uploads_dir: Path | None = None) -> Path:
    """Copy the database under that name, with a number if it is taken. An equal copy is reused.

    If `uploads_dir` is given, the copy holds the reports' uploads too.
    """
    with _copy(db, target.parent, uploads_dir) as copy:
        numbers, name = count(2), target
        while not (_place(copy, name) or filecmp.cmp(copy, name, shallow=False)):
            name = target.with_stem(f"{target.stem}-{next(numbers)}")
        return name


def erase_from_upgrade_copies(folder: Path, report_id: str) -> list[Path]:
    """Delete a report from the copies that upgrades made, and return those that refused."""
    refused = []
    for file in folder.glob(UPGRADE_COPY.format("*")):
        try:
            with closing(sqlite3.connect(file, isolation_level=None)) as copy:
                copy.execute("pragma foreign_keys = 1")
                if copy.execute("delete from report where id = ?", [report_id]).rowcount:
                    copy.execute("vacuum")
        except sqlite3.Error:
            refused.append(file)
    return refused


def clear_partial(folder: Path) -> None:
    """Remove what a process that was killed while copying left behind."""
    for file in folder.glob(f"*{PARTIAL}*"):
        with suppress(OSError):
            file.unlink()


@contextmanager
def _copy(db: pw.Database, folder: Path, uploads_dir: Path | None) -> Iterator[Path]:
    """Lend a temporary copy of the database in the folder."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        handle, name = tempfile.mkstemp(PARTIAL, dir=folder)
        os.close(handle)
        copy = Path(name)
        try:
            # The path is passed as bytes, because it need not be valid Unicode.
            db.execute_sql("vacuum into cast(? as text)", [os.fsencode(copy)])
            if uploads_dir:
                packed_uploads.pack(copy, uploads_dir)
            with copy.open("rb+") as file:
                os.fsync(file.fileno())
            yield copy
        finally:
            copy.unlink(missing_ok=True)
    except (OSError, pw.DatabaseError, sqlite3.Error) as error:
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
