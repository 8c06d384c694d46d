"""Brings a database to today's schema, once no earlier worker uses it and it is backed up."""

import time
from pathlib import Path

import peewee as pw
from playhouse.migrations import Runner

from deep_research.core.records import Worker
from deep_research.core.settings import Settings
from deep_research.errors import StorageError
from deep_research.messages import Message
from deep_research.store import backups, liveness, packed_uploads
from deep_research.store.tables import WorkerRow

MIGRATIONS = Path(__file__).parent / "migrations"
RETIRING_SECONDS = 10
"""An idle worker leaves within 2 s. A busy one may take minutes, which is too long to wait."""


def is_current(db: pw.Database) -> bool:
    """Tell whether `migrate` has nothing to do. This is quicker than the runner, and takes no lock."""
    if not db.table_exists("schema_migration") or packed_uploads.are_in(db):
        return False
    applied = {name for (name,) in db.execute_sql("select name from schema_migration")}
    return applied == {file.stem for file in MIGRATIONS.glob("[0-9]*.py")}


def migrate(db: pw.Database, settings: Settings) -> None:
    """Apply the missing migrations, and unpack a restored backup. Hold the schema lock for this."""
    runner = Runner(db, str(MIGRATIONS))
    migrations = runner.status()
    if unknown := [m.name for m in migrations if m.path is None]:
        raise StorageError(Message("database_newer", schema=unknown[-1]))
    applied = [m for m in migrations if m.applied]
    if 0 < len(applied) < len(migrations):
        _retire_workers(db, settings)
        if not settings.database_url:
            backups.clear_partial(settings.data_dir)
            backups.keep(db, settings.data_dir / backups.UPGRADE_COPY.format(applied[-1].idx))
    # This must not run inside a transaction. SQLite would keep foreign keys on while it rebuilds a
    # table, and the cascade would delete that table's children.
    runner.up()
    if packed_uploads.are_in(db):
        packed_uploads.unpack(db, settings.uploads_dir)


def _retire_workers(db: pw.Database, settings: Settings) -> None:
    """Ask the living workers to leave, and wait until they have.

    All of them are of an earlier release, since one of this release would have migrated.
    """
    deadline = time.monotonic() + RETIRING_SECONDS
    while workers := _living(db, settings):
        # A worker that a person launched would stop working if retired, but never exit.
        if launched := [worker for worker in workers if not worker.started]:
            raise StorageError(Message("upgrade_blocked", workers=_named(launched)))
        if unaware := [worker.id for worker in workers if not worker.retired]:
            WorkerRow.update(retired=True).where(WorkerRow.id.in_(unaware)).execute(db)
        if time.monotonic() > deadline:
            raise StorageError(Message("upgrade_waiting", workers=_named(workers)))
        time.sleep(0.1)


def _living(db: pw.Database, settings: Settings) -> list[Worker]:
    def lives(worker: Worker) -> bool:
        if liveness.is_local(settings, worker):
            return not liveness.has_died(settings, worker)
        # A SQLite file has no workers elsewhere: such a row came with a copy of it.
        return bool(settings.database_url) and liveness.is_heard(settings, worker)

    return list(filter(lives, (Worker(**row) for row in WorkerRow.select().dicts().execute(db))))


def _named(workers: list[Worker]) -> tuple[str, ...]:
    return tuple(f"PID {worker.pid} ({worker.host})" for worker in workers)
