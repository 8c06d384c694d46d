"""Gets a page's text from PDFium in pieces, each with its look and its place.

All later work is done once for each piece, so the longer they are, the quicker a page is read.
Characters are joined only where that is plainly right. `visible_text` decides the doubtful cases.
"""

import math
import re
import string
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import count
from typing import NamedTuple

import pypdfium2.raw as raw

from deep_research.evidence.reading.pdf.drawings import NEARLY_WHITE
from deep_research.evidence.reading.pdf.glyphs import character
from deep_research.evidence.reading.pdf.page import Box, PdfRule, Script
from deep_research.evidence.reading.pdf.text_page import SPACES, Style, TextPage

BOLD = re.compile(r"bold|black|heavy|demi|-medi$|-medi[^u]|cmbx|sfbx|[-.]bd?$", re.I)
UNPAINTED = (raw.FPDF_TEXTRENDERMODE_INVISIBLE, raw.FPDF_TEXTRENDERMODE_CLIP)
# A font may have superscripts of its own, which keep the line's size and baseline. Such a glyph's
# ink starts at least this far up, in ems.
HIGH_INK = dict.fromkeys("0123456789", 0.22) | {"-": 0.45, "−": 0.45, "+": 0.3, "(": 0.1, ")": 0.1}
TOUCHING, NARROW_SPACE, WIDE_SPACE = 0.1, 0.15, 0.5
"""These are gaps between characters, in ems."""
_PLAIN = frozenset(string.ascii_letters + ",.;:")
"""These characters are always what they are stored as, and a word of prose ends in one."""


class Look(NamedTuple):
    size: float
    bold: bool
    font: str
    turn: int | None
    """This counts quarter turns from upright. It is None for slanted text, such as a watermark."""
    unpainted: bool
    white: bool
    lean: float = 0
    """An upright font may be sheared to look italic, by this much for each point of height."""


@dataclass(slots=True)
class Piece:
    """A piece is a character, or several that look alike and follow one another on a line."""

    text: str
    look: Look
    x0: float
    x1: float
    base: float
    place: tuple[float, float]
    """This is the piece's middle, in the file's coordinates."""
    spaced: bool = False
    """This is true if a space is drawn before it."""
    guessed: bool = False
    """This is true if PDFium guesses a space before it."""
    script: Script = ""
    strike: PdfRule | None = None


def pieces_of(text: TextPage, frame: Box, by_character: bool) -> list[Piece]:
    """Return the text within the frame that is not slanted, in PDFium's order."""
    pieces = []
    for first, last, letters, look, script in _joined(text, frame, by_character):
        left, right = text.lefts[first], text.rights[last]
        top, bottom = text.tops[first], text.bottoms[first]
        place = (left + right) / 2, (top + bottom) / 2
        if (turn := look.turn) is None or look.size < 1 or not frame.holds(*place):
            continue
        x, y = text.origin(text.indexes[first])
        x0, base = upright(x, y, frame, turn)
        room = upright_box(Box(left, bottom, right, top), frame, turn)
        x1 = max(x0, room.x1 - look.lean * (base - room.top))
        spaced, guessed = _space_before(text, text.indexes[first], look)
        pieces.append(Piece(letters, look, x0, x1, base, place, spaced, guessed, script))
    return pieces


def upright(x: float, y: float, frame: Box, turn: int) -> tuple[float, float]:
    if turn == 0:
        return x - frame.x0, frame.bottom - y
    if turn == 1:
        return y - frame.top, x - frame.x0
    if turn == 2:
        return frame.x1 - x, y - frame.top
    return frame.bottom - y, frame.x1 - x


def upright_box(box: Box, frame: Box, turn: int) -> Box:
    xa, ya = upright(box.x0, box.top, frame, turn)
    xb, yb = upright(box.x1, box.bottom, frame, turn)
    return Box(min(xa, xb), min(ya, yb), max(xa, xb), max(ya, yb))


