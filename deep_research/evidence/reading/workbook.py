"""Holds a workbook as its cells show it, whichever format it came in."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from deep_research.errors import UnreadableError
from deep_research.evidence.document import Block
from deep_research.evidence.reading.content import Content, line
from deep_research.evidence.reading.office.text_runs import Look, TextRun, joined
from deep_research.evidence.reading.sheet_layout import SheetRow, blocks_of, check_size
from deep_research.messages import Message

MAX_CHARACTERS = 25_000_000
PARTIAL = "This sheet also has hidden rows or columns, which are left out here."
"""The model sees no warnings, so this stands over every piece of such a sheet's tables."""
CellRun = tuple[str, Look | None]
"""This is a stretch of a cell's text, with its look if that differs from the cell's."""


@dataclass
class SizeBudget:
    """This counts what a file has used of its limits.

    A small file can show one long text in every cell.
    """

    cells: int = 0
    characters: int = 0

    def take(self, text: str) -> None:
        self.cells += 1
        self.characters += len(text)
        check_size(self.cells)
        if self.characters > MAX_CHARACTERS:
            raise UnreadableError(Message("unreadable_cell_text", count=MAX_CHARACTERS))


@dataclass
class Sheet:
    name: str
    room: SizeBudget
    hidden: bool = False
    rows: dict[int, dict[int, str]] = field(default_factory=dict)
    """This holds only the cells that have text, by row and column from 0."""
    merged: list[tuple[int, int, int, int]] = field(default_factory=list)
    """Each merged cell is given as its top row, left column, bottom row and right column."""
    hidden_rows: set[int] = field(default_factory=set)
    """These were hidden by hand, and are not read."""
    folded_rows: set[int] = field(default_factory=set)
    """These are out of view only while a filter is set or an outline is closed, and are read."""
    hidden_columns: set[int] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)
    unread: list[Message] = field(default_factory=list)

    def put(self, row: int, column: int, text: str) -> None:
        if text := line(text):
            self.room.take(text)
            self.rows.setdefault(row, {})[column] = text

    def filter_below(self, header: int) -> None:
        """Take the hidden rows under a filter's header for rows that the filter hides."""
        self.folded_rows |= {row for row in self.hidden_rows if row > header}
        self.hidden_rows -= self.folded_rows

    def comment(self, row: int, column: int, text: str) -> None:
        """Keep a comment as a note under the table, after its row's label and its cell's text."""
        if row not in self.hidden_rows and column not in self.hidden_columns:
            cells = self.rows.get(row, {})
            shown = (text for n, text in cells.items() if n not in self.hidden_columns)
            about = dict.fromkeys(filter(None, [next(shown, ""), cells.get(column)]))
            note = f"{', '.join(about)}: {text}" if about else text
            self.notes.append(note)
            self.room.take(note)


def written(runs: Iterable[CellRun], cell: Look = "plain") -> str:
    return joined(TextRun(text, own or cell) for text, own in runs)


def content_of(sheets: Iterable[Sheet]) -> Content:
    blocks: list[Block] = []
    names: list[str] = []
    unread: list[Message] = []
    for page, sheet in enumerate(sheets, 1):
        name = line(sheet.name)
        names.append(name)
        if sheet.hidden:
            unread.append(Message("sheet_hidden", sheet=name))
            continue
        found = blocks_of(rows_of(sheet)) + [Block("note", line(note)) for note in sheet.notes]
        if any(message.id == "sheet_hidden_cells" for message in sheet.unread):
            found = [replace(b, text=f"{b.text} {PARTIAL}".strip()) if b.rows else b for b in found]
        if found:
            blocks += (replace(b, page=page) for b in [Block("heading", name, 1), *found])
        unread += sheet.unread
    if unread and not blocks:
        raise UnreadableError(Message("unreadable_sheets", causes=tuple(unread)))
    return Content(
        blocks,
        page_kind="sheet",
        sheets=tuple(names),
        unread=tuple(unread),
        titled_by_heading=False,
    )


def rows_of(sheet: Sheet) -> list[SheetRow]:
    """Return the rows that are not hidden, with merged cells filled in."""
    columns = sorted({column for cells in sheet.rows.values() for column in cells})
    numbers = sorted(sheet.rows)
    continued = _fill_merged(sheet, numbers, columns)
    hidden = sorted(sheet.hidden_rows)
    lines = []
    for row in numbers:
        cells = {
            n: text for n, text in sorted(sheet.rows[row].items()) if n not in sheet.hidden_columns
        }
        if cells and row not in sheet.hidden_rows:
            parts = [
                t for i, (n, t) in enumerate(cells.items()) if not i or (row, n) not in continued
            ]
            lines.append(
                SheetRow(row - bisect_left(hidden, row), cells, parts, row in sheet.folded_rows)
            )
    counts = len(sheet.hidden_rows & {*numbers}), len(sheet.hidden_columns & {*columns})
    if any(counts):
        sheet.unread.append(
            Message("sheet_hidden_cells", sheet=line(sheet.name), rows=counts[0], columns=counts[1])
        )
    return lines


def _fill_merged(sheet: Sheet, rows: list[int], columns: list[int]) -> set[tuple[int, int]]:
    """Fill in merged cells, and return the places that continue the cell to their left.

    Empty rows and columns stay empty.
    """
    continued = set()
    for top, left, bottom, right in sheet.merged:
        if text := sheet.rows.get(top, {}).get(left):
            covered = columns[bisect_left(columns, left) : bisect_right(columns, right)]
            for row in rows[bisect_left(rows, top) : bisect_right(rows, bottom)] if covered else ():
                for column in covered:
                    sheet.put(row, column, text)
                continued |= {(row, column) for column in covered[1:]}
    return continued
