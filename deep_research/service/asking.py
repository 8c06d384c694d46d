"""Begins and resumes runs, with the settings and options as they are now."""

from collections.abc import Mapping, Sequence
from typing import Any

from deep_research.core.options import layered
from deep_research.core.records import Report, Section
from deep_research.core.requests import (
    Request,
)
from deep_research.core.settings import Settings
from deep_research.jobs import launcher, transitions
from deep_research.messages import Message
from deep_research.providers.catalog import MODEL_PROVIDERS
from deep_research.service import inputs
from deep_research.service.watching import Watching
from deep_research.store import ReportTransaction


class Asking(Watching):
    def _refresh(self) -> Settings:
        """Before adding work: take in changes to `.env`, and make way for a worker that has them."""
        self.settings = self.settings.reloaded()
        if launcher.retire_stale_workers(self.settings, self._store):
            self.resume_unfinished()  # Other reports may be waiting for a retry.
        return self.settings

    def _ask(
        self,
        transaction: ReportTransaction,
        request: Request,
        sections: Sequence[Section] = (),
    ) -> None:
        self._tune(transaction, None)
        transitions.begin(transaction, request, sections)

    def _resume(self, transaction: ReportTransaction, options: Mapping[str, Any] | None) -> None:
        self._tune(transaction, options)
        transitions.resume(transaction, transaction.report.open_run)

    def _tune(self, transaction: ReportTransaction, options: Mapping[str, Any] | None) -> None:
        """Take in other options, and settings that were corrected or removed since a failure."""
        report = transaction.report
        at_work = report.open_run and report.open_run.state == "active"
        if at_work and not options:
            return
        # Another frontend may simply lack a variable, so only a failure is reason to let one go.
        earlier = _private(report) if report.error else report.defaults
        defaults = layered(earlier, inputs.defaults(self.settings))
        chosen = inputs.options(options, self.settings, self._any_path, report.options, defaults)
        if not at_work:
            transaction.set(options=chosen, defaults=defaults)
            if transaction.report.chosen != report.chosen:
                transitions.recall(transaction)
        elif chosen != report.options:
            raise inputs.refusal(Message("options_while_working"), "Call cancel_report first.")


def is_under_way(report: Report, request: Request) -> bool:
    """Asking again for what is being done adds no work."""
    run = report.open_run
    return run is not None and run.state == "active" and run.request == request


def _private(report: Report) -> dict[str, Any]:
    """The defaults that keep a report's text from hosted services. Only a choice ends those."""
    names = ["search_api", "search_api_config"] if report.chosen.searches_files else []
    for role in ("planner", "writer"):
        preset = MODEL_PROVIDERS.get(getattr(report.chosen, f"{role}_provider"))
        if preset is None or not preset.needs_key:
            names += [f"{role}_provider", f"{role}_model"]
    return {name: value for name, value in report.defaults.items() if name in names}
