"""Shows a model the report's own text, with citations in the numbers that its prompt uses."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from deep_research.core.records import SavedPassage, Section
from deep_research.evidence.text import count_tokens, shorten
from deep_research.prose import StoredText
from deep_research.prose.marks import brackets
from deep_research.prose.stored import shown

Numbering = Mapping[int, SavedPassage]
"""A prompt's passages are keyed by the small numbers that the model cites."""


def for_prompt(section: Section, numbering: Numbering) -> str:
    """Return a section's Markdown, with a mark after each sentence that failed its check."""
    numbers = {passage.id: number for number, passage in numbering.items()}
    return shown(
        section,
        lambda cited, _: brackets(numbers[passage] for passage in cited if passage in numbers),
        lambda claim: " [unverified]" if claim.verdict == "unsupported" else "",
    )


def fitted(sections: Sequence[Section], numbering: Numbering, room: int) -> list[tuple[str, str]]:
    """Return each section's title and text, without its failed sentences so that none is repeated.

    Where room is short, a section is cut down to its start, which has its answer. Where it is very
    short, only the latest sections are given.
    """
    kept = sections[-max(room // 40, 1) :]
    texts = [for_prompt(_without_failed_sentences(section), numbering) for section in kept]
    share = room if sum(map(count_tokens, texts)) <= room else room // len(kept)
    return [(s.title, shorten(text, share)) for s, text in zip(kept, texts, strict=True)]


def cited_in(
    sections: Sequence[Section], passages: Mapping[int, SavedPassage]
) -> list[SavedPassage]:
    """Return the passages behind the sections' sound sentences, in the order first cited."""
    claims = [claim for s in sections for claim in s.claims if claim.verdict != "unsupported"]
    cited = dict.fromkeys(number for claim in claims for number in claim.passage_ids)
    # A draft's reference that could not be read has a passage with no text.
    return [passages[number] for number in cited if passages[number].text]


def _without_failed_sentences(section: Section) -> Section:
    if all(claim.verdict != "unsupported" for claim in section.claims):
        return section
    body = StoredText(section.text or "", section.claims)
    for entry in body.entries:
        if entry.claim and entry.claim.verdict == "unsupported" and not entry.is_heading:
            entry.cells = []
    text, claims = body.stored()
    return replace(section, text=text, claims=claims)
