"""A Word file is read as Word shows it."""

from itertools import groupby

import pytest
from evidence.reading.office_files import STRICT, USUAL, p, r, read, texts
from hypothesis import given
from hypothesis import strategies as st

from deep_research.evidence.reading.office.list_numerals import numeral

RAISED, LOWERED = '<vertAlign val="superscript"/>', '<vertAlign val="subscript"/>'
RECORDED, BREAK = "<r><lastRenderedPageBreak/></r>", '<r><br type="page"/></r>'


def word(*body, pages=1, core="", space=USUAL, **others):
    parts = {f"word/{kind}.xml": (kind, xml) for kind, xml in others.items()}
    parts["word/document.xml"] = ("document", f"<body>{''.join(body)}</body>")
    parts["docProps/app.xml"] = ("Properties", f"<Pages>{pages}</Pages>")
    parts["docProps/core.xml"] = ("coreProperties", core)
    targets = {kind: f"{kind}.xml" for kind in others}
    targets |= {"hyperlink": "https://example.org/fees", "image": "../NULL"}
    links = {"word/document.xml": targets, "": {"core-properties": "docProps/core.xml"}}
    return read(parts, links, space=space)


def styled(name, text):
    return p(text, settings=f'<pStyle val="{name}"/>')


def style(name, xml=""):
    return f'<style styleId="{name}"><name val="{name}"/>{xml}</style>'


def cell(content, settings=""):
    return f"<tc><tcPr>{settings}</tcPr>{content if content[:1] == '<' else p(content)}</tc>"


def row(*cells, settings=""):
    cells = (c if c.startswith(("<tc>", "<sdt>")) else cell(c) for c in cells)
    return f"<tr><trPr>{settings}</trPr>{''.join(cells)}</tr>"


def table(*rows):
    return f"<tbl>{''.join(rows)}</tbl>"


def field(code, result):
    begin, separate, end = (
        f'<r><fldChar fldCharType="{kind}"/></r>' for kind in ("begin", "separate", "end")
    )
    return f"{begin}<r><instrText>{code}</instrText></r>{separate}{r(result)}{end}"


def math(tag, **parts):
    inside = (f"<{k}>{v if v[:1] == '<' else r(v)}</{k}>" for k, v in parts.items())
    return f"<{tag}>{''.join(inside)}</{tag}>"


STYLES = (
    style("Old", "<rPr><strike/></rPr>")
    + style("Older", '<basedOn val="Old"/>')
    + style("Power", f'<basedOn val="Power"/><rPr>{RAISED}</rPr>')
    + style("heading 2")
    + style("Chapter", '<pPr><outlineLvl val="0"/></pPr>')
)
LINES = {
    "3 × 10^-6 m": ["3 × 10", r("-", RAISED), r("6 ", RAISED), "m"],
    "10^6 and m²": ["10", r("6", '<rStyle val="Power"/>'), " and m", r("2", RAISED)],
    "10^9": ["10", r("9", '<position val="6"/>')],
    "2024": [r("20", '<position val="6"/>'), r("24", '<position val="6"/>')],
    "CO2 and 101_2": ["CO", r("2", LOWERED), " and 101", r("2", LOWERED)],
    "Fee 80": ["Fee ", r("50", '<rStyle val="Older"/>'), "80"],
    "Fee 50": ["Fee ", r("50", '<rStyle val="Older"/><strike val="0"/>')],
    "10 20": ["10", r("/", "<vanish/>"), "20"],
    "In 2024": ["In 20", f"<del>{r('23')}</del><ins>{r('24')}</ins><moveFrom>{r('x')}</moveFrom>"],
    "−5 μg ≤ 6": [r("-", '<rFonts ascii="Symbol"/>'), "5 \uf06dg \uf0a3 6"],
    "☑ yes": ['<r><sym font="Wingdings 2" char="F052"/></r>', " yes"],
    "5\ufffd6": ["5", '<r><sym font="MT Extra" char="F06D"/></r>', "6"],
    "See Table 3 in [30] days": ["See ", field("REF _Ref1", "Table 3"), " in [30] days"],
    "It cost 250": ["It cost 250", field("NOTEREF _Ref2", "1")],
}


