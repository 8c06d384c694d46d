"""Whatever a writer says reaches the checker and the reader, and storing it changes nothing."""

import re
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from deep_research.core.records import SavedPassage, Section
from deep_research.prose import SectionReply, StoredText
from deep_research.prose.marks import brackets
from deep_research.prose.stored import shown
from deep_research.prose.user_text import TypedText

pytestmark = pytest.mark.slow

PASSAGES = {n: SavedPassage(n, f"https://s.example/{n}", f"Page {n}", "") for n in (1, 2)}
GFM = MarkdownIt("commonmark").enable(["table", "strikethrough"])
SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=100)

# Each `@` becomes a word of its own.
PHRASES = [
    *["@", "**@**", "*@*", "`@`", "@ [1]", "@[2][1]", "“@”", "(@)", "中文@", "**@，**年", "a[1] @"],
    *["[@](http://x.example)", "@ http://x.example/a @", "@<sub>2</sub>", "@ m<sup>3</sup>"],
    *[r"\(\frac{@}{b_1} * c\)", "$x_1 = @$", "$5 @ $6", "@<br>@", "<b>@</b>", "3*4 @ 5*6", "@ & #"],
]
SHAPES = [
    *["{0} {1}", "{0}{1}", "{0}\n{1}", "- {0}\n  - {1}", "3. {0}\n4. {1}", "> {0}\n>\n> {1}"],
    *["### Sources\n\n{0}\n\nOf @ [1].", "### @\n\n{0}", "# of {0}", "Of @ [2]:\n\n- {0}\n- {1}"],
    *["| @ | @ |\n|-|-|\n| {0} | {1} |", "| @ |\n|-|\n| {0} | {1} |", "$$\n@\n=\n- @\n$$"],
]
SENTENCE = st.builds(
    lambda phrases, end: f"So {' '.join(phrases)}{end}",
    st.lists(st.sampled_from(PHRASES), min_size=1, max_size=3),
    st.sampled_from([".", "。", " [1].", "? [2] ", ""]),
)
BLOCK = st.builds(str.format, st.sampled_from(SHAPES), SENTENCE, SENTENCE)


def numbered(blocks):
    first, *rest = "\n\n".join(blocks).split("@")
    return first + "".join(f"W{n}w{piece}" for n, piece in enumerate(rest))


REPLY = st.lists(BLOCK, min_size=1, max_size=3).map(numbered)
VERDICTS = st.lists(
    st.sampled_from(["supported", "unsupported", "unchecked", "analysis"]), min_size=1, max_size=4
)


def words(text):
    return re.findall(r"W\d+w", text)


def checked(reply, verdicts):
    text, claims = SectionReply(reply, title="", passages=PASSAGES).finish()
    claims = [replace(c, verdict=verdicts[n % len(verdicts)]) for n, c in enumerate(claims)]
    return Section(1, "", text=text, claims=tuple(claims))


def markdown(section):
    return shown(section, lambda ids, _: brackets(sorted(ids)), lambda claim: " [unverified]")


@SEEDED
@given(REPLY, VERDICTS)
def test_every_word_is_checked_and_shown_in_order(reply, verdicts):
    section = checked(reply, verdicts)
    entries = StoredText(section.text, section.claims).entries
    said = " ".join(e.text if e.is_heading else e.claim.sentence for e in entries)
    page = GFM.render(markdown(section))
    assert words(said) == words(page) == words(reply)
    assert not re.search(r"\*\*|<a |<b>|su[bp]&gt;|&lt;br", page)
    assert page.count(r"\frac{W") == reply.count(r"\frac{W")
    assert page.count("a[1]") == reply.count("a[1]")
    failed = [c for c in section.claims if c.verdict in ("unsupported", "unchecked")]
    assert page.count("[unverified]") == len(failed)


@SEEDED
@given(REPLY, VERDICTS)
def test_stored_text_reads_back_as_it_was(reply, verdicts):
    section = checked(reply, verdicts)
    stored = StoredText(section.text, section.claims)
    assert [e.text for e in stored.entries if e.claim] == [c.sentence for c in section.claims]
    assert stored.stored() == (section.text, section.claims)


@SEEDED
@given(REPLY, VERDICTS)
def test_text_sent_back_unchanged_keeps_its_claims(reply, verdicts):
    section = checked(reply, verdicts)
    typed = TypedText(markdown(section), section, {1: 1, 2: 2})
    assert words(typed.stored()[0]) == words(reply)
    assert (typed.changed, typed.stored()[1]) == ([], section.claims)


LABELS = [
    "### References",
    "**Citations**",
    "Sources:",
    "### 参考文献",
    "Footnotes\n---",
    "## Fees",
]
CITED = [
    *["So @ [1].", "@ [2]", "- @ [1]\n- @ [2]", "1. @ [1]\n2. @ [2]", "> @ [1]", "中文@[1]。"],
    *["| @ | @ |\n|-|-|\n| @ | 4 [1] |\n| @ | 5 |", "@ | @\n-|-\n[1] @ | http://x.example"],
    *["[1] shows @ at http://x.example/a.", "[2] @ rose [1].", "[^1]: @ [2].", "[1]: @[2]"],
    *["Source: [1] puts @ first.", "Sources: http://x.example has @ [2]", "### @ [1]"],
    *["Below is the draft @, in US$ millions:", "Let me know if @ [1].", "I hope this @ holds."],
    *["以下是本节的@：", "As @ shows [1]:\n\n```markdown\nSo @ [2].\n```"],
]
APPENDED = ["", "## References\n\n[1] Dropped, 2020\n[2] Dropped", "[1] Dropped http://x.example"]


@settings(SEEDED, max_examples=200)
@given(st.lists(st.sampled_from(LABELS + CITED), min_size=1, max_size=5), st.sampled_from(APPENDED))
def test_every_cited_sentence_and_row_survives_whatever_stands_around_it(blocks, appended):
    reply = numbered([*blocks, "The end [1].", appended] if appended else blocks)
    text, _ = SectionReply(reply, title="Fees", passages=PASSAGES).finish()
    assert words(text) == words(reply) and "Dropped" not in text
