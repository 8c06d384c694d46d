"""Writes a formula in plain characters on one line, such as (a + b)/c²."""

from deep_research.export.formulas import LARGE_OPERATORS, LINE, NOTHING, Node, read_formula

_RAISED = dict(zip("0123456789+−-n", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻ⁿ", strict=True))
_LOWERED = dict(zip("0123456789+−-", "₀₁₂₃₄₅₆₇₈₉₊₋₋", strict=True))
_SPACED = frozenset("=<>≤≥≈≠×·±+−→∈")


def on_one_line(latex: str) -> str:
    """Return a formula's text, which is its source if it can't be read."""
    tree = read_formula(latex)
    return " ".join(_text(tree).split()) if tree else latex


def _text(node: Node) -> str:
    match node.kind, node.parts:
        case "fraction", (above, below):
            return f"{_grouped(above)}/{_grouped(below)}"
        case "stack", (above, below):
            return f"{_text(above)}; {_text(below)}"
        case "root", (base, index):
            return f"{_script(index, _RAISED, '^')}√{_grouped(base)}"
        case "scripts" | "limits", (base, below, above):
            scripts = _script(below, _LOWERED, "_") + _script(above, _RAISED, "^")
            needs_space = scripts[-1:].isascii() or base.text in LARGE_OPERATORS
            return _grouped(base) + scripts + (" " if needs_space else "")
        case "accent" | "over", (base,):
            return _grouped(base) + ("\u0305" if node.text == LINE else node.text)
        case "table", rows:
            between = " " if node.is_equations else ", "
            return "; ".join(between.join(map(_text, row.parts)) for row in rows)
        case _, ():
            is_spaced = node.kind == "function" or node.text in _SPACED
            return f" {node.text} " if is_spaced else node.text
    return "".join(_in_row(node.parts, n) for n in range(len(node.parts)))


def _in_row(parts: tuple[Node, ...], n: int) -> str:
    # Without brackets, `1/2x` would be read as one over `2x`.
    sides = (*parts[max(n - 1, 0) : n], *parts[n + 1 : n + 2])
    touches = any(side.text not in _SPACED | {"(", ")"} for side in sides)
    return _grouped(parts[n]) if parts[n].kind == "fraction" and touches else _text(parts[n])


def _grouped(node: Node) -> str:
    text = _text(node).strip()
    return f"({text})" if node.parts and node.kind in ("row", "fraction", "table") else text


def _script(node: Node, characters: dict[str, str], sign: str) -> str:
    if node == NOTHING:
        return ""
    text = _text(node).replace(" ", "")
    if all(character in characters for character in text):
        return "".join(characters[character] for character in text)
    return f"{sign}({text})" if node.parts else f"{sign}{text}"
