"""A checker's formula bears a figure out only if it is arithmetic on what the sources say."""

import operator
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from deep_research.evidence.claims.figures import find_figures
from deep_research.evidence.claims.formulas import FormulaError, formulas_in, work_out

SALES = "Sales, in millions of dollars.\n| Item | 2023 | 2024 |\n| Sales | 1,146.2 | 1,452.4 |"
QUICK = settings(deadline=None, derandomize=True)
AMOUNTS = st.integers(1, 99_999).map(lambda n: Decimal(f"{n}.37"))
OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}


def gives(formula, stated, passage=SALES):
    [figure] = find_figures(stated)
    return work_out(formula, [passage]).gives(figure)


def refusal(formula, passage=SALES):
    with pytest.raises(FormulaError) as caught:
        work_out(formula, [passage])
    return caught.value.message.id


@pytest.mark.parametrize(
    ("formula", "right", "wrong"),
    [
        ("(1452.4 - 1146.2) / 1146.2", "26.7%", "26.8%"),
        ("(1,452.4 − 1,146.2) ÷ 1,146.2 × 100", "27%", "26%"),
        ("1452.4 / 1146.2 - 1", "about 27%", "about 37%"),
        ("1146.2 - 1452.4", "$306.2 million", "$306.2 billion"),
        ("1452.4 - 1146.2", "3.06亿美元", "30.6亿美元"),
        ("($1452.4 + $1146.2) / 1000", "$2.6 billion", "$2.6 million"),
        ("(1452.4 + 1146.2) * 0.001", "$2.6 billion", "$2.6 million"),
        ("1452.4 * 0.01", "14.5亿美元", "$14.5 million"),
        ("[1452.4 + 1146.2] / 2", "1,299.3", "1,299.4"),
        ("(1452.4 / 1146.2) ^ (1 / 2) - 1", "12.6%", "13.4%"),
    ],
)
def test_the_value_must_be_the_figure_at_its_rounding_and_in_its_unit(formula, right, wrong):
    [formula] = formulas_in(formula)
    assert gives(formula, right) and not gives(formula, wrong)


@pytest.mark.parametrize(
    ("formula", "stated", "passage"),
    [
        ("52000 / 18", "2,900", "Repay 52,000 in 18 months."),
        ("3 * 12", "36 months", "It lasts 3 years."),
        ("60 * 8 * 10^3 / 86400", "5.6", "It writes 60 GB a day."),
        ("5 * 8760", "43,800", "It draws 5 kW all year."),
        ("(8 / 5 - 1) * 100", "60%", "From 5 plants to 8 plants."),
        ("450 / 10", "$45 million", "It spent $450 million on 10 plants."),
        ("450 * 20%", "90", "Of 450 firms, 20% closed."),
        ("(450 - 450) / 450", "0%", "It was 450, and is still 450."),
    ],
)
def test_small_round_and_equal_operands_count_where_a_passage_has_them(formula, stated, passage):
    assert gives(formula, stated, passage)


@pytest.mark.parametrize(
    ("formula", "right", "wrong", "passage"),
    [
        ("60 * 1000 * 8 / (24 * 60 * 60)", "5.6 Mbit/s", "5.6 Gbit/s", "It writes 60 GB a day."),
        ("60 * 1000 * 8 / 86400 * 10", "56 Mbit/s", "56 Gbit/s", "It writes 60 GB a day."),
        ("60 * 1000 / 86400", "0.7 MB/s", "0.7 GB/s", "It writes 60 GB a day."),
        ("40 * 8 * 1000 / 3600", "约合 90 Mbps", "约合 90 Gbps", "仓库有 40 GB。"),
        ("3 * 1000 / 24", "125 kW", "125 MW", "It uses 3 MWh a day."),
    ],
)
def test_a_prefix_may_be_changed_at_any_step(formula, right, wrong, passage):
    assert gives(formula, right, passage) and not gives(formula, wrong, passage)


def test_several_formulas_are_shown_without_the_results_that_the_checker_adds():
    assert formulas_in("growth = 5 / 4 = 1.3； 7 - 2 ≈ 9; -36.7; ") == ["5 / 4", "7 - 2"]
    assert str(work_out("1452.4 / 1146.2", [SALES])) == "1452.4 / 1146.2 = 1.2671"


