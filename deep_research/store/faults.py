"""Turns the database's faults into errors that name the fix."""

import sqlite3
from pathlib import Path

import peewee as pw
from playhouse.pool import MaxConnectionsExceeded

from deep_research.core.settings import Settings
from deep_research.errors import DatabaseUnavailableError, StorageError
from deep_research.messages import Message

DISK_FULL = "53100"
FAULTS = (pw.DatabaseError, pw.InterfaceError, sqlite3.Error, MaxConnectionsExceeded)


def is_fault(error: BaseException) -> bool:
    """Tell whether an error comes from Peewee or a driver, without importing PostgreSQL's.

    That driver may not be installed.
    """
    return isinstance(error, FAULTS) or type(error).__module__.startswith("psycopg")


def unwritable(settings: Settings, error: OSError) -> StorageError:
    folder, cause = str(settings.data_dir), error.strerror or str(error)
    return StorageError(Message("data_folder_unwritable", folder=folder, cause=cause))


def explain(settings: Settings, error: BaseException, file: Path | None) -> StorageError:
    # SQLite rolls back by itself on some faults. Peewee's rollback then fails, and hides them.
    chain = [error]
    while (cause := chain[-1].__context__) and is_fault(cause):
        chain.append(cause)
    causes = " ".join(map(str, chain)).lower()
    said = settings.redact(" ".join(str(chain[-1]).split()))[:300]
    # A server words its errors in its own language, but their codes are the same everywhere.
    codes = {getattr(cause, "sqlstate", None) for cause in chain}
    if "disk is full" in causes or "no space left" in causes or DISK_FULL in codes:
        return StorageError(Message("database_disk_full"))
    if settings.database_url:
        return DatabaseUnavailableError(Message("postgres_unavailable", cause=said))
    if any(sign in causes for sign in ("readonly", "unable to open", "disk i/o")):
        return StorageError(Message("database_unwritable", file=str(file), cause=said))
    if "not a database" in causes or "malformed" in causes:
        return StorageError(Message("database_damaged", file=str(file), cause=said))
    return DatabaseUnavailableError(Message("database_busy", file=str(file), cause=said))