@pytest.mark.parametrize("space", [USUAL, STRICT])
@pytest.mark.parametrize("shown", LINES)
def test_a_line_reads_as_word_shows_it(shown, space):
    assert texts(word(p(*LINES[shown]), styles=STYLES, space=space)) == [shown]


@pytest.mark.slow
@given(st.lists(st.tuples(st.text("0123456789", min_size=1), st.booleans()), max_size=8))
def test_struck_figures_go_and_never_join_their_neighbours(runs):
    document = word(p("Sum ", *(r(text, "<dstrike/>" * struck) for text, struck in runs)))
    groups = groupby(runs, lambda run: run[1])
    kept = ["".join(text for text, _ in group) for struck, group in groups if not struck]
    assert document.text.split() == ["Sum", *kept]


HALF = math("f", num="1", den="2")
EQUATIONS = {
    "(a+b)/(2c)": math("f", num="a+b", den="2c"),
    "2 (1/2)": r("2") + HALF,
    "(1/2) x": HALF + r("x"),
    "3×10^(-6)": math("sSup", e="3×10", sup="-6"),
    "(1/2)^n y": math("sSup", e=HALF, sup="n") + r("y"),
    "√(x+1)": math("rad", e="x+1"),
    "8^(1/3)": math("rad", deg="3", e="8"),
    "cos((nx)/2)": math("func", fName="cos", e=math("f", num="nx", den="2")),
    "∑_(i=1)^n i": math("nary", naryPr='<chr val="∑"/>', sub="i=1", sup="n", e="i"),
    "[1, 2]": math("d", dPr='<begChr val="["/><endChr val="]"/>', e=math("m", mr="<e>%s</e>" * 2))
    % (r("1"), r("2")),
}


@pytest.mark.parametrize("written", EQUATIONS)
def test_an_equation_keeps_its_grouping(written):
    assert texts(word(p(f"<oMath>{EQUATIONS[written]}</oMath>"))) == [written]


def test_headings_come_from_styles_but_a_long_clause_is_none():
    clause = "The buyer pays for the goods on delivery. " * 6
    body = styled("Chapter", "Fees"), styled("heading 2", "Ships"), styled("heading 2", clause)
    blocks = word(*body, styled("toc 1", "Fees 1"), styled("Old", "Free"), styles=STYLES).blocks
    assert [block.level for block in blocks] == [1, 2, 0]


def level(n, form, text, more=""):
    xml = f'<start val="1"/><numFmt val="{form}"/><lvlText val="{text}"/>{more}'
    return f'<lvl ilvl="{n}">{xml}</lvl>'


def test_clauses_have_the_numbers_that_word_shows():
    def clause(key, depth, text="x", mark=""):
        return p(text, settings=f'<numPr><ilvl val="{depth}"/><numId val="{key}"/></numPr>{mark}')

    levels = level(0, "chineseCountingThousand", "第%1条")
    levels += level(1, "decimal", "%1.%2", '<isLgl/><pStyle val="Sub"/>')
    levels += level(2, "lowerLetter", "(%3)", '<lvlRestart val="1"/>') + level(3, "bullet", "o")
    anew = '<lvlOverride ilvl="0"><startOverride val="11"/></lvlOverride>'
    numbering = f'<abstractNum abstractNumId="7">{levels}</abstractNum>' + "".join(
        f'<num numId="{key}"><abstractNumId val="7"/>{more}</num>'
        for key, more in ((1, ""), (2, ""), (3, anew))
    )
    body = [
        clause(1, 0),
        styled("Sub", "x"),
        clause(1, 2),
        clause(1, 1),
        clause(1, 2),
        clause(1, 3),
    ]
    body += [
        clause(1, 0, f"<del>{r('gone')}</del>", "<rPr><del/></rPr>"),
        clause(2, 0),
        clause(1, 2),
    ]
    body += [clause(1, 0, r("struck", "<strike/>")), clause(1, 0), clause(3, 0), clause(3, 0)]
    styles = style("Sub", '<pPr><numPr><numId val="1"/></numPr></pPr>')
    labels = [text[:-2] for text in texts(word(*body, numbering=numbering, styles=styles))]
    assert "|".join(labels) == "第一条|1.1|(a)|1.2|(b)||第二条|(a)|第四条|第十一条|第十二条"


