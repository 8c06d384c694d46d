"""Finds which rows of a table a query read, and which of their cells had no value."""

from collections.abc import Sequence

import duckdb

from deep_research.core.tables import Column, LeftOut
from deep_research.providers.queries.database import Connection, quoted
from deep_research.providers.queries.origins import Scan
from deep_research.providers.queries.syntax import (
    Node,
    aggregate_functions,
    arguments_of,
    expression_of,
    names_in,
    parse,
    sql_of,
    text_of,
    walk,
)


def coverage(
    database: Connection, scans: Sequence[Scan], columns: Sequence[Column]
) -> tuple[int, list[LeftOut]]:
    """Count the rows that one table's scans read, and the cells of `columns` that they lacked.

    A row also lacks a cell if it was left out because a condition on that cell had no answer.
    """
    table = scans[0].table
    whole = f"SELECT rowid AS place, true AS met FROM {table}"
    gaps = [column for column in columns if column.empty or column.unreadable]
    counts = [
        "count(*) FILTER (covered.met)",
        *(f"count(*) - count({table}.{quoted(column.name)})" for column in gaps),
    ]
    rows = " UNION ALL ".join(
        f"SELECT place, met FROM ({_rows_read(database, scan) or whole})" for scan in scans
    )
    [(covered, *missing)] = database.execute(
        f"SELECT {', '.join(counts)} FROM {table} JOIN"
        f" (SELECT place, bool_or(met) AS met FROM ({rows}) GROUP BY place) covered"
        f" ON {table}.rowid = covered.place"
    ).fetchall()
    left_out = zip(gaps, missing, strict=True)
    return covered, [LeftOut(c.name, cells, bool(c.unreadable)) for c, cells in left_out if cells]


def _rows_read(database: Connection, scan: Scan) -> str | None:
    """Return SQL for the `place` of each row, and whether it `met` the conditions or left them open.

    Return None if the scan reads every row, as a subquery that depends on an outer row does.
    """
    if not scan.select:
        return None
    where, source = scan.select.get("where_clause"), scan.select["from_table"]
    parts = [text_of(where)] if where else []
    parts += _own_conditions(scan.select)
    condition = " AND ".join(f"({part})" for part in parts) or "true"
    # A join's own condition has to stay as it is, or every pair of rows would be tried.
    wanted = condition if source["type"] == "JOIN" else f"({condition}) IS NOT FALSE"
    rows = parse(f"SELECT {quoted(scan.alias)}.rowid AS place WHERE {wanted}")
    used = names_in(where)
    aliases = [item for item in scan.select["select_list"] if item["alias"].lower() in used]
    aliases = [item for item in aliases if not _aggregates_in(item)]
    rows["select_list"] += [*aliases, expression_of(f"({condition}) AS met")]
    sql = sql_of(rows | {"from_table": source, "cte_map": {"map": list(scan.definitions)}})
    try:
        database.execute(f"DESCRIBE {sql}").fetchall()
    except (duckdb.BinderException, duckdb.ParserException):
        return None
    return sql


def _own_conditions(select: Node) -> list[str]:
    """Return what a row must meet to go into any aggregate, if each has a FILTER or a CASE."""
    conditions = []
    for call in _aggregates_in([select["select_list"], select.get("having")]):
        argument = next(iter(arguments_of(call)), {})
        otherwise = argument.get("else_expr", {}).get("literal", {})
        if call.get("filter"):
            conditions.append(call["filter"])
        elif otherwise.get("kind") == "NULL_LITERAL":
            conditions += (check["when_expr"] for check in argument["case_checks"])
        else:
            return []
    return [" OR ".join(f"({text_of(one)})" for one in conditions)] if conditions else []


def _aggregates_in(tree: object) -> list[Node]:
    calls = [node for node in walk(tree, into_queries=False) if node.get("class") == "FUNCTION"]
    return [call for call in calls if call["function_name"].lower() in aggregate_functions()]
