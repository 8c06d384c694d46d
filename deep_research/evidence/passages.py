"""Ranks documents' passages for a query."""

import math
import re
from array import array
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from heapq import nlargest
from itertools import chain, compress, islice, pairwise
from typing import NamedTuple, Self

from deep_research.evidence.document import Document
from deep_research.evidence.passage_splitting import (
    MAX_PASSAGE_TOKENS,
    PASSAGE_TOKENS,
    Passage,
    split_passages,
)
from deep_research.evidence.postings import OFFSET_BITS, Postings
from deep_research.evidence.sentences import split_sentences
from deep_research.evidence.terms import (
    is_character,
    pairs,
    query_tokens,
    singles,
    tokens,
)
from deep_research.evidence.text import count_tokens
from deep_research.evidence.text_splitting import cut

__all__ = ["MAX_PASSAGE_TOKENS", "PASSAGE_TOKENS", "Passage", "PassageIndex", "split_passages"]

_MAX_QUERY_TERMS = 300
_KEPT_TERMS = 1000

_K1, _B = 1.2, 0.75
_CHARACTER_WEIGHT = 0.7
_PHRASE_WEIGHT = 0.3
_DOCUMENT_WEIGHT = 0.5
_SENTENCE_WEIGHT = 0.3
_RERANKED = 40
WEAK_MATCH = 0.35
"""Below this share of the best score, a passage has a word of the query but not its subject."""
_ITEM = re.compile(r"- |\d{1,3}[.)] ")

_Term = str | tuple[str, str]
_Places = Callable[[str], Sequence[int]]
_Lengths = Sequence[tuple[str, Sequence[int]]]
"""This gives each document's URL, and the length of each of its passages."""


class _Earnings(NamedTuple):
    """These are the numbers of the texts that hold a term, and what it earns each of them."""

    numbers: Sequence[int]
    scores: Sequence[float]

    def add_to(self, totals: list[float]) -> None:
        for number, score in zip(self.numbers, self.scores, strict=True):
            totals[number] += score


