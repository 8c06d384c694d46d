"""Spares a rewritten section's unchanged sentences a second check."""

from deep_research.evidence.claims import has_figure
from deep_research.prose import Entry
from deep_research.prose.parsing import Body
from deep_research.research.checking.verdicts import cited_by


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
    for entry in new.entries:
        claim = passed.get(_as_checked(entry))
        # Reasoning that has a figure may have taken it from a sentence that is gone.
        if claim and (claim.verdict == "supported" or facts_stand or not has_figure(entry.text)):
            entry.claim = claim


def _as_checked(entry: Entry) -> tuple[object, ...]:
    context = (other.text for other in (entry.header, entry.lead) if other)
    return entry.text, frozenset(cited_by(entry)), entry.under, *context
