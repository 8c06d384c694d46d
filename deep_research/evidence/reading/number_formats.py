"""Writes a spreadsheet's number as its format code shows it."""

import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import lru_cache
from math import isfinite

# A file gives these by number alone. Where the reader's country chooses the order of a date, it
# is written year first, and where it chooses the currency, none is written.
BUILT_IN = {
    1: "0",
    2: "0.00",
    3: "#,##0",
    4: "#,##0.00",
    9: "0%",
    10: "0.00%",
    11: "0.00E+00",
    12: "# ?/?",
    13: "# ??/??",
    15: "d-mmm-yy",
    16: "d-mmm",
    17: "mmm-yy",
    18: "h:mm AM/PM",
    19: "h:mm:ss AM/PM",
    20: "h:mm",
    21: "h:mm:ss",
    22: "yyyy-mm-dd h:mm",
    45: "mm:ss",
    46: "[h]:mm:ss",
    47: "mm:ss.0",
    48: "##0.0E+0",
    **dict.fromkeys((5, 6, 37, 38, 41, 42), "#,##0;(#,##0)"),
    **dict.fromkeys((7, 8, 39, 40, 43, 44), "#,##0.00;(#,##0.00)"),
    **dict.fromkeys((14, *range(27, 32), 36, *range(50, 55), 57, 58), "yyyy-mm-dd"),
    **dict.fromkeys((*range(32, 36), 55, 56), "h:mm:ss"),
}
LONGEST_CODE = 255
MONTHS = "January February March April May June July August September October November December"
DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
TOKEN = re.compile(
    r'"[^"]*"?|[\\!_*].|\[[^\]]*\]|general|g/通用格式|am/pm|上午/下午|e[+-]|y+|m+|d+|h+|s+|a{3,}|.',
    re.I | re.S,
)
DATE_PART = re.compile(r"y+|m+|d+|h+|s+|a{3,}|\[(?:h+|m+|s+)\]", re.I)
CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=)\s*(-?\d+(?:\.\d+)?)\]")
TESTS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
TESTS |= {"=": operator.eq, "<>": operator.ne}
PLACES = ("0", "#", "?")
GENERAL = ("general", "g/通用格式", "@")
EXACT = Context(prec=1000, rounding=ROUND_HALF_UP)


@dataclass(frozen=True)
class FormatSection:
    """A format code has up to three sections for numbers: by default positive, negative and zero."""

    tokens: tuple[str, ...]
    condition: tuple[str, float] | None
    dated: bool


def shown(value: float, code: str, from_1904: bool = False) -> str:
    """Return the number as a cell with this format code shows it."""
    if not isfinite(value):
        return str(value)
    sections = _sections(code if 0 < len(code) <= LONGEST_CODE else "General")
    section = _chosen(sections, value)
    if section.dated:
        try:
            return _date(value, section.tokens, from_1904).strip()
        except OverflowError:
            return _general(Decimal(repr(value)))
    # A spreadsheet keeps 15 digits. The rest is noise, which would round 1.005 down.
    text = _number(Decimal(f"{abs(value):.15g}"), section.tokens).strip()
    if value < 0 and any(digit in text for digit in "123456789"):
        # Colour alone may say that a number is negative, and text has none.
        marks = _marks(section) - _marks(sections[0])
        if not text.startswith("-") and (not marks or (section.condition or ("", 0))[1] != 0):
            return text if marks & {"(", "-"} else f"-{text}"
    return text


def is_dated(code: str) -> bool:
    """Tell whether a cell with this format code shows a date or a time."""
    return 0 < len(code) <= LONGEST_CODE and _sections(code)[0].dated


@lru_cache(maxsize=512)
def _sections(code: str) -> tuple[FormatSection, ...]:
    parts: list[list[str]] = [[]]
    for token in TOKEN.findall(code):
        if token == ";":
            parts.append([])
        else:
            parts[-1].append(token)
    if len(parts) > 1 and "@" in parts[-1]:
        parts.pop()
    sections = []
    for tokens in parts[:3]:
        found = next(filter(None, map(CONDITION.fullmatch, tokens)), None)
        # Letters beside digits' places are a unit that was left unquoted, as in `0.0 m`.
        digits = any(token in PLACES for token in tokens) and ":" not in tokens
        dated = any(map(DATE_PART.fullmatch, tokens)) and not digits
        sections.append(
            FormatSection(tuple(tokens), (found[1], float(found[2])) if found else None, dated)
        )
    return tuple(sections)


def _chosen(sections: Sequence[FormatSection], value: float) -> FormatSection:
    plain = not any(section.condition for section in sections)
    defaults = [(">=" if plain and len(sections) == 2 else ">", 0.0), ("<", 0.0)]
    for section, default in zip(sections[:-1], defaults, strict=False):
        test, bound = section.condition or default
        if TESTS[test](value, bound):
            return section
    last = sections[-1]
    if last.condition and not TESTS[last.condition[0]](value, last.condition[1]):
        return _sections("General")[0]
    return last


def _marks(section: FormatSection) -> set[str]:
    """Return the signs that the section writes, such as a bracket or an arrow."""
    text = "".join(_literal(token) for token in section.tokens if token.lower() not in GENERAL)
    return {mark for mark in text if mark not in "0#?., %"}


def _literal(token: str) -> str:
    if token.startswith("[$"):
        return token[2:-1].partition("-")[0]
    if len(token) > 1 and token[0] in "[_*":
        return ""
    return token.strip('"') if token[0] == '"' else token[1:] if token[0] in "\\!" else token


