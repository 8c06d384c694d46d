"""What the other parts of the service stand on: its connections, and waiting on a report."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Self

from deep_research.core.locales import path_text
from deep_research.core.records import ACTIVE, Report, Status, Worker
from deep_research.core.settings import Settings
from deep_research.errors import DatabaseUnavailableError, StorageError
from deep_research.jobs import launcher, worker_status
from deep_research.jobs.dispatcher import Dispatcher
from deep_research.jobs.queue import Queue
from deep_research.messages import Message
from deep_research.runs import report_file
from deep_research.service import inputs
from deep_research.service.describing import view_of
from deep_research.service.estimate import estimate
from deep_research.service.views import ReportView
from deep_research.store import Store

LONGEST_WAIT = 45
"""Seconds. Many MCP clients give a tool 60."""
Watcher = Callable[[ReportView], None]


class Watching:
    """Looking at a report also mends it: it starts a missing worker, and writes a missing file."""

    def __init__(self, settings: Settings | None = None, *, any_path: bool = True) -> None:
        self.settings = settings or Settings.load()
        self._any_path = any_path
        self._store = Store(self.settings)
        queue = Queue(self.settings, self._store)
        self._dispatcher = Dispatcher(self._store, queue, self.settings.parallel_sections)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the database connections. Reports go on in their worker."""
        self._dispatcher.queue.storage.close()
        self._store.database.close()

    def workers(self) -> list[Worker]:
        """The workers that are alive."""
        return worker_status.live_workers(self.settings, self._store)

    def resume_unfinished(self) -> None:
        """Start a worker if there is work and none is alive, unless the settings forbid it."""
        if self._store.reports.any_active():
            launcher.ensure_worker(self.settings, self._store)

    def _get(self, report_id: str, version: int | None = None) -> Report:
        report = self._store.reports.get(inputs.report_id(report_id))
        return report if version is None else self._at(report, version)

    def _at(self, report: Report, version: int) -> Report:
        return self._store.reports.at_version(report, inputs.version(report, version))

    def _wait(
        self,
        report_id: str,
        deadline: float,
        watch: Watcher | None,
        busy: Callable[[Report], bool] = lambda report: report.status in ACTIVE,
    ) -> tuple[Report, ReportView]:
        started = time.monotonic()
        while True:
            try:
                report = self._store.reports.get(report_id)
                view, now = self._view(report), time.monotonic()
            except DatabaseUnavailableError:
                if time.monotonic() + 1 >= deadline:
                    raise
                time.sleep(1)  # The caller meant to wait anyway, and a restart takes seconds.
                continue
            if not busy(report) or now >= deadline:
                return report, view
            if watch:
                watch(view)
            time.sleep(min(0.03 + (now - started) / 50, 0.5, deadline - now))

    def _view(self, report: Report) -> ReportView:
        has_worker = not report.active_runs or bool(self.workers())
        if not has_worker:
            launcher.ensure_worker(self.settings, self._store)
        path, notices = None, []
        if report.status in ACTIVE and (problem := self.settings.space_warning()):
            # A worker on a full disk can't even save why it is stuck.
            notices.append(problem)
        if report.status == Status.COMPLETED:
            try:
                path = report_file.current(self.settings, report) or self._publish(report.id)
                notices += (
                    Message("file_edited", path=path_text(file.path), report=report.id)
                    for file in report_file.edited(self.settings, report)
                )
            except StorageError as error:
                notices.append(error.message)
        view = view_of(report, has_worker or self.settings.autostart_worker, notices)
        view.output_path = str(path) if path else None
        if report.status in (Status.DRAFT, Status.CONFIRMED):
            view.at_most = estimate(report, self.settings)
        return view

    def _publish(self, report_id: str) -> Path:
        with self._store.reports.editing(report_id) as transaction:
            return report_file.publish(self.settings, transaction)


def deadline_in(wait_seconds: float) -> float:
    inputs.number(wait_seconds, "wait_seconds", 0)
    return time.monotonic() + min(wait_seconds, LONGEST_WAIT)
