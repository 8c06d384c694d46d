"""Answers a question from what a report has read, and from its text if it has any yet."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from deep_research.core.records import SavedPassage, Section
from deep_research.errors import ResearchError
from deep_research.evidence import PassageIndex
from deep_research.evidence.language import detect_language
from deep_research.evidence.text import count_tokens, shorten
from deep_research.providers.interfaces import Reply
from deep_research.research.model_calls import ModelCaller
from deep_research.research.parallel import COMPUTING
from deep_research.research.passage_ranking import CANDIDATES, as_saved, best_passages
from deep_research.research.prompts import (
    TEXT,
    Prompt,
    list_of,
    numbered,
    object_of,
    prompt,
    size_of,
)
from deep_research.research.replies import json_in, lines_in
from deep_research.research.tables_at_hand import TablesAtHand, is_spreadsheet
from deep_research.research.writing.lengths import length_in_words
from deep_research.research.writing.quoting import fitted
from deep_research.research.writing.sections import (
    WrittenText,
    affordable_words,
    ask_for_text,
    reject_refused_evidence,
)

MOST_PHRASES, LONGEST_PHRASE, TALK_ROOM = 4, 200, 1500
SMALL_SHEET_PASSAGES = 15
Talk = Sequence[Sequence[str]]
"""The talk so far is the earlier questions, each with its answer."""


def choose_phrases(
    caller: ModelCaller, question: str, talk: Talk, languages: Sequence[str]
) -> list[str]:
    """Have the model choose phrases to look up in sources that are in the `languages`.

    A question's own words may be "and in Spain?", or in another language than its sources.
    """
    report = caller.context.report
    schema = object_of(phrases=list_of(TEXT, MOST_PHRASES))

    def build(room: int) -> Prompt:
        values = {"question": question, "talk": _latest(talk, room), "languages": languages}
        return prompt("look_up", report, room, schema=schema, passages={}, **values)

    def read(reply: Reply, _: Prompt) -> list[str]:
        return lines_in(json_in(reply, "phrases")["phrases"], MOST_PHRASES, LONGEST_PHRASE)

    try:
        return caller.ask(build, read, room=TALK_ROOM, reply_tokens=100) if languages else []
    except ResearchError:
        return [earlier for earlier, _ in talk[-1:]]


def look_up(
    aims: Sequence[str],
    index: PassageIndex,
    source_ids: Mapping[str, str],
    room: int,
    tables: TablesAtHand,
) -> list[SavedPassage]:
    """Find the passages that best match a question and its phrases, as many as fit in the room.

    The rest of a small sheet follows them, and may take half as much room again.
    """
    with COMPUTING:
        found = [as_saved(index.evidence(aim, CANDIDATES), source_ids) for aim in aims]
    found = [list(tables.thinned(ranking)) for ranking in found]
    with COMPUTING:
        best = best_passages(found, room, copies_only=True)
    spare = room * 3 // 2 - sum(map(size_of, best))
    # A form's unit or its note may stand far from the row that is asked about.
    for url, sheet in dict.fromkeys((p.url, p.sheet) for p in best if is_spreadsheet(p.url)):
        own = [passage for passage in index.passages_of(url) if passage.sheet == sheet]
        whole = as_saved(own, source_ids) if len(own) <= SMALL_SHEET_PASSAGES else []
        rest = [passage for passage in whole if passage not in best]
        size = sum(map(size_of, rest))
        if size <= spare and not any(map(tables.large_tables_of, rest)):
            best, spare = [*best, *rest], spare - size
    return best


def write_answer(
    caller: ModelCaller,
    question: Section,
    found: Sequence[SavedPassage],
    sections: Sequence[Section],
    cited: Sequence[SavedPassage],
    talk: Talk,
) -> WrittenText:
    """Answer the question from the passages `found`, and from the report's `sections`.

    The answer may cite whatever those have `cited`.
    """
    report = caller.context.report
    words = affordable_words(caller, report.effort.words // (1 if report.words else 2))
    ordered = list(dict.fromkeys([*found, *cited]))
    # A quick answer's language is a guess from the question, unless the user chose another.
    language_is_chosen = not sections and report.language != detect_language(report.topic)

    def build(room: int) -> Prompt:
        reject_refused_evidence(caller, ordered)
        citable = dict(enumerate(caller.permitted(ordered), 1))
        written, earlier = fitted(sections, citable, room // 3), _latest(talk, room // 8)
        used = sum(count_tokens(text) for _, text in (*written, *earlier))
        left = min(room - used, report.effort.evidence * 3 // 2)
        built = prompt(
            "answer",
            report,
            room,
            passages=numbered(citable.values(), left),
            written=written,
            talk=earlier,
            section=question,
            has_report=bool(sections),
            language_is_chosen=language_is_chosen,
            length=length_in_words(words, report.language),
        )
        return replace(built, passages=citable)

    # Like a summary, an answer may say again what the report says, and need cite nothing.
    unresearched = replace(question, research=False)
    body, _, _ = ask_for_text(
        caller, unresearched, build, report.effort.evidence * 2, words, "answer"
    )
    return WrittenText(*body.finish())


def _latest(talk: Talk, room: int) -> Talk:
    kept = talk[-max(room // 150, 1) :]
    return [[shorten(text, room // len(kept)) for text in pair] for pair in kept]