@pytest.mark.parametrize(
    ("count", "form", "written"),
    [
        (20, "chineseCounting", "二十"),
        (101, "chineseCounting", "一〇一"),
        (110, "chineseCountingThousand", "一百一十"),
        (1005, "chineseCountingThousand", "一千零五"),
        (28, "lowerLetter", "bb"),
        (49, "upperRoman", "XLIX"),
        (112, "ordinal", "112th"),
        (3, "decimalEnclosedCircle", "③"),
        (21, "decimalEnclosedCircle", "21"),
    ],
)
def test_numerals(count, form, written):
    assert numeral(count, form) == written


def test_merged_cells_are_filled_in_under_the_whole_header():
    top = cell("Port", '<vMerge val="restart"/>'), cell("Tonnes", '<gridSpan val="3"/>')
    wide = '<gridSpan val="2"/>'
    rows = (
        row(*top, settings="<tblHeader/>"),
        row(cell("", "<vMerge/>"), "2023", cell("2024", wide)),
        row("Brest", f"<sdt><sdtContent>{cell('5')}</sdtContent></sdt>", cell("6", wide)),
        row("Cork", "0", "0", settings="<del/>"),
        row(cell("7", wide), settings='<gridBefore val="2"/>'),
    )
    (block,) = word(table(*rows), styled("caption", "Table 1")).blocks
    assert (block.text, block.header_rows) == ("Table 1", 2)
    assert block.rows == (
        ("Port", "Tonnes", "Tonnes"),
        ("Port", "2023", "2024"),
        ("Brest", "5", "6"),
        ("", "", "7"),
    )


@pytest.mark.slow
@given(st.lists(st.lists(st.integers(1, 4), min_size=2, max_size=5), min_size=1, max_size=5))
def test_cells_that_start_on_one_grid_line_share_a_column(spans):
    rows = (
        row(*(cell(f"at{sum(line[:n])}", f'<gridSpan val="{s}"/>') for n, s in enumerate(line)))
        for line in spans
    )
    (block,) = word(table(*rows)).blocks
    columns = {(text, line.index(text)) for line in block.rows for text in line if text}
    assert len(columns) == len(dict(columns)) == len(block.rows[0])


def test_a_layout_table_is_opened_and_a_nested_one_keeps_its_label():
    inner = table(row("Day", "Night"), row("5", "6"))
    outer = table(row("Port", "Fees"), row("Brest", inner))
    blocks = word(table(row(p("Notice") + outer))).blocks
    assert [(b.text, len(b.rows)) for b in blocks] == [("Notice", 0), ("", 2), ("Brest", 2)]


def test_columns_of_running_text_are_no_table():
    column = p("The tide rose over the harbour wall. " * 40) * 2
    blocks = word(table(row("Journal", "12"), row(column, column))).blocks
    assert [block.kind for block in blocks] == ["paragraph"] * 6


@pytest.mark.parametrize("kind", ["footnote", "endnote"])
def test_a_note_follows_its_paragraph_without_a_mark(kind):
    mark = f'<r><{kind}Reference id="2" customMarkFollows="1"/><t>1</t></r>'
    notes = {f"{kind}s": f'<{kind} id="2">{p("Net of tax.")}</{kind}>'}
    document = word(p("It cost 250", mark, "."), p("Next", mark.replace("2", "3")), **notes)
    assert texts(document) == ["It cost 250.", "Net of tax.", "Next"]
    assert document.blocks[1].kind == "note"
    assert [message.values for message in document.unread] == [{"count": 1}]


