"""A citation shows a cited row, or a query's result, as a table."""

import io
import json
import zipfile
from dataclasses import replace

import pytest
from lxml import html

from deep_research.core.records import Claim, SavedPassage, Section
from deep_research.core.tables import LeftOut, QueryResult, TableUsed
from deep_research.export.formats import render_export
from deep_research.prose.marks import Mark
from deep_research.providers.files.discovery import read_file
from deep_research.research.passage_ranking import passages_of
from deep_research.service.passages_and_claims import find_evidence

URL = "https://a.example/sales"
QUERY = 'SELECT "Shop", SUM("Sales") AS total FROM t1 WHERE "Sales" <900 GROUP BY 1'
ROWS = "In tonnes\n| Shop | Sales |\n| North | 311 |\n| <b>South | 422 |\n| East | 533 |"
PIECE = SavedPassage(1, URL, "Sales", ROWS, rows="31-33 of 140")


def result_of(count):
    rows = tuple((f"Shop {n}", str(100 + n)) for n in range(count))
    used = TableUsed("t1", URL, 0, "Sales", "Q1", 3000, 1200)
    result = QueryResult(QUERY, (used,), ("Shop", "total"), rows, left_out=(LeftOut("Sales", 4),))
    text = "\n".join(f"| {a} | {b} |" for a, b in [result.columns, *rows])
    return SavedPassage(1, URL, "Sales", text, page=1, page_kind="sheet", sheet="Q1", result=result)


@pytest.fixture
def export(report):
    def export(passage, pointed, kind="html", language="en", sentence="It sold."):
        start = passage.text.index(pointed)
        claim = Claim(sentence, (1,), "supported", quotes=((1, start, start + len(pointed)),))
        section = Section(1, "Sales", text=f"It sold. {Mark(0, (1,))}", claims=(claim,))
        cited = replace(report, sections=(section,), language=language)
        return render_export(cited, {1: passage}, kind)

    return export


def card_in(page):
    [card] = html.fromstring(page.decode()).find_class("dr-card")
    tables = [[[cell.text for cell in row] for row in t.iter("tr")] for t in card.iter("table")]
    return card.text_content(), tables


@pytest.mark.parametrize(
    ("rows", "number"), [("31-33 of 140", "32"), ("3, 9, 12 of 40", "9"), ("", "2")]
)
def test_a_cited_row_stands_under_its_header_with_its_number(export, rows, number):
    text, [cited, whole] = card_in(export(replace(PIECE, rows=rows), "| <b>South | 422 |"))
    assert cited == [["Row", "Shop", "Sales"], [number, "<b>South", "422"]]
    assert len(whole) == 4 and "In tonnes" in text and "|" not in text


@pytest.mark.parametrize(("count", "number"), [(3, "7"), (200, "204")])
def test_a_spreadsheet_s_row_has_the_number_that_it_shows(export, tmp_path, count, number):
    shops = [f"Shop {n},{n + 100}" for n in range(count)]
    file = tmp_path / "sales.csv"
    file.write_text("\n".join(["Sales by shop", "", "Shop,Sales", *shops[:-1], "", shops[-1]]))
    last = passages_of(read_file(file), "source")[-1]
    _, [cited, _] = card_in(export(replace(last, id=1), last.text.splitlines()[-1]))
    assert cited == [["Row", "Shop", "Sales"], [number, *shops[-1].split(",")]]


def test_a_wide_row_is_turned_on_its_side(export):
    wide = replace(PIECE, text="| A | B | C | D |\n| x | 1 | 2 | 3 |", rows="7-7 of 9")
    _, [table] = card_in(export(wide, "| x | 1 | 2 | 3 |"))
    assert table == [["Row", "7"], ["A", "x"], ["B", "1"], ["C", "2"], ["D", "3"]]


@pytest.mark.parametrize(
    ("language", "covered", "left_out"),
    [
        ("en", "1,200 of the table's 3,000 rows", "“Sales”: 4"),
        ("zh", "3,000 行里的 1,200 行", "4 个单元格"),
    ],
)
def test_a_result_has_its_query_sheet_rows_and_gaps(export, language, covered, left_out):
    text, [table] = card_in(export(result_of(2), "| Shop 1 | 101 |", language=language))
    assert table == [["Shop", "total"], ["Shop 0", "100"], ["Shop 1", "101"]]
    assert all(words in text for words in (QUERY, "Q1", covered, left_out))


def test_a_long_result_opens_at_the_cited_row(export):
    _, [cited, whole] = card_in(export(result_of(30), "| Shop 17 | 117 |"))
    assert cited[1:] == [["Shop 17", "117"]] and len(whole) == 31


def test_a_wide_result_opens_at_the_cells_that_the_claim_repeats(export):
    passage = result_of(1)
    row = tuple(str(1000 + n) for n in range(12))
    wide = replace(passage.result, columns=tuple("ABCDEFGHIJKL"), rows=(row,))
    page = export(replace(passage, result=wide), "Shop", sentence="From 1,002 to 1,007.")
    _, [cited, whole] = card_in(page)
    assert cited == [["C", "H"], ["1002", "1007"]] and len(whole) == 12


def test_words_tip_names_each_cell(export):
    package = zipfile.ZipFile(io.BytesIO(export(PIECE, "| East | 533 |", "docx")))
    assert "Row 33: Shop = East, Sales = 533" in package.read("word/document.xml").decode()


@pytest.mark.parametrize(("passage", "query"), [(PIECE, None), (result_of(1), QUERY)])
def test_programs_are_given_the_query(export, report, passage, query):
    assert json.loads(export(passage, "Shop", "json"))["passages"][0]["query"] == query
    assert find_evidence(report, {1: passage}, None, "Shop")[0].query == query
