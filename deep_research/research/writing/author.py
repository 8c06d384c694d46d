"""The author's conversation, in which one model holds all the evidence and writes every section."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, chain
from typing import Any

from deep_research.core.conversation import Conversation
from deep_research.core.records import SavedPassage, Section
from deep_research.evidence.text import count_tokens, shorten
from deep_research.messages import Message
from deep_research.research.model_calls import ModelCaller
from deep_research.research.prompts import WHOLE_CONTEXT, Prompt, numbered, prompt
from deep_research.research.writing.quoting import Numbering, cited_in, fitted, tokens_in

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
    to_rewrite: Sequence[Section] = ()
    """The turn rewrites these sections of the original, so the user is warned if they are cut."""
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
        caller.inherit_refusals(self._conversation.refused)

    @property
    def conversation(self) -> Conversation:
        """Return the conversation so far, or an empty one if it holds a source that was refused."""
        urls = (self.passages[number].url for number in self._conversation.passage_ids)
        return self._conversation if self.caller.refused.isdisjoint(urls) else Conversation()

    def turn(self, template: str, material: Material, task: Task, room: int) -> Prompt:
        self._whole = self.whole_turn(template, material, task, room)
        return self._whole or self._short_turn(template, material, task, room)

    def whole_turn(self, template: str, material: Material, task: Task, room: int) -> Prompt | None:
        """Return the conversation's next turn, or None if the request would not fit the room."""
        conversation = self.conversation
        held = [self.passages[number] for number in conversation.passage_ids]
        unseen = [s for s in material.written if s.id not in conversation.section_ids]
        wanted = [*material.needed, *material.background, *cited_in(unseen, self.passages)]
        wanted += cited_in(material.original, self.passages, with_failed=True)
        known = {passage.id for passage in held}
        new = {p.id: p for p in self.caller.permitted(wanted) if p.id not in known}
        # Building a large prompt is slow, and its bare texts often show that it can't fit.
        texts = chain(*conversation.turns, (p.text.replace("\n\n", "\n") for p in new.values()))
        if any(size > room for size in accumulate(map(count_tokens, texts))):
            return None
        numbering = dict(enumerate([*held, *new.values()], 1))
        shown = {number: p for number, p in numbering.items() if p.id in new}
        if conversation.turns:
            material = Material()  # Its first turn had the rest.
        material = replace(material, written=unseen)
        original_room = tokens_in(material.original, numbering)
        built = self._prompt(
            template, material, task, WHOLE_CONTEXT, shown, numbering, original_room
        )
        whole = replace(built, earlier=conversation.turns)
        return whole if whole.size <= room else None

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
        """The original takes its room first, since it has all that a rewriting is to say."""
        needed = self.caller.permitted(material.needed)
        texts = [*material.written, *material.answers]
        cited = cited_in(material.original, self.passages, with_failed=True)
        # A finding keeps its citation even where there is no room to show its passage.
        rest = self.caller.permitted([*cited, *cited_in(texts, self.passages)])
        original, original_room = _part_of_original(material, _numbering([*needed, *rest]), room)
        left = room - original_room
        words = sum(count_tokens(section.text or "") for section in texts)
        taken = min(words, left // 3) + min(count_tokens(material.storyline), left // 5)
        shown = numbered(needed, left - taken)
        numbering = _numbering([*needed[: len(shown)], *rest])
        # Each try has less room than the last, so what is cut here is cut in the prompt that is sent.
        if material.to_rewrite and tokens_in(original, numbering) > original_room:
            self.caller.context.warn(Message("original_cut"))
        material = replace(material, original=original)
        return self._prompt(
            template, material, task, room, shown, numbering, original_room, goes_on=False
        )

    def _prompt(
        self,
        template: str,
        material: Material,
        task: Task,
        room: int,
        shown: Numbering,
        numbering: Numbering,
        original_room: int,
        goes_on: bool = True,
    ) -> Prompt:
        left = max(room - original_room, 0)
        kinds_of_text = sum(map(bool, (material.written, material.answers)))
        share = left // 3 // max(kinds_of_text, 1)
        built = prompt(
            template,
            self.caller.context.report,
            room,
            passages=shown,
            goes_on=goes_on and bool(self.conversation.turns),
            storyline=shorten(material.storyline, left // 5),
            written=fitted(material.written, numbering, share),
            original=fitted(material.original, numbering, original_room, with_failed=True),
            answers=fitted(material.answers, numbering, share),
            **task(room, numbering),
        )
        return replace(built, passages=numbering)


def _numbering(passages: Sequence[SavedPassage]) -> Numbering:
    return dict(enumerate({passage.id: passage for passage in passages}.values(), 1))


def _part_of_original(
    material: Material, numbering: Numbering, room: int
) -> tuple[Sequence[Section], int]:
    """Return the sections of the original that a short turn is given, and their room.

    If not all of them fit, a turn that rewrites just one gets that, in as much room as it needs.
    """
    sections, most = material.original, room * 2 // 3
    if len(material.to_rewrite) == 1 and tokens_in(sections, numbering) > most:
        sections, most = material.to_rewrite, room
    # The turn may yet give a passage a longer number, and that must not cut the text.
    longest = dict(enumerate(numbering.values(), 1000))
    return sections, min(tokens_in(sections, longest), most)
