"""Finds the tables that only alignment makes, also where they run over pages."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise, takewhile
from statistics import median

from deep_research.evidence.currencies import SIGN
from deep_research.evidence.reading.pdf.lines import (
    BULLETS,
    CJK,
    DASHES,
    MARKER,
    PdfLine,
    PdfSpan,
    is_amount,
    written,
)
from deep_research.evidence.reading.pdf.page import Word
from deep_research.evidence.reading.pdf.tables import PdfTable
from deep_research.evidence.reading.pdf.unruled_table_cells import aligned_table

WIDEST_PITCH = 3.6
MOST_LONE_LINES = 8
_LEADER = re.compile(r"[.…·_]{4,}")
_CURRENCY = re.compile(f"[A-Z]{{0,3}}{SIGN}")


def with_tables(lines: Sequence[PdfLine], known: frozenset[str]) -> Iterator[PdfLine | PdfTable]:
    rows = [replace(line, spans=_cells(line)) for line in lines]
    done = index = 0
    while index < len(rows):
        if len(rows[index].spans) < 2:
            index += 1
            continue
        body, end = _body(rows, index)
        start = _start(rows, index, done, body)
        if table := aligned_table([*rows[start:index], *body], known):
            yield from lines[done:start]
            yield table
            done = end
        index = end
    yield from lines[done:]


def _cells(line: PdfLine) -> list[PdfSpan]:
    """Return the line's cells.

    A currency sign or a bullet stands apart but is no cell, and dots only lead the eye.
    """
    cells: list[PdfSpan] = []
    for span in (part for whole in line.spans for part in _parts(whole, len(line.spans) > 2)):
        before = cells[-1].text if cells else ""
        listed = len(line.spans) == 2 and MARKER.fullmatch(before) and not is_amount(span.text)
        if before and (listed or before in BULLETS or _is_one_figure(cells[-1], span)):
            cells[-1] = replace(span, words=cells[-1].words + span.words, x0=cells[-1].x0)
        else:
            cells.append(span)
    return cells or line.spans


def _is_one_figure(first: PdfSpan, second: PdfSpan) -> bool:
    if _CURRENCY.fullmatch(first.text):
        return is_amount(second.text) or second.text in DASHES
    close = second.x0 - first.x1 < 1.2 * second.size
    return close and second.text in (")", "%", ")%", "%)") and is_amount(first.text)


def _parts(span: PdfSpan, in_a_row: bool) -> Iterator[PdfSpan]:
    dots = sum(word.text == "." for word in span.words) > 3
    groups: list[list[Word]] = [[]]
    for word in span.words:
        if (dots and word.text == ".") or _LEADER.fullmatch(word.text):
            groups.append([])
        elif len(pieces := _LEADER.split(word.text)) == 2:
            step = (word.x1 - word.x0) / len(word.text)
            head = replace(word, text=pieces[0], x1=word.x0 + step * len(pieces[0]))
            tail = replace(word, text=pieces[1], x0=word.x1 - step * len(pieces[1]))
            groups[-1] += [head] if head.text else []
            groups.append([tail] if tail.text else [])
        elif groups[-1] and _starts_a_cell(word, groups[-1], in_a_row):
            groups.append([word])
        else:
            groups[-1].append(word)
    for words in filter(None, groups):
        yield PdfSpan(words, words[0].x0, words[-1].x1, span.base, span.size)


def _starts_a_cell(word: Word, cell: list[Word], in_a_row: bool) -> bool:
    """Tell whether the word starts a new cell.

    Cells may be as close as words are, and a currency sign may touch the figure before it.
    """
    if _CURRENCY.match(word.text) and is_amount(written(cell)):
        return True
    wide = word.x0 - cell[-1].x1 > 0.5 * word.size
    return in_a_row and wide and not word.spaced and not CJK.match(word.text)


def _body(rows: Sequence[PdfLine], start: int) -> tuple[list[PdfLine], int]:
    """Return the lines of the table that starts here, less repeated headers, and where it ends."""
    body, end = [rows[start]], start + 1
    lone: list[PdfLine] = []
    top = takewhile(lambda row: not _has_amount(row), rows[start : start + 8])
    head = {row.text for row in [*rows[max(start - 2, 0) : start], *top]}
    overleaf = False
    for index in range(start + 1, len(rows)):
        row, pitch = rows[index], rows[index].pitch(rows[index - 1])
        overleaf = pitch is None or overleaf
        if overleaf and row.text in head and len(body) > 1:
            if lone and lone[-1].pitch(row) is not None:
                break  # The same header, under another title.
            continue
        after_blank_row = not lone and _has_amount(row) and _lines_up(row, body)
        widest = WIDEST_PITCH + 1 if after_blank_row else WIDEST_PITCH
        if (pitch or 0) > widest or _is_larger(row, body):
            break
        if overleaf and not _may_go_on(body, row):
            break
        if len(row.spans) == 1:
            labels = sum(other.x0 < body[-1].x0 + 4 * row.size for other in lone)
            if labels == MOST_LONE_LINES or _is_prose(row, body) or _covers_cells(row, body):
                break
            lone.append(row)
        elif (overleaf and not _lines_up(row, body)) or _is_new_header(row, lone, body, overleaf):
            break
        else:
            body += [*lone, row]
            lone = []
            end = index + 1
            overleaf = False
    for row in lone:
        if row is not rows[end] or not _ends_a_cell(row, body):
            break
        body.append(row)
        end += 1
    return body, end


def _start(rows: Sequence[PdfLine], index: int, least: int, body: list[PdfLine]) -> int:
    """Return where the table starts.

    Its header may begin with lines of one cell, above the figures.
    """
    labels = max(body, key=lambda row: len(row.spans)).spans[0].x1
    figures = _second_column(body) - 2 * body[0].size
    while index > least:
        row = rows[index - 1]
        near = (rows[index].pitch(row) or 0) < 2.4 and row.size < 1.15 * body[0].size
        above = row.x0 > labels and (row.x0 + row.x1) / 2 > figures
        if not (near and above) or len(row.spans) > 1 or re.search("[:：]", row.text):
            break
        if index > 1 and _is_in_a_paragraph(row, rows[index - 2]):
            break
        index -= 1
    return index


def _is_in_a_paragraph(row: PdfLine, above: PdfLine) -> bool:
    long = len(above.spans) == 1 and above.x1 - above.x0 > 15 * above.size
    return long and abs(row.x0 - above.x0) < 2 * row.size and (row.pitch(above) or 2) < 1.6


def _has_amount(row: PdfLine) -> bool:
    return any(is_amount(span.text) for span in row.spans[1:])


def _is_larger(row: PdfLine, body: list[PdfLine]) -> bool:
    """Tell whether the row is in larger type, as a heading is.

    A header may be in much smaller type than its rows.
    """
    past_header = any(map(_has_amount, body[-30:]))
    return row.size > (1.25 if past_header else 1.6) * max(other.size for other in body[-5:])


def _second_column(body: list[PdfLine]) -> float:
    recent = [row for row in body[-30:] if len(row.spans) > 1] or body[:1]
    return median(row.spans[1].x0 for row in [*filter(_has_amount, recent)] or recent)


def _is_prose(row: PdfLine, body: list[PdfLine]) -> bool:
    """Tell whether a line of one cell runs from the first column into the next."""
    left = min(other.x0 for other in body[-30:])
    if row.x0 > left + 4 * row.size or (
        row.x1 - row.x0 < 12 * row.size and row.text[-1] not in "。."
    ):
        return False
    if body[0].x0 > row.x0 + 4 * row.size and not any(map(_has_amount, body[-30:])):
        return row.x1 > body[0].x0 + 2 * row.size  # The header has nothing above the labels.
    return row.x1 > _second_column(body) + row.size and row.x0 < _second_column(body) - 4 * row.size


def _covers_cells(row: PdfLine, body: list[PdfLine]) -> bool:
    """Tell whether a long line lies across the cells of the last row of figures."""
    last = next((other for other in reversed(body[-30:]) if _has_amount(other)), None)
    if last is None or row.x1 - row.x0 < 18 * row.size:
        return False
    covered = [span for span in last.spans if span.x0 < row.x1 and row.x0 < span.x1]
    return len(covered) > 1 and row.x0 < last.x0 + 4 * row.size


def _may_go_on(body: list[PdfLine], row: PdfLine) -> bool:
    """Tell whether the table may go on with this row from another page or column.

    Overleaf a table keeps its type and margins, so it never goes on in the column beside it.
    """
    left, right = min(o.x0 for o in body[-30:]), max(o.x1 for o in body[-30:])
    slack = 4 * row.size
    has_labels = any(map(_has_amount, body[-30:])) or len(body) > 4
    alike = abs(row.size - body[-1].size) < 0.12 * row.size
    return alike and row.x1 < right + slack and (row.x0 > left - slack or not has_labels)


def _lines_up(row: PdfLine, body: list[PdfLine]) -> bool:
    """Tell whether each cell is flush with one above, or centred on it. A header's need not be."""
    if not any(map(_has_amount, body)) and len(body) < 6 and _has_amount(row):
        return True
    above = [span for other in body[-30:] if len(other.spans) > 1 for span in other.spans]
    return all(
        any(
            min(abs(s.x0 - span.x0), abs(s.x1 - span.x1), abs(s.x0 + s.x1 - span.x0 - span.x1) / 2)
            < span.size
            for s in above
        )
        for span in row.spans[1:]
    )


