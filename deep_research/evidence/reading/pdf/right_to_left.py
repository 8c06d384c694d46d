"""Sets Hebrew and Arabic again from left to right, in the order in which they are read.

A PDF has only the places of its glyphs, and PDFium's order is right for some lines alone. A page
that mostly runs from right to left is mirrored, so that its columns and tables are found as usual.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import pairwise

from deep_research.evidence.reading.pdf.lines import GAP
from deep_research.evidence.reading.pdf.page import PdfPage, PdfRule, Shape
from deep_research.evidence.reading.pdf.pieces import Piece

_SCRIPTS = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
# The patterns match one code for each character, which stands for its class in Unicode's
# bidirectional algorithm: a letter of either direction, a digit, a separator, % or $.
_CODES = {"L": "L", "R": "R", "AL": "R", "EN": "9", "AN": "9", "CS": ",", "ES": "-", "ET": "%"}
_NUMBER = r"(?:(?<![^ ])-)?\$*9+(?:[,-]9+)*[%$]*"
_FORWARDS = re.compile(rf"(?:{_NUMBER})?L(?:[^R]*[L9][%$]*)?|{_NUMBER}")
_BACKWARDS = re.compile(r"R(?:[^L]*R)?")
_BRACKETS = dict(zip("()[]{}", ")(][}{", strict=True))
_ALEFS = "اأإآ"
_Place = tuple[Piece | None, float]
"""This is a character, or None for a space, and the width that it takes."""


def has_right_to_left(text: str) -> bool:
    return bool(_SCRIPTS.search(text))


def in_reading_order(characters: list[Piece], pages: Sequence[PdfPage]) -> list[Piece]:
    """Return the characters as if all ran from left to right. The pages' rules move with them."""
    if not has_right_to_left("".join(found.text for found in characters)):
        return characters
    mirrored = _runs_backwards("".join(map(_code, characters)))
    width = max(page.height for page in pages)
    if mirrored:
        for page in pages:
            page.horizontal = sorted(
                PdfRule(r.at, width - r.end, width - r.start) for r in page.horizontal
            )
            page.vertical = [r._replace(at=width - r.at) for r in page.vertical]
            page.shapes = [
                Shape(kind, box._replace(x0=width - box.x1, x1=width - box.x0))
                for kind, box in page.shapes
            ]
    ordered: list[Piece] = []
    # Vowel marks are optional in these scripts, and their places don't tell whose they are.
    for span in _spans([c for c in characters if not _is_mark(c.text)]):
        start = width - span[-1].x1 if mirrored else span[0].x0
        ordered += _set_from(start, _as_read(_places(span), mirrored))
    return ordered


def _code(found: Piece | None) -> str:
    letter = found.text[0] if found else " "
    is_currency = unicodedata.category(letter) == "Sc"
    return "$" if is_currency else _CODES.get(unicodedata.bidirectional(letter), " ")


def _runs_backwards(codes: str) -> bool:
    # Names and addresses in Latin letters are common in these scripts, and the reverse is not.
    return 2 * codes.count("R") > codes.count("L")


def _is_mark(letter: str) -> bool:
    """Tell whether this is a vowel mark, or an invisible mark of direction."""
    category = unicodedata.category(letter[0])
    return category == "Cf" or (category == "Mn" and bool(_SCRIPTS.match(letter)))


def _spans(characters: Sequence[Piece]) -> Iterator[list[Piece]]:
    """Yield each run of a line's characters that has no wide gap, from left to right."""
    lines: list[list[Piece]] = []
    for found in sorted(characters, key=lambda c: (c.look.turn, c.base)):
        first = lines[-1][0] if lines else found
        level = found.base - first.base < 0.5 * found.look.size
        if lines and level and found.look.turn == first.look.turn:
            lines[-1].append(found)
        else:
            lines.append([found])
    for line in lines:
        # Lam and alef share one glyph, whose left half is the alef.
        line.sort(key=lambda c: (c.x0, c.text not in _ALEFS))
        span = line[:1]
        for found in line[1:]:
            last = span[-1]
            if found.x0 - last.x1 > GAP * found.look.size:
                yield span
                span = [found]
            elif found.text != last.text or not 0 < found.x0 - last.x0 < 0.7:
                span.append(found)  # Otherwise it is printed twice, to look bold.
        yield span


def _places(span: Sequence[Piece]) -> list[_Place]:
    places: list[_Place] = []
    for found, following in pairwise(span):
        if (gap := following.x0 - found.x1) > 0.13 * found.look.size:
            places += [(found, found.x1 - found.x0), (None, gap)]
        else:
            places.append((found, following.x0 - found.x0))
    return [*places, (span[-1], span[-1].x1 - span[-1].x0)]


def _as_read(places: list[_Place], mirrored: bool) -> list[_Place]:
    codes = "".join(_code(found) for found, _ in places)
    if any(found and unicodedata.bidirectional(found.text[0]) == "AL" for found, _ in places):
        codes = re.sub("(?<=9)-(?=9)", " ", codes)  # In Arabic a range runs backwards too.
    signed_last = mirrored and re.fullmatch(f"{_NUMBER}-", codes)
    stretches = [found.span() for found in _BACKWARDS.finditer(codes)]
    for start, end in [(0, len(codes))] if signed_last or _runs_backwards(codes) else stretches:
        # Figures and Latin words keep their direction, so they are turned twice.
        for run in _FORWARDS.finditer(codes, start, end):
            places[run.start() : run.end()] = reversed(places[run.start() : run.end()])
        places[start:end] = reversed(places[start:end])
        _turn_brackets([found for found, _ in places[start:end] if found])
    return places


def _turn_brackets(characters: Sequence[Piece]) -> None:
    """Make brackets open before they close. Files store either their shape or their meaning."""
    brackets = [found for found in characters if found.text in _BRACKETS]
    if brackets and (brackets[0].text in ")]}" or len(brackets) == 1):
        for found in brackets:
            found.text = _BRACKETS[found.text]


def _set_from(x: float, places: Sequence[_Place]) -> Iterator[Piece]:
    spaced = True
    for found, width in places:
        if found:
            found.x0, found.x1, found.spaced, found.guessed = x, x + width, spaced, False
            if _SCRIPTS.match(found.text):  # Arabic may be stored as the shapes of its letters.
                found.text = unicodedata.normalize("NFKC", found.text)
            yield found
        x, spaced = x + width, found is None
