"""A date that a sentence works out is compared as a date."""

from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deep_research.evidence.claims.date_arithmetic import work_out_date
from deep_research.evidence.claims.figures import find_figures
from deep_research.evidence.claims.formulas import FormulaError

SOURCE = (
    "It came out in October 2026, and has fixes for 18 months. The firm dates from 1998. "
    "Bids opened on 31 January 2024 for 45 days, and the lease began on 29 February 2020."
)


def gives(formula, date):
    [figure] = find_figures(f"That is in {date}.")
    return work_out_date(formula, [SOURCE], [figure]).gives(figure)


@pytest.mark.parametrize(
    ("formula", "right", "wrong"),
    [
        ("2026 + 2", "October 2028", "November 2028"),
        ("2026 + 2", "2028", "2029"),
        ("2026-10 + 18 months", "April 2028", "April 2027"),
        ("2026-10 + 18 months", "2028年4月", "2028年3月"),
        ("2026-10 - 10 months", "December 2025", "December 2026"),
        ("1998 + 10 years", "2008", "March 2008"),
        ("2024-01-31 + 1 month", "29 February 2024", "28 February 2024"),
        ("2024-01-31 + 45 days", "16 March 2024", "17 March 2024"),
        ("2024-01-31 + 2 weeks", "14 February 2024", "2 February 2024"),
        ("2020-02-29 + 12 months", "28 February 2021", "1 March 2021"),
        ("2020-02-29 + 1 year", "28 February 2021", "1 March 2021"),
    ],
)
def test_only_the_right_date_passes(formula, right, wrong):
    assert gives(formula, right) and not gives(formula, wrong)


def test_the_working_is_written_as_a_date():
    assert str(work_out_date("2026 + 2", [SOURCE], find_figures("in 2028"))) == "2026 + 2 = 2028-10"


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("2025-10 + 18 months", "claim_operands_missing"),
        ("2026-11 + 18 months", "claim_operands_missing"),
        ("2026-10 + 30 months", "claim_operands_missing"),
        ("1998 + 18 months", "claim_formula_invalid"),
        ("2026-10 + 45 days", "claim_formula_invalid"),
    ],
)
def test_a_start_or_a_length_that_the_source_lacks_is_a_fault(formula, message):
    with pytest.raises(FormulaError) as raised:
        gives(formula, "April 2028")
    assert raised.value.message.id == message


@pytest.mark.parametrize(
    ("formula", "sentence"),
    [
        ("2026 + 2", "That makes 2,028 pumps."),
        ("1500 + 20", "In 2028 it makes 1,520."),
        ("2026 - 1998", "In 2026 it was 28 years old."),
        ("2026-10", "That is October 2026."),
    ],
)
def test_other_arithmetic_is_left_alone(formula, sentence):
    assert work_out_date(formula, [SOURCE], find_figures(sentence)) is None


DATES = st.sampled_from(
    ["0000", "0001-01-01", "9999-12-31", "2026", "2026-10", "2026-13", "2023-02-30", "２０２６"]
)
WRITTEN = DATES | st.sampled_from(["March 5", "Q3 2026", "2026年2月30日", "the 1990s", "2026/27"])


@pytest.mark.slow
@given(
    DATES,
    st.sampled_from(["+", "-", " + ", " - "]),
    st.integers(0, 999),
    st.sampled_from(["", " years", " month", " weeks", " days"]),
    WRITTEN,
    WRITTEN,
)
def test_no_formula_raises_anything_but_a_fault_of_its_own(start, sign, count, unit, other, date):
    source, stated = f"On {start}, in {other}, for {count} days.", find_figures(f"in {date}")
    with suppress(FormulaError):
        result = work_out_date(f"{start}{sign}{count}{unit}", [source], stated)
        assert result is None or (str(result) and {*map(result.gives, stated)} <= {True, False})
