"""Finds passages for one researcher: by searching, in what is at hand, and by reading on."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain

from deep_research.core.options import SearchConfig
from deep_research.core.records import SavedPassage
from deep_research.evidence import Document
from deep_research.messages import Message
from deep_research.providers.search.domain_filter import is_wanted
from deep_research.research.context import Context
from deep_research.research.gathering.engine_queries import EngineQueries
from deep_research.research.gathering.figures import figures_beside, look_at_figures
from deep_research.research.gathering.privacy import is_intranet_page
from deep_research.research.gathering.stored_passages import StoredPassages, shared
from deep_research.research.gathering.web_sources import WebSources
from deep_research.research.parallel import COMPUTING
from deep_research.research.passage_ranking import (
    GrowingIndex,
    as_saved,
    best_passages,
    passages_of,
    starting_at,
)
from deep_research.research.prompts import numbered
from deep_research.research.tables_at_hand import TablesAtHand
from deep_research.sources import kind_of_source

ROOM_PER_QUERY, ROOM_PER_PHRASE, ROOM_PER_READING, LEAST_ROOM = 1200, 700, 4000, 2000
ROOM_FOR_STORED = 3000
"""These are in tokens. A passage has about 250."""
LINKS = 2
"""Reading on from a passage also reads this many of the pages that it links to."""

Ranking = list[SavedPassage]


@dataclass(frozen=True)
class Wanted:
    """What a researcher asks for in one turn. Only the queries cost anything."""

    queries: Sequence[str] = ()
    phrases: Sequence[str] = ()
    """These are looked up in all that is at hand."""
    read_on: Sequence[SavedPassage] = ()
    pages: Sequence[int] = ()
    """These are pages of the source that the first passage in `read_on` is from."""
    statements: Sequence[str] = ()
    """These are run on the tables."""

    def __bool__(self) -> bool:
        return bool(self.queries or self.phrases or self.read_on or self.statements)


class PassageSearch:
    """Each query and phrase has a ranking of its own, so each gets its share of the room.

    With no `web_sources`, it looks only in the user's files.
    """

    since = ""
    """A search that leaves out all that the report has read before gives the report's date here."""
    follows_links = False
    """This is only for a researcher who has seen no private words, since a site sees its choice."""
    follows_intranet_links = False
    """This is for a researcher whose only private words are the intranet's own."""

    def __init__(
        self, context: Context, engine_queries: EngineQueries, web_sources: WebSources | None
    ) -> None:
        self._context = context
        self._engine_queries = engine_queries
        self._web_sources = web_sources
        self._given = web_sources.add_given() if web_sources else []
        self.tables = TablesAtHand(context)
        if web_sources:
            self.tables.offer_given(web_sources.source_ids[page.url] for page in self._given)
        self._among_given = GrowingIndex()
        self._among_all = GrowingIndex()
        self._stored: list[StoredPassages] = []
        self._rankings: list[Ranking] = []
        self.source = cache(context.journal.source)
        self._passages_of = cache(self._split)

    @property
    def engine_names(self) -> list[str]:
        return self._engine_queries.engine_names

    @property
    def search_is_down(self) -> bool:
        return bool(self._engine_queries.unanswered)

    @property
    def unread(self) -> Sequence[Message]:
        return self._web_sources.unread if self._web_sources else ()

    def add_stored(self, source_ids: Mapping[str, str]) -> None:
        """Look in these sources too, whose ids are given by URL. They have turns of their own."""

        def passages() -> Iterable[SavedPassage]:
            for _, source_id in sorted(source_ids.items()):
                document = self._context.journal.source(source_id)
                with COMPUTING:
                    own = passages_of(document, source_id)
                yield from filter(self._is_worth_showing, own)

        if source_ids:
            key = self._context.report.id, self.since, frozenset(source_ids.values())
            self._stored.append(shared(key, passages))

    def look(
        self, wanted: Wanted, shown: Iterable[SavedPassage], refused: Collection[str]
    ) -> Ranking:
        """Do what was asked, and return the best passages that the model has not been shown."""
        seen = [passage.text for passage in shown]

        def unseen(passages: Iterable[SavedPassage]) -> Iterable[SavedPassage]:
            fresh = (p for p in passages if not any(p.text in text for text in seen))
            return self.tables.thinned(
                p for p in fresh if p.url not in refused and self._is_worth_showing(p)
            )

        rankings = self._rank(wanted)
        self._rankings += rankings
        following: Ranking = []
        reading_room = min(ROOM_PER_READING, self._context.report.effort.evidence // 2)
        for passage in wanted.read_on:
            pages = wanted.pages if passage is wanted.read_on[0] else ()
            following += unseen(self._figures(passage, pages))
            for run in self._onward(passage, pages):
                following += numbered(unseen(run), reading_room).values()
            rankings += self._behind_links(passage)
        seen += (passage.text for passage in following)
        room = len(wanted.queries) * ROOM_PER_QUERY + len(wanted.phrases) * ROOM_PER_PHRASE
        room += len(self._stored) * ROOM_FOR_STORED
        room = min(max(room, LEAST_ROOM), self._context.report.effort.evidence)
        rankings = [list(unseen(ranking)) for ranking in rankings]
        with COMPUTING:
            best = best_passages(rankings, room, copies_only=True)
        return list(dict.fromkeys([*following, *best]))

    def unmatched(self, phrases: Sequence[str]) -> list[str]:
        """Return those of the phrases, which have been looked up, that nothing at hand matches."""
        in_files = self._engine_queries.found_in_files
        phrases = [p for p in phrases if not any(stored.matches(p) for stored in self._stored)]
        with COMPUTING:
            return [p for p in phrases if p not in in_files and not self._among_all.matches(p)]

    def best_found(self, refused: Collection[str]) -> Ranking:
        """Return the best of all that was found, for a section whose researcher kept nothing."""
        rankings = [
            list(self.tables.thinned(p for p in ranking if p.url not in refused))
            for ranking in self._rankings
        ]
        with COMPUTING:
            return best_passages(rankings, self._context.report.effort.evidence)

    def has_figures(self, passage: SavedPassage) -> bool:
        """Tell whether reading on from the passage would show a chart or a picture too."""
        if not passage.source_id or passage.result or not self._may_see(passage):
            return False
        return bool(figures_beside(passage, self.source(passage.source_id)))

    def _may_see(self, passage: SavedPassage) -> bool:
        """A page's figure has to be fetched, and a site sees that as it sees a link followed."""
        return self._may_follow(passage) or passage.url.startswith("file:")

    def _may_follow(self, passage: SavedPassage) -> bool:
        is_inside = is_intranet_page(self._context.report, passage.url)
        return self.follows_intranet_links if is_inside else self.follows_links

    def _figures(self, passage: SavedPassage, pages: Sequence[int]) -> Ranking:
        if not passage.source_id or not self._may_see(passage):
            return []
        return look_at_figures(self._context, self.source(passage.source_id), passage, pages)

    def new_in(self, passage: SavedPassage) -> Sequence[str]:
        """Return the passage's new sentences, if the report has read the others before."""
        return ()

    def _is_worth_showing(self, passage: SavedPassage) -> bool:
        return True

    def _rank(self, wanted: Wanted) -> list[Ranking]:
        engine_queries, web_sources = self._engine_queries, self._web_sources
        before = len(engine_queries.passages)
        # Once something is found, the section can do without a later search.
        optional = any(self._rankings)
        results = engine_queries.search(wanted.queries, optional=optional) if wanted.queries else []
        engine_queries.look_up([p for p in wanted.phrases if p not in wanted.queries])
        in_files = [
            as_saved(r, engine_queries.source_ids) for r in engine_queries.passages[before:]
        ]
        aims = list(dict.fromkeys([*wanted.queries, *wanted.phrases]))
        stored = [ranking for own in self._stored if aims for ranking in own.rank(aims)]
        if not web_sources or not aims:
            return [*stored, *in_files]
        web_sources.add(results)
        documents = web_sources.documents
        with COMPUTING:
            # The user's addresses have turns of their own, however much else is found.
            given = self._among_given.rank(self._given, aims) if self._given else []
            at_hand = self._among_all.rank(documents, aims) if documents else []
        ids = web_sources.source_ids
        first = [*(as_saved(r, ids) for r in given), *stored, *in_files]
        return [*first, *(as_saved(r, ids) for r in at_hand)]

    def _split(self, source_id: str) -> Ranking:
        document = self.source(source_id)
        with COMPUTING:
            return passages_of(document, source_id)

    def _onward(self, passage: SavedPassage, pages: Sequence[int]) -> list[Ranking]:
        """Return the source from the passage on, and the passages on each of the pages."""
        assert passage.source_id
        own = self._passages_of(passage.source_id)
        return [starting_at(passage, own), *([p for p in own if p.page == page] for page in pages)]

    def _behind_links(self, passage: SavedPassage) -> list[Ranking]:
        may_follow = self._may_follow(passage) and kind_of_source(passage.url).follows_links
        if not self._web_sources or not may_follow:
            return []
        assert passage.source_id
        config = self._context.report.chosen.search_api_config
        links = _links(self.source(passage.source_id), passage, config)
        linked = self._web_sources.add_linked(passage.url, links)
        with COMPUTING:
            rankings = GrowingIndex().rank(linked, [passage.text]) if linked else []
        return [as_saved(ranking[:LINKS], self._web_sources.source_ids) for ranking in rankings]


def _links(document: Document, passage: SavedPassage, config: SearchConfig) -> list[str]:
    blocks = [b for b in document.blocks if b.links and b.text and b.text[:60] in passage.text]
    links = dict.fromkeys(chain(*(block.links for block in blocks)))
    return [link for link in links if is_wanted(link, config)][:LINKS]
