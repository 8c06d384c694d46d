"""Writes a report with its claims and evidence as JSON. `docs/exports.md` gives the shape."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict

from deep_research.core.records import Claim, Report, Run, SavedPassage, Section
from deep_research.core.requests import AskRequest
from deep_research.export.labels import labels_for
from deep_research.export.markdown import numbered_text
from deep_research.export.quotations import quotation_of
from deep_research.export.sources import Source, number_sources, sources_beside
from deep_research.export.support import support_of
from deep_research.export.titles import title_claims

VERSION = 1
"""This goes up when a field is removed or changes its meaning."""


def render_json(
    report: Report, passages: Mapping[int, SavedPassage], warnings: Sequence[str] = ()
) -> str:
    labels = labels_for(report.language)
    sources = number_sources(report, passages)
    titles = {key: _claim(c, passages, {}) for key, c in title_claims(report, sources).items()}
    shape = {
        "version": VERSION,
        "report_id": report.id,
        "topic": report.topic,
        "title": report.title or report.topic,
        "title_claim": titles.get(None),
        "reader": report.reader,
        "language": report.language,
        "date": report.date,
        "status": report.status,
        "report_version": report.version,
        "complete": not labels.incomplete(report),
        "sections": [
            {
                "id": section.id,
                "title": section.title,
                "title_claim": titles.get(section.id),
                "description": section.description,
                "research": section.research,
                "markdown": section.text and numbered_text(section, sources, labels),
                "claims": _claims(section, passages, sources),
                "analysis": [c.sentence for c in section.claims if c.verdict == "analysis"],
            }
            for section in report.sections
        ],
        "sources": [_source(source) for source in sources],
        "answers": [
            _answer(report, passages, number, run)
            for number, run in enumerate(report.asked, 1)
            if run.state == "done"
        ],
        "passages": [_passage(passages[p]) for p in sorted(passages)],
        "warnings": list(warnings),
        "usage": asdict(report.usage),
    }
    return json.dumps(shape, ensure_ascii=False, indent=2) + "\n"


def _answer(
    report: Report, passages: Mapping[int, SavedPassage], number: int, run: Run
) -> dict[str, object]:
    [answer] = run.sections
    request = run.request_as(AskRequest)
    sources = sources_beside(report, passages, answer)
    return {
        "number": number,
        "question": request.question,
        "date": request.date,
        "report_version": request.version,
        "markdown": numbered_text(answer, sources, labels_for(request.language)),
        "claims": _claims(answer, passages, sources),
        "sources": [_source(source) for source in sources],
    }


def _claims(
    section: Section, passages: Mapping[int, SavedPassage], sources: Sequence[Source]
) -> list[dict[str, object]]:
    cited = {passage.id: source for source in sources for passage in source.passages}
    return [_claim(c, passages, cited) for c in section.claims if c.verdict != "analysis"]


def _claim(
    claim: Claim, passages: Mapping[int, SavedPassage], cited: Mapping[int, Source]
) -> dict[str, object]:
    quotes = {p: quotation_of(claim, passages[p]) for p in claim.passage_ids if p in cited}
    return {
        "text": claim.sentence,
        "verdict": claim.verdict,
        "reason": claim.reason and str(claim.reason),
        "calculated": claim.calculated,
        "working": claim.working,
        "conflict": claim.conflict or None,
        "supported_by": support_of(
            claim, {p: (cited[p].number, passages[p]) for p in quotes}
        ).found_in,
        "evidence": [
            {
                "passage_id": p,
                "source": cited[p].number,
                "quote": quotation.text,
                "is_quotation": bool(quotation.pointed),
                "link": cited[p].link_to(passages[p], quotation.target) or None,
                "page": passages[p].page,
            }
            for p, quotation in quotes.items()
        ],
    }


def _passage(passage: SavedPassage) -> dict[str, object]:
    return asdict(passage) | {"query": passage.result.query if passage.result else None}


def _source(source: Source) -> dict[str, object]:
    return {
        "number": source.number,
        "url": source.url,
        "title": source.name,
        "site": source.site,
        "date": source.date,
        "passage_ids": [passage.id for passage in source.passages],
    }
