"""Text that a PDF stores in another order, or as other characters, than it shows."""

import pytest
from evidence.reading.pdf.pdf_files import cells, read
from hypothesis import given, settings
from hypothesis import strategies as st

from deep_research.evidence.reading.pdf.disguised_letters import restore_letters
from deep_research.evidence.reading.pdf.pieces import Look, Piece

HEBREW = '#set text(lang: "he")\n'


@pytest.mark.parametrize(
    ("start", "text"),
    [
        (HEBREW, "דמי הנמל הם 80 שקלים (12.5%) לחודש, לפי Port Authority בשנת 2024."),
        (HEBREW, " ".join(["דמי הנמל הם 1,280 שקלים לחודש."] * 8)),
        ("", "The old sign by the harbour says שלום עולם to 80 ships."),
    ],
)
def test_right_to_left_text_is_in_the_order_of_reading(start, text):
    assert [block.text for block in read(start + text)] == [text]


@settings(max_examples=15, deadline=None)
@given(st.lists(st.sampled_from(["נמל", "שקלים", "80", "1,200", "7.5%", "(חיפה)"]), max_size=8))
def test_words_and_figures_keep_their_order(words):
    text = " ".join(["דמי", *words, "לחודש"])
    assert [block.text for block in read(HEBREW + text)] == [text]


@pytest.mark.parametrize("stroke", ["none", "1pt"])
def test_a_right_to_left_table_starts_with_its_labels(stroke):
    rows = (("נמל", "2023", "2024"), ("חיפה", "−5.2%", "1,200"), ("אשדוד", "7", "300"))
    [table] = read(f"{HEBREW}#table(stroke: {stroke}, columns: (1fr,) * 3, {cells(rows)})")
    assert table.rows == rows


@pytest.mark.parametrize(
    ("stored", "shown"),
    [
        ("按照犌犅／犜，式中犿为质量", "按照GB／T，式中m为质量"),
        ("长５犿", "长５m"),
        ("犕犻狀犻犿狌犿", "Minimum"),
        ("牠牽著3犇的狀況", "牠牽著3犇的狀況"),
    ],
)
def test_letters_stored_as_rare_characters_are_restored(stored, shown):
    look = Look(10, False, "", 0, False, False)
    characters = [Piece(letter, look, 0, 10, 0, (0, 0)) for letter in stored]
    restore_letters(characters)
    assert "".join(found.text for found in characters) == shown
