"""Puts dates together where a table keeps the year, the month and the day in separate columns."""

import re
from collections.abc import Sequence

from deep_research.evidence.claims.figures import Figure

_YEAR, _MONTH, _DAY = "年[份度]?|year", "月份?|month", "日期?|day"
_WHOLE_NUMBER = re.compile(r"(\d{1,4}) ?[年月日]?")
_ON_MONTHS = re.compile(rf'(?i)\W*(?:\w+\.)?"?(?:{_MONTH})"? (=|IN|BETWEEN) ((?:[\d, ()]|AND)+)')


def date_in_row(columns: Sequence[str], cells: Sequence[str]) -> list[Figure]:
    """Return the row's date, if it has a month. A column may be called `2013年 月`."""

    def part(name: str) -> int:
        for column, cell in zip(columns, cells, strict=True):
            is_named = re.search(rf"(?i)(?:\A|[\s,年])(?:{name})\Z", column.strip(", "))
            if is_named and (number := _WHOLE_NUMBER.fullmatch(cell)):
                return int(number[1])
        return 0

    if not 1 <= (month := part(_MONTH)) <= 12:
        return []
    return [Figure(0, 0, "date", parts=(part(_YEAR), month, part(_DAY)))]


def months_chosen(conditions: Sequence[str]) -> list[str]:
    """Return the months that conditions such as `"month" IN (1, 2)` name, written as dates."""
    tests = filter(None, map(_ON_MONTHS.fullmatch, conditions))
    return [f"{month}月" for test in tests for month in re.findall(r"\d+", test[2])]
