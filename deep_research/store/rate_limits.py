"""Stores the pace of each search engine that limits its visitors, for every worker to share."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import peewee as pw

from deep_research.core.records import Pace
from deep_research.store.database import Database
from deep_research.store.tables import PaceRow


class StoredPaces:
    def __init__(self, database: Database) -> None:
        self._database = database

    @contextmanager
    def changing(self, key: str) -> Iterator[Pace]:
        """Lend an engine's pace under a lock, and save it afterwards."""
        with self._database.transaction() as db:
            # Keeping the id changes nothing, but takes the lock of a row that is already there.
            new = PaceRow.insert(id=key, at=0, wait=0, rest=0)
            new.on_conflict(conflict_target=[PaceRow.id], preserve=[PaceRow.id]).execute(db)
            row, now = PaceRow.select().where(PaceRow.id == key).get(db), _now(db)
            pace = Pace(row.wait, row.rest).after(now - row.at)
            yield pace
            PaceRow.update(at=now, **vars(pace)).where(PaceRow.id == key).execute(db)


def _now(db: pw.Database) -> float:
    """Return the time, from the server if there is one: several machines share no other clock."""
    if isinstance(db, pw.PostgresqlDatabase):
        return float(db.execute_sql("select extract(epoch from clock_timestamp())").fetchone()[0])
    return time.time()
