"""Sets formulas on slides: as PowerPoint's equations, and on one line for other programs."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

from lxml import etree
from pptx.oxml.ns import qn

from deep_research.export.formula_omml import equation
from deep_research.export.formulas import read_formula
from deep_research.export.layout import Formula

_CHOICES = "http://schemas.openxmlformats.org/markup-compatibility/2006"
_OFFICE_2010 = "http://schemas.microsoft.com/office/drawing/2010/main"
_MATH = "{http://schemas.openxmlformats.org/officeDocument/2006/math}"
_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"


def offer_equations(shapes: Any, formulas: Mapping[Any, Formula]) -> None:
    """Give each shape that has one of these runs a twin, in which the run is an equation."""
    for shape in list(shapes):
        runs = [run for run in shape.iter(qn("a:r")) if run in formulas]
        if not runs:
            continue
        choices = etree.Element(f"{{{_CHOICES}}}AlternateContent", nsmap={"mc": _CHOICES})
        # Under the usual prefix, `a14`, LibreOffice takes this twin and shows no equation in it.
        choice = etree.SubElement(
            choices, f"{{{_CHOICES}}}Choice", Requires="d14", nsmap={"d14": _OFFICE_2010}
        )
        etree.SubElement(choices, f"{{{_CHOICES}}}Fallback").append(deepcopy(shape))
        shape.addprevious(choices)
        choice.append(shape)
        for run in runs:
            if tree := read_formula(formulas[run].text, formulas[run].display):
                holder = etree.Element(f"{{{_OFFICE_2010}}}m")
                holder.append(_in_looks_of(run, equation(tree, alone=False)))
                run.getparent().replace(run, holder)


def _in_looks_of(run: Any, math: Any) -> Any:
    """Replace Word's properties of an equation's characters with those of the slide's text."""
    etree.strip_elements(math, f"{_WORD}*")
    looks = deepcopy(run.rPr)
    looks.get_or_add_latin().set("typeface", "Cambria Math")
    for text in list(math.iter(f"{_MATH}t")):
        text.attrib.clear()
        text.addprevious(deepcopy(looks))
    return math
