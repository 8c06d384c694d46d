"""Follows each column of a query's result back to the cells or the constants that it is made of.

A condition may hold anything, since it only chooses among rows. A form of SQL that is not known
here is refused, or gives a value with a fault.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from deep_research.core.tables import Column
from deep_research.evidence.claims.readings import scale_in
from deep_research.providers.queries.dimensions import dimension_of
from deep_research.providers.queries.errors import QueryError
from deep_research.providers.queries.functions import COUNTS, RANKS, converted, either, result_of
from deep_research.providers.queries.labels import years_in
from deep_research.providers.queries.syntax import Node, arguments_of, limits_of, shape_of, walk
from deep_research.providers.queries.values import (
    FLAG,
    OF_A_COUNT,
    OF_A_RATIO,
    Value,
    any_of,
    renewed,
    samples_for,
)

_LONGEST_LIST = 100
"""A count of the top ten may repeat its limit. Beyond this size, the limit is a figure."""
_ONE = Value(numbers=frozenset({Fraction(1)}))
_TESTS = ("COMPARE_", "CONJUNCTION_", "OPERATOR_NOT", "OPERATOR_IS_", "GROUPING_FUNCTION")
_UNTRACEABLE = Value(fault="it can't be traced to the cells; write it with plain functions")
_ONLY_TABLES = (
    "A query can read only the tables that were described, by their bare names,"
    " with joins, subqueries, WITH, UNION and UNPIVOT. It can't be recursive. In place of PIVOT,"
    " use SUM(...) FILTER (WHERE ...)."
)


class Field(NamedTuple):
    """A field is a column of a table or a subquery."""

    name: str
    value: Value
    owner: str = ""
    """This is the name or alias of its table, in lower case."""
    is_hidden: bool = False
    """A join's USING has merged it with another, so it is reached only through its owner."""


@dataclass(frozen=True)
class Relation:
    fields: tuple[Field, ...] = ()
    has_true_rows: bool = False
    """No row was typed, so their number depends on the cells."""
    is_capped: bool = False
    """A long LIMIT may be what decides their number."""


@dataclass(frozen=True)
class Scope:
    """A scope holds what a name can mean at one place in a query."""

    definitions: tuple[Node, ...] = ()
    """These are the parts of each WITH that is in force, in the order written."""
    outer: tuple[Field, ...] = ()
    """These are the columns of enclosing queries, and the aliases given so far."""
    source: Relation = field(default_factory=Relation)

    def inner(self) -> "Scope":
        return Scope(self.definitions, (*self.source.fields, *self.outer))


class Scan(NamedTuple):
    """A scan is one place where a SELECT reads a data table."""

    table: str
    alias: str
    select: Node | None
    """This is None if the table is read whole."""
    definitions: tuple[Node, ...]


