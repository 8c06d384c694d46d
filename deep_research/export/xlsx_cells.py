"""Turns a column of a report's table into a spreadsheet's numbers and dates.

A cell that could mean two things stays text, since a wrong number would be summed unnoticed.
"""

import re
from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from typing import NamedTuple

from deep_research.evidence.currencies import CURRENCY
from deep_research.evidence.tables.cells import Reading, read_date, read_number
from deep_research.export.chart_cells import amount_in, in_own_terms, without_outcome
from deep_research.export.charts import unit_in

MOST_DIGITS = 15
"""A spreadsheet keeps no more digits than this, so a longer number is an identifier."""


class TypedCell(NamedTuple):
    value: str | int | Decimal | date
    number_format: str = "General"


def typed_column(
    texts: Sequence[str], decimal_comma: bool, is_first: bool, header: str = ""
) -> list[TypedCell]:
    """Read `1.450` as the language writes it, unless the column has numbers written otherwise."""
    readings = [in_own_terms(_read(text), decimal_comma) for text in texts]
    is_mixed = any(reading and not reading.usual for reading in readings)
    smallest = _smallest_units({reading.unit for reading in readings if reading})
    cells = []
    for text, reading in zip(texts, readings, strict=True):
        digits = _digits(reading, is_mixed, decimal_comma) if reading else ""
        # The first column names its rows, where 3.10 is a version and 5G is a network.
        is_name = is_first and not (text.isascii() and text.isdigit())
        # Under `($ million)`, the whole value of `1.2 billion` would be a million times too much.
        is_off_scale = _has_scale(f"1 {unit_in(header)}") and _has_scale(text)
        if reading and digits and not (is_name or is_off_scale or _would_change(text, digits)):
            unit, power = smallest.get(reading.unit, (reading.unit, 0))
            cells.append(_number(text, f"{Decimal(digits).scaleb(power):f}", unit))
        else:
            cells.append(_date(text) or TypedCell(text))
    return cells


def _read(text: str) -> Reading | None:
    bare, is_loss = without_outcome(text)
    reading = read_number(bare)
    if not (reading and is_loss):
        return reading
    usual, other = (n and f"-{n.lstrip('-')}" for n in (reading.usual, reading.other))
    return Reading(usual, other, reading.unit)


def _has_scale(text: str) -> bool:
    amount = amount_in(" ".join(re.sub(CURRENCY, "", text).split()))
    return bool(amount and amount.power)


def _smallest_units(units: set[str]) -> dict[str, tuple[str, int]]:
    """Give each unit the column's smallest of its kind, and the power of ten between the two.

    Otherwise `2 W` would sort before `500 mW`, and their sum would be 502.
    """
    ones = {
        unit: one for unit in sorted(units) if unit.isalpha() and (one := amount_in(f"1 {unit}"))
    }
    smallest = {}
    for unit, one in ones.items():
        like = [name for name in ones if ones[name].measure == one.measure]
        least = min(like, key=lambda name: ones[name].value)
        power = one.power - ones[least].power
        if power and one.measure[0] and ones[least].value.scaleb(power) == one.value:
            smallest[unit] = (least, power)
    return smallest


def _digits(reading: Reading, is_mixed: bool, decimal_comma: bool) -> str:
    if not reading.usual:
        # A query's result has decimal points in any language. In English, `3,4` may be a list.
        return reading.other if decimal_comma else ""
    return "" if is_mixed and reading.other not in ("", reading.usual) else reading.usual


def _would_change(text: str, digits: str) -> bool:
    significant = digits.lstrip("-").replace(".", "").strip("0")
    is_long = len(significant) > MOST_DIGITS or (len(text) > MOST_DIGITS and text.isdigit())
    # A number would lose a leading zero, and a raised digit that is a power or a footnote.
    return is_long or bool(re.search(r"^0\d|[\d%)][⁰¹²³⁴-⁹]", text))


def _number(text: str, digits: str, unit: str) -> TypedCell:
    """Return the whole value, with any scale applied, in a format that still shows its unit."""
    value = Decimal(digits)
    decimals = len(digits.partition(".")[2])
    # A year has no separator, and must not gain one.
    is_grouped = digits.lstrip("-") not in text and abs(value) >= 1000
    shape = ("#,##0" if is_grouped else "0") + (f".{'0' * decimals}" if decimals else "")
    if unit == "%":
        value, shape = value / 100, f"{shape}%"
    elif unit and text.lstrip("+-−(").startswith(unit):
        shape = f'"{unit}"{shape}'
    elif unit:
        shape += f'" {unit}"' if re.search(r" \S+$", text) and unit.isascii() else f'"{unit}"'
    return TypedCell(value, f"+{shape};-{shape}" if text.startswith("+") else shape)


def _date(text: str) -> TypedCell | None:
    reading = read_date(text)
    days = {reading.usual, reading.other} - {""} if reading else set()
    # Excel has no day before 1900, and miscounts the first two months of that year.
    if len(days) != 1 or not re.fullmatch(r"[\d-]+", day := days.pop()) or day < "1901":
        return None
    return TypedCell(date.fromisoformat(day), "yyyy-mm-dd")
