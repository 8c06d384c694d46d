"""Decides whether a source's figures hold one that a claim states."""

import re
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from functools import lru_cache

from deep_research.evidence.claims.figures import CURRENCIES, Figure, find_figures, narrowed
from deep_research.evidence.claims.units import heading_powers
from deep_research.evidence.language import detect_language

_EXACT_KINDS = ("date", "version", "year", "decade", "name")
_ROUNDING = Decimal("0.1")
"""A figure rounded to tens or more may differ from its source by this share of the source."""
_GROUPED = re.compile(r"\d{1,9}(?:[ ,.，'/:-]\d{1,9}){0,5}")
_THOUSANDS = r"\d{1,3}(?:[ .，'\xa0]\d{3}){1,5}"
_CONTINENTAL = re.compile(
    rf"(?<![\d.,])(?:(?:{_THOUSANDS}|\d{{1,9}}),\d\d?|{_THOUSANDS})(?![.,]?\d)", re.ASCII
)
_DECIMAL_POINT = ("en", "zh", "ja", "ko")
_SCIENTIFIC = re.compile(
    r"(?<![\d.,])(?:(\d{1,9}(?:\.\d{1,20})?)(?: ?[×x*·] ?10\^|[eE])|10\^)([-+]?\d\d?)(?!\d)"
)
_FACTORS = [
    {"second": 1, "minute": 60, "hour": 3600, "day": 86_400, "week": 604_800},
    {"metre": 10_000, "foot": 3048, "mile": 16_093_440},
]
_FRACTIONS = {
    r"\bhalf|\bhalved|[一过近减]半": 50,
    r"\b(?:a|one)[- ]third|三分之一|1/3": 33,
    r"\btwo[- ]thirds|三分之二|2/3": 67,
    r"\b(?:a|one)[- ]quarter|四分之一|1/4": 25,
    r"\bthree[- ]quarters|四分之三|3/4": 75,
    r"\b(?:a|one)[- ]fifth|五分之一|1/5": 20,
    r"\b(?:a|one)[- ]tenth|十分之一|1/10": 10,
    r"\bdoubl|\btwice|翻[了一]*[番倍]": 2,
    r"\btripl": 3,
    r"\bdecade": 10,
}


@lru_cache(maxsize=1024)
def figures_in(passage: str) -> tuple[Figure, ...]:
    """Return the passage's figures. The result is cached, because many claims cite one passage."""
    # In a source, `[30] days` is no citation of ours.
    lines = re.sub(r"[\[\]]", " ", passage).splitlines()
    return tuple(figure for line in lines for figure in find_figures(line))


def readings(figure: Figure, row: str, header: str) -> list[Figure]:
    """Return the figure as written, and in any unit that its table gives it.

    A bare number in a claim's row may be in the unit of its label, its column or its table.
    """
    if not header or figure.power or figure.kind not in ("", "year", *CURRENCIES):
        return [figure]
    columns = header.split(" | ")
    column = row.count(" | ", 0, figure.start)
    row_and_column = " | ".join([row.partition(" | ")[0], *columns[column : column + 1]])
    for label in (row_and_column, columns[0]):
        units = [replace(figure, kind="", power=power) for power in heading_powers(label)]
        if "%" in narrowed(label):
            units.append(replace(figure, kind="%"))
        if units:
            return [figure, *units]
    return [figure]


def states(source: Figure, claimed: Figure) -> bool:
    """Tell whether the claimed figure is the source's figure, or an honest rounding of it."""
    if claimed.kind == "year" and source.kind == "date":
        return claimed.written == source.parts[0]
    if claimed.parts or source.parts:
        return source.kind == claimed.kind and (
            source.parts == claimed.parts
            or (source.kind == "date" and _within(claimed.parts, source.parts))
        )
    same_number = {source.kind, claimed.kind} <= {"", "year", "name"}
    currency_left_out = source.kind in CURRENCIES and not claimed.kind
    if not (_family(source) == _family(claimed) or same_number or currency_left_out):
        return False
    if source.negative != claimed.negative or {source.hedge, claimed.hedge} == {"over", "under"}:
        return False
    measured = bool(claimed.kind or claimed.power or claimed.hedge)
    if source.value == claimed.value:
        # As versions, 3.1 and 3.10 differ.
        return measured or source.power != 0 or step_of(source) == step_of(claimed)
    if not measured or not rounds(source, claimed):
        return False
    if claimed.hedge in ("over", "under"):
        return (source.value > claimed.value) == (claimed.hedge == "over")
    gap = abs(source.value - claimed.value)
    return gap <= source.value * _ROUNDING and (bool(claimed.hedge) or gap <= step_of(claimed) / 2)


def _family(figure: Figure) -> str:
    """Return the figure's family. Figures of one family could be mistaken for each other."""
    return {"date": "year", "letter": ""}.get(figure.kind, figure.kind)


def may_hold(sources: Sequence[Figure], text: str, claimed: Figure) -> bool:
    """Tell whether any reading of the text, whose figures are `sources`, gives the claimed one."""
    if any(states(source, claimed) for source in sources):
        return True
    headings = heading_powers(text)
    if any(_resembles(source, claimed, headings) for source in sources):
        return True
    if claimed.kind == "date":
        return _holds_date(sources, text, claimed)
    if claimed.kind == "version":
        return ".".join(map(str, claimed.parts)) in _GROUPED.findall(text)
    bare = [source for source in sources if source.kind in ("", "year") and not source.power]
    scaled = (Figure(0, 0, "", source.written, power) for source in bare for power in headings)
    return (
        any(source.value == claimed.value or rounds(source, claimed) for source in scaled)
        or not other_readings(text).isdisjoint((claimed.written, claimed.value))
        or any(n == claimed.value and re.search(words, text) for words, n in _FRACTIONS.items())
    )


