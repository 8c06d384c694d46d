"""Asks a model which references a draft cites in forms that code does not read."""

from collections.abc import Sequence
from functools import partial

from deep_research.errors import ResearchError
from deep_research.evidence.text import count_tokens, one_line, shorten
from deep_research.messages import Message
from deep_research.prose.citations import URL
from deep_research.prose.drafts.other_marks import NamedMark
from deep_research.prose.drafts.references import Listed
from deep_research.providers.interfaces import Reply
from deep_research.research.model_calls import ModelCaller
from deep_research.research.prompts import INTEGER, TEXT, Prompt, object_of, prompt
from deep_research.research.replies import json_in, numbers_in

SENTENCES_IN_A_CALL, ENTRY_TOKENS, REPLY_TOKENS = 80, 40, 1000
SCHEMA = object_of(
    marks={"type": "array", "items": object_of(sentence=INTEGER, mark=TEXT, reference=INTEGER)}
)


def read_marks(
    caller: ModelCaller, sentences: Sequence[str], entries: Sequence[Listed]
) -> list[NamedMark]:
    """Return the marks that the model finds. If it can't be asked, warn and return those so far."""
    references = [(e.label, shorten(one_line(URL.sub("", e.text)), ENTRY_TOKENS)) for e in entries]
    numbered = list(enumerate(sentences, 1))
    marks: list[NamedMark] = []
    for start in range(0, len(numbered), SENTENCES_IN_A_CALL):
        batch = dict(numbered[start : start + SENTENCES_IN_A_CALL])
        build = partial(
            prompt,
            "marks",
            caller.context.report,
            schema=SCHEMA,
            references=references,
            sentences=batch,
        )
        read = partial(_marks_in, batch, len(entries))
        room = count_tokens(build(0).text)
        try:
            marks += caller.ask(build, read, room=max(room, 1000), reply_tokens=REPLY_TOKENS)
        except ResearchError as error:
            caller.context.warn(Message("draft_marks_unread", cause=error.message))
            break
    return marks


def _marks_in(batch: dict[int, str], entries: int, reply: Reply, _: Prompt) -> list[NamedMark]:
    items = json_in(reply, "marks")["marks"]
    return [
        NamedMark(sentence - 1, str(item.get("mark") or "").strip(), number - 1 if number else None)
        for item in (items if isinstance(items, list) else ())
        if isinstance(item, dict)
        for sentence in numbers_in(item.get("sentence"))[:1]
        for number in numbers_in(str(item.get("reference")))
        if sentence in batch and 0 <= number <= entries
    ]
