"""A memo, or a report with a cover, is set so that it can be handed in as it is."""

import io
import re
from dataclasses import replace

import docx
import pypdfium2
import pytest
from lxml import html

from deep_research.core.records import Report, SavedPassage, Section
from deep_research.errors import InputError
from deep_research.evidence.reading.docx_citations import read_cited_docx
from deep_research.export.formats import render_export
from deep_research.export.heading_numbers import numbered_titles
from deep_research.export.layout import lay_out
from deep_research.export.options import ExportOptions
from deep_research.export.printed_tables import printed
from deep_research.prose import SectionReply
from deep_research.prose.drafts.sections import DividedDraft
from deep_research.prose.drafts.word import word_as_markdown

PASSAGES = {
    1: SavedPassage(1, "https://a.example/a.pdf", "A", "Text.", page=3),
    2: SavedPassage(2, "https://a.example/a.pdf", "A", "More.", page=4),
    3: SavedPassage(3, "https://b.example/", "B", "Other."),
}
NAMES = {"to": "Board", "author": "<b>Analyst</b>", "organization": "R&D #1"}


def report_of(*texts, language="en", titles=("Advice", "Costs")):
    sections = []
    for number, (title, reply) in enumerate(zip(titles, texts, strict=False), 1):
        text, claims = SectionReply(reply, title="", passages=PASSAGES).finish()
        claims = tuple(replace(claim, verdict="supported", reason=None) for claim in claims)
        sections.append(Section(number, title, text=text, claims=claims))
    return Report("r", "T", "Title", language, "2027-01-02", sections=tuple(sections))


def table_of(*rows):
    return "| Name | Size |\n|-|-|\n" + "".join(f"| {row} |\n" for row in rows)


def export(report, format, **options):
    return render_export(report, PASSAGES, format, options=ExportOptions(**options))


def word(report, **options):
    return docx.Document(io.BytesIO(export(report, "docx", **options)))


def pdf_pages(report, **options):
    pytest.importorskip("typst", reason="needs the export extra")
    with pypdfium2.PdfDocument(export(report, "pdf", **options)) as document:
        return [page.get_textpage().get_text_range() for page in document]


@pytest.mark.parametrize(
    ("text", "language", "layout", "is_memo"),
    [
        ("Go on now. " * 400, "en", None, True),
        ("Go on now. " * 450, "en", None, False),
        ("Go on now. " * 450, "en", "memo", True),
        ("Go.", "en", "report", False),
        ("建议扩产。" * 390, "zh", None, True),
        ("建议扩产。" * 410, "zh", None, False),
    ],
    ids=range(6),
)
def test_a_short_report_is_a_memo_unless_the_user_chooses(text, language, layout, is_memo):
    report = report_of(text, text, language=language)
    assert (b"<nav" not in export(report, "html", layout=layout)) == is_memo
    assert (not word(report, layout=layout).element.xpath("//w:pageBreakBefore")) == is_memo


def test_a_memo_opens_with_to_from_and_date():
    report = report_of("Buy it.", "It is cheap.")
    lines = ["To: Board", "From: <b>Analyst</b>, R&D #1", "Date: 2 January 2027"]
    page = html.fromstring(export(report, "html", **NAMES))
    assert [line.text_content() for line in page.find_class("dr-header")] == lines
    texts = [p.text.replace("\t", " ") for p in word(report, clean=True, **NAMES).paragraphs]
    assert texts[:6] == ["Title", *lines, "Advice", "Buy it."]
    assert b"**From:** " in export(report, "md", layout="memo", **NAMES)
    [only] = pdf_pages(report, clean=True, **NAMES)
    assert only.splitlines()[:5] == ["Title", *lines, "Advice"]


