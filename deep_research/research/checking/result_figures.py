"""Compares a claim's figures with a query's result: its values, and the conditions it was asked on."""

import re
from collections.abc import Sequence

from deep_research.core.records import SavedPassage
from deep_research.core.tables import QueryResult
from deep_research.evidence.claims.date_parts import months_chosen
from deep_research.evidence.claims.figures import Figure, find_figures
from deep_research.evidence.claims.objections import missing_figures
from deep_research.evidence.text import one_line, shorten
from deep_research.prose import Entry
from deep_research.research.checking.quantities import header_of

LONGEST_TOP_LIST = 100
ROWS_IN_A_REASON, REASON_TOKENS = 5, 150
_ANY_SHARE = "Any of these may be a share"
"""A model names a result's columns, and may not say which of them holds percentages."""
_QUOTED = re.compile(r"""(?is)'[^']*'|--[^\n]*|/\*.*?\*/|(\bAS\s+)?"((?:[^"]|"")+)\"""")
"""This matches a string, a comment or a name in SQL. Only a name fills the groups."""
_CHANGES_THE_UNIT = re.compile(r"[*/]|\b(?:COUNT\w*|OVER)\b", re.IGNORECASE)
_OPEN_END = re.compile(r" ([<>]) (\d{4})\b")
_ROWS_OR_CELLS = re.compile(r"(?: [a-z'’\d,]+){0,4} (?:row|cell)s?\b| ?(?:行|个.?单元格)")
"""These are the words of a result's own notes."""
_CUT_OFF = re.compile(r"(?:\bLIMIT|<=) *(\d+)\b", re.IGNORECASE)


def result_text(passage: SavedPassage) -> str:
    """Return the text in which code looks for a result's figures. The query's own are not in it.

    Nor are those of its notes, which only say how many rows were read or left out.
    The table's title and the names of the columns that were read may have the unit.
    """
    assert passage.result
    query = passage.result.query
    # Above the rows, the title's scale binds them, which would be wrong for a count or a ratio.
    title = (
        _years_in(passage) if _CHANGES_THE_UNIT.search(_QUOTED.sub("", query)) else passage.heading
    )
    return "\n".join([one_line(title), _ANY_SHARE, *_rows(passage), _columns_read(query)])


def repeated_conditions(
    entry: Entry, passages: Sequence[SavedPassage], named: Sequence[Figure] = ()
) -> list[Figure]:
    """Return the entry's figures that repeat a query's condition, or give a place in its order.

    Code knows a period, a top list, and a bound such as "over 500" beside a value of the result.
    It knows how many things and years the result is about, as in "the 31 provinces, over 9 years".
    Any other figure of a condition counts only if the checker has `named` it as that.
    """
    figures = find_figures(entry.text)
    found: list[Figure] = []
    for passage in passages:
        if passage.result is None:
            continue
        conditions = _conditions_of(passage.result)
        # The period `year > 2014` starts in 2015.
        ends = [
            int(year) + (1 if sign == ">" else -1) for sign, year in _OPEN_END.findall(conditions)
        ]
        periods = [*map(str, ends), *months_chosen(passage.result.conditions), _years_in(passage)]
        absent = missing_figures(entry.text, [conditions, *periods], header_of(entry))
        for figure in figures:
            if figure.kind in ("year", "date"):
                repeats = figure not in absent
            else:
                is_bound = figure.hedge in ("over", "under") and states_a_value(entry, passage)
                repeats = is_typed_in(figure, passage.result) and (is_bound or figure in named)
            if (
                repeats
                or _is_a_place(figure, entry, passage.result)
                or _is_a_size(figure, entry, passage)
                or _repeats_a_note(figure, entry, passage, figure in named)
            ):
                found.append(figure)
    return found


def is_typed_in(figure: Figure, result: QueryResult) -> bool:
    """Tell whether one of the query's conditions has the figure."""
    # A condition on a column "in millions" has 5 where the sentence has 5 million.
    forms = {figure.value, figure.written} | ({figure.value / 100} if figure.kind == "%" else set())
    return any(typed.value in forms for typed in find_figures(_conditions_of(result)))


def states_a_value(entry: Entry, passage: SavedPassage) -> bool:
    """Tell whether an amount in the entry is one in the result's cells."""
    assert passage.result
    units = re.sub(r"\d", "", f"{_columns_read(passage.result.query)} {passage.heading}")
    cells = "\n".join([_ANY_SHARE, *_rows(passage), units])
    absent = missing_figures(entry.text, [cells], header_of(entry))
    amounts = (f for f in find_figures(entry.text) if f.firm and f.kind not in ("year", "date"))
    return any(figure not in absent for figure in amounts)


