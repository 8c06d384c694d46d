"""Finds the sources that earlier reports have lent to this one."""

from collections.abc import Iterable
from dataclasses import replace

from deep_research.core.locales import path_text
from deep_research.core.options import FILES_ENGINE, layered
from deep_research.providers.files.discovery import is_among, is_in_place, path_of
from deep_research.runs.work import Work
from deep_research.sources import Readers


def lent_sources(work: Work) -> dict[str, str]:
    """Return the ids of the lent sources, by URL, as the step first saw them.

    One that has been read again since is given in its current reading.
    """
    if not work.report.lenders:
        return {}
    urls = work.first_seen("lent", lambda: sorted(work.store.sources.lent(work.report.id)))
    current = work.source_ids("sources with lent ones")
    return {url: current[url] for url in urls if url in current}


def lent_files(work: Work) -> list[str]:
    """Return the URLs of the lent files that the report's own searches don't reach."""
    own = work.report.chosen.search_api_config.paths if work.report.chosen.searches_files else []
    return [url for url in lent_sources(work) if url.startswith("file:") and not is_among(url, own)]


def readers_for(work: Work, urls: Iterable[str]) -> Readers:
    """Return readers that open those of the files which are still where they were read.

    They are read just as the report's own files are, or an unchanged one could seem to differ.
    """
    paths = [path_text(path) for path in map(path_of, urls) if is_in_place(path)]
    files = {"search_api": FILES_ENGINE, "search_api_config": {"paths": paths}}
    return work.seeing(replace(work.report, options=layered(work.report.options, files))).readers
