"""Gathers one section's evidence, round by round, until its questions are answered."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from deep_research.core.options import MAX_TITLE
from deep_research.core.records import SavedPassage, Section
from deep_research.errors import ResearchError
from deep_research.evidence.text import count_tokens, one_line, shorten
from deep_research.messages import Message
from deep_research.prose import sentences_of
from deep_research.providers.interfaces import Reply
from deep_research.research.gathering.passage_search import PassageSearch
from deep_research.research.model_calls import ModelCaller, OverBudgetError
from deep_research.research.prompts import TEXT, Prompt, list_of, numbered, object_of, prompt
from deep_research.research.replies import UnusableReplyError, json_in, lines_in, numbers_in

LONGEST_QUERY, LONGEST_NOTE = 200, 300
MOST_OPEN, MOST_NOTES, MOST_READ = 20, 12, 4
REPLY_TOKENS = 250
ROOM_PER_AIM = 700
"""Two or three passages for each question or query."""
LEAST_ROOM = 2000
"""The first round has the same, so that all rounds show one outline and share a cached prefix."""
IDS = {"type": "array", "items": {"type": "integer"}}


@dataclass(frozen=True)
class Gathered:
    passages: Sequence[SavedPassage]
    """Best first."""
    gaps: tuple[str, ...] = ()
    suggestion: str = ""


@dataclass(frozen=True)
class _Round:
    """What the model made of the passages that it was shown, and what it wants next."""

    queries: Sequence[str] = ()
    open: Sequence[str] = ()
    notes: Sequence[str] = ()
    shown: Sequence[SavedPassage] = ()
    keep: Sequence[SavedPassage] = ()
    read: Sequence[SavedPassage] = ()
    pages: Sequence[int] = ()
    suggestion: str = ""


@dataclass
class _Memory:
    """The model has none of its own."""

    languages: Sequence[str]
    since: str
    new_in: Callable[[SavedPassage], Sequence[str]]
    tried: list[str] = field(default_factory=list)
    open: Sequence[str] = ()
    notes: list[str] = field(default_factory=list)
    shown: list[SavedPassage] = field(default_factory=list)
    kept: list[SavedPassage] = field(default_factory=list)
    suggestion: str = ""

    def take(self, answer: _Round) -> None:
        self.open, self.suggestion = answer.open, answer.suggestion or self.suggestion
        self.tried += answer.queries
        self.notes += [note for note in answer.notes if note not in self.notes]
        self.shown += answer.shown
        self.kept += answer.keep


def gather(
    caller: ModelCaller,
    passage_search: PassageSearch,
    section: Section,
    languages: Sequence[str],
    sent: Sequence[str],
) -> Gathered:
    """`languages` are those of the user's documents. Queries already `sent` are the first round."""
    context, memory = (
        caller.context,
        _Memory(languages, passage_search.since, passage_search.new_in),
    )
    effort = context.report.effort
    answer: _Round | None = _Round(sent) if sent else _first_round(caller, section, memory)
    rounds_left, subject = effort.rounds, [f"{section.title} {section.description}"]
    while answer:
        memory.take(answer)
        searching = bool(answer.queries or answer.read)
        if not rounds_left or not (searching or answer.open):
            break
        context.journal.show_questions(answer.open)
        passage_search.find(answer.queries, [*answer.open, *subject], answer.read, answer.pages)
        if passage_search.unanswered:
            context.warn(Message("search_stopped_answering", title=section.title))
        rounds_left = rounds_left - 1 if searching and not passage_search.unanswered else 0
        aims = len({*answer.queries, *answer.open}) + len(answer.read)
        room = min(max(aims * ROOM_PER_AIM, LEAST_ROOM), effort.evidence)
        new, subject = passage_search.news(memory.shown, caller.refused, room), []
        # The last call also words the open questions for the reader, but not in a refresh.
        if not new and not rounds_left and (memory.since or not answer.open):
            break
        answer = _next_round(caller, section, memory, new, room, rounds_left)
    if unread := passage_search.unread:
        context.warn(
            Message("pages_unread", title=section.title, count=len(unread), first=unread[0])
        )
    passages = passage_search.best(memory.kept, memory.shown, caller.refused, effort.evidence)
    # With no answer, nobody has seen whether the last search settled the open questions.
    return Gathered(passages, tuple(memory.open) if answer else (), memory.suggestion)


