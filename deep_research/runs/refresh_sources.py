"""The steps of a refresh that find out what has changed: in the sources, and by searching."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial

from deep_research.core.findings import RefreshFindings
from deep_research.core.options import public_engines
from deep_research.core.records import Claim, Report, Run, SavedPassage, Section
from deep_research.messages import Message
from deep_research.providers.interfaces import SearchResult
from deep_research.research.context import Context
from deep_research.research.gathering.engine_queries import EngineQueries
from deep_research.research.gathering.passage_search import PassageSearch
from deep_research.research.gathering.source_changes import (
    GONE,
    GROUNDLESS,
    FreshWebSources,
    KnownText,
    NewPassageSearch,
    SourceToday,
    read_again,
    with_moved_citations,
)
from deep_research.research.parallel import each
from deep_research.runs import schema_1
from deep_research.runs.gather_step import quote_files, research
from deep_research.runs.refresh_history import findings_of
from deep_research.runs.run_kind import Checkpoint
from deep_research.runs.work import Work
from deep_research.sources import kind_of_source
from deep_research.store import ReportTransaction


def read_step(work: Work) -> Checkpoint:
    """Read every source again, and move the citations of each section that has lost some ground."""
    sections, changes = work.report.sections, _Changes(work)
    by_url: dict[str, list[SavedPassage]] = {url: [] for url in work.report.sources}
    for number in sorted(changes.cited.union(*(section.evidence for section in sections))):
        if (passage := work.passages[number]).text:  # Else it is a draft's dead reference.
            by_url.setdefault(passage.url, []).append(passage)
    for url, now in _read_again(work, by_url).items():
        if isinstance(now, str):
            changes.compare(url, by_url[url], now)
        else:
            changes.miss(url, by_url[url], now)
    ids = {old: [passage.id for passage in new] for old, new in changes.moves.items()}
    vanished = {passage.id for url in changes.found.gone for passage in by_url[url]}
    shaken = [section for section in sections if not all(map(changes.spares, section.claims))]
    copies = [
        copy
        for old in shaken
        if (copy := with_moved_citations(old, ids, vanished)).claims != old.claims
    ]
    found = replace(changes.found, moves=ids, shaken=[copy.id for copy in copies])

    def checkpoint(transaction: ReportTransaction) -> None:
        transaction.add_passages(passage for new in changes.moves.values() for passage in new)
        transaction.set_run(work.run.id, findings=found)
        for copy in copies:
            transaction.save_section(copy)

    return checkpoint


class _Changes:
    """Notes what has become of the sources. Its methods take a URL and its saved passages."""

    def __init__(self, work: Work) -> None:
        self._work, claims = work, [c for s in work.report.sections for c in s.claims]
        self.cited = {number for claim in claims for number in claim.passage_ids}
        self._missed = {n for c in claims if c.reason in GROUNDLESS for n in c.passage_ids}
        self._reread: dict[int, SourceToday] = {}
        self.moves: dict[int, list[SavedPassage]] = {}
        self.found = RefreshFindings()

    def compare(self, url: str, own: Sequence[SavedPassage], source_id: str) -> None:
        self.found.read[url] = source_id
        self.moves |= {passage.id: [passage] for passage in own if passage.id in self._missed}
        if not (older := [passage for passage in own if passage.source_id != source_id]):
            return
        self.found.altered.append(source_id)
        source = self._work.context.journal.source
        now = SourceToday(source(source_id), source_id)
        texts = {n: source(n).text for n in dict.fromkeys(p.source_id for p in older) if n}
        whole = max(texts, key=lambda n: len(texts[n]), default="")
        # A page that the report cites in its short form too has really been cut.
        doubted = kind_of_source(url).may_show_a_teaser and len(older) == len(own)
        if doubted and now.is_teaser_of(texts.get(whole, ""), older):
            self.found.whole[url] = whole
            self.miss(url, own, Message("page_cut_short"))
        else:
            self.moves |= now.successors(older)
            self._reread |= {passage.id: now for passage in older}

    def miss(self, url: str, own: Sequence[SavedPassage], why: Message) -> None:
        if why in GONE:
            self.moves |= {passage.id: [] for passage in own}
        if self.cited.isdisjoint(passage.id for passage in own):
            return
        if why in GONE:
            self.found.gone[url] = own[0].title
            self._work.context.warn(Message("source_gone", url=url, why=why))
        else:
            self.found.unreachable.append(url)
            self._work.context.warn(Message("source_unreachable", url=url, why=why))

    def spares(self, claim: Claim) -> bool:
        return all(
            claim.reason not in GROUNDLESS
            and number in self._reread
            and self._reread[number].bears_out(claim, self._work.passages[number])
            for number in claim.passage_ids
            if number in self.moves
        )


def _read_again(work: Work, by_url: dict[str, list[SavedPassage]]) -> dict[str, str | Message]:
    """Return the id of the source that is now at each URL, or the reason that it can't be read."""
    known = [
        SearchResult(url, "", "", site=own[0].site, paper=own[0].paper)
        if own
        else SearchResult(url, "", "")
        for url, own in by_url.items()
    ]
    outcomes = each(partial(read_again, work.context, work.readers), known)
    return dict(zip(by_url, outcomes, strict=True))


