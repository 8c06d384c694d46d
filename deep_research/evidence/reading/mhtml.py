"""Reads a page that a browser saved as a single file."""

import email
import re
from email.message import Message as Part
from html import escape

from deep_research.errors import UnreadableError
from deep_research.evidence.decoding import decode, decode_page
from deep_research.evidence.reading.content import Content
from deep_research.evidence.reading.html import read_html
from deep_research.messages import Message

MHTML = re.compile(rb"(?:[\w-]+:.*\n|[ \t].*\n)*?content-type:\s*multipart/related", re.IGNORECASE)


def read_mhtml(data: bytes) -> Content:
    parts = list(email.message_from_bytes(data).walk())
    for part in parts:
        # The first is the page; the others are its frames.
        if part.get_content_type() == "text/html":
            page = part.get_payload(decode=True)
            if isinstance(page, bytes):
                markup = decode_page(page, str(part["Content-Type"])).text
                markup += "".join(_style(sheet, markup) for sheet in parts)
                return read_html(markup, str(part.get("Content-Location", "")), local=True)
    raise UnreadableError(Message("unreadable_no_text"))


def _style(part: Part, markup: str) -> str:
    """Return a saved style sheet as an element, so that what it hides or lays out is known."""
    sheet = part.get_payload(decode=True) if part.get_content_type() == "text/css" else None
    address = re.escape(escape(str(part.get("Content-Location", ""))))
    link = sheet and re.search(f'<link [^<>]*href="{address}"[^<>]*>', markup)
    if not link or not isinstance(sheet, bytes):
        return ""
    media = re.search(r' media="[^"]*"', link[0])
    return f"<style{media[0] if media else ''}>{decode(sheet).replace('</', '')}</style>"
