"""Lists the reports that match a search."""

from deep_research.core.records import Report, Status
from deep_research.errors import InputError
from deep_research.messages import Message
from deep_research.service import inputs, title_search
from deep_research.service.backend import Backend
from deep_research.service.report_status import time_of
from deep_research.service.views import ReportSummary


def list_reports(
    backend: Backend, query: str | None, status: str | None, limit: int
) -> list[ReportSummary]:
    inputs.number(limit, "limit", 1)
    if status and status not in list(Status):
        raise InputError(Message("unknown_status", choices=tuple(map(str, Status))))
    found = backend.store.reports.recent(
        title_search.matcher(query or ""), Status(status) if status else None, min(limit, 10**6)
    )
    originals = backend.store.reports.originals([report.id for report in found])
    return [_summary(report, originals.get(report.id)) for report in found]


def _summary(report: Report, original_id: str | None) -> ReportSummary:
    return ReportSummary(
        report_id=report.id,
        status=report.status,
        title=report.title,
        topic=report.topic[:200],
        language=report.language,
        created_at=time_of(report.created_at),
        rewritten_from=original_id,
    )
