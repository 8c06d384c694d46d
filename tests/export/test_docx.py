import io
import zipfile
from dataclasses import replace

import docx
import pytest

from deep_research.errors import InputError
from deep_research.export.docx import render_docx
from deep_research.export.options import ExportOptions

PICTURE = "https://pictures.example/a.png"


def opened(report, passages):
    return docx.Document(io.BytesIO(render_docx(report, passages, ExportOptions(layout="report"))))


def styled(document, style):
    return [paragraph.text for paragraph in document.paragraphs if paragraph.style.name == style]


def test_structure_is_words_own(report, passages, markup):
    document = opened(report, passages)
    assert styled(document, "Title") == [f"Grid {markup}"]
    assert styled(document, "Heading 1") == [
        "Costs",
        markup,
        "References",
        "Why sentences are marked",
    ]
    assert styled(document, "Heading 2") == ["Drivers"]
    assert styled(document, "Code") == ["if a < b:\n    pass"]
    assert styled(document, "Quote") == ["Quoted words."]
    assert f"{markup} chart ({PICTURE}) click (javascript:alert)" in styled(document, "Body Text")
    (table,) = document.tables
    assert [cell.text for cell in table.rows[1].cells] == ["Texas", "4 GW[2] [unverified]"]
    assert len(document.element.xpath("//w:tblHeader")) == 1
    used = document.element.xpath("(//w:pStyle | //w:rStyle | //w:tblStyle)/@w:val")
    assert set(used) <= {style.style_id for style in document.styles}


def test_each_list_counts_from_its_own_start(report, passages):
    document = opened(report, passages)
    items = {
        p.text: p._p.pPr.numPr for p in document.paragraphs if p.style.name == "List Paragraph"
    }
    numbering = document.part.numbering_part.element
    lists = {
        text: numbering.num_having_numId(n.numId.val).abstractNumId.val for text, n in items.items()
    }
    assert lists["Cells"] == lists["Scale"] != lists["Again"]
    assert [n.ilvl.val for n in items.values()] == [0, 1, 0, 0]


def test_links_lead_to_references_and_on_to_safe_sources(report, passages):
    document = opened(report, passages)
    anchors = document.element.xpath("//w:hyperlink/@w:anchor")
    assert {"source_1", "section_7"} <= set(anchors)
    names = document.element.xpath("//w:bookmarkStart/@w:name")
    assert set(anchors) == {name for name in names if not name.startswith("_")}  # Hidden ones.
    tips = document.element.xpath("//w:hyperlink/@w:tooltip")
    assert tips[0] == "Supported by the cited text — Prices fell to a record low."
    outside = [r.target_ref for r in document.part.rels.values() if r.is_external]
    assert outside == [passages[1].url, passages[2].url]


def test_a_tip_has_the_reason_the_working_and_the_conflict(report, reasoned, passages):
    def tips(written):
        return opened(written, passages).element.xpath("//w:hyperlink/@w:tooltip")

    assert tips(report)[2].startswith("Not confirmed by the cited text — No year.")
    calculated, disputed = tips(reasoned)[:2]
    assert calculated.startswith("Calculated from the cited figures — 6 / 3 = 2")
    assert "Sources disagree: Notes says <b>not</b>. — The year was calm. … Nobody" in disputed


@pytest.mark.parametrize(
    ("language", "expected"),
    [("zh", ["SimSun", "zh-CN"]), ("zh-TW", ["PMingLiU", "zh-TW"])],
)
def test_chinese_font_language_and_bold(chinese, passages, language, expected):
    document = opened(replace(chinese, language=language), passages)
    assert document.styles.element.xpath("w:docDefaults//@w:eastAsia") == expected
    assert [run.text for p in document.paragraphs for run in p.runs if run.bold] == ["发展，"]


def test_contents_captions_and_pages_are_fields(report, passages):
    document = opened(report, passages)
    fields = [field.text for field in document.element.xpath("//w:instrText")]
    assert fields[:2] == [r'TOC \o "1-1" \h', r"PAGEREF section_7 \h"]
    assert styled(document, "Caption") == ["Table 1\u2002Drivers"] and "SEQ Table" in fields[-1]
    assert document.sections[0].different_first_page_header_footer


@pytest.mark.parametrize("kind", [b"document.main", b"template.main"])
def test_a_template_gives_its_looks_and_none_of_its_text(report, passages, kind):
    own = docx.Document()
    own.styles["Heading 1"].element.styleId = "1"  # As Chinese Word has it.
    own.styles["Heading 1"].font.name = "Georgia"
    own.sections[0].header.paragraphs[0].text = "Acme"
    own.add_comment(own.add_paragraph("Secret").runs, "Secret")
    own.add_section().left_margin = 720000
    own.save(saved := io.BytesIO())
    with zipfile.ZipFile(saved) as old, zipfile.ZipFile(file := io.BytesIO(), "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"document.main", kind))
    data = render_docx(report, passages, ExportOptions(template=file.getvalue()))
    document, parts = docx.Document(io.BytesIO(data)), zipfile.ZipFile(io.BytesIO(data))
    [page] = document.sections
    assert (page.header.paragraphs[0].text, page.left_margin) == (
        "Acme",
        own.sections[1].left_margin,
    )
    assert len(page.footer._element.xpath(".//w:instrText[. = 'PAGE']")) == 1
    [heading] = [p for p in document.paragraphs if p.text == "Costs"]
    assert heading.style.font.name == "Georgia"
    used = document.element.xpath("(//w:pStyle | //w:rStyle | //w:tblStyle)/@w:val")
    assert set(used) <= {style.style_id for style in document.styles}
    assert len(set(parts.namelist())) == len(parts.namelist())
    assert not any(b"Secret" in parts.read(name) for name in parts.namelist())
    lists = document.part.numbering_part.element.xpath("w:num/@w:numId")
    assert set(document.element.xpath("//w:numId/@w:val")) <= set(lists)


def test_pages_are_numbered_once(report, passages):
    data = render_docx(report, passages, ExportOptions(template=render_docx(report, passages)))
    assert len(docx.Document(io.BytesIO(data)).sections[0].footer.paragraphs) == 1


def test_a_template_that_is_no_word_file(report, passages):
    with pytest.raises(InputError, match=r"\.docx or \.dotx"):
        render_docx(report, passages, ExportOptions(template=b"plain text"))
