"""Names a report's tables for a model, and turns the model's queries into passages.

A prompt shows them with the macros in `prompts/_tables.j2`: `tables(described)`, `how_to_query()`
and `failed(failures)`. A result is shown as any passage is, after its query.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace

from deep_research.core.hashing import key_of
from deep_research.core.records import SavedPassage
from deep_research.core.tables import DataTable, QueryResult, TableUsed
from deep_research.core.templates import render
from deep_research.evidence import Document
from deep_research.evidence.document import written_row
from deep_research.evidence.tables import tables_of
from deep_research.evidence.text import count_tokens
from deep_research.providers.queries import QueryError, run_query
from deep_research.research.context import Context
from deep_research.research.passage_ranking import ID_DIGITS
from deep_research.sources import kind_of_source

MOST_STATEMENTS = 8
"""A reply's schema should allow this many statements. `run` refuses any more."""
_DETAIL = ((40, 400), (8, 400), (3, 100), (0, 40), (0, 10))
"""A description has this many examples and columns, from the fullest to the shortest."""


@dataclass(frozen=True)
class NamedTable:
    name: str
    table: DataTable
    document: Document
    source_id: str
    place: int
    """The table is this one of its document's data tables, counted from 0."""


@dataclass(frozen=True)
class QueryFailure:
    query: str
    reason: str
    """This tells the model, in English, how to mend the query. It is never evidence."""


class ReportTables:
    """Holds the tables that one conversation or check may query. It is false while it has none.

    Add sources in an order that a rerun repeats, since the names follow it. A researcher who
    writes web queries must be given no private source.
    """

    def __init__(self, context: Context) -> None:
        self._context = context
        self._source_ids: set[str] = set()
        self.named: dict[str, NamedTable] = {}

    def __bool__(self) -> bool:
        return bool(self.named)

    def add(self, document: Document, source_id: str) -> list[NamedTable]:
        """Name a source's tables t1, t2 and so on, and return them. A known source gives none."""
        if source_id in self._source_ids:
            return []
        self._source_ids.add(source_id)
        new = [
            NamedTable(f"t{len(self.named) + place + 1}", table, document, source_id, place)
            for place, table in enumerate(tables_of(document))
        ]
        self.named |= {table.name: table for table in new}
        return new

    def add_sources_of(self, passages: Iterable[SavedPassage]) -> list[NamedTable]:
        """Add the stored sources of the passages, and every source that a result drew on."""
        new = []
        for passage in passages:
            joined = [used.source_id for used in passage.result.tables] if passage.result else []
            for source_id in [*joined, passage.source_id] if passage.source_id else []:
                if source_id not in self._source_ids:
                    new += self.add(self._context.journal.source(source_id), source_id)
        return new

    def run(self, statements: Sequence[str]) -> list[SavedPassage | QueryFailure]:
        """Run each statement alone, and return its result or its failure, in the same order.

        Both are journalled. A result is a passage of the first table that it drew on, or of the
        first private one. The caller saves it with the report, like any passage that it keeps.
        """
        too_many = f"Only {MOST_STATEMENTS} queries are run at a time. Ask for this one again."
        return [
            self._run(query, self.named) if n < MOST_STATEMENTS else QueryFailure(query, too_many)
            for n, query in enumerate(statements)
        ]

    def run_again(
        self, passage: SavedPassage, source_ids: Mapping[str, str | None]
    ) -> SavedPassage | QueryFailure:
        """Run a result's query on the current readings, whose ids `source_ids` gives by URL.

        As in `CurrentReadings.ids`, an empty id means that the source has gone, and None or no
        entry that it is unchanged. If no source has changed, the passage itself comes back. The
        tables need not have been added, and keep the names that the query has for them.
        """
        assert passage.result
        query, tables = passage.result.query, passage.result.tables
        if all(source_ids.get(used.url) in (None, used.source_id) for used in tables):
            return passage
        named = {}
        for used in tables:
            source_id = source_ids.get(used.url)
            table = self._successor(used, used.source_id if source_id is None else source_id)
            if not table:
                return QueryFailure(query, f"The table {used.name} is no longer in its source.")
            named[used.name] = table
        return self._run(query, named)

    def _successor(self, used: TableUsed, source_id: str) -> NamedTable | None:
        """Find a table in another reading of its source, where it may have moved."""
        if not source_id:
            return None
        source = self._context.journal.source
        before, document = tables_of(source(used.source_id)), source(source_id)
        old, tables = before[used.place], tables_of(document)

        def likeness(table: DataTable) -> tuple[bool, bool, int]:
            shared = {c.name for c in table.columns} & {c.name for c in old.columns}
            return table.sheet == old.sheet, table.title == old.title, len(shared)

        # Last year's sheet has the same columns as this year's, and must not stand in for it.
        others = {(t.sheet, t.title) for t in before} - {(old.sheet, old.title)}
        places = [n for n, t in enumerate(tables) if (t.sheet, t.title) not in others]
        if not places:
            return None
        place = max(places, key=lambda n: (likeness(tables[n]), -abs(n - used.place)))
        return NamedTable(used.name, tables[place], document, source_id, place)

    def _run(self, query: str, named: Mapping[str, NamedTable]) -> SavedPassage | QueryFailure:
        journal, query = self._context.journal, query.strip()
        key = key_of("query", query, [(t.name, t.source_id, t.place) for t in named.values()])
        saved = journal.get(key)
        if saved is None:
            journal.before_call()
            try:
                saved = {"result": self._result(query, named).to_json()}
            except QueryError as error:
                saved = {"failure": asdict(QueryFailure(query, str(error)))}
            journal.put(key, saved)
        if "failure" in saved:
            return QueryFailure(**saved["failure"])
        return self._passage(QueryResult.from_json(saved["result"]), named)

    def _result(self, query: str, named: Mapping[str, NamedTable]) -> QueryResult:
        tables = {name: table.table for name, table in named.items()}
        result, covered = run_query(query, tables, self._context.journal.before_call)
        return replace(result, tables=tuple(_used(named[name], n) for name, n in covered.items()))

    def _passage(self, result: QueryResult, named: Mapping[str, NamedTable]) -> SavedPassage:
        tables = [named[used.name] for used in result.tables]
        # Privacy goes by a passage's URL, so a private table has to lend its own.
        home = next((t for t in tables if kind_of_source(t.document.url).is_private), tables[0])
        notes = [note.worded(self._context.report.language) for note in result.notes()]
        text = "\n".join([*map(_line, [result.columns, *result.rows]), "", " ".join(notes)])
        key = key_of([table.source_id for table in tables], result.query, text)
        return SavedPassage(
            int(key[:ID_DIGITS], 16),
            home.document.url,
            home.document.title,
            text,
            date=home.document.date,
            site=home.document.site,
            heading=home.table.title,
            source_id=home.source_id,
            page=home.table.page,
            page_kind=home.document.page_kind,
            sheet=home.table.sheet,
            result=result,
            picture=_picture_of(home),
        )


