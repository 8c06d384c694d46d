"""Finds the tables on a sheet, the titles above them and the notes below."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise

from deep_research.errors import UnreadableError
from deep_research.evidence.document import Block, BlockKind
from deep_research.evidence.reading.column_names import column_groups, with_column_names
from deep_research.evidence.table_splitting import MOST_HEADER_ROWS, is_amount
from deep_research.evidence.text import count_tokens
from deep_research.messages import Message

MAX_CELLS = 500_000
PLACES_PER_CELL = 10
"""Empty places in a table cost less than cells, but not nothing."""
MOST_TITLE_ROWS = 12
FOLDED = "Rows marked hidden are filtered or folded out of view. A subtotal may leave them out."


@dataclass(frozen=True, slots=True)
class SheetRow:
    """This is a row of a sheet that has some text."""

    number: int
    """This counts the rows in view, so that a gap between two numbers is one on the sheet."""
    row: int
    """This is its place on the sheet, counted from 0."""
    cells: dict[int, str]
    """This holds the cells' texts by column, from left to right."""
    parts: list[str]
    """This holds the same texts, but that of a merged cell only once."""
    folded: bool = False
    """This is true if a filter or a closed outline keeps the row out of view."""

    @property
    def left(self) -> int:
        return next(iter(self.cells))

    @property
    def lone(self) -> bool:
        """Tell whether the row is one text alone: perhaps a title, a note or a group's name."""
        return len(self.parts) == 1 and not is_amount(self.parts[0])

    @property
    def has_amounts(self) -> bool:
        return any(map(is_amount, self.parts[1:] or self.parts))

    @property
    def labelled(self) -> bool:
        """Tell whether the first cell has a colon, as "Unit: tonnes" and "Unit:" do."""
        return ":" in self.parts[0] or "：" in self.parts[0]


@dataclass
class SheetTable:
    titles: list[SheetRow]
    lines: list[SheetRow] = field(default_factory=list)
    notes: list[SheetRow] = field(default_factory=list)
    columns: set[int] = field(default_factory=set)
    has_amounts: bool = False

    def add(self, lines: Sequence[SheetRow]) -> None:
        for line in lines:
            self.lines.append(line)
            self.columns.update(line.cells)
            self.has_amounts = self.has_amounts or line.has_amounts


@dataclass(frozen=True)
class PlacedTable:
    """This is a table's block, with the lines and the columns of the sheet that it was made of."""

    block: Block
    lines: Sequence[SheetRow]
    columns: Sequence[int]
    titles: Sequence[str]
    last_row: int


def check_size(cells: int) -> None:
    if cells > MAX_CELLS:
        raise UnreadableError(Message("unreadable_cells", count=MAX_CELLS))


