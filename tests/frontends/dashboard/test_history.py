"""The list of reports."""

import pytest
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


@pytest.mark.parametrize(
    ("topic", "found", "missed"),
    [
        ("Café prices in São Paulo", ["cafe sao", "CAFÉ", "ｃａｆｅ"], ["cafe rio"]),
        ("中国储能电池的成本", ["储能成本", "成本，储能", "儲能", "池"], ["美国储能", "储能风险"]),
        ("儲能電池與AI晶片", ["储能", "电池ai", "AI储能"], ["储存"]),
    ],
)
def test_history_is_searched_as_people_type(install, topic, found, missed):
    service = install.service
    report_id = service.create_report_plan(topic, sections=["A"]).report_id
    queries = [*found, report_id, *missed]
    assert [query for query in queries if service.list_reports(query)] == [*found, report_id]
