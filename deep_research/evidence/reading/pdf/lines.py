"""Gathers words into the spans and lines that they are printed in."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from operator import attrgetter

from deep_research.evidence.currencies import SIGN
from deep_research.evidence.reading.content import UNSPACED, lowered, raised
from deep_research.evidence.reading.pdf.page import Box, PdfRule, Word

GAP = 0.8
"""A gap of more than this many ems between words may part cells or columns."""
CJK = re.compile(f"[{UNSPACED}]")
BULLETS = "•◦▪▫■●○◆◇►▶➢➤‣∙·"
DASHES = ("-", "–", "—", "−")
MARKER = re.compile(
    rf"[{BULLETS}]|[-–—*](?= |$)|\d{{1,3}}(?:\.\d{{1,2}})*[.)](?= |$|[{UNSPACED}])|[a-z][.)](?= |$)"
    r"|[(（](?:\d{1,2}|[a-z]|[ivx]+|[一二三四五六七八九十]+)[)）]|\d{1,2}(?:\.\d{1,2})+(?= [A-Z]|$)"
    r"|[\d一二三四五六七八九十]{1,3}[、．）](?!\d)|第[\d一二三四五六七八九十百]+[章节条]"
    r"|[①-⑳]|\[\d{1,3}\](?= |$)"
)
_SIGN = re.compile("[\ue000-\uf8ff\ufffd]")
_AMOUNT = re.compile(
    f"[-−–+(（<>~≈ ]*(?:[A-Z]{{0,3}}{SIGN})?"
    r"[-−–( ]*\.?\d+(?:[,.]\d+| \d{3})*(?:/\d{1,3})?"
    r" ?[)）]? ?(?:[%‰x×kKmMB]|bn|pts?|bps)?[)）*]*(?:\^\S+| ?± ?[\d.]+)?"
)
_YEAR = re.compile(r"\(?(?:19|20)\d\d(?:/\d\d)?\)?\**(?:\^\S+)?")


@dataclass(slots=True)
class PdfSpan:
    """A span is a run of words on one line with no wide gap between them."""

    words: list[Word]
    x0: float
    x1: float
    base: float
    size: float

    @property
    def text(self) -> str:
        return written(self.words)

    @property
    def box(self) -> Box:
        return Box(self.x0, self.base - 0.75 * self.size, self.x1, self.base)

    def add(self, other: "PdfSpan") -> None:
        last, first = self.words[-1], other.words[0]
        short = len(other.words) == 1 and len(first.text) < 4 and other.size < 1.05 * self.size
        lifted = short and other.base < self.base - 0.3 * self.size
        if other.size < 0.9 * self.size or lifted:
            for word in other.words:
                _place(word, self)
        elif self.size < 0.9 * other.size and len(self.words) == 1:
            _place(last, other)
        if not first.script and (last.script or other.size > self.size):
            self.base, self.size = other.base, other.size
        self.words += other.words
        self.x1 = max(self.x1, other.x1)


@dataclass
class PdfLine:
    """A line's spans do not change once it is made."""

    spans: list[PdfSpan]
    base: float
    size: float
    page: int = 0
    column: int = 0
    """This numbers the page's runs of lines that stand one below another."""
    right: float = 0
    """The line's column ends at this x."""
    under: list[PdfRule] = field(default_factory=list)

    @property
    def x0(self) -> float:
        return self.spans[0].x0

    @property
    def x1(self) -> float:
        return self.spans[-1].x1

    @cached_property
    def words(self) -> list[Word]:
        return [word for span in self.spans for word in span.words]

    @cached_property
    def text(self) -> str:
        return " ".join(span.text for span in self.spans)

    @cached_property
    def bold(self) -> bool:
        words = self.words
        return sum(len(w.text) for w in words if w.bold) > 0.85 * sum(len(w.text) for w in words)

    def pitch(self, above: "PdfLine") -> float | None:
        """Return how many ems this line is below the other, or None across columns or pages."""
        if (self.page, self.column) != (above.page, above.column):
            return None
        return (self.base - above.base) / max(self.size, above.size)


def is_amount(text: str) -> bool:
    return len(text) < 40 and bool(_AMOUNT.fullmatch(text)) and not _YEAR.fullmatch(text)


def spans_of(words: Iterable[Word]) -> list[PdfSpan]:
    """Group words into spans in the order of drawing, where a raised mark follows its word."""
    spans: list[PdfSpan] = []
    for word in words:
        span = PdfSpan([word], word.x0, word.x1, word.base, word.size)
        if spans and _touches(spans[-1], span):
            spans[-1].add(span)
        else:
            spans.append(span)
    return spans


