"""Adjusts the size of type, so that no slide holds a stray line and none looks empty."""

from collections.abc import Sequence
from dataclasses import replace

from deep_research.export.slide_content import GAP, SMALL, Point, Room, Slide
from deep_research.export.slide_tables import SlideTable

_TIGHTER, _LARGER = 0.875, (1.25, 1.125)
_FULL_ENOUGH = 0.85
_TALLEST_ROWS = 1.4

Content = list[Point | SlideTable]


def evened_out(slides: Sequence[Slide], room: Room) -> list[Slide]:
    even: list[Slide] = []
    for slide in slides:
        is_text = all(isinstance(item, Point) for item in slide.content) and not slide.figure
        if slide.goes_on and is_text:
            both = _scaled([*even[-1].content, *slide.content], _TIGHTER)
            if _height(both, room.beside_chart if even[-1].figure else room) <= room.height:
                even[-1] = replace(even[-1], content=both)
                continue
        even.append(slide)
    # Slides that go on from each other keep one size.
    return [
        slide
        if slide.figure or slide.goes_on or any(after.goes_on for after in even[n + 1 : n + 2])
        else replace(slide, content=_filling(slide.content, room))
        for n, slide in enumerate(even)
    ]


def _filling(content: Content, room: Room) -> Content:
    most = room.height * _FULL_ENOUGH
    tables = sum(item.height for item in content if isinstance(item, SlideTable))
    if tables:
        taller = min(_TALLEST_ROWS, 1 + max(0, most - _height(content, room)) / tables)
        return [
            item
            if isinstance(item, Point)
            else replace(item, heights=[h * taller for h in item.heights])
            for item in content
        ]
    larger = (_scaled(content, scale) for scale in _LARGER)
    return next((each for each in larger if _height(each, room) <= most), content)


def _scaled(content: Content, scale: float) -> Content:
    """Scale the type of the points, apart from those that are small on purpose."""
    return [
        replace(item, size=max(SMALL + 1, item.size * scale))
        if isinstance(item, Point) and item.size > SMALL
        else item
        for item in content
    ]


def _height(content: Content, room: Room) -> float:
    return sum(
        item.height(room.ruler, room.width) if isinstance(item, Point) else GAP + item.height
        for item in content
    )
