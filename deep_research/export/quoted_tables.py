"""Lays out the rows that a claim cites, or a query's result, as a table for its citation."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from deep_research.core.records import Claim, SavedPassage
from deep_research.core.tables import QueryResult
from deep_research.evidence.document import Row
from deep_research.evidence.passage_rows import (
    cells,
    header_size,
    is_row,
    joined_header,
    row_numbers,
)
from deep_research.evidence.table_splitting import is_amount, is_year
from deep_research.evidence.text import clean
from deep_research.export.quotations import Quotation, quotation_of
from deep_research.messages import Message

SMALL_RESULT = 10
"""A result with up to this many rows is shown whole, since a rank means little alone."""
_NARROW = 3
"""A lone row with more columns than this is turned on its side, so that a phone shows all of it."""


@dataclass(frozen=True)
class QuotedRow:
    cells: Row
    bears: bool
    number: int | None = None


@dataclass(frozen=True)
class QuotedTable:
    header: Row
    rows: list[QuotedRow]
    notes: list[Message]
    query: str = ""
    """A result has this."""
    stated: Sequence[int] = ()
    """If a result is one row, the claim repeats the cells at these places."""

    @property
    def cited(self) -> "QuotedTable":
        """Return the part that a card shows before the reader asks for the whole."""
        if self.stated and len(self.header) > SMALL_RESULT:
            [row] = self.rows
            row = replace(row, cells=tuple(row.cells[n] for n in self.stated))
            header = tuple(self.header[n] for n in self.stated)
            return replace(self, header=header, rows=[row], stated=())
        bearing = [row for row in self.rows if row.bears]
        if self.query and (len(self.rows) <= SMALL_RESULT or not bearing):
            return replace(self, rows=self.rows[:SMALL_RESULT])
        return replace(self, rows=bearing or self.rows)

    @property
    def numbered(self) -> bool:
        return any(row.number for row in self.rows)

    @property
    def on_its_side(self) -> bool:
        return len(self.rows) == 1 and len(self.header) > _NARROW and any(self.header)

    @property
    def figures(self) -> list[bool]:
        """Tell for each column whether it holds figures, which are aligned on the right."""
        columns = zip(*(row.cells for row in self.rows), strict=True)
        held = [all(is_amount(c) or is_year(c) for c in column if c) for column in columns]
        return held or [False] * len(self.header)


QuotedBlock = Quotation | QuotedTable


@dataclass(frozen=True)
class Card:
    """This is what a citation shows of one passage."""

    quotation: Quotation
    whole: list[QuotedBlock]

    @property
    def cited(self) -> list[QuotedBlock]:
        """Return what bears on the claim. A table brings the lines above it, which have its unit."""
        if not self.quotation.pointed:
            return [b.cited for b in self.whole if isinstance(b, QuotedTable) and b.query]
        shown: list[QuotedBlock] = []
        for block, following in zip(self.whole, [*self.whole[1:], None], strict=True):
            if isinstance(block, QuotedTable):
                shown += [block.cited] if _bears(block) or block.query else []
            elif _bears(block) or (following and _bears(following)):
                shown.append(block)
        return shown or list(self.whole)

    @property
    def has_more(self) -> bool:
        """Tell whether the passage holds more than what is cited."""
        texts = (block for block in self.whole if isinstance(block, Quotation))
        return self.cited != self.whole or any(t.pointed and t.parts[1:] for t in texts)

    def in_words(self, language: str) -> str:
        """Return what is cited for a place that can't hold a table. Each cell follows its header."""
        said: list[str] = []
        for block in self.cited:
            if isinstance(block, Quotation):
                said.append(block.text)
                continue
            for row in [row for row in block.rows if row.bears] or block.rows:
                named = zip(block.header, row.cells, strict=True)
                text = ", ".join(f"{name} = {c}" if name else c for name, c in named if c)
                numbered = Message("label_numbered_row", number=row.number or 0, cells=text)
                said.append(numbered.worded(language) if row.number else text)
            said += [note.worded(language) for note in block.notes if block.query]
        return " — ".join(said)


def card_of(claim: Claim, passage: SavedPassage) -> Card:
    quotation = quotation_of(claim, passage)
    lines = list(_lines(quotation))
    if passage.result:
        return Card(quotation, [_result(passage.result, lines, claim)])
    blocks: list[QuotedBlock] = []
    for are_rows, run in groupby(lines, _is_row):
        own = list(run)
        if are_rows and own[1:]:
            blocks.append(_table(own, passage))
        elif any(line.text.strip() for line in own):
            parts = groupby((part for line in own for part in line.parts), lambda part: part[1])
            blocks.append(Quotation([("".join(t for t, _ in same), b) for b, same in parts]))
    has_table = any(isinstance(block, QuotedTable) for block in blocks)
    return Card(quotation, blocks if has_table else [quotation])


def _bears(block: QuotedBlock) -> bool:
    if isinstance(block, Quotation):
        return bool(block.pointed)
    return any(row.bears for row in block.rows)


def _lines(quotation: Quotation) -> Iterator[Quotation]:
    line: list[tuple[str, bool]] = []
    for text, bears in quotation.parts:
        for piece in text.splitlines(keepends=True):
            line.append((piece, bears and not piece.isspace()))
            if piece.endswith("\n"):
                yield Quotation(line)
                line = []
    if line:
        yield Quotation(line)


def _written(line: Quotation) -> str:
    return "".join(text for text, _ in line.parts).strip()


def _is_row(line: Quotation) -> bool:
    return is_row(_written(line))


def _result(result: QueryResult, lines: Sequence[Quotation], claim: Claim) -> QuotedTable:
    body = [line for line in lines if _is_row(line)][1:]
    bearing = {place for place, line in enumerate(body) if line.pointed}
    rows = [QuotedRow(tuple(map(clean, row)), n in bearing) for n, row in enumerate(result.rows)]
    said = set(re.findall(r"-?\d+(?:[.-]\d+)*", claim.sentence.replace(",", "")))
    stated = [n for n, cell in enumerate(result.rows[0]) if cell in said] if len(rows) == 1 else []
    header = tuple(map(clean, result.columns))
    return QuotedTable(header, rows, result.notes(), clean(result.query), stated)


def _table(lines: Sequence[Quotation], passage: SavedPassage) -> QuotedTable:
    # An earlier release kept Markdown's rule under the header.
    lines = [line for n, line in enumerate(lines) if n != 1 or _written(line).strip("|-: ")]
    rows = [cells(_written(line)) for line in lines]
    width = max(map(len, rows))
    rows = [(*row, *[""] * (width - len(row))) for row in rows]
    numbers, total = row_numbers(passage.rows) or ((), 0)
    on_sheet = [int(number) for number in passage.sheet_rows.split(",") if number]
    if 0 < len(on_sheet) <= len(rows):
        size, note = len(rows) - len(on_sheet), Message("label_rows_of_sheet")
        numbers = on_sheet
    elif 0 < len(numbers) <= len(rows):
        size, note = len(rows) - len(numbers), Message("label_rows_of_table", rows=total)
    else:
        size, note = header_size(rows), Message("label_rows_of_passage")
        numbers = range(1, len(rows) - size + 1)
    body = zip(rows[size:], lines[size:], numbers, strict=True)
    quoted = [QuotedRow(row, bool(line.pointed), number) for row, line, number in body]
    return QuotedTable(joined_header(rows[:size], width), quoted, [note])