def rows_of(spans: Iterable[PdfSpan]) -> list[list[PdfSpan]]:
    """Group spans into rows from the top down, each from left to right."""
    rows: list[list[PdfSpan]] = []
    for span in sorted(spans, key=lambda span: span.base):
        first = rows[-1][0] if rows else None
        if first and span.base - first.base < 0.5 * min(max(span.size, first.size), 2 * span.size):
            rows[-1].append(span)
        else:
            rows.append([span])
    return [sorted(row, key=lambda span: span.x0) for row in rows]


def lines_of(spans: Iterable[PdfSpan]) -> list[PdfLine]:
    lines = []
    for row in rows_of(spans):
        joined: list[PdfSpan] = []
        for span in row:
            if joined and abs(span.x0 - joined[-1].x0) < 1 and span.text == joined[-1].text:
                continue  # Printed twice, to look bold.
            if joined and _touches(joined[-1], span):
                joined[-1].add(span)
            else:
                joined.append(PdfSpan(list(span.words), span.x0, span.x1, span.base, span.size))
        _mark_bullet([word for span in joined[:2] for word in span.words[:2]])
        main = max(
            (w for span in joined for w in span.words), key=lambda w: (not w.script, w.x1 - w.x0)
        )
        lines.append(PdfLine(joined, main.base, main.size))
    return lines


def written(words: Sequence[Word]) -> str:
    if len(words) == 1 and not words[0].script:  # Most cells of a table are one plain word.
        return " ".join(words[0].text.split())
    text, last = "", None
    for script, run in groupby(words, attrgetter("script")):
        part = ""
        for word in run:
            if last is not None and _is_apart(last, word):
                part += " "
            part += word.text
            last = word
        if script == "raised" and words[0].starts_note and not text:
            text = f"{part} "
        elif script == "raised":
            space = " " if part[0] == " " and text[-1:].isdigit() else ""
            text += space + raised(part, text)
        elif script == "lowered":
            text += lowered(part.strip(), text)
        elif script != "mark":
            # A digit that follows an exponent must not run into it.
            if text[-1:].isdigit() and part[0].isdigit():
                text += " "
            text += part
    return " ".join(text.split())


def unwrapped(texts: Iterable[str], known: frozenset[str] = frozenset()) -> str:
    """Join lines into one.

    A hyphen at the end of a line stays only if `known` words suggest a compound.
    """
    whole = ""
    for text in filter(None, texts):
        broken = re.search(r"([^\W\d]+)-$", whole[-40:]) if "-" in whole[-2:] else None
        rest = re.match(r"[^\W\d]+", text)
        if broken and rest and text[0].islower():
            first, second = broken[1].lower(), rest[0].lower()
            two_words = all(len(part) > 3 and part in known for part in (first, second))
            compound = f"{first}-{second}" in known or (two_words and first + second not in known)
            whole = whole if compound else whole[:-1]
        elif whole and not (CJK.search(whole[-1] + text[0]) or re.search(r"\w[-–/]$", whole[-2:])):
            whole += " "
        whole += text
    return whole


def _mark_bullet(words: list[Word]) -> None:
    """Make a bullet of a sign of unknown meaning that stands alone before a line's first word."""
    if len(words) > 1 and _SIGN.fullmatch(words[0].text):
        first, second = words[:2]
        if second.text[0].isalpha() and second.x0 - first.x1 > 0.4 * second.size:
            first.text = "•"


def _touches(span: PdfSpan, other: PdfSpan) -> bool:
    size, last, first = max(span.size, other.size), span.words[-1], other.words[0]
    gap = (other.x0 - span.x1) / size
    if abs(other.base - span.base) > (0.62 if gap < 0.3 else 0.4) * size or gap < -0.6:
        return False
    if (
        last.text[-1] in "0123456789)%"
        and is_amount(first.text)
        and not (first.script or last.script)
    ):
        return -0.2 < gap < (0.62 if first.spaced else 0.4)
    return gap < GAP


def _place(word: Word, beside: PdfSpan) -> None:
    shift = (beside.base - word.base) / beside.size
    if shift > 0.2:
        word.script = word.script or "raised"
    elif shift < -0.08:
        word.script = word.script or "lowered"


def _is_apart(last: Word, word: Word) -> bool:
    gap = (word.x0 - last.x1) / max(word.size, last.size)
    meeting = last.text[-1] + word.text[0]
    # Chinese is set with room around digits, and stretched to fill a line.
    if not meeting.isascii() and CJK.search(meeting):
        return gap > 0.45 or (word.spaced and gap > 0.1)
    return gap > 0.13 or gap < -0.3 or (word.spaced and (gap > 0.03 or word.text[0].isalpha()))
