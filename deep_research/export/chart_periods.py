"""Puts a chart's points in the order of time."""

import re
from collections.abc import Sequence
from itertools import pairwise
from math import gcd

from deep_research.evidence.claims.figures import find_figures, narrowed
from deep_research.evidence.tables.cells import read_date

Moment = tuple[int, ...]
"""This is a year, or 0 if none is named, and then the numbers of its parts."""

_YEAR = re.compile(
    r"(?<![\d.,]\d)(?<!\d)(?:1[89]|2[01])\d\d(?!\d)|(?<=FY)\d\d(?!\d)"
    r"|^\d\d(?= ?[QH][1-4]$)|(?:(?<=^[1-4][QH])|(?<=^[QH][1-4][ ']))\d\d$"  # 24Q1, 1Q24, Q1'24
    r"|(?<!\d)1[01]\d(?= ?年)"  # Taiwan counts its years from 1912.
)
_CHINESE_YEAR = re.compile("[〇零一二三四五六七八九]{4}(?=年)")
_CHINESE_DIGITS = str.maketrans("〇零一二三四五六七八九", "00123456789")
_PART = re.compile(r"[QH]([1-4])|(?<!\d)([1-4]) ?(?:[QH]|季度|半年)")
_PERIOD = re.compile(
    r"(?:[\dA-Z]{2} ?)?(?:19|20)\d\d(?:[- ]?[\dA-Z/]{1,3}| ?[财財]?年(?:度|.半年|第?.季度|\d\d?月)?)?"
    r"|FY ?\d\d"
)
_LONGEST_SPAN = 400
"""Years further apart than this are written in two ways, as FY21 and 2022 are."""
_LONGEST_NAME = len("September 2024")
_NUMERALS = str.maketrans("一二三四上下", "123412")


def is_period(header: str) -> bool:
    """Tell whether a header names a period and nothing else."""
    is_date = any(f.parts and f.end - f.start == len(header) for f in find_figures(header))
    return is_date or bool(_PERIOD.fullmatch(header))


def are_periods(labels: Sequence[str]) -> bool:
    """Tell whether the labels are short names of times, from the earliest to the latest."""
    moments = _moments(labels)
    in_order = all(earlier < later for earlier, later in pairwise(moments))
    return all(moments) and in_order and all(len(label) <= _LONGEST_NAME for label in labels)


def time_order(labels: Sequence[str], is_line: bool) -> list[int]:
    """Return the labels' places, earliest first. Labels that are not periods stay as they are.

    Bars in no order of time may be a ranking, so only a line is sorted.
    """
    places, moments = list(range(len(labels))), _moments(labels)
    if len(labels) < 2 or not all(moments):
        return places
    is_dated = all(moment[0] for moment in moments)
    is_distinct = len(set(moments)) == len(moments)
    newest_first = all(a >= b for a, b in pairwise(moments)) and moments[0] > moments[-1]
    # With no year, December and then January is already in order.
    if newest_first and (is_dated or len(labels) > 2):
        return places[::-1]
    # A year's own figure may stand before or after those of its parts.
    if is_line and is_dated and is_distinct and len(set(map(len, moments))) == 1:
        return sorted(places, key=moments.__getitem__)
    return places


def steps_in_time(labels: Sequence[str]) -> list[int]:
    """Return each label's place on an axis of equal steps. Only years may leave steps between them."""
    moments = _moments(labels)
    years = [moment[0] for moment in moments if len(moment) == 1]
    gaps = [later - earlier for earlier, later in pairwise(years)]
    if len(years) < len(labels) or not gaps or min(gaps) < 1 or sum(gaps) > _LONGEST_SPAN:
        return list(range(len(labels)))
    return [(year - years[0]) // gcd(*gaps) for year in years]


def after_the_periods(labels: Sequence[str]) -> set[int]:
    """Return the last places if they name no time though all others do, as an average's does."""
    dated = [place for place, label in enumerate(labels) if _YEAR.search(narrowed(label))]
    if len(dated) < 3 or dated[-1] >= len(dated) or len(labels) > len(dated) + 2:
        return set()
    return set(range(len(dated), len(labels)))


def _moments(labels: Sequence[str]) -> list[Moment]:
    dates = [date for label in labels if (date := read_date(label))]
    if len(dates) < len(labels):
        return list(map(_moment, labels))
    # 01/02/2024 is read in whichever way suits every label and has them in order.
    ways = [way for way in zip(*((d.usual, d.other) for d in dates), strict=True) if all(way)]
    orders = [[tuple(map(int, re.findall(r"\d+", day))) for day in way] for way in ways]
    in_order = (order for order in orders if sorted(order) in (order, order[::-1]))
    return next(in_order, orders[0] if len(orders) == 1 else [()] * len(labels))


def _moment(label: str) -> Moment:
    text = _CHINESE_YEAR.sub(lambda year: year[0].translate(_CHINESE_DIGITS), narrowed(label))
    found = _YEAR.search(text)
    year = int(found[0]) if found else 0
    if date := next((f for f in find_figures(text) if f.kind == "date"), None):
        return (year, *date.parts[1:])
    if part := _PART.search(text.translate(_NUMERALS)):
        return (year, int(part[1] or part[2]))
    rest = _YEAR.sub(" ", text, count=1)
    return (year, *map(int, re.findall(r"\d{1,4}", rest))) if year else ()
