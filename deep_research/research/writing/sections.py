"""Writes or revises one section, from its own evidence or from the sections before it."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from deep_research.core.depth import (
    CHARACTERS_PER_WORD,
    LONGEST,
    TOKENS_PER_WORD,
    counts_characters,
)
from deep_research.core.records import Claim, SavedPassage, Section
from deep_research.errors import ResearchError
from deep_research.evidence.language import detect_language
from deep_research.evidence.terms import tokens
from deep_research.evidence.text import count_tokens, shorten
from deep_research.messages import Message
from deep_research.prose import SectionReply
from deep_research.prose.escaping import escape_markdown
from deep_research.prose.marks import brackets
from deep_research.prose.stored import StoredText
from deep_research.prose.stored import shown as as_shown
from deep_research.providers.interfaces import Reply
from deep_research.research.context import Context
from deep_research.research.model_calls import Build, ModelCaller
from deep_research.research.prompts import Prompt, numbered, prompt, size_of
from deep_research.research.replies import UnusableReplyError
from deep_research.research.writing.refusals import refuse_useless

SHORTEST_REPEAT = 6
"""In tokens. A shorter sentence may well recur without saying anything twice."""
ANSWERED = re.compile(r"<!--\s*answered\b([^<>]*)-->", re.IGNORECASE)
"""The writer sees more than the section's research did, and names the gaps that it could close."""


class WrittenText(NamedTuple):
    text: str
    claims: tuple[Claim, ...]
    gaps: tuple[str, ...] = ()


class NoEvidenceError(ResearchError):
    def __init__(self) -> None:
        super().__init__(Message("no_evidence"))


