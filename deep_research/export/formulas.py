"""Reads a LaTeX formula into a small tree, from which MathML, Word's equations and PDF are set.

The tree has only kinds, characters and looks, so nothing that a writer typed can be run, linked to
or hidden by it.
"""

import re
import unicodedata
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal
from xml.etree.ElementTree import Element

Kind = Literal[
    "variable", "number", "operator", "function", "text", "space", "row", "fraction", "stack",
    "root", "scripts", "limits", "accent", "over", "under", "box", "fenced", "table",
]  # fmt: skip


@dataclass(frozen=True)
class Node:
    """A node is one character, number or word, or an arrangement of other nodes.

    | Kind | `parts` | `text` |
    |---|---|---|
    | fraction, stack (which has no bar) | above, below | |
    | root | base, index | |
    | scripts, limits | base, below, above | |
    | accent | base | a combining mark |
    | over, under | base | a brace, an arrow or `LINE`, as wide as the base |
    | fenced | opening, inside, closing | |
    | table | a row of cells for each line | `l`, `c` or `r` for each column |
    """

    kind: Kind
    text: str = ""
    parts: tuple["Node", ...] = ()
    italic: bool = False
    bold: bool = False

    @property
    def depth(self) -> int:
        return 1 + max((part.depth for part in self.parts), default=0)

    @property
    def characters(self) -> str:
        return self.text + "".join(part.characters for part in self.parts)

    @property
    def is_equations(self) -> bool:
        """Tell whether this is a table of equations, whose columns meet at their equals signs."""
        return self.kind == "table" and self.text.startswith("rl")


NOTHING = Node("row")
LINE = "‾"
LARGE_OPERATORS = frozenset("∑∏∐∫∬∭∮⋃⋂⋁⋀⨁⨂")
_LONGEST = 4000
DEEPEST = 20
"""Typst refuses data and calls that are nested much deeper."""
_LATEX = re.compile(r"\\[A-Za-z]{2}|[\^_]\{")
_PATH_OR_SHELL = re.compile(r"\w:\\|(?<!\\)\$")
# A few macros that call each other can expand to more than memory holds.
_DEFINITION = re.compile(r"\\(?:[egx]?def|let|(?:re)?new[a-z]+|Declare[A-Za-z]+)(?![A-Za-z])")
_REWRITTEN = (
    (r"(?<!\\)%", r"\\%"),  # A writer's bare percent sign is no comment.
    # The library numbers equations from 1 in each formula, and does not align `aligned`.
    (r"\\(begin|end)\{(?:aligned|align|split)\}", r"\\\1{align*}"),
    (r"\\(begin|end)\{(?:equation|displaymath|gather|gathered)\*?\}", ""),
    (r"\\tag\{([^{}]*)\}", r"\\qquad\\text{(\1)}"),
    (r"\\(?:mathrm|operatorname)\{([A-Za-z])\}", r"\\text{\1}"),  # It would lose the look.
    (r"\\not ?=", r"\\neq "),
    (r"\^(?:\\circ(?![A-Za-z])|\{\\circ\})", "°"),
)
ACCENTS = {
    "^": "\u0302", "~": "\u0303", "¯": "\u0304", "˙": "\u0307", "¨": "\u0308", "ˇ": "\u030c",
    "˘": "\u0306", "´": "\u0301", "`": "\u0300", "→": "\u20d7", "˚": "\u030a",
}  # fmt: skip
_WIDE_MARKS = {"―": LINE, "⏞": "⏞", "⏟": "⏟"}
_WITH_LIMITS = ("lim", "max", "min", "sup", "inf", "argmax", "argmin")
_OPENING, _CLOSING = frozenset("([{|‖∥⟨"), frozenset(")]}|‖∥⟩")


def is_latex(code: str) -> bool:
    """Tell whether a code span holds a formula, which is how the first release stored them all."""
    return bool(_LATEX.search(code) and not _PATH_OR_SHELL.search(code) and read_formula(code))


@lru_cache(maxsize=1024)
def read_formula(latex: str, display: bool = False) -> Node | None:
    """Return a formula's tree, or None if it can't be typeset and must be shown as its source."""
    if len(latex) > _LONGEST or _DEFINITION.search(latex) or not _is_balanced(latex):
        return None
    from latex2mathml.converter import convert_to_element

    for pattern, replacement in _REWRITTEN:
        latex = re.sub(pattern, replacement, latex)
    try:
        tree = _node(convert_to_element(latex, display="block" if display else "inline"), display)
        if tree.depth > DEEPEST:
            return None
    except Exception:  # The library's errors have no common base.
        return None
    # The library passes over some of what it does not understand.
    sizes = r"\\(?:hspace\*?\{|\\\[)[^\]}]*"
    is_whole = _digits(tree.characters) == _digits(re.sub(sizes, "", latex))
    return tree if is_whole and tree.characters.strip() else None


def _is_balanced(latex: str) -> bool:
    unescaped = re.sub(r"\\.", "", latex)
    return unescaped.count("{") == unescaped.count("}")


def _digits(text: str) -> list[int]:
    return sorted(int(character) for character in text if character.isdecimal())


