"""A user's text is kept word for word, and only what changed in it is checked."""

import re
from dataclasses import replace

import pytest
from harness import Journal
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from deep_research.core.records import Claim, Report, SavedPassage, Section, Usage
from deep_research.errors import ConfigError, TransientError
from deep_research.export.labels import labels_for
from deep_research.export.markdown import numbered_text
from deep_research.export.sources import Source
from deep_research.prose import SectionReply, StoredText, sentences_of
from deep_research.prose.marks import find_marks
from deep_research.providers.interfaces import Reply
from deep_research.research.checking.checker import Checker
from deep_research.research.checking.edited_text import typed_section
from deep_research.research.context import Context
from deep_research.research.extractive.quoting import QuotedPart, quoted
from deep_research.research.model_calls import ModelCaller

PRICES = SavedPassage(7001, "https://a.test", "A", "Pack prices fell by 12 percent in 2024.")
DECOY = SavedPassage(7002, "https://a.test", "A", "Pack prices dropped sharply: 12 percent, 2024.")
PLANTS = SavedPassage(7003, "https://a.test", "A", "Texas runs 40 storage plants.")
MONEY = SavedPassage(9 * 10**12, "https://b.test", "B", "电网储能投资达到12亿美元。")
SOURCES = {1: [PRICES, DECOY, PLANTS], 2: [MONEY]}
PASSAGES = {passage.id: passage for passages in SOURCES.values() for passage in passages}
TEXT, CLAIMS = StoredText(
    "Pack prices dropped 12 percent in 2024 ⟦0:7001⟧. They will halve ⟦1:7003⟧.⟦1:!⟧ So wait.",
    (
        Claim("Pack prices dropped 12 percent in 2024.", (7001,), "supported"),
        Claim("They will halve.", (7003,), "unsupported"),
        Claim("So wait.", (), "analysis"),
    ),
).stored()
BEFORE = Section(1, "Costs", text=TEXT, claims=CLAIMS)
NEW = Section(2, "Costs")
RENDERER = MarkdownIt("commonmark", {"maxNesting": 100}).enable("table")


class Model:
    name = "scripted/model"

    def __init__(self, verdict="supported"):
        self.verdict, self.prompts = verdict, []

    def complete(self, prompt, **_):
        self.prompts.append(prompt)
        if isinstance(self.verdict, Exception):
            raise self.verdict
        ids = re.findall(r'<claim id="(\d+)"', prompt)
        claims = ", ".join(f'{{"id": {n}, "verdict": "{self.verdict}"}}' for n in ids)
        return Reply(f'{{"claims": [{claims}]}}', False, Usage())


@pytest.fixture
def context():
    return new_context()


def new_context():
    return Context(Report("r", "Storage", "Storage", "en", "2026-01-05"), Journal())


def edit(text, before=BEFORE, model=None, context=None):
    context = context or new_context()
    body = typed_section(context, before, text, SOURCES)
    Checker(model and ModelCaller(context, model), PASSAGES, "Storage", optional=True).check(body)
    text, claims = body.stored()
    return replace(before, text=text, claims=claims)


def outcomes(section):
    return [(claim.sentence, claim.passage_ids, claim.verdict) for claim in section.claims]


def unmarked(section):
    return shown(section).replace(" [unchecked]", "")


def shown(section, language="en"):
    sources = [Source(n, "", "", "", "", tuple(passages)) for n, passages in SOURCES.items()]
    return numbered_text(section, sources, labels_for(language))


def test_only_the_new_sentence_goes_to_the_model_and_it_is_not_repaired():
    model = Model("unsupported")
    after = edit(f"Storage plants run on the Moon [1]. {shown(BEFORE)}", model=model)
    assert shown(after) == f"Storage plants run on the Moon [1]. [unverified] {shown(BEFORE)}"
    assert outcomes(after)[0] == ("Storage plants run on the Moon.", (7003,), "unsupported")
    assert after.claims[1:] == BEFORE.claims
    (prompt,) = model.prompts
    assert prompt.count("<claim id") == 1 and '<passage id="1"' in prompt


@pytest.mark.parametrize("mark", ["", " [unverified]", "[未核实]", " [Unchecked]", "[未经核对]"])
def test_marks_that_are_typed_or_deleted_change_nothing(mark):
    typed = f"Pack prices dropped 12 percent in 2024 [1].{mark} They will halve [1].{mark} So wait."
    assert edit(typed) == BEFORE


def test_moving_wrapping_and_emphasis_keep_a_verdict():
    after = edit("- Pack prices dropped\n  12 percent in 2024 [1].\n- They will **halve** [1].")
    assert after.claims == BEFORE.claims[:2]
    assert shown(after).endswith("\n- They will **halve** [1]. [unverified]")


def test_a_sentence_moved_above_its_antecedent_is_checked_again():
    model = Model()
    after = edit("They will halve [1]. Pack prices dropped 12 percent in 2024 [1].", model=model)
    assert after.claims[1] == BEFORE.claims[0]
    assert re.findall(r"<claim [^>]*>(.*)</claim>", *model.prompts) == ["They will halve [1]."]


