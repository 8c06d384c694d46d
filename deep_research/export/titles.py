"""Flags a report's or a section's title that states a figure which the report does not bear out.

Titles have no stored claim. They are compared each time they are shown, so that the flag follows
every later change to the title, the text or the sources.
"""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache

from deep_research.core.records import Claim, ClaimVerdict, Report, SavedPassage, Section
from deep_research.evidence.claims.figures import Figure, find_figures
from deep_research.evidence.claims.objections import missing_figures
from deep_research.export.sources import Source
from deep_research.messages import Message

SOUND: tuple[ClaimVerdict, ...] = ("supported", "analysis")
LARGEST_COUNT = 20
"""A bare number up to this is more likely the author's own count or a version: "Top 10 risks"."""
_IDENTIFIES = re.compile(r"(?:#|[A-Z]{2} )\Z")
"""A bare number after this is an identifier, as in "RFC 9110"."""
_Texts = tuple[str, ...]


def _flagged(report: Report, sources: Sequence[Source]) -> dict[int | None, Claim]:
    """Return the claim to flag on each section's title, and under None on the report's."""
    titles = _titles(report)
    missing = _stated(report)
    if not missing:
        return {}
    # A draft's topic is its own title.
    is_draft = report.runs and report.runs[0].kind == "check"
    given = (report.date, report.instructions, "" if is_draft else report.topic)
    passages = {passage.id: passage for source in sources for passage in source.passages}

    def look_in(texts: _Texts, keys: Iterable[int | None]) -> None:
        for key in keys:
            if missing.get(key):
                missing[key] &= _missing(titles[key], texts)

    # Reading figures is slow, so the likeliest places come first, and a search ends when it can.
    look_in(given, titles)
    for section in report.sections:
        sentences = _sentences(section, SOUND)
        look_in(sentences, [None, section.id])
        if missing.get(None) or missing.get(section.id):
            look_in((*given, *sentences, *_cited(section, passages)), [None, section.id])
    for section in report.sections:
        look_in(_sentences(section, SOUND), titles)
    unchecked = [s for section in report.sections for s in _sentences(section, ["unchecked"])]
    return {key: _claim(titles[key], own, unchecked) for key, own in missing.items() if own}


def _titles(report: Report) -> dict[int | None, str]:
    """Return the titles that are shown with text under them."""
    written = [(s.id, s.title) for s in report.sections if s.text is not None]
    return dict([(None, report.title), *written]) if written else {}


def _stated(report: Report) -> dict[int | None, set[Figure]]:
    stated = {
        key: {figure for figure in find_figures(title) if _states_a_fact(figure, title, report)}
        for key, title in _titles(report).items()
    }
    return {key: figures for key, figures in stated.items() if figures}


def _sentences(section: Section, verdicts: Collection[ClaimVerdict]) -> _Texts:
    return tuple(claim.sentence for claim in section.claims if claim.verdict in verdicts)


def _cited(section: Section, passages: Mapping[int, SavedPassage]) -> _Texts:
    numbers = dict.fromkeys(n for claim in section.claims for n in claim.passage_ids)
    cited = (passages[number] for number in numbers if number in passages)
    return tuple(f"{passage.text}\n{passage.title}\n{passage.heading}" for passage in cited)


@lru_cache(maxsize=1024)
def _missing(title: str, texts: _Texts) -> frozenset[Figure]:
    # A report is shown again and again, with few of its sections changed.
    return frozenset(missing_figures(title, texts))


def _claim(title: str, missing: set[Figure], unchecked: Sequence[str]) -> Claim:
    is_false = missing & _missing(title, tuple(unchecked))
    figures = tuple(title[f.start : f.end] for f in sorted(missing, key=lambda f: f.start))
    reason = Message("claim_title_figures_missing", figures=figures)
    return Claim(title, (), "unsupported" if is_false else "unchecked", reason)


def has_figure_in_a_title(report: Report) -> bool:
    """Tell whether any title could be flagged, which takes no sources to know."""
    return bool(_stated(report))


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
