"""Indexes all that a report has read, and keeps the index for the steps that follow."""

import threading
from collections.abc import Callable, Container
from typing import NamedTuple

from deep_research.evidence import Document, PassageIndex
from deep_research.research.parallel import COMPUTING
from deep_research.runs import schema_1
from deep_research.runs.work import Work

KEPT_SECONDS = 900
"""An index that is not used for this long is let go, as its reader has stopped asking."""


class IndexedSources(NamedTuple):
    passages: PassageIndex
    source_ids: dict[str, str]
    """These are by URL."""


class LastIndex:
    """Keeps only the index that was last asked for, so that a worker's memory stays level."""

    def __init__(self, kept_seconds: float = KEPT_SECONDS) -> None:
        self._kept_seconds = kept_seconds
        self._lock = threading.Lock()
        self._key: object = None
        self._index: PassageIndex | None = None
        self._expiry: threading.Timer | None = None

    def get(self, key: object, build: Callable[[], PassageIndex]) -> PassageIndex:
        with self._lock:
            if self._index is None or key != self._key:
                self._index = None  # The new index can then reuse its memory.
                self._key, self._index = key, build()
            if self._expiry:
                self._expiry.cancel()
            self._expiry = threading.Timer(self._kept_seconds, self._forget)
            self._expiry.daemon = True
            self._expiry.start()
            return self._index

    def _forget(self) -> None:
        with self._lock:
            if threading.current_thread() is self._expiry:  # Otherwise it was used just in time.
                self._key = self._index = None


_LAST = LastIndex()


def indexed_sources(work: Work) -> IndexedSources:
    """Return an index of the current reading of every source. Other steps may share it."""
    source_ids = work.source_ids()
    stand_ins = _stand_ins(work)

    def build() -> PassageIndex:
        documents = list(map(work.context.journal.source, source_ids.values()))
        with COMPUTING:
            return PassageIndex([*documents, *stand_ins])

    # A stored source never changes, so a kept index ranks exactly as a new one would.
    key = work.report.id, list(source_ids.values()), stand_ins
    return IndexedSources(_LAST.get(key, build), source_ids)


def documents_at(work: Work, urls: Container[str]) -> list[Document]:
    """Return those of the indexed documents that have one of the URLs."""
    source_ids = [source_id for url, source_id in work.source_ids().items() if url in urls]
    stand_ins = [document for document in _stand_ins(work) if document.url in urls]
    return [*map(work.context.journal.source, source_ids), *stand_ins]


def _stand_ins(work: Work) -> list[Document]:
    evidence = [work.passages[n] for section in work.report.sections for n in section.evidence]
    return schema_1.stand_in_documents(evidence, work.source_ids())
