"""Runs one query and writes out its result. This happens in a child process."""

import json
import math
import threading
from collections.abc import Mapping, Sequence
from decimal import Decimal

import duckdb

from deep_research.core.tables import DataTable, QueryResult
from deep_research.providers.queries.database import empty_database, load
from deep_research.providers.queries.errors import QueryError

MOST_ROWS = 200


def execute(
    query: str, tables: Mapping[str, DataTable], names: Sequence[str], seconds: float
) -> tuple[QueryResult, dict[str, int]]:
    if not tables:
        raise QueryError(f"A query must read one of the tables: {', '.join(names)}.")
    with empty_database() as database:
        [(tree,)] = database.execute("SELECT json_serialize_sql(?)", [query]).fetchall()
        parsed = json.loads(tree)
        if len(parsed.get("statements", ())) != 1:
            raise QueryError(parsed.get("error_message", "Give one SELECT."))
        for name, table in tables.items():
            load(database, name, table, dict(enumerate(table.columns)))
        timer = threading.Timer(seconds, database.interrupt)
        timer.start()
        try:
            columns = tuple(column[0] for column in database.execute(query).description)
            rows = database.fetchall()
        except duckdb.Error as error:
            raise QueryError(str(error)) from None
        finally:
            timer.cancel()
    kept = tuple(tuple(map(_written, row)) for row in rows[:MOST_ROWS])
    result = QueryResult(query, (), columns, kept, len(rows) - len(kept))
    return result, {name: table.row_count for name, table in tables.items()}


def _written(value: object) -> str:
    if isinstance(value, float):
        value = Decimal(f"{value:.12g}") if math.isfinite(value) else None
    if isinstance(value, Decimal):
        return f"{value.normalize():f}"
    return "" if value is None else str(value)
