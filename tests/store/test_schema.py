"""Creating and migrating the tables."""

import subprocess

import peewee as pw
import pytest

from deep_research import ReportService
from deep_research.errors import StorageError
from deep_research.store import tables
from deep_research.store.schema import MIGRATIONS

pytestmark = pytest.mark.slow

TABLES = [
    table
    for table in vars(tables).values()
    if isinstance(table, type) and issubclass(table, pw.Model)
]
# Everything is imported before the signal, so that the starts really do coincide.
STARTER = """
import sys
from deep_research import ReportService
print("ready", flush=True)
sys.stdin.readline()
with ReportService() as service:
    service.create_report_plan("Tides", wait_seconds=0)
"""


def test_first_starts_at_the_same_moment_all_succeed(install, each_database):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    starters = [install.python(STARTER, **pipes) for _ in range(4)]
    for starter in starters:
        assert starter.stdout.readline().strip() == b"ready"
    for starter in starters:
        starter.stdin.write(b"\n")
        starter.stdin.flush()
    assert [(s.stderr.read(), s.wait(30)) for s in starters] == [(b"", 0)] * 4
    assert len(install.service.list_reports()) == len(install.queue.waiting()) == 4
    with install.queue.store.database.connection() as db:
        applied = db.execute_sql("select name from schema_migration order by name").fetchall()
    assert applied == [(file.stem,) for file in sorted(MIGRATIONS.glob("0*.py"))]


def describe(db, name):
    columns = {(c.name, c.data_type, c.null) for c in db.get_columns(name)}
    return columns, sorted(db.get_primary_keys(name))


def test_the_migrations_arrive_at_the_tables_that_the_code_uses(install, each_database):
    with install.queue.store.database.connection() as db:
        migrated = {name: describe(db, name) for name in db.get_tables()}
        del migrated["schema_migration"]
        with db.bind_ctx(TABLES):
            db.drop_tables(TABLES, cascade=bool(each_database))
            db.create_tables(TABLES)
        assert migrated == {t._meta.table_name: describe(db, t._meta.table_name) for t in TABLES}


def contents(db):
    return {
        name: (describe(db, name), db.execute_sql(f'select * from "{name}"').fetchall())
        for name in db.get_tables()
    }


def test_a_database_from_a_newer_release_is_refused_and_left_alone(install, each_database):
    install.start()
    with install.queue.store.database.connection() as db:
        db.execute_sql("alter table report add column mood text")
        db.execute_sql(
            "insert into schema_migration (name, applied) values ('9999_x', '2099-01-01')"
        )
        before = contents(db)
        with pytest.raises(StorageError, match=r"newer Deep Research \(schema 9999_x\)\. Upgrade"):
            ReportService(install.settings)
        worker = install.command("worker")
        assert worker.returncode and "Upgrade" in worker.stderr and "Traceback" not in worker.stderr
        assert contents(db) == before
