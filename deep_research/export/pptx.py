"""Writes a report as PowerPoint slides, whose text, tables and charts can all be edited."""

import io
import re
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from datetime import UTC, datetime
from itertools import groupby
from typing import Any

from pptx.enum.text import MSO_ANCHOR, MSO_AUTO_SIZE
from pptx.opc.constants import CONTENT_TYPE
from pptx.opc.constants import RELATIONSHIP_TYPE as RELATION
from pptx.opc.packuri import PackURI
from pptx.oxml import parse_xml
from pptx.oxml.ns import nsdecls
from pptx.oxml.slide import CT_NotesSlide
from pptx.parts.slide import NotesSlidePart

from deep_research.core.records import Report, SavedPassage
from deep_research.evidence.text import clean
from deep_research.export.layout import ChartFigure, Layout, StyledText, lay_out
from deep_research.export.line_starts import NEVER_FIRST, NEVER_LAST
from deep_research.export.options import ExportOptions
from deep_research.export.pptx_chart import add_chart
from deep_research.export.pptx_design import Box, Placeholder
from deep_research.export.pptx_formulas import offer_equations
from deep_research.export.pptx_template import empty_deck
from deep_research.export.pptx_text import TextWriter
from deep_research.export.slide_content import GAP, SHARE_BESIDE_CHART, Point, Slide
from deep_research.export.slide_notes import notes_of, source_lines
from deep_research.export.slide_tables import SlideTable
from deep_research.export.slide_text import Line, Ruler, in_bold
from deep_research.export.slides import plan_slides

_MAX_PROPERTY = 255
_HEADINGS, _CAPTION, _CHART, _SOURCES, _SMALLEST = 12, 15, 13, 10, 4


def render_pptx(
    report: Report, passages: Mapping[int, SavedPassage], options: ExportOptions
) -> bytes:
    return _Writer(lay_out(report, passages, options), passages, options).write()


