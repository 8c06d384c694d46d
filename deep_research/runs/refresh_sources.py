"""The steps of a refresh that find out what has changed: in the sources, and by searching."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, lru_cache

from deep_research.core.findings import RefreshFindings
from deep_research.core.options import public_engines
from deep_research.core.records import Claim, Report, Run, SavedPassage, Section
from deep_research.evidence.claims.objections import missing_figures
from deep_research.messages import Message
from deep_research.providers.interfaces import SearchResult
from deep_research.research.context import Context
from deep_research.research.gathering.current_readings import GROUNDLESS, CurrentReadings
from deep_research.research.gathering.engine_queries import EngineQueries
from deep_research.research.gathering.passage_search import PassageSearch
from deep_research.research.gathering.privacy import is_private_source
from deep_research.research.gathering.source_changes import (
    GONE,
    FreshWebSources,
    KnownText,
    NewPassageSearch,
    SourceToday,
    read_again,
    says_more,
)
from deep_research.research.gathering.web_sources import note_intranet_pages
from deep_research.research.parallel import each
from deep_research.runs import schema_1
from deep_research.runs.gather_step import quote_files, research
from deep_research.runs.lent_sources import lent_files, readers_for
from deep_research.runs.refresh_additions import added_files
from deep_research.runs.refresh_history import findings_of
from deep_research.runs.run_kind import Checkpoint
from deep_research.runs.work import Work
from deep_research.sources import kind_of_source
from deep_research.store import ReportTransaction

OPENING = 500
"""So many characters of an earlier copy stand for a page's snippet."""


def read_step(work: Work, earlier: Sequence[Run]) -> Checkpoint:
    """Read every source again, and move each section onto what was read.

    What the `earlier` runs read is not new.
    """
    sections, readings, changes = work.report.sections, work.readings, _Changes(work)
    note_intranet_pages(work.context, work.readers.pages, work.report.addresses)
    known = _to_read(work, changes.used)
    outcomes = each(_reader(work), known)
    for url, now in zip((source.url for source in known), outcomes, strict=True):
        if isinstance(now, str):
            changes.compare(url, now)
        else:
            changes.miss(url, now)
    readings.update(changes.found.read | changes.found.overruled)
    copies = [readings.moved(section) for section in sections]
    pairs = list(zip(sections, copies, strict=True))
    successors = {p.id: readings.successors(p.id) for own in changes.used.values() for p in own}
    moves = {
        old: [passage.id for passage in new.passages if passage.id in readings.saved]
        for old, new in successors.items()
        if not new.say_the_same
    }
    shaken = [old.id for old, copy in pairs if _has_lost_ground(readings, old, copy)]
    altered = _with_news(work, changes.found, earlier)
    found = replace(changes.found, altered=altered, moves=moves, shaken=shaken)

    def checkpoint(transaction: ReportTransaction) -> None:
        transaction.set_run(work.run.id, findings=found)
        for old, copy in pairs:
            if copy != old:
                transaction.save_section(copy)

    return checkpoint


def _reader(work: Work) -> Callable[[SearchResult], str | Message]:
    """Return a function that gives the id of a source as it is today, or why it can't be read."""
    lent = set(lent_files(work))
    lent_readers = readers_for(work, sorted(lent))

    def read(known: SearchResult) -> str | Message:
        last = work.readings.ids.get(known.url)
        if known.url not in lent:
            return read_again(work.context, work.readers, known, last)
        # The report has its own copy, which outlasts the lender and its files.
        now = read_again(work.context, lent_readers, known, last)
        return last if last and isinstance(now, Message) else now

    return read


def _with_news(work: Work, found: RefreshFindings, earlier: Sequence[Run]) -> list[str]:
    """Return the ids of the readings that say something which the `earlier` runs had not read."""
    known, source = _read_by(work, earlier), work.context.journal.source
    return [
        source_id
        for url, source_id in found.read.items()
        if source_id not in known[url]
        and url not in found.whole
        and says_more(source(source_id), [*map(source, known[url])])
    ]


def _read_by(work: Work, runs: Sequence[Run]) -> dict[str, list[str]]:
    """Return the ids of the readings that the runs made, by URL."""
    known: dict[str, list[str]] = defaultdict(list)
    for url, source_id in work.store.sources.read_by(work.report.id, [run.id for run in runs]):
        known[url].append(source_id)
    return known