def _within(claimed: tuple[int, ...], source: tuple[int, ...]) -> bool:
    return all(part in (0, other) for part, other in zip(claimed, source, strict=True))


def step_of(figure: Figure) -> Decimal:
    """Return what the figure's last written digit is worth: 100,000 for `1.2 million`."""
    return Decimal(1).scaleb(int(figure.written.as_tuple().exponent) + figure.power)


def rounds(source: Figure, claimed: Figure) -> bool:
    """Tell whether the source's figure can be rounded to the claimed one."""
    if source.kind in _EXACT_KINDS or (claimed.kind in _EXACT_KINDS and not claimed.hedge):
        return False
    gap = abs(source.value - claimed.value)
    if gap <= step_of(claimed) / 2:
        return True
    # Zeros at the end may be only padding.
    step = Decimal(1).scaleb(int(claimed.value.normalize().as_tuple().exponent))
    if step_of(claimed) < Decimal(1).scaleb(claimed.power):
        step = step_of(claimed)
    if claimed.hedge in ("over", "under") and gap < step:
        return (source.value > claimed.value) == (claimed.hedge == "over")
    if claimed.hedge:
        return gap < step and gap <= source.value * _ROUNDING
    return claimed.value >= 100 and gap <= step / 2 and gap <= source.value * _ROUNDING / 2


def _resembles(source: Figure, claimed: Figure, headings: set[int]) -> bool:
    """Tell whether the two are the same number with another sign, unit or form.

    Only a reader can judge whether such a claim is right.
    """
    if claimed.kind == "version":
        size = len(claimed.parts)
        return source.parts[:size] == claimed.parts or (
            claimed.parts[2:] == (0,) and str(source.written) == "{}.{}".format(*claimed.parts)
        )
    if claimed.kind == "date":
        return False
    if source.kind == "version":
        return str(claimed.written) == "{}.{}".format(*source.parts)
    if claimed.kind == "decade":
        decade = int(source.parts[0] if source.kind == "date" else source.value) // 10 * 10
        return claimed.written in (decade, decade % 100 if decade > 999 else source.value)
    if source.kind == "date":
        # The word after a year may start as a unit does: 2024天津 is not 2,024 days.
        return claimed.value in source.parts[: 1 if claimed.kind else None]
    if source.value == claimed.value:
        return True
    if source.written == claimed.written:
        scale = claimed.power if claimed.kind in ("", *CURRENCIES) else 0
        if scale and headings and not source.power and not source.kind:
            return scale in headings
        # 12 billion is not 12亿, nor 5 GW 5 MW; but a bare 12 may take its scale from elsewhere.
        return any(f.kind == "letter" or not (f.power or f.kind) for f in (source, claimed))
    if claimed.kind == "%" and not source.kind and source.value * 100 == claimed.value:
        return True
    if source.kind == "year" and not claimed.kind:  # It may be a count: 1980 people.
        return bool(claimed.hedge) and rounds(replace(source, kind=""), claimed)
    if source.kind and claimed.kind and source.kind != claimed.kind:
        return any(
            rounds(
                replace(source, written=source.written * f[source.kind] / f[claimed.kind]), claimed
            )
            for f in _FACTORS
            if source.kind in f and claimed.kind in f
        )
    # One side may have a unit that the other leaves out or spells in an unknown way.
    return rounds(source, claimed) and (source.kind != "%" or claimed.kind == "%")


def _holds_date(sources: Sequence[Figure], text: str, claimed: Figure) -> bool:
    """Tell whether the text has the date's parts, apart (`In 2024 ... on 5 March`) or as digits."""
    year, month, day = claimed.parts
    for group in _GROUPED.findall(text):
        numbers = {int(number) for number in re.findall(r"\d+", group)}
        if (
            len(numbers) > 1
            and {month, day or month} <= numbers
            and (not year or numbers & {year, year % 100})
        ):
            return True
    dates = [source.parts for source in sources if source.kind == "date"]
    numbers = {int(s.value) for s in sources if s.kind in ("", "year", "name")}
    has_day = any(m == month and (day in (0, d) or day in numbers) for _, m, d in dates)
    return has_day and (not year or year in numbers or any(y == year for y, _, _ in dates))


def other_readings(text: str) -> set[Decimal]:
    """Return the text's numbers as other conventions read them: `1 200`, `1,2` or `1.2×10^3`."""
    powers = _SCIENTIFIC.findall(text.replace("−", "-"))
    scientific = {Decimal(digits or 1).scaleb(int(power)) for digits, power in powers}
    return scientific | set(map(_continental, _CONTINENTAL.findall(text)))


def other_spellings(figure: Figure, claim: str) -> list[Figure]:
    """Return the whole number that the figure is part of, if the claim uses a decimal comma.

    In a language such as German, `12,5 %` is one figure that looks like two.
    """
    return [
        replace(figure, written=_continental(found[0]))
        for found in _CONTINENTAL.finditer(claim)
        if found.start() <= figure.start < found.end()
        # In English, 3.142 for 3,142 is a mistake.
        and not ("." in found[0] and detect_language(claim).startswith(_DECIMAL_POINT))
    ]


def _continental(number: str) -> Decimal:
    return Decimal(re.sub(r"[^\d,]", "", number).replace(",", "."))
