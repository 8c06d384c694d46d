"""Writes a workbook with a sheet for each of a report's tables, its claims and its references."""

import io
import math
import re
from collections.abc import Iterator, Mapping, Sequence

from openpyxl import Workbook
from openpyxl.styles import Alignment, Border, Font, PatternFill, Side
from openpyxl.utils import get_column_letter

from deep_research.core.records import Claim, Report, SavedPassage
from deep_research.evidence.text import clean, one_line
from deep_research.export.chart_cells import has_decimal_comma
from deep_research.export.charts import width_of
from deep_research.export.layout import (
    Citation,
    Flag,
    Inline,
    Layout,
    LayoutBlock,
    ListBlock,
    QuoteBlock,
    TableBlock,
    lay_out,
)
from deep_research.export.options import ExportOptions
from deep_research.export.quotations import quotation_of
from deep_research.export.slide_text import words_of
from deep_research.export.sources import Source, reference_of
from deep_research.export.support import cited_passages, support_of
from deep_research.export.titles import title_claims
from deep_research.export.xlsx_cells import TypedCell, typed_column
from deep_research.messages import Message

# These three limits are Excel's. It counts an emoji as two characters.
LONGEST_SHEET_NAME = 31
LONGEST_TEXT = 32_767
TALLEST_ROW = 409
NARROWEST_COLUMN, WIDEST_COLUMN = 9, 60
LINE_HEIGHT = 15

Row = Sequence[TypedCell]


def render_xlsx(
    report: Report, passages: Mapping[int, SavedPassage], options: ExportOptions
) -> bytes:
    layout = lay_out(report, passages, options)
    book = Workbook()
    book.remove(book.active)
    book.properties.title, book.properties.creator = layout.title[:255], ""
    for section in layout.sections:
        for table in _tables_in(section.blocks):
            name = f"{layout.labels.table} {table.number} {table.caption}"
            titles = [table.caption, *filter(None, [layout.labels.incomplete(report)])]
            _add_sheet(book, name, titles, _table_rows(table, layout))
    titles = [layout.title, *layout.notes]
    if not options.clean:
        name = Message("label_claims").worded(layout.language)
        sheet_rows = _claim_rows(report, passages, layout)
        _add_sheet(book, name, titles, sheet_rows, has_filter=True)
    _add_sheet(book, layout.labels.references, titles, _reference_rows(layout))
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def _tables_in(blocks: Sequence[LayoutBlock]) -> Iterator[TableBlock]:
    for block in blocks:
        if isinstance(block, TableBlock):
            yield block
        elif isinstance(block, QuoteBlock):
            yield from _tables_in(block.blocks)
        elif isinstance(block, ListBlock):
            for entry in block.entries:
                yield from _tables_in(entry)


def _table_rows(table: TableBlock, layout: Layout) -> list[Row]:
    """Move each row's citations and flag to a last column, so that its cells can be numbers."""
    header, *body = [[_words(cell) for cell in row] for row in table.rows]
    decimal_comma = has_decimal_comma(layout.language)
    columns = [
        typed_column(
            texts, decimal_comma, is_first=place == 0 and len(header) > 1, header=header[place]
        )
        for place, texts in enumerate(zip(*body, strict=True))
    ]
    rows = [list(map(TypedCell, header)), *map(list, zip(*columns, strict=True))]
    marks = [_marks(row) for row in table.rows]
    if any(marks):
        marks[0] = f"{layout.labels.source} {marks[0]}".strip()
        rows = [[*row, TypedCell(mark)] for row, mark in zip(rows, marks, strict=True)]
    return list(rows)


def _words(cell: Sequence[Inline]) -> str:
    return words_of([part for part in cell if not isinstance(part, Citation | Flag)]).strip()


def _marks(row: Sequence[Sequence[Inline]]) -> str:
    parts = [part for cell in row for part in cell]
    cited = [f"[{part.number}]" for part in parts if isinstance(part, Citation)]
    flags = [f"[{part.word}]" for part in parts if isinstance(part, Flag)]
    return " ".join(dict.fromkeys([*cited, *flags]))


def _claim_rows(report: Report, passages: Mapping[int, SavedPassage], layout: Layout) -> list[Row]:
    """Return a row for each source that each claim cites, or one row if it cites none."""
    labels, language = layout.labels, layout.language
    source_of = {p.id: source for source in layout.sources for p in source.passages}
    numbered = cited_passages(layout.sources)
    of_titles = title_claims(report, layout.sources)
    claims = [(report.title, of_titles[None])] if None in of_titles else []
    for section in report.sections:
        own = [of_titles[section.id]] if section.id in of_titles else []
        claims += [(section.title, claim) for claim in [*own, *section.claims]]
    header = [
        Message("label_number").worded(language),
        Message("label_section").worded(language),
        Message("label_sentence").worded(language),
        Message("label_verdict").worded(language),
        Message("label_remarks").worded(language),
        Message("label_quotation").worded(language),
        labels.source,
    ]
    rows: list[Row] = [list(map(TypedCell, header))]
    for number, (title, claim) in enumerate(claims, 1):
        cited = [passages[n] for n in claim.passage_ids if n in source_of]
        sources = {source_of[passage.id].number: source_of[passage.id] for passage in cited}
        support = support_of(claim, numbered)
        grounds = [
            (support.note(n, language), *_grounds(claim, s, cited)) for n, s in sources.items()
        ]
        for note, quotation, source_name in grounds or [("", "", "")]:
            remarks = "\n".join(filter(None, [note, _remarks(claim, layout)]))
            said = [one_line(title), claim.sentence, labels.verdict(claim), remarks]
            rows.append([TypedCell(number), *map(TypedCell, [*said, quotation, source_name])])
    return rows


