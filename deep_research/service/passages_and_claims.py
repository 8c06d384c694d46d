"""Finds a report's saved passages by citation or by query, and its claims by verdict."""

from collections.abc import Mapping
from typing import get_args

from deep_research.core.options import MAX_TOPIC
from deep_research.core.records import ClaimVerdict, Report, SavedPassage
from deep_research.errors import InputError
from deep_research.evidence.saved_passages import SavedPassageIndex
from deep_research.evidence.text import clean
from deep_research.export.sources import number_sources, reference_of, source_numbered
from deep_research.export.support import cited_passages, support_of
from deep_research.export.titles import title_claims
from deep_research.messages import Message
from deep_research.service.views import ClaimView, PassageView

MOST_MATCHES = 10


def find_evidence(
    report: Report, passages: Mapping[int, SavedPassage], citation: int | None, query: str | None
) -> list[PassageView]:
    """Return the passages of a citation, or those that best match the query or else the topic."""
    query = clean(query or "").strip()[:MAX_TOPIC]
    sources = number_sources(report, passages)
    if citation is None:
        found = _best(list(passages.values()), query or report.topic)
        if not found and not query:
            found = list(passages.values())[:MOST_MATCHES]
    else:
        found = list(source_numbered(sources, citation).passages)
        if query:
            found = _best(found, query)
    numbers = {source.reference: source.number for source in sources}
    # Several sections may each have saved the same passage.
    distinct = {(p.url, p.text, p.result and p.result.query): p for p in found}
    return [
        PassageView(
            url=p.url,
            title=p.title,
            text=p.text,
            date=p.date,
            page=p.page,
            heading=p.heading,
            citation=numbers.get(reference_of(p.url)),
            query=p.result.query if p.result else None,
            from_picture=bool(p.picture),
        )
        for p in distinct.values()
    ]


def find_claims(
    report: Report,
    passages: Mapping[int, SavedPassage],
    verdict: str | None,
    language: str,
    with_titles: bool = False,
) -> list[ClaimView]:
    """Return the claims that have the verdict, or all of them, with reasons in the language."""
    if verdict is not None:
        verdict = verdict.strip().lower()
        choices = (*get_args(ClaimVerdict), "calculated")
        if verdict not in choices:
            raise InputError(Message("unknown_verdict", choices=choices))
    sources = number_sources(report, passages)
    cited = cited_passages(sources)
    titles = title_claims(report, sources) if with_titles else {}
    claims = [(key or 0, claim) for key, claim in titles.items()]
    claims += [(section.id, claim) for section in report.sections for claim in section.claims]
    return [
        ClaimView(
            section_id=section_id,
            sentence=claim.sentence,
            verdict=claim.verdict,
            reason=claim.reason.worded(language) if claim.reason else None,
            citations=sorted({cited[p][0] for p in claim.passage_ids if p in cited}),
            supported_by=list(support_of(claim, cited).found_in),
            calculated=claim.calculated,
            working=list(claim.working),
            conflict=claim.conflict or None,
        )
        for section_id, claim in claims
        if verdict in (None, claim.verdict) or (verdict == "calculated" and claim.calculated)
    ]


def _best(passages: list[SavedPassage], query: str) -> list[SavedPassage]:
    return SavedPassageIndex(passages).search(query, MOST_MATCHES)
