"""Reads Excel workbooks (.xlsx, .xlsm), a row at a time."""

import re
from collections.abc import Iterator
from datetime import datetime
from xml.etree.ElementTree import Element

from deep_research.errors import UnreadableError
from deep_research.evidence.reading.archive import Archive
from deep_research.evidence.reading.content import Content, line
from deep_research.evidence.reading.number_formats import BUILT_IN, shown
from deep_research.evidence.reading.office.package import (
    TRUE,
    Package,
    PackagePart,
    child,
    integer,
    is_on,
    streamed,
    value,
)
from deep_research.evidence.reading.office.shape_text import text_blocks
from deep_research.evidence.reading.office.text_runs import Look
from deep_research.evidence.reading.sheet_layout import check_size
from deep_research.evidence.reading.workbook import CellRun, Sheet, SizeBudget, content_of, written
from deep_research.messages import Message

PLACE = re.compile(r"\$?([A-Za-z]{1,3})\$?(\d+)")
ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")
LAST_COLUMN = 16_384
POSITIONS: dict[str, Look] = {"superscript": "raised", "subscript": "lowered"}


def read_xlsx(archive: Archive) -> Content:
    return content_of(_Workbook(Package(archive)).sheets())


class _Workbook:
    def __init__(self, package: Package) -> None:
        if package.part("").related("officeDocument").name.endswith(".bin"):
            raise UnreadableError(Message("unreadable_workbook_kind"))
        self._main, self._room = package.main("xl/workbook.xml"), SizeBudget()
        self._from_1904 = child(self._main.root, "workbookPr").get("date1904") in TRUE
        self._styles = dict(enumerate(_styles(self._main.related("styles").root)))
        self._strings: list[list[CellRun]] = []
        for element in streamed(package.data(self._main.related("sharedStrings").name), "si"):
            self._strings.append(_runs(element))
            check_size(len(self._strings))

    def sheets(self) -> Iterator[Sheet]:
        for entry in self._main.root.iterfind("sheets/sheet"):
            hidden = entry.get("state") in ("hidden", "veryHidden")
            sheet, key = Sheet(entry.get("name", ""), self._room, hidden), entry.get("r:id")
            if self._main.kind_of(key) != "worksheet":
                sheet.unread.append(Message("sheet_without_cells", sheet=line(sheet.name)))
            elif not hidden:
                part = self._main.target(key)
                self._read_cells(sheet, part)
                _read_notes(sheet, part)
            yield sheet

    def _read_cells(self, sheet: Sheet, part: PackagePart) -> None:
        if not (xml := part.package.data(part.name)):
            sheet.unread.append(Message("sheet_without_cells", sheet=line(sheet.name)))
        # Counting is far quicker than parsing, so most files that are too large end here.
        check_size(self._room.cells + xml.count(b"</v>") + xml.count(b"</is>"))
        row, unsaved = -1, 0
        tables = part.all_related("table")
        filters = [child(table.root, "autoFilter").get("ref", "") for table in tables]
        for element in streamed(xml, "row", "col", "mergeCell", "autoFilter"):
            hidden = element.get("hidden") in TRUE or element.get("ht", element.get("width")) == "0"
            if element.tag == "row":
                row = integer(element.get("r"), row + 2) - 1
                unsaved += self._read_row(sheet, row, element)
                if hidden:
                    outlined = integer(element.get("outlineLevel"))
                    (sheet.folded_rows if outlined else sheet.hidden_rows).add(row)
            elif element.tag == "autoFilter":
                filters.append(element.get("ref", ""))
            elif element.tag == "mergeCell":
                if len(corners := PLACE.findall(element.get("ref", ""))) == 2:
                    sheet.merged.append((*_place(*corners[0]), *_place(*corners[1])))
            elif hidden:
                first, last = integer(element.get("min")), integer(element.get("max"))
                sheet.hidden_columns.update(range(max(first - 1, 0), min(last, LAST_COLUMN)))
        for corner in filter(None, map(PLACE.match, filters)):
            sheet.filter_below(_place(*corner.groups())[0])
        if unsaved:
            sheet.unread.append(Message("sheet_unsaved", sheet=line(sheet.name), count=unsaved))

    def _read_row(self, sheet: Sheet, row: int, cells: Element) -> int:
        """Put the row's cells on the sheet, and return how many formulas have no saved value."""
        column, unsaved = -1, 0
        for cell in cells:
            found = PLACE.match(cell.get("r", ""))
            column = _place(*found.groups())[1] if found else column + 1
            if len(cell):
                saved, inline = cell.findtext("v"), cell.find("is")
                empty_text = cell.get("t") == "str" and saved is not None
                if cell.find("f") is not None and not (saved or empty_text) and inline is None:
                    unsaved += 1
                sheet.put(row, column, self._text(cell, saved or "", inline))
        return unsaved

    def _text(self, cell: Element, saved: str, inline: Element | None) -> str:
        code, look = self._styles.get(int(cell.get("s") or 0), ("", "plain"))
        kind = cell.get("t", "n")
        if code == ";;;":  # The usual way to hide a cell.
            return ""
        if inline is not None:
            return written(_runs(inline), look)
        if kind == "s" and saved.strip():
            return written(self._strings[int(saved)], look)
        if look == "gone" or not saved.strip():
            return ""
        if kind == "b":
            return "TRUE" if saved in TRUE else "FALSE"
        try:
            if kind == "d":
                days = datetime.fromisoformat(saved) - datetime.fromisoformat("1899-12-30")
                return shown(days.total_seconds() / 86_400, code or BUILT_IN[14])
            return shown(float(saved), code, self._from_1904) if kind == "n" else _unescaped(saved)
        except (ValueError, TypeError):  # Some programs call any text a number or a date.
            return saved


def _read_notes(sheet: Sheet, part: PackagePart) -> None:
    for comment in part.related("comments").root.iter("comment"):
        if found := PLACE.match(comment.get("ref", "")):
            sheet.comment(*_place(*found.groups()), written(_runs(child(comment, "text"))))
    drawing = part.related("drawing")
    for shape in drawing.root.iter("sp"):
        if child(shape, "*/cNvPr").get("hidden") not in TRUE:
            sheet.notes += (block.text for block in text_blocks(child(shape, "txBody"), drawing))


def _styles(root: Element) -> Iterator[tuple[str, Look]]:
    formats = root.iterfind("numFmts/numFmt")
    codes = BUILT_IN | {integer(e.get("numFmtId")): e.get("formatCode", "") for e in formats}
    looks = dict(enumerate(map(_look, root.iterfind("fonts/font"))))
    for style in root.iterfind("cellXfs/xf"):
        look = looks.get(integer(style.get("fontId")), "plain")
        yield codes.get(integer(style.get("numFmtId")), ""), look


def _look(font: Element) -> Look:
    struck = is_on(child(font, "strike"))
    return "gone" if struck else POSITIONS.get(value(font, "vertAlign"), "plain")


def _runs(element: Element) -> list[CellRun]:
    """Return the element's text, without the pronunciation that Japanese cells keep beside it."""
    return [
        (_unescaped(run.findtext("t", "")), next(map(_look, run.findall("rPr")), None))
        for run in (element, *element.findall("r"))
    ]


def _unescaped(text: str) -> str:
    return ESCAPE.sub(lambda found: chr(int(found[1], 16)), text)


def _place(letters: str, digits: str) -> tuple[int, int]:
    column = 0
    for letter in letters.upper():
        column = column * 26 + ord(letter) - ord("A") + 1
    return int(digits) - 1, column - 1