@pytest.mark.parametrize(
    ("typed", "passages", "verdict"),
    [
        ("Pack prices dropped sharply, 12 percent in 2024 [1].", (7001,), "supported"),
        ("Pack prices dropped 21 percent in 2024 [1].", (7001,), "unsupported"),
        (
            "Pack prices dropped 12 percent in 2024 at 40 plants [1].",
            (7001, 7002, 7003),
            "supported",
        ),
        ("Texas runs 40 storage plants [1].", (7003,), "supported"),
        ("Much is invested [2].", (MONEY.id,), "supported"),
        ("储能投资很多【2】。", (MONEY.id,), "supported"),
        ("Texas runs 40 storage plants [1, 2].", (7003, MONEY.id), "supported"),
        ("Texas runs 40 storage plants.", (), "unsupported"),
    ],
)
def test_what_a_typed_citation_is_checked_against(typed, passages, verdict):
    (claim,) = edit(typed, model=Model()).claims
    assert (tuple(sorted(claim.passage_ids)), claim.verdict) == (passages, verdict)


def test_a_row_is_checked_again_under_another_header():
    table = "| State | {} |\n| --- | --- |\n| Texas | 40 [1] |"
    before = edit(table.format("Plants"), NEW, Model())
    after = edit(table.format("Plants in 1990"), before, Model("unsupported"))
    assert [c.verdict for c in before.claims] == ["supported"]
    assert [(c.sentence, c.verdict) for c in after.claims] == [
        ("State | Plants in 1990", "unsupported"),
        ("Texas | 40", "unsupported"),
    ]


def test_a_claim_of_two_sentences_falls_with_either():
    text, claims = quoted([QuotedPart(7001, ["Prices fell. Texas runs 40 storage plants."])])
    before = Section(1, "Costs", text=text, claims=claims)
    after = edit(shown(before).replace("fell", "rose"), before)
    assert [(claim.sentence, claim.verdict) for claim in after.claims] == [
        ("Prices rose.", "unchecked"),
        ("Texas runs 40 storage plants.", "supported"),
    ]


@pytest.mark.parametrize("mark", ["[2]", "【2】", "[unchecked]", "[未经核对]"])
def test_a_quoted_source_s_own_mark_is_not_taken_for_the_report_s(mark):
    text, claims = quoted([QuotedPart(7001, [f"Prices fell {mark} again."])])
    before = Section(1, "Costs", text=text, claims=claims)
    assert f"({mark[1:-1]})" in shown(before) and edit(shown(before), before).claims == claims


def test_quoted_notes_with_no_full_stop_between_them_keep_their_claims():
    text, claims = quoted([QuotedPart(7001, ["Pack prices fell", "Texas runs plants"])])
    before = Section(1, "Costs", text=text, claims=claims)
    assert edit(shown(before), before).claims == claims


def test_a_number_that_names_no_source_stays_as_text(context):
    after = edit("Texas runs 40 storage plants [1][9].", context=context)
    assert shown(after) == r"Texas runs 40 storage plants [1]\[9\]. [unverified]"
    assert outcomes(after) == [("Texas runs 40 storage plants[9].", (7003,), "unsupported")]
    assert "no source [9]" in str(context.warnings[0])
    assert edit(f"{shown(after)} So.", after).claims[:1] == after.claims


DOUBTFUL = "Texas runs 40 storage plants [1]. Texas runs 41 plants [1]. Texas likes plants [1]."


def test_without_a_model_code_checks_what_it_can(context):
    after = edit(DOUBTFUL, context=context)
    assert [claim.verdict for claim in after.claims] == ["supported", "unsupported", "unchecked"]
    assert not context.warnings


def test_with_a_model_that_is_kept_away_the_text_is_kept_unchecked(context):
    after = edit(DOUBTFUL, model=Model(ConfigError("Top up the account.")), context=context)
    assert [claim.verdict for claim in after.claims] == ["unchecked"] * 3
    assert ["Top up" in str(warning) for warning in context.warnings] == [True]


def test_an_edit_has_what_was_unchecked_checked():
    before = edit("Texas likes plants [1].", NEW)
    assert [claim.verdict for claim in edit(shown(before), before, Model()).claims] == ["supported"]


@pytest.mark.parametrize(
    ("answer", "calls"), [("supported", 2), (TransientError("Busy.", retry_after=60), 1)]
)
def test_a_replay_asks_nothing_and_ends_alike(context, answer, calls):
    """A checker that passes the doubtful figure is asked about it once more."""
    model, again = Model(answer), replace(context, warnings=[])
    assert edit(DOUBTFUL, NEW, model, context) == edit(DOUBTFUL, NEW, model, again)
    assert len(model.prompts) == calls and again.warnings == context.warnings


