"""The journal that a running step is given. It saves replies and sources in the store."""

import threading
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, TypeVar

from deep_research.core.records import Step, Usage
from deep_research.errors import DatabaseUnavailableError
from deep_research.evidence import Document
from deep_research.research.context import StoppedError
from deep_research.store import Store

PATIENCE_SECONDS = 120
Result = TypeVar("Result")


class StepJournal:
    def __init__(self, store: Store, step: Step, stopping: threading.Event) -> None:
        self._store = store
        self._step = step
        self._stopping = stopping
        self._saved = store.calls.of(step)

    def get(self, key: str) -> Any:
        return self._saved.get(key)

    def put(self, key: str, value: object, usage: Usage | None = None) -> None:
        self._save(lambda: self._store.calls.save(self._step, key, value, usage or Usage()))
        self._saved[key] = value

    def find_sources(self, addresses: Collection[str]) -> dict[str, str]:
        return self._store.sources.find(self._step.report_id, addresses)

    def keep_sources(
        self, documents: Mapping[str, Document], again: bool = False
    ) -> dict[str, str]:
        """Save the documents and return their ids by address. Only `again` replaces a known one."""
        ids = {} if again else self.find_sources(documents)
        if new := {address: d for address, d in documents.items() if address not in ids}:
            ids |= self._save(lambda: self._store.sources.keep(self._step, new, again))
        return ids

    def note_intranet_pages(self, pages: Collection[str]) -> None:
        self._save(lambda: self._store.sources.note_intranet_pages(self._step, pages))

    def source(self, source_id: str) -> Document:
        return self._store.sources.get(self._step.report_id, source_id)

    def before_call(self) -> None:
        """Raise `StoppedError` if the worker is stopping, or the step may spend no more."""
        if self._stopping.is_set() or not self._store.calls.allowed(self._step):
            raise StoppedError

    def show_queries(self, queries: Sequence[str]) -> None:
        self._store.calls.show(self._step, queries=queries)

    def show_questions(self, questions: Sequence[str]) -> None:
        self._store.calls.show(self._step, questions=questions)

    def _save(self, write: Callable[[], Result | None]) -> Result:
        """Retry a write while the database is down, and raise `StoppedError` if the claim is lost."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            try:
                if result := write():
                    return result
                raise StoppedError
            except DatabaseUnavailableError:
                # The reply is paid for and is nowhere else, so sit out a database restart.
                if time.monotonic() > deadline or self._stopping.wait(0.5):
                    raise
