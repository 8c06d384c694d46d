"""Tables and results are kept in the database, and a refresh gives them to an older report."""

from dataclasses import replace

import openpyxl
import pytest
from harness import is_research

from deep_research.evidence.tables import tables_of
from deep_research.store import sources

pytestmark = pytest.mark.slow

QUERY = 'SELECT SUM("Sales") AS total FROM t1 WHERE "Region" = \'North\''
ROWS = [("Shop", "Region", "Sales"), ("a", "North", 10.25), ("b", "North"), ("c", "South", 7.5)]


@pytest.fixture
def research(install, world, tmp_path):
    book = openpyxl.Workbook()
    for row in ROWS:
        book.active.append(row)
    book.active["C2"].number_format = "0"
    options = install.documents({}, search_api="local")
    book.save(tmp_path / "papers" / "sales.xlsx")
    sections = [{"title": "Sales", "description": "shop sales by region"}]
    return lambda: install.research("Shop sales", sections, options).report_id


def stored_results(install, report_id):
    passages = install.queue.store.reports.passages(report_id).values()
    return [passage.result for passage in passages if passage.result]


def test_a_result_is_read_back_whole(install, world, research):
    world.sql = lambda call: [QUERY] if is_research(call) else []
    [result] = stored_results(install, research())
    assert (result.query, result.columns, result.rows) == (QUERY, ("total",), (("10.25",),))
    assert [(t.sheet, t.row_count, t.rows_covered) for t in result.tables] == [("Sheet", 3, 2)]
    assert [(gap.column, gap.cells) for gap in result.left_out] == [("Sales", 1)]
    assert len(result.conditions) == 1 and "North" in result.conditions[0]


def test_a_workbook_stored_without_tables_gains_them_on_a_refresh(install, research, monkeypatch):
    def highest_sales():
        stored = install.queue.store.sources
        [source_id] = stored.latest(report_id).values()
        return [table.columns[2].highest for table in tables_of(stored.get(report_id, source_id))]

    # Schema 2 kept only the text, and the migration leaves the new column empty.
    row = sources._row
    with monkeypatch.context() as earlier:
        earlier.setattr(sources, "_row", lambda key, doc: row(key, replace(doc, tables=None)))
        report_id = research()
    assert highest_sales() == []
    install.service.refresh_report(report_id)
    install.drain()
    assert highest_sales() == ["10.25"]
