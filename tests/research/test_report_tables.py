"""A report's tables are named for the model, and a query's result is a passage."""

from types import SimpleNamespace

import pytest

from deep_research.core.tables import QueryResult
from deep_research.evidence.claims.readings import passage_readings
from deep_research.evidence.reading import read_document
from deep_research.evidence.text import count_tokens
from deep_research.research import tables as module
from deep_research.research.tables import QueryFailure, ReportTables, describe

pytestmark = pytest.mark.slow

FILE, PAGE = "file:///sales.csv", "https://example.org/people.csv"
SALES = "Region,Sales\nNorth,1500\nSouth,1500\nEast,\nWest</table>,700\n"
SOURCES = {
    "sales": read_document(SALES.encode(), FILE, "text/csv"),
    "later": read_document(f"{SALES}Centre,300\n".encode(), FILE, "text/csv"),
    "people": read_document(b"Region,People\nNorth,30\nSouth,50\nEast,70\n", PAGE, "text/csv"),
}


class Journal(dict):
    put = dict.__setitem__
    source = staticmethod(SOURCES.get)

    def before_call(self):
        pass


def holding(*source_ids, journal=None):
    report = SimpleNamespace(language="en")
    tables = ReportTables(
        SimpleNamespace(journal=Journal() if journal is None else journal, report=report)
    )
    for source_id in source_ids:
        tables.add(SOURCES[source_id], source_id)
    return tables


def test_tables_are_named_in_order_and_described_in_the_room():
    tables = holding("people")
    assert [t.name for t in tables.add(SOURCES["sales"], "sales")] == ["t2"]
    assert tables.add(SOURCES["sales"], "sales") == []
    new = describe([tables.named["t2"]], 1000)
    assert new.startswith('<table name="t2" rows="4"') and new.count("</table>") == 1
    assert '"Sales" number, 700 to 1500, 1 empty' in new and "'North'" in new
    whole = describe([*tables.named.values()], 1000)
    short = describe([*tables.named.values()], count_tokens(whole) - 5)
    assert short.count("<table ") == 2 and "'North'" not in short


def test_result_is_a_table_that_has_no_figure_of_the_query():
    query = (
        "SELECT SUM(Sales) total, SUM(Sales) b, SUM(Sales) c, 98765 d FROM t1 WHERE Region <> '555'"
    )
    [passage] = holding("sales").run([query])
    assert passage.text == (
        "| total | b | c |\n| 3700 | 3700 | 3700 |\n\n"
        "The query read 4 of the table's 4 rows. Empty cells left out of “Sales”: 1."
    )
    assert {figure.value for figure in passage_readings(passage.text)} == {3700, 4, 1}
    assert QueryResult.from_json(passage.result.to_json()) == passage.result


def test_result_of_a_public_and_a_private_table_is_private():
    join = "SELECT Region, Sales / People FROM t1 JOIN t2 USING (Region)"
    condition = "SELECT People FROM t1 WHERE Region IN (SELECT Region FROM t2)"
    results = holding("people", "sales").run([join, condition, "SELECT People FROM t1"])
    assert [passage.url for passage in results] == [FILE, FILE, PAGE]


def test_rerun_replays_results_and_failures(monkeypatch):
    journal, statements = Journal(), ["SELECT Nothing FROM t1", "SELECT SUM(Sales) FROM t1"]
    first = holding("sales", journal=journal).run(statements)
    assert isinstance(first[0], QueryFailure) and first[1].result.rows == (("3700",),)
    monkeypatch.delattr(module, "run_query")
    assert holding("sales", journal=journal).run(statements) == first


def test_query_runs_again_on_the_current_reading():
    [old] = holding("people", "sales").run(["SELECT SUM(Sales) FROM t2"])
    assert holding().run_again(old, {FILE: "sales"}) is old
    new = holding().run_again(old, {FILE: "later"})
    assert (new.source_id, new.result.rows) == ("later", (("4000",),))
    assert isinstance(holding().run_again(old, {FILE: ""}), QueryFailure)
