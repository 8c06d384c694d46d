"""Answers a question about a finished report, from all that the report has read."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from deep_research.core.records import SavedPassage, Section
from deep_research.errors import ResearchError
from deep_research.evidence import PassageIndex
from deep_research.evidence.language import detect_language, language_name
from deep_research.evidence.text import count_tokens, shorten
from deep_research.providers.interfaces import Reply
from deep_research.research.model_calls import ModelCaller
from deep_research.research.parallel import COMPUTING
from deep_research.research.passage_ranking import CANDIDATES, as_saved, best_passages
from deep_research.research.prompts import TEXT, Prompt, list_of, numbered, object_of, prompt
from deep_research.research.replies import json_in, lines_in
from deep_research.research.writing.lengths import length_in_words
from deep_research.research.writing.quoting import fitted
from deep_research.research.writing.sections import (
    WrittenText,
    affordable_words,
    ask_for_text,
)

MOST_PHRASES, LONGEST_PHRASE, TALK_ROOM = 4, 200, 1500
Talk = Sequence[Sequence[str]]
"""The talk so far is the earlier questions, each with its answer."""


def look_up(
    caller: ModelCaller,
    question: str,
    talk: Talk,
    index: PassageIndex,
    source_ids: Mapping[str, str],
) -> list[SavedPassage]:
    """Find the passages that may answer a question, with phrases that the model chooses.

    A question's own words may be "and in Spain?", or in another language than its sources.
    """
    report = caller.context.report
    sample = index.passages[:: len(index.passages) // 8 + 1]
    languages = sorted({language_name(detect_language(passage.text)) for passage in sample})
    schema = object_of(phrases=list_of(TEXT, MOST_PHRASES))

    def build(room: int) -> Prompt:
        values = {"question": question, "talk": _latest(talk, room), "languages": languages}
        return prompt("look_up", report, room, schema=schema, passages={}, **values)

    def read(reply: Reply, _: Prompt) -> list[str]:
        return lines_in(json_in(reply, "phrases")["phrases"], MOST_PHRASES, LONGEST_PHRASE)

    try:
        phrases = caller.ask(build, read, room=TALK_ROOM, reply_tokens=100) if sample else []
    except ResearchError:
        phrases = [earlier for earlier, _ in talk[-1:]]
    with COMPUTING:
        found = [
            as_saved(index.evidence(aim, CANDIDATES), source_ids) for aim in (question, *phrases)
        ]
        return best_passages(found, report.effort.evidence, copies_only=True)


def write_answer(
    caller: ModelCaller,
    question: Section,
    found: Sequence[SavedPassage],
    sections: Sequence[Section],
    cited: Sequence[SavedPassage],
    talk: Talk,
    current: Collection[str],
) -> WrittenText:
    """Answer the question from the passages `found`, and from the report's `sections`.

    The answer may cite whatever those have `cited`. But it is shown only the passages of the
    `current` sources, since the report may cite an older reading.
    """
    report = caller.context.report
    words = affordable_words(caller, report.effort.words // 2)

    def is_current(passage: SavedPassage) -> bool:
        return passage in found or not passage.source_id or passage.source_id in current

    # What is shown goes first, so that it has the same numbers among all that may be cited.
    ordered = sorted(dict.fromkeys([*found, *cited]), key=is_current, reverse=True)

    def build(room: int) -> Prompt:
        citable = dict(enumerate(caller.permitted(ordered), 1))
        written, earlier = fitted(sections, citable, room // 3), _latest(talk, room // 8)
        used = sum(count_tokens(text) for _, text in (*written, *earlier))
        left = min(room - used, report.effort.evidence * 3 // 2)
        built = prompt(
            "answer",
            report,
            room,
            passages=numbered(filter(is_current, citable.values()), left),
            written=written,
            talk=earlier,
            section=question,
            length=length_in_words(words, report.language),
        )
        return replace(built, passages=citable)

    # Like a summary, an answer may say again what the report says, and need cite nothing.
    unresearched = replace(question, research=False)
    body, _, _ = ask_for_text(caller, unresearched, build, report.effort.evidence * 2, words)
    return WrittenText(*body.finish())


def _latest(talk: Talk, room: int) -> Talk:
    kept = talk[-max(room // 150, 1) :]
    return [[shorten(text, room // len(kept)) for text in pair] for pair in kept]
