"""Reads Excel workbooks (.xlsx, .xlsm), a row at a time."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from itertools import compress
from operator import call, itemgetter
from xml.etree.ElementTree import Element

from deep_research.errors import UnreadableError
from deep_research.evidence.reading.archive import Archive
from deep_research.evidence.reading.content import Content, line
from deep_research.evidence.reading.office.package import TRUE, Package, PackagePart, child, integer
from deep_research.evidence.reading.office.shape_text import text_blocks
from deep_research.evidence.reading.sheet import Sheet, SizeBudget
from deep_research.evidence.reading.workbook import content_of, written
from deep_research.evidence.reading.xlsx_cells import CellValues, runs_of
from deep_research.evidence.tables.cells import Cell
from deep_research.messages import Message

PLACE = re.compile(r"\$?([A-Za-z]{1,3})\$?(\d+)")
LAST_COLUMN = 16_384
SUM = re.compile(r"(?:SUM\(|SUBTOTAL\((?:9|109),)(?:([A-Z]+)(\d+):\1(\d+)|(?<=9,)\w*\[.+\])\)")
VALUE_END = re.compile(rb"</(?:\w+:)?(?:v|is)>")
# These match XML as spreadsheet programs write it. Whatever they don't match goes to the parser.
USUAL_CELL = re.compile(
    r'<c r="([A-Z]++)([0-9]++)"([^>/]*+)>(?:<f[^>]*+>(?:[^<]*+</f>)?)?'
    r"(?:<v>|<is><t[^>/]*+>)([^<]*+)(?:</v>|</t></is>)</c>"
)
HIDDEN_ROW = re.compile(r'<row ([^>]*(?:hidden="[1t]|ht="0")[^>]*)>')
SUMMING_CELL = re.compile(r'<c r="([A-Z]+)(\d+)"[^>]*><f[^>]*>(SU[^<]*)</f>')
ATTRIBUTE = re.compile(r'([\w:]+)="([^"]*)"')


def read_xlsx(archive: Archive) -> Content:
    return content_of(_sheets(Package(archive)))


def _sheets(package: Package) -> Iterator[Sheet]:
    if package.part("").related("officeDocument").name.endswith(".bin"):
        raise UnreadableError(Message("unreadable_workbook_kind"))
    main, room = package.main("xl/workbook.xml"), SizeBudget()
    values = CellValues(main)
    for entry in main.root.iterfind("sheets/sheet"):
        hidden = entry.get("state") in ("hidden", "veryHidden")
        sheet, key = Sheet(entry.get("name", ""), room, hidden), entry.get("r:id")
        part = main.target(key)
        if main.kind_of(key) != "worksheet" or not (hidden or package.size(part.name)):
            sheet.unread.append(Message("sheet_without_cells", sheet=line(sheet.name)))
        elif not hidden:
            with sheet.refused_alone():
                _SheetReader(sheet, values).read(part)
                _read_notes(sheet, part)
        yield sheet


class _SheetReader:
    def __init__(self, sheet: Sheet, values: CellValues) -> None:
        self._sheet, self._values = sheet, values
        self._row, self._unsaved = -1, 0
        self._reader = cache(self._reader_for)

    def read(self, part: PackagePart) -> None:
        sheet = self._sheet
        cells = 0
        for piece in part.package.pieces(part.name):
            cells += len(VALUE_END.findall(piece))
            if sheet.expect(cells):
                break
        tables = part.all_related("table")
        filters = [child(table.root, "autoFilter").get("ref", "") for table in tables]
        for element in part.streamed(["row", "col", "mergeCell", "autoFilter"], self._take_rows):
            if element.tag == "row":
                self._read_row(element)
            elif element.tag == "autoFilter":
                filters.append(element.get("ref", ""))
            elif element.tag == "mergeCell":
                if len(corners := PLACE.findall(element.get("ref", ""))) == 2:
                    sheet.merged.append((*_place(*corners[0]), *_place(*corners[1])))
            elif _is_hidden(element.attrib):
                first, last = integer(element.get("min")), integer(element.get("max"))
                sheet.hidden_columns.update(range(max(first - 1, 0), min(last, LAST_COLUMN)))
        sheet.data.flush()
        for corner in filter(None, map(PLACE.match, filters)):
            sheet.filter_below(_place(*corner.groups())[0])
        if self._unsaved:
            name = line(sheet.name)
            sheet.unread.append(Message("sheet_unsaved", sheet=name, count=self._unsaved))

    def _read_row(self, cells: Element) -> None:
        row = self._row = integer(cells.get("r"), self._row + 2) - 1
        self._note_if_hidden(row, cells.attrib)
        column, values = -1, {}
        for cell in cells:
            found = PLACE.match(cell.get("r", ""))
            column = _place(*found.groups())[1] if found else column + 1
            if len(cell):
                values[column] = self._values.read(cell)
            if (formula := cell.findtext("f")) is not None:
                self._note_if_sum(row, column, formula)
                saved = cell.findtext("v")
                empty_text = cell.get("t") == "str" and saved is not None
                self._unsaved += not (saved or empty_text) and cell.find("is") is None
        self._sheet.put_row(row, values)

    def _take_rows(self, xml: str) -> bool:
        """Take whole rows of a large sheet without parsing them, which is five times as quick.

        Return False, and take none, if any is written in an unusual way.
        """
        if not self._sheet.shows_enough:
            return False
        found = USUAL_CELL.findall(xml)
        if not found or len(found) != xml.count("</c>") or "='" in xml:
            return False
        try:
            self._sheet.data.add(*self._by_column(found))
        except ValueError:
            return False
        self._row = int(found[-1][1]) - 1
        for attributes in HIDDEN_ROW.findall(xml) if "hidden=" in xml or 'ht="0"' in xml else ():
            named = dict(ATTRIBUTE.findall(attributes))
            self._note_if_hidden(integer(named.get("r")) - 1, named)
        for letters, number, formula in SUMMING_CELL.findall(xml) if ">SU" in xml else ():
            self._note_if_sum(*_place(letters, number), formula)
        return True

    def _by_column(self, found: list[tuple[str, ...]]) -> tuple[list[int], dict[int, list[Cell]]]:
        """Return the places of the rows that have values, and each column's values in those rows."""
        numbers = list(dict.fromkeys(map(itemgetter(1), found)))
        by_letters = defaultdict(list)
        for cell in found:
            by_letters[cell[0]].append(cell)
        columns = {}
        for letters, cells in by_letters.items():
            _, own_numbers, attributes, saved = zip(*cells, strict=True)
            if attributes.count(attributes[0]) == len(attributes):
                values = list(map(self._reader(attributes[0]), saved))
            else:
                values = list(map(call, map(self._reader, attributes), saved))
            if len(values) != len(numbers):
                by_number = dict(zip(own_numbers, values, strict=True))
                values = [by_number.get(number, "") for number in numbers]
            columns[_column(letters)] = values
        if all("" in values for values in columns.values()):
            filled = [row.count("") < len(row) for row in zip(*columns.values(), strict=True)]
            numbers = list(compress(numbers, filled))
            columns = {n: list(compress(values, filled)) for n, values in columns.items()}
        return [int(number) - 1 for number in numbers], columns

    def _reader_for(self, attributes: str) -> Callable[[str], Cell]:
        named = dict(ATTRIBUTE.findall(attributes))
        return self._values.reader(named.get("s"), named.get("t", "n"))

    def _note_if_hidden(self, row: int, attributes: Mapping[str, str]) -> None:
        if _is_hidden(attributes):
            outlined = integer(attributes.get("outlineLevel"))
            (self._sheet.folded_rows if outlined else self._sheet.hidden_rows).add(row)

    def _note_if_sum(self, row: int, column: int, formula: str) -> None:
        """Note a cell that adds up other rows of its own column."""
        if found := SUM.fullmatch(formula.replace("$", "").replace(" ", "")):
            letters, first, last = found.groups()
            if not letters or (_column(letters) == column and int(first) < int(last)):
                self._sheet.summed.add((row, column))


def _is_hidden(attributes: Mapping[str, str]) -> bool:
    return attributes.get("hidden") in TRUE or attributes.get("ht", attributes.get("width")) == "0"


def _read_notes(sheet: Sheet, part: PackagePart) -> None:
    for comment in part.related("comments").root.iter("comment"):
        if found := PLACE.match(comment.get("ref", "")):
            sheet.comment(*_place(*found.groups()), written(runs_of(child(comment, "text"))))
    drawing = part.related("drawing")
    for shape in drawing.root.iter("sp"):
        if child(shape, "*/cNvPr").get("hidden") not in TRUE:
            sheet.notes += (block.text for block in text_blocks(child(shape, "txBody"), drawing))


def _place(letters: str, digits: str) -> tuple[int, int]:
    return int(digits) - 1, _column(letters)


@cache
def _column(letters: str) -> int:
    column = 0
    for letter in letters.upper():
        column = column * 26 + ord(letter) - ord("A") + 1
    return column - 1
