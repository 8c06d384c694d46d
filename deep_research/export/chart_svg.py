"""Draws a chart as SVG, for HTML and PDF."""

from typing import Any

from lxml import etree

from deep_research.export.charts import Chart, width_of

COLORS = ("2B6CC4", "E07B1A", "2E9E6B", "9A5BC4", "C94A5A", "7A828C", "1FA5B8", "A88A1F")
_MOST_LABELS = 26


def draw(chart: Chart) -> str:
    """Return an `<svg>` with no script or stylesheet, in the colour and font of its surroundings."""
    import pygal

    slanted = chart.crowded and not chart.lying
    step = -1 if chart.lying else 1  # Pygal lays the first bar at the bottom.
    labels = [_shortened(label, 24 if slanted else 44) for label in chart.labels[::step]]
    # Pygal takes Chinese for as narrow as English.
    short_by = 7 * (max(map(width_of, labels)) - max(map(len, labels)))
    bars = pygal.HorizontalBar if chart.lying else pygal.Bar
    graph = (pygal.Line if chart.kind == "line" else bars)(
        width=640,
        height=chart.height,
        style=pygal.style.Style(
            label_font_size=13, major_label_font_size=13, legend_font_size=13, value_font_size=12
        ),
        margin=16,
        margin_top=34,
        margin_bottom=10 + short_by // 2 if slanted else 10,
        margin_left=16 + short_by if chart.lying else 16,
        margin_right=60 if chart.crowded else 16,
        max_scale=6,
        include_x_axis=True,
        allow_interruptions=not chart.spaced,
        dots_size=3.5,
        show_legend=len(chart.series) > 1,
        legend_at_bottom=True,
        legend_at_bottom_columns=2,
        truncate_label=-1,
        truncate_legend=-1,
        x_label_rotation=35 if slanted else 0,
        print_values=chart.shows_values,
        print_values_position="top",
        value_formatter=chart.written,
    )
    graph.x_labels = _thinned(labels) if chart.spaced else labels
    for series in chart.series:
        graph.add(series.name, series.values[::step])
    svg = graph.render_tree()
    etree.strip_elements(svg, etree.Comment, "{*}defs", "{*}desc", "{*}title")
    etree.strip_attributes(svg, "id")
    etree.SubElement(svg, "text", x="16", y="16").text = chart.unit
    _paint(svg, chart)
    return str(etree.tostring(svg, encoding="unicode"))


def _thinned(labels: list[str]) -> list[str]:
    """Blank each label that would run into the one after it."""
    kept, free = [""] * len(labels), len(labels)
    for place in reversed(range(len(labels))):
        if labels[place] and place <= free:
            kept[place], free = labels[place], place - len(labels) // _MOST_LABELS - 1
    return kept


def _shortened(label: str, width: int) -> str:
    kept = next(label[:n] for n in range(width, 0, -1) if width_of(label[:n]) <= width)
    return label if kept == label else f"{kept}…"


def _paint(svg: Any, chart: Chart) -> None:
    """Set colours and alignment as attributes, in place of pygal's stylesheet."""

    def paint(name: str, below: str, **looks: str) -> None:
        for node in svg.xpath(f"//*[contains(concat(' ', @class, ' '), ' {name} ')]{below}"):
            node.attrib.update({key.replace("_", "-"): value for key, value in looks.items()})

    paths, texts = "//*[local-name()='path']", "//*[local-name()='text']"
    paint("pygal-chart", "", fill="currentColor", font_size="13")
    paint("background", "", fill="none")
    paint("x" if chart.lying else "y", paths, stroke="#8A929C", stroke_opacity=".35")
    paint("y", texts, text_anchor="end")
    paint("x", f"{texts}[not(@transform)]", text_anchor="middle")
    for n in range(len(chart.series)):
        color = f"#{COLORS[n % len(COLORS)]}"
        paint(f"color-{n}", "", fill=color)
        paint(f"color-{n}", paths, fill="none", stroke=color, stroke_width="2")
    paint("text-overlay", texts, fill="currentColor", font_size="12", text_anchor="middle")
    if chart.lying:
        paint("text-overlay", texts, text_anchor="start")
        paint("text-overlay", f"{texts}[starts-with(., '-')]", text_anchor="end")
    if chart.kind == "line":
        paint("text-overlay", texts, transform="translate(-12 -22)")
