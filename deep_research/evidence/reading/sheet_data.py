"""Holds the rows of a large sheet that never become passages, as stored values by column."""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping, Sequence

from deep_research.errors import UnreadableError
from deep_research.evidence.tables.cells import Cell, read_number
from deep_research.evidence.tables.packed import PackedColumn
from deep_research.messages import Message

MAX_ROWS = 1_048_576
MAX_DATA_CELLS = 20_000_000
ROWS_BEFORE_A_BREAK, ROWS_AFTER_A_BREAK, MOST_BREAKS = 15, 60, 50
_ROWS_AT_ONCE = 2000


class SheetData:
    def __init__(self) -> None:
        self.rows = array("l")
        """These are the rows' places on the sheet, counted from 0. No row is empty."""
        self.columns: dict[int, PackedColumn[Cell]] = {}
        self._waiting: dict[int, Mapping[int, Cell]] = {}

    def add_row(self, row: int, cells: Mapping[int, Cell]) -> None:
        """Add a row, which is there once `flush` has been called."""
        if cells:
            self._waiting[row] = cells
        if len(self._waiting) >= _ROWS_AT_ONCE:
            self.flush()

    def flush(self) -> None:
        waiting, self._waiting = self._waiting, {}
        if waiting:
            used = set().union(*waiting.values())
            self.add([*waiting], {n: [row.get(n, "") for row in waiting.values()] for n in used})

    def add(self, rows: Sequence[int], columns: Mapping[int, Sequence[Cell]]) -> None:
        """Add rows that are given by column, or raise UnreadableError if there are too many."""
        self.flush()
        count, width = len(self.rows) + len(rows), len(columns.keys() | self.columns.keys())
        if (rows and rows[-1] >= MAX_ROWS) or count * width > MAX_DATA_CELLS:
            raise UnreadableError(Message("unreadable_rows", rows=MAX_ROWS, cells=MAX_DATA_CELLS))
        for column in columns.keys() - self.columns.keys():
            self.columns[column] = PackedColumn([""] * len(self.rows))
        for column, cells in self.columns.items():
            cells.extend(columns.get(column) or [""] * len(rows))
        self.rows.extend(rows)

    def row(self, place: int) -> dict[int, Cell]:
        cells = ((column, cells[place]) for column, cells in self.columns.items())
        return {column: cell for column, cell in cells if cell != ""}

    def between(self, first: int, last: int) -> range:
        """Return the places of the rows from `first` to `last` of the sheet."""
        return range(bisect_left(self.rows, first), bisect_right(self.rows, last))

    def telling_places(self) -> list[int]:
        """Return the places of the rows that show where a table ends and another starts."""
        places: set[int] = set()
        for _, place in zip(range(MOST_BREAKS), self._breaks(), strict=False):
            places.update(range(place - ROWS_BEFORE_A_BREAK, place + ROWS_AFTER_A_BREAK))
        places.update(range(len(self.rows) - ROWS_BEFORE_A_BREAK, len(self.rows)))
        return sorted(place for place in places if 0 <= place < len(self.rows))

    def _breaks(self) -> Iterator[int]:
        """Yield each place where a gap is followed by words, which may be a title or a header."""
        for place in range(len(self.rows)):
            if not place or self.rows[place] - self.rows[place - 1] > 1:
                first, *others = self.row(place).values() or [""]
                if not read_number(first) and not any(map(_is_figure, others)):
                    yield place


def _is_figure(cell: Cell) -> bool:
    reading = read_number(cell)
    return reading is not None and reading.usual[:2] not in ("19", "20")  # It may be a year.
