"""Shares a report's sentences, tables and charts among slides, so that each makes one point."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest

from deep_research.export.layout import (
    ChartFigure,
    HeadingBlock,
    Layout,
    LayoutBlock,
    ListBlock,
    ParagraphBlock,
    StyledText,
    TableBlock,
    with_omissions,
)
from deep_research.export.printed_tables import citations_by_row, printed
from deep_research.export.references import ReferenceEntry
from deep_research.export.slide_content import (
    GAP,
    SMALL,
    Point,
    Room,
    Slide,
    points_of,
    sentence_points,
)
from deep_research.export.slide_sizes import evened_out
from deep_research.export.slide_tables import table_parts
from deep_research.export.slide_text import Line, UnshownCitation, flags_in, in_bold, words_of
from deep_research.messages import Message

SMALLEST_TITLE = 20


def plan_slides(layout: Layout, room: Room) -> list[Slide]:
    """Return every slide after the cover. Nothing is left out: what doesn't fit goes on the next."""
    return evened_out(_Planner(layout, room).plan(), room)


def reference_text(entry: ReferenceEntry) -> str:
    return f"[{entry.number}] {entry.on_one_line(' · ')}"


class _Planner:
    def __init__(self, layout: Layout, room: Room) -> None:
        self._layout = layout
        self._room = room
        self._slides: list[Slide] = []
        self._headings: dict[int, Line] = {}
        self._title: Line = []
        self._used = 0.0
        self._continued = StyledText(Message("label_continued").worded(layout.language))
        self._appendix: list[TableBlock] = []

    def plan(self) -> list[Slide]:
        layout = self._layout
        self._opening()
        for section in layout.sections:
            self._heading(2, [StyledText(section.title)])
            for block, following in zip_longest(section.blocks, section.blocks[1:]):
                self._block(block, following)
        for table in self._appendix:
            name = Message("label_chart_data", caption=table.caption).worded(layout.language)
            self._heading(2, [StyledText(name)])
            self._table(replace(table, named=False))
        if layout.references:
            self._heading(2, [StyledText(layout.labels.references)])
        for entry in layout.references:
            self._add([Point([StyledText(reference_text(entry))], marker="", size=SMALL)])
        return self._slides

    def _opening(self) -> None:
        layout = self._layout
        has_contents = len(layout.sections) > 2
        if has_contents or layout.notes:
            self._heading(2, [StyledText(layout.labels.contents if has_contents else layout.title)])
        for section in layout.sections if has_contents else ():
            self._add([Point([StyledText(section.title)], marker="")])
        for n, note in enumerate(layout.notes):
            gap = "\n" if has_contents and not n else ""
            self._add([Point([StyledText(gap + note)], marker="", size=SMALL)])

    def _block(self, block: LayoutBlock, following: LayoutBlock | None) -> None:
        match block:
            case HeadingBlock(level, line):
                self._heading(level, line)
            case ParagraphBlock(centred=False):
                self._paragraph(block, isinstance(following, ListBlock | TableBlock))
            case _:
                last = self._slides[-1].content[-1:]
                is_announced = any(isinstance(p, Point) and _announces(p.line) for p in last)
                for part in points_of(block, 1 if is_announced else 0):
                    if isinstance(part, TableBlock):
                        self._exhibits(part)
                    else:
                        self._add(part)

    def _heading(self, level: int, line: Line) -> None:
        above = {each: text for each, text in self._headings.items() if each < level}
        if above and above == self._headings and self._is_bare():
            self._slides.pop()  # The next slide shows that heading over its title.
        self._headings = above | {level: line}
        self._begin(line)

    def _paragraph(self, paragraph: ParagraphBlock, leads_on: bool) -> None:
        """Add a paragraph. If it opens with a sentence in bold, that is the title of a new slide."""
        first, *rest = paragraph.sentences
        points = sentence_points(paragraph.sentences, 0, "•")
        is_lead = _is_bold(first) and not _announces(first) and (rest or leads_on)
        if is_lead and self._fits_as_title(first):
            if self._is_bare():
                self._slides.pop()
            self._begin(_without_full_stop(first))
            points = [Point(sentence) for sentence in rest]
        elif self._used and not self._fits(points):
            # Another paragraph makes another point than the sentence that is the title now.
            self._title = self._headings[max(self._headings)]
        if leads_on and points and _announces(points[-1].line):
            points[-1] = Point(points[-1].line)
        self._add(points)

    def _exhibits(self, table: TableBlock) -> None:
        for figure in table.figures:
            beside = self._room.beside_chart.width
            slide = self._slides[-1]
            points = [p for p in slide.content if isinstance(p, Point)]
            has_others = slide.figure or len(points) < len(slide.content)
            if has_others or self._height(points, beside) > self._room.height:
                self._go_on()
            self._slides[-1].figure = _noted(figure, table, self._layout.language)
            self._used = self._room.height
        if _is_all_drawn(table):
            self._appendix.append(table)
        else:
            self._table(table)

    def _table(self, table: TableBlock) -> None:
        table, room = _as_shown(table), self._room
        caption, note = [], []
        if table.named:
            caption = [Point([StyledText(table.caption, bold=True)], marker="", size=SMALL)]
        if table.sources:
            cited = self._layout.labels.table_source + words_of(table.sources)
            note = [Point([StyledText(cited)], marker="", size=SMALL)]
        besides = min(self._height(caption + note, room.width), room.height / 2) + GAP
        left = room.height - self._used - besides
        parts = table_parts(table, room.ruler, room.width, left) if left > room.height / 3 else []
        if len(parts) != 1:
            parts = table_parts(table, room.ruler, room.width, room.height - besides)
        if self._used and self._used + besides + parts[0].height > room.height:
            self._go_on_with_lead(needed=besides + parts[0].height)
        self._add(caption)
        for n, part in enumerate(parts):
            if n or (self._used and self._used + GAP + part.height > room.height):
                self._go_on()
            self._slides[-1].content.append(part)
            self._used += GAP + part.height
            self._add(note)

    def _add(self, points: Sequence[Point]) -> None:
        """Add points that belong together, and part them only if one slide can't hold them."""
        room = self._room
        if points and self._used > room.height / 3 and not self._fits(points):
            self._go_on_with_lead()
        for point in points:
            width, height = room.width - point.indent, room.height - point.space_above
            for n, line in enumerate(room.ruler.cut(point.line, width, point.size, height)):
                part = replace(point, line=line, marker="" if n else point.marker)
                if self._used and not self._fits([part]):
                    self._go_on()
                self._slides[-1].content.append(part)
                self._used += part.height(room.ruler, room.width)

    def _begin(self, title: Line) -> None:
        """Begin a slide. A heading that is too long for a title is given whole under its start."""
        self._title = title
        if self._fits_as_title(title):
            self._new_slide(title, but_for=title)
            return
        room = self._room
        start = room.title_ruler.wrap(in_bold(title), room.title_width * 0.7, SMALLEST_TITLE)[0]
        self._title = [*start, StyledText("…"), *flags_in(title)]
        self._headings = {n: self._title if h is title else h for n, h in self._headings.items()}
        self._new_slide(self._title, but_for=self._title)
        self._add([Point(title, marker="")])

    def _go_on(self) -> None:
        self._new_slide([*self._title, self._continued], but_for=self._title)
        self._slides[-1].goes_on = True

    def _go_on_with_lead(self, needed: float = 0) -> None:
        """Take along a last line that announces what follows, if the `needed` height is left."""
        content = self._slides[-1].content
        self._go_on()
        last = content[-1] if content[1:] else None
        if isinstance(last, Point) and _announces(last.line):
            height = self._height([last], self._room.width)
            if height + needed <= self._room.height:
                self._slides[-1].content.append(content.pop())
                self._used = height

    def _new_slide(self, title: Line, but_for: Line) -> None:
        headings: Line = []
        for heading in self._headings.values():
            if heading is not but_for:
                headings += [StyledText("  ›  "), *heading] if headings else heading
        self._slides.append(Slide(in_bold(title, False), headings))
        self._used = 0

    def _is_bare(self) -> bool:
        """Tell whether the last slide has nothing but a heading."""
        return not self._used and any(self._title is line for line in self._headings.values())

    def _fits(self, points: Sequence[Point]) -> bool:
        return self._used + self._height(points, self._room.width) <= self._room.height

    def _height(self, points: Sequence[Point], width: float) -> float:
        return sum(point.height(self._room.ruler, width) for point in points)

    def _fits_as_title(self, line: Line) -> bool:
        room, longest = self._room, in_bold([*line, self._continued])
        return (
            room.title_ruler.height(longest, room.title_width, SMALLEST_TITLE) <= room.title_height
        )


