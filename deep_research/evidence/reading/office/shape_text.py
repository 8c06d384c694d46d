"""Reads the paragraphs of a shape, a slide's table cell, a chart's title or a diagram."""

from collections.abc import Iterator, Sequence
from xml.etree.ElementTree import Element

from deep_research.evidence.document import Block
from deep_research.evidence.reading.office.equations import equation
from deep_research.evidence.reading.office.list_numerals import numbered, numeral
from deep_research.evidence.reading.office.package import NOTHING, PackagePart, child, integer
from deep_research.evidence.reading.office.symbol_fonts import drawn
from deep_research.evidence.reading.office.text_runs import Look, TextRun, joined, web_links

_BULLETS = ("buNone", "buChar", "buBlip", "buAutoNum")
_FORMS = {
    "alphaLc": "lowerLetter",
    "alphaUc": "upperLetter",
    "romanLc": "lowerRoman",
    "romanUc": "upperRoman",
    "circleNum": "decimalEnclosedCircle",
    "ea1": "chineseCountingThousand",
}
_MARKS = {"ParenBoth": "({})", "ParenR": "{})", "Period": "{}."}


def text_blocks(
    body: Element, part: PackagePart, inherited: Sequence[Element] = ()
) -> Iterator[Block]:
    """Yield the paragraphs of a text body.

    `inherited` holds the list styles of the shape's layout and master, nearest first.
    """
    counts: dict[int, tuple[dict[str, str], int]] = {}
    for paragraph in body.findall("p"):
        own = child(paragraph, "pPr")
        depth = integer(own.get("lvl"))
        styles = (child(body, "lstStyle"), *inherited)
        levels = [child(style, f"lvl{depth + 1}pPr") for style in styles]
        spans = list(_spans(paragraph, [child(level, "defRPr") for level in (own, *levels)]))
        if not any(span.text.strip() for span in spans):
            continue
        bullet = next((e for level in (own, *levels) for e in level if e.tag in _BULLETS), NOTHING)
        scheme, count = counts.get(depth, ({}, 0))
        count = count + 1 if scheme == bullet.attrib else integer(bullet.get("startAt"), 1)
        counts = {n: c for n, c in counts.items() if n < depth} | {depth: (bullet.attrib, count)}
        if text := joined(spans):
            label = _label(bullet.get("type", ""), count) if bullet.tag == "buAutoNum" else ""
            links = web_links(part.address(e.get("r:id")) for e in paragraph.iter("hlinkClick"))
            listed = bullet.tag in _BULLETS[1:]
            yield Block("item" if listed else "paragraph", numbered(label, text), links=links)


def _spans(paragraph: Element, defaults: Sequence[Element]) -> Iterator[TextRun]:
    for run in paragraph:
        if run.tag == "br":
            yield TextRun("\n")
        elif run.tag == "m":
            yield TextRun(equation(run), "equation")
        elif run.tag in ("r", "fld"):
            layers = [*defaults[::-1], child(run, "rPr")]
            fonts = {e.tag: e.get("typeface", "") for layer in layers for e in layer}
            text = drawn(run.findtext("t", ""), fonts.get("latin", ""), fonts.get("sym", ""))
            yield TextRun(text, _look({k: v for layer in layers for k, v in layer.items()}))


def _look(settings: dict[str, str]) -> Look:
    if settings.get("strike", "noStrike") != "noStrike":
        return "gone"
    shift = float(settings.get("baseline", "0").rstrip("%"))
    return "raised" if shift > 0 else "lowered" if shift < 0 else "plain"


def _label(scheme: str, count: int) -> str:
    form = next((form for start, form in _FORMS.items() if scheme.startswith(start)), "decimal")
    mark = next((mark for end, mark in _MARKS.items() if scheme.endswith(end)), "{}")
    return mark.format(numeral(count, form))
