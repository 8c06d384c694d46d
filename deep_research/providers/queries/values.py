"""Says what a value in a query is made of, and which arithmetic keeps it a value of the cells.

A number that the model types may only change the form of a value: its unit, a ratio into a rate,
or a span into a year's share of it. Whatever is not allowed here gives a value with a `fault`.
"""

import operator
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import product

from deep_research.core.hashing import key_of
from deep_research.providers.queries.dimensions import Dimension, combined, of_factors, shared

OF_A_COUNT = frozenset({1})
OF_A_RATIO = frozenset({1, 100})
OPERATIONS = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
}
_POWERS_OF_TEN = frozenset(Fraction(10) ** n for n in range(-12, 13))
_MOST_PERIODS = 366
_PERIODS_IN_A_LONGER_ONE = (12, 24, 60, 365)
_MOST_CHOICES = 1000


@dataclass(frozen=True)
class Value:
    """A value may come from cells, or be one of some typed numbers or labels, or any of these."""

    samples: tuple[Fraction, ...] = ()
    """The part from cells would be this in two imaginary tables. If they agree, it cancels out."""
    numbers: frozenset[Fraction] = frozenset()
    labels: frozenset[str] = frozenset()
    is_chosen: bool = False
    """The cells decide which of the numbers or labels it is."""
    offsets: frozenset[int] = frozenset()
    """One of these may be added or taken away, as 1 is from a ratio. None may from an amount."""
    unit: str = ""
    fault: str = ""
    """This says why the value doesn't count, in words that follow "because"."""
    is_growth: bool = False
    """It is 1 and a rate, so a power of it is a ratio."""
    dimension: Dimension = Dimension()  # noqa: RUF009

    @property
    def is_flag(self) -> bool:
        """Tell whether this is a 1 or a 0 that says if the cells meet a condition."""
        return self.is_chosen and not (self.labels or self.samples) and self.numbers <= {0, 1}

    @property
    def depends_on_cells(self) -> bool:
        return bool(self.samples) or self.is_chosen


FLAG = Value(numbers=frozenset({Fraction(0), Fraction(1)}), is_chosen=True)


def samples_for(*identity: object) -> tuple[Fraction, ...]:
    """Return arbitrary numbers that are the same for the same identity."""
    return tuple(Fraction(int(key_of(n, repr(identity))[:10], 16) + 1) for n in range(2))


def renewed(value: Value, *identity: object) -> Value:
    """Return the value as taken from other rows, so that it doesn't cancel out against itself."""
    return replace(value, samples=samples_for(value.samples, identity)) if value.samples else value


def typed(numbers: Iterable[Fraction]) -> Value:
    """Return the fault of a value that these typed numbers went into."""
    number = max(numbers, key=abs)
    return Value(fault=f"the number {float(number):.15g} was typed into it, and is from no cell")


def any_of(values: Sequence[Value]) -> Value:
    """Return a value that may be any one of these."""
    from_cells = [value for value in values if value.samples]
    samples = sorted({value.samples for value in from_cells})
    units = {value.unit for value in from_cells}
    return Value(
        samples_for(samples) if len(samples) > 1 else next(iter(samples), ()),
        frozenset().union(*(value.numbers for value in values)),
        frozenset().union(*(value.labels for value in values)),
        all(value.depends_on_cells for value in values) and any(v.is_chosen for v in values),
        OF_A_RATIO.intersection(*(value.offsets for value in from_cells)),
        units.pop() if len(units) == 1 else "",
        next((value.fault for value in values if value.fault), ""),
        all(value.is_growth for value in values),
        shared([value.dimension for value in from_cells]),
    )


