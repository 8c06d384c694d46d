"""Finds each section's text in a reply that holds a review and then the whole report."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import pairwise
from typing import NamedTuple

from deep_research.core.records import Section
from deep_research.evidence.text import bare_letters
from deep_research.prose.citations import BRACKETED
from deep_research.prose.commonmark import parser

ALIKE = 0.6
"""A heading that shares this much of its letters with a title may be that title, reworded."""
STYLES = (("h1", "h2"), ("h3",), ("bold",))
"""A model sets all the titles in one of these styles, and any later style is for subheadings."""
_FENCE = re.compile(r"(?m)^ *(?:`{3,}|~{3,}).*$")
_BOLD_LINE = re.compile(r"[^*]{0,6}\*\*[^*]+\*\*[:：]? *")


class _Heading(NamedTuple):
    letters: str
    style: str
    start: int
    end: int
    """The text below it begins at this line."""


def split_by_titles(reply: str, sections: Sequence[Section], cut: bool) -> dict[int, str]:
    """Return the text under each section's title, by the section's id, with none of the review.

    If a title is missing, nothing shows where the section before it ends. So that one is left out,
    with all that follow, as is the one in which a `cut` reply stops.
    """
    reply = reply.replace("\r\n", "\n").replace("\r", "\n")
    before, closed, after = reply.rpartition("</review>")
    if closed:
        # Some models give their review last.
        texts = _split(after, sections, cut, follows_review=True)
        return texts or _split(before.rpartition("<review>")[0], sections, cut=False)
    if cut and "<review>" in reply:  # All of it may be a review that goes through the sections.
        return {}
    return _split(reply, sections, cut)


def _split(
    text: str, sections: Sequence[Section], cut: bool, follows_review: bool = False
) -> dict[int, str]:
    """Unless the text `follows_review`, it may begin with one whose end is not marked."""
    titles = [bare_letters(section.title) for section in sections]
    found = _find_titles(text, titles, latest=not follows_review)
    if not found:
        text = _inside_fence(text)
        found = _find_titles(text, titles, latest=not follows_review)
    lines = text.split("\n")
    ends = [heading.start for heading in found[1:]]
    if len(found) == len(sections) and not cut:
        ends.append(len(lines))
    texts = {
        section.id: "\n".join(lines[heading.end : end]).strip()
        for section, heading, end in zip(sections, found, ends, strict=False)
    }
    if texts and follows_review:
        # Of what stands before the first title, only a finding is not printed already.
        findings = [line for line in lines[: found[0].start] if re.search(BRACKETED, line)]
        texts[sections[0].id] = "\n\n".join([*findings, texts[sections[0].id]])
    return texts


def _inside_fence(text: str) -> str:
    """Return what the first code fence wraps. The report may have blocks of code of its own."""
    fences = list(_FENCE.finditer(text))
    if not fences:
        return ""
    is_closed = len(fences) % 2 == 0
    return text[fences[0].end() : fences[-1].start() if is_closed else None]


def _find_titles(text: str, titles: Sequence[str], latest: bool) -> list[_Heading]:
    """Return the heading of each title, as far as they come in order.

    If the titles come twice, `latest` takes the second time.
    """
    headings = _headings(text)
    styled = [[heading for heading in headings if heading.style in style] for style in STYLES]
    own = max(styled, key=lambda own: len(_in_order(own, titles)))
    found = _in_order(own, titles)
    while latest and found:
        again = _in_order(own[own.index(found[0]) + 1 :], titles)
        if len(again) < len(found) or _likeness(again[0], titles[0]) < ALIKE:
            break
        found = again
    return found


def _in_order(headings: Sequence[_Heading], titles: Sequence[str]) -> list[_Heading]:
    found: list[_Heading] = []
    for title in titles:
        candidates = [heading for heading in headings if _may_be(heading, title, titles)]
        if not candidates:
            break
        likenesses = [_likeness(heading, title) for heading in candidates]
        found.append(candidates[likenesses.index(max(likenesses))])
        headings = headings[headings.index(found[-1]) + 1 :]
    return found


def _may_be(heading: _Heading, title: str, titles: Sequence[str]) -> bool:
    """A model may number a title, or lengthen, shorten or reword it, but not into another one."""
    own = _likeness(heading, title)
    is_part = bool(title and heading.letters) and (
        title in heading.letters or title.startswith(heading.letters)
    )
    if own < ALIKE and not is_part:
        return False
    best = max(_likeness(heading, other) for other in titles)
    return own == best or best < ALIKE


def _likeness(heading: _Heading, title: str) -> float:
    return SequenceMatcher(None, heading.letters, title).ratio()


def _headings(text: str) -> list[_Heading]:
    found = []
    for opening, words in pairwise(parser().parse(text)):
        if opening.level or not opening.map:
            continue
        start, end = opening.map
        first_line = words.content.partition("\n")[0]
        if opening.type == "heading_open":
            found.append(_Heading(bare_letters(words.content), opening.tag, start, end))
        elif opening.type == "paragraph_open" and _BOLD_LINE.fullmatch(first_line):
            found.append(_Heading(bare_letters(first_line), "bold", start, start + 1))
    return found
