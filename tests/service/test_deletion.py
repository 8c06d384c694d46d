"""Deleting a report also deletes its uploads, and every other copy of its text."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from stored_reports import draft as outlined

from deep_research.errors import (
    StorageError,
)
from deep_research.providers.files.cache import FileCache
from deep_research.service import new_report_id


def test_what_was_read_of_uploads_is_deleted_with_the_report(install, service):
    report_id, cache = new_report_id(), install.settings.cache_dir
    offline = {"planner_provider": "extractive", "writer_provider": "extractive"}
    service.create_once(report_id, "Tides", offline, [("a.txt", b"Tides follow the Moon.")])
    install.drain()
    assert any(file.stat().st_size for file in cache.glob("*/*"))
    service.delete_report(report_id)
    assert not any(file.stat().st_size for file in cache.glob("*/*"))


@pytest.mark.slow
def test_an_open_file_does_not_keep_the_uploads_from_being_deleted(install, service, monkeypatch):
    report = install.research(sections=["Cost"])
    folder, rmtree = Path(report.output_path).parent, shutil.rmtree
    (uploaded := install.settings.uploads_dir / report.report_id).mkdir(parents=True)
    monkeypatch.setattr(shutil, "rmtree", lambda path, **how: path == folder or rmtree(path, **how))
    with pytest.raises(StorageError, match="The report is deleted") as refusal:
        service.delete_report(report.report_id)
    assert str(folder) in str(refusal.value) and not uploaded.exists()


def test_the_cache_keeps_only_files_that_another_report_uses(install, service):
    options = install.documents({"shared.md": "Tides rise.", "own.md": "Tides fall."})
    [folder] = map(Path, options["search_api_config"]["paths"])
    files = [str(folder / "shared.md"), str(folder / "own.md")]
    whole, part = (
        service.create_report_plan(
            "Tides", options | {"search_api_config": {"paths": paths}}, sections=["Cost"]
        ).report_id
        for paths in ([str(folder)], files[:1])
    )
    entries = FileCache(install.settings.cache_dir).entries(files, "test", lambda: None)
    service.delete_report(whole)
    assert [Path(entry.location).exists() for entry in entries] == [True, False]
    service.delete_report(part)
    assert not Path(entries[0].location).exists()


def test_neither_the_database_nor_its_wal_keeps_deleted_text(install, service):
    outlined(install, "Tides")
    with closing(sqlite3.connect(install.data / "reports.sqlite3")) as other_program:
        other_program.execute("select * from report").fetchall()
        service.delete_report(outlined(install, "The secret merger"))
        held = b"".join(file.read_bytes() for file in install.data.glob("*.sqlite3*"))
    assert b"Tides" in held and b"secret merger" not in held


def test_the_log_loses_only_the_records_of_the_deleted_report(install, service):
    report_id, log = outlined(install), install.data / "worker.log"
    log.write_text(
        f"[2030-01-01] one\n[2030-01-02] {report_id}/1 broke\nKeyError: merger\n[2030-01-03] two\n"
    )
    service.delete_report(report_id)
    assert log.read_text().split() == ["[2030-01-01]", "one", "[2030-01-03]", "two"]


def test_a_deletion_says_when_it_could_not_erase_the_traces(install, monkeypatch):
    monkeypatch.setattr("deep_research.store.sqlite.BUSY_SECONDS", 0)
    secret, other = outlined(install, "The secret merger"), outlined(install, "Tides")
    with closing(sqlite3.connect(install.data / "reports.sqlite3")) as reader:
        reader.execute("begin")
        reader.execute("select * from report").fetchall()
        with pytest.raises(StorageError, match="is deleted, but traces"):
            install.service.delete_report(secret)
        reader.rollback()
        install.service.delete_report(other)
        held = b"".join(file.read_bytes() for file in install.data.glob("*.sqlite3*"))
    assert b"secret merger" not in held
