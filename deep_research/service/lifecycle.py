"""Moves a report through its states, from its creation to its deletion."""

import uuid
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from deep_research.core.options import MAX_TITLE, MAX_TOPIC
from deep_research.core.records import Report, Status
from deep_research.core.requests import (
    GenerateRequest,
    PlanRequest,
)
from deep_research.errors import InputError, ResearchError
from deep_research.evidence.text import one_line, shorten
from deep_research.export.files import remove_folders
from deep_research.jobs import transitions
from deep_research.messages import Message
from deep_research.research import budget
from deep_research.runs import report_file
from deep_research.service import inputs, uploads
from deep_research.service.asking import Asking, is_under_way
from deep_research.service.views import ReportView
from deep_research.service.watching import LONGEST_WAIT, Watcher, deadline_in
from deep_research.store import ReportTransaction

_REPLAN = 'To plan it again, call update_report_outline with feedback (even "try again").'


class Lifecycle(Asking):
    def create_report_plan(
        self,
        topic: str,
        options: Mapping[str, Any] | None = None,
        language: str | None = None,
        depth: str | None = None,
        sections: Sequence[Any] | None = None,
        token_budget: int | None = None,
        sources: Sequence[str] | None = None,
        instructions: str | None = None,
        words: int | None = None,
        *,
        wait_seconds: float = LONGEST_WAIT,
        watch: Watcher | None = None,
    ) -> ReportView:
        """Start a report, and wait for its outline unless `sections` gives one.

        `sources` are addresses that must be read, `instructions` give audience, tone and form, and
        `words` the whole length. A planner that fails during the wait raises `ResearchError`.
        """
        deadline = deadline_in(wait_seconds)
        report_id = new_report_id()
        wishes = inputs.Wishes(sources, instructions, words)
        self._create(report_id, topic, options, language, depth, sections, token_budget, wishes)
        if wait_seconds:
            return self._outline(report_id, deadline, watch)
        return self._view(self._get(report_id))

    def update_report_outline(
        self,
        report_id: str,
        sections: Sequence[Any] | None = None,
        title: str | None = None,
        feedback: str | None = None,
        confirm: bool = False,
        *,
        options: Mapping[str, Any] | None = None,
        wait_seconds: float = LONGEST_WAIT,
        watch: Watcher | None = None,
    ) -> ReportView:
        """Edit or confirm the outline, or have the planner redo it. An edit clears a confirmation."""
        deadline = deadline_in(wait_seconds)
        feedback = inputs.text(feedback, Message("name_feedback"), MAX_TOPIC) if feedback else None
        if feedback and confirm:
            raise InputError(Message("feedback_with_confirm"))
        if feedback or options:
            self._refresh()
        with self._dispatcher.changing(inputs.report_id(report_id)) as transaction:
            if any(not isinstance(run.request, PlanRequest) for run in transaction.report.runs):
                raise inputs.refusal(
                    Message("outline_final"),
                    "edit_section, add_section and revise_section do that.",
                )
            if feedback or options:
                self._tune(transaction, options)
            _edit_outline(transaction, sections, title)
            budget.check(transaction.report, planning=bool(feedback))
            if feedback and not is_under_way(transaction.report, PlanRequest(feedback)):
                self._ask(transaction, PlanRequest(feedback))
            elif confirm:
                _require_outline(transaction.report)
                transitions.drop(transaction)
                transaction.set(status=Status.CONFIRMED, error=None)
        if feedback and wait_seconds:
            return self._outline(transaction.report.id, deadline, watch)
        return self._view(transaction.report)

    def generate_report(
        self, report_id: str, options: Mapping[str, Any] | None = None
    ) -> ReportView:
        """Queue a confirmed report, or resume a failed or cancelled one. Repeating it is harmless.

        `options` replace the report's own of the same names. Its outline and evidence stay.
        """
        self._refresh()
        with self._dispatcher.changing(inputs.report_id(report_id)) as transaction:
            status = transaction.report.status
            _require_outline(transaction.report)
            if status == Status.DRAFT:
                raise inputs.refusal(
                    Message("outline_not_confirmed"),
                    "Call update_report_outline with confirm=true.",
                )
            if options:
                self._tune(transaction, options)
            if status == Status.CONFIRMED:
                self._ask(transaction, GenerateRequest())
            elif status in (Status.FAILED, Status.CANCELLED):
                self._resume(transaction, None)
        return self._view(transaction.report)

    def retry_plan(self, report_id: str, options: Mapping[str, Any] | None = None) -> ReportView:
        """Plan again, for a report that failed or was cancelled before it had an outline."""
        self._refresh()
        with self._dispatcher.changing(inputs.report_id(report_id)) as transaction:
            if transaction.report.sections:
                raise inputs.refusal(
                    Message("has_outline"), "Call update_report_outline with feedback."
                )
            self._resume(transaction, options)
        return self._view(transaction.report)

    def cancel_report(self, report_id: str) -> ReportView:
        """Stop new calls and keep what is saved. A report that is not at work stays as it is."""
        with self._dispatcher.changing(inputs.report_id(report_id)) as transaction:
            for run in transaction.report.active_runs:
                transitions.stop(transaction, run, None)
        return self._view(transaction.report)

    def delete_report(self, report_id: str) -> None:
        """Remove the report with its evidence and files, stopping it if it is at work."""
        report_id = inputs.report_id(report_id)
        self._store.reports.delete(report_id)
        folders = (
            report_file.folder(self.settings, report_id).path,
            uploads.folder(self.settings, report_id),
            uploads.cached(self.settings, report_id),
            self.settings.unsent_dir / report_id,
        )
        remove_folders(folders, Message("files_remain"))

    def _create(
        self,
        report_id: str,
        topic: str,
        options: Mapping[str, Any] | None,
        language: str | None,
        depth: str | None,
        sections: Sequence[Any] | None,
        token_budget: int | None,
        wishes: inputs.Wishes,
    ) -> None:
        report = wishes.applied_to(
            self._new(report_id, topic, options, language, depth, sections, token_budget)
        )
        budget.check(report, planning=not sections)
        with self._dispatcher.creating(report) as transaction:
            if not sections:
                # Chinese is told by its script, and an English prompt pulls a model towards English.
                unsure = inputs.is_language_open(language) and not report.language.startswith("zh")
                transitions.begin(transaction, PlanRequest(name_language=unsure))

    def _new(
        self,
        report_id: str,
        topic: str,
        options: Mapping[str, Any] | None,
        language: str | None,
        depth: str | None = None,
        sections: Sequence[Any] | None = None,
        token_budget: int | None = None,
    ) -> Report:
        topic = inputs.text(topic, Message("name_topic"), MAX_TOPIC)
        settings = self._refresh()
        now = datetime.now(UTC)
        return Report(
            id=report_id,
            topic=topic,
            title=shorten(one_line(topic), 60),
            language=inputs.language(language, topic),
            date=inputs.today(),
            depth=inputs.depth(depth),
            options=inputs.options(options, settings, self._any_path),
            defaults=inputs.defaults(settings),
            token_budget=inputs.token_budget(token_budget),
            created_at=now.timestamp(),
            sections=inputs.sections(sections) if sections else (),
        )

    def _outline(self, report_id: str, deadline: float, watch: Watcher | None) -> ReportView:
        report, view = self._wait(report_id, deadline, watch, lambda r: r.status == Status.PLANNING)
        if report.error:
            error = ResearchError(Message("planning_failed", report=report_id, cause=report.error))
            error.add_note(_REPLAN)
            raise error
        return view


def new_report_id() -> str:
    return uuid.uuid4().hex[:12]


def _edit_outline(
    transaction: ReportTransaction, sections: Sequence[Any] | None, title: str | None
) -> None:
    if sections is not None:
        transaction.set_outline(inputs.sections(sections, transaction.report.sections))
        transaction.set(status=Status.DRAFT)
    if title:
        _require_outline(transaction.report)
        transaction.set(title=one_line(inputs.text(title, Message("name_title"), MAX_TITLE)))
    if sections is not None or title:
        transitions.drop(transaction)  # It calls off a planner that is still at work.
        transaction.set(status=Status.DRAFT, error=None)


def _require_outline(report: Report) -> None:
    if report.status == Status.PLANNING:
        raise inputs.refusal(Message("still_planning"), "Call get_report with wait_seconds=45.")
    if not report.sections:
        raise inputs.refusal(
            Message("no_outline"),
            "Call update_report_outline with feedback, or with sections of your own.",
        )