@pytest.mark.parametrize(("layout", "labels"), [(None, "Date:"), ("memo", "To:From:Date:")])
def test_only_a_memo_that_was_asked_for_has_lines_to_fill_in(layout, labels):
    page = html.fromstring(export(report_of("Go."), "html", layout=layout))
    assert "".join(page.xpath("//*[@class='dr-header']/strong/text()")) == labels


def test_a_cover_names_the_unit_and_the_author():
    report = report_of("建议扩产。", "成本下降。", language="zh")
    options = {"layout": "report", "clean": True, "author": "作者甲", "organization": "研究部"}
    texts = [paragraph.text for paragraph in word(report, **options).paragraphs]
    assert texts[:5] == ["Title", "研究部", "作者甲", "2027年1月2日", "目录"]
    cover, text = pdf_pages(report_of("Go.", "Stop."), layout="report", **NAMES)
    assert "R&D #1" in cover and "Contents" not in cover and "Contents" in text


@pytest.mark.parametrize(
    ("format", "options", "cause"),
    [
        ("docx", {"layout": "../letter"}, "report, memo"),
        ("json", {"layout": "memo"}, "`layout` is only for"),
        ("docx", {"author": "x" * 400}, "at most 300"),
    ],
)
def test_unfit_choices_are_refused(format, options, cause):
    with pytest.raises(InputError, match=cause):
        export(report_of("Go."), format, **options)


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("结论|成本", "一、结论|二、成本"),
        ("一、结论|新增|二、三种方案", "一、结论|二、新增|三、三种方案"),
        ("1. 结论|（二）成本|第三章 风险", "一、结论|二、成本|三、风险"),
        ("结论|一、二线城市", "一、结论|二、一、二线城市"),
        ("3.15 的变化|2027 年计划", "一、3.15 的变化|二、2027 年计划"),
        ("第一步：盘点|第二步：替换", "第一步：盘点|第二步：替换"),
        ("结论|成本|附录", "一、结论|二、成本|附录"),
        ("结论", "结论"),
    ],
    ids=range(8),
)
def test_a_heading_is_numbered_once(typed, shown):
    assert numbered_titles(typed.split("|"), 0, False) == shown.split("|")


def test_numbers_past_ten():
    numbered = numbered_titles(["题"] * 21, 1, False)
    assert [numbered[n] for n in (9, 10, 20)] == ["（十）题", "（十一）题", "（二十一）题"]


def test_chinese_headings_are_numbered_unless_the_template_does_it():
    text = f"{table_of('甲 | 1', '乙 | 2')}\n### 1. 锁文件\n\n好。\n\n### 2. 索引\n\n好。"
    report = report_of("好。", text, language="zh", titles=("结论", "二、措施"))

    def headings(document):
        return [p.text for p in document.paragraphs if re.match("Head|Caption", p.style.name)]

    numbered = ["一、结论", "二、措施", "表 1\u2002措施", "（一）锁文件", "（二）索引"]
    assert headings(word(report)) == numbered
    assert "<h3>（二）索引</h3>" in export(report, "html").decode()
    own = docx.Document()
    own.styles["Heading 1"].element.pPr.get_or_add_numPr().get_or_add_numId().val = 1
    own.save(template := io.BytesIO())
    assert headings(word(report, template=template.getvalue())) == ["结论", "措施", *numbered[2:]]


@pytest.mark.parametrize(
    ("cells", "side"),
    [
        ("1,200;35.5;—", "right"),
        ("$1.2 billion;($300 million);n/a", "right"),
        ("亏损3.5亿元;盈利12亿元", "right"),
        ("2–3;8–12;about 4", "right"),
        ("12%;-3.1%", "right"),
        ("2023;2024", "left"),
        ("October 2027;April 2024", "left"),
        ("PEP 751;PEP 665", "left"),
        ("30 stable days and a decision;5 packages moved to the new index", "left"),
        ("High;Low", "left"),
        (";", "left"),
    ],
    ids=range(11),
)
def test_only_figures_are_aligned_right(cells, side):
    report = report_of(table_of(*(f"7 | {cell}" for cell in cells.split(";"))))
    [table] = lay_out(report, PASSAGES).sections[0].blocks
    assert printed(table).alignments == ["left", side]


