"""Chooses what stands for whole documents, when the topic asks about nothing in particular."""

import math
from collections import Counter
from collections.abc import Sequence

from deep_research.evidence import Passage, PassageIndex
from deep_research.evidence.passage_rows import cells, is_row
from deep_research.evidence.table_splitting import is_amount
from deep_research.evidence.terms import terms, tokens
from deep_research.research.extractive.excerpts import Excerpt, within_room
from deep_research.research.extractive.large_tables import without_large_tables
from deep_research.research.extractive.lines import lines_of
from deep_research.research.extractive.questions import asks, subject_of

MAX_DOCUMENTS = 12
_SECTIONS = 6
_KEYWORDS = 40
_MANY_AMOUNTS = 8
_PASSAGES_READ = 200


def to_survey(topic: str, index: PassageIndex) -> list[str]:
    """Return the documents that the topic wants whole: all, those that it names by title, or none."""
    sizes = index.sizes()
    if not (subject := set(subject_of(topic))):
        return sorted(sizes, key=lambda url: -sizes[url]) if any(tokens(topic)) else []
    found = index.search(topic, _PASSAGES_READ)
    named = (p.url for p, _ in found if subject <= set(tokens(p.title)))
    return [] if asks(topic) else list(dict.fromkeys(named))


def overview(urls: Sequence[str], index: PassageIndex) -> list[Excerpt]:
    """Choose excerpts from each document. The fewer the documents, the more each gives."""
    each = max(1, _SECTIONS // len(urls))
    return [
        excerpt
        for url in urls[:MAX_DOCUMENTS]
        for excerpt in _typical(without_large_tables(index.passages_of(url))[:_PASSAGES_READ], each)
    ]


def _typical(passages: Sequence[Passage], most: int) -> list[Excerpt]:
    """Return the best passages, each under another heading while there are any, in reading order."""
    scores = _scores(passages)
    ranked = sorted(range(len(passages)), key=lambda number: -scores[number])
    if most > 2:  # A report opens its figures with the main ones.
        ranked[1:1] = [n for n, p in enumerate(passages) if _amounts(p) >= _MANY_AMOUNTS][:1]
    places: dict[tuple[str, str], list[int]] = {}
    for number in dict.fromkeys(ranked):
        places.setdefault((passages[number].parent, passages[number].heading), []).append(number)
    best = list(places.values())[:most]
    each = max(1, most // len(best))
    return [tuple(within_room([passages[n] for n in sorted(ns[:each])])) for ns in sorted(best)]


def _scores(passages: Sequence[Passage]) -> list[float]:
    """Give a high score to early prose in the words that the document is about."""
    prose = [[line for line in lines_of(p.text) if line.endswith((*".。",))] for p in passages]
    said = [[term for term in terms("\n".join(lines)) if term.isalpha()] for lines in prose]
    uses = Counter(term for own in said for term in own)
    spread = Counter(term for own in said for term in set(own))
    # A subject's words come in bursts, while those of grammar and boilerplate are spread evenly.
    bursts = Counter({term: uses[term] - spread[term] + 1 for term in uses})
    worth = {
        term: count * math.log(1 + len(passages) / spread[term]) ** 2
        for term, count in bursts.most_common(_KEYWORDS)
    }
    # Writers put what is general first.
    return [
        math.sqrt(sum(worth.get(term, 0) for term in dict.fromkeys(own)))
        / (1 + 4 * number / len(passages))
        for number, own in enumerate(said)
    ]


def _amounts(passage: Passage) -> int:
    rows = filter(is_row, lines_of(passage.text))
    # Whole numbers may be no more than codes and telephone numbers.
    return sum(is_amount(cell) and not cell.isdigit() for row in rows for cell in cells(row))
