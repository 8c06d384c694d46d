"""Chooses the reader for a file: by its bytes, then by its media type and its suffix."""

import os
import re
from codecs import BOM_UTF8
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import BinaryIO

from deep_research.errors import UnreadableError
from deep_research.evidence.decoding import Decoded, decode_file, decode_page
from deep_research.evidence.reading.archive import Archive
from deep_research.evidence.reading.content import Content
from deep_research.evidence.reading.csv import read_delimited
from deep_research.evidence.reading.docx import read_docx
from deep_research.evidence.reading.epub import CONTAINER, read_epub
from deep_research.evidence.reading.html import read_html
from deep_research.evidence.reading.libreoffice import Conversion, convert
from deep_research.evidence.reading.linked_sheets import sheet_beside, with_sheets
from deep_research.evidence.reading.markdown import read_markdown
from deep_research.evidence.reading.mhtml import MHTML, read_mhtml
from deep_research.evidence.reading.old_office import (
    FROM_XML_WORKBOOK,
    OLD_OFFICE,
    OLD_SHEET_SUFFIXES,
    OLD_SUFFIXES,
    OPEN_DOCUMENT,
    RTF,
    ZIP,
    conversion_of,
    conversion_of_archive,
)
from deep_research.evidence.reading.pdf import read_pdf
from deep_research.evidence.reading.picture_files import (
    PICTURE_SUFFIXES,
    is_picture,
    read_picture_file,
)
from deep_research.evidence.reading.plain_text import read_plain
from deep_research.evidence.reading.pptx import read_pptx
from deep_research.evidence.reading.source_code import CODE_SUFFIXES, read_code
from deep_research.evidence.reading.xls import read_xls
from deep_research.evidence.reading.xlsx import read_xlsx
from deep_research.evidence.text import TERMINAL_CODE
from deep_research.messages import Message

# An archive's format is known by a folder that only that format has.
ARCHIVE_READERS: dict[str, Callable[[Archive], Content]] = {
    "word/": read_docx,
    "ppt/": read_pptx,
    "xl/": read_xlsx,
    CONTAINER: read_epub,
}
# These readers are chosen by suffix, and are given the decoded text.
TEXT_READERS: dict[str, Callable[[str], Content]] = {
    ".txt": read_plain,
    ".rst": read_plain,
    **dict.fromkeys(CODE_SUFFIXES, read_code),
}
MEDIA_SUFFIXES = {
    "text/html": ".html",
    "application/xhtml+xml": ".html",
    "text/markdown": ".md",
    "text/x-markdown": ".md",
    "text/plain": ".txt",
    "text/csv": ".csv",
    "text/tab-separated-values": ".tsv",
    "application/vnd.ms-excel": ".xls",
    "application/json": ".json",
}
MARKDOWN_SUFFIXES = (".md", ".markdown")
PAGE_SUFFIXES = (".html", ".htm", ".xhtml")
SHEET_SUFFIXES = (".csv", ".tsv", ".xls", ".xlsx", ".xlsm", *OLD_SHEET_SUFFIXES)
BINARY_SUFFIXES = (".pdf", ".docx", ".pptx", ".epub", ".mhtml", ".mht", *OLD_SUFFIXES)
SUFFIXES = frozenset(
    {*TEXT_READERS, *MARKDOWN_SUFFIXES, *PAGE_SUFFIXES, *SHEET_SUFFIXES, *BINARY_SUFFIXES}
    | {*PICTURE_SUFFIXES}
)
"""These suffixes are offered for upload. A file of any other name is read too, if it is text."""

MAX_BYTES = 25 * 2**20
"""This limits text and pages, all of whose bytes are read."""
MAX_CARRIED_BYTES = 200 * 2**20
"""This limits a file that may be mostly pictures, where it has to be held in memory whole."""
MAX_TABLE_BYTES = 120 * 2**20
"""This limits a local CSV file, most of whose rows never become passages."""
HEAD_BYTES = 4000

PDF = re.compile(rb"(?:\A|[\r\n])(?:\xef\xbb\xbf)?[ \t\x00]*%PDF-\d\.\d")
CONTROL = re.compile("[\x00-\x08\x0e-\x1a\x1c-\x1f\ufffd]")
WHOLE_PAGE = re.compile(
    r"\s*(?>(?:<\?xml[^>]*>\s*|<!--.*?-->\s*)*)<(?:!doctype\s+html|html|head|body)\b", re.I | re.S
)
MARKUP = re.compile(r"\s*(?:<[?!]|<(?:html|head|body|meta|style|table|div)\b|MIME-Version:)", re.I)
TAG = re.compile(r"</(?:p|div|title|h[1-6]|a|td|li|script|body)>|<(?:p|br|meta)\b[^<>]*>", re.I)


def check_file_size(start: bytes | bytearray, size: int) -> None:
    """Refuse a file that starts with these bytes, if it is too large to be held in memory."""
    if size <= MAX_BYTES:
        return
    head = bytes(start[:HEAD_BYTES])
    carries = head.startswith((ZIP, OLD_OFFICE)) or PDF.search(head[:1024]) or MHTML.match(head)
    carries = carries or RTF.match(head)
    if size > (most := MAX_CARRIED_BYTES if carries or is_picture(head) else MAX_BYTES):
        raise UnreadableError(Message("unreadable_too_large", size=most >> 20))


