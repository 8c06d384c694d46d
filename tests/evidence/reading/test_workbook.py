import io
import tracemalloc
import zipfile
from datetime import date

import openpyxl
import pytest
import xlwt
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.chart import BarChart
from openpyxl.comments import Comment
from openpyxl.styles import Font
from openpyxl.worksheet.table import Table

from deep_research.errors import UnreadableError
from deep_research.evidence import read_document
from deep_research.evidence.passage_splitting import split_passages
from deep_research.evidence.reading import sheet_layout


def sheet_of(*rows):
    sheet = openpyxl.Workbook().active
    sheet.title = "Sales"
    for row in rows:
        sheet.append(row)
    return sheet


def read_book(book):
    book.save(saved := io.BytesIO())
    return read_document(saved.getvalue(), "file:///book")


def read_text(text, name="a.csv"):
    return read_document(text.encode(), f"file:///{name}")


def shape(document):
    return [block.rows or (block.kind, block.text) for block in document.blocks]


def test_every_piece_of_a_sheet_has_its_title_unit_header_and_note():
    header = [["Region", "Sales", None], [None, 2023, 2024]]
    rows = [[f"Town {n}", n + 0.5, n * 3] for n in range(200)]
    sheet = sheet_of(["Sales by town"], ["Unit: tonnes"], [], *header, *rows, ["Source: survey"])
    for cells in ("A1:C1", "A4:A5", "B4:C4"):
        sheet.merge_cells(cells)
    passages = split_passages(read_book(sheet.parent))
    top = (
        "Sales\nSales by town\nUnit: tonnes\n| Region | Sales | Sales |\n| Region | 2023 | 2024 |\n"
    )
    assert len(passages) > 2
    for passage in passages:
        assert passage.text.startswith(top)
        assert passage.text.endswith("Source: survey")
        assert (passage.page_kind, passage.page, passage.sheet) == ("sheet", 1, "Sales")


def test_xlsx_cells_read_as_shown():
    old = CellRichText(TextBlock(InlineFont(strike=True), "50"), "80")
    power = CellRichText("10", TextBlock(InlineFont(vertAlign="superscript"), "6"))
    sheet = sheet_of(list("abcdef"), [0.256, date(2024, 3, 15), old, power, 99, True])
    sheet["A2"].number_format = "0.0%"
    sheet["E2"].font = Font(strike=True)
    sheet["C2"].comment = Comment("Estimated", "Ann")
    assert shape(read_book(sheet.parent))[1:] == [
        (tuple("abcdef"), ("25.6%", "2024-03-15", "80", "10^6", "", "TRUE")),
        ("note", "25.6%, 80: Estimated"),
    ]


def test_what_is_hidden_or_was_never_calculated_is_named():
    sheet = sheet_of(["Item", "Old", "New"], ["a", 1, 2], ["b", 3, 4], ["c", "=C2*2", 6])
    sheet.row_dimensions[3].hidden = sheet.column_dimensions["B"].hidden = True
    draft = sheet.parent.create_sheet("Draft")
    draft["A1"], draft.sheet_state = "secret", "hidden"
    document = read_book(sheet.parent)
    assert shape(document) == [("heading", "Sales"), (("Item", "New"), ("a", "2"), ("c", "6"))]
    assert [m.id for m in document.unread] == [
        "sheet_unsaved",
        "sheet_hidden_cells",
        "sheet_hidden",
    ]
    assert "Draft" in str(document.unread[-1])
    with pytest.raises(UnreadableError, match="no saved value"):
        read_book(sheet_of(["=1+1"]).parent)


@pytest.mark.parametrize("how", ["filter", "table", "outline"])
def test_rows_that_are_only_out_of_view_are_read_and_marked(how):
    sheet = sheet_of(["Region", "Sales"], ["North", 311], ["South", 422])
    sheet.row_dimensions[3].hidden = True
    if how == "filter":
        sheet.auto_filter.ref = "A1:B3"
    elif how == "table":
        sheet.add_table(Table(displayName="Sales", ref="A1:B3"))
    else:
        sheet.row_dimensions[3].outlineLevel = 1
    document = read_book(sheet.parent)
    assert shape(document)[1:] == [
        (("Region", "Sales", "Filter"), ("North", "311", ""), ("South", "422", "hidden"))
    ]
    assert not document.unread


