"""Reads units such as `psi` and `海里`, whose spellings come from Unicode's locale data.

Babel has that data, and is loaded only when a number is first read.
"""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from typing import NamedTuple

from deep_research.evidence.claims.unit_names import Unit, unit_named
from deep_research.evidence.text import HAN

_RARE = (
    "acre-foot atmosphere bar becquerel british-thermal-unit bushel candela carat cubic-foot "
    "cubic-inch cubic-yard dalton electronvolt farad gray horsepower inch-ofhg knot light-year "
    "lumen lux millibar millimeter-ofhg nautical-mile newton newton-meter ohm pint pound-force "
    "pound-force-per-square-inch quart square-foot square-inch square-mile square-yard tablespoon "
    "teaspoon yard hectopascal hectoliter centiliter decimeter"
)
"""These are Unicode's names. It also has such units as the drop, whose words mostly mean more."""
_QUANTITIES = ("area", "electric", "energy", "length", "mass", "power", "pressure", "volume")
_AMBIGUOUS = ("in", "pt", "CD", "ac", "匹")
_PREFIXES = {"p": -12, "n": -9, "µ": -6, "μ": -6, "m": -3, "k": 3, "M": 6, "G": 9}
_NAMED_PREFIXES = {"milli": -3, "centi": -2, "deci": -1, "hecto": 2}
_TAKE_PREFIXES = ("becquerel", "electronvolt", "farad", "gray", "newton", "ohm")
_MULTIPLES: dict[str, Unit] = {"bar": ("Pa", 5)}

Patterns = Mapping[str, Mapping[str, str]]
"""A unit has patterns such as `{0} knots`, by their length and then their plural form."""


class _RareUnits(NamedTuple):
    by_spelling: dict[str, Unit]
    spellings: re.Pattern[str]


def rare_unit_at(text: str, start: int) -> tuple[Unit, int] | None:
    """Return the unit that follows a number which ends at `start`, and where that unit ends."""
    found = _rare_units().spellings.match(text, start)
    return (_rare_units().by_spelling[found[1]], found.end()) if found else None


@cache
def _rare_units() -> _RareUnits:
    from babel import Locale

    # Babel can format an amount in a unit, but has no public list of the units' spellings.
    locales = [Locale.parse(name)._data["unit_patterns"] for name in ("en", "zh", "zh_Hant")]
    by_spelling: dict[str, Unit] = {}
    for key in locales[0]:
        quantity, _, name = key.partition("-")
        # The common units gain spellings too, such as `mi` and 公尺.
        is_common = quantity in _QUANTITIES and unit_named(name.replace("-", " "))[0]
        if not (name in _RARE.split() or is_common) or name == "point":
            continue
        unit = _unit_of(name)
        for spelling in (s for locale in locales for s in _spellings(locale.get(key, {}))):
            if name in _TAKE_PREFIXES and len(spelling) < 3 and not re.match(f"[{HAN}]", spelling):
                by_spelling |= {sign + spelling: (name, n) for sign, n in _PREFIXES.items()}
            # A letter alone may be a grade or a scale.
            is_letter = len(spelling) == 1 and spelling.isascii()
            if not (is_letter or spelling in _AMBIGUOUS or unit_named(spelling)[0]):
                by_spelling.setdefault(spelling, unit)
    # One Chinese character may only begin a word, as 巴 begins 巴西.
    options = (
        re.escape(spelling) + (f"(?![{HAN}])" if len(spelling) == 1 else "")
        for spelling in sorted(by_spelling, key=len, reverse=True)
    )
    return _RareUnits(by_spelling, re.compile(rf"[ -]?({'|'.join(options)})s?(?![A-Za-z\d])"))


def _unit_of(name: str) -> Unit:
    """Return the unit of a name such as `millibar`, as a common unit if it is one."""
    if (common := unit_named(name.replace("-", " ")))[0]:
        return common
    for prefix, power in _NAMED_PREFIXES.items():
        if name.startswith(prefix) and "-" not in name:
            kind, own = _unit_of(name.removeprefix(prefix))
            return kind, own + power
    return _MULTIPLES.get(name, (name, 0))


def _spellings(patterns: Patterns) -> Iterator[str]:
    """Yield each way to write the unit after a number, with the variants that people type."""
    for length, forms in patterns.items():
        for form, pattern in forms.items():
            words = pattern.removeprefix("{0}").strip()
            # The narrowest symbols are ambiguous, unless they have a power.
            if form == "per" or "{0}" in words or (length == "narrow" and words[-1] not in "²³"):
                continue
            variants = {words, words.replace("-force per", " per"), words.replace("⋅", "·")}
            variants |= {v.replace("meter", "metre").replace("liter", "litre") for v in variants}
            variants |= {v.replace(*swap) for v in variants for swap in ("- ", " -", "²2", "³3")}
            variants |= {v.replace("Hg", " Hg") for v in variants}
            # People type `BTU` and `tbsp`. A shorter symbol needs its case.
            variants |= {c for v in variants if len(v) in (3, 4) for c in (v.upper(), v.lower())}
            yield from sorted(variants)
