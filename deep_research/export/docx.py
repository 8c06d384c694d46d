"""Lays a report out as a Word document, whose looks are all in named styles."""

import io
import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from itertools import pairwise
from typing import Any

from docx.enum.section import WD_ORIENTATION
from docx.enum.text import WD_ALIGN_PARAGRAPH, WD_TAB_ALIGNMENT, WD_UNDERLINE
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Emu, Pt, Twips
from docx.text.paragraph import Paragraph
from docx.text.run import Run

from deep_research.core.records import Report, SavedPassage
from deep_research.evidence.reading.docx_citations import ADDED
from deep_research.evidence.text import HAN, clean, one_line
from deep_research.export import docx_xml
from deep_research.export.column_widths import fit_to_paper, fits_with_chart, is_short
from deep_research.export.docx_template import empty_document, numbered_levels
from deep_research.export.formula_omml import equation
from deep_research.export.formulas import read_formula
from deep_research.export.layout import (
    ChartFigure,
    Citation,
    CodeBlock,
    Flag,
    Formula,
    HeadingBlock,
    Inline,
    Layout,
    LayoutBlock,
    ListBlock,
    ParagraphBlock,
    QuoteBlock,
    StyledText,
    TableBlock,
)
from deep_research.export.line_starts import JOINER, hide_from_office, may_break_after
from deep_research.export.options import DEFAULT_OPTIONS, ExportOptions
from deep_research.export.pages import lay_out_pages, with_heading_numbers
from deep_research.export.printed_tables import printed
from deep_research.export.quoted_tables import card_of
from deep_research.export.support import bears_on

_MAX_PROPERTY = 255
_MAX_HEADER = 80


def render_docx(
    report: Report, passages: Mapping[int, SavedPassage], options: ExportOptions = DEFAULT_OPTIONS
) -> bytes:
    return _Writer(lay_out_pages(report, passages, options), passages, options).write()


