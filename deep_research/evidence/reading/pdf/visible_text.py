"""Builds the words that a page shows from PDFium's characters, without hidden or struck text."""

import math
import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator
from ctypes import addressof, c_double, c_uint, create_string_buffer
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import pypdfium2.raw as raw

from deep_research.evidence.reading.office.symbol_fonts import UNKNOWN
from deep_research.evidence.reading.pdf.drawings import Drawings, drawings_of, is_white
from deep_research.evidence.reading.pdf.glyphs import character
from deep_research.evidence.reading.pdf.page import Box, PdfPage, PdfRule, Script, Word, merged

BOLD = re.compile(r"bold|black|heavy|demi|-medi$|-medi[^u]|cmbx|sfbx|[-.]bd?$", re.I)
UNPAINTED = (raw.FPDF_TEXTRENDERMODE_INVISIBLE, raw.FPDF_TEXTRENDERMODE_CLIP)
# A font may have superscripts of its own, which keep the line's size and baseline. Such a glyph's
# ink starts at least this far up, in ems.
HIGH_INK = dict.fromkeys("0123456789", 0.22) | {"-": 0.45, "−": 0.45, "+": 0.3, "(": 0.1, ")": 0.1}
_Inked = dict[tuple[str, int, int], tuple[float, float]]


class _Look(NamedTuple):
    size: float
    bold: bool
    font: str
    turn: int | None
    """This counts quarter turns from upright. It is None for slanted text, such as a watermark."""
    unpainted: bool
    white: bool


@dataclass(slots=True)
class _Run:
    word: Word
    look: _Look
    place: tuple[float, float]
    """This is a point inside the run, in the file's coordinates."""
    strike: PdfRule | None


def read_page(page: Any, number: int) -> tuple[list[PdfPage], bool]:
    """Return a `PdfPage` for each way that text runs, the main one first, and whether OCR is needed."""
    drawings, frame = drawings_of(page), Box(*page.get_bbox())
    pages = [_blank(number, frame, drawings, turn) for turn in range(4)]
    text = page.get_textpage()
    try:
        runs = list(_runs(text.raw, frame, pages))
    finally:
        text.close()  # Left to the garbage collector, it would be closed outside the lock.
    for run in _unstruck(_visible(runs, drawings)):
        # PDFium gives a character beyond the basic plane as two halves.
        run.word.text = run.word.text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        pages[run.look.turn or 0].words.append(run.word)
    pages.sort(key=lambda page: -sum(len(word.text) for word in page.words))
    for other in pages[1:]:
        other.sideways = True
    whole = "".join(word.text for page in pages for word in page.words)
    if whole.count(UNKNOWN) > 0.3 * len(whole):
        return [], True
    recognised = any(run.look.unpainted for run in runs) and bool(whole)
    is_scan = not recognised and _is_scan(len(whole), drawings, frame)
    return [page for page in pages if page.words], is_scan


def _is_scan(characters: int, drawings: Drawings, frame: Box) -> bool:
    """Tell whether the page is a scan.

    A scan may be stamped with a line of text, and letters may be drawn as shapes.
    """
    area, *pictures = ((b.x1 - b.x0) * (b.bottom - b.top) for b in (frame, *drawings.pictures))
    if characters < 10:
        return sum(pictures) > 0.2 * area or drawings.steps > 3000
    return characters < 100 and sum(pictures) > 0.7 * area


def _upright(x: float, y: float, frame: Box, turn: int) -> tuple[float, float]:
    if turn == 0:
        return x - frame.x0, frame.bottom - y
    if turn == 1:
        return y - frame.top, x - frame.x0
    if turn == 2:
        return frame.x1 - x, y - frame.top
    return frame.bottom - y, frame.x1 - x


def _blank(number: int, frame: Box, drawings: Drawings, turn: int) -> PdfPage:
    page = PdfPage(number, frame.x1 - frame.x0 if turn % 2 else frame.bottom - frame.top)
    for line in drawings.lines:
        xa, ya = _upright(line.x0, line.top, frame, turn)
        xb, yb = _upright(line.x1, line.bottom, frame, turn)
        if abs(xa - xb) > max(abs(ya - yb), 2):
            page.horizontal.append(PdfRule((ya + yb) / 2, min(xa, xb), max(xa, xb)))
        elif abs(ya - yb) > 2:
            page.vertical.append(PdfRule((xa + xb) / 2, min(ya, yb), max(ya, yb)))
    page.horizontal.sort()
    return page


def _characters(text: Any) -> Iterator[tuple[int, str, _Look, bool, bool]]:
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


