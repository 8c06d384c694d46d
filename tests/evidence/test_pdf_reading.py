"""PDFs are typeset with Typst, or written by hand where Typst would not draw them so."""

import io
import socket

import pypdfium2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deep_research.errors import UnreadableError
from deep_research.evidence.reading import pdf
from deep_research.evidence.reading.pdf import drawings, read_pdf
from deep_research.evidence.reading.pdf.glyphs import character
from deep_research.evidence.reading.pdf.layout import lay_out
from deep_research.evidence.reading.pdf.page import PdfPage, PdfRule, Word

typst = pytest.importorskip("typst")
PICTURE = '#image(bytes((128,)), format: (encoding: "luma8", width: 1, height: 1), width: 100%)'
INLINE_PICTURE = "q 612 0 0 792 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G /F /AHx ID 80> EI Q "
PROSE = "The harbour board met in the spring and looked at the accounts of the past year. "
STROKES = pytest.mark.parametrize("stroke", ["0.5pt", "none"], ids=["ruled", "unruled"])


def typeset(source):
    return typst.compile(source.encode(), ignore_system_fonts=True)


def read(source):
    return read_pdf(typeset(source)).blocks


def texts(source):
    return [block.text for block in read(source)]


def tables(source):
    return [block for block in read(source) if block.kind == "table"]


def cells(rows):
    return "".join(f'"{cell}", ' for row in rows for cell in row)


def drawn(stream, font="Helvetica", page="", more=()):
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Count 1/Kids[3 0 R]>>",
        f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents 4 0 R{page}"
        f"/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/{font}>>>>>>>>",
        f"<</Length {len(stream)}>>\nstream\n{stream}\nendstream",
        *more,
    ]
    body = "".join(f"{n} 0 obj\n{text}\nendobj\n" for n, text in enumerate(objects, 1))
    data = f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R>>\n%%EOF".encode()
    return [block.text for block in read_pdf(data).blocks]


def scanned(data, degrees=0):
    pages = [page.render(scale=2).to_pil() for page in pypdfium2.PdfDocument(data)]
    first, *rest = (
        page.rotate(degrees, resample=3, expand=True, fillcolor="white") for page in pages
    )
    first.save(file := io.BytesIO(), "PDF", resolution=144, save_all=True, append_images=rest)
    return file.getvalue()


def test_blocks_have_kinds_levels_and_pages():
    source = f"= Fees\n{PROSE * 3}\n== Berths\n- Small boats\n- Large boats\n#pagebreak()\n"
    blocks = read(source + "+ Members pay monthly.\n+ Guests pay nightly.")
    assert [(block.page, block.written()) for block in blocks] == [
        (1, "# Fees"),
        (1, (PROSE * 3).strip()),
        (1, "## Berths"),
        (1, "- Small boats"),
        (1, "- Large boats"),
        (2, "1. Members pay monthly."),
        (2, "2. Guests pay nightly."),
    ]


@pytest.mark.parametrize("columns", [1, 2, 3])
def test_prose_reads_on_over_columns_and_pages_without_running_heads(columns):
    sentences = [
        f"The tide of day {n} rose higher than the one before it." for n in range(100, 220)
    ]
    page = f'#set page(height: 9cm, columns: {columns}, numbering: "1", header: [Harbour Review])\n'
    blocks = read(page + " ".join(sentences))
    assert " ".join(b.text for b in blocks) == " ".join(["Harbour Review", *sentences])
    assert all(block.text.endswith(".") for block in blocks[1:])
    assert {block.page for block in blocks} == set(range(1, blocks[-1].page + 1)) != {1}


def test_columns_drawn_line_by_line():
    left, right = (
        [f"{side} line {n} of the harbour board's tale" for n in "abcd"] for side in "xy"
    )
    grid = f"#grid(columns: (1fr, 1fr), row-gutter: 0.65em, {cells(zip(left, right, strict=True))})"
    assert " ".join(texts(grid)) == " ".join(left + right)


@pytest.mark.parametrize("typographic", ["true", "false"])
@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("It holds 3 × 10#super[6] litres.", ["It holds 3 × 10^6 litres."]),
        ("It is 10#super[−12] m#super[2] of CO#sub[2].", ["It is 10^−12 m² of CO2."]),
        ("It costs 250#footnote[Before tax.] euros.", ["It costs 250 euros.", "1 Before tax."]),
        ("It costs 250#super[1] euros.", ["It costs 250^1 euros."]),
        (
            "Fees#footnote[Gross.] rose#footnote[In May.] by the m#super[2].",
            ["Fees rose by the m².", "1 Gross.", "2 In May."],
        ),
    ],
)
def test_raised_digits_are_exponents_or_marks(typographic, source, expected):
    assert texts(f"#set super(typographic: {typographic})\n{source}") == expected


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("The fee is #strike[50]80 euros.", "The fee is 80 euros."),
        ("The fee is 1#strike[5]0 euros.", "The fee is 1 0 euros."),
        ("The fee is #underline[80] euros.", "The fee is 80 euros."),
        ("The fee is 80. #text(white)[We would take 20.]", "The fee is 80."),
        ("#box(fill: navy, inset: 4pt, text(white)[The fee is 80.])", "The fee is 80."),
        ("The fee is 80. #place(center + horizon, rotate(45deg)[DRAFT 2])", "The fee is 80."),
    ],
)
def test_what_the_eye_sees_is_kept(source, expected):
    assert texts(source) == [expected]


def test_symbol_font():
    assert drawn("BT /F 10 Tf 50 700 Td (-5 m) Tj ET", "Symbol")[0] in ("−5 µ", "−5 μ")


