"""Stores the workers that have announced themselves, and their heartbeats."""

import time
from dataclasses import asdict
from typing import Any

from deep_research.core.records import Worker
from deep_research.store.database import Database
from deep_research.store.tables import WorkerRow


class Workers:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[Worker]:
        with self._database.connection() as db:
            return [Worker(**row) for row in WorkerRow.select().dicts().execute(db)]

    def beat(self, worker: Worker) -> None:
        """Record a heartbeat. A worker that was given up while it was frozen gets its row back."""
        now = time.time()
        with self._database.transaction() as db:
            update = WorkerRow.update(beat=WorkerRow.beat + 1, seen_at=now)
            if not update.where(WorkerRow.id == worker.id).execute(db):
                WorkerRow.insert(asdict(worker) | {"seen_at": now}).as_rowcount().execute(db)

    def set(self, worker_id: str, **values: Any) -> None:
        with self._database.transaction() as db:
            WorkerRow.update(**values).where(WorkerRow.id == worker_id).execute(db)

    def remove(self, worker_id: str) -> None:
        with self._database.transaction() as db:
            WorkerRow.delete().where(WorkerRow.id == worker_id).execute(db)
