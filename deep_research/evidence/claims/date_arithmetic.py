"""Works out a date from another date and a length of time."""

import re
from calendar import monthrange
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from fractions import Fraction

from deep_research.evidence.claims.figures import Figure
from deep_research.evidence.claims.formulas import FormulaError
from deep_research.evidence.claims.matching import figures_in
from deep_research.messages import Message

_FORMULA = re.compile(
    r"(?P<year>\d{4})(?:-(?P<month>\d\d?)(?:-(?P<day>\d\d?))?)?"
    r" ?(?P<sign>[-+]) ?(?P<count>\d{1,3})(?: ?(?P<unit>year|month|week|day)s?)?"
)
_IN_OTHER_UNIT = {
    "year": Fraction(12),
    "month": Fraction(1, 12),
    "week": Fraction(7),
    "day": Fraction(1, 7),
}
"""A formula's 24 months may be a source's two years."""


@dataclass(frozen=True)
class DateResult:
    formula: str
    parts: tuple[int, int, int]
    """The year, month and day have 0 for any that the starting date lacks."""

    def __str__(self) -> str:
        return f"{self.formula} = " + "-".join(f"{part:02}" for part in self.parts if part)

    def gives(self, figure: Figure, in_percent: bool = False) -> bool:
        if figure.kind == "year":
            return figure.written == self.parts[0]
        pairs = zip(figure.parts, self.parts, strict=False)
        return figure.kind == "date" and all(stated in (0, worked) for stated, worked in pairs)


def work_out_date(
    formula: str, passages: Sequence[str], stated: Sequence[Figure]
) -> DateResult | None:
    """Work out a formula such as `2026-10 + 18 months`, or return None if it is not about dates.

    `2026 + 2` adds years, and keeps the month and day of the passages' date. Of several dates that
    the formula may start from, the one that gives a `stated` figure is taken.
    """
    found = _FORMULA.fullmatch(formula)
    dates = [figure for figure in stated if figure.kind in ("date", "year")]
    if (
        not found
        or not dates
        or (found["sign"] == "-" and not found["unit"] and " " not in formula)
    ):
        return None
    given = [int(found[part] or 0) for part in ("year", "month", "day")]
    figures = [figure for text in passages for figure in figures_in(text)]
    known = [
        f.parts if f.parts else (int(f.written), 0, 0)
        for f in figures
        if f.kind in ("date", "year")
    ]
    starts = [
        parts
        for parts in known
        if all(part in (0, other) for part, other in zip(given, parts, strict=True))
    ]
    if not starts and not found["unit"]:
        return None  # It is ordinary arithmetic on a number that looks like a year.
    count, unit = int(found["count"]), found["unit"] or "year"
    counts = (count, count * _IN_OTHER_UNIT[unit])
    # A small count is often spelled out, in ways that only the checking model can read.
    has_count = count <= 12 or any(Fraction(figure.written) in counts for figure in figures)
    if not starts or not has_count:
        absent = found["count"] if starts else formula[: found.start("sign")].strip()
        raise FormulaError(Message("claim_operands_missing", formula=formula, operands=(absent,)))
    count = -count if found["sign"] == "-" else count
    try:
        results = [DateResult(formula, _moved(s, count, unit)) for s in starts]
    except ValueError:
        raise FormulaError(Message("claim_formula_invalid", formula=formula)) from None
    return max(results, key=lambda result: sum(map(result.gives, dates)))


def _moved(start: Sequence[int], count: int, unit: str) -> tuple[int, int, int]:
    """Raises ValueError if the start is too vague for the unit, or is no real date."""
    year, month, day = start
    if unit in ("week", "day"):
        moved = date(year, month, day) + timedelta(days=count * 7 if unit == "week" else count)
        return moved.year, moved.month, moved.day
    if not month:
        if unit != "year":
            raise ValueError
        return year + count, 0, 0
    months = count * 12 if unit == "year" else count
    year, month = divmod(year * 12 + month - 1 + months, 12)
    return year, month + 1, min(day, monthrange(year, month + 1)[1])
