"""Sends queries to every engine, and merges what they find."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import zip_longest
from typing import Any

from deep_research.core.hashing import key_of
from deep_research.core.options import FILES_ENGINE
from deep_research.errors import (
    BlockedError,
    ConfigError,
    DeepResearchError,
    TransientError,
)
from deep_research.evidence import Passage, PassageIndex
from deep_research.messages import Message
from deep_research.providers.files.search import LocalSearch
from deep_research.providers.interfaces import Engines, SearchEngine, SearchResult
from deep_research.research.context import Context
from deep_research.research.gathering.web_sources import keep_files
from deep_research.research.parallel import COMPUTING, each
from deep_research.sources.web_page import LONGEST_TEXT

LOOKED_UP = 6
Search = tuple[str, str]
"""A search is an engine's name and a query."""
EngineReply = dict[str, Any] | DeepResearchError


class EngineQueries:
    """Makes one researcher's searches. Researchers of one step share the list of `queries` sent.

    With `can_do_without`, the section has other sources, so it goes on if these engines stay down.
    """

    def __init__(
        self,
        context: Context,
        engines: Engines,
        queries: list[str] | None = None,
        *,
        can_do_without: bool = False,
    ) -> None:
        self._context, self._engines = context, engines
        self._can_do_without = can_do_without
        self._fetched: dict[str, str] = {}
        """These are the ids of the whole documents that engines other than the files gave, by URL."""
        self.engine_names = [engine.name for engine in engines.primary]
        self.queries = [] if queries is None else queries
        self.passages: list[list[Passage]] = []
        """Each search of the user's files adds a list of the passages that it found, best first."""
        self.source_ids: dict[str, str] = {}
        """These are the ids of those files as sources, by URL."""
        self.found_in_files: set[str] = set()
        """These queries and phrases found something in the user's files."""
        self.unanswered: list[str] = []
        """These optional queries were given up because no engine answered."""

    def search(self, queries: Sequence[str], *, optional: bool = False) -> list[SearchResult]:
        """Return the web's results, best first. Raises if some query reached no engine.

        An `optional` query is given up instead, once a passing fault has outlasted a few runs.
        """
        optional = optional or self._can_do_without
        self.queries += queries
        self._context.journal.show_queries(self.queries)
        replies = self._ask(self._engines.primary, queries)
        if (fallback := self._engines.fallback) and (failed := _unanswered(replies)):
            replies |= self._ask([fallback], list(failed))
            if len(_unanswered(replies)) < len(failed):
                self._context.warn(
                    Message("engine_stood_in_for_keyed", name=fallback.name)
                    if self._engines.has_keys
                    else Message("paid_search_stood_in", name=fallback.name)
                )
        for query, errors in _unanswered(replies).items():
            if errors:  # Else an earlier run went on without them.
                outage = _outage(errors)
                if isinstance(outage, ConfigError):
                    goes_on = self._can_do_without
                else:
                    goes_on = optional and self._context.gives_up_on(outage)
                if not goes_on:
                    raise outage
            if optional:
                self.unanswered.append(query)
        ranked = [self._accept(search, reply) for search, reply in replies.items()]
        return [r for rank in zip_longest(*ranked) for r in rank if r is not None]

    def look_up(self, questions: Sequence[str]) -> None:
        """Look in the user's files, and in the documents that their servers have given so far.

        That costs nothing, so it is not counted as a search.
        """
        if questions and self._fetched:
            documents = list(map(self._context.journal.source, self._fetched.values()))
            with COMPUTING:
                index = PassageIndex(documents)
                found = {question: index.evidence(question, LOOKED_UP) for question in questions}
            self.found_in_files.update(question for question in questions if found[question])
            self.passages += filter(None, found.values())
        for engine in (
            engine for engine in self._engines.primary if isinstance(engine, LocalSearch)
        ):
            for question in questions:
                reply = self._search(engine, question, LOOKED_UP)
                if isinstance(reply, DeepResearchError):
                    raise reply
                self._accept((engine.name, question), reply)

    def _ask(
        self, engines: Sequence[SearchEngine], queries: Sequence[str]
    ) -> dict[Search, EngineReply]:
        pairs = [(engine, query) for query in queries for engine in engines]
        replies = each(lambda pair: self._search(*pair), pairs)
        return {(e.name, query): reply for (e, query), reply in zip(pairs, replies, strict=True)}

    def _search(self, engine: SearchEngine, query: str, only: int | None = None) -> EngineReply:
        """Search once. With `only`, it is a free look-up of that many passages."""
        journal = self._context.journal
        key = key_of("look up" if only else "search", engine.name, query)
        if (saved := journal.get(key)) is not None:
            return dict(saved)
        journal.before_call()
        try:
            found = engine.search(query)
        except (TransientError, ConfigError) as error:
            return error
        results = [asdict(replace(r, text=r.text[:LONGEST_TEXT])) for r in found.results]
        saved = {"results": results, "warnings": [w.to_json() for w in found.warnings]}
        saved["passages"] = list(map(asdict, found.passages[:only]))
        urls = {passage.url for passage in found.passages[:only]}
        saved["sources"] = keep_files(self._context, (d for d in found.documents if d.url in urls))
        journal.put(key, saved, None if only else found.usage)
        return saved

    def _accept(self, search: Search, reply: EngineReply) -> list[SearchResult]:
        if isinstance(reply, DeepResearchError):
            # Saved, or an engine that came back would change a rerun's prompts, which then cost.
            reply = {"results": [], "warnings": [reply.message.to_json()], "failed": True}
            self._context.journal.put(key_of("search", *search), reply)
        for warning in reply["warnings"]:
            self._context.warn(Message.from_json(warning))
        self.source_ids |= reply.get("sources", {})
        if search[0] != FILES_ENGINE:
            self._fetched |= reply.get("sources", {})
        if passages := reply.get("passages"):
            self.found_in_files.add(search[1])
            self.passages.append([Passage(**passage) for passage in passages])
        return [SearchResult(**result) for result in reply["results"]]


def _unanswered(replies: dict[Search, EngineReply]) -> dict[str, list[DeepResearchError]]:
    """Return the queries that no engine answered, each with the errors of this run."""
    answered = {q for (_, q), a in replies.items() if isinstance(a, dict) and "failed" not in a}
    failed: dict[str, list[DeepResearchError]] = {}
    for (_, query), reply in replies.items():
        if query not in answered:
            failed.setdefault(query, []).extend([] if isinstance(reply, dict) else [reply])
    return failed


def _outage(errors: Sequence[DeepResearchError]) -> TransientError | ConfigError:
    """Retry if any engine may come back soon; a rested one is the least likely to."""
    message = Message("no_engine_answered", causes=tuple(dict.fromkeys(e.message for e in errors)))
    passing = [
        e for e in errors if isinstance(e, TransientError) and not isinstance(e, BlockedError)
    ]
    if passing:
        return TransientError(message, min(error.retry_after for error in passing))
    for error in errors:
        if isinstance(error, ConfigError):
            return type(error)(message)
    return TransientError(message)
