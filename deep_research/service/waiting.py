"""Waits for a report to finish its work, and shows its progress to a watcher meanwhile."""

import time
from collections.abc import Callable

from deep_research.core.records import ACTIVE, Report
from deep_research.errors import DatabaseUnavailableError
from deep_research.service import inputs
from deep_research.service.backend import Backend
from deep_research.service.report_status import current_view
from deep_research.service.views import ReportView

LONGEST_WAIT = 45
"""No call waits more seconds than this, because many MCP clients give a tool 60."""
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
    """Return the report and its view, once it is no longer busy or the deadline has passed."""
    started = time.monotonic()
    while True:
        try:
            report = backend.store.reports.get(report_id)
            view = current_view(backend, report)
        except DatabaseUnavailableError:
            if time.monotonic() + 1 >= deadline:
                raise
            time.sleep(1)  # The caller meant to wait anyway, and a restart takes seconds.
            continue
        now = time.monotonic()
        if not busy(report) or now >= deadline:
            return report, view
        if watch:
            watch(view)
        pause = min(0.03 + (now - started) / 50, 0.5)  # It grows as the wait goes on.
        time.sleep(min(pause, deadline - now))
