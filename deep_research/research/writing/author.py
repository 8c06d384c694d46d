"""The author's conversation, in which one model holds all the evidence and writes every section."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from deep_research.core.conversation import Conversation
from deep_research.core.records import SavedPassage, Section
from deep_research.evidence.text import count_tokens, shorten
from deep_research.research.model_calls import ModelCaller
from deep_research.research.prompts import WHOLE_CONTEXT, Prompt, numbered, prompt
from deep_research.research.writing.quoting import Numbering, cited_in, fitted

Task = Callable[[int, Numbering], dict[str, Any]]
"""A task gives its template's own values, for some room and for the prompt's numbering."""


@dataclass(frozen=True)
class Material:
    """What the author should have seen by the end of a turn."""

    needed: Sequence[SavedPassage] = ()
    """These passages are shown first, and are the last to be left out when room is short."""
    background: Sequence[SavedPassage] = ()
    """These passages are shown only if everything fits."""
    written: Sequence[Section] = ()
    storyline: str = ""
    original: Sequence[Section] = ()
    """These are the sections of another report, which this one is a rewriting of."""
    answers: Sequence[Section] = ()
    """These are the report's answers to its reader's questions."""


class Author:
    """A turn adds to the conversation only what that lacks.

    If the conversation has outgrown the model's context or the budget, the turn is a prompt of its
    own, with the storyline and as much as fits of what it needs.
    """

    def __init__(
        self,
        caller: ModelCaller,
        passages: Mapping[int, SavedPassage],
        conversation: Conversation | None = None,
    ) -> None:
        self.caller = caller
        self.passages = passages
        self._conversation = conversation or Conversation()
        self._whole: Prompt | None = None
        caller.refused.update(self._conversation.refused)

    @property
    def conversation(self) -> Conversation:
        """Return the conversation so far, or an empty one if it holds a source that was refused."""
        urls = (self.passages[number].url for number in self._conversation.passage_ids)
        return self._conversation if self.caller.refused.isdisjoint(urls) else Conversation()

    def turn(self, template: str, material: Material, task: Task, room: int) -> Prompt:
        self._whole = self.whole_turn(template, material, task)
        if self._whole.size <= room:
            return self._whole
        return self._short_turn(template, material, task, room)

    def whole_turn(self, template: str, material: Material, task: Task) -> Prompt:
        conversation = self.conversation
        held = [self.passages[number] for number in conversation.passage_ids]
        unseen = [s for s in material.written if s.id not in conversation.section_ids]
        wanted = [*material.needed, *material.background, *cited_in(unseen, self.passages)]
        known = {passage.id for passage in held}
        new = {p.id: p for p in self.caller.permitted(wanted) if p.id not in known}
        numbering = dict(enumerate([*held, *new.values()], 1))
        shown = {number: p for number, p in numbering.items() if p.id in new}
        if conversation.turns:
            material = Material()  # Its first turn had the rest.
        material = replace(material, written=unseen)
        built = self._prompt(template, material, task, WHOLE_CONTEXT, shown, numbering)
        return replace(built, earlier=conversation.turns)

    def after(self, asked: Prompt, reply: str, sections: Sequence[Section]) -> Conversation | None:
        """Return the conversation after a turn that gave it the `sections`, unless that was short."""
        if asked is not self._whole:
            return None
        return Conversation(
            asked.answered(reply),
            tuple(passage.id for passage in asked.passages.values()),
            tuple(section.id for section in sections),
            tuple(sorted(self.caller.refused)),
        )

    def _short_turn(self, template: str, material: Material, task: Task, room: int) -> Prompt:
        needed = self.caller.permitted(material.needed)
        texts = [*material.written, *material.original, *material.answers]
        words = sum(count_tokens(section.text or "") for section in texts)
        taken = min(words, room // 3) + min(count_tokens(material.storyline), room // 5)
        shown = numbered(needed, room - taken)
        # A finding keeps its citation even where there is no room to show its passage.
        rest = self.caller.permitted(cited_in(texts, self.passages))
        citable = {passage.id: passage for passage in [*needed[: len(shown)], *rest]}
        numbering = dict(enumerate(citable.values(), 1))
        return self._prompt(template, material, task, room, shown, numbering, goes_on=False)

    def _prompt(
        self,
        template: str,
        material: Material,
        task: Task,
        room: int,
        shown: Numbering,
        numbering: Numbering,
        goes_on: bool = True,
    ) -> Prompt:
        kinds_of_text = sum(map(bool, (material.written, material.original, material.answers)))
        share = room // 3 // max(kinds_of_text, 1)
        built = prompt(
            template,
            self.caller.context.report,
            room,
            passages=shown,
            goes_on=goes_on and bool(self.conversation.turns),
            storyline=shorten(material.storyline, room // 5),
            written=fitted(material.written, numbering, share),
            original=fitted(material.original, numbering, share),
            answers=fitted(material.answers, numbering, share),
            **task(room, numbering),
        )
        return replace(built, passages=numbering)
