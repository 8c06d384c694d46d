"""Reads a table's figures as charts, and draws them as SVG."""

import re
from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import lru_cache
from typing import Any, NamedTuple

from lxml import etree

from deep_research.core.records import Section
from deep_research.evidence.claims.figures import find_figures, narrowed, without_about
from deep_research.evidence.text import WIDE
from deep_research.messages import Message
from deep_research.prose.atoms import plain
from deep_research.prose.stored import FLAGGED, StoredText
from deep_research.prose.structure import Entry, Table, walk

KINDS = ("line", "bar")
COLORS = ("2B6CC4", "E07B1A", "2E9E6B", "9A5BC4", "C94A5A", "7A828C", "1FA5B8", "A88A1F")
_NUMBER = re.compile(r"\d[\d,\u202f]*(?:\.\d+)?")
_HEADER_UNIT = re.compile(r"[(（]([^()（）\d]+)[)）]$")
_PERIOD = re.compile(
    r"(?:[\dA-Z]{2} ?)?(?:19|20)\d\d(?:[- ]?[\dA-Z/]{1,3}| ?[财財]?年(?:度|.半年|第?.季度|\d\d?月)?)?"
)
_FEW_POINTS = 14
"""Up to which each has its value written beside it."""


@dataclass(frozen=True)
class Series:
    name: str
    values: list[float | None]


@dataclass(frozen=True)
class Chart:
    kind: str
    """`line` or `bar`."""
    unit: str
    labels: list[str]
    series: list[Series]
    partial: bool = False
    """Whether a cell with digits in it could not be drawn."""

    @property
    def crowded(self) -> bool:
        """Whether its labels are too long to stand side by side."""
        return max(map(width_of, self.labels)) * len(self.labels) > 84

    @property
    def lying(self) -> bool:
        """Whether its bars run to the right, which leaves each name a line."""
        return self.kind == "bar" and self.crowded

    @property
    def height(self) -> int:
        """For a width of 640."""
        if self.lying:
            return min(760, 110 + len(self.labels) * (12 + 16 * len(self.series)))
        return 340 if self.crowded else 290

    @property
    def shows_values(self) -> bool:
        # A line would run through another's values, or through a minus sign.
        negative = any((value or 0) < 0 for value in self.series[0].values)
        crossing = self.kind == "line" and (len(self.series) > 1 or negative)
        return not crossing and len(self.labels) * len(self.series) <= _FEW_POINTS


class _Amount(NamedTuple):
    value: Decimal
    power: int
    measure: tuple[str, str]
    """Its kind and the words around it. Only amounts of one measure can be compared."""
    unit: str


class _Column(NamedTuple):
    name: str
    amounts: list[_Amount | None]
    partial: bool


def charts_under(table: Table, marked: Container[Entry] = ()) -> list[Chart]:
    """Those that it asks for. A picture can't carry a flag, so a `marked` row gives only its name."""
    if table.chart not in KINDS:
        return []
    rows = [
        ["" if n and row in marked else plain(cell) for n, cell in enumerate(row.cells)]
        for row in table.entries
    ]
    return charts_of(table.chart, list(map(plain, table.header.cells)), rows)


# Warnings are worked out again each time that a frontend looks at the report.
@lru_cache(maxsize=256)
def chart_warnings(section: Section) -> tuple[Message, ...]:
    """Why each table that asks for a chart has none. Nothing is said until its rows are checked."""
    if section.awaits_check or "<!--" not in (text := section.text or ""):
        return ()
    warnings = []
    blocks = walk(StoredText(text, section.claims).blocks)
    for table in (block for block in blocks if isinstance(block, Table)):
        marked = [row for row in table.entries if row.claim and row.claim.verdict in FLAGGED]
        if not table.chart or charts_under(table, marked):
            continue
        if table.chart not in KINDS:
            warnings.append(Message("chart_kind_unknown", title=section.title, kind=table.chart))
        elif charts_under(table):
            warnings.append(Message("chart_rows_marked", title=section.title))
        else:
            warnings.append(Message("chart_lacks_figures", title=section.title))
    return tuple(warnings)


