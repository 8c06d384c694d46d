"""Writes a chart as Word and PowerPoint both keep one: its XML, and a workbook of its data."""

import io

from deep_research.core import templates
from deep_research.export.chart_svg import COLORS
from deep_research.export.charts import Chart


def chart_xml(chart: Chart, workbook: str) -> str:
    """Return the chart's part. `workbook` is the id of that part's link to its data."""
    from openpyxl.utils import get_column_letter  # It loads slowly, and is seldom needed.

    return templates.render(
        "chart.xml.j2",
        chart=chart,
        colors=COLORS,
        letter=get_column_letter,
        workbook=workbook,
    )


def chart_workbook(chart: Chart) -> bytes:
    """Return the workbook that a chart's Edit Data command opens."""
    from openpyxl import Workbook

    book = Workbook()
    [sheet] = book.worksheets
    sheet.append([chart.unit, *(series.name for series in chart.series)])
    for row in zip(chart.labels, *(series.values for series in chart.series), strict=True):
        sheet.append(row)
    for cell in (*sheet[1], *sheet["A"]):
        cell.data_type = "s"  # Or a name that begins with `=` would be a formula.
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()
