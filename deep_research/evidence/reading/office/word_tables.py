"""Lays the cells of a Word table on its grid, or finds that it only arranges the page."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from xml.etree.ElementTree import Element

from deep_research.evidence.document import Block
from deep_research.evidence.reading.column_names import with_column_names
from deep_research.evidence.reading.content import grid
from deep_research.evidence.reading.office.package import NOTHING, child, integer, is_on, value
from deep_research.evidence.reading.office.text_runs import web_links
from deep_research.evidence.text import count_tokens

COLUMN_TOKENS = 600
"""A cell that holds more is a column of running text."""


@dataclass(frozen=True)
class WordCell:
    settings: Element
    blocks: list[Block]

    def text(self) -> str:
        return " ".join(b.text for b in self.blocks if b.kind not in ("note", "table"))

    def continues(self, merge: str) -> bool:
        found = child(self.settings, merge)
        return found is not NOTHING and found.get("val") != "restart"


@dataclass(frozen=True)
class WordRow:
    settings: Element
    cells: list[WordCell]
    page: int


def table_blocks(rows: Sequence[WordRow]) -> list[Block]:
    """Return the table, its cells' footnotes, and then the tables that stand in its cells."""
    inside = [block for row in rows for cell in row.cells for block in cell.blocks]
    if _is_layout(rows):
        return inside
    filled = list(zip(rows, _filled(rows), strict=True))
    kept = [(row, texts) for row, texts in filled if any(texts)]
    pages = tuple(row.page for row, _ in kept)
    table = Block(
        "table",
        page=min(pages, default=None),
        links=web_links(link for block in inside if block.kind != "note" for link in block.links),
        rows=grid(texts for _, texts in kept),
        header_rows=_header_rows([row for row, _ in kept]),
        row_pages=pages if len(set(pages)) > 1 else (),
    )
    nested = [
        replace(block, text=block.text or next(filter(None, texts), ""))
        for row, texts in filled
        for cell in row.cells
        for block in cell.blocks
        if block.kind == "table"
    ]
    notes = [block for block in inside if block.kind == "note"]
    return [*([with_column_names(table)] if kept else []), *notes, *nested]


def _is_layout(rows: Sequence[WordRow]) -> bool:
    kinds = [[b.kind for b in cell.blocks if b.kind != "note"] for r in rows for cell in r.cells]
    if len(rows) == 1 and any(len(cell) > 1 for cell in kinds):
        return True
    sizes = [count_tokens(cell.text()) for row in rows for cell in row.cells]
    if sum(size for size in sizes if size > COLUMN_TOKENS) > sum(sizes) / 2:
        return True
    sections = sum("heading" in cell and len(set(cell)) > 1 for cell in kinds)
    return all(len(row.cells) < 2 for row in rows) or sections >= len(rows) / 2


def _filled(rows: Sequence[WordRow]) -> Iterator[list[str]]:
    placed = [list(_placed(row)) for row in rows]
    # Word's grid has a line for every edge of any row. Only those where a cell starts make a column.
    starts = sorted({start for row in placed for _, start, _ in row})
    above = [""] * len(starts)
    for row in placed:
        texts = [""] * len(starts)
        for cell, start, end in row:
            first, last = bisect_left(starts, start), bisect_left(starts, end)
            text = above[first] if cell.continues("vMerge") else cell.text()
            if not text and first and cell.continues("hMerge"):
                text = texts[first - 1]
            texts[first:last] = [text or cell.text()] * (last - first)
        above = texts
        yield texts


def _placed(row: WordRow) -> Iterator[tuple[WordCell, int, int]]:
    end = integer(value(row.settings, "gridBefore"))
    for cell in row.cells:
        start, end = end, end + max(integer(value(cell.settings, "gridSpan")), 1)
        yield cell, start, end


def _header_rows(rows: Sequence[WordRow]) -> int:
    count = len(list(takewhile(lambda row: is_on(child(row.settings, "tblHeader")), rows)))
    # Often only the first row is marked, though its cells reach down through the header.
    while 0 < count < len(rows) and any(cell.continues("vMerge") for cell in rows[count].cells):
        count += 1
    return count if count < len(rows) else 0
