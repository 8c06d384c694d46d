"""Edits, replans and confirms a report's outline, and starts the research on a confirmed one."""

from collections.abc import Mapping, Sequence
from typing import Any

from deep_research.core.options import MAX_TITLE, MAX_TOPIC
from deep_research.core.records import Report, Status
from deep_research.core.requests import (
    GenerateRequest,
    PlanRequest,
)
from deep_research.errors import InputError, ResearchError
from deep_research.evidence.text import one_line
from deep_research.jobs import transitions
from deep_research.messages import Message
from deep_research.research import budget
from deep_research.service import inputs
from deep_research.service.backend import Backend
from deep_research.service.run_control import is_under_way, resume_run, start_run, update_options
from deep_research.service.views import ReportView
from deep_research.service.waiting import Watcher, wait_while_busy
from deep_research.store import ReportTransaction

_REPLAN = 'To plan it again, call update_report_outline with feedback (even "try again").'


def update_outline(
    backend: Backend,
    report_id: str,
    sections: Sequence[Any] | None,
    title: str | None,
    reader: str | None,
    feedback: str | None,
    confirm: bool,
    options: Mapping[str, Any] | None,
) -> Report:
    """Save the user's edits, and then send the feedback to the planner or confirm the outline."""
    feedback = inputs.text(feedback, Message("name_feedback"), MAX_TOPIC) if feedback else None
    if feedback and confirm:
        raise InputError(Message("feedback_with_confirm"))
    uses_settings = bool(feedback or options)
    with backend.transaction(report_id, reload_settings=uses_settings) as transaction:
        if any(not isinstance(run.request, PlanRequest) for run in transaction.report.runs):
            raise inputs.refusal(
                Message("outline_final"), "edit_section, add_section and revise_section do that."
            )
        if uses_settings:
            update_options(backend, transaction, options)
        _edit_outline(transaction, sections, title, reader)
        budget.check(transaction.report, planning=bool(feedback))
        if feedback and not is_under_way(transaction.report, PlanRequest(feedback)):
            start_run(backend, transaction, PlanRequest(feedback))
        elif confirm:
            _require_outline(transaction.report)
            transitions.drop(transaction)
            transaction.set(status=Status.CONFIRMED, error=None)
    return transaction.report


def wait_for_outline(
    backend: Backend, report_id: str, deadline: float, watch: Watcher | None
) -> ReportView:
    """Wait for the planner until the deadline, and raise `ResearchError` if it fails."""
    report, view = wait_while_busy(
        backend, report_id, deadline, watch, lambda report: report.status == Status.PLANNING
    )
    if report.error:
        error = ResearchError(Message("planning_failed", report=report_id, cause=report.error))
        error.add_note(_REPLAN)
        raise error
    return view


def retry_plan(backend: Backend, report_id: str, options: Mapping[str, Any] | None) -> Report:
    with backend.transaction(report_id) as transaction:
        if transaction.report.sections:
            raise inputs.refusal(
                Message("has_outline"), "Call update_report_outline with feedback."
            )
        resume_run(backend, transaction, options)
    return transaction.report


def generate_report(backend: Backend, report_id: str, options: Mapping[str, Any] | None) -> Report:
    """Start the research on a confirmed outline, or resume it if it failed or was cancelled."""
    with backend.transaction(report_id) as transaction:
        status = transaction.report.status
        _require_outline(transaction.report)
        if status == Status.DRAFT:
            raise inputs.refusal(
                Message("outline_not_confirmed"), "Call update_report_outline with confirm=true."
            )
        if options:
            update_options(backend, transaction, options)
        if status == Status.CONFIRMED:
            start_run(backend, transaction, GenerateRequest())
        elif status in (Status.FAILED, Status.CANCELLED):
            resume_run(backend, transaction, None)
    return transaction.report


def _edit_outline(
    transaction: ReportTransaction,
    sections: Sequence[Any] | None,
    title: str | None,
    reader: str | None,
) -> None:
    if sections is not None:
        transaction.set_outline(inputs.sections(sections, transaction.report.sections))
        transaction.set(status=Status.DRAFT)
    if title:
        _require_outline(transaction.report)
        transaction.set(title=one_line(inputs.text(title, Message("name_title"), MAX_TITLE)))
    if reader is not None:
        _require_outline(transaction.report)
        named = one_line(reader) and inputs.text(reader, Message("name_reader"), MAX_TITLE)
        transaction.set(reader=one_line(named))
    if sections is not None or title or reader is not None:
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
