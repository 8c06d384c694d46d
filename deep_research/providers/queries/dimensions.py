"""Follows the unit and scale of cells through a query, and holds a column's name to them.

A result's header is evidence, so a unit that only the model has stated must not stand in it.
"""

import re
from collections.abc import Collection, Sequence
from fractions import Fraction
from math import log10
from typing import NamedTuple

from deep_research.core.tables import Column
from deep_research.evidence.claims.figures import Figure, narrowed
from deep_research.evidence.claims.readings import units_in_name
from deep_research.evidence.claims.unit_names import UNIT, units_agree
from deep_research.evidence.currencies import CURRENCY

_FROM_ARITHMETIC = {"%", "points", "second", "minute", "hour", "day", "week", "months", "years"}
"""A query can make these of cells that have no unit, as it makes days of two dates."""
_PART = re.compile(r"(\(|_|\[|, ?|\bin |^)((?:(?!\bin )[^()_\[\],/])+)")
_DIVISOR = re.compile(r"(?i)/|每|(?<![a-z])per(?![a-z])")
_UNIT_NAME = re.compile(rf"(?<![a-z])(?:{CURRENCY}|{UNIT}s?)(?![a-z])", re.IGNORECASE)


class Dimension(NamedTuple):
    """A dimension says what a value measures. That of a count has no kind and no power."""

    kinds: frozenset[str] = frozenset()
    """The cells that went into the value have these kinds of unit."""
    power: int | None = 0
    """A value of 1 stands for this power of ten. It is None if code can't tell."""

    def has(self, kind: str) -> bool:
        return not kind or any(units_agree(own, kind) for own in self.kinds)


def dimension_of(column: Column, title: str) -> Dimension:
    """Return what the cells, their header or else their table's title say that they measure."""
    signs = units_in_name(f"({column.unit})")
    stated = units_in_name(column.name) or units_in_name(title)
    powers = {unit.power for unit in (*signs, *stated)} - {0}
    kinds = frozenset(unit.kind for unit in (*signs, *stated) if unit.kind)
    is_unclear = len(powers) > 1 or "%" in kinds or _DIVISOR.search(column.name + column.unit)
    return Dimension(kinds, None if is_unclear else sum(powers))


def shared(dimensions: Collection[Dimension]) -> Dimension:
    """Return the dimension of a sum of such values, or of a choice among them."""
    powers = {dimension.power for dimension in dimensions} or {0}
    kinds = frozenset(kind for dimension in dimensions for kind in dimension.kinds)
    return Dimension(kinds, powers.pop() if len(powers) == 1 else None)


def combined(sign: str, left: Dimension, right: Dimension) -> Dimension:
    if sign in "+-":
        return shared([left, right])
    # A price in yuan may be by the ton or by the kilogram.
    if left.power is None or right.power is None or (left.kinds and right.kinds):
        return Dimension(left.kinds | right.kinds, None)
    power = left.power + right.power if sign == "*" else left.power - right.power
    return Dimension(left.kinds | right.kinds, power)


def of_factors(numbers: Collection[Fraction]) -> Dimension:
    """Return what typed factors do to a scale. A number of periods leaves it as it is."""
    sizes = (log10(abs(number)) for number in numbers if number)
    return shared([Dimension(power=-int(size) if size.is_integer() else 0) for size in sizes])


def with_true_units(name: str, dimension: Dimension) -> str:
    """Return a column's name without any unit or scale that its cells don't bear out."""
    parts = _parts_with_units(name)
    units = [unit for _, unit in parts]
    is_known = all(dimension.has(unit.kind) for unit in units)
    powers = {unit.power if is_known else unit.scale for unit in units}
    is_to_scale = dimension.power in (None, sum(powers))
    if not parts or (is_known and is_to_scale):
        return name
    for part, _ in reversed(parts):
        scale = _UNIT_NAME.sub("", part[2]).strip() if is_to_scale else ""
        name = name[: part.start(2)] + scale + name[part.end(2) :]
    return re.sub(r"[(（\[][)）\]]|\bin $", "", name).strip(" _,") or "value"


def names_unit(name: str, unit: str) -> bool:
    """Tell whether a column's name has the unit in some spelling, as `（元）` has `¥`."""
    own = Dimension(frozenset(stated.kind for _, stated in _parts_with_units(name)))
    wanted = units_in_name(f"({unit})")
    return unit in name or any(one.kind and own.has(one.kind) for one in wanted)


def _parts_with_units(name: str) -> Sequence[tuple[re.Match[str], Figure]]:
    """Return the parts of a name that are units, up to any that it divides by."""
    if name.isascii() and name.isalpha() and len(name) < 3:
        return []  # A column called `g` holds no grams.
    parts = _PART.finditer(_DIVISOR.split(narrowed(name))[0])
    found = ((part, unit) for part in parts for unit in units_in_name(part[0]))
    return [(part, unit) for part, unit in found if unit.kind not in {*_FROM_ARITHMETIC, "letter"}]
