"""Gets the lines, fills and pictures of a page from PDFium."""

from collections.abc import Iterator
from ctypes import c_float, c_int, c_uint
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import pypdfium2.raw as raw
from pypdfium2 import PdfMatrix

from deep_research.evidence.reading.pdf.page import Box, Shape

MOST_STEPS = 30_000
"""At most this many objects and path segments are looked at on a page. More is a chart or a map."""
MOST_SEGMENTS = 2000
MOST_SPOKES = 12
LARGEST_LETTER = 48
THIN = 3.0
NEARLY_WHITE = 250


@dataclass
class Drawings:
    """Drawings are in the file's coordinates, where y grows upward.

    A box's `top` is its smaller y.
    """

    lines: list[Box] = field(default_factory=list)
    fills: list[Box] = field(default_factory=list)
    pictures: list[Box] = field(default_factory=list)
    curves: list[Box] = field(default_factory=list)
    """These are around the strokes that are neither level nor upright."""
    steps: int = 0
    shapes: list[Shape] = field(default_factory=list, repr=False)
    """They are left out of the text by which a page is known again, since the rest implies them."""

    @property
    def complete(self) -> bool:
        return self.steps < MOST_STEPS


def drawings_of(page: Any) -> Drawings:
    found = Drawings()
    count = raw.FPDFPage_CountObjects(page)
    _collect((raw.FPDFPage_GetObject(page.raw, n) for n in range(count)), PdfMatrix(), found)
    found.lines += _strikes(page)
    return found


def is_white(item: Any) -> bool:
    red, green, blue, alpha = c_uint(), c_uint(), c_uint(), c_uint()
    known = raw.FPDFPageObj_GetFillColor(item, red, green, blue, alpha)
    return bool(known) and min(red.value, green.value, blue.value) >= NEARLY_WHITE


def _collect(items: Iterator[Any], matrix: Any, found: Drawings) -> None:
    for item in items:
        if not found.complete:
            return
        found.steps += 1
        match raw.FPDFPageObj_GetType(item):
            case raw.FPDF_PAGEOBJ_PATH:
                _add_path(item, matrix, found)
            case raw.FPDF_PAGEOBJ_IMAGE:
                found.pictures.append(_bounds(item, matrix))
            case raw.FPDF_PAGEOBJ_SHADING:
                found.fills.append(_bounds(item, matrix))
            case raw.FPDF_PAGEOBJ_FORM:
                count = raw.FPDFFormObj_CountObjects(item)
                inner = (raw.FPDFFormObj_GetObject(item, n) for n in range(count))
                _collect(inner, _matrix(item).multiply(matrix), found)


def _add_path(path: Any, matrix: Any, found: Drawings) -> None:
    filled, stroked = c_int(), c_int()
    raw.FPDFPath_GetDrawMode(path, filled, stroked)
    inked = bool(filled.value) and not is_white(path)
    if not (inked or stroked.value):
        return
    box = _bounds(path, matrix)
    if _is_thin(box):
        found.lines.append(box)
        return
    found.fills.append(box)
    count = raw.FPDFPath_CountSegments(path)
    if count > MOST_SEGMENTS:
        return
    if count <= 5 and not stroked.value:
        found.shapes.append(Shape("block", box))
        return
    found.steps += count
    if not inked:
        found.fills.pop()
    outlines = _outlines(path, count, _matrix(path).multiply(matrix))
    curved = sum(map(len, outlines)) < count - 1
    found.shapes += _shapes(outlines, box, inked, curved)
    # Office outlines bold letters. Taken for a rule, the bar of a 4 would strike that 4 out.
    intricate = curved or any(len(points) > 6 for points in outlines)
    is_letter = intricate and max(box.width, box.height) < LARGEST_LETTER
    for points in outlines:
        parts = list(map(_around, map(list, pairwise(points)) if stroked.value else [points]))
        found.lines += [] if is_letter else filter(_is_thin, parts)
        found.curves += [part for part in parts if stroked.value and not _is_thin(part)]
    if not outlines:  # It is all curves, each of which has three points.
        found.curves += [box] * (count // 3)


def _shapes(
    outlines: list[list[tuple[float, float]]], box: Box, inked: bool, curved: bool
) -> list[Shape]:
    """Return the shapes of a path. One path may draw all the bars of a series."""
    slants = [
        sum(min(abs(xa - xb), abs(ya - yb)) > 0.1 for (xa, ya), (xb, yb) in pairwise(points))
        for points in outlines
    ]
    if not inked:
        return [
            Shape("trace", _around(points))
            for points, slanted in zip(outlines, slants, strict=True)
            if slanted > 2 and _joins_values(points, slanted)
        ]
    if curved or any(slants):
        return [Shape("slice", box)]
    return [Shape("block", part) for part in map(_around, outlines) if not _is_thin(part)]


def _joins_values(points: list[tuple[float, float]], slanted: int) -> bool:
    """Tell whether a line goes across the page, or round a radar chart. A signature does neither."""
    is_polygon = points[0] == points[-1] and len(points) / 2 < slanted <= MOST_SPOKES
    return is_polygon or all(a[0] <= b[0] for a, b in pairwise(points))


def _outlines(path: Any, count: int, matrix: Any) -> list[list[tuple[float, float]]]:
    """Return the corners of each run of straight segments."""
    x, y = c_float(), c_float()
    outlines: list[list[tuple[float, float]]] = []
    for index in range(count):
        segment = raw.FPDFPath_GetPathSegment(path, index)
        raw.FPDFPathSegment_GetPoint(segment, x, y)
        if not outlines or raw.FPDFPathSegment_GetType(segment) != raw.FPDF_SEGMENT_LINETO:
            outlines.append([])
        outlines[-1].append(matrix.on_point(x.value, y.value))
    return [points for points in outlines if len(points) > 1]


def _strikes(page: Any) -> Iterator[Box]:
    """Yield the lines with which a reviewer struck text out. They are annotations, not drawings."""
    quad = raw.FS_QUADPOINTSF()
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        note = raw.FPDFPage_GetAnnot(page, index)
        if raw.FPDFAnnot_GetSubtype(note) == raw.FPDF_ANNOT_STRIKEOUT:
            for part in range(raw.FPDFAnnot_CountAttachmentPoints(note)):
                raw.FPDFAnnot_GetAttachmentPoints(note, part, quad)
                y = (quad.y1 + quad.y3) / 2
                yield _around([(quad.x1, y), (quad.x2, y)])
        raw.FPDFPage_CloseAnnot(note)


def _is_thin(box: Box) -> bool:
    return min(box.width, box.height) <= THIN


def _around(points: list[tuple[float, float]]) -> Box:
    xs, ys = zip(*points, strict=True)
    return Box(min(xs), min(ys), max(xs), max(ys))


def _bounds(item: Any, matrix: Any) -> Box:
    sides = c_float(), c_float(), c_float(), c_float()
    raw.FPDFPageObj_GetBounds(item, *sides)
    return Box(*matrix.on_rect(*(side.value for side in sides)))


def _matrix(item: Any) -> Any:
    matrix = raw.FS_MATRIX()
    raw.FPDFPageObj_GetMatrix(item, matrix)
    return PdfMatrix.from_raw(matrix)
