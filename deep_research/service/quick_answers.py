"""Starts the answer to a question that has no report."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from deep_research.core.options import MAX_DESCRIPTION, MAX_TITLE, combine
from deep_research.core.records import Report, Section
from deep_research.core.requests import QuickAnswerRequest
from deep_research.errors import UnknownReportError
from deep_research.evidence.text import one_line, shorten
from deep_research.jobs import transitions
from deep_research.messages import Message
from deep_research.research import budget
from deep_research.service import added_sources, creation, inputs, listing
from deep_research.service.backend import Backend
from deep_research.service.default_options import default_options
from deep_research.service.run_control import resume_run
from deep_research.service.uploads import Upload

REPEAT_SECONDS = 600
"""Within this time, the same question with the same options is taken for a repeated call."""
NUMBER = 0
"""A quick answer has this number among its report's answers. Follow-up questions count from 1."""


def ask_without_report(
    backend: Backend, question: str, search: bool, options: Mapping[str, Any] | None
) -> str:
    """Start the answer, or go on with the one that this call repeats, and return its report's id.

    It always searches something. `search` adds the web to options that name only the user's own sources.
    """
    options = with_the_web(backend, options) if search else options
    report = _build(backend, creation.new_report_id(), creation.ReportSpec(question), options)
    earlier = _repeated(backend, report)
    if earlier is None:
        _start(backend, report)
        return report.id
    with backend.transaction(earlier.id) as transaction:
        if not transaction.report.version:
            resume_run(backend, transaction, None)
    return earlier.id


def answer_once(
    backend: Backend,
    report_id: str,
    spec: creation.ReportSpec,
    options: Mapping[str, Any] | None,
    documents: Sequence[Upload],
) -> None:
    """Start the answer to the spec's topic with a form's uploads, unless the report exists."""

    def create(with_paths: Mapping[str, Any]) -> None:
        report = _build(backend, report_id, replace(spec, sources=None), with_paths)
        _start(backend, report, spec.sources)

    creation.create_once(backend, report_id, options, documents, create)


def with_the_web(backend: Backend, options: Mapping[str, Any] | None) -> Mapping[str, Any]:
    """Return the options with the usual web engines added, unless they name one already."""
    settings = backend.reload_settings()
    given, usual = inputs.options(options, settings, backend.any_path), default_options(settings)
    chosen = combine(usual.model_dump(), given)
    if chosen.web_engines:
        return given
    return given | {"search_api": ",".join([*chosen.engines, *usual.web_engines])}


def is_only_an_answer(report: Report) -> bool:
    """Tell whether the report is a quick answer that has not been changed or followed up."""
    return report.is_quick_answer and len(report.runs) == 1


def _build(
    backend: Backend, report_id: str, spec: creation.ReportSpec, options: Mapping[str, Any] | None
) -> Report:
    question = inputs.text(spec.topic, Message("name_question"), MAX_DESCRIPTION)
    report = creation.build_report(backend, report_id, replace(spec, depth="quick"), options)
    section = Section(1, Message("answer_heading").worded(report.language), question)
    return replace(report, title=shorten(one_line(question), MAX_TITLE), sections=(section,))


def _start(backend: Backend, report: Report, sources: Sequence[str] | None = None) -> None:
    given = added_sources.check_sources(backend, report, sources)
    budget.check(report, planning=False)
    with backend.dispatcher.creating(report) as transaction:
        added_sources.add_sources(transaction, given)
        transitions.begin(transaction, QuickAnswerRequest())


def _repeated(backend: Backend, new: Report) -> Report | None:
    """Return the recent quick answer that was asked for in just the same way, if there is one."""
    for summary in listing.list_reports(backend, None, None, 20):
        if time.time() - summary.created_at.timestamp() > REPEAT_SECONDS:
            break
        try:
            old = backend.load(summary.report_id)
        except UnknownReportError:
            continue
        is_same = (old.topic, old.chosen, old.language) == (new.topic, new.chosen, new.language)
        is_plain = not (old.sources or old.instructions or old.words or old.token_budget)
        # The user may have changed a file since the answer, and be asking again for that reason.
        may_be_stale = old.version and old.chosen.searches_private_sources
        if is_only_an_answer(old) and is_same and is_plain and not may_be_stale:
            return old
    return None
