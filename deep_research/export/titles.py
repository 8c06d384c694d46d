"""Flags a report's or a section's title that states a figure which the report does not bear out.

Titles have no stored claim. They are compared each time they are shown, so that the flag follows
every later change to the title, the text or the sources.
"""

import re
from collections.abc import Sequence
from functools import lru_cache

from deep_research.core.options import MAX_SECTIONS
from deep_research.core.records import Claim, ClaimVerdict, Report, Section
from deep_research.evidence.claims.figures import Figure, find_figures
from deep_research.evidence.claims.objections import missing_figures
from deep_research.export.sources import Source
from deep_research.messages import Message

LARGEST_COUNT = 20
"""A bare number up to this is more likely the author's own count or a version: "Top 10 risks"."""
_IDENTIFIES = re.compile(r"(?:#|[A-Z]{2} )\Z")
"""A bare number after this is an identifier, as in "RFC 9110"."""


def _claim(report: Report, sources: Sequence[Source], section: Section | None) -> Claim | None:
    """Return the claim to flag on a section's title, or with no section on the report's."""
    title = section.title if section else report.title
    stated = {figure for figure in find_figures(title) if _states_a_fact(figure, title, report)}
    if not stated:
        return None
    claims = [claim for own in report.sections for claim in own.claims]
    cited = {n for claim in (section.claims if section else claims) for n in claim.passage_ids}
    # A draft's topic is its own title.
    is_draft = report.runs and report.runs[0].kind == "check"
    texts = [report.date, report.instructions, "" if is_draft else report.topic]
    texts += [claim.sentence for claim in claims if claim.verdict in ("supported", "analysis")]
    texts += [
        f"{passage.text}\n{passage.title}\n{passage.heading}"
        for source in sources
        for passage in source.passages
        if passage.id in cited
    ]
    if not (missing := stated.intersection(_missing(title, tuple(texts)))):
        return None
    unchecked = [claim.sentence for claim in claims if claim.verdict == "unchecked"]
    is_false = missing.intersection(missing_figures(title, unchecked))
    figures = tuple(title[f.start : f.end] for f in sorted(missing, key=lambda f: f.start))
    reason = Message("claim_title_figures_missing", figures=figures)
    return Claim(title, (), "unsupported" if is_false else "unchecked", reason)


@lru_cache(maxsize=2 * MAX_SECTIONS)
def _missing(title: str, texts: tuple[str, ...]) -> frozenset[Figure]:
    # This reads the whole report, and a client that waits asks again before anything has changed.
    return frozenset(missing_figures(title, texts))


def _flagged(report: Report, sources: Sequence[Source]) -> dict[int | None, Claim]:
    written = {section.id: section for section in report.sections if section.text is not None}
    found = {key: _claim(report, sources, s) for key, s in [(None, None), *written.items()]}
    return {key: claim for key, claim in found.items() if claim and written}


def title_verdicts(report: Report, sources: Sequence[Source]) -> dict[int | None, ClaimVerdict]:
    """Return the verdicts to flag, by section id. The report's own title is under None."""
    return {key: claim.verdict for key, claim in _flagged(report, sources).items()}


def title_claims(report: Report, sources: Sequence[Source]) -> dict[int | None, Claim]:
    """Return the flagged titles as claims to count and list, under the keys of `title_verdicts`.

    A draft with no title is named by its first words, which are a claim already.
    """
    first = next((claim.sentence for s in report.sections for claim in s.claims), "")
    return {
        key: claim
        for key, claim in _flagged(report, sources).items()
        if key or not first.startswith(claim.sentence.rstrip(".… "))
    }


def _states_a_fact(figure: Figure, title: str, report: Report) -> bool:
    if not figure.firm or figure.kind in ("version", "letter"):
        return False
    if not figure.kind and not figure.power and _IDENTIFIES.search(title, 0, figure.start):
        return False
    if figure.kind in ("year", "date"):  # A time to come is a plan's horizon.
        year = figure.parts[0] if figure.parts else int(figure.written)
        return f"{year:04}" <= report.date[:4]
    return bool(figure.kind) or figure.value > LARGEST_COUNT
