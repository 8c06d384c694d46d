"""Builds prompts from the Jinja files, and fits evidence into them."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any

from deep_research.core.conversation import Turn
from deep_research.core.depth import unit_of_length
from deep_research.core.records import Report, SavedPassage
from deep_research.core.templates import render
from deep_research.evidence.language import language_name
from deep_research.evidence.text import count_tokens, shorten

TAG_TOKENS = 15


WHOLE_CONTEXT = 600_000
"""A conversation may grow to this many tokens, unless the model turns out to take fewer."""


@dataclass(frozen=True)
class Prompt:
    text: str
    """This is the last message, which says what is wanted."""
    passages: Mapping[int, SavedPassage] = field(default_factory=dict)
    """The model may cite these passages, by the small numbers that the conversation gave them."""
    json: bool = False
    earlier: tuple[Turn, ...] = ()

    @cached_property
    def size(self) -> int:
        """Estimate the tokens of the whole request."""
        return sum(map(count_tokens, [*chain(*self.earlier), self.text]))

    def answered(self, reply: str) -> tuple[Turn, ...]:
        """Return the conversation's turns, with this one at their end."""
        return (*self.earlier, Turn(self.text, reply))


def prompt(
    name: str,
    report: Report,
    room: int,
    *,
    passages: Mapping[int, SavedPassage] | None = None,
    schema: Mapping[str, Any] | None = None,
    **values: Any,
) -> Prompt:
    """Render a prompt. `room` is the size of its material; the topic and outline shrink with it."""
    passages = passages or {}
    share = max(room // 3, 100)
    outline = [f"{s.title}: {s.description}".removesuffix(": ") for s in report.sections]
    if count_tokens(" ".join(outline)) > share:
        outline = [shorten(s.title, max(share // len(outline), 8)) for s in report.sections]
    # The planner needs every ask. Later, under a budget, a long topic must not crowd out evidence.
    topic_room = room if name == "outline" or report.token_budget is None else room // 3
    text = render(
        f"prompts/{name}.j2",
        report=report,
        room=room,
        date=report.date,
        language=language_name(report.language),
        unit=unit_of_length(report.language),
        topic=shorten(report.topic, max(topic_room, 80)),
        wishes=shorten(report.instructions, max(topic_room, 150)),
        outline=outline,
        passages=passages,
        schema=json.dumps(schema, separators=(",", ":")),
        **values,
    )
    return Prompt(re.sub(r"\n{3,}", "\n\n", text).strip(), passages, schema is not None)


def numbered(
    passages: Iterable[SavedPassage], room: int, first: int = 1
) -> dict[int, SavedPassage]:
    """Number as many of the first passages as fit, but at least the start of one."""
    shown: dict[int, SavedPassage] = {}
    for number, passage in enumerate(passages, first):
        size = size_of(passage)
        if size > room and shown:
            break
        if size > room:
            label = size - count_tokens(passage.text)
            return {first: replace(passage, text=shorten(passage.text, max(room - label, 60)))}
        shown[number] = passage
        room -= size
    return shown


def size_of(passage: SavedPassage) -> int:
    """Estimate the tokens that the passage takes in a prompt, with its tag."""
    label = f"{passage.title[:90]}{passage.heading[:90]}{passage.site}{passage.date}"
    if passage.result:
        label += " ".join([passage.result.query, *passage.result.withheld])
    return TAG_TOKENS + count_tokens(label) + count_tokens(passage.text)


def object_of(**properties: Mapping[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties)}


def list_of(items: Mapping[str, Any], most: int, least: int = 0) -> dict[str, Any]:
    return {"type": "array", "items": items, "minItems": least, "maxItems": most}


TEXT = {"type": "string"}
INTEGER = {"type": "integer"}
INTEGERS = {"type": "array", "items": INTEGER}
