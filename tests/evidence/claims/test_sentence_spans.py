from hypothesis import given, settings
from hypothesis import strategies as st

from deep_research.evidence.claims.sentence_spans import spans_of, with_context

TABLE = (
    "Sales, in millions.\n| Item | 2024 |\n|---|---|\n| Pumps. Big ones. | 12 |\n| Valves | 30 |"
)


def test_a_row_is_pointed_to_whole_and_brings_its_header_and_unit():
    unit, header, pumps, valves = spans = spans_of(TABLE)
    assert TABLE[slice(*pumps)] == "| Pumps. Big ones. | 12 |"
    assert with_context(TABLE, [valves]) == [unit, header, valves]
    assert with_context(TABLE, [unit]) == [unit] and with_context(TABLE, []) == []
    assert with_context(TABLE, spans[::-1]) == list(spans)


@settings(deadline=None, derandomize=True)
@given(st.lists(st.sampled_from([*"ab中1.。 |-\n\r”", "It is. ", "\n| a |"])).map("".join))
def test_every_word_of_a_passage_can_be_pointed_to_once(text):
    spans = spans_of(text)
    pointed = "".join(text[start:end] for start, end in spans)
    assert list(filter(str.isalnum, pointed)) == list(filter(str.isalnum, text))
    assert all(span in with_context(text, [span]) for span in spans)
