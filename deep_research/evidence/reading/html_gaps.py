"""Puts a gap between neighbouring elements that only the page's layout keeps apart."""

import re
from itertools import pairwise

from deep_research.evidence.currencies import SIGN
from deep_research.evidence.reading.html_tree import BLOCKS, Element, classes, text_before

NO_GAP = BLOCKS | {"sup", "sub", "br"}
HOLDERS = ("div", "li", "dd", "a")
"""Sites lay fields out inside these. Word processors don't write them around bare spans."""
# A sign, a point or a unit's symbol belongs to its figure even in a box of its own.
ENDS_VALUE, STARTS_VALUE = re.compile(r"[^\W_]|[%)]"), re.compile(rf"[-−+(]?{SIGN}?[^\W_]")

# Word processors name their runs of text c1, T2 or like these. Sites name a field after its meaning.
RUN_CLASS = re.compile(
    r"[a-z_]{0,2}\d*|(?:mso|font|char|apple-|scx|bcx).*|.*textrun|(?:gram|spell)e"
)
WHOLE_FIGURE = re.compile(r"(?<![\d.,])(?:(?:19|20)\d\d|\d{1,3}(?:,\d{3})+)\Z")
INLINE = ("span", "b", "strong", "i", "em", "small", "a", "time", "data", "label", "font")


def keep_apart(root: Element, rows: set[Element], boxes: set[Element]) -> None:
    """Separate the children of `rows`, and the `boxes` from their neighbours."""
    _part_figures(root)
    parents = {box.getparent() for box in boxes} - {None}
    with_spans = (x for x in root.iter(*HOLDERS) if len(x.findall("span")) > 1)
    for parent in {*rows, *parents, *with_spans}:
        if next(parent.iterancestors("pre", "code"), None) is not None or parent.tag == "pre":
            continue
        children = [x for x in parent if x.tag in BLOCKS or x.tail or x.text_content()]
        texts = ["" if x.tag in NO_GAP else str(x.text_content()) for x in children]
        if len(texts) > 2 and all(len(text) == 1 for text in texts):
            continue  # A counter or an animated word has a box for each character.
        holds_fields = _holds_fields(parent)
        for (left, before), (right, after) in pairwise(zip(children, texts, strict=True)):
            if left.tail or not (ENDS_VALUE.match(before[-1:]) and STARTS_VALUE.match(after)):
                continue
            figures = before[-1].isdigit() and after[0].isdigit()
            if parent in rows or left in boxes or right in boxes or (holds_fields and figures):
                # A space alone could be read as a separator of thousands.
                left.tail = "; " if figures else " "


def _part_figures(root: Element) -> None:
    """Separate figures that touch, where their markup or their form shows that they are two."""
    for element in root.iter(*INLINE):
        text = (element.text_content() if len(element) else element.text) or ""
        starts, ends = text.lstrip("-−+")[:1].isdigit(), text[-1:].isdigit()
        if not (starts or ends) or next(element.iterancestors("pre", "code"), None) is not None:
            continue
        before = text_before(element, 20) if starts else ""
        if before[-1:].isdigit() and (_are_two(before, text) or _follows_field(element)):
            element.text = f"; {element.text or ''}"
        if ends and _are_two(text[-20:], element.tail or ""):
            element.tail = f"; {element.tail}"


def _are_two(before: str, after: str) -> bool:
    """Tell whether a figure follows a whole one, such as a year, or both have decimals."""
    if re.search(r"\d\.\d+\Z", before) and re.match(r"\d+\.\d", after):
        return True
    return bool(WHOLE_FIGURE.search(before) and re.match("[1-9]", after))


def _follows_field(right: Element) -> bool:
    """Tell whether this and the element before are named as fields, and not as a counter's digits."""
    left = right.getprevious()
    if left is None or left.tail or left.tag in NO_GAP:
        return False
    if classes(left) == classes(right) and len(left.text_content()) == 1:
        return False
    names = classes(left) | classes(right)
    named = any(not RUN_CLASS.fullmatch(name.lower()) for name in names)
    return named or bool({left.tag, right.tag} & {"time", "data", "label"})


def _holds_fields(parent: Element) -> bool:
    """Tell whether this is only spans that a style sheet elsewhere is likely to lay out.

    Word processors cut a figure into spans too, but inside a paragraph or with a font on each.
    """
    bare = not (parent.text or "").strip() and not any((x.tail or "").strip() for x in parent)
    return parent.tag in HOLDERS and bare and not parent.xpath("*[@style or @lang]")
