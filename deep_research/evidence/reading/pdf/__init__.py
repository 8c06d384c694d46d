"""Reads a PDF from where its characters and lines stand on the page."""

import gc
import os
import re
import threading
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import groupby
from typing import Any, BinaryIO, NamedTuple

from deep_research.errors import UnreadableError
from deep_research.evidence.document import Picture
from deep_research.evidence.reading.content import Content
from deep_research.evidence.reading.pdf.layout import lay_out
from deep_research.evidence.reading.pdf.page import PdfPage
from deep_research.evidence.reading.pdf.paragraphs import outline_key
from deep_research.messages import Message

MAX_PAGES = 3000
STAMP_CHARACTERS = 600
BYTES_AT_ONCE = 64 * 2**20
XFA_FORM = 2
"""This is PDFium's type for a form that only Adobe's programs can draw."""
# PDFium may not be entered by two threads at once, even for different documents.
PDFIUM = threading.Lock()
NOT_A_TITLE = re.compile(
    r"^(?:untitled|microsoft |powerpoint|无标题)|\.\w{3,4}$|^[\W\d_]*.?$", re.I
)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A long document makes millions of objects and no cycles, so looking for those is wasted."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@_collector_paused()
def read_pdf(data: bytes | BinaryIO) -> Content:
    with PDFIUM:
        with closing(_opened(data)) as document:
            if (count := len(document)) > MAX_PAGES:
                raise UnreadableError(Message("unreadable_pages", count=MAX_PAGES))
            title, outline = document.get_metadata_value("Title").strip(), _outline(document)
            scripted = document.get_formtype() == XFA_FORM
        printed, scans, figures, damaged = _pages(data, count)
    blocks, largest = lay_out(printed, outline)
    unread: tuple[Message, ...] = ()
    if damaged:
        unread += (Message("pdf_pages_damaged", pages=page_ranges(damaged)),)
    if scripted:
        unread += (Message("pdf_form_scripted"),)
    title = largest if NOT_A_TITLE.search(title) else title
    return Content(
        blocks,
        title,
        unread=unread,
        titled_by_heading=False,
        scans=tuple(scans),
        figures=tuple(figures),
    )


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


class _Pages(NamedTuple):
    printed: list[PdfPage]
    scans: list[Picture]
    figures: list[Picture]
    damaged: list[int]


def _pages(data: bytes | BinaryIO, count: int) -> _Pages:
    from deep_research.evidence.reading.pdf.drawings import drawings_of
    from deep_research.evidence.reading.pdf.page_pictures import has_figure, key_of_page
    from deep_research.evidence.reading.pdf.scans import has_only_stamps
    from deep_research.evidence.reading.pdf.visible_text import read_page

    pages = _Pages([], [], [], [])
    with closing(_loaded(data, count)) as loaded:
        for number, page, form in loaded:
            if page is None:
                pages.damaged.append(number)
                continue
            drawings = drawings_of(page)
            found, is_scan = read_page(page, number, form, drawings)
            if is_scan or has_figure(page, drawings):
                picture = Picture(key_of_page(page, drawings, is_scan), number)
                (pages.scans if is_scan else pages.figures).append(picture)
            pages.printed.extend(found)
            page.close()
    scanned = {scan.page for scan in pages.scans}
    if {page.number for page in pages.printed} <= scanned and has_only_stamps(pages.printed):
        pages.printed.clear()
    return pages


def images_in_pdf(file: BinaryIO, pictures: Sequence[Picture], are_scans: bool) -> list[Any]:
    """Draw the pages that `read_pdf` listed, as Pillow images."""
    from deep_research.evidence.reading.pdf.drawings import drawings_of
    from deep_research.evidence.reading.pdf.forms import form_of
    from deep_research.evidence.reading.pdf.page_pictures import image_of_page, key_of_page

    images = []
    with PDFIUM, closing(_opened(file)) as document, form_of(document):
        for picture in pictures:
            if not picture.page or picture.page > len(document):
                raise UnreadableError(Message("unreadable_changed"))
            with closing(document[picture.page - 1]) as page:
                if key_of_page(page, drawings_of(page), are_scans) != picture.key:
                    raise UnreadableError(Message("unreadable_changed"))
                images.append(image_of_page(page))
    return images


def count_pages_without_text(file: BinaryIO) -> int:
    """Count the pages that may be scans, far more quickly than `read_pdf` finds which are."""
    count = 0
    with PDFIUM, closing(_opened(file)) as document:
        for page in document:
            count += page.get_textpage().count_chars() < STAMP_CHARACTERS
            page.close()
    return count


def page_ranges(numbers: Sequence[int]) -> tuple[str, ...]:
    runs = ([n for _, n in run] for _, run in groupby(enumerate(numbers), lambda p: p[1] - p[0]))
    return tuple(f"{run[0]}–{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
