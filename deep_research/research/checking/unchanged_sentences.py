"""Decides which unchanged sentences keep their verdicts, when the text around them has changed."""

from deep_research.core.records import Claim
from deep_research.evidence.claims import has_figure
from deep_research.prose import Entry
from deep_research.prose.antecedents import antecedents
from deep_research.prose.parsing import Body
from deep_research.prose.scope import labels_of
from deep_research.research.checking.verdicts import cited_by

NO_SUCH_SOURCE = ("edit_cites_no_source", "claim_source_gone", "claim_passage_gone")
"""A new check would not see these faults, since their citations name no passage to check."""


def keep_verdicts(new: Body, old: Body) -> None:
    """Give its old claim to each sentence that passed before, on the same passages and in context."""
    passed = {
        _as_checked(entry): entry.claim
        for entry in old.entries
        if entry.claim and entry.claim.verdict in ("supported", "analysis")
    }
    facts_stand = {_as_checked(e) for e in new.entries} >= {
        key for key, claim in passed.items() if claim.verdict == "supported"
    }
    adrift = _with_other_antecedents(new, old)
    for entry in new.entries:
        claim = None if entry in adrift else passed.get(_as_checked(entry))
        # Reasoning that has a figure may have taken it from a sentence that is gone.
        if claim and (claim.verdict == "supported" or facts_stand or not has_figure(entry.text)):
            entry.claim = claim


def reopen_outdated(new: Body, old: Body) -> None:
    """Reopen each claim that stands under other words than it was checked under in `old`."""
    # Claims are told apart by identity: one that is merely equal comes from a new check.
    checked = {(id(entry.claim), _context(entry)) for entry in old.entries}
    carried = {claim for claim, _ in checked}
    # A new wording was checked with its lead's new wording, but under its other labels' old ones.
    labels = {_outer_labels(entry) for entry in old.entries}
    adrift = _with_other_antecedents(new, old)
    for entry in new.entries:
        if id(entry.claim) in carried:
            stands = (id(entry.claim), _context(entry)) in checked and entry not in adrift
        else:
            stands = _outer_labels(entry) in labels
        if not stands:
            reopen(entry)


def reopen(entry: Entry) -> None:
    """Make the entry await a new check, unless it failed for a citation that names no source."""
    claim = entry.claim
    if claim and not (claim.reason and claim.reason.id in NO_SUCH_SOURCE):
        entry.claim = Claim.pending(entry.text, cited_by(entry))


def _with_other_antecedents(new: Body, old: Body) -> set[Entry]:
    """Return the old sentences that no longer follow what they may have been speaking of."""
    before, now = antecedents(old), antecedents(new)
    known = {(_unwrapped(entry), before.get(entry, ())) for entry in old.entries}
    texts = {text for text, _ in known}

    def follows_the_same(entry: Entry) -> bool:
        # What was added further back does not come between a sentence and its subject.
        words = now.get(entry, ())
        return any((_unwrapped(entry), words[n:]) in known for n in range(len(words) + 1))

    return {e for e in new.entries if _unwrapped(e) in texts and not follows_the_same(e)}


def _as_checked(entry: Entry) -> tuple[object, ...]:
    return entry.text, frozenset(cited_by(entry)), _context(entry)


def _context(entry: Entry) -> tuple[object, ...]:
    """Return the words that govern the entry, and the citations that its lead may lend it."""
    borrowed = entry.lead.cited if entry.lead and not entry.cited else ()
    return frozenset(borrowed), _outer_labels(entry), _unwrapped(entry.lead)


def _outer_labels(entry: Entry) -> tuple[str, ...]:
    labels = [label for label in labels_of(entry) if label is not entry.lead]
    return tuple(map(_unwrapped, [*labels, entry.header]))


def _unwrapped(entry: Entry | None) -> str:
    return "".join(entry.text.split()) if entry else ""
