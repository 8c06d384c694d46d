"""Gathers one section's evidence, in a conversation that goes on until the model asks for nothing.

In each turn the model may keep passages, send queries, look up phrases, read on from a passage,
query tables, and name open questions or a missing section. The author gets only the passages that
were kept, or the best that were found if none was. No model summarises a page.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from deep_research.core.conversation import Turn
from deep_research.core.options import MAX_TITLE, public_engines
from deep_research.core.records import SavedPassage, Section
from deep_research.errors import ResearchError
from deep_research.evidence.text import count_tokens, one_line, shorten
from deep_research.messages import Message
from deep_research.prose import sentences_of
from deep_research.providers.interfaces import Reply
from deep_research.research.gathering.introductions import Introduction, glimpse, introduce
from deep_research.research.gathering.passage_search import PassageSearch, Wanted
from deep_research.research.model_calls import ModelCaller, OverBudgetError
from deep_research.research.prompts import (
    INTEGERS,
    TEXT,
    WHOLE_CONTEXT,
    Prompt,
    list_of,
    numbered,
    object_of,
    prompt,
    size_of,
)
from deep_research.research.replies import UnusableReplyError, json_in, lines_in, numbers_in
from deep_research.research.tables import NamedTable
from deep_research.research.tables_at_hand import STATEMENTS, Outcome

LONGEST_QUERY, LONGEST_NOTE = 200, 300
MOST_PHRASES, MOST_NOTES, MOST_READ = 20, 12, 5
MOSTLY_READ = 0.7
REPLY_TOKENS = 250
INSTRUCTION_TOKENS = 700
PROBES, SEARCHES_PER_PROBE = 2, 4
"""A refresh first sends one query for every four that a section may send, and at most two."""


@dataclass(frozen=True)
class Gathered:
    passages: Sequence[SavedPassage]
    gaps: tuple[str, ...] = ()
    suggestion: str = ""

    def __add__(self, other: "Gathered") -> "Gathered":
        gaps = tuple(dict.fromkeys([*self.gaps, *other.gaps]))
        return Gathered(
            [*self.passages, *other.passages], gaps, self.suggestion or other.suggestion
        )


class Researcher:
    """`languages` are those of the user's files, if this researcher searches them."""

    def __init__(
        self,
        caller: ModelCaller,
        search: PassageSearch,
        section: Section,
        languages: Sequence[str] = (),
    ) -> None:
        self._caller = caller
        self._context = caller.context
        self._search = search
        self._section = section
        self._languages = languages
        effort = caller.context.report.effort
        self._rounds_left = effort.rounds if search.engine_names else 0
        self._reading_turns_left = effort.reading_turns
        self._introduce = cache(self._introduction)

        # A conversation that has to start again loses its turns and its numbering.
        self._turns: tuple[Turn, ...] = ()
        self._numbered: dict[int, SavedPassage] = {}
        self._described: Sequence[NamedTable] = ()
        self._describing: Sequence[NamedTable] = ()
        """The conversation will have described these tables once its latest prompt is answered."""
        # These outlast it.
        self._shown: list[SavedPassage] = []
        self._kept: list[SavedPassage] = []
        self._tried: list[str] = []
        self._notes: list[str] = []
        self._open: Sequence[str] = ()
        self._suggestion = ""
        self._phrases: Sequence[str] = ()
        """The model asked to find these in its latest turn."""
        self._unmatched: Sequence[str] = ()
        self._has_ended = False
        """The model has had its last turn."""
        self._outcome = Outcome()
        """This is what the model's latest SQL gave."""

    def gather(self, sent: Sequence[str] = ()) -> Gathered:
        """Research the section. Queries that were `sent` already are the first round."""
        title = self._section.title
        first = Wanted(sent) if sent or not self._rounds_left else self._first_turn()
        wanted = replace(first, phrases=[*first.phrases, f"{title} {self._section.description}"])
        kept_before_round = 0
        while wanted and not self._has_ended:
            self._context.journal.show_questions(self._open)
            if wanted.queries:
                kept_before_round = len(set(self._kept))
            new = self._look(wanted)
            is_settled = self._search.since or not (self._open or self._outcome.failures)
            if not new and not self._may_ask and is_settled:
                break
            is_in_vain = (
                not new and not self._outcome.failures and (wanted.queries or not self._kept)
            )
            if self._search.since and is_in_vain:
                break
            try:
                wanted = self._turn(new)
                if self._search.since and len(set(self._kept)) == kept_before_round:
                    wanted = self._without_searches(wanted)
            except ResearchError as error:
                if not isinstance(error, OverBudgetError):
                    self._context.warn(Message("fewer_rounds", cause=error.message))
                # Nobody has judged the last passages, or seen which questions they settle.
                self._kept += new if self._kept and not self._search.since else []
                self._open = ()
                break
        self._keep_last_results(wanted)
        if unread := self._search.unread:
            self._context.warn(
                Message("pages_unread", title=title, count=len(unread), first=unread[0])
            )
        kept = self._caller.permitted(dict.fromkeys(self._kept))
        passages = kept or self._search.best_found(self._caller.refused)
        if self._caller.refused and not passages:
            self._caller.forget_refusals()
        return Gathered(passages, tuple(self._open), self._suggestion)

    def _without_searches(self, wanted: Wanted) -> Wanted:
        """End a refresh's searching, after a round of which the model kept nothing.

        It gets one more turn, since it may want to read on in a new source before it keeps any.
        """
        if self._rounds_left or self._reading_turns_left > 1:
            self._rounds_left, self._reading_turns_left = 0, 1
        return replace(wanted, queries=())

    @property
    def _queries_allowed(self) -> int:
        """Return how many queries the next round may have."""
        report = self._context.report
        usual = report.chosen.number_of_queries if self._rounds_left else 0
        if self._search.since and not self._tried and public_engines(self._search.engine_names):
            probes = max(usual * report.effort.rounds // SEARCHES_PER_PROBE, 1)
            return min(usual, probes, PROBES)
        return usual

    def _keep_last_results(self, wanted: Wanted) -> None:
        """Keep the results that the model ended on, and run the SQL of its very last turn.

        In a refresh, keeping anything has the section rewritten, so that takes the model's word.
        """
        if not self._search.since:
            self._kept += self._outcome.results
            if self._has_ended:
                self._kept += self._search.tables.run(wanted.statements).results

    @property
    def _may_ask(self) -> bool:
        return bool(self._rounds_left or self._reading_turns_left)

    def _first_turn(self) -> Wanted:
        try:
            return self._turn([])
        except ResearchError as error:
            if not isinstance(error, OverBudgetError):
                self._context.warn(Message("titles_as_queries", cause=error.message))
            query = one_line(f"{self._section.title} {self._context.report.title}")
            return Wanted([query[:LONGEST_QUERY]])

    def _look(self, wanted: Wanted) -> list[SavedPassage]:
        self._tried += wanted.queries
        new = self._search.look(wanted, self._shown, self._caller.refused)
        self._unmatched = self._search.unmatched(self._phrases)
        self._search.tables.offer_behind(new)
        self._outcome = self._search.tables.run(wanted.statements)
        if wanted.queries or not self._reading_turns_left:
            self._rounds_left -= 1
        else:
            self._reading_turns_left -= 1
        if wanted.queries and self._search.search_is_down:
            self._context.warn(Message("search_stopped_answering", title=self._section.title))
            self._rounds_left = 0
        return [*self._outcome.results, *new]

    def _turn(self, new: Sequence[SavedPassage]) -> Wanted:
        """Show the model the new passages, note what it makes of them, and return what it wants."""
        shown: list[SavedPassage] = []

        def build(room: int) -> Prompt:
            shown[:] = self._caller.permitted(new)
            held = [passage.url for passage in self._numbered.values()]
            held += [named.document.url for named in self._described]
            if self._caller.refused.isdisjoint(held):
                going_on = self._prompt(WHOLE_CONTEXT, shown, goes_on=bool(self._turns))
                if going_on.size <= room:
                    return going_on
            # The conversation starts again from its notes and its latest kept passages.
            material = max(room - INSTRUCTION_TOKENS, room // 2)
            whole = dict(enumerate(shown, 1))
            shown[:] = [whole[number] for number in numbered(shown, material * 3 // 4)]
            return self._started_again(material, shown)

        def read(reply: Reply, asked: Prompt) -> Wanted:
            said = json_in(reply, "queries", "open", "keep", "notes", "read", "find", "sql")
            wanted = self._wanted(said, asked)
            uses_tables = wanted.statements or any(p.result for p in asked.passages.values())
            if self._rounds_left and not self._tried and not wanted.queries and not uses_tables:
                raise UnusableReplyError(Message("reply_no_queries"))
            self._shown += shown
            self._phrases = wanted.phrases
            self._remember(said, asked, reply)
            return wanted

        return self._caller.ask(build, read, room=WHOLE_CONTEXT, reply_tokens=REPLY_TOKENS)

    def _started_again(self, room: int, new: Sequence[SavedPassage]) -> Prompt:
        left = room * 3 // 4 - sum(map(size_of, new))
        kept = []
        for passage in reversed(self._caller.permitted(dict.fromkeys(self._kept))):
            left -= size_of(passage)
            if left > 0:
                kept.append(passage)
        return self._prompt(room, [*kept, *new], goes_on=False, brief=True)

    def _prompt(
        self, room: int, new: Sequence[SavedPassage], goes_on: bool, brief: bool = False
    ) -> Prompt:
        """Build the next turn. A `brief` one is short of room, and introduces no source."""
        numbering = dict(self._numbered) if goes_on else {}
        known = {passage.url for passage in numbering.values() if not passage.result}
        sources = []
        for url in dict.fromkeys(passage.url for passage in new):
            own = [passage for passage in new if passage.url == url]
            is_introduced = brief or url in known or all(passage.result for passage in own)
            introduction = None if is_introduced else self._introduce(own[0].source_id)
            texts = {passage: passage for passage in own}
            # A refresh shows only what is new, which an opening may not be.
            opening = introduction.opening if introduction and not self._search.since else None
            if opening and opening.rows and self._search.tables.large_tables_of(opening):
                opening = None  # The table's description says more than its first rows do.
            if opening and not any(opening.text in passage.text for passage in own):
                texts = {opening: glimpse(opening)} | texts
            if brief and size_of(own[0]) > room:
                texts[own[0]] = numbered(own[:1], room)[1]
            first = len(numbering) + 1
            numbering |= dict(enumerate(texts, first))
            sources.append((own[0], introduction, dict(enumerate(texts.values(), first))))

        told = self._described if goes_on else ()
        offered = self._search.tables.offered(self._caller.refused)
        untold = [named for named in offered if named.name not in {t.name for t in told}]
        described = self._search.tables.describe(untold, room // 3)
        self._describing = [*told, *untold] if described else told

        queries = self._queries_allowed
        said = " ".join(sentences_of(self._section.text or "")) if self._search.since else ""
        built = prompt(
            "gather",
            self._context.report,
            room,
            schema=self._schema(queries),
            goes_on=goes_on,
            section=self._section,
            engines=self._search.engine_names,
            languages=self._languages,
            since=self._search.since,
            said=shorten(said, room),
            tried=_latest(self._tried, room // 8),
            notes=_latest(self._notes, room // 4),
            open=_latest(self._open, room // 4),
            sources=sources,
            described=described,
            explains_sql=bool(described) and not told,
            may_query=bool(self._describing),
            failures=self._outcome.failures,
            unmatched=_latest(self._unmatched, room // 8),
            new_in={
                n: self._search.new_in(p) for n, p in numbering.items() if p in new and not p.result
            },
            with_figures=[
                n for n, p in numbering.items() if p in new and self._search.has_figures(p)
            ],
            central=[] if brief or self._search.since else self._central_sources(numbering),
            first=bool(queries) and not self._tried,
            count=queries,
            rounds_left=self._rounds_left,
            turns_left=self._rounds_left + self._reading_turns_left,
        )
        return replace(built, passages=numbering, earlier=self._turns if goes_on else ())

    def _central_sources(self, numbering: Mapping[int, SavedPassage]) -> list[tuple[str, int]]:
        """Return the title of each source that much is shown from, and the percentage seen of it."""
        seen: dict[str, list[SavedPassage]] = {}
        for passage in dict.fromkeys([*self._shown, *numbering.values()]):
            # Nobody should be urged to read a large table through.
            if not passage.result and not self._search.tables.large_tables_of(passage):
                seen.setdefault(passage.source_id or "", []).append(passage)
        central = []
        for source_id, own in sorted(seen.items(), key=lambda pair: -len(pair[1]))[:MOST_READ]:
            share = sum(count_tokens(p.text) for p in own) / self._introduce(source_id).tokens
            if len(own) > 2 and share < MOSTLY_READ:
                central.append((own[0].title, round(share * 100)))
        return central

    def _introduction(self, source_id: str) -> Introduction:
        return introduce(self._search.source(source_id), source_id)

    def _schema(self, queries: int) -> dict[str, Any]:
        schema = object_of(
            keep=INTEGERS,
            notes=list_of(TEXT, MOST_NOTES),
            open=list_of(TEXT, MOST_PHRASES),
            queries=list_of(TEXT, queries, least=0 if self._tried else queries),
            find=list_of(TEXT, MOST_PHRASES if self._may_ask else 0),
            read=INTEGERS | {"maxItems": MOST_READ if self._may_ask else 0},
        )
        schema["properties"] |= {"pages": INTEGERS, "suggest": TEXT}
        if self._describing:
            schema["properties"]["sql"] = STATEMENTS
        return schema

    def _wanted(self, said: dict[str, Any], asked: Prompt) -> Wanted:
        statements = self._search.tables.new_statements(said.get("sql"))
        if not self._may_ask:
            return Wanted(statements=statements)
        tried = set(map(str.casefold, self._tried))
        queries = lines_in(said.get("queries"), MOST_PHRASES, LONGEST_QUERY)
        queries = [query for query in queries if query.casefold() not in tried]
        return Wanted(
            queries[: self._queries_allowed],
            lines_in(said.get("find"), MOST_PHRASES, LONGEST_QUERY),
            _named(said.get("read"), asked)[:MOST_READ],
            numbers_in(said.get("pages"))[:MOST_READ],
            statements,
        )

    def _remember(self, said: dict[str, Any], asked: Prompt, reply: Reply) -> None:
        self._turns = asked.answered(reply.text)
        self._numbered, self._described = dict(asked.passages), self._describing
        self._has_ended = not self._may_ask
        self._kept += _named(said.get("keep"), asked)
        notes = lines_in(said.get("notes"), MOST_NOTES, LONGEST_NOTE)
        self._notes += [note for note in notes if note not in self._notes]
        still_open = said.get("open")
        is_list = isinstance(still_open, list)
        self._open = lines_in(still_open, MOST_PHRASES, LONGEST_QUERY) if is_list else ()
        if asked.passages and (suggested := lines_in(said.get("suggest"), 1, MAX_TITLE)):
            self._suggestion = suggested[0]


def _named(numbers: object, asked: Prompt) -> list[SavedPassage]:
    return [asked.passages[number] for number in numbers_in(numbers) if number in asked.passages]


def _latest(lines: Sequence[str], room: int) -> Sequence[str]:
    """Return as many of the last lines as fit."""
    start = len(lines)
    while start and count_tokens(lines[start - 1]) < room:
        start -= 1
        room -= count_tokens(lines[start])
    return lines[start:]