def laid_out(lines: Sequence[SheetRow], is_large: bool) -> Sequence[Block | PlacedTable]:
    """Return the sheet's prose and tables in reading order. A large sheet is never prose."""
    all_lone = all(line.lone for line in lines)
    if not lines or (all_lone and not is_large):
        return _prose("paragraph", lines)
    columns = sorted({column for line in lines for column in line.cells})
    if all_lone or len(columns) == 1:
        column = Block("table", rows=tuple((line.parts[0],) for line in lines))
        return [PlacedTable(column, lines, columns[:1], (), lines[-1].row)]
    tables = _tables(lines)
    check_size(sum(len(t.lines) * len(t.columns) for t in tables) // PLACES_PER_CELL)
    blocks: list[Block | PlacedTable] = []
    for table in tables:
        if table is not tables[0] and all(map(_is_footnote, table.lines)):
            blocks += _prose("note", [*table.titles, *table.lines])
        else:
            _settle_top(table)
            titles = _prose("paragraph", table.titles)
            # Tables side by side stand under the same title and unit.
            for order, side in enumerate(_side_by_side(table)):
                names = [title.text for title in titles[-MOST_TITLE_ROWS:]]
                placed = PlacedTable(_block(side), side, _columns(side), names, table.lines[-1].row)
                blocks += [*titles[-MOST_TITLE_ROWS if order else 0 :], placed]
        blocks += _prose("note", table.notes)
    return blocks


def _tables(lines: Sequence[SheetRow]) -> list[SheetTable]:
    tables: list[SheetTable] = []
    waiting: list[SheetRow] = []
    for line, below in zip(lines, [*lines[1:], None], strict=True):
        if line.lone:
            waiting.append(line)
            continue
        if not tables:
            tables.append(SheetTable(waiting))
        elif _starts_table(tables[-1], waiting, line, below):
            last = tables[-1]
            count = _count_notes(last.lines[-1], waiting, line)
            last.notes = waiting[:count]
            tables.append(SheetTable(waiting[count:]))
        else:
            tables[-1].add(waiting)
        tables[-1].add([line])
        waiting = []
    last = tables[-1]
    if waiting and _is_stray(waiting[0], last.lines[-1], last):
        last.add([waiting.pop(0)])
    while waiting and _lacks_only_values(waiting[0], last):
        last.add([waiting.pop(0)])
    last.notes = waiting
    if len(tables) > 1 and _is_preamble(first := tables[0], tables[1]):
        tables[1].titles[:0] = [*first.titles, *first.lines, *first.notes]
        del tables[0]
    return tables


def _starts_table(
    table: SheetTable, between: Sequence[SheetRow], line: SheetRow, below: SheetRow | None
) -> bool:
    """Tell whether the row starts a new table.

    A gap alone does not, or the rows after it would lose their header.
    """
    gap = line.number - table.lines[-1].number > len(between) + 1
    if (gap or between) and table.has_amounts and _is_footnote(line):
        return True
    if not (gap or between) or not below:
        return False
    if table.columns.isdisjoint(line.cells):
        return gap
    if line.has_amounts or not all(any(map(str.isalnum, part)) for part in line.parts):
        return False
    if table.has_amounts:
        return gap or below.has_amounts
    wider = len(line.cells) > len(table.columns)
    return gap and (wider or (len(table.lines) > 1 and (bool(between) or below.has_amounts)))


def _count_notes(above: SheetRow, between: Sequence[SheetRow], below: SheetRow) -> int:
    """Count the rows between two tables that are the first one's notes.

    The widest gap parts them from the next one's titles.
    """
    gaps = [b.number - a.number for a, b in pairwise([above, *between, below])]
    if between and gaps[0] > 1:
        gaps.pop()
    return 0 if max(gaps) == 1 else max(range(len(gaps)), key=lambda n: (gaps[n], n))


def _is_stray(line: SheetRow, beside: SheetRow, table: SheetTable) -> bool:
    """Tell whether a lone cell touches a table and belongs to its columns, as "Restated" may."""
    touches = abs(line.number - beside.number) == 1
    return touches and line.left > min(table.columns) and not line.labelled


def _lacks_only_values(line: SheetRow, table: SheetTable) -> bool:
    """Tell whether a lone cell right under a table is one more row's name, and no note."""
    names = [other.cells.get(line.left, "") for other in table.lines[1:][-MOST_TITLE_ROWS:]]
    touches = line.number == table.lines[-1].number + 1 and len(line.cells) == 1
    is_like = (
        any(names) and len(line.parts[0]) <= max(map(len, names)) and line.parts[0][0].isalpha()
    )
    return touches and is_like and table.has_amounts and not line.labelled


def _is_footnote(line: SheetRow) -> bool:
    """Tell whether the row has a footnote's mark in one cell and its text in the next."""
    mark, text = line.parts[0], line.parts[-1]
    marked = len(line.parts) == 2 and len(mark) <= 3 and (len(mark) == 1 or not mark.isalpha())
    return marked and count_tokens(text) > 5 and not line.has_amounts


def _is_preamble(table: SheetTable, following: SheetTable) -> bool:
    """Tell whether this is only names and values, such as author and unit, above a wider table."""
    pairs = all(len(line.parts) <= 2 for line in table.lines) and len(following.columns) > 2
    figures = sum(line.has_amounts and not line.labelled for line in table.lines)
    return (
        pairs and figures < 2 and len(table.lines) <= MOST_TITLE_ROWS and not following.titles[1:]
    )


def _settle_top(table: SheetTable) -> None:
    """Move short rows above the header to the titles, and a header's lone top cell back from them."""
    top = table.lines[: MOST_TITLE_ROWS + 1]
    widest, left = max(len(line.cells) for line in top), min(table.columns)
    for count, (line, below) in enumerate(pairwise(top)):
        pair = list(line.cells) == [left, left + 1] and below.left == left
        if not (line.lone or (len(line.parts) < widest and (line.labelled or pair))):
            # One pair alone may be the upper row of the header.
            titled = count > 1 or top[0].labelled
            if titled and not line.has_amounts and (top[0].labelled or top[-1].has_amounts):
                table.titles += table.lines[:count]
                del table.lines[:count]
            break
    if table.titles and (last := table.titles[-1]).lone and _is_stray(last, table.lines[0], table):
        table.lines.insert(0, table.titles.pop())


def _side_by_side(table: SheetTable) -> Iterator[Sequence[SheetRow]]:
    """Split the table at empty columns, but only if each side has labels and rows of its own."""
    columns = sorted({column for line in table.lines for column in line.cells})
    runs = [[c for _, c in run] for _, run in groupby(enumerate(columns), lambda p: p[1] - p[0])]
    if len(runs) == 1 or any(len(run) < 2 for run in runs):
        yield table.lines
        return
    sides = [_within(table.lines, run) for run in runs]
    shapes = {(side[0].number, side[-1].number) for side in sides}
    repeated = len({side[0].parts[0] for side in sides}) == 1
    labelled = all(
        len(side) > 1 and all(x.left == run[0] and not is_amount(x.parts[0]) for x in side[1:])
        for side, run in zip(sides, runs, strict=True)
    )
    yield from sides if labelled and (len(shapes) > 1 or repeated) else [table.lines]


def _within(lines: Sequence[SheetRow], columns: Sequence[int]) -> list[SheetRow]:
    parts = ((x, {n: x.cells[n] for n in columns if n in x.cells}) for x in lines)
    return [replace(x, cells=cells, parts=list(cells.values())) for x, cells in parts if cells]


def with_folds(table: Block, lines: Sequence[SheetRow]) -> Block:
    """Add a column that marks the rows that are out of view, if there are any."""
    if not any(line.folded for line in lines[1:]):
        return table
    marks = ["Filter", *("hidden" if line.folded else "" for line in lines[1:])]
    rows = tuple((*row, mark) for row, mark in zip(table.rows, marks, strict=True))
    return replace(table, text=FOLDED, rows=rows)


def _columns(lines: Sequence[SheetRow]) -> list[int]:
    # The name of a group of rows often stands out to the left, and needs no column of its own.
    full = [line for line in lines if not line.lone] or lines
    return sorted({column for line in full for column in line.cells})


def _block(lines: Sequence[SheetRow]) -> Block:
    columns = _columns(lines)
    rows = [[line.cells.get(column, "") for column in columns] for line in lines]
    for row, line in zip(rows, lines, strict=True):
        if not any(row):
            row[0] = line.parts[0]
    top = lines[: MOST_HEADER_ROWS + 1]
    depth = next((n for n, line in enumerate(top) if line.has_amounts), None)
    if depth is None:
        # With no figures to tell by, the header ends one row below its merged cells.
        depth = next((n for n, line in enumerate(top) if len(line.parts) == len(line.cells)), 0)
        return Block("table", rows=tuple(map(tuple, rows)), header_rows=depth + 1)
    if depth > 1 and not lines[0].lone and len(lines[0].parts) == len(lines[0].cells):
        _spread(rows, depth)
    return with_column_names(Block("table", rows=tuple(map(tuple, rows))))


def _spread(rows: Sequence[list[str]], depth: int) -> None:
    """Repeat each name of the first row over the columns to its right, unless groups show others.

    CSV has no merged cells, so a name stands only over the first of its columns.
    """
    upper, lower = rows[:2]
    if column_groups(upper, lower, rows[depth:]):
        return
    one_corner = len({upper[0], lower[0]} - {""}) < 2
    # Otherwise the lower row may be data, under a header with a name missing.
    if one_corner or (all(lower) and upper.count("") > 1):
        for n in range(2 if one_corner else 1, len(upper)):
            if not upper[n] and lower[n] and lower[n - 1]:
                upper[n] = upper[n - 1]


def _prose(kind: BlockKind, lines: Sequence[SheetRow]) -> list[Block]:
    texts = ((" " if line.labelled else ": ").join(line.parts) for line in lines)
    return [Block(kind, text) for text, _ in groupby(texts) if any(map(str.isalnum, text))]
