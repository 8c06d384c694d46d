"""A PDF's text is read in order, and as the eye sees it."""

import gc

import pytest
from evidence.reading.pdf.pdf_files import PROSE, cells, drawn, drawn_blocks, printed, read
from hypothesis import given, settings
from hypothesis import strategies as st

from deep_research.errors import UnreadableError
from deep_research.evidence.reading.pdf import drawings, paragraphs, read_pdf, visible_text
from deep_research.evidence.reading.pdf.glyphs import character
from deep_research.evidence.reading.pdf.layout import lay_out
from deep_research.evidence.reading.pdf.lines import PdfLine, spans_of, unwrapped
from deep_research.evidence.reading.pdf.page import PdfPage, PdfRule, Word

INLINE_PICTURE = "q 612 0 0 792 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G /F /AHx ID 80> EI Q "


def texts(source):
    return [block.text for block in read(source)]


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


def test_a_large_file_is_read_a_few_pages_at_a_time(monkeypatch):
    monkeypatch.setattr("deep_research.evidence.reading.pdf.BYTES_AT_ONCE", 1)
    blocks = read("= Tides\n#pagebreak()\n= Ports\n#pagebreak()\n= Fees")
    assert [(b.page, b.text) for b in blocks] == [(1, "Tides"), (2, "Ports"), (3, "Fees")]


def test_a_letter_with_a_long_tail_stays_in_its_word():
    assert texts("Quays are long.") == ["Quays are long."]


def test_prose_is_handled_in_phrases(monkeypatch):
    pieces, runs = [], visible_text._runs
    monkeypatch.setattr(visible_text, "_runs", lambda found: pieces.extend(found) or runs(found))
    text = "The board met in the spring, and raised its fees by 12.5% for boats."
    assert drawn(printed(50, 700, text)) == [text]
    assert [piece.text for piece in pieces] == [
        "The",
        "board met in the spring, and raised its fees by",
        "12.5% for boats.",
    ]


WORDS = ["the", "fee", "Quay", "of", "jetty,", "12", "$5.50", "(net)", "-3%", "a.", "x-ray"]


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.lists(st.sampled_from(WORDS), min_size=1, max_size=12), min_size=1, max_size=5))
def test_phrases_read_as_their_characters_do(lines):
    stream = "".join(printed(50, 700 - 13 * n, " ".join(line)) for n, line in enumerate(lines))
    in_phrases = " ".join(drawn(stream))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(visible_text, "_needs_characters", lambda *page: True)
        assert " ".join(drawn(stream)) == in_phrases


def test_a_rule_parts_words_that_are_only_a_space_apart():
    rules = "".join(f"{x} 680 m {x} 710 l S " for x in (45, 84.7, 120))
    rules += "".join(f"45 {y} m 120 {y} l S " for y in (680, 695, 710))
    [table] = drawn_blocks(
        rules + printed(50, 699, "the sea fees") + printed(50, 684, "the bay dues")
    )
    assert table.rows == (("the sea", "fees"), ("the bay", "dues"))


def test_a_letter_that_reaches_to_the_left_stays_in_its_word():
    assert drawn("BT /F 10 Tf 1.1 Tc 50 700 Td (subjects) Tj ET", "Times-Italic") == ["subjects"]


def test_sheared_letters_and_figures_stay_together():
    text = "Total costs were 1,270 in 2024."
    assert drawn(f"BT /F 10 Tf 1 0 0.35 1 50 700 Tm ({text}) Tj ET") == [text]


def test_the_outline_of_a_digit_does_not_strike_it_out():
    four = "53 700 m 53 702 l 50 702 l 53 707 l 54 707 l 54 702 l 55 702 l 54 700 l h S "
    assert drawn(printed(50, 700, "42% agree.") + four) == ["42% agree."]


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


@pytest.mark.slow
@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.lists(st.tuples(PRINT, RULES, RULES), max_size=3))
def test_no_figure_is_lost_however_a_page_is_laid_out(sheets):
    pages, figures = [], []
    for number, (words, horizontal, vertical) in enumerate(sheets, 1):
        page = PdfPage(number, 800, [], sorted(horizontal), vertical)
        for text, x, line, size in {found[1:3]: found for found in words}.values():
            if text is None:
                figures.append(text := f"{len(figures) + 100},000.5")
            page.words.append(Word(text, x, x + 10, line * 12, size))
        pages.append(page)
    text = " ".join(block.written() for block in lay_out(pages, {})[0])
    assert [figure for figure in figures if figure not in text] == []


def test_a_paragraph_that_runs_through_a_book_is_not_joined_again_for_each_page(monkeypatch):
    lines, joined = [], []
    for page in range(1, 101):
        for text in (f"Page {page} has a hy-", "phen in it."):
            lines.append(PdfLine(spans_of([Word(text, 0, 100, 0, 10)]), 0, 10, page))

    def counted(texts, known):
        joined.append(unwrapped(texts, known))
        return joined[-1]

    monkeypatch.setattr(paragraphs, "unwrapped", counted)
    style = paragraphs.BodyStyle(10, False, 1.3, frozenset(), {})
    assert [(block.page, block.text) for block, _ in paragraphs.blocks_of(lines, style)] == [
        (page, f"Page {page} has a hyphen in it.") for page in range(1, 101)
    ]
    assert sum(map(len, joined)) < 300 * 100


def test_garbage_is_collected_again_after_a_file_that_cannot_be_read():
    with pytest.raises(UnreadableError):
        read_pdf(b"%PDF-1.4 and no more")
    assert gc.isenabled()
