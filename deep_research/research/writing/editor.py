"""Has the author reread the whole report, and mend single sentences.

It does not rewrite freely, because that loses facts and citations.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from deep_research.core.records import SavedPassage, Section
from deep_research.errors import ResearchError
from deep_research.evidence.text import count_tokens, shorten
from deep_research.messages import Message
from deep_research.prose import Entry, StoredText
from deep_research.prose.length import words_in
from deep_research.prose.marks import brackets
from deep_research.prose.structure import Code
from deep_research.providers.interfaces import Reply
from deep_research.research.checking.checker import Checker
from deep_research.research.parallel import each
from deep_research.research.prompts import (
    INTEGER,
    INTEGERS,
    TEXT,
    WHOLE_CONTEXT,
    Prompt,
    numbered,
    object_of,
    prompt,
)
from deep_research.research.replies import by_id, json_in, numbers_in
from deep_research.research.writing.author import Author, Material
from deep_research.research.writing.edits import (
    Applied,
    NewText,
    Sentence,
    apply_texts,
    remove,
    settle,
)
from deep_research.research.writing.lengths import length_in_words
from deep_research.research.writing.quoting import Numbering
from deep_research.research.writing.removals import still_needed

EDITS = {"type": "array", "items": object_of(id=INTEGER, text=TEXT)}
AFTER_A_CHANGE = object_of(edits=EDITS, answered=INTEGERS, outdated=INTEGERS)
FOR_A_NEW_REPORT = object_of(
    faults={"type": "array", "items": TEXT},
    edits=EDITS,
    additions={"type": "array", "items": object_of(after=INTEGER, text=TEXT)},
    answered=INTEGERS,
)
REPLY_TOKENS = 500
SENTENCE_TAG_TOKENS = 14


@dataclass(frozen=True)
class Brief:
    """What the editor is to look at, and what it must leave alone."""

    sections: Sequence[Section]
    changed: Collection[int] = ()
    """A change has just written the sections with these ids, so they stay as they are."""
    removed: Sequence[str] = ()
    """The change took these sentences out."""
    typed: Mapping[int, Collection[str]] = field(default_factory=dict)
    """A person typed these sentences, which stay as they are. The keys are the sections' ids."""
    found: Sequence[SavedPassage] = ()
    """These passages may close the sections' gaps."""
    is_new: bool = False
    words: int = 0
    """The storyline planned a new report at this length."""


@dataclass
class Edited:
    sections: list[Section] = field(default_factory=list)
    """These are the sections whose text or gaps changed."""
    doubtful: list[Section] = field(default_factory=list)
    """These may still be out of date: the editor lacked room for them or the change, or failed."""


