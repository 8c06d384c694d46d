"""Puts a gap between neighbouring elements that only the page's layout keeps apart."""

import re
from itertools import pairwise

from deep_research.evidence.currencies import SIGN
from deep_research.evidence.reading.html_tree import BLOCKS, Element

NO_GAP = BLOCKS | {"sup", "sub", "br"}
HOLDERS = ("div", "li", "dd", "a")
"""Sites lay fields out inside these. Word processors don't write them around bare spans."""
# A sign, a point or a unit's symbol belongs to its figure even in a box of its own.
ENDS_VALUE, STARTS_VALUE = re.compile(r"[^\W_]|[%)]"), re.compile(rf"[-−+(]?{SIGN}?[^\W_]")


def keep_apart(root: Element, rows: set[Element], boxes: set[Element]) -> None:
    """Separate the children of `rows`, and the `boxes` from their neighbours."""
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


def _holds_fields(parent: Element) -> bool:
    """Tell whether this is only spans that a style sheet elsewhere is likely to lay out.

    Word processors cut a figure into spans too, but inside a paragraph or with a font on each.
    """
    bare = not (parent.text or "").strip() and not any((x.tail or "").strip() for x in parent)
    return parent.tag in HOLDERS and bare and not parent.xpath("*[@style or @lang]")
