"""Builds the view of a report: its status, progress, warnings and next step."""

import time
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from deep_research.core.findings import RefreshFindings
from deep_research.core.locales import path_text
from deep_research.core.records import ACTIVE, Claim, Report, Run, Section, Status, Step
from deep_research.core.requests import RewriteRequest
from deep_research.errors import StorageError
from deep_research.evidence.addresses import tidy_url
from deep_research.export.sources import number_sources
from deep_research.export.titles import has_figure_in_a_title, title_claims
from deep_research.jobs import launcher
from deep_research.messages import Message
from deep_research.runs import report_file
from deep_research.runs.refresh_history import refreshes_of
from deep_research.runs.warnings import warnings_of
from deep_research.service.backend import Backend
from deep_research.service.estimate import estimate
from deep_research.service.stages import stage_of
from deep_research.service.unsaved_text import set_aside_dropped_edits
from deep_research.service.views import (
    Citations,
    Gap,
    Progress,
    ReportView,
    SectionStatus,
    SectionView,
)

MOST_WARNINGS = 40


def time_of(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC).replace(microsecond=0)


def current_view(backend: Backend, report: Report) -> ReportView:
    """Return the report's view, after starting a missing worker and writing a missing file."""
    settings = backend.settings
    has_worker = not report.active_runs or bool(backend.workers())
    if not has_worker:
        launcher.ensure_worker(settings, backend.store)
    path = None
    notices = []
    if report.status in ACTIVE and (problem := settings.space_warning()):
        # A worker on a full disk can't even save why it is stuck.
        notices.append(problem)
    if report.status == Status.COMPLETED:
        try:
            path = report_file.current(settings, report) or publish_file(backend, report.id)
            for file in report_file.edited(settings, report):
                notices.append(Message("file_edited", path=path_text(file.path), report=report.id))
        except StorageError as error:
            notices.append(error.message)
    try:
        notices += set_aside_dropped_edits(backend, report)
    except StorageError as error:
        notices.append(error.message)
    view = view_of(report, has_worker or settings.autostart_worker, notices)
    view.citations = tally_with_titles(backend, report)
    view.output_path = str(path) if path else None
    if report.status in (Status.DRAFT, Status.CONFIRMED):
        view.at_most = estimate(report, settings, _fetched_scans(backend, report))
    return view


def _fetched_scans(backend: Backend, report: Report) -> int:
    """Count the scans at the user's addresses. One that no outline has fetched may be a picture."""
    sources = backend.store.sources
    fetched = sources.latest(report.id) if report.addresses else {}
    ids = (fetched.get(tidy_url(url)) for url in report.addresses)
    return sum(len(sources.get(report.id, key).scans) if key else 1 for key in ids)


def publish_file(backend: Backend, report_id: str) -> Path:
    """Return the Markdown file of the report's latest version, and write it if it is missing."""
    with backend.store.reports.editing(report_id) as transaction:
        return report_file.publish(backend.settings, transaction)


def view_of(report: Report, has_worker: bool, notices: Sequence[Message] = ()) -> ReportView:
    """Return the view that the rows give. `notices` adds warnings about this machine."""
    sections = [
        SectionView(
            id=s.id,
            title=s.title,
            description=s.description,
            research=s.research,
            public_brief=s.public_brief,
            status=_section_status(report, s),
        )
        for s in report.sections
    ]
    written = sum(section.text is not None for section in report.sections)
    warnings = [*notices, *waits(report, report.open_run), *warnings_of(report)]
    view = ReportView(
        report_id=report.id,
        status=report.status,
        topic=report.topic,
        title=report.title,
        reader=report.reader,
        language=report.language,
        questions=list(report.questions),
        next_step=_next_step(report, has_worker),
        version=report.version,
        stage=stage_of(report),
        rewritten_from=original_of(report),
        warnings=[],
        error=None,
        unfinished_change=report.status == Status.COMPLETED and report.open_run is not None,
        sections=sections,
        progress=Progress(completed=written, total=len(sections)),
        usage=report.usage,
        citations=tally(report.sections),
        gaps=[Gap(section_id=s.id, question=gap) for s in report.sections for gap in s.gaps],
        suggested_sections=_suggestions(report),
    )
    return view.with_messages(_shortened(warnings), report.error)


def original_of(report: Report) -> str | None:
    """Return the id of the report that this one is a rewriting of, which may have been deleted."""
    first = report.runs[0].request if report.runs else None
    return first.original_id if isinstance(first, RewriteRequest) else None


