"""A brief on a large table says what it holds, and quotes only rows that were asked for."""

from types import SimpleNamespace

import pytest

from deep_research.evidence import PassageIndex
from deep_research.evidence.reading import read_document
from deep_research.providers.reader_pool import carry_on
from deep_research.research.extractive import (
    gather_brief,
    plan_brief,
    quoted,
    with_profiles,
    write_brief,
)
from deep_research.research.passage_ranking import as_saved

SALES = [1000 + n * 7919 % 5003 for n in range(300)]
LINES = [
    f"{n + 1},Shop{n},{'North' if n % 2 else 'South'},{2015 + n % 10},{n % 40}%,{sales}"
    for n, sales in enumerate(SALES)
]


@pytest.fixture(scope="module")
def sheet():
    text = "\n".join(["Key,Shop,Region,Opened,Returns,Sales", *LINES])
    return read_document(text.encode(), "file:///shops.csv")


def gathered(topic, sheet):
    index = PassageIndex([sheet])
    [section] = plan_brief(topic, "en", index).sections
    return as_saved(gather_brief(topic, section, index), {sheet.url: "s"})


@pytest.mark.parametrize("topic", ["Summarize this", "Sales by region", "Sales in the North"])
def test_no_rows_are_quoted_at_random(sheet, topic):
    [passage] = gathered(topic, sheet)
    assert passage.text.endswith("| Key | Shop | Region | Opened | Returns | Sales |")


def test_a_row_that_is_asked_for_keeps_its_number(sheet):
    [passage] = gathered("What were the sales of Shop217?", sheet)
    assert passage.rows == "218 of 300" and passage.text.endswith(f"| {SALES[217]} |")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("language", "size"),
    [("en", "The table has 300 rows and 6 columns."), ("zh", "该表有 300 行、6 列。")],
)
def test_only_amounts_are_added_up(sheet, language, size):
    journal = SimpleNamespace(get={}.get, put={}.__setitem__, before_call=carry_on)
    context = SimpleNamespace(journal=journal, report=SimpleNamespace(language=language))
    [profile] = with_profiles(context, gathered("Sales", sheet), [sheet])
    _, claims = quoted(write_brief([profile], [], language))
    assert [claim.sentence for claim in claims] == [
        size,
        "Key | 1 | 300 |  | ",
        "Shop |  |  |  | 300",
        "Region |  |  |  | 2",
        "Opened | 2015 | 2024 |  | ",
        "Returns (%) | 0 | 39 |  | ",
        f"Sales | {min(SALES):,} | {max(SALES):,} | {sum(SALES):,} | ",
    ]
    assert {(claim.verdict, claim.passage_ids) for claim in claims} == {
        ("supported", (profile.id,))
    }
