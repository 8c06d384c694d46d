"""A report that has a reader says so under its title, in every format."""

import io
import json
from dataclasses import replace

import docx
import pypdfium2
import pytest
from lxml import html

from deep_research.core.records import Report, Section
from deep_research.export.docx import render_docx
from deep_research.export.hand_edits import EditedSection, HandEdits, read_back
from deep_research.export.html import render_html, render_pieces
from deep_research.export.json import render_json
from deep_research.export.markdown import render_markdown
from deep_research.export.options import ExportOptions
from deep_research.export.pdf import render_pdf
from deep_research.runs import schema_1

ENGLISH = Report(
    "r", "T", "Memo", "en", "2027-01-02", reader="CTO", sections=(Section(1, "A", text="Go."),)
)
CHINESE = replace(ENGLISH, language="zh", reader="技术委员会")
MARKUP = replace(ENGLISH, reader="<b>R&D</b> *leads* #1")
UNCHANGED = (EditedSection(1, "A", None),)


def edited(report, old, new):
    text = render_markdown(report, {})
    assert old in text
    return read_back(text.replace(old, new).encode(), report, {}, schema_1.rendering(report, {}))


@pytest.mark.parametrize(
    ("report", "header"),
    [
        (ENGLISH, "**To:** CTO\n\n**Date:** 2 January 2027\n\n"),
        (CHINESE, "呈：技术委员会\n\n2027年1月2日\n\n"),
        (replace(ENGLISH, language="fr"), "**To:** CTO\n\n**Date:** 2027-01-02\n\n"),
        (replace(ENGLISH, reader=""), ""),
    ],
)
def test_markdown(report, header):
    assert render_markdown(report, {}) == f"# Memo\n\n{header}## A\n\nGo.\n"


@pytest.mark.slow
@pytest.mark.parametrize("clean", [False, True])
def test_other_formats_show_the_reader_as_text_and_the_date_once(clean):
    options = ExportOptions(clean=clean)
    lines = [f"To: {MARKUP.reader}", "Date: 2 January 2027"]
    for page in (render_html(MARKUP, {}, options), render_pieces(MARKUP, {}).contents):
        assert [p.text_content() for p in html.fromstring(page).find_class("dr-header")] == lines
        assert MARKUP.date not in page
    document = docx.Document(io.BytesIO(render_docx(MARKUP, {}, options)))
    assert [p.text.replace("\t", " ") for p in document.paragraphs][:4] == ["Memo", *lines, "A"]
    assert json.loads(render_json(MARKUP, {}))["reader"] == MARKUP.reader


@pytest.mark.slow
@pytest.mark.parametrize("clean", [False, True])
def test_pdf_shows_the_reader_as_text_and_the_date_once(clean):
    pytest.importorskip("typst", reason="needs the export extra")
    page = pypdfium2.PdfDocument(render_pdf(MARKUP, {}, ExportOptions(clean=clean)))[0]
    lines = page.get_textpage().get_text_range().splitlines()
    assert lines[:4] == ["Memo", f"To: {MARKUP.reader}", "Date: 2 January 2027", "A"]


@pytest.mark.parametrize("report", [ENGLISH, CHINESE, MARKUP])
def test_an_import_does_not_take_the_header_for_text(report):
    assert edited(report, "Go.", "Stop.") == HandEdits(None, (EditedSection(1, "A", "Stop."),), ())


@pytest.mark.parametrize(
    ("report", "old", "new", "note", "line"),
    [
        (ENGLISH, "CTO", "CTO and CFO", "changed", "To: CTO and CFO"),
        (ENGLISH, "**To:** CTO", "To: Board", "changed", "To: Board"),
        (ENGLISH, "2 January", "12 March", "changed", "Date: 12 March 2027"),
        (ENGLISH, "**To:** CTO", "", "removed", "To: CTO"),
        (CHINESE, "：技术委员会", ":董事会", "changed", "呈:董事会"),
        (CHINESE, "1月2日", "11月20日", "changed", "2027年11月20日"),
    ],
)
def test_a_change_to_the_header_is_said_to_be_not_taken(report, old, new, note, line):
    edits = edited(report, old, new)
    assert edits.sections == UNCHANGED
    assert [(n.id, n.values["line"]) for n in edits.notes] == [(f"file_header_{note}", line)]


def test_text_under_the_header_is_kept():
    edits = edited(ENGLISH, "2027\n", "2027\nTo be brief: yes.\n")
    assert edits.sections == (EditedSection(1, "A", "To be brief: yes.\n\nGo."),)
