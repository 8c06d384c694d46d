"""Writes a query's rows out as text, without any value that is of the query's own making."""

import math
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime, time
from decimal import Decimal
from itertools import count, product
from string import ascii_uppercase

from deep_research.core.tables import QueryResult
from deep_research.evidence.claims.readings import scale_in
from deep_research.evidence.claims.units import heading_powers
from deep_research.evidence.text import one_line
from deep_research.providers.queries.dimensions import names_unit, with_true_units
from deep_research.providers.queries.errors import QueryError
from deep_research.providers.queries.labels import Labels
from deep_research.providers.queries.values import Value, typed

MOST_ROWS = 200
MOST_CHARACTERS = 12_000
_LONGEST_CELL = 1000
_RULE = (
    "Only values that come from cells are given. Select the table's own figure,"
    " and leave other arithmetic to the sentence."
)


def result_of(
    query: str,
    names: Sequence[str],
    values: Sequence[Value],
    rows: Sequence[Sequence[object]],
    labels: Labels,
    is_cell: Callable[[str], bool],
) -> QueryResult:
    """Return as many of the rows as fit, with the columns that count, or raise QueryError.

    `is_cell` tells whether one of the tables has a text.
    """
    faults = [_fault(value, labels) for value in values]
    withheld = [
        f"The column {name} was withheld, because {fault}."
        for name, fault in zip(names, faults, strict=True)
        if fault
    ]
    places = [place for place, fault in enumerate(faults) if not fault]
    if not any(values[place].depends_on_cells for place in places):
        raise QueryError(" ".join([*withheld, "Nothing in the result comes from cells.", _RULE]))
    if withheld:
        withheld.append(_RULE)
    masks = _masks([values[place] for place in places], labels, is_cell)
    if masks:
        meanings = ", ".join(f"{mask} is '{label}'" for label, mask in masks.items())
        withheld.append(f"Figures that were typed into labels are masked: {meanings}.")
    columns = tuple(_header(names[place], values[place], labels) for place in places)
    kept: list[tuple[str, ...]] = []
    room = MOST_CHARACTERS
    for row in rows[:MOST_ROWS]:
        line = tuple(_fitted(written(row[place], masks)) for place in places)
        room -= sum(len(cell) + len(" | ") for cell in line)
        if room < 0 and kept:
            break
        kept.append(line)
    return QueryResult(query, (), columns, tuple(kept), withheld=tuple(withheld))


def written(value: object, masks: Mapping[str, str]) -> str:
    """Write a value plainly, without the noise of binary fractions. One that is undefined is empty."""
    match value:
        case None:
            return ""
        case bool():
            return str(value).lower()
        case float() if not math.isfinite(value):
            return ""
        case float():
            # A large sum keeps its cents, as far as a float has them.
            digits = min(max(12, Decimal(value).adjusted() + 3), 17)
            return written(Decimal(f"{value:.{digits}g}"), masks)
        case Decimal():
            text = f"{value:f}" if value else "0"
            return text.rstrip("0").rstrip(".") if "." in text else text
        case datetime() if value.time() == time():
            return value.date().isoformat()
        case list() | tuple():
            return "; ".join(written(item, masks) for item in value)
        case str():
            return masks.get(value, value)
    return str(value)


def _fault(value: Value, labels: Labels) -> str:
    own = [number for number in value.numbers if not labels.is_year(number)]
    if own and not value.fault and not value.is_flag:
        return typed(own).fault
    return value.fault


def _masks(
    values: Sequence[Value], labels: Labels, is_cell: Callable[[str], bool]
) -> dict[str, str]:
    """Return what stands for each label with a typed figure. Letters keep them apart."""
    letters = ("".join(some) for n in count(1) for some in product(ascii_uppercase, repeat=n))
    return {
        label: f"{labels.masked(label)} ({next(letters)})"
        for label in sorted({label for value in values for label in value.labels})
        if labels.masked(label) != label and not is_cell(label)
    }


def _header(name: str, value: Value, labels: Labels) -> str:
    """Return a column's name with the unit of its cells, whatever the model has called it."""
    header = _fitted(labels.masked(name, is_header=True))
    if (powers := heading_powers(value.unit)) and (stated := scale_in(header)):
        header = header if heading_powers(stated) == powers else header.replace(stated, value.unit)
        return with_true_units(header, value.dimension)
    header = with_true_units(header, value.dimension)
    return header if names_unit(header, value.unit) and not powers else f"{header} ({value.unit})"


def _fitted(text: str) -> str:
    """Put a cell on one line. A long one is cut short, though never inside a figure."""
    text = one_line(text)
    if len(text) <= _LONGEST_CELL:
        return text
    return text[:_LONGEST_CELL].rstrip("0123456789.,") + "…"
