"""Works out which sources a user's citation numbers stand for, when they may not be the report's."""

import re
from collections.abc import Mapping, Sequence

from deep_research.export.sources import Source

ENTRY_MARKER = (
    r"(?:(?:\d+[.)](?!\d)|\d+[、．）]|[(（]\d+[)）]|\\?[\[【［]\d+\\?[\]】］](?!\()[:：]?) *)"
)
"""This matches the number with which an entry of a reference list begins."""
_CITED = re.compile(r"(?<!\\)\[(\d{1,9})\]")
_WORDS_BEFORE = 30
"""A citation is recognised in another text by this many of the characters before it."""


def agreement(typed: str, ours: str) -> int:
    """Count the citations that have the same number after the same words in both texts."""
    return len(_citations(typed) & _citations(ours))


def renumbered(ours: str, numbers: Mapping[int, int]) -> str:
    """Return our text with the user's numbers. `numbers` gives our number for each of theirs."""
    theirs = {number: typed for typed, number in numbers.items()}
    return _CITED.sub(lambda found: f"[{theirs.get(int(found[1]), 0)}]", ours)


def numbers_in_file(
    listed: str, typed: str, ours: str, sources: Sequence[Source]
) -> dict[int, int] | None:
    """Return our number for each number in a user's file, or None if they are the same.

    `listed` is the file's reference list, `typed` is its text, and `ours` is that text as we wrote
    it. The list decides, unless more of the sentences show that they were not renumbered with it,
    as happens when a Markdown editor renumbers a list by itself.
    """
    entries = re.split(rf"(?m)^ *(?={ENTRY_MARKER})", listed)[1:]
    written = [int(re.findall(r"\d{1,9}", entry)[0]) for entry in entries]
    # Markdown shows a list counted up from its first number, whatever the others are.
    counted = [written[0] + place for place in range(len(written))]
    named = [source_named(entry, sources) for entry in entries]
    unchanged = {source.number: source.number for source in sources}
    readings = []
    for numbering in [written, counted] if len(set(written)) == len(written) else [counted]:
        numbers = dict(unchanged)
        for number, entry, source in zip(numbering, entries, named, strict=True):
            if source:
                numbers[number] = source
            elif number in named or "://" in entry:  # The user has put in a source of their own.
                numbers.pop(number, None)
        # A source that has moved up leaves its old number behind.
        readings.append({n: s for n, s in numbers.items() if n in numbering or s not in named})
    best = max([*readings, unchanged], key=lambda own: agreement(typed, renumbered(ours, own)))
    return None if best == unchanged else best


def source_named(entry: str, sources: Sequence[Source]) -> int | None:
    """Return the number of the source whose link the entry has, or else whose name."""
    entry = _squeezed(entry.replace("&amp;", "&").replace("\\", ""))
    linked = {s.number: s.link for s in sources if s.link and _squeezed(s.link) in entry}
    found = linked or {s.number: s.name for s in sources if _squeezed(s.name) in entry}
    # One link or name may be the start of another.
    return max(found, key=lambda number: len(found[number]), default=None)


def _citations(text: str) -> set[tuple[str, str]]:
    citations, before = set(), ""
    pieces = _CITED.split(text)
    for words, number in zip(pieces[::2], pieces[1::2], strict=False):
        before = _squeezed(words.rpartition("\n\n")[2])[-_WORDS_BEFORE:] or before
        citations.add((before, number))
    return citations


def _squeezed(text: str) -> str:
    return "".join(text.split())
