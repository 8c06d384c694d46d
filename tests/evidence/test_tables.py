"""A flat table becomes typed data, with every data row and no total row."""

import csv
import io
import random
import zlib
from dataclasses import replace
from datetime import date, datetime
from zipfile import ZipFile

import openpyxl
import pytest
import xlwt
from evidence.reading.test_column_names import pdf, word
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl.styles import Font

from deep_research.errors import UnreadableError
from deep_research.evidence import Document, read_document
from deep_research.evidence.duplicates import fingerprint, same_text
from deep_research.evidence.passage_splitting import split_passages
from deep_research.evidence.reading import archive, sheet, sheet_data
from deep_research.evidence.tables import tables_of
from deep_research.evidence.tables.columns import decimal_marks, typed
from deep_research.evidence.tables.saving import SavedTables, tables_as_bytes


def rows_of(table):
    return list(csv.reader(io.StringIO(zlib.decompress(table.data).decode())))


def names_of(table):
    return [column.name for column in table.columns]


def read_csv(text):
    return read_document(text.encode(), "file:///data.csv")


def table_of(text):
    [table] = tables_of(read_csv(text))
    return table


def sheet_of(rows):
    cells = openpyxl.Workbook().active
    for row in rows:
        cells.append(row)
    return cells


def read_book(book):
    book.save(file := io.BytesIO())
    return read_document(file.getvalue(), "file:///data.xlsx")


def values_of(*cells):
    return typed(cells, decimal_marks([cells]))


@pytest.mark.parametrize(
    ("cells", "kind", "texts", "unit"),
    [
        (["1,234", "56"], "number", ["1234", "56"], ""),
        (["1.234", "56"], "number", ["1.234", "56"], ""),
        (["1.234,5", "1.234", "2,125"], "number", ["1234.5", "1234", "2.125"], ""),
        (["1 234,5", "1'000", "−3"], "number", ["1234.5", "1000", "-3"], ""),
        (["12,34,567", "1.5e3"], "number", ["1234567", "1500"], ""),
        (["12%", "-0.5 %", "—"], "number", ["12", "-0.5", ""], "%"),
        (["$5", "(300)", "$(1,200)", "-$2m"], "number", ["5", "-300", "-1200", "-2000000"], "$"),
        (["3.2万", "１２３", "1.5亿"], "number", ["32000", "123", "150000000"], ""),
        (["3.2万元", "5千元"], "number", ["32000", "5000"], "元"),
        (["5千克", "7千克"], "number", ["5", "7"], "千克"),
        (["١٢٣", "7"], "number", ["123", "7"], ""),
        (["120¹", "7"], "number", ["120", "7"], ""),
        (["10⁶", "1.5×10⁴", "10⁻³", "110⁶"], "number", ["1000000", "15000", "0.001", "110"], ""),
        (["10²", "2¹⁰"], "text", ["10²", "2¹⁰"], ""),
        (["2024/3/5", "2024年12月1日"], "date", ["2024-03-05", "2024-12-01"], ""),
        (["01/02/2024", "13/02/2024"], "date", ["2024-02-01", "2024-02-13"], ""),
        (["01/02/2024", "2/13/2024 1:05 PM"], "date", ["2024-01-02", "2024-02-13 13:05:00"], ""),
        (["01.02.2024", "5 Mar 2024"], "date", ["2024-02-01", "2024-03-05"], ""),
    ],
)
def test_a_column_is_typed_as_a_whole(cells, kind, texts, unit):
    values = values_of(*cells)
    assert (values.kind, list(values.texts), values.unit) == (kind, texts, unit)
    assert not values.unreadable


@pytest.mark.parametrize(
    "cells",
    [
        ["00123", "45678"],
        ["110101199003071234", "12"],
        ["13812345678", "13987654321"],
        ["01/02/2024", "03/04/2024"],
        ["$5", "€6", "£7"],
        ["S", "M", "L", "38"],
        ["10-20", "20-30"],
    ],
)
def test_codes_and_what_would_take_a_guess_stay_text(cells):
    assert values_of(*cells)[:2] == ("text", tuple(cells))


@pytest.mark.parametrize("odd", ["1,234", "n/a", "<5", "30多万", "12%", "1½"])
def test_a_doubtful_cell_is_unreadable(odd):
    values = values_of("1.5", "2,5", "3", "4", "", odd)
    assert (list(values.texts), values.unreadable) == (["1.5", "2.5", "3", "4", "", ""], {5})


