"""Has the author settle the answer, and what each section says, before it writes any of them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from deep_research.core.conversation import Conversation
from deep_research.core.depth import LONGEST, SHORTEST, TOKENS_PER_WORD, units_per_word
from deep_research.core.findings import AuthorFindings
from deep_research.core.records import Report, SavedPassage
from deep_research.errors import ResearchError
from deep_research.messages import Message
from deep_research.prose.citations import BRACKETED
from deep_research.providers.interfaces import Reply
from deep_research.research.model_calls import OverBudgetError
from deep_research.research.prompts import INTEGER, TEXT, WHOLE_CONTEXT, Prompt, list_of, object_of
from deep_research.research.replies import UnusableReplyError, json_in, lines_in, numbers_in
from deep_research.research.tables import QueryFailure
from deep_research.research.tables_at_hand import STATEMENTS, TablesAtHand
from deep_research.research.writing.author import Author, Material
from deep_research.research.writing.lengths import length_per_fact, longest_draft, usual_words
from deep_research.research.writing.quoting import Numbering

REPLY_TOKENS = 1200
MOST_PHRASES, LONGEST_PHRASE = 25, 200
MOST_SOURCES = 8


class StorylineTurn(NamedTuple):
    """This says what the author may ask for. If it gives no storyline, it must be asked again."""

    may_read: bool
    """It may ask for whole sources in place of a storyline."""
    may_draft: bool
    """It may give a first draft of the whole report too."""
    tables: TablesAtHand
    may_wait: bool
    """It may give queries in place of a storyline, and not only beside one."""
    failures: Sequence[QueryFailure]
    """These of its last queries gave no result."""


class Storyline(NamedTuple):
    findings: AuthorFindings = AuthorFindings()
    conversation: Conversation | None = None
    phrases: Sequence[str] = ()
    """The author wants these looked up in all that the report has read."""
    to_read: Sequence[SavedPassage] = ()
    """The author wants to read these passages' sources through, before it settles anything."""
    statements: Sequence[str] = ()
    """The author wants these queries run."""
    draft: str = ""

    @property
    def is_put_off(self) -> bool:
        is_settled = self.findings.storyline or self.draft
        return not is_settled and bool(self.phrases or self.to_read or self.statements)


def settle_storyline(
    author: Author, material: Material, words: int, turn: StorylineTurn
) -> Storyline:
    """Ask for the storyline of a report of about `words`. Without a usable one, writing goes on."""
    context, tables = author.caller.context, turn.tables
    report = context.report
    lengths = list_of(object_of(section=INTEGER, length=INTEGER), len(report.sections))

    def task(room: int, _: Numbering) -> dict[str, Any]:
        has_room_to_read = turn.may_read and room == WHOLE_CONTEXT
        has_room_to_draft = turn.may_draft and room == WHOLE_CONTEXT
        described = tables.describe(tables.offered(author.caller.refused), room // 4)
        return {
            "schema": object_of(
                **({"read": list_of(INTEGER, MOST_SOURCES)} if has_room_to_read else {}),
                **({"sql": STATEMENTS} if described else {}),
                **({"notes": TEXT, "draft": TEXT} if has_room_to_draft else {}),
                look_up=list_of(TEXT, MOST_PHRASES),
                storyline=TEXT,
                lengths=lengths,
            ),
            "may_read": has_room_to_read,
            "may_draft": has_room_to_draft,
            "longest_draft": _in_units(longest_draft(report) // TOKENS_PER_WORD, report),
            # Only the model knows a length that the topic gives, so it must count the facts too.
            "length_per_fact": length_per_fact(report.language),
            "described": described,
            "may_wait": turn.may_wait,
            "failures": turn.failures,
            "length": report.words or _in_units(words, report),
        }

    def read(reply: Reply, asked: Prompt) -> Storyline:
        said = json_in(replace(reply, cut=False), "storyline", "draft", "read", "sql")
        draft = _as_text(said.get("draft")) if turn.may_draft else ""
        if reply.cut and not draft:  # Most of a draft is enough to improve on.
            raise UnusableReplyError(Message("reply_json_cut"))
        storyline = _as_text(said.get("storyline"))
        phrases = lines_in(said.get("look_up"), MOST_PHRASES, LONGEST_PHRASE)
        statements = tables.new_statements(said.get("sql"))
        conversation = author.after(asked, reply.text, material.written)
        if not storyline:
            numbers = numbers_in(said.get("read"))[:MOST_SOURCES]
            to_read = [asked.passages[number] for number in numbers if number in asked.passages]
            waits_to_read = turn.may_read and (to_read or phrases)
            if not (draft or waits_to_read or (turn.may_wait and statements)):
                raise UnusableReplyError(Message("reply_empty"))
            return Storyline(AuthorFindings(), conversation, phrases, to_read, statements, draft)
        # Its citations mean something only in this conversation.
        storyline = re.sub(rf" ?(?:{BRACKETED})", "", storyline)
        findings = AuthorFindings(storyline, _lengths(report, said.get("lengths")))
        return Storyline(findings, conversation, phrases, (), statements, draft)

    build = partial(author.turn, "storyline", material, task)
    most = max(longest_draft(report), report.chosen.max_tokens) if turn.may_draft else None
    try:
        return author.caller.ask(
            build, read, room=WHOLE_CONTEXT, reply_tokens=REPLY_TOKENS, max_tokens=most
        )
    except ResearchError as error:
        if not isinstance(error, OverBudgetError):
            context.warn(Message("no_storyline", cause=error.message))
        return Storyline()


def _in_units(words: int, report: Report) -> int:
    return int(round(words * units_per_word(report.language), -2))


def _as_text(value: object) -> str:
    """Join a storyline that a model has given in parts, as a list or an object."""
    if isinstance(value, dict):
        return "\n".join(f"{name}: {_as_text(part)}" for name, part in value.items())
    if isinstance(value, list):
        return "\n".join(map(_as_text, value))
    return "" if value is None else str(value).strip()


def _lengths(report: Report, said: object) -> dict[int, int]:
    """Return each section's words by its id. They add up to any length that the user has set."""
    # Some models give the bare lengths, in the outline's order.
    items = [
        item if isinstance(item, Mapping) else {"section": place, "length": item}
        for place, item in enumerate(said if isinstance(said, list) else [], 1)
    ]
    per_word = units_per_word(report.language)
    given = {}
    for item in items:
        places = numbers_in(item.get("section"))
        lengths = numbers_in(str(item.get("length")).replace(",", ""))
        if places and lengths and lengths[0] and 1 <= places[0] <= len(report.sections):
            given[report.sections[places[0] - 1].id] = lengths[0] / per_word
    if not given:
        return {}
    words = {s.id: given.get(s.id, usual_words(report, s)) for s in report.sections}
    scale = report.words / per_word / sum(words.values()) if report.words else 1
    return {key: round(min(max(own * scale, SHORTEST), LONGEST)) for key, own in words.items()}
