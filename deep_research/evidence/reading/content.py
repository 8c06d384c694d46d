"""Defines what every format's reader returns, with helpers for cleaning its text."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from deep_research.core.tables import DataTable
from deep_research.evidence.currencies import SIGN
from deep_research.evidence.document import Block, PageKind, Picture, Row
from deep_research.evidence.text import HAN, clean
from deep_research.messages import Message

UNSPACED = f"{HAN}\u3001-\u30ff\uff01-\uff60"
BREAK_IN_CJK = re.compile(f"(?<=[{UNSPACED}“”])[ \t]*+\n\\s*+(?=[{UNSPACED}])")
_PRICE = re.compile(rf"{SIGN} ?(\d+(?:[,.]\d{{3}})*)([.,]?)\Z")
_PRICE_FIRST = re.compile(rf"(?<![\d.,])(\d+(?:[,.]\d{{3}})*)([.,]?) (?:{SIGN}|元)\Z")
_RAISED = str.maketrans("0123456789+-−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻")


@dataclass(frozen=True)
class Content:
    """This is what a reader found in a file. Blocks with no text may be left in: they go later."""

    blocks: Sequence[Block]
    title: str = ""
    date: str = ""
    site: str = ""
    author: str = ""
    page_kind: PageKind = "page"
    sheets: tuple[str, ...] = ()
    unread: tuple[Message, ...] = ()
    titled_by_heading: bool = True
    """This is false where the first heading is unlikely to name the whole document."""
    tables: tuple[DataTable, ...] | None = None
    scans: tuple[Picture, ...] = ()
    figures: tuple[Picture, ...] = ()


def line(text: str) -> str:
    """Return the text on one line, with single spaces, and none where Chinese was wrapped."""
    if not text.isprintable():
        text = clean(text)
    if "\n" in text and not text.isascii():
        text = BREAK_IN_CJK.sub("", text)
    return " ".join(text.split())


def grid(rows: Iterable[Iterable[str]]) -> tuple[Row, ...]:
    """Return the rows at one width, without empty rows or empty columns."""
    kept = [cells for row in rows if any(cells := [line(cell) for cell in row])]
    used = sorted({n for row in kept for n, cell in enumerate(row) if cell})
    return tuple(tuple(row[n] if n < len(row) else "" for n in used) for row in kept)


def raised(text: str, before: str, after: str = "") -> str:
    """Write a superscript so that it can't run into the text `before`: 10 and 6 are not 106."""
    if not (text := text.strip()) or re.fullmatch(r"st|nd|rd|th|\W", text):
        return text
    if cents := _cents(text, before[-30:], after.lstrip()[:1]):
        return cents
    if re.fullmatch(r"[-−+]?\d+", text) and not before[-1:].isdigit():
        return text.translate(_RAISED)
    return f"^{text}" if re.fullmatch(r"[-−+]?[\w.]+", text) else f"^({text})"


def _cents(text: str, before: str, after: str) -> str:
    """Return two raised digits as the decimals of the price before them, if there is one."""
    if not re.fullmatch(r"[.,]?\d\d", text):
        return ""
    price = _PRICE.search(before) or _PRICE_FIRST.search(f"{before} {after}")
    if not price or (price[1] == "10" and text.startswith("1")):  # $10¹² is a trillion.
        return ""
    if price[2] or not text.isdigit():
        return text
    return f",{text}" if "." in price[1] else f".{text}"


def lowered(text: str, before: str) -> str:
    """Write a subscript. CO₂ becomes CO2, as people search for it, but 10₂ becomes 10_2."""
    return f"_{text}" if before[-1:].isdigit() and text[:1].isdigit() else text
