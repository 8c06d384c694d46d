"""Reads a column's cells as amounts to draw. A cell that could mean two things gives none."""

import re
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from deep_research.evidence.claims.figures import Figure, find_figures, narrowed, without_about
from deep_research.evidence.claims.unit_names import unit_named
from deep_research.evidence.currencies import CURRENCY, SIGN
from deep_research.evidence.tables.cells import Reading, read_number

NUMBER = re.compile(r"\d[\d,\u202f]*(?:\.\d+)?")
_DIGITS = re.compile(r"\d+(?:[.,]\d+|[ '\u202f\u2009]\d{3}(?!\d))*")
_DECIMAL_COMMA = (
    "af az be bg bs ca cs da de el es et eu fi fr gl hr hu hy id is it ka kk lt lv mk nb nl nn no "
    "pl pt ro ru sk sl sq sr sv tr uk uz vi"
)
_POINT_REGIONS = {"CH", "LI", "MX", "US", "419"}
_PROFIT_OR_LOSS = re.compile(
    r"(?i) ?\(?(?:(?P<loss>[净淨]?[亏虧][损損]?|赤字|逆差|\b(?:net )?(?:loss|deficit)(?: of)?\b)"
    r"|盈[利余餘]|[顺順]差|\b(?:net )?(?:profit|surplus)(?: of)?\b)\)?:? ?"
)


class Amount(NamedTuple):
    value: Decimal
    power: int
    measure: tuple[str, str]
    """This is the figure's kind and the words around it. Only like measures can be compared."""
    unit: str


def has_decimal_comma(language: str) -> bool:
    """Tell whether the language writes one and a half as 1,5."""
    code, _, region = language.partition("-")
    return code in _DECIMAL_COMMA.split() and (code == "fr" or region not in _POINT_REGIONS)


def amounts_in(cells: Sequence[str], decimal_comma: bool) -> list[Amount | None]:
    """Read each cell. `1.450` is read as the language writes it, unless its column does otherwise."""
    texts = list(map(narrowed, cells))
    readings = [_readings(digits, decimal_comma) for t in texts for digits in _DIGITS.findall(t)]
    is_mixed = any(foreign and not own for own, foreign in readings)

    def read(text: str) -> Amount | None:
        found = _DIGITS.search(text)
        if not found:
            return None
        own, foreign = _readings(found[0], decimal_comma)
        if is_mixed and own and foreign and own != foreign:
            return None
        # A query's result has decimal points in any language. In English, `3,4` may be a list.
        if decimal_comma and found[0] != (number := own or foreign or found[0]):
            text = text[: found.start()] + number + text[found.end() :]
        return amount_in(text)

    return list(map(read, texts))


def in_own_terms(reading: Reading | None, decimal_comma: bool) -> Reading | None:
    """Return the reading with what the report's language means by it first."""
    if reading and decimal_comma:
        return Reading(reading.other, reading.usual, reading.unit)
    return reading


def _readings(digits: str, decimal_comma: bool) -> tuple[str, str]:
    """Return the plain number as the language means it, and as other languages do."""
    reading = in_own_terms(read_number(digits), decimal_comma)
    return (reading.usual, reading.other) if reading else ("", "")


def without_outcome(text: str) -> tuple[str, bool]:
    """Return a cell without its word for a profit or a loss, and whether it is a loss."""
    if not (outcome := _PROFIT_OR_LOSS.search(text)):
        return text, False
    return f"{text[: outcome.start()]} {text[outcome.end() :]}".strip(), bool(outcome["loss"])


def amount_in(cell: str) -> Amount | None:
    """Read a cell that has exactly one figure. Return None for a bound or range, which is no point."""
    figures, text = find_figures(cell), narrowed(cell)
    bare, is_loss = without_outcome(text)
    if bare != text:
        return _below_zero(amount_in(bare)) if is_loss else amount_in(bare)
    if len(figures) != 1 or len(NUMBER.findall(text)) != 1:
        return None
    [figure] = figures
    if figure.parts or figure.kind in ("name", "decade") or figure.hedge not in ("", "about"):
        return None
    if (exact := without_about(text, figure)) != text:
        return amount_in(exact)
    # Accountants bracket a loss, and the sign of money is written on either side of its symbol.
    if loss := re.fullmatch(rf"(\W?)\((\W?\d.*)\)(.*)|({SIGN})-(.*)", text):
        return _below_zero(amount_in("".join(filter(None, loss.groups()))))
    # Any other word before a figure may turn it round, as "down" does. So may a triangle.
    before = re.sub(CURRENCY, "", text[: figure.start], flags=re.IGNORECASE)
    if re.search(r"[^\W\d]|[▲△▼▽↓]", before) and not figure.negative:
        return None
    marks = r"[-+\s]" if figure.negative else r"[+\s]"
    around = re.sub(marks, "", text[: figure.start] + text[figure.end :])
    unit = " ".join(re.sub(marks, " ", NUMBER.sub(" ", text)).split())
    value = -figure.value if figure.negative else figure.value
    return Amount(value, figure.power, (_kind(figure, unit), around), unit)


def _kind(figure: Figure, unit: str) -> str:
    """Return what the figure measures. `mw` may be milliwatts or megawatts, so it is its own kind."""
    is_unclear = unit == f"m{figure.kind.lower()}" and unit_named(f"m{figure.kind}")[1] < 0
    return unit if is_unclear and figure.prefix > 0 else figure.kind.replace("year", "")


def _below_zero(amount: Amount | None) -> Amount | None:
    return amount._replace(value=-abs(amount.value)) if amount else None
