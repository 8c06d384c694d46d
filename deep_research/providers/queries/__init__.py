"""Runs a model's SQL on data tables, in DuckDB and in a child process. No other code does."""

import re
from collections.abc import Mapping
from functools import partial

from deep_research.core.tables import DataTable, QueryResult
from deep_research.errors import UnreadableError
from deep_research.providers.queries.errors import QueryError
from deep_research.providers.reader_pool import READERS, Check, carry_on

__all__ = ["QueryError", "run_query"]

SECONDS = 10
"""A query may run for this long."""
LONGEST_QUERY = 20_000
_LOADING_SECONDS = 30

Answer = tuple[QueryResult, dict[str, int]]


def run_query(query: str, tables: Mapping[str, DataTable], check: Check = carry_on) -> Answer:
    """Run one SELECT on the tables, whose names are in lower case, or raise QueryError.

    Return the result, whose `tables` the caller fills in, and the number of rows covered in each
    table that was used. `check` is called now and then, and may raise to cancel the query.
    """
    if len(query) > LONGEST_QUERY:
        raise QueryError(f"The query has more than {LONGEST_QUERY} characters. Split it up.")
    # This only spares sending every table. The parser decides which ones the query reads.
    words = set(re.findall(r"[a-z0-9_]+", query.lower()))
    mentioned = {name: table for name, table in tables.items() if name in words}
    if not mentioned:
        known = ", ".join(tables) or "none"
        raise QueryError(f"Only values from cells are given, so read a table. There are: {known}.")
    call = partial(_answer, query, mentioned, SECONDS)
    try:
        answer = READERS.run(call, SECONDS + _LOADING_SECONDS, "queries", check)
    except UnreadableError as error:
        raise QueryError(f"The query could not be finished: {error} Try a simpler one.") from error
    if isinstance(answer, QueryError):
        raise answer
    return answer


def _answer(query: str, tables: Mapping[str, DataTable], seconds: float) -> Answer | QueryError:
    # Only the child process pays for loading DuckDB.
    from deep_research.providers.queries.execution import execute

    try:
        return execute(query, tables, seconds)
    except QueryError as error:
        return error
