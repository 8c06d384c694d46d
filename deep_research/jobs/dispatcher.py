"""Commits a change together with the steps that it makes ready, and only then queues them."""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from deep_research.core.records import Report
from deep_research.jobs import transitions
from deep_research.jobs.queue import Queue
from deep_research.store import ReportTransaction, Store


class Dispatcher:
    def __init__(self, store: Store, queue: Queue, parallel: int) -> None:
        self.store = store
        self.queue = queue
        self._parallel = parallel

    def creating(self, report: Report) -> AbstractContextManager[ReportTransaction]:
        """Save a new report in a transaction, and then queue its first steps."""
        return self._advancing(self.store.reports.creating(report))

    def changing(self, report_id: str) -> AbstractContextManager[ReportTransaction]:
        """Open a report in a transaction, and then queue the steps that became ready."""
        return self._advancing(self.store.reports.editing(report_id))

    @contextmanager
    def _advancing(
        self, opening: AbstractContextManager[ReportTransaction]
    ) -> Iterator[ReportTransaction]:
        with opening as transaction:
            before = {step.id for step in transitions.runnable(transaction.report)}
            yield transaction
            transitions.advance(transaction, self._parallel)
        for step in sorted(
            transitions.runnable(transaction.report), key=lambda step: step.section_id
        ):
            if step.id not in before and step.due <= time.time():
                self.queue.offer(step)
