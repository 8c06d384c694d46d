"""What a page needs to show a completed report with its tools."""

from dataclasses import dataclass, replace

from deep_research.core.records import Report, SavedPassage
from deep_research.export.html import Pieces, render_answer, render_pieces
from deep_research.export.sources import Source, number_sources
from deep_research.messages import Message
from deep_research.providers.catalog import EXTRACTIVE
from deep_research.runs.warnings import warnings_of
from deep_research.service.activity import sources_of
from deep_research.service.reading import Reading

LEFT_OUT = {
    *("file_skipped", "files_left_out", "file_partly_read", "files_partly_read", "files_copies"),
    *("pages_unread", "source_unread", "source_partly_read", "source_refused"),
    *("source_gone", "source_unreachable"),
}
"""The ids of the warnings about a source that was not used, or not all of it."""


@dataclass(frozen=True)
class Page:
    pieces: Pieces
    answers: dict[int, str]
    """The HTML of each finished answer, by its number."""
    cited: list[Source]
    uncited: list[Source]
    """Those that gave a section evidence which it does not cite."""
    left_out: list[Message]
    offline: bool
    """No model writes it, so it can't be revised or searched for."""
    must_search: set[int]
    """The sections that have no evidence to revise from."""


@dataclass(frozen=True)
class OpenChange:
    """A change that is under way, or that stopped and can go on."""

    run: int
    kind: str
    section_ids: list[int]


class Showing(Reading):
    def page(self, report_id: str, version: int) -> Page:
        report = self._get(report_id, version)
        passages = self._store.reports.passages(report.id)
        cited = number_sources(report, passages)
        urls = {source.url for source in cited}
        gathered = [passages[number] for section in report.sections for number in section.evidence]
        return Page(
            pieces=render_pieces(report, passages),
            answers=_answers(report, passages),
            cited=cited,
            uncited=[source for source in sources_of(gathered) if source.url not in urls],
            left_out=[warning for warning in warnings_of(report) if warning.id in LEFT_OUT],
            offline=report.chosen.writer_provider == EXTRACTIVE,
            must_search={s.id for s in report.sections if s.research and not s.evidence},
        )

    def open_change(self, report_id: str) -> OpenChange | None:
        run = self._get(report_id).open_run
        return OpenChange(run.id, run.kind, [copy.id for copy in run.sections]) if run else None


def _answers(report: Report, passages: dict[int, SavedPassage]) -> dict[int, str]:
    # An id below zero is no section's.
    return {
        number: render_answer(report, passages, replace(run.sections[0], id=-number))
        for number, run in enumerate(report.asked, 1)
        if run.state == "done"
    }
