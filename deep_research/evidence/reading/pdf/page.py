"""Describes what is printed on a page, in points from the top left corner of its upright text."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Script = Literal["", "raised", "lowered", "mark"]


class Box(NamedTuple):
    x0: float
    top: float
    x1: float
    bottom: float

    def holds(self, x: float, y: float) -> bool:
        return self.x0 <= x <= self.x1 and self.top <= y <= self.bottom

    @property
    def width(self) -> float:
        return self.x1 - self.x0

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def level(self) -> float:
        """This is the y of the box's middle."""
        return (self.top + self.bottom) / 2

    def meets(self, other: "Box") -> bool:
        across = self.x0 <= other.x1 and other.x0 <= self.x1
        return across and self.top <= other.bottom and other.top <= self.bottom

    def grown(self, margin: float) -> "Box":
        return Box(self.x0 - margin, self.top - margin, self.x1 + margin, self.bottom + margin)


class Shape(NamedTuple):
    """A shape is something that a chart may be drawn with.

    A block is a filled rectangle, a slice is any other filled shape, and a trace is a line that
    joins values.
    """

    kind: Literal["block", "slice", "trace"]
    box: Box


class PdfRule(NamedTuple):
    """A rule is a straight line. `at` is its y if it is horizontal, and its x if it is vertical."""

    at: float
    start: float
    end: float


@dataclass(slots=True)
class Word:
    """A word is a run of characters that touch and look alike. In prose it may be a whole phrase."""

    text: str
    x0: float
    x1: float
    base: float
    size: float
    bold: bool = False
    spaced: bool = False
    """This is true if the file has a space before the word."""
    script: Script = ""
    """A `mark` refers to a footnote that was found."""
    starts_note: bool = False

    @property
    def middle(self) -> tuple[float, float]:
        return (self.x0 + self.x1) / 2, self.base - 0.3 * self.size


@dataclass(slots=True)
class PdfPage:
    number: int
    height: float
    words: list[Word] = field(default_factory=list)
    """The words are in the order of drawing."""
    horizontal: list[PdfRule] = field(default_factory=list)
    vertical: list[PdfRule] = field(default_factory=list)
    sideways: bool = False
    """This is true if these are only the words that run another way than most of the page."""
    has_body: bool = False
    """This is true if there are words outside the margins."""
    shapes: list[Shape] = field(default_factory=list)


def around(boxes: Iterable[Box]) -> Box:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return Box(min(lefts), min(tops), max(rights), max(bottoms))


def merged(rules: list[PdfRule], slack: float = 2) -> list[PdfRule]:
    """Return the rules in order, joining any that was drawn in pieces or doubled."""
    level, levelled = float("-inf"), []
    for rule in sorted(rules):
        level = rule.at if rule.at - level > slack else level
        levelled.append(rule._replace(at=level))
    whole: list[PdfRule] = []
    for rule in sorted(levelled):
        if whole and whole[-1].at == rule.at and rule.start <= whole[-1].end + slack:
            whole[-1] = whole[-1]._replace(end=max(rule.end, whole[-1].end))
        else:
            whole.append(rule)
    return whole
