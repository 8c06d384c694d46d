"""Reads from a deck's layouts which ones to use, where text goes on them and how it looks."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from pptx.enum.shapes import PP_PLACEHOLDER as KIND

from deep_research.errors import InputError
from deep_research.export.slide_content import Room
from deep_research.export.slide_text import Ruler
from deep_research.messages import Message

_TITLES = (KIND.TITLE, KIND.CENTER_TITLE)
_BODIES = (KIND.OBJECT, KIND.BODY, KIND.SUBTITLE)
_HEADINGS_HEIGHT, _SOURCES_HEIGHT = 18, 28
_WIDE_FONT, _CAPITALS = 1.14, 1.25
_LEAST_WIDTH, _LEAST_HEIGHT = 360, 200


@dataclass(frozen=True)
class Box:
    """This is a rectangle, in points on a slide that is 540 high."""

    left: float
    top: float
    width: float
    height: float

    @property
    def bottom(self) -> float:
        return self.top + self.height


@dataclass(frozen=True)
class Placeholder:
    index: int | None
    """This is its place among a new slide's shapes. If it is None, a text box stands in."""
    box: Box
    """This is the room inside its margins."""
    size: float
    ruler: Ruler


@dataclass(frozen=True)
class Design:
    unit: float
    """This is the length of a `Box`'s point in the file's own unit."""
    cover: Any
    cover_title: Placeholder
    subtitle: Placeholder
    layout: Any
    title: Placeholder
    body: Placeholder
    headings: Box
    sources: Box
    footers: list[Any]
    looks: list[Any]
    """These elements give the body's colour and fonts to text that is in no placeholder."""

    @property
    def room(self) -> Room:
        body, title = self.body, self.title
        sizes = (body.box.width, body.box.height, title.box.width, title.box.height)
        return Room(*sizes, body.ruler, title.ruler)


def design_of(deck: Any, examples: Sequence[Any] | None) -> Design:
    """Read a deck's design. `examples` are the slides of a user's deck, or None if it is ours."""
    is_ours = examples is None
    unit = min(deck.slide_height / 540, deck.slide_width / 720)
    stretch = 1 if is_ours else _WIDE_FONT
    page = Box(0, 0, deck.slide_width / unit, deck.slide_height / unit)
    layouts = [layout for master in deck.slide_masters for layout in master.slide_layouts]
    titled = [layout for layout in layouts if _shapes(layout, _TITLES)]
    # Of several masters, the first slide shows the cover's, and the others that of the rest.
    masters = [slide.slide_layout.slide_master.part for slide in examples or ()]
    uses = Counter(masters[1:] or masters)
    for layout in sorted(titled, key=lambda each: _fitness(each, deck, uses), reverse=True):
        title, body = _title_and_body(layout, page, unit, stretch)
        if body.box.width >= _LEAST_WIDTH and body.box.height >= _LEAST_HEIGHT:
            break
    else:
        raise InputError(Message("export_deck_without_layout"))
    covers = filter(_is_cover, titled)
    cover = max(covers, key=lambda each: each.slide_master.part in masters[:1], default=layout)
    footers = _footers(layout, examples or ())
    whole = _above(body.box, footers, unit)
    # Only in our own design is the space above the title known to be free.
    taken = 0 if is_ours else _HEADINGS_HEIGHT
    headings_top = title.box.top - _HEADINGS_HEIGHT if is_ours else whole.top
    content = replace(whole, top=whole.top + taken, height=whole.height - taken - _SOURCES_HEIGHT)
    return Design(
        unit,
        cover,
        *_title_and_body(cover, page, unit, stretch),
        layout=layout,
        title=title,
        body=replace(body, box=content, ruler=Ruler(stretch)),
        headings=replace(whole, top=headings_top, height=_HEADINGS_HEIGHT),
        sources=replace(whole, top=content.bottom, height=_SOURCES_HEIGHT),
        footers=[shape.element for shape in footers],
        looks=[
            found
            for shape in _shapes(layout, _BODIES)[:1]
            for name in ("solidFill", "latin", "ea")
            if (found := _style(shape, layout, f"a:defRPr/a:{name}")) is not None
        ],
    )


def _shapes(layout: Any, kinds: tuple[KIND, ...]) -> list[Any]:
    """Return a layout's placeholders of these kinds, the largest first."""
    found = [s for s in layout.placeholders if s.placeholder_format.type in kinds]
    placed = [shape for shape in found if shape.width and shape.height]
    return sorted(placed, key=lambda shape: -shape.width * shape.height)


