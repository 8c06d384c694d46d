"""Collects what the dashboard needs to show a completed report beside its tools."""

from dataclasses import dataclass, replace

from deep_research.core.records import Report, SavedPassage
from deep_research.export.html import Pieces, render_answer, render_pieces
from deep_research.export.sources import Source, number_sources
from deep_research.messages import Message
from deep_research.providers.catalog import EXTRACTIVE
from deep_research.runs.warnings import warnings_of
from deep_research.service.activity import sources_of
from deep_research.service.backend import Backend
from deep_research.service.questions import added_answers

LEFT_OUT = {
    *("file_skipped", "files_left_out", "file_partly_read", "files_partly_read", "files_copies"),
    *("pages_unread", "source_unread", "source_partly_read", "source_refused"),
    *("figure_not_seen", "source_gone", "source_unreachable"),
}
"""Warnings with these ids say that a source was not used, or not all of it."""


@dataclass(frozen=True)
class ReportPage:
    pieces: Pieces
    answers: dict[int, str]
    """This maps the number of each finished answer to its HTML."""
    added_answers: dict[int, int]
    """This maps the number of each answer that has become a section to that section's id."""
    cited: list[Source]
    uncited: list[Source]
    """These sources gave a section evidence, but the report does not cite them."""
    left_out: list[Message]
    offline: bool
    """An offline brief is written by no model, so its sections can't be revised."""
    must_search: set[int]
    """The sections with these ids have no evidence, so revising them needs a search."""


@dataclass(frozen=True)
class OpenChange:
    """A change is open while it is under way, or has stopped and can go on."""

    run: int
    kind: str
    section_ids: list[int]
    failed_in: list[str]
    """The work on the sections with these titles failed."""


def report_page(backend: Backend, report: Report) -> ReportPage:
    passages = backend.passages(report)
    pictures = backend.pictures(report, passages)
    cited = number_sources(report, passages)
    references = {source.reference for source in cited}
    gathered = [passages[number] for section in report.sections for number in section.evidence]
    return ReportPage(
        pieces=render_pieces(report, passages, pictures),
        answers=_answers(report, passages, pictures),
        added_answers=added_answers(backend, report),
        cited=cited,
        uncited=[source for source in sources_of(gathered) if source.reference not in references],
        left_out=[warning for warning in warnings_of(report) if warning.id in LEFT_OUT],
        offline=report.chosen.writer_provider == EXTRACTIVE,
        must_search={s.id for s in report.sections if s.research and not s.evidence},
    )


def open_change(report: Report) -> OpenChange | None:
    run = report.open_run
    if not run:
        return None
    failed = {step.section_id for step in report.steps_of(run) if step.state == "failed"}
    titles = [copy.title for copy in run.sections if copy.id in failed]
    return OpenChange(run.id, run.kind, [copy.id for copy in run.sections], titles)


def _answers(
    report: Report, passages: dict[int, SavedPassage], pictures: dict[str, bytes]
) -> dict[int, str]:
    # Each answer gets a negative id, which can't clash with a section's.
    return {
        number: render_answer(report, passages, replace(run.sections[0], id=-number), pictures)
        for number, run in enumerate(report.asked, 1)
        if run.state == "done"
    }
