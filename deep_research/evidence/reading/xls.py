"""Reads workbooks in the format of Excel 97 to 2003."""

import io
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any

from deep_research.errors import UnreadableError
from deep_research.evidence.reading.content import Content
from deep_research.evidence.reading.number_formats import BUILT_IN, shown
from deep_research.evidence.reading.office.text_runs import Look
from deep_research.evidence.reading.sheet import Sheet, SizeBudget
from deep_research.evidence.reading.stored_values import stored_as
from deep_research.evidence.reading.workbook import content_of, written
from deep_research.evidence.tables.cells import Cell
from deep_research.messages import Message

POSITIONS: dict[int, Look] = {1: "raised", 2: "lowered"}


def read_xls(data: bytes) -> Content:
    """Read an old workbook.

    Encrypted Office files start with the same bytes, and are refused here.
    """
    import xlrd

    try:
        # Its log would go to standard output, which an MCP server speaks on.
        book = xlrd.open_workbook(
            file_contents=data,
            logfile=io.StringIO(),
            formatting_info=True,
            on_demand=True,
            ragged_rows=True,
        )
    except (xlrd.XLRDError, xlrd.compdoc.CompDocError) as error:
        raise UnreadableError(Message("unreadable_office")) from error
    with book:
        return content_of(_sheets(book))


def _sheets(book: Any) -> Iterator[Sheet]:
    import xlrd

    room = SizeBudget()
    fonts: list[Look] = [
        "gone" if font.struck_out else POSITIONS.get(font.escapement, "plain")
        for font in book.font_list
    ]
    styles = [(_code(book, xf.format_key), fonts[xf.font_index]) for xf in book.xf_list]
    for index in range(book.nsheets):
        source = book.sheet_by_index(index)
        sheet = Sheet(source.name, room, hidden=bool(source.visibility))
        sheet.expect(sum(map(source.row_len, range(source.nrows))))
        with sheet.refused_alone():
            for row in range(0 if sheet.hidden else source.nrows):
                sheet.put_row(row, dict(_cells(source, row, styles, fonts)))
            sheet.data.flush()
        sheet.merged = [
            (top, left, bottom - 1, right - 1) for top, bottom, left, right in source.merged_cells
        ]
        for row, about in source.rowinfo_map.items():
            if about.hidden:
                (sheet.folded_rows if about.outline_level else sheet.hidden_rows).add(row)
        if area := book.name_and_scope_map.get(("_filterdatabase", index)):
            with suppress(xlrd.XLRDError):  # The filter's cells have been deleted.
                sheet.filter_below(area.area2d()[1])
        sheet.hidden_columns = {n for n, about in source.colinfo_map.items() if about.hidden}
        for (row, column), note in source.cell_note_map.items():
            sheet.comment(row, column, note.text)
        book.unload_sheet(index)
        yield sheet


def _cells(
    source: Any, row: int, styles: Sequence[tuple[str, Look]], fonts: Sequence[Look]
) -> Iterator[tuple[int, tuple[str, Cell | None]]]:
    """Yield each cell's column, with its text and its stored number or date."""
    from_1904 = source.book.datemode
    for column, value in enumerate(source.row_values(row)):
        if value != "":
            code, font = styles[source.cell_xf_index(row, column)]
            text = _value(source.cell_type(row, column), value, code, from_1904)
            marks = source.rich_text_runlist_map.get((row, column), ())
            starts = [(0, None), *((at, fonts[n]) for at, n in marks), (len(text), None)]
            runs = [(text[at:end], own) for (at, own), (end, _) in pairwise(starts)]
            is_stored = isinstance(value, float) and code != ";;;" and font != "gone"
            stored = stored_as(code, from_1904)(value) if is_stored else None
            yield column, (written(runs, font), stored)


def _code(book: Any, key: int) -> str:
    from xlrd.formatting import std_format_strings

    code = book.format_map[key].format_str if key in book.format_map else None
    # Where the file gives no code, xlrd fills in the American one.
    return BUILT_IN.get(key, "") if code in (None, std_format_strings.get(key)) else str(code)


def _value(kind: int, value: Any, code: str, from_1904: bool) -> str:
    import xlrd

    if code == ";;;":
        return ""
    if kind == xlrd.XL_CELL_BOOLEAN:
        return "TRUE" if value else "FALSE"
    if kind == xlrd.XL_CELL_ERROR:
        return str(xlrd.error_text_from_code.get(value, "#N/A"))
    return value if isinstance(value, str) else shown(value, code, from_1904)
