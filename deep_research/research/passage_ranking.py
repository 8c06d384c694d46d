"""Ranks the passages of several documents, and merges several rankings into one."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from deep_research.core.hashing import key_of
from deep_research.core.records import SavedPassage
from deep_research.evidence import Document, Passage, PassageIndex
from deep_research.evidence.passages import split_passages
from deep_research.evidence.terms import passage_tokens
from deep_research.research.prompts import size_of

CANDIDATES = 40
SAME_SOURCE_SETBACK = 1
"""A passage falls this many places for each one already taken from its source."""
LARGEST_SETBACK = 4
"""This keeps a source that answers the question from being crowded out by many that mention it."""
NEAR_DUPLICATE = 0.8
ID_DIGITS = 13
"""The digits are hexadecimal. JavaScript, which may read the JSON export, holds 53 bits exactly."""
Ranking = list[Passage]


class GrowingIndex:
    """Ranks documents that grow in number from turn to turn. Each is indexed once."""

    def __init__(self) -> None:
        self._documents: list[Document] = []
        self._index = PassageIndex([])

    def rank(self, documents: Sequence[Document], queries: Sequence[str]) -> list[Ranking]:
        known, self._documents = self._documents, list(documents)
        if self._documents[: len(known)] != known:  # One has given way to a better copy.
            known, self._index = [], PassageIndex([])
        self._index.add(documents[len(known) :])
        rankings = [self._index.evidence(query, CANDIDATES) for query in queries]
        # An engine may find a page that shares no word with the queries, as in another language.
        matched = {passage.url for ranking in rankings for passage in ranking}
        openings = {p.url: p for p in reversed(self._index.passages) if p.url not in matched}
        rankings[0] += reversed(openings.values())
        return rankings

    def matches(self, words: str) -> bool:
        """Tell whether the words find anything in the documents that were last ranked."""
        return bool(self._index.search(words, 1))


def best_passages(
    rankings: Sequence[Sequence[SavedPassage]],
    room: int,
    copies_only: bool = False,
) -> list[SavedPassage]:
    """Fill the room, best first. Each ranking has its turn, and sources are mixed.

    A passage that nearly repeats another is left out. But two may differ only by a "not", so when
    a model is to choose among them, `copies_only` leaves out just the exact repeats.
    """
    places: dict[SavedPassage, tuple[float, int]] = {}
    for ranking in rankings:
        taken: Counter[str] = Counter()
        for place, passage in enumerate(ranking):
            setback = min(SAME_SOURCE_SETBACK * taken[passage.url], LARGEST_SETBACK)
            own = (place + setback, len(places))
            places[passage] = min(places.get(passage, own), own)
            taken[passage.url] += 1

    chosen: list[SavedPassage] = []
    said: list[_Content] = []
    for passage in sorted(places, key=places.__getitem__):
        content = _Content.of(passage)
        if (content in said) if copies_only else any(map(content.repeats, said)):
            continue
        room -= size_of(passage)
        if room < 0 and said:
            break
        chosen.append(passage)
        said.append(content)
    return chosen


class _Content(NamedTuple):
    pairs: set[tuple[str, str]]
    figures: set[str]

    @staticmethod
    def of(passage: SavedPassage) -> "_Content":
        pairs = set(pairwise([*passage_tokens(passage.text), ""]))
        return _Content(pairs, set(re.findall(r"\d+(?:[.,]\d+)*", passage.text)))

    def repeats(self, other: "_Content") -> bool:
        """Two years' tables may differ in nothing but their figures."""
        shared = len(self.pairs & other.pairs)
        return self.figures <= other.figures and shared >= NEAR_DUPLICATE * len(self.pairs)


def as_saved(passages: Sequence[Passage], source_ids: Mapping[str, str]) -> list[SavedPassage]:
    """Give passages their ids, which come from their content so that no step waits for another."""
    found = []
    for p in passages:
        source_id = source_ids.get(p.url)
        number = passage_id(source_id or p.url, p.heading, p.text)
        about = (p.date, p.site, p.heading, source_id, p.page, p.page_kind, p.sheet)
        saved = SavedPassage(number, p.url, p.title, p.text, *about)
        found.append(replace(saved, rows=p.rows, sheet_rows=p.sheet_rows, picture=p.picture))
    return found


def passage_id(source_id: str, heading: str, text: str) -> int:
    return int(key_of(source_id, heading, text)[:ID_DIGITS], 16)


def passages_of(document: Document, source_id: str) -> list[SavedPassage]:
    """Return all of a source's passages, in reading order."""
    return as_saved(split_passages(document), {document.url: source_id})


def starting_at(passage: SavedPassage, own: Sequence[SavedPassage]) -> list[SavedPassage]:
    """Return a source's `own` passages from this one to the end, and then from the source's start."""
    start = next((n for n, other in enumerate(own) if other.text in passage.text), 0)
    return [*own[start:], *own[:start]]
