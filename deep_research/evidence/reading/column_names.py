"""Gives each column of a table the names that stand over it, where no merged cell says which."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from deep_research.evidence.document import Block, Row
from deep_research.evidence.table_splitting import header_rows, is_amount, is_year


def with_column_names(table: Block) -> Block:
    """Return the table with its header completed, or as it is if that would take a guess."""
    if len(table.rows) < 2:
        return table
    rows = list(table.rows)
    depth = max(table.header_rows, header_rows(rows))
    if depth >= len(rows):
        return table
    rows[depth - 1] = _shifted(rows[depth - 1], rows[depth:])
    for n in reversed(range(depth - 1)):
        groups = column_groups(rows[n], rows[n + 1], rows[depth:])
        names = {column: rows[n][own] for own, group in groups.items() for column in group}
        rows[n] = tuple(cell or names.get(column, "") for column, cell in enumerate(rows[n]))
    return replace(table, rows=tuple(rows))


def column_groups(
    upper: Sequence[str], lower: Sequence[str], body: Sequence[Sequence[str]]
) -> dict[int, range]:
    """Map the column of each upper name to all that it heads, if the header makes that plain.

    A period may be typed over the first, the middle or the last of its columns.
    """
    # The columns that name the rows belong to no group.
    first = next((n for n in range(1, len(upper)) if any(is_amount(row[n]) for row in body)), 1)
    named = [n for n in range(first, len(upper)) if upper[n] and lower[n]]
    if len({upper[n] for n in named}) < len(named):
        return {}  # A word that repeats, such as "Restated", is about its own column.
    groups = _repeating(named, lower, first) or _ending_at(named, upper, lower, first)
    if not groups and named and named[-1] == len(upper) - 1:  # A total or a change may follow.
        groups = _repeating(named[:-1], lower, first)
    return dict(zip(named, groups, strict=False))


def _repeating(named: Sequence[int], lower: Sequence[str], first: int) -> list[range]:
    """Return a group for each name, if the groups all have the same columns."""
    steps = {b - a for a, b in pairwise(named)}
    if len(steps) != 1 or steps == {1}:
        return []
    [width] = steps
    for back in range(min(width, named[0] - first + 1)):
        groups = [range(n - back, n - back + width) for n in named]
        if len({tuple(lower[group.start : group.stop]) for group in groups}) == 1:
            return groups
    return []


def _ending_at(
    named: Sequence[int], upper: Sequence[str], lower: Sequence[str], first: int
) -> list[range]:
    """Return a group for each name, if every name stands over the last column of a group."""
    if len(named) < 2 or any(upper[first : named[0]]) or not all(lower[first : named[-1]]):
        return []
    groups = [range(a + 1, b + 1) for a, b in pairwise([first - 1, *named])]
    nothing_after = all(upper[n] or not lower[n] for n in range(named[-1], len(upper)))
    shared = set.intersection(*({lower[n] for n in group} for group in groups))
    closed = nothing_after and len(groups[0]) > 1
    return groups if closed and (shared or all(is_year(upper[n]) for n in named)) else []


def _shifted(header: Row, body: Sequence[Row]) -> Row:
    """Move a header of years to the right, if it lacks the empty cell over the rows' names."""
    years, last = header[:-1], header[-1]
    if last or not years or not all(map(is_year, years)):
        return header
    labelled = not any(is_amount(row[0]) for row in body)
    return ("", *years) if labelled and any(is_amount(row[-1]) for row in body) else header
