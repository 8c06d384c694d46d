"""A form's merged cells count once and are said once, and a question sees all of a small sheet."""

import io

import openpyxl
import pytest
from harness import Journal

from deep_research.core.records import Report
from deep_research.core.tables import LeftOut
from deep_research.evidence import PassageIndex, read_document
from deep_research.evidence.tables import tables_of
from deep_research.evidence.tables.saving import SavedTables, tables_as_bytes
from deep_research.providers.queries.execution import execute
from deep_research.research.context import Context
from deep_research.research.tables_at_hand import TablesAtHand
from deep_research.research.writing.answers import look_up

SCORES = [("Task", "Points"), ("Plan", 30), ("Draw", None), ("Test", 7), ("Ship", None)]


def book(rows, *merged):
    sheet = openpyxl.Workbook().active
    for row in rows:
        sheet.append(row)
    for area in merged:
        sheet.merge_cells(area)
    sheet.parent.save(file := io.BytesIO())
    return read_document(file.getvalue(), "file:///form.xlsx")


@pytest.mark.parametrize(
    ("condition", "total", "left_out"),
    [
        ("Task <> 'Ship'", "37", ()),
        ("true", "37", (LeftOut("Points", 1),)),
        ("Task IN ('Draw', 'Test')", "7", (LeftOut("Points", 1, merged=True),)),
    ],
)
def test_merged_amount_counts_once_and_is_not_empty(condition, total, left_out):
    rows = [*SCORES, ("Sell", 11)]
    [table] = SavedTables(lambda: tables_as_bytes(tables_of(book(rows, "B2:B3"))))
    assert table.columns[1].empty == 1
    query = f"SELECT SUM(Points) FROM t1 WHERE Task <> 'Sell' AND {condition}"
    result, _ = execute(query, {"t1": table}, 5)
    assert (result.rows, result.left_out) == (((total,),), left_out)


def test_long_text_merged_across_columns_is_said_once():
    remark = "Closed for repairs to the roof until the spring of next year"
    rows = [("Hall", "Mon", "Tue", "Wed"), ("A", 1, 2, 3), ("B", remark), ("C", "Free")]
    text = book([*rows, ("D", remark, remark, 4)], "B3:D3", "B4:D4").text
    assert f"| B | {remark} |  |  |" in text
    assert "| C | Free | Free | Free |" in text
    assert f"| D | {remark} | {remark} | 4 |" in text


@pytest.mark.parametrize(("count", "is_whole"), [(60, True), (600, False)])
def test_question_sees_all_of_a_small_sheet(count, is_whole):
    rows = [(f"Upkeep of the building number {n}", 100 + n * n) for n in range(count)]
    form = book([("Item", "Sum"), ("Pensions", 3080), *rows, ("Reckoned in", "thousands")])

    class Sources(Journal):
        def source(self, _):
            return form

    tables = TablesAtHand(Context(Report("r", "Form", "Form", "en", "2026-01-05"), Sources()))
    found = look_up(["Pensions"], PassageIndex([form]), {form.url: "form"}, 4000, tables)
    assert "Pensions" in found[0].text
    assert any("thousands" in passage.text for passage in found) == is_whole