def _runs(text: Any, frame: Box, pages: list[PdfPage]) -> Iterator[_Run]:
    box, x, y = raw.FS_RECTF(), c_double(), c_double()
    run: _Run | None = None
    inked: _Inked = {}
    level, strikes = (0.0, 0.0, 0), []
    for index, letter, look, spaced, guessed in _characters(text):
        raw.FPDFText_GetLooseCharBox(text, index, box)
        raw.FPDFText_GetCharOrigin(text, index, x, y)
        place = (box.left + box.right) / 2, (box.top + box.bottom) / 2
        if (turn := look.turn) is None or look.size < 1 or not frame.holds(*place):
            continue
        x0, base = _upright(x.value, y.value, frame, turn)
        x1 = max(x0, 2 * _upright(*place, frame, turn)[0] - x0)
        if level != (base, look.size, turn):
            level = (base, look.size, turn)
            strikes = _through(pages[turn].horizontal, base, look.size)
        strike = next((s for s in strikes if s.start < (x0 + x1) / 2 < s.end), None)
        letter, script = _by_ink(text, index, letter, look, y.value)
        # An f overhangs the space after it, which PDFium sees and the boxes hide.
        if guessed and run and letter.islower() and x0 - run.word.x1 < 0.13 * look.size:
            spaced = spaced or run.word.text[-1].isalpha()
        if (
            run
            and not spaced
            and (run.look, run.strike, run.word.script) == (look, strike, script)
            and abs(base - run.word.base) < 0.1 * look.size
            # The letters of a ligature share one box.
            and (-0.3 * look.size < x0 - run.word.x1 < 0.13 * look.size or place == run.place)
        ):
            run.word.text += letter
            run.word.x1, run.place = x1, place
        elif not _is_overprint(inked, letter, x0, base):
            word = Word(letter, x0, x1, base, look.size, look.bold, spaced, script)
            run = _Run(word, look, place, strike)
            yield run
        if not (look.unpainted or look.white):
            inked[letter, int(x0), int(base)] = x0, base


def _is_overprint(inked: _Inked, letter: str, x: float, y: float) -> bool:
    """Tell whether the letter repeats one a hair's breadth away, which is a way to print bold."""
    for key in product([letter], {int(x - 0.5), int(x + 0.5)}, {int(y - 0.5), int(y + 0.5)}):
        if key in inked and math.dist(inked[key], (x, y)) < 0.7:
            return True
    return False


def _look(text: Any, index: int, item: Any) -> _Look:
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
    return _Look(round(abs(size), 1), bold, font, turn, unpainted, filled and is_white(item))


def _by_ink(text: Any, index: int, letter: str, look: _Look, base: float) -> tuple[str, Script]:
    if letter not in HIGH_INK or look.turn or look.unpainted:
        return letter, ""
    left, right, bottom, top = c_double(), c_double(), c_double(), c_double()
    raw.FPDFText_GetCharBox(text, index, left, right, bottom, top)
    # Some journals' fonts of signs store their minus as a 2.
    if letter.isdigit() and 0 < top.value - bottom.value < 0.25 * (right.value - left.value):
        return "−", ""
    return letter, "raised" if bottom.value - base > HIGH_INK[letter] * look.size else ""


def _through(horizontal: list[PdfRule], base: float, size: float) -> list[PdfRule]:
    """Return the rules that are at the height at which text is struck out."""
    first, last = (bisect(horizontal, (base - share * size,)) for share in (0.5, 0.15))
    return merged(horizontal[first : min(last, first + 200)], 0.5) if first < last else []


def _visible(runs: list[_Run], drawings: Drawings) -> Iterator[_Run]:
    """Yield the runs that can be seen.

    Unpainted text counts as a scan's words if it is most of the text on that picture.
    """
    scans = []
    pictures = drawings.pictures[:200] if any(run.look.unpainted for run in runs) else []
    for picture in pictures:
        on_it = [run.look.unpainted for run in runs if picture.holds(*run.place)]
        if 2 * sum(on_it) > len(on_it):
            scans.append(picture)
    behind = drawings.pictures + drawings.fills
    for run in runs:
        if run.look.unpainted:
            if any(scan.holds(*run.place) for scan in scans):
                yield run
        elif not (run.look.white and drawings.complete) or any(b.holds(*run.place) for b in behind):
            yield run


def _unstruck(shown: Iterator[_Run]) -> Iterator[_Run]:
    """Leave out struck text.

    A line that goes on far beyond the words that it crosses belongs to a chart, and strikes
    nothing.
    """
    runs = list(shown)
    crossed: dict[PdfRule, list[Word]] = defaultdict(list)
    for run in runs:
        if run.strike:
            crossed[run.strike].append(run.word)
    struck = {
        rule
        for rule, words in crossed.items()
        if rule.end - rule.start
        < max(w.x1 for w in words) - min(w.x0 for w in words) + 1.5 * words[0].size
    }
    after_gap = False
    for run in runs:
        if run.strike not in struck:
            run.word.spaced |= after_gap
            yield run
        after_gap = run.strike in struck
