"""Reads a table's figures as the data of charts, and warns of tables that can't be drawn."""

import re
from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import lru_cache
from math import ceil, floor, log10
from typing import NamedTuple

from deep_research.core.records import Section
from deep_research.evidence.claims.figures import find_figures
from deep_research.evidence.tables.columns import Values
from deep_research.evidence.tables.totals import total_rows
from deep_research.evidence.text import WIDE
from deep_research.export.chart_cells import (
    NUMBER,
    Amount,
    amount_in,
    amounts_in,
    has_decimal_comma,
)
from deep_research.export.chart_periods import (
    after_the_periods,
    are_periods,
    is_period,
    steps_in_time,
    time_order,
)
from deep_research.messages import Message
from deep_research.prose.atoms import plain
from deep_research.prose.stored import FLAGGED, StoredText
from deep_research.prose.structure import Entry, Table, walk

KINDS = ("line", "bar")
_HEADER_UNIT = re.compile(r"[(（]([^()（）\d]+)[)）]$")
_FEW_POINTS = 14
"""In a chart with up to this many points, each has its value written beside it."""


@dataclass(frozen=True)
class Series:
    name: str
    values: list[float | None]


@dataclass(frozen=True)
class Chart:
    kind: str
    """This is `line` or `bar`."""
    unit: str
    labels: list[str]
    series: list[Series]
    partial: bool = False
    """This is true if a cell with digits in it could not be drawn."""
    left_out: tuple[str, ...] = ()
    """These are the labels of the rows, such as a total, that are no points."""
    decimal_comma: bool = False
    spaced: bool = False
    """This is true if empty labels stand for years that the table skips. The line runs over them."""

    def written(self, value: float) -> str:
        """Write a value as the report's language does."""
        text = f"{Decimal(f'{value:.12g}'):,f}"
        return text.translate(str.maketrans(",.", ".,")) if self.decimal_comma else text

    @property
    def values(self) -> list[float]:
        return [value for series in self.series for value in series.values if value is not None]

    @property
    def ticks(self) -> list[float]:
        """Return round numbers that span zero and all the values, with room for a loss's figure."""
        low, high = min(0, *self.values), max(0, *self.values)
        if low == high:
            return [0, 1]
        if low < 0 and self.shows_values:
            low -= (high - low) * 0.15
        rough = (high - low) / 5
        power = 10.0 ** floor(log10(rough))
        step = next(power * factor for factor in (1, 2, 2.5, 5, 10, 20) if power * factor >= rough)
        return [n * step for n in range(floor(low / step), ceil(high / step) + 1)]

    @property
    def dips(self) -> list[int]:
        """Return the places where the first line is lowest, and has room for a figure under it."""
        known = [(n, value) for n, value in enumerate(self.series[0].values) if value is not None]
        return [
            place
            for n, (place, value) in enumerate(known)
            if value == min(near for _, near in known[max(0, n - 1) : n + 2])
            and value > self.ticks[-1] * 0.15
        ]

    @property
    def crowded(self) -> bool:
        """Tell whether the labels are too long to stand side by side."""
        return max(map(width_of, self.labels)) * len(self.labels) > 84

    @property
    def over_time(self) -> bool:
        """Tell whether the points are periods, whose names can be inferred where some are left out."""
        return are_periods(list(filter(None, self.labels)))

    @property
    def lying(self) -> bool:
        """Tell whether the bars run to the right, which gives each name a line of its own."""
        return self.kind == "bar" and self.crowded and not self.over_time

    @property
    def height(self) -> int:
        """Return the height in pixels, for a width of 640."""
        if self.lying:
            return min(760, 110 + len(self.labels) * (12 + 16 * len(self.series)))
        return 310 if self.crowded else 260

    @property
    def shows_values(self) -> bool:
        # A line would run through another's values, or through a minus sign.
        negative = any((value or 0) < 0 for value in self.series[0].values)
        crossing = self.kind == "line" and (len(self.series) > 1 or negative)
        return not crossing and len(self.labels) * len(self.series) <= _FEW_POINTS


class _Column(NamedTuple):
    name: str
    amounts: list[Amount | None]
    partial: bool


def charts_under(table: Table, language: str, marked: Container[Entry] = ()) -> list[Chart]:
    """Return the charts that a table asks for.

    A picture can't carry a flag, so a `marked` row gives only its name and no figures.
    """
    if table.chart not in KINDS:
        return []
    rows = [
        ["" if n and row in marked else plain(cell) for n, cell in enumerate(row.cells)]
        for row in table.entries
    ]
    return charts_of(table.chart, list(map(plain, table.header.cells)), rows, language)


# Warnings are worked out again each time that a frontend looks at the report.
@lru_cache(maxsize=256)
def chart_warnings(section: Section, language: str = "en") -> tuple[Message, ...]:
    """Say why each table that asks for a chart has none, once its rows have been checked."""
    if section.awaits_check or "<!--" not in (text := section.text or ""):
        return ()
    warnings = []
    blocks = walk(StoredText(text, section.claims).blocks)
    for table in (block for block in blocks if isinstance(block, Table)):
        marked = [row for row in table.entries if row.claim and row.claim.verdict in FLAGGED]
        if not table.chart or charts_under(table, language, marked):
            continue
        if table.chart not in KINDS:
            warnings.append(Message("chart_kind_unknown", title=section.title, kind=table.chart))
        elif charts_under(table, language):
            warnings.append(Message("chart_rows_marked", title=section.title))
        else:
            warnings.append(Message("chart_lacks_figures", title=section.title))
    return tuple(warnings)


