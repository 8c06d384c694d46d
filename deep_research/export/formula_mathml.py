"""Writes a formula as MathML, in the part of it that every current browser sets."""

import json
from dataclasses import asdict, dataclass, field
from html import escape
from urllib.parse import quote

from deep_research.export.formulas import (
    ACCENTS,
    LARGE_OPERATORS,
    LINE,
    NOTHING,
    Node,
    read_formula,
)
from deep_research.export.layout import Formula

_SIDES = {"l": "dr-left", "c": "dr-center", "r": "dr-right"}
# Browsers place an accent by the width of its spacing form.
_SPACING = {mark: form for form, mark in ACCENTS.items() if form != "→"} | {
    "\u0302": "ˆ",
    "\u0303": "˜",
}


@dataclass(frozen=True)
class _Element:
    tag: str
    children: list["_Element"] = field(default_factory=list)
    text: str = ""
    attributes: dict[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        named = "".join(f' {name}="{escape(value)}"' for name, value in self.attributes.items())
        inside = escape(self.text) + "".join(map(str, self.children))
        return f"<{self.tag}{named}>{inside}</{self.tag}>"


def as_mathml(formula: Formula) -> str:
    """Return a formula as HTML, which is its source if it can't be typeset."""
    math = _math(formula)
    return f'<span class="dr-formula">{math}</span>' if math else _source(formula)


def as_data(formula: Formula) -> str:
    """Return a formula as its source, with data from which the dashboard's script makes MathML."""
    math = _math(formula)
    if math is None:
        return _source(formula)
    # The sanitiser drops an attribute that has anything like markup in it.
    data = quote(json.dumps(asdict(math), separators=(",", ":")), safe="{}[]:,")
    return f'<span class="dr-formula" data-mathml="{data}">{_source(formula)}</span>'


def _source(formula: Formula) -> str:
    return f"<code>{escape(formula.text)}</code>"


def _math(formula: Formula) -> _Element | None:
    tree = read_formula(formula.text, formula.display)
    if tree is None:
        return None
    attributes = {"alttext": formula.text, "displaystyle": str(formula.display).lower()}
    return _Element("math", [_element(tree)], attributes=attributes)


def _element(node: Node) -> _Element:
    if node.kind == "table":
        return _table(node)
    parts = [_element(part) for part in node.parts]
    match node.kind:
        case "row":
            return _Element("mrow", parts)
        case "fraction":
            return _Element("mfrac", parts)
        case "stack":
            return _Element("mfrac", parts, attributes={"linethickness": "0"})
        case "root":
            is_square = node.parts[1] == NOTHING
            return _Element("msqrt", parts[:1]) if is_square else _Element("mroot", parts)
        case "scripts" | "limits":
            return _attached(node, parts)
        case "accent":
            mark = _operator(_SPACING.get(node.text, node.text), stretchy=False)
            return _Element("mover", [*parts, mark], attributes={"accent": "true"})
        case "over" | "under" if node.text == LINE:
            return _Element("mrow", parts, attributes={"class": f"dr-{node.kind}line"})
        case "over" | "under":
            return _Element(f"m{node.kind}", [*parts, _operator(node.text, stretchy=True)])
        case "box":
            return _Element("mrow", parts, attributes={"class": "dr-box"})
        case "fenced":
            opening, closing = (_operator(end.text, stretchy=True) for end in node.parts[::2])
            return _Element("mrow", [opening, parts[1], closing])
    return _token(node)


def _attached(node: Node, parts: list[_Element]) -> _Element:
    names = ("sub", "sup") if node.kind == "scripts" else ("under", "over")
    used = [n for n in (1, 2) if node.parts[n] != NOTHING]
    tag = "".join(names[n - 1] for n in used) or "row"
    return _Element(f"m{tag}", [parts[0], *(parts[n] for n in used)])


def _token(node: Node) -> _Element:
    if node.text in ("|", "‖"):  # As operators, they would stand apart from what they enclose.
        return _Element("mtext", text=node.text)
    if node.kind == "operator":
        is_large = node.text in LARGE_OPERATORS
        return _Element("mo", text=node.text) if is_large else _operator(node.text, stretchy=False)
    attributes = {"class": "dr-bold"} if node.bold else {}
    if node.kind == "function":
        return _Element("mo", [], node.text, attributes | {"lspace": ".1em", "rspace": ".15em"})
    if node.kind == "variable" and not node.italic:
        attributes["mathvariant"] = "normal"
    tag = {"variable": "mi", "number": "mn"}.get(node.kind, "mtext")
    return _Element(tag, [], node.text, attributes)


def _operator(text: str, *, stretchy: bool) -> _Element:
    return _Element("mo", text=text, attributes={"stretchy": str(stretchy).lower()})


def _table(table: Node) -> _Element:
    def cell(node: Node, side: str) -> _Element:
        content = _element(node)
        if table.is_equations and side == "l":  # With something before it, `=` has its spaces.
            own = content.children if content.tag == "mrow" else [content]
            content = _Element("mrow", [_Element("mi"), *own])
        return _Element("mtd", [content], attributes={"class": _SIDES[side]})

    rows = [_Element("mtr", list(map(cell, row.parts, table.text))) for row in table.parts]
    looks = {"class": "dr-equations", "displaystyle": "true"} if table.is_equations else {}
    return _Element("mtable", rows, attributes=looks)