def _first_round(caller: ModelCaller, section: Section, memory: _Memory) -> _Round:
    try:
        return _ask(caller, section, memory, [], LEAST_ROOM, caller.context.report.effort.rounds)
    except ResearchError as error:
        if not isinstance(error, OverBudgetError):
            caller.context.warn(Message("titles_as_queries", cause=error.message))
        return _Round([one_line(f"{section.title} {caller.context.report.title}")[:LONGEST_QUERY]])


def _next_round(
    caller: ModelCaller,
    section: Section,
    memory: _Memory,
    new: list[SavedPassage],
    room: int,
    left: int,
) -> _Round | None:
    try:
        return _ask(caller, section, memory, new, room, left)
    except ResearchError as error:
        if not isinstance(error, OverBudgetError):
            caller.context.warn(Message("fewer_rounds", cause=error.message))
        return None


def _ask(
    caller: ModelCaller,
    section: Section,
    memory: _Memory,
    new: list[SavedPassage],
    room: int,
    left: int,
) -> _Round:
    """`left` is the number of rounds that the model may still ask for."""
    report = caller.context.report
    count = report.chosen.number_of_queries if left else 0
    schema = object_of(
        keep=IDS,
        notes=list_of(TEXT, MOST_NOTES),
        open=list_of(TEXT, MOST_OPEN),
        queries=list_of(TEXT, count, least=0 if memory.tried else count),
        read=IDS | {"maxItems": MOST_READ if left else 0},
    )
    schema["properties"] |= {"pages": IDS, "suggest": TEXT}

    def build(room: int) -> Prompt:
        values: dict[str, Any] = {"section": section, "count": count, "left": left}
        values |= {"languages": memory.languages, "first": not memory.tried, "open": memory.open}
        values |= {"notes": _latest(memory.notes, room), "tried": _latest(memory.tried, room // 2)}
        said = " ".join(sentences_of(section.text or "")) if memory.since else ""
        values |= {"since": memory.since, "said": shorten(said, room)}
        shown = numbered(caller.permitted(new), room)
        values["new_in"] = {n: parts for n, p in shown.items() if (parts := memory.new_in(p))}
        return prompt("gather", report, room, passages=shown, schema=schema, **values)

    def read(reply: Reply, asked: Prompt) -> _Round:
        said = json_in(reply, "queries", "open", "keep", "notes", "read")
        whole = dict(zip(asked.passages, caller.permitted(new), strict=False))

        def passages(name: str) -> list[SavedPassage]:
            return [whole[number] for number in numbers_in(said.get(name)) if number in whole]

        tried = set(map(str.casefold, memory.tried))
        queries = lines_in(said.get("queries"), MOST_OPEN, LONGEST_QUERY)
        queries = [query for query in queries if query.casefold() not in tried][:count]
        if not queries and not tried:
            raise UnusableReplyError(Message("reply_no_queries"))
        asked_on = said.get("open")
        return _Round(
            queries,
            lines_in(asked_on, MOST_OPEN, LONGEST_QUERY) if isinstance(asked_on, list) else (),
            lines_in(said.get("notes"), MOST_NOTES, LONGEST_NOTE),
            list(whole.values()),
            passages("keep"),
            passages("read")[:MOST_READ],
            numbers_in(said.get("pages"))[:MOST_READ],
            "".join(lines_in(said.get("suggest"), 1, MAX_TITLE)) if whole else "",
        )

    return caller.ask(build, read, room=room, reply_tokens=REPLY_TOKENS)


def _latest(lines: Sequence[str], room: int) -> Sequence[str]:
    """All of them, unless the model's context or the budget is too small."""
    start = len(lines)
    while start and (room := room - count_tokens(lines[start - 1]) // 2) > 0:
        start -= 1
    return lines[start:]
