"""Works out a checker's formula, and compares its value with the figure that a sentence states.

A formula is parsed and worked out in decimal arithmetic, and is never run as code. Its value must
depend on a source's figure, and must round to the sentence's. The two may differ in sign, or by one
being a percentage.
"""

import ast
import operator
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal, DecimalException
from itertools import pairwise
from math import isclose

from deep_research.errors import ResearchError
from deep_research.evidence.claims.figures import Figure, narrowed
from deep_research.evidence.claims.matching import (
    amounts_in,
    figures_in,
    other_readings,
    rounds,
    step_of,
    units_differ,
)
from deep_research.evidence.claims.units import heading_powers
from deep_research.evidence.currencies import SIGNS, is_currency
from deep_research.messages import Message

LONGEST, LARGEST_POWER = 400, 100
LARGE_CONSTANTS = {168, 1024, 1440, 3600, 8760, 86_400}
"""These convert between units of time, or of memory."""
CONSTANTS = {*range(13), 24, 52, 60, 365, 366, *LARGE_CONSTANTS}
"""These operands, and the powers of ten, need no source."""
_SMALL_STEPS = {Decimal("0.01"), Decimal("0.1"), Decimal(10), Decimal(100)}
_SIGNS = str.maketrans({"×": "*", "÷": "/", "[": "(", "]": ")", "^": "**"} | dict.fromkeys(SIGNS))
_NUMBER = r"\d+\.?\d*|\.\d+"
_POWER_OF_TEN = re.compile(r"(?<![\d.])10 ?\*\* ?(\d\d?)(?![\d.]| ?\*\*)")
_RATIO_SIGN = re.compile(" ?(?:[:：∶比]|to) ?")
_OPERATORS: dict[type, Callable[[Decimal, Decimal], Decimal]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
}


class FormulaError(ResearchError):
    """A formula supports nothing, for the reason that the message gives."""


@dataclass(frozen=True)
class Calculation:
    """A calculation is a formula that has been worked out from the figures of some passages."""

    formula: str
    value: Decimal
    amounts: tuple[Decimal, ...]
    """These give the value in the operands' unit, without a step such as `/ 1000`."""
    powers: frozenset[int]
    """These are the powers of ten of the units that the passages state for the operands."""
    measures: tuple[Figure, ...] = ()
    """The result has the unit of one of these operands. It is empty if the unit may be a new one."""
    is_in_points: bool = False
    """The result is the difference of two percentages, which is no percentage itself."""

    def __str__(self) -> str:
        digits = max(2, 4 - self.value.adjusted())
        value = f"{self.value:,.{digits}f}".rstrip("0").rstrip(".")
        return f"{self.formula} = {value}"

    def gives(self, figure: Figure, in_percent: bool = False) -> bool:
        """Tell whether the figure is this value, allowing for rounding.

        Pass `in_percent` if a table's header says that the figure is a percentage.
        """
        if figure.parts or (self.is_in_points and figure.kind == "%"):
            return False
        is_relabelled = self.measures and all(units_differ(m, figure) for m in self.measures)
        if is_relabelled and figure.kind not in ("%", "points"):
            return False
        values = [amount.scaleb(power) for amount in self.amounts for power in self.powers]
        if not figure.power or not any(self.powers) or figure.kind in ("%", "points"):
            values += [self.value, self.value.scaleb(figure.power)]
        if in_percent or figure.kind in ("%", "points") or "%" in self.formula:
            values.append(self.value * 100)
        return any(_is_rounded(abs(value), figure) for value in values)

    def spelled_out(self, figures: Sequence[Figure], results: Sequence[Figure]) -> list[Figure]:
        """Return the operands of a sum that a sentence does without units: 5440 and 1290 make 6730."""
        bare = [figure for figure in figures if not (figure.kind or figure.power)]
        if re.search("[*/×÷^]", self.formula) or set(results).isdisjoint(bare):
            return []
        operands = set(map(Decimal, re.findall(_NUMBER, self.formula.replace(",", ""))))
        return [f for f in bare if f.written in operands and not _is_constant(f.written)]

    def as_ratio(self, figures: Sequence[Figure], text: str) -> list[Figure]:
        """Return both terms of each ratio in the text that has this value, as 3:4 has that of 9/12."""
        return [
            term
            for left, right in pairwise(figures)
            if _RATIO_SIGN.fullmatch(text, left.end, right.start) and self._is_ratio(left, right)
            for term in (left, right)
        ]

    def _is_ratio(self, left: Figure, right: Figure) -> bool:
        if not (self.value and right.value):
            return False
        # Whole terms are too coarse to be taken as rounded: 3:5 would pass for 1:1.
        terms = ((left, right.value * self.value), (right, left.value / self.value))
        if any(step_of(term) < 1 and _is_rounded(value, term) for term, value in terms):
            return True
        return isclose(left.value / right.value, self.value, rel_tol=0.05 if left.hedge else 1e-9)


