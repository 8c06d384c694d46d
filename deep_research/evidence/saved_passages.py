"""Ranks passages that a report has already saved."""

from collections.abc import Iterable

from deep_research.core.records import SavedPassage
from deep_research.evidence.passages import WEAK_MATCH, Passage, PassageIndex


class SavedPassageIndex:
    """Each passage is ranked whole, with the help of its source's title and its heading."""

    def __init__(self, passages: Iterable[SavedPassage]) -> None:
        self._saved = {Passage(p.url, p.title, p.text, heading=p.heading): p for p in passages}
        self._index = PassageIndex.of_passages(list(self._saved))

    def search(self, query: str, limit: int) -> list[SavedPassage]:
        """Return at most `limit` passages that match, best first."""
        return [self._saved[passage] for passage, _ in self._index.search(query, limit)]

    def evidence(self, query: str, limit: int) -> list[SavedPassage]:
        """Search, and leave out the passages that match much worse than the best."""
        found = self._index.search(query, limit)
        return [self._saved[p] for p, score in found if score >= WEAK_MATCH * found[0][1]]