def search_step(work: Work, earlier: Sequence[Run]) -> Checkpoint:
    """Search for what is new to a section. What the `earlier` runs read is not."""
    before = work.store.reports.at_version(work.report, work.report.version)
    section, findings = work.section, findings_of(work.run)
    unread = _unread_parts(work, before, earlier)

    def open_search(
        context: Context, queries: EngineQueries, _: Section, reads_pages: bool
    ) -> PassageSearch:
        # An engine may still have its copy of a page that has gone.
        read = findings.read | dict.fromkeys(findings.gone, GONE[0])
        web_sources = FreshWebSources(context, work.readers.pages, read) if reads_pages else None
        if web_sources:
            public = [key for url, key in findings.read.items() if not _is_private(url)]
            web_sources.add_known(key for key in findings.altered if key in public)
        cited = [n for claim in before.section(section.id).claims for n in claim.passage_ids]
        moved = dict.fromkeys(new for old in cited for new in findings.moves.get(old, ()))
        altered = [work.passages[number] for number in moved]
        if public_engines(queries.engine_names):
            altered = [passage for passage in altered if not _is_private(passage.url)]
        elif not reads_pages:
            altered = [passage for passage in altered if _is_private(passage.url)]
        return NewPassageSearch(context, queries, web_sources, unread, before.date, altered)

    if work.offline:
        found = quote_files(work, section)
        news = list(filter(unread, found))
        section = replace(section, evidence=())  # A brief quotes all of its evidence.
    else:
        found = news = list(research(work, section, open_search).passages)

    def checkpoint(transaction: ReportTransaction) -> None:
        transaction.add_passages(found)
        transaction.save_section(work.with_evidence(section, found))
        now = findings_of(transaction.report.run(work.run.id))
        kept = now.news | {section.id: [passage.id for passage in news]}
        transaction.set_run(work.run.id, findings=replace(now, news=kept))

    return checkpoint


def _is_private(url: str) -> bool:
    return kind_of_source(url).is_private


def _unread_parts(
    work: Work, before: Report, earlier: Sequence[Run]
) -> Callable[[SavedPassage], list[str]]:
    """Return a function that gives those of a passage's sentences that are new to the report."""
    known: dict[str, list[str]] = defaultdict(list)
    for url, source_id in work.store.sources.read_by(work.report.id, [run.id for run in earlier]):
        known[url].append(source_id)
    # A passage that was lost counts as new wherever it turns up.
    evidence, lost = {n for s in before.sections for n in s.evidence}, findings_of(work.run).lost
    gathered = KnownText(work.passages[number].text for number in sorted(evidence - lost))
    intact = {work.passages[n].url for n in evidence} - {work.passages[n].url for n in lost}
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
        return [part for part in said_at(passage.url).lacks(passage.text) if gathered.lacks(part)]

    return unread