def _general(number: Decimal) -> str:
    """Write ten digits, as a cell has room for, or more if it takes more to reach the hundredths."""
    digits = min(max(10, number.adjusted() + 3), 15)
    rounded = Context(prec=digits, rounding=ROUND_HALF_UP).normalize(number)
    return format(rounded, "f" if -10 < rounded.adjusted() < 21 else "E")


def _number(number: Decimal, tokens: Sequence[str]) -> str:
    places = [n for n, token in enumerate(tokens) if token in PLACES]
    if not places:
        return "".join(_general(number) if t.lower() in GENERAL else _literal(t) for t in tokens)
    start, end = places[0], places[-1] + 1
    if tokens[start - 1 : start] == (".",):
        start -= 1
    while end < len(tokens) and tokens[end] in (",", "."):
        end += 1
    body, after = list(tokens[start:end]), list(tokens[end:])
    number = number.scaleb(2 * tokens.count("%"))
    if "/" in body or after[:1] == ["/"]:
        while after and (after[0] == "/" or after[0].isdigit()):
            body.append(after.pop(0))
        text = _fraction(number, "".join(map(_literal, body)))
    elif exponent := next((n for n, t in enumerate(body) if t.lower() in ("e+", "e-")), 0):
        decimals = len("".join(body[:exponent]).partition(".")[2])
        text = f"{float(number):.{decimals}E}"
    else:
        text = _decimal(number, body)
    return "".join([*map(_literal, tokens[:start]), text, *map(_literal, after)])


def _fraction(number: Decimal, code: str) -> str:
    above, _, below = code.partition("/")
    whole = int(number) if " " in above else 0
    rest = Fraction(number) - whole
    if below.isdecimal() and int(below):
        top, bottom = round(rest * int(below)), int(below)
    else:
        top, bottom = rest.limit_denominator(max(10 ** len(below) - 1, 1)).as_integer_ratio()
    if top % bottom == 0:
        return str(whole + top // bottom)
    return f"{whole or ''} {top}/{bottom}".strip()


def _decimal(number: Decimal, body: list[str]) -> str:
    point = body.index(".") if "." in body else len(body)
    left, right = body[:point], body[point + 1 :]
    for side in (left, right):
        while side[-1:] == [","]:  # Each of these shows the number in thousands.
            side.pop()
            number = number.scaleb(-3)
    decimals = [token for token in right if token in PLACES]
    rounded = EXACT.quantize(number, Decimal(1).scaleb(-len(decimals)))
    whole, _, part = format(rounded, "f").partition(".")
    part = part.rstrip("0").ljust("".join(decimals).rfind("0") + 1, "0")
    whole = whole.lstrip("0").zfill(left.count("0")) or ("0" if part else "")
    if "," in left and set(left) <= {*PLACES, ","}:
        whole = f"{int(whole):,}" if whole else ""
    else:
        whole = _filled(whole, left)
    return f"{whole}.{part}" if part else whole


def _filled(digits: str, tokens: Sequence[str]) -> str:
    """Put the digits in their places from the right, around marks such as the point in `0!.0,"万"`."""
    written = []
    for token in reversed(tokens):
        if token in PLACES:
            written.append(digits[-1:])
            digits = digits[:-1]
        elif token != "," and (digits or token != "\\,"):
            written.append(_literal(token))
    return digits + "".join(reversed(written))


def _date(value: float, tokens: Sequence[str], from_1904: bool) -> str:
    # Spreadsheets count a 29 February 1900, which never was.
    first = (1904, 1, 1) if from_1904 else (1899, 12, 30 if value >= 60 else 31)
    span = timedelta(milliseconds=round(value * 86_400_000))
    codes = [token.lower() for token in tokens]
    if "0" not in codes:
        span = timedelta(seconds=round(span.total_seconds()))
    moment = datetime(*first) + span  # noqa: DTZ001
    parts = [n for n, code in enumerate(codes) if DATE_PART.fullmatch(code)]
    letters = ["", *(codes[n].strip("[")[0] for n in parts), ""]
    half_days = "am/pm" in codes or "上午/下午" in codes
    written = list(map(_literal, tokens))
    thousandths = iter(f"{moment.microsecond:06}")
    for order, n in enumerate(parts):
        minutes = letters[order] == "h" or letters[order + 2] == "s"
        written[n] = _date_part(codes[n], moment, span, minutes, half_days)
    for n, code in enumerate(codes):
        if code in ("am/pm", "上午/下午"):
            morning, afternoon = code.upper().split("/")
            written[n] = afternoon if moment.hour >= 12 else morning
        elif code == "0":
            written[n] = next(thousandths, "0")
        elif code in ("e", "g", "b"):  # The year of an era.
            return moment.date().isoformat()
    return ("-" if value < 0 and codes[parts[0]][0] == "[" else "") + "".join(written)


def _date_part(code: str, moment: datetime, span: timedelta, minutes: bool, half_days: bool) -> str:
    letter, size = code[0], len(code)
    if letter == "[":
        return str(int(abs(span.total_seconds())) // {"h": 3600, "m": 60, "s": 1}[code[1]])
    if letter == "y":
        return str(moment.year)[0 if size > 2 else 2 :]
    if letter == "a":
        return ("星期" if size > 3 else "") + "一二三四五六日"[moment.weekday()]
    if size > 2 and letter in "md":
        name = MONTHS.split()[moment.month - 1] if letter == "m" else DAYS.split()[moment.weekday()]
        return name if size == 4 else name[:3]
    hour = (moment.hour % 12 or 12) if half_days else moment.hour
    month = moment.minute if minutes else moment.month
    return str({"m": month, "d": moment.day, "h": hour, "s": moment.second}[letter]).zfill(size)