class _Writer:
    def __init__(
        self, layout: Layout, passages: Mapping[int, SavedPassage], options: ExportOptions
    ) -> None:
        self._passages = passages
        self._options = options
        self._document, self._styles = empty_document(layout, options.template)
        self._layout = with_heading_numbers(layout, numbered_levels(self._document, self._styles))
        self._numbering: Any = self._document.part.numbering_part.element
        self._bookmarks = 0
        self._new_page = False

    def write(self) -> bytes:
        layout = self._layout
        self._set_up_file()
        self._front()
        for section in layout.sections:
            self._bookmark(self._paragraph("Heading1", section.title), section.anchor)
            self._blocks(section.blocks, "BodyText", 0)
        if layout.references:
            self._references()
        if layout.doubts:
            self._doubts()
        file = io.BytesIO()
        self._document.save(file)
        return file.getvalue()

    def _set_up_file(self) -> None:
        title, properties = self._layout.title, self._document.core_properties
        properties.title = title[:_MAX_PROPERTY]
        properties.language = self._layout.language[:_MAX_PROPERTY]
        properties.author = one_line(self._options.author)[:_MAX_PROPERTY]
        properties.comments = properties.last_modified_by = ""
        properties.created = properties.modified = datetime.now(UTC)
        page = self._document.sections[0]
        if page.header.is_linked_to_previous and page.footer.is_linked_to_previous:
            page.different_first_page_header_footer = True
            [header] = page.header.paragraphs
            header._p.style = self._styles["Header"]
            header.add_run(f"{title[:_MAX_HEADER]}…" if len(title) > _MAX_HEADER else title)
        margins = (m._element for m in (page.header, page.footer) if not m.is_linked_to_previous)
        fields = ".//w:instrText[contains(., 'PAGE')] | .//@w:instr[contains(., 'PAGE')]"
        # The contents name pages, so even a template without page numbers gets them.
        if not any(margin.xpath(fields) for margin in margins):
            new = page.footer.is_linked_to_previous
            footer = page.footer.paragraphs[0] if new else page.footer.add_paragraph()
            footer._p.style = self._styles["Footer"]
            footer.alignment = WD_ALIGN_PARAGRAPH.CENTER
            docx_xml.add_field(footer, "PAGE", "1")

    def _front(self) -> None:
        title = self._paragraph("Title", self._layout.title)
        if self._layout.is_memo:
            self._memo_header()
        else:
            self._cover(title)
            self._new_page = True
            self._contents()
            self._new_page = True
        for note in self._layout.notes:
            self._added(self._paragraph("Note", note))

    def _memo_header(self) -> None:
        for line in self._layout.header:
            paragraph = self._added(self._paragraph("MemoLine"))
            paragraph.add_run(line.label).bold = True
            paragraph.add_run(f"\t{line.text}")
        if self._layout.byline:
            self._added(self._paragraph("TableNote", self._layout.byline))

    def _cover(self, title: Paragraph) -> None:
        # A template's page may be small, or on its side.
        height = self._document.sections[0].page_height or 0
        title.paragraph_format.space_before = Emu(height // 5)
        title.paragraph_format.space_after = Emu(height // 4)
        for line in self._layout.header:
            paragraph = self._added(self._paragraph("CoverLine"))
            if line.label:
                paragraph.add_run(f"{line.label} ").bold = True
            paragraph.add_run(line.text)
        if self._layout.byline:
            self._added(self._paragraph("Subtitle", self._layout.byline))

    def _contents(self) -> None:
        layout = self._layout
        self._paragraph("TOCHeading", layout.labels.contents)
        entries = [(section.anchor, section.title) for section in layout.sections]
        entries += [("references", layout.labels.references)] if layout.references else []
        entries += [("doubts", layout.labels.doubts)] if layout.doubts else []
        paragraphs = [self._paragraph("ContentsEntry") for _ in entries]
        # Only a word processor knows the pages. LibreOffice fills them in, unless it sees this field.
        docx_xml.begin_field(paragraphs[0], r'TOC \o "1-1" \h', only_in_word=True)
        for paragraph, (anchor, title) in zip(paragraphs, entries, strict=True):
            paragraph.paragraph_format.tab_stops.add_tab_stop(self._width, WD_TAB_ALIGNMENT.RIGHT)
            paragraph.add_run(f"{title}\t")
            docx_xml.link_last_run(paragraph, {"w:anchor": _bookmark_name(anchor)})
            docx_xml.add_field(paragraph, rf"PAGEREF {_bookmark_name(anchor)} \h", " ")
        docx_xml.end_field(paragraphs[-1], only_in_word=True)
        update = docx_xml.element("w:updateFields", {"w:val": "true"})
        self._document.settings.element.find(qn("w:compat")).addprevious(update)

    def _references(self) -> None:
        self._bookmark(self._paragraph("Heading1", self._layout.labels.references), "references")
        numbering = docx_xml.new_list(self._numbering, 1, 0, "[%1]", hanging=560)
        for reference in self._layout.references:
            before, italic, after = reference.lead_parts or (reference.lead, "", "")
            paragraph = self._paragraph("Bibliography", before)
            if italic:
                paragraph.add_run(italic).italic = True
            paragraph.add_run(after)
            if reference.numbered:
                docx_xml.put_in_list(paragraph, numbering, 0)
            else:
                paragraph.paragraph_format.left_indent = Pt(36)
                paragraph.paragraph_format.first_line_indent = Pt(-36)
            self._run(paragraph, reference.name, "Hyperlink" if reference.link else None)
            if reference.link:
                target = paragraph.part.relate_to(reference.link, RELATIONSHIP_TYPE.HYPERLINK, True)
                docx_xml.link_last_run(paragraph, {"r:id": target})
            paragraph.add_run(reference.tail)
            details = f"  {' · '.join(reference.details)}\n{reference.address}"
            self._run(paragraph, details.rstrip(), "Detail")
            self._bookmark(paragraph, f"source-{reference.number}")

    def _doubts(self) -> None:
        heading = self._added(self._paragraph("Heading1", self._layout.labels.doubts))
        self._bookmark(heading, "doubts")
        for doubt in self._layout.doubts:
            paragraph = self._added(self._paragraph("Bibliography", doubt.sentence))
            self._run(paragraph, f"\n{doubt.why}" if doubt.sentence else doubt.why, "Detail")
            self._bookmark(paragraph, doubt.anchor)

    def _blocks(self, blocks: Sequence[LayoutBlock], style: str, depth: int) -> None:
        for block in blocks:
            match block:
                case ParagraphBlock(line, centred=True):
                    paragraph = self._paragraph(style, indent=depth * docx_xml.INDENT)
                    paragraph.alignment = WD_ALIGN_PARAGRAPH.CENTER
                    paragraph.paragraph_format.first_line_indent = 0
                    self._line(paragraph, line)
                case ParagraphBlock(line):
                    paragraph = self._paragraph(style, indent=depth * docx_xml.INDENT)
                    paragraph.paragraph_format.keep_with_next = block.leads_in or None
                    self._line(paragraph, line)
                case HeadingBlock(level, line):
                    self._line(self._paragraph(f"Heading{level - 1}"), line)
                case CodeBlock(text):
                    self._paragraph("Code", text, depth * docx_xml.INDENT + 110)
                case QuoteBlock(inner):
                    self._blocks(inner, "Quote", depth + 1)
                case ListBlock():
                    self._items(block, "Quote" if style == "Quote" else "ListParagraph", depth)
                case TableBlock():
                    self._table(printed(block))

    def _items(self, items: ListBlock, style: str, depth: int) -> None:
        level = min(depth, 8)
        marker = "•–"[depth % 2] if items.start is None else f"%{level + 1}."
        numbering = docx_xml.new_list(self._numbering, items.start, level, marker)
        for entry in items.entries:
            paragraph = self._paragraph(style)
            docx_xml.put_in_list(paragraph, numbering, level)
            if entry and isinstance(entry[0], ParagraphBlock):
                self._line(paragraph, entry[0].line)
                entry = entry[1:]
            self._blocks(entry, style, depth + 1)

    def _table(self, table: TableBlock) -> None:
        shares, scale, sideways = fit_to_paper(table)
        if sideways and self._document.sections[-1].orientation == WD_ORIENTATION.LANDSCAPE:
            sideways = False
        if sideways:
            self._turn_page()
        caption = self._caption(self._layout.labels.table, table.number, table.caption)
        caption.paragraph_format.keep_with_next = True
        if not table.named:
            self._added(caption)
        grid = self._document.add_table(0, len(shares))
        grid._tbl.tblStyle_val = self._styles["ReportTable"]
        grid.autofit = False
        for column, share in zip(grid.columns, shares, strict=True):
            column.width = Emu(round(self._width * share))
        last = len(table.rows) - 1
        # A chart takes its whole table along to a new page, or the end of a long one.
        tied_from = 0 if fits_with_chart(table) or is_short(table) else last - 1
        for n, lines in enumerate(table.rows):
            row = grid.add_row()
            flags = ["w:cantSplit"] if n else ["w:cantSplit", "w:tblHeader"]
            row._tr.get_or_add_trPr().extend(map(OxmlElement, flags))
            for cell, line, side in zip(row.cells, lines, table.alignments, strict=True):
                paragraph = cell.paragraphs[0]
                paragraph._p.style = self._styles["TableText" if n else "TableHeading"]
                paragraph.alignment = WD_ALIGN_PARAGRAPH.from_xml(side)
                if tied_from <= n and (n < last or table.figures or table.sources):
                    paragraph.paragraph_format.keep_with_next = True
                self._line(paragraph, line)
                if scale < 1:
                    for run in paragraph._p.iter(qn("w:r")):
                        Run(run, paragraph).font.size = Pt(int(18 * scale) / 2)
        under = self._under_table(table)
        under.paragraph_format.keep_with_next = bool(table.figures) or None
        for figure in table.figures:
            self._figure(figure)
        if sideways:
            self._turn_page()

    def _under_table(self, table: TableBlock) -> Paragraph:
        if not table.sources:
            # A table has no space of its own after it, and two that touch become one.
            return self._paragraph("TableGap")
        # A check of this file takes this line for the citation of every row.
        note = self._paragraph("TableNote", self._layout.labels.table_source)
        if table.cited_as:
            note.add_run(table.cited_as)
            return note
        for source in table.sources:
            self._run(note, f"[{source.number}]", "Hyperlink")
            docx_xml.link_last_run(note, {"w:anchor": _bookmark_name(f"source-{source.number}")})
            self._run(note, source.place, "Citation")
        return note

    def _turn_page(self) -> None:
        page = self._document.add_section()
        page.different_first_page_header_footer = False
        page.page_width, page.page_height = page.page_height, page.page_width
        upright = page.orientation == WD_ORIENTATION.PORTRAIT
        page.orientation = WD_ORIENTATION.LANDSCAPE if upright else WD_ORIENTATION.PORTRAIT

    def _figure(self, figure: ChartFigure) -> None:
        frame = self._added(self._paragraph("Figure"))
        docx_xml.add_chart(frame, figure.chart, self._width, figure.caption)
        caption = self._caption(self._layout.labels.figure, figure.number, figure.caption)
        self._added(caption)
        if figure.note:
            caption.paragraph_format.keep_with_next = True
            self._line(self._added(self._paragraph("FigureNote")), figure.note)

    def _caption(self, label: str, number: int, text: str) -> Paragraph:
        paragraph = self._paragraph("Caption", f"{label} ")
        docx_xml.add_field(paragraph, rf"SEQ {label} \* ARABIC", str(number))
        paragraph.add_run(f"\u2002{text}")
        return paragraph

    def _line(self, paragraph: Paragraph, line: Sequence[Inline]) -> None:
        for before, inline in pairwise([None, *line]):
            match inline:
                case StyledText():
                    run = self._run(paragraph, inline.text, "InlineCode" if inline.code else None)
                    # Chinese fonts have no italics, and Word would shear the characters.
                    is_italic = inline.italic and not re.search(f"[{HAN}]", inline.text)
                    run.bold, run.italic = inline.bold or None, is_italic or None
                    run.underline = WD_UNDERLINE.DOTTED if inline.unverified else None
                case Formula(latex, display):
                    if tree := read_formula(latex, display):
                        paragraph._p.append(equation(tree, alone=display and len(line) == 1))
                    else:
                        self._run(paragraph, latex, "InlineCode")
                case Flag():
                    self._run(
                        paragraph, f"{self._layout.labels.space}[{inline.word}]", "Unverified"
                    )
                    if inline.anchor:
                        docx_xml.link_last_run(
                            paragraph, {"w:anchor": _bookmark_name(inline.anchor)}
                        )
                case Citation():
                    if may_break_after(before):
                        hide_from_office(paragraph.add_run(JOINER)._r[-1])
                    self._run(paragraph, f"[{inline.number}]{inline.place}", "Citation")
                    tip = {} if self._options.clean else {"w:tooltip": self._tip(inline)}
                    anchor = _bookmark_name(f"source-{inline.number}")
                    docx_xml.link_last_run(paragraph, {"w:anchor": anchor} | tip)

    def _tip(self, citation: Citation) -> str:
        claim, own = citation.claim, [self._passages[p] for p in citation.passage_ids]
        passage = next((p for p in own if bears_on(claim, p)), own[0])
        labels, source = self._layout.labels, self._layout.sources[citation.number - 1]
        reason = claim.reason.worded(self._layout.language) if claim.reason else ""
        conflict = claim.conflict and f"{labels.conflict}: {claim.conflict}"
        verdict = citation.note or labels.verdict(claim)
        parts = [verdict, reason, *claim.working, conflict, source.place(passage)]
        parts += [labels.picture] if passage.picture else []
        quoted = card_of(claim, passage).in_words(self._layout.language)
        tip = " — ".join(filter(None, [*parts, quoted]))
        # Word keeps a tip inside a field code, where these two characters are syntax.
        tip = re.sub(r'[\s"\\]+', " ", clean(tip))
        return tip if len(tip) <= _MAX_PROPERTY else tip[: _MAX_PROPERTY - 1] + "…"

    @property
    def _width(self) -> Emu:
        return Emu(self._document._block_width)

    def _paragraph(self, style: str, text: str = "", indent: int = 0) -> Paragraph:
        paragraph = self._document.add_paragraph(text)
        paragraph._p.style = self._styles[style]
        if indent:
            paragraph.paragraph_format.left_indent = Twips(indent)
        if self._new_page:
            paragraph.paragraph_format.page_break_before = True
            self._new_page = False
        return paragraph

    def _run(self, paragraph: Paragraph, text: str, style: str | None) -> Run:
        run = paragraph.add_run(text)
        if style:
            run._r.style = self._styles[style]
        return run

    def _added(self, paragraph: Paragraph) -> Paragraph:
        """Mark a paragraph as not the report's prose, so that a check of this file passes over it."""
        self._bookmark(paragraph, f"{ADDED}{self._bookmarks}")
        return paragraph

    def _bookmark(self, paragraph: Paragraph, anchor: str) -> None:
        self._bookmarks += 1
        start = {"w:id": self._bookmarks, "w:name": _bookmark_name(anchor)}
        paragraph._p.get_or_add_pPr().addnext(docx_xml.element("w:bookmarkStart", start))
        paragraph._p.append(docx_xml.element("w:bookmarkEnd", {"w:id": self._bookmarks}))


def _bookmark_name(anchor: str) -> str:
    return anchor.replace("-", "_")