class _Changes:
    """Notes what has become of the sources."""

    def __init__(self, work: Work) -> None:
        self._work, sections = work, work.report.sections
        self._cited = {n for s in sections for claim in s.claims for n in claim.passage_ids}
        self.used: dict[str, list[SavedPassage]] = defaultdict(list)
        """These are the passages that the sections cite or have as evidence, by URL."""
        for number in sorted(self._cited.union(*(section.evidence for section in sections))):
            passage = work.readings.saved[number]
            self.used[passage.url].append(passage)
        self.found = RefreshFindings()

    def compare(self, url: str, source_id: str) -> None:
        self.found.read[url] = source_id
        own = [passage for passage in self.used.get(url, ()) if passage.text]
        readings, source = self._work.readings, self._work.context.journal.source
        if not own and readings.ids.get(url) != source_id and (before := readings.today(url)):
            own = before.passages
        if not (older := [passage for passage in own if passage.source_id != source_id]):
            return
        # A page that the report cites in its short form too has really been cut.
        if kind_of_source(url).may_show_a_teaser and len(older) == len(own):
            last = readings.ids.get(url)
            ids = [last] if last and last != source_id else [p.source_id for p in older]
            texts = {n: source(n).text for n in dict.fromkeys(ids) if n}
            whole = max(texts, key=lambda n: len(texts[n]), default="")
            if SourceToday(source(source_id), source_id).is_teaser_of(texts.get(whole, ""), older):
                self.found.whole[url] = whole
                self.miss(url, Message("page_cut_short"))

    def miss(self, url: str, why: Message) -> None:
        own = self.used.get(url, [])
        if own and not any(passage.text for passage in own):
            return  # A draft's link is still dead, as the report already says.
        is_cited = not self._cited.isdisjoint(passage.id for passage in own)
        if why in GONE and is_cited:
            self.found.gone[url] = own[0].title
            self._work.context.warn(Message("source_gone", url=url, why=why))
        elif why in GONE:
            self.found.gone_uncited.append(url)
        elif is_cited:
            self.found.unreachable.append(url)
            self._work.context.warn(Message("source_unreachable", url=url, why=why))


def _to_read(work: Work, used: Mapping[str, Sequence[SavedPassage]]) -> list[SearchResult]:
    """Return every source that the report has read, since a question may draw on any of them.

    The addresses that it was given but could not read are tried again too.
    """
    known = {url: SearchResult(url, "", "") for url in work.report.addresses}
    for url, source_id in sorted(work.readings.ids.items()):
        known[url] = SearchResult(url, "", "")
        if source_id and url not in used and not _is_private(url):
            page = work.context.journal.source(source_id)
            known[url] = SearchResult(url, page.title, "", site=page.site, paper=page.paper)
    for url, (first, *_) in used.items():
        if first.text or not (work.offline or _is_private(url)):
            source = SearchResult(url, "", "", site=first.site, paper=first.paper)
            known[url] = _ready_for_a_wall(work, source, first)
    return list(known.values())


def _ready_for_a_wall(work: Work, source: SearchResult, used: SavedPassage) -> SearchResult:
    """Add what tells the page from a wall, and whether a provider may be paid to fetch it."""
    reading = work.readings.ids.get(source.url)
    source_id = reading or used.source_id
    if not source_id or _is_private(source.url):
        return source
    page = work.context.journal.source(source_id)
    # A page that has turned us away will probably do so again. Any other may really have changed.
    snippet = page.text[:OPENING] if page.fetched_by_provider or reading is None else ""
    return replace(source, snippet=snippet, found_by=page.found_by)


def _has_lost_ground(readings: CurrentReadings, old: Section, copy: Section) -> bool:
    """Tell whether what a sentence rests on has changed, and not only the words around that."""

    def stands(claim: Claim, passage: SavedPassage) -> bool:
        if readings.successors(passage.id).say_the_same:
            return True
        if passage.result:
            # It may differ only in how many rows it covers, which few sentences say.
            return any(
                _values(new) == _values(passage)
                and missing_figures(claim.sentence, [new.text])
                == missing_figures(claim.sentence, [passage.text])
                for new in readings.successors(passage.id).passages
            )
        today = readings.today(passage.url)
        return bool(today and passage.text and today.bears_out(claim, passage))

    return any(
        claim.reason in GROUNDLESS
        or not all(stands(claim, readings.saved[number]) for number in claim.passage_ids)
        for claim, now in zip(old.claims, copy.claims, strict=True)
        if now.reason != claim.reason
    )


