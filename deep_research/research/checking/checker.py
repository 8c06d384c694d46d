"""Has a model check every sentence of a section against its passages, and repair those that fail."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from itertools import pairwise

from deep_research.core.records import Claim, SavedPassage, Section
from deep_research.evidence.claims.figures import find_figures, has_figure
from deep_research.evidence.saved_passages import SavedPassageIndex
from deep_research.messages import Message
from deep_research.prose import Entry
from deep_research.prose.atoms import Atom
from deep_research.prose.model_reply import repaired
from deep_research.prose.parsing import Body
from deep_research.prose.stored import StoredText
from deep_research.prose.user_text import likeness
from deep_research.research.checking.cited_parts import cited_spans
from deep_research.research.checking.claim_batches import ClaimBatches, ClaimToJudge
from deep_research.research.checking.claim_queries import ClaimQueries, cite_result, with_result
from deep_research.research.checking.quantities import missing_quantities
from deep_research.research.checking.unchanged_sentences import reopen_outdated
from deep_research.research.checking.verdicts import (
    Judgement,
    by_code_alone,
    cited_by,
    conditions_in,
    decide_verdict,
    texts_about,
    texts_of,
    unfound_figures,
)
from deep_research.research.checking.whole_tables import grounds_of, rests_on_few_rows
from deep_research.research.model_calls import ModelCaller
from deep_research.research.parallel import COMPUTING

ELSEWHERE = 2
"""A sentence that cites nothing is shown with this many from other sections."""

LookUp = Callable[[str], Sequence[SavedPassage]]


@dataclass
class Checker:
    """With no `caller`, code checks what it can and the rest stays unchecked."""

    caller: ModelCaller | None
    passages: Mapping[int, SavedPassage]
    """This has every passage that a sentence cites, by id."""
    request: str
    """The user's own words are a source for their own figures."""
    evidence: Sequence[SavedPassage] = ()
    """The writer saw these passages too."""
    established: Sequence[Claim] = ()
    """These claims of other sections have passed their check."""
    optional: bool = False
    """An optional check goes on without the model when a setting or an account keeps it away."""
    lent: Collection[Entry] = ()
    """These sentences cited nothing, and have been given the passages that match them best."""
    is_typed: bool = False
    """A person wrote the text, and may have given a table's figures without a citation."""
    results: dict[int, SavedPassage] = field(default_factory=dict)
    """The checker's own queries gave these passages. Save those that the sentences now cite."""
    to_find: dict[Entry, str] = field(default_factory=dict, init=False)
    """For a fact that a sentence's passages lack, the model gives words to look up."""

    def check(self, body: Body) -> None:
        """Give each sentence whose claim is pending its verdict."""
        for entry in body.entries:
            if entry.is_heading and not entry.claim and self._heading_claims(entry, body):
                entry.claim = Claim.pending(entry.text, entry.cited)
        pending = [entry for entry in body.entries if entry.claim and entry.claim.is_pending]
        readable = {entry: entry for entry in pending if self._read(entry) or not cited_by(entry)}
        claims = self._judge(body.entries, readable)
        for entry in pending:
            entry.claim = claim = claims.get(entry)
            cite_result(entry, self._passage)
            unread = tuple(p.url for n in cited_by(entry) if not (p := self._passage(n)).text)
            # What the other sources lack may be in the one that nobody saw.
            if claim is None or (unread and claim.verdict == "unsupported"):
                why = Message("claim_source_unread", names=tuple(u.rstrip(".。") for u in unread))
                entry.claim = Claim(entry.text, cited_by(entry), "unchecked", why)

    def settled(self, body: Body, old: Section) -> tuple[str, tuple[Claim, ...]]:
        """Return an edited section as it is stored, after checking what now stands under other words.

        `old` has the claims that `body` had before its sentences were replaced, added or removed.
        """
        stored = body.stored()
        if stored[0] == old.text:
            return stored
        new = StoredText(*stored)
        reopen_outdated(new, StoredText(old.text or "", old.claims))
        self.check(new)
        return new.stored()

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
            if not entry.is_heading
        ]
        claims_to_judge = [q for entry in failed if (q := self._to_repair(entry, look_up)).passages]
        language = writer.context.report.language
        offers = {
            entry: repaired(entry, sentence, shown, language)
            for entry, (sentence, shown) in ClaimBatches(writer, self.request)
            .repairs(claims_to_judge)
            .items()
        }
        offers = {entry: new for entry, new in offers.items() if self._is_a_repair(entry, new)}
        offered = {
            passage.id: passage
            for claim_to_judge in claims_to_judge
            for passage in claim_to_judge.passages
        }
        replace(self, passages={**offered, **self.passages}).replace_sound(body.entries, offers)
        return offered

    def replace_sound(self, entries: Sequence[Entry], offers: Mapping[Entry, Entry]) -> list[Entry]:
        """Check new wordings of a section's `entries`, and return the entries that take theirs.

        Each is read in the text as all of them would leave it. So one that follows a wording which
        is then dropped is checked again, and a lead's new wording must hold for all that it leads.
        """
        offers = {old: new for old, new in offers.items() if _may_replace(old, new)}
        accepted = []
        while offers:
            # The place of an addition is empty until it takes one.
            entries = [entry for entry in entries if entry in offers or any(entry.cells)]
            texts = _reworded(entries, offers)
            claims = self._judge(entries, texts)
            failed = {entry for entry in texts if not _is_sound(claims[entry])}
            dropped = {e for e in offers if e in failed}
            dropped |= {e.lead for e in failed if e not in offers and e.lead}
            unsettled = _resting_on(dropped, entries, offers)
            for entry in (entry for entry in texts if entry not in unsettled):
                entry.cells, entry.spaced = texts[entry].cells, texts[entry].spaced
                entry.claim = claims[entry]
                cite_result(entry, self._passage)
                accepted += [entry] if entry in offers else []
            offers = {old: new for old, new in offers.items() if old in unsettled - dropped}
        return accepted

    def _heading_claims(self, heading: Entry, body: Body) -> bool:
        """Tell whether a subheading or a table's header states a figure that needs a check.

        A year or date that the section's passages have only labels what follows. With no model, so
        does any figure that they have.
        """
        if not (stated := missing_quantities(heading, [])):
            return False
        if self.caller and any(figure.kind not in ("year", "date") for figure in stated):
            return True
        return bool(unfound_figures(heading, self._cited_in(body.entries), self.request))

    def _cited_in(self, entries: Sequence[Entry]) -> list[SavedPassage]:
        return list(dict.fromkeys(passage for entry in entries for passage in self._read(entry)))

    def _judge(self, entries: Sequence[Entry], texts: Mapping[Entry, Entry]) -> dict[Entry, Claim]:
        """Return the claims of `texts`, each keyed by the one of the `entries` that it would replace."""
        if self.caller is None:
            return {e: by_code_alone(t, self._read(t), self.request) for e, t in texts.items()}
        section = [texts.get(entry, entry) for entry in entries]
        before = {text: previous for previous, text in pairwise(section)}
        with COMPUTING:  # The next section's prompt is being built meanwhile, and matters more.
            claims_to_judge = [self._to_check(text, before.get(text)) for text in texts.values()]
        queries = ClaimQueries(self.caller.context, self.request)
        claims_to_judge = [
            replace(claim, tables=queries.tables_behind(self._to_query(claim, entries)))
            for claim in claims_to_judge
        ]
        batches = ClaimBatches(self.caller, self.request, self.optional)
        ask = partial(batches.verdicts, section=section)
        judgements = queries.judgements(claims_to_judge, ask)
        claims = self._decide(entries, _judged(texts, judgements))
        # A model that passes a sentence often forgets to say that a figure in it is only a target.
        unexplained = [
            replace(queries.asked[text], problem=str(claims[entry].reason))
            for entry, text in texts.items()
            if _is_unexplained(claims.get(entry), judgements[text])
        ]
        if unexplained and self.caller.left is None:
            again = queries.judgements(unexplained, ask)
            judgements |= {t: said for t, said in again.items() if isinstance(said, Judgement)}
            claims = self._decide(entries, _judged(texts, judgements))
        for entry, text in texts.items():
            if isinstance(why := judgements[text], Message):
                claims[entry] = Claim(text.text, cited_by(text), "unchecked", why)
                continue
            claims[entry] = with_result(claims[entry], text, why, self._read(text))
            if why.result:
                self.results[why.result.id] = why.result
            if why.find:
                self.to_find[entry] = why.find
        return claims

    def _to_query(self, claim: ClaimToJudge, entries: Sequence[Entry]) -> Sequence[SavedPassage]:
        """Return the passages whose tables may settle the claim."""
        if claim.passages or claim.entry.is_heading or not (self.is_typed and claim.missing):
            return claim.passages
        return [p for p in (*self._cited_in(entries), *self.evidence) if p.rows or p.result]

    def _decide(
        self, entries: Sequence[Entry], judged: Mapping[Entry, tuple[Entry, Judgement]]
    ) -> dict[Entry, Claim]:
        """Hold each judgement to code's rules.

        Reasoning may use any figure that the report has shown to be so, or has supposed. So a
        sentence that passes can clear another, and the failed ones are tried until none more passes.
        """
        claims: dict[Entry, Claim] = {}
        waiting = list(judged)
        while waiting:
            own = [claims.get(e) if e in judged else e.claim for e in entries]
            sound = [claim for claim in [*own, *self.established] if claim]
            supposed = [claim.sentence for claim in sound if claim.verdict == "analysis"]
            shown = [claim.sentence for claim in sound if claim.verdict == "supported"]
            for entry in waiting:
                text, judgement = judged[entry]
                cited = grounds_of(judgement, self._read(text))
                others, seen = [self.request], []
                if judgement.verdict == "analysis":
                    seen = [*self.evidence, *(self._cited_in(entries) if text.is_heading else [])]
                    others += [*texts_of(seen), *shown, *supposed, self._today]
                conditions = conditions_in(text, judgement, [*cited, *seen])
                is_lent = entry in self.lent
                meant = texts_about(text, cited, judgement.quotes)
                claim = decide_verdict(
                    text, judgement, texts_of(cited), others, supposed, is_lent, conditions, meant
                )
                vouches = claim.verdict == "supported" or (
                    claim.verdict == "analysis" and not is_lent
                )
                if vouches and rests_on_few_rows(judgement, cited):
                    why = Message("claim_few_rows")
                    claim = Claim(claim.sentence, claim.passage_ids, "unsupported", why)
                claims[entry] = claim
            failed = [entry for entry in waiting if claims[entry].verdict == "unsupported"]
            waiting = failed if len(failed) < len(waiting) else []
        return claims

    def _to_check(self, entry: Entry, before: Entry | None) -> ClaimToJudge:
        cited = self._read(entry)
        missing = unfound_figures(entry, cited, self.request)
        rivals = cache(partial(self._rivals, entry))
        elsewhere = () if cited else self._said_elsewhere(entry)
        return ClaimToJudge(entry, cited, before, missing, rivals, elsewhere=elsewhere)

    def _said_elsewhere(self, entry: Entry) -> list[str]:
        """Return the likest of the other sections' sound sentences, which this one may rest on."""
        scores = {c.sentence: likeness(entry.text, c.sentence) for c in self.established}
        best = sorted(scores, key=scores.__getitem__, reverse=True)[:ELSEWHERE]
        return [sentence for sentence in best if scores[sentence]]

    def _rivals(self, entry: Entry) -> list[SavedPassage]:
        """Return a like passage from another source, which may give another figure."""
        sources = {passage.url for passage in self._read(entry)}
        if not sources or not has_figure(entry.text):
            return []
        return [passage for passage in self._likeliest(entry, 3) if passage.url not in sources][:1]

    def _to_repair(self, entry: Entry, look_up: LookUp) -> ClaimToJudge:
        # A true sentence often fails only because it cites the passage next to the right one.
        cited = [self._passage(number) for number in cited_by(entry)]
        passages = [*cited, *self._likeliest(entry, 2 if cited else 4)]
        if words := self.to_find.get(entry):
            passages += [*self._best(words, 1), *look_up(words)[:2]]
        return ClaimToJudge(
            entry, list(dict.fromkeys(passages)), problem=str(entry.claim and entry.claim.reason)
        )

    def _is_a_repair(self, old: Entry, new: Entry) -> bool:
        """Tell whether the new wording keeps its citations, and every figure that the user gave."""
        before, after = _figures(old.text), _figures(new.text)
        keeps_citing = bool(cited_by(new)) or not cited_by(old)
        return keeps_citing and before & _figures(self.request) <= after

    def _read(self, entry: Entry) -> list[SavedPassage]:
        return [passage for number in cited_by(entry) if (passage := self._passage(number)).text]

    def _likeliest(self, entry: Entry, count: int) -> list[SavedPassage]:
        return self._best(f"{entry.header.text if entry.header else ''} {entry.text}", count)

    def _best(self, query: str, count: int) -> list[SavedPassage]:
        with COMPUTING:  # Which also keeps parallel calls from each building the index.
            return self._index.evidence(query, count)

    def _passage(self, number: int) -> SavedPassage:
        return self.results.get(number) or self.passages[number]

    @property
    def _today(self) -> str:
        """Return the report's own date, which it may state."""
        return self.caller.context.report.date if self.caller else ""

    @cached_property
    def _index(self) -> SavedPassageIndex:
        return SavedPassageIndex(self.evidence)


