import re
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from deep_research.core.records import Claim, Report, SavedPassage, Section
from deep_research.evidence.text import one_line
from deep_research.export.markdown import render_markdown
from deep_research.export.sources import number_sources
from deep_research.prose import SectionReply
from deep_research.prose.marks import Mark, find_marks
from deep_research.prose.model_reply import repaired

PASSAGES = {
    1: SavedPassage(1, "https://a.example/", "A", "one"),
    2: SavedPassage(2, "https://a.example/", "A", "two", date="2026-01-02", site="a.example"),
    3: SavedPassage(3, "file:///notes/my%20tides.md", "Tides", "three"),
    4: SavedPassage(4, "https://uncited.example/", "Uncited", "four"),
}
GFM = MarkdownIt("commonmark").enable(["table", "strikethrough"])
GFM.validateLink = lambda url: True
GFM.normalizeLink = lambda url: url


def report(*texts, **fields):
    """A claim that ends in a mark has failed."""

    def claims(text):
        marks = find_marks(text or "")
        numbers = sorted({mark.claim for mark in marks})
        return tuple(
            Claim("", (), "unsupported" if Mark(n) in marks else "supported") for n in numbers
        )

    sections = tuple(
        Section(n, f"Part {n}", text=t, claims=claims(t)) for n, t in enumerate(texts, 1)
    )
    return replace(Report("r", "Topic", "Title", "en", "2026-01-01", sections=sections), **fields)


def test_layout():
    written = report("Tides ⟦0:3⟧(daily).", None, "Costs ⟦0:1,2,3⟧.⟦0:!⟧ Again ⟦1:2⟧.")
    assert render_markdown(written, PASSAGES) == (
        "# Title\n\n*A sentence marked “unverified” could not be confirmed from the saved sources.*"
        "\n\n## Part 1\n\nTides [1]\\(daily).\n\n"
        "## Part 3\n\nCosts [1][2]. [unverified] Again [2].\n\n## References\n\n"
        "1. [Tides](file:///notes/my%20tides.md) — my tides.md\n"
        "2. [A](https://a.example/) — a.example, 2026-01-02\n"
    )
    cited = [source.passages for source in number_sources(written, PASSAGES)]
    assert cited == [(PASSAGES[3],), (PASSAGES[1], PASSAGES[2])]


@pytest.mark.parametrize(
    ("language", "flag", "heading"), [("zh", "未核实", "参考文献"), ("zh-TW", "未核實", "參考文獻")]
)
def test_chinese_labels(language, flag, heading):
    text = render_markdown(report("增长⟦0:1⟧。⟦0:!⟧", language=language), PASSAGES)
    assert f"增长[1]。[{flag}]\n\n## {heading}\n" in text


def test_a_citation_whose_passage_is_gone_is_unverified():
    text = render_markdown(report("Costs ⟦0:9⟧."), PASSAGES)
    assert text == "# Title\n\n## Part 1\n\nCosts [unverified].\n"


def test_only_an_extractive_brief_has_the_note():
    brief = report("Text.", defaults={"writer_provider": "extractive"})
    assert "quoted from the documents" in render_markdown(brief, {}).split("\n")[2]
    assert "quoted" not in render_markdown(replace(brief, options={"writer_provider": "x"}), {})


@pytest.mark.parametrize(
    ("url", "link"),
    [
        ("https://a.example/A_(b)?x=%2f&y=1#z", "https://a.example/A_(b)?x=%2f&y=1#z"),
        ("https://a.example/a)b?c&copy;", "https://a.example/a)b?c&copy;"),
        ('http://a.example/a b<中>"\\\n', "http://a.example/a%20b%3C%E4%B8%AD%3E%22%5C%0A"),
        ("javascript:alert(1)", None),
    ],
)
def test_reference_links(url, link):
    title = "[PDF] <b>*A*</b>]\\"
    text = render_markdown(report("Text ⟦0:1⟧."), {1: SavedPassage(1, url, title, "Text.")})
    parts = [token for token in GFM.parse(text) if token.children][-1].children
    assert [p.attrs["href"] for p in parts if p.type == "link_open"] == ([link] if link else [])
    assert "".join(p.content for p in parts) == (title if link else f"{title} — {url}")


PIECES = [
    *"\\`*_~[]()<>&#!|-=:@ \n\t⟦⟧，。“中",
    *["\n\n", "\n# ", "\n## ", "\n- ", "\n1. ", "\n> ", "\n    ", "\n===", "\n---", "\n```", "**"],
    *["Word", "a", "7", ". ", "[1]", " [2]", "[99]", "[^1]", "[1]: ", "⟦0:4⟧", "&#10;", "&#10214;"],
    *["<b>", "<!--", "](", "http://x.example", "[a](http://x.example)", "![a](b.png)", "&lt;"],
    *["\n\n|a|b|\n|-|-|\n|", "\nReferences\n", "<sup>", "</sup>", "\x00", "\u2028", "~~~"],
]
TEXT = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)


def check_structure(reply, repair, title, cut):
    shown = {1: PASSAGES[1], 2: PASSAGES[3]}
    draft = SectionReply(reply, title=title, passages=shown, cut=cut)
    if draft.sentences:
        entry = draft.sentences[len(repair) % len(draft.sentences)]
        if (mended := repaired(entry, repair, shown, "en")).text.strip("| "):
            entry.cells = mended.cells
    text, claims = draft.finish()
    claims = tuple(replace(c, verdict="supported") if n % 2 else c for n, c in enumerate(claims))
    assert all(set(m.passage_ids) <= set(claims[m.claim].passage_ids) for m in find_marks(text))
    sections = (Section(1, title, text=text, claims=claims), Section(2, "Last", text="End ⟦0:1⟧."))
    passages = {n: replace(passage, title=title) for n, passage in PASSAGES.items()}
    # A figure that the user gave is not flagged in a title.
    asked_for = replace(report(title=title, sections=sections), instructions=title)
    markdown = render_markdown(asked_for, passages)
    assert not re.search("[⟦⟧]", markdown)

    env, headings, links = {}, [], 0
    tokens = GFM.parse(markdown, env)
    for index, token in enumerate(tokens):
        if token.type == "heading_open" and token.tag in ("h1", "h2"):
            headings.append((token.tag, "".join(p.content for p in tokens[index + 1].children)))
        kinds = [part.type for part in (token, *(token.children or []))]
        assert not {"html_block", "html_inline", "image", "hr", "code_block"} & set(kinds)
        assert "link_open" not in kinds or len(headings) == 4
        links += kinds.count("link_open")
    name = one_line(title).replace("⟦", "[").replace("⟧", "]")
    assert headings == [("h1", name or "Topic"), ("h2", name), ("h2", "Last"), ("h2", "References")]
    assert links == len(number_sources(report(sections=sections), passages))
    assert not env.get("references")


@pytest.mark.slow
@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(TEXT, TEXT, TEXT, st.booleans())
def test_no_text_can_change_the_structure(reply, repair, title, cut):
    check_structure(reply, repair, title, cut)
