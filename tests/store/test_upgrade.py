"""What stands around a migration: the earlier release's workers, the backup, and being killed."""

import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import peewee as pw
import pytest
from harness import until

from deep_research.errors import StorageError
from deep_research.store import Store, backups, liveness, schema
from deep_research.store.tables import WorkerRow

KILLED_AT_THE_END = """
import os, peewee
from deep_research import ReportService
execute = peewee.Database.execute_sql
def dying(self, sql, *arguments):
    if sql == "drop table old_report":
        os._exit(9)
    return execute(self, sql, *arguments)
peewee.Database.execute_sql = dying
ReportService()
"""
WRITER = """
import os, sqlite3
db = sqlite3.connect(os.path.join(os.environ["DEEP_RESEARCH_DATA_DIR"], "reports.sqlite3"))
db.execute("update report set title = 'In the WAL'")
db.commit()
os._exit(0)
"""


def contents(db):
    with db.connection_context():
        query = 'select * from "{}"'
        return {
            table: sorted(db.execute_sql(query.format(table)).fetchall(), key=repr)
            for table in db.get_tables()
        }


def is_upgraded(db):
    with db.connection_context():
        return schema.is_current(db)


def upgrade(install):
    Store(install.settings).database.close()


def copies(install):
    return sorted(file.name for file in install.data.glob("reports.schema*"))


def earlier_worker(db, started):
    row = {"id": "old", "host": "lab", "pid": 4321, "started": started, "fingerprint": ""}
    row |= {"beat": 1, "seen_at": time.time(), "key_refused": False, "retired": False}
    WorkerRow.insert(row).execute(db)


def is_retired(db):
    return WorkerRow.select().where(WorkerRow.retired).exists(db)


def test_the_file_is_copied_once_with_what_the_wal_holds(install, released):
    db = released()
    assert install.python(WRITER).wait(30) == 0
    assert (install.data / "reports.sqlite3-wal").stat().st_size
    upgrade(install)
    upgrade(install)
    assert is_upgraded(db) and copies(install) == ["reports.schema-1.sqlite3"]
    copy = contents(pw.SqliteDatabase(install.data / "reports.schema-1.sqlite3"))
    assert "run" not in copy and {row[2] for row in copy["report"]} == {"In the WAL"}


def test_a_first_start_makes_no_copy(install):
    upgrade(install)
    assert not copies(install)


def test_another_copy_of_that_name_is_kept(install, released):
    released()
    (earlier := install.data / "reports.schema-1.sqlite3").write_bytes(b"an earlier copy")
    upgrade(install)
    assert earlier.read_bytes() == b"an earlier copy" and len(copies(install)) == 2


def test_nothing_is_converted_without_a_copy(install, released, monkeypatch):
    db = released()
    before = contents(db)

    def full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(backups.os, "fsync", full)
    with pytest.raises(StorageError, match=r"Cannot write a backup.*No space left"):
        upgrade(install)
    assert contents(db) == before
    assert not copies(install) and not list(install.data.glob(f"*{backups.PARTIAL}*"))


@pytest.mark.slow
def test_a_killed_upgrade_changes_nothing_and_begins_again(install, each_database, released):
    db = released()
    before = contents(db)
    assert install.python(KILLED_AT_THE_END).wait(60) == 9
    assert contents(db) == before
    assert len(install.service.list_reports()) == len(before["report"])
    assert copies(install) == ([] if each_database else ["reports.schema-1.sqlite3"])


def test_an_open_service_upgrades_a_restored_backup_of_schema_1(install, released):
    reports = contents(released())["report"]
    upgraded = install.service.list_reports()
    backup = shutil.copy(install.data / "reports.schema-1.sqlite3", install.folder / "backup")
    for report in upgraded:
        install.service.delete_report(report.report_id)
    shutil.copyfile(backup, install.data / "reports.sqlite3")
    assert len(install.service.list_reports()) == len(reports)


def test_a_started_worker_is_retired_and_waited_for(install, each_database, released):
    db = released()
    earlier_worker(db, started=True)
    with ThreadPoolExecutor() as pool:
        with liveness.life_lock(install.settings, "old"):
            upgrading = pool.submit(upgrade, install)
            until(lambda: is_retired(db), "the worker to be retired")
            assert not is_upgraded(db) and not copies(install)
        upgrading.result()
    assert is_upgraded(db)


@pytest.mark.parametrize(("started", "fix"), [(True, "exits by itself"), (False, "Stop it")])
def test_a_worker_that_stays_is_named(install, each_database, released, monkeypatch, started, fix):
    monkeypatch.setattr(schema, "RETIRING_SECONDS", 0)
    db = released()
    earlier_worker(db, started)
    with liveness.life_lock(install.settings, "old"):
        with pytest.raises(StorageError, match=rf"PID 4321 \(lab\).*{fix}"):
            upgrade(install)
        assert not is_upgraded(db) and is_retired(db) == started
    upgrade(install)  # Its row is fresh, but its lock is free, as after a kill.
    assert is_upgraded(db)


def test_a_worker_elsewhere_counts_only_on_postgres_while_heard(install, each_database, released):
    with closing(released()) as db:
        earlier_worker(db, started=False)
        if each_database:
            with pytest.raises(StorageError, match="PID 4321"):
                upgrade(install)
            WorkerRow.update(seen_at=time.time() - install.settings.lease_seconds).execute(db)
    upgrade(install)
    assert is_upgraded(db)


def test_a_deleted_report_is_erased_from_the_upgrades_copy(install, released):
    released()
    *deleted, kept = [report.report_id for report in install.service.list_reports()]
    for report_id in deleted:
        install.service.delete_report(report_id)
    held = (install.data / "reports.schema-1.sqlite3").read_bytes()
    assert [key for key in [*deleted, kept] if key.encode() in held] == [kept]
