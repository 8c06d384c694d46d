"""Slides hold all of a report as text, tables and charts, within their bounds and in any design."""

import io
import re
import zipfile
from dataclasses import replace

import openpyxl
import pptx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pptx.util import Inches

from deep_research.core.records import Claim, Report, Section
from deep_research.errors import InputError
from deep_research.export.formats import render_export
from deep_research.export.formula_text import on_one_line
from deep_research.export.layout import lay_out
from deep_research.export.options import ExportOptions
from deep_research.export.slide_content import GAP, Point, Room
from deep_research.export.slide_text import Ruler, words_of
from deep_research.export.slides import plan_slides
from deep_research.prose import SectionReply

ROOM = Room(850, 370, 850, 62, Ruler(), Ruler())
SALES = "<!-- chart: bar -->\n| Year | Sales |\n|---|---|\n| 2023 | 300 |\n| 2024 | 410 |\n"


def saying(text, *claims, title="Costs"):
    section = Section(1, title, text=text, claims=claims)
    return Report("r", "Topic", "Storage", "en", "2026-01-05", sections=(section,))


def exported(report, passages=None, **options):
    return render_export(report, passages or {}, "pptx", options=ExportOptions(**options))


def slides(*arguments, **options):
    return list(pptx.Presentation(io.BytesIO(exported(*arguments, **options))).slides)


def text_of(slide):
    return "".join(slide.element.xpath(".//a:t/text()"))


