"""Lists reports, and hands out their text, evidence and exports."""

import time
from dataclasses import replace
from pathlib import Path

from deep_research.core.options import MAX_TOPIC
from deep_research.core.records import Report, SavedPassage, Status
from deep_research.errors import InputError
from deep_research.evidence.text import clean
from deep_research.export.files import read_file
from deep_research.export.folder import Folder
from deep_research.export.formats import render_export
from deep_research.export.html import render_article
from deep_research.export.markdown import render_markdown, section_markdown
from deep_research.export.options import ExportOptions, SourceDetails
from deep_research.export.sources import number_sources
from deep_research.messages import Message
from deep_research.runs import report_file
from deep_research.service import inputs
from deep_research.service.activity import Activity, activity_of
from deep_research.service.describing import summary_of, view_of
from deep_research.service.history import changes_of
from deep_research.service.lookup import find_claims, find_evidence
from deep_research.service.views import Changes, ClaimView, PassageView, ReportSummary, ReportView
from deep_research.service.watching import Watcher, Watching, deadline_in


class Reading(Watching):
    def list_reports(
        self, query: str | None = None, status: str | None = None, limit: int = 20
    ) -> list[ReportSummary]:
        """Newest first. Each word of `query` must be in the title or the topic."""
        inputs.number(limit, "limit", 1)
        if status and status not in list(Status):
            raise InputError(Message("unknown_status", choices=tuple(map(str, Status))))
        words = clean(query or "")[:1000].split()[:20]
        found = self._store.reports.recent(
            words, Status(status) if status else None, min(limit, 10**6)
        )
        return [summary_of(report) for report in found]

    def get_report(
        self,
        report_id: str,
        include_content: bool = False,
        offset: int = 0,
        max_bytes: int = 30_000,
        wait_seconds: float = 0,
        version: int | None = None,
        *,
        watch: Watcher | None = None,
    ) -> ReportView:
        """The report's state, and on request a page of its Markdown, starting `offset` bytes in.

        With `version`, the title, sections and text are that version's.
        """
        inputs.number(offset, "offset", 0)
        inputs.number(max_bytes, "max_bytes", 4)
        report, view = self._wait(inputs.report_id(report_id), deadline_in(wait_seconds), watch)
        if version is not None and inputs.version(report, version) != report.version:
            report = self._at(report, version)
            view = view_of(report, has_worker=True)
        if include_content:
            view.content, view.next_offset = _page(self._markdown(report), offset, max_bytes)
        return view

    def markdown(self, report_id: str, version: int | None = None) -> str:
        """The whole text; of an unfinished report, the sections that are written."""
        return self._markdown(self._get(report_id, version))

    def section_text(self, report_id: str, section_id: int, version: int | None = None) -> str:
        """One section's Markdown without its heading, as `edit_section` takes it back."""
        report = self._get(report_id, version)
        passages = self._store.reports.passages(report.id)
        return section_markdown(report, passages, inputs.section(report, section_id))

    def get_changes(self, report_id: str, since: int | None = None) -> Changes:
        """The versions, and what the latest changed since version `since` or the one before it."""
        report = self._get(report_id)
        earlier = self._at(report, max(report.version - 1, 1) if since is None else since)
        versions = self._store.reports.versions(report.id)[: report.version]
        return changes_of(report, versions, earlier)

    def article(self, report_id: str) -> str:
        """What is written, as an HTML fragment without the title."""
        report = self._get(report_id)
        return render_article(report, self._store.reports.passages(report.id), title=False)

    def activity(self, report_id: str) -> Activity:
        """When each step ran, and each section's queries and sources so far."""
        report = self._get(report_id)
        saved = self._store.reports.passages(report.id)
        passages = {s.id: [saved[number] for number in s.evidence] for s in report.sections}
        return activity_of(report, passages, time.time() if self.workers() else None)

    def get_evidence(
        self, report_id: str, citation: int | None = None, query: str | None = None
    ) -> list[PassageView]:
        """The passages behind source number `citation`, or the saved ones best matching `query`."""
        report = self._get(report_id)
        query = clean(query or "").strip()[:MAX_TOPIC]
        return find_evidence(report, self._store.reports.passages(report.id), citation, query)

    def get_claims(
        self, report_id: str, verdict: str | None = None, *, language: str = "en"
    ) -> list[ClaimView]:
        """The report's sentences with their verdicts and reasons, or only those of one verdict.

        `language` is that of the reasons that code gives. The checker's own stay as it wrote them.
        """
        report = self._get(report_id)
        return find_claims(report, self._store.reports.passages(report.id), verdict, language)

    def export_report(
        self,
        report_id: str,
        format: str,
        style: str | None = None,
        clean: bool = False,
        template: str | Path | bytes | None = None,
    ) -> Path:
        """Write the report, or as much as is written, into its folder in another format.

        `style` is that of the references, and `template` a Word file whose looks to take. A `clean`
        copy has no tally, notes on method or quotations.
        """
        report = self._get(report_id)
        if all(section.text is None for section in report.sections):
            raise InputError(Message("nothing_to_export"))
        format = format.strip().lower().lstrip(".").replace("markdown", "md")
        if not isinstance(template, bytes):
            file = template and inputs.file(str(template), self.settings, self._any_path)
            template = read_file(file) if file else None
        copy = ExportOptions((style or "").strip().lower() or None, clean, template)
        if format == "md" and report.version and not copy.name:
            return self._publish(report.id)  # The report's own file, which may be edited.
        warnings = view_of(report, has_worker=True).warnings
        passages = self._store.reports.passages(report.id)
        if copy.style or format == "bib":
            copy = replace(copy, imprints=self._imprints(report, passages))
        data = render_export(report, passages, format, warnings, copy)
        # Under the report's lock, or a deletion meanwhile would leave the folder behind.
        with self._store.reports.editing(report.id):
            folder = Folder(report_file.folder(self.settings, report.id).path / copy.name)
            return folder.write(report.title, f".{format}", data, report.version)

    def copy_export(self, report_id: str, file: Path, target: Path) -> Path | None:
        """Copy an export to `target`. If a file of the user's was there, say where it now is."""
        return report_file.folder(self.settings, inputs.report_id(report_id)).copy_out(file, target)

    def _imprints(
        self, report: Report, passages: dict[int, SavedPassage]
    ) -> dict[str, SourceDetails]:
        sources, cited = self._store.sources, number_sources(report, passages)
        times = sources.read_at(report.id)
        ids = {p.url: p.source_id for source in cited for p in source.passages if p.source_id}
        return {
            url: SourceDetails(
                sources.get(report.id, key).author,
                time.strftime("%Y-%m-%d", time.localtime(times[key])),
            )
            for url, key in ids.items()
        }

    def _markdown(self, report: Report) -> str:
        return render_markdown(report, self._store.reports.passages(report.id))


def _page(text: str, offset: int, max_bytes: int) -> tuple[str, int | None]:
    """At most `max_bytes` of UTF-8, never cut inside a character, and where the rest starts."""
    data = text.encode()
    if offset > len(data):
        raise InputError(Message("offset_past_end", end=len(data)))
    while offset < len(data) and data[offset] & 0xC0 == 0x80:
        offset -= 1
    page = data[offset : offset + max_bytes].decode(errors="ignore")
    end = offset + len(page.encode())
    return page, end if end < len(data) else None
