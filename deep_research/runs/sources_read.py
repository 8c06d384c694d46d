"""Loads the current reading of every source that a report has read."""

from deep_research.core.findings import RefreshFindings
from deep_research.evidence import Document
from deep_research.runs import schema_1
from deep_research.runs.refresh_history import gone_sources, refreshes_of
from deep_research.runs.work import Work


def all_sources_read(work: Work) -> tuple[list[Document], dict[str, str]]:
    """Return every source that the report has read, and their ids by URL."""
    latest = work.first_seen("sources", lambda: sorted(_sources(work).items()))
    source_ids = dict(latest)
    documents = [work.context.journal.source(source_id) for _, source_id in latest]
    evidence = [work.passages[n] for section in work.report.sections for n in section.evidence]
    documents += schema_1.stand_in_documents(evidence, source_ids)
    return documents, source_ids


def _sources(work: Work) -> dict[str, str]:
    latest, gone = work.store.sources.latest(work.report.id), gone_sources(work.report)
    for run in refreshes_of(work.report)[-1:]:
        latest |= run.findings_as(RefreshFindings).whole
    return {url: source_id for url, source_id in latest.items() if source_id and url not in gone}
