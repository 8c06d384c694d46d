"""Cuts a table into pieces in which every figure keeps its name, unit, header and label."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from deep_research.evidence.document import Block, Row, written_row
from deep_research.evidence.sentences import split_sentences
from deep_research.evidence.text import count_tokens, shorten
from deep_research.evidence.text_splitting import cut

ROWS_TOKENS = 260
WHOLE_TOKENS = 420
"""A table up to this size is not cut: its totals belong with its parts."""
LEAD_TOKENS, NOTE_TOKENS, LABEL_TOKENS = 140, 80, 40
HEADER_TOKENS = 400
MOST_HEADER_ROWS = 5
_BLANKS_IN_A_FORM = 4
"""This many rows in a run with only a label are a form's blanks, not names of nested groups."""
_AMOUNT = re.compile(r"[^\w|]*\d[\d,.\s]*\W{0,3}\w{0,3}\W{0,2}")
_YEAR = re.compile(r"\W*(?:19|20)\d\d(?![\d,.%]\d|%)\D{0,6}(?:[\d/.-]{1,8})?\W*")


class Piece(NamedTuple):
    text: str
    page: int | None
    rows: str = ""
    """A part of a table says which rows it has, as in "31-60 of 140"."""
    sheet_rows: str = ""


class _PlacedRow(NamedTuple):
    cells: Row
    page: int | None
    place: int
    """This counts the table's rows from 0, with those of its header."""
    stands_for_blanks: bool = False


class _Body(NamedTuple):
    lines: list[str]
    page: int | None
    first_row: int
    last_row: int


def table_pieces(
    table: Block, heading: str, before: Sequence[Block], notes: Sequence[Block]
) -> Iterator[Piece]:
    """Yield each piece of the table.

    `before` is the prose since the last heading or table.
    """
    count = min(table.header_rows or header_rows(table.rows), len(table.rows) - 1)
    header = [shorten(written_row(row), HEADER_TOKENS) for row in table.rows[:count]]
    names = (heading, table.term, *_lead(before), table.text)
    top = [*dict.fromkeys(filter(None, names)), *header]
    short = sum(count_tokens(note.text) for note in notes) <= NOTE_TOKENS
    bottom = [note.text for note in notes if short]
    placed = list(_placed(table, count))
    on_sheet = [str(table.sheet_rows[row.place]) for row in placed if table.sheet_rows]
    bodies = list(_bodies(placed, table.page))
    total = bodies[-1].last_row + table.rows_cut if bodies else 0
    for lines, page, first, last in bodies:
        rows = f"{first}-{last} of {total}" if len(bodies) > 1 or table.rows_cut else ""
        text = "\n".join([*top, *lines, *bottom])
        yield Piece(text, page, rows, ",".join(on_sheet[first - 1 : last]))


def _lead(before: Sequence[Block]) -> list[str]:
    """Return the end of what stands before a table: its name, its unit and the sentence before."""
    lead: list[str] = []
    room = LEAD_TOKENS
    for block in reversed(before):
        if block.kind == "code":
            break
        size = count_tokens(block.text)
        if size > room:
            if room > LEAD_TOKENS // 2:
                lead.insert(0, _end(block.text, room))
            break
        lead.insert(0, block.text)
        room -= size
        if size > LABEL_TOKENS and room < LEAD_TOKENS // 2:
            break
    return lead


def _end(text: str, room: int) -> str:
    end = ""
    for sentence in reversed(split_sentences(text)):
        if count_tokens(sentence + end) > room:
            return end.strip() or cut(sentence, room, room)[-1]
        end = sentence + end
    return end


def header_rows(rows: Sequence[Row]) -> int:
    """Count the rows above the first amount, or return 1 if there is none. A year is no amount."""
    top = rows[: MOST_HEADER_ROWS + 1]
    first = next((n for n, row in enumerate(top) if any(map(is_amount, row[1:]))), 1)
    while first > 1 and _is_group(rows[first - 1]):
        first -= 1
    return max(first, 1)


