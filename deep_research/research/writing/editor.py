"""Has the author reread the whole report, and mend single sentences.

It does not rewrite freely, because that loses facts and citations.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from deep_research.core.records import Claim, SavedPassage, Section
from deep_research.errors import ResearchError
from deep_research.evidence.claims.objections import missing_figures
from deep_research.evidence.terms import GAP, tokens
from deep_research.evidence.text import count_tokens, shorten
from deep_research.messages import Message
from deep_research.prose import Entry, StoredText
from deep_research.prose.marks import brackets
from deep_research.prose.model_reply import repaired, without_empty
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
from deep_research.research.writing.quoting import Numbering

SCHEMA = object_of(
    edits={"type": "array", "items": object_of(id=INTEGER, text=TEXT)},
    answered=INTEGERS,
    outdated=INTEGERS,
)
REPLY_TOKENS = 500
SENTENCE_TAG_TOKENS = 14
SAME_FACT = 0.6
"""A sentence is repeated by one that has all its figures, and at least this share of its words."""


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


@dataclass
class Edited:
    sections: list[Section] = field(default_factory=list)
    """These are the sections whose text or gaps changed."""
    doubtful: list[Section] = field(default_factory=list)
    """These may still be out of date: the editor did not see them, or could not mend them."""


@dataclass(frozen=True, eq=False)
class _Sentence:
    section: Section
    entry: Entry
    claim: Claim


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
            _Sentence(section, entry, entry.claim)
            for section in brief.sections
            for entry in self._bodies[section.id].entries
            if entry.claim and not entry.is_heading
        ]
        self._sentences = dict(enumerate(sentences, 1))
        self._gaps = [(section.id, gap) for section in brief.sections for gap in section.gaps]
        self._seen = list(brief.sections)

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
        made = self._replace({s: text for s, text in allowed.items() if text}, asked.passages)
        made += self._remove([s for s, text in allowed.items() if not text])

        numbers = numbers_in(said.get("outdated"))
        unmended = [self._sentences[number] for number in numbers if number in self._sentences]
        unmended += [s for s in edits if s not in made and not self._brief.is_new]
        doubtful = {s.section.id for s in unmended if s.entry.cells}.difference(self._brief.changed)
        # A gap may have been answered by an edit that was then dropped.
        answered = numbers_in(said.get("answered")) if len(made) == len(allowed) else []
        closed = {gap for number, gap in enumerate(self._gaps, 1) if number in answered}
        return Edited(
            self._changed_sections({sentence.section.id for sentence in made}, closed),
            [s for s in self._brief.sections if s.id in doubtful or s not in self._seen],
        )

    def _is_locked(self, sentence: _Sentence) -> bool:
        brief, section_id = self._brief, sentence.section.id
        return section_id in brief.changed or sentence.entry.text in brief.typed.get(section_id, ())

    def _build(self, room: int) -> Prompt:
        author, brief = self._author, self._brief
        cited = dict.fromkeys(n for s in self._sentences.values() for n in s.claim.passage_ids)
        passages = [author.passages[number] for number in cited if author.passages[number].text]
        self._seen = list(brief.sections)
        if author.conversation.turns:
            whole = author.whole_turn("editor", Material(brief.found, passages), self._task)
            if whole.size <= room:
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
        """Choose whole sections that fit: first the changed ones, and then the summaries."""
        sections, changed = self._brief.sections, self._brief.changed
        chosen = []
        for section in sorted(sections, key=lambda s: (s.id not in changed, s.research)):
            size = sum(count_tokens(c.sentence) + SENTENCE_TAG_TOKENS for c in section.claims)
            if size <= room:
                chosen.append(section.id)
                room -= size
        if not chosen:
            raise ResearchError(Message("editor_no_room"))
        return [section for section in sections if section.id in chosen]

    def _task(self, room: int, numbering: Numbering) -> dict[str, Any]:
        numbers = {passage.id: number for number, passage in numbering.items()}
        ids = {sentence.entry: number for number, sentence in self._sentences.items()}

        def cite(cited: Sequence[int]) -> str:
            return brackets(numbers[passage] for passage in cited if passage in numbers)

        def line(entry: Entry) -> dict[str, Any]:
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

        brief = self._brief
        gaps = "\n".join(f"{number}. {gap}" for number, (_, gap) in enumerate(self._gaps, 1))
        return {
            "schema": SCHEMA,
            "is_new": brief.is_new,
            "removed": shorten("\n".join(brief.removed), room // 8),
            "gaps": shorten(gaps, room // 8),
            "sections": [
                (s.title, s.id in brief.changed, list(map(line, self._bodies[s.id].entries)))
                for s in self._seen
            ],
        }

    def _replace(self, texts: Mapping[_Sentence, str], numbering: Numbering) -> list[_Sentence]:
        language = self._author.caller.context.report.language

        def try_in(section: Section) -> list[_Sentence]:
            own = {s.entry: s for s in texts if s.section is section}
            offers = {e: repaired(e, texts[s], numbering, language) for e, s in own.items()}
            accepted = self._checker_for(section).replace_sound(self._bodies[section.id], offers)
            return [own[entry] for entry in accepted]

        sections = [s for s in self._brief.sections if any(t.section is s for t in texts)]
        # Under a budget there is one call at a time, so that what is left is known.
        in_turn = self._author.caller.left is not None
        made = map(try_in, sections) if in_turn else each(try_in, sections)
        return [sentence for own in made for sentence in own]

    def _remove(self, sentences: Sequence[_Sentence]) -> list[_Sentence]:
        removed = []
        for sentence in sentences:
            others = [s for s in self._sentences.values() if s is not sentence and s.entry.cells]
            is_last = not any(other.section is sentence.section for other in others)
            leads_others = any(other.entry.lead is sentence.entry for other in others)
            if is_last or (leads_others and sentence.claim.verdict != "unsupported"):
                continue
            is_fact = sentence.claim.verdict in ("supported", "unchecked")
            if not is_fact or any(_repeats(other.entry, sentence.entry) for other in others):
                sentence.entry.cells = []
                removed.append(sentence)
        return removed

    def _changed_sections(
        self, edited: Collection[int], closed: Collection[tuple[int, str]]
    ) -> list[Section]:
        changed = []
        for old in self._brief.sections:
            new = replace(old, gaps=tuple(g for g in old.gaps if (old.id, g) not in closed))
            if old.id in edited:
                body = self._bodies[old.id]
                body.blocks = without_empty(body.blocks)
                text, claims = body.stored()
                new = replace(new, text=text, claims=claims)
            if new != old:
                changed.append(new)
        return changed


def _repeats(other: Entry, entry: Entry) -> bool:
    """Tell whether the other sentence is a supported statement of the same fact."""
    if not (other.claim and entry.claim and other.claim.verdict == "supported"):
        return False
    said = f"{other.header.text if other.header else ''} {other.text}"
    if missing_figures(entry.text, [said]):
        return False
    if entry.claim.quotes and set(entry.claim.quotes) <= set(other.claim.quotes):
        return True
    words = set(tokens(entry.text)) - {GAP}
    return len(words.intersection(tokens(said))) >= SAME_FACT * len(words)
