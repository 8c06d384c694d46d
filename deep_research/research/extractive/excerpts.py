"""Finds the parts of the documents that answer a question, best first."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

from deep_research.evidence import Passage, PassageIndex
from deep_research.evidence.passages import PASSAGE_TOKENS
from deep_research.evidence.table_splitting import LABEL_TOKENS
from deep_research.evidence.terms import singles, tokens
from deep_research.evidence.text import count_tokens
from deep_research.research.extractive.large_tables import (
    is_of_large_table,
    rows_asked_for,
    size_of_table,
    without_large_tables,
)
from deep_research.research.extractive.lines import TICK, is_code, is_table, lines_of, trimmed
from deep_research.research.extractive.questions import Question, Word, asks

Excerpt = tuple[Passage, ...]
"""An excerpt is what is quoted from under one heading of one document."""

EXCERPT_TOKENS = 3 * PASSAGE_TOKENS
_CANDIDATES = 60
_PLACES = 8
_WORTH_QUOTING = 0.55
"""An excerpt needs this share of the best score for the same question."""
_WORTH_ADDING = 0.7
"""It needs this share once a heading is about the question, since a mere mention is then noise."""
_TOPIC_WEIGHT = 0.5
_DOCUMENT_POWER = 0.15
_HEADING_WEIGHT = 4
_NEARLY_ALL = 0.85
_A_SIDE = 0.4
_FEW_PASSAGES = 100


def find_excerpts(question: Question, topic: Question, index: PassageIndex) -> list[Excerpt]:
    """The `topic` that the question is part of settles what an "it" or "the company" means."""
    scores = _about_the_named(topic, _ranked(question, topic, index))
    scores = {passage: score for passage, score in scores.items() if score}
    best = next(iter(scores), None)
    if not best or _only_shares_a_word(question, best, index):
        return []
    least = _WORTH_ADDING if _has_its_heading(question, best) else _WORTH_QUOTING
    good = [passage for passage, score in scores.items() if score >= least * scores[best]]
    if not asks(topic.text):  # Things to compare may be written about only apart.
        lacking = set(question.worth) - question.held(_labelled(best))
        sides = (p for p in scores if question.share(lacking & question.held(p.text)) >= _A_SIDE)
        good[1:1] = islice(sides, 1)
    places: defaultdict[tuple[str, str, str], list[Passage]] = defaultdict(list)
    for passage in dict.fromkeys(good):
        places[_place(passage)].append(passage)
    return [_excerpt(question, found, index) for found in list(places.values())[:_PLACES]]


def answered_at_once(topic: Question, index: PassageIndex) -> bool:
    """Tell whether one passage has nearly all the words, so that the topic's parts belong together."""
    texts = [_labelled(passage) for passage, _ in index.search(topic.query, 3)]
    return not topic.absent and any(topic.share(topic.held(text)) >= _NEARLY_ALL for text in texts)


def within_room(passages: Sequence[Passage]) -> Iterator[Passage]:
    """Keep the first, and as many more as fit. A table's pieces repeat much, so they count half."""
    used = 0
    for number, passage in enumerate(passages):
        used += count_tokens(passage.text) // (2 if is_table(passage.text) else 1)
        if number and used > EXCERPT_TOKENS:
            return
        yield passage


def _ranked(question: Question, topic: Question, index: PassageIndex) -> dict[Passage, float]:
    """Return the index's ranking, corrected by how much of the question each passage holds."""
    scores: defaultdict[Passage, float] = defaultdict(float)
    for query, weight in {topic.query: _TOPIC_WEIGHT, question.query: 1}.items():
        found = index.search(query, _CANDIDATES)
        for passage, score in found:
            scores[passage] += weight * score / found[0][1]
    # A document that keeps coming back to the subject is likelier to explain it.
    dwelling: defaultdict[str, float] = defaultdict(float)
    for passage, score in scores.items():
        dwelling[passage.url] += score**2
    hits = [
        (p, scores[p] * _fit(question.beyond(p.title), p) * dwelling[p.url] ** _DOCUMENT_POWER)
        for p in filter(_tells, scores)
    ]
    return dict(sorted(hits, key=lambda hit: -hit[1]))