def formulas_in(text: str) -> list[str]:
    """Return the formulas in the text, as a reader should see them.

    A lone number calculates nothing, and is left out.
    """
    text = re.sub(
        rf"(^|;) *({_NUMBER}) ?[:∶] ?({_NUMBER}) *(?=[=≈;]|$)", r"\1\2 / \3", narrowed(text)
    )
    parts = (max(re.split("[=≈]", part), key=_operations).strip() for part in text.split(";"))
    return list(filter(_operations, parts))


def work_out(formula: str, passages: Sequence[str]) -> Calculation:
    """Calculate the formula.

    Raise FormulaError unless it is plain arithmetic on figures that the passages hold.
    """
    source = re.sub(r"(?<=\d),(?=\d{3})", "", formula).translate(_SIGNS).strip()
    # The exponent of a power of ten is no operand of its own.
    source = _POWER_OF_TEN.sub(lambda power: str(10 ** int(power[1])), source)
    try:
        tree = _parsed(source)
        value, amounts = _value(tree), _amounts(tree, passages)
    except (SyntaxError, DecimalException, MemoryError, RecursionError):
        raise FormulaError(Message("claim_formula_invalid", formula=formula[:80])) from None
    units = {text: _units_of(Decimal(text), passages) for text in re.findall(_NUMBER, source)}
    if lacking := _unfounded(units):
        raise FormulaError(Message("claim_operands_missing", formula=formula, operands=lacking))
    # A 2 that halves is seldom the 2 that some passage happens to have.
    measured = [text for text in units if not _is_constant(Decimal(text))]
    measured = measured or [text for text in units if units[text]]
    # Two figures that happen to be equal differ by 0, and one is 100% of the other.
    if value not in (0, 1, 100) and not any(_matters(text, source, value) for text in measured):
        raise FormulaError(Message("claim_formula_idle", formula=formula))
    powers = frozenset().union(*(units[text] for text in measured))
    measures = _measures(source, measured, passages)
    return Calculation(formula, value, amounts, powers, measures, _is_in_points(source, passages))


def _is_in_points(source: str, passages: Sequence[str]) -> bool:
    """Tell whether one percentage is taken from another. What is left of 100% is still a share."""
    difference = re.fullmatch(rf"({_NUMBER})%?-({_NUMBER})%?", re.sub(r"[() ]", "", source))
    if difference is None or Decimal(difference[1]) == 100:
        return False
    shares = {f.written for text in passages for f in amounts_in(text) if f.kind == "%"}
    return set(map(Decimal, difference.groups())) <= shares


def _measures(source: str, operands: Sequence[str], passages: Sequence[str]) -> tuple[Figure, ...]:
    """Return the operands' figures if the result must keep their unit: money, or a sum."""
    numbers = set(map(Decimal, operands))
    found = tuple(f for text in passages for f in amounts_in(text) if f.written in numbers)
    is_a_sum = not re.search(r"[*/]", source)
    is_money = all(is_currency(figure.kind) for figure in found) and "/" not in source
    return found if is_a_sum or is_money else ()


def _parsed(source: str) -> ast.expr:
    if len(source) > LONGEST or not re.fullmatch(r"[\d.+\-*/()% ]+", source, re.ASCII):
        raise SyntaxError
    return ast.parse(re.sub(rf"({_NUMBER}) ?%", r"(\1/100)", source), mode="eval").body


