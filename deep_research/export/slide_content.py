"""Defines what a slide holds, and makes its points from a report's paragraphs and lists."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from deep_research.export.layout import (
    ChartFigure,
    CodeBlock,
    HeadingBlock,
    Inline,
    LayoutBlock,
    ListBlock,
    ParagraphBlock,
    QuoteBlock,
    StyledText,
    TableBlock,
)
from deep_research.export.slide_tables import SlideTable
from deep_research.export.slide_text import Line, Ruler, in_bold

INDENT = 26
GAP = 12
"""This is the space between text and a table or chart."""
SHARE_BESIDE_CHART = 0.34
TEXT, DETAIL, SMALL = 18, 16, 13
"""These are sizes of type."""
_DEEPEST = 4


@dataclass(frozen=True)
class Room:
    """This is what a deck's layout leaves for a slide's content and its title."""

    width: float
    height: float
    title_width: float
    title_height: float
    ruler: Ruler
    title_ruler: Ruler

    @property
    def beside_chart(self) -> "Room":
        return replace(self, width=self.width * SHARE_BESIDE_CHART - GAP)


@dataclass(frozen=True)
class Point:
    """A point is one paragraph on a slide, which is usually one sentence of the report."""

    line: Line
    level: int = 0
    marker: str | int = "•"
    """This is a bullet, an item's number, or "" for neither."""
    size: float = TEXT

    @property
    def indent(self) -> float:
        return INDENT * (self.level + (self.marker != ""))

    @property
    def space_above(self) -> float:
        return self.size * (0.35 if self.level and self.marker else 0.65)

    def height(self, ruler: Ruler, width: float) -> float:
        return self.space_above + ruler.height(self.line, width - self.indent, self.size)


@dataclass
class Slide:
    title: Line
    headings: Line
    """These are the headings that the slide comes under, and that are not its title."""
    content: list[Point | SlideTable] = field(default_factory=list)
    figure: ChartFigure | None = None
    """A chart has the slide's points beside it."""
    goes_on: bool = False
    """This is true if the slide holds what the one before it had no room for."""

    @property
    def inlines(self) -> list[Inline]:
        lines = [self.headings, self.title, self.figure.note if self.figure else []]
        for item in self.content:
            if isinstance(item, Point):
                lines.append(item.line)
            else:
                lines += [cell for row in item.rows for cell in row]
        return [inline for line in lines for inline in line]


def points_of(block: LayoutBlock, level: int) -> Iterator[list[Point] | TableBlock]:
    """Yield a block's tables, and its points in groups that should share a slide."""
    level = min(level, _DEEPEST)
    size = DETAIL if level else TEXT
    match block:
        case ParagraphBlock(line, centred=True):
            yield [Point(line, level + 2, "", size)]
        case ParagraphBlock():
            yield sentence_points(block.sentences, level, "–" if level else "•")
        case HeadingBlock(_, line):
            yield [Point(in_bold(line), level, "", size)]
        case CodeBlock(text):
            yield [Point([StyledText(text.expandtabs(4), code=True)], level, "", SMALL)]
        case QuoteBlock(blocks):
            for inner in blocks:
                if isinstance(inner, ParagraphBlock):
                    yield [Point(_in_italics(inner.line), level + 1, "", size)]
                else:
                    yield from points_of(inner, level + 1)
        case ListBlock(start, entries):
            for n, entry in enumerate(entries):
                if entry and isinstance(entry[0], ParagraphBlock):
                    marker = ("–" if level else "•") if start is None else start + n
                    yield sentence_points(entry[0].sentences, level, marker)
                    entry = entry[1:]
                for inner in entry:
                    yield from points_of(inner, level + 1)
        case TableBlock():
            yield block


def sentence_points(sentences: Sequence[Line], level: int, marker: str | int) -> list[Point]:
    """Make a point of a paragraph's first sentence, and set the others under it."""
    first = Point(sentences[0], level, marker, DETAIL if level else TEXT)
    return [first, *(Point(line, level + 1, "–", DETAIL) for line in sentences[1:])]


def _in_italics(line: Line) -> Line:
    return [replace(part, italic=True) if isinstance(part, StyledText) else part for part in line]
