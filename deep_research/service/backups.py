"""Copies the database, with the uploads inside it, to where the user wants it."""

import os
from datetime import UTC, datetime
from pathlib import Path

from deep_research.core.locales import pasted_path
from deep_research.errors import InputError
from deep_research.messages import Message
from deep_research.service.backend import Backend
from deep_research.store import backups

LIVE_FILES = ("reports.sqlite3", "queue.sqlite3")


def back_up(backend: Backend, path: str | os.PathLike[str]) -> Path:
    """Copy the SQLite database to a new file, or into a folder, and return the copy's path."""
    if backend.settings.database_url:
        raise InputError(Message("backup_postgres"))
    given = pasted_path(os.fspath(path))
    try:
        target = Path(given).expanduser().resolve()
        is_folder = given.endswith(("/", os.sep)) or target.is_dir()
    except (OSError, RuntimeError, ValueError):
        raise InputError(Message("backup_path_invalid")) from None
    if not given:
        raise InputError(Message("backup_path_invalid"))
    # SQLite would take a file named like its journal, such as reports.sqlite3-wal, for its own.
    is_live = target.name.lower().partition("-")[0] in LIVE_FILES
    if is_live and target.parent == backend.settings.data_dir.resolve():
        raise InputError(Message("backup_live_file", file=str(target)))
    uploads_dir = backend.settings.uploads_dir
    with backend.store.database.connection() as db:
        if not is_folder:
            return backups.save(db, target, uploads_dir)
        now = datetime.now(UTC).astimezone()
        return backups.keep(db, target / f"reports-{now:%Y%m%d-%H%M%S}.sqlite3", uploads_dir)
