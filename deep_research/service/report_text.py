"""Hands out a report's text: whole, by section, or a page at a time with its status."""

from deep_research.core.records import Report
from deep_research.errors import InputError
from deep_research.export.html import render_article
from deep_research.export.markdown import render_markdown, section_markdown
from deep_research.messages import Message
from deep_research.service import inputs
from deep_research.service.backend import Backend
from deep_research.service.report_status import tally_with_titles, view_of
from deep_research.service.views import ReportView
from deep_research.service.waiting import Watcher, deadline_in, wait_while_busy


def get_report(
    backend: Backend,
    report_id: str,
    include_content: bool,
    offset: int,
    max_bytes: int,
    wait_seconds: float,
    version: int | None,
    watch: Watcher | None,
) -> ReportView:
    """Wait for the report if asked to, and return its view with or without a page of its text."""
    inputs.number(offset, "offset", 0)
    inputs.number(max_bytes, "max_bytes", 4)
    report_id = inputs.report_id(report_id)
    report, view = wait_while_busy(backend, report_id, deadline_in(wait_seconds), watch)
    if version is not None and inputs.version(report, version) != report.version:
        report = backend.at_version(report, version)
        view = view_of(report, has_worker=True)
        view.citations = tally_with_titles(backend, report)
    if include_content:
        view.content, view.next_offset = _page(markdown(backend, report), offset, max_bytes)
    return view


def markdown(backend: Backend, report: Report) -> str:
    return render_markdown(report, backend.passages(report))


def section_text(backend: Backend, report: Report, section_id: int) -> str:
    return section_markdown(report, backend.passages(report), inputs.section(report, section_id))


def article(backend: Backend, report: Report) -> str:
    return render_article(report, backend.passages(report), title=False)


def _page(text: str, offset: int, max_bytes: int) -> tuple[str, int | None]:
    """Return at most `max_bytes` of UTF-8, in whole characters, and where the rest starts."""
    data = text.encode()
    if offset > len(data):
        raise InputError(Message("offset_past_end", end=len(data)))
    # Move back from a continuation byte to the first byte of its character.
    while offset < len(data) and data[offset] & 0xC0 == 0x80:
        offset -= 1
    page = data[offset : offset + max_bytes].decode(errors="ignore")
    end = offset + len(page.encode())
    return page, end if end < len(data) else None
