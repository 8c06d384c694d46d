"""Masks the figures that a model types into a label or into a column's name."""

import re
from collections.abc import Iterable, Sequence
from fractions import Fraction

from deep_research.core.tables import Column, DataTable
from deep_research.evidence.claims.figures import Figure, find_figures

MASK = "…"
_DIGITS = re.compile(r"\d+(?:[.,]\d+)*")
_YEARS = range(1800, 2201)
_LONGEST_LIST = 100
_TOP = re.compile(r"(?i)(?:top|bottom|first|last|[前后後])[ _-]?\Z|(?-i:[A-Z]{2})\Z")
"""This stands before the length of a top list. So may an abbreviation, as in CR10."""
_BEFORE_UNIT = re.compile(r"(?i)(?:[(（每]|per[ _])\Z")


def years_in(column: Column) -> range:
    """Return the years that a column spans, which are none unless it holds years or dates."""
    ends = [end[:4] if column.kind == "date" else end for end in (column.lowest, column.highest)]
    if column.kind != "text" and all(end.isdecimal() and int(end) in _YEARS for end in ends):
        return range(int(ends[0]), int(ends[1]) + 1)
    return range(0)


class Labels:
    """Knows which figures a query may repeat: its years, its top ten, and the tables' headers."""

    def __init__(self, tables: Iterable[DataTable], conditions: Sequence[str]) -> None:
        self._stated = {
            int(digits) for digits in re.findall(r"\d{1,4}(?!\d)", " ".join(conditions))
        }
        self._years: set[int] = set()
        self._headers: set[str] = set()
        self._sizes: set[int] = set()
        """These count a table's rows or the things in a column, as in "the 31 provinces"."""
        for table in tables:
            self._sizes |= {table.row_count, *(c.distinct for c in table.columns if c.examples)}
            self._headers |= {column.name for column in table.columns}
            for years in filter(None, map(years_in, table.columns)):
                # `year > 2014` is the period from 2015.
                near = {year + step for year in self._stated for step in (-1, 0, 1)}
                self._years |= {years[0], years[-1], *near.intersection(years)}
            own = [table.title, table.sheet, *(c.name for c in table.columns)]
            own += (example for column in table.columns for example in column.examples)
            self._years |= {int(y) for y in re.findall(r"(?<!\d)\d{4}(?!\d)", " ".join(own))}
        self._years.intersection_update(_YEARS)
        self._in_headers = {
            _with_next(header, match)
            for header in self._headers
            for match in _DIGITS.finditer(header)
        }

    def is_year(self, number: Fraction) -> bool:
        return number in self._years

    def masked(self, label: str, is_header: bool = False) -> str:
        """Return the label with a mask in place of each figure that is the model's own."""
        if label in self._headers:
            return label
        # An underscore would hide a number in words from the reader of figures.
        figures = [f for f in find_figures(label.replace("_", " ")) if f.firm]
        kept = [(f.start, f.end) for f in figures if is_header and _is_unit(label, f)]
        for header in self._headers:
            if not _DIGITS.fullmatch(header):
                own = rf"(?<![\d.,]){re.escape(header)}(?![.,]?\d)"
                kept += (match.span() for match in re.finditer(own, label))
        spans = [m.span() for m in _DIGITS.finditer(label) if not self._may_stay(label, m)]
        for figure in figures:
            is_in_words = not _DIGITS.search(label, figure.start, figure.end)
            if figure.scale or (
                is_in_words and not self._is_top(label, figure.start, figure.value)
            ):
                spans.append((figure.start, figure.end))
        hidden = {
            place
            for start, end in spans
            if not any(first <= start and end <= last for first, last in kept)
            for place in range(start, end)
        }
        text = "".join(MASK if n in hidden else character for n, character in enumerate(label))
        return re.sub(f"{MASK}+", MASK, text) if hidden else label

    def _may_stay(self, label: str, digits: re.Match[str]) -> bool:
        if _with_next(label, digits) in self._in_headers and digits.end() < len(label):
            return True  # It is part of a name, as in 65岁以上.
        if not digits[0].isdecimal():
            return False
        number = int(digits[0])
        if number < 10 and re.search(r"[A-Za-z]\Z", label[: digits.start()]):
            return True  # It is part of a name, as in Q1.
        return number in self._years | self._sizes or self._is_top(label, digits.start(), number)

    def _is_top(self, label: str, start: int, number: object) -> bool:
        is_stated = number in self._stated and number in range(_LONGEST_LIST + 1)
        return is_stated and bool(_TOP.search(label, 0, start))


def _with_next(text: str, digits: re.Match[str]) -> str:
    return text[digits.start() : digits.end() + 1]


def _is_unit(header: str, figure: Figure) -> bool:
    """Tell whether a figure names a unit, as in `GDP (100 million yuan)` or `per 1000 people`."""
    is_power_of_ten = figure.value.normalize().as_tuple().digits == (1,)
    return is_power_of_ten and bool(_BEFORE_UNIT.search(header, 0, figure.start))
