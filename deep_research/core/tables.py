"""The typed values that describe a table which can be queried, and what a query gave."""

from dataclasses import dataclass, field
from typing import Literal

ColumnKind = Literal["number", "date", "text"]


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
    """This many of its rows met the query's conditions."""


@dataclass(frozen=True)
class LeftOut:
    """These cells of the rows covered had no value, so a figure from their column lacks them."""

    column: str
    empty: int
    unreadable: int


@dataclass(frozen=True)
class QueryResult:
    query: str
    tables: tuple[TableUsed, ...]
    columns: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    rows_cut: int = 0
    """The result had this many more rows than are kept."""
    left_out: tuple[LeftOut, ...] = ()
