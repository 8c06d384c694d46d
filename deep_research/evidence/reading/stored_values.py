"""Says what a spreadsheet's number stands for, by its format code: an amount, a date or a code."""

import re
from collections.abc import Callable
from functools import lru_cache

from deep_research.evidence.currencies import CURRENCY
from deep_research.evidence.reading.number_formats import is_dated, shown
from deep_research.evidence.tables.cells import Cell, Measure

_SIGN = re.compile(rf"{CURRENCY}|[￥%‰]")
_LITERAL = re.compile(r'"[^"]*"|[\\!_*].|\[[^\]]*\]')


@lru_cache(maxsize=512)
def stored_as(code: str, from_1904: bool = False) -> Callable[[float | str], Cell]:
    """Return a function from a number with this format, or its digits, to the value of its cell."""
    letters = _LITERAL.sub("", code.partition(";")[0])
    if is_dated(code):
        is_day = re.search("[yde]|mmm", letters, re.I)
        as_written = "yyyy-mm-dd hh:mm:ss" if is_day else code

        @lru_cache(maxsize=20_000)
        def moment(number: float | str) -> Cell:
            text = shown(float(number), as_written, from_1904)
            return text.removesuffix(" 00:00:00")

        return moment
    if re.fullmatch(r"000[0 -]*", letters):  # It pads a postcode or an id with zeros.
        return lambda number: shown(float(number), code)
    if "%" in letters:
        return lambda number: Measure(float(number) * 100, "%")
    if sign := _SIGN.search(shown(1.0, code)):
        unit = sign[0].replace("￥", "¥")
        return lambda number: Measure(float(number), unit)
    return float
