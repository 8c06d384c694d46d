"""Tells a scanned page from a printed one, even if a library or a court has stamped text on it."""

from collections.abc import Sequence

from deep_research.evidence.reading.pdf.drawings import Drawings
from deep_research.evidence.reading.pdf.page import Box, PdfPage
from deep_research.evidence.text import count_tokens

MARGIN = 0.1
"""Stamps mostly stand within this share of a page's width or height from its edge."""
STAMP_TOKENS = 150


def body_of(frame: Box) -> Box:
    """Return the part of a page that is within its margins."""
    x, y = MARGIN * (frame.x1 - frame.x0), MARGIN * (frame.bottom - frame.top)
    return Box(frame.x0 + x, frame.top + y, frame.x1 - x, frame.bottom - y)


def is_scan(body: str, characters: int, drawings: Drawings, frame: Box) -> bool:
    """Tell whether the page is a scan, or has its letters drawn as shapes.

    `body` is its text outside the margins, and `characters` counts all of its text.
    """
    area, *pictures = ((b.x1 - b.x0) * (b.bottom - b.top) for b in (frame, *drawings.pictures))
    covered = sum(pictures) / (area or 1)
    if len(body) < 10:
        return covered > (0.2 if characters < 10 else 0.4) or drawings.steps > 3000
    # A slide often has a few sentences on a picture that fills it. A sheet of paper seldom has.
    if frame.bottom - frame.top > frame.x1 - frame.x0:
        return count_tokens(body) < STAMP_TOKENS and covered > 0.5
    return len(body) < 100 and covered > 0.7


def has_only_stamps(pages: Sequence[PdfPage]) -> bool:
    """Tell whether scanned pages have no text but in their margins, or all have the same words."""
    if not any(page.has_body for page in pages):
        return True
    texts: dict[int, str] = {}
    for page in pages:
        words = "".join(word.text for word in page.words)
        texts[page.number] = texts.get(page.number, "") + words
    return len(texts) > 1 and len(set(texts.values())) == 1
