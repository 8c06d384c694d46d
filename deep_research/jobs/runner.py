"""Runs one step: claim it, lock it, do it, and record how it ended if the claim still holds."""

import logging
import random
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from deep_research.core.records import Report, Status, Step, Worker
from deep_research.core.settings import Settings
from deep_research.errors import (
    CredentialError,
    DeepResearchError,
    TransientError,
    UnknownReportError,
)
from deep_research.evidence.text import one_line
from deep_research.jobs import transitions
from deep_research.jobs.dispatcher import Dispatcher
from deep_research.jobs.journal import StepJournal
from deep_research.messages import Message
from deep_research.research.context import Context, StoppedError
from deep_research.runs import kind_of
from deep_research.runs.work import Work
from deep_research.store import ReportTransaction

log = logging.getLogger(__name__)
ATTEMPTS = 8
ATTEMPTS_AFTER_A_BUG = 3
SUSPECT_CRASHES = 3
LONGEST_DELAY = 6 * 3600
"""Seconds, whatever DEEP_RESEARCH_RETRY_DELAY doubles to."""


class Runner:
    def __init__(self, dispatcher: Dispatcher, worker: Worker, settings: Settings) -> None:
        self._dispatcher, self._worker, self.settings = dispatcher, worker, settings
        self._store = dispatcher.store
        self.stopping = threading.Event()
        self.retired = False
        """It finishes the steps it has, and takes no more."""
        self.tokens: set[str] = set()
        """The claims that a thread of this process is working on."""
        self._suspect: str | None = None
        self._suspect_lock = threading.Lock()

    def run(self, step_id: str) -> None:
        token = uuid.uuid4().hex
        self.tokens.add(token)
        try:
            with suppress(UnknownReportError):  # It was deleted, which is no fault.
                if claimed := self._claim(step_id, token):
                    self._attempt(*claimed)
        finally:
            if self._suspect == token:
                self._suspect = None
            self.tokens.discard(token)

    def _claim(self, step_id: str, token: str) -> tuple[Report, Step] | None:
        if self.stopping.is_set() or self._is_retired():
            return None
        with self._store.reports.editing(step_id.partition("/")[0]) as transaction:
            step, now = transaction.report.step(step_id), time.time()
            if (
                step not in transitions.runnable(transaction.report)
                or step is None
                or step.due > now
            ):
                return None
            if step.crashes >= SUSPECT_CRASHES and not self._isolate(token):
                return None
            run = transaction.report.run(step.run_id)
            step = transaction.set_step(
                step_id,
                state="running",
                owner=self._worker.id,
                token=token,
                attempt=step.attempt + 1,
                started_at=now - step.seconds,
                finished_at=None,
                error=None,
                inputs=step.inputs or kind_of(run).inputs(transaction.report, run, step),
            )
            if transaction.report.status == Status.QUEUED and not run.is_question:
                transaction.set(status=Status.RUNNING)
        return transaction.report, step

    def _is_retired(self) -> bool:
        """Asked afresh: the frontend retires a worker just before it adds work for the next."""
        workers = self._store.workers.all() if self._worker.started else []
        return any(worker.retired for worker in workers if worker.id == self._worker.id)

    def _isolate(self, token: str) -> bool:
        """Steps that were in several crashes take turns, so only the cause reaches the limit."""
        with self._suspect_lock:
            self._suspect = self._suspect or token
            return self._suspect == token

    def _attempt(self, report: Report, step: Step) -> None:
        try:
            with self._dispatcher.queue.locked(step):
                journal = StepJournal(self._store, step, self.stopping)
                allowance = (step.inputs or {}).get("allowance")
                context = Context(report, journal, allowance, step.failures)
                # A key put in `.env` works from the next step on, without a restart.
                settings = self.settings = self.settings.reloaded()
                work = Work(step, context, self._store, settings)
                checkpoint = kind_of(work.run).perform(work)
                warnings = tuple(map(self._safe, context.warnings))
                with self._holding(step) as (transaction, _):
                    transitions.release(transaction, step, state="done", warnings=warnings)
                    transaction.forget_calls(step.id)
                    checkpoint(transaction)
        except UnknownReportError:
            raise
        except Exception as error:
            with suppress(StoppedError):
                self._record(step, error)

    def _record(self, claim: Step, error: Exception) -> None:
        if isinstance(error, StoppedError):
            with self._holding(claim) as (transaction, step):
                transitions.release(transaction, step)
            return
        settings = self.settings
        if isinstance(error, DeepResearchError):
            message, attempts = error.message, ATTEMPTS if isinstance(error, TransientError) else 1
            log.warning("%s: %s", claim.id, message)
        else:
            message = Message("unexpected", kind=type(error).__name__)
            attempts = ATTEMPTS_AFTER_A_BUG
            log.error("%s broke", claim.id, exc_info=error)
        message = self._safe(message)
        if isinstance(error, CredentialError):
            self._store.workers.set(self._worker.id, key_refused=True)
        with self._holding(claim) as (transaction, step):
            if step.failures + 1 < attempts:
                delay = settings.retry_delay * 2**step.failures * random.uniform(0.8, 1.2)
                asked = error.retry_after if isinstance(error, TransientError) else 0
                delay = min(max(delay, asked), LONGEST_DELAY)
                wait = {"due": time.time() + delay, "delay": delay, "error": message}
                transitions.release(transaction, step, failures=step.failures + 1, **wait)
            elif attempts > 1:
                transitions.fail(
                    transaction, step, Message("gave_up", count=attempts, cause=message)
                )
            else:
                transitions.fail(transaction, step, message)

    def _safe(self, message: Message) -> Message:
        return message.scrubbed(lambda text: one_line(self.settings.redact(text)))

    @contextmanager
    def _holding(self, claim: Step) -> Iterator[tuple[ReportTransaction, Step]]:
        """The fence: a transaction that happens only while the claim is the step's latest."""
        with self._dispatcher.changing(claim.report_id) as transaction:
            step = transaction.report.step(claim.id)
            if step is None or step.token != claim.token:
                raise StoppedError
            yield transaction, step
