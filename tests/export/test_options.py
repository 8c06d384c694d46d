"""An export with options has its own file, and its template comes from an allowed folder."""

from dataclasses import replace

import pytest

from deep_research import ReportService
from deep_research.errors import InputError
from deep_research.export.options import GB_T, ExportOptions, SourceDetails


@pytest.fixture
def options(passages):
    passages[1] = replace(passages[1], title="R&D {50%}", page=5)
    return ExportOptions(
        GB_T,
        source_details={passages[1].url: SourceDetails("张三; 李四、王五; 赵六", "2026-01-04")},
    )


@pytest.mark.slow
def test_a_copy_leaves_the_reports_own_file_alone(install):
    report = install.research(sections=["Cost"])
    own = install.service.export_report(report.report_id, "md")
    before = own.read_bytes()
    options = install.service.export_report(report.report_id, "md", "GB-T-7714", clean=True)
    assert "[EB/OL]" in options.read_text("utf-8") and own.read_bytes() == before
    assert install.service.get_report(report.report_id).warnings == report.warnings


def test_a_clients_template_must_be_in_an_allowed_folder(install, tmp_path):
    report_id = install.research(sections=["Cost"]).report_id
    (tmp_path / "t.docx").write_bytes(b"")
    with (
        ReportService(install.settings, any_path=False) as service,
        pytest.raises(InputError, match="DOCS_DIRS"),
    ):
        service.export_report(report_id, "docx", template=tmp_path / "t.docx")


@pytest.mark.slow
def test_the_command_makes_a_memo(install):
    report_id = install.research(sections=["Cost"]).report_id
    names = ["--to", "董事会", "--author", "Finance", "--organization", "Acme"]
    done = install.command("export", report_id, "md", "--layout", "Memo", *names, "-o", "memo.md")
    text = (install.folder / "memo.md").read_text("utf-8")
    assert "**To:** 董事会\n\n**From:** Finance, Acme\n\n**Date:** " in text, done.stderr
