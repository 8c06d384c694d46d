"""Builds the words that a page shows from PDFium's characters, without hidden or struck text."""

import math
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import pairwise
from operator import attrgetter
from typing import Any

from deep_research.evidence.reading.office.symbol_fonts import UNKNOWN
from deep_research.evidence.reading.pdf.disguised_letters import may_be_disguised, restore_letters
from deep_research.evidence.reading.pdf.drawings import Drawings
from deep_research.evidence.reading.pdf.entries import with_entries
from deep_research.evidence.reading.pdf.forms import entries_of
from deep_research.evidence.reading.pdf.page import Box, PdfPage, PdfRule, Shape, Word, merged
from deep_research.evidence.reading.pdf.pieces import Look, Piece, pieces_of, upright_box
from deep_research.evidence.reading.pdf.right_to_left import has_right_to_left, in_reading_order
from deep_research.evidence.reading.pdf.scans import body_of, is_scan
from deep_research.evidence.reading.pdf.text_page import TextPage

OVERPRINT = 0.7
"""A letter that repeats another within this many points is the same letter."""
_Inked = dict[tuple[str, int, int], tuple[float, float]]


@dataclass(slots=True)
class _Run:
    word: Word
    look: Look
    place: tuple[float, float]
    """This is a point inside the run, in the file's coordinates."""
    strike: PdfRule | None


