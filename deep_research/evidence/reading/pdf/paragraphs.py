"""Joins lines into paragraphs, and says which are headings, items and notes."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from statistics import median

from deep_research.evidence.document import Block
from deep_research.evidence.reading.content import line as one_line
from deep_research.evidence.reading.pdf.lines import (
    BULLETS,
    CJK,
    MARKER,
    PdfLine,
    is_amount,
    unwrapped,
)
from deep_research.evidence.sentences import split_sentences
from deep_research.evidence.text import count_tokens

ENDS = re.compile(r"[.!?:;。！？：；][\"'”’)）]*$")
_SECTION = re.compile(
    r"\d{1,2}(?:\.\d{1,2})*\.? +[A-Z][A-Za-z ,:&/'’-]{2,60}[A-Za-z]"
    r"|(?:第[一二三四五六七八九十\d]+[章节]|[一二三四五六七八九十]+、)[^，。；：]{2,25}"
)
HEADING_TOKENS = 50
TAIL_CHARACTERS = 200
OUTLINED, NUMBERED, PLAIN = range(3)
Rank = tuple[int, float, int]
"""This is a heading's rank. The lower it sorts, the higher the heading stands."""


@dataclass(frozen=True)
class BodyStyle:
    """This describes a document's usual text, against which headings stand out."""

    size: float
    bold: bool
    pitch: float
    known: frozenset[str]
    outline: dict[tuple[int, str], int]
    """This gives the level of each bookmark, by its page and its `outline_key`."""


def outline_key(title: str) -> str:
    return re.sub(r"^\d+", "", "".join(filter(str.isalnum, title))).lower()


def style_of(
    lines: Sequence[PdfLine], known: frozenset[str], outline: dict[tuple[int, str], int]
) -> BodyStyle:
    looks: Counter[tuple[float, bool]] = Counter()
    for line in lines:
        looks[line.size, line.bold] += round(line.x1 - line.x0)
    size, bold = max(looks, key=looks.__getitem__, default=(10, False))
    pitches = [
        pitch
        for above, line in pairwise(lines)
        if (pitch := line.pitch(above))
        and _is_full(above, line)
        and not ENDS.search(above.words[-1].text)
    ]
    return BodyStyle(size, bold, min(median(pitches or [1.3]), 2.6), known, outline)


def paragraphs(lines: Sequence[PdfLine], style: BodyStyle) -> Iterator[list[PdfLine]]:
    group: list[PdfLine] = []
    for line in lines:
        if group and not goes_on(group, line, style):
            yield group
            group = []
        group.append(line)
    if group:
        yield group


def goes_on(group: Sequence[PdfLine], line: PdfLine, style: BodyStyle) -> bool:
    above, pitch = group[-1], line.pitch(group[-1])
    before, text = above.text, line.text
    ended, full = bool(ENDS.search(before)), _is_full(above, line)
    # A line that is mostly in small capitals, or is a formula, may be a little smaller.
    leeway = 0.25 if text[:1].islower() else 0.05 if above.bold != line.bold else 0.12
    if line.words[0].starts_note or abs(line.size - above.size) > leeway * above.size:
        return False
    if _is_row(above) or _is_row(line) or text[:1] in f"{BULLETS}□☐☑√":
        return False
    if MARKER.match(text) and (ended or not full or MARKER.match(group[0].text)):
        return False
    if pitch is None:
        return not ended and above.bold == line.bold and (full or text[:1].islower())
    if pitch > 1.25 * style.pitch and (ended or not full or pitch > 2.4):
        return False
    if above.size > 1.15 * style.size and not MARKER.match(text) and pitch < 1.5:
        return True
    if above.bold != line.bold and (ended or not full):
        return text[:1].islower()
    hanging = len(group) == 1 and (MARKER.match(before) or above.words[0].starts_note)
    if ended:
        return full and (bool(hanging) or line.x0 < above.x0 + 0.7 * line.size)
    as_wide = above.x1 - above.x0 > 20 * above.size and above.x1 > line.x1 - 3 * line.size
    return full or text[:1].islower() or (as_wide and not CJK.match(text))


