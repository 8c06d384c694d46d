"""Gives a report more to read: addresses, files, and the sources that earlier reports lend."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from deep_research.core.bibliography import Bibliography, merged
from deep_research.core.options import FILES_ENGINE, MAX_SOURCES, layered
from deep_research.core.records import Report
from deep_research.errors import InputError, UnknownReportError
from deep_research.evidence.addresses import page_identity
from deep_research.messages import Message
from deep_research.providers.files.discovery import is_among
from deep_research.runs.refresh_history import current_source_ids
from deep_research.service import inputs
from deep_research.service.backend import Backend
from deep_research.sources import kind_of_source
from deep_research.store import ReportTransaction


@dataclass(frozen=True)
class GivenSources:
    addresses: tuple[str, ...]
    """These are web addresses, and those of the reports that lend."""
    loans: Mapping[str, Mapping[str, str]]
    """For the id of each report that lends, these are the ids of its sources by URL."""
    bibliography: Bibliography
    """This has the names and corrections that the lenders have for those sources."""
    intranet_pages: frozenset[str]
    """The lenders know these pages to be private."""


def check_sources(backend: Backend, report: Report, given: object) -> GivenSources:
    """Check the sources that a caller gives a report, and find what each earlier report lends."""
    addresses = inputs.sources(given, report.chosen, may_borrow=True)
    lenders = replace(report, sources=addresses).lenders
    if report.id in lenders:
        raise InputError(Message("lender_is_borrower"))
    loans = {}
    intranet_pages: set[str] = set()
    bibliography: Bibliography = {}
    for lender_id in lenders:
        lender = _load_lender(backend, lender_id)
        loans[lender_id] = _lent_by(backend, lender)
        bibliography = merged(bibliography, lender.bibliography)
        intranet_pages.update(lender.intranet_pages)
    return GivenSources(addresses, loans, bibliography, frozenset(intranet_pages))


def add_sources(transaction: ReportTransaction, given: GivenSources) -> None:
    """Add the sources for the report's next run to read. It gets its own copy of each lent one."""
    report = transaction.report
    addresses = {page_identity(url): url for url in (*report.sources, *given.addresses)}
    if len(addresses) > MAX_SOURCES:
        raise InputError(Message("sources_not_a_list", most=MAX_SOURCES))
    paths = report.chosen.search_api_config.paths if report.chosen.searches_files else []
    borrows_private = report.borrows_private
    for lender, source_ids in given.loans.items():
        # A file that the report can read for itself is read as it is today.
        wanted = {url: key for url, key in source_ids.items() if not is_among(url, paths)}
        if not transaction.borrow_sources(lender, wanted.values()):
            raise InputError(Message("lender_unknown", id=lender))
        borrows_private |= any(kind_of_source(url).is_private for url in wanted)
    transaction.set(sources=tuple(addresses.values()), borrows_private=borrows_private)
    transaction.set(intranet_pages=tuple(sorted(given.intranet_pages.union(report.intranet_pages))))
    transaction.set(bibliography=merged(given.bibliography, report.bibliography))


def add_files(transaction: ReportTransaction, paths: Sequence[str]) -> None:
    """Have the report search these files and folders too. The caller has checked the paths."""
    if not paths:
        return
    chosen = transaction.report.chosen
    earlier = chosen.search_api_config.paths if chosen.searches_files else []
    options = {
        "search_api": chosen.search_api + ("" if chosen.searches_files else f",{FILES_ENGINE}"),
        "search_api_config": {"paths": list(dict.fromkeys([*earlier, *paths]))},
    }
    together = layered(transaction.report.options, options)
    inputs.check_together(transaction.report.defaults, together)
    transaction.set(options=together)


def _load_lender(backend: Backend, lender_id: str) -> Report:
    try:
        return backend.load(lender_id)
    except UnknownReportError:
        raise InputError(Message("lender_unknown", id=lender_id[:100])) from None


def _lent_by(backend: Backend, lender: Report) -> dict[str, str]:
    """Return the id of each of a report's current readings, by URL."""
    ids = backend.store.sources.latest(lender.id) | current_source_ids(backend.store, lender)
    if not any(ids.values()):
        raise InputError(Message("lender_has_nothing", id=lender.id))
    return {url: source_id for url, source_id in ids.items() if source_id}