def charts_of(
    kind: str, header: Sequence[str], rows: Sequence[Sequence[str]], language: str = "en"
) -> list[Chart]:
    """Return one chart for each unit. The first column names the points, unless rows are series."""
    names, *columns = zip(header, *rows, strict=True)
    ranked = list(names[1:]) == [str(n + 1) for n in range(len(rows))]
    if ranked and columns and not any(map(amount_in, columns[0][1:])):
        names, *columns = columns
    # A header such as `2023 sales` is not a year, since it names a measure.
    years = [column for column in columns if is_period(column[0])]
    if years[1:]:
        columns = [years[n] for n in time_order([year[0] for year in years], kind == "line")]
    comma = has_decimal_comma(language)
    down = _charts(kind, list(names[1:]), columns, comma)
    across = _charts(
        kind, [c[0] for c in columns], list(zip(names, *columns, strict=True))[1:], comma
    )
    if years[1:]:  # But bars that compare many things in one unit are grouped by thing.
        turned = kind == "line" or len(across) != 1 or len(rows) <= len(years)
    elif any(chart.over_time for chart in down):
        turned = False
    elif any(chart.unit for chart in down):
        turned = _points(across) > _points(down)
    else:  # Rows may be measures, with their units in their names.
        turned = len(across) > 1 and any(chart.unit for chart in across)
    return across if turned else down


def _points(charts: Sequence[Chart]) -> int:
    """Count the cells that the charts account for. A total that was left out is one of them."""
    return sum(len(chart.values) + len(chart.left_out) * len(chart.series) for chart in charts)


def _charts(
    kind: str, labels: list[str], cells: Sequence[Sequence[str]], decimal_comma: bool
) -> list[Chart]:
    read = [_column(name, own, decimal_comma) for name, *own in cells]
    totals = _totals(labels, read)
    kept = [place for place in range(len(labels)) if place not in totals]
    order = [kept[n] for n in time_order([labels[place] for place in kept], kind == "line")]
    left_out = tuple(labels[place] for place in sorted(totals))
    empty = Chart(kind, "", [labels[place] for place in order], [], False, left_out, decimal_comma)
    groups: dict[object, list[_Column]] = {}
    for column in (c._replace(amounts=[c.amounts[place] for place in order]) for c in read):
        if len(amounts := list(filter(None, column.amounts))) > 1:
            unit = "" if amounts[0].unit else unit_in(column.name)
            groups.setdefault((amounts[0].measure, unit), []).append(column)
    charts = []
    for group in groups.values():
        chart = _filled(empty, group)
        peaks = [max(abs(value or 0) for value in series.values) for series in chart.series]
        # With no unit to go by, only numbers of a like size share an axis.
        apart = not chart.unit and max(peaks) > 10 * min(peaks)
        charts += [_filled(empty, [column]) for column in group] if apart else [chart]
    return [_without_gaps(chart) if kind == "bar" else _spaced(chart) for chart in charts]


def _totals(labels: Sequence[str], columns: Sequence[_Column]) -> set[int]:
    """Return the places of the rows that sum up the others, and so are no points among them."""
    figures = []
    for name, amounts, _ in columns:
        if largest := max(filter(None, amounts), key=lambda a: a.power, default=None):
            texts = [f"{a.value.scaleb(-largest.power):f}" if a else "" for a in amounts]
            figures.append(Values("number", texts, largest.unit or unit_in(name)))
    if not figures:
        return set()
    return total_rows([Values("text", labels), *figures], (), ()) | after_the_periods(labels)


def _column(name: str, cells: Sequence[str], decimal_comma: bool) -> _Column:
    """Read a column, keeping only the amounts in the measure that most of them have."""
    amounts = amounts_in(cells, decimal_comma)
    if unit_in(name):  # Under `($ million)`, `900` and `1.2 billion` are not on one scale.
        amounts = [a if a is None or a.unit else a._replace(measure=("bare", "")) for a in amounts]
    elif all(figure.kind == "year" for cell in cells for figure in find_figures(cell)):
        amounts = [None] * len(cells)
    counts = Counter(amount.measure for amount in amounts if amount)
    amounts = [a if a and 2 * counts[a.measure] > counts.total() else None for a in amounts]
    lost = (cell for cell, amount in zip(cells, amounts, strict=True) if not amount)
    return _Column(name, amounts, any(map(NUMBER.search, lost)))


def unit_in(name: str) -> str:
    return found[1] if (found := _HEADER_UNIT.search(name)) else ""


def width_of(text: str) -> int:
    """Return the text's width in Latin characters, of which a Chinese one takes two."""
    return len(text) + len(WIDE.findall(text))


def _filled(chart: Chart, columns: Sequence[_Column]) -> Chart:
    largest = max((a for column in columns for a in column.amounts if a), key=lambda a: a.power)
    series = [
        Series(name, [float(a.value.scaleb(-largest.power)) if a else None for a in amounts])
        for name, amounts, _ in columns
    ]
    unit = largest.unit or unit_in(columns[0].name)
    return replace(chart, unit=unit, series=series, partial=any(c.partial for c in columns))


def _spaced(chart: Chart) -> Chart:
    """Set uneven years as far apart as they are in time, so that a line's slope is true."""
    steps = steps_in_time(chart.labels)
    if steps[-1] < len(steps):
        return chart
    axis = range(steps[-1] + 1)
    names = dict(zip(steps, chart.labels, strict=True))
    series = [
        Series(s.name, list(map(dict(zip(steps, s.values, strict=True)).get, axis)))
        for s in chart.series
    ]
    return replace(chart, labels=[names.get(n, "") for n in axis], series=series, spaced=True)


def _without_gaps(chart: Chart) -> Chart:
    kept = [
        n for n in range(len(chart.labels)) if any(s.values[n] is not None for s in chart.series)
    ]
    series = [Series(s.name, [s.values[n] for n in kept]) for s in chart.series]
    return replace(chart, labels=[chart.labels[n] for n in kept], series=series)
