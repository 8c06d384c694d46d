"""Formulas keep their dollar signs through writing, storing and editing, and prices stay prices."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deep_research.core.records import Section
from deep_research.prose.atoms import Atom, characters, trim, write_atoms
from deep_research.prose.escaping import escape_markdown
from deep_research.prose.model_reply import SectionReply
from deep_research.prose.stored import StoredText, shown
from deep_research.prose.user_text import TypedText


def written(reply):
    text, claims = SectionReply(reply, title="Losses", passages={}).finish()
    return Section(1, "Losses", text=text, claims=claims)


def markdown(section):
    return shown(section, lambda ids, claim: "", lambda claim: "")


def formulas_in(text):
    atoms = [atom for entry in StoredText(text).entries for cell in entry.cells for atom in cell]
    return [atom.text for atom in atoms if atom.kind in ("formula", "display")]


@pytest.mark.parametrize(
    ("text", "formulas"),
    [
        ("The loss is $P = I^2 R$, for a current $I$.", ["P = I^2 R", "I"]),
        (
            r"其中$\text{毛利率} = \frac{毛利}{收入}$，单价$5。",
            [r"\text{毛利率} = \frac{毛利}{收入}"],
        ),
        ("其中$利润 = 收入 - 成本$。", ["利润 = 收入 - 成本"]),
        ("It takes $O(n)$ steps, at $5 each, and emits CO$_2$.", ["O(n)", "_2"]),
        (r"It costs $\$5 \times n$ in all.", [r"\$5 \times n"]),
        ("So:\n\n$$a_1 * b_2 * c_3$$\n\nThat is all.", ["a_1 * b_2 * c_3"]),
        ("| Name | Size |\n| --- | --- |\n| Norm | $\\|x\\|_2$ |", ["|x|_2"]),
        ("It rose from $5 to $10, or by $3-$4.", []),
        ("It costs US$5, HK$39 or 4$/5$.", []),
        ("It is $5 for plan_a, and 10$ for the other.", []),
        ("基础版$5，专业版$10，企业版为20$。", []),
        ("成本=$5，售价=$ 10。", []),
        ("Set $HOME/$USER, and A=$B_C$D too.", []),
        ("Meals cost $$ - $$ here.", []),
        (r"Type \$x\$ to get it.", []),
    ],
)
def test_markdown_comes_back_as_it_was_written(text, formulas):
    section = written(text)
    assert formulas_in(section.text) == formulas
    assert markdown(section) == text
    edited = TypedText(text, section, {})
    assert not edited.changed and edited.stored()[0] == section.text


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (r"It is \( a \) or $ b^2 $.", "It is $a$ or $b^2$."),
        (r"So \[ a = b \] holds.", "So $$a = b$$ holds."),
        (r"It is \(\times\)3 now.", r"It is \(\times\)3 now."),
    ],
)
def test_other_delimiters_become_dollar_signs_where_those_read_the_same(reply, expected):
    assert markdown(written(reply)) == expected


def test_a_quoted_source_has_no_formulas():
    assert formulas_in(escape_markdown("Pay $x_1$ or $$y$$ now.")) == []


def test_prices_that_the_first_release_stored_keep_the_citation_between_them():
    [entry] = StoredText("From $a=1 ⟦0:7⟧ to b=2$.⟦0:!⟧").entries
    assert entry.cited == (7,) and entry.text == "From $a=1 to b=2$."


WORDS = st.sampled_from(["$", "$$", "5", "x", " ", "=", "^", "元", "US", "\\", "(", ")", "]"])
FORMULAS = st.sampled_from(["x", "a_1 * b", "利润", r"\$5", "2", r"\alpha"])
PIECES = WORDS.map(characters) | FORMULAS.map(lambda latex: [Atom(latex, kind="formula")])


@given(st.lists(PIECES, max_size=8))
def test_any_mix_of_formulas_and_dollar_signs_is_read_back(pieces):
    atoms = trim([*characters("So "), *(atom for piece in pieces for atom in piece)])
    [entry] = StoredText(write_atoms(atoms)).entries
    assert entry.cells == [atoms]