def _joined(
    text: TextPage, frame: Box, by_character: bool
) -> Iterator[tuple[int, int, str, Look, Script]]:
    """Yield where each piece starts and ends in `text.indexes`, its text, its look and its script.

    In prose a piece goes on over a space if a small letter follows. So the first word of a line,
    and whatever may be a figure or a cell, always starts a piece.

    This loop is the only Python that runs for every character of a document, so it calls little.
    """
    stored, letters, right_edge = text.letters, "", frame.x1
    first = last = next_index = last_owner = 0
    look = own_look = Look(0, False, "", None, False, False)
    own_script: Script = ""
    end = base = reach = narrowest = widest = 0.0
    is_open = in_prose = False
    for n, index, owner, left, right in zip(
        count(), text.indexes, text.owners, text.lefts, text.rights
    ):
        if not owner:
            continue
        if owner != last_owner:
            last_owner, last_base = owner, base
            look = _look(text.style(index, owner), text.tops[n] - text.bottoms[n])
            base = text.origin(index)[1]
            size = look.size
            reach, narrowest, widest = TOUCHING * size, NARROW_SPACE * size, WIDE_SPACE * size
            is_open = is_open and look == own_look and base == last_base
        letter, gap = stored[index], left - end
        script: Script = ""
        if letter not in _PLAIN:
            letter = character(ord(letter), look.font)
            if not letter.strip():
                continue
            if letter in HIGH_INK and not (look.turn or look.unpainted):
                letter, script = _by_ink(text.ink(index), letter, look, base)
        fits = is_open and not script and right <= right_edge
        if fits and index == next_index and (-reach < gap < reach or text.share_a_box(n, last)):
            letters += letter
        elif (
            fits
            and in_prose
            and "a" <= letter <= "z"
            and narrowest < gap < widest
            and letters[-1].isascii()
        ):
            letters += " " + letter
        else:
            if letters:
                yield first, last, letters, own_look, own_script
            follows_word = letters[-1:] in _PLAIN and narrowest < gap < widest
            in_prose = follows_word and letter.isalnum() and not (look.unpainted or look.white)
            is_open = not (by_character or script) and look.turn == 0 and left >= frame.x0
            first, letters, own_look, own_script = n, letter, look, script
        last, next_index, end = n, index + 1, right
    if letters:
        yield first, last, letters, own_look, own_script


def _space_before(text: TextPage, index: int, look: Look) -> tuple[bool, bool]:
    """Tell whether a space is drawn before the character, and whether PDFium guesses one there."""
    guessed = index > 0 and text.letters[index - 1] == " "
    for before in reversed(range(index)):
        if text.letters[before] not in SPACES:
            return not character(ord(text.letters[before]), look.font).strip(), guessed
        if not text.is_generated(before):
            return True, guessed
    return False, guessed


def _look(style: Style, height: float) -> Look:
    look, size = _look_of_style(style)
    if size < 2:  # A bitmap font keeps its scale to itself.
        return look._replace(size=round(max(size, round(1.3 * height)), 1))
    return look


@lru_cache(maxsize=256)
def _look_of_style(style: Style) -> tuple[Look, float]:
    """Return the look, and its size before rounding."""
    font, (a, b, c, d) = style.font.decode("latin-1"), style.matrix
    size = style.size * (abs(a * d - b * c) / (math.hypot(a, b) or 1))
    turns = math.atan2(b, a) / (math.pi / 2) + (2 if size < 0 else 0)
    turn = round(turns) % 4 if abs(turns - round(turns)) < 0.1 else None
    *shades, alpha = style.color or (0, 0, 0, 255)
    filled = style.mode == raw.FPDF_TEXTRENDERMODE_FILL
    bold = style.mode == raw.FPDF_TEXTRENDERMODE_FILL_STROKE or bool(BOLD.search(font))
    unpainted = style.mode in UNPAINTED or (filled and not alpha)
    white = filled and min(shades) >= NEARLY_WHITE
    lean = max(0, round((a * c + b * d) / (abs(a * d - b * c) or 1), 2))
    return Look(round(abs(size), 1), bold, font, turn, unpainted, white, lean), abs(size)


def _by_ink(ink: tuple[float, ...], letter: str, look: Look, base: float) -> tuple[str, Script]:
    left, right, bottom, top = ink
    # Some journals' fonts of signs store their minus as a 2.
    if letter.isdigit() and 0 < top - bottom < 0.25 * (right - left):
        return "−", ""
    return letter, "raised" if bottom - base > HIGH_INK[letter] * look.size else ""
