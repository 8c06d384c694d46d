"""Ranks the passages of sources that a report holds before a section's research begins."""

import threading
from collections.abc import Callable, Hashable, Iterable, Sequence
from weakref import WeakValueDictionary

from deep_research.core.records import SavedPassage
from deep_research.evidence.saved_passages import SavedPassageIndex
from deep_research.research.parallel import COMPUTING
from deep_research.research.passage_ranking import CANDIDATES


class StoredPassages:
    def __init__(self, passages: Sequence[SavedPassage]) -> None:
        self._openings = list({p.url: p for p in reversed(passages)}.values())[::-1]
        with COMPUTING:
            self._index = SavedPassageIndex(passages)

    def rank(self, aims: Sequence[str]) -> list[list[SavedPassage]]:
        with COMPUTING:
            rankings = [list(self._index.evidence(aim, CANDIDATES)) for aim in aims]
        # A source may share no word with the aims, as one in another language doesn't.
        matched = {passage.url for ranking in rankings for passage in ranking}
        rankings[0] += [p for p in self._openings if p.url not in matched][:CANDIDATES]
        return rankings

    def matches(self, words: str) -> bool:
        with COMPUTING:
            return bool(self._index.evidence(words, 1))


_IN_USE: WeakValueDictionary[Hashable, StoredPassages] = WeakValueDictionary()
_OPENING = threading.Lock()


def shared(key: Hashable, passages: Callable[[], Iterable[SavedPassage]]) -> StoredPassages:
    """Index the passages. There may be very many, so sections at work together share the index."""
    with _OPENING:
        stored = _IN_USE.get(key) or StoredPassages(list(passages()))
        _IN_USE[key] = stored
    return stored
