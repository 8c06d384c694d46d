"""Cuts a table into parts that each fit on a slide, with the header and first column repeated."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from deep_research.evidence.text import WIDE
from deep_research.export.charts import width_of
from deep_research.export.column_widths import fit_columns
from deep_research.export.layout import Citation, TableBlock
from deep_research.export.slide_text import Line, Ruler, flags_in, in_bold, words_of

CELL_MARGIN_ACROSS, CELL_MARGIN_DOWN = 7, 5
_SIZES = (16, 14, 12)
_LETTER_WIDTH = 0.58
_ROOMY_COLUMN = 220
_CHINESE_SLACK = 0.12


@dataclass(frozen=True)
class SlideTable:
    rows: list[list[Line]]
    """The header comes first."""
    alignments: list[str]
    widths: list[float]
    heights: list[float]
    size: float

    @property
    def height(self) -> float:
        return sum(self.heights)


def table_parts(table: TableBlock, ruler: Ruler, width: float, height: float) -> list[SlideTable]:
    """Set the table in the largest type at which it fits, or else spread it over several slides."""
    # Across a whole slide, the eye would lose the row between a few short columns.
    longest = [
        max(width_of(words_of(cell)) for cell in cells) for cells in zip(*table.rows, strict=True)
    ]
    width = min(width, sum(max(_ROOMY_COLUMN, n * _SIZES[0]) for n in longest))
    for size in _SIZES:
        if _is_narrow_enough(table, ruler, width, size):
            whole = _measured(table, ruler, width, size)
            if whole.height <= height:
                return [whole]
    return [
        part
        for columns in _column_groups(table, ruler, width)
        for part in _row_groups(_measured(columns, ruler, width, _SIZES[-1]), ruler, height)
    ]


def _fit(table: TableBlock, ruler: Ruler, width: float, size: float) -> tuple[list[float], float]:
    return fit_columns(table, int(width / (size * _LETTER_WIDTH * ruler.stretch)))


def _is_narrow_enough(table: TableBlock, ruler: Ruler, width: float, size: float) -> bool:
    return _fit(table, ruler, width, size)[1] == 1


def _measured(table: TableBlock, ruler: Ruler, width: float, size: float) -> SlideTable:
    widths = [share * width for share in _fit(table, ruler, width, size)[0]]
    rows = [list(map(in_bold, table.rows[0])), *table.rows[1:]]
    heights = [_row_height(row, widths, ruler, size) for row in rows]
    return SlideTable(rows, table.alignments, widths, heights, size)


def _row_height(row: list[Line], widths: list[float], ruler: Ruler, size: float) -> float:
    cells = zip(row, widths, strict=True)
    tallest = max(ruler.height(cell, _inside(width), size) for cell, width in cells)
    # A row grows to fit the tallest Chinese fonts, and would push the table over what follows it.
    if any(WIDE.search(words_of(cell)) for cell in row):
        tallest += size * _CHINESE_SLACK
    return tallest + 2 * CELL_MARGIN_DOWN


def _inside(width: float) -> float:
    """Return a column's room for text. It has some to spare, as a longer cell moves all below it."""
    return (width - 2 * CELL_MARGIN_ACROSS) * 0.95


def _column_groups(table: TableBlock, ruler: Ruler, width: float) -> Iterator[TableBlock]:
    columns = [0]
    for column in range(1, len(table.alignments)):
        wider = _with_columns(table, [*columns, column])
        if len(columns) > 1 and not _is_narrow_enough(wider, ruler, width, _SIZES[-1]):
            yield _with_columns(table, columns)
            columns = [0]
        columns.append(column)
    yield _with_columns(table, columns)


def _with_columns(table: TableBlock, columns: list[int]) -> TableBlock:
    rows = []
    for row in table.rows:
        part = [row[column] for column in columns]
        # The citations that end a row stand for all its cells.
        cited = (
            [] if columns[-1] + 1 == len(row) else [i for i in row[-1] if isinstance(i, Citation)]
        )
        rows.append(_flagged_like(row, [*part[:-1], [*part[-1], *cited]]))
    return replace(table, rows=rows, alignments=[table.alignments[column] for column in columns])


def _flagged_like(row: list[Line], part: list[Line]) -> list[Line]:
    """A row's flag is in its last cell, and every part of the row must show it."""
    return part if flags_in(part[-1]) else [*part[:-1], [*part[-1], *flags_in(row[-1])]]


def _row_groups(table: SlideTable, ruler: Ruler, height: float) -> Iterator[SlideTable]:
    # A header that would leave no room for rows is not repeated.
    repeated = 1 if table.heights[0] <= height / 2 and len(table.rows) > 1 else 0
    head, head_heights = table.rows[:repeated], table.heights[:repeated]
    room = height - sum(head_heights)
    body = [part for row in table.rows[repeated:] for part in _row_parts(row, table, ruler, room)]
    heights = [_row_height(row, table.widths, ruler, table.size) for row in body]
    even_share = sum(heights) / math.ceil(sum(heights) / room)
    start, used = 0, 0.0
    for end, row_height in enumerate([*heights, math.inf]):
        if end > start and (used + row_height > room or used >= even_share):
            yield replace(
                table, rows=head + body[start:end], heights=head_heights + heights[start:end]
            )
            start, used = end, 0
        used += row_height


def _row_parts(row: list[Line], table: SlideTable, ruler: Ruler, room: float) -> list[list[Line]]:
    """Cut a row that is higher than a slide into several."""
    room -= 2 * CELL_MARGIN_DOWN + table.size * _CHINESE_SLACK
    cells = [
        ruler.cut(cell, _inside(width), table.size, room)
        for cell, width in zip(row, table.widths, strict=True)
    ]
    return [
        _flagged_like(row, [parts[n] if n < len(parts) else [] for parts in cells])
        for n in range(max(map(len, cells)))
    ]