def _fit(question: Question, passage: Passage) -> float:
    """Words count most when they meet in one line, or are all that a heading says."""
    label = question.held(passage.heading)
    # Code mentions much that it does not explain.
    lines = [question.held(line) for line in lines_of(passage.text) if not is_code(line)]
    anywhere = question.share(question.held(_labelled(passage)))
    together = max((question.share(label | line) for line in lines), default=0)
    heading = {token for token in singles(tokens(passage.heading)) if token.isalpha()}
    named = len(heading.intersection(tokens(question.query))) / (len(heading) or 1)
    in_text = anywhere / 4 + question.share(label.union(*lines)) + together
    return math.sqrt(in_text + _HEADING_WEIGHT * named * question.share(label))


def _tells(passage: Passage) -> bool:
    """A form's tick boxes or a table's empty frame match by their heading alone."""
    lines = lines_of(passage.text)
    text = " ".join(line for line in lines if line != passage.heading and not TICK.search(line))
    return any(c.isdigit() or c in ".。!！" for c in text) or count_tokens(text) > LABEL_TOKENS


def _about_the_named(topic: Question, scores: dict[Passage, float]) -> dict[Passage, float]:
    """When the topic names documents by title, each one's best comes first.

    Others count only if they speak of what was named.
    """
    names = {p: frozenset(w for w in topic.held(p.title) if w[0].isalpha()) for p in scores}
    name = max(names.values(), key=len, default=frozenset())
    if len(name) < 2 and not next(iter(names.values()), None):
        return scores
    kept = {
        p: score
        for p, score in scores.items()
        if names[p] - name or len(name & topic.held(_labelled(p))) > len(name) / 2
    }
    firsts: dict[frozenset[Word], Passage] = {}
    for passage in kept:
        own = names[passage]
        if not firsts or (len(own) > 1 and all(map(own.isdisjoint, firsts)) and all(firsts)):
            firsts[own] = passage
    leaders = {passage: max(kept.values()) for passage in firsts.values() if kept[passage]}
    return leaders | kept | leaders


def _only_shares_a_word(question: Question, best: Passage, index: PassageIndex) -> bool:
    """Tell whether the documents lack half the question, and only mention the rest in passing."""
    absent = sum(len(word) > 1 for word in question.absent)
    if absent < len(question.worth) or question.held(f"{best.title}\n{best.heading}"):
        return False
    # A few notes leave most words out, so there it is enough that one dwells on the rest.
    dwells = any(tokens(best.text).count(word[0]) > 1 for word in question.held(best.text))
    return not (dwells and len(index.passages) < _FEW_PASSAGES)


def _has_its_heading(question: Question, passage: Passage) -> bool:
    """Tell whether the heading is what was asked for, so that it should be read from the top."""
    question = question.beyond(passage.title)
    given, whole = question.held(passage.heading), question.held(_labelled(passage))
    return question.share(given) >= _NEARLY_ALL * question.share(whole) > 0


def _labelled(passage: Passage) -> str:
    return f"{passage.title}\n{passage.heading}\n{passage.text}"


def _place(passage: Passage) -> tuple[str, str, str]:
    return passage.url, passage.parent, passage.heading


def _excerpt(question: Question, found: list[Passage], index: PassageIndex) -> Excerpt:
    best = found[0]
    beside = [p for p in index.passages_of(best.url) if _place(p) == _place(best)]
    if is_of_large_table(best):
        pieces = [p for p in beside if size_of_table(p) == size_of_table(best)]
        return tuple(rows_asked_for(question.beyond(best.title), pieces))
    if _has_its_heading(question, best):
        return tuple(within_room(without_large_tables(beside)))
    question = question.beyond(best.title)
    given = question.held(best.heading)
    parts = within_room([trimmed(p, question, given) for p in found])
    placed = dict(zip(map(beside.index, found), parts, strict=False))
    # The best comes first, unless that would shuffle a table or a text that runs on.
    in_order = is_table(best.text) or max(placed) - min(placed) < len(placed)
    return tuple(placed[number] for number in (sorted(placed) if in_order else placed))