def test_every_piece_says_that_rows_hidden_by_hand_are_missing():
    sheet = sheet_of(["Town", "Sales"], *([f"Town {n}", n] for n in range(200)))
    sheet.row_dimensions[3].hidden = True
    passages = split_passages(read_book(sheet.parent))
    assert len(passages) > 1 and all("hidden rows" in passage.text for passage in passages)


def test_a_text_box_is_a_note_and_a_chart_sheet_is_named():
    sheet = sheet_of(["Item", "Price"], ["a", 1])
    sheet.add_chart(BarChart())
    sheet.parent.create_chartsheet("Plot").add_chart(BarChart())
    sheet.parent.save(saved := io.BytesIO())
    drawing = (
        '<wsDr><sp><txBody><p><r><t>In 10</t></r><r><rPr baseline="30000"/><t>6</t></r>'
        '<r><rPr strike="sngStrike"/><t> kg</t></r><r><t> t</t></r></p></txBody></sp>'
        '<sp><nvSpPr><cNvPr hidden="1"/></nvSpPr><txBody><p><r><t>Old</t></r></p></txBody></sp></wsDr>'
    )
    with zipfile.ZipFile(saved) as old, zipfile.ZipFile(changed := io.BytesIO(), "w") as new:
        for name in old.namelist():
            new.writestr(name, drawing if name.endswith("drawing1.xml") else old.read(name))
    document = read_document(changed.getvalue(), "file:///book")
    assert shape(document)[2:] == [("note", "In 10^6 t")]
    assert [m.id for m in document.unread] == ["sheet_without_cells"]


def test_a_part_that_understates_its_size_is_not_unpacked():
    with zipfile.ZipFile(saved := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", b" " * 30_000_000)
        archive.filelist[0].file_size = 100
    tracemalloc.start()
    try:
        with pytest.raises(UnreadableError, match="damaged"):
            read_document(saved.getvalue(), "file:///book")
        assert tracemalloc.get_traced_memory()[1] < 5_000_000
    finally:
        tracemalloc.stop()


def test_empty_rows_and_columns_cost_nothing():
    sheet = sheet_of(["Item", "Price"], ["a", 1])
    sheet["XFD1048576"].font = Font(bold=True)
    sheet["A3"] = "Prices include tax"
    sheet.merged_cells.add("A3:XFD1048575")
    assert shape(read_book(sheet.parent))[1:] == [
        (("Item", "Price"), ("a", "1")),
        ("note", "Prices include tax"),
    ]


def test_too_many_cells_are_refused(monkeypatch):
    monkeypatch.setattr(sheet_layout, "MAX_CELLS", 5)
    with pytest.raises(UnreadableError, match="more than 5 cells"):
        read_book(sheet_of(range(6)).parent)
    with pytest.raises(UnreadableError, match="more than 5 cells"):
        read_text("a,b\n" * 3)


def test_xls_reads_as_xlsx_does():
    book = xlwt.Workbook()
    book.add_sheet("Draft").visibility = 1
    sheet = book.add_sheet("销量")
    sheet.write_merge(0, 1, 0, 0, "地区")
    sheet.write_merge(0, 0, 1, 2, "本期")
    for row, values in enumerate([(None, "占比", "日期"), ("华东",), ("华北", 7)], 1):
        for column, value in enumerate(values):
            if value:
                sheet.write(row, column, value)
    sheet.write(2, 1, 0.256, xlwt.easyxf(num_format_str="0.0%"))
    sheet.write(2, 2, date(2024, 3, 15), xlwt.easyxf(num_format_str="M/D/YY"))
    sheet.row(3).hidden = True
    sheet.write_rich_text(4, 0, [("50", xlwt.easyfont("struck_out on")), ("80", xlwt.Font())])
    document = read_book(book)
    assert document.blocks[1].rows == (
        ("地区", "本期", "本期"),
        ("地区", "占比", "日期"),
        ("华东", "25.6%", "2024-03-15"),
        ("80", "", ""),
    )
    assert (document.blocks[1].page, document.sheets) == (2, ("Draft", "销量"))
    assert [m.id for m in document.unread] == ["sheet_hidden", "sheet_hidden_cells"]
