import pytest
from evidence.reading.pdf.pdf_files import PROSE, cells, read

STROKES = pytest.mark.parametrize("stroke", ["0.5pt", "none"], ids=["ruled", "unruled"])


def tables(source):
    return [block for block in read(source) if block.kind == "table"]


@STROKES
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_table_with_wrapped_and_empty_cells_any_way_up(stroke, degrees):
    rows = (
        ("Item", "2024", "2023"),
        ("Dredging of the outer harbour and its approaches", "1,200", "(900)"),
        ("Berths", "", "45"),
        ("Total", "$1,200", "−855"),
    )
    table = f"table(columns: (4cm, 2cm, 2cm), stroke: {stroke}, {cells(rows)})"
    assert [t.rows for t in tables(f"#rotate({degrees}deg, reflow: true, {table})")] == [rows]


@STROKES
def test_header_over_several_columns(stroke):
    years = "".join(f"table.cell(colspan: 2)[{year}], " for year in (2024, 2023))
    rows = (("Port", "Boats", "Fees", "Boats", "Fees"), ("Brest", "120", "3,400", "110", "3,100"))
    look = f"columns: (2cm,) * 5, stroke: {stroke}, align: center"
    [table] = tables(f"#table({look}, [], {years}{cells(rows)})")
    assert table.rows == (("", "2024", "2024", "2023", "2023"), *rows)


def test_header_in_small_type_stays_with_its_rows():
    rows = (("Trade payables", "412", "326"), ("Corporation tax", "706", "(24)"))
    header = "".join(f"text(7.5pt)[As at\\ 31 March\\ {year}], " for year in (2022, 2021))
    look = "columns: (5cm, 2cm, 2cm), stroke: none, align: (left, right, right)"
    [table] = tables(f"#table({look}, [], {header}{cells(rows)})")
    assert table.rows == (("", "As at 31 March 2022", "As at 31 March 2021"), *rows)


def test_cell_over_several_rows_and_a_figure_wrapped_in_its_cell():
    source = "#table(columns: 3, [Port], [Season], [Fees], table.cell(rowspan: 2)[Brest],"
    [table] = tables(source + "[Spring], [1,234,567.\\ 89], [Autumn], [12])")
    assert table.rows[1:] == (("Brest", "Spring", "1,234,567.89"), ("Brest", "Autumn", "12"))


def test_rows_that_share_their_rules_stay_apart():
    rows = (("Port", "Boats", "Fees"), ("Brest", "12", "340"), ("Caen", "34", "560"))
    stroke = "(x, y) => (x: 0.5pt, top: if y < 2 { 0.5pt }, bottom: if y == 2 { 0.5pt })"
    assert tables(f"#table(columns: 3, stroke: {stroke}, {cells(rows)})")[0].rows == rows


def test_label_beside_stacked_figures_is_in_each_row():
    source = "#table(columns: 4, align: horizon, [Port], [Year], [Boats], [Fees], [Brest],"
    [table] = tables(source + "[Last\\ Next], [12\\ 34], [5.5\\ 6.5])")
    assert table.rows[1:] == (("Brest", "Last", "12", "5.5"), ("Brest", "Next", "34", "6.5"))


def test_table_does_not_run_on_into_the_next_column():
    rows = (("Port", "2024", "2023"), ("Brest", "120", "110"), ("Caen", "80", "70"))
    table = f"#table(columns: (1fr,) * 3, stroke: none, {cells(rows)})"
    source = (
        f"#set page(columns: 2)\n{PROSE * 4}{table}#colbreak()\n{PROSE * 6}#pagebreak()\n{table}"
    )
    assert [table.rows for table in tables(source)] == [rows, rows]


@STROKES
@pytest.mark.parametrize("repeat", ["true", "false"])
def test_table_runs_over_pages(stroke, repeat):
    header, rows = (
        ("Port", "2024", "2023"),
        [(f"Quay {n}", f"{n},100", f"{n}.5") for n in range(40)],
    )
    source = '#set page(height: 9cm, numbering: "1")\n= Fees by quay\nIn euros\n'
    source += f"#table(columns: (1fr,) * 3, stroke: {stroke}, "
    name, unit, table = read(
        f"{source}table.header(repeat: {repeat}, {cells([header])}), {cells(rows)})"
    )
    assert (name.text, unit.text, table.rows) == ("Fees by quay", "In euros", (header, *rows))
    assert table.row_pages[0] == 1 < table.row_pages[-1]
    assert list(table.row_pages) == sorted(table.row_pages)


@STROKES
def test_another_table_overleaf_is_not_joined(stroke):
    first = (("Port", "2024", "2023"), ("Brest", "120", "110"), ("Caen", "80", "70"))
    second = (("Boat", "Length", "Beam"), ("Tern", "12", "4"), ("Gull", "9", "3"))
    both = (f"#table(columns: (1fr,) * 3, stroke: {stroke}, {cells(t)})" for t in (first, second))
    assert [table.rows for table in tables("#pagebreak()".join(both))] == [first, second]


@STROKES
def test_same_header_under_another_title_overleaf_is_not_joined(stroke):
    rows = (("Port", "Boats", "Fees"), ("Brest", "120", "110"), ("Caen", "80", "70"))
    table = f"#table(columns: (1fr,) * 3, stroke: {stroke}, {cells(rows)})"
    blocks = read(f"At the end of 2024\n{table}#pagebreak()\nAt the end of 2023\n{table}")
    assert [b.text or b.rows for b in blocks] == [
        "At the end of 2024",
        rows,
        "At the end of 2023",
        rows,
    ]


def test_second_header_within_the_rules_starts_a_table():
    first = (("", "This year", "Last year"), ("Sales", "120", "110"), ("Profit", "8", "7"))
    second = (("", "At the end", "At the start"), ("Assets", "900", "850"))
    assert [t.rows for t in tables(f"#table(columns: 3, {cells(first + second)})")] == [
        first,
        second,
    ]


def test_form_of_several_tables_in_one_frame():
    source = "#table(columns: 3, table.cell(colspan: 2)[Holders], [790],"
    source += "table.cell(colspan: 3)[Largest],"
    first, second = tables(source + "[Name], [Stake], [Shares], [Tern], [29%], [2,570])")
    assert first.rows == (("Holders", "Holders", "790"),)
    assert second.rows == (("Largest",) * 3, ("Name", "Stake", "Shares"), ("Tern", "29%", "2,570"))
