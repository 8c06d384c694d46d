"""Decides whether a source's figures hold one that a claim states."""

import re
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from functools import lru_cache

from deep_research.evidence.claims.figures import Figure, find_figures
from deep_research.evidence.claims.readings import passage_readings
from deep_research.evidence.claims.unit_names import units_agree
from deep_research.evidence.claims.units import heading_powers
from deep_research.evidence.currencies import CURRENCY_NAMES, is_currency
from deep_research.evidence.language import detect_language

_EXACT_KINDS = ("date", "version", "year", "decade", "name")
_NO_UNIT = ("", "letter", *_EXACT_KINDS)
_LETTER_UNITS = {6: ("metre", "minute", "mile", "months"), 9: ("byte", "bit"), 12: ("gram",)}
"""The letter of `5m`, `5b` or `5t` is a scale with this power of ten, or one of these units."""
_ROUNDING = Decimal("0.1")
"""A figure rounded to tens or more may differ from its source by this share of the source."""
_GROUPED = re.compile(r"\d{1,9}(?:[ ,.，'/:-]\d{1,9}){0,5}")
_THOUSANDS = r"\d{1,3}(?:[ .，'\xa0]\d{3}){1,5}"
_CONTINENTAL = re.compile(
    rf"(?<![\d.,])(?:(?:{_THOUSANDS}|\d{{1,9}}),\d\d?|{_THOUSANDS})(?![.,]?\d)", re.ASCII
)
_DECIMAL_POINT = ("en", "zh", "ja", "ko")
_NUMERIC_DATE = re.compile(r"(?<![\d.])\d{1,4}(?:[/.-]\d{1,4}){1,2}(?!\d)")
_LONE_DAY = re.compile(r"(?<![\d月])(?<!月 )(\d\d?)(?: ?日|(?:st|nd|rd|th)\b(?! of| [A-Z]))")
_DAY_RANGE = re.compile(
    r"(?<![\d-])(\d\d?)(?:st|nd|rd|th|日)? ?(?:[-–—~至到、和]|to|and) ?(\d\d?)(?!\d)"
)
_SPACED_POINT = re.compile(r"(?<=\d) \. ?(?=\d)")
_PESOS = re.compile("|".join(map(re.escape, CURRENCY_NAMES["peso"].split(","))), re.IGNORECASE)
_SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400, "week": 604_800}
_FACTORS = [
    _SECONDS,
    {"%": 1, "times": 100},
    {"metre": 10_000, "foot": 3048, "mile": 16_093_440, "inch": 254},
    {"gram": 1, "jin": 500},
    {"months": 1, "years": 12},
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


@lru_cache(maxsize=1024)
def amounts_in(passage: str) -> tuple[Figure, ...]:
    """Return all that the passage's figures may stand for, with a decimal point or a decimal comma."""
    plain = _CONTINENTAL.sub(lambda found: str(_continental(found[0])), passage)
    forms = (passage, plain, _SPACED_POINT.sub(".", passage))
    return tuple(dict.fromkeys(figure for form in forms for figure in passage_readings(form)))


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
    currency_left_out = not claimed.kind and is_currency(source.kind)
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
    if claimed.per:
        sources = [source for source in sources if source.per in (None, claimed.per)]
    if claimed.kind == "peso" and not (_PESOS.search(text) or detect_language(text) == "es"):
        sources = [source for source in sources if source.kind != "$"]
    if any(states(source, claimed) or _resembles(source, claimed) for source in sources):
        return True
    if claimed.kind == "date":
        return _holds_date(sources, text, claimed)
    if claimed.kind == "version":
        return ".".join(map(str, claimed.parts)) in _GROUPED.findall(text)
    # A scale that the passage states anywhere may be that of a number which has none.
    scaled = (
        replace(source, kind=source.kind if is_currency(source.kind) else "", power=power)
        for power in heading_powers(text)
        for source in sources
        if (source.kind in ("", "year") or is_currency(source.kind)) and not source.power
    )
    return any(_resembles(source, claimed) for source in scaled) or (
        claimed.kind in ("", "%", "years", "times")
        and any(n == claimed.value and re.search(words, text) for words, n in _FRACTIONS.items())
    )


def may_hide_a_scale(one: Figure, text: str, other: Figure) -> bool:
    """Tell whether `one` could be `other` with a scale word that code can't read: `5 milliards`."""
    return (
        one.written == other.written
        and bool(other.scale and not one.scale)
        and not units_differ(one, other)
        and not detect_language(text).startswith(("en", "zh"))
    )


def units_differ(source: Figure, claimed: Figure) -> bool:
    """Tell whether both figures name a unit, and the two don't agree."""
    both_named = source.kind not in _NO_UNIT and claimed.kind not in _NO_UNIT
    return both_named and not units_agree(source.kind, claimed.kind)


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


def _resembles(source: Figure, claimed: Figure) -> bool:
    """Tell whether the two are the same amount with another sign or form, or a unit left out.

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
    # Beside a length of time, `30s` is no decade.
    if claimed.kind == "decade" and source.kind in _SECONDS:
        claimed = replace(claimed, kind="second")
    if source.kind == "decade" and claimed.kind in _SECONDS:
        source = replace(source, kind="second")
    if claimed.kind == "decade":
        decade = int(source.parts[0] if source.kind == "date" else source.value) // 10 * 10
        return claimed.written in (decade, decade % 100 if decade > 999 else source.value)
    if source.kind == "date":
        # The word after a year may start as a unit does: 2024天津 is not 2,024 days.
        return claimed.value in source.parts[: 1 if claimed.kind else None]
    if units_differ(source, claimed):
        return any(
            rounds(
                replace(source, written=source.written * f[source.kind] / f[claimed.kind]), claimed
            )
            for f in _FACTORS
            if source.kind in f and claimed.kind in f
        )
    if claimed.kind in ("%", "points") and source.kind in _NO_UNIT and not source.may_be_share:
        return False
    if source.value == claimed.value:
        return True
    if source.written == claimed.written:
        return _omits_only_a_unit(source, claimed) or _omits_only_a_unit(claimed, source)
    if claimed.kind == "%" and not source.kind and source.value * 100 == claimed.value:
        return True
    if source.kind == "year" and not claimed.kind:  # It may be a count: 1980 people.
        return bool(claimed.hedge) and rounds(replace(source, kind=""), claimed)
    # One side may have a unit that the other leaves out or spells in an unknown way.
    return rounds(source, claimed) and (source.kind != "%" or claimed.kind == "%")


def _omits_only_a_unit(short: Figure, full: Figure) -> bool:
    """Tell whether `short` is `full` without its unit. 12 may be 12 MW, but never 12 million."""
    if short.kind == "letter":
        return not full.scale and full.kind in ("", "name", *_LETTER_UNITS.get(short.power, ()))
    return short.kind in _NO_UNIT and short.scale == full.scale


def _holds_date(sources: Sequence[Figure], text: str, claimed: Figure) -> bool:
    """Tell whether the text has the date's parts, apart (`In 2024 ... on 5 March`) or as digits."""
    year, month, day = claimed.parts
    for written in _NUMERIC_DATE.findall(text):
        if any(_within(claimed.parts, parts) for parts in _date_orders(written, year)):
            return True
    dates = [source.parts for source in sources if source.kind == "date"]
    years = {int(s.value) for s in sources if s.kind in ("", "year", "name")}
    years |= {parts[0] for parts in dates}
    ranges = [{int(first), int(last)} for first, last in _DAY_RANGE.findall(text)]
    lone_days = set(map(int, _LONE_DAY.findall(text)))
    return any(
        m == month
        and (day in (0, d, *lone_days) or {day, d} in ranges)
        and (year in (0, y) or (not y and year in years))
        for y, m, d in dates
    )


def _date_orders(written: str, year: int) -> list[tuple[int, ...]]:
    """Return the dates that digits such as `5/3/24` may mean. `year` supplies the century."""
    numbers = [int(number) for number in re.findall(r"\d+", written)]
    if numbers[0] > 999:  # A year that comes first is always followed by its month.
        return [(*numbers, 0)[:3]]
    first, second, *rest = numbers
    if not rest:
        return [(second, first, 0)] if second > 999 else [(0, first, second), (0, second, first)]
    century = year // 100 * 100
    last = rest[0] if rest[0] > 999 else century + rest[0]
    return [(last, first, second), (last, second, first), (century + first, second, rest[0])]


def other_readings(text: str) -> set[Decimal]:
    """Return the text's numbers as other conventions read them: `1.200` or `1,2`."""
    return set(map(_continental, _CONTINENTAL.findall(text)))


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