def _footers(layout: Any, examples: Sequence[Any]) -> list[Any]:
    """Return the slide's number, and the footer if the deck shows one. Else its text is a prompt."""
    is_shown = layout.slide_master.element.xpath("p:hf[not(@ftr='0')]") or any(
        slide.element.xpath(".//p:ph[@type='ftr']") for slide in examples
    )
    kinds = (KIND.SLIDE_NUMBER, KIND.FOOTER) if is_shown else (KIND.SLIDE_NUMBER,)
    return [shape for shape in _shapes(layout, kinds) if shape.text_frame.text.strip()]


def _above(box: Box, footers: Sequence[Any], unit: float) -> Box:
    """Shorten a box that reaches down into the footer."""
    tops = [
        shape.top / unit
        for shape in footers
        if shape.left / unit < box.left + box.width and shape.top / unit > box.top + _LEAST_HEIGHT
    ]
    return replace(box, height=min([box.bottom, *tops]) - box.top)


def _is_cover(layout: Any) -> bool:
    kinds = (KIND.CENTER_TITLE, KIND.SUBTITLE)
    return layout.element.get("type") == "title" or bool(_shapes(layout, kinds))


def _fitness(layout: Any, deck: Any, uses: Counter[Any]) -> tuple[int, ...]:
    """Rank a layout by how like `Title and Content` it is. Its name may be in any language."""
    bodies = _shapes(layout, _BODIES)
    area = bodies[0].width * bodies[0].height if bodies else 0
    is_roomy = area > deck.slide_width * deck.slide_height / 3
    is_usual = layout.element.get("type") in ("obj", "tx")
    return (
        is_roomy,
        not _is_cover(layout),
        uses[layout.slide_master.part],
        is_usual,
        -len(bodies),
        area,
    )


def _title_and_body(
    layout: Any, page: Box, unit: float, stretch: float
) -> tuple[Placeholder, Placeholder]:
    title = _placeholder(_shapes(layout, _TITLES)[0], layout, unit, stretch)
    bodies = _shapes(layout, (KIND.SUBTITLE,)) or _shapes(layout, _BODIES)
    if bodies:
        return title, _placeholder(bodies[0], layout, unit, stretch)
    top = title.box.bottom + 12
    below = replace(title.box, top=top, height=max(page.height * 0.9 - top, 24))
    return title, Placeholder(None, below, 18, Ruler(stretch))


def _placeholder(shape: Any, layout: Any, unit: float, stretch: float) -> Placeholder:
    left, top, right, bottom = (
        int(_inherited(shape, layout, f"p:txBody/a:bodyPr/@{side}Ins") or usual)
        for side, usual in (("l", 91440), ("t", 45720), ("r", 91440), ("b", 45720))
    )
    outline = (
        shape.left + left,
        shape.top + top,
        shape.width - left - right,
        shape.height - top - bottom,
    )
    size = int(_style(shape, layout, "a:defRPr/@sz") or 1800) * 127 / unit
    if _style(shape, layout, "a:defRPr/@cap") in ("all", "small"):
        stretch *= _CAPITALS
    spacing = str(_style(shape, layout, "a:lnSpc/a:spcPct/@val") or 100_000)
    share = float(spacing[:-1]) / 100 if spacing.endswith("%") else int(spacing) / 100_000
    box = Box(*(length / unit for length in outline))
    # A placeholder's own index won't do, since LibreOffice gives several the same.
    index = [each.element for each in layout.iter_cloneable_placeholders()].index(shape.element)
    return Placeholder(index, box, size, Ruler(stretch, share))


def _inherited(shape: Any, layout: Any, path: str) -> Any:
    """Return what a layout's placeholder has at this path, or else what the master's has."""
    kinds = _TITLES if shape.placeholder_format.type in _TITLES else _BODIES
    owners = (shape, *_shapes(layout.slide_master, kinds)[:1])
    return next((found for owner in owners for found in owner.element.xpath(path)), None)


def _style(shape: Any, layout: Any, path: str) -> Any:
    """Return a property of a placeholder's first level of text, wherever that is set."""
    found = _inherited(shape, layout, f"p:txBody/a:lstStyle/a:lvl1pPr/{path}")
    if found is not None:
        return found
    style = "titleStyle" if shape.placeholder_format.type in _TITLES else "bodyStyle"
    return next(iter(layout.slide_master.element.xpath(f".//p:{style}/a:lvl1pPr/{path}")), None)
