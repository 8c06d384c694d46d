"""References and cards say where in a source the cited text is."""

import re
from dataclasses import replace

import pytest

from deep_research.core.records import Claim, SavedPassage, Section
from deep_research.export.html import render_html
from deep_research.export.markdown import render_markdown, section_markdown
from deep_research.export.sources import number_sources
from deep_research.prose import StoredText
from deep_research.prose.user_text import TypedText


@pytest.mark.parametrize(
    ("language", "first", "second", "said"),
    [
        (
            "en",
            {"page": 14},
            {"page": 3},
            "(https://a.example/r.pdf#page=3) — a.example, 2026-01-02, pp. 3, 14",
        ),
        ("zh", {"page": 3}, {"page": 4}, "第 3–4 页"),
        ("en", *[{"page": 2, "page_kind": "slide"}] * 2, "r.pdf) — a.example, 2026-01-02, slide 2"),
        ("en", *[{"page": 1, "page_kind": "sheet", "sheet": "[Q1]"}] * 2, r"sheet \[Q1\]"),
    ],
)
def test_a_reference_names_its_places(report, passages, language, first, second, said):
    same = replace(passages[1], url="https://a.example/r.pdf")
    passages |= {1: replace(same, **first), 2: replace(same, id=2, **second)}
    assert said in render_markdown(replace(report, language=language), passages)


def test_a_card_opens_its_own_page(report, passages):
    same = replace(passages[1], url="https://a.example/r.pdf")
    passages |= {1: replace(same, page=3), 2: replace(same, id=2, page=14)}
    card = render_html(report, passages).split('id="cite-7-3-2"')[1].split("</div>\n<div")[0]
    assert "p. 14" in card and 'r.pdf#page=14"' in card


def paged(kind="page"):
    one = SavedPassage(1, "file:///r/a.pdf", "a.pdf", "It rose.", page_kind=kind)
    passages = {n: replace(one, id=n, page=n) for n in (3, 4, 9)}
    passages[20] = replace(one, id=20, url="file:///r/b.pdf", page=20)
    passages[30] = replace(one, id=30, url="https://a.example/", page=None)
    claims = (
        Claim("It rose.", (3, 4, 9, 20), "supported", quotes=((3, 0, 8), (4, 0, 8))),
        Claim("It fell (p. 7).", (30,), "supported"),
        Claim("Texas | 4 GW", (9,), "unsupported"),
    )
    text = "It rose ⟦0:3,4,9,20⟧. It fell ⟦1:30⟧ (p. 7).\n\n| A | B |\n|-|-|\n| Texas | 4 GW⟦2:9⟧ |"
    return Section(1, "Sums", text=text, claims=claims), passages


@pytest.mark.parametrize(
    ("language", "kind", "written", "raised"),
    [
        ("en", "page", "rose [1] (pp. 3–4) [2] (p. 20).", "[1]\xa0pp.\xa03–4\xa0<"),
        ("zh", "page", "rose [1]³⁻⁴[2]²⁰.", "[1]3-4<"),
        ("en", "slide", "rose [1] (slides 3–4) [2] (slide 20).", "[2]\xa0slide\xa020<"),
        ("zh", "slide", "[2]²⁰.", "[2]20<"),
    ],
)
def test_a_citation_names_the_pages_pointed_to_and_reads_back(
    report, language, kind, written, raised
):
    section, passages = paged(kind)
    report = replace(report, language=language, sections=(section,))
    text = section_markdown(report, passages, section)
    assert written in text and raised in render_html(report, passages)
    numbers = {3: 1, 4: 1, 9: 1, 20: 2, 30: 3}
    assert (
        TypedText(text, section, numbers, (1, 2)).stored()
        == StoredText(section.text, section.claims).stored()
    )
    [changed] = TypedText(text.replace("rose", "grew"), section, numbers, (1, 2)).changed
    assert (changed.text, changed.cited) == ("It grew.", (1, 2))


@pytest.mark.slow
def test_local_files_have_their_titles_and_enough_of_their_folders(install, tmp_path):
    files = {
        "pg/html/limits.html": "<title>Limits of storage cost</title><p>Storage cost is capped.</p>",
        "lite/html/limits.html": "<p>The storage cost of a small file is one page.</p>",
        "notes.md": "# Cost notes\n\nStorage cost fell.\n\n## More\n\nIt was dry.",
        "parts.md": "# One\n\nStorage cost rose in the north.\n\n# Two\n\nIt was wet.",
    }
    for name, text in files.items():
        (tmp_path / "docs" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "docs" / name).write_text(text, "utf-8")
    options = {"search_api": "local", "search_api_config": {"paths": [str(tmp_path / "docs")]}}
    options |= {"planner_provider": "extractive", "writer_provider": "extractive"}
    report_id = install.start("storage cost", [{"title": "Storage cost"}], options)
    install.drain()
    references = re.sub(r"\]\(file:\S+\)", "]", install.service.markdown(report_id))
    assert set(re.findall(r"(?m)^\d\. (.*)", references)) == {
        "[Limits of storage cost] — pg/html/limits.html",
        "[lite/html/limits.html]",
        "[Cost notes] — notes.md",
        "[parts.md]",
    }


@pytest.mark.parametrize(
    ("paths", "shown"),
    [
        (["home/me/d/a.md"], ["a.md"]),
        (["home/me/a.md", "srv/b.md"], ["a.md", "b.md"]),
        (["home/me/x/a.md", "srv/y/a.md"], ["x/a.md", "y/a.md"]),
    ],
)
def test_a_reference_shows_no_whole_path(report, paths, shown):
    passages = {n: SavedPassage(n, f"file:///{path}", "", "") for n, path in enumerate(paths, 1)}
    assert [source.name for source in number_sources(report, passages)] == shown