@pytest.mark.parametrize(
    "formula", ["abs(1146.2)", "1146.2 // 2", "1146.2 * 1e3", "(1146.2", "(1146.2)(2)", "...", ""]
)
def test_only_arithmetic_is_done(formula):
    assert refusal(formula) == "claim_formula_invalid"


def combined(parts):
    (left, first), sign, (right, second) = parts
    assume(second or sign != "/")
    return f"({left} {sign} {right})", OPERATORS[sign](first, second)


SUMS = st.recursive(
    st.sampled_from(["1146.2", "1452.4", "7"]).map(lambda text: (text, Fraction(text))),
    lambda inner: st.tuples(inner, st.sampled_from(list(OPERATORS)), inner).map(combined),
    max_leaves=6,
)


@QUICK
@given(SUMS)
def test_the_value_is_that_of_exact_arithmetic(expression):
    formula, value = expression
    result = work_out(f"{formula} + 83.37", [SALES, "Costs were 83.37."])
    assert float(result.value) == pytest.approx(float(value) + 83.37)


@QUICK
@given(st.lists(st.sampled_from([*"019.,+-*/^()%[] e_٣²", "1146.2", "**", "9" * 60]), max_size=30))
def test_any_text_has_a_finite_value_or_a_reason(pieces):
    for formula in ["".join(pieces), *formulas_in("".join(pieces))]:
        with suppress(FormulaError):
            result = work_out(formula, [SALES])
            assert result.value.is_finite() and str(result).startswith(formula)


@QUICK
@given(st.integers(101, 10**50), st.integers(3, 300), st.sampled_from(["^", "**"]))
def test_a_huge_power_is_refused(power, height, sign):
    tower = sign.join(["1146.2", *["9"] * height])
    nested = "(" * height + "1146.2" + f"{sign}12)" * height
    for formula in (f"1146.2{sign}{power}", f"1146.2{sign}-{power}", tower, nested):
        assert refusal(formula) == "claim_formula_invalid"


@QUICK
@given(SUMS, st.sampled_from(["{0} / 0", "{0} / ({0} - {0})", "{0} * 0^-1", "{0} + 0/0"]))
def test_division_by_zero_is_refused(expression, form):
    assert refusal(form.format(expression[0])) == "claim_formula_invalid"


@QUICK
@given(AMOUNTS, st.sampled_from(list(OPERATORS)))
def test_an_operand_that_no_source_has_is_refused(amount, sign):
    formula = f"1452.4 {sign} {amount}"
    assert refusal(formula) == "claim_operands_missing"
    assert work_out(formula, [SALES, f"We sold {amount:,}."]).value.is_finite()


@QUICK
@given(AMOUNTS, st.sampled_from(["{}", "-{}", "{}%", "{0} = {0}", "{} * 1", "{} + 1146.2 * 0"]))
def test_a_formula_that_only_restates_its_result_bears_nothing_out(amount, form):
    for formula in formulas_in(form.format(amount)):
        assert refusal(formula) == "claim_operands_missing"


@QUICK
@given(st.integers(2, 9), st.integers(2, 9))
def test_a_result_spelled_in_constants_bears_nothing_out(whole, tenths):
    assume(whole != tenths)
    spelled = f"12 * {whole} + {tenths} / 10"
    assert refusal(spelled) == refusal(spelled, "It has 12 plants.") == "claim_operands_missing"
    for idle in ("1146.2 * 0", "1146.2 - 1146.2", "1452.4 / 1452.4"):
        assert refusal(f"{idle} + {spelled}") == "claim_formula_idle"


@pytest.mark.parametrize(
    ("formula", "right", "wrong"),
    [
        ("45.2 - 40.1", "5.1 percentage points", "5.1%"),
        ("(45.2% - 40.1%)", "5.1个百分点", "5.1%"),
        ("100 - 45.2", "54.8%", "55.8%"),
        ("(45.2 - 40.1) / 100", "5.1%", "6.1%"),
        ("45.2 + 40.1", "85.3%", "86.3%"),
        ("(45.2 - 40.1) / 40.1", "12.7%", "5.1%"),
    ],
)
def test_the_difference_of_two_percentages_is_in_points(formula, right, wrong):
    result = work_out(formula, ["It rose from 40.1% to 45.2%, out of 100%."])
    assert result.gives(*find_figures(right)) and not result.gives(*find_figures(wrong))
