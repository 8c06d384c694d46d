"""Has the planner turn a topic into an outline, after a quick look at what there is to find."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

from deep_research.core.depth import DEPTHS
from deep_research.core.hashing import key_of
from deep_research.core.options import MAX_DESCRIPTION, MAX_TITLE
from deep_research.core.records import Outline, Report, SavedPassage, Section
from deep_research.errors import ConfigError, StorageError, TransientError
from deep_research.evidence import Passage
from deep_research.evidence.addresses import page_identity
from deep_research.evidence.language import normalize_language
from deep_research.evidence.text import count_tokens, one_line, shorten
from deep_research.messages import Message
from deep_research.prose.user_text import likeness
from deep_research.providers.interfaces import Reply
from deep_research.research.context import Context
from deep_research.research.gathering.engine_queries import EngineQueries
from deep_research.research.model_calls import ModelCaller
from deep_research.research.passage_ranking import as_saved
from deep_research.research.prompts import TEXT, Prompt, list_of, numbered, object_of, prompt
from deep_research.research.replies import UnusableReplyError, json_in, lines_in
from deep_research.research.tables_at_hand import TablesAtHand
from deep_research.research.writing.quoting import fitted

SECTION = object_of(title=TEXT, description=TEXT, research={"type": "boolean"})
SECTION_TOKENS = 110
MOST_EXPECTATIONS = 15
SCOUTING_ROOM = 1500


@dataclass(frozen=True)
class PlanningInputs:
    most_sections: int
    feedback: str = ""
    name_language: bool = False
    """The report's language is only a guess, so the planner names it."""
    snippets: Sequence[SavedPassage] = ()
    source_names: Sequence[str] = ()
    """These name the user's files and addresses."""
    languages: Sequence[str] = ()
    """The user's files are in these languages."""
    given_ids: Sequence[str] = ()
    """These are the ids of the user's sources whose tables the planner is told of."""
    original: Sequence[Section] = ()
    """The outline is for a rewriting of the report that has these sections."""


