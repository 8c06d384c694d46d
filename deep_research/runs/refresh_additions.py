"""Finds the documents that a finished report was given, so that its refresh is sure to see them."""

from collections.abc import Sequence

from deep_research.core.records import Run, Section
from deep_research.core.requests import RefreshRequest
from deep_research.evidence import Document
from deep_research.providers.files.discovery import is_among
from deep_research.research.gathering.web_sources import keep_files
from deep_research.runs.given_tables import MATCHES
from deep_research.runs.work import Work

MOST_FILES = 20
"""Of a large folder, a section is handed this many files. Its searches find the rest."""


def added_files(work: Work, section: Section, earlier: Sequence[Run]) -> dict[str, str]:
    """Return the ids, by URL, of the files that were given after the `earlier` runs."""
    last = max((run.id for run in earlier if isinstance(run.request, RefreshRequest)), default=0)
    requests = (run.request for run in work.report.runs if run.id > last)
    paths = [path for r in requests if isinstance(r, RefreshRequest) for path in r.paths]
    if not paths:
        return {}
    return dict(work.first_seen("added files", lambda: _best_files(work, section, paths)))


def _best_files(work: Work, section: Section, paths: Sequence[str]) -> list[tuple[str, str]]:
    if not work.can_read_files():
        return []
    library = work.library()
    matches = library.index.search(f"{section.title} {section.description}", MATCHES)
    urls = dict.fromkeys([*(passage.url for passage, _ in matches), *sorted(library.index.sizes())])
    read = map(library.read_again, [url for url in urls if is_among(url, paths)][:MOST_FILES])
    return list(keep_files(work.context, (d for d in read if isinstance(d, Document))).items())
