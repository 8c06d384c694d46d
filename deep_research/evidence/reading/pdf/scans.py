"""Tells a scanned page from a printed one, even if a library or a court has stamped text on it."""

import re
from collections.abc import Sequence

from deep_research.evidence.reading.pdf.drawings import Drawings
from deep_research.evidence.reading.pdf.page import Box, PdfPage

MARGIN = 0.1
"""Stamps mostly stand within this share of a page's width or height from its edge."""
LONGEST_STAMP = 500


def is_in_body(place: tuple[float, float], frame: Box) -> bool:
    x, y = MARGIN * (frame.x1 - frame.x0), MARGIN * (frame.bottom - frame.top)
    return Box(frame.x0 + x, frame.top + y, frame.x1 - x, frame.bottom - y).holds(*place)


def is_scan(in_body: int, in_all: int, drawings: Drawings, frame: Box) -> bool:
    """Tell from the numbers of its characters whether the page is a scan, or has only shapes."""
    area, *pictures = ((b.x1 - b.x0) * (b.bottom - b.top) for b in (frame, *drawings.pictures))
    covered = sum(pictures) / (area or 1)
    if in_body < 10:
        return covered > (0.2 if in_all < 10 else 0.4) or drawings.steps > 3000
    # A slide often has a few sentences on a picture that fills it. A sheet of paper seldom has.
    if frame.bottom - frame.top > frame.x1 - frame.x0:
        return in_body < LONGEST_STAMP and covered > 0.5
    return in_body < 100 and covered > 0.7


def has_only_stamps(pages: Sequence[PdfPage]) -> bool:
    """Tell whether scanned pages have no text but in their margins, or all have the same words."""
    if not any(page.has_body for page in pages):
        return True
    texts: dict[int, str] = {}
    for page in pages:
        words = re.sub(r"\d", "", "".join(word.text for word in page.words))
        texts[page.number] = texts.get(page.number, "") + words
    return len(texts) > 1 and len(set(texts.values())) == 1
