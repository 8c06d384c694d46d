"""Tells which of the sources that a sentence cites were found to bear it out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from deep_research.core.records import Claim, SavedPassage
from deep_research.export.quotations import quotation_of
from deep_research.export.sources import Source
from deep_research.messages import Message
from deep_research.prose.marks import brackets


@dataclass(frozen=True)
class Support:
    """This holds the numbers of the sources that a supported claim cites. Other claims have none."""

    cited: Sequence[int] = ()
    found_in: Sequence[int] = ()
    """This is empty if the checker accepted several sources without saying which it used."""

    def is_elsewhere(self, number: int) -> bool:
        return bool(self.found_in) and number not in self.found_in

    def note(self, number: int, language: str) -> str:
        """Return what to say of a source in place of the verdict, or "" if that is true of it."""
        if self.is_elsewhere(number):
            return Message("label_support_elsewhere", sources=brackets(self.found_in)).worded(
                language
            )
        if self.cited and not self.found_in:
            return Message("label_support_together", sources=brackets(self.cited)).worded(language)
        return ""


def cited_passages(sources: Sequence[Source]) -> dict[int, tuple[int, SavedPassage]]:
    """Return each cited passage by its id, after the number of its source."""
    return {p.id: (source.number, p) for source in sources for p in source.passages}


def support_of(claim: Claim, passages: Mapping[int, tuple[int, SavedPassage]]) -> Support:
    """Return where a claim's support is, given the report's `cited_passages`."""
    if claim.verdict != "supported":
        return Support()
    own = [passages[p] for p in claim.passage_ids if p in passages]
    cited = sorted({number for number, _ in own})
    if len(cited) == 1:
        return Support(cited, cited)
    return Support(cited, sorted({number for number, p in own if bears_on(claim, p)}))


def bears_on(claim: Claim, passage: SavedPassage) -> bool:
    """Tell whether the passage has words that were pointed to, or is a query's result."""
    return bool(passage.result or quotation_of(claim, passage).pointed)
