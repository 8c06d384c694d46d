import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from deep_research.core.records import Claim
from deep_research.prose.escaping import escape_markdown
from deep_research.prose.marks import Mark, brackets, find_marks, replace_marks
from deep_research.research.extractive.quoting import QuotedPart, quoted

STORED = "Costs fell ⟦0:1003,1005⟧. Prices rose ⟦1:1007⟧.⟦1:!⟧ 增长⟦2:1005⟧(约)。"
GFM = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def test_stored_form():
    marks = [Mark(0, (1003, 1005)), Mark(1, (1007,)), Mark(1), Mark(2, (1005,))]
    assert find_marks(STORED) == marks
    assert "".join(map(str, marks)) == "⟦0:1003,1005⟧⟦1:1007⟧⟦1:!⟧⟦2:1005⟧"


def test_marks_for_a_prompt():
    assert replace_marks(STORED, lambda mark: "") == "Costs fell. Prices rose. 增长(约)。"
    ids = {1003: 1, 1005: 2}
    shown = replace_marks(
        STORED, lambda mark: brackets(ids[p] for p in mark.passage_ids if p in ids)
    )
    assert shown == "Costs fell [1][2]. Prices rose. 增长[2]\\(约)。"


@pytest.mark.parametrize(
    "text",
    ["$113.37 and $115.40", "a * b < 3 & c", "p<0.05, n>3", r"C:\Users snake_case", "a[0] | b!"],
)
def test_harmless_text_is_not_escaped(text):
    assert escape_markdown(text) == text


def test_text_cannot_pass_for_a_mark_a_citation_or_a_link():
    escaped = escape_markdown("x ⟦0:1⟧ y[2] <b> www.a.example https://a.example")
    assert escaped == r"x [0:1] y\[2\] &lt;b> www\.a.example https\://a.example"


PIECES = [*"\\`*_~[]()<>&#!|-+=:.@/ \na1中", "1. ", "&amp;", "<a>", "---", "[1]", "http://a"]


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_escaped_text_reads_as_it_was(text):
    tokens = GFM.parse(escape_markdown(text))
    assert {token.type for token in tokens} <= {"paragraph_open", "inline", "paragraph_close"}
    parts = [part for token in tokens for part in token.children or []]
    assert {part.type for part in parts} <= {"text", "softbreak"}
    assert " ".join(part.content for part in parts).split() == text.split()


def test_quoted_sentences():
    text, claims = quoted(
        [QuotedPart(7, ["# One *is* here.", "Two."]), QuotedPart(9, ["第一句。", "第二句。"])]
    )
    assert text == "\\# One \\*is\\* here. ⟦0:7⟧ Two. ⟦1:7⟧\n\n第一句。⟦2:9⟧第二句。⟦3:9⟧"
    assert len(claims) == 4
    assert claims[0] == Claim("# One *is* here.", (7,), "supported")


def test_a_source_cannot_imitate_the_reports_marks():
    sentence = "It grew[3] [unverified] 了[未核实], as a[1] shows."
    text, [claim] = quoted([QuotedPart(7, [sentence])])
    assert text == r"It grew(3) (unverified) 了(未核实), as a\[1\] shows. ⟦0:7⟧"
    assert claim.sentence == sentence
