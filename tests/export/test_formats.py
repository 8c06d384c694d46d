import io
import re
import subprocess
import sys
import zipfile
from dataclasses import replace

import pypdfium2
import pytest

from deep_research.core.records import Section
from deep_research.errors import InputError
from deep_research.export.formats import render_export
from deep_research.export.options import DEFAULT_OPTIONS, GB_T, ExportOptions
from deep_research.prose import SectionReply

FORMATS = ("md", "html", "docx", "pdf", "json")


def exported(report, passages, format, options=DEFAULT_OPTIONS):
    if format == "pdf":
        pytest.importorskip("typst", reason="needs the export extra")
        with pypdfium2.PdfDocument(
            render_export(report, passages, format, options=options)
        ) as document:
            return "".join(page.get_textpage().get_text_range() for page in document)
    data = render_export(report, passages, format, options=options)
    if format == "docx":
        data = zipfile.ZipFile(io.BytesIO(data)).read("word/document.xml")
    return data.decode()


@pytest.mark.parametrize("format", FORMATS)
def test_an_unfinished_report_says_so(report, passages, format):
    note = '"complete": false' if format == "json" else "incomplete"
    assert note not in exported(report, passages, format)
    text = exported(
        replace(report, sections=(*report.sections, Section(9, "Later"))), passages, format
    )
    assert note in text and "The end." in text and "⟦" not in text
    assert note in exported(replace(report, sections=()), {}, format)


@pytest.mark.parametrize("format", FORMATS)
def test_odd_content_is_exported(report, passages, format):
    texts = [
        "",
        "-\n-\n\n0. zero\n\n>\n\n###\n\n```\n```\n\n---\n\n###### Deep ⟦0:1⟧",
        "|  |\n| - |\n|  |\n\n| only a header |\n| - |",
        "| a " * 40 + "|\n" + "| - " * 40 + "|",
        "".join(f"{'  ' * n}- level\n" for n in range(9)) + "\n" + "> " * 15 + "deep",
        "- ```\n  code\n  ```\n- | a |\n  | - |\n  | b |",
        "Nul \x00 &#1; &#xFFFF; β 😀 שלום ⟦99:1⟧⟦99:!⟧",
        "Still here.",
    ]
    sections = tuple(Section(n, "\x07", text=text) for n, text in enumerate(texts))
    odd = replace(report, title="long " * 99, language="Old <Norse>", sections=sections)
    passages[1] = replace(passages[1], url="https://a.example/" + "x" * 9000, title="", text="")
    assert "Still here." in exported(odd, passages, format)


@pytest.mark.parametrize("format", ["md", "html", "docx", "pdf"])
def test_flags_come_with_their_legend(report, reasoned, passages, format):
    text = exported(report, passages, format)
    assert (
        text.count("[unverified]") - text.count("[unverified] No year"),
        text.count("[unchecked]"),
    ) == (2, 1)
    assert "marked “unverified”" in text and "“unchecked”" in text
    assert not re.search(r"[“\[]un(?:verified|checked)", exported(reasoned, passages, format))


@pytest.mark.parametrize("format", FORMATS)
def test_a_writers_notation_is_kept(report, passages, format):
    reply = "# of a[1] is CO<sub>2</sub> \\(x_1 * \\eta\\) [1].\n\n|Kind|\n|-|\n|Wet<br>Dry|"
    text, claims = SectionReply(reply, title="", passages=passages).finish()
    section = Section(1, "Gas", text=text, claims=claims)
    text = exported(replace(report, sections=(section,)), passages, format)
    assert "# of a[1] is CO₂" in text and re.search(
        r"x_1 \* \\+eta" if format in ("md", "json") else "[η𝜂]", text
    )
    assert "Wet" in text and "WetDry" not in text and "&lt;br" not in text


def test_unknown_format(report):
    with pytest.raises(InputError, match=r"md, html, docx, pdf, .*json"):
        render_export(report, {}, "epub")


@pytest.mark.slow
def test_libraries_load_only_when_used():
    code = (
        "import sys, deep_research.export.formats, deep_research.export.html; print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], encoding="utf-8").split()
    assert "deep_research.export.html" in loaded and not {"docx", "typst"} & set(loaded)


@pytest.mark.parametrize("format", ["html", "docx", "pdf"])
def test_a_clean_copy_keeps_its_marks_and_nothing_of_the_method(report, passages, format):
    usual, clean = (
        exported(report, passages, format, c) for c in (DEFAULT_OPTIONS, ExportOptions(clean=True))
    )
    assert "claims supported" in usual and "No year." in usual
    assert not re.search("claims supported|No year|record low|file:", clean)
    assert clean.count("[unverified]") == 2 and "marked “unverified”" in clean


@pytest.mark.parametrize("format", ["md", "html", "docx", "pdf"])
def test_references_by_the_standard(report, passages, format):
    text = exported(report, passages, format, ExportOptions(GB_T))
    assert "Survey[EB/OL]. (2026-01-02)[2026-01-05]." in text and "Notes[Z]. my grid.md." in text


@pytest.mark.parametrize(
    ("format", "options", "said"),
    [
        ("pdf", ExportOptions(template=b""), "only for docx"),
        ("json", ExportOptions(clean=True), "`clean` is only for"),
        ("html", ExportOptions("../apa"), "gb-t-7714"),
    ],
)
def test_a_choice_that_cannot_be_met_is_refused(report, format, options, said):
    with pytest.raises(InputError, match=said):
        render_export(report, {}, format, options=options)
