"""Finds passages for one step: by searching, in what is at hand, and by reading on."""

from collections.abc import Collection, Iterable, Sequence
from itertools import chain

from deep_research.core.options import SearchConfig
from deep_research.core.records import SavedPassage
from deep_research.evidence import Document, Passage, PassageIndex
from deep_research.messages import Message
from deep_research.providers.interfaces import SearchResult
from deep_research.providers.search.domain_filter import is_wanted
from deep_research.research.context import Context
from deep_research.research.gathering.engine_queries import EngineQueries
from deep_research.research.gathering.web_sources import WebSources
from deep_research.research.parallel import COMPUTING
from deep_research.research.passage_ranking import Ranker, pick, rank, saved
from deep_research.research.prompts import size_of
from deep_research.sources import kind_of_source

FOLLOWING, LINKS, ELSEWHERE = 3, 2, 2
"""What reading on in a source brings: its next passages, its links, and its best for each aim."""
Ranking = list[SavedPassage]


class PassageSearch:
    """Each query and question has a ranking of its own, so each gets its share of any room."""

    since = ""
    """If it leaves out all that the report has read before, the report's date."""

    def __init__(
        self, context: Context, engine_queries: EngineQueries, web_sources: WebSources
    ) -> None:
        self._context, self._engine_queries, self._web_sources = (
            context,
            engine_queries,
            web_sources,
        )
        self._given = web_sources.add_given()
        self._rounds: list[list[Ranking]] = []
        self._among_given, self._among_all = Ranker(), Ranker()

    @property
    def unanswered(self) -> Sequence[str]:
        return self._engine_queries.unanswered

    @property
    def unread(self) -> Sequence[Message]:
        return self._web_sources.unread

    def find(
        self,
        queries: Sequence[str],
        questions: Sequence[str],
        read: Sequence[SavedPassage] = (),
        pages: Sequence[int] = (),
    ) -> None:
        """One round. Only the queries cost anything. `pages` are of the first source in `read`."""
        engine_queries, web_sources = self._engine_queries, self._web_sources
        before = len(engine_queries.passages)
        found = any(chain(*self._rounds))
        web_sources.add(engine_queries.search(queries, optional=found) if queries else ())
        engine_queries.look_up([question for question in questions if question not in queries])
        aims = list(dict.fromkeys([*queries, *questions]))
        onward = [
            ranking
            for passage in read
            for ranking in self._read_on(passage, pages if passage is read[0] else (), aims)
        ]
        documents = web_sources.documents
        with COMPUTING:
            # The user's addresses have turns of their own, however much else is found.
            given = self._among_given.rank(self._given, aims) if self._given and aims else []
            at_hand = self._among_all.rank(documents, aims) if documents and aims else []
        rankings = [*onward, *given, *engine_queries.passages[before:], *at_hand]
        ids = engine_queries.source_ids | web_sources.source_ids
        self._rounds.append([saved(ranking, ids) for ranking in rankings])

    def news(self, shown: Iterable[SavedPassage], refused: Collection[str], room: int) -> Ranking:
        """The best of the last round that the model has not seen."""
        seen = {passage.text for passage in shown}
        rankings = [
            [p for p in ranking if p.text not in seen and p.url not in refused]
            for ranking in self._rounds[-1]
        ]
        with COMPUTING:
            return pick(rankings, room, for_model=True)

    def new_in(self, passage: SavedPassage) -> Sequence[str]:
        """Its new sentences, if the report has read the others before."""
        return ()

    def best(
        self,
        kept: Sequence[SavedPassage],
        shown: Iterable[SavedPassage],
        refused: Collection[str],
        room: int,
    ) -> Ranking:
        """What was kept, then the best of the rest. Kept passages may take half as much again."""
        wanted, seen = set(kept), set(shown)
        rankings = [[p for p in r if p.url not in refused] for r in chain(*self._rounds)]
        with COMPUTING:
            own = [[p for p in ranking if p in wanted] for ranking in rankings]
            chosen = pick(own, room * 3 // 2, for_model=True)
            if (left := room - sum(map(size_of, chosen))) <= 0:
                return chosen
            # What the model passed over goes behind the next few that it never saw.
            rest = (
                sorted(enumerate(ranking), key=lambda item: item[0] + 3 * (item[1] in seen))
                for ranking in rankings
            )
            return chosen + pick([[p for _, p in ranking] for ranking in rest], left, chosen)

    def _read_on(
        self, passage: SavedPassage, pages: Sequence[int], aims: Sequence[str]
    ) -> list[list[Passage]]:
        assert passage.source_id
        document = self._context.journal.source(passage.source_id)
        config = self._context.report.chosen.search_api_config
        linked = self._web_sources.add(
            SearchResult(u, "", "") for u in _links(document, passage, config)
        )
        with COMPUTING:
            index = PassageIndex([document])
            own = index.passages
            ends = [n + 1 for n, p in enumerate(own) if passage.text.endswith(p.text)]
            following = list(own[ends[0] : ends[0] + FOLLOWING]) if ends else []
            elsewhere = [p for aim in aims for p in index.evidence(aim, ELSEWHERE)]
            behind_links = rank(linked, [passage.text]) if linked else []
        return [following, [p for p in own if p.page in pages], elsewhere, *behind_links]


def _links(document: Document, passage: SavedPassage, config: SearchConfig) -> list[str]:
    if not kind_of_source(document.url).follows_links:
        return []
    blocks = [b for b in document.blocks if b.links and b.text and b.text[:60] in passage.text]
    links = dict.fromkeys(link for block in blocks for link in block.links)
    return [link for link in links if is_wanted(link, config)][:LINKS]
