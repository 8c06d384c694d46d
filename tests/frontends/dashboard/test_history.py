"""The list of reports."""

from dashboards import click, html, run


def test_history_searches_and_deletes(install, visit):
    ids = [
        install.service.create_report_plan(t, sections=["A"]).report_id
        for t in ("潮汐能 Économie", "Bread")
    ]
    app = run(visit(view="history").text_input("query").set_value("潮汐 économie"))
    assert "潮汐能" in html(app) and "Bread" not in html(app)
    click(app, f"delete-yes-{ids[0]}")
    assert [report.report_id for report in install.service.list_reports()] == ids[1:]
