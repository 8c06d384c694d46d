"""Introduces a source to the researcher, the first time that one of its passages is shown."""

from dataclasses import dataclass, replace

from deep_research.core.records import SavedPassage
from deep_research.evidence import Document
from deep_research.evidence.passages import split_passages
from deep_research.evidence.text import count_tokens, shorten
from deep_research.research.passage_ranking import as_saved

OPENING_TOKENS, HEADINGS_TOKENS = 70, 120
OPENING_BLOCKS = 30
"""The opening is looked for in this many blocks, so that a long document need not be cut up."""


@dataclass(frozen=True)
class Introduction:
    tokens: int
    """This is the size of the whole source."""
    headings: str
    opening: SavedPassage | None
    """A document's status is usually at its top, so its first passage can be kept and cited."""


def introduce(document: Document, source_id: str) -> Introduction:
    start = replace(document, blocks=document.blocks[:OPENING_BLOCKS], text=document.text[:4000])
    openings = as_saved(split_passages(start)[:1], {document.url: source_id})
    opening = openings[0] if openings else None
    return Introduction(count_tokens(document.text), _headings(document), opening)


def glimpse(opening: SavedPassage) -> SavedPassage:
    """Return as much of an opening as an introduction shows."""
    return replace(opening, text=shorten(opening.text, OPENING_TOKENS))


def _headings(document: Document) -> str:
    """List the headings down to the deepest level that fits."""
    headings = [block for block in document.blocks if block.kind == "heading"]
    listed = ""
    for level in sorted({block.level for block in headings}):
        names = dict.fromkeys(b.text for b in headings if b.level <= level)
        deeper = "; ".join(name for name in names if name != document.title)
        if listed and count_tokens(deeper) > HEADINGS_TOKENS:
            break
        listed = deeper
    return shorten(listed, HEADINGS_TOKENS)
