"""Writes the XML that python-docx has no call for: fields, links, numbering and charts."""

from collections.abc import Mapping
from typing import Any

from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.part import Part
from docx.oxml import OxmlElement, parse_xml
from docx.oxml.ns import nsdecls, nsmap, qn
from docx.shared import Mm
from docx.text.paragraph import Paragraph

from deep_research.export.charts import Chart
from deep_research.export.office_charts import chart_workbook, chart_xml

INDENT = 400  # The unit is a twentieth of a point.
_ONLY_IN_WORD = (
    '<mc:AlternateContent xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006"'
    ' xmlns:w15="http://schemas.microsoft.com/office/word/2012/wordml">'
    '<mc:Choice Requires="w15"/><mc:Fallback/></mc:AlternateContent>'
)


def element(tag: str, attributes: Mapping[str, object], *children: object) -> Any:
    made = OxmlElement(tag, {qn(name): str(value) for name, value in attributes.items()})
    made.extend(children)
    return made


def link_last_run(paragraph: Paragraph, attributes: Mapping[str, str]) -> None:
    paragraph._p.append(element("w:hyperlink", attributes, paragraph.runs[-1]._r))


def add_field(paragraph: Paragraph, code: str, shown: str) -> None:
    begin_field(paragraph, code)
    paragraph.add_run(shown)
    end_field(paragraph)


def begin_field(paragraph: Paragraph, code: str, only_in_word: bool = False) -> None:
    instruction = element("w:instrText", {})
    instruction.text = code
    for part in (_field_mark("begin"), instruction, _field_mark("separate")):
        _add(paragraph, part, only_in_word)


def end_field(paragraph: Paragraph, only_in_word: bool = False) -> None:
    _add(paragraph, _field_mark("end"), only_in_word)


def _add(paragraph: Paragraph, part: Any, only_in_word: bool) -> None:
    if only_in_word:
        choice = parse_xml(_ONLY_IN_WORD)
        choice[0].append(part)
        part = choice
    paragraph.add_run()._r.append(part)


def _field_mark(kind: str) -> Any:
    return element("w:fldChar", {"w:fldCharType": kind})


def new_list(
    numbering: Any, start: int | None, level: int, marker: str, hanging: int = INDENT
) -> int:
    """Define a list and return its id. If two shared one, Word would count on from the first."""
    number = 1 + max(map(int, numbering.xpath("w:abstractNum/@w:abstractNumId")), default=-1)
    definition = element("w:abstractNum", {"w:abstractNumId": number})
    for each in range(level + 1):
        indent = {"w:left": each * INDENT + hanging, "w:hanging": hanging}
        settings = [
            element("w:start", {"w:val": 1 if start is None else start}),
            element("w:numFmt", {"w:val": "bullet" if start is None else "decimal"}),
            element("w:lvlText", {"w:val": marker if each == level else ""}),
            element("w:pPr", {}, element("w:ind", indent)),
        ]
        definition.append(element("w:lvl", {"w:ilvl": each}, *settings))
    numbering.insert_element_before(definition, "w:num", "w:numIdMacAtCleanup")
    return int(numbering.add_num(number).numId)


def put_in_list(paragraph: Paragraph, list_id: int, level: int) -> None:
    properties = paragraph._p.get_or_add_pPr().get_or_add_numPr()
    properties.get_or_add_ilvl().val = level
    properties.get_or_add_numId().val = list_id


def add_chart(paragraph: Paragraph, chart: Chart, width: int, description: str) -> None:
    owner: Any = paragraph.part
    package = owner.package
    name = package.next_partname("/word/embeddings/chart%d.xlsx")
    workbook = Part(name, CONTENT_TYPE.SML_SHEET, chart_workbook(chart), package)
    part = Part(package.next_partname("/word/charts/chart%d.xml"), CONTENT_TYPE.DML_CHART)
    part._blob = chart_xml(chart, part.relate_to(workbook, RELATIONSHIP_TYPE.PACKAGE)).encode()
    drawing = parse_xml(
        f"<w:drawing {nsdecls('w', 'wp', 'a', 'c', 'r')}><wp:inline>"
        f'<wp:extent cx="{width}" cy="{min(width, Mm(160)) * chart.height // 640}"/>'
        f'<wp:docPr id="{owner.next_id}" name="Chart"/>'
        f'<a:graphic><a:graphicData uri="{nsmap["c"]}">'
        f'<c:chart r:id="{owner.relate_to(part, RELATIONSHIP_TYPE.CHART)}"/>'
        "</a:graphicData></a:graphic></wp:inline></w:drawing>"
    )
    drawing[0][1].set("descr", description)
    paragraph.add_run()._r.append(drawing)
