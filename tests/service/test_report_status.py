"""Looking at a report writes its missing file, and warns of a full disk."""

import shutil
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow


def test_moved_file_is_written_again_and_an_edited_one_is_left(install, service, tmp_path):
    report = install.research('CON: a/b? "储能"*', ["Cost"])
    path = Path(report.output_path)
    assert path.parent == install.data / "reports" / report.report_id
    assert not set(path.name) & set(':?"*')
    path.parent.rename(tmp_path / "moved")
    assert service.get_report(report.report_id).output_path == str(path)
    assert path.read_text("utf-8") == report.content
    path.write_bytes(b"my notes")
    service.get_report(report.report_id)
    assert path.read_bytes() == b"my notes"


def test_a_nearly_full_disk_is_a_warning_while_there_is_work(install, monkeypatch):
    report_id = install.start()
    monkeypatch.setattr("deep_research.core.settings.LOW_SPACE", 10**18)
    assert "Free some space" in install.service.get_report(report_id).warnings[0]


def test_edits_to_a_file_that_an_export_restored_are_kept(install, service):
    report = install.research(sections=["Cost"])
    shutil.rmtree(Path(report.output_path).parent)
    path = service.export_report(report.report_id, "md")
    assert path.read_text("utf-8") == report.content
    path.write_bytes(b"my notes")
    service.get_report(report.report_id)
    assert path.read_bytes() == b"my notes"
