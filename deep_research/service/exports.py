"""Writes a report into its folder in another format, and reads or copies such a file."""

import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from deep_research.core.records import Report
from deep_research.core.settings import Settings
from deep_research.errors import InputError
from deep_research.export.files import read_file
from deep_research.export.folder import Folder
from deep_research.export.formats import render_export
from deep_research.export.options import ExportOptions, SourceDetails
from deep_research.export.sources import Source, number_sources
from deep_research.messages import Message
from deep_research.runs import report_file
from deep_research.service import inputs
from deep_research.service.backend import Backend
from deep_research.service.report_status import publish_file, view_of
from deep_research.service.unsaved_text import refuse_to_leave_out_edits


def export_report(
    backend: Backend,
    report_id: str,
    format: str,
    style: str | None,
    clean: bool,
    template: str | Path | bytes | None,
    layout: str | None,
    to: str,
    author: str,
    organization: str,
) -> Path:
    report = backend.load(report_id)
    if all(section.text is None for section in report.sections):
        raise InputError(Message("nothing_to_export"))
    format = format.strip().lower().lstrip(".").replace("markdown", "md")
    style = (style or "").strip().lower() or None
    options = ExportOptions(
        style,
        clean,
        _template_bytes(backend, template),
        layout=(layout or "").strip().lower() or None,
        to=to.strip(),
        author=author.strip(),
        organization=organization.strip(),
    )
    is_own_file = format == "md" and report.version and not options.name
    refuse_to_leave_out_edits(backend, report, but_for=report.version if is_own_file else None)
    if is_own_file:
        return publish_file(backend, report.id)
    warnings = view_of(report, has_worker=True).warnings
    passages = backend.passages(report)
    if options.style or format == "bib":
        options = replace(
            options,
            source_details=source_details(backend, report, number_sources(report, passages)),
        )
    if format == "html":
        options = replace(options, pictures=backend.pictures(report, passages))
    data = render_export(report, passages, format, warnings, options)
    # Without the report's lock, a deletion meanwhile would leave the folder behind.
    with backend.store.reports.editing(report.id):
        folder = Folder(report_file.folder(backend.settings, report.id).path / options.name)
        return folder.write(report.title, f".{format}", data, report.version)


def copy_export(backend: Backend, report_id: str, file: Path, target: Path) -> Path | None:
    return report_file.folder(backend.settings, inputs.report_id(report_id)).copy_out(file, target)


def export_name(settings: Settings, report_id: str, file: Path) -> str:
    """Return the name by which `read_export` knows a file that was exported."""
    return report_file.folder(settings, inputs.report_id(report_id)).name_of(file)


def read_export(settings: Settings, report_id: str, name: str) -> bytes:
    """Return one of a report's exports. The name is only looked up, and never made into a path."""
    files = report_file.folder(settings, inputs.report_id(report_id)).exports()
    if name not in files:
        raise InputError(Message("export_unknown_file"))
    return read_file(files[name])


def _template_bytes(backend: Backend, template: str | Path | bytes | None) -> bytes | None:
    if isinstance(template, bytes):
        return template
    if not template:
        return None
    return read_file(inputs.file(str(template), backend.settings, backend.any_path))


def source_details(
    backend: Backend, report: Report, cited: Sequence[Source]
) -> dict[str, SourceDetails]:
    """Return each cited source's author and the day on which it was read, by URL."""
    sources = backend.store.sources
    times = sources.read_at(report.id)
    ids = {p.url: p.source_id for source in cited for p in source.passages if p.source_id}
    return {
        url: SourceDetails(
            sources.get(report.id, source_id).author,
            time.strftime("%Y-%m-%d", time.localtime(times[source_id])),
        )
        for url, source_id in ids.items()
    }
