"""Starts a new report that rewrites a completed one."""

from dataclasses import replace
from datetime import UTC, datetime

from deep_research.core.records import Report, Section
from deep_research.core.requests import ReviseRequest, RewriteRequest
from deep_research.errors import InputError, UnknownReportError
from deep_research.messages import Message
from deep_research.providers.catalog import EXTRACTIVE
from deep_research.runs.refresh_history import current_source_ids, overruled
from deep_research.service import inputs
from deep_research.service.backend import Backend
from deep_research.service.creation import ReportSpec, with_writer_requirements
from deep_research.service.run_control import start_run
from deep_research.service.unsaved_text import refuse_to_leave_out_edits


def rewrite_report(
    backend: Backend,
    report_id: str,
    new_id: str,
    instructions: str | None,
    language: str | None,
    words: int | None,
) -> None:
    """Start the new report, which has the original's outline until its planner has made another."""
    backend.reload_settings()
    original = backend.load(report_id)
    if not original.version:
        unfinished = Message("not_completed_to_rewrite", status=original.status.value)
        raise inputs.refusal(unfinished, "Follow get_report's next_step.")
    if EXTRACTIVE in (original.chosen.planner_provider, original.chosen.writer_provider):
        raise InputError(Message("brief_not_rewritable"))
    keeps_language = inputs.is_auto_language(language)
    if keeps_language and not (instructions or "").strip() and words is None:
        raise InputError(Message("rewrite_what"))
    refuse_to_leave_out_edits(backend, original)
    outline = [
        Section(n, s.title, public_brief=s.public_brief) for n, s in enumerate(original.sections, 1)
    ]
    report = Report(
        id=new_id,
        created_at=datetime.now(UTC).timestamp(),
        topic=original.topic,
        title=original.title,
        language=original.language if keeps_language else inputs.language(language, original.topic),
        # Nothing is read again, so the new report knows no more than the original did.
        date=original.date,
        reader=original.reader,
        depth=original.depth,
        borrows_private=original.borrows_private,
        intranet_pages=original.intranet_pages,
        options=original.options,
        defaults=original.defaults,
        token_budget=original.token_budget,
        sections=tuple(outline),
        bibliography=original.bibliography,
    )
    spec = ReportSpec(original.topic, instructions=instructions, words=words)
    report = replace(with_writer_requirements(report, spec), sources=original.sources)
    count = len(original.sections)
    copies = [replace(s, id=place - count) for place, s in enumerate(original.sections)]
    current = current_source_ids(backend.store, original)
    held = {url: current[url] for url in overruled(original)}
    request = RewriteRequest(original.id, keeps_language, _instructions_given(original), held)
    with backend.dispatcher.creating(report) as transaction:
        start_run(backend, transaction, request, copies)
        transaction.copy_evidence(original.id)
        evidence = {number for section in original.sections for number in section.evidence}
        if not evidence <= transaction.passages().keys():  # The original has just been deleted.
            raise UnknownReportError


def _instructions_given(report: Report) -> str:
    """Return all the instructions that shaped the report, and any that it is a rewriting of."""
    given = [report.instructions]
    for run in report.runs:
        if isinstance(run.request, RewriteRequest):
            given.append(run.request.earlier_instructions)
        elif isinstance(run.request, ReviseRequest) and run.state == "done":
            given.append(run.request.instructions)
    return "\n".join(dict.fromkeys(filter(None, given)))
