"""Reads the slides of a PowerPoint file, each with its title first and its speaker's notes last."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from xml.etree.ElementTree import Element

from deep_research.errors import UnreadableError
from deep_research.evidence.document import Block, Picture
from deep_research.evidence.reading.archive import Archive
from deep_research.evidence.reading.column_names import with_column_names
from deep_research.evidence.reading.content import Content, grid, line
from deep_research.evidence.reading.office.charts_and_diagrams import graphic_blocks
from deep_research.evidence.reading.office.package import (
    NOTHING,
    TRUE,
    Package,
    PackagePart,
    child,
    integer,
)
from deep_research.evidence.reading.office.pasted_pictures import pasted_picture
from deep_research.evidence.reading.office.shape_text import text_blocks
from deep_research.evidence.reading.office.text_runs import web_links
from deep_research.evidence.text import count_tokens
from deep_research.messages import Message

TITLES = ("title", "ctrTitle")
MARGINS = ("sldNum", "dt", "ftr", "hdr", "sldImg")
TITLE_TOKENS = 40


@dataclass(frozen=True)
class _Shape:
    blocks: list[Block]
    extents: tuple[tuple[int, int], ...]
    """These say where the shape starts and ends, first down the slide and then across it."""


def read_pptx(archive: Archive) -> Content:
    package = Package(archive)
    main = package.main("ppt/presentation.xml")
    if main.root.tag != "presentation":
        raise UnreadableError(Message("unreadable_archive"))
    blocks: list[Block] = []
    hidden, blank = [], []
    scans: list[Picture] = []
    figures: list[Picture] = []
    lost = 0
    for number, entry in enumerate(main.root.findall("sldIdLst/sldId"), 1):
        slide = _Slide(main.target(entry.get("r:id")))
        if slide.part.root.get("show") in ("0", "false"):
            hidden.append(number)
            continue
        found = slide.blocks()
        (figures if found else scans).extend(replace(p, page=number) for p in slide.pictures)
        has_lost = slide.part.root is NOTHING or slide.part.root.find(".//pic") is not None
        if has_lost and not found and not slide.pictures:
            blank.append(number)
        blocks += (replace(block, page=number) for block in (*found, *slide.notes()))
        lost += slide.lost
    unread = []
    if hidden:
        unread.append(Message("unread_hidden_slides", slides=tuple(hidden)))
    if blank:
        unread.append(Message("unread_textless_slides", slides=tuple(blank)))
    if lost:
        unread.append(Message("unread_embedded", count=lost))
    content = Content(blocks, page_kind="slide", unread=tuple(unread))
    return package.described(replace(content, scans=tuple(scans), figures=tuple(figures)))


class _Slide:
    def __init__(self, part: PackagePart) -> None:
        self.part, self.lost = part, 0
        self.pictures: list[Picture] = []
        layout = part.related("slideLayout")
        self._layout, self._master = layout.root, layout.related("slideMaster").root

    def blocks(self) -> list[Block]:
        found = self._group(child(self.part.root, "cSld/spTree"))
        found.sort(key=lambda block: block.kind != "heading")
        # Many slides have a plain text box for a title.
        top = found[0] if len(found) > 1 else Block("note")
        if top.kind == "paragraph" and count_tokens(top.text) <= TITLE_TOKENS:
            found[0] = replace(top, kind="heading", level=2)
        return found

    def notes(self) -> Iterator[Block]:
        part = self.part.related("notesSlide")
        for shape in part.root.iter("sp"):
            if _placeholder(shape).get("type") not in MARGINS:
                yield from (
                    replace(b, kind="note") for b in text_blocks(child(shape, "txBody"), part)
                )

    def _group(self, group: Element) -> list[Block]:
        shapes = []
        for element in group:
            hidden = child(element, "*/cNvPr").get("hidden") in TRUE
            if hidden or _placeholder(element).get("type") in MARGINS:
                continue
            models = self._models(element)
            if blocks := self._shape(element, models):
                shapes.append(_Shape(blocks, _extents([element, *models])))
        return [block for shape in _in_reading_order(shapes) for block in shape.blocks]

    def _shape(self, shape: Element, models: Sequence[Element]) -> list[Block]:
        if shape.tag == "grpSp":
            return self._group(shape)
        if shape.tag == "pic" and (picture := pasted_picture(shape, self.part)):
            self.pictures.append(picture)
        if shape.tag == "graphicFrame":
            return self._graphic(child(shape, "graphic/graphicData/*"))
        kind = _placeholder(shape).get("type")
        styles = [child(model, "txBody/lstStyle") for model in models]
        if models:
            name = "titleStyle" if kind in TITLES else "bodyStyle"
            styles.append(child(self._master, f"txStyles/{name}"))
        blocks = list(text_blocks(child(shape, "txBody"), self.part, styles))
        if not blocks or kind not in TITLES:
            return blocks
        title = line(" ".join(block.text for block in blocks))
        return [Block("heading", title, 1 if kind == "ctrTitle" else 2, links=blocks[0].links)]

    def _graphic(self, graphic: Element) -> list[Block]:
        if graphic.tag == "tbl":
            return _table(graphic, self.part)
        blocks = graphic_blocks(graphic, self.part) if graphic.tag in ("chart", "relIds") else []
        if not blocks:
            self.lost += 1
        return blocks

    def _models(self, shape: Element) -> list[Element]:
        """Return the layout's and master's shapes that give a placeholder its place and style."""
        if (own := _placeholder(shape)) is NOTHING:
            return []
        on_master = "title" if own.get("type") in TITLES else "body"
        wanted = ((self._layout, "idx", own.get("idx")), (self._master, "type", on_master))
        return [
            model
            for root, name, key in wanted
            for model in root.iter("sp")
            if (other := _placeholder(model)) is not NOTHING and other.get(name) == key
        ]


def _placeholder(shape: Element) -> Element:
    return child(shape, "*/nvPr/ph")


def _extents(shapes: Sequence[Element]) -> tuple[tuple[int, int], ...]:
    frames = (frame for shape in shapes for p in ("xfrm", "*/xfrm") for frame in shape.findall(p))
    frame = next(frames, NOTHING)
    starts = (integer(child(frame, "off").get(axis)) for axis in "yx")
    sizes = (integer(child(frame, "ext").get(f"c{axis}")) for axis in "yx")
    # Boxes are drawn larger than their text, and so overlap a little.
    return tuple(
        (a + size // 20, a + size - size // 20) for a, size in zip(starts, sizes, strict=True)
    )


def _in_reading_order(shapes: list[_Shape]) -> list[_Shape]:
    """Order the shapes by cutting at the widest gap again and again.

    That keeps a label with what stands nearest to it.
    """
    ordered: list[_Shape] = []
    pending = [shapes]
    while pending:
        part = pending.pop()
        _, before, after = max(_cuts(part), key=lambda cut: cut[0], default=(0, [], []))
        if before:
            pending += [after, before]
        else:
            ordered += sorted(part, key=lambda shape: [start for start, _ in shape.extents])
    return ordered


def _cuts(shapes: list[_Shape]) -> Iterator[tuple[int, list[_Shape], list[_Shape]]]:
    if not shapes:
        return
    for axis in (0, 1):
        in_line = sorted(shapes, key=lambda shape: shape.extents[axis])
        reach = in_line[0].extents[axis][1]
        for n, shape in enumerate(in_line[1:], 1):
            start, end = shape.extents[axis]
            if start > reach:
                yield start - reach, in_line[:n], in_line[n:]
            reach = max(reach, end)


def _table(table: Element, part: PackagePart) -> list[Block]:
    rows: list[list[str]] = []
    links: list[str] = []
    for row in table.findall("tr"):
        texts: list[str] = []
        for column, cell in enumerate(row.findall("tc")):
            if cell.get("hMerge") in TRUE and texts:
                texts.append(texts[-1])
            elif cell.get("vMerge") in TRUE and rows and column < len(rows[-1]):
                texts.append(rows[-1][column])
            else:
                blocks = list(text_blocks(child(cell, "txBody"), part))
                texts.append(" ".join(block.text for block in blocks))
                links += (link for block in blocks for link in block.links)
        rows.append(texts)
    # `firstRow` is on in every new table, so it doesn't tell how many rows the header has.
    block = Block("table", rows=grid(rows), links=web_links(links))
    return [with_column_names(block)] if block.rows else []