def _is_new_header(row: PdfLine, lone: list[PdfLine], body: list[PdfLine], overleaf: bool) -> bool:
    """Tell whether the row has names or years, and follows rows of amounts after a break."""
    names = [span.text for span in row.spans[1:]]
    figures = [other for other in body[-8:] if _has_amount(other)]
    if _has_amount(row) or not figures or not all(any(map(str.isalnum, name)) for name in names):
        return False
    if len(set(names)) == 1 < len(names) or not is_amount(figures[-1].spans[-1].text):
        return False
    if row.x1 < figures[-1].spans[-1].x0 - 4 * row.size:
        return overleaf
    usual = median(b.pitch(a) or 1.2 for a, b in pairwise(body[-8:])) if len(body) > 1 else 1.2
    widest = max(b.pitch(a) or 0 for a, b in pairwise([body[-1], *lone, row]))
    return overleaf or widest > max(1.3 * usual, 2.05)


def _ends_a_cell(row: PdfLine, body: list[PdfLine]) -> bool:
    """Tell whether a line after the last row is the rest of a wrapped cell."""
    pitch = row.pitch(body[-1])
    usual = max((b.pitch(a) or 0 for a, b in pairwise(body[-6:])), default=0)
    if pitch is None or pitch > 1.6 or row.words[0].starts_note:
        return False
    return pitch < 0.85 * usual or row.text[:1].islower() or row.x0 > body[-1].x0 + 4 * row.size
