"""Deleting a report also deletes its uploads, and what was read of them."""

import shutil
from pathlib import Path

import pytest

from deep_research.errors import (
    StorageError,
)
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
