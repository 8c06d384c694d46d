"""Changes a completed report. Each change is a run, and adds a version if it ends well."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePath

from deep_research.core.locales import path_text
from deep_research.core.options import MAX_SECTIONS, MAX_TEXT, MAX_TITLE, MAX_TOPIC
from deep_research.core.records import Report, Section, Status
from deep_research.core.requests import (
    AddRequest,
    EditRequest,
    RefreshRequest,
    RestoreRequest,
    ReviseRequest,
)
from deep_research.errors import InputError
from deep_research.evidence.text import one_line
from deep_research.export.markdown import section_markdown
from deep_research.export.numbering import agreement
from deep_research.export.sources import number_sources
from deep_research.jobs import transitions
from deep_research.messages import Message
from deep_research.providers.catalog import EXTRACTIVE
from deep_research.research.gathering.privacy import is_private, typed_part
from deep_research.service import added_sources, inputs, uploads
from deep_research.service.backend import Backend
from deep_research.service.run_control import is_under_way, start_run
from deep_research.store import ReportTransaction

RECENT_VERSIONS = 10
"""A text that does not say whose numbers it cites is compared with this many versions."""


def revise_section(
    backend: Backend, report_id: str, section_id: int, instructions: str, search_again: bool
) -> Report:
    instructions = inputs.text(instructions, Message("name_request"), MAX_TOPIC)
    with backend.transaction(report_id) as transaction:
        # An address in a gap is a model's, and may carry private words to a site.
        private = is_private(transaction.report, transaction.passages().values())
        typed = typed_part(transaction.report, instructions) if private else instructions
        request = ReviseRequest(section_id, instructions, search_again, inputs.addresses_in(typed))
        if not is_under_way(transaction.report, request):
            section = _revisable_section(transaction.report, request)
            start_run(backend, transaction, request, [section])
    return transaction.report


def edit_section(
    backend: Backend,
    report_id: str,
    section_id: int,
    text: str | None,
    title: str | None,
    remove: bool,
    version: int | None,
    cites: int | None,
) -> Report:
    rewrites = text is not None or title is not None
    if remove == rewrites:  # The caller must ask for exactly one of the two.
        raise InputError(Message("edit_what"))
    if text is not None:
        text = inputs.markdown(text, MAX_TEXT)
    if title is not None:
        title = one_line(inputs.text(title, Message("name_title"), MAX_TITLE))
    with backend.transaction(report_id) as transaction:
        report = transaction.report
        if version not in (None, report.version):
            stale = Message("version_stale", version=version or 0, latest=report.version)
            raise inputs.refusal(stale, "Call get_report with include_content=true.")
        section = _section(report, section_id)
        notes = []
        if text is not None and version is None and cites is None:
            cites = _version_cited(transaction, section_id, text)
            if cites != report.version:
                notes.append(Message("edit_has_earlier_numbers", version=cites))
        cites = report.version if cites is None else inputs.version(report, cites)
        # Text that comes back unchanged is an edit only if it has claims left to check.
        unchecked = any(claim.verdict == "unchecked" for claim in section.claims)
        is_same = text == section_markdown(report, transaction.passages(), section)
        if is_same and not unchecked and cites == report.version:
            text = None
        order = [s.id for s in report.sections if not (remove and s is section)]
        edited = replace(section, title=title or section.title)
        texts = {} if text is None else {section.id: text}
        titles = {} if edited == section else {section.id: edited.title}
        request = EditRequest(report.title, order, cites, texts, titles, notes=tuple(notes))
        if not is_under_way(report, request):
            require_completed(report)
            if not order:
                raise InputError(Message("last_section"))
            if remove or texts or titles:
                start_run(backend, transaction, request, [] if remove else [edited])
    return transaction.report


def _version_cited(transaction: ReportTransaction, section_id: int, text: str) -> int:
    """Return the latest of the versions whose citation numbers the text agrees with best."""
    latest, passages = transaction.report.version, transaction.passages()

    def agreeing(version: int) -> int:
        report = transaction.at_version(version)
        own = (section for section in report.sections if section.id == section_id)
        return sum(agreement(text, section_markdown(report, passages, s)) for s in own)

    def urls(version: int) -> list[str]:
        return [s.url for s in number_sources(transaction.at_version(version), passages)]

    best = max(range(latest, 0, -1)[:RECENT_VERSIONS], key=agreeing, default=latest)
    # If sources have only been added since, the latest numbers include the earlier ones.
    return latest if best == latest or urls(latest)[: len(urls(best))] == urls(best) else best


def add_section(
    backend: Backend,
    report_id: str,
    title: str,
    description: str | None,
    after: int | None,
    research: bool,
) -> Report:
    [new] = inputs.sections([{"title": title, "description": description, "research": research}])
    request = AddRequest(new.title, after, new.description, new.research)
    with backend.transaction(report_id) as transaction:
        if not is_under_way(transaction.report, request):
            start_adding(backend, transaction, request, new)
    return transaction.report


def start_adding(
    backend: Backend, transaction: ReportTransaction, request: AddRequest, new: Section
) -> None:
    """Start the run that adds a section, which gets an id that no version has used."""
    require_completed(transaction.report)
    if request.after:
        _section(transaction.report, request.after)  # This refuses an unknown id.
    if len(transaction.report.sections) >= MAX_SECTIONS:
        raise InputError(Message("report_full", most=MAX_SECTIONS))
    start_run(backend, transaction, request, [replace(new, id=transaction.unused_section_id())])


def research_gap(backend: Backend, report_id: str, section_id: int, question: str) -> Report:
    """Revise the section with a search for the question, or add a section if it can't be revised."""
    report = backend.load(report_id)
    if _section(report, section_id).research and report.chosen.writer_provider != EXTRACTIVE:
        instructions = Message("gap_request", question=question).worded(report.language)
        return revise_section(backend, report_id, section_id, instructions, search_again=True)
    title = question[:MAX_TITLE]
    return add_section(backend, report_id, title, question, after=section_id, research=True)


