"""Finds a Word file's tables of contents, which only repeat its headings."""

import re
from collections.abc import Iterator
from itertools import takewhile
from xml.etree.ElementTree import Element

from deep_research.evidence.reading.office.package import child, value
from deep_research.evidence.reading.office.word_styles import WordStyle

_STYLES = re.compile(r"toc ?(?:\d|heading)|table of figures")
"""Word stores these styles' names in English, whatever its language."""
_WORDING = frozenset({"t", "sym", "tab", "noBreakHyphen", "fldChar", "instrText", "oMath"})


def is_contents(style: WordStyle) -> bool:
    return bool(_STYLES.match(style.name))


def blank_contents(body: Element) -> None:
    """Take out the words of each TOC field, and of its heading. Page breaks stay, to be counted."""
    gone = {e for e in (*_in_fields(body), *_headings(body)) if e.tag in _WORDING}
    if not gone:
        return
    for parent in list(body.iter()):
        parent[:] = [element for element in parent if element not in gone]


def _in_fields(body: Element) -> Iterator[Element]:
    """Yield the elements in each TOC field.

    One that was never closed is skipped, or it would take all that follows.
    """
    elements = list(body.iter())
    begun: list[tuple[int, list[str]]] = []
    for n, element in enumerate(elements):
        if element.tag == "fldSimple" and _is_toc(element.get("instr", "")):
            yield from element.iter()
        elif element.get("fldCharType") == "begin":
            begun.append((n, []))
        elif begun and element.tag == "instrText":
            begun[-1][1].append(element.text or "")
        elif begun and element.get("fldCharType") == "end":
            start, code = begun.pop()
            if _is_toc("".join(code)):
                yield from elements[start : n + 1]


def _headings(body: Element) -> Iterator[Element]:
    """Yield what stands before a TOC field, in the control that Word puts around both."""
    for control in body.iter("sdt"):
        kind = value(child(control, "sdtPr/docPartObj"), "docPartGallery")
        if kind == "Table of Contents" and control.find(".//fldChar") is not None:
            yield from takewhile(lambda element: element.tag != "fldChar", control.iter())


def _is_toc(code: str) -> bool:
    return code.upper().split()[:1] == ["TOC"]