class Editor:
    """`checker_for` gives the checker of a section's edits."""

    def __init__(
        self, author: Author, brief: Brief, checker_for: Callable[[Section], Checker]
    ) -> None:
        self._author = author
        self._brief = brief
        self._checker_for = checker_for
        self._bodies = {s.id: StoredText(s.text or "", s.claims) for s in brief.sections}
        sentences = [
            Sentence(section, entry, entry.claim)
            for section in brief.sections
            for entry in self._bodies[section.id].entries
            if entry.claim and not entry.is_heading
        ]
        self._sentences = dict(enumerate(sentences, 1))
        self._gaps = [(section.id, gap) for section in brief.sections for gap in section.gaps]
        self._seen = list(brief.sections)
        self._saw_all_removed = True

    def edit(self) -> Edited:
        """Ask for edits, and apply those that pass their check. Raises ResearchError if none come."""

        def read(reply: Reply, asked: Prompt) -> tuple[Reply, Prompt]:
            by_id(reply, "edits")
            return reply, asked

        caller = self._author.caller
        reply, asked = caller.ask(self._build, read, room=WHOLE_CONTEXT, reply_tokens=REPLY_TOKENS)
        said = json_in(reply, "edits")
        edits = {
            self._sentences[number]: item["text"].strip()
            for number, item in by_id(reply, "edits").items()
            if number in self._sentences and isinstance(item.get("text"), str)
        }
        allowed = {s: text for s, text in edits.items() if not self._is_locked(s)}
        texts = [NewText(sentence, text) for sentence, text in allowed.items() if text]
        texts += self._additions(said) if self._brief.is_new else []
        applied = self._apply(texts, asked.passages)
        removed = self._remove([sentence for sentence, text in allowed.items() if not text])
        sections, applied = self._settle(applied, removed)
        made = [*(edit.new.sentence for edit in applied), *removed]

        numbers = numbers_in(said.get("outdated"))
        unmended = [self._sentences[number] for number in numbers if number in self._sentences]
        unmended += [s for s in edits if s not in made and not self._brief.is_new]
        doubtful = {s.section.id for s in unmended if s.entry.cells}
        if not self._saw_all_removed:  # Any sentence may refer to one that it was not told of.
            doubtful = {sentence.section.id for sentence in self._sentences.values()}
        doubtful.difference_update(self._brief.changed)
        # A gap may have been answered by a text that was then dropped.
        answered = numbers_in(said.get("answered")) if len(applied) == len(texts) else []
        closed = {gap for number, gap in enumerate(self._gaps, 1) if number in answered}
        return Edited(
            self._changed_sections(sections, closed),
            [s for s in self._brief.sections if s.id in doubtful or s not in self._seen],
        )

    def _is_locked(self, sentence: Sentence) -> bool:
        brief, section_id = self._brief, sentence.section.id
        return section_id in brief.changed or sentence.entry.text in brief.typed.get(section_id, ())

    def _build(self, room: int) -> Prompt:
        author, brief = self._author, self._brief
        cited = dict.fromkeys(n for s in self._sentences.values() for n in s.claim.passage_ids)
        passages = [author.passages[number] for number in cited if author.passages[number].text]
        self._seen = list(brief.sections)
        if author.conversation.turns:
            whole = author.whole_turn("editor", Material(brief.found, passages), self._task, room)
            if whole:
                return whole
        # The sentences have been checked, so a new conversation can do without their passages.
        found = author.caller.permitted(brief.found)
        shown = numbered(found, room // 4)
        citable = {p.id: p for p in [*found[: len(shown)], *author.caller.permitted(passages)]}
        numbering = dict(enumerate(citable.values(), 1))
        self._seen = self._fitting(room * 3 // 4)
        report = author.caller.context.report
        values = self._task(room, numbering)
        built = prompt("editor", report, room, passages=shown, goes_on=False, **values)
        return replace(built, passages=numbering)

    def _fitting(self, room: int) -> list[Section]:
        """Choose whole sections that fit: first the changed ones, and then the summaries.

        Raises ResearchError if a changed one is left out, since the rest is to be judged by it.
        """
        sections, changed = self._brief.sections, self._brief.changed
        chosen = []
        for section in sorted(sections, key=lambda s: (s.id not in changed, s.research)):
            size = sum(count_tokens(c.sentence) + SENTENCE_TAG_TOKENS for c in section.claims)
            if size <= room:
                chosen.append(section.id)
                room -= size
            elif section.id in changed:
                raise ResearchError(Message("editor_no_room_for_change"))
        if not chosen:
            raise ResearchError(Message("editor_no_room"))
        return [section for section in sections if section.id in chosen]

    def _task(self, room: int, numbering: Numbering) -> dict[str, Any]:
        numbers = {passage.id: number for number, passage in numbering.items()}
        ids = {sentence.entry: number for number, sentence in self._sentences.items()}

        def cite(cited: Sequence[int]) -> str:
            return brackets(numbers[passage] for passage in cited if passage in numbers)

        def line(entry: Entry | Code) -> dict[str, Any]:
            if isinstance(entry, Code):
                return {"id": None, "text": f"```\n{entry.text}\n```"}
            sentence = self._sentences.get(ids.get(entry, 0))
            if sentence is None:
                return {"id": None, "text": entry.text}
            claim = sentence.claim
            return {
                "id": ids[entry],
                "text": entry.written(cite),
                "verdict": claim.verdict,
                "problem": str(claim.reason) if claim.verdict == "unsupported" else "",
                "locked": self._is_locked(sentence),
            }

        brief, language = self._brief, self._author.caller.context.report.language
        words = sum(words_in(section, language) for section in brief.sections) if brief.words else 0
        gaps = "\n".join(f"{number}. {gap}" for number, (_, gap) in enumerate(self._gaps, 1))
        # A change comes with no passages to show, so what it removed has their room.
        removed = "\n".join(brief.removed)
        removed_shown = shorten(removed, room // 4)
        self._saw_all_removed = removed_shown == removed
        return {
            "schema": FOR_A_NEW_REPORT if brief.is_new else AFTER_A_CHANGE,
            "length": length_in_words(words, language) if brief.words else "",
            "planned": length_in_words(brief.words, language),
            "is_new": brief.is_new,
            "removed": removed_shown,
            "gaps": shorten(gaps, room // 8),
            "sections": [
                (s.title, s.id in brief.changed, list(map(line, self._bodies[s.id].parts)))
                for s in self._seen
            ],
        }

    def _additions(self, said: Mapping[str, Any]) -> list[NewText]:
        items = said.get("additions")
        additions = []
        for item in items if isinstance(items, list) else ():
            if isinstance(item, dict) and isinstance(item.get("text"), str):
                after = self._sentences.get(next(iter(numbers_in(item.get("after"))), 0))
                additions += [NewText(after, item["text"].strip(), True)] if after else []
        return additions

    def _apply(self, texts: Sequence[NewText], numbering: Numbering) -> list[Applied]:
        language = self._author.caller.context.report.language

        def apply_in(section: Section) -> list[Applied]:
            own = [new for new in texts if new.sentence.section is section]
            checker = self._checker_for(section)
            return apply_texts(self._bodies[section.id], own, checker, numbering, language)

        sections = [s for s in self._brief.sections if any(t.sentence.section is s for t in texts)]
        # Under a budget there is one call at a time, so that what is left is known.
        in_turn = self._author.caller.left is not None
        applied = map(apply_in, sections) if in_turn else each(apply_in, sections)
        return [new for own in applied for new in own]

    def _remove(self, unwanted: Sequence[Sentence]) -> list[Sentence]:
        """Remove the sentences that the report can do without, and return them."""
        going = {sentence.entry for sentence in unwanted}
        staying = [e.text for body in self._bodies.values() for e in body.entries if e not in going]
        needed = still_needed(self._author.caller, unwanted, staying)
        return [s for s in unwanted if s not in needed and remove(s, self._bodies)]

    def _settle(
        self, applied: Sequence[Applied], removed: Sequence[Sentence]
    ) -> tuple[list[Section], list[Applied]]:
        """Return every section as it is to be stored, and the edits that stay."""
        sections, staying = [], []
        for old in self._brief.sections:
            own = [edit for edit in applied if edit.new.sentence.section is old]
            new = old
            if own or any(sentence.section is old for sentence in removed):
                new, undone = settle(self._bodies[old.id], old, own, self._checker_for(old))
                staying += [edit for edit in own if edit not in undone]
            sections.append(new)
        return sections, staying

    def _changed_sections(
        self, sections: Sequence[Section], closed: Collection[tuple[int, str]]
    ) -> list[Section]:
        now = [
            replace(section, gaps=tuple(g for g in section.gaps if (section.id, g) not in closed))
            for section in sections
        ]
        return [new for new, old in zip(now, self._brief.sections, strict=True) if new != old]
