"""The typed values that describe a table which can be queried, and what a query gave."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from deep_research.messages import Message

ColumnKind = Literal["number", "date", "text"]
TOTALS_NAMED = 5


@dataclass(frozen=True)
class Column:
    """A column holds stored values, typed, and not the rounded text that its cells show."""

    name: str
    """This is the column's header, made unique within the table."""
    kind: ColumnKind
    unit: str = ""
    """The cells carried this sign or unit, such as `$` or `%`. A cell of 12% holds 12."""
    lowest: str = ""
    highest: str = ""
    examples: tuple[str, ...] = ()
    """These are a text column's commonest values, so that a condition can spell them right."""
    distinct: int = 0
    empty: int = 0
    unreadable: int = 0
    """This many cells of a number or date column held something else, and count as empty."""
    merged: tuple[tuple[int, int], ...] = ()
    """Each pair has the first and last row, from 0, of a merged cell, whose amount is held once."""


@dataclass(frozen=True)
class DataTable:
    """A data table is a flat table of a document, with every data row and no total row."""

    columns: tuple[Column, ...]
    row_count: int
    data: bytes = field(repr=False)
    """These are the rows, as compressed UTF-8 CSV with no header.

    Each starts with its number on the sheet. Numbers are plain, dates are ISO, and a cell that is
    empty or unreadable is empty.
    """
    title: str = ""
    """This is what stands above the table, such as its caption and its unit."""
    sheet: str = ""
    page: int | None = None
    totals_left_out: tuple[str, ...] = ()
    """These are the labels of the total and subtotal rows."""


@dataclass(frozen=True)
class TableUsed:
    """This says which table a name in a query stood for, so that a refresh can run it again."""

    name: str
    url: str
    place: int
    """The table is this one of its document's data tables, counted from 0."""
    source_title: str
    sheet: str
    row_count: int
    rows_covered: int
    """The query read this many of its rows, of which a later step of it may have used fewer."""
    source_id: str = ""
    """The query ran on this reading of the source."""
    distinct: tuple[int, ...] = ()
    """Its text columns have these numbers of different values, such as 31 provinces."""
    totals_left_out: tuple[str, ...] = ()
    """The rows with these labels were taken for totals, so no query reads them."""


@dataclass(frozen=True)
class LeftOut:
    """Some of the rows covered had no value in this column, so a figure from it lacks them."""

    column: str
    cells: int
    unreadable: bool = False
    """Some of these cells may not be empty, but hold what is not a number or a date."""
    merged: bool = False
    """These cells are not empty, but merged with one that the figure does not cover."""

    def note(self) -> Message:
        if self.merged:
            return Message("result_merged_cells", column=self.column, cells=self.cells)
        if self.unreadable:
            return Message("result_unreadable_cells", column=self.column, cells=self.cells)
        return Message("result_empty_cells", column=self.column, cells=self.cells)


@dataclass(frozen=True)
class QueryResult:
    """A result holds only values that come from its tables' cells. Any other was withheld."""

    query: str
    """This is the model's own text, so no figure in it is evidence."""
    tables: tuple[TableUsed, ...]
    columns: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    """Numbers are plain, as in `-1234.5`, dates are ISO, and a missing value is empty."""
    rows_cut: int = 0
    """The result had this many more rows than are kept."""
    left_out: tuple[LeftOut, ...] = ()
    conditions: tuple[str, ...] = ()
    """These are the query's conditions, as SQL: `"year" = 2024`, `LIMIT 10`.

    A sentence may repeat a figure of theirs as that condition, but never as a finding.
    """
    withheld: tuple[str, ...] = ()
    """These tell the model which columns were taken out of the result, and why."""

    def notes(self) -> list[Message]:
        """Say which rows the result covers, and what it lacks."""
        notes = [
            Message("result_covers", covered=table.rows_covered, rows=table.row_count)
            if len(self.tables) == 1
            else Message(
                "result_covers_table",
                covered=table.rows_covered,
                rows=table.row_count,
                table=f"{table.source_title} {table.sheet}".strip(),
            )
            for table in self.tables
        ]
        if totals := [*dict.fromkeys(n for table in self.tables for n in table.totals_left_out)]:
            named = (*totals[:TOTALS_NAMED], "…") if totals[TOTALS_NAMED:] else tuple(totals)
            notes.append(Message("result_totals_left_out", labels=named))
        notes += [gap.note() for gap in self.left_out]
        if self.rows_cut:
            shown = len(self.rows)
            notes.append(Message("result_cut", shown=shown, rows=shown + self.rows_cut))
        if not self.rows:
            notes.append(Message("result_empty"))
        return notes

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @staticmethod
    def from_json(saved: Mapping[str, Any]) -> "QueryResult":
        return QueryResult(
            saved["query"],
            tuple(
                TableUsed(
                    **table | {n: tuple(table.get(n, ())) for n in ("distinct", "totals_left_out")}
                )
                for table in saved["tables"]
            ),
            tuple(saved["columns"]),
            tuple(map(tuple, saved["rows"])),
            saved["rows_cut"],
            tuple(LeftOut(**gap) for gap in saved["left_out"]),
            tuple(saved["conditions"]),
            tuple(saved["withheld"]),
        )
