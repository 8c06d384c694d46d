"""Finds which rows of a table a query read, and which of their cells had no value."""

from collections.abc import Sequence
from copy import deepcopy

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
    parts_of,
    sql_of,
    text_of,
    walk,
)


def coverage(
    database: Connection, tree: Node, scans: Sequence[Scan], columns: Sequence[Column]
) -> tuple[int, list[LeftOut]]:
    """Count the rows that one table's scans read, and the cells that the query's figures lack.

    A row also lacks a cell if it was left out because a condition on that cell had no answer.
    """
    table = scans[0].table
    whole = f"SELECT rowid AS _place, true AS _met FROM {table}"
    readings = _readings_with_gaps(tree, columns)
    counts = ["count(*) FILTER (_met)", *(f"count(*) - count({sql})" for sql in readings.values())]
    rows = " UNION ALL ".join(
        f"SELECT _place, _met FROM ({_rows_read(database, scan) or whole})" for scan in scans
    )
    read = (
        f"{table} JOIN (SELECT _place, bool_or(_met) AS _met FROM ({rows}) GROUP BY _place)"
        f" ON {table}.rowid = _place"
    )
    [(covered, *missing)] = database.execute(f"SELECT {', '.join(counts)} FROM {read}").fetchall()
    gaps = []
    for column, cells in zip(readings, missing, strict=True):
        shared, uncounted = _merged_cells(database, read, column) if column.merged else (0, 0)
        unreadable = column.kind == "text" or bool(column.unreadable)
        gaps.append(LeftOut(column.name, cells - shared, unreadable))
        gaps.append(LeftOut(column.name, uncounted, merged=True))
    return covered, [gap for gap in gaps if gap.cells]


def _merged_cells(database: Connection, read: str, column: Column) -> tuple[int, int]:
    """Count the cells `read` that share a merged amount, and those whose amount was not counted."""
    sql = f"SELECT _place, _met, {quoted(column.name)} IS NULL FROM {read}"
    rows = database.execute(sql).fetchall()
    counted = {place for place, met, is_null in rows if met and not is_null}
    tops = {place: top for top, last in column.merged for place in range(top, last + 1)}
    shared = [(tops[place], met) for place, met, is_null in rows if is_null and place in tops]
    return len(shared), sum(bool(met) and top not in counted for top, met in shared)


def _readings_with_gaps(tree: Node, columns: Sequence[Column]) -> dict[Column, str]:
    """Return SQL for each column that the query reads as figures, and that may have none in a row."""
    nodes = list(walk(tree))
    # A query that asks for the empty cells doesn't leave them out.
    used = names_in(tree) - names_in([n for n in nodes if n.get("type") == "OPERATOR_IS_NULL"])
    for pivot in (n for n in nodes if n.get("type") == "PIVOT" and "table_name" in n["source"]):
        for star in (n for n in walk(pivot["pivots"]) if n.get("class") == "STAR"):
            used |= {c.name.lower() for c in columns if c.name not in star["exclude_list"]}
    readings = {}
    for column in columns:
        name = column.name.lower()
        if column.kind == "text":
            for cast in [n for n in nodes if n.get("try_cast") and names_in(n) == {name}][:1]:
                readings[column] = _on_one_row(cast, column)
        elif (column.empty or column.unreadable or column.merged) and name in used:
            readings[column] = quoted(column.name)
    return readings


def _on_one_row(cast: Node, column: Column) -> str:
    """Return SQL for a cast of a column, which needs none of the query's aliases or groups."""
    if _aggregates_in(cast) or any(n.get("class") in ("WINDOW", "SUBQUERY") for n in walk(cast)):
        return quoted(column.name)
    cast = deepcopy(cast)
    for node in walk(cast):
        if "column_names" in node:
            node["column_names"] = [column.name]
    return text_of(cast)


def _rows_read(database: Connection, scan: Scan) -> str | None:
    """Return SQL for the `_place` of each row, and whether it `_met` the conditions or left them open.

    Return None if the scan reads every row, as a subquery that depends on an outer row does.
    """
    if not scan.select:
        return None
    where, source = scan.select.get("where_clause"), scan.select["from_table"]
    tests = parts_of(where) if where else []
    # Rows that a join sets against each other were read, whichever of them is the larger.
    parts = [text_of(t) for t in tests if not (source["type"] == "JOIN" and _compares_cells(t))]
    parts += _own_conditions(scan.select)
    condition = " AND ".join(f"({part})" for part in parts) or "true"
    # A join's own condition has to stay as it is, or every pair of rows would be tried.
    wanted = condition if source["type"] == "JOIN" else f"({condition}) IS NOT FALSE"
    rows = parse(f"SELECT {quoted(scan.alias)}.rowid AS _place WHERE {wanted}")
    used = names_in(where)
    aliases = [item for item in scan.select["select_list"] if item["alias"].lower() in used]
    aliases = [item for item in aliases if not _aggregates_in(item)]
    rows["select_list"] += [*aliases, expression_of(f"({condition}) AS _met")]
    sql = sql_of(rows | {"from_table": source, "cte_map": {"map": list(scan.definitions)}})
    try:
        database.execute(f"DESCRIBE {sql}").fetchall()
    except (duckdb.BinderException, duckdb.ParserException):
        return None
    return sql


def _compares_cells(test: Node) -> bool:
    """Tell whether a condition weighs two tables' cells, and is not one that pairs their rows."""
    owners = {
        node["column_names"][0].lower() for node in walk(test) if node.get("column_names", [])[1:]
    }
    return len(owners) > 1 and test["type"].startswith(("COMPARE_LESS", "COMPARE_GREATER"))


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
