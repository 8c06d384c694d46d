"""Measures, wraps and places the words of a chart, so that none runs into another."""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

from deep_research.evidence.text import WIDE

SIZE = 13
LINE = 16
_GAP = 4
_WORD = re.compile(rf"{WIDE.pattern}|\s|(?:(?!{WIDE.pattern})[^\s/-])+[/-]?|[/-]")

Anchor = Literal["start", "middle", "end"]


class Label(NamedTuple):
    lines: list[str]
    x: float
    top: float
    anchor: Anchor = "middle"

    @property
    def width(self) -> float:
        return max(map(text_width, self.lines), default=0)

    @property
    def left(self) -> float:
        return self.x - self.width * {"start": 0, "middle": 0.5, "end": 1}[self.anchor]

    @property
    def bottom(self) -> float:
        return self.top + LINE * len(self.lines)

    def within(self, width: float) -> "Label":
        """Move the label sideways as far as it takes to be inside a drawing of this width."""
        left = max(0, min(self.left, width - self.width))
        return self._replace(x=self.x + left - self.left)

    def touches(self, others: Iterable["Label"]) -> bool:
        return any(
            self.top < other.bottom
            and other.top < self.bottom
            and self.left < other.left + other.width + _GAP
            and other.left < self.left + self.width + _GAP
            for other in others
        )


def text_width(text: str) -> float:
    """Estimate a text's width in pixels. It errs on the wide side, as the reader's font is unknown."""
    return SIZE * sum(map(_ems, text))


def _ems(letter: str) -> float:
    if WIDE.match(letter) or letter in "MWmw%@…—":
        return 1
    if letter in " .,:;'|()-/fijlrtI":
        return 0.38
    return 0.74 if letter.isupper() else 0.62


def longest_word(text: str) -> float:
    return max(map(text_width, _WORD.findall(text)), default=0)


def wrapped(text: str, width: float, most: int) -> list[str]:
    """Break a text between words into at most so many lines, with an ellipsis if it is cut."""
    lines = [""]
    for word in _WORD.findall(text):
        for piece in [word] if text_width(word) <= width else word:
            if lines[-1] and text_width(lines[-1] + piece.strip()) > width:
                lines.append("")
            lines[-1] = (lines[-1] + piece).lstrip()
    lines = [line.rstrip() for line in lines if line]
    if len(lines) <= most:
        return lines
    last = lines[most - 1]
    while last and text_width(f"{last}…") > width:
        last = last[:-1]
    return [*lines[: most - 1], f"{last}…"]
