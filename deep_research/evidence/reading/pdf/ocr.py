"""Reads a picture with RapidOCR, which the `ocr` extra installs."""

import math
import re
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from statistics import median
from typing import Any

from deep_research.evidence.reading.office.symbol_fonts import UNKNOWN
from deep_research.evidence.reading.pdf.page import PdfPage, PdfRule, Word

LONGEST_SIDE = 1800
"""A picture is made this many pixels long, which is about 150 to the inch on A4."""
A4_POINTS = 842
SETTINGS = {
    "Global.log_level": "critical",
    # It turns short lines of figures upside down, and then misreads them.
    "Global.use_cls": False,
    # These keep a page within a reader's memory, and other readers at work beside it.
    "Det.limit_type": "max",
    "Det.limit_side_len": 1152,
    "Rec.rec_batch_num": 1,
    "EngineConfig.onnxruntime.intra_op_num_threads": 2,
}
SURE, DOUBTFUL = 0.9, 0.8


def is_installed() -> bool:
    return all(find_spec(name) for name in ("rapidocr", "onnxruntime"))


def recognised(picture: Any) -> PdfPage:
    """Return the words and rules in a Pillow image, as if it were a sheet of A4."""
    import cv2
    from PIL import ImageOps

    number, scale = 1, LONGEST_SIDE / A4_POINTS
    image, found = _upright(ImageOps.contain(picture.convert("L"), (LONGEST_SIDE, LONGEST_SIDE)))
    if not "".join(found.txts or ()).strip():
        return PdfPage(number, image.shape[0] / scale)
    # No sheet lies quite straight on the glass.
    lines = sorted(found.boxes, key=lambda box: box[0][0] - box[1][0])[: len(found.txts) // 3 + 1]
    skew = median(math.atan2(b[1][1] - b[0][1], b[1][0] - b[0][0]) for b in lines)
    height, width = image.shape[:2]
    turn = cv2.getRotationMatrix2D((width / 2, height / 2), math.degrees(skew), 1)
    boxes = cv2.transform(found.boxes, turn) / scale
    straight = cv2.warpAffine(image, turn, (width, height), borderValue=(255,))
    words = _words(list(map(_vouched, found.txts, found.scores, found.boxes)), boxes.tolist())
    if sum(len(word.text) for word in words) < 4:  # A picture's edge is read as 一 or 1.
        return PdfPage(number, height / scale)
    least = round(1.4 * scale * median(word.size for word in words))
    horizontal, vertical = (
        _rules(ink, scale, least) for ink in (straight, cv2.transpose(straight))
    )
    return PdfPage(number, height / scale, words, horizontal, vertical)


def _upright(picture: Any) -> tuple[Any, Any]:
    """Return the picture and its lines, turned so that most of them can be read."""
    import numpy

    tries = []
    for degrees in (0, 90, 180, 270):
        image = numpy.array(picture.rotate(-degrees, expand=True))
        found = _engine()(image, text_score=0.01)
        lines = list(zip(found.boxes, found.scores, strict=True)) if found.txts else []
        legible = sum(score > SURE and not _stands(box) for box, score in lines)
        tries.append((legible, image, found))
        if legible > len(lines) / 2 or not lines or (legible and len(lines) < 5):
            break
    return max(tries, key=lambda tried: tried[0])[1:]


def _stands(box: Any) -> bool:
    return bool(box[3][1] - box[0][1] > 2 * (box[1][0] - box[0][0]))


@cache
def _engine() -> Any:
    import rapidocr

    # Given no path, RapidOCR would download a model that it found missing or changed.
    models = Path(rapidocr.__file__).parent / "models"
    paths = {
        f"{part}.model_path": str(next(models.glob(f"*_{part.lower()}_*.onnx")))
        for part in ("Det", "Rec")
    }
    return rapidocr.RapidOCR(params={**paths, **SETTINGS})


def _vouched(text: str, score: float, box: Any) -> str:
    """Return as much of the text as can be trusted.

    A figure that may be misread is better shown as illegible. Specks and stamps are not shown.
    """
    if score > DOUBTFUL:
        return text
    return re.sub(r"\d", UNKNOWN, text) if score > 0.5 and not _stands(box) else ""


def _words(texts: list[str], boxes: list[list[list[float]]]) -> list[Word]:
    """Make words of the recognised lines.

    A box's height says little about the size of its type, so only a clear difference counts.
    """
    heights = [box[3][1] - box[0][1] for box in boxes]
    usual = median(heights)
    words = []
    for text, box, height in zip(texts, boxes, heights, strict=True):
        size = 0.75 * (height if height > 1.35 * usual and not _stands(box) else usual)
        base = sum(y for _, y in box) / 4 + 0.3 * size
        x0, x1 = box[0][0] + 0.15 * size, box[1][0] - 0.15 * size
        if text.strip():
            words.append(Word(text.strip(), x0, x1, base, size, spaced=True))
    return words


def _rules(image: Any, scale: float, least: int) -> list[PdfRule]:
    """Return the horizontal strokes of `least` pixels or more, which no character has."""
    import cv2

    ink = cv2.adaptiveThreshold(
        image, 255, cv2.ADAPTIVE_THRESH_MEAN_C, cv2.THRESH_BINARY_INV, 25, 20
    )
    stroke = cv2.getStructuringElement(cv2.MORPH_RECT, (least, 1))
    _, _, shapes, _ = cv2.connectedComponentsWithStats(
        cv2.morphologyEx(ink, cv2.MORPH_OPEN, stroke)
    )
    return [
        PdfRule((y + thickness / 2) / scale, x / scale, (x + length) / scale)
        for x, y, length, thickness, _ in shapes[1:].tolist()
        if thickness < 5 * scale
    ]