def test_a_round_thousand_among_decimal_commas_is_not_read_as_a_fraction():
    values = values_of("12,5", "950", "800", "1,200")
    assert (list(values.texts), values.unreadable) == (["12.5", "950", "800", ""], {3})
    assert list(values_of("0,750", "1,200").texts) == ["0.750", "1.200"]


def test_other_columns_settle_the_decimal_mark():
    table = table_of("Ort;Menge;Preis\nA;1.200;3,50\nB;2.500;4,25")
    assert rows_of(table) == [["2", "A", "1200", "3.50"], ["3", "B", "2500", "4.25"]]


@settings(deadline=None, max_examples=30)
@given(st.lists(st.integers(-(10**9), 10**9), min_size=1), st.sampled_from([",.", ".,", " ,"]))
def test_amounts_are_read_back_however_they_are_written(cents, marks):
    cells = [f"{n / 100:,.2f}".translate(str.maketrans(",.", marks)) for n in cents]
    assert [round(float(text) * 100) for text in values_of(*cells).texts] == cents


@settings(deadline=None, max_examples=40)
@given(st.lists(st.lists(st.text('01,.-%"万a ', max_size=5), min_size=3, max_size=3), max_size=8))
def test_any_table_gives_rows_that_fit_its_columns(rows):
    csv.writer(text := io.StringIO()).writerows([["a", "b", "c"], *rows])
    for table in tables_of(read_csv(text.getvalue())):
        data = rows_of(table)
        assert len(data) == table.row_count
        for column, cells in zip(table.columns, list(zip(*data, strict=True))[1:], strict=True):
            assert cells.count("") == column.empty + column.unreadable


@pytest.mark.parametrize(
    ("text", "totals"),
    [
        ("Shop,Sales\nA,10\nB,20\nTotal,30", ("Total",)),
        ("Shop,Sales\nA,10\nB,20\nC,30", ()),
        ("No,Shop,Sales\n1,A,10\n2,B,25\n3,Total Wine,12\n4,C,9", ()),
        ("Firm,Sales\nShell,380\nBP,240\nTotal,200", ()),
        ("Ort,Umsatz\nA,1234\nB,2345\nC,4001\nInsgesamt,7580", ("Insgesamt",)),
        ("地区,产量\n中国,7581\n甲,1234\n乙,2346\n丙,4001", ("中国",)),
        ("地区,产量\n全国,7700\n甲,1234\n乙,2346\n丙,4001", ("全国",)),
        ("地区,比率\n甲,12%\n乙,20%\n合 计,15%", ("合 计",)),
        ("Year,Sales\n2022,5\n2023,7\nTotal,12\nAverage,6", ("Total", "Average")),
        ("Year,Sales\n2021,12345\n2022,23456\n2023,35801", ()),
        ("Day,Sales,Cost\n2024-01-05,120,7\n2024-01-06,35,9\n,155,16", ("row 4",)),
        ("Area,Shop,Sales\nN,a,120\nN,b,35\nS,c,18\n,,173", ("row 5",)),
        (
            "Area,Shop,Sales\nN,a,10\nN,b,20\nN total,,30\nS,c,5\nS,d,6\nS total,,11\nAll,,41",
            ("N total", "S total", "All"),
        ),
        (
            "地区,产量\n全国,98888\n东部,35801\n甲,12345\n乙,23456\n西部,63087\n丙,41111\n丁,21976",
            ("全国", "东部", "西部"),
        ),
        (
            "Place,Year,Output\nA,2023,12345\nA,2024,13001\nEU,2023,35801\nEU,2024,37003\n"
            "B,2023,23456\nB,2024,24002",
            ("EU",),
        ),
        ("政策,范围,金额\na,全国,5\nb,省级,9\nc,全国,2\nd,市级,40\ne,省级,7\nf,市级,1", ()),
    ],
)
def test_total_rows_are_left_out(text, totals):
    table = tables_of(read_csv(text))[0]
    assert table.totals_left_out == totals
    left_out = [line for line in text.split("\n") if line.startswith((",", *totals))]
    assert table.row_count == text.count("\n") - len(left_out)


@pytest.mark.parametrize("repeats_the_year", [True, False])
def test_totals_that_name_a_thing_make_a_table_of_their_own(repeats_the_year):
    lines = ["Year,Item,Amount"]
    for year, cost, profit in [(2022, 71234, 12345), (2023, 80417, 15872), (2024, 91358, 9431)]:
        again = year if repeats_the_year else ""
        lines += [f"{year},Revenue,{cost + profit}", f"{again},Cost,{cost}"]
        lines += [f"{again},Profit,{profit}"]
    parts, totals = tables_of(read_csv("\n".join(lines)))
    assert [row[1] for row in rows_of(parts)] == ["2022", "2022", "2023", "2023", "2024", "2024"]
    assert parts.totals_left_out == ("Revenue",) and names_of(totals) == names_of(parts)
    assert rows_of(totals) == [
        ["2", "2022", "Revenue", "83579"],
        ["5", "2023", "Revenue", "96289"],
        ["8", "2024", "Revenue", "100789"],
    ]


