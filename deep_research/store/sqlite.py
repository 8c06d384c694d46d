"""Opens connections to the SQLite file, and lets go of it after each use.

While any connection is open, the latest changes may be in the WAL and not in the file, and a file
that is deleted or replaced goes on being used. So nothing stays open for long: at rest the file is
whole, and a person can copy it, replace it or delete it.
"""

import errno
import os
import sqlite3
import threading
import time
from contextlib import suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock
from peewee import OperationalError
from playhouse.pool import PooledSqliteDatabase

from deep_research.core.settings import Settings
from deep_research.store import data_folder
from deep_research.store.faults import unwritable

FILE = "reports.sqlite3"
LINGER_SECONDS = 0.25
"""Staying open this long lets a worker's burst of changes share one connection and checkpoint."""
BUSY_SECONDS = 10
RETRY_SECONDS = 0.002


class Connection(sqlite3.Connection):
    inode: int | None = None


class SqliteFile(PooledSqliteDatabase):  # type: ignore[misc]
    def __init__(self, settings: Settings, lingers: bool, **pool: int) -> None:
        self._settings, self._lingers = settings, lingers
        self.file = settings.data_dir / FILE
        self.may_create = True
        self._timer: threading.Timer | None = None
        self._timing = threading.Lock()
        # Deferred transactions fail at once when two of them turn into writers. Full syncing keeps
        # a paid reply through a power cut.
        pragmas = {"busy_timeout": BUSY_SECONDS * 1000, "journal_mode": "wal", "foreign_keys": 1}
        super().__init__(
            str(self.file),
            lock_type="IMMEDIATE",
            pragmas=pragmas | {"synchronous": "full", "secure_delete": 1},
            check_same_thread=False,
            factory=Connection,
            **pool,
        )

    def schema_lock(self) -> BaseFileLock:
        return FileLock(self._settings.data_dir / "schema.lock")

    def ensure_file(self) -> None:
        """Create the file and its folder at the first start, and again if they were deleted."""
        try:
            if not self.is_closed() or self.file.exists():
                return
            self.close_idle()  # A file that was moved aside takes its last changes along.
            if not self.may_create:
                raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))
            data_folder.prepare(self.file.parent)
            with self.schema_lock():
                if not self.file.exists():
                    # Another process may still be using these for the file that is gone.
                    for ending in ("-wal", "-shm"):
                        Path(f"{self.file}{ending}").unlink(missing_ok=True)
                    data_folder.create_private(self.file)
                    self.connect()  # Two that switch a new file to WAL at once would clash.
                    self.close()
        except OSError as error:
            raise unwritable(self._settings, error) from None

    def begin(self, lock_type: str | None = None) -> None:
        """Begin a transaction, and retry at a steady pace while another process holds the lock.

        SQLite itself would try ever more rarely, and leave a paid reply waiting behind a busy
        process.
        """
        if lock_type == "DEFERRED":
            super().begin(lock_type)
            return
        deadline = time.monotonic() + BUSY_SECONDS
        self.pragma("busy_timeout", 0)
        try:
            while True:
                try:
                    super().begin(lock_type)
                    return
                except OperationalError as error:
                    if "locked" not in str(error) or time.monotonic() > deadline:
                        raise
                time.sleep(RETRY_SECONDS)
        finally:
            self.pragma("busy_timeout", BUSY_SECONDS * 1000)

    def close(self) -> bool:
        """End this thread's use, and close the idle connections now or after lingering."""
        closed: bool = super().close()
        if not self._lingers or not threading.main_thread().is_alive():
            self._let_go()
            return closed
        with self._timing:
            if self._timer is None:
                self._timer = threading.Timer(LINGER_SECONDS, self._let_go)
                self._timer.daemon = False  # Python then waits for it, however the worker ends.
                self._timer.start()
        return closed

    def _let_go(self) -> None:
        with self._timing:
            self._timer = None
        if not self._settings.space_warning():  # Even opening to read takes a little space.
            self.close_idle()

    def _add_conn_hooks(self, conn: Connection) -> None:
        conn.inode = self._inode()
        super()._add_conn_hooks(conn)

    def _is_closed(self, conn: Connection) -> bool:
        """Tell the pool to drop a connection whose file has been replaced or deleted."""
        if conn.inode == self._inode():
            return False
        self._close_raw(conn)
        return True

    def _close_raw(self, conn: Connection) -> None:
        """Move the WAL's changes into the file, and then close the connection."""
        # SQLite does this by itself only for the last connection of all, to a file still in place.
        with suppress(sqlite3.Error):  # The WAL then keeps the changes for the next one to try.
            if conn.total_changes:
                conn.execute("pragma busy_timeout = 0")
                conn.execute("pragma wal_checkpoint(truncate)")
        super()._close_raw(conn)

    def _inode(self) -> int | None:
        try:
            return self.file.stat().st_ino
        except OSError:
            return None
