"""Formulas are typeset in HTML, Word and PDF, or else shown as their source."""

import io
import zipfile
from dataclasses import replace

import pypdfium2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree, html
from openpyxl import load_workbook

from deep_research.core.records import Claim, Report, Section
from deep_research.export.formats import render_export
from deep_research.export.formulas import read_formula
from deep_research.export.layout import Citation, Formula, StyledText, lay_out

OMML = {"m": "http://schemas.openxmlformats.org/officeDocument/2006/math"}
TYPESET = [
    (r"I^2 R", "msup", "sSup"),
    (r"\frac{毛利}{\text{营业收入}} \times 100%", "mfrac", "f"),
    (r"\sqrt[3]{x}", "mroot", "rad"),
    (r"\sum_{i=1}^n x_i", "munderover", "nary"),
    (r"\lim_{x \to 0} x", "munder", "limLow"),
    (r"\hat{y}", "mover", "acc"),
    (r"\underbrace{a + b}_{n}", "munder", "groupChr"),
    (r"\begin{pmatrix} a & b \\ c & d \end{pmatrix}", "mtable", "d"),
    (r"\begin{aligned} a &= b \\ &= c \end{aligned}", "mtable", "m"),
]
AS_SOURCE = [
    r"\unknown{x}",
    r"\frac{a}{b",
    r"\phantom{5} x",
    r"\def\a{\a\a}\a",
    r"\input{secret.txt}",
    r"\sqrt{" * 60 + "x" + "}" * 60,
]


def report_of(text, *claims):
    section = Section(1, "Losses", text=text, claims=claims)
    return Report("r", "Topic", "Title", "en", "2026-01-05", sections=(section,))


def page_of(text):
    return html.fromstring(render_export(report_of(text), {}, "html")).find(".//section")


def word_of(text):
    with zipfile.ZipFile(io.BytesIO(render_export(report_of(text), {}, "docx"))) as package:
        return etree.fromstring(package.read("word/document.xml"))


def pdf_text_of(text):
    pytest.importorskip("typst", reason="needs the export extra")
    pages = pypdfium2.PdfDocument(render_export(report_of(text), {}, "pdf"))
    return "".join(page.get_textpage().get_text_range() for page in pages)


@pytest.mark.parametrize(("latex", "mathml", "omml"), TYPESET)
def test_a_formula_is_mathml_and_an_equation_of_word(latex, mathml, omml):
    assert page_of(f"$${latex}$$").find(f".//math//{mathml}") is not None
    assert word_of(f"$${latex}$$").find(f".//m:oMathPara/m:oMath//m:{omml}", OMML) is not None


def test_pdf_sets_mathematics():
    text = pdf_text_of("\n\n".join(f"$${latex}$$" for latex, *_ in TYPESET if latex.isascii()))
    assert "∑" in text and "𝐼" in text and "\\" not in text


@pytest.mark.parametrize("latex", AS_SOURCE)
def test_what_cannot_be_typeset_is_shown_as_its_source(latex):
    assert page_of(f"$${latex}$$").findtext(".//code") == latex
    assert latex in "".join(word_of(f"$${latex}$$").itertext())


def test_pdf_shows_the_source_and_runs_nothing():
    text = pdf_text_of(r'So $\unknown{x}$ and $\text{#panic("a")} #x$.')
    assert r"\unknown{x}" in text and '#panic("a")' in text


@pytest.mark.parametrize(
    "latex",
    [
        r"\text{<img src=x onerror=alert(1)>}",
        r"\href{javascript:alert}{x}",
        r"\style{position:fixed}{x} \color{white}{y}",
        r'x^{"><script>}',
    ],
)
def test_latex_brings_no_markup_into_a_page(latex):
    [paragraph] = page_of(f"So $${latex}$$").xpath("p[@class]")
    assert not paragraph.xpath(".//img | .//script | .//@href | .//@style | .//@mathcolor")


def test_a_displayed_formula_has_its_own_line_with_its_citation(passages):
    report = report_of("So $$x^2$$ ⟦0:1⟧, where $x$ is long.", Claim("So.", (1,), "supported"))
    before, formula, after = lay_out(report, passages).sections[0].blocks
    assert [block.centred for block in (before, formula, after)] == [False, True, False]
    assert [type(inline) for inline in formula.line] == [Formula, Citation, StyledText]
    assert after.line == [StyledText("where "), Formula("x"), StyledText(" is long.")]


def test_a_formula_that_the_first_release_stored_as_code_is_typeset():
    page = page_of(r"It is `\frac{a}{b}`, in `C:\temp\new` or `max_size`.")
    assert page.find(".//mfrac") is not None
    assert [code.text for code in page.iter("code")] == [r"C:\temp\new", "max_size"]


def test_a_workbook_writes_it_in_plain_characters():
    report = replace(report_of("| Law | Form |\n|-|-|\n| Joule | $I^2 R$ |"), title="Laws")
    book = load_workbook(io.BytesIO(render_export(report, {}, "xlsx")))
    assert "I²R" in [cell for sheet in book for row in sheet.values for cell in row]


PIECES = [
    *"{}^_&12x利#\"'(]|,%",
    *[r"\frac", r"\sqrt", r"\left(", r"\right.", r"\left\{", r"\right|", r"\sum", r"\\", r"\hat"],
    *[r"\text{a b}", r"\begin{cases}", r"\end{cases}", r"\begin{aligned}", r"\end{aligned}", "{}"],
    *[r"\overline", r"\underbrace", r"\boxed", r"\binom", r"\mathbf", r"\,", r"\lim", r"\vec"],
]
LATEX = st.lists(st.sampled_from(PIECES), min_size=1, max_size=7).map(" ".join)


@settings(max_examples=5, deadline=None)
@given(st.lists(LATEX, min_size=60, max_size=60))
def test_no_formula_fails_an_export(formulas):
    text = "\n\n".join(rf"So \({latex}\) and $${latex}$$" for latex in formulas) + "\n\nThe end."
    typeset = sum(read_formula(latex) is not None for latex in formulas)
    assert len(page_of(text).findall(".//math")) >= typeset
    assert len(word_of(text).findall(".//m:oMath", OMML)) >= typeset
    assert "The end." in pdf_text_of(text)
