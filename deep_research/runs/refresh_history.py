"""Tells what a report's finished refreshes found."""

from deep_research.core.findings import RefreshFindings
from deep_research.core.records import Report, Run
from deep_research.core.requests import RefreshRequest


def findings_of(run: Run) -> RefreshFindings:
    return run.findings_as(RefreshFindings)


def refreshes_of(report: Report) -> list[Run]:
    """Return the refreshes that came to their end."""
    return [
        run
        for run in report.runs
        if isinstance(run.request, RefreshRequest) and run.state == "done"
    ]


def gone_sources(report: Report, after_run: int = 0) -> dict[str, str]:
    """Return the titles, by URL, of the sources that later refreshes found gone for good."""
    gone: dict[str, str] = {}
    for found in (findings_of(run) for run in refreshes_of(report) if run.id > after_run):
        gone = {url: title for url, title in gone.items() if url not in found.read}
        gone |= found.gone
    return gone
