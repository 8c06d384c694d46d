"""Answers a question about a finished report, from all that the report has read."""

from collections.abc import Collection, Mapping, Sequence

from deep_research.core.records import SavedPassage
from deep_research.errors import ResearchError
from deep_research.evidence import PassageIndex
from deep_research.evidence.language import detect_language, language_name
from deep_research.evidence.text import count_tokens, shorten
from deep_research.providers.interfaces import Reply
from deep_research.research.model_calls import ModelCaller
from deep_research.research.parallel import COMPUTING
from deep_research.research.passage_ranking import CANDIDATES, pick, saved
from deep_research.research.prompts import TEXT, Prompt, list_of, numbered, object_of, prompt
from deep_research.research.replies import json_in, lines_in
from deep_research.research.writing.sections import Writer, WrittenText

MOST_PHRASES, LONGEST_PHRASE, TALK_ROOM = 4, 200, 1500
Talk = Sequence[Sequence[str]]
"""The earlier questions, each with its answer."""


def look_up(
    caller: ModelCaller,
    question: str,
    talk: Talk,
    index: PassageIndex,
    source_ids: Mapping[str, str],
) -> list[SavedPassage]:
    """A question's own words may be "and in Spain?", or in another language than its sources."""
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
        found = [saved(index.evidence(aim, CANDIDATES), source_ids) for aim in (question, *phrases)]
        return pick(found, report.effort.evidence, for_model=True)


class Answerer(Writer):
    """Its section's description is the question. It may cite whatever the report cites, too."""

    def answer(
        self, found: Sequence[SavedPassage], talk: Talk, current: Collection[str]
    ) -> WrittenText:
        """Only passages of the `current` sources are shown: the report may cite an older reading."""
        cited = [self._passages[n] for claim in self._claims for n in claim.passage_ids]
        cited = [passage for passage in cited if passage.text]  # Not a draft's dead references.

        def is_current(passage: SavedPassage) -> bool:
            return passage in found or not passage.source_id or passage.source_id in current

        # What is shown goes first, so that both are numbered alike.
        cited.sort(key=is_current, reverse=True)

        def build(room: int) -> Prompt:
            citable = dict(enumerate(self._caller.permitted(dict.fromkeys([*found, *cited])), 1))
            written, earlier = self._written(citable, room // 3), _latest(talk, room // 8)
            used = sum(count_tokens(text) for _, text in (*written, *earlier))
            fresh = (p for p in citable.values() if is_current(p))
            shown = numbered(fresh, min(room - used, self._effort.evidence * 3 // 2))
            return self._prompt("answer", room, shown, citable, written, talk=earlier)

        return self._write(build, self._effort.evidence * 2)


def _latest(talk: Talk, room: int) -> Talk:
    kept = talk[-max(room // 150, 1) :]
    return [[shorten(text, room // len(kept)) for text in pair] for pair in kept]
