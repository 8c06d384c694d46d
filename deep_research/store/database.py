"""Lends connections and transactions, always to a database that has today's schema."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from weakref import WeakSet

import peewee as pw

from deep_research.core.settings import Settings
from deep_research.errors import StorageError
from deep_research.store import data_folder, faults, schema
from deep_research.store.postgres import open_postgres
from deep_research.store.sqlite import FILE, SqliteFile

POOL = {"max_connections": 4, "timeout": 30}
ADVISORY_LOCK = 0x6465_6570  # Any number will do, as long as every release uses the same one.


class Database:
    def __init__(self, settings: Settings, lingers: bool) -> None:
        self._settings = settings
        self._db = (
            open_postgres(settings, **POOL)
            if settings.database_url
            else SqliteFile(settings, lingers, **POOL)
        )
        self._checked: WeakSet[object] = WeakSet()
        """The schema has already been checked on these connections."""
        # SQLite makes a blocked writer poll; threads of one process can queue up instead.
        lock: Callable[[], AbstractContextManager[object]] = (
            nullcontext if settings.database_url else threading.Lock
        )
        self._writer, self._ordinary_writer = lock(), lock()
        try:
            data_folder.prepare(settings.data_dir)
        except OSError as error:
            raise faults.unwritable(settings, error) from None
        try:
            self._migrate()
        except StorageError:
            self.close()  # Windows would not let the user move or replace an open file.
            raise

    @contextmanager
    def connection(self) -> Iterator[pw.Database]:
        with self._explaining(), self._connected() as db:
            # A new connection may find another database: an empty one, or a restored backup.
            if db.connection() not in self._checked:
                if not schema.is_current(db):
                    self._migrate()
                self._checked.add(db.connection())
            yield db

    @contextmanager
    def transaction(self, urgent: bool = False) -> Iterator[pw.Database]:
        """Open a write transaction.

        On SQLite, ordinary writers first queue for a lock of their own, so an `urgent` one waits
        for few of them.
        """
        turn = nullcontext() if urgent else self._ordinary_writer
        with turn, self._writer, self.connection() as db, db.atomic():
            yield db

    @contextmanager
    def snapshot(self) -> Iterator[pw.Database]:
        """Let several reads see one moment, without holding up any writer."""
        mode = "REPEATABLE READ" if self._settings.database_url else "DEFERRED"
        with self.connection() as db, db.atomic(mode):
            yield db

    @contextmanager
    def schema_lock(self) -> Iterator[pw.Database]:
        """Hold the lock that keeps first starts from creating the same tables at once."""
        with self._explaining():
            if isinstance(self._db, SqliteFile):
                self._db.ensure_file()
                with self._db.schema_lock(), self._db.connection_context():
                    yield self._db
                return
            with self._connected() as db:
                db.execute_sql("select pg_advisory_lock(%s)", [ADVISORY_LOCK])
                try:
                    yield db
                finally:
                    db.execute_sql("select pg_advisory_unlock(%s)", [ADVISORY_LOCK])

    def never_create_again(self) -> None:
        """From now on, raise an error if SQLite's file is gone, instead of making a new one."""
        if isinstance(self._db, SqliteFile):
            self._db.may_create = False

    def is_gone(self) -> bool:
        """Tell whether SQLite's file has been deleted."""
        return isinstance(self._db, SqliteFile) and not self._db.file.exists()

    def erase_deleted(self) -> str | None:
        """Rewrite SQLite's file and empty its WAL, so that neither holds a deleted row's bytes.

        Return the cause if that can't be done. `secure_delete` alone misses the copies that a row
        leaves when it moves between pages.
        """
        if not isinstance(self._db, SqliteFile):
            return None
        with self._writer, self.connection() as db:
            try:
                db.execute_sql("vacuum")
                is_busy, *_ = db.execute_sql("pragma wal_checkpoint(truncate)").fetchone()
            except pw.OperationalError as error:
                return str(error)
        return "database is locked" if is_busy else None

    def close(self) -> None:
        self._db.close_idle()

    def explain(self, error: BaseException, file: Path | None) -> StorageError:
        """Turn a driver's error into one that names the fix. `file` matters only on SQLite."""
        return faults.explain(self._settings, error, file)

    @contextmanager
    def _connected(self) -> Iterator[pw.Database]:
        if isinstance(self._db, SqliteFile):
            self._db.ensure_file()
        with self._db.connection_context():
            yield self._db

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if not faults.is_fault(error):
                raise
            raise self.explain(error, self._settings.data_dir / FILE) from None

    def _migrate(self) -> None:
        try:
            with self.schema_lock() as db:
                schema.migrate(db, self._settings)
        except OSError as error:
            raise faults.unwritable(self._settings, error) from None
