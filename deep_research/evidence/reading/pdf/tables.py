"""Holds a table that was found, joins it over pages, and splits it at a second header."""

import re
from bisect import bisect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from deep_research.evidence.document import Block
from deep_research.evidence.reading.column_names import with_column_names
from deep_research.evidence.reading.content import grid
from deep_research.evidence.reading.pdf.lines import is_amount, unwrapped
from deep_research.evidence.reading.pdf.page import Box

_NOWHERE = Box(0, 0, 0, 0)
_LONG_NUMBER = re.compile(r"[-−(]?(?:\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d+\.\d+)\)?%?")


@dataclass
class PdfTable:
    rows: list[list[str]]
    pages: list[int]
    """This holds each row's page."""
    box: Box = _NOWHERE
    edges: Sequence[float] = ()
    """If the table is ruled, these are the edges of its columns."""
    full: Sequence[bool] = ()
    """This tells which cells of the last row end in a full line, and so may go on overleaf."""

    def blocks(self) -> Iterator[Block]:
        """Yield the table as a block, or as several if a later header renames the columns."""
        kept = [n for n, row in enumerate(self.rows) if any(row)]
        rows = [self.rows[n] for n in kept]
        if not rows:
            return
        starts = [0]
        for n in range(2, len(rows) - 1):
            above = rows[max(starts[-1], n - 7) : n]
            is_header = starts_another(rows[n], above) or _is_laid_out_anew(rows[n], above)
            if is_header and any(is_amount(cell) for row in rows[n : n + 4] for cell in row):
                has_title = len(set(rows[n - 1]) - {""}) == 1 and n - 1 > starts[-1]
                starts.append(n - 1 if has_title else n)
        for start, end in pairwise([*starts, len(rows)]):
            pages = tuple(self.pages[n] for n in kept[start:end])
            spread = pages if len(set(pages)) > 1 else ()
            table = Block("table", page=pages[0], rows=grid(rows[start:end]), row_pages=spread)
            yield with_column_names(table)

    def take(self, rest: "PdfTable") -> bool:
        """Add the ruled table from the next page if it continues this one, and tell whether it did."""
        if rest.pages[0] != self.pages[-1] + 1 or not (edges := self._shared_edges(rest)):
            return False
        rest = rest._on(edges)
        if len(edges) > len(self.edges):
            wider = self._on(edges)
            self.rows, self.full, self.edges = wider.rows, wider.full, wider.edges
        repeated = 0
        while self.rows[repeated : repeated + 1] == rest.rows[repeated : repeated + 1] != []:
            repeated += 1
        rows = rest.rows[repeated:]
        if rows and self._is_cut(rows[0]):
            self.rows[-1] = [
                cell_text(pair) for pair in zip(self.rows[-1], rows.pop(0), strict=True)
            ]
        elif rows and starts_another(rows[0], self.rows):
            return False
        self.rows += rows
        self.pages += rest.pages[: len(rows)]
        self.full = rest.full
        return True

    def _shared_edges(self, other: "PdfTable") -> list[float]:
        """Return the column edges that fit both tables, or none.

        Cells may be merged on one page that are not on the other, and margins may differ.
        """
        few, many = sorted(([x - t.edges[0] for x in t.edges] for t in (self, other)), key=len)
        fits = few and all(any(abs(a - b) < 4 for b in many) for a in few)
        return many if fits and abs(few[-1] - many[-1]) < 4 else []

    def _on(self, edges: list[float]) -> "PdfTable":
        middles = (self.edges[0] + (a + b) / 2 for a, b in pairwise(edges))
        own = [bisect(self.edges, x, 1, len(self.edges) - 1) - 1 for x in middles]
        rows = [[row[n] for n in own] for row in self.rows]
        return PdfTable(rows, self.pages, self.box, edges, [self.full[n] for n in own])

    def _is_cut(self, row: list[str]) -> bool:
        """Tell whether the row is the end of the last one, which the page broke."""
        cells = [cell for cell in zip(self.rows[-1], row, self.full, strict=True) if cell[1]]
        ends = all(
            is_broken_number([above, below]) if is_amount(below) else full and not is_amount(above)
            for above, below, full in cells
        )
        return ends and any(
            above and not below for above, below in zip(self.rows[-1], row, strict=True)
        )


def starts_another(row: Sequence[str], above: Sequence[Sequence[str]]) -> bool:
    """Tell whether the row is a header: it has names or years where the rows above have amounts."""
    if any(map(is_amount, row)):
        return False
    names = [
        name
        for column, name in enumerate(row[1:], 1)
        if (cells := [other[column] for other in above[1:][-6:] if other[column]])
        and 2 * sum(map(is_amount, cells)) > len(cells)
    ]
    named = all(any(map(str.isalnum, name)) and len(name) < 60 for name in names)
    return named and len(set(names)) >= min(2, len(row) - 1)


def _is_laid_out_anew(row: Sequence[str], above: Sequence[Sequence[str]]) -> bool:
    """Tell whether names follow a title across the table, in cells merged otherwise than before."""
    if len(above) < 2 or len(set(above[-1])) > 1 or not all(row) or any(map(is_amount, row)):
        return False
    merges = [[bool(a) and a == b for a, b in pairwise(cells)] for cells in (above[-2], row)]
    return len(set(row)) > 1 and merges[0] != merges[1] and any(map(is_amount, above[-2]))


def is_broken_number(parts: Sequence[str]) -> bool:
    """Tell whether the lines are one wrapped number.

    In a narrow cell 1,234,567.89 is wrapped anywhere, and its first line is the longest.
    """
    if len(parts) < 2:
        return False
    longest = parts[0] in ("-", "−") or len(parts[0]) >= max(5, len(parts[-1]) - 1)
    return longest and bool(_LONG_NUMBER.fullmatch("".join(parts)))


def cell_text(lines: Sequence[str], known: frozenset[str] = frozenset()) -> str:
    return "".join(lines) if is_broken_number(lines) else unwrapped(lines, known)
