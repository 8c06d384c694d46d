"""Joins the sheets of a workbook, whichever format it came in."""

from collections.abc import Iterable
from dataclasses import replace

from deep_research.core.tables import DataTable
from deep_research.errors import UnreadableError
from deep_research.evidence.document import Block
from deep_research.evidence.reading.content import Content, line
from deep_research.evidence.reading.office.text_runs import Look, TextRun, joined
from deep_research.evidence.reading.sheet import Sheet
from deep_research.evidence.reading.sheet_tables import read_sheet
from deep_research.messages import Message

CellRun = tuple[str, Look | None]
"""This is a stretch of a cell's text, with its look if that differs from the cell's."""


def written(runs: Iterable[CellRun], cell: Look = "plain") -> str:
    return joined(TextRun(text, own or cell) for text, own in runs)


def content_of(sheets: Iterable[Sheet]) -> Content:
    blocks: list[Block] = []
    tables: list[DataTable] = []
    names: list[str] = []
    unread: list[Message] = []
    refusals: list[Message] = []
    for page, sheet in enumerate(sheets, 1):
        name = line(sheet.name)
        names.append(name)
        if sheet.hidden:
            unread.append(Message("sheet_hidden", sheet=name))
            continue
        if not sheet.refusal:
            with sheet.refused_alone():
                found, data = read_sheet(sheet)
        if sheet.refusal:
            refusals.append(sheet.refusal)
            unread.append(Message("sheet_refused", sheet=name, cause=sheet.refusal))
            continue
        found += (Block("note", line(note)) for note in sheet.notes)
        tables += (replace(table, sheet=name, page=page) for table in data)
        if found:
            blocks += (replace(b, page=page) for b in [Block("heading", name, 1), *found])
        unread += sheet.unread
    if not blocks and [message.id for message in unread] == ["sheet_refused"]:
        raise UnreadableError(refusals[0])
    if unread and not blocks:
        raise UnreadableError(Message("unreadable_sheets", causes=tuple(unread)))
    return Content(
        blocks,
        page_kind="sheet",
        sheets=tuple(names),
        unread=tuple(unread),
        titled_by_heading=False,
        tables=tuple(tables),
    )
