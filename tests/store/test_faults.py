"""What happens when the database, the queue or the data folder cannot be used."""

import sqlite3
from pathlib import Path
from types import SimpleNamespace

import pytest
from harness import SECTIONS

from deep_research.errors import StorageError
from deep_research.store import Store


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


@pytest.mark.slow
@pytest.mark.parametrize(
    ("blocked", "make"), [("queue.sqlite3", Path.mkdir), ("workers", Path.touch)]
)
def test_a_worker_that_cannot_write_its_files_says_so(install, blocked, make):
    install.data.mkdir()
    make(install.data / blocked)
    worker = install.command("worker")
    assert worker.returncode and "Traceback" not in worker.stderr
    assert "DEEP_RESEARCH_DATA_DIR" in worker.stderr


@pytest.mark.slow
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
    queries = [call for call in world.calls if "queries" in call.fields]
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
