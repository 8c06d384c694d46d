"""Finds where a page's charts are drawn, by what no table has: an axis, bars, a trace or slices."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple, TypeVar

from deep_research.evidence.reading.pdf.lines import PdfSpan, is_amount
from deep_research.evidence.reading.pdf.page import Box, PdfPage, PdfRule, around, merged

SMALLEST = 30
"""A plot is at least this many points wide and high. Anything smaller is an icon in a cell."""
MOST_PLOTS = 60
Item = TypeVar("Item")


class Plot(NamedTuple):
    """A plot is the part of a chart in which its values are drawn."""

    box: Box
    lying: bool = False
    """This is true if its bars run across the page, so that a row of labels belongs together."""


class Figure(NamedTuple):
    """A figure is an amount that stands by itself, as those on an axis do."""

    box: Box
    value: float
    span: PdfSpan


def plots_of(page: PdfPage, spans: Sequence[PdfSpan]) -> list[Plot]:
    if not (page.shapes or page.horizontal or page.vertical):
        return []
    blocks, traces, slices = (
        [shape.box for shape in page.shapes if shape.kind == kind]
        for kind in ("block", "trace", "slice")
    )
    figures = figures_in(spans)
    upright = [
        *_beside_axes(figures, page.horizontal, page.vertical),
        *_bars(blocks),
        *traces,
        *_pies(slices, spans),
    ]
    # A chart that lies is found by standing it up.
    stood_up = _beside_axes(
        [figure._replace(box=_turned(figure.box)) for figure in figures],
        *(
            [PdfRule(-rule.at, -rule.end, -rule.start) for rule in rules]
            for rules in (page.vertical, page.horizontal)
        ),
    )
    bars = map(_turned, _bars([_turned(block) for block in blocks]))
    lying = [*map(_turned, stood_up), *(box for box in bars if not _is_shading(box, spans))]
    found = [Plot(box) for box in upright] + [Plot(box, lying=True) for box in lying]
    plots: list[Plot] = []
    for plot in [p for p in found if min(p.box.width, p.box.height) >= SMALLEST][:MOST_PLOTS]:
        same = [plot, *(other for other in plots if other.box.meets(plot.box))]
        plots = [other for other in plots if other not in same]
        plots.append(Plot(around(p.box for p in same), all(p.lying for p in same)))
    return plots


def _turned(box: Box) -> Box:
    """Swap left with bottom and right with top. Doing so twice gives the first box again."""
    return Box(-box.bottom, -box.x1, -box.top, -box.x0)


def figures_in(spans: Iterable[PdfSpan]) -> list[Figure]:
    texts = ((span, span.text) for span in spans)
    return [Figure(span.box, _value(text), span) for span, text in texts if is_amount(text)]


def scales(figures: Sequence[Figure]) -> Iterator[list[Figure]]:
    """Yield each column of three or more figures that fall by equal steps at equal distances."""
    for column in (
        *_alike(figures, lambda f: f.box.x1, 1),
        *_alike(figures, lambda f: f.box.x0, 1),
    ):
        column.sort(key=lambda figure: figure.box.top)
        steps = [(a.value - b.value, b.box.level - a.box.level) for a, b in pairwise(column)]
        start = 0
        while start < len(steps):
            (step, pitch), end = steps[start], start + 1
            while (
                end < len(steps)
                and abs(steps[end][0] - step) < 0.01 * step
                and abs(steps[end][1] - pitch) < 1.2
            ):
                end += 1
            if end - start > 1:
                yield column[start : end + 1]
            start = end


def _value(amount: str) -> float:
    digits = re.search(r"\d*\.?\d+", re.sub("[, ]", "", amount))
    size = float(digits[0]) if digits else 0
    return -size if re.search("[-−–(（]", amount) else size


def _alike(
    items: Iterable[Item], measure: Callable[[Item], float], slack: float
) -> list[list[Item]]:
    """Group the items whose measures differ by no more than the slack."""
    groups: list[list[Item]] = []
    for item in sorted(items, key=measure):
        if groups and measure(item) - measure(groups[-1][0]) <= slack:
            groups[-1].append(item)
        else:
            groups.append([item])
    return groups


def _beside_axes(
    figures: Sequence[Figure], horizontal: Sequence[PdfRule], vertical: Sequence[PdfRule]
) -> Iterator[Box]:
    """Yield the plot beside each scale.

    An axis has lines that point at its figures, and a table has lines that run between them.
    """
    for scale in scales(figures):
        axis, size = around(figure.box for figure in scale), scale[0].span.size
        pitch = scale[1].box.level - scale[0].box.level
        # The plot's frame may go on past the scale's ends, by less than a step.
        posts = [post for post in vertical if post.start < axis.level < post.end]
        top = max(axis.top - pitch, min([axis.top, *(post.start - 1 for post in posts)]))
        bottom = min(axis.bottom + pitch, max([axis.bottom, *(post.end + 1 for post in posts)]))
        near = merged([rule for rule in horizontal if top < rule.at < bottom], 0.5)
        if any(r.start < axis.x0 < axis.x1 < r.end and axis.top < r.at < axis.bottom for r in near):
            continue
        beside = [
            rule
            for rule in near
            if -1 < rule.start - axis.x1 < 2.5 * size or -1 < axis.x0 - rule.end < 2.5 * size
        ]
        if any(abs(rule.at - f.box.level) < 0.28 * size for rule in beside for f in scale):
            plot = around(Box(rule.start, rule.at, rule.end, rule.at) for rule in beside)
            yield around([plot, plot._replace(top=scale[0].box.level, bottom=scale[-1].box.level)])


def _bars(blocks: Sequence[Box]) -> Iterator[Box]:
    """Yield the box around each set of blocks of one width and several heights on one base.

    The shaded cells of a table touch one another, and bars have gaps.
    """
    for as_wide in _alike(set(blocks), lambda box: box.width, 1):
        for level in _alike(as_wide, lambda box: box.bottom, 0.5):
            for bars in _neighbours(sorted(level)):
                heights = _alike(bars, lambda box: box.height, 0.5)
                box = around(bars)
                if len(heights) > 2 and box.width > 1.1 * sum(bar.width for bar in bars):
                    yield _with_stacks(box, as_wide)


def _neighbours(level: list[Box]) -> Iterator[list[Box]]:
    """Part a row of bars where a wide gap shows that another chart begins."""
    start = 0
    for n in range(1, len(level)):
        if level[n].x0 - level[n - 1].x1 > 6 * level[n].width:
            yield level[start:n]
            start = n
    yield level[start:]


def _with_stacks(box: Box, as_wide: Sequence[Box]) -> Box:
    """Widen the box to hold the bars that are stacked on those in it, or hang below them."""
    for block in sorted(as_wide, key=lambda block: -block.bottom):
        if block.meets(box.grown(0.5)):
            box = around([box, block])
    return box


def _is_shading(bars: Box, spans: Sequence[PdfSpan]) -> bool:
    """Tell whether lying bars only highlight lines of text, or are a column of a table."""
    level = [span for span in spans if bars.top < span.box.level < bars.bottom]
    rows = _alike(level, lambda span: span.base, 1)
    highlighted = sum(any(abs(span.x0 - bars.x0) < 3 for span in row) for row in rows)
    return max(highlighted, sum(_has_figures_beside(row, bars) for row in rows)) > 2


def _has_figures_beside(row: Sequence[PdfSpan], box: Box) -> bool:
    """Tell whether the row has more on one side of the bars than a name or a value."""
    sides = [s for s in row if s.x1 < box.x0], [s for s in row if s.x0 > box.x1]
    return any(len(side) > 1 and any(is_amount(span.text) for span in side) for side in sides)


def _pies(slices: Sequence[Box], spans: Sequence[PdfSpan]) -> Iterator[Box]:
    """Yield each square that slices fill together. A seal or a watermark lies over more text."""
    groups: list[list[Box]] = []
    for box in [box for box in slices if max(box.width, box.height) > SMALLEST / 2][
        : 5 * MOST_PLOTS
    ]:
        met = [group for group in groups if any(box.grown(1).meets(other) for other in group)]
        groups = [group for group in groups if group not in met]
        groups.append([box, *(other for group in met for other in group)])
    for group in groups:
        box = around(group)
        is_round = len(set(group)) > 1 and abs(box.width - box.height) < 0.1 * box.width
        if is_round and sum(box.meets(span.box) for span in spans) <= 2 * len(set(group)) + 2:
            yield box