def _picture_of(named: NamedTable) -> str:
    """Return the key of the picture that the table was read from, if it was."""
    blocks = (b for b in named.document.blocks if b.rows and b.page == named.table.page)
    return next((block.picture for block in blocks), "")


def describe(tables: Sequence[NamedTable], room: int) -> str:
    """Return the `<table>` tags, escaped for a prompt, in about `room` tokens.

    To fit, examples go first, then columns, then the last tables.
    """
    for examples, columns in _DETAIL:
        texts = [_description(table, examples, columns) for table in tables]
        if sum(map(count_tokens, texts)) <= room:
            break
    kept = texts[:1]
    room -= sum(map(count_tokens, kept))
    for text in texts[1:]:
        room -= count_tokens(text)
        if room >= 0:
            kept.append(text)
    return "\n".join(kept)


def _line(row: Sequence[str]) -> str:
    """Write a row between `|`. Unlike `written_row`, it takes equal cells for no merged one."""
    return "|" + "".join(written_row((cell,))[1:] for cell in row)


def _used(named: NamedTable, rows_covered: int) -> TableUsed:
    document, table = named.document, named.table
    about = (document.url, named.place, document.title, table.sheet, table.row_count)
    groups = {column.distinct for column in table.columns if column.kind == "text"}
    used = TableUsed(named.name, *about, rows_covered, named.source_id, tuple(sorted(groups)))
    return replace(used, totals_left_out=table.totals_left_out)


def _description(named: NamedTable, examples: int, columns: int) -> str:
    about = {"name": named.name, "source": named.document.title, "table": named.table}
    return render("prompts/table.j2", **about, examples=examples, columns=columns).strip()
