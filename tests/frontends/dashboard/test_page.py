"""What holds on every view: faults are messages, and no one's text is read as markup."""

from html import escape

import pytest
from dashboards import MARKUP, click, html
from world import error

from deep_research import ReportService
from deep_research.errors import StorageError

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("report_id", ["0123456789ab", "../x", MARKUP])
def test_unknown_ids_are_a_message(visit, report_id):
    assert "找不到这份报告" in html(visit(report=report_id, lang="zh"))


def test_faults_are_messages(install, visit, monkeypatch):
    install.env["DEEP_RESEARCH_LEASE_SECONDS"] = "soon"
    assert "DEEP_RESEARCH_LEASE_SECONDS" in html(visit())
    install.env["DEEP_RESEARCH_LEASE_SECONDS"] = ""

    def fail(*arguments):
        raise StorageError("The database is locked.")

    monkeypatch.setattr(ReportService, "activity", fail)
    assert "The database is locked." in html(visit(report=install.start()))


def test_text_never_reaches_anything_that_reads_markdown(install, world, visit):
    def check(app):
        assert escape(MARKUP) in html(app) or MARKUP in [field.value for field in app.text_input]
        for node in app._tree:
            shown = str(getattr(node, "proto", ""))
            assert "<img" not in shown or node.type in ("text_input", "text_area", "selectbox")
            assert ":fire:" not in str(getattr(node, "label", ""))
            assert ":fire:" not in shown or node.type in (
                "html",
                "text_input",
                "text_area",
                "selectbox",
            )

    sections = [{"title": MARKUP, "description": MARKUP}]
    report_id = install.service.create_report_plan(MARKUP, sections=sections).report_id
    check(app := visit(report=report_id))
    world.hook = lambda call: error(402, MARKUP) if call.kind == "prose" else None
    click(app, "confirm")
    install.drain()
    check(app := visit(report=report_id))
    world.hook = lambda call: None
    click(app, "retry")
    assert install.finish(report_id).status == "completed"
    check(visit(report=report_id))
    check(visit(view="history"))
