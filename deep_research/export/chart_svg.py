"""Draws a chart as SVG, for HTML and PDF.

A chart is laid out for the width at which it is shown, so its type is never scaled down.
"""

from collections.abc import Callable, Sequence
from itertools import groupby, pairwise
from math import ceil

from lxml import etree

from deep_research.export.chart_labels import (
    LINE,
    SIZE,
    Anchor,
    Label,
    longest_word,
    text_width,
    wrapped,
)
from deep_research.export.charts import Chart

COLORS = ("2B6CC4", "E07B1A", "2E9E6B", "9A5BC4", "C94A5A", "7A828C", "1FA5B8", "A88A1F")
PAGE_WIDTH, PHONE_WIDTH = 640, 330
_PLOT_HEIGHT = 180
_BAR = 16
_GAP = 8

_Point = tuple[float, float]


def draw(chart: Chart, width: int = PAGE_WIDTH) -> str:
    """Return an `<svg>` with no script or stylesheet, in the colour and font of its surroundings."""
    return _Drawing(chart, width).svg()


class _Drawing:
    def __init__(self, chart: Chart, width: int) -> None:
        self._chart, self._width = chart, width
        self._svg = etree.Element("svg", xmlns="http://www.w3.org/2000/svg")
        self._labels: list[Label] = []
        self._values = chart.values
        self._ticks = chart.ticks
        self._left = _GAP + max(text_width(chart.written(tick)) for tick in self._ticks)
        self._slot = (width - self._left) / len(chart.labels)

    def svg(self) -> str:
        unit = Label(wrapped(self._chart.unit, self._width, 1), 0, 0, "start")
        self._labels.append(unit)
        bottom = self._lying(unit.bottom) if self._lies() else self._upright(unit.bottom + LINE + 4)
        height = ceil(self._legend(bottom + _GAP) if self._chart.series[1:] else bottom) + 2
        for label in self._labels:
            for n, line in enumerate(label.lines):
                y = label.top + LINE * n + SIZE - 1
                self._add("text", x=label.x, y=y, text_anchor=label.anchor).text = line
        self._svg.set("viewBox", f"0 0 {self._width} {height}")
        self._svg.attrib.update({"fill": "currentColor", "font-size": str(SIZE)})
        return str(etree.tostring(self._svg, encoding="unicode"))

    def _lies(self) -> bool:
        """Tell whether bars run to the right, because their names would not fit under them."""
        room = self._slot - _GAP
        fits = all(
            longest_word(name) <= room and len(wrapped(name, room, 3)) < 3
            for name in self._chart.labels
        )
        may_lie = self._chart.kind == "bar" and not self._chart.over_time
        return may_lie and (self._chart.crowded or not fits)

    def _upright(self, top: float) -> float:
        """Draw a line or columns from `top` down, and return where the drawing ends."""
        chart, bottom = self._chart, top + _PLOT_HEIGHT
        y_of = _scale(self._ticks[0], self._ticks[-1], bottom, top)
        for tick in self._ticks:
            self._rule((self._left, y_of(tick)), (self._width, y_of(tick)), is_zero=not tick)
            at = y_of(tick) - LINE / 2
            self._labels.append(Label([chart.written(tick)], self._left - _GAP, at, "end"))
        xs = [self._left + self._slot * (n + 0.5) for n in range(len(chart.labels))]
        values = self._lines(xs, y_of) if chart.kind == "line" else self._columns(xs, y_of)
        names = self._names(xs, bottom + _GAP)
        self._labels += names
        values = [label.within(self._width) for label in values] if chart.shows_values else []
        if not any(label.touches([*self._labels, *values[:n]]) for n, label in enumerate(values)):
            self._labels += values
        return max((name.bottom for name in names), default=bottom + LINE)

    def _names(self, xs: Sequence[float], top: float) -> list[Label]:
        """Name every point, or if there is no room, every second, third and so on from the last."""
        named = [(name, x) for name, x in zip(self._chart.labels, xs, strict=True) if name]
        if not named:
            return []
        measure = text_width if self._chart.over_time else longest_word
        needed = min(self._width / 4, max(measure(name) for name, _ in named))
        apart = min((b[1] - a[1] for a, b in pairwise(named)), default=self._width)
        room = ceil((needed + _GAP) / apart) * apart
        kept: list[Label] = []
        last = float("inf")
        for name, x in reversed(named):
            label = Label(wrapped(name, room - _GAP, 4), x, top).within(self._width)
            if last - x > room - 0.01 and not label.touches(kept[-1:]):
                kept.append(label)
                last = x
        return kept[::-1]

    def _lines(self, xs: Sequence[float], y_of: Callable[[float], float]) -> list[Label]:
        """Draw each series as a line, and return labels for its values."""
        labels = []
        for n, series in enumerate(self._chart.series):
            cells = [
                (x, value)
                for x, name, value in zip(xs, self._chart.labels, series.values, strict=True)
                if name or not self._chart.spaced
            ]
            for _, run in groupby(cells, lambda cell: cell[1] is None):
                known = [(x, value) for x, value in run if value is not None]
                points = [(x, y_of(value)) for x, value in known]
                if points[1:]:
                    path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
                    self._add(
                        "polyline", points=path, fill="none", stroke=_color(n), stroke_width=2
                    )
                for place, (x, y) in enumerate(points):
                    self._add("circle", cx=x, cy=y, r=min(3.5, self._slot / 2 + 1), fill=_color(n))
                    text = self._chart.written(known[place][1])
                    labels.append(_clear_of_line(text, points, place, y_of(self._ticks[0])))
        return labels

    def _columns(self, xs: Sequence[float], y_of: Callable[[float], float]) -> list[Label]:
        """Draw each series as columns, and return labels for its values."""
        labels, count = [], len(self._chart.series)
        thickness = min(64, self._slot * 0.76 / count)
        for n, series in enumerate(self._chart.series):
            for x, value in zip(xs, series.values, strict=True):
                if value is None:
                    continue
                left = x + thickness * (n - count / 2)
                self._bar((left, y_of(0)), (left + thickness * 0.94, y_of(value)), n)
                top = y_of(value) + (2 if value < 0 else -LINE - 1)
                label = Label([self._chart.written(value)], left + thickness * 0.47, top)
                labels.append(label)
        # A wider figure would lie across the next column.
        room = thickness + 2 if count > 1 else self._slot
        return labels if all(label.width <= room for label in labels) else []

    def _lying(self, top: float) -> float:
        """Draw bars to the right, each with its figure, and return where the drawing ends."""
        chart = self._chart
        names = [wrapped(name, self._width * 0.38, 4) for name in chart.labels]
        left = _GAP + max((text_width(line) for name in names for line in name), default=0)
        right = self._width - _GAP - max(text_width(chart.written(v)) for v in self._values)
        x_of = _scale(min(0, *self._values), max(0, *self._values), left, max(right, left + 20))
        y, thickness = top + _GAP, (_BAR + 1) * len(chart.series)
        for place, name in enumerate(names):
            height = max(thickness, LINE * len(name))
            self._labels.append(
                Label(name, left - _GAP, y + (height - LINE * len(name)) / 2, "end")
            )
            for n, series in enumerate(chart.series):
                if (value := series.values[place]) is not None:
                    at = y + (height - thickness) / 2 + (_BAR + 1) * n
                    self._bar((x_of(0), at), (x_of(value), at + _BAR), n)
                    end = x_of(max(0, value)) + _GAP / 2
                    self._labels.append(Label([chart.written(value)], end, at, "start"))
            y += height + _GAP
        self._rule((x_of(0), top + _GAP / 2), (x_of(0), y - _GAP / 2), is_zero=True)
        return y

    def _legend(self, top: float) -> float:
        """Name the series in as many rows as they need, and return where those end."""
        x, bottom = 0.0, top
        for n, series in enumerate(self._chart.series):
            lines = wrapped(series.name, self._width - LINE, 2)
            width = LINE + Label(lines, 0, 0).width
            if x and x + width > self._width:
                x, top = 0, bottom + 2
            self._bar((x, top + 3), (x + 10, top + 13), n)
            self._labels.append(Label(lines, x + LINE, top, "start"))
            x, bottom = x + width + LINE, max(bottom, top + LINE * max(1, len(lines)))
        return bottom

    def _bar(self, corner: _Point, opposite: _Point, series: int) -> None:
        (left, right), (top, bottom) = map(sorted, zip(corner, opposite, strict=True))
        size = {"width": right - left, "height": bottom - top}
        self._add("rect", x=left, y=top, fill=_color(series), **size)

    def _rule(self, start: _Point, end: _Point, is_zero: bool) -> None:
        ends = {"x1": start[0], "y1": start[1], "x2": end[0], "y2": end[1]}
        self._add("line", stroke="#8A929C", stroke_opacity="1" if is_zero else ".25", **ends)

    def _add(self, tag: str, **looks: str | float) -> etree._Element:
        written = {
            name.replace("_", "-"): value if isinstance(value, str) else f"{value:.2f}"
            for name, value in looks.items()
        }
        return etree.SubElement(self._svg, tag, written)


def _clear_of_line(text: str, points: Sequence[_Point], place: int, floor_y: float) -> Label:
    """Set a point's figure on the side that its line leaves free."""
    x, y = points[place]
    before, after = (
        0 <= near < len(points) and points[near][1] < y - _GAP for near in (place - 1, place + 1)
    )
    if before and (after or place + 1 == len(points)) and y + LINE + 4 < floor_y:
        return Label([text], x, y + 5)
    anchor: Anchor = "middle" if before == after else "start" if before else "end"
    shift = {"middle": 0, "start": -2, "end": 2}[anchor]
    return Label([text], x + shift, y - LINE - 4, anchor)


def _scale(low: float, high: float, start: float, end: float) -> Callable[[float], float]:
    return lambda value: start + (end - start) * (value - low) / (high - low or 1)


def _color(series: int) -> str:
    return f"#{COLORS[series % len(COLORS)]}"