@pytest.mark.parametrize("above", [False, True])
def test_unmarked_subtotals_of_a_long_table_are_left_out(above):
    rng, lines, sales = random.Random(1), ["Name,Sales"], []
    for area in range(6):
        own = [rng.randint(100, 99_999) for _ in range(900 + area)]
        shops = [f"Shop {area}-{n},{amount}" for n, amount in enumerate(own)]
        shops.insert(0 if above else len(shops), f"Area {area},{sum(own)}")
        lines += shops
        sales += own
    table, areas = tables_of(read_csv("\n".join(lines)))
    assert [int(row[2]) for row in rows_of(table)] == sales and areas.row_count == 6


@pytest.mark.parametrize("most", [5, 100, 100_000])
def test_no_row_of_random_data_is_taken_for_a_total(most):
    rng = random.Random(most)
    for _ in range(15):
        shops = [rng.choice(["Total Wine", "Total", "Aldi", "Lidl", "Spar"]) for _ in range(60)]
        lines = (f"{shop},{rng.randint(1, most)},{rng.randint(1, most)}" for shop in shops)
        assert table_of("\n".join(["Shop,Units,Sales", *lines])).row_count == 60


def test_titles_a_two_row_header_groups_and_notes_do_not_spoil_a_table():
    cells = sheet_of(
        [
            ["各地产量"],
            ["单位：吨"],
            ["区域", "省份", "2023年", None, "备注"],
            [None, None, "上半年", "下半年"],
            ["华东", "江苏", 10, 11, "a"],
            [None, "浙江", 20, 21],
            ["华北", "河北", 7],
            ["注：初步数据。"],
        ]
    )
    for area in ("A1:E1", "A3:A4", "B3:B4", "C3:D3", "E3:E4", "A5:A6", "C7:D7"):
        cells.merge_cells(area)
    [table] = tables_of(read_book(cells.parent))
    assert (table.title, table.sheet) == ("各地产量 单位：吨", "Sheet")
    assert names_of(table) == ["区域", "省份", "2023年 上半年", "2023年 下半年", "备注"]
    assert rows_of(table) == [
        ["5", "华东", "江苏", "10", "11", "a"],
        ["6", "华东", "浙江", "20", "21", ""],
        ["7", "华北", "河北", "7", "", ""],
    ]


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("a,5,7.5\nb,6,8", ["Column 1", "Column 2", "Column 3"], ["a 5 7.5", "b 6 8"]),
        ("Shop,2023,2024\na,5,7\nb,6,8", ["Shop", "2023", "2024"], ["a 5 7", "b 6 8"]),
        ("Shop,Area,x,X\na,N,,\nb,S,6,8", ["Shop", "Area", "x", "X 2"], ["a N  ", "b S 6 8"]),
        (
            "Item,n\nFruit\na,5\nb,6\nNuts\nc,8",
            ["Item", "n", "Group"],
            ["a 5 Fruit", "b 6 Fruit", "c 8 Nuts"],
        ),
        ("Item,n\nb,\na,5\nItem,n\nc,8", ["Item", "n"], ["b ", "a 5", "c 8"]),
        ("Item,n\na,5\nc,8\nb,", ["Item", "n"], ["a 5", "c 8", "b "]),
        (
            "Area,Shop,n\nN,a,5\n,b,6\nS,c,8\n,d,1",
            ["Area", "Shop", "n"],
            ["N a 5", "N b 6", "S c 8", "S d 1"],
        ),
    ],
)
def test_header_is_told_from_data(text, names, rows):
    table = table_of(text)
    assert names_of(table) == names
    assert [" ".join(row[1:]) for row in rows_of(table)] == rows


def test_names_and_values_above_the_header_are_its_title():
    table = table_of("From,2024-01-05,Income,900\nNo,Item,In,Out\n1,a,500,7\n2,b,400,9")
    assert (table.title, table.row_count) == ("From 2024-01-05 Income 900", 2)
    assert names_of(table) == ["No", "Item", "In", "Out"]


