"""Reads a PDF from where its characters and lines stand on the page."""

import os
import re
import threading
from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import groupby
from typing import Any, BinaryIO

from deep_research.errors import UnreadableError
from deep_research.evidence.reading.content import Content
from deep_research.evidence.reading.pdf import ocr
from deep_research.evidence.reading.pdf.layout import lay_out
from deep_research.evidence.reading.pdf.page import PdfPage
from deep_research.evidence.reading.pdf.paragraphs import outline_key
from deep_research.messages import Message

MAX_PAGES = 3000
MAX_OCR_PAGES = 20
BYTES_AT_ONCE = 64 * 2**20
XFA_FORM = 2
"""This is PDFium's type for a form that only Adobe's programs can draw."""
# PDFium may not be entered by two threads at once, even for different documents.
PDFIUM = threading.Lock()
NOT_A_TITLE = re.compile(
    r"^(?:untitled|microsoft |powerpoint|无标题)|\.\w{3,4}$|^[\W\d_]*.?$", re.I
)


def read_pdf(data: bytes | BinaryIO) -> Content:
    with PDFIUM:
        with closing(_opened(data)) as document:
            if (count := len(document)) > MAX_PAGES:
                raise UnreadableError(Message("unreadable_pages", count=MAX_PAGES))
            title, outline = document.get_metadata_value("Title").strip(), _outline(document)
            scripted = document.get_formtype() == XFA_FORM
        pages, unread = _pages(data, count)
    blocks, largest = lay_out(pages, outline)
    if not blocks and any(message.id == "pdf_pages_scanned" for message in unread):
        raise UnreadableError(Message("unreadable_scanned"))
    if scripted:
        unread += (Message("pdf_form_scripted"),)
    title = largest if NOT_A_TITLE.search(title) else title
    return Content(blocks, title, unread=unread, titled_by_heading=False)


def _opened(data: bytes | BinaryIO) -> Any:
    import pypdfium2

    try:
        return pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        if "password" in str(error).lower() or "security" in str(error).lower():
            raise UnreadableError(Message("unreadable_encrypted")) from error
        raise UnreadableError(Message("unreadable_damaged_pdf")) from error


def _outline(document: Any) -> dict[tuple[int, str], int]:
    return {
        (index + 1, outline_key(bookmark.get_title())): bookmark.level
        for bookmark in document.get_toc()
        if (place := bookmark.get_dest()) and (index := place.get_index()) is not None
    }


def _loaded(data: bytes | BinaryIO, count: int) -> Generator[tuple[int, Any, Any], None, None]:
    """Yield each page's number, the page or None if it is damaged, and the document's form.

    PDFium keeps every picture that it has come across, so a large file is opened again and again.
    """
    import pypdfium2

    from deep_research.evidence.reading.pdf.forms import form_of

    size = len(data) if isinstance(data, bytes) else data.seek(0, os.SEEK_END)
    step = max(1, count * BYTES_AT_ONCE // size)
    for first in range(0, count, step):
        with closing(_opened(data)) as document, form_of(document) as form:
            for index in range(first, min(first + step, count)):
                try:
                    page = document[index]
                except pypdfium2.PdfiumError:
                    page = None
                yield index + 1, page, form


def _pages(data: bytes | BinaryIO, count: int) -> tuple[list[PdfPage], tuple[Message, ...]]:
    from deep_research.evidence.reading.pdf.scans import has_only_stamps
    from deep_research.evidence.reading.pdf.visible_text import read_page

    pages: list[PdfPage] = []
    scans: list[int] = []
    illegible: list[int] = []
    damaged: list[int] = []
    room = MAX_OCR_PAGES if ocr.is_installed() else 0
    with closing(_loaded(data, count)) as loaded:
        for number, page, form in loaded:
            if page is None:
                damaged.append(number)
                continue
            found, is_scan = read_page(page, number, form)
            if is_scan and len(scans) < room:
                seen = [ocr.recognised(page, number)]
                # On a photograph with a caption, the file's own text is the better one.
                found = seen if _letters(seen) > 1.3 * _letters(found) else found
                if not _letters(found):
                    illegible.append(number)
            if is_scan:
                scans.append(number)
            pages += found
            page.close()
    if not room and {page.number for page in pages} <= set(scans) and has_only_stamps(pages):
        pages = []
    return pages, tuple(_unread(scans[room:], room, illegible, damaged))


def _unread(
    scans: list[int], room: int, illegible: list[int], damaged: list[int]
) -> Iterator[Message]:
    if scans and room:
        yield Message("pdf_pages_beyond_ocr", pages=_ranges(scans), count=room)
    elif scans:
        yield Message("pdf_pages_scanned", pages=_ranges(scans))
    if illegible:
        yield Message("pdf_pages_illegible", pages=_ranges(illegible))
    if damaged:
        yield Message("pdf_pages_damaged", pages=_ranges(damaged))


def _letters(pages: list[PdfPage]) -> int:
    return sum(len(word.text) for page in pages for word in page.words)


def _ranges(numbers: list[int]) -> tuple[str, ...]:
    runs = ([n for _, n in run] for _, run in groupby(enumerate(numbers), lambda p: p[1] - p[0]))
    return tuple(f"{run[0]}–{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
