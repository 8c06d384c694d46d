"""Works out what a table holds: its size, and each column's range and total.

A profile is a query's result, so it is cited, shown and refreshed like any other. It has one row,
whose columns are named as in `Sales · Total`.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal

from deep_research.core.records import SavedPassage
from deep_research.core.tables import Column, DataTable, QueryResult
from deep_research.evidence import Document
from deep_research.evidence.document import Row
from deep_research.messages import Message
from deep_research.research.context import Context
from deep_research.research.extractive.large_tables import (
    is_header_alone,
    is_of_large_table,
    size_of_table,
)
from deep_research.research.tables import NamedTable, ReportTables

_COLUMNS_AT_ONCE = 30
_JOINT = " · "
_FIRST_YEAR, _LAST_YEAR = 1800, 2200
_NO_AMOUNT = re.compile(
    r"(?i)[%‰/]|(?<![a-z])(?:id|no|nr|code|zip|postcode|phone|rank|year|month|quarter|week|day|age"
    r"|percent(?:age)?|pct|share|rate|ratio|margin|growth|index|score|rating|average|avg|mean|median"
    r"|per|price|lat(?:itude)?|lon(?:gitude)?)(?![a-z])|(?-i:[a-z]I[dD]\b)|(?<=[a-z][ _])number$"
    r"|[号號码碼率比]|年[份度龄齡]|月份|季度|排名|名次|指[数數]|增[速幅]|份[额額]|均|[单單][价價]|[经纬]度"
)
"""With no model to ask, a header is all that tells a rate or a code from an amount."""


def with_profiles(
    context: Context, passages: Sequence[SavedPassage], documents: Sequence[Document]
) -> list[SavedPassage]:
    """Add the profile of each spreadsheet's table, and each large one, after what is quoted of it.

    A header that stood for its whole table gives way to the profile.
    """
    tables, language = ReportTables(context), context.report.language
    by_url = {document.url: document for document in documents}
    quoted, profiles = [], {}
    for passage in passages:
        document, named = by_url[passage.url], None
        if passage.source_id and (document.tables or is_of_large_table(passage)):
            tables.add(document, passage.source_id)
            named = _table_of(passage, tables.named)
        if named and named.name not in profiles:
            results = (tables.run([query])[0] for query in _queries(named, language))
            profiles[named.name] = [r for r in results if isinstance(r, SavedPassage)]
        if not (named and profiles[named.name] and is_header_alone(passage)):
            quoted.append(passage)
    return [*quoted, *(result for results in profiles.values() for result in results)]


def _table_of(passage: SavedPassage, named: Mapping[str, NamedTable]) -> NamedTable | None:
    """Find the table that a passage is a piece of, by its sheet, its header and its size."""

    def likeness(table: DataTable) -> tuple[float, int, bool]:
        shared = sum(column.name in passage.text for column in table.columns) / len(table.columns)
        gap = abs(table.row_count - (size_of_table(passage) or passage.text.count("\n|")))
        return shared, -gap, table.page == passage.page

    own = [
        one
        for one in named.values()
        if one.source_id == passage.source_id and one.table.sheet in ("", passage.sheet)
    ]
    return (
        max(own, key=lambda one: likeness(one.table), default=None) if "|" in passage.text else None
    )


def _queries(named: NamedTable, language: str) -> Iterator[str]:
    words, table = _measures(language), named.table
    for start in range(0, len(table.columns), _COLUMNS_AT_ONCE):
        parts = [] if start else [f"COUNT(*) AS {_name(Message('profile_rows').worded(language))}"]
        for column in table.columns[start : start + _COLUMNS_AT_ONCE]:
            calls = ["COUNT(DISTINCT {})"] if column.kind == "text" else ["MIN({})", "MAX({})"]
            calls += ["SUM({})"] if _adds_up(column) else []
            label = column.name if column.unit in column.name else f"{column.name} ({column.unit})"
            parts += (
                f"{call.format(_name(column.name))} AS {_name(label + _JOINT + words[call])}"
                for call in calls
            )
        yield f"SELECT {', '.join(parts)} FROM {named.name}"


def _measures(language: str) -> dict[str, str]:
    return {
        "MIN({})": Message("profile_lowest").worded(language),
        "MAX({})": Message("profile_highest").worded(language),
        "SUM({})": Message("profile_total").worded(language),
        "COUNT(DISTINCT {})": Message("profile_distinct").worded(language),
    }


def _name(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def _adds_up(column: Column) -> bool:
    """Tell whether a column's sum means anything, which that of years, ids or rates does not."""
    if column.kind != "number" or _NO_AMOUNT.search(f"{column.name} {column.unit}".strip()):
        return False
    if column.unit:
        return True
    lowest, highest = float(column.lowest), float(column.highest)
    if not (lowest.is_integer() and highest.is_integer()):
        return not -1 <= lowest <= highest <= 1
    is_year = _FIRST_YEAR <= lowest <= highest <= _LAST_YEAR
    # Ids leave few numbers out, or are all of one length and close together.
    is_serial = highest - lowest < 1.2 * column.distinct and column.distinct > 2
    is_code = lowest >= 100_000 and highest - lowest < lowest / 100
    return not (is_year or is_serial or is_code)


def read_profile(result: QueryResult, language: str) -> tuple[str, list[Row]] | None:
    """Return a profile as a sentence on its size, and a table with a row for each column.

    Return None for any other result.
    """
    words, size = _measures(language), None
    columns: dict[str, dict[str, str]] = {}
    for name, value in zip(result.columns, result.rows[0] if result.rows else (), strict=False):
        column, joint, measure = name.rpartition(_JOINT)
        if joint and measure in words.values():
            columns.setdefault(column, {})[measure] = value
        elif size is None and value.isdecimal():
            size = int(value)
        else:
            return None
    if not columns:
        return None
    measures = [word for word in words.values() if any(word in own for own in columns.values())]
    rows = [(Message("profile_column").worded(language), *measures)]
    for column, own in columns.items():
        # A year or a code is written with no commas.
        is_amount = words["SUM({})"] in own
        values = [own.get(measure, "") for measure in measures]
        rows.append((column, *(f"{Decimal(v):,f}" if v and is_amount else v for v in values)))
    if size is None:
        return "", rows
    if len(columns) < _COLUMNS_AT_ONCE:
        return Message("profile_size", rows=size, columns=len(columns)).worded(language), rows
    return Message("profile_size_in_rows", rows=size).worded(language), rows
