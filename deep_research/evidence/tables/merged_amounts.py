"""Tells the cells that share a merged cell's amount from those that are empty."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from deep_research.core.tables import Column
from deep_research.evidence.tables.columns import Values


class MergedArea(NamedTuple):
    """A merged cell covers these rows, by their numbers on the sheet, and columns of a table."""

    first_row: int
    last_row: int
    columns: range


def with_merged(
    columns: Sequence[Column],
    values: Sequence[Values],
    numbers: Sequence[int],
    areas: Iterable[MergedArea],
) -> tuple[Column, ...]:
    """Return the columns with their `merged` runs, whose cells no longer count as empty."""
    runs: list[list[tuple[int, int]]] = [[] for _ in columns]
    shared = [0] * len(columns)
    for area in sorted(areas, key=lambda area: area.first_row):
        rows = range(bisect_left(numbers, area.first_row), bisect_right(numbers, area.last_row))
        if not (rows and values[area.columns[0]].texts[rows[0]]):
            continue
        for n in (n for n in area.columns if values[n].kind == "number"):
            own = values[n]
            if blank := sum(not own.texts[row] and row not in own.unreadable for row in rows):
                runs[n].append((rows[0], rows[-1]))
                shared[n] += blank
    return tuple(
        replace(column, merged=tuple(found), empty=column.empty - count)
        for column, found, count in zip(columns, runs, shared, strict=True)
    )
