"""Guesses which earlier sentences tell a reader what a sentence is about.

A wrong guess that there is such a sentence only costs one more check.
"""

import re
from itertools import pairwise

from deep_research.evidence.terms import tokens
from deep_research.evidence.text import WIDE
from deep_research.prose.parsing import Body
from deep_research.prose.structure import Entry, Paragraph, walk

REACH = 3
"""A sentence may take its subject from at most this many sentences before it."""
_PRONOUN = re.compile(
    r"\b(?:[Ii]ts?|[Hh](?:e|is|er|im)|[Ss]he|[Tt]h(?:ey|eir|em|is|ese|ose)|That|Both)\b"
    r"|[它他她其该該这這此]"
)
_CAPITALISED = re.compile(r"\b[A-Z]\w*")


def antecedents(body: Body) -> dict[Entry, tuple[str, ...]]:
    """Return, for each sentence, the earlier sentences or names that it may be speaking of."""
    paragraphs = [block.entries for block in walk(body.blocks) if isinstance(block, Paragraph)]
    openers = {entries[0] for entries in paragraphs if entries}
    found: dict[Entry, tuple[str, ...]] = {}
    names: tuple[str, ...] = ()
    for before, entry in pairwise(body.entries):
        goes_on = not (entry in openers or entry.header or entry.is_heading)
        names = (_names_in(before.text) or names) if goes_on else ()
        if entry.header or entry.is_heading or before.is_heading:
            continue
        # Within a paragraph, Chinese leaves the subject out where English has a pronoun.
        if _PRONOUN.search(entry.text) or (goes_on and WIDE.search(entry.text)):
            found[entry] = (*found.get(before, ()), before.text)[-REACH:]
        # Any first word has a capital, so only a later one shows that it names its own subject.
        elif goes_on and not _CAPITALISED.search(entry.text, 1):
            found[entry] = names
    return found


def _names_in(sentence: str) -> tuple[str, ...]:
    """Return the capitalised words, but for an opening one such as "The"."""
    words = _CAPITALISED.finditer(sentence)
    return tuple(word[0] for word in words if word.start() or tokens(word[0]))
