"""Puts a page's lines and ruled tables in reading order."""

from bisect import bisect
from collections.abc import Iterator, Sequence
from itertools import groupby

from deep_research.evidence.reading.pdf.lines import PdfLine, PdfSpan, is_amount, lines_of, rows_of
from deep_research.evidence.reading.pdf.page import PdfPage, merged
from deep_research.evidence.reading.pdf.tables import PdfTable

NARROWEST = 10
"""A column of prose is at least this many ems wide."""
MOST_CUTS = 12
Rows = Sequence[list[PdfSpan]]


def in_order(
    page: PdfPage, spans: list[PdfSpan], tables: list[PdfTable]
) -> Iterator[PdfLine | PdfTable]:
    # A table takes part as a span without words.
    stand_ins = [PdfSpan([], t.box.x0, t.box.x1, t.box.top + 4, 4) for t in tables]
    table_of = {id(span): table for span, table in zip(stand_ins, tables, strict=True)}
    horizontal = merged(page.horizontal, 0.5)
    for column, part in enumerate(_columns(rows_of(spans + stand_ins), MOST_CUTS)):
        lines = lines_of(span for span in part if span.words)
        ends = sorted(span.x1 for span in part)
        for line in lines:
            line.page, line.column = page.number, column
            line.right = ends[-1 - len(ends) // 30]
            first, last = (bisect(horizontal, (y,)) for y in (line.base, line.base + line.size))
            line.under = horizontal[first:last]
        placed: list[tuple[float, PdfLine | PdfTable]] = [(line.base, line) for line in lines]
        placed += [(span.base, table_of[id(span)]) for span in part if not span.words]
        yield from (item for _, item in sorted(placed, key=lambda pair: pair[0]))


def _columns(rows: Rows, cuts: int) -> Iterator[list[PdfSpan]]:
    found = max(_gutters(rows), default=None) if cuts else None
    if found is None:
        if rows:
            yield [span for row in rows for span in row]
        return
    _, x, start, end = found
    for part in (rows[:start], *map(rows_of, _sides(rows[start:end], x)), rows[end:]):
        yield from _columns(part, cuts - 1)


def _gutters(rows: Rows) -> Iterator[tuple[int, float, int, int]]:
    """Yield each white strip between columns: how many rows it parts, its x, its start and its end."""
    wide = [span for row in rows for span in row if _is_wide(span)]
    if len(wide) < 3:
        return
    spans = [span for row in rows for span in row]
    leftmost = min(span.x0 for span in wide)
    edges = {round(s.x0 / 2) * 2 - 3.0 for s in wide if s.x0 > leftmost + NARROWEST * s.size}
    for span in sorted(wide, key=lambda span: span.x1)[len(wide) // 2 :: max(len(wide) // 4, 1)]:
        edges.add(span.x1 + 3)
    for x in sorted(edges)[:40]:
        if not any(span.x0 > x for span in spans):
            continue
        crossed = [any(span.x0 < x < span.x1 for span in row) for row in rows]
        for is_crossed, run in groupby(range(len(rows)), crossed.__getitem__):
            if not is_crossed and len(numbers := list(run)) > 2:
                for start, end in _without_tables(rows, numbers, x):
                    if _are_columns(rows[start:end], x):
                        yield end - start, x, start, end


def _without_tables(rows: Rows, numbers: list[int], x: float) -> Iterator[tuple[int, int]]:
    """Yield the ranges of rows outside tables.

    A table across the page may happen to leave the gutter white.
    """
    bands = [[numbers[0]]]
    for n in numbers[1:]:
        if rows[n][0].base - rows[n - 1][0].base > 2.2 * rows[n][0].size:
            bands.append([])
        bands[-1].append(n)

    def is_table(band: list[int]) -> bool:
        figures = sum(
            rows[n][0].x0 < x < rows[n][-1].x0 and len(rows[n]) > 2 and is_amount(rows[n][-1].text)
            for n in band
        )
        return figures > 0.4 * len(band) and not any(
            map(_is_prose, _sides([rows[n] for n in band], x))
        )

    for tabular, run in groupby(bands, is_table):
        if not tabular:
            joined = [n for band in run for n in band]
            yield joined[0], joined[-1] + 1


def _sides(rows: Rows, x: float) -> tuple[list[PdfSpan], list[PdfSpan]]:
    spans = [span for row in rows for span in row]
    return [span for span in spans if span.x0 < x], [span for span in spans if span.x0 >= x]


def _are_columns(rows: Rows, x: float) -> bool:
    left, right = _sides(rows, x)
    if not left or not right:
        return False
    prose = _is_prose(left), _is_prose(right)
    if all(prose):
        return True
    # Beside prose, anything is a column of its own if it keeps to other lines than the prose.
    other = right if prose[0] else left
    bases = {round(span.base) + n for span in (left if prose[0] else right) for n in (-1, 0, 1)}
    astray = sum(round(span.base) not in bases for span in other)
    figures = sum(is_amount(span.text) for span in other) if any(prose) else 0
    labelled = sum(_is_wide(span) or not span.words for span in other) > 0
    return (
        any(prose)
        and labelled
        and (astray > 0.5 * len(other) or (prose[0] and not figures and _fills(left)))
    )


def _fills(spans: list[PdfSpan]) -> bool:
    """Tell whether this is a whole column of running text, which a table's labels never are."""
    widest = max(span.x1 - span.x0 for span in spans)
    return sum(span.x1 - span.x0 > 0.85 * widest for span in spans) > max(8, 0.7 * len(spans))


def _is_wide(span: PdfSpan) -> bool:
    return bool(span.words) and span.x1 - span.x0 > NARROWEST * span.size


def _is_prose(spans: list[PdfSpan]) -> bool:
    """Tell whether three long lines stand close below one another, with nothing beside them."""
    run, above = 0, None
    for row in rows_of(spans):
        span = row[0]
        if not all(map(_is_wide, row)):
            run, above = 0, None
            continue
        follows = (
            above is not None
            and span.base - above.base < 1.85 * span.size
            and abs(span.x0 - above.x0) < 2.5 * span.size
            and above.x1 > span.x1 - 0.25 * (span.x1 - span.x0)
        )
        run = run + 1 if follows else 1
        above = span
        if run == 3:
            return True
    return False
