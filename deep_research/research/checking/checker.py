"""Has a model check every sentence of a section against its passages, and repair those that fail."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from itertools import pairwise

from deep_research.core.records import Claim, SavedPassage
from deep_research.evidence.claims.figures import find_figures, has_figure
from deep_research.evidence.claims.objections import missing_figures
from deep_research.evidence.saved_passages import SavedPassageIndex
from deep_research.messages import Message
from deep_research.prose import Entry
from deep_research.prose.model_reply import repaired
from deep_research.prose.parsing import Body
from deep_research.research.checking.claim_batches import ClaimBatches, ClaimToJudge
from deep_research.research.checking.verdicts import (
    by_code_alone,
    cited_by,
    decide_verdict,
    header_of,
    texts_of,
)
from deep_research.research.model_calls import ModelCaller
from deep_research.research.parallel import COMPUTING

LookUp = Callable[[str], Sequence[SavedPassage]]


@dataclass
class Checker:
    """With no `asker`, code checks what it can and the rest stays unchecked."""

    caller: ModelCaller | None
    passages: Mapping[int, SavedPassage]
    """By id. It has every passage that a sentence cites."""
    request: str
    """The user's own words, which are a source for their own figures."""
    evidence: Sequence[SavedPassage] = ()
    """What else the writer saw."""
    established: Sequence[str] = field(default_factory=tuple)
    """The supported sentences of other sections."""
    optional: bool = False
    """Whether to go on without the model when a setting or an account keeps it away."""
    to_find: dict[Entry, str] = field(default_factory=dict, init=False)
    """The checker's words for a fact that a sentence's passages lack."""

    def check(self, body: Body) -> None:
        """Give each sentence whose claim is pending its verdict."""
        pending = [entry for entry in body.entries if entry.claim and entry.claim.is_pending]
        readable = {entry: entry for entry in pending if self._read(entry) or not cited_by(entry)}
        claims = self._judge(body, readable)
        for entry in pending:
            entry.claim = claim = claims.get(entry)
            unread = tuple(p.url for n in cited_by(entry) if not (p := self.passages[n]).text)
            # What the other sources lack may be in the one that nobody saw.
            if claim is None or (unread and claim.verdict == "unsupported"):
                why = Message("claim_source_unread", names=tuple(u.rstrip(".。") for u in unread))
                entry.claim = Claim(entry.text, cited_by(entry), "unchecked", why)

    def repair(
        self, body: Body, writer: ModelCaller, protected: Collection[str], look_up: LookUp
    ) -> dict[int, SavedPassage]:
        """Ask once for a repair of each failed sentence, and keep those that pass their own check.

        Return the passages that the repairs were shown, of which some may be new to the report.
        """
        failed = [
            entry
            for entry in body.entries
            if entry.claim and entry.claim.verdict == "unsupported" and entry.text not in protected
        ]
        questions = [q for entry in failed if (q := self._to_repair(entry, look_up)).passages]
        language = writer.context.report.language
        offers = {
            entry: repaired(entry, sentence, shown, language)
            for entry, (sentence, shown) in ClaimBatches(writer, self.request)
            .repairs(questions)
            .items()
        }
        offers = {entry: new for entry, new in offers.items() if self._may_replace(entry, new)}
        offered = {passage.id: passage for question in questions for passage in question.passages}
        checker = replace(self, passages={**offered, **self.passages})
        for entry, claim in checker._judge(body, offers).items():
            if claim.verdict == "supported":
                entry.cells, entry.claim = offers[entry].cells, claim
        return offered

    def _judge(self, body: Body, texts: Mapping[Entry, Entry]) -> dict[Entry, Claim]:
        """The claims of `texts`, which are keyed by the entries in whose place they would stand."""
        if self.caller is None:
            return {e: by_code_alone(t, self._cited(t), self.request) for e, t in texts.items()}
        before = {entry: previous for previous, entry in pairwise(body.entries)}
        questions = [self._to_check(text, before.get(entry)) for entry, text in texts.items()]
        questioner = ClaimBatches(self.caller, self.request, self.optional)
        answers = questioner.verdicts(questions, body.entries)
        for text, answer in answers.items():
            # The writer is told to leave a table's title uncited: its rows have the citations.
            bare_title = text.is_title and not cited_by(text)
            if bare_title and not isinstance(answer, Message) and answer.verdict == "supported":
                answers[text] = replace(answer, verdict="analysis")

        def settled(kind: Callable[[str], bool], others: Sequence[str]) -> dict[Entry, Claim]:
            return {
                entry: decide_verdict(text, answer, self._cited(text), [self.request, *others])
                for entry, text in texts.items()
                if not isinstance(answer := answers[text], Message) and kind(answer.verdict)
            }

        claims = settled(lambda verdict: verdict != "analysis", ())
        # Reasoning may use any figure that the report has shown to be so.
        own = [claims.get(entry, entry.claim) for entry in body.entries]
        sound = [claim.sentence for claim in own if claim and claim.verdict == "supported"]
        known = [*texts_of(self.evidence), *self.established, *sound]
        claims |= settled(lambda verdict: verdict == "analysis", known)
        for entry, text in texts.items():
            if isinstance(why := answers[text], Message):
                claims[entry] = Claim(text.text, cited_by(text), "unchecked", why)
            elif why.find:
                self.to_find[entry] = why.find
        return claims

    def _to_check(self, entry: Entry, before: Entry | None) -> ClaimToJudge:
        cited = self._read(entry)
        missing = missing_figures(entry.text, [*texts_of(cited), self.request], header_of(entry))
        written = [entry.text[f.start : f.end] for f in missing]
        return ClaimToJudge(entry, cited, before, written, cache(partial(self._rivals, entry)))

    def _rivals(self, entry: Entry) -> list[SavedPassage]:
        """A source that gives another figure is worth the checker's seeing."""
        sources = {passage.url for passage in self._read(entry)}
        if not sources or not has_figure(entry.text):
            return []
        return [passage for passage in self._likeliest(entry, 3) if passage.url not in sources][:1]

    def _to_repair(self, entry: Entry, look_up: LookUp) -> ClaimToJudge:
        # A true sentence often fails only because it cites the passage next to the right one.
        cited = [self.passages[number] for number in cited_by(entry)]
        passages = [*cited, *self._likeliest(entry, 2 if cited else 4)]
        if words := self.to_find.get(entry):
            passages += [*self._best(words, 1), *look_up(words)[:2]]
        return ClaimToJudge(
            entry, list(dict.fromkeys(passages)), problem=str(entry.claim and entry.claim.reason)
        )

    def _may_replace(self, old: Entry, new: Entry) -> bool:
        """Not with a blank cell, nor without a figure that the user gave."""

        def filled(entry: Entry) -> list[bool]:
            return [any(map(str.isalnum, "".join(a.text for a in cell))) for cell in entry.cells]

        def asked_for(entry: Entry) -> set[object]:
            theirs = {(f.value, f.parts) for f in find_figures(self.request) if f.firm}
            return {*theirs.intersection((f.value, f.parts) for f in find_figures(entry.text))}

        blanks = any(was and not now for was, now in zip(filled(old), filled(new), strict=True))
        differs = (new.text, new.cited) != (old.text, old.cited)
        return differs and not blanks and asked_for(old) <= asked_for(new)

    def _cited(self, entry: Entry) -> list[str]:
        return texts_of(self._read(entry))

    def _read(self, entry: Entry) -> list[SavedPassage]:
        return [passage for number in cited_by(entry) if (passage := self.passages[number]).text]

    def _likeliest(self, entry: Entry, count: int) -> list[SavedPassage]:
        return self._best(f"{entry.header.text if entry.header else ''} {entry.text}", count)

    def _best(self, query: str, count: int) -> list[SavedPassage]:
        with COMPUTING:  # Which also keeps parallel calls from each building the index.
            return self._index.evidence(query, count)

    @cached_property
    def _index(self) -> SavedPassageIndex:
        return SavedPassageIndex(self.evidence)
