"""Starts, resumes and cancels runs, with the settings and options as they are now."""

from collections.abc import Mapping, Sequence
from typing import Any

from deep_research.core.options import layered
from deep_research.core.records import Report, Section
from deep_research.core.requests import Request
from deep_research.errors import InputError
from deep_research.jobs import transitions
from deep_research.messages import Message
from deep_research.providers.catalog import MODEL_PROVIDERS
from deep_research.service import inputs
from deep_research.service.backend import Backend
from deep_research.store import ReportTransaction


def start_run(
    backend: Backend,
    transaction: ReportTransaction,
    request: Request,
    sections: Sequence[Section] = (),
) -> None:
    """Start a run that has a working copy of each of the sections."""
    update_options(backend, transaction, None)
    transitions.begin(transaction, request, sections)


def resume_run(
    backend: Backend, transaction: ReportTransaction, options: Mapping[str, Any] | None
) -> None:
    """Resume the report's open run, if it has stopped."""
    update_options(backend, transaction, options)
    transitions.resume(transaction, transaction.report.open_run)


def retry_change(backend: Backend, report_id: str, options: Mapping[str, Any] | None) -> Report:
    with backend.transaction(report_id) as transaction:
        if transaction.report.open_run is None:
            raise InputError(Message("nothing_to_retry"))
        resume_run(backend, transaction, options)
    return transaction.report


def cancel_runs(backend: Backend, report_id: str) -> Report:
    with backend.transaction(report_id, reload_settings=False) as transaction:
        for run in transaction.report.active_runs:
            transitions.stop(transaction, run, None)
    return transaction.report


def cancel_change(backend: Backend, report_id: str) -> Report:
    with backend.transaction(report_id, reload_settings=False) as transaction:
        if run := transaction.report.open_run:
            transitions.stop(transaction, run, None)
    return transaction.report


def is_under_way(report: Report, request: Request) -> bool:
    """Tell whether the open run is working on this very request, so that a repeat adds no work."""
    run = report.open_run
    return run is not None and run.state == "active" and run.request == request


def update_options(
    backend: Backend, transaction: ReportTransaction, options: Mapping[str, Any] | None
) -> None:
    """Take in other options, and settings that were corrected or removed since a failure."""
    report, settings = transaction.report, backend.settings
    at_work = report.open_run and report.open_run.state == "active"
    if at_work and not options:
        return
    # Another frontend may simply lack a variable, so a default is dropped only after a failure.
    earlier = _privacy_defaults(report) if report.error else report.defaults
    defaults = layered(earlier, inputs.defaults(settings))
    chosen = inputs.options(options, settings, backend.any_path, report.options, defaults)
    if not at_work:
        transaction.set(options=chosen, defaults=defaults)
        if transaction.report.chosen != report.chosen:
            transitions.release_running_steps(transaction)
    elif chosen != report.options:
        raise inputs.refusal(Message("options_while_working"), "Call cancel_report first.")


def _privacy_defaults(report: Report) -> dict[str, Any]:
    """Return the defaults that keep a report's text from hosted services.

    They outlast a removed setting, and end only when the user chooses something else.
    """
    names = ["search_api", "search_api_config"] if report.chosen.searches_private_sources else []
    for role in ("planner", "writer"):
        preset = MODEL_PROVIDERS.get(getattr(report.chosen, f"{role}_provider"))
        if preset is None or not preset.needs_key:
            names += [f"{role}_provider", f"{role}_model"]
    return {name: value for name, value in report.defaults.items() if name in names}
