"""Sets what was typed into a form among the printed characters, so that it follows its label."""

from collections.abc import Sequence
from statistics import median_low

from deep_research.evidence.reading.pdf.forms import TICKED, UNTICKED, Entry
from deep_research.evidence.reading.pdf.page import Box
from deep_research.evidence.reading.pdf.pieces import Look, Piece, upright_box

_BLANKS = frozenset("_＿.…·□☐")
"""A form prints these where something is to be filled in."""


def with_entries(
    printed: list[Piece], entries: Sequence[Entry], frame: Box, turn: int
) -> list[Piece]:
    """Return the characters with the entries in the place of the blanks that they cover."""
    if not entries:
        return printed
    kept = [
        found
        for found in printed
        if found.text not in _BLANKS or not any(e.box.holds(*found.place) for e in entries)
    ]
    level = [found for found in kept if found.look.turn == turn]
    size = median_low([found.look.size for found in level] or [10.0])
    typed = [_set(entry, level, size, frame, turn) for entry in entries]
    return kept + [found for found in typed if frame.holds(*found.place)]


def _set(entry: Entry, printed: Sequence[Piece], size: float, frame: Box, turn: int) -> Piece:
    """Return the whole entry as one piece, on the line of the print that is nearest to it."""
    box = entry.box
    left, top, right, bottom = upright_box(box, frame, turn)
    # A tall box is filled from its top.
    base = min((top + bottom) / 2 + 0.3 * size, top + 1.5 * size)
    beside = (found for found in printed if abs(found.base - base) < 0.6 * size)
    label = min(beside, key=lambda c: min(abs(c.x1 - left), abs(c.x0 - right)), default=None)
    if label and not label.script:
        base, size = label.base, label.look.size
    width = 0.5 * size * len(entry.text)
    if entry.text in (TICKED, UNTICKED):
        width = right - left
    x0, x1 = left + 0.15 * size, min(left + max(width, size), right)
    place = (box.x0 + box.x1) / 2, (box.top + box.bottom) / 2
    look = Look(size, bold=False, font="", turn=turn, unpainted=False, white=False)
    return Piece(entry.text, look, x0, max(x0, x1), base, place, spaced=True)
