"""Creates a report from what a caller asks for, with any documents that a form uploads."""

import re
import threading
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from deep_research.core.options import MAX_DESCRIPTION, MAX_TOPIC, MAX_WORDS, MIN_WORDS
from deep_research.core.records import Report
from deep_research.core.requests import PlanRequest
from deep_research.errors import InputError, UnknownReportError
from deep_research.evidence.text import one_line, shorten
from deep_research.export.files import remove_folders
from deep_research.jobs import transitions
from deep_research.messages import Message
from deep_research.providers.catalog import EXTRACTIVE
from deep_research.research import budget
from deep_research.service import added_sources, inputs, uploads
from deep_research.service.backend import Backend

_CREATING = threading.Lock()


@dataclass(frozen=True)
class ReportSpec:
    """A spec holds what a caller asks of a new report, apart from options, before it is checked."""

    topic: str
    language: str | None = None
    depth: str | None = None
    sections: Sequence[Any] | None = None
    token_budget: int | None = None
    sources: Sequence[str] | None = None
    instructions: str | None = None
    words: int | None = None


def new_report_id() -> str:
    return uuid.uuid4().hex[:12]


def create_report(
    backend: Backend, report_id: str, spec: ReportSpec, options: Mapping[str, Any] | None
) -> None:
    """Save a new report, and start its planner unless the spec gives the sections."""
    report = build_report(backend, report_id, replace(spec, sources=None), options)
    given = added_sources.check_sources(backend, report, spec.sources)
    budget.check(report, planning=not spec.sections)
    with backend.dispatcher.creating(report) as transaction:
        added_sources.add_sources(transaction, given)
        if not spec.sections:
            # Chinese is told by its script, and an English prompt pulls a model towards English.
            unsure = inputs.is_auto_language(spec.language) and not report.language.startswith("zh")
            transitions.begin(transaction, PlanRequest(name_language=unsure))


def build_report(
    backend: Backend, report_id: str, spec: ReportSpec, options: Mapping[str, Any] | None
) -> Report:
    """Check what the caller asked for, and return it as a report that is not saved yet."""
    topic = inputs.text(spec.topic, Message("name_topic"), MAX_TOPIC)
    settings = backend.reload_settings()
    report = Report(
        id=report_id,
        created_at=datetime.now(UTC).timestamp(),
        topic=topic,
        title=shorten(one_line(topic), 60),
        language=inputs.language(spec.language, topic),
        date=inputs.today(),
        depth=inputs.depth(spec.depth),
        options=inputs.options(options, settings, backend.any_path),
        defaults=inputs.defaults(settings),
        token_budget=inputs.token_budget(spec.token_budget),
        sections=inputs.sections(spec.sections) if spec.sections else (),
    )
    return with_writer_requirements(report, spec)


def create_once(
    backend: Backend,
    report_id: str,
    options: Mapping[str, Any] | None,
    documents: Sequence[uploads.Upload],
    create: Callable[[Mapping[str, Any]], None],
) -> None:
    """Save the uploads and call `create`, unless the report exists, as after a second click.

    `create` gets the options, with the paths of the saved documents among them.
    """
    # An id names folders, and Windows and macOS would mix up A and a, or refuse CON.
    if not re.fullmatch("[0-9a-f]{12}", report_id):
        raise InputError(Message("bad_report_id"))
    with _CREATING:
        if _exists(backend, report_id):
            return
        try:
            paths = uploads.save(backend.settings, report_id, documents)
            create(inputs.with_documents(options, paths))
        finally:
            if not _exists(backend, report_id):
                folder = uploads.folder(backend.settings, report_id)
                remove_folders([folder], Message("uploads_remain"))
    backend.resume_unfinished()


def with_writer_requirements(report: Report, spec: ReportSpec) -> Report:
    """Add the required sources, the instructions and the length, which only a model can follow."""
    instructions = (spec.instructions or "").strip()
    if instructions:
        instructions = inputs.text(
            instructions, Message("name_report_instructions"), MAX_DESCRIPTION
        )
    if spec.words is not None and not MIN_WORDS <= spec.words <= MAX_WORDS:
        raise InputError(Message("words_out_of_range", least=MIN_WORDS, most=MAX_WORDS))
    if (instructions or spec.words) and report.chosen.writer_provider == EXTRACTIVE:
        raise InputError(Message("instructions_offline"))
    urls = inputs.sources(spec.sources, report.chosen)
    return replace(report, sources=urls, instructions=instructions, words=spec.words)


def _exists(backend: Backend, report_id: str) -> bool:
    try:
        backend.load(report_id)
    except UnknownReportError:
        return False
    return True
