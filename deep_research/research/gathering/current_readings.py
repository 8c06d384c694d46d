"""Holds the one current reading of each source, and moves a section's citations onto it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cache

from deep_research.core.hashing import key_of
from deep_research.core.records import Claim, SavedPassage, Section
from deep_research.evidence.claims import has_figure
from deep_research.messages import Message
from deep_research.prose.marks import Mark, replace_marks
from deep_research.research.checking.edited_text import CitationMatcher
from deep_research.research.context import Context
from deep_research.research.gathering.figures import look_at_successor
from deep_research.research.gathering.source_changes import SourceToday, Successors
from deep_research.research.passage_ranking import passage_id
from deep_research.research.tables import ReportTables

SOURCE_GONE, PASSAGE_GONE = Message("claim_source_gone"), Message("claim_passage_gone")
GROUNDLESS = (SOURCE_GONE, PASSAGE_GONE)
SOURCE_CHANGED = Message("claim_source_changed")


class CurrentReadings:
    """Nothing new can rest on an older reading, because its passages have no text in `passages`.

    `ids` has the id of the current reading at each URL, which is empty if the source has gone.
    `confirmed` has the keys of the claims that a refresh checked again, with the same result.
    """

    def __init__(
        self,
        context: Context,
        saved: Mapping[int, SavedPassage],
        ids: Mapping[str, str | None],
        confirmed: Collection[str] = (),
    ) -> None:
        self._context = context
        self._confirmed = frozenset(confirmed)
        self._source = cache(context.journal.source)
        self._tables = ReportTables(context)
        self._today = cache(lambda source_id: SourceToday(self._source(source_id), source_id))
        self._successors = cache(self._find_successors)
        self.ids: dict[str, str | None] = {}
        self.saved = dict(saved)
        """These are the passages as they were read, for comparing one reading with another."""
        self.passages: dict[int, SavedPassage] = {}
        self.added: list[SavedPassage] = []
        """Citations were moved to these passages, which the report has yet to save."""
        self.update(ids)

    def update(self, ids: Mapping[str, str | None]) -> None:
        """Take in readings that the step has just made."""
        self.ids |= ids
        self._successors.cache_clear()
        for number, passage in self.saved.items():
            is_current = self.is_current(passage)
            self.passages[number] = (
                passage if is_current else replace(passage, text="", source_id=None)
            )

    def is_current(self, passage: SavedPassage) -> bool:
        return all(self.ids.get(url) in (None, key) for url, key in _readings_of(passage))

    def today(self, url: str) -> SourceToday | None:
        """Return the source's current reading, unless it has gone or was never read whole."""
        source_id = self.ids.get(url)
        return self._today(source_id) if source_id else None

    def successors(self, number: int) -> Successors:
        """Return the passages of the current reading that stand where this one did."""
        passage = self.saved[number]
        return Successors([passage], True) if self.is_current(passage) else self._successors(number)

    def key(self, claim: Claim) -> str:
        """Name a claim's verdict together with the current readings of what it cites."""
        cited = [self.saved[number] for number in claim.passage_ids]
        readings = [self.ids.get(url) for passage in cited for url, _ in _readings_of(passage)]
        return key_of(claim.sentence, claim.verdict, claim.passage_ids, readings)

    def moved(self, section: Section) -> Section:
        """Move a section onto the current readings. A claim whose passages differ becomes pending.

        A claim with nothing left to cite keeps its citation, so that the reader sees what it
        rested on.
        """
        claims = [self._judged(claim) for claim in section.claims]

        def moved(mark: Mark) -> str:
            if not mark.passage_ids or mark.claim >= len(claims):
                return str(mark)
            if claims[mark.claim].reason in GROUNDLESS:
                return str(mark)
            ids = self._now(mark.passage_ids, claims[mark.claim].sentence)
            return str(Mark(mark.claim, ids)) if ids else ""

        pairs = list(zip(section.claims, claims, strict=True))
        cited = [n for old, new in pairs if new != old for n in new.passage_ids]
        new = replace(
            section,
            text=section.text and replace_marks(section.text, moved),
            claims=tuple(claims),
            evidence=self._now([*cited, *section.evidence]),
        )
        is_shaken = any(new.reason != old.reason for old, new in pairs)
        return with_reasoning_pending(new) if is_shaken else new

    def as_known(self, section: Section) -> Section:
        """Move a section that is not about to be checked. A claim that would need a check fails."""
        moved = self.moved(section)
        claims = (
            replace(new, verdict="unsupported", reason=SOURCE_CHANGED)
            if new.is_pending and not old.is_pending
            else new
            for old, new in zip(section.claims, moved.claims, strict=True)
        )
        return replace(moved, claims=tuple(claims))

    def _judged(self, claim: Claim) -> Claim:
        cited = claim.passage_ids
        ids = self._now(cited, claim.sentence)
        if cited and not ids:
            if any(self.ids.get(self.saved[number].url) for number in cited):
                return Claim(claim.sentence, cited, "unsupported", PASSAGE_GONE)
            return Claim(claim.sentence, cited, "unchecked", SOURCE_GONE)
        is_same = all(self.successors(number).say_the_same for number in cited)
        if claim.reason in GROUNDLESS or not (is_same or self.key(claim) in self._confirmed):
            return Claim.pending(claim.sentence, ids)
        quotes = tuple(
            (passage.id, start, end)
            for number, start, end in claim.quotes
            for passage in self.successors(number).passages
            if passage.text == self.saved[number].text
        )
        return replace(claim, passage_ids=ids, quotes=quotes) if ids != cited else claim

    def _now(self, numbers: Sequence[int], sentence: str = "") -> tuple[int, ...]:
        found: list[SavedPassage] = []
        for number in numbers:
            old = self.saved[number]
            if not old.text and (today := self.today(old.url)) and today.passages:
                # A draft's link that was down has only the sentence to say which part is meant.
                matcher = CitationMatcher({0: today.passages}, Section(0, ""))
                new = matcher.evidence(sentence, [0], ())[0]
            else:
                new = self.successors(number).passages
            found += (replace(passage, cited_as=old.cited_as) for passage in new)
        for passage in found:
            if passage.id not in self.saved:
                self.saved[passage.id] = self.passages[passage.id] = passage
                self.added.append(passage)
        return tuple(dict.fromkeys(passage.id for passage in found))

    def _find_successors(self, number: int) -> Successors:
        passage = self.saved[number]
        if passage.result:
            again = self._tables.run_again(passage, self.ids)
            if not isinstance(again, SavedPassage):
                return Successors([], False)
            return Successors(
                [again], (again.heading, again.text) == (passage.heading, passage.text)
            )
        if not (today := self.today(passage.url)):
            return Successors([], False)
        # A figure's text is in no reading of its source, and holds for as long as the figure does.
        source_id = self.ids[passage.url] or ""
        if any(figure.key == passage.picture for figure in self._source(source_id).figures):
            moved = passage_id(source_id, passage.heading, passage.text)
            return Successors([replace(passage, id=moved, source_id=source_id)], True)
        if passage.picture and passage.source_id:
            before, now = self._source(passage.source_id), self._source(source_id)
            if seen := look_at_successor(self._context, passage, before, now, source_id):
                return Successors(seen, False)
        then = self._today(passage.source_id) if passage.source_id else None
        return today.successors(passage, then)


def _readings_of(passage: SavedPassage) -> list[tuple[str, str | None]]:
    """Return the URL and id of each reading that a passage rests on. A join rests on several."""
    if passage.result:
        return [(used.url, used.source_id) for used in passage.result.tables]
    return [(passage.url, passage.source_id)]


def with_reasoning_pending(section: Section) -> Section:
    """Have reasoning with a figure checked again, since it may have that from a changed fact."""
    claims = (
        Claim.pending(claim.sentence, claim.passage_ids)
        if (claim.verdict == "analysis" and has_figure(claim.sentence))
        or claim.reason == SOURCE_CHANGED
        else claim
        for claim in section.claims
    )
    return replace(section, claims=tuple(claims))
