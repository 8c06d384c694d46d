"""Gets a page's characters from PDFium, each with its look and its place."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import pypdfium2.raw as raw

from deep_research.evidence.reading.pdf.drawings import NEARLY_WHITE
from deep_research.evidence.reading.pdf.glyphs import character
from deep_research.evidence.reading.pdf.page import Box, PdfRule, Script
from deep_research.evidence.reading.pdf.text_page import Style, TextPage

BOLD = re.compile(r"bold|black|heavy|demi|-medi$|-medi[^u]|cmbx|sfbx|[-.]bd?$", re.I)
SPACES = frozenset((9, 10, 13, 32, 0xA0, 0x3000))
UNPAINTED = (raw.FPDF_TEXTRENDERMODE_INVISIBLE, raw.FPDF_TEXTRENDERMODE_CLIP)
# A font may have superscripts of its own, which keep the line's size and baseline. Such a glyph's
# ink starts at least this far up, in ems.
HIGH_INK = dict.fromkeys("0123456789", 0.22) | {"-": 0.45, "−": 0.45, "+": 0.3, "(": 0.1, ")": 0.1}


class Look(NamedTuple):
    size: float
    bold: bool
    font: str
    turn: int | None
    """This counts quarter turns from upright. It is None for slanted text, such as a watermark."""
    unpainted: bool
    white: bool


@dataclass(slots=True)
class Character:
    letter: str
    look: Look
    x0: float
    x1: float
    base: float
    place: tuple[float, float]
    """This is the character's middle, in the file's coordinates."""
    spaced: bool = False
    """This is true if a space is drawn before it."""
    guessed: bool = False
    """This is true if PDFium guesses a space before it."""
    script: Script = ""
    strike: PdfRule | None = None


def characters_of(page: Any, frame: Box) -> list[Character]:
    """Return the characters within the frame that are not slanted, in PDFium's order."""
    text = page.get_textpage()
    try:
        return list(_placed(TextPage(text), frame))
    finally:
        text.close()  # Left to the garbage collector, it would be closed outside the lock.


def upright(x: float, y: float, frame: Box, turn: int) -> tuple[float, float]:
    if turn == 0:
        return x - frame.x0, frame.bottom - y
    if turn == 1:
        return y - frame.top, x - frame.x0
    if turn == 2:
        return frame.x1 - x, y - frame.top
    return frame.bottom - y, frame.x1 - x


def _placed(text: TextPage, frame: Box) -> Iterator[Character]:
    least_x, least_y, most_x, most_y = frame
    for index, letter, look, spaced, guessed in _characters(text):
        left, top, right, bottom, x, y = text.place(index)
        place = middle_x, middle_y = (left + right) / 2, (top + bottom) / 2
        turn, is_within = look.turn, least_x <= middle_x <= most_x and least_y <= middle_y <= most_y
        if turn is None or look.size < 1 or not is_within:
            continue
        if turn:
            x0, base = upright(x, y, frame, turn)
            middle = upright(middle_x, middle_y, frame, turn)[0]
        else:  # Nearly every character is upright, and is spared the calls.
            x0, base, middle = x - least_x, most_y - y, middle_x - least_x
        x1 = 2 * middle - x0 if middle > x0 else x0
        script: Script = ""
        if letter in HIGH_INK and not (turn or look.unpainted):
            letter, script = _by_ink(text.ink(index), letter, look, y)
        yield Character(letter, look, x0, x1, base, place, spaced, guessed, script)


def _characters(text: TextPage) -> Iterator[tuple[int, str, Look, bool, bool]]:
    """Yield each character that has ink.

    Each comes as its index, its letter, its look, whether a space is drawn before it, and whether
    PDFium guesses one there.
    """
    last_owner, look, spaced, guessed = 0, None, False, False
    for index, code in enumerate(text.codes()):
        if code in SPACES:
            spaced = spaced or not text.is_generated(index)
            guessed = code == 32
        elif owner := text.owner(index):
            if look is None or owner != last_owner:
                last_owner, look = owner, _look(text, index, owner)
            letter = character(code, look.font)
            is_blank = not letter.strip()
            if not is_blank:
                yield index, letter, look, spaced, guessed
            spaced, guessed = is_blank, False


def _look(text: TextPage, index: int, owner: int) -> Look:
    look, size = _look_of_style(text.style(index, owner))
    if size < 2:  # A bitmap font keeps its scale to itself.
        _, top, _, bottom, _, _ = text.place(index)
        return look._replace(size=round(max(size, round(1.3 * (top - bottom))), 1))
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
    return Look(round(abs(size), 1), bold, font, turn, unpainted, white), abs(size)


def _by_ink(ink: tuple[float, ...], letter: str, look: Look, base: float) -> tuple[str, Script]:
    left, right, bottom, top = ink
    # Some journals' fonts of signs store their minus as a 2.
    if letter.isdigit() and 0 < top - bottom < 0.25 * (right - left):
        return "−", ""
    return letter, "raised" if bottom - base > HIGH_INK[letter] * look.size else ""
