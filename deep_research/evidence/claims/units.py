"""Finds the scale or unit that a heading or label gives to bare numbers.

Passage splitting needs this too. It stands apart from `matching` so that a change in how claims
are checked does not renew the file cache.
"""

import re

from deep_research.evidence.claims.figures import find_figures
from deep_research.evidence.claims.numerals import POWERS
from deep_research.evidence.currencies import SIGN, SIGNS

_HEADING_SCALE = re.compile(
    r"(?<![\d ]) ?(?:\b(thousand|million|billion|trillion|bn|mn|mio|mrd)s?\b"
    r"|([百千]?)([万亿萬億]|千(?=[美港]?元)))",
    re.ASCII | re.IGNORECASE,
)
_HEADING_PREFIX = re.compile(r"(?<![\d ]) ?\b([kMGT])(?:Wh?|B)\b", re.ASCII)


def heading_powers(text: str) -> set[int]:
    """Return the powers of ten that the text states apart from any figure, as "in millions" does."""
    scales = _HEADING_SCALE.findall(text)
    powers = {sum(POWERS.get(word.lower(), 0) for word in words) for words in scales}
    powers |= {3 + 3 * "kMGT".index(prefix) for prefix in _HEADING_PREFIX.findall(text)}
    powers |= {POWERS[letter.lower()] for letter in re.findall(rf"{SIGN} ?([kKmM])\b", text)}
    return powers | ({3} if re.search(f"['’{SIGNS}]000", text) else set())


def names_a_unit(word: str) -> bool:
    """Tell whether the word is a scale, such as "millions", or a figure's unit."""
    if word in ("A", "s", "x"):  # Only after a number are these units.
        return False
    return bool(heading_powers(word)) or any(f.kind for f in find_figures(f"2 {word}"))
