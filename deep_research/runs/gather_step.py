"""The step that gathers one section's evidence, for whichever run wants that."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from deep_research.core.records import SavedPassage, Section
from deep_research.evidence.saved_passages import SavedPassageIndex
from deep_research.messages import Message
from deep_research.providers.interfaces import Engines
from deep_research.research import extractive
from deep_research.research.context import Context
from deep_research.research.gathering import privacy
from deep_research.research.gathering.conversation import Gathered, Researcher
from deep_research.research.gathering.engine_queries import EngineQueries
from deep_research.research.gathering.passage_search import PassageSearch
from deep_research.research.gathering.web_sources import WebSources, keep_files, note_intranet_pages
from deep_research.research.parallel import COMPUTING, each
from deep_research.research.passage_ranking import CANDIDATES, as_saved, best_passages
from deep_research.runs.given_tables import files_with_tables
from deep_research.runs.lent_sources import lent_sources
from deep_research.runs.run_kind import Checkpoint
from deep_research.runs.work import Work
from deep_research.store import ReportTransaction

OpenSearch = Callable[[Context, EngineQueries, Section, bool], PassageSearch]
"""This opens a researcher's search for a section. The last argument says if it may read pages."""


def gather_step(work: Work, section: Section, aim: str = "", searches: bool = True) -> Checkpoint:
    """`aim` is what the user wants found. Without `searches`, only the given addresses are read."""

    def open_search(
        context: Context, queries: EngineQueries, wanted: Section, reads_pages: bool
    ) -> PassageSearch:
        web_sources = WebSources(context, work.readers.pages) if reads_pages else None
        if web_sources and searches:
            web_sources.add_known(work.first_seen("at hand", lambda: _at_hand(work, wanted)))
        return PassageSearch(context, queries, web_sources)

    if work.offline:
        gathered = Gathered(quote_files(work, section))
    else:
        lent = lent_sources(work) if searches else {}
        gathered = research(work, section, open_search, lent, aim, searches)
    # An earlier reading may have the same text under another id.
    known = {work.passages[number].text for number in section.evidence}
    found = [passage for passage in gathered.passages if passage.text not in known]
    if searches:
        section = replace(section, gaps=gathered.gaps, suggestion=gathered.suggestion)

    def checkpoint(transaction: ReportTransaction) -> None:
        transaction.add_passages(found)
        transaction.save_section(work.with_evidence(section, found))

    return checkpoint


def quote_files(work: Work, section: Section) -> list[SavedPassage]:
    """Choose the passages for a section of an offline brief."""
    library = work.library()
    chosen = extractive.gather_brief(work.report.topic, section, library.index)
    documents = library.documents_of(chosen)
    saved = as_saved(chosen, keep_files(work.context, documents))
    return extractive.with_profiles(work.context, saved, documents)


def research(
    work: Work,
    section: Section,
    open_search: OpenSearch,
    stored: Mapping[str, str],
    aim: str = "",
    searches: bool = True,
    with_files: bool = True,
) -> Gathered:
    """Research the section: in two conversations, if one could carry private words to the web.

    It also looks in the `stored` sources, whose ids are given by URL.
    """
    note_intranet_pages(work.context, work.readers.pages, work.report.addresses)
    report = work.report
    private = {url: key for url, key in stored.items() if privacy.is_private_source(report, url)}
    only_intranet = not (report.borrows_private or report.chosen.searches_private_sources)
    pages = {url: key for url, key in stored.items() if url not in private}
    wanted = replace(section, description=f"{aim} {section.description}".strip())
    engines = work.engines if searches else Engines(())
    engines = engines if with_files else engines.without_files
    uses_web = searches and bool(report.chosen.web_engines)
    languages = work.languages() if searches and with_files else []
    files = (
        files_with_tables(work, f"{wanted.title} {wanted.description}")
        if searches and with_files
        else {}
    )
    if uses_web:
        work.expect_pages()
    is_private = bool(private) or privacy.is_private(report, work.passages.values())
    is_split = uses_web and is_private
    # An earlier release may have begun this step, with other prompts than today's. This is noted
    # for a split too, or its private queries would go to the web once the files were taken away.
    sent = work.first_seen("sent before", lambda: [] if is_split else list(work.step.queries))
    if not is_split:
        search = open_search(work.context, EngineQueries(work.context, engines), wanted, True)
        search.follows_links, search.follows_intranet_links = not is_private, only_intranet
        search.add_stored(stored)
        search.tables.offer_given(files.values())
        return Researcher(work.writer, search, wanted, languages).gather(sent)

    unsearched = _without_web_search(report.sections)
    if not aim and section.id in (other.id for other in unsearched):
        titles = tuple(other.title for other in unsearched)
        work.context.warn(Message("sections_without_web_search", titles=titles))
        # This researcher sees private words, so nothing that it asks for may reach the web.
        queries = EngineQueries(work.context, engines.private, can_do_without=True)
        search = open_search(work.context, queries, wanted, True)
        search.add_stored(stored)
        search.tables.offer_given(files.values())
        return Researcher(work.writer, search, wanted, languages).gather()

    sent = []
    allowance = work.context.allowance
    researchers = []

    def add(own: Work, own_engines: Engines, about: Section, is_public: bool) -> None:
        own.context.allowance = allowance and allowance // 2
        queries = EngineQueries(own.context, own_engines, sent, can_do_without=not is_public)
        search = open_search(own.context, queries, about, is_public or bool(own.report.sources))
        search.follows_links, search.follows_intranet_links = is_public, only_intranet
        search.add_stored(pages if is_public else private)
        search.tables.offer_given(() if is_public else files.values())
        researchers.append(Researcher(own.writer, search, about, () if is_public else languages))

    public = work.seeing(privacy.public_report(report))
    add(public, engines.public, privacy.public_section(report, section, aim), True)
    inside = privacy.intranet_report(report)
    if engines.private.primary or private or inside.sources:
        add(work.seeing(inside), engines.private, wanted, False)
    return sum(each(Researcher.gather, researchers), Gathered([]))


def _without_web_search(outline: Sequence[Section]) -> list[Section]:
    """Sections with an empty brief would all make the same searches, so only the first does."""
    # A refresh makes no search for a section that a person typed, so that can't be the first.
    return [s for s in outline if s.research and not s.by_user and s.public_brief == ""][1:]


def _at_hand(work: Work, section: Section) -> list[str]:
    """Return the ids of the public sources, among those drawn on so far, that may serve it best."""
    pages = [p for p in work.passages.values() if p.text and privacy.is_public(work.report, p)]
    aims = [f"{section.title} {section.description}", *section.gaps]
    with COMPUTING:
        # They are sorted, so that equal matches fall the same way anywhere.
        index = SavedPassageIndex(sorted(pages, key=lambda passage: passage.text))
        rankings = [index.evidence(aim, CANDIDATES) for aim in aims]
        best = best_passages(rankings, work.report.effort.evidence)
    return list(dict.fromkeys(passage.source_id for passage in best if passage.source_id))
