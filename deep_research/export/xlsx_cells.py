"""Turns a column of a report's table into a spreadsheet's numbers and dates.

A cell that could mean two things stays text, since a wrong number would be summed unnoticed.
"""

import re
from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from typing import NamedTuple

from deep_research.evidence.tables.cells import Reading, read_date, read_number

MOST_DIGITS = 15
"""A spreadsheet keeps no more digits than this, so a longer number is an identifier."""


class TypedCell(NamedTuple):
    value: str | int | Decimal | date
    number_format: str = "General"


def typed_column(texts: Sequence[str], decimal_comma: bool, is_first: bool) -> list[TypedCell]:
    """Read `1.450` as the language writes it, unless the column has numbers written otherwise."""
    readings = [_in_own_terms(read_number(text), decimal_comma) for text in texts]
    is_mixed = any(reading and not reading.usual for reading in readings)
    cells = []
    for text, reading in zip(texts, readings, strict=True):
        digits = _digits(reading, is_mixed, decimal_comma) if reading else ""
        # The first column names its rows, where 3.10 is a version and 5G is a network.
        is_name = is_first and not (text.isascii() and text.isdigit())
        if reading and digits and not is_name and not _would_change(text, digits):
            cells.append(_number(text, digits, reading.unit))
        else:
            cells.append(_date(text) or TypedCell(text))
    return cells


def _in_own_terms(reading: Reading | None, decimal_comma: bool) -> Reading | None:
    """Return the reading with what the report's language means by it first."""
    if reading and decimal_comma:
        return Reading(reading.other, reading.usual, reading.unit)
    return reading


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
    is_grouped = digits.lstrip("-") not in text.replace("−", "-") and abs(value) >= 1000
    shape = ("#,##0" if is_grouped else "0") + (f".{'0' * decimals}" if decimals else "")
    if unit == "%":
        value, shape = value / 100, f"{shape}%"
    elif unit and text.lstrip("+-−(").startswith(unit):
        shape = f'"{unit}"{shape}'
    elif unit:
        shape += f'" {unit}"' if f" {unit}" in text else f'"{unit}"'
    return TypedCell(value, f"+{shape};-{shape}" if text.startswith("+") else shape)


def _date(text: str) -> TypedCell | None:
    reading = read_date(text)
    days = {reading.usual, reading.other} - {""} if reading else set()
    # Excel has no day before 1900, and miscounts the first two months of that year.
    if len(days) != 1 or not re.fullmatch(r"[\d-]+", day := days.pop()) or day < "1901":
        return None
    return TypedCell(date.fromisoformat(day), "yyyy-mm-dd")