def tally_with_titles(backend: Backend, report: Report) -> Citations:
    """Count the report's claims by verdict, with those of its flagged titles."""
    # The status is asked for often, so this is done once, and passages are loaded only if needed.
    checked = backend.checked_titles
    if not checked or checked[0] != report:
        titles = {}
        if has_figure_in_a_title(report):
            titles = title_claims(report, number_sources(report, backend.passages(report)))
        checked = backend.checked_titles = (report, list(titles.values()))
    return tally(report.sections, checked[1])


def tally(sections: Sequence[Section], titles: Sequence[Claim] = ()) -> Citations:
    """Count the claims of the sections and titles by verdict."""
    claims = [*titles, *(claim for section in sections for claim in section.claims)]
    verdicts = Counter[str](claim.verdict for claim in claims)
    verdicts["calculated"] = sum(claim.calculated for claim in claims)
    return Citations.model_validate(verdicts)


def waits(report: Report, run: Run | None) -> list[Message]:
    """Return a warning that says why the run is waiting to retry, or none if it is not."""
    steps = report.steps_of(run) if run and run.state == "active" else []
    first = min(filter(_is_waiting, steps), key=lambda step: step.due, default=None)
    if first is None or first.error is None:
        return []
    due = min(first.due, time.time() + first.delay)
    return [Message("step_waiting", time=time_of(due).astimezone(), cause=first.error)]


def _suggestions(report: Report) -> list[str]:
    """Return the suggested titles that no section has yet, each once."""
    present = {section.title.casefold() for section in report.sections} | {""}
    titles = {section.suggestion.casefold(): section.suggestion for section in report.sections}
    return [title for key, title in titles.items() if key not in present]


def _is_waiting(step: Step) -> bool:
    return step.state == "ready" and step.error is not None


def _section_status(report: Report, section: Section) -> SectionStatus:
    steps = report.steps_of(report.open_run) if report.open_run else []
    steps = [step for step in steps if step.section_id == section.id]
    if report.status in ACTIVE:
        for step in steps:
            if _is_waiting(step):
                return "waiting"
            if step.kind == "check" and step.state != "done":
                return "checking"
            if step.state == "running":
                return "researching" if step.kind == "gather" else "writing"
    if section.text is not None:
        return "completed"
    if any(step.state == "failed" for step in steps):
        return "failed"
    return "researched" if any(step.state == "done" for step in steps) else "pending"


def _shortened(warnings: list[Message]) -> list[Message]:
    more = len(warnings) - MOST_WARNINGS
    if more > 1:
        return [*warnings[:MOST_WARNINGS], Message("more_warnings", count=more)]
    return warnings


def _ended_with_refresh(report: Report) -> bool:
    refreshes = refreshes_of(report)
    return bool(refreshes) and refreshes[-1] == report.runs[-1]


def _next_step(report: Report, has_worker: bool) -> str:
    """Tell the calling model what to do now."""
    if report.status in ACTIVE:
        if not has_worker:
            return (
                "No worker is running. Start one with `deep-research worker` (in a checkout, "
                "`huey_consumer worker.huey`), then call get_report with wait_seconds=45."
            )
        return " ".join(
            [
                *map(str, waits(report, report.open_run)),
                "Call get_report with wait_seconds=45 until it is ready.",
            ]
        )
    if report.status == Status.DRAFT:
        return (
            "Show the user the outline, any questions and at_most. Call update_report_outline with "
            "their changes, and with confirm=true once they agree."
        )
    if report.status == Status.CONFIRMED:
        return "Call generate_report to start the research."
    first = "Fix what `error` names, then call" if report.error else "To go on, call"
    if report.status == Status.COMPLETED and report.open_run:
        return (
            f"The report is as it was before the last change. {first} "
            "retry_change; or call get_report with include_content=true to read it."
        )
    if report.status == Status.COMPLETED and _ended_with_refresh(report):
        if report.runs[-1].findings_as(RefreshFindings).changed:
            return (
                "The refresh changed the report. Call get_changes, and tell the user what is new."
            )
        if report.runs[-1].findings_as(RefreshFindings).unreachable:
            return (
                "The refresh could not read the cited sources that the warnings name, so the "
                "report may be out of date. Tell the user so, and offer to refresh it again later."
            )
        return "The refresh found nothing to change. Tell the user so, and pass on any warnings."
    if report.status == Status.COMPLETED:
        return (
            "If you have not read it, call get_report with include_content=true, following "
            "next_offset. get_evidence lists any unsupported claims, and edit_section mends them. "
            "Pass on any warnings, gaps and suggested sections."
        )
    if not report.sections:
        return f'{first} update_report_outline with feedback (even "try again") or with sections.'
    return (
        f"{first} generate_report. It resumes, and pays for nothing that is already saved. "
        "Its options can name another model or engine."
    )