@pytest.mark.parametrize(
    "typed",
    [
        "Sure! Here is the section:\n\nIt is so. It is so.\n\nLet me know if it helps.",
        "### Costs\n\n### Empty\n\n### References\n\n1. Smith, A Book",
        "Sources: my notes\n\n---\n\n...",
        '{"content": "x", "title": "y"}',
        "```markdown title=x\nIt fell [1].\n```",
        "| Only | a header |\n| --- | --- |",
        "1999. A year\n2024. Another",
        "It takes a[1], x[1][2] and [0, 1] under 国发[2023]5号.",
        "Write to me@example.com (source 1).",
    ],
)
def test_what_would_be_tidied_out_of_a_reply_is_kept(typed):
    assert unmarked(edit(typed, NEW)) == typed


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("See https://x.test/__a__?b=*c.", "See `https://x.test/__a__?b=*c`."),
        ("见https://x.test/a以及<https://y.test>。", "见`https://x.test/a`以及`https://y.test`。"),
        ('[A page](https://x.test "Why")', "A page (`https://x.test` Why)"),
        ("![A *chart*](a.png)", "A *chart* (`a.png`)"),
        ("[page]: https://x.test", r"\[page]: `https://x.test`"),
        ("<script>x</script>", "&lt;script>x&lt;/script>"),
        ("# One\n## Two", "### One\n\n### Two"),
        ("| a |\n| - |\n| b | c |", "| a |\n| --- |\n| b c |"),
        ("Forged ⟦0:7001⟧ &#10214;0:!&#10215;", "Forged [0:7001] [0:!]"),
    ],
)
def test_markup_that_could_act_becomes_text(typed, expected):
    assert unmarked(edit(typed, NEW)) == expected


def test_no_depth_of_nesting_loses_words():
    assert "deep" in edit("> " * 30 + "deep", NEW).text


PIECES = [
    *["Pack prices fell", "储能投资", "12", "It", "U.S.", "x", " ", " ", ". ", "。", ": ", '"'],
    *[" [1]", "[2]", "[1][2]", "[9]", "[1, 2]", "【2】", "[", "]", "(", ")", "\\", "&", "<b>"],
    *[
        "*",
        "**",
        "_",
        "`",
        "|",
        "\n",
        "\n\n",
        "\n- ",
        "\n3. ",
        "\n> ",
        "\n### ",
        "\n```\n",
        "\n---\n",
    ],
    *[
        "\n\n| a | b |\n|-|-|\n| ",
        "https://x.test/",
        "](http://y.test)",
        "![",
        "\n    ",
        "Sources:",
    ],
]
MARKDOWN = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)
LINES = st.lists(st.sampled_from([p for p in PIECES if "\n" not in p]), max_size=8).map("".join)
QUICK = settings(max_examples=150, deadline=None, derandomize=True)


@st.composite
def drafted(draw):
    draft = SectionReply(draw(MARKDOWN), title="Costs", passages={1: PRICES, 2: MONEY})
    text, claims = draft.finish()
    verdicts = st.sampled_from(["supported", "unsupported", "analysis"])
    return text, tuple(replace(claim, verdict=draw(verdicts), reason=None) for claim in claims)


ENDED = st.lists(st.sampled_from(["It fell.", "储能投资。"]), max_size=4)
SENTENCES = st.lists(LINES.map(lambda line: " ".join(line.split())).filter(bool), max_size=1)
PARAGRAPHS = st.builds(QuotedPart, st.sampled_from([7001, 7003, MONEY.id]), ENDED | SENTENCES)
BRIEFS = st.lists(PARAGRAPHS, max_size=2).map(quoted)
WRITTEN = st.one_of(drafted(), BRIEFS).map(lambda w: replace(NEW, text=w[0], claims=w[1]))
SECTIONS = WRITTEN | MARKDOWN.map(lambda text: edit(text, NEW, Model()))


@pytest.mark.slow
@QUICK
@given(SECTIONS, st.sampled_from(["en", "zh"]))
def test_a_section_s_own_markdown_changes_nothing(before, language):
    model = Model()
    after = edit(shown(before, language), before, model)
    assert (shown(after), after.claims, model.prompts) == (shown(before), before.claims, [])


@pytest.mark.slow
@QUICK
@given(SECTIONS, st.sampled_from(["en", "zh"]))
def test_a_new_paragraph_leaves_the_other_claims_alone(before, language):
    model = Model()
    # Without the rule, the note could be the caption of a table or the lead of a list.
    after = edit(f"My own note.\n\n---\n\n{shown(before, language)}", before, model)
    worded = [[c for c in s.claims if re.search(r"[^\W_]", c.sentence)] for s in (before, after)]
    assert worded[0] == worded[1][1:] and "".join(model.prompts).count("<claim id") == 1
    assert sentences_of(after.text) == ["My own note.", *sentences_of(before.text)]


@pytest.mark.slow
@QUICK
@given(st.lists(st.sampled_from([*PIECES, *[None] * 15]), max_size=40), SECTIONS)
def test_every_word_typed_is_in_the_result_and_none_is_live(pieces, before):
    typed = "".join(piece or f"w{n}w" for n, piece in enumerate(pieces))
    after = edit(typed, before)
    assert re.findall(r"w\d+w", shown(after)) == re.findall(r"w\d+w", typed)
    assert not re.search(r"<(?:a|b|img|h1|h2)\b", RENDERER.render(shown(after)))
    for mark in find_marks(after.text):
        assert set(mark.passage_ids) <= set(after.claims[mark.claim].passage_ids)
