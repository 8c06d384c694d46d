"""Tells a table's header from its titles and its data, and names the columns."""

from collections.abc import Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from deep_research.evidence.document import Block, Row
from deep_research.evidence.table_splitting import MOST_HEADER_ROWS, header_rows, is_amount, is_year
from deep_research.evidence.tables.cells import read_date, read_number


class Header(NamedTuple):
    titles: list[str]
    """These lines stand inside the table, above the names of its columns."""
    rows: Sequence[Row]
    end: int
    """The data starts at this row."""


def header_of(table: Block) -> Header:
    rows = table.rows
    start = _end_of_preamble(rows)
    while start < min(len(rows) - 2, MOST_HEADER_ROWS) and _is_title(rows[start], rows[start + 1]):
        start += 1
    titles = [" ".join(_parts(row)) for row in rows[:start]]
    rest = rows[start:]
    if not table.header_rows and _is_data(rest[0], rest[1:6]):
        return Header(titles, (), start)
    most = max(table.header_rows - start, header_rows(rest))
    depth = 1
    while depth < min(len(rest) - 1, MOST_HEADER_ROWS):
        if not _continues(rest[depth - 1], rest[depth], expected=depth < most):
            break
        depth += 1
    return Header(titles, rest[:depth], start + depth)


def sides_of(header: Header, width: int) -> list[tuple[Header, slice]]:
    """Return each table that stands under the header, with its columns. Usually there is one.

    A balance sheet's two sides repeat their columns, and a total on one is no total on the other.
    """
    names = list(zip(*header.rows, strict=True))
    for step in range(2, width // 2 + 1) if names else ():
        starts = range(0, width, step)
        repeated = {tuple(names[start + 1 : start + step]) for start in starts}
        if len(repeated) == 1 and all(map(any, names)) and names[step] != names[1]:
            sides = [slice(start, start + step) for start in starts]
            return [(header._replace(rows=[row[s] for row in header.rows]), s) for s in sides]
    return [(header, slice(width))]


def column_names(header: Sequence[Row], width: int) -> list[str]:
    """Return a name for each column. SQL takes names that differ only in case for the same."""
    names: dict[str, str] = {}
    for place in range(width):
        parts = dict.fromkeys(row[place] for row in header if row[place].strip("-–—"))
        name = unique = " ".join(parts) or f"Column {place + 1}"
        copy = 1
        while unique.casefold() in names:
            copy += 1
            unique = f"{name} {copy}"
        names[unique.casefold()] = unique
    return list(names.values())


def _parts(row: Row) -> list[str]:
    """Return the row's texts, with that of a merged cell only once."""
    return [text for text, _ in groupby(row) if text]


def _end_of_preamble(rows: Sequence[Row]) -> int:
    """Count the rows of names and values, such as a company and a period, right above a header."""
    has_values = False
    for place, (row, below) in enumerate(pairwise(rows[: MOST_HEADER_ROWS + 1])):
        parts = _parts(row)
        values = [_is_figure(part) or bool(read_date(part)) for part in parts]
        are_names = all(row) and not any(values) and len(set(parts)) == len(parts) > 3
        if are_names and (has_values or place > 1) and any(map(_is_figure, below)):
            return place
        if len(parts) % 2 or any(values[::2]) or not (any(values) or len(parts) == 2):
            break
        has_values = has_values or any(values)
    return 0


def _is_title(row: Row, below: Row) -> bool:
    """Tell whether the row is one text over the whole table, or a label such as "Unit: tonnes"."""
    texts = set(row) - {""}
    if len(texts) != 1 or len(row) < 2 or any(map(_is_figure, below[1:])):
        return False
    return bool(row[0]) or any(mark in text for text in texts for mark in ":：")


def _is_figure(cell: str) -> bool:
    """Tell whether the cell is a number that is no column's name, as 2024 and 1月 are."""
    return is_amount(cell) and not any(map(str.isalpha, cell)) and bool(read_number(cell))


def _is_data(first: Row, below: Sequence[Row]) -> bool:
    """Tell whether the first row is like those below it, so that the table has no header."""
    places = [n for n in range(len(first)) if any(_is_figure(row[n]) for row in below)]
    figures = [first[n] for n in places]
    if not (first[0] and figures and all(map(_is_figure, figures))):
        return False
    if any(read_date(row[0]) or is_year(row[0]) for row in below):
        return bool(read_date(first[0]) or is_year(first[0]))
    # Columns may be named 1, 2, 3 or 10, 20, 30.
    whole = [int(cell) for cell in figures if cell.isdecimal()]
    return len(whole) < 3 or len({b - a for a, b in pairwise(whole)}) > 1


def _continues(upper: Row, row: Row, expected: bool) -> bool:
    """Tell whether the row is more of the header, and not a first data row that lacks figures."""
    if len(set(row) - {""}) < 2 and row[0]:
        return False
    grouped = any(a == b != "" for a, b in pairwise(upper))
    same_corner = row[0] in ("", upper[0])
    if expected:
        return grouped or same_corner or not all(upper)
    return grouped and same_corner and not any(map(_is_figure, row))