class Tracer:
    """Traces one query, and notes in `scans` wherever it reads one of the tables."""

    def __init__(self, tables: Mapping[str, Sequence[Column]], titles: Mapping[str, str]) -> None:
        self._tables, self._titles = tables, titles
        self._traced: dict[int, Relation] = {}
        self.scans: list[Scan] = []

    def query(self, node: Node, scope: Scope) -> Relation:
        if id(node) not in self._traced:
            scope = replace(scope, definitions=(*scope.definitions, *node["cte_map"]["map"]))
            if node["type"] == "SELECT_NODE":
                relation = self._select(node, scope)
            elif node["type"] == "SET_OPERATION_NODE":
                relation = self._union(node, scope)
            else:
                raise QueryError(_ONLY_TABLES)
            self._trace_subqueries(node["modifiers"], scope)
            if any(limit > _LONGEST_LIST for limit in limits_of(node)):
                relation = replace(relation, is_capped=True)
            self._traced[id(node)] = relation
        return self._traced[id(node)]

    def _trace_subqueries(self, tree: object, scope: Scope) -> None:
        """Reach the subqueries in conditions too, so that every table that is read is known."""
        for node in walk(tree, into_queries=False):
            if node.get("class") == "SUBQUERY":
                self.query(node["subquery"]["node"], scope.inner())

    def _select(self, node: Node, scope: Scope) -> Relation:
        source = self._source(node["from_table"], node, scope)
        scope = replace(scope, source=source)
        fields: list[Field] = []
        for item in node["select_list"]:
            if item["class"] == "STAR":
                fields += self._star(item, scope)
                continue
            name = item.get("alias") or item.get("column_names", [""])[-1]
            fields.append(Field(name, self._value(item, scope)))
            scope = replace(scope, outer=(*scope.outer, fields[-1]))
        clauses = {name: part for name, part in node.items() if name != "cte_map"}
        self._trace_subqueries(clauses, scope)
        rows = shape_of(clauses | {"select_list": []})
        return Relation(
            tuple(Field(f.name, renewed(f.value, rows)) for f in fields),
            source.has_true_rows or any(f.value.samples for f in fields),
            source.is_capped,
        )

    def _union(self, node: Node, scope: Scope) -> Relation:
        parts = [self.query(child, scope) for child in node["children"]]
        if node["setop_type"] in ("EXCEPT", "INTERSECT"):
            return parts[0]
        if node["setop_type"] != "UNION":
            raise QueryError("Use UNION ALL with the columns in the same order, and not BY NAME.")
        columns = zip(*(part.fields for part in parts), strict=False)
        return Relation(
            tuple(Field(same[0].name, any_of([f.value for f in same])) for same in columns),
            all(part.has_true_rows for part in parts),
            any(part.is_capped for part in parts),
        )

    def _source(self, node: Node, select: Node | None, scope: Scope) -> Relation:
        """Return the columns of a FROM clause, or of a part of one."""
        owner = (node.get("alias") or node.get("table_name", "")).lower()
        if node.get("sample") or (select and select.get("sample")):
            raise QueryError("A sample can't be used: a figure must come from every row.")
        match node["type"]:
            case "EMPTY":
                return Relation()
            case "JOIN":
                return self._join(node, select, scope)
            case "BASE_TABLE":
                relation = self._table(node, owner, select, scope)
            case "SUBQUERY":
                relation = self.query(node["subquery"]["node"], scope.inner())
            case "EXPRESSION_LIST":
                columns = enumerate(zip(*node["values"], strict=False))
                values = {n: either([self._value(cell, scope) for cell in c]) for n, c in columns}
                relation = Relation(tuple(Field(f"col{n}", value) for n, value in values.items()))
            case "PIVOT" if len(node.get("unpivot_names", ())) == 1:
                relation = self._unpivot(node, scope)
            case _:
                raise QueryError(_ONLY_TABLES)
        relation = _renamed(relation, node.get("column_name_alias", ()))
        fields = (Field(f.name, renewed(f.value, owner), owner) for f in relation.fields)
        return replace(relation, fields=tuple(fields))

    def _table(self, node: Node, alias: str, select: Node | None, scope: Scope) -> Relation:
        name = ".".join(node["qualified_name"]["path"]).lower()
        for place, definition in reversed(list(enumerate(scope.definitions))):
            if definition["key"].lower() == name:
                earlier = Scope(scope.definitions[:place], scope.outer)
                relation = self.query(definition["value"]["query_node"], earlier)
                return _renamed(relation, definition["value"]["aliases"])
        if name not in self._tables:
            raise QueryError(f"There is no table {name}. {_ONLY_TABLES}")
        self.scans.append(Scan(name, alias, select, scope.definitions))
        title = self._titles[name]
        fields = (Field(c.name, _cell_of(name, c, title)) for c in self._tables[name])
        return Relation(tuple(fields), has_true_rows=True)

    def _join(self, node: Node, select: Node | None, scope: Scope) -> Relation:
        left = self._source(node["left"], select, scope)
        right = self._source(node["right"], select, replace(scope, source=left))
        if node.get("alias"):
            raise QueryError("Give each table its own alias, and none to the join.")
        if node["join_type"] in ("SEMI", "ANTI"):
            return left
        shared = {name.lower() for name in node.get("using_columns", ())}
        if node["ref_type"] == "NATURAL":
            shared = {f.name.lower() for f in left.fields} & {f.name.lower() for f in right.fields}
        fields = []
        for one in (*left.fields, *right.fields):
            is_shared = one.name.lower() in shared and not one.is_hidden
            if is_shared and one in left.fields:
                twins = [f.value for f in right.fields if f.name.lower() == one.name.lower()]
                fields.append(Field(one.name, any_of([one.value, *twins])))
            fields.append(one._replace(is_hidden=True) if is_shared else one)
        has_true_rows = left.has_true_rows or right.has_true_rows
        return Relation(tuple(fields), has_true_rows, left.is_capped or right.is_capped)

    def _unpivot(self, node: Node, scope: Scope) -> Relation:
        source = self._source(node["source"], None, scope)
        scope, pivot = replace(scope, source=source), node["pivots"][0]
        stacked: list[Field] = []
        labels = set()
        for entry in pivot["entries"]:
            item = entry.get("star_expr") or {}
            if item.get("class") == "STAR":
                found = self._star(item, scope)
            elif item.get("class") == "COLUMN_REF":
                found = [Field(item["column_names"][-1], self._value(item, scope))]
            else:
                raise QueryError("UNPIVOT takes plain columns, or COLUMNS(* EXCLUDE (...)).")
            stacked += found
            labels |= {entry.get("alias"), item.get("alias")}
        gone = {f.name.lower() for f in stacked}
        labels |= {f.name for f in (*source.fields, *stacked) if f.name.lower() in gone}
        # A table's own headers are its cells too, such as the years of a wide table.
        labels -= {column.name for columns in self._tables.values() for column in columns}
        names = Value(samples_for(shape_of(node)), labels=frozenset(filter(None, labels)))
        fields = (
            *(f for f in source.fields if f.name.lower() not in gone and not f.is_hidden),
            Field(pivot["unpivot_names"][0], names),
            Field(node["unpivot_names"][0], any_of([f.value for f in stacked])),
        )
        return replace(source, fields=fields)

    def _star(self, node: Node, scope: Scope) -> list[Field]:
        if node.get("expr") or node.get("rename_list") or node.get("qualified_exclude_list"):
            raise QueryError("Name the columns one by one, or use * EXCLUDE (...).")
        owner = node.get("relation_name", "").lower()
        excluded = {name.lower() for name in node["exclude_list"]}
        changed = {e["key"].lower(): self._value(e["value"], scope) for e in node["replace_list"]}
        return [
            Field(f.name, changed.get(f.name.lower(), f.value))
            for f in scope.source.fields
            if (f.owner == owner if owner else not f.is_hidden) and f.name.lower() not in excluded
        ]

    def _value(self, node: Node, scope: Scope) -> Value:
        match node["class"], node["type"]:
            case "CONSTANT", _:
                return _constant(node["literal"])
            case "COLUMN_REF", _:
                return _look_up([name.lower() for name in node["column_names"]], scope)
            case "CAST", _:
                return converted(self._value(node["child"], scope))
            case "CASE", _:
                branches = [*(c["then_expr"] for c in node["case_checks"]), node["else_expr"]]
                is_chosen = any(_reads_cells(check["when_expr"]) for check in node["case_checks"])
                value = either([self._value(branch, scope) for branch in branches], is_chosen)
                return renewed(value, shape_of(node))
            case "OPERATOR", "OPERATOR_COALESCE":
                return either([self._value(child, scope) for child in node["children"]])
            case "OPERATOR", "ARRAY_EXTRACT" | "ARRAY_SLICE" | "OPERATOR_TRY":
                return renewed(converted(self._value(node["children"][0], scope)), shape_of(node))
            case "SUBQUERY", _ if node["subquery_type"] == "SCALAR":
                fields = self.query(node["subquery"]["node"], scope.inner()).fields
                return any_of([f.value for f in fields])
            case "FUNCTION" | "WINDOW", _:
                return self._call(node, scope)
            case "STAR", _:
                raise QueryError("Name the columns one by one, without COLUMNS(...).")
            case kind, test if kind == "SUBQUERY" or test.startswith(_TESTS):
                return replace(FLAG, is_chosen=_reads_cells(node))
        return _UNTRACEABLE

    def _call(self, node: Node, scope: Scope) -> Value:
        name, source = node["function_name"].lower(), scope.source
        if len(node["qualified_name"]["path"]) > 1 and node["qualified_name"]["path"][0] != "main":
            return _UNTRACEABLE  # In `a.f(b)`, `a` is an argument too.
        if name in ("row", "struct_pack"):
            return _UNTRACEABLE  # The names of its parts would be written out with it.
        identity = shape_of(node | {"alias": ""})
        arguments = [self._value(argument, scope) for argument in arguments_of(node)]
        is_count = name in COUNTS or (name == "sum" and arguments == [_ONE])
        if not is_count and name not in RANKS:
            return result_of(name, arguments, identity)
        if not source.has_true_rows:
            return Value(fault="it counts rows that were typed")
        if source.is_capped and is_count and not (node.get("filter") or node.get("distinct")):
            return Value(fault="it counts the rows that a LIMIT let through")
        return Value(samples_for(identity), offsets=OF_A_COUNT)


