import sys
from dataclasses import replace

import pypdfium2
import pytest

from deep_research.core.records import Claim, Section
from deep_research.errors import ConfigError
from deep_research.export.pdf import render_pdf


@pytest.fixture
def typst():
    return pytest.importorskip("typst", reason="needs the export extra")


def text_of(pdf):
    with pypdfium2.PdfDocument(pdf) as document:
        return " ".join(" ".join(p.get_textpage().get_text_range() for p in document).split())


def test_text_stays_text_with_bookmarks_and_links(typst, report, passages, markup):
    pdf = render_pdf(report, passages)
    text = text_of(pdf)
    assert f"{markup} chart (" in text
    assert "[unverified]" in text and "1 / " in text
    with pypdfium2.PdfDocument(pdf) as document:
        bookmarks = [(mark.level, mark.get_title()) for mark in document.get_toc()]
    assert bookmarks == [
        (0, "Costs"),
        (1, "Drivers"),
        (0, markup),
        (0, "References"),
        (0, "Why sentences are marked"),
    ]
    assert b"(https://a.example/p?x=1&y=2)" in pdf and b"(javascript:" not in pdf


def test_long_words_stay_on_the_page(typst, report, passages):
    word = "abc123" * 40
    text = f"{word}\n\n`{word}`\n\n```\n{word}\n```\n\n| a | b |\n| - | - |\n| c | {word} |"
    pdf = render_pdf(replace(report, sections=(Section(1, word, text=text),)), passages)
    assert text_of(pdf).replace(" ", "").count(word) == 6
    with pypdfium2.PdfDocument(pdf) as document:
        pages = [page.get_textpage() for page in document]
        right = max(page.get_charbox(n)[2] for page in pages for n in range(page.count_chars()))
        assert right < document[0].get_width() - 60


def test_chinese(typst, chinese, passages):
    if not any(name in str(typst.Fonts().families()) for name in ("CJK", "YaHei", "PingFang")):
        pytest.skip("no Chinese font is installed")
    text = text_of(render_pdf(chinese, passages)).replace(" ", "")
    assert "随着发展，年产量上升" in text and "参考文献" in text


def test_latin_needs_no_installed_font_but_chinese_does(
    typst, report, chinese, passages, monkeypatch
):
    bundled = typst.Fonts(include_system_fonts=False)
    monkeypatch.setattr(typst, "Fonts", lambda: bundled)
    assert "Prices fell" in text_of(render_pdf(report, passages))
    with pytest.raises(ConfigError, match=r"no Chinese font.*fonts-noto-cjk"):
        render_pdf(chinese, passages)


@pytest.mark.parametrize(("title", "name"), [("ราคา", "THAI"), ("Café 가격", "HANGUL")])
def test_no_script_is_printed_as_boxes(typst, report, passages, monkeypatch, title, name):
    bundled = typst.Fonts(include_system_fonts=False)
    monkeypatch.setattr(typst, "Fonts", lambda: bundled)
    with pytest.raises(ConfigError, match=rf"{name}.*no installed font.*DOCX"):
        render_pdf(replace(report, title=title), passages)


def test_without_typst(report, passages, monkeypatch):
    monkeypatch.setitem(sys.modules, "typst", None)
    with pytest.raises(ConfigError, match="pip install"):
        render_pdf(report, passages)


@pytest.mark.parametrize(("columns", "turned"), [(6, False), (12, True)])
def test_a_wide_table_keeps_figures_and_flags_whole(typst, report, passages, columns, turned):
    row = "| 1,950,000,000 " * columns
    text = f"{'| Year ' * columns}|\n{'|-' * columns}|\n{row}⟦0:1⟧⟦0:!⟧ |"
    section = Section(1, "Wide", text=text, claims=(Claim("", (1,), "unsupported"),))
    pdf = render_pdf(replace(report, sections=(section,)), passages)
    assert text_of(pdf).count("1,950,000,000") == columns and "[unverified]" in text_of(pdf)
    with pypdfium2.PdfDocument(pdf) as document:
        assert any(page.get_width() > page.get_height() for page in document) == turned
