"""Makes one text of scanned pages, each of which a model or OCR has read alone."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from deep_research.evidence.document import Block
from deep_research.evidence.reading.pdf.headers_and_footers import DEPTH, PAGE_NUMBER, numbers_in
from deep_research.evidence.reading.pdf.tables import starts_another
from deep_research.evidence.table_splitting import is_amount


def joined_pages(pages: Sequence[Sequence[Block]]) -> list[Block]:
    """Return the pages' blocks without running heads, and with each table in one piece."""
    blocks: list[Block] = []
    for page in _without_margins(pages):
        if blocks and page and (whole := _continued(blocks[-1], page[0])):
            blocks[-1:] = [whole, *page[1:]]
        else:
            blocks += page
    return blocks


def _without_margins(pages: Sequence[Sequence[Block]]) -> Iterator[list[Block]]:
    """Leave out page numbers, and the lines that recur in the margins."""
    counts = Counter(
        key
        for page in pages
        for key in {key for block in (*page[:DEPTH], *page[-DEPTH:]) for key in _keys(block)}
    )
    often, said = min(3, max(len(pages), 2)), set()
    for page in pages:
        blocks = list(page)
        kept = []
        for edge in (0, -1):
            for _ in range(min(DEPTH, len(blocks) - 1)):
                if not any(counts[key] >= often for key in _keys(blocks[edge])):
                    break
                block = blocks.pop(edge)
                # It may be the title, or the unit of all that follows, so it is said once,
                # and at the top, where it parts no table.
                if counts[block.text, None] >= often and block.text not in said:
                    said.add(block.text)
                    kept.append(block if edge == 0 else replace(block, kind="paragraph"))
        yield kept + blocks


def _keys(block: Block) -> Iterator[tuple[str, int | None]]:
    """Yield what a line may share with other pages: its text, or a number that counts with them."""
    if not block.page or block.rows:
        return
    if block.in_margin:
        yield block.text, None
    for rest, number in numbers_in(block.text):
        if block.in_margin or PAGE_NUMBER.fullmatch(rest):
            yield rest, number - block.page


def _continued(table: Block, rest: Block) -> Block | None:
    """Return the two as one table, if the second goes on with the first on the next page."""
    if not (table.rows and rest.rows and table.page and rest.page) or rest.text:
        return None
    pages = table.row_pages or (table.page,) * len(table.rows)
    if rest.page != pages[-1] + 1 or len(rest.rows[0]) != len(table.rows[0]):
        return None
    pairs = zip(table.rows, rest.rows, strict=False)
    repeated = next((n for n, (one, other) in enumerate(pairs) if one != other), None)
    if repeated is None:
        return None
    rows = rest.rows[repeated:]
    if starts_another(rows[0], table.rows) or not (repeated or any(map(is_amount, rows[0]))):
        return None
    pictures = table.row_pictures or (table.picture,) * len(table.rows)
    return replace(
        table,
        rows=table.rows + rows,
        row_pages=pages + (rest.page,) * len(rows),
        row_pictures=pictures + (rest.picture,) * len(rows),
    )