def _as_shown(table: TableBlock) -> TableBlock:
    shown = printed(table)
    if not table.sources:
        return shown
    rows = [
        [*row[:-1], [*row[-1], *(UnshownCitation(**vars(citation)) for citation in cited)]]
        for row, cited in zip(shown.rows[1:], citations_by_row(table), strict=True)
    ]
    return replace(shown, rows=[shown.rows[0], *rows])


def _is_all_drawn(table: TableBlock) -> bool:
    """Tell whether a table's charts show all of it, so that it can wait for the end of the deck."""
    series = [each for figure in table.figures for each in figure.chart.series]
    drawn = sum(value is not None for each in series for value in each.values)
    filled = sum(bool(words_of(cell)) for row in table.rows[1:] for cell in row[1:])
    return 0 < filled <= drawn and not _has_flags(table)


def _has_flags(table: TableBlock) -> bool:
    return any(flags_in(cell) for row in table.rows for cell in row)


def _noted(figure: ChartFigure, table: TableBlock, language: str) -> ChartFigure:
    """Reword a chart's note, since on slides its table is not above it."""
    origin = Message("label_slide_chart_partly" if _has_flags(table) else "label_slide_chart")
    said = with_omissions(origin, figure.chart).worded(language)
    return replace(figure, note=[StyledText(said), *figure.note[1:]])


def _is_bold(line: Line) -> bool:
    texts = [part for part in line if isinstance(part, StyledText)]
    words = [part for part in texts if any(map(str.isalnum, part.text))]
    return bool(words) and all(part.bold for part in words)


def _announces(line: Line) -> bool:
    return words_of(line).rstrip().endswith((":", "："))


def _without_full_stop(line: Line) -> Line:
    last = line[-1:]
    if last and isinstance(last[0], StyledText):
        return [*line[:-1], replace(last[0], text=last[0].text.rstrip(".。"))]
    return line