class Writer:
    """`passages` is all the report's evidence by id; `earlier` is what the writer may see of it.

    With `instructions` it revises the section's text. If `strict`, it refuses a useless reply.
    """

    def __init__(
        self,
        caller: ModelCaller,
        section: Section,
        passages: Mapping[int, SavedPassage],
        earlier: Sequence[Section],
        instructions: str = "",
        strict: bool = False,
    ) -> None:
        self._instructions, self._strict = instructions, strict
        self._caller, self._section, self._passages = caller, section, passages
        self._report = caller.context.report
        self._effort = self._report.effort
        # A summary repeats the other sections by design, so it is no reason to leave things out.
        self._earlier = [other for other in earlier if other.research or not section.research]
        self._sound = list(map(_sound, self._earlier))
        self._claims = [claim for other in self._earlier for claim in other.claims]
        self._gaps = [gap for s in ([section] if section.research else earlier) for gap in s.gaps]
        words = self._effort.words if section.research else self._effort.words // 2
        # Its check costs three times what a sentence does, and the budget has to pay for both.
        afforded = words if caller.left is None else max(caller.left // 6 // TOKENS_PER_WORD, 80)
        self._words = min(words, afforded, self._report.chosen.max_tokens // TOKENS_PER_WORD)
        if self._report.words and self._words < words * 0.9:
            limit = "token_budget" if self._words == afforded else "max_tokens"
            caller.context.warn(Message("shorter_than_asked", limit=limit))
        elif words == LONGEST:
            caller.context.warn(Message("too_few_sections", most=LONGEST))

    def from_evidence(
        self, own: Sequence[SavedPassage], borrowed: Sequence[SavedPassage] = ()
    ) -> WrittenText:
        """A researched section. `own` is best first, and so is what is `borrowed` from others."""
        told = {self._passages[n].text for claim in self._claims for n in claim.passage_ids}
        kept = {n for claim in self._section.claims for n in claim.passage_ids}
        # What has been told already is the first to be left out, and what a revision cites the last.
        ranked = sorted(
            [*own, *borrowed], key=lambda passage: (passage.id not in kept, passage.text in told)
        )

        def build(room: int) -> Prompt:
            if not (permitted := self._caller.permitted(ranked)):
                raise NoEvidenceError
            written = self._written({}, room // 5)
            left = room - sum(count_tokens(text) for _, text in written)
            shown = numbered(permitted, left)
            return self._prompt("write", room, shown, shown, written)

        # Revisions add to the evidence each time, and a fifth of the room is for other sections.
        evidence = min(sum(map(size_of, ranked)), self._effort.evidence * 2)
        return self._write(build, max(evidence, self._effort.evidence) * 5 // 4 + 50)

    def from_sections(self) -> WrittenText:
        """A section with no research of its own. It may cite whatever the earlier ones cite."""
        claims = [c for c in (*self._claims, *self._section.claims) if c.verdict != "unsupported"]
        uses = Counter(passage_id for claim in claims for passage_id in claim.passage_ids)
        cited = [self._passages[passage_id] for passage_id, _ in uses.most_common()]
        cited = [passage for passage in cited if passage.text]

        def rested_on(passage: SavedPassage) -> SavedPassage:
            spans = sorted({q[1:] for claim in claims for q in claim.quotes if q[0] == passage.id})
            return replace(
                passage, text="\n".join(passage.text[a:b] for a, b in spans) or passage.text
            )

        def build(room: int) -> Prompt:
            citable = dict(enumerate(self._caller.permitted(cited), 1))
            shown = numbered(map(rested_on, citable.values()), room // 5)
            written = self._written(citable, room * 4 // 5)
            return self._prompt("synthesis", room, shown, citable, written)

        whole = sum(count_tokens(other.text or "") for other in self._earlier)
        return self._write(build, max(self._effort.evidence, whole * 3 // 2))

    def _prompt(
        self,
        template: str,
        room: int,
        shown: Mapping[int, SavedPassage],
        citable: Mapping[int, SavedPassage],
        written: Sequence[tuple[str, str]],
        **more: Any,
    ) -> Prompt:
        length = f"{self._words} words"
        if counts_characters(self._report.language):
            length = f"{round(self._words * CHARACTERS_PER_WORD, -1):.0f} characters"
        built = prompt(
            template,
            self._report,
            room,
            passages=shown,
            written=written,
            section=self._section,
            instructions=self._instructions,
            length=length,
            gaps=shorten(
                "\n".join(f"{n}. {gap}" for n, gap in enumerate(self._gaps, 1)), room // 8
            ),
            current=shorten(_for_prompt(self._section, citable), room),
            **more,
        )
        # Claims are checked against whole passages, of which the prompt may show only a part.
        return Prompt(built.text, {n: self._passages[p.id] for n, p in citable.items()})

    def _written(self, citable: Mapping[int, SavedPassage], room: int) -> list[tuple[str, str]]:
        """Each section whole, or else its start, which has its answer; the latest if all can't fit."""
        kept = self._sound[-max(room // 40, 1) :]
        texts = [_for_prompt(section, citable) for section in kept]
        share = room if sum(map(count_tokens, texts)) <= room else room // len(kept)
        return [(s.title, shorten(text, share)) for s, text in zip(kept, texts, strict=True)]

    def _write(self, build: Build, room: int) -> WrittenText:
        def read(reply: Reply, asked: Prompt) -> tuple[SectionReply, Reply]:
            title, language = self._section.title, self._report.language
            text = ANSWERED.sub("", reply.text)
            draft = SectionReply(
                text, title=title, passages=asked.passages, cut=reply.cut, language=language
            )
            if draft.is_empty:
                raise UnusableReplyError(
                    Message("reply_cut") if reply.cut else Message("reply_empty")
                )
            if self._strict:
                refuse_useless(self._caller, self._section, draft, reply.cut, self._words)
            return draft, reply

        draft, reply = self._caller.ask(
            build,
            read,
            room=room,
            reply_tokens=self._words * TOKENS_PER_WORD,
            vital=True,
        )
        self._warn(draft, reply.cut)
        self._drop_repeats(draft)
        answered = re.findall(r"\d+", " ".join(ANSWERED.findall(reply.text)))
        gaps = (gap for n, gap in enumerate(self._section.gaps, 1) if str(n) not in answered)
        return WrittenText(*draft.finish(), tuple(gaps))

    def _warn(self, draft: SectionReply, cut: bool) -> None:
        warn, title = self._caller.context.warn, self._section.title
        if cut:
            limits = (
                ("max_tokens",) if self._caller.left is None else ("max_tokens", "token_budget")
            )
            warn(Message("section_cut", title=title, limits=limits))
        if self._section.research and not any(sentence.cited for sentence in draft.sentences):
            warn(Message("section_cites_nothing", title=title))
        language = detect_language(" ".join(sentence.text for sentence in draft.sentences))
        if self._report.language.startswith("zh") != language.startswith("zh"):
            warn(Message("section_in_other_language", title=title))

    def _drop_repeats(self, draft: SectionReply) -> None:
        earlier = self._claims if self._section.research else []
        said = {("", _letters(claim.sentence)) for claim in earlier}
        repeats = []
        for sentence in draft.sentences:
            # Under another subheading, the same words may be about something else.
            keys = {(under, _letters(sentence.text)) for under in ("", sentence.under)}
            if (
                keys & said
                and len(tokens(sentence.text)) >= SHORTEST_REPEAT
                and not sentence.header
            ):
                repeats.append(sentence)
            said.add((sentence.under, _letters(sentence.text)))
        if repeats and len(repeats) == len(draft.sentences):
            self._caller.context.warn(Message("adds_nothing", title=self._section.title))
            del repeats[0]
        for sentence in repeats:
            sentence.cells = []


def _letters(sentence: str) -> str:
    """Signs and currencies count: they are all that some sentences differ in."""
    return "".join(sentence.casefold().split()).rstrip(".。")


def nothing_found(context: Context, section: Section) -> WrittenText:
    context.warn(Message("section_empty", title=section.title))
    text = escape_markdown(Message("section_empty_text").worded(context.report.language))
    return WrittenText(text, (), section.gaps)


def _sound(section: Section) -> Section:
    """Without its failed sentences, so that no other section repeats one."""
    if all(claim.verdict != "unsupported" for claim in section.claims):
        return section
    body = StoredText(section.text or "", section.claims)
    for entry in body.entries:
        if entry.claim and entry.claim.verdict == "unsupported" and not entry.is_heading:
            entry.cells = []
    text, claims = body.stored()
    return replace(section, text=text, claims=claims)


def _for_prompt(section: Section, citable: Mapping[int, SavedPassage]) -> str:
    """A section's text citing the prompt's ids, with its failed sentences marked."""
    ids = {passage.id: number for number, passage in citable.items()}
    return as_shown(
        section,
        lambda cited, _: brackets(ids[number] for number in cited if number in ids),
        lambda claim: " [unverified]" if claim.verdict == "unsupported" else "",
    )
