"""Tells footnote marks from exponents: a mark has a note further down its page."""

import re
from collections import defaultdict
from itertools import pairwise

from deep_research.evidence.reading.pdf.lines import PdfSpan, rows_of, written
from deep_research.evidence.reading.pdf.page import Word

_MARK = re.compile(r"[(（\[]?(\d{1,3}|[a-z]|[*∗†‡§¶]{1,3}|[①-⑳]|注\d{0,2})[.)）\]:：]?")
_MAY_HAVE_A_POWER = re.compile(r"(?:^|[^\d.,])(?:10|\d)$|(?:^|[^A-Za-z])[A-Za-z]{1,2}$|\)$")


def mark_footnotes(spans: list[PdfSpan]) -> None:
    """Set `script` on each footnote's marks, and `starts_note` on the first word of the note."""
    references: dict[str, list[tuple[Word, PdfSpan, str]]] = defaultdict(list)
    for span in spans:
        for index, (_, word) in enumerate(pairwise(span.words), 1):
            if word.script == "raised" and (mark := _MARK.fullmatch(word.text)):
                references[mark[1]].append((word, span, written(span.words[:index][-3:])))
    if not references:
        return
    for row in rows_of(spans):
        for span, after in zip(row, [*row[1:], None], strict=True):
            first = span.words[0]
            if not (mark := _MARK.fullmatch(first.text)):
                continue
            alone = len(span.words) == 1
            note = after if alone and after and after.x0 - span.x1 < 4 * after.size else span
            above = [
                (word, before)
                for word, host, before in references.get(mark[1], ())
                if host.base < span.base - span.size
                and (first.script == "raised" or note.size < 0.95 * host.size)
            ]
            if above and sum(map(str.isalpha, note.text)) > 3:
                first.starts_note = True
                for word in _marks(above):
                    word.script = "mark"


def _marks(candidates: list[tuple[Word, str]]) -> list[Word]:
    """Leave out likely exponents. With a note numbered 2 on the page, the 2 of m² is still one."""
    return [
        word
        for word, before in candidates
        if not (word.text.isdigit() and _MAY_HAVE_A_POWER.search(before))
    ]
