"""Restores Latin letters that a PDF stores as rare Chinese characters.

Founder's typesetter, which sets China's national standards and many journals, keeps its bold and
italic letters in row A0 of GBK. So "GB" is stored as 犌犅.
"""

from collections.abc import Sequence
from itertools import pairwise

from deep_research.evidence.reading.pdf.pieces import Piece

_SHOWN = {bytes([0xA0, 0x80 + code]).decode("gbk"): chr(code) for code in range(0x21, 0x7F)}
_IN_USE = frozenset("牠牴牽犇犖犛犢犧狀")
"""Names and traditional Chinese use these for themselves, so they are no sign of a disguise."""


def may_be_disguised(text: str) -> bool:
    return not text.isascii() and not _SHOWN.keys().isdisjoint(text)


def restore_letters(characters: Sequence[Piece]) -> None:
    """Change the characters in place, if the page shows that it disguises its letters."""
    if not any(_is_sign(*pair) for pair in pairwise(characters) if pair[1].text in _SHOWN):
        return
    for found in characters:
        found.text = _SHOWN.get(found.text, found.text)


def _is_sign(before: Piece, found: Piece) -> bool:
    """Tell whether a rare character is as narrow as a letter, or is part of a word or a unit."""
    if 0 < found.x1 - found.x0 < 0.8 * found.look.size and found.text not in _IN_USE:
        return True
    if before.text in _SHOWN:
        return not {before.text, found.text} <= _IN_USE
    return before.text.isdigit() and found.text not in _IN_USE
