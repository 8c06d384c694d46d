"""Holds a sheet as its cells show it, with their stored values, whichever format it came in."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain

from deep_research.errors import UnreadableError
from deep_research.evidence.reading.content import line
from deep_research.evidence.reading.sheet_data import SheetData
from deep_research.evidence.reading.sheet_layout import MAX_CELLS, SheetRow, check_size
from deep_research.evidence.table_splitting import is_amount
from deep_research.evidence.tables.cells import Cell, as_text, read_date
from deep_research.evidence.tables.packed import PackedColumn
from deep_research.messages import Message

MAX_CHARACTERS = 25_000_000
WHOLE_CELLS = 100_000
"""A sheet with more cells is large: only its first rows become passages, and the rest is data."""
FIRST_ROWS, FEWEST_FIRST_ROWS, FIRST_CELLS = 200, 20, 5_000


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
    stored: dict[tuple[int, int], Cell] = field(default_factory=dict)
    """This holds the numbers and dates behind the texts of `rows`, by row and column."""
    summed: set[tuple[int, int]] = field(default_factory=set)
    """The formulas of these cells add up other rows."""
    data: SheetData = field(default_factory=SheetData)
    """This holds the rows after the first ones, if the sheet is large."""
    is_large: bool = False
    shows_enough: bool = False
    """This is true once the further rows of a large sheet go to `data`."""
    refusal: Message | None = None

    def expect(self, cells: int) -> bool:
        """Note that the sheet has at least this many cells, and tell whether that makes it large."""
        # Half of what the file may still show is kept for its later sheets.
        self.is_large = cells > min(WHOLE_CELLS, (MAX_CELLS - self.room.cells) // 2)
        return self.is_large

    @contextmanager
    def refused_alone(self) -> Iterator[None]:
        """Let a sheet that is past a limit cost the workbook none of its other sheets."""
        used = self.room.cells, self.room.characters
        try:
            yield
        except UnreadableError as error:
            self.room.cells, self.room.characters = used
            self.refusal, self.data = error.message, SheetData()

    def put_row(self, row: int, cells: Mapping[int, tuple[str, Cell | None]]) -> None:
        """Add the next row. Each cell is given as its text, and its stored value if it has one."""
        if self.shows_enough:
            values = {n: line(text) if own is None else own for n, (text, own) in cells.items()}
            self.data.add_row(row, {n: value for n, value in values.items() if value != ""})
            return
        for column, (text, stored) in cells.items():
            self.put(row, column, text)
            if stored is not None:
                self.stored[row, column] = stored
        if self.is_large and row in self.rows and len(self.rows) >= FEWEST_FIRST_ROWS:
            shown = sum(map(len, self.rows.values()))
            self.shows_enough = len(self.rows) >= FIRST_ROWS or shown >= FIRST_CELLS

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


def rows_of(sheet: Sheet) -> list[SheetRow]:
    """Return the rows that are not hidden, with merged cells filled in.

    Of a large sheet's data, these are only the rows that show where its tables start and end.
    """
    for place in sheet.data.telling_places():
        for column, cell in sheet.data.row(place).items():
            sheet.put(sheet.data.rows[place], column, as_text(cell))
    _fill_merged_data(sheet)
    columns = sorted({column for cells in sheet.rows.values() for column in cells})
    numbers = sorted(sheet.rows)
    continued = _fill_merged(sheet, numbers, columns)
    # A row that is left out here makes no gap between its neighbours.
    only_data = (r for r in sheet.data.rows if r not in sheet.rows and r not in sheet.hidden_rows)
    hidden = sorted(chain(sheet.hidden_rows, only_data))
    lines = []
    for row in numbers:
        cells = {
            n: text for n, text in sorted(sheet.rows[row].items()) if n not in sheet.hidden_columns
        }
        if cells and row not in sheet.hidden_rows:
            parts = [
                t for i, (n, t) in enumerate(cells.items()) if not i or (row, n) not in continued
            ]
            number = row - bisect_left(hidden, row)
            lines.append(SheetRow(number, row, cells, parts, row in sheet.folded_rows))
    counts = (
        len(sheet.hidden_rows.intersection(chain(numbers, sheet.data.rows))),
        len(sheet.hidden_columns & {*columns}),
    )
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
            repeated = _repeated(sheet.stored.get((top, left), text), left == columns[0])
            covered = columns[bisect_left(columns, left) : bisect_right(columns, right)]
            for row in rows[bisect_left(rows, top) : bisect_right(rows, bottom)] if covered else ():
                for column in covered:
                    sheet.put(row, column, text)
                    if (row, column) != (top, left):
                        sheet.stored[row, column] = repeated
                continued |= {(row, column) for column in covered[1:]}
    return continued


def _fill_merged_data(sheet: Sheet) -> None:
    """Give a group's merged label to each of its rows in a large sheet's data."""
    tall = [area for area in sheet.merged if area[2] > area[0] and area[1] in sheet.data.columns]
    for column in {left for _, left, _, _ in tall}:
        cells = list(sheet.data.columns[column])
        for top, left, bottom, _ in tall:
            if left == column and (places := sheet.data.between(top + 1, bottom)):
                own = sheet.data.between(top, top)
                shown = sheet.stored.get((top, left), sheet.rows.get(top, {}).get(left, ""))
                cell = _repeated(cells[own[0]] if own else shown, column == min(sheet.data.columns))
                cells[places.start : places.stop] = [cell] * len(places)
        sheet.data.columns[column] = PackedColumn(cells)


def _repeated(cell: Cell, names_rows: bool) -> Cell:
    """Return what the other places of a merged cell hold as data. An amount must count only once."""
    text = as_text(cell)
    return "" if is_amount(text) and not (names_rows or read_date(text)) else cell