def _judged(
    texts: Mapping[Entry, Entry], judgements: Mapping[Entry, Judgement | Message]
) -> dict[Entry, tuple[Entry, Judgement]]:
    """Pair each text with its judgement, and leave out those that got none."""
    judged = {}
    for entry, text in texts.items():
        if isinstance(judgement := judgements[text], Judgement):
            # The writer is told to leave a table's title uncited: its rows have the citations.
            if (
                (text.is_title or text.is_heading)
                and not cited_by(text)
                and judgement.verdict == "supported"
            ):
                judgement = replace(judgement, verdict="analysis")
            judged[entry] = (text, judgement)
    return judged


def _is_unexplained(claim: Claim | None, judgement: Judgement | Message) -> bool:
    """Tell whether the model passed the sentence, but left a figure or a cited fact unexplained."""
    if claim is None or claim.reason is None or isinstance(judgement, Message):
        return False
    gaps = (
        "claim_figures_missing",
        "claim_operands_missing",
        "claim_cited_as_analysis",
        "claim_few_rows",
    )
    return claim.reason.id in gaps and judgement.verdict != "unsupported"


def _may_replace(old: Entry, new: Entry) -> bool:
    """Tell whether the new wording differs from the old, and leaves no cell blank.

    A sentence that only code rejected may well be true, so it may not lose any figure.
    """

    def is_filled(cell: Sequence[Atom]) -> bool:
        return any(character.isalnum() for atom in cell for character in atom.text)

    is_vaguer = len(_figures(new.text)) < len(_figures(old.text))
    if is_vaguer and old.claim and old.claim.only_code_objects:
        return False
    cells = zip(old.cells, new.cells, strict=True)
    blanks_a_cell = any(is_filled(before) and not is_filled(after) for before, after in cells)
    is_same = (new.text, new.cited, cited_spans(new)) == (old.text, old.cited, cited_spans(old))
    return not (is_same or blanks_a_cell)


def _reworded(entries: Sequence[Entry], offers: Mapping[Entry, Entry]) -> dict[Entry, Entry]:
    """Return the texts to check, in order: the offers, and the sound entries that they would lead."""
    texts: dict[Entry, Entry] = {}
    for entry in entries:
        if entry in offers or (entry.lead in offers and _is_sound(entry.claim)):
            lead = entry.lead and texts.get(entry.lead, entry.lead)
            texts[entry] = replace(offers.get(entry, entry), lead=lead)
    return texts


def _resting_on(
    dropped: Collection[Entry], entries: Sequence[Entry], offers: Collection[Entry]
) -> set[Entry]:
    """Return the `dropped` entries, and those whose check assumed that they would be reworded."""
    resting = {*dropped, *(e.lead for e in dropped if e.lead and e.lead in offers)}
    for before, entry in pairwise(entries):
        refers_back = entry in offers and not entry.header
        if entry.lead in resting or (refers_back and before in resting):
            resting.add(entry)
    return resting


def _is_sound(claim: Claim | None) -> bool:
    return claim is not None and claim.verdict in ("supported", "analysis")


def _figures(text: str) -> set[object]:
    return {(figure.value, figure.parts) for figure in find_figures(text) if figure.firm}
