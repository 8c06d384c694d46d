"""Claims a step, performs it, and records how it ended, with a retry if the fault may pass."""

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
from deep_research.jobs import cached_files, launcher, transitions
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
"""No retry waits more seconds than this, whatever DEEP_RESEARCH_RETRY_DELAY doubles to."""


class Runner:
    def __init__(self, dispatcher: Dispatcher, worker: Worker, settings: Settings) -> None:
        self._dispatcher = dispatcher
        self._worker = worker
        self.settings = settings
        self._store = dispatcher.store
        self.stopping = threading.Event()
        self.retired = False
        """A retired worker finishes the steps that it has, and takes no more."""
        self.tokens: set[str] = set()
        """These are the tokens of the claims that threads of this process are working on."""
        self._suspect: str | None = None
        self._suspect_lock = threading.Lock()

    def run(self, step_id: str) -> None:
        token = uuid.uuid4().hex
        self.tokens.add(token)
        claimed = None
        try:
            if claimed := self._claim(step_id, token):
                self._attempt(*claimed)
        except UnknownReportError:  # It was deleted, which is no fault.
            if claimed:  # The step may have read files, or logged an error, since then.
                cached_files.forget_unused(self.settings, self._store)
                launcher.erase_from_logs(self.settings, claimed[0].id)
        finally:
            if self._suspect == token:
                self._suspect = None
            self.tokens.discard(token)

    def _claim(self, step_id: str, token: str) -> tuple[Report, Step] | None:
        """Mark a step as ours and return it with its report, or return None if it can't run now."""
        if self.stopping.is_set() or self._is_retired():
            return None
        with self._store.reports.editing(step_id.partition("/")[0]) as transaction:
            step = transaction.report.step(step_id)
            now = time.time()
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
        """Ask the database, as a frontend retires a worker just before it adds work for the next."""
        workers = self._store.workers.all() if self._worker.started else []
        return any(worker.retired for worker in workers if worker.id == self._worker.id)

    def _isolate(self, token: str) -> bool:
        """Tell whether this claim may run a step that was in several crashes.

        Such steps take turns, so that only the one that causes the crashes reaches the limit.
        """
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
                checkpoint = kind_of(work.run).carry_out(work)
                warnings = tuple(map(self._redacted, context.warnings))
                with self._fenced_transaction(step) as (transaction, _):
                    transitions.release(transaction, step, state="done", warnings=warnings)
                    transaction.forget_calls(step.id)
                    checkpoint(transaction)
        except UnknownReportError:
            raise
        except Exception as error:
            with suppress(StoppedError):
                self._retry_or_fail(step, error)

    def _retry_or_fail(self, claim: Step, error: Exception) -> None:
        """Release a step that raised an error, with a time to retry it, or else fail it."""
        if isinstance(error, StoppedError):
            with self._fenced_transaction(claim) as (transaction, step):
                transitions.release(transaction, step)
            return
        settings = self.settings
        if isinstance(error, DeepResearchError):
            message = error.message
            attempts = ATTEMPTS if isinstance(error, TransientError) else 1
            log.warning("%s: %s", claim.id, message)
        else:
            message = Message("unexpected", kind=type(error).__name__)
            attempts = ATTEMPTS_AFTER_A_BUG
            log.error("%s broke", claim.id, exc_info=error)
        message = self._redacted(message)
        if isinstance(error, CredentialError):
            self._store.workers.set(self._worker.id, key_refused=True)
        with self._fenced_transaction(claim) as (transaction, step):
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

    def _redacted(self, message: Message) -> Message:
        """Return the message on one line, and without any key or password."""
        return message.scrubbed(lambda text: one_line(self.settings.redact(text)))

    @contextmanager
    def _fenced_transaction(self, claim: Step) -> Iterator[tuple[ReportTransaction, Step]]:
        """Open a transaction, or raise `StoppedError` if the claim is no longer the step's latest."""
        with self._dispatcher.changing(claim.report_id) as transaction:
            step = transaction.report.step(claim.id)
            if step is None or step.token != claim.token:
                raise StoppedError
            yield transaction, step
