"""Code is strict about quantities, and silent about numbers that only name something."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deep_research.prose import SectionReply, StoredText
from deep_research.research.checking.quantities import missing_quantities

SOURCE = "The plant in Germany runs Python 3.15. It made 410 pumps in 2021, in 2.5 hours each."


def entries(markdown):
    return StoredText(*SectionReply(markdown, title="", passages={}).finish()).entries


def missing(markdown):
    """The figures of the last sentence or row that the source lacks."""
    entry = entries(markdown)[-1]
    return [entry.text[f.start : f.end] for f in missing_quantities(entry, [SOURCE])]


@pytest.mark.parametrize(
    "text",
    [
        "It needs Python 3.13 or later.",
        "Stay on 3.14 for now.",
        "NumPy 2.1 and pandas 2.2.3 have wheels.",
        "Upgrade to version 7.4 first.",
        "请升级到版本7.4。",
        "See PEP 703, RFC 9110 and ISO 27001.",
        "It follows ISO 2022.",
        "Build it for abi3t, or else for 3.15t.",
        "It runs on Windows 11.",
        "Step 2: drain the tank.",
        "| Step | Task |\n|---|---|\n| 3 | Drain the tank |",
        "| Python 3.15 | Status |\n|---|---|\n| 3.12 | Supported |",
        "The area is `A = 4 * r^2 / 3` here.",
        "Pumps wear out (Smith et al., 2019, p. 214).",
        "Pumps wear out (Smith, 2019a: 214; Jones, 2020).",
        "见该书第214页。",
        "水泵会磨损（张三，2019）。",
    ],
)
def test_a_number_that_only_names_is_left_to_the_model(text):
    assert missing(text) == []


@pytest.mark.parametrize(
    ("text", "figure"),
    [
        ("It made 450 pumps.", "450"),
        ("It sold Germany 450 pumps.", "450"),
        ("About 450 were sold.", "450"),
        ("It sent Acme 4,500 of them.", "4,500"),
        ("A pump costs CHF 450.", "450"),
        ("It gave Germany 45%.", "45%"),
        ("Python 3.15 takes 3.5 hours.", "3.5"),
        ("Python 3.15 is 3.5 times as fast.", "3.5"),
        ("Python 3.15 takes 3.5 seconds to start.", "3.5"),
        ("It opened in Germany in 2019.", "2019"),
        ("It opened in March 2019.", "2019"),
        ("Sales peaked in Q3 2019.", "2019"),
        ("Sales peaked in FY 2019.", "2019"),
        ("Set `max_size = 64` first.", "64"),
        ("| Pumps | Site |\n|---|---|\n| 450 | Germany |", "450"),
        ("Output rose (Smith, 2019, 450 pumps).", "450"),
        ("工厂生产了450台水泵。", "450"),
        ("工厂为NASA 450台水泵做了检修。", "450"),
    ],
)
def test_a_quantity_that_the_source_lacks_is_still_caught(text, figure):
    assert any(figure in written for written in missing(text))


PIECES = [
    *("Python", "version", "版本", "PEP", "CHF", "Step", "C++", "pumps", "p.", "第", "页", "x"),
    *("3.15", "2019", "7", "1,200", "٣", "²", "-", "%", "$", " ", " ", ".", ":", ", ", " | "),
    *("(", ")", "（", "）", "`", "\\frac", "^", "=", "*", "\n", "\n| a | b |\n|---|---|\n| "),
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=20).map("".join)


@given(TEXTS, TEXTS)
def test_any_text_can_be_compared_with_any_source(markdown, source):
    for entry in entries(markdown):
        for figure in missing_quantities(entry, [source]):
            assert entry.text[figure.start : figure.end]