def test_a_total_on_one_side_costs_the_other_side_no_row():
    text = "资产,期末,负债,期末\n现金,10,借款,4\n存货,25,应付,7\n合计,35,税费,9\n,,合计,20"
    assert [[row[1:] for row in rows_of(table)] for table in tables_of(read_csv(text))] == [
        [["现金", "10"], ["存货", "25"]],
        [["借款", "4"], ["应付", "7"], ["税费", "9"]],
    ]


def formatted_sheet(count):
    """Return a titled sheet with a filter, a row hidden by hand and a subtotal of the rows in view."""
    rows = [[f"R&D {n}", 1000.25 + n, n / 800, date(2024, 1, 1 + n % 28), n] for n in range(count)]
    cells = sheet_of([["Sales"], [], ["Shop", "Sales", "Share", "Day", "Code"], *rows])
    cells.auto_filter.ref = f"A3:E{count + 3}"
    for row in range(4, count + 4):
        for column, code in {2: '"$"#,##0,"k"', 3: "0%", 4: "mmm-yy", 5: "00000"}.items():
            cells.cell(row, column).number_format = code
        cells.row_dimensions[row].hidden = row % 3 == 0
    cells.cell(count - 20, 2).font = Font(strike=True)
    expected = [
        [str(n + 4), shop, str(sales), f"{n / 8:g}", day.isoformat(), f"{n:05}"]
        for shop, sales, _, day, n in rows
    ]
    expected[count - 24][2] = ""
    return cells, expected


@pytest.fixture
def low_limits(monkeypatch):
    monkeypatch.setattr(sheet, "WHOLE_CELLS", 200)
    monkeypatch.setattr(sheet, "FIRST_ROWS", 20)
    monkeypatch.setattr(archive, "PIECE", 2000)


@pytest.mark.parametrize("count", [30, 200])
def test_workbook_gives_stored_values_of_every_row(low_limits, count):
    cells, expected = formatted_sheet(count)
    [table] = tables_of(read_book(cells.parent))
    assert rows_of(table) == expected
    assert [(column.name, column.kind, column.unit) for column in table.columns] == [
        ("Shop", "text", ""),
        ("Sales", "number", "$"),
        ("Share", "number", "%"),
        ("Day", "date", ""),
        ("Code", "text", ""),
    ]


def test_xls_gives_stored_values():
    cells = (book := xlwt.Workbook()).add_sheet("S")
    for column, name in enumerate(["Day", "Share"]):
        cells.write(0, column, name)
    cells.write(1, 0, datetime(2024, 3, 15, 9), xlwt.easyxf(num_format_str="M/D/YY"))  # noqa: DTZ001
    cells.write(1, 1, 0.256, xlwt.easyxf(num_format_str="0%"))
    assert rows_of(*tables_of(read_book(book))) == [["2", "2024-03-15 09:00:00", "25.6"]]


@pytest.mark.parametrize("count", [5, 200])
def test_formula_marks_a_total_that_the_rows_do_not_add_up_to(low_limits, count):
    rows = [[f"s{n}", 100 + n] for n in range(count)]
    cells = sheet_of([["Shop", "Sales"], *rows[:-2], ["In view", 7], *rows[-2:]])
    cells.parent.save(file := io.BytesIO())
    with ZipFile(file) as old, ZipFile(saved := io.BytesIO(), "w") as new:
        for name in old.namelist():
            formula = b"<f>SUBTOTAL(9,B2:B%d)</f><v>7</v>" % (count - 1)
            data = old.read(name)
            new.writestr(name, data.replace(b"<v>7</v>", formula) if "sheet1" in name else data)
    table, totals = tables_of(read_document(saved.getvalue(), "file:///data.xlsx"))
    assert rows_of(totals) == [[str(count), "In view", "7"]]
    assert (table.row_count, table.totals_left_out) == (count, ("In view",))


def test_large_table_shows_its_first_rows_and_says_how_many_there_are(low_limits):
    lines = [f'"Shop, {n}",{n * 7 + 1}' for n in range(300)]
    total = sum(n * 7 + 1 for n in range(300))
    after = [f"Total,{total}", "Source: tills", "", "", "Area,Staff", "N,5", "S,6"]
    document = read_csv("\n".join(["Shop,Sales", *lines, *after]))
    large, small = tables_of(document)
    assert rows_of(large) == [[str(n + 2), f"Shop, {n}", str(n * 7 + 1)] for n in range(300)]
    assert rows_of(small) == [["307", "N", "5"], ["308", "S", "6"]]
    first = split_passages(document)[0]
    assert first.rows == "1-19 of 300" and "has 300 rows" in first.text
    assert "Shop, 19" not in document.text and "Source: tills" in document.text


