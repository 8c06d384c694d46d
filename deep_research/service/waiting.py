"""Waits for a report to finish its work, and shows its progress to a watcher meanwhile."""

import time
from collections.abc import Callable

from deep_research.core.records import ACTIVE, Report
from deep_research.errors import DatabaseUnavailableError
from deep_research.service import inputs
from deep_research.service.backend import Backend
from deep_research.service.report_status import current_view, view_of
from deep_research.service.views import ReportView
from deep_research.store.report_states import ReportStates, read_states

LONGEST_WAIT = 45
"""No call waits more seconds than this, because many MCP clients give a tool 60."""
CLAIMS_A_SECOND = 500
"""A watcher may hear of a step one second late for each this many claims. The end is never late."""
Watcher = Callable[[ReportView], None]


def deadline_in(wait_seconds: float) -> float:
    """Return the moment, on the monotonic clock, at which a wait that starts now must end."""
    inputs.number(wait_seconds, "wait_seconds", 0)
    return time.monotonic() + min(wait_seconds, LONGEST_WAIT)


def wait_while_busy(
    backend: Backend,
    report_id: str,
    deadline: float,
    watch: Watcher | None,
    busy: Callable[[Report], bool] = lambda report: report.status in ACTIVE,
) -> tuple[Report, ReportView]:
    """Return the report and its view, once it is no longer busy or the deadline has passed.

    `busy` may depend only on the report's status and on the states of its runs.
    """
    started = time.monotonic()
    follower = _Follower(backend, report_id, follows_steps=watch is not None)
    while True:
        now = time.monotonic()
        try:
            report, view = follower.look(now, afresh=now >= deadline)
            if not busy(report) or now >= deadline:
                return report, current_view(backend, report)
            if not backend.workers():
                backend.resume_unfinished()
        except DatabaseUnavailableError:
            if time.monotonic() + 1 >= deadline:
                raise
            time.sleep(1)  # The caller meant to wait anyway, and a restart takes seconds.
            continue
        if watch:
            watch(view)
        pause = min(0.03 + (now - started) / 10, 0.5)  # It grows as the wait goes on.
        time.sleep(min(pause, deadline - now))


class _Follower:
    """Loads a report again only when it has moved, since a long one is slow to load."""

    def __init__(self, backend: Backend, report_id: str, follows_steps: bool) -> None:
        self._backend = backend
        self._report_id = report_id
        self._follows_steps = follows_steps
        self._loaded: tuple[Report, ReportView] | None = None
        self._states = ReportStates(frozenset(), frozenset())
        self._kept_until = 0.0

    def look(self, now: float, afresh: bool) -> tuple[Report, ReportView]:
        # The states are read first, so that a change just after them is seen next time.
        states = read_states(self._backend.store.database, self._report_id)
        if self._loaded is None or afresh or self._has_moved(states, now):
            report = self._backend.store.reports.get(self._report_id)
            # A watcher is shown progress, so it can do without the slower checks of files and titles.
            self._loaded = report, view_of(report, has_worker=True)
            self._states = states
            claims = sum(len(section.claims) for section in report.sections)
            self._kept_until = now + claims // CLAIMS_A_SECOND
        return self._loaded

    def _has_moved(self, states: ReportStates, now: float) -> bool:
        if states.status_and_runs != self._states.status_and_runs:
            return True
        has_stepped = states.unfinished_steps != self._states.unfinished_steps
        return has_stepped and self._follows_steps and now >= self._kept_until
