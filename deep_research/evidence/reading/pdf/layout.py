"""Turns what is printed on the pages into blocks, in reading order."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from deep_research.evidence.document import Block
from deep_research.evidence.reading.pdf.charts import without_charts
from deep_research.evidence.reading.pdf.footnotes import mark_footnotes
from deep_research.evidence.reading.pdf.headers_and_footers import PageItems, without_margins
from deep_research.evidence.reading.pdf.lines import PdfLine, spans_of
from deep_research.evidence.reading.pdf.page import PdfPage
from deep_research.evidence.reading.pdf.paragraphs import (
    PLAIN,
    BodyStyle,
    Rank,
    blocks_of,
    paragraphs,
    style_of,
)
from deep_research.evidence.reading.pdf.reading_order import in_order
from deep_research.evidence.reading.pdf.ruled_tables import ruled_tables
from deep_research.evidence.reading.pdf.tables import PdfTable
from deep_research.evidence.reading.pdf.unruled_tables import with_tables

Ranked = tuple[Block, Rank | None]
TITLE_BLOCKS = 4
"""A table's company, name, date and unit may take up to this many blocks."""


def lay_out(
    pages: Sequence[PdfPage], outline: dict[tuple[int, str], int]
) -> tuple[list[Block], str]:
    """Return the blocks, and the first page's largest print if it stands out as a title does."""
    known = _known_words(pages)
    flow: list[PdfLine | PdfTable] = []
    asides: list[PdfLine | PdfTable] = []
    for page, spans, tables in without_margins([_sheet(page, known) for page in pages]):
        items = list(in_order(page, spans, tables))
        for item, is_aside in zip(items, _in_footnotes(items, page), strict=True):
            (asides if is_aside or page.sideways else flow).append(item)
    found = list(_with_tables(flow, known))
    style = style_of([item for item in found if isinstance(item, PdfLine)], known, outline)
    ranked = list(_blocks(found, style))
    beside: list[Ranked] = []
    for _, items_of_page in groupby(
        asides, lambda a: a.page if isinstance(a, PdfLine) else a.pages[0]
    ):
        for block, rank in _blocks(list(_with_tables(list(items_of_page), known)), style):
            beside.append((replace(block, kind="paragraph") if rank else block, None))
    # Stable, so that each page's asides follow the last block that starts on it.
    ranked = sorted(ranked + beside, key=lambda pair: pair[0].page or 0)
    titles = [(rank, block.text) for block, rank in ranked if rank and block.page == 1]
    titles = [(rank, text) for rank, text in titles if not re.match(r"\d{1,2}[. ]", text)]
    rank, title = min(titles, key=lambda pair: pair[0][0], default=((0, 0, 0), ""))
    return list(_levelled(ranked)), title if -rank[0] >= 1.2 * style.size else ""


def _known_words(pages: Sequence[PdfPage]) -> frozenset[str]:
    """Return the document's words and compounds, without those that a line's end has broken."""
    written = {part for page in pages for word in page.words for part in word.text.split(" ")}
    text = " ".join([*written, ""]).lower()
    return frozenset(re.findall(r"\w++(?!- )", text) + re.findall(r"\b\w++-\w+", text))


def _sheet(page: PdfPage, known: frozenset[str]) -> PageItems:
    spans = spans_of(page.words)
    mark_footnotes(spans)
    page, charts = without_charts(page, spans)
    tables, words = ruled_tables(page, known)
    return page, spans_of(words) if tables or charts else spans, tables + charts


def _in_footnotes(items: list[PdfLine | PdfTable], page: PdfPage) -> list[bool]:
    """Tell for each item whether it is in the notes at the foot of a column.

    Left in place, they would part a sentence or a table from its end.
    """
    flags: list[bool] = []
    for _, run in groupby(items, lambda item: item.column if isinstance(item, PdfLine) else None):
        column = list(run)
        start = len(column)
        for index in reversed(range(len(column))):
            line, last = column[index], column[-1]
            if not (isinstance(line, PdfLine) and isinstance(last, PdfLine)):
                break
            if line.size > 1.05 * last.size or line.base < page.height / 2:
                break
            start = index if line.words[0].starts_note else start
        flags += [index >= start for index in range(len(column))]
    return flags


def _with_tables(
    flow: list[PdfLine | PdfTable], known: frozenset[str]
) -> Iterator[PdfLine | PdfTable]:
    for are_lines, run in groupby(flow, lambda item: isinstance(item, PdfLine)):
        if are_lines:
            yield from with_tables([item for item in run if isinstance(item, PdfLine)], known)
            continue
        tables: list[PdfTable] = []
        for table in run:
            if isinstance(table, PdfTable) and not (tables and tables[-1].take(table)):
                tables.append(table)
        yield from tables


def _blocks(items: list[PdfLine | PdfTable], style: BodyStyle) -> Iterator[Ranked]:
    for _, group in groupby(items, type):
        run = list(group)
        yield from ((b, None) for item in run if isinstance(item, PdfTable) for b in item.blocks())
        for lines in paragraphs([item for item in run if isinstance(item, PdfLine)], style):
            yield from blocks_of(lines, style)


def _levelled(ranked: list[Ranked]) -> Iterator[Block]:
    above: list[Rank] = []
    for index, (block, rank) in enumerate(ranked):
        if rank is None:
            yield block
        elif rank[1] == PLAIN and _is_subtitle(ranked, index):
            yield replace(block, kind="paragraph")
        else:
            above = [*(other for other in above if other < rank), rank]
            yield replace(block, level=min(len(above), 6))


def _is_subtitle(ranked: list[Ranked], index: int) -> bool:
    """Tell whether this is a bold date or unit under a table's name.

    It must not take that name's place as the heading.
    """
    for block, rank in reversed(ranked[max(index - 2, 0) : index]):
        if rank:
            return any(b.kind == "table" for b, _ in ranked[index : index + TITLE_BLOCKS + 1])
        if block.kind == "table" or len(block.text) > 60:
            break
    return False