@pytest.mark.parametrize(
    ("rows", "cell", "note"),
    [
        (("a | 5 [1]", "b | 6 [2]"), "6", r"Source:\s\[1\]\spp\.\s3–4"),
        (("a | 5 [1]", "b | 6 [3]"), "6[2]", ""),
        (("a | 5", "b | 6 [3]"), "6[1]", ""),
        (("a [1] | 5 [3]", "b [1] | 6 [3]"), "6[2]", ""),
    ],
    ids=["one source", "two sources", "an uncited row", "a source for each column"],
)
def test_a_table_names_a_shared_source_once(rows, cell, note):
    document = word(report_of(table_of(*rows)), clean=True)
    notes = [p.text for p in document.paragraphs if p.style.name == "Table Note"]
    assert document.tables[0].cell(2, 1).text == cell and re.fullmatch(note, "".join(notes))


def test_each_row_of_such_a_table_still_opens_its_card():
    page = html.fromstring(export(report_of(table_of("a | 5 [1]", "b | 6 [2]")), "html"))
    cards = page.xpath("//td/button/@popovertarget")
    assert len(set(cards)) == 2 and set(cards) <= set(page.xpath("//@id"))


def test_a_citation_cannot_begin_a_line_in_word():
    report = report_of(f"It rose 5% [3].\n\n{table_of('a | one<br>[3] two')}")
    document = word(report)
    assert "It rose 5%[1]." in [paragraph.text for paragraph in document.paragraphs]
    [never_first] = document.settings.element.xpath("w:noLineBreaksBefore/@w:val")
    assert set("[，。") <= set(never_first)
    [joiner] = document.element.xpath("//w:t[contains(., '\ufeff')]")
    assert joiner.getparent().tag.endswith("}Fallback")
    read = read_cited_docx(export(report, "docx"))
    assert "It rose 5%[1]." in [block.text for block in read.blocks]
    assert not re.search(r"\n\W*\[1\]", document.tables[0].cell(1, 1).text)


@pytest.mark.parametrize("raised", [["[1]1-2"], ["[1]", "12", "[2]3,5"], ["[1]\xa0pp.\xa01–2"]])
def test_a_check_does_not_read_cited_pages_as_a_power(raised):
    document, file = docx.Document(), io.BytesIO()
    paragraph = document.add_paragraph("It cost $950")
    for text in raised:
        paragraph.add_run(text).font.superscript = True
    document.save(file)
    [block] = read_cited_docx(file.getvalue()).blocks
    assert re.fullmatch(r"It cost \$950\[1\](\[2\])?", block.text)


@pytest.mark.slow
@pytest.mark.parametrize(("lines", "rows"), [(14, 4), (22, 4), (0, 29), (2, 30)])
def test_a_chart_is_on_the_page_of_its_tables_last_row(lines, rows):
    table = table_of(*(f"{1990 + n} | {n}7 [3]" for n in range(rows - 1)), "2040 | 5.50 [3]")
    report = report_of("Words.\n\n" * lines + f"<!-- chart: line -->\n{table}")
    document = word(report)
    assert document.tables[0].cell(rows, 0).paragraphs[0].paragraph_format.keep_with_next
    [page] = [page for page in pdf_pages(report) if "Figure 1" in page]
    assert "5.50" in page


@pytest.mark.parametrize("language", ["en", "zh"])
def test_a_check_of_the_word_file_finds_the_source_of_each_row(language):
    report = report_of(table_of("a | 5 [1]", "b | 6 [2]"), language=language)
    text, _ = word_as_markdown(export(report, "docx"))
    [part] = DividedDraft(text, language).parts
    assert [list(numbers) for numbers in part.rests_on.values()][:2] == [[0], [0]], text
