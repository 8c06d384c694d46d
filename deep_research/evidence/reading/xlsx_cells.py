"""Gives the cells of an Excel workbook their shown text and their stored value."""

import html
import re
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import lru_cache
from xml.etree.ElementTree import Element

from deep_research.evidence.reading.content import line
from deep_research.evidence.reading.number_formats import BUILT_IN, shown
from deep_research.evidence.reading.office.package import (
    TRUE,
    PackagePart,
    child,
    integer,
    is_on,
    value,
)
from deep_research.evidence.reading.office.text_runs import Look
from deep_research.evidence.reading.stored_values import stored_as
from deep_research.evidence.reading.workbook import CellRun, written
from deep_research.evidence.tables.cells import Cell

ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")
POSITIONS: dict[str, Look] = {"superscript": "raised", "subscript": "lowered"}
PLAIN_STRING = re.compile(
    r'<si><t(?: xml:space="preserve")?>([^<]*)</t>(?:<phoneticPr[^>]*/>)?</si>'
)


class CellValues:
    """This holds what the cells of all sheets refer to: the styles and the shared texts."""

    def __init__(self, workbook: PackagePart) -> None:
        self._from_1904 = child(workbook.root, "workbookPr").get("date1904") in TRUE
        self._styles = dict(enumerate(_styles(workbook.related("styles").root)))
        self._strings: list[str | list[CellRun]] = []
        for element in workbook.related("sharedStrings").streamed(["si"], self._take_strings):
            self._strings.append(runs_of(element))

    def _take_strings(self, xml: str) -> bool:
        found = PLAIN_STRING.findall(xml)
        if len(found) != xml.count("<si"):
            return False
        self._strings += map(_text_in_xml, found)
        return True

    def read(self, cell: Element) -> tuple[str, Cell | None]:
        """Return what the cell shows, and the number or date that it stores, if any."""
        return self._read(
            cell.get("s"), cell.get("t", "n"), cell.findtext("v", ""), cell.find("is")
        )

    def _read(
        self, style: str | None, kind: str, saved: str, inline: Element | None = None
    ) -> tuple[str, Cell | None]:
        code, look = self._style(style)
        if code == ";;;":  # The usual way to hide a cell.
            return "", None
        if inline is not None:
            return written(runs_of(inline), look), None
        if kind == "s" and saved.strip():
            text = self._strings[int(saved)]
            return written([(text, None)] if isinstance(text, str) else text, look), None
        if look == "gone" or not saved.strip():
            return "", None
        if kind == "b":
            return "TRUE" if saved in TRUE else "FALSE", None
        if kind not in ("n", "d"):
            return _unescaped(saved), None
        try:
            number, from_1904 = (
                (float(saved), self._from_1904) if kind == "n" else (_days(saved), False)
            )
        except (ValueError, TypeError):  # Some programs call any text a number or a date.
            return saved, None
        code = code or (BUILT_IN[14] if kind == "d" else "")
        return shown(number, code, from_1904), stored_as(code, from_1904)(number)

    def reader(self, style: str | None, kind: str) -> Callable[[str], Cell]:
        """Return a quick function from the XML text of such a cell to its stored value.

        It raises ValueError for a cell that only `read` can handle.
        """
        code, look = self._style(style)
        strings = self._strings

        def any_cell(saved: str) -> Cell:
            text, stored = self._read(style, kind, html.unescape(saved))
            return line(text) if stored is None else stored

        def shared(saved: str) -> Cell:
            text = strings[int(saved)]
            return line(text) if isinstance(text, str) else any_cell(saved)

        if code == ";;;" or look != "plain":
            return any_cell
        if kind == "n":
            return stored_as(code, self._from_1904)
        readers = {"s": shared, "str": _line_in_xml, "inlineStr": _line_in_xml}
        # Most texts of a large table are repeated.
        return lru_cache(maxsize=10_000)(readers.get(kind, any_cell))

    def _style(self, style: str | None) -> tuple[str, Look]:
        return self._styles.get(int(style or 0), ("", "plain"))


def runs_of(element: Element) -> list[CellRun]:
    """Return the element's text, without the pronunciation that Japanese cells keep beside it."""
    return [
        (_unescaped(run.findtext("t", "")), next(map(_look, run.findall("rPr")), None))
        for run in (element, *element.findall("r"))
    ]


def _days(moment: str) -> float:
    span = datetime.fromisoformat(moment) - datetime.fromisoformat("1899-12-30")
    return span.total_seconds() / 86_400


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


def _line_in_xml(saved: str) -> Cell:
    return line(_text_in_xml(saved))


def _text_in_xml(text: str) -> str:
    return _unescaped(html.unescape(text)) if "&" in text or "_x" in text else text


def _unescaped(text: str) -> str:
    return ESCAPE.sub(lambda found: chr(int(found[1], 16)), text)
