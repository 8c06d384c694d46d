"""The sweep, which frees the steps of dead and frozen workers, and replaces lost queue messages."""

import logging
import time
from collections.abc import Container, Sequence
from contextlib import suppress

from deep_research.core.records import Step, Worker
from deep_research.core.settings import Settings
from deep_research.errors import UnknownReportError
from deep_research.jobs import transitions, worker_status
from deep_research.jobs.dispatcher import Dispatcher

log = logging.getLogger(__name__)
TICK_SECONDS = 0.5
FORGET_AFTER_SECONDS = 3600


class Sweeper:
    def __init__(
        self, dispatcher: Dispatcher, settings: Settings, me: Worker, tokens: Container[str]
    ) -> None:
        self._dispatcher = dispatcher
        self._settings = settings
        self._me = me
        self._tokens = tokens
        self._store = dispatcher.store
        self._last_beat_at = 0.0
        self._silences: dict[str, tuple[int, int]] = {}
        """This holds each busy worker's last heartbeat, and our ticks since that last changed."""
        self.busy = False
        """This is true if any worker's step was open at the last tick."""
        self.retired = False

    def tick(self) -> None:
        """Send our heartbeat, queue the due steps that have no message, and free abandoned steps."""
        # Read the steps before the workers. A worker has its row before it claims a step, so every
        # owner that is seen here is among the workers below.
        steps = self._store.reports.open_steps()
        self.busy = bool(steps)
        owners = {step.owner for step in steps}
        if self._me.id in owners or abs(time.time() - self._last_beat_at) > self._idle_beat_seconds:
            self._store.workers.beat(self._me)
            self._last_beat_at = time.time()
        elif not steps and not self._me.started:
            return
        workers = self._store.workers.all()
        self.retired = any(w.retired for w in workers if w.id == self._me.id)
        alive = self._alive([w for w in workers if w.id != self._me.id], owners)

        due = [step for step in steps if step.state == "ready" and step.due <= time.time()]
        waiting = self._dispatcher.queue.waiting() if due else set()
        for step in due:
            if step.id not in waiting:
                self._dispatcher.queue.offer(step)
        for step in steps:
            ours = step.owner == self._me.id
            attended = step.token in self._tokens if ours else step.owner in alive
            if step.state == "running" and not attended:
                self._free(step, crashed=True)
            elif step.state == "ready" and step.due > time.time() + step.delay + 1:
                self._restart_wait(step)

    def hand_back(self) -> None:
        """Free our own steps on the way out, so that no other machine has to wait for the lease."""
        for step in self._store.reports.open_steps():
            if step.owner == self._me.id:
                self._free(step, crashed=False)

    @property
    def _idle_beat_seconds(self) -> float:
        return min(self._settings.lease_seconds / 4, 5)

    def _alive(self, others: Sequence[Worker], owners: Container[str | None]) -> set[str]:
        """Return the ids of the other workers that own a step and are alive, and forget dead ones.

        Silence is counted in our own ticks: a laptop's sleep stops those too, unlike the clock.
        """
        alive, silences = set(), {}
        for worker in others:
            long_gone = worker.seen_at < time.time() - FORGET_AFTER_SECONDS
            if worker_status.has_died(self._settings, worker):
                worker_status.forget(self._settings, self._store, worker)
            elif worker.id in owners:
                beat, ticks = self._silences.get(worker.id, (None, 0))
                ticks = ticks + 1 if beat == worker.beat else 0
                silences[worker.id] = (worker.beat, ticks)
                if ticks * TICK_SECONDS < self._settings.lease_seconds:
                    alive.add(worker.id)
            elif long_gone and not worker_status.is_local(self._settings, worker):
                self._store.workers.remove(worker.id)
        self._silences = silences
        return alive

    def _restart_wait(self, seen: Step) -> None:
        """Start a step's wait again after the clock was set back, so that it grows by no more."""
        with suppress(UnknownReportError), self._dispatcher.changing(seen.report_id) as transaction:
            if transaction.report.step(seen.id) == seen:
                transaction.set_step(seen.id, due=time.time() + seen.delay)

    def _free(self, seen: Step, crashed: bool) -> None:
        with suppress(UnknownReportError), self._dispatcher.changing(seen.report_id) as transaction:
            step = transaction.report.step(seen.id)
            if step is None or step.token != seen.token:
                return  # It ended, or was freed, since we looked.
            log.warning("Freeing %s, which its worker left unfinished.", step.id)
            if crashed:
                transitions.crashed(transaction, step)
            else:
                transitions.release(transaction, step)
        self._dispatcher.queue.unlock(seen)
