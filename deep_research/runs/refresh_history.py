"""Tells what a report's refreshes found, and so which reading of each source is current."""

from typing import NamedTuple

from deep_research.core.findings import RefreshFindings
from deep_research.core.records import Report, Run
from deep_research.core.requests import RefreshRequest, RewriteRequest
from deep_research.evidence import Document
from deep_research.sources import kind_of_source
from deep_research.store import Store


class Overruling(NamedTuple):
    """This stands in place of a source's last reading: a fuller one, or none if it has gone."""

    source_id: str | None
    since: float


def findings_of(run: Run) -> RefreshFindings:
    return run.findings_as(RefreshFindings)


def refreshes_of(report: Report) -> list[Run]:
    """Return the refreshes that came to their end."""
    return [
        run
        for run in report.runs
        if isinstance(run.request, RefreshRequest) and run.state == "done"
    ]


def refreshes_since(report: Report, earlier: Run) -> list[Run]:
    """Return the refreshes, ended or not, that did some work after the `earlier` run began."""
    return [
        run
        for run in report.runs
        if isinstance(run.request, RefreshRequest)
        and any(
            step.state == "done"
            and (run.id > earlier.id or (step.finished_at or 0) > earlier.created_at)
            for step in report.steps_of(run)
        )
    ]


def gone_sources(report: Report, after_run: int = 0) -> dict[str, str]:
    """Return the titles, by URL, of the sources that later refreshes found gone for good."""
    gone: dict[str, str] = {}
    for found in (findings_of(run) for run in refreshes_of(report) if run.id > after_run):
        gone = {url: title for url, title in gone.items() if url not in found.read}
        gone |= found.gone
    return gone


def overruled(report: Report) -> dict[str, Overruling]:
    """Return the sources that have gone or shrunk to a teaser, even if their refresh then stopped."""
    held: dict[str, Overruling] = {}
    for run in report.runs:
        if isinstance(run.request, RewriteRequest):
            ids = run.request.overruled
        elif isinstance(run.request, RefreshRequest):
            found = findings_of(run)
            held = {url: kept for url, kept in held.items() if url not in found.read}
            ids = found.overruled
        else:
            continue
        held |= {url: Overruling(source_id, run.created_at) for url, source_id in ids.items()}
    return held


def current_source_ids(store: Store, report: Report) -> dict[str, str | None]:
    """Return the id of the current reading at each URL, which is empty if the source has gone.

    An engine's snippet is no reading of its page, so a page that is known only by those is left out.
    """
    ids = store.sources.latest(report.id)
    pages = {
        url: kind.address(Document(url, "", ""))
        for url in ids
        if (kind := kind_of_source(url)).may_show_a_teaser
    }
    read = store.sources.find(report.id, pages.values())
    ids = {url: source_id for url, source_id in ids.items() if url not in pages}
    ids |= {url: read[address] for url, address in pages.items() if address in read}
    read_at = store.sources.read_at(report.id)
    current: dict[str, str | None] = dict(ids)
    for url, (source_id, since) in overruled(report).items():
        is_back = source_id == "" and url in ids and read_at[ids[url]] > since
        if not is_back:
            current[url] = source_id
    return current