def read_page(page: Any, number: int, form: Any, drawings: Drawings) -> tuple[list[PdfPage], bool]:
    """Return a `PdfPage` for each way that text runs, the main one first, and whether it is a scan."""
    frame = Box(*page.get_bbox())
    pages = [_blank(number, frame, drawings, turn) for turn in range(4)]
    entries = entries_of(page, form)
    # Left to the garbage collector, the text would be closed outside the lock.
    with closing(page.get_textpage()) as handle:
        text = TextPage(handle)
        pieces = pieces_of(text, frame, by_character=False)
        if entries or _needs_characters(pieces, pages):
            pieces = pieces_of(text, frame, by_character=True)
            restore_letters(pieces)
            _find_strikes(pieces, pages)
            pieces = with_entries(pieces, entries, frame, page.get_rotation() // 90)
            pieces = in_reading_order(pieces, pages)
    runs = list(_unstruck(_visible(list(_runs(pieces)), drawings)))
    within_margins = body_of(frame)
    body = [run for run in runs if within_margins.holds(*run.place)]
    for run in runs:
        word = run.word
        if not word.text.isascii():  # PDFium gives a character beyond the basic plane in halves.
            word.text = word.text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        pages[run.look.turn or 0].words.append(word)
    pages.sort(key=lambda page: -sum(len(word.text) for word in page.words))
    pages[0].has_body = bool(body)
    for other in pages[1:]:
        other.sideways = True
    whole = "".join(run.word.text for run in runs)
    if whole.count(UNKNOWN) > 0.3 * len(whole):
        return [], True
    recognised = any(run.look.unpainted for run in body)
    in_body = "".join(run.word.text for run in body)
    scanned = not recognised and is_scan(in_body, len(whole), drawings, frame)
    return [page for page in pages if page.words], scanned


def _blank(number: int, frame: Box, drawings: Drawings, turn: int) -> PdfPage:
    page = PdfPage(number, frame.x1 - frame.x0 if turn % 2 else frame.bottom - frame.top)
    for line in drawings.lines:
        x0, top, x1, bottom = upright_box(line, frame, turn)
        if x1 - x0 > max(bottom - top, 2):
            page.horizontal.append(PdfRule((top + bottom) / 2, x0, x1))
        elif bottom - top > 2:
            page.vertical.append(PdfRule((x0 + x1) / 2, top, bottom))
    page.horizontal.sort()
    page.shapes = [Shape(kind, upright_box(box, frame, turn)) for kind, box in drawings.shapes]
    return page


def _needs_characters(pieces: Sequence[Piece], pages: Sequence[PdfPage]) -> bool:
    """Tell whether the page has something that may treat the characters of one piece differently."""
    text = "".join(piece.text for piece in pieces)
    return (
        has_right_to_left(text)
        or may_be_disguised(text)
        or _is_crossed(pieces, pages)
        or _overlap(pieces)
    )


def _is_crossed(pieces: Sequence[Piece], pages: Sequence[PdfPage]) -> bool:
    """Tell whether a rule may strike a piece out, or may part the words of one into two cells."""
    posts = sorted(pages[0].vertical)
    for piece in pieces:
        x0, x1, base = piece.x0, piece.x1, piece.base
        if bars := pages[piece.look.turn or 0].horizontal:
            strikes = _through(bars, base, piece.look.size)
            if any(strike.start < x1 and x0 < strike.end for strike in strikes):
                return True
        if posts and " " in piece.text:
            between = posts[bisect(posts, (x0,)) : bisect(posts, (x1,))]
            if any(post.start < base < post.end + piece.look.size for post in between):
                return True
    return False


def _overlap(pieces: Sequence[Piece]) -> bool:
    """Tell whether a piece starts on top of another on its line."""
    lines: list[list[Piece]] = []
    for piece in sorted(pieces, key=attrgetter("base")):
        if not lines or piece.base - lines[-1][-1].base > OVERPRINT:
            lines.append([])
        lines[-1].append(piece)
    return any(
        _is_printed_over(under, piece)
        for line in lines
        for under, piece in pairwise(sorted(line, key=attrgetter("x0")))
    )


def _is_printed_over(under: Piece, piece: Piece) -> bool:
    """Accents and Chinese punctuation overlap their neighbours anyway, and so do not count."""
    depth, first = (under.x1 - piece.x0) / under.look.size, piece.text[0]
    if depth > 0.3 and (under.text[-1] + first).isalpha():
        return True
    return depth > 0.2 and first in under.text


def _find_strikes(characters: Sequence[Piece], pages: Sequence[PdfPage]) -> None:
    if not any(page.horizontal for page in pages):
        return
    base, look, strikes = 0.0, None, []
    for found in characters:
        if found.base != base or found.look is not look:
            base, look = found.base, found.look
            strikes = _through(pages[look.turn or 0].horizontal, base, look.size)
        if strikes:
            middle = (found.x0 + found.x1) / 2
            found.strike = next((s for s in strikes if s.start < middle < s.end), None)


def _runs(pieces: Sequence[Piece]) -> Iterator[_Run]:
    run: _Run | None = None
    inked: _Inked = {}
    last_x0 = 0.0
    for found in pieces:
        text, look, spaced = found.text, found.look, found.spaced
        x0, base, place, size = found.x0, found.base, found.place, look.size
        # An f overhangs the space after it, which PDFium sees and the boxes hide.
        if found.guessed and run and x0 - run.word.x1 < 0.13 * size:
            before = run.word.text[-1]
            starts_word = text[0].isalpha() if before == "f" else text[0].islower()
            spaced = spaced or (before.isalpha() and starts_word)
        # The tail of a Q reaches far under the next letter, which still starts well after it.
        follows = text[0].isalpha() and x0 > last_x0 + 0.5 * size
        last_x0, overlap = x0, (0.5 if follows else 0.3) * size
        if (
            run
            and not spaced
            and (run.look is look or run.look == look)
            and run.strike == found.strike
            and run.word.script == found.script
            and abs(base - run.word.base) < 0.1 * size
            # The letters of a ligature share one box.
            and (-overlap < x0 - run.word.x1 < 0.13 * size or place == run.place)
        ):
            run.word.text += text
            run.word.x1, run.place = found.x1, place
        elif not _is_overprint(inked, text, x0, base):
            word = Word(text, x0, found.x1, base, size, look.bold, spaced, found.script)
            run = _Run(word, look, place, found.strike)
            yield run
        if not (look.unpainted or look.white):
            inked[text, int(x0), int(base)] = x0, base


def _is_overprint(inked: _Inked, letter: str, x: float, y: float) -> bool:
    """Tell whether the letter repeats one a hair's breadth away, which is a way to print bold."""
    rows = int(y - 0.5), int(y + 0.5)
    for column in int(x - 0.5), int(x + 0.5):
        for row in rows:
            if (other := inked.get((letter, column, row))) and math.dist(other, (x, y)) < OVERPRINT:
                return True
    return False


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
