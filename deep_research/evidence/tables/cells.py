"""Reads one cell as a number or a date, in each way that its text allows."""

import re
import unicodedata
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from typing import NamedTuple

from deep_research.evidence.claims.numerals import POWERS
from deep_research.evidence.currencies import CURRENCY, SIGNS


class Measure(NamedTuple):
    """This is a spreadsheet's stored number, with the sign that its format adds. 12% is 12."""

    value: float
    unit: str


Cell = str | float | Measure
"""A cell holds text, or a number that a spreadsheet stored. A stored date is ISO text."""


class Reading(NamedTuple):
    """A cell may mean two things, as 1,234 and 01/02/2024 do. One that it can't mean is empty."""

    usual: str
    """This is the value if decimals follow a point, or if the month comes before the day."""
    other: str
    """This is the value if decimals follow a comma, or if the day comes first."""
    unit: str = ""


_NUMBER = re.compile(
    rf"(?P<sign>[-+]?) ?(?P<currency>{CURRENCY})? ?(?P<inner_sign>-?)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?)(?P<exponent>[eE][-+]?\d{1,2})?(?P<last_sign>-?) ?"
    r"(?P<scale>万亿|[百千]万|[万萬亿億]|千(?=元|$)|(?:thousand|[mb]illion|trillion|bn)\b)? ?"
    f"(?P<unit>[%‰{SIGNS}]|"
    r"°?[^\W\d_]{1,4}[23]?(?:/[^\W\d_]{1,3})?)?"
)
_BRACKETS = re.compile(rf"({CURRENCY})? ?\( ?([^-+()]+?) ?\) ?(%?)")
_WITH_POINT = re.compile(r"(\d*|[1-9]\d{0,2}(?:[,' ]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.(\d+))?")
_WITH_COMMA = re.compile(r"(\d*|[1-9]\d{0,2}(?:[.' ]\d{3})+)(?:,(\d+))?")
_SIGNS = str.maketrans("−–’", "--'")
_POWERS = POWERS | {"百万": 6, "千万": 7, "万亿": 12}
_TIME = r"(?:[ T]?(?P<time>(?<!\d)\d\d?:\d\d(?::\d\d)?)(?:\.\d+)?Z? ?(?P<half>[AP]M)?)?"
_YEAR_FIRST = re.compile(rf"(\d{{4}}) ?[-/.年] ?(\d\d?) ?[-/.月] ?(\d\d?) ?日?{_TIME}")
_YEAR_LAST = re.compile(rf"(\d\d?)([-/.])(\d\d?)\2(\d{{4}}){_TIME}")
_NAMED_MONTH = re.compile(r"(?:(\d\d?)[- ])?([A-Za-z]{3,9})\.?[- ](?:(\d\d?),? )?(\d{4})")
_MONTHS = "january february march april may june july august september october november december"
_LONGEST = 60
_POWER_OF_TEN = re.compile(r"(?:(\d) ?[×x*·⋅] ?|(?<![\d.,:/]))10([⁺⁻]?[⁰¹²³⁴-⁹]+)")
_POWER_OR_NOTE = re.compile(r"\D*(?:10[¹²]|2[⁰¹²³⁴-⁹]+)")
"""Such a cell is as likely a power as a figure with a footnote, so it is not taken for either."""
_LOWERED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻", "0123456789+-")


def plain(value: float) -> str:
    """Write a stored number with the 15 digits that a spreadsheet keeps. The rest is noise."""
    return f"{value:.15g}"


def as_text(cell: Cell) -> str:
    if isinstance(cell, str):
        return cell
    return f"{plain(cell.value)}{cell.unit}" if isinstance(cell, Measure) else plain(cell)


def read_number(cell: Cell) -> Reading | None:
    if not isinstance(cell, str):
        value, unit = cell if isinstance(cell, Measure) else (cell, "")
        return Reading(plain(value), plain(value), unit)
    text = _normal(cell)
    if bracketed := _BRACKETS.fullmatch(text):
        text = "-" + "".join(bracketed.groups(""))
    found = _NUMBER.fullmatch(text)
    if not found:
        return None
    sign, currency, inner_sign, digits, exponent, last_sign, scale, unit = found.groups("")
    if currency and unit.lower() in _POWERS:  # Without a currency, 5m may be metres.
        scale, unit = unit.lower(), ""
    signs = sign + inner_sign + last_sign
    # "30多万" and "500余" give no exact figure, and "3-A" is a code.
    if len(signs) > 1 or unit.startswith(("多", "余", "以", "左右")) or (last_sign and unit):
        return None
    power = _POWERS.get(scale, 0) + int(exponent[1:] or 0)
    usual = _value(_WITH_POINT.fullmatch(digits), signs, power)
    other = _value(_WITH_COMMA.fullmatch(digits), signs, power)
    return Reading(usual, other, currency + unit) if usual or other else None


def _value(found: re.Match[str] | None, sign: str, power: int) -> str:
    if not found:
        return ""
    whole = found[1].replace(",", "").replace(".", "").replace(" ", "").replace("'", "") or "0"
    text = f"{whole}.{found[2]}" if found[2] else whole
    if power:
        text = format(Decimal(text).scaleb(power), "f")
    return f"-{text}" if sign == "-" else text


def read_date(cell: Cell) -> Reading | None:
    text = _normal(cell) if isinstance(cell, str) else ""
    month_first = day_first = ""
    if found := _YEAR_FIRST.fullmatch(text):
        month_first = day_first = _iso(found[1], found[2], found[3], found["time"], found["half"])
    elif found := _YEAR_LAST.fullmatch(text):
        first, mark, second, year, time, half = found.groups()
        day_first = _iso(year, second, first, time, half)
        # Those who write dates with points put the day first.
        month_first = "" if mark == "." and day_first else _iso(year, first, second, time, half)
    elif (found := _NAMED_MONTH.fullmatch(text)) and bool(found[1]) != bool(found[3]):
        for month, name in enumerate(_MONTHS.split(), 1):
            if name.startswith(found[2].lower()):
                month_first = day_first = _iso(found[4], str(month), found[1] or found[3])
    return Reading(month_first, day_first) if month_first or day_first else None


def _iso(year: str, month: str, day: str, time: str | None = None, half: str | None = None) -> str:
    hour, minute, second, *_ = map(int, f"{time or 0}:0:0".split(":"))
    if half:
        hour = hour % 12 + (12 if half == "PM" else 0)
    with suppress(ValueError):
        moment = datetime(int(year), int(month), int(day), hour, minute, second)  # noqa: DTZ001
        return moment.isoformat(" ").removesuffix(" 00:00:00")
    return ""


def _normal(text: str) -> str:
    """Return the text with ordinary digits and signs, or nothing if it can't be one value."""
    if len(text) > _LONGEST:
        return ""
    if text.isascii():
        return text
    if _POWER_OR_NOTE.fullmatch(text):
        return ""
    text = _POWER_OF_TEN.sub(lambda found: f"{found[1] or 1}e{found[2].translate(_LOWERED)}", text)
    # Any other raised digit marks a footnote, and must not become the number's last digit.
    text = re.sub(r"(?<=[\d%)])[⁰¹²³⁴-⁹]+\Z", "", text)
    if any(unicodedata.category(mark) == "No" for mark in text.rstrip("²³")):
        return ""
    text = unicodedata.normalize("NFKC", text).translate(_SIGNS)
    return "".join(str(unicodedata.decimal(mark, mark)) for mark in text)
