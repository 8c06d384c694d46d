"""Checks one query, runs it, and says what it covered. This happens in a child process."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import duckdb

from deep_research.core.tables import Column, DataTable, QueryResult
from deep_research.providers.queries.coverage import coverage
from deep_research.providers.queries.database import Connection, empty_database, load, quoted, seal
from deep_research.providers.queries.errors import QueryError
from deep_research.providers.queries.labels import Labels
from deep_research.providers.queries.origins import Scope, Tracer
from deep_research.providers.queries.results import MOST_ROWS, result_of
from deep_research.providers.queries.syntax import (
    Node,
    arguments_of,
    conditions_of,
    expression_of,
    names_in,
    parse,
    refuse_outside_functions,
    sql_of,
    walk,
)

_LIGHTER = "Filter or aggregate before you join, and join on a key."
_LONGEST_ERROR = 1500


def execute(
    query: str, tables: Mapping[str, DataTable], seconds: float
) -> tuple[QueryResult, dict[str, int]]:
    """Return the result and the rows covered in each table, or raise QueryError."""
    tree = parse(query)
    needed = {name: _columns_needed(tree, table) for name, table in tables.items()}
    with empty_database() as database:
        timer = threading.Timer(seconds, database.interrupt)
        try:
            refuse_outside_functions(tree)
            run = _Run(database, tree, tables, needed)
            timer.start()
            return run.answer(query)
        except duckdb.InterruptException:
            raise QueryError(f"The query took more than {seconds:g} seconds. {_LIGHTER}") from None
        except duckdb.OutOfMemoryException:
            raise QueryError(f"The query needs too much memory. {_LIGHTER}") from None
        except duckdb.BinderException as error:
            raise QueryError(f"{error}\n{_columns_of(tables)}"[:_LONGEST_ERROR]) from None
        except duckdb.Error as error:
            raise QueryError(str(error)[:_LONGEST_ERROR]) from None
        finally:
            timer.cancel()


class _Run:
    """Traces a query and loads its tables, and can then answer it."""

    def __init__(
        self,
        database: Connection,
        tree: Node,
        tables: Mapping[str, DataTable],
        needed: Mapping[str, Sequence[Column]],
    ) -> None:
        self._database, self._tree, self._needed = database, tree, needed
        tracer = Tracer(needed, {name: table.title for name, table in tables.items()})
        self._values = [field.value for field in tracer.query(tree, Scope()).fields]
        self._scans = tracer.scans
        self._tables = {scan.table: tables[scan.table] for scan in tracer.scans}
        if not self._tables:
            raise QueryError("The query reads no table, and only values from cells are given.")
        for name, table in self._tables.items():
            load(database, name, table, needed[name])
        seal(database)

    def answer(self, query: str) -> tuple[QueryResult, dict[str, int]]:
        names = [row[0] for row in self._all(f"DESCRIBE {sql_of(self._tree)}")]
        if len(names) != len(self._values):
            raise QueryError("Name the result's columns one by one.")
        conditions = conditions_of(self._tree)
        sql = sql_of(self._exact_and_ordered(parse(query)))
        rows = self._database.execute(sql).fetchmany(MOST_ROWS + 1)
        self._database.abort()
        labels = Labels(self._tables.values(), conditions)
        result = result_of(query, names, self._values, rows, labels, self._is_cell)
        size = self._all(f"SELECT count(*) FROM ({sql})")[0][0] if rows[MOST_ROWS:] else len(rows)
        covered, left_out = {}, []
        for name in self._tables:
            scans = [scan for scan in self._scans if scan.table == name]
            covered[name], gaps = coverage(self._database, self._tree, scans, self._needed[name])
            left_out += gaps
        cut = size - len(result.rows)
        result = replace(result, rows_cut=cut, left_out=tuple(left_out), conditions=conditions)
        return result, covered

    def _all(self, sql: str, *parameters: str) -> list[tuple[Any, ...]]:
        return self._database.execute(sql, list(parameters)).fetchall()

    def _is_cell(self, text: str) -> bool:
        return any(
            self._all(f"SELECT 1 FROM {name} WHERE {quoted(column.name)} = ? LIMIT 1", text)
            for name in self._tables
            for column in self._needed[name]
            if column.kind == "text"
        )

    def _exact_and_ordered(self, tree: Node) -> Node:
        """Change the tree where DuckDB would lose digits, or give groups in no useful order."""
        columns = [column for name in self._tables for column in self._needed[name]]
        not_numbers = {column.name.lower() for column in columns if column.kind != "number"}
        for node in list(walk(tree)):
            if node.get("type_expr", {}).get("type_name", "").upper() in (
                "FLOAT",
                "REAL",
                "FLOAT4",
            ):
                node["type_expr"] = expression_of("0::DOUBLE")["type_expr"]
            if node.get("function_name", "").lower() in ("median", "quantile_cont", "mad"):
                # The median of the decimals 1.1 and 1.2 would be 1.1.
                argument = arguments_of(node)[0]
                if argument["class"] != "COLUMN_REF" or not names_in(argument) & not_numbers:
                    cast = expression_of("0::DOUBLE") | {"child": dict(argument)}
                    argument.clear()
                    argument.update(cast)
        modifiers = {modifier["type"] for modifier in tree["modifiers"]}
        is_grouped = (
            tree.get("group_expressions")
            or tree.get("aggregate_handling") == "FORCE_AGGREGATES"
            or tree.get("setop_all") is False
            or "DISTINCT_MODIFIER" in modifiers
        )
        if is_grouped and modifiers <= {"DISTINCT_MODIFIER"}:
            tree["modifiers"] += parse("SELECT 1 ORDER BY ALL")["modifiers"]
        return tree


def _columns_needed(tree: Node, table: DataTable) -> Sequence[Column]:
    """Return the columns that a query may touch, since loading them is most of its time."""
    if any(
        node.get("type") in ("STAR", "PIVOT", "POSITIONAL_REFERENCE")
        or node.get("ref_type") == "NATURAL"
        or (node.get("type") == "BASE_TABLE" and node["column_name_alias"])
        for node in walk(tree)
    ):
        return table.columns
    names = names_in(tree)
    return [column for column in table.columns if column.name.lower() in names] or table.columns[:1]


def _columns_of(tables: Mapping[str, DataTable]) -> str:
    return "\n".join(
        f"{name} has {', '.join(quoted(column.name) for column in table.columns)}."
        for name, table in tables.items()
    )
