"""Reads a query into the tree that DuckDB's own parser gives, and writes trees back as SQL."""

import json
from collections.abc import Iterator
from functools import cache
from typing import Any

from deep_research.core.hashing import key_of
from deep_research.providers.queries.database import Connection, empty_database, seal
from deep_research.providers.queries.errors import QueryError

Node = dict[str, Any]

_CONDITIONS = (
    "where_clause",
    "having",
    "qualify",
    "condition",
    "filter",
    "filter_expr",
    "when_expr",
)
_NOT_SELECT = (
    "Only a SELECT can be run, and the tables can't be changed."
    " In place of PIVOT, use SUM(...) FILTER (WHERE ...)."
)


@cache
def _parser() -> Connection:
    seal(database := empty_database())
    return database


def parse(query: str) -> Node:
    """Return the tree of the query's one SELECT, or raise QueryError."""
    [(text,)] = _parser().execute("SELECT json_serialize_sql(?)", [query]).fetchall()
    parsed = json.loads(text)
    if parsed.get("error"):
        is_unread = parsed["error_type"] == "parser"
        raise QueryError(parsed["error_message"] if is_unread else _NOT_SELECT)
    if len(parsed["statements"]) != 1:
        raise QueryError("Give exactly one SELECT in each string.")
    tree: Node = parsed["statements"][0]["node"]
    return tree


def sql_of(tree: Node) -> str:
    text = json.dumps({"error": False, "statements": [{"node": tree}]})
    [(sql,)] = _parser().execute("SELECT json_deserialize_sql(?)", [text]).fetchall()
    return str(sql)


def expression_of(sql: str) -> Node:
    expression: Node = parse(f"SELECT {sql}")["select_list"][0]
    return expression


def text_of(expression: Node) -> str:
    tree = parse("SELECT 1") | {"select_list": [expression | {"alias": ""}]}
    return sql_of(tree).removeprefix("SELECT ")


def walk(tree: Any, into_queries: bool = True) -> Iterator[Node]:
    """Yield every node of a tree or of a list of trees, from the top down."""
    if isinstance(tree, dict):
        yield tree
        tree = [part for name, part in tree.items() if into_queries or name != "subquery"]
    if isinstance(tree, list):
        for part in tree:
            yield from walk(part, into_queries)


def shape_of(tree: Any) -> str:
    """Return a key that is the same wherever in a query the same thing is written."""
    return key_of(
        [
            [
                (name, part)
                for name, part in node.items()
                if not name.startswith("query_location") and isinstance(part, str | bool)
            ]
            + node.get("column_names", [])
            for node in walk(tree)
        ]
    )


def arguments_of(call: Node) -> list[Node]:
    """Return a call's arguments. What stands in WITHIN GROUP (ORDER BY ...) is the first."""
    arguments = [argument["expression"] for argument in call.get("arguments", ())]
    orders = call.get("order_bys", {}).get("orders", ())
    is_ordered_set = call["function_name"] in ("quantile_cont", "quantile_disc", "mode")
    return [order["expression"] for order in orders if is_ordered_set] + arguments


def names_in(tree: Any) -> set[str]:
    """Return the names of the columns that a tree refers to, in lower case."""
    names = [
        node.get("column_names", [])[-1:] + node.get("using_columns", []) for node in walk(tree)
    ]
    return {name.lower() for some in names for name in some}


def limits_of(query: Node) -> list[int]:
    limits = [(m.get("limit") or {}).get("literal", {}) for m in query.get("modifiers", ())]
    return [int(limit["text"]) for limit in limits if limit.get("text", "").isdecimal()]


def parts_of(condition: Node) -> list[Node]:
    """Return the conditions that AND joins into this one."""
    return condition["children"] if condition["type"] == "CONJUNCTION_AND" else [condition]


def conditions_of(tree: Node) -> tuple[str, ...]:
    """Return each condition that has a constant, as SQL."""
    found = []
    for node in walk(tree):
        clauses = [node[name] for name in _CONDITIONS if node.get(name)]
        if node.get("function_name") in ("if", "count_if", "countif"):
            clauses += arguments_of(node)[:1]
        for clause in clauses:
            for part in parts_of(clause):
                if any("literal" in inner for inner in walk(part)):
                    text = text_of(part)
                    is_wrapped = part["class"] in ("COMPARISON", "BETWEEN") and text[0] == "("
                    found.append(text[1:-1] if is_wrapped else text)
        found += (f"LIMIT {limit}" for limit in limits_of(node))
    return tuple(dict.fromkeys(found))


@cache
def aggregate_functions() -> frozenset[str]:
    return frozenset(name for name, is_aggregate, _ in _functions() if is_aggregate)


def refuse_outside_functions(tree: Node) -> None:
    """Raise QueryError if the query calls on the clock, on chance or on the database's settings."""
    outside = {name for name, _, is_outside in _functions() if is_outside}
    for node in walk(tree):
        if node.get("function_name", "").lower() in outside:
            raise QueryError(
                f"{node['function_name']}() can't be used: a result must follow from the tables alone."
            )


@cache
def _functions() -> list[tuple[Any, ...]]:
    """Return each function's name, whether it is an aggregate, and whether it looks outside."""
    query = """SELECT function_name, bool_or(function_type = 'aggregate'),
            bool_and(function_type = 'scalar' AND stability <> 'CONSISTENT')
            OR regexp_matches(function_name, '^(current_|get(env|variable)$|json_.*serialize_)')
            OR bool_or(regexp_matches(macro_definition, 'duckdb_|pragma_|current_'))
        FROM duckdb_functions() GROUP BY function_name"""
    with empty_database() as database:  # Closing it frees the whole catalogue of functions.
        return database.execute(query).fetchall()