def test_a_text_box_is_read_once_and_links_are_kept():
    box = f"<drawing><txbxContent>{p('Boxed')}</txbxContent></drawing>"
    both = f"<Choice>{box}</Choice><Fallback>{box}</Fallback>"
    link = f'<hyperlink r:id="hyperlink">{r("Fees")}</hyperlink>'
    coded = field('HYPERLINK "https://example.org/b" \\h', " here")
    document = word(p(link, f"<r><AlternateContent>{both}</AlternateContent></r>", coded))
    assert texts(document) == ["Fees here", "Boxed"]
    assert document.blocks[0].links == ("https://example.org/fees", "https://example.org/b")


def test_a_field_that_is_never_closed_hides_no_later_paragraph():
    assert texts(word(p("a", '<r><fldChar fldCharType="begin"/></r>'), p("b"))) == ["a", "b"]


def test_parts_are_found_without_their_relationships():
    body = f"<body>{p('Fee ', r('50', '<strike/>'), '80')}{styled('Old', 'Free')}</body>"
    parts = {"word/document.xml": ("document", body), "word/styles.xml": ("styles", STYLES)}
    assert read(parts, {}).text == "Fee 80"


def test_author_and_date_are_not_a_templates():
    core = "<creator>{}</creator><modified>{}</modified>".format
    written = word(p("x"), core=core("Li Na", "2024-05-06T07:00:00Z"))
    preset = word(p("x"), core=core("Administrator", "2013-12-23T23:15:00Z"))
    assert (written.author, written.date, preset.author, preset.date) == (
        "Li Na",
        "2024-05-06",
        "",
        "",
    )


@pytest.mark.parametrize(
    ("body", "stated", "pages"),
    [
        ([p("a"), p("b")], 1, [None, None]),
        ([p("a", BREAK), p(RECORDED, "b", RECORDED, "c"), p("d")], 3, [1, 2, 3]),
        ([p("a"), p(RECORDED, "b")], 5, [None, None]),
        ([p("a", BREAK), p("b")], 1, [1, 2]),
        ([p("word " * 2000, BREAK), p("b")], 1, [None, None]),
        ([p("a", settings="<sectPr/>"), p("b"), "<sectPr/>"], 2, [1, 2]),
        ([p("a"), p("b", settings="<pageBreakBefore/>")], 2, [1, 2]),
    ],
)
def test_pages_are_given_only_where_the_file_records_them(body, stated, pages):
    assert [block.page for block in word(*body, pages=stated).blocks] == pages


def test_a_break_that_every_cell_records_counts_once():
    rows = row("Port", "Fee"), row(p(RECORDED, "Brest"), p(RECORDED, "5"))
    found, after = word(table(*rows), p("End"), pages=2).blocks
    assert (found.row_pages, after.page) == ((1, 2), 2)


def test_a_break_through_a_row_counts_once():
    rows = row("Brest", p("Free", RECORDED, " at night")), row(p(RECORDED, "Cork"), "5")
    assert word(table(*rows), pages=2).blocks[0].row_pages == (1, 2)


def test_a_table_of_contents_is_left_out_whatever_its_styles():
    def begun(code):
        marks = f'<fldChar fldCharType="begin"/><instrText>{code}</instrText>'
        return f'<r>{marks}<fldChar fldCharType="separate"/></r>'

    def texts(*body):
        return [block.text for block in word(*body).blocks]

    end = '<r><fldChar fldCharType="end"/></r>'
    first = p(begun(" TOC \\h"), "Fees", begun("PAGEREF a"), "1", end)
    entries = first + p("Rents 2") + p(end, "After.")
    assert texts(p("Before."), entries) == ["Before.", "After."]
    gallery = '<sdtPr><docPartObj><docPartGallery val="Table of Contents"/></docPartObj></sdtPr>'
    assert texts(f"<sdt>{gallery}<sdtContent>{p('目录')}{entries}</sdtContent></sdt>") == ["After."]
    assert texts(p(f'<fldSimple instr="TOC">{r("Fees 1")}</fldSimple>'), p("After.")) == ["After."]
    assert texts(styled("TOC2", "Fees 1"), styled("table of figures", "Map 2"), p("A")) == ["A"]
    assert texts(first, p("It was never closed."))[-1] == "It was never closed."