class PassageIndex:
    """An index ranks passages by BM25 on words and on pairs of words.

    A passage's best sentence and its whole document add to its score. Only `add` changes an index,
    so threads may share one that is complete.
    """

    def __init__(self, documents: Iterable[Document]) -> None:
        self._postings = Postings()
        self._urls: list[str] = []
        self.passages: Sequence[Passage] = ()
        """These are all the passages, in reading order."""
        self.add(documents)

    def add(self, documents: Iterable[Document]) -> None:
        """Add documents as if they had been given at the start.

        An index made by `over` can't grow.
        """
        passages, postings = list(self.passages), self._postings
        for document in documents:
            own = split_passages(document)
            postings.add(own)
            passages += own
            self._urls.append(document.url)
        lengths = list(zip(self._urls, postings.lengths, strict=True))
        self._arrange(tuple(passages), lambda token: postings.places.get(token, ()), lengths)

    @classmethod
    def of_passages(cls, passages: Sequence[Passage]) -> Self:
        """Rank passages that are already cut, each as a document of its own."""
        postings = Postings()
        for passage in passages:
            postings.add([passage])
        lengths = list(zip((p.url for p in passages), postings.lengths, strict=True))
        return cls.over(passages, lambda token: postings.places.get(token, ()), lengths)

    @classmethod
    def over(cls, passages: Sequence[Passage], places: _Places, lengths: _Lengths) -> Self:
        """Make an index of passages that are kept elsewhere, given what `Postings` holds of them."""
        index = cls.__new__(cls)
        index._arrange(passages, places, lengths)
        return index

    def _arrange(self, passages: Sequence[Passage], places: _Places, lengths: _Lengths) -> None:
        self.passages, self._places = passages, places
        self._earned: dict[_Term, tuple[_Earnings, _Earnings]] = {}
        self._document_of: list[int] = []
        self._spans: dict[str, list[slice]] = {}
        for number, (url, own) in enumerate(lengths):
            first = len(self._document_of)
            self._spans.setdefault(url, []).append(slice(first, first + len(own)))
            self._document_of += [number] * len(own)
        self._passage_scale = _Bm25([length for _, own in lengths for length in own])
        self._document_scale = _Bm25([sum(own) for _, own in lengths])

    def sizes(self) -> dict[str, int]:
        """Return the number of passages of each document that has any, by URL."""
        sizes = {url: sum(s.stop - s.start for s in spans) for url, spans in self._spans.items()}
        return {url: size for url, size in sizes.items() if size}

    def passages_of(self, url: str) -> list[Passage]:
        """Return one document's passages, in reading order."""
        return [passage for span in self._spans.get(url, ()) for passage in self.passages[span]]

    def search(self, query: str, limit: int) -> list[tuple[Passage, float]]:
        """Return at most `limit` matching passages with their scores, best first.

        No text repeats.
        """
        return list(islice(self._ranked(query), max(limit, 0)))

    def evidence(self, query: str, limit: int) -> list[Passage]:
        """Search for a writer: leave out weak matches, and don't start or end a list midway."""
        ranked = list(islice(self._numbers(query), max(limit, 0)))
        good = [number for number, score in ranked if score >= WEAK_MATCH * ranked[0][1]]
        shown: set[int] = set()
        found = []
        for number in good:
            if number not in shown:
                run = self._whole_list(number, shown)
                shown.update(run)
                text = "\n\n".join(self.passages[n].text for n in run)
                found.append(replace(self.passages[number], text=text))
        return found

    def select(self, query: str, max_tokens: int) -> list[Passage]:
        """Return the best passages that fit in `max_tokens` together, best first."""
        chosen: list[Passage] = []
        room = max_tokens
        for passage, _ in self._ranked(query):
            length = count_tokens(passage.text)
            if length > room:
                # Filling the last gap with whatever is short enough would only add noise.
                return chosen or _best_part(passage, query, room)
            chosen.append(passage)
            room -= length
        return chosen

    def holders(self, *term: str) -> int:
        """Count the passages that hold a token, or two tokens side by side."""
        places = [self._places(token) for token in term]
        found = _adjacent(*places) if len(places) > 1 else places[0]
        return len({place >> OFFSET_BITS for place in found})

    def rarity(self, *term: str) -> float:
        """Return how rare the term is among the passages. It is highest if none holds it."""
        return self._passage_scale.rarity(self.holders(*term))

    def _whole_list(self, number: int, taken: Container[int]) -> list[int]:
        """Return the passage's number, with that of each neighbour with which it shares a list."""

        def joined(first: int) -> bool:
            if first < 0 or first + 1 >= len(self.passages) or first in taken or first + 1 in taken:
                return False
            before, after = self.passages[first : first + 2]
            last_line = before.text.rpartition("\n")[2]
            return (
                (before.url, before.heading, before.picture)
                == (after.url, after.heading, after.picture)
                and bool(_ITEM.match(after.text))
                and bool(_ITEM.match(last_line) or last_line.endswith((":", "：")))
            )

        start = number - 1 if joined(number - 1) else number
        end = number + 1 if joined(number) else number
        return list(range(start, end + 1))

    def _ranked(self, query: str) -> Iterator[tuple[Passage, float]]:
        return ((self.passages[number], score) for number, score in self._numbers(query))

    def _numbers(self, query: str) -> Iterator[tuple[int, float]]:
        scores, worth = self._scores(query)

        def best_first(numbers: Iterable[int]) -> list[int]:
            return sorted(sorted(numbers), key=scores.__getitem__, reverse=True)

        def in_order(first: list[int]) -> Iterator[int]:
            yield from best_first(first)
            # Few callers read this far, and a large index has many matches to sort.
            yield from best_first(scores.keys() - first)

        first, wanted = nlargest(_RERANKED, scores, key=scores.__getitem__), set(worth)
        for number in first:
            best = _best_sentence(self.passages[number].text, wanted, worth)
            scores[number] += _SENTENCE_WEIGHT * best
        seen = set()
        for number in in_order(first):
            passage = self.passages[number]
            if passage.text not in seen:
                seen.add(passage.text)
                yield number, scores[number]

    def _scores(self, query: str) -> tuple[dict[int, float], dict[_Term, float]]:
        """Return the score of each matching passage, and the worth of each of the query's terms."""
        own, whole = [0.0] * len(self._passage_scale), [0.0] * len(self._document_scale)
        worth = {}
        for term, weight in _weighted_terms(query):
            in_passages, in_documents = self._earnings(term, weight)
            worth[term] = weight * self._passage_scale.rarity(len(in_passages.numbers))
            in_passages.add_to(own)
            in_documents.add_to(whole)
        document_of = self._document_of
        matching = compress(range(len(own)), own)
        return {n: own[n] + _DOCUMENT_WEIGHT * whole[document_of[n]] for n in matching}, worth

    def _earnings(self, term: _Term, weight: float) -> tuple[_Earnings, _Earnings]:
        """Return what a term earns the passages, and the documents.

        That is kept, because the terms that take longest are the common ones, which queries share.
        """
        if known := self._earned.get(term):
            return known
        places = (
            self._places(term) if isinstance(term, str) else _adjacent(*map(self._places, term))
        )
        numbers = [place >> OFFSET_BITS for place in places]
        earned = (
            self._passage_scale.earnings(numbers, weight),
            self._document_scale.earnings(map(self._document_of.__getitem__, numbers), weight),
        )
        if len(self._earned) >= _KEPT_TERMS:
            self._earned.clear()
        self._earned[term] = earned
        return earned