def _values(passage: SavedPassage) -> object:
    """Return what a result says, whatever its query and its columns' names."""
    result = passage.result
    return result and (passage.url, passage.heading, result.rows, result.left_out)


def search_step(work: Work, earlier: Sequence[Run]) -> Checkpoint:
    """Search for what is new to a section. What the `earlier` runs read is not."""
    before = work.store.reports.at_version(work.report, work.report.version)
    section, findings = work.section, findings_of(work.run)
    with_files = work.can_read_files()
    chosen = work.report.chosen
    if not (with_files or chosen.web_engines or chosen.mcp_servers or work.report.sources):
        return lambda transaction: None
    unread = _unread_parts(work, before, earlier)

    def open_search(
        context: Context, queries: EngineQueries, _: Section, reads_pages: bool
    ) -> PassageSearch:
        # An engine may still have its copy of a page that has gone.
        read = findings.read | dict.fromkeys([*findings.gone, *findings.gone_uncited], GONE[0])
        web_sources = FreshWebSources(context, work.readers.pages, read) if reads_pages else None
        cited = [n for claim in before.section(section.id).claims for n in claim.passage_ids]
        moved = dict.fromkeys(new for old in cited for new in findings.moves.get(old, ()))
        # A changed result needs no judging, and its query may hold private words.
        altered = [p for number in moved if not (p := work.readings.saved[number]).result]
        if public_engines(queries.engine_names):
            altered = [p for p in altered if not is_private_source(context.report, p.url)]
        elif not reads_pages:
            altered = [p for p in altered if is_private_source(context.report, p.url)]
        return NewPassageSearch(context, queries, web_sources, unread, before.date, altered)

    if work.offline:
        found = quote_files(work, section)
        news = list(filter(unread, found))
        section = replace(section, evidence=())  # A brief quotes all of its evidence.
    else:
        with_news = set(findings.altered)
        stored = {url: key for url, key in findings.read.items() if key in with_news}
        stored |= added_files(work, section, earlier)
        kept = research(work, section, open_search, stored, with_files=with_files).passages
        had = [_values(work.passages[number]) for number in section.evidence]
        found = news = [p for p in kept if not p.result or _values(p) not in had]

    def checkpoint(transaction: ReportTransaction) -> None:
        transaction.add_passages(found)
        transaction.save_section(work.with_evidence(section, found))
        now = findings_of(transaction.report.run(work.run.id))
        with_own = now.news | {section.id: [passage.id for passage in news]}
        transaction.set_run(work.run.id, findings=replace(now, news=with_own))

    return checkpoint


def _is_private(url: str) -> bool:
    return kind_of_source(url).is_private


@lru_cache(
    maxsize=1
)  # Each section's search compares what it finds with all the report's evidence.
def _known_text(texts: tuple[str, ...]) -> KnownText:
    return KnownText(texts)


def _unread_parts(
    work: Work, before: Report, earlier: Sequence[Run]
) -> Callable[[SavedPassage], list[str]]:
    """Return a function that gives those of a passage's sentences that are new to the report."""
    known = _read_by(work, earlier)
    # A passage that was lost counts as new wherever it turns up.
    evidence, lost = {n for s in before.sections for n in s.evidence}, findings_of(work.run).lost
    saved = work.readings.saved
    gathered = cache(lambda: _known_text(tuple(saved[n].text for n in sorted(evidence - lost))))
    intact = {saved[n].url for n in evidence} - {saved[n].url for n in lost}
    read_now, unsaved = findings_of(work.run).read, intact - known.keys()
    presumed = schema_1.presumed_unchanged(work.context.journal, read_now, unsaved, before.date)
    for url, source_id in presumed.items():
        known[url].append(source_id)

    @cache
    def said_at(url: str) -> KnownText:
        return KnownText.by(*map(work.context.journal.source, known[url]))

    def unread(passage: SavedPassage) -> list[str]:
        if passage.source_id in known[passage.url] or passage.url in findings_of(work.run).gone:
            return []
        return [part for part in said_at(passage.url).lacks(passage.text) if gathered().lacks(part)]

    return unread
