"""Finds the tables in the files and addresses that the user gave."""

from collections.abc import Iterable, Mapping, Sequence

from deep_research.core.records import SavedPassage
from deep_research.evidence import Document
from deep_research.evidence.addresses import page_identity
from deep_research.evidence.tables import tables_of
from deep_research.providers.files.search import LocalSearch
from deep_research.research.gathering.web_sources import keep_files
from deep_research.research.tables_at_hand import TablesAtHand, is_main_table, is_spreadsheet
from deep_research.runs.lent_sources import lent_sources
from deep_research.runs.work import Work
from deep_research.sources import kind_of_source

MOST_FILES = 12
"""This many spreadsheets are opened, and as many other files. A search finds the rest's tables."""
MATCHES = 200


def files_with_tables(
    work: Work, aim: str, known: Mapping[str, str] | None = None
) -> dict[str, str]:
    """Store the user's files that have tables, and return their ids as sources, by URL.

    Of many files, those that match the `aim` are taken. A `known` reading is not read again.
    The files that earlier reports have lent are among them.
    """
    return _lent_with_tables(work) | _own_with_tables(work, aim, known)


def _lent_with_tables(work: Work) -> dict[str, str]:
    if not work.report.borrows_private:
        return {}
    lent = lent_sources(work)
    private = [url for url in lent if kind_of_source(url).is_private]
    source = work.context.journal.source
    return {url: lent[url] for url in _to_open(private) if _has_main_table(source(lent[url]))}


def _own_with_tables(work: Work, aim: str, known: Mapping[str, str] | None) -> dict[str, str]:
    if not work.report.chosen.searches_files:
        return {}

    def look() -> list[tuple[str, str]]:
        if not work.can_read_files():
            return []
        library = work.library()
        read = map(library.read_again, _likeliest(library, aim))
        documents = [d for d in read if isinstance(d, Document) and _has_main_table(d)]
        ids = dict(known or {})
        ids |= keep_files(work.context, (d for d in documents if d.url not in ids))
        return [(document.url, ids[document.url]) for document in documents]

    return dict(work.first_seen("files with tables", look))


def tables_for_writing(work: Work, aim: str, passages: Iterable[SavedPassage]) -> TablesAtHand:
    """Return the tables of the user's files and addresses, and those behind the passages.

    They may be private, so they are only for a conversation that writes no web query.
    """
    report, tables = work.report, TablesAtHand(work.context)
    if report.chosen.searches_files or report.sources:
        current = work.source_ids("sources before queries")
        given = set(map(page_identity, report.sources))
        tables.offer_given(files_with_tables(work, aim, current).values())
        tables.offer_given(key for url, key in current.items() if page_identity(url) in given)
    tables.offer_behind(passages)
    return tables


def _likeliest(library: LocalSearch, aim: str) -> list[str]:
    """Return the URLs of the files to open, spreadsheets first."""
    urls = sorted(library.index.sizes())
    if len(urls) > MOST_FILES:
        matching = [passage.url for passage, _ in library.index.search(aim, MATCHES)]
        urls = list(dict.fromkeys([*matching, *filter(is_spreadsheet, urls)]))
    return _to_open(urls)


def _to_open(urls: Sequence[str]) -> list[str]:
    spreadsheets = [url for url in urls if is_spreadsheet(url)]
    others = [url for url in urls if not is_spreadsheet(url)]
    # In the order of their names, a table has the same name in most of a report's conversations.
    return [*sorted(spreadsheets[:MOST_FILES]), *sorted(others[:MOST_FILES])]


def _has_main_table(document: Document) -> bool:
    return any(is_main_table(table, document) for table in tables_of(document))
