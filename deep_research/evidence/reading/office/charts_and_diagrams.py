"""Reads what a chart or a SmartArt diagram says, in Word and PowerPoint alike."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from deep_research.evidence.document import Block
from deep_research.evidence.reading.content import grid, line
from deep_research.evidence.reading.number_formats import shown
from deep_research.evidence.reading.office.package import (
    NOTHING,
    PackagePart,
    child,
    integer,
    is_on,
)
from deep_research.evidence.reading.office.shape_text import text_blocks


def graphic_blocks(graphic: Element, part: PackagePart) -> list[Block]:
    """Return the blocks of a `chart` or `relIds` element, or none if the file lacks its data."""
    if graphic.tag == "chart":
        return _chart(part.target(graphic.get("r:id")))
    data = part.target(graphic.get("r:dm"))
    texts = (_text(point, data) for point in data.root.findall("ptLst/pt/t"))
    return [Block("item", text) for text in texts if text]


def _chart(part: PackagePart) -> list[Block]:
    chart = child(part.root, "chart")
    titles = (chart, *child(chart, "plotArea"))
    names = [_text(child(e, "title/tx/rich"), part) or e.findtext("title//v", "") for e in titles]
    caption = line("; ".join(filter(None, names)))
    from_1904 = is_on(child(part.root, "date1904"))
    # Series share a table only if they share their categories, which those of a scatter seldom do.
    tables: dict[tuple[tuple[int, str], ...], list[tuple[str, dict[int, str]]]] = {}
    for series in chart.iter("ser"):
        found = {e.tag: _points(e, from_1904) for e in series}
        name = " ".join(v.text or "" for v in series.findall("tx//v"))
        labels = found.get("cat") or found.get("xVal") or {}
        if values := found.get("val") or found.get("yVal"):
            tables.setdefault(tuple(labels.items()), []).append((name, values))
    return [_table(caption, dict(labels), columns) for labels, columns in tables.items()]


def _table(caption: str, labels: dict[int, str], series: list[tuple[str, dict[int, str]]]) -> Block:
    header = ["", *(name for name, _ in series)]
    used = sorted({n for _, values in series for n in values})
    rows = ([labels.get(n, ""), *(values.get(n, "") for _, values in series)] for n in used)
    return Block("table", caption, rows=grid([header, *rows]), header_rows=int(any(header)))


def _points(source: Element, from_1904: bool) -> dict[int, str]:
    if levels := source.findall(".//lvl"):
        return dict(_nested(levels))
    form = source.findtext(".//formatCode", "")
    return {
        integer(point.get("idx")): _shown(
            point.findtext("v", ""), point.get("formatCode", form), from_1904
        )
        for point in source.iter("pt")
    }


def _nested(levels: list[Element]) -> Iterator[tuple[int, str]]:
    """Yield each point's whole label.

    An outer category, such as a year above its quarters, is stored only where it starts.
    """
    names = [{integer(p.get("idx")): p.findtext("v", "") for p in level} for level in levels[::-1]]
    current = [""] * len(names)
    for n in sorted({n for level in names for n in level}):
        current = [level.get(n, name) for level, name in zip(names, current, strict=True)]
        yield n, " ".join(current)


def _shown(stored: str, form: str, from_1904: bool) -> str:
    """Apply the format if the stored value is a number."""
    try:
        number = float(stored)
    except ValueError:
        return stored
    return shown(number, form, from_1904) if form else stored


def _text(body: Element, part: PackagePart) -> str:
    return "" if body is NOTHING else " ".join(block.text for block in text_blocks(body, part))
