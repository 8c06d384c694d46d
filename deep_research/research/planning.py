"""Has the planner turn a topic into an outline, after a quick look at what there is to find."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from deep_research.core.depth import DEPTHS, counts_characters
from deep_research.core.hashing import key_of
from deep_research.core.options import MAX_DESCRIPTION, MAX_TITLE
from deep_research.core.records import Outline, Report, SavedPassage, Section
from deep_research.errors import ConfigError, StorageError, TransientError
from deep_research.evidence import Passage
from deep_research.evidence.addresses import page_identity
from deep_research.evidence.language import normalize_language
from deep_research.evidence.text import count_tokens, one_line, shorten
from deep_research.messages import Message
from deep_research.providers.interfaces import Reply
from deep_research.research.context import Context
from deep_research.research.gathering.engine_queries import EngineQueries
from deep_research.research.model_calls import ModelCaller
from deep_research.research.passage_ranking import saved
from deep_research.research.prompts import TEXT, Prompt, list_of, numbered, object_of, prompt
from deep_research.research.replies import UnusableReplyError, json_in, lines_in

SECTION = object_of(title=TEXT, description=TEXT, research={"type": "boolean"})
SECTION_TOKENS = 110
SCOUTING_ROOM = 1500


def plan(
    caller: ModelCaller,
    engine_queries: Callable[[], EngineQueries],
    at_hand: Sequence[str],
    most: int,
    feedback: str,
    languages: Sequence[str] = (),
    guessed: bool = False,
) -> Outline:
    """An outline of at most `most` sections. `at_hand` names the user's files and addresses.

    If the report's language is only `guessed`, the planner names it.
    """
    report = caller.context.report
    glimpses = _scout(caller.context, engine_queries)
    schema = object_of(
        **{"language": TEXT} if guessed else {},
        title=TEXT,
        sections=list_of(SECTION, most, least=1),
        questions=list_of(TEXT, 3),
    )
    fewest, usual = (min(count, most) for count in _usual_sections(report))

    def build(room: int) -> Prompt:
        shown = numbered(caller.permitted(glimpses), min(room // 2, SCOUTING_ROOM))
        values: dict[str, Any] = {"fewest": fewest, "usual": usual, "most": most}
        values |= {
            "feedback": feedback,
            "guessed": guessed,
            "languages": languages,
            "unit": "characters" if counts_characters(report.language) else "words",
            "at_hand": _fitting(at_hand, room // 12),
            "all": len(at_hand),
        }
        return prompt("outline", report, room, passages=shown, schema=schema, **values)

    def read(reply: Reply, _: Prompt) -> Outline:
        answer = json_in(reply, "sections")
        items = answer["sections"] if isinstance(answer["sections"], list) else []
        sections = _sections(items)[:most]
        if not sections:
            raise UnusableReplyError(Message("reply_no_sections"))
        title = _line(answer.get("title"), MAX_TITLE) or report.title
        questions = tuple(lines_in(answer.get("questions"), 3, 500))
        language = _code(answer.get("language")) if guessed else None
        return Outline(title, sections, questions, language)

    reply_tokens = 100 + usual * SECTION_TOKENS
    return caller.ask(build, read, room=24_000, reply_tokens=reply_tokens, vital=True)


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


def _scout(context: Context, engine_queries: Callable[[], EngineQueries]) -> list[SavedPassage]:
    """Snippets for the topic. The outline is worth more than they are, so nothing is waited for."""
    key = key_of("scouting failed")
    if not (problem := context.journal.get(key)):
        try:
            results = (scout := engine_queries()).search(
                [shorten(one_line(context.report.topic), 60).rstrip("…")]
            )
        except StorageError:
            raise
        except (TransientError, ConfigError) as error:
            context.journal.put(key, problem := error.message.to_json())
        else:
            found = [Passage(r.url, r.title, r.snippet, date=r.date, site=r.site) for r in results]
            found = [*{page_identity(p.url): p for p in found}.values(), *chain(*scout.passages)]
            return saved([replace(p, text=shorten(one_line(p.text), 120)) for p in found], {})
    context.warn(Message("no_scouting", cause=Message.from_json(problem)))
    return []


def _fitting(names: Sequence[str], room: int) -> Sequence[str]:
    """Evenly spread if not all fit, so that no folder is missed."""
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
