"""Turns a document's flat tables into typed data that can be queried."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from deep_research.core.tables import DataTable
from deep_research.evidence.document import Block, Document
from deep_research.evidence.table_splitting import LABEL_TOKENS
from deep_research.evidence.tables.building import Body, data_tables
from deep_research.evidence.tables.headers import header_of, sides_of
from deep_research.evidence.text import count_tokens

__all__ = ["tables_of"]


def tables_of(document: Document) -> tuple[DataTable, ...]:
    """Return the document's data tables in reading order."""
    if document.tables is not None:
        return tuple(document.tables)
    # A workbook that an earlier release stored has only the rounded text of its cells.
    if document.page_kind == "sheet":
        return ()
    return tuple(_from_blocks(document.blocks))


def _from_blocks(blocks: Sequence[Block]) -> Iterator[DataTable]:
    heading = ""
    for place, block in enumerate(blocks):
        if block.kind == "heading":
            heading = block.text
        # Anything smaller is read at a glance, or is there for layout.
        if len(block.rows) < 3 or len(block.rows[0]) < 2:
            continue
        titles = [heading, *_labels_above(blocks, place), block.text]
        for header, side in sides_of(header_of(block), len(block.rows[0])):
            numbered = enumerate(block.rows[header.end :], 1)
            rows = {number: row[side] for number, row in numbered if any(row[side])}
            body = Body(list(rows), list(zip(*rows.values(), strict=True)))
            for table in data_tables(header, body, titles) if rows else ():
                yield replace(table, page=block.page)


def _labels_above(blocks: Sequence[Block], place: int) -> list[str]:
    """Return the short lines right above a table, which give its name and its unit."""
    labels: list[str] = []
    for block in reversed(blocks[max(place - 3, 0) : place]):
        if block.kind != "paragraph" or count_tokens(block.text) > LABEL_TOKENS:
            break
        labels.insert(0, block.text)
    return labels
