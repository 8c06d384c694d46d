"""Decides which tables a conversation is told of, and keeps a large table's rows out of it."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from deep_research.core.records import SavedPassage
from deep_research.core.tables import DataTable
from deep_research.evidence import Document
from deep_research.evidence.reading.format_detection import SHEET_SUFFIXES
from deep_research.evidence.terms import tokens
from deep_research.evidence.text import count_tokens
from deep_research.research.context import Context
from deep_research.research.prompts import TEXT, list_of, size_of
from deep_research.research.tables import (
    MOST_STATEMENTS,
    NamedTable,
    QueryFailure,
    ReportTables,
    describe,
)
from deep_research.sources import kind_of_source

STATEMENTS = list_of(TEXT, MOST_STATEMENTS)
"""This is the schema of a reply's `sql`."""
DESCRIPTION_ROOM = 6000
"""The tables that one message describes take at most this many tokens."""
RESULTS_ROOM = 12_000
"""The results of one reply's queries take at most this many tokens."""
TOO_LARGE = "Its result is too large to show. Select fewer columns, or group or limit the rows."
GLANCED_ROWS, SMALL_ROWS, LARGE_ROWS = 4, 20, 100
"""Up to these sizes a table is taken in at a glance, is shown in a passage or two, and can be read."""
COMPARED_COLUMNS = 4
"""A passage is matched to its table by this many headers, since it may cut a long header short."""


class Outcome(NamedTuple):
    results: Sequence[SavedPassage] = ()
    failures: Sequence[QueryFailure] = ()


class TablesAtHand:
    """Holds the tables of one conversation, and offers the model those that are worth describing.

    It is false while it offers none, and the conversation then says nothing of tables.
    """

    def __init__(self, context: Context) -> None:
        self._context = context
        self._tables = ReportTables(context)
        self._by_source: dict[str, list[NamedTable]] = {}
        self._offered: dict[str, NamedTable] = {}
        self._asked: set[str] = set()

    def __bool__(self) -> bool:
        return bool(self._offered)

    def offer_given(self, source_ids: Iterable[str]) -> None:
        """Offer the main tables of sources that the user gave, before any search has found them."""
        for source_id in source_ids:
            self._offer(t for t in self._of(source_id) if is_main_table(t.table, t.document))

    def offer_behind(self, passages: Iterable[SavedPassage]) -> None:
        """Offer the tables that the passages are pieces or results of.

        Web pages are full of small tables, which their passages show well enough.
        """
        for passage in passages:
            if passage.result:
                self._offer(self._of(used.source_id)[used.place] for used in passage.result.tables)
                continue
            is_own = kind_of_source(passage.url).is_private
            if passage.rows or (is_own and "|" in passage.text):
                self._offer(
                    named
                    for named in self._behind(passage)
                    if is_main_table(named.table, named.document)
                    or (is_own and _has_figures(named.table, GLANCED_ROWS))
                )

    def offered(self, refused: Collection[str] = ()) -> list[NamedTable]:
        """Return the offered tables, but for those of sources that moderation has `refused`."""
        return [named for named in self._offered.values() if named.document.url not in refused]

    def describe(self, tables: Sequence[NamedTable], room: int) -> str:
        """Return the tables' descriptions, or nothing if not even one fits the room."""
        described = describe(tables, min(room, DESCRIPTION_ROOM))
        return described if count_tokens(described) <= room else ""

    def thinned(self, passages: Iterable[SavedPassage]) -> Iterator[SavedPassage]:
        """Leave only the first piece of each large table, whose other rows are reached by query."""
        met: set[str] = set()
        for passage in passages:
            large = self.large_tables_of(passage)
            if not large or not large <= met:
                yield passage
            met |= large

    def for_querying(self, passages: Iterable[SavedPassage]) -> list[SavedPassage]:
        """Keep a piece of a large table only if it may spell a value that the description lacks."""
        listed = {
            name
            for name, named in self._offered.items()
            if all(c.distinct <= len(c.examples) for c in named.table.columns if c.kind == "text")
        }
        return self._without_pieces_of(listed, self.thinned(passages))

    def led_by(
        self, results: Sequence[SavedPassage], passages: Iterable[SavedPassage]
    ) -> list[SavedPassage]:
        """Return the results and then the passages, but for pieces of a large table that gave one."""
        given = [p.result for p in results if p.result and p.result.rows]
        queried = {used.name for result in given for used in result.tables}
        return [*results, *self._without_pieces_of(queried, passages)]

    def _without_pieces_of(
        self, names: set[str], passages: Iterable[SavedPassage]
    ) -> list[SavedPassage]:
        return [p for p in passages if not (large := self.large_tables_of(p)) or large - names]

    def large_tables_of(self, passage: SavedPassage) -> set[str]:
        """Return the names of the large tables that the passage may be a piece of."""
        behind = self._behind(passage) if passage.rows and not passage.result else []
        return {named.name for named in behind if _has_figures(named.table, LARGE_ROWS)}

    def new_statements(self, said: object) -> list[str]:
        """Return those statements of a reply's `sql` that have not been run yet."""
        items = said if isinstance(said, list) else [said]
        # Some models wrap each statement in an object.
        texts = (i.get("sql") or i.get("query") if isinstance(i, dict) else i for i in items)
        statements = dict.fromkeys(text.strip() for text in texts if isinstance(text, str))
        return [s for s in statements if s and s not in self._asked] if self else []

    def run(self, statements: Sequence[str]) -> Outcome:
        """Run the statements. A result that has no room beside the others counts as a failure."""
        self._asked.update(statements[:MOST_STATEMENTS])
        results, failures, room = [], [], RESULTS_ROOM
        for statement, outcome in zip(statements, self._tables.run(statements), strict=True):
            if isinstance(outcome, QueryFailure):
                failures.append(outcome)
            elif size_of(outcome) > room:
                failures.append(QueryFailure(statement, TOO_LARGE))
            else:
                results.append(outcome)
                room -= size_of(outcome)
        return Outcome(results, failures)

    def _offer(self, tables: Iterable[NamedTable]) -> None:
        self._offered |= {named.name: named for named in tables}

    def _of(self, source_id: str) -> list[NamedTable]:
        if source_id not in self._by_source:
            document = self._context.journal.source(source_id)
            self._by_source[source_id] = self._tables.add(document, source_id)
        return self._by_source[source_id]

    def _behind(self, passage: SavedPassage) -> list[NamedTable]:
        """Return the tables of the passage's source whose sheet and first headers it has."""
        tables = self._of(passage.source_id) if passage.source_id else []
        words = set(tokens(passage.text)) if tables else set()

        def is_shown(table: DataTable) -> bool:
            # A column with no header of its own has been given a name that the passage lacks.
            names = [column.name for column in table.columns[:COMPARED_COLUMNS]]
            shown = sum(words.issuperset(tokens(name)) for name in names)
            return table.sheet in ("", passage.sheet) and shown >= max(len(names) - 1, 1)

        return [named for named in tables if is_shown(named.table)]


def is_spreadsheet(url: str) -> bool:
    return url.lower().endswith(SHEET_SUFFIXES)


def is_main_table(table: DataTable, document: Document) -> bool:
    """Tell whether a table is a spreadsheet's, or has more figures than a passage or two show."""
    return bool(table.sheet) or is_spreadsheet(document.url) or _has_figures(table, SMALL_ROWS)


def _has_figures(table: DataTable, more_rows_than: int) -> bool:
    """Tell whether the table is that long, and has numbers or dates. One of words is for reading."""
    return table.row_count > more_rows_than and any(c.kind != "text" for c in table.columns)