def values_for(entry: Entry, result: QueryResult) -> str:
    """Write out the result's rows that the entry names, or else its first ones."""
    labels = [sum(_names(entry, cell) for cell in row) for row in result.rows]
    best = [row for row, count in zip(result.rows, labels, strict=True) if count == max(labels)]
    # Whoever is wrongly said to be first, the reader wants to know who is.
    first = result.rows[:1] if _is_ordered(result) and not entry.header else ()
    rows = list(dict.fromkeys([*first, *best]))[:ROWS_IN_A_REASON]
    lines = (", ".join(map(" = ".join, zip(result.columns, row, strict=True))) for row in rows)
    return shorten("; ".join(lines), REASON_TOKENS)


def _years_in(passage: SavedPassage) -> str:
    """Return the years in the title of a result's table, which date its months and days."""
    years = (figure for figure in find_figures(passage.heading) if figure.kind == "year")
    return "; ".join(str(year.written) for year in years)


def _conditions_of(result: QueryResult) -> str:
    return "\n".join(result.conditions).replace(",", ", ")


def _is_a_size(figure: Figure, entry: Entry, passage: SavedPassage) -> bool:
    """Tell whether it counts the result's rows, the years that it spans, or a table's things."""
    result = passage.result
    assert result
    if figure.kind == "years":
        labels = "\n".join([_conditions_of(result), *(row[0] for row in result.rows)])
        years = [f.value for f in find_figures(labels) if f.kind == "year"]
        span = max(years) - min(years) if years else 0
        return bool(span) and figure.value in (span, span + 1)
    if figure.kind or figure.power or figure.hedge:
        return False
    if len(result.rows) > 1 and figure.value == len(result.rows) + result.rows_cut:
        return True
    # Alone, "31 provinces passed" would be a finding, which the table's size does not bear out.
    is_of_a_table = any(figure.value in used.distinct for used in result.tables)
    return is_of_a_table and (
        states_a_value(entry, passage) or any(_names(entry, row[0]) for row in result.rows)
    )


def _repeats_a_note(figure: Figure, entry: Entry, passage: SavedPassage, is_named: bool) -> bool:
    """Tell whether it says how many rows or cells were read or left out, and is no finding."""
    result = passage.result
    assert result
    counts = {n for table in result.tables for n in (table.rows_covered, table.row_count)}
    counts |= {gap.cells for gap in result.left_out}
    if figure.kind or figure.power or figure.value not in counts:
        return False
    if is_named or _ROWS_OR_CELLS.match(entry.text, figure.end):
        return True
    # Beside a result's only row, as in "$5 million from 620 orders", it stands for no other value.
    return len(result.rows) == 1 and states_a_value(entry, passage)


def _rows(passage: SavedPassage) -> list[str]:
    """Return a result's rows after an empty first column, which elsewhere has labels, not values."""
    return [f"| {line}" for line in passage.text.splitlines() if line.startswith("|")]


def _columns_read(query: str) -> str:
    """Return the quoted names in the query that it does not give itself, a line each."""
    names = _QUOTED.findall(query)
    read = {name for _, name in names if name} - {name for alias, name in names if alias}
    return "\n".join(name.replace("_", ", ") for name in sorted(read))


def _is_a_place(figure: Figure, entry: Entry, result: QueryResult) -> bool:
    """Tell whether it is the length of the query's top list, or the place of a row that is named."""
    if figure.kind or figure.power or figure.value not in range(1, LONGEST_TOP_LIST + 1):
        return False
    place = int(figure.value)
    if str(place) in _CUT_OFF.findall(" ".join(result.conditions)):
        return True
    cells = (cell for row in result.rows[place - 1 : place] for cell in row)
    return _is_ordered(result) and any(_names(entry, cell) for cell in cells)


def _is_ordered(result: QueryResult) -> bool:
    return "ORDER BY" in " ".join(result.query.upper().split())


def _names(entry: Entry, cell: str) -> bool:
    """Tell whether the cell is in the entry, and not just as part of a longer number."""
    return bool(cell and re.search(rf"(?<!\d){re.escape(cell)}(?![.,]?\d)", entry.text))