def restore_version(backend: Backend, report_id: str, version: int) -> Report:
    request = RestoreRequest(version)
    with backend.transaction(report_id) as transaction:
        if not is_under_way(transaction.report, request):
            require_completed(transaction.report)
            inputs.version(transaction.report, version)
            transitions.begin(transaction, request)
    return transaction.report


def refresh_report(
    backend: Backend,
    report_id: str,
    paths: Sequence[str] | None,
    sources: Sequence[str] | None,
    documents: Sequence[uploads.Upload],
) -> Report:
    settings, report = backend.reload_settings(), backend.load(report_id)
    given = added_sources.check_sources(backend, report, sources)
    listed = [paths] if isinstance(paths, str | PurePath) else paths or ()
    allowed = [inputs.document_path(str(path), settings, backend.any_path) for path in listed]
    earlier = report.chosen.search_api_config.paths
    allowed, replacements = uploads.split_replacements(settings, allowed, earlier)
    files = uploads.destinations(settings, report.id, [*replacements, *documents], earlier)
    request = RefreshRequest(
        inputs.today(),
        [*allowed, *map(path_text, files)],
        list(given.addresses),
        [hashlib.sha256(data).hexdigest() for data in files.values()],
    )
    with backend.transaction(report_id) as transaction:
        if not is_under_way(transaction.report, request):
            require_completed(transaction.report)
            # A new run sets a stopped edit aside, with a warning. A refresh may run while nobody
            # is watching, so it must not do that.
            stopped = transaction.report.open_run
            if stopped and isinstance(stopped.request, EditRequest) and stopped.request.texts:
                raise inputs.refusal(Message("refresh_after_edit"), "Call retry_change.")
            added_sources.add_files(transaction, request.paths)
            added_sources.add_sources(transaction, given)
            start_run(backend, transaction, request, transaction.report.sections)
            # This comes last, so that a refresh that is refused replaces nothing.
            uploads.write(files)
    return transaction.report


def require_completed(report: Report) -> None:
    """Refuse a report that has no version yet, or that another change is working on."""
    if not report.version:
        unfinished = Message("not_completed", status=report.status.value)
        raise inputs.refusal(unfinished, "Follow get_report's next_step.")
    if report.status != Status.COMPLETED:
        raise inputs.refusal(
            Message("change_under_way"), "Call get_report with wait_seconds=45, or cancel_report."
        )


def _section(report: Report, section_id: int) -> Section:
    if not report.version:
        require_completed(report)
    return inputs.section(report, section_id)


def _revisable_section(report: Report, request: ReviseRequest) -> Section:
    require_completed(report)
    section = _section(report, request.section_id)
    if report.chosen.writer_provider == EXTRACTIVE:
        raise InputError(Message("brief_not_revisable"))
    if request.search_again and not section.research:
        raise inputs.refusal(Message("revise_without_search"), "Leave out search_again.")
    if section.research and not (section.evidence or request.search_again or request.addresses):
        raise inputs.refusal(Message("revise_with_search"), "Send search_again=true.")
    return section
