import json

import pytest

from deep_research.core.records import Usage
from deep_research.providers.interfaces import Reply
from deep_research.research.replies import json_in

SENTENCE = r"So $\beta = \frac{a}{b} \times \rho \neq \eta \cdot 100\%$ holds."


def read(text):
    return json_in(Reply(text, False, Usage()), "text")["text"]


@pytest.mark.parametrize("written", [json.dumps(SENTENCE), f'"{SENTENCE}"'])
def test_a_formula_survives_whether_or_not_its_backslashes_are_doubled(written):
    assert read(f'{{"text": {written}}}') == SENTENCE


def test_a_line_break_between_dollar_signs_stays_one():
    text = "From $5\nup to $6.\n$$\nx = 1\n$$"
    assert read(json.dumps({"text": text})) == text
