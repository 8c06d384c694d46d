"""Reads a page that a browser saved as a single file."""

import email
import re
from email.message import Message as Part
from functools import partial

from deep_research.errors import UnreadableError
from deep_research.evidence.decoding import decode_page
from deep_research.evidence.reading.content import Content
from deep_research.evidence.reading.html import read_html
from deep_research.evidence.reading.linked_sheets import with_sheets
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
                markup = with_sheets(markup, partial(_sheet, parts), most=len(parts))
                return read_html(markup, str(part.get("Content-Location", "")), local=True)
    raise UnreadableError(Message("unreadable_no_text"))


def _sheet(parts: list[Part], href: str) -> bytes:
    saved = (part for part in parts if str(part.get("Content-Location", "")) == href)
    sheet = next((part.get_payload(decode=True) for part in saved), None)
    return sheet if isinstance(sheet, bytes) else b""