def may_need_conversion(data: bytes) -> bool:
    """Tell from a file's first bytes whether LibreOffice may have to be started for it."""
    is_open_document = data.startswith(ZIP) and OPEN_DOCUMENT in data[:100]
    return is_open_document or data.startswith(OLD_OFFICE) or bool(RTF.match(data[:HEAD_BYTES]))


def read_content(file: BinaryIO, url: str, suffix: str, content_type: str) -> Content:
    """Read the file. Of a PDF or an archive, only the parts that are needed are loaded."""
    media_type = content_type.partition(";")[0].strip().lower()
    head = file.read(HEAD_BYTES)
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    if is_picture(head) or (suffix in PICTURE_SUFFIXES and url.startswith("file:")):
        return read_picture_file(file)
    if PDF.search(head[:1024]) and (
        suffix not in (*TEXT_READERS, *MARKDOWN_SUFFIXES) or head.startswith(b"%PDF")
    ):
        return read_pdf(file)
    if head.startswith(ZIP):
        archive = Archive(file)
        if conversion := conversion_of_archive(archive):
            check_file_size(head, size)
            file.seek(0)
            return _read_converted(file.read(), conversion)
        return _read_archive(archive)
    if suffix not in SHEET_SUFFIXES or head.startswith(OLD_OFFICE) or b"<" in head[:10]:
        check_file_size(head, size)
    elif size > MAX_TABLE_BYTES:
        raise UnreadableError(Message("unreadable_too_large", size=MAX_TABLE_BYTES >> 20))
    data = file.read(size)
    if conversion := conversion_of(data):
        return _read_converted(data, conversion)
    if data.startswith(OLD_OFFICE):
        return read_xls(data)
    if suffix in SHEET_SUFFIXES and head.lstrip(BOM_UTF8).startswith(b"<") and b"<Workbook" in head:
        return _read_converted(data, FROM_XML_WORKBOOK)
    if media_type != "text/plain" and MHTML.match(head):
        return read_mhtml(data)
    # Servers call code and tables plain text too, and their suffix says which.
    if media_type != "text/plain" or suffix not in (*TEXT_READERS, *SHEET_SUFFIXES):
        suffix = MEDIA_SUFFIXES.get(media_type, suffix)
    text, is_doubtful = _decoded(data, suffix, content_type)
    del data  # A large table needs the memory.
    content = _read_text(text, url, suffix)
    doubts = (Message("encoding_in_doubt"),) if is_doubtful else ()
    return replace(content, unread=(*content.unread, *doubts))


def _read_converted(data: bytes, conversion: Conversion) -> Content:
    return _read_archive(Archive(convert(data, conversion)))


def _read_archive(archive: Archive) -> Content:
    for folder, read in ARCHIVE_READERS.items():
        if any(name.replace("\\", "/").startswith(folder) for name in archive.names):
            return read(archive)
    raise UnreadableError(Message("unreadable_archive"))


def _decoded(data: bytes, suffix: str, content_type: str) -> Decoded:
    # A log's colour codes are no part of its text, and would have it taken for binary data.
    plain = re.sub(TERMINAL_CODE.pattern.encode(), b"", data)
    is_page = suffix in PAGE_SUFFIXES or (suffix not in TEXT_READERS and b"<" in plain[:10])
    may_state_encoding = is_page or "charset" in content_type.lower()
    decoded = decode_page(plain, content_type) if may_state_encoding else decode_file(plain)
    sample = decoded.text[:200_000].rstrip("\x00")
    # Any even number of bytes is valid UTF-16, even if all are control codes.
    monotonous = len(data) > 50 and max(data[:200_000]) < 9
    if monotonous or len(CONTROL.findall(sample)) > max(2, len(sample) * 0.05):
        raise UnreadableError(Message("unreadable_kind"))
    return decoded


def _read_text(text: str, url: str, suffix: str) -> Content:
    local = url.startswith("file:")
    if suffix in TEXT_READERS:
        return TEXT_READERS[suffix](text)
    if suffix in SHEET_SUFFIXES:
        # Many programs export CSV, a web page or XML under the name of a workbook.
        if not MARKUP.match(text):
            return read_delimited(text)
        if "<Workbook" in text[:2000]:
            raise UnreadableError(Message("unreadable_workbook_kind"))
    if suffix in MARKDOWN_SUFFIXES:
        return read_markdown(text, url)
    # Source code of any kind may hold tags, and some programs export HTML as .xls or .doc.
    may_be_page = not local or suffix in ("", *SHEET_SUFFIXES, *BINARY_SUFFIXES)
    start = text[:20_000]
    if suffix in PAGE_SUFFIXES or WHOLE_PAGE.match(start) or (may_be_page and TAG.search(start)):
        markup = with_sheets(text, partial(sheet_beside, url)) if local else text
        return read_html(markup, url, local)
    # Word opens plain text under the name of a .doc, and some programs rely on that.
    if local and suffix == ".doc" and not MARKUP.match(text):
        return read_plain(text)
    if local and suffix in BINARY_SUFFIXES and text.strip():
        raise UnreadableError(Message("unreadable_mislabelled", kind=suffix[1:].upper()))
    return read_code(text) if local and suffix else read_plain(text)
