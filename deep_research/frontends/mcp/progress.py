"""Tells a waiting MCP client how its report is getting on."""

import time
from typing import Any

from anyio import from_thread
from mcp.server.mcpserver import Context

from deep_research.service.views import ReportView

BUSY = ("researching", "writing", "checking", "waiting")
STAGES = {
    "plan": "choosing the sections",
    "storyline": "working out the storyline and the whole report, which may take several minutes",
    "editor": "the editor is rereading the report",
}
QUIET_SECONDS = 5
"""Some clients restart their time limit at each notification, so an unchanged one is sent again."""


class Notifier:
    """Sends a notification of progress when the service calls it. It must run in a tool's thread."""

    def __init__(self, context: Context[Any, Any]) -> None:
        self._context = context
        self._sent = 0
        self._last_message = ""
        self._last_time = 0.0
        self._done = 0

    def __call__(self, report: ReportView) -> None:
        from_thread.check_cancelled()  # The client gave up or left, so stop waiting for it.
        busy = (s for s in report.sections if s.status in BUSY)
        whole = STAGES[report.stage] if report.stage else report.status.value
        message = "; ".join(f"{s.status}: {s.title}" for s in busy)[:300] or whole
        if message == self._last_message and time.monotonic() - self._last_time < QUIET_SECONDS:
            return
        self._sent += 1
        self._last_message = message
        self._last_time = time.monotonic()
        self._done = max(self._done, report.progress.completed)
        # The protocol wants each value to be higher than the last. The final unit is the file.
        progress = self._done + self._sent / (self._sent + 20)
        total = report.progress.total + 1 if report.progress.total else None
        from_thread.run(self._context.report_progress, progress, total, message)
