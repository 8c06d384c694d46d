"""Giving a report more sources in the dashboard."""

import pytest
from dashboards import NOTES, address, click, html, run
from harness import TOPIC

from deep_research.service import new_report_id

pytestmark = pytest.mark.slow


def test_a_refresh_takes_an_upload_in_place_of_the_earlier_one(install, visit):
    report_id = new_report_id()
    offline = dict.fromkeys(("planner_provider", "writer_provider"), "extractive")
    install.service.create_once(
        report_id, "Tidal turbines", offline, [("notes.txt", NOTES)], sections=["Turbine cost"]
    )
    install.service.update_report_outline(report_id, confirm=True)
    install.service.generate_report(report_id)
    install.drain()
    app = visit(report=report_id)
    newer = [("notes.txt", NOTES.replace(b"240", b"190"), "text/plain")]
    run(app.file_uploader(f"files-{report_id}-more-documents").set_value(newer))
    click(app, "refresh-v1")
    install.drain()
    text = install.service.section_text(report_id, 1)
    assert "190 euros" in text and "240" not in text
    assert "190 euros" in html(run(app))
    click(app, "refresh-v2")
    assert not install.rows(report_id).runs[-1].request.paths


def test_a_new_report_borrows_the_sources_of_a_chosen_one(install, visit):
    lender = install.research().report_id
    app = visit()
    app.text_area("unsent-new-topic").set_value(TOPIC)
    app.multiselect("unsent-new-lenders").set_value([lender])
    report_id = address(click(app, "plan"), "report")
    assert install.rows(report_id).sources == (f"report://{lender}",)