def _node(element: Element, display: bool) -> Node:
    """Convert the library's MathML. Raise ValueError at anything that has no place in the tree."""
    if element.tag in ("mi", "mn", "mo", "mtext"):
        return _token(element)
    if element.tag == "mtable":
        return _table(element, display)
    if element.tag in ("math", "mrow", "mstyle", "mtd"):
        return _lines(list(element), display)
    if element.tag == "mspace":
        return _space(element.get("width", ""))
    parts = tuple(_node(child, display) for child in element)
    match element.tag, parts:
        case "mfrac", [_, _]:
            return Node("stack" if element.get("linethickness") == "0" else "fraction", "", parts)
        case "msqrt", _:
            return Node("root", "", (_row(list(parts)), NOTHING))
        case "mroot", [_, _]:
            return Node("root", "", parts)
        case "menclose", [_] if element.get("notation") == "box":
            return Node("box", "", parts)
        case "mover", [base, mark] if mark.text in ACCENTS:
            return Node("accent", ACCENTS[mark.text], (base,))
        case "mover" | "munder", [base, mark] if mark.text in _WIDE_MARKS:
            side: Kind = "over" if element.tag == "mover" else "under"
            return Node(side, _WIDE_MARKS[mark.text], (base,))
        case "msub" | "munder", [base, below]:
            placed = (base, below, NOTHING)
        case "msup" | "mover", [base, above]:
            placed = (base, NOTHING, above)
        case "msubsup" | "munderover", [base, below, above]:
            placed = (base, below, above)
        case _:
            raise ValueError(element.tag)
    if element.tag == "msup" and set(placed[2].characters) <= set(
        "′″‴"
    ):  # A prime is raised already.
        return _row([base, placed[2]])
    beside = element.tag.startswith("msu") and not (display and base.text in _WITH_LIMITS)
    if base.kind in ("over", "under") and base.text != LINE:  # A brace's label is centred on it.
        beside = False
    return Node("scripts" if beside else "limits", "", placed)


def _token(element: Element) -> Node:
    text = re.sub(r"&#x([\dA-F]+);", lambda found: chr(int(found[1], 16)), element.text or "")
    if element.tag == "mtext":
        text = re.sub(r"\\([%$&#_{}])", r"\1", text)
    is_stray_tab = (element.tag, element.text) == ("mi", "&")
    unknown = is_stray_tab or re.search(r"\\|\$.*\$", text)
    if unknown or len(element) or any(unicodedata.category(c) in ("Cc", "Cs", "Cn") for c in text):
        raise ValueError(text)
    look = element.get("mathvariant", "")
    bold = "bold" in look
    if not text:
        return NOTHING
    if element.tag == "mn":
        return Node("number", text, bold=bold)
    is_wide = unicodedata.east_asian_width(text[0]) in "WF"
    if element.tag == "mtext" or is_wide or text in "%$°":
        return Node("text", text, italic="italic" in look, bold=bold)
    if text[1:] and text[0].isalpha():
        return Node("function", text, bold=bold)
    if element.tag == "mo" or text in "<>:;!":
        return Node("operator", text)
    is_slanted = text.isalpha() and (text.isascii() or "α" <= text <= "ϵ")
    return Node("variable", text, italic="italic" in look if look else is_slanted, bold=bold)


def _space(width: str) -> Node:
    ems = re.fullmatch(r"([\d.]+)em", width)
    size = float(ems[1]) if ems else 0
    if not size:
        return NOTHING
    return Node("space", "\u2003" * min(round(size), 4) if size >= 1 else "\u2009")


def _lines(elements: list[Element], display: bool) -> Node:
    """Convert elements that stand side by side, or on several lines where `\\\\` breaks them."""
    lines: list[list[Node]] = [[]]
    for element in elements:
        if element.get("linebreak"):
            lines.append([])
        else:
            lines[-1].append(_node(element, display))
    if len(elements) > 1 and not lines[1:] and elements[0].get("form") == "prefix":
        opening, *inside = lines[0]
        closing = inside.pop() if elements[-1].get("form") == "postfix" else NOTHING
        if elements[0].get("fence"):
            return Node("fenced", "", (opening, _row(inside), closing))
    rows = [_row(line) for line in lines if line]
    if rows[1:]:
        return Node("table", "c", tuple(Node("row", "", (row,)) for row in rows))
    return rows[0] if rows else NOTHING


def _row(nodes: list[Node]) -> Node:
    row: list[Node] = []
    for node in nodes:
        match [*row[-2:], node]:
            case [*_, last, _] if _is_one_word(last, node):
                row[-1] = replace(last, text=last.text + node.text)
            case [Node("number") as first, Node(text=","), Node("number")] if _is_grouped(node):
                row[-2:] = [replace(first, text=f"{first.text},{node.text}")]
            case [opening, Node("table" | "stack") as inside, _] if (
                opening.text in _OPENING and node.text in _CLOSING
            ):
                row[-2:] = [Node("fenced", "", (opening, inside, node))]
            case _ if node != NOTHING:
                row.append(node)
    return row[0] if len(row) == 1 else Node("row", "", tuple(row))


def _is_one_word(first: Node, second: Node) -> bool:
    """Tell whether two nodes are text, or the upright letters of a name or unit, that look alike."""
    letters = first.text + second.text
    is_name = (
        first.kind == "variable" and not first.italic and letters.isascii() and letters.isalpha()
    )
    return (first.kind == "text" or is_name) and replace(first, text=second.text) == second


def _is_grouped(number: Node) -> bool:
    """Tell whether the digits after a comma go on with a number, as in 1,000."""
    return len(number.text.partition(".")[0]) == 3


def _table(element: Element, display: bool) -> Node:
    widest = max(element, key=len)
    sides = "".join(cell.get("columnalign", "center")[0] for cell in widest)
    if not sides or set(sides) - set("lcr"):
        raise ValueError(sides)
    rows = [[_node(cell, display) for cell in line] for line in element]
    filled = ((*row, *[NOTHING] * (len(sides) - len(row))) for row in rows)
    return Node("table", sides, tuple(Node("row", "", row) for row in filled))
