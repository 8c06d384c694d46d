"""Opening and migrating the database, and what happens when it cannot be used."""

import os
import sqlite3
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

import peewee as pw
import pytest
from harness import PATIENCE, SECTIONS, besides_checks

from deep_research import ReportService
from deep_research.core.records import Usage
from deep_research.errors import StorageError
from deep_research.store import Store, sqlite, tables
from deep_research.store.schema import MIGRATIONS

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


def test_a_damaged_database_is_named_and_left_alone(install):
    install.data.mkdir()
    file, garbage = install.data / "reports.sqlite3", b"not a database" * 500
    file.write_bytes(garbage)
    with pytest.raises(StorageError, match=r"reports\.sqlite3 is damaged"):
        Store(install.settings)
    assert file.read_bytes() == garbage


@pytest.mark.parametrize("blocked", ["", "reports.sqlite3", "schema.lock"])
def test_a_data_folder_that_cannot_be_written_names_the_setting(install, blocked):
    if blocked:
        (install.data / blocked).mkdir(parents=True)
    else:
        install.data.touch()
    with pytest.raises(StorageError, match=r"Cannot write to .*DEEP_RESEARCH_DATA_DIR"):
        Store(install.settings)


@pytest.mark.parametrize(
    ("blocked", "make"), [("queue.sqlite3", Path.mkdir), ("workers", Path.touch)]
)
def test_a_worker_that_cannot_write_its_files_says_so(install, blocked, make):
    install.data.mkdir()
    make(install.data / blocked)
    worker = install.command("worker")
    assert worker.returncode and "Traceback" not in worker.stderr
    assert "DEEP_RESEARCH_DATA_DIR" in worker.stderr


def test_a_full_database_fails_the_step_and_the_report_resumes(install, world):
    report_id = install.start(sections=SECTIONS[:2])
    database = install.queue.store.database

    def limit(pages):
        database._db.pragma("max_page_count", pages, permanent=True)
        database._db.close_all()

    with database.connection() as db:
        pages = db.pragma("page_count")
    limit(pages + 2)
    report = install.finish(report_id)
    assert report.status == "failed" and "disk is full. Free some space" in report.error
    with database.connection() as db:
        assert db.pragma("integrity_check") == "ok"

    limit(2**30)
    install.service.generate_report(report_id)
    assert install.finish(report_id).status == "completed"
    queries = besides_checks(world.of("json"))
    assert len(queries) == len({call.text for call in queries}) == 2, (
        "the answer that was saved in time is kept"
    )


def test_a_full_queue_is_named_as_a_full_disk(install, monkeypatch):
    report_id = install.start(sections=SECTIONS[1:2])

    def full(*arguments, **keywords):
        raise sqlite3.OperationalError("database or disk is full")

    with monkeypatch.context() as patch:
        patch.setattr(install.queue.storage, "put_if_empty", full)
        report = install.finish(report_id)
    assert report.status == "failed" and "disk is full. Free some space" in report.error
    install.service.generate_report(report_id)
    assert install.finish(report_id).status == "completed"


def test_a_disk_too_full_for_a_worker_is_named(install, monkeypatch):
    install.env["DEEP_RESEARCH_AUTOSTART_WORKER"] = "true"
    monkeypatch.setattr("shutil.disk_usage", lambda folder: SimpleNamespace(free=0))
    with pytest.raises(StorageError, match="is full, so no worker can run"):
        install.start(sections=SECTIONS[1:2])
    [report] = install.service.list_reports()
    assert report.status == "queued" and not install.service.workers()


def test_a_failure_that_cannot_be_saved_is_logged_plainly(install, monkeypatch, caplog):
    report_id = install.start(sections=SECTIONS[1:2])

    def full():
        raise StorageError("The disk is full.")

    with monkeypatch.context() as patch:
        patch.setattr(install.queue.store.database, "transaction", full)
        install.step()
    assert "The disk is full." in caplog.text and "Traceback" not in caplog.text
    assert install.finish(report_id).status == "completed"


def test_a_damaged_queue_is_mended_where_open_files_cannot_be_deleted(install, monkeypatch):
    report_id = install.start(sections=SECTIONS[1:2])
    install.service.close()
    (install.data / "queue.sqlite3").write_bytes(b"not a database" * 500)

    def in_use(*arguments, **keywords):
        raise PermissionError("The file is being used by another process")

    with monkeypatch.context() as patch, pytest.raises(Exception, match="not a database"):
        patch.setattr("pathlib.Path.unlink", in_use)
        install.queue.waiting()
    assert install.finish(report_id).status == "completed"


def test_dropped_connections_cost_nothing(install, world, postgres_url, caplog):
    import psycopg

    install.env["DEEP_RESEARCH_DATABASE_URL"] = postgres_url
    others = "datname = current_database() and pid <> pg_backend_pid()"

    turn = threading.Lock()  # Calls made side by side would drop each other's connection too.

    def drop(call):
        if call.is_model:
            with turn, psycopg.connect(postgres_url, autocommit=True) as db:
                db.execute(f"select pg_terminate_backend(pid) from pg_stat_activity where {others}")

    world.hook = drop
    report = install.research(sections=SECTIONS[:2])
    prompts = [call.text for call in world.calls if call.is_model]
    assert report.status == "completed" and report.usage.model_calls == len(prompts) == len(
        set(prompts)
    )
    assert [len(world.of(kind)) for kind in ("tavily", "prose")] == [2, 2]
    assert "Traceback" not in caplog.text


def test_a_postgres_database_without_an_encoding_holds_chinese(install, postgres_url):
    """It is what `initdb` makes where no locale is set, as in many containers."""
    import psycopg

    name = urlsplit(postgres_url).path.lstrip("/")
    with psycopg.connect(os.environ["TEST_POSTGRES_URL"], autocommit=True) as db:
        db.execute(f"drop database {name}")
        db.execute(f"create database {name} template template0 encoding 'SQL_ASCII' locale 'C'")
    install.env["DEEP_RESEARCH_DATABASE_URL"] = postgres_url
    report = install.research("储能的成本", sections=SECTIONS[1:2])
    assert (report.status, report.topic) == ("completed", "储能的成本")


def test_a_blocked_writer_keeps_trying_at_one_pace_and_then_says_why(install, monkeypatch):
    database, pauses = install.queue.store.database, []
    with closing(sqlite3.connect(install.data / sqlite.FILE)) as other:

        def pause(seconds):
            pauses.append(seconds)
            if len(pauses) == 50:
                other.rollback()

        monkeypatch.setattr(sqlite, "time", SimpleNamespace(monotonic=lambda: 0, sleep=pause))
        other.execute("begin immediate")
        with database.transaction() as db:
            assert pauses == [sqlite.RETRY_SECONDS] * 50
            assert db.pragma("busy_timeout") == sqlite.BUSY_SECONDS * 1000
        other.execute("begin immediate")
        sqlite.time.monotonic = lambda: len(pauses)
        with pytest.raises(StorageError) as failure, database.transaction():
            pass
    assert failure.value.message.id == "database_busy"


def test_a_paid_answer_does_not_queue_with_other_writes(install):
    store = install.queue.store
    _, step = install.queue.runner._claim(install.rows(install.start()).steps[0].id, "token")
    with ThreadPoolExecutor(2) as threads, store.database._ordinary_writer:
        threads.submit(store.calls.save, step, "free", 1, Usage())
        paid = threads.submit(store.calls.save, step, "paid", 2, Usage(searches=1))
        assert paid.result(PATIENCE) and store.calls.of(step) == {"paid": 2}
    assert store.calls.of(step) == {"free": 1, "paid": 2}
