"""Tells a tick from a cross by its shape, for an SVG icon that has no name."""

import re
from collections.abc import Iterator
from itertools import pairwise

from deep_research.evidence.reading.html_tree import Element

Stroke = list[complex]
"""A stroke is the points that a pen passes through. As in SVG, y grows downwards."""

# Each sign is drawn in a square of side 1.
SIGNS: dict[str, list[Stroke]] = {"✓": [[0.55j, 0.35 + 1j, 1]], "✗": [[0, 1 + 1j], [1j, 1]]}
TOLERANCE = 0.2
MOST_FRAMES = 3
LONGEST_PATH = 3000
NUMBER = r"[-+]?(?:\d{1,9}\.?\d*+|\.\d++)(?:e[-+]?\d\d?)?"
_VALUE, _FLAG = rf"[\s,]*+((?>{NUMBER}))", r"[\s,]*+[01]"
# An arc's two flags may be written with nothing between them.
ARGUMENTS = {"a": re.compile(_VALUE * 3 + _FLAG * 2 + _VALUE * 2)} | {
    command: re.compile(_VALUE * count)
    for commands, count in (("hv", 1), ("mlt", 2), ("sq", 4), ("c", 6))
    for command in commands
}


def sign_drawn(icon: Element) -> str:
    """Return the sign that the icon shows, alone or in a circle or a box, or an empty string."""
    if icon.xpath("descendant-or-self::*[contains(@transform, 'rotate')]"):
        return ""
    strokes = sorted((x for x in _strokes(icon) if len(x) > 1), key=_extent, reverse=True)
    for frames in range(min(len(strokes), MOST_FRAMES + 1)):
        shape = _in_unit_square(strokes[frames:])
        for sign, model in SIGNS.items():
            if shape and _lies_along(shape, model) and _lies_along(model, shape):
                return sign
    return ""


def _strokes(icon: Element) -> Iterator[Stroke]:
    for part in icon.iter("path", "polyline", "polygon", "line"):
        ends = " ".join(part.get(name, "0") for name in ("x1", "y1", "x2", "y2"))
        path = part.get("d") or f"M{part.get('points', ends)}"
        if len(path) <= LONGEST_PATH:
            yield from _traced(path)


def _traced(path: str) -> list[Stroke]:
    """Follow a path, taking each curve for a straight line."""
    strokes: list[Stroke] = [[0j]]
    for letter, numbers in re.findall(r"(?i)([achlmqstvz])([^achlmqstvz]*)", path, re.ASCII):
        command, position = letter.lower(), 0
        if command == "z":
            strokes[-1].append(strokes[-1][0])
            continue
        while found := ARGUMENTS[command].match(numbers, position):
            here, values = strokes[-1][-1], [float(value) for value in found.groups()]
            origin = here if letter.islower() else 0j
            if command == "h":
                point = complex(origin.real + values[0], here.imag)
            elif command == "v":
                point = complex(here.real, origin.imag + values[0])
            else:
                point = origin + complex(*values[-2:])
            if command == "m" and not position:
                strokes.append([])
            strokes[-1].append(point)
            position = found.end()
    return strokes


def _bounds(points: Stroke) -> tuple[complex, complex]:
    """Return the top left corner and the size of the box around the points."""
    xs, ys = [point.real for point in points], [point.imag for point in points]
    return complex(min(xs), min(ys)), complex(max(xs) - min(xs), max(ys) - min(ys))


def _extent(stroke: Stroke) -> float:
    return abs(_bounds(stroke)[1])


def _in_unit_square(strokes: list[Stroke]) -> list[Stroke]:
    """Stretch the strokes to fill the square, or return none if they are far from square."""
    corner, size = _bounds([point for stroke in strokes for point in stroke])
    if not size.real / 2.5 < size.imag < size.real * 2.5:
        return []
    return [
        [complex((x - corner).real / size.real, (x - corner).imag / size.imag) for x in stroke]
        for stroke in strokes
    ]


def _lies_along(shape: list[Stroke], model: list[Stroke]) -> bool:
    """Tell whether the ends and the middle of every line of the shape are close to the model."""
    lines = [line for stroke in model for line in pairwise(stroke)]
    points = (x for stroke in shape for a, b in pairwise(stroke) for x in (a, (a + b) / 2, b))
    return all(any(_distance(x, *line) < TOLERANCE for line in lines) for x in points)


def _distance(point: complex, start: complex, end: complex) -> float:
    along = 0 if start == end else min(max(((point - start) / (end - start)).real, 0), 1)
    return abs(start + along * (end - start) - point)