def _remarks(claim: Claim, layout: Layout) -> str:
    remarks = [claim.reason.worded(layout.language) if claim.reason else "", *claim.working]
    remarks += [layout.labels.conflict, claim.conflict] if claim.conflict else []
    return "\n".join(filter(None, remarks))


def _grounds(claim: Claim, source: Source, cited: Sequence[SavedPassage]) -> tuple[str, str]:
    """Return the words of a source that bear on a claim, if any do, and the source's name."""
    own = [passage for passage in cited if reference_of(passage.url) == source.reference]
    quotations = [quotation_of(claim, passage) for passage in own]
    quoted = "\n…\n".join(quotation.text for quotation in quotations if quotation.pointed)
    name = ", ".join(filter(None, [source.name, source.place(*own)]))
    return quoted, f"[{source.number}] {name}"


def _reference_rows(layout: Layout) -> list[Row]:
    header = [Message("label_number").worded(layout.language), layout.labels.source]
    rows: list[Row] = [list(map(TypedCell, header))]
    for entry in layout.references:
        rows.append([TypedCell(entry.number), TypedCell(entry.on_one_line(", "))])
    return rows


def _add_sheet(
    book: Workbook, name: str, titles: Sequence[str], rows: Sequence[Row], has_filter: bool = False
) -> None:
    """Add a sheet with its titles, then an empty row, and then the rows, of which one is a header."""
    allowed = one_line(re.sub(r"[\\/*?:\[\]']", " ", name))
    sheet = book.create_sheet(_cut(allowed, LONGEST_SHEET_NAME).strip())
    header_at = len(titles) + 2
    lines = [*([TypedCell(title)] for title in titles), [], *rows]
    widths = [_column_width(column) for column in zip(*rows, strict=True)]
    sides = [_alignment(column[1:]) for column in zip(*rows, strict=True)]
    rule = Border(bottom=Side("thin", color="C4C9D0"))
    for row_number, row in enumerate(lines, 1):
        for column_number, (value, number_format) in enumerate(row, 1):
            cell = sheet.cell(row_number, column_number)
            if not isinstance(value, str):
                cell.value, cell.number_format = value, number_format
            elif value:
                cell.value = _as_stored(value)
                # Otherwise `=1+1` would be a formula, now or when someone next enters the cell.
                cell.data_type, cell.quotePrefix = "s", value.startswith(("=", "+", "-", "@"))
            if row_number >= header_at:
                cell.alignment, cell.border = sides[column_number - 1], rule
        if row_number >= header_at:
            sheet.row_dimensions[row_number].height = _row_height(row, widths)
    sheet["A1"].font = Font(name="Calibri", bold=True, size=13)
    for cell in sheet[header_at]:
        cell.font = Font(name="Calibri", bold=True, size=11)
        cell.fill = PatternFill("solid", fgColor="E8ECF1")
    for column_number, width in enumerate(widths, 1):
        sheet.column_dimensions[get_column_letter(column_number)].width = width
    sheet.freeze_panes = f"A{header_at + 1}"
    if has_filter:
        sheet.auto_filter.ref = f"A{header_at}:{get_column_letter(len(widths))}{len(lines)}"
    sheet.page_setup.orientation, sheet.page_setup.fitToHeight = "landscape", 0
    sheet.sheet_properties.pageSetUpPr.fitToPage = True


def _alignment(cells: Sequence[TypedCell]) -> Alignment:
    """A column of figures stands to the right, with its header and any "n/a" among them."""
    are_figures = [not isinstance(cell.value, str) for cell in cells if cell.value != ""]
    side = "right" if 2 * sum(are_figures) > len(are_figures) else "left"
    return Alignment(horizontal=side, vertical="top", wrap_text=True, indent=1)


def _as_stored(text: str) -> str:
    """Protect `_x000A_` and its like, which a spreadsheet takes for an escaped character."""
    return _cut(re.sub(r"_(?=x[0-9A-Fa-f]{4}_)", "_x005F_", clean(text)), LONGEST_TEXT)


def _cut(text: str, most: int) -> str:
    return text.encode("utf-16-le")[: 2 * most].decode("utf-16-le", "ignore")


def _column_width(cells: Sequence[TypedCell]) -> int:
    return max(NARROWEST_COLUMN, min(WIDEST_COLUMN, max(map(_cell_width, cells)) + 5))


def _cell_width(cell: TypedCell) -> int:
    """A number that is too wide for its column would show as ####, so its width is overstated."""
    if isinstance(cell.value, str):
        return max(map(width_of, cell.value.split("\n")))
    return len(str(cell.value)) * 4 // 3 + width_of(cell.number_format.strip("#,0."))


def _row_height(row: Row, widths: Sequence[int]) -> int:
    """Viewers and phones do not fit a row to its wrapped text by themselves."""
    lines = [
        sum(math.ceil(width_of(line) / (width - 5)) or 1 for line in cell.value.split("\n"))
        for cell, width in zip(row, widths, strict=True)
        if isinstance(cell.value, str)
    ]
    return min(TALLEST_ROW, LINE_HEIGHT * max(lines, default=1) + 3)