def blocks_of(group: Sequence[PdfLine], style: BodyStyle) -> Iterator[tuple[Block, Rank | None]]:
    """Yield a paragraph's blocks: one for each page that any of its sentences starts on."""
    text, page = _text(group, style), group[0].page
    if group[0].words[0].starts_note:
        yield Block("note", text, page=page), None
    elif rank := _rank(group, text, style):
        yield Block("heading", text, page=page), rank
    else:
        listed = bool(re.match(rf"[{BULLETS}]|[-–—*] (?!\d)|\d{{1,3}}[.)、] ?(?!\d)", text))
        for page, part in _by_page(group, text, style):
            bare = re.sub(rf"^(?:[{BULLETS}] ?|[-–—*] )", "", part) if listed else part
            yield Block("item" if listed else "paragraph", bare, page=page), None
            listed = False


def _text(lines: Sequence[PdfLine], style: BodyStyle) -> str:
    return one_line(unwrapped((line.text for line in lines), style.known))


def _by_page(group: Sequence[PdfLine], text: str, style: BodyStyle) -> Iterator[tuple[int, str]]:
    if group[0].page == group[-1].page:
        yield group[0].page, text
        return
    start = count = length = 0
    tail = ""
    for page, lines in groupby(group, lambda line: line.page):
        texts = [line.text for line in lines]
        count += len(texts)
        # A paragraph may run through a whole book, and only its tail decides how a page is joined.
        joined = unwrapped([tail, *texts], style.known)
        length += len(one_line(joined)) - len(one_line(tail))
        tail = joined[-TAIL_CHARACTERS:]
        end = max(start, length - 1)
        end += len(next(iter(split_sentences(text[end : end + 2000])), ""))
        end = len(text) if count == len(group) else end
        yield page, text[start:end].strip()
        start = end


def _is_full(above: PdfLine, line: PdfLine) -> bool:
    """Tell whether the line above is full, in that this line's first word would not have fitted."""
    first = line.words[0]
    needs = (
        line.size if CJK.match(first.text) else (first.x1 - first.x0) / (first.text.count(" ") + 1)
    )
    return above.x1 + needs + 1.5 * line.size > above.right and above.x1 - above.x0 > 8 * above.size


def _is_row(line: PdfLine) -> bool:
    """Tell whether the line is a stray row of a table.

    Joined to its neighbours, it would lend its figures to the wrong name.
    """
    if len(line.spans) > 1 and line.spans[-1].x0 - line.spans[-2].x1 > 2 * line.size:
        return is_amount(line.spans[-1].text)
    words = line.words
    return len(words) > 3 and all(is_amount(word.text) for word in words[-3:])


def _rank(group: Sequence[PdfLine], text: str, style: BodyStyle) -> Rank | None:
    first = group[0]
    if len(group) > 3 or count_tokens(text) > HEADING_TOKENS or sum(map(str.isalpha, text)) < 2:
        return None
    size = -round(first.size)
    if (level := style.outline.get((first.page, outline_key(text)))) is not None:
        return size, OUTLINED, level
    if (
        re.search(r"[,;。，；]$|\w{4}\.$", text)
        or len(first.spans) > 2
        or text[0] in BULLETS
        or text[0].islower()
    ):
        return None
    number = MARKER.match(text) or re.match(r"\d+ ", text)
    bold = not style.bold and all(line.bold for line in group) and first.size > 0.85 * style.size
    short = len(group) == 1 and first.x1 < first.right - 4 * first.size
    if (
        first.size > 1.15 * style.size
        or bold
        or (short and _SECTION.fullmatch(text) and not re.match(r"\d+\. ", text))
    ):
        return (size, NUMBERED, _depth(number[0])) if number else (size, PLAIN, 0)
    return None


def _depth(number: str) -> int:
    """Return how deep a heading's number is, in the order 第一节, 一、, （一）, 1, 1.1, (1)."""
    bracketed = number[0] in "(（"
    if not any(map(str.isdigit, number)):
        if number[0] == "第":
            return 0
        return 2 if bracketed else 1
    return 9 if bracketed else 2 + len(re.findall(r"\d+", number))
