"""Finds running heads and page numbers: lines at the edge that recur, or count up with the pages."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from deep_research.evidence.reading.pdf.lines import PdfSpan, rows_of
from deep_research.evidence.reading.pdf.page import PdfPage
from deep_research.evidence.reading.pdf.tables import PdfTable

DEPTH = 3
MARGIN = 0.1
PAGE_NUMBER = re.compile(r"[-–— ]*(?:page |第 ?)?#(?: ?(?:/|of) ?\d+| ?页.{0,10})?[-–— ]*", re.I)
PageItems = tuple[PdfPage, list[PdfSpan], list[PdfTable]]
Key = tuple[str, int | None, int]
"""A key identifies a line across pages.

It holds the text, how far a number taken out of it is ahead of the page's, and the height.
"""


def without_margins(sheets: Sequence[PageItems]) -> Iterator[PageItems]:
    rows = [rows_of(spans) for _, spans, _ in sheets]
    counts = Counter(
        key
        for (page, _, _), lines in zip(sheets, rows, strict=True)
        for key in {key for row in lines[:DEPTH] + lines[-DEPTH:] for key in _keys(row, page)}
    )
    total = len({page.number for page, _, _ in sheets})
    seen: set[str] = set()
    for (page, _, tables), lines in zip(sheets, rows, strict=True):
        kept = []
        for _ in ("from the bottom", "from the top"):
            lines.reverse()
            for _ in range(min(DEPTH, len(lines))):
                if not _recurs(lines, page, tables, counts, total):
                    break
                row = lines.pop(0)
                text = next(_keys(row, page))
                # It may be the title, or the unit of all that follows, so it is said once.
                once = page.number == 1 or not in_margin(row[0].base, page)
                if once and text[0] not in seen and counts[text] > 1:
                    seen.add(text[0])
                    kept += row
        yield page, kept + [span for row in lines for span in row], tables


def _keys(row: list[PdfSpan], page: PdfPage) -> Iterator[Key]:
    text, height = " ".join(span.text for span in row), round(row[0].base / 6)
    yield text, None, height
    for rest, number in numbers_in(text):
        yield rest, number - page.number, 0 if PAGE_NUMBER.fullmatch(rest) else height


def numbers_in(text: str) -> Iterator[tuple[str, int]]:
    """Yield the text with a # for each number that may be a page's, and that number."""
    for number in list(re.finditer(r"(?<![\d,.])\d{1,5}(?![\d%]|[,.]\d)", text))[:6]:
        yield f"{text[: number.start()]}#{text[number.end() :]}", int(number[0])


def in_margin(base: float, page: PdfPage) -> bool:
    return not MARGIN < base / page.height < 1 - MARGIN


def _recurs(
    lines: list[list[PdfSpan]],
    page: PdfPage,
    tables: list[PdfTable],
    counts: Counter[Key],
    total: int,
) -> bool:
    """Tell whether the first line is a running head or a page number.

    The lines run from an edge inward.
    """
    row = lines[0]
    y = row[0].base
    if any(t.box.top < y if y < page.height / 2 else t.box.bottom > y for t in tables):
        return False
    apart = len(lines) < 2 or abs(lines[1][0].base - y) > 2.2 * row[0].size
    is_outside = in_margin(y, page)
    for key in _keys(row, page):
        text, lead, _ = key
        if lead is not None and PAGE_NUMBER.fullmatch(text):
            if counts[key] > 1 or lead == 0:
                return True
        elif row[0].words[0].starts_note:
            return False
        elif is_outside and apart and counts[key] >= min(3, max(total, 2)):
            return True
    # Cells close above others are a table's repeated header.
    often = counts[next(_keys(row, page))] >= max(3, 0.4 * total)
    return often and (apart or len(row) == 1) and (is_outside or total > 10)
