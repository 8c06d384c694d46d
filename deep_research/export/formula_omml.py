"""Writes a formula as an equation of Word's own (OMML), which can be edited there."""

from collections.abc import Sequence
from typing import Any

from docx.oxml import OxmlElement
from docx.oxml.ns import qn

from deep_research.export.formulas import DEEPEST, LARGE_OPERATORS, LINE, NOTHING, Node

Xml = Any
_SIDES = {"l": "left", "c": "center", "r": "right"}
_BLANK = Node("text", "\u200b")
"""Word draws an empty place as a dotted box, and LibreOffice a missing operand as an error."""
_PAIRS = {")": "(", "]": "["}
_BRACKETS = frozenset("()[]{}|‖⟨⟩⌊⌋⌈⌉")
_ENDS_A_TERM = frozenset("=<>≤≥≈≠+−±,;")


def equation(tree: Node, *, alone: bool) -> Xml:
    """Return the equation. Word sets one at full size only if it is `alone` in its paragraph."""
    math = _holding("oMath", tree)
    return _xml("oMathPara", math) if alone else math


def _xml(name: str, *children: Xml) -> Xml:
    element = OxmlElement(f"m:{name}")
    element.extend(children)
    return element


def _properties(name: str, **values: str) -> Xml:
    """Return an element's properties. The schema fixes their order."""
    return _xml(name, *(OxmlElement(f"m:{key}", {qn("m:val"): v}) for key, v in values.items()))


def _holding(name: str, node: Node) -> Xml:
    return _xml(name, *_row([node if node != NOTHING else _BLANK]))


def _row(nodes: Sequence[Node]) -> list[Xml]:
    """Convert nodes that stand side by side. A sum or an integral holds the term that follows it."""
    nodes = _with_operands(_paired(nodes))
    written: list[Xml] = []
    start = 0
    while start < len(nodes):
        node, end = nodes[start], start + 1
        if node.kind == "row":
            written += _row(node.parts)
        elif _large_operator(node):
            end = _end_of_term(nodes, end)
            written.append(_sum(node, Node("row", parts=tuple(nodes[start + 1 : end]))))
        else:
            written.append(_element(node))
        start = end
    return written


def _paired(nodes: Sequence[Node]) -> list[Node]:
    """Make one node of each pair of brackets and its content, so that a power is of all of it."""
    row: list[Node] = []
    for node in nodes:
        closing, *scripts = node.parts if node.kind == "scripts" else (node,)
        opening = Node("operator", _PAIRS.get(closing.text, ""))
        if opening in row:
            start = len(row) - 1 - row[::-1].index(opening)
            inside = Node("row", parts=tuple(row[start + 1 :]))
            if inside.depth < DEEPEST:
                fenced = Node("fenced", parts=(opening, inside, closing))
                row[start:] = [Node("scripts", parts=(fenced, *scripts)) if scripts else fenced]
                continue
        row.append(node)
    return row


def _with_operands(nodes: Sequence[Node]) -> list[Node]:
    """Put a blank wherever an operator has nothing beside it, as in `x^*` or a line such as `= b`."""

    def is_operator(node: Node) -> bool:
        return node.kind == "operator" and node.text not in _BRACKETS | LARGE_OPERATORS

    row: list[Node] = []
    for node in nodes:
        if is_operator(node) and node.text not in "+−±" and (not row or is_operator(row[-1])):
            row.append(_BLANK)
        row.append(node)
    return [*row, _BLANK] if row and is_operator(row[-1]) else row


def _large_operator(node: Node) -> str:
    sign = node.parts[0] if node.kind in ("scripts", "limits") else node
    return sign.text if sign.text in LARGE_OPERATORS else ""


def _end_of_term(nodes: Sequence[Node], start: int) -> int:
    # A term is cut off well before a run of sums could nest too deeply to be written.
    last = min(len(nodes), start + 40)
    return next((n for n in range(start + 1, last) if nodes[n].text in _ENDS_A_TERM), last)


def _sum(node: Node, term: Node) -> Xml:
    _, below, above = node.parts or (node, NOTHING, NOTHING)
    properties = _properties(
        "naryPr",
        chr=_large_operator(node),
        limLoc="undOvr" if node.kind == "limits" else "subSup",
        subHide=_flag(below == NOTHING),
        supHide=_flag(above == NOTHING),
    )
    limits = _xml("sub", *_row([below])), _xml("sup", *_row([above]))
    return _xml("nary", properties, *limits, _holding("e", term))


def _flag(value: bool) -> str:
    return "1" if value else "0"


def _element(node: Node) -> Xml:
    match node.kind, node.parts:
        case "fraction" | "stack", [above, below]:
            bar = _properties("fPr", type="bar" if node.kind == "fraction" else "noBar")
            return _xml("f", bar, _holding("num", above), _holding("den", below))
        case "root", [base, index]:
            hidden = _properties("radPr", degHide=_flag(index == NOTHING))
            return _xml("rad", hidden, _xml("deg", *_row([index])), _holding("e", base))
        case "scripts", [base, below, above]:
            if below != NOTHING and above != NOTHING:
                scripts = _holding("sub", below), _holding("sup", above)
                return _xml("sSubSup", _holding("e", base), *scripts)
            if below != NOTHING:
                return _xml("sSub", _holding("e", base), _holding("sub", below))
            return _xml("sSup", _holding("e", base), _holding("sup", above))
        case "limits", [base, below, above]:
            if above == NOTHING:
                return _xml("limLow", _holding("e", base), _holding("lim", below))
            under = base if below == NOTHING else Node("limits", parts=(base, below, NOTHING))
            return _xml("limUpp", _holding("e", under), _holding("lim", above))
        case "accent", [base]:
            return _xml("acc", _properties("accPr", chr=node.text), _holding("e", base))
        case "over" | "under", [base]:
            side, other = ("top", "bot") if node.kind == "over" else ("bot", "top")
            if node.text == LINE:
                return _xml("bar", _properties("barPr", pos=side), _holding("e", base))
            brace = _properties("groupChrPr", chr=node.text, pos=side, vertJc=other)
            return _xml("groupChr", brace, _holding("e", base))
        case "box", [base]:
            return _xml("borderBox", _holding("e", base))
        case "fenced", [opening, inside, closing]:
            ends = _properties("dPr", begChr=opening.text[:1], endChr=closing.text[:1])
            return _xml("d", ends, _holding("e", inside))
        case "table", rows:
            columns = (
                _xml("mc", _properties("mcPr", count="1", mcJc=_SIDES[s])) for s in node.text
            )
            lines = (_xml("mr", *(_holding("e", cell) for cell in row.parts)) for row in rows)
            return _xml("m", _xml("mPr", _xml("mcs", *columns)), *lines)
    return _run(node)


def _run(node: Node) -> Xml:
    text = _xml("t")
    text.text = f"{node.text}\u2009" if node.kind == "function" else node.text
    text.set(qn("xml:space"), "preserve")
    looks = OxmlElement("w:rPr")
    # LibreOffice takes a bracket without its partner for an error, unless it is plain text.
    if node.kind in ("text", "function", "space") or node.text in _BRACKETS:
        if node.bold:
            looks.append(OxmlElement("w:b"))
        return _xml("r", _properties("rPr", nor="1"), looks, text)
    looks.append(
        OxmlElement("w:rFonts", {qn(f"w:{n}"): "Cambria Math" for n in ("ascii", "hAnsi")})
    )
    style = ("b" if node.bold else "") + ("i" if node.italic else "")
    return _xml("r", _properties("rPr", sty=style or "p"), looks, text)