def charts_of(kind: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> list[Chart]:
    """One for each unit. The first column names the points, unless each row is a series."""
    names, *columns = zip(header, *rows, strict=True)
    ranked = list(names[1:]) == [str(n + 1) for n in range(len(rows))]
    if ranked and columns and not any(map(_amount, columns[0][1:])):
        names, *columns = columns
    # Not `2023 sales`, which names a measure.
    years = [column for column in columns if _PERIOD.fullmatch(column[0])]
    columns = years if years[1:] else columns
    down = _charts(kind, list(names[1:]), columns)
    across = _charts(kind, [c[0] for c in columns], list(zip(names, *columns, strict=True))[1:])
    if years[1:]:  # But bars that compare many things in one unit are grouped by thing.
        turned = kind == "line" or len(across) != 1 or len(rows) <= len(years)
    elif any(chart.unit for chart in down):
        turned = _points(across) > _points(down)
    else:  # Rows may be measures, with their units in their names.
        turned = len(across) > 1 and any(chart.unit for chart in across)
    return across if turned else down


def _points(charts: Sequence[Chart]) -> int:
    return sum(v is not None for chart in charts for series in chart.series for v in series.values)


def _charts(kind: str, labels: list[str], columns: Sequence[Sequence[str]]) -> list[Chart]:
    groups: dict[object, list[_Column]] = {}
    for name, *cells in columns:
        column = _column(name, cells)
        if len(amounts := list(filter(None, column.amounts))) > 1:
            unit = "" if amounts[0].unit else _unit_in(name)
            groups.setdefault((amounts[0].measure, unit), []).append(column)
    charts = []
    for group in groups.values():
        chart = _chart(kind, labels, group)
        peaks = [max(abs(value or 0) for value in series.values) for series in chart.series]
        # With no unit to go by, only numbers of a like size share an axis.
        apart = not chart.unit and max(peaks) > 10 * min(peaks)
        charts += [_chart(kind, labels, [column]) for column in group] if apart else [chart]
    return [_without_gaps(chart) if kind == "bar" else chart for chart in charts]


def _column(name: str, cells: Sequence[str]) -> _Column:
    """With the amounts in the measure that most of them have, if there is one."""
    amounts = list(map(_amount, cells))
    if _unit_in(name):  # Under `($ million)`, `900` and `1.2 billion` are not on one scale.
        amounts = [a if a is None or a.unit else a._replace(measure=("bare", "")) for a in amounts]
    elif all(figure.kind == "year" for cell in cells for figure in find_figures(cell)):
        amounts = [None] * len(cells)
    counts = Counter(amount.measure for amount in amounts if amount)
    amounts = [a if a and 2 * counts[a.measure] > counts.total() else None for a in amounts]
    lost = (cell for cell, amount in zip(cells, amounts, strict=True) if not amount)
    return _Column(name, amounts, any(map(_NUMBER.search, lost)))


def _amount(cell: str) -> _Amount | None:
    """None unless the cell has just one figure, which is no bound: a range is not a point."""
    figures, text = find_figures(cell), narrowed(cell)
    if len(figures) != 1 or len(_NUMBER.findall(text)) != 1:
        return None
    [figure] = figures
    if figure.parts or figure.kind in ("name", "decade") or figure.hedge not in ("", "about"):
        return None
    if (exact := without_about(text, figure)) != text:
        return _amount(exact)
    # Accountants bracket a loss, and the sign of money is written on either side of its symbol.
    if loss := re.fullmatch(r"(\W?)\((\W?\d.*)\)(.*)|([$€£¥])-(.*)", text):
        amount = _amount("".join(filter(None, loss.groups())))
        return amount._replace(value=-abs(amount.value)) if amount else None
    marks = r"[-+\s]" if figure.negative else r"[+\s]"
    around = re.sub(marks, "", text[: figure.start] + text[figure.end :])
    unit = " ".join(re.sub(marks, " ", _NUMBER.sub(" ", text)).split())
    value = -figure.value if figure.negative else figure.value
    return _Amount(value, figure.power, (figure.kind.replace("year", ""), around), unit)


def _unit_in(name: str) -> str:
    return found[1] if (found := _HEADER_UNIT.search(name)) else ""


def width_of(text: str) -> int:
    return len(text) + len(WIDE.findall(text))


def _chart(kind: str, labels: list[str], columns: Sequence[_Column]) -> Chart:
    largest = max((a for column in columns for a in column.amounts if a), key=lambda a: a.power)
    series = [
        Series(name, [float(a.value.scaleb(-largest.power)) if a else None for a in amounts])
        for name, amounts, _ in columns
    ]
    unit = largest.unit or _unit_in(columns[0].name)
    return Chart(kind, unit, labels, series, any(column.partial for column in columns))


def _without_gaps(chart: Chart) -> Chart:
    kept = [
        n for n in range(len(chart.labels)) if any(s.values[n] is not None for s in chart.series)
    ]
    series = [Series(s.name, [s.values[n] for n in kept]) for s in chart.series]
    return replace(chart, labels=[chart.labels[n] for n in kept], series=series)


def draw(chart: Chart) -> str:
    """An `<svg>` with no script and no stylesheet, in the colour and font of what surrounds it."""
    import pygal

    slanted = chart.crowded and not chart.lying
    step = -1 if chart.lying else 1  # It lays the first bar at the bottom.
    labels = [_shortened(label, 24 if slanted else 44) for label in chart.labels[::step]]
    # It takes Chinese for as narrow as English.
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
        margin_bottom=10 + short_by * slanted // 2,
        margin_left=16 + short_by * chart.lying,
        margin_right=60 if chart.crowded else 16,
        max_scale=6,
        include_x_axis=True,
        allow_interruptions=True,
        dots_size=3.5,
        show_legend=len(chart.series) > 1,
        legend_at_bottom=True,
        legend_at_bottom_columns=2,
        truncate_label=-1,
        truncate_legend=-1,
        x_label_rotation=35 * slanted,
        print_values=chart.shows_values,
        print_values_position="top",
        value_formatter=lambda value: f"{value:,.12g}",
    )
    graph.x_labels = labels
    for series in chart.series:
        graph.add(series.name, series.values[::step])
    svg = graph.render_tree()
    etree.strip_elements(svg, etree.Comment, "{*}defs", "{*}desc", "{*}title")
    etree.strip_attributes(svg, "id")
    etree.SubElement(svg, "text", x="16", y="16").text = chart.unit
    _paint(svg, chart)
    return str(etree.tostring(svg, encoding="unicode"))


def _shortened(label: str, width: int) -> str:
    kept = next(label[:n] for n in range(width, 0, -1) if width_of(label[:n]) <= width)
    return kept + "…" * (kept != label)


def _paint(svg: Any, chart: Chart) -> None:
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
