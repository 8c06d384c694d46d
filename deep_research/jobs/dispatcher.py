"""Joins the rows and the queue: a change is committed with its steps, and only then announced."""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from deep_research.core.records import Report
from deep_research.jobs import transitions
from deep_research.jobs.queue import Queue
from deep_research.store import ReportTransaction, Store


class Dispatcher:
    def __init__(self, store: Store, queue: Queue, parallel: int) -> None:
        self.store, self.queue, self._parallel = store, queue, parallel

    def creating(self, report: Report) -> AbstractContextManager[ReportTransaction]:
        return self._advancing(self.store.reports.creating(report))

    def changing(self, report_id: str) -> AbstractContextManager[ReportTransaction]:
        return self._advancing(self.store.reports.editing(report_id))

    @contextmanager
    def _advancing(
        self, transaction: AbstractContextManager[ReportTransaction]
    ) -> Iterator[ReportTransaction]:
        with transaction as edit:
            before = {step.id for step in transitions.runnable(edit.report)}
            yield edit
            transitions.advance(edit, self._parallel)
        for step in sorted(transitions.runnable(edit.report), key=lambda step: step.section_id):
            if step.id not in before and step.due <= time.time():
                self.queue.offer(step)