def _amounts(tree: ast.expr, passages: Sequence[str]) -> tuple[Decimal, ...]:
    value, prefix = _value(tree), _change_of_prefix(tree)
    match tree:
        # A last step of 10 or 100 may change the unit too, as from 亿 to billions.
        case ast.BinOp(left, ast.Mult() | ast.Div(), right) if _value(right) in _SMALL_STEPS:
            step, amounts = _value(right), [_value(left) / prefix, value / prefix]
        case _:
            step, amounts = max(prefix, 1 / prefix), [value / prefix, value]
    # It may as well be "tenfold", or a count that a passage has: a sum shared among 100 plants.
    may_be_a_count = step == 10 or _units_of(step, passages)
    return tuple(amounts if may_be_a_count else amounts[:1])


def _change_of_prefix(tree: ast.expr) -> Decimal:
    """Return what a product's powers of ten come to, as 1000 does in `60 * 1000 / 24` for GB to MB."""
    match tree:
        case ast.BinOp(left, ast.Mult(), right):
            return _change_of_prefix(left) * _change_of_prefix(right)
        case ast.BinOp(left, ast.Div(), right):
            return _change_of_prefix(left) / _change_of_prefix(right)
    value = _value(tree)
    is_a_prefix = value > 0 and _is_power_of_ten(value) and value not in _SMALL_STEPS
    return value if is_a_prefix else Decimal(1)


def _unfounded(units: Mapping[str, set[int]]) -> tuple[str, ...]:
    """Return the operands that need a source and have none."""
    absent = tuple(text for text, found in units.items() if not found)
    if not all(_is_constant(Decimal(text)) for text in units):
        return tuple(text for text in absent if not _is_constant(Decimal(text)))
    if any(Decimal(text) > 12 and powers - {0} for text, powers in units.items()):
        # That is a source's amount, such as 60 GB, which only happens to equal a constant.
        return ()
    # Small numbers can spell any result. Sources have them too, as in `3 * 12` for three years.
    free = [n for n in map(Decimal, absent) if not _is_power_of_ten(n) and n not in LARGE_CONSTANTS]
    return absent if len(free) > 1 or len(absent) == len(units) else ()


def _matters(operand: str, source: str, value: Decimal) -> bool:
    """Tell whether the value changes with the operand.

    In `x - x + 12` it does not change with x.
    """
    other = re.sub(rf"(?<![\d.]){re.escape(operand)}(?![\d.])", f"{Decimal(operand) + 1:f}", source)
    try:
        return not isclose(_value(_parsed(other)), value, rel_tol=1e-15)
    except (SyntaxError, DecimalException):
        return True


def _operations(text: str) -> int:
    return len(re.findall(r"(?<=[\d)%\]]) ?[-+*/×÷^]", text))


def _value(node: ast.expr) -> Decimal:
    match node:
        case ast.Constant(int() | float() as number):
            return Decimal(str(number))
        case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
            return -_value(operand) if isinstance(sign, ast.USub) else _value(operand)
        case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
            second = _value(right)
            if not isinstance(sign, ast.Pow) or abs(second) <= LARGEST_POWER:
                value = _OPERATORS[type(sign)](_value(left), second)
                if value.is_finite() and abs(value.adjusted()) <= LARGEST_POWER:
                    return value
    raise SyntaxError


def _units_of(operand: Decimal, passages: Sequence[str]) -> set[int]:
    """Return the power of ten of each unit in which a passage has the operand.

    The set is empty if no passage has it.
    """
    units: set[int] = set()
    for text in passages:
        stated = heading_powers(text)
        if operand in other_readings(text):
            units |= stated or {0}
        for figure in figures_in(text):
            own = {figure.power} if figure.power or figure.kind == "%" else stated or {0}
            if operand == figure.written or operand in figure.parts:
                units |= own
            elif any(operand == figure.written.scaleb(power) for power in own) or (
                figure.kind == "%" and operand * 100 == figure.value
            ):
                units.add(0)
    return units


def _is_constant(number: Decimal) -> bool:
    return number in CONSTANTS or _is_power_of_ten(number)


def _is_power_of_ten(number: Decimal) -> bool:
    return number.normalize().as_tuple().digits == (1,)


def _is_rounded(value: Decimal, figure: Figure) -> bool:
    if abs(value - figure.value) <= step_of(figure) / 2:
        return True
    return rounds(Figure(0, 0, "", value), replace(figure, kind=""))
