import sqlite3
from contextlib import closing
from pathlib import Path

import peewee as pw
import pytest
from playhouse.migrations import Runner

from deep_research.store.schema import MIGRATIONS

BOOLEANS = ("research", "started", "key_refused", "retired")


def to_postgres(source, db):
    Runner(db, str(MIGRATIONS)).up("0001_reports")
    for table in ("report", "section", "passage", "step", "call", "worker"):
        rows = source.execute(f'select * from "{table}"')
        names = [column[0] for column in rows.description]
        for row in rows:
            values = {n: bool(v) if n in BOOLEANS else v for n, v in zip(names, row, strict=True)}
            pw.Table(table, names).insert(values).execute(db)
    db.execute_sql("update worker set seen_at = 0")  # Whatever this machine's clock says.


@pytest.fixture
def released(install):
    """Give the installation a dump of schema 1, and return that database, not yet upgraded."""
    url = install.env["DEEP_RESEARCH_DATABASE_URL"]
    file = install.data / "reports.sqlite3"
    db = pw.PostgresqlDatabase(url, prefer_psycopg3=True) if url else pw.SqliteDatabase(file)

    def load(name="schema_1_states.sql"):
        install.data.mkdir(exist_ok=True)
        with closing(sqlite3.connect(":memory:" if url else file)) as source:
            source.executescript((Path(__file__).parent / name).read_text("utf-8"))
            source.execute("pragma journal_mode = wal")
            if url:
                to_postgres(source, db)
        return db

    yield load
    db.close()