class _Writer:
    def __init__(
        self, layout: Layout, passages: Mapping[int, SavedPassage], options: ExportOptions
    ) -> None:
        self._layout = layout
        self._passages = passages
        self._options = options
        self._deck, self._design = empty_deck(layout, options.template)
        self._text = TextWriter(self._design, _language_tag(layout))
        self._ruler = self._design.body.ruler

    def write(self) -> bytes:
        self._set_up_file()
        self._cover()
        for slide in plan_slides(self._layout, self._design.room):
            self._slide(slide)
        file = io.BytesIO()
        self._deck.save(file)
        return file.getvalue()

    def _set_up_file(self) -> None:
        deck = self._deck
        properties = deck.core_properties
        properties.title = self._layout.title[:_MAX_PROPERTY]
        properties.last_modified_by = ""
        properties.created = properties.modified = datetime.now(UTC)
        deck.element.get_or_add_sldIdLst()
        # The library adds the master of the notes, but doesn't list it as the standard asks.
        key = deck.part.relate_to(deck.part.notes_master_part, RELATION.NOTES_MASTER)
        entry = f'<p:notesMasterId r:id="{key}"/>'
        listed = parse_xml(f"<p:notesMasterIdLst {nsdecls('p', 'r')}>{entry}</p:notesMasterIdLst>")
        deck.element.sldIdLst.addprevious(listed)
        if self._text.is_east_asian:
            self._set_line_starts()

    def _set_line_starts(self) -> None:
        deck = self._deck.element
        deck.set("strictFirstAndLastChars", "0")  # Otherwise PowerPoint keeps to its own lists.
        deck.remove_all("p:kinsoku")
        rule = parse_xml(f"<p:kinsoku {nsdecls('p')}/>")
        rule.set("lang", _language_tag(self._layout))
        rule.set("invalStChars", NEVER_FIRST)
        rule.set("invalEndChars", NEVER_LAST)
        deck.insert_element_before(rule, "p:defaultTextStyle", "p:modifyVerifier", "p:extLst")

    def _cover(self) -> None:
        layout, design = self._layout, self._design
        page = self._deck.slides.add_slide(design.cover)
        self._fill(page, design.cover_title, [StyledText(layout.title)])
        lines = [f"{line.label} {line.text}".strip() for line in layout.header]
        below = "\n".join(filter(None, [*lines, layout.byline]))
        self._fill(page, design.subtitle, [StyledText(below)])
        _remove_empty_placeholders(page)

    def _slide(self, slide: Slide) -> None:
        design = self._design
        page = self._deck.slides.add_slide(design.layout)
        self._fill(page, design.title, slide.title)
        if slide.headings:
            self._label(page, design.headings, in_bold(slide.headings), _HEADINGS)
        box = design.body.box
        if slide.figure:
            beside = box.width * SHARE_BESIDE_CHART if slide.content else 0
            self._figure(page, slide.figure, replace(box, width=box.width - beside))
            box = replace(box, left=box.left + box.width - beside + GAP, width=beside - GAP)
        self._content(page, slide.content, box)
        self._sources(page, slide)
        _remove_empty_placeholders(page)
        for footer in map(deepcopy, design.footers):
            footer.xpath(".//p:cNvPr")[0].set("id", str(page.shapes._next_shape_id))
            for link in footer.xpath(".//*[@r:id or @r:embed]"):  # These belong to the layout.
                link.getparent().remove(link)
            page.shapes._spTree.insert_element_before(footer, "p:extLst")
        offer_equations(page.shapes._spTree, self._text.formulas)

    def _content(self, page: Any, content: Sequence[Point | SlideTable], box: Box) -> None:
        """Stack runs of points and tables. The first points go in the layout's own placeholder."""
        top, index = box.top, self._design.body.index
        for _, group in groupby(content, type):
            items = list(group)
            points = [item for item in items if isinstance(item, Point)]
            if points:
                height = sum(point.height(self._ruler, box.width) for point in points)
                room = box.bottom - top if points[-1] is content[-1] else height
                # Programs differ on whether a first paragraph has any space above it.
                space = points[0].space_above
                frame = self._frame(page, replace(box, top=top + space, height=room - space), index)
                self._text.points(frame, points, inherits=index is not None)
                top, index = top + height, None
            for table in (item for item in items if isinstance(item, SlideTable)):
                place = self._lengths(replace(box, top=top + GAP, height=table.height))
                shape = page.shapes.add_table(len(table.rows), len(table.widths), *place)
                self._text.table(shape.table, table)
                top += GAP + table.height

    def _figure(self, page: Any, figure: ChartFigure, box: Box) -> None:
        caption = replace(box, top=box.top + GAP, height=_CAPTION * 2.7)
        note = replace(box, top=box.bottom - _SOURCES * 2.7, height=_SOURCES * 2.7)
        self._label(page, caption, [StyledText(figure.caption, bold=True)], _CAPTION)
        self._label(page, note, figure.note, _SOURCES).vertical_anchor = MSO_ANCHOR.BOTTOM
        place = self._lengths(replace(box, top=caption.bottom, height=note.top - caption.bottom))
        add_chart(page, figure, place, self._text.font_size(_CHART), self._design.looks)

    def _sources(self, page: Any, slide: Slide) -> None:
        box = self._design.sources
        for text in source_lines(slide, self._layout):
            line: Line = [StyledText(text)]
            if self._ruler.height(line, box.width, _SOURCES) <= box.height:
                self._label(page, box, line, _SOURCES).vertical_anchor = MSO_ANCHOR.BOTTOM
                break
        if notes := notes_of(slide, self._layout, self._passages, self._options.clean):
            self._new_notes(page).notes_text_frame.text = clean(notes)

    def _new_notes(self, page: Any) -> Any:
        """Add a slide's notes. The library would go through the whole file to name each part."""
        name = PackURI(f"/ppt/notesSlides/notesSlide{len(self._deck.slides)}.xml")
        master = self._deck.part.notes_master_part
        part = NotesSlidePart(
            name, CONTENT_TYPE.PML_NOTES_SLIDE, master.package, CT_NotesSlide.new()
        )
        part.relate_to(master, RELATION.NOTES_MASTER)
        part.relate_to(page.part, RELATION.SLIDE)
        page.part.relate_to(part, RELATION.NOTES_SLIDE)
        part.notes_slide.clone_master_placeholders(master.notes_master)
        return part.notes_slide

    def _fill(self, page: Any, place: Placeholder, line: Line) -> None:
        """Write a title or subtitle where the layout has it, in smaller type if it is long."""
        size = _fitting_size(in_bold(line), place.box, place.size, place.ruler)
        if place.index is None:
            frame = self._frame(page, place.box)
        else:
            frame = page.shapes[place.index].text_frame
            frame.word_wrap, frame.auto_size = True, MSO_AUTO_SIZE.NONE
        self._text.line(frame.paragraphs[0], line, size, inherits=place.index is not None)

    def _label(self, page: Any, box: Box, line: Line, size: float) -> Any:
        frame = self._frame(page, box)
        self._text.line(frame.paragraphs[0], line, _fitting_size(line, box, size, self._ruler))
        return frame

    def _frame(self, page: Any, box: Box, index: int | None = None) -> Any:
        """Return the text frame of a new text box, or of a placeholder that is moved to the box."""
        if index is None:
            shape = page.shapes.add_textbox(*self._lengths(box))
        else:
            shape = page.shapes[index]
            shape.left, shape.top, shape.width, shape.height = self._lengths(box)
        frame = shape.text_frame
        frame.word_wrap, frame.auto_size = True, MSO_AUTO_SIZE.NONE
        frame.vertical_anchor = MSO_ANCHOR.TOP
        frame.margin_left = frame.margin_right = frame.margin_top = frame.margin_bottom = 0
        return frame

    def _lengths(self, box: Box) -> list[int]:
        return [self._text.length(n) for n in (box.left, box.top, box.width, box.height)]


def _fitting_size(line: Line, box: Box, size: float, ruler: Ruler) -> float:
    while size > _SMALLEST and ruler.height(line, box.width, size) > box.height:
        size -= 1
    return size


def _remove_empty_placeholders(page: Any) -> None:
    for shape in list(page.placeholders):
        if not (shape.has_text_frame and shape.text_frame.text):
            shape.element.getparent().remove(shape.element)


def _language_tag(layout: Layout) -> str:
    """Return the language by which PowerPoint checks spelling and breaks lines."""
    if layout.language.lower().startswith("zh"):
        return "zh-TW" if layout.traditional else "zh-CN"
    is_tag = re.fullmatch(r"[a-z]{2,3}(-[A-Za-z]{2,4})?", layout.language)
    return layout.language if is_tag and layout.language != "en" else "en-US"
