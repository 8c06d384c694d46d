"""A workbook has a report's tables as numbers, and every claim with its grounds."""

import io
from dataclasses import replace
from datetime import date
from decimal import Decimal

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from deep_research.core.records import Section
from deep_research.export.formats import render_export
from deep_research.export.options import ExportOptions
from deep_research.export.xlsx_cells import typed_column


def workbook(report, passages, **options):
    data = render_export(report, passages, "xlsx", options=ExportOptions(**options))
    return openpyxl.load_workbook(io.BytesIO(data))


def with_text(report, text, title="Costs"):
    return replace(report, sections=(Section(1, title, text=text),))


@pytest.mark.parametrize(
    ("text", "value", "number_format"),
    [
        ("2024", 2024, "0"),
        ("1,234.50", Decimal("1234.5"), "#,##0.00"),
        ("12.5%", Decimal("0.125"), "0.0%"),
        ("+3%", Decimal("0.03"), "+0%;-0%"),
        ("$1.2 billion", 1_200_000_000, '"$"#,##0'),
        ("3.5亿元", 350_000_000, '#,##0"元"'),
        ("($40)", -40, '"$"0'),
        ("4 GW", 4, '0" GW"'),
        ("2027年1月2日", date(2027, 1, 2), "yyyy-mm-dd"),
    ],
)
def test_a_figure_is_its_whole_value_and_shows_its_unit(text, value, number_format):
    assert typed_column([text], False, False) == [(value, number_format)]


@pytest.mark.parametrize(
    "text",
    ["007", "110101199003070000", "3,4", "5–10%", "about 5", "10⁶", "01/02/2024", "1850-01-02"],
)
def test_what_could_be_misread_stays_text(text):
    assert typed_column([text], False, False)[0].value == text


def test_a_column_is_read_as_its_language_writes_it_unless_it_is_mixed():
    def values(*texts, decimal_comma):
        return [cell.value for cell in typed_column(texts, decimal_comma, False)]

    assert values("1.450", "2,5", decimal_comma=True) == [1450, 2.5]
    assert values("1.450", "2.5", decimal_comma=True) == ["1.450", 2.5]
    assert values("1.450", decimal_comma=False) == [Decimal("1.45")]


@pytest.mark.parametrize(
    ("header", "texts", "values"),
    [
        ("Draw", ["2 W", "500 mW", "3 kg"], [2000, 500, 3]),
        ("净利润（亿元）", ["盈利 12.5", "亏损 3.5", "-4"], [12.5, -3.5, -4]),
        ("Sales ($ million)", ["900", "1.2 billion"], [900, "1.2 billion"]),
        ("收入（万元）", ["900", "1.2亿"], [900, "1.2亿"]),
        ("Sales (units)", ["900", "1.2 million"], [900, 1_200_000]),
    ],
)
def test_a_column_is_on_one_scale(header, texts, values):
    assert [cell.value for cell in typed_column(texts, False, False, header)] == values


def test_a_formula_is_written_out_and_a_header_stands_over_its_figures(report):
    text = "| Loss | Watts |\n|-|-|\n| $\\frac{V^2}{R}$ | 5 |"
    sheet = workbook(with_text(report, text), {}).worksheets[0]
    assert sheet["A4"].value == "V²/R" and sheet["B3"].alignment.horizontal == "right"


def test_the_first_column_keeps_its_names():
    cells = typed_column(["3.10", "5G", "2024"], False, True)
    assert [cell.value for cell in cells] == ["3.10", "5G", 2024]


@given(st.decimals(-(10**11), 10**11, places=2), st.sampled_from(["{}", "{:,}", "{:,} kg"]))
def test_a_written_number_comes_back(number, form):
    assert typed_column([form.format(number)], False, False)[0].value == number


def test_a_row_keeps_its_source_and_its_flag(report, passages):
    book = workbook(report, passages)
    assert book.sheetnames == ["Table 1 Drivers", "Claims", "References"]
    assert list(book.worksheets[0].values)[2:] == [
        ("Place", "Size", "Source"),
        ("Texas", 4, "[2] [unverified]"),
        ("Ohio", 1, None),
    ]


def test_a_claim_has_a_row_for_each_source_and_only_the_words_that_bear_on_it(report, passages):
    rows = [row for row in workbook(report, passages)["Claims"].values if row[0] in (1, 2)]
    assert [(row[2], row[5], row[6]) for row in rows] == [
        ("Prices fell.", "Prices fell to a record low.", "[1] Survey"),
        ("Prices fell.", None, "[2] Notes"),
        ("They will halve by 2027.", None, "[1] Survey"),
    ]
    assert rows[2][3] == "Not confirmed by the cited text" and rows[2][4].startswith("No year.")


def test_a_clean_copy_has_flags_but_no_quotations_or_paths(report, passages):
    book = workbook(report, passages, clean=True)
    text = str([row for sheet in book for row in sheet.values])
    assert "[unverified]" in text and "record low" not in text and "file:" not in text


@pytest.mark.parametrize("text", ["=1+1", "#N/A", "@SUM(A1)", '=HYPERLINK("x")', "a_x000A_b"])
def test_text_stays_text(report, text):
    sheet = workbook(with_text(report, f"| {text} |\n| - |\n| {text} |", text), {}).worksheets[0]
    for cell in (sheet["A1"], sheet["A3"], sheet["A4"]):
        assert (cell.value.replace("_x005F_", "_"), cell.data_type) == (text, "s")


def test_any_caption_gives_a_name_that_excel_accepts(report):
    tables = "| a |\n| - |\n| 1 |\n\n> | only a header |\n> | - |"
    names = workbook(with_text(report, tables, "A/B: [x]? " + "😀" * 30), {}).sheetnames
    assert names[:2] == [f"Table {number} A B x " + "😀" * 8 for number in (1, 2)]
