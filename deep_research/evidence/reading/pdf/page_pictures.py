"""Tells which pages of a PDF are worth looking at, and names each by what it shows."""

import hashlib
import math
from typing import Any

import pypdfium2.raw as raw

from deep_research.evidence.reading.pdf.drawings import Drawings
from deep_research.evidence.reading.picture_files import LONGEST_SIDE, PIXELS

LEAST_SHARE = 0.04
"""A picture that covers less of the page than this is a logo."""
LEAST_SHAPES = 3
THUMBNAIL_SIDE = 400


def has_figure(page: Any, drawings: Drawings) -> bool:
    """Tell whether the page has a picture, or the bars or curves of a chart."""
    least = LEAST_SHARE * math.prod(page.get_size())
    return (
        any((box.x1 - box.x0) * (box.bottom - box.top) > least for box in drawings.pictures)
        or max(len(drawings.fills), len(drawings.curves)) >= LEAST_SHAPES
    )


def key_of_page(page: Any, drawings: Drawings, is_scan: bool) -> str:
    """Return a digest of the page, which stays the same when other pages of its file change."""
    text = page.get_textpage()
    digest = hashlib.sha256(ascii([drawings, page.get_rotation(), text.get_text_range()]).encode())
    text.close()
    for image in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]):
        digest.update(image.get_data())
    if is_scan:  # Its lettering may be in a mask, which PDFium hands out only by drawing it.
        digest.update(_drawn(page, THUMBNAIL_SIDE / max(page.get_size())).tobytes())
    return digest.hexdigest()[:32]


def image_of_page(page: Any) -> Any:
    size = page.get_size()
    return _drawn(page, min(math.sqrt(PIXELS / math.prod(size)), LONGEST_SIDE / max(size)))


def _drawn(page: Any, scale: float) -> Any:
    bitmap = page.render(scale=scale)
    image = bitmap.to_pil().convert("RGB")
    bitmap.close()
    return image
