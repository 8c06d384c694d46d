from deep_research.core.records import Claim, Section
from deep_research.prose import StoredText, sentences_of
from deep_research.prose.marks import brackets
from deep_research.prose.stored import shown


def flagged(text, *claims):
    return shown(
        Section(1, "", text=text, claims=claims),
        lambda ids, _: brackets(ids),
        lambda c: f" <{c.verdict}>",
    )


def test_a_stored_text_as_plain_sentences():
    text = (
        "It **fell** ⟦0:1,2⟧. Sure? ⟦1:1⟧⟦1:!⟧ 成本下降⟦2:1⟧。⟦2:!⟧见 \\[9\\]。\n\n### Empty\n\n"
        "- One\n  - `a[0]` &lt;b>\n\n> Said.\n\n| A | B |\n| - | - |\n| x | 4 ⟦3:2⟧ |\n\n"
        "```sh\nls\n  pwd\n```\n\nSources: none"
    )
    assert sentences_of(text) == [
        *["It fell.", "Sure?", "成本下降。", "见 [9]。", "Empty", "One", "a[0] <b>", "Said."],
        *["A | B", "x | 4", "ls\n  pwd", "Sources: none"],
    ]


def test_text_of_the_first_release_is_flagged_where_it_had_no_mark():
    text = "Plain. True ⟦0:1⟧. Odd.⟦1:!⟧ It is 5. Maybe ⟦3:2⟧.\n\n| A |\n| --- |\n| 4 ⟦4:1⟧ |"
    claims = [
        Claim("True.", (1,), "supported"),
        Claim("Odd.", (), "unsupported"),
        Claim("It is 5.", (), "unchecked"),
        Claim("Maybe.", (2,), "unchecked"),
        Claim("4", (1,), "unchecked"),
    ]
    assert flagged(text, *claims) == (
        "Plain. True [1]. Odd. <unsupported> It is 5. <unchecked> Maybe [2]. <unchecked>\n\n"
        "| A |\n| --- |\n| 4 [1] <unchecked> |"
    )


def test_a_claim_of_several_sentences_stays_one():
    claim = Claim("One. Two. Three.", (1,), "unsupported")
    entries = StoredText("Before. One. Two ⟦0:1⟧. Three.⟦0:!⟧ After.", [claim]).entries
    assert [(e.text, e.claim) for e in entries] == [
        ("Before.", None),
        (claim.sentence, claim),
        ("After.", None),
    ]


def test_quoted_notes_without_a_full_stop_keep_their_own_claims():
    text = "Rent is due ⟦0:1⟧ The key was lost ⟦1:2⟧"
    claims = [Claim("Rent is due", (1,), "supported"), Claim("The key was lost", (2,), "supported")]
    assert [entry.claim for entry in StoredText(text, claims).entries] == claims
    assert flagged(text, *claims) == "Rent is due [1] The key was lost [2]"


def test_a_paragraph_that_states_a_scale_governs_the_table_above_it():
    text = "| a | b |\n|---|---|\n| c | 3 |\n\nAmounts are in millions. They are unaudited."
    assert StoredText(text).entries[1].scope[0].text == "Amounts are in millions."
