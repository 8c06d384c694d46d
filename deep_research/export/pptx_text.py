"""Writes styled text, bullets and tables into the shapes of a slide."""

from collections.abc import Sequence
from copy import deepcopy
from itertools import pairwise
from typing import Any

from pptx.dml.color import RGBColor
from pptx.enum.text import MSO_ANCHOR, MSO_UNDERLINE, PP_ALIGN
from pptx.oxml import parse_xml
from pptx.oxml.ns import nsdecls, qn
from pptx.util import Emu

from deep_research.evidence.text import clean
from deep_research.export.layout import Citation, Flag, Formula, Inline, StyledText
from deep_research.export.line_starts import JOINER, hide_from_office, may_break_after
from deep_research.export.pptx_design import Design
from deep_research.export.slide_content import INDENT, Point
from deep_research.export.slide_tables import CELL_MARGIN_ACROSS, CELL_MARGIN_DOWN, SlideTable
from deep_research.export.slide_text import shown

_FLAG_COLOR = RGBColor(0xD9, 0x48, 0x0F)  # type: ignore[no-untyped-call]
_ALIGNMENTS = {"left": PP_ALIGN.LEFT, "center": PP_ALIGN.CENTER, "right": PP_ALIGN.RIGHT}
_PLAIN_TABLE = "{2D5ABB26-0587-4C30-8999-92F81FD0307C}"
_NUMBERS = range(1, 32768)
"""PowerPoint counts a list from one of these."""


class TextWriter:
    def __init__(self, design: Design, language: str) -> None:
        self._design = design
        self._language = language
        self.is_east_asian = language.startswith(("zh", "ja", "ko"))
        self.formulas: dict[Any, Formula] = {}
        """These are the formulas that were written as text, by their runs."""

    def length(self, points: float) -> Emu:
        return Emu(round(points * self._design.unit))

    def line(
        self, paragraph: Any, line: Sequence[Inline], size: float, inherits: bool = False
    ) -> None:
        """Fill a paragraph. Unless it `inherits` a placeholder's looks, it gets the body's."""
        for before, inline in pairwise([None, *line]):
            assert inline is not None
            is_cited = isinstance(inline, Citation) and shown(inline)
            if is_cited and self.is_east_asian and may_break_after(before):
                joiner = paragraph.add_run()
                joiner.text = JOINER
                self._style(joiner, inline, size, inherits)
                hide_from_office(joiner._r)
            for n, text in enumerate(clean(shown(inline)).split("\n")):
                if n:
                    paragraph.add_line_break()
                    paragraph._p[-1].get_or_add_rPr().set("sz", self.font_size(size))
                if text:
                    run = paragraph.add_run()
                    run.text = text
                    self._style(run, inline, size, inherits)
        paragraph._p.get_or_add_endParaRPr().set("sz", self.font_size(size))

    def points(self, frame: Any, points: Sequence[Point], inherits: bool) -> None:
        for n, point in enumerate(points):
            paragraph = frame.add_paragraph() if n else frame.paragraphs[0]
            paragraph.level = point.level
            paragraph.line_spacing = 1.0
            paragraph.space_before = self.length(point.space_above if n else 0)
            paragraph.space_after = Emu(0)
            properties = paragraph._p.get_or_add_pPr()
            properties.set("marL", str(self.length(point.indent)))
            properties.set("indent", str(self.length(0 if point.marker == "" else -INDENT)))
            line = point.line
            if point.marker in _NUMBERS:
                marker = f'<a:buAutoNum type="arabicPeriod" startAt="{point.marker}"/>'
            elif isinstance(point.marker, int):
                marker, line = "<a:buNone/>", [StyledText(f"{point.marker}. "), *line]
            else:
                marker = f'<a:buChar char="{point.marker}"/>' if point.marker else "<a:buNone/>"
            properties.extend(_elements(f'<a:buSzTx/><a:buFont typeface="Arial"/>{marker}'))
            self.line(paragraph, line, point.size, inherits)

    def table(self, grid: Any, table: SlideTable) -> None:
        """Fill a table, which has only rules and a tint, so that it suits any background."""
        grid.horz_banding = False
        grid._tbl.tblPr.find(qn("a:tableStyleId")).text = _PLAIN_TABLE
        for column, width in zip(grid.columns, table.widths, strict=True):
            column.width = self.length(width)
        for n, (row, lines) in enumerate(zip(grid.rows, table.rows, strict=True)):
            row.height = self.length(table.heights[n])
            for cell, line, side in zip(row.cells, lines, table.alignments, strict=True):
                cell.margin_left = cell.margin_right = self.length(CELL_MARGIN_ACROSS)
                cell.margin_top = cell.margin_bottom = self.length(CELL_MARGIN_DOWN)
                cell.vertical_anchor = MSO_ANCHOR.MIDDLE
                cell._tc.get_or_add_tcPr().extend(_cell_looks(is_header=n == 0))
                paragraph = cell.text_frame.paragraphs[0]
                paragraph.alignment = _ALIGNMENTS[side]
                self.line(paragraph, line, table.size)

    def _style(self, run: Any, inline: Inline, size: float, inherits: bool) -> None:
        properties, font = run._r.get_or_add_rPr(), run.font
        properties.set("lang", self._language)
        properties.set("sz", self.font_size(size))
        if not inherits:
            properties.extend(map(deepcopy, self._design.looks))
        match inline:
            case Citation():
                properties.set("baseline", "30000")
                font.bold = False
            case Flag():
                font.fill.background()  # This drops any colour that was copied above.
                font.color.rgb = _FLAG_COLOR
            case StyledText():
                font.bold, font.italic = inline.bold or None, inline.italic or None
                font.underline = MSO_UNDERLINE.DOTTED_LINE if inline.unverified else None
                if inline.code:
                    font.name = "Courier New"
            case Formula():
                font.underline = MSO_UNDERLINE.DOTTED_LINE if inline.unverified else None
                self.formulas[run._r] = inline

    def font_size(self, size: float) -> str:
        """Return a size in hundredths of a point, rounded down to half a point."""
        return str(max(100, int(self.length(size) / 6350) * 50))


def _cell_looks(is_header: bool) -> list[Any]:
    accent = '<a:solidFill><a:schemeClr val="accent1">{}</a:schemeClr></a:solidFill>'
    if is_header:
        tint = accent.format('<a:alpha val="14000"/>')
        return _elements(f'<a:lnB w="19050">{accent.format("")}</a:lnB>{tint}')
    grey = '<a:solidFill><a:srgbClr val="C4C9D0"/></a:solidFill>'
    return _elements(f'<a:lnB w="6350">{grey}</a:lnB><a:noFill/>')


def _elements(xml: str) -> list[Any]:
    return list(parse_xml(f"<a:all {nsdecls('a')}>{xml}</a:all>"))
