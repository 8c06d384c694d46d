"""Reads an e-book's chapters in their order."""

import posixpath
from functools import cache, partial
from urllib.parse import unquote

from deep_research.errors import UnreadableError
from deep_research.evidence.decoding import decode_page
from deep_research.evidence.document import Block
from deep_research.evidence.reading.archive import Archive
from deep_research.evidence.reading.content import Content
from deep_research.evidence.reading.dates import parse_date
from deep_research.evidence.reading.html_blocks import with_notes, write_tree
from deep_research.evidence.reading.html_tree import Element, parse
from deep_research.evidence.reading.linked_sheets import with_sheets
from deep_research.evidence.text import one_line
from deep_research.messages import Message

CONTAINER, ENCRYPTION = "META-INF/container.xml", "META-INF/encryption.xml"


def read_epub(archive: Archive) -> Content:
    names = set(archive.names)
    path = _xml(archive, CONTAINER).find(".//{*}rootfile").get("full-path")
    package = _xml(archive, path)
    chapters = _chapters(package, posixpath.dirname(path))
    locked = _xml(archive, ENCRYPTION).iter("{*}CipherReference") if ENCRYPTION in names else ()
    if any(unquote(part.get("URI", "")) in chapters for part in locked):
        raise UnreadableError(Message("unreadable_book_locked"))
    read_once = cache(archive.read)

    def sheet(chapter: str, href: str) -> bytes:
        name = posixpath.normpath(posixpath.join(posixpath.dirname(chapter), unquote(href)))
        return read_once(name) if name in names else b""

    blocks: list[Block] = []
    unread: list[Message] = []
    for name in chapters:
        if name not in names:
            unread.append(Message("unread_chapter", name=one_line(name)))
            continue
        markup = decode_page(archive.read(name)).text
        written = write_tree(parse(with_sheets(markup, partial(sheet, name))))
        blocks += with_notes([x for x in written.placed if not _in_contents(x.element)])
        unread += written.unread
    return Content(
        blocks,
        package.findtext(".//{*}title", ""),
        parse_date(package.findtext(".//{*}date", "")),
        author="; ".join(x.text for x in package.iter("{*}creator") if x.text),
        unread=tuple(unread),
    )


def _xml(archive: Archive, name: str) -> Element:
    from lxml import etree

    parser = etree.XMLParser(resolve_entities=False, recover=True)
    return etree.fromstring(archive.read(name).lstrip(), parser)


def _chapters(package: Element, folder: str) -> list[str]:
    files = {
        item.get("id"): posixpath.normpath(posixpath.join(folder, unquote(item.get("href", ""))))
        for item in package.iter("{*}item")
        if not item.get("media-type", "").startswith("image/")
    }
    spine = (files.get(entry.get("idref")) for entry in package.iter("{*}itemref"))
    return list(dict.fromkeys(filter(None, spine)))


def _in_contents(element: Element) -> bool:
    return next(element.iterancestors("nav"), None) is not None
