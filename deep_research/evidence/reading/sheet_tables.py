"""Gives each table of a sheet its block of shown text, and its data table of stored values."""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, compress, islice, pairwise

from deep_research.core.tables import DataTable
from deep_research.evidence.document import Block
from deep_research.evidence.reading.sheet import Sheet, rows_of
from deep_research.evidence.reading.sheet_layout import PlacedTable, laid_out, with_folds
from deep_research.evidence.table_splitting import is_amount
from deep_research.evidence.tables.building import Body, data_tables
from deep_research.evidence.tables.cells import Cell
from deep_research.evidence.tables.headers import Header, header_of, sides_of
from deep_research.evidence.tables.merged_amounts import MergedArea
from deep_research.evidence.tables.packed import packed
from deep_research.evidence.text import count_tokens

PARTIAL = "This sheet also has hidden rows or columns, which are left out here."
"""The model sees no warnings, so this stands over every piece of such a sheet's tables."""
SHORT_TOKENS = 6
FIRST_ROWS = "This table has {count:,} rows of data, and only its first rows are shown."


def read_sheet(sheet: Sheet) -> tuple[list[Block], list[DataTable]]:
    blocks, tables = [], []
    parts = laid_out(rows_of(sheet), is_large=bool(sheet.data.rows))
    partial = PARTIAL if any(m.id == "sheet_hidden_cells" for m in sheet.unread) else ""
    for part in parts:
        if isinstance(part, Block):
            blocks.append(part)
            continue
        found = _data_tables(sheet, part, [*part.titles, partial])
        block = _first_rows(sheet, part, found[0] if found else None)
        numbers = tuple(line.row + 1 for line in part.lines[: len(block.rows)])
        blocks.append(replace(block, text=f"{block.text} {partial}".strip(), sheet_rows=numbers))
        tables += found
    return blocks, tables


def _said_once(placed: PlacedTable) -> Block:
    """Return the table's block, with a long text that is merged across columns only in the first.

    A header or a short value stays in each column, since it says something of each.
    """
    rows = list(placed.block.rows)
    if all(len(line.parts) == len(line.cells) for line in placed.lines):
        return placed.block
    for n in range(header_of(placed.block).end, len(rows)):
        if len(placed.lines[n].parts) < len(placed.lines[n].cells):
            rows[n] = tuple(
                "" if cell == left and _is_long(cell) else cell
                for left, cell in pairwise(("", *rows[n]))
            )
    return replace(placed.block, rows=tuple(rows))


def _is_long(cell: str) -> bool:
    return count_tokens(cell) > SHORT_TOKENS and not is_amount(cell)


def _first_rows(sheet: Sheet, placed: PlacedTable, table: DataTable | None) -> Block:
    """Return the table's block. If some rows are only data, it ends before the first of those."""
    block = with_folds(_said_once(placed), placed.lines)
    rows = map(
        sheet.data.rows.__getitem__, sheet.data.between(placed.lines[0].row, placed.last_row)
    )
    unshown = (row for row in rows if row not in sheet.rows and row not in sheet.hidden_rows)
    end = next(unshown, None)
    if end is None or table is None:
        return block
    shown = sum(line.row < end for line in placed.lines)
    cut = table.row_count - (shown - header_of(placed.block).end)
    if cut <= 0:  # The other rows belong to a table beside this one.
        return block
    text = f"{FIRST_ROWS.format(count=table.row_count)} {block.text}".strip()
    return replace(block, text=text, rows=block.rows[:shown], rows_cut=cut)


def _data_tables(sheet: Sheet, placed: PlacedTable, titles: Sequence[str]) -> list[DataTable]:
    if len(placed.lines) < 2:
        return []
    tables = []
    for header, side in sides_of(header_of(placed.block), len(placed.columns)):
        summed = {row + 1 for row, column in sheet.summed if column in placed.columns[side]}
        merged = list(_merged(sheet, placed.columns[side]))
        tables += data_tables(header, _body(sheet, placed, header, side), titles, summed, merged)
    return tables


def _merged(sheet: Sheet, columns: Sequence[int]) -> Iterator[MergedArea]:
    for top, left, bottom, right in sheet.merged:
        if covered := range(bisect_left(columns, left), bisect_right(columns, right)):
            yield MergedArea(top + 1, bottom + 1, covered)


def _body(sheet: Sheet, placed: PlacedTable, header: Header, side: slice) -> Body:
    """Return the stored values of the table's rows: those that are shown, then those in the data."""
    own = placed.columns[side]
    first = placed.lines[header.end].row
    in_data = sheet.data.rows[0] if sheet.data.rows else placed.last_row + 1
    numbers, rows = array("l"), []
    for line, shown in islice(zip(placed.lines, placed.block.rows, strict=True), header.end, None):
        if line.row < in_data and any(shown[side]):
            numbers.append(line.row + 1)
            cells = zip(own, shown[side], strict=True)
            rows.append([sheet.stored.get((line.row, column), text) for column, text in cells])
    places = sheet.data.between(first, placed.last_row)
    wanted = _wanted(sheet, own, places)
    numbers.extend(row + 1 for row in compress(sheet.data.rows[places.start : places.stop], wanted))
    columns = [
        packed(
            chain((row[n] for row in rows), compress(_cells(sheet, column, places), wanted)),
            len(numbers),
        )
        for n, column in enumerate(own)
    ]
    return Body(numbers, columns)


def _cells(sheet: Sheet, column: int, places: range) -> Iterator[Cell]:
    cells = sheet.data.columns.get(column) or [""] * places.stop
    return islice(cells, places.start, places.stop)


def _wanted(sheet: Sheet, columns: Sequence[int], places: range) -> list[bool]:
    """Tell of each row whether it has something in these columns, and was not hidden by hand."""
    wanted = [sheet.data.columns.keys() <= set(columns)] * len(places)
    for column in columns:
        if not all(wanted):
            cells = _cells(sheet, column, places)
            wanted = [found or cell != "" for found, cell in zip(wanted, cells, strict=True)]
    for row in sheet.hidden_rows:
        for place in sheet.data.between(row, row):
            if place in places:
                wanted[place - places.start] = False
    return wanted