def _weighted_terms(query: str) -> Iterator[tuple[_Term, float]]:
    sequence = query_tokens(query)
    for token in list(dict.fromkeys(singles(sequence)))[:_MAX_QUERY_TERMS]:
        yield token, _CHARACTER_WEIGHT if is_character(token) else 1
    for pair in list(dict.fromkeys(pairs(sequence)))[:_MAX_QUERY_TERMS]:
        yield pair, 1 if all(map(is_character, pair)) else _PHRASE_WEIGHT


class _Bm25:
    """This computes BM25 scores over one set of texts, given their lengths."""

    def __init__(self, lengths: Sequence[int]) -> None:
        mean = max(sum(lengths), 1) / max(len(lengths), 1)
        self._damping = [_K1 * (1 - _B + _B * length / mean) for length in lengths]

    def __len__(self) -> int:
        return len(self._damping)

    def rarity(self, holders: int) -> float:
        # This form stays positive even for a term that every text holds, as in a small folder.
        return math.log(1 + (len(self._damping) - holders + 0.5) / (holders + 0.5))

    def earnings(self, occurrences: Iterable[int], weight: float) -> _Earnings:
        """Score a term, given the number of its text for each time that it occurs."""
        counts, damping = Counter(occurrences), self._damping
        weight *= self.rarity(len(counts))
        scores = [weight * count / (count + damping[number]) for number, count in counts.items()]
        return _Earnings(array("I", counts), array("d", scores))


def _best_sentence(text: str, wanted: set[_Term], worth: Mapping[_Term, float]) -> float:
    """Return the most of a query that one sentence holds.

    Terms that meet are likelier to answer it.
    """
    shared = [wanted.intersection(chain(own, pairwise(own))) for own in _sentence_tokens(text)]
    # Exact, since a set's order differs between processes and a rerun must rank alike.
    sums = [math.fsum(map(worth.__getitem__, terms)) for terms in shared]
    return max(sums, default=0.0)


@lru_cache(maxsize=4096)  # A report's queries and sentences meet the same passages again and again.
def _sentence_tokens(text: str) -> list[list[str]]:
    return list(map(tokens, split_sentences(text)))


def _adjacent(first: Sequence[int], second: Sequence[int]) -> set[int]:
    """Return a place for each time that the first token comes just before the second."""
    if len(first) < len(second):
        return {place + 1 for place in first}.intersection(second)
    return {place - 1 for place in second}.intersection(first)


def _best_part(passage: Passage, query: str, max_tokens: int) -> list[Passage]:
    """Return the best part of a passage, for a budget that is too small to hold all of it."""
    if max_tokens < 1:
        return []
    wanted = set(singles(query_tokens(query)))
    parts = cut(passage.text, max_tokens, max_tokens)
    best = max(parts, key=lambda part: len(wanted.intersection(tokens(part))))
    return [replace(passage, text=best)]
