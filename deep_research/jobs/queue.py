"""The Huey queue. A message is only a hint that a step is ready, so losing one loses nothing."""

import json
import logging
import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from huey import PostgresHuey, SqliteHuey
from huey.api import Huey
from huey.registry import Message as Envelope
from huey.serializer import Serializer

from deep_research.core.records import Step
from deep_research.core.settings import Settings
from deep_research.errors import DatabaseUnavailableError
from deep_research.messages import Message
from deep_research.store import Store, data_folder, is_fault

log = logging.getLogger(__name__)


class JsonSerializer(Serializer):  # type: ignore[misc]
    """Messages are JSON, as unpickling would run the code of anyone who can write to the queue."""

    def _serialize(self, data: Any) -> bytes:
        if isinstance(data, Envelope):
            data = {name: getattr(data, name) for name in ("id", "name", "priority", "args")}
        return json.dumps(data).encode()

    def _deserialize(self, data: bytes) -> Any:
        value = json.loads(data)
        return (
            Envelope(**value | {"args": tuple(value["args"])}) if isinstance(value, dict) else value
        )


class Queue(Huey):  # type: ignore[misc]
    """The queue uses SqliteHuey's storage, or PostgresHuey's when there is a database URL."""

    def __init__(self, settings: Settings, store: Store) -> None:
        self._file = None if settings.database_url else settings.data_dir / "queue.sqlite3"
        self._store = store
        self._opened: object = None
        self._opening = threading.Lock()
        storage: dict[str, Any]
        if self._file:
            storage = {"filename": str(self._file), "fsync": False, "timeout": 10}
        else:
            # A blocking read would hold one more connection for each thread.
            storage = {"dsn": settings.postgres_url, "blocking": False}
        super().__init__(
            "deep-research",
            storage_class=(SqliteHuey if self._file else PostgresHuey).storage_class,
            results=False,
            serializer=JsonSerializer(),
            create_tables=False,
            **storage,
        )

        def run_step(step_id: str) -> None:
            self.run_step(step_id)

        self._task = self.task()(run_step)

    def run_step(self, step_id: str) -> None:
        raise RuntimeError("Only a worker's queue runs steps.")

    def offer(self, step: Step) -> None:
        """Send the step's message. A failure is only logged, as the sweep will send it again."""
        try:
            with self.mended():
                self._task(step.id, priority=step.priority)
        except Exception as error:
            log.warning("Could not enqueue %s; a worker's sweep will: %r", step.id, error)

    def waiting(self) -> set[str]:
        """Return the ids of the steps that have a message."""
        with self.mended():
            return {task.args[0] for task in self.pending()}

    @contextmanager
    def locked(self, step: Step) -> Iterator[None]:
        """Hold Huey's lock for this attempt. Each has its own, as a lock outlives a killed process."""
        with self.mended():
            self._lock(step).acquire()
        try:
            yield
        finally:
            self.unlock(step)

    def unlock(self, step: Step) -> None:
        try:
            self._lock(step).clear()
        except Exception as error:
            log.warning("A harmless lock of %s stays behind: %r", step.id, error)

    @contextmanager
    def mended(self) -> Iterator[None]:
        """Create the queue when it is missing, and again after it was deleted or damaged."""
        try:
            with self._opening:
                if self._opened != self._identity():
                    with nullcontext() if self._file else self._store.database.schema_lock():
                        self.storage.close()
                        if self._file:
                            data_folder.create_private(self._file)
                        self.storage.initialize_schema()
                    self._opened = self._identity()
            yield
        except Exception as error:
            with self._opening:
                self._opened = None
                if self._file and type(error) is sqlite3.DatabaseError:
                    self.storage.close()
                    _discard(self._file)
                    raise DatabaseUnavailableError(
                        Message("queue_damaged", cause=str(error))
                    ) from None
            if is_fault(error):
                raise self._store.database.explain(error, self._file) from None
            raise

    def _identity(self) -> object:
        """Return a value that changes when the queue's file is replaced or deleted."""
        try:
            return self._file.stat().st_ino if self._file else "server"
        except FileNotFoundError:
            return object()

    def _lock(self, step: Step) -> Any:
        lock = self.lock_task(f"{step.id}.{step.attempt}")
        self._locks.discard(lock._key)  # Huey would remember every name for ever.
        return lock


def _discard(queue: Path) -> None:
    """Delete a damaged queue's files, or empty the main one if it can't be deleted."""
    for file in queue.parent.glob(f"{queue.name}-*"):
        with suppress(OSError):
            file.unlink()
    try:
        queue.unlink(missing_ok=True)
    except OSError:
        # Windows keeps a file that is open, as this one is by the connection that failed on it.
        with suppress(OSError):
            os.truncate(queue, 0)
