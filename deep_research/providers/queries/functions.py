"""Says what a function's result is made of, given what its arguments are made of."""

import re
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

from deep_research.evidence.claims import has_figure
from deep_research.providers.queries.values import (
    FLAG,
    OF_A_COUNT,
    OF_A_RATIO,
    OPERATIONS,
    Value,
    any_of,
    calculate,
    power,
    renewed,
    samples_for,
    typed,
)


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


COUNTS = _names("count count_star count_if countif approx_count_distinct")
RANKS = _names("row_number rank dense_rank rank_dense percent_rank cume_dist ntile")
_SUMS = _names("sum fsum kahan_sum sumkahan")
_AVERAGES = _names("avg mean favg")
_TESTS = _names(
    "~~ !~~ ~~* !~~* contains starts_with prefix ends_with suffix regexp_matches regexp_full_match"
    " isnan isinf isfinite bool_and bool_or"
)
_PICKS = _names(
    "min max first last any_value arbitrary mode first_value last_value nth_value quantile"
    " quantile_disc arg_max arg_min argmax argmin max_by min_by"
)
"""These give their first argument, as it is in some row."""
_KEEP_THE_UNIT = _names(
    "round round_even trunc floor ceil ceiling abs median quantile_cont approx_quantile"
)
_CUT_TEXT = _names(
    "substr substring left right split_part string_split regexp_extract trim ltrim rtrim strptime"
    " try_strptime make_date"
)
"""In these and in those that keep the unit, only the first argument goes into the result."""
_REPLACE_TEXT = _names("replace regexp_replace")
_GIVE_RATIOS = _names("exp product corr")
_GIVE_PERIODS = _names("date_part datepart date_diff datediff year month day quarter")
_READ_AS_NUMBER = re.compile(r"(?i)[-+\s\d.,_:/a-fxt]*\d[-+\s\d.,_:/a-fxt]*")


def result_of(name: str, arguments: Sequence[Value], identity: str) -> Value:
    """Return what a call gives. `identity` tells it from calls on other rows or settings."""
    first = arguments[0] if arguments else Value()
    if name in OPERATIONS and len(arguments) == 2:
        return calculate(name, *arguments)
    if name in ("+", "-"):
        return calculate("*", first, Value(numbers=frozenset({Fraction(f"{name}1")})))
    if name in ("pow", "power", "**", "^") and len(arguments) == 2:
        return power(*arguments)
    if name in _TESTS:
        return FLAG
    if name == "sign":
        return replace(FLAG, fault=first.fault)
    if name == "nullif":
        return first
    if name in _PICKS:
        return renewed(first, identity)
    if name in ("lag", "lead"):
        return renewed(either([first, *arguments[2:]]), identity)
    if name in ("ifnull", "greatest", "least"):
        return either(arguments)
    if name == "if":
        return either(arguments[1:], is_chosen=first.depends_on_cells)
    if name in _SUMS | _AVERAGES and _is_tally(first):
        return Value(samples_for(identity), offsets=OF_A_COUNT if name in _SUMS else OF_A_RATIO)
    if name in _KEEP_THE_UNIT | _CUT_TEXT:
        arguments = arguments[:1]
    if name in _REPLACE_TEXT:
        arguments = [first, *arguments[2:3]]
    return _worked_out(name, arguments, identity)


def either(choices: Sequence[Value], is_chosen: bool = False) -> Value:
    """Return what CASE or COALESCE gives. A zero may stand in for a value of the cells."""
    value = any_of(choices)
    if (value.samples or value.numbers) and any(map(_READ_AS_NUMBER.fullmatch, value.labels)):
        return Value(fault="it mixes values with a figure that was typed as text")
    if value.samples:
        return replace(value, numbers=value.numbers - {0})
    return replace(value, is_chosen=is_chosen or any(choice.is_chosen for choice in choices))


def converted(value: Value) -> Value:
    """Return what a cast gives, which may turn a label into a number."""
    return _typed_text(value) or value


def _is_tally(value: Value) -> bool:
    """Tell whether a value only marks rows, so that its sum is a count and its average a share."""
    is_plain = value.is_chosen and not (value.fault or value.labels or value.samples)
    return is_plain and value.numbers <= {-1, 0, 1, 100}


def _typed_text(value: Value) -> Value | None:
    """Return a fault if the value may be a label with a figure, which can't be masked once changed."""
    for label in sorted(value.labels):
        if has_figure(label) or any(character.isdigit() for character in label):
            return Value(fault=f"the text '{label}' was typed into it, and is from no cell")
    return None


def _worked_out(name: str, arguments: Sequence[Value], identity: str) -> Value:
    """Allow any other function, as long as it is given cells and no typed figure."""
    given = any_of(arguments)
    if given.fault:
        return given
    if given.numbers:
        return typed(given.numbers)
    if fault := _typed_text(given):
        return fault
    if not any(argument.depends_on_cells for argument in arguments):
        return Value(fault="it is worked out from no cell")
    offsets = frozenset() if name in _SUMS else given.offsets
    if name in _GIVE_RATIOS | _GIVE_PERIODS:
        offsets = OF_A_RATIO if name in _GIVE_RATIOS else OF_A_COUNT
    keeps_unit = name in _SUMS | _AVERAGES | _KEEP_THE_UNIT
    unit = given.unit if keeps_unit else ""
    dimension = given.dimension if keeps_unit else given.dimension._replace(power=None)
    samples = samples_for(identity, [argument.samples for argument in arguments])
    return Value(samples, offsets=offsets, unit=unit, dimension=dimension)
