import io

import docx
import openpyxl
import pytest
from evidence.reading.pdf.pdf_files import cells, typeset

from deep_research.evidence import read_document

FLOWS = ("Port", "In", "Out", "In", "Out")
BODY = (("North", "110", "120", "210", "220"), ("South", "130", "140", "230", "240"))


def sheet(rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def word(rows):
    document = docx.Document()
    for row, texts in zip(document.add_table(len(rows), len(rows[0])).rows, rows, strict=True):
        for cell, text in zip(row.cells, texts, strict=True):
            cell.text = text
    document.save(file := io.BytesIO())
    return file.getvalue()


def pdf(look):
    return lambda rows: typeset(f"#table({look}, columns: (1fr,) * {len(rows[0])}, {cells(rows)})")


@pytest.fixture(
    params=[
        sheet,
        word,
        pdf("stroke: 1pt"),
        pdf("stroke: none, align: right"),
        pdf("stroke: none, align: center"),
    ]
)
def read(request):
    return lambda *rows: read_document(request.param(rows), "file:///a").blocks[-1].rows


@pytest.mark.parametrize("periods", [("", "", "2023", "", "2024"), ("", "2023", "", "2024", "")])
def test_a_period_heads_all_its_columns(read, periods):
    rows = read(periods, FLOWS, *BODY)
    assert [row[1:] for row in rows[:2]] == [("2023", "2023", "2024", "2024"), FLOWS[1:]]


def test_years_that_start_over_the_names_of_the_rows_are_moved(read):
    rows = read(("2023", "2024", ""), ("North", "80", "12"), ("South", "90", "14"))
    assert rows[0] == ("", "2023", "2024")


def test_a_word_that_repeats_keeps_to_its_own_column():
    rows = (("", "", "Restated", "", "Restated"), FLOWS, *BODY)
    assert read_document(word(rows), "file:///a").blocks[-1].rows == rows