def plan(caller: ModelCaller, inputs: PlanningInputs) -> Outline:
    report, most, guessed = caller.context.report, inputs.most_sections, inputs.name_language
    schema = object_of(
        **{"language": TEXT} if guessed else {},
        **{} if inputs.original else {"expectations": list_of(TEXT, MOST_EXPECTATIONS)},
        reader=TEXT,
        title=TEXT,
        sections=list_of(SECTION, most, least=1),
        questions=list_of(TEXT, 3),
    )
    fewest, usual = (min(count, most) for count in _usual_sections(report))
    tables = TablesAtHand(caller.context)
    tables.offer_given(inputs.given_ids)

    def build(room: int) -> Prompt:
        return prompt(
            "rewrite_outline" if inputs.original else "outline",
            report,
            room,
            passages=numbered(caller.permitted(inputs.snippets), min(room // 2, SCOUTING_ROOM)),
            schema=schema,
            fewest=fewest,
            usual=usual,
            most=most,
            feedback=inputs.feedback,
            guessed=guessed,
            languages=inputs.languages,
            at_hand=_fitting(inputs.source_names, room // 12),
            described=tables.describe(tables.offered(caller.refused), room // 3),
            all=len(inputs.source_names),
            original=fitted(inputs.original, {}, room * 3 // 4, with_failed=True),
        )

    def read(reply: Reply, _: Prompt) -> Outline:
        answer = json_in(reply, "sections")
        items = answer["sections"] if isinstance(answer["sections"], list) else []
        sections = _sections(items)[:most]
        if not sections:
            raise UnusableReplyError(Message("reply_no_sections"))
        title = _line(answer.get("title"), MAX_TITLE) or report.title
        questions = tuple(lines_in(answer.get("questions"), 3, 500))
        language = _code(answer.get("language")) if guessed else None
        reader = _reader(answer.get("reader"), report, inputs.feedback)
        return Outline(title, sections, questions, language, reader)

    reply_tokens = 100 + usual * SECTION_TOKENS
    return caller.ask(build, read, room=24_000, reply_tokens=reply_tokens, vital=True)


def with_public_briefs(private: Outline, public: Outline | None) -> Outline:
    """Give each section of an outline that was planned from private text its brief for the web.

    The briefs are the sections of a `public` outline of the same topic. Each goes to the section
    that it is most like.
    """
    briefs = (
        [f"{s.title}: {s.description}" for s in public.sections if s.research] if public else []
    )
    pairs = [
        (likeness(brief, f"{section.title} {section.description}"), section.id, brief)
        for section in private.sections
        for brief in briefs
        if section.research
    ]
    chosen: dict[int, str] = {}
    for _, section_id, brief in sorted(pairs, reverse=True):
        if section_id not in chosen and brief not in chosen.values():
            chosen[section_id] = brief
    sections = (replace(s, public_brief=chosen.get(s.id, "")) for s in private.sections)
    return replace(private, sections=tuple(sections))


def is_named_in(reader: str, typed: str) -> bool:
    """Tell whether each of the reader's words is in what the user typed, ignoring case."""
    reader, typed = (unicodedata.normalize("NFKC", text).casefold() for text in (reader, typed))
    # "CTO" is not in "vector". But Chinese has no spaces, so any part of its text may be a word.
    whole = set(re.findall("[a-z0-9]+", typed))
    words = re.findall(r"[a-z0-9]+|[^\W_a-z0-9]+", reader)
    return bool(words) and all(word in (whole if word.isascii() else typed) for word in words)


def _reader(value: object, report: Report, feedback: str) -> str:
    """Return the planner's reader, or the report's present one if it gave none that the user named."""
    if value == "":
        return ""
    reader = _line(value, MAX_TITLE)
    typed = "\n".join([report.topic, report.instructions, feedback, report.reader])
    return reader if is_named_in(reader, typed) else report.reader


def _code(value: object) -> str | None:
    given = _line(value, 40)
    return normalize_language(given) or (given if re.fullmatch("[a-z]{2}", given) else None)


def _usual_sections(report: Report) -> tuple[int, int]:
    fewest, usual = DEPTHS[report.depth].sections
    if not report.words:
        return fewest, usual
    # No section so short that it says nothing, or too long to be written in one reply.
    least, most = -(-report.words // 1800), max(report.words // 200, 1)
    return max(min(fewest, most), least), max(min(usual, most), least)


def scout(context: Context, engine_queries: Callable[[], EngineQueries]) -> list[SavedPassage]:
    """Search once for the topic, and return snippets.

    The outline is worth more than they are, so nothing is waited for.
    """
    key = key_of("scouting failed")
    if not (problem := context.journal.get(key)):
        try:
            results = (queries := engine_queries()).search(
                [shorten(one_line(context.report.topic), 60).rstrip("…")]
            )
        except StorageError:
            raise
        except (TransientError, ConfigError) as error:
            context.journal.put(key, problem := error.message.to_json())
        else:
            found = [Passage(r.url, r.title, r.snippet, date=r.date, site=r.site) for r in results]
            found = [*{page_identity(p.url): p for p in found}.values(), *chain(*queries.passages)]
            return as_saved([replace(p, text=shorten(one_line(p.text), 120)) for p in found], {})
    context.warn(Message("no_scouting", cause=Message.from_json(problem)))
    return []


def _fitting(names: Sequence[str], room: int) -> Sequence[str]:
    """Return the names, or an even spread of them if not all fit, so that no folder is missed."""
    size = sum(count_tokens(name) + 2 for name in names)
    return names[:: size // max(room, 1) + 1]


def _sections(items: list[Any]) -> tuple[Section, ...]:
    sections: dict[str, Section] = {}
    for item in items:
        fields = item if isinstance(item, dict) else {"title": item}
        title = _line(fields.get("title") or fields.get("name"), MAX_TITLE).lstrip("# ")
        research = str(fields.get("research")).lower() not in ("false", "no", "0")
        description = _line(fields.get("description"), MAX_DESCRIPTION)
        if title:
            sections.setdefault(title, Section(len(sections) + 1, title, description, research))
    return tuple(sections.values())


def _line(value: object, length: int) -> str:
    return one_line(value)[:length].strip() if isinstance(value, str) else ""