def parts(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def saved(deck):
    file = io.BytesIO()
    deck.save(file)
    return file.getvalue()


def test_every_kind_of_block_is_text_and_marks_stay(report, passages, markup):
    text = "".join(map(text_of, slides(report, passages, clean=True)))
    for words in ("Prices fell[1][2].", "2027[1]. [unverified]", "[3]. [unchecked]", markup):
        assert words in text
    for words in ("Drivers", "Lithium", "Quoted words.", "if a < b:", "4 GW[2] [unverified]"):
        assert words in text


def test_notes_have_sources_and_only_a_working_copy_has_quotations(report, passages):
    def notes(**options):
        noted = [slide for slide in slides(report, passages, **options) if slide.has_notes_slide]
        return noted[0].notes_slide.notes_text_frame.text

    assert "“Prices fell to a record low.”" in notes() and "No year." in notes()
    clean = notes(clean=True)
    assert "[1] Survey" in clean and "record low" not in clean and "No year" not in clean


def test_a_bold_opening_sentence_is_its_slides_title_under_the_heading():
    _, first, second = slides(saying("**Buy now.** It is cheap.\n\n**Sell later.** It will rise."))
    assert [slide.shapes.title.text for slide in (first, second)] == ["Buy now", "Sell later"]
    assert "Costs" in text_of(second) and second.placeholders[1].text == "It will rise."


def test_a_chart_has_its_workbook_and_the_decks_colours_and_its_table_comes_last():
    _, drawn, appendix = slides(saying(f"Sales rose.\n\n{SALES}"))
    [chart] = [shape.chart for shape in drawn.shapes if shape.has_chart]
    assert chart.series[0].values == (300, 410) and b'"accent1"' in chart.part.blob
    book = openpyxl.load_workbook(io.BytesIO(chart.part.chart_workbook.xlsx_part.blob))
    assert list(book.active.values)[2] == ("2024", 410)
    assert "Sales rose." in text_of(drawn) and any(shape.has_table for shape in appendix.shapes)


def test_points_after_a_chart_stand_beside_it():
    _, drawn, _ = slides(saying(f"{SALES}\n- Sales rose."))
    [chart] = [shape for shape in drawn.shapes if shape.has_chart]
    points = drawn.placeholders[1]
    assert points.text == "Sales rose." and points.left >= chart.left + chart.width


def test_a_long_table_repeats_its_header():
    rows = "".join(f"| Site {n} | {n} |\n" for n in range(40))
    pages = slides(saying(f"| Place | Size |\n|---|---|\n{rows}"))
    tables = [shape.table for page in pages for shape in page.shapes if shape.has_table]
    names = [[row.cells[0].text for row in table.rows] for table in tables]
    assert len(names) > 1 and {each[0] for each in names} == {"Place"}
    assert [name for each in names for name in each[1:]] == [f"Site {n}" for n in range(40)]


@pytest.mark.parametrize(
    "text",
    [
        "Doubt " * 900 + "⟦0:1⟧.⟦0:!⟧",
        "| A | B |\n|---|---|\n| " + "Doubt " * 900 + "| 1 ⟦0:1⟧⟦0:!⟧ |",
        "| Name " * 30 + "|\n" + "|---" * 30 + "|\n" + "| Doubtfulness " * 30 + "⟦0:1⟧⟦0:!⟧ |",
    ],
    ids=["sentence", "tall row", "wide row"],
)
def test_what_failed_is_marked_on_every_slide_that_it_runs_over(passages, text):
    pages = slides(saying(text, Claim("It failed.", (1,), "unsupported")), passages)
    texts = [text_of(page) for page in pages if "Doubt" in text_of(page)]
    assert len(texts) > 1 and all("[unverified]" in each for each in texts)


def test_every_part_of_a_wide_table_has_its_rows_source(passages):
    text = "| Name " * 30 + "|\n" + "|---" * 30 + "|\n" + "| 1,234,567 " * 30 + "⟦0:1⟧⟦0:!⟧ |"
    pages = slides(saying(text, Claim("Sums.", (1,), "supported")), passages)[1:-1]
    assert len(pages) > 1 and all("Sources: [1] Survey" in text_of(page) for page in pages)


def test_a_line_that_announces_a_table_goes_with_it():
    text = "- It is cheap.\n" * 8 + "\nThese are the sites:\n\n| A | B |\n|---|---|\n"
    last = text_of(slides(saying(text + "| Ohio | 1 |\n" * 5))[-1])
    assert "These are the sites:" in last and "Ohio" in last and "cheap" not in last


def test_a_sentence_with_two_citations_is_one_point(passages):
    text = "It fell ⟦0:1⟧, and then rose ⟦0:2⟧.⟦0:!⟧ So wait."
    page = slides(saying(text, Claim("It fell.", (1, 2), "supported")), passages)[1]
    assert page.placeholders[1].text == "It fell[1], and then rose[2].\nSo wait."


WORDS = st.builds(
    lambda word, count: (word * count).strip(),
    st.sampled_from(["Q ", "Qwm ", "Q" * 40, "储能Q，"]),
    st.sampled_from([1, 3, 12, 40, 200]),
)
FORMS = ["{0}.", "**{0}.** {1}.", "### {0}", "- {0}\n  - {1}", "> {0}", "```\n{0}\n{1}\n```"]
FORMS += ["| a | b |\n|---|---|\n| {0} | {1} |", "{0}\n\n" + SALES]


@settings(max_examples=25, deadline=None)
@given(
    st.lists(st.builds(str.format, st.sampled_from(FORMS), WORDS, WORDS), min_size=1, max_size=5)
)
def test_nothing_overflows_or_is_lost(blocks):
    text = "\n\n".join(blocks)
    planned = plan_slides(lay_out(saying(text), {}), ROOM)
    for slide in planned:
        width = (ROOM.beside_chart if slide.figure else ROOM).width
        heights = [
            item.height(ROOM.ruler, width) if isinstance(item, Point) else GAP + item.height
            for item in slide.content
        ]
        assert sum(heights) <= ROOM.height + 0.01
        assert ROOM.title_ruler.height(slide.title, ROOM.title_width, 20) <= ROOM.title_height
    assert sum(words_of(slide.inlines).count("Q") for slide in planned) >= text.count("Q")


def test_a_formula_is_an_equation_and_also_text_for_other_programs():
    xml = parts(exported(saying("The loss is $P = I^2 R$ here.")))["ppt/slides/slide2.xml"].decode()
    choice, fallback = xml.split("<mc:Fallback>")
    assert "<m:sSup>" in choice and "<w:" not in choice and "P = I²R" in fallback


@pytest.mark.parametrize(
    ("latex", "text"),
    [
        (r"\frac{a+b}{c^2}", "(a + b)/c²"),
        (r"\frac{1}{2}x", "(1/2)x"),
        (r"e^{i+1}y", "e^(i+1) y"),
        (r"\sqrt{x_1+1}", "√(x₁ + 1)"),
        (r"\nonsense{", r"\nonsense{"),
    ],
)
def test_a_formula_on_one_line_keeps_its_meaning(latex, text):
    assert on_one_line(latex) == text


def test_chinese_slides_have_chinese_words_and_font(chinese, passages):
    files = parts(exported(chinese, passages))
    assert "资料来源：[1] Survey" in files["ppt/slides/slide2.xml"].decode()
    assert b"Microsoft YaHei" in files["ppt/theme/theme1.xml"]


@pytest.fixture
def own_deck():
    deck = pptx.Presentation()
    deck.slide_width = Inches(11)
    deck.core_properties.author = "SECRET"
    slide = deck.slides.add_slide(deck.slide_layouts[1])
    slide.shapes.title.text = slide.notes_slide.notes_text_frame.text = "SECRET"
    deck.slide_master.shapes[0].click_action.target_slide = slide
    return deck


@pytest.mark.parametrize("kind", [b"presentation.main", b"template.main"])
def test_a_template_gives_its_design_and_nothing_of_its_slides(report, passages, own_deck, kind):
    theirs, template = parts(saved(own_deck)), io.BytesIO()
    with zipfile.ZipFile(template, "w") as archive:
        for name, data in theirs.items():
            archive.writestr(name, data.replace(b"presentation.main", kind))
    data = exported(report, passages, template=template.getvalue())
    deck, files = pptx.Presentation(io.BytesIO(data)), parts(data)
    assert deck.slide_width == Inches(11) and len(deck.slide_layouts) == 11
    assert {s.slide_layout.name for s in deck.slides} == {"Title Slide", "Title and Content"}
    assert files["ppt/theme/theme1.xml"] == theirs["ppt/theme/theme1.xml"]
    assert not [name for name in files if b"SECRET" in files[name] or re.search("thumb", name)]


def test_a_template_with_only_titles_gets_text_boxes(own_deck):
    for layout in own_deck.slide_layouts:
        for shape in list(layout.placeholders)[1:]:
            shape.element.getparent().remove(shape.element)
    assert "It is cheap." in text_of(slides(saying("It is cheap."), template=saved(own_deck))[1])


def test_an_unusable_template_is_refused_with_the_fix(report, passages, own_deck):
    for wrong in (b"", b"not a zip", render_export(report, passages, "docx")):
        with pytest.raises(InputError, match=r"save it as \.pptx or \.potx"):
            exported(report, passages, template=wrong)
    for layout in own_deck.slide_layouts:
        for shape in list(layout.placeholders):
            shape.element.getparent().remove(shape.element)
    with pytest.raises(InputError, match="no layout with a title"):
        exported(report, passages, template=saved(own_deck))


def test_an_unfinished_report_says_so_before_its_text():
    report = saying("It is cheap.")
    report = replace(report, sections=(*report.sections, Section(2, "Later")))
    assert "1 of 2" in text_of(slides(report)[1])


def test_a_table_with_one_source_cites_it_once_and_names_it_in_any_style(report, passages):
    number = next(iter(passages))
    reply = f"| Site | Size |\n|-|-|\n| a | 5 [{number}] |\n| b | 6 [{number}] |"
    text, claims = SectionReply(reply, title="", passages=passages).finish()
    report = saying(text, *(replace(claim, verdict="supported") for claim in claims))
    slide = slides(report, passages, style="apa")[1]
    assert "Source:\xa0[1]SiteSizea5b6" in text_of(slide)
    assert f"Sources: [1] {passages[number].title}" in text_of(slide)
    assert slide.notes_slide.notes_text_frame.text.startswith("[1] ")


def test_a_citation_cannot_begin_a_line_in_chinese(chinese, passages):
    deck = pptx.Presentation(io.BytesIO(exported(chinese, passages)))
    assert "[" in deck.element.xpath("p:kinsoku/@invalStChars")[0]
    joiners = [r for slide in deck.slides for r in slide.element.xpath("//a:r[a:t = '\ufeff']")]
    assert joiners and all(run.getparent().tag.endswith("}Fallback") for run in joiners)
