"""Keeps a chart's labels together as plain text.

They line up by chance, so read as a table they would put figures under the wrong names.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from deep_research.evidence.document import Block
from deep_research.evidence.reading.pdf.lines import PdfSpan, is_amount, rows_of
from deep_research.evidence.reading.pdf.page import Box, PdfPage, PdfRule, around
from deep_research.evidence.reading.pdf.plots import Plot, figures_in, plots_of, scales
from deep_research.evidence.reading.pdf.tables import PdfTable

WIDEST_LABEL = 16
"""A span of more ems than this is prose or a caption."""
TICK = 6
"""The marks on an axis stand out from the plot by fewer points than this."""


class PdfChart(PdfTable):
    """A chart is placed among the lines as a table is, but its rows are only runs of labels."""

    def blocks(self) -> Iterator[Block]:
        text = "; ".join(", ".join(row) for row in self.rows if row)
        if text:
            yield Block("paragraph", text, page=self.pages[0])


def without_charts(page: PdfPage, spans: list[PdfSpan]) -> tuple[PdfPage, list[PdfTable]]:
    """Return the page without the lines and labels of its charts, and those charts."""
    charts: list[PdfTable] = []
    for plot in plots_of(page, spans):
        rest = _without_rules(page, plot.box.grown(TICK))
        labels = _labels(plot, spans, rest)
        if sum(is_amount(label.text) for label in labels) < 2:
            continue
        charts.append(_chart(plot, labels, page.number))
        taken = {id(word) for label in labels for word in label.words}
        spans = [span for span in spans if id(span.words[0]) not in taken]
        page = replace(rest, words=[word for word in page.words if id(word) not in taken])
    return page, charts


def _chart(plot: Plot, labels: list[PdfSpan], page: int) -> PdfChart:
    """Give the labels as they were drawn, which is series by series, or by rows if bars lie.

    The scale of an axis is left out, since it would pass for the chart's values.
    """
    if plot.lying:
        legend = [s for s in labels if s.x0 > plot.box.x1 and not is_amount(s.text)]
        rows = [*rows_of(label for label in labels if label not in legend), legend]
    else:
        inner = plot.box.grown(-TICK)
        beside = (label for label in labels if label.x1 < inner.x0 or label.x0 > inner.x1)
        on_axis = {id(figure.span) for scale in scales(figures_in(beside)) for figure in scale}
        rows = [[label for label in labels if id(label) not in on_axis]]
    box = around([plot.box, *(label.box for label in labels)])
    return PdfChart([[label.text for label in row] for row in rows], [page] * len(rows), box)


def _without_rules(page: PdfPage, box: Box) -> PdfPage:
    return replace(
        page,
        horizontal=[
            r for r in page.horizontal if not (box.holds(r.start, r.at) and box.holds(r.end, r.at))
        ],
        vertical=[
            r for r in page.vertical if not (box.holds(r.at, r.start) and box.holds(r.at, r.end))
        ],
    )


def _labels(plot: Plot, spans: Sequence[PdfSpan], rest: PdfPage) -> list[PdfSpan]:
    """Return the spans in and around the plot, in the order of drawing.

    `rest` is the page without the plot's own lines.
    """
    box = plot.box
    wide = [span for span in spans if span.x1 - span.x0 > WIDEST_LABEL * span.size]
    if plot.lying:
        wide = [span for span in wide if not _is_long_name(span, box, spans)]
    near = [
        span
        for span in spans
        if span.box.meets(box.grown(WIDEST_LABEL * span.size))
        and not any(_is_in_paragraph(span, line) for line in wide)
        and not _is_fenced_off(span, box.grown(span.size), rest)
    ]
    below = [
        s
        for s in near
        if s.box.top > box.bottom - 1 and box.x0 - TICK < s.x1 and s.x0 < box.x1 + TICK
    ]
    names = {id(span) for span in _names_under(box, rows_of(below))}
    return [
        s for s in near if id(s) in names or _is_at_edge(s, plot) or _is_in_legend(s, box, rest)
    ]


def _is_long_name(span: PdfSpan, box: Box, spans: Sequence[PdfSpan]) -> bool:
    """Tell whether the span names a lying bar. It ends where short names do, which prose does not."""
    return 0 < box.x0 - span.x1 < 2.5 * span.size and any(
        abs(other.x1 - span.x1) < 2 * span.size and other.x1 - other.x0 < WIDEST_LABEL * other.size
        for other in spans
        if box.top < other.base < box.bottom
    )


def _is_in_paragraph(span: PdfSpan, line: PdfSpan) -> bool:
    return 0 <= span.base - line.base < 1.8 * span.size and abs(span.x0 - line.x0) < 1


def _is_fenced_off(span: PdfSpan, box: Box, page: PdfPage) -> bool:
    """Tell whether a frame or a table's rule stands between the span and the plot."""

    def parts(rules: list[PdfRule], at: float, along: float, first: float, last: float) -> bool:
        return any(
            (at < rule.at < first or last < rule.at < at) and rule.start < along < rule.end
            for rule in rules
            if rule.end - rule.start > 3 * span.size
        )

    x, y = (span.x0 + span.x1) / 2, span.box.level
    return parts(page.horizontal, y, x, box.top, box.bottom) or parts(
        page.vertical, x, y, box.x0, box.x1
    )


def _names_under(box: Box, rows: list[list[PdfSpan]]) -> Iterator[PdfSpan]:
    """Yield the first row under the plot, and the second if its names are wrapped."""
    if rows and rows[0][0].box.top - box.bottom < 2 * rows[0][0].size and len(rows[0]) > 1:
        yield from rows[0]
        for row in rows[1:2]:
            if row[0].base - rows[0][0].base < 1.35 * row[0].size:
                yield from row


def _is_at_edge(span: PdfSpan, plot: Plot) -> bool:
    """Tell whether the span is in the plot, beside it, or is a value just above it."""
    box, size = plot.box, span.size
    left = (WIDEST_LABEL if plot.lying and not is_amount(span.text) else 2.5) * size
    above = (1.5 if is_amount(span.text) else 0) * size
    return span.box.meets(Box(box.x0 - left, box.top - above, box.x1 + 2.5 * size, box.bottom))


def _is_in_legend(span: PdfSpan, box: Box, page: PdfPage) -> bool:
    """Tell whether the span is close to the plot, and follows a sample of a colour or a line."""
    size = span.size
    if not span.box.meets(box.grown(6 * size)):
        return False
    samples = [shape.box for shape in page.shapes if shape.box.height < 1.2 * size]
    samples += [Box(rule.start, rule.at, rule.end, rule.at) for rule in page.horizontal]
    return any(
        0 < span.x0 - sample.x1 < 1.2 * size
        and 0.4 * size < sample.width < 4 * size
        and abs(sample.level - span.box.level) < 0.35 * size
        for sample in samples
    )