def _cell_of(table: str, column: Column, title: str) -> Value:
    offsets: frozenset[int] = OF_A_COUNT if years_in(column) else frozenset()
    # A column of small numbers may hold percentages, or an index with 100 for its base.
    is_small = column.kind == "number" and abs(float(column.highest or 0)) <= 1000
    if is_small or "%" in column.unit + column.name:
        offsets = OF_A_RATIO
    scale = scale_in(column.name) if column.kind == "number" and column.unit != "%" else ""
    unit = scale if column.unit in scale else f"{column.unit} {scale}".strip()
    dimension = dimension_of(column, title)
    return Value(samples_for(table, column.name), offsets=offsets, unit=unit, dimension=dimension)


def _constant(literal: Node) -> Value:
    match literal["kind"]:
        case "NULL_LITERAL":
            return Value()
        case "STRING":
            return Value(labels=frozenset({literal.get("text", "")}))
        case "BOOLEAN":
            return Value(numbers=frozenset({Fraction(literal["text"] == "true")}))
        case "INTEGER" | "NUMERIC" if abs(Decimal(literal["text"]).adjusted()) < 40:
            return Value(numbers=frozenset({Fraction(Decimal(literal["text"]))}))
    return _UNTRACEABLE


def _look_up(names: Sequence[str], scope: Scope) -> Value:
    """Return what a column's name refers to. If that is in doubt, it may be any of them."""
    owner = names[-2] if len(names) > 1 else ""
    for fields in (scope.source.fields, scope.outer):
        found = [
            f.value
            for f in fields
            if f.name.lower() == names[-1] and (f.owner == owner if owner else not f.is_hidden)
        ]
        if found:
            return any_of(found)
    return _UNTRACEABLE


def _reads_cells(node: Node) -> bool:
    return any(
        "column_names" in inner or "table_name" in inner or inner.get("function_name") in COUNTS
        for inner in walk(node)
    )


def _renamed(relation: Relation, names: Sequence[str]) -> Relation:
    renamed = [f._replace(name=name) for f, name in zip(relation.fields, names, strict=False)]
    return replace(relation, fields=(*renamed, *relation.fields[len(renamed) :]))
