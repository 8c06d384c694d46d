"""Turns the bytes of a page or file into a Document.

PDFs are read with PDFium, which gives characters and lines in a sixth of pdfplumber's time.
"""

import io
from collections.abc import Sequence
from itertools import dropwhile
from pathlib import PurePosixPath
from typing import BinaryIO
from urllib.parse import unquote_to_bytes, urlsplit

from deep_research.errors import UnreadableError
from deep_research.evidence.decoding import decode
from deep_research.evidence.document import Block, Document, text_of
from deep_research.evidence.reading.content import Content
from deep_research.evidence.reading.format_detection import (
    MAX_BYTES,
    MAX_CARRIED_BYTES,
    SUFFIXES,
    check_file_size,
    read_content,
)
from deep_research.evidence.reading.pictures import read_with_ocr
from deep_research.evidence.text import one_line
from deep_research.messages import Message

__all__ = ["MAX_BYTES", "MAX_CARRIED_BYTES", "SUFFIXES", "check_file_size", "read_document"]

MAX_TITLE = 300


def read_document(
    data: bytes | BinaryIO, url: str, content_type: str | None = None, leave_scans: bool = False
) -> Document:
    """Read the main text of a page or file, in any encoding. A local file's title is its name.

    Raise UnreadableError, whose message is the cause alone, when there is no text to be had.
    Scans are read with the `ocr` extra, unless the caller asks to `leave_scans` for a model.
    """
    file = io.BytesIO(data) if isinstance(data, bytes | bytearray) else data
    try:
        address = urlsplit(url)
    except ValueError:
        address = urlsplit("")
    name, local = _file_name(address.path), address.scheme == "file"
    try:
        content = read_content(file, url, PurePosixPath(name).suffix.lower(), content_type or "")
    except UnreadableError:
        raise
    except Exception as error:
        # Each parser has its own ways to fail on a damaged file.
        raise UnreadableError(Message("unreadable_damaged", cause=type(error).__name__)) from error
    found = tuple(block for block in content.blocks if block.text.strip() or block.rows)
    text = text_of(found)
    if not content.scans and not any(map(str.isalnum, text)):
        raise UnreadableError(Message("unreadable_no_text"))
    host = (address.hostname or "").removeprefix("www.")
    headings = (block.text for block in found if block.kind == "heading")
    heading = next(headings, "") if content.titled_by_heading else ""
    title = (local and name) or one_line(content.title) or one_line(heading) or name or host
    site = one_line(content.site) or host
    document = Document(
        url,
        title[:MAX_TITLE],
        text,
        content.date,
        site[:MAX_TITLE],
        one_line(content.author)[:MAX_TITLE],
        found,
        content.page_kind,
        content.sheets,
        content.unread,
        _own_title(content, found, name)[:MAX_TITLE] if local and found else "",
        tables=content.tables,
        scans=content.scans,
        figures=content.figures,
    )
    if leave_scans or not document.scans:
        return document
    file.seek(0)
    return read_with_ocr(document, file.read())


def _own_title(content: Content, blocks: Sequence[Block], name: str) -> str:
    """Return the title that a local file gives itself, or an empty string.

    The properties of a PDF or an Office file are not used, because they are often a template's.
    """
    if content.title and name.lower().endswith((".html", ".htm", ".xhtml", ".epub")):
        return one_line(content.title)
    # A Word file's headers and footers come before its title.
    first, *rest = list(dropwhile(lambda block: block.kind == "note", blocks)) or blocks
    above_all = all(block.level > first.level for block in rest if block.kind == "heading")
    return first.text if content.titled_by_heading and first.kind == "heading" and above_all else ""


def _file_name(path: str) -> str:
    name = unquote_to_bytes(PurePosixPath(path).name.encode(errors="replace"))
    try:
        return one_line(name.decode())
    except UnicodeDecodeError:  # As from an archive that was packed on Chinese Windows.
        return one_line(decode(name))
