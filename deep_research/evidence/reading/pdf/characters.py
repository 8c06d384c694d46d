"""Gets a page's characters from PDFium, each with its look and its place."""

import math
import re
from collections.abc import Iterator
from ctypes import addressof, c_double, c_uint, create_string_buffer
from dataclasses import dataclass
from typing import Any, NamedTuple

import pypdfium2.raw as raw

from deep_research.evidence.reading.pdf.drawings import is_white
from deep_research.evidence.reading.pdf.glyphs import character
from deep_research.evidence.reading.pdf.page import Box, PdfRule, Script

BOLD = re.compile(r"bold|black|heavy|demi|-medi$|-medi[^u]|cmbx|sfbx|[-.]bd?$", re.I)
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
        return list(_placed(text.raw, frame))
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


def _placed(text: Any, frame: Box) -> Iterator[Character]:
    box, x, y = raw.FS_RECTF(), c_double(), c_double()
    for index, letter, look, spaced, guessed in _characters(text):
        raw.FPDFText_GetLooseCharBox(text, index, box)
        raw.FPDFText_GetCharOrigin(text, index, x, y)
        place = (box.left + box.right) / 2, (box.top + box.bottom) / 2
        if (turn := look.turn) is None or look.size < 1 or not frame.holds(*place):
            continue
        x0, base = upright(x.value, y.value, frame, turn)
        x1 = max(x0, 2 * upright(*place, frame, turn)[0] - x0)
        letter, script = _by_ink(text, index, letter, look, y.value)
        yield Character(letter, look, x0, x1, base, place, spaced, guessed, script)


def _characters(text: Any) -> Iterator[tuple[int, str, Look, bool, bool]]:
    """Yield each character that has ink.

    Each comes as its index, its letter, its look, whether a space is drawn before it, and whether
    PDFium guesses one there.
    """
    owner, look, spaced, guessed = 0, None, False, False
    for index in range(raw.FPDFText_CountChars(text)):
        code = raw.FPDFText_GetUnicode(text, index)
        if code in (9, 10, 13, 32, 0xA0, 0x3000):
            spaced = spaced or not raw.FPDFText_IsGenerated(text, index)
            guessed = code == 32
        elif item := raw.FPDFText_GetTextObject(text, index):
            if look is None or addressof(item.contents) != owner:
                owner, look = addressof(item.contents), _look(text, index, item)
            if (letter := character(code, look.font)).strip():
                yield index, letter, look, spaced, guessed
            spaced, guessed = not letter.strip(), False


def _look(text: Any, index: int, item: Any) -> Look:
    matrix, name = raw.FS_MATRIX(), create_string_buffer(128)
    raw.FPDFText_GetMatrix(text, index, matrix)
    raw.FPDFText_GetFontInfo(text, index, name, len(name), None)
    font = name.value.decode("latin-1")
    scale = abs(matrix.a * matrix.d - matrix.b * matrix.c) / (math.hypot(matrix.a, matrix.b) or 1)
    size = raw.FPDFText_GetFontSize(text, index) * scale
    turns = math.atan2(matrix.b, matrix.a) / (math.pi / 2) + (2 if size < 0 else 0)
    turn = round(turns) % 4 if abs(turns - round(turns)) < 0.1 else None
    if abs(size) < 2:  # A bitmap font keeps its scale to itself.
        raw.FPDFText_GetLooseCharBox(text, index, box := raw.FS_RECTF())
        size = max(abs(size), round(1.3 * (box.top - box.bottom)))
    mode = raw.FPDFTextObj_GetTextRenderMode(item)
    alpha = c_uint(255)
    raw.FPDFPageObj_GetFillColor(item, c_uint(), c_uint(), c_uint(), alpha)
    filled = mode == raw.FPDF_TEXTRENDERMODE_FILL
    bold = mode == raw.FPDF_TEXTRENDERMODE_FILL_STROKE or bool(BOLD.search(font))
    unpainted = mode in UNPAINTED or (filled and not alpha.value)
    return Look(round(abs(size), 1), bold, font, turn, unpainted, filled and is_white(item))


def _by_ink(text: Any, index: int, letter: str, look: Look, base: float) -> tuple[str, Script]:
    if letter not in HIGH_INK or look.turn or look.unpainted:
        return letter, ""
    left, right, bottom, top = c_double(), c_double(), c_double(), c_double()
    raw.FPDFText_GetCharBox(text, index, left, right, bottom, top)
    # Some journals' fonts of signs store their minus as a 2.
    if letter.isdigit() and 0 < top.value - bottom.value < 0.25 * (right.value - left.value):
        return "−", ""
    return letter, "raised" if bottom.value - base > HIGH_INK[letter] * look.size else ""