def test_a_field_that_was_not_filled_in_has_no_value():
    field = "<sdt><sdtPr>{}</sdtPr><sdtContent>{}</sdtContent></sdt>"
    empty, filled = field.format("<showingPlcHdr/>", r("e.g. 500")), field.format("", r("99"))
    document = word(f"<p>{r('Deposit:')}{empty}</p>", f"<p>{r('Fee:')}{filled}</p>")
    assert document.text == "Deposit:\n\nFee:99"


def margin_parts(body, section="", **parts):
    """Read a file whose other parts are given by their link's id, as their root's tag and content."""
    named = {f"word/{kind}.xml": part for kind, part in parts.items()}
    named["word/document.xml"] = ("document", f"<body>{body}<sectPr>{section}</sectPr></body>")
    return read(named, {"word/document.xml": {kind: f"{kind}.xml" for kind in parts}})


def test_each_header_footer_and_watermark_that_is_shown_is_read_once():
    earlier = '<sectPr><headerReference type="default" r:id="top"/></sectPr>'
    mark = '<r><pict><shape><textpath string="DRAFT"/></shape></pict></r>'
    document = margin_parts(
        p("Sales rose.", settings=earlier) + p("Costs fell."),
        '<footerReference type="default" r:id="foot"/><headerReference type="default" r:id="same"/>'
        '<headerReference type="first" r:id="off"/><footerReference type="even" r:id="off"/>',
        top=("hdr", p("In € thousands", mark)),
        same=("hdr", p("In € thousands")),
        foot=("ftr", table(row("3 May 2026", p("Page ", field(" PAGE ", "7"))))),
        off=("hdr", p("Last year's template")),
    )
    assert texts(document) == [
        "Watermark: DRAFT",
        "Page header: In € thousands",
        "Page footer: 3 May 2026 / Page #",
        "Sales rose.",
        "Costs fell.",
    ]


def test_a_first_page_header_is_labelled_in_chinese_and_a_bare_page_number_is_left_out():
    document = margin_parts(
        p("今年的销售额有所增长。"),
        '<headerReference type="first" r:id="top"/><footerReference r:id="foot"/><titlePg/>',
        top=("hdr", p("征求意见稿")),
        foot=("ftr", p("- ", field("PAGE", "2"), " -")),
    )
    assert texts(document) == ["页眉：征求意见稿", "今年的销售额有所增长。"]


def test_open_comments_follow_their_paragraph_with_a_label():
    said = ["It is 45 now.", "Fix the typo.", "Done.", "Source?"]
    comments = (
        f'<comment id="{n}"><p paraId="p{n}">{r(s)}</p></comment>' for n, s in enumerate(said)
    )
    marks = [f'<r><commentReference id="{n}"/></r>' for n in range(4)]
    long = "The harbour handled more ships than in any year since it was opened."
    document = margin_parts(
        p("We have 40 cranes.", *marks[:3]) + p(long, marks[3]),
        comments=("comments", "".join(comments)),
        commentsExtended=(
            "commentsEx",
            '<commentEx paraId="p0" done="0"/><commentEx paraId="p1" done="1"/>'
            '<commentEx paraId="p2" paraIdParent="p1"/>',
        ),
    )
    assert texts(document) == [
        "We have 40 cranes.",
        "A reviewer's comment on “We have 40 cranes.”: It is 45 now.",
        long,
        "A reviewer's comment: Source?",
    ]
