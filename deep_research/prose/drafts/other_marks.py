"""Takes a model's word for which reference a mark names, where code can confirm it."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from deep_research.evidence.currencies import SIGNS
from deep_research.prose.atoms import Atom, flatten
from deep_research.prose.drafts.references import Listed
from deep_research.prose.structure import Entry

_NUMBER = re.compile(rf"(?<![\d/:{SIGNS}-])(?<!\d[.,])\d{{1,3}}(?![\w%％]|[.,/:-]\d)", re.ASCII)
_NUMERIC_MARK = re.compile(r"[(（{<]? ?\d{1,3}(?: ?[,，] ?\d{1,3})* ?[)）}>]?")


class NamedMark(NamedTuple):
    """A model says that the mark, in one of the sentences, names one of the list's entries."""

    sentence: int
    mark: str
    entry: int | None
    """This is None if the mark names a work that the list lacks."""


MarkReader = Callable[[Sequence[str], Sequence[Listed]], Iterable[NamedMark]]
"""A reader is given sentences and the list's entries, and refers to both by their indexes."""


def loose_numbers(sentence: str) -> list[str]:
    """Return the small whole numbers in a sentence, any of which may once have been raised."""
    return _NUMBER.findall(sentence)


def has_words(entry: Entry, mark: str) -> bool:
    """Tell whether the mark is more than a number, and stands in the sentence."""
    return any(map(str.isalnum, mark)) and not _NUMERIC_MARK.fullmatch(mark) and mark in entry.text


def cite_mark(entry: Entry, mark: str, listed: Listed, numbers: tuple[int, ...]) -> None:
    """Have the sentence cite the references of the list's entry, if it does have the mark.

    Words stay as they are. A number gives way to its citation only if it is the entry's own, and
    stands in the sentence just once.
    """
    citation = Atom("", 0, "citation", numbers)
    if not _NUMERIC_MARK.fullmatch(mark):
        if has_words(entry, mark):
            add_citation(entry, numbers)
        return
    places = [
        (cell, found)
        for cell in entry.cells
        for found in _NUMBER.finditer(flatten(cell))
        if found[0] == listed.label
    ]
    if len(places) != 1 or listed.label not in re.findall(r"\d+", mark):
        return
    cell, found = places[0]
    start, end = found.span()
    if found.string[start - 1 : start] + found.string[end : end + 1] in ("()", "（）", "{}"):
        start, end = start - 1, end + 1
    if found.string[start - 1 : start] == " ":
        start, citation = start - 1, citation._replace(text=" ")
    cell[start:end] = [citation]


def add_citation(entry: Entry, numbers: Sequence[int]) -> None:
    """Have the sentence cite these references at its end, beside any that it cites there."""
    cell = entry.cells[-1]
    earlier = cell.pop() if cell and cell[-1].ids else Atom("", 0, "citation")
    cell.append(earlier._replace(ids=tuple(dict.fromkeys((*earlier.ids, *numbers)))))