def test_large_sheet_keeps_merged_labels_and_leaves_out_rows_hidden_by_hand(low_limits):
    rows = [[None if n % 50 else f"Area {n // 50}", f"s{n}", n + 0.5] for n in range(150)]
    cells = sheet_of([["Area", "Shop", "Sales"], *rows])
    for top in (2, 52, 102):
        cells.merge_cells(f"A{top}:A{top + 49}")
    cells.row_dimensions[80].hidden = True
    document = read_book(cells.parent)
    expected = [[str(n + 2), f"Area {n // 50}", f"s{n}", f"{n}.5"] for n in range(150) if n != 78]
    assert rows_of(*tables_of(document)) == expected
    assert [message.id for message in document.unread] == ["sheet_hidden_cells"]


def test_sheet_past_the_limit_is_refused_alone(low_limits, monkeypatch):
    monkeypatch.setattr(sheet_data, "MAX_ROWS", 100)
    book = sheet_of([["Shop", "Sales"], *([f"s{n}", n] for n in range(200))]).parent
    with pytest.raises(UnreadableError, match="more than 100 rows"):
        read_book(book)
    for row in (["Area", "Sales"], ["N", 5]):
        (book["Summary"] if "Summary" in book else book.create_sheet("Summary")).append(row)
    document = read_book(book)
    assert [table.sheet for table in tables_of(document)] == ["Summary"]
    assert [message.id for message in document.unread] == ["sheet_refused"]


def test_large_tables_that_differ_only_far_down_are_no_copies(low_limits):
    one, other = (
        read_csv("\n".join(["Shop,Sales", *(f"s{n},{odd if n == 150 else 9}" for n in range(300))]))
        for odd in (1, 2)
    )
    assert one.text == other.text and not same_text(one, other)
    assert fingerprint(one, ".csv").text != fingerprint(other, ".csv").text


def test_table_of_a_page_is_derived_from_its_blocks():
    page = (
        "<h1>Prices</h1><p>Unit: dollars</p><table><tr><th>Plan<th>Price<tr><td>Basic<td>1,200"
        "<tr><td>Pro<td>3,400<tr><td>Total<td>4,600</table>"
    )
    [table] = tables_of(read_document(page.encode(), "file:///page.html"))
    assert table.title == "Prices Unit: dollars"
    assert rows_of(table) == [["1", "Basic", "1200"], ["2", "Pro", "3400"]]


@pytest.mark.parametrize("saved", [word, pdf("stroke: 1pt")], ids=["Word", "PDF"])
def test_table_of_a_printed_document_is_typed(saved):
    rows = [("Port", "Tonnes"), ("North", "1,210"), ("South", "3,405"), ("Total", "4,615")]
    [table] = tables_of(read_document(saved(rows), "file:///ports"))
    assert (names_of(table), table.totals_left_out) == (["Port", "Tonnes"], ("Total",))
    assert rows_of(table) == [["1", "North", "1210"], ["2", "South", "3405"]]


def test_workbook_of_an_earlier_release_gives_no_table():
    document = read_book(sheet_of([["Shop", "Sales"], ["a", 1], ["b", 2]]).parent)
    assert tables_of(document) and not tables_of(Document.from_json(document.to_json()))


def test_saved_tables_are_loaded_once_and_only_when_used():
    document, loads = read_csv("Shop,Sales\na,1\nb,2\nTotal,3"), []
    saved = SavedTables(lambda: loads.append(1) or tables_as_bytes(document.tables))
    stored = replace(document, tables=saved)
    assert split_passages(stored) and not loads
    assert tables_of(stored) == tables_of(stored) == document.tables and loads == [1]


def test_a_statements_total_after_a_deduction_is_left_out_like_its_other_totals():
    lines = "现金,1317 存货,2459 流动资产合计,3776 原价,9113 减：折旧,1021 固定资产合计,8092"
    lines += " 专利,517 商誉,238 无形资产合计,755"
    table = tables_of(read_csv("\n".join(["资产,期末数", *lines.split()])))[0]
    assert table.totals_left_out == ("流动资产合计", "固定资产合计", "无形资产合计")


def test_a_rate_among_amounts_gets_its_own_column_and_years_are_no_money():
    table = table_of("Item,A\nRate,5.80%\nOutlay,¥9100\nUpkeep,¥830\nScrap,¥170\nYears,5")
    assert [(c.name, c.unit) for c in table.columns] == [("Item", ""), ("A", ""), ("A (%)", "%")]
    assert [row[2:] for row in rows_of(table)[::4]] == [["", "5.80"], ["5", ""]]
