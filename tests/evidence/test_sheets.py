import csv
import io
import tracemalloc
import zipfile
from datetime import date

import openpyxl
import pytest
import xlwt
from hypothesis import given
from hypothesis import strategies as st
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.chart import BarChart
from openpyxl.comments import Comment
from openpyxl.styles import Font

from deep_research.errors import UnreadableError
from deep_research.evidence import read_document
from deep_research.evidence.passage_splitting import split_passages
from deep_research.evidence.reading import sheet_layout
from deep_research.evidence.reading.csv import read_delimited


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


@pytest.mark.parametrize(
    "text",
    [
        "Item;Price\nPump;1250,5\nValve;3,1\n",
        "Prices, net\nBy Ann, Bo\n\nItem;Price\r\nPump;1250,5\r\nValve;3,1",
        'sep=!\nItem!Price\nPump!"1250,5"\nValve!3,1\n',
        'Item, Price,\nPump, "1250,5",\n\nValve, "3,1",\n',
        "Item\tPrice\n---\t---\nPump\t1250,5\nValve\t3,1\n",
        "Item^Price\nPump^1250,5\nValve^3,1\n",
        "<table><tr><th>Item<th>Price<tr><td>Pump<td>1250,5<tr><td>Valve<td>3,1</td></table>",
    ],
)
@pytest.mark.parametrize("name", ["a.csv", "a.xls"])
def test_any_separator_under_any_name(text, name):
    assert shape(read_text(text, name))[-1] == (
        ("Item", "Price"),
        ("Pump", "1250,5"),
        ("Valve", "3,1"),
    )


def test_one_column_is_not_cut_at_its_decimal_commas():
    assert shape(read_text("Price\n1,5\n2,5\n")) == [(("Price",), ("1,5",), ("2,5",))]


def test_faulty_rows_cost_only_themselves():
    document = read_text('a,b,c\n"x,1,2\ny,3,4\nz,5,6\nw,1,250,7\n')
    assert "| y | 3 | 4 |" in document.text
    assert "first row 5" in str(document.unread[0])


def test_tables_below_one_another_keep_their_own_titles_and_notes():
    text = (
        "Fruit\nKind,Kg\nFig,3\n\nStone fruit\nPlum,4\nDried weight\n\nStaff\nTeam,Heads\nSales,7\n"
    )
    assert shape(read_text(text)) == [
        ("paragraph", "Fruit"),
        (("Kind", "Kg"), ("Fig", "3"), ("Stone fruit", ""), ("Plum", "4")),
        ("note", "Dried weight"),
        ("paragraph", "Staff"),
        (("Team", "Heads"), ("Sales", "7")),
    ]


def test_groups_that_stand_out_and_numbered_notes():
    text = ",Kind,Kg\nFruit\n,Fig,3\nNuts\n,Pecan,4\n\n"
    text += "Notes\n1,Weighed after drying for a week\n2,Shells are not counted in\n"
    assert shape(read_text(text)) == [
        (("Kind", "Kg"), ("Fruit", ""), ("Fig", "3"), ("Nuts", ""), ("Pecan", "4")),
        ("note", "Notes"),
        ("note", "1: Weighed after drying for a week"),
        ("note", "2: Shells are not counted in"),
    ]


def test_one_numbered_note_is_no_row():
    text = "Kind,Kg\nFig,3\n\n1,Weighed after drying for a week\n"
    assert shape(read_text(text))[1] == ("note", "1: Weighed after drying for a week")


def test_an_empty_column_parts_tables_but_not_years():
    assert shape(read_text("Kind,Kg,,Team,Heads\nFig,3,,Sales,7\nPlum,4,,,\n")) == [
        (("Kind", "Kg"), ("Fig", "3"), ("Plum", "4")),
        (("Team", "Heads"), ("Sales", "7")),
    ]
    assert len(read_text("Kind,2022,,2023,2024\nFig,3,,5,7\nPlum,4,,,\n").blocks) == 1


def test_lines_above_a_header_of_two_rows():
    assert shape(read_text("编制：甲公司,,单位：元\n项目,本期,\n,收入,成本\n阀门,5,3\n")) == [
        ("paragraph", "编制：甲公司 单位：元"),
        (("项目", "本期", "本期"), ("", "收入", "成本"), ("阀门", "5", "3")),
    ]


def test_names_and_values_above_a_header_are_its_titles():
    assert shape(read_text("Unit,tonnes\nRate,7\nOld,,New,\nKind,Kg,Sort,Kg\nFig,3,Plum,4\n")) == [
        ("paragraph", "Unit: tonnes"),
        ("paragraph", "Rate: 7"),
        (("Old", "Old", "New", "New"), ("Kind", "Kg", "Sort", "Kg"), ("Fig", "3", "Plum", "4")),
    ]


values = st.text('ab水1.,;|" ', min_size=1, max_size=6).map(
    lambda text: " ".join(f"x{text}".split())
)


@given(st.lists(st.tuples(values, values, values), max_size=5), st.sampled_from(",;\t|"))
def test_written_csv_is_read_back(rows, separator):
    rows = (("name", "kind", "note"), *rows)
    csv.writer(saved := io.StringIO(), delimiter=separator, quoting=csv.QUOTE_ALL).writerows(rows)
    assert read_delimited(saved.getvalue()).blocks[0].rows == rows


@given(
    st.lists(st.lists(st.sampled_from(["", "", "", "w{}", "w{}:", "7{}"]), max_size=6), max_size=9)
)
def test_no_layout_loses_a_cell(kinds):
    rows = [[kind.format(f"{r}{c}") for c, kind in enumerate(row)] for r, row in enumerate(kinds)]
    content = read_delimited("sep=,\n" + "\n".join(map(",".join, rows)))
    text = "\n".join(block.written() for block in content.blocks)
    assert all(cell in text for row in rows for cell in row)