@pytest.mark.parametrize(
    ("stored", "font", "shown"),
    [
        ("\uf02d\uf06d", "ABCDEF+SymbolMT", "−μ"),
        ("\uf052\uf0a3", "Wingdings2", "☑☐"),
        ("\u2edb\u2f12\u2ed3\u2ec4\u2ea0\u2ee9\u2ef0", "SimSun", "风力长西民黄龙"),
        ("ﬁ²\x00", "Times", "fi²\ufffd"),
    ],
)
def test_glyphs_become_what_they_look_like(stored, font, shown):
    assert "".join(character(ord(letter), font) for letter in stored) == shown


def test_unpainted_text_counts_only_over_a_scan():
    shown, hidden = "BT /F 10 Tf 50 700 Td (Shown.) Tj ET ", "BT /F 10 Tf 3 Tr 50 600 Td ({}) Tj ET"
    assert drawn(shown + hidden.format("Hidden.")) == ["Shown."]
    assert drawn(INLINE_PICTURE + hidden.format("Recognised before.")) == ["Recognised before."]


def test_text_printed_twice_to_look_bold_is_read_once():
    again = "".join(f"BT /F 10 Tf 53.08 700 Td ({text}) Tj ET " for text in ("3", "300"))
    assert drawn(f"BT /F 10 Tf 50 700 Td (:300218) Tj ET {again}") == [":300218"]


def test_minus_that_is_stored_as_a_digit():
    font = "Helvetica/Encoding<</Differences[50/minus]>>/ToUnicode 5 0 R"
    digits = "begincmap 1 beginbfchar <32> <0032> endbfchar endcmap"
    more = [f"<</Length {len(digits)}>>\nstream\n{digits}\nendstream"]
    assert drawn("BT /F 10 Tf 50 700 Td (254.6%) Tj ET", font, more=more) == ["−54.6%"]


def test_text_struck_out_by_a_reviewer():
    note = "/Annots[<</Subtype/StrikeOut/Rect[50 698 62 708]/QuadPoints[50 708 61 708 50 698 61 698]>>]"
    assert drawn("BT /F 10 Tf 50 700 Td (5080 euros) Tj ET", page=note) == ["80 euros"]


def test_a_dense_chart_is_not_looked_through(monkeypatch):
    monkeypatch.setattr(drawings, "MOST_STEPS", 10)
    seen = []
    monkeypatch.setattr(drawings, "_add_path", lambda *path: seen.append(path))
    assert drawn("BT /F 10 Tf 50 700 Td (Cost fell.) Tj ET " + "1 1 m 2 2 l S " * 99) == [
        "Cost fell."
    ]
    assert len(seen) < 10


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


def test_scan_with_nothing_legible_is_named(monkeypatch):
    pytest.importorskip("rapidocr", reason="needs the ocr extra")
    [unread] = read_pdf(typeset(f"{PROSE}#pagebreak(){PICTURE}")).unread
    assert (unread.id, unread.values["pages"]) == ("pdf_pages_illegible", ("2",))


def test_scanned_pages_are_named_with_the_extra(monkeypatch):
    monkeypatch.setattr(pdf.ocr, "is_installed", lambda: False)
    source = "#pagebreak()".join([PROSE, PICTURE, PICTURE, PICTURE, PROSE, PICTURE])
    [unread] = read_pdf(typeset(source)).unread
    assert "2–4, 6" in str(unread) and "[ocr]" in str(unread)
    with pytest.raises(UnreadableError, match=r"scanned.*\[ocr\]"):
        read(PICTURE)


@pytest.mark.parametrize("degrees", [1, 89])
def test_scan_is_recognised_offline_up_to_a_limit(monkeypatch, degrees):
    pytest.importorskip("rapidocr", reason="needs the ocr extra")
    monkeypatch.setattr(pdf, "MAX_OCR_PAGES", 1)
    monkeypatch.setattr(pdf.ocr, "LONGEST_SIDE", 900)
    monkeypatch.delattr(socket, "socket")
    rows = (("Port", "Boats", "Fees"), ("Brest", "120", "3,400"), ("Caen", "80", "2,150"))
    source = (
        f"#set page(width: 11cm, height: 7cm)\n{PROSE}\n#table(columns: (1fr,) * 3, {cells(rows)})"
    )
    content = read_pdf(scanned(typeset(f"{source}#pagebreak()More."), degrees))
    assert [block.text or block.rows for block in content.blocks] == [PROSE.strip(), rows]
    assert "left out: 2." in str(content.unread[0])


PLACES = st.integers(0, 30).map(lambda n: n * 12.0)
RULES = st.lists(
    st.builds(lambda at, a, b: PdfRule(at, min(a, b), max(a, b)), PLACES, PLACES, PLACES)
)
TEXTS = st.sampled_from(
    ["Fees", "and", "港口", "$", "•", "1.", "2024", "%", "—", "....", "(a)", None]
)
PRINT = st.lists(
    st.tuples(TEXTS, PLACES, st.integers(10, 22), st.sampled_from([7, 10, 10, 14])), max_size=60
)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.lists(st.tuples(PRINT, RULES, RULES), max_size=3))
def test_no_figure_is_lost_however_a_page_is_laid_out(sheets):
    pages, figures = [], []
    for number, (printed, horizontal, vertical) in enumerate(sheets, 1):
        page = PdfPage(number, 800, [], sorted(horizontal), vertical)
        for text, x, line, size in {found[1:3]: found for found in printed}.values():
            if text is None:
                figures.append(text := f"{len(figures) + 100},000.5")
            page.words.append(Word(text, x, x + 10, line * 12, size))
        pages.append(page)
    text = " ".join(block.written() for block in lay_out(pages, {})[0])
    assert [figure for figure in figures if figure not in text] == []
