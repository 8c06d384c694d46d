"""A passage makes sense alone."""

import pytest

from deep_research.evidence import Document
from deep_research.evidence.document import Block, text_of
from deep_research.evidence.passage_splitting import split_passages
from deep_research.evidence.passages import MAX_PASSAGE_TOKENS
from deep_research.evidence.text import count_tokens


def passages(*blocks, **fields):
    return split_passages(Document("u", "t", text_of(blocks), blocks=blocks, **fields))


def holding(found, words):
    [passage] = [passage for passage in found if words in passage.text]
    return passage


def test_every_piece_of_a_definition_has_its_term():
    long = Block(
        "paragraph", " ".join(f"It has effect number {n}." for n in range(200)), term="fsync"
    )
    found = passages(
        Block("paragraph", "Settings follow."), long, Block("paragraph", "On.", term="jit")
    )
    assert holding(found, "number 199.").text.startswith("fsync\n")
    assert holding(found, "On.").text == "jit\nOn."


def test_long_code_is_cut_between_lines():
    lines = [f"    total[{n}] = price * 2. + rest" for n in range(300)]
    found = passages(Block("code", "\n".join(lines)))
    assert [line for p in found for line in p.text.split("\n")[1:-1]] == lines and len(found) > 1


@pytest.mark.parametrize(("numbers", "listed"), [((1, 3, 4, 8), False), ((10, 20, 30, 40), True)])
@pytest.mark.parametrize("as_table", [True, False])
def test_a_contents_page_is_no_passage_but_a_price_list_is(numbers, listed, as_table):
    names = ("Basic", "Plus", "Team", "Campus")
    rows = tuple(zip(names, map(str, numbers), strict=True))
    lines = [Block("paragraph", " .... ".join(row), page=1) for row in rows]
    blocks = [Block("paragraph", "Plans", page=1)]
    blocks += [Block("table", page=1, rows=rows)] if as_table else lines
    for name, page in zip(names, (3, 5, 6, 10), strict=True):
        blocks += [Block("heading", name, 1, page), Block("paragraph", "A plan.", page=page)]
    assert [p.page for p in passages(*blocks)] == [1] * listed + [3, 5, 6, 10]


def test_a_printed_heading_with_nothing_under_it_opens_the_next_one_s_text():
    [passage] = passages(
        Block("heading", "4. Research", 3, 14),
        Block("heading", "(1). Spending", 3, 14),
        Block("paragraph", "It rose.", page=14),
    )
    assert (passage.heading, passage.text) == ("(1). Spending", "4. Research\n\nIt rose.")


LONG = " ".join(f"Sentence number {n} is about the tides of the sea." for n in range(200))


def test_passages_are_whole_verbatim_sentences():
    passages = split_passages(Document("u", "T", LONG, date="2025-01-02", site="s"))
    assert len(passages) > 5 and " ".join(p.text for p in passages) == LONG
    assert all(p.text.startswith("Sentence") and p.text.endswith("sea.") for p in passages)
    assert {(p.url, p.title, p.date, p.site) for p in passages} == {("u", "T", "2025-01-02", "s")}


def test_passages_keep_to_their_heading_and_keep_their_lines():
    text = "Start.\n\n# A\n\nOne.\n\n- Two.\n\n## B\n```\n# comment\n```\n# C\nThree."
    assert [(p.parent, p.heading, p.text) for p in split_passages(Document("u", "", text))] == [
        ("", "", "Start."),
        ("", "A", "One.\n\n- Two."),
        ("A", "B", "```\n# comment\n```"),
        ("", "C", "Three."),
    ]


@pytest.mark.parametrize(
    "text", ["word " * 5000, "x" * 9000, "储" * 3000, "# " + "a b " * 900, "Hi"]
)
def test_any_text_is_cut_to_size_and_none_is_lost(text):
    passages = split_passages(Document("u", "", text))
    assert max(count_tokens(p.text) for p in passages) <= MAX_PASSAGE_TOKENS
    assert "".join("".join(p.text for p in passages).split()) == "".join(text.split())


def test_a_slide_keeps_to_its_own_title_even_if_that_is_all_it_says():
    blocks = (
        Block("heading", "Sales rose 40%", 1, page=1),
        Block("heading", "Costs", 1, page=2),
        Block("paragraph", "Rent doubled.", page=2),
        Block("paragraph", "Thank you.", page=3),
    )
    passages = split_passages(Document("u", "", text_of(blocks), blocks=blocks, page_kind="slide"))
    assert [(p.page, p.heading, p.text) for p in passages] == [
        (1, "Sales rose 40%", "Sales rose 40%"),
        (2, "Costs", "Rent doubled."),
        (3, "", "Thank you."),
    ]


def test_a_heading_with_nothing_under_it_is_not_lost():
    passages = split_passages(Document("u", "", "# Prices fell 9%\n# Outlook\n## Asia\nFlat."))
    assert [p.text for p in passages] == ["Prices fell 9%", "Flat."]


def test_a_name_in_plain_text_stays_with_its_description():
    settings = [
        (
            f"setting_{n} (boolean)",
            f"It switches feature {n} on. " + "That has its costs. " * (n + 9),
        )
        for n in range(20)
    ]
    text = "\n\n".join(part for setting in settings for part in setting)
    found = split_passages(Document("https://example.org/", "Settings", text))
    for n, (name, _) in enumerate(settings):
        assert any(f"{name}\n\nIt switches feature {n} on." in passage.text for passage in found)
    assert all(count_tokens(passage.text) <= MAX_PASSAGE_TOKENS for passage in found)