def calculate(sign: str, left: Value, right: Value) -> Value:
    """Return what one of the OPERATIONS gives."""
    if fault := _unfit_for_arithmetic(left) or _unfit_for_arithmetic(right):
        return fault
    if left.is_flag and right.is_flag:
        left, right = (Value(samples_for(side)) for side in ("left", "right"))
    if left.samples and right.samples:
        offsets = OF_A_RATIO if sign == "/" else left.offsets & right.offsets
        is_money = sign in "+-" and left.unit == right.unit != "%"
        samples = _apply(sign, zip(left.samples, right.samples, strict=True))
        if sign in ("//", "%") and left.samples != right.samples:
            samples = samples_for(sign, left, right)
        if len(set(samples)) < 2:
            return Value(fault="the cells cancel out of it")
        dimension = combined(sign, left.dimension, right.dimension)
        unit = left.unit if is_money else ""
        return Value(samples, offsets=offsets, unit=unit, dimension=dimension)
    if left.samples or right.samples:
        return _adjusted(sign, left, right)
    numbers = frozenset(_apply(sign, product(left.numbers, right.numbers)))
    if len(numbers) > _MOST_CHOICES:
        return typed(numbers)
    return Value(numbers=numbers, is_chosen=left.is_chosen or right.is_chosen)


def power(base: Value, exponent: Value) -> Value:
    """Allow a whole power or root, such as the one that gives a yearly rate of growth."""
    if fault := _unfit_for_arithmetic(base) or _unfit_for_arithmetic(exponent):
        return fault
    if not base.samples:
        if base.numbers == {10} and exponent.numbers and exponent.numbers <= set(range(-12, 13)):
            return Value(numbers=frozenset(Fraction(10) ** int(n) for n in exponent.numbers))
        return typed(base.numbers) if base.numbers else base
    if odd := [n for n in exponent.numbers if not (n and (_is_periods(n) or _is_periods(1 / n)))]:
        return typed(odd)
    offsets = OF_A_RATIO if base.is_growth and exponent.numbers != {1} else base.offsets
    dimension = base.dimension._replace(power=None)
    return Value(samples_for("power", base, exponent), offsets=offsets, dimension=dimension)


def _unfit_for_arithmetic(value: Value) -> Value | None:
    if value.fault:
        return value
    if value.labels:
        return Value(fault="it calculates with text that was typed")
    return typed(value.numbers) if value.samples and value.numbers else None


def _adjusted(sign: str, left: Value, right: Value) -> Value:
    """Calculate with a value from cells on one side, and typed numbers on the other."""
    cells, other = (left, right) if left.samples else (right, left)
    if not other.numbers:
        return Value()  # It is NULL.
    numbers = other.numbers - {0} if other.is_chosen or sign in "+-" else other.numbers
    if sign in "+-":
        odd = [n for n in numbers if abs(n) not in cells.offsets]
    elif sign == "*":
        odd = [n for n in numbers if not _is_factor(n)]
    elif cells is left:
        odd = [n for n in numbers if not (n and _is_factor(1 / n))]
    else:
        odd = [n for n in numbers if n not in OF_A_RATIO]
    if odd:
        return typed(odd)
    if other.is_chosen or len(other.numbers) > 1 or sign in ("//", "%"):
        samples = samples_for(sign, left, right)
    else:
        constant = [*other.numbers] * len(cells.samples)
        sides = (cells.samples, constant) if cells is left else (constant, cells.samples)
        samples = _apply(sign, zip(*sides, strict=True))
    offsets = frozenset() if sign in "+-" and numbers else cells.offsets
    is_growth = sign in "+-" and numbers == {1} and cells.offsets == OF_A_RATIO
    keeps_unit = numbers <= {1} and (cells is left or sign in "+-*")
    unit = cells.unit if keeps_unit else ""
    dimension = cells.dimension
    if sign not in "+-":
        factors = of_factors(numbers)
        dimension = combined(
            sign, *((dimension, factors) if cells is left else (factors, dimension))
        )
    return Value(samples, offsets=offsets, unit=unit, is_growth=is_growth, dimension=dimension)


def _apply(sign: str, pairs: Iterable[tuple[Fraction, Fraction]]) -> tuple[Fraction, ...]:
    return tuple(Fraction(OPERATIONS[sign](a, b)) for a, b in pairs if b or sign in "+-*")


def _is_factor(number: Fraction) -> bool:
    size = abs(number)
    if size in _POWERS_OF_TEN or size in _PERIODS_IN_A_LONGER_ONE:
        return True
    return bool(size) and _is_periods(1 / size)


def _is_periods(number: Fraction) -> bool:
    return number.denominator == 1 and abs(number) <= _MOST_PERIODS
