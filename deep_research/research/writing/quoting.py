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
UNVERIFIED = " [unverified]"


def for_prompt(section: Section, numbering: Numbering, mark: str = UNVERIFIED) -> str:
    """Return a section's Markdown, with the `mark` after each sentence that failed its check."""
    numbers = {passage.id: number for number, passage in numbering.items()}
    return shown(
        section,
        lambda cited, _: brackets(numbers[passage] for passage in cited if passage in numbers),
        lambda claim: mark if claim.verdict == "unsupported" else "",
    )


def fitted(
    sections: Sequence[Section], numbering: Numbering, room: int, *, with_failed: bool = False
) -> list[tuple[str, str]]:
    """Return each section's title and text, without its failed sentences so that none is repeated.

    A rewriting must leave nothing out, so it asks for the text `with_failed` sentences. They have
    no mark, which would be translated as text: their next check decides whether they get one.

    Where room is short, a section is cut down to its start, which has its answer. Where it is very
    short, only the latest sections are given.
    """
    if not with_failed:
        sections = [_without_failed_sentences(section) for section in sections]
    if tokens_in(sections, numbering) > room:
        sections = sections[-max(room // 40, 1) :]
    if tokens_in(sections, numbering) > room:
        room //= len(sections)
    mark = "" if with_failed else UNVERIFIED
    return [(s.title, shorten(for_prompt(s, numbering, mark), room)) for s in sections]


def tokens_in(sections: Sequence[Section], numbering: Numbering) -> int:
    """Return the room that the sections' whole text takes in a prompt."""
    return sum(count_tokens(for_prompt(section, numbering, "")) for section in sections)


def cited_in(
    sections: Sequence[Section], passages: Mapping[int, SavedPassage], *, with_failed: bool = False
) -> list[SavedPassage]:
    """Return the passages behind the sound sentences, or all `with_failed`, in the order cited."""
    claims = [c for s in sections for c in s.claims if with_failed or c.verdict != "unsupported"]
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