def is_amount(cell: str) -> bool:
    return bool(_AMOUNT.fullmatch(cell[:60])) and not _YEAR.fullmatch(cell)


def is_year(cell: str) -> bool:
    return bool(_YEAR.fullmatch(cell))


def _is_group(row: Row) -> bool:
    """Tell whether the row only names those below it, as "Current assets" does."""
    return len(row) > 1 and bool(row[0]) and set(row[1:]) <= {"", row[0]}


def _placed(table: Block, start: int) -> Iterator[_PlacedRow]:
    """Yield each row of the body.

    A form's blank lines become one row at the page's end. They would crowd out the figures, yet they
    show what there is none of.
    """
    rows = table.rows[start:]
    bare = [len(row) > 1 and not any(row[1:]) and not row[0].endswith((":", "：")) for row in rows]
    is_form = any(is_amount(cell) for row in rows for cell in row[1:]) and any(
        alone and len(list(run)) >= _BLANKS_IN_A_FORM for alone, run in groupby(bare)
    )
    # Unless colons mark the groups, a single one may name a group.
    marked = any(_is_group(row) and row[0].endswith((":", "：")) for row in rows)
    pages = table.row_pages[start:] or [table.page] * len(rows)
    for page, numbers in groupby(range(len(rows)), pages.__getitem__):
        blanks = []
        for n in numbers:
            if is_form and bare[n] and (marked or sum(bare[max(n - 1, 0) : n + 2]) > 1):
                blanks.append(n)
            elif any(rows[n]):
                yield _PlacedRow(rows[n], page, start + n)
        if labels := "; ".join(rows[n][0] for n in blanks if rows[n][0]):
            yield _PlacedRow((labels, *[""] * (len(rows[0]) - 1)), page, start + blanks[0], True)


def _bodies(placed: Sequence[_PlacedRow], page: int | None) -> Iterator[_Body]:
    written = [written_row(row) for row, *_ in placed]
    sizes = [count_tokens(text) for text in written]
    most = WHOLE_TOKENS if sum(sizes) <= WHOLE_TOKENS else ROWS_TOKENS
    lines: list[str] = []
    used, group = 0, ""
    first = 1
    for index, (text, size) in enumerate(zip(written, sizes, strict=True)):
        row, row_page, _, blank = placed[index]
        if lines and (used + size > most or row_page != page):
            yield _Body(lines, page, first, index)
            lines, used, first = [], 0, index + 1
        if _is_group(row) and not blank:
            # Several in a row are lines left blank, and name no group.
            follows_one = index > 0 and _is_group(placed[index - 1][0])
            names_group = size <= LABEL_TOKENS and (row[0][-1] in ":：" or not follows_one)
            group = text if names_group else ""
        elif not lines and group and not blank:
            lines.append(group)
        if not _is_group(row) and (name := group.strip("| :：").casefold()):
            # "Total current assets" closes "Current assets".
            group = "" if name in row[0].casefold() else group
        page = row_page
        if size > 2 * WHOLE_TOKENS:
            yield from (_Body([part], page, index + 1, index + 1) for part in _long_row(row))
            lines, first = [], index + 2
        else:
            lines.append(text)
            used += size
    if lines:
        yield _Body(lines, page, first, len(placed))


def _long_row(row: Row) -> Iterator[str]:
    """Cut a row that is too long for a passage into several.

    Each part keeps its column and label.
    """
    label = shorten(row[0], LABEL_TOKENS)
    cells, used = [label, *[""] * (len(row) - 1)], 0
    for column, cell in enumerate(row):
        if cell == label:
            continue
        for part in cut(cell, ROWS_TOKENS, ROWS_TOKENS):
            if used and (
                used + count_tokens(part) > WHOLE_TOKENS or cells[column] not in ("", label)
            ):
                yield written_row(tuple(cells))
                cells, used = [label, *[""] * (len(row) - 1)], 0
            cells[column] = part
            used += count_tokens(part)
    yield written_row(tuple(cells))
