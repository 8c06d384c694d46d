"""Puts a chart on a slide, in the deck's own colours and fonts."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any

from lxml import etree
from pptx.opc.constants import CONTENT_TYPE
from pptx.opc.constants import RELATIONSHIP_TYPE as RELATION
from pptx.opc.package import Part
from pptx.oxml.ns import qn

from deep_research.export.chart_svg import COLORS
from deep_research.export.layout import ChartFigure
from deep_research.export.office_charts import chart_workbook, chart_xml

_ACCENTS = {color: f"accent{n}" for n, color in enumerate(COLORS[:6], 1)}


def add_chart(
    page: Any, figure: ChartFigure, place: Sequence[int], font_size: str, looks: Sequence[Any]
) -> None:
    package = page.part.package
    name = package.next_partname("/ppt/embeddings/chart%d.xlsx")
    workbook = Part(name, CONTENT_TYPE.SML_SHEET, package, chart_workbook(figure.chart))
    part = Part(package.next_partname("/ppt/charts/chart%d.xml"), CONTENT_TYPE.DML_CHART, package)
    chart = etree.fromstring(chart_xml(figure.chart, part.relate_to(workbook, RELATION.PACKAGE)))
    for color in list(chart.iter(qn("a:srgbClr"))):
        if accent := _ACCENTS.get(color.get("val")):
            color.tag = qn("a:schemeClr")
            color.set("val", accent)
    for text in list(chart.iter(qn("a:defRPr"), qn("a:rPr"))):
        text.set("sz", font_size)
        text[:] = map(deepcopy, looks)
    part.blob = etree.tostring(chart, encoding="UTF-8", standalone=True)
    frame = page.shapes._add_chart_graphicFrame(page.part.relate_to(part, RELATION.CHART), *place)
    frame.xpath(".//p:cNvPr")[0].set("descr", figure.caption)
