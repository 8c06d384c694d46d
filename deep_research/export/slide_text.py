"""Estimates the room that text takes on a slide, and cuts it where a slide is full.

The fonts are on the presenter's computer, so the widths are Arial's, rounded up. All lengths are in
points on a slide that is 540 high.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from deep_research.evidence.text import WIDE
from deep_research.export.formula_text import on_one_line
from deep_research.export.formulas import Node, read_formula
from deep_research.export.layout import Citation, Flag, Formula, Inline, StyledText, joined

Line = list[Inline]
# A line may end after a space or a Chinese character, but not before closing punctuation.
_PIECE = re.compile(r"\n|[\u2e80-\uffef][，。、；：！？）”》]* *|[^\n \u2e80-\uffef]+ *| +")
_WIDTHS = (
    dict.fromkeys("abcdeghnopqu0123456789$_?#–", 0.57)
    | dict.fromkeys("cksvxyz", 0.52)
    | dict.fromkeys("ijl'|", 0.25)
    | dict.fromkeys("ftrI .,:;!()[]/-\u00a0", 0.32)
    | dict.fromkeys("mwM%", 0.86)
    | dict.fromkeys("W@—…“”", 1.02)
)
_OTHER_LETTER, _CODE, _BOLD, _RAISED = 0.73, 0.61, 1.08, 0.7


class UnshownCitation(Citation):
    """A table with one source cites it once, but each slide's notes quote for its own rows."""


@dataclass(frozen=True)
class Ruler:
    stretch: float = 1.0
    """This is how much wider than Arial the font may be."""
    spacing: float = 1.0

    def height(self, line: Sequence[Inline], width: float, size: float) -> float:
        return sum(self._line_height(each, size) for each in self.wrap(line, width, size))

    def _line_height(self, line: Sequence[Inline], size: float) -> float:
        trees = [read_formula(part.text) for part in line if isinstance(part, Formula)]
        storeys = max((_storeys(tree) for tree in trees if tree), default=1)
        return size * storeys * self.spacing * (1.34 if WIDE.search(words_of(line)) else 1.22)

    def wrap(self, line: Sequence[Inline], width: float, size: float) -> list[Line]:
        """Return the lines into which a program will probably break this text."""
        room = width / size
        lines: list[Line] = [[]]
        used = 0.0
        for piece in self._pieces(line, room):
            needed = self._width(piece)
            if used + needed > room and lines[-1]:
                lines.append([])
                used = 0
            lines[-1].append(piece)
            used += needed
            while used > room + 1:  # Only a formula can be wider than a line.
                lines.append([])
                used -= room
            if shown(piece) == "\n":
                lines.append([])
                used = 0
        return lines

    def cut(self, line: Sequence[Inline], width: float, size: float, height: float) -> list[Line]:
        """Cut text into parts that are at most this high. Each part has the text's flags."""
        if self.height(line, width, size) <= height:
            return [list(line)]
        flags = flags_in(line)
        room = height - self._line_height(flags, size) if flags else height
        parts: list[Line] = [[]]
        used = 0.0
        for each in self.wrap(line, width, size):
            needed = self._line_height(each, size)
            if used + needed > room and parts[-1] and each:
                parts.append([])
                used = 0
            parts[-1] += each
            used += needed
        for part in parts:
            if shown(part[-1]) == "\n":
                part.pop()
        return [joined(part if flags_in(part) else [*part, *flags]) for part in parts]

    def _pieces(self, line: Sequence[Inline], room: float) -> Iterator[Inline]:
        for inline in line:
            if not isinstance(inline, StyledText):
                yield inline
                continue
            for word in _PIECE.findall(inline.text):
                piece = replace(inline, text=word)
                if self._width(piece) <= room:
                    yield piece
                else:
                    yield from (replace(inline, text=letter) for letter in word)

    def _width(self, inline: Inline) -> float:
        is_code = isinstance(inline, StyledText) and inline.code
        width = _text_width(shown(inline), is_code, self.stretch)
        if isinstance(inline, Citation):
            return width * _RAISED
        return width * _BOLD if isinstance(inline, StyledText) and inline.bold else width


@lru_cache(maxsize=10_000)  # Each word is measured again for every size that is tried.
def _text_width(text: str, is_code: bool, stretch: float) -> float:
    width = 0.0
    for letter in text:
        if letter >= "\u2190":  # These are symbols, Chinese and emoji.
            width += 1
        else:
            width += _CODE if is_code else _WIDTHS.get(letter, _OTHER_LETTER) * stretch
    return width


def _storeys(node: Node) -> float:
    """Return about how many lines high a formula is."""
    heights = [_storeys(part) for part in node.parts]
    return sum(heights) if node.kind in ("fraction", "stack", "table") else max(heights, default=1)


def shown(inline: Inline) -> str:
    """Return the characters that stand for a part of a line on a slide."""
    if isinstance(inline, UnshownCitation):
        return ""
    if isinstance(inline, Citation):
        return f"[{inline.number}]"  # Its pages are in the notes.
    if isinstance(inline, Formula):
        return on_one_line(inline.text)
    return f" [{inline.word}]" if isinstance(inline, Flag) else inline.text


def words_of(line: Sequence[Inline]) -> str:
    return "".join(map(shown, line))


def flags_in(line: Sequence[Inline]) -> Line:
    return list({part.word: part for part in line if isinstance(part, Flag)}.values())


def in_bold(line: Sequence[Inline], bold: bool = True) -> Line:
    return [replace(part, bold=bold) if isinstance(part, StyledText) else part for part in line]
