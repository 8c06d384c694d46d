"""Finds what a claim states that its passages lack."""

from collections.abc import Sequence
from enum import StrEnum

from deep_research.evidence.claims.figures import Figure, find_figures
from deep_research.evidence.claims.matching import (
    amounts_in,
    may_hide_a_scale,
    may_hold,
    other_spellings,
)
from deep_research.evidence.claims.quotations import is_misquotation, missing_quotations
from deep_research.evidence.claims.readings import readings
from deep_research.evidence.claims.sentence_spans import spans_of
from deep_research.evidence.text import shorten
from deep_research.messages import Message


class Verdict(StrEnum):
    """A verdict says what comparing text can tell about a claim."""

    supported = "supported"
    """The claim is a whole sentence of a passage."""
    doubtful = "doubtful"
    """Only a reader can tell."""
    unsupported = "unsupported"
    """The claim cites nothing, or has a figure or quotation that no passage holds."""


def check_claim(claim: str, passages: Sequence[str]) -> Verdict:
    """Tell whether the passages back the claim, as far as comparing text can show."""
    wanted = _bare(claim)
    sentences = (text[start:end] for text in passages for start, end in spans_of(text))
    if wanted and any(_bare(sentence) == wanted for sentence in sentences):
        return Verdict.supported
    return Verdict.unsupported if objection(claim, passages) else Verdict.doubtful


def objection(claim: str, passages: Sequence[str], header: str = "") -> Message | None:
    """Return why the claim is unsupported, or None if code can't tell that it is."""
    if not any(passage.strip() for passage in passages):
        return Message("claim_cites_nothing")
    return lacking(claim, missing_figures(claim, passages, header)) or misquoted(claim, passages)


def missing_figures(claim: str, passages: Sequence[str], header: str = "") -> list[Figure]:
    """Return the claim's figures that no reading of the passages gives.

    `header` has the lines that may state the claim's unit, as `readings` takes them.
    """
    firm = [figure for figure in find_figures(claim) if figure.firm]
    if not firm:
        return []
    held = [figure for passage in passages for figure in amounts_in(passage)]
    text = "\n".join(passages)

    def is_held(figure: Figure) -> bool:
        forms = [
            form
            for spelling in (figure, *other_spellings(figure, claim))
            for form in readings(spelling, claim, header)
        ]
        return any(may_hold(held, text, form) for form in forms) or any(
            may_hide_a_scale(source, text, form)
            or may_hide_a_scale(form, f"{header} {claim}", source)
            for source in held
            for form in forms
        )

    return [figure for figure in firm if not is_held(figure)]


def lacking(claim: str, figures: Sequence[Figure]) -> Message | None:
    """Return the message that the passages lack these figures, or None if there are none."""
    written = tuple(dict.fromkeys(claim[figure.start : figure.end] for figure in figures))
    return Message("claim_figures_missing", figures=written) if written else None


def misquoted(
    claim: str, passages: Sequence[str], others: Sequence[str] = (), exact: Sequence[str] = ()
) -> Message | None:
    """Return the message that the passages lack one of the claim's quotations, if they do.

    The quotation may be found in `others` too, but their language never excuses it as a
    translation. A short one counts only if it is among those known to be meant as `exact` words.
    """
    for quotation in missing_quotations(claim, [*passages, *others]):
        if is_misquotation(quotation, passages, exact, claim):
            return Message("claim_quotation_missing", quotation=shorten(quotation, 40))
    return None


def _bare(sentence: str) -> str:
    return " ".join(sentence.split()).casefold().removeprefix("- ").strip(" .。|")
