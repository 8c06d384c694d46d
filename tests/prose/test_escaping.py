"""Escaped text is shown as it was, and never becomes markup."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from deep_research.prose.escaping import escape_markdown

GFM = MarkdownIt("commonmark").enable(["table", "strikethrough"])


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
