"""Writes a page's formulas on one line, once each."""

import re

from deep_research.evidence.reading.content import lowered
from deep_research.evidence.reading.html_tree import Element, classes, set_text

# Each holds a formula twice: drawn, and as MathML for screen readers.
WRAPPERS = {"katex", "mwe-math-element", "MathJax", "MathJax_CHTML", "MathJax_SVG"}
PICTURES = {"math", "tex", "latex", "equation", "mwe-math-fallback-image-inline"}
UNSEEN = ("annotation", "annotation-xml", "mphantom")
INVISIBLE_OPERATORS = str.maketrans({"\u2061": " ", "\u2062": " ", "\u2063": ",", "\u2064": "+"})
ATOM = re.compile(r"[-−]?(?:[\d.]+|[^\W\d_]+)|\W|\([^()]*\)")


def write_formulas(root: Element) -> None:
    for script in root.xpath("//script[starts-with(@type, 'math/tex')]"):
        for drawn in list(script.itersiblings(preceding=True))[:2]:
            if not drawn.get("class", "").count("MathJax") or (drawn.tail or "").strip():
                break
            set_text(drawn, "")
        set_text(script, script.text or "")
    for formula in list(root.iter("math", "m:math", "mml:math")):
        near = list(formula.iterancestors())[:3]
        wrappers = (x for x in near if x.tag == "mjx-container" or classes(x) & WRAPPERS)
        set_text(next(wrappers, formula), _linear(formula) or formula.get("alttext", ""))
    for picture in root.xpath("//img[@alt and @class]"):
        if classes(picture) & PICTURES:
            set_text(picture, picture.get("alt"))


def _linear(formula: Element) -> str:
    written: dict[Element, str] = {}
    for element in reversed(list(formula.iter())):  # Children first, without recursion.
        written[element] = _written(element, [written.pop(child) for child in element])
    return written[formula].translate(INVISIBLE_OPERATORS).strip()


def _written(element: Element, parts: list[str]) -> str:
    match element.tag.rpartition(":")[2], parts:
        case name, _ if name in UNSEEN:
            return ""
        case "mspace", _:
            return " " + _joined(parts)
        case "mfrac", [above, below] if re.fullmatch(r"0[a-z]*", element.get("linethickness", "")):
            return f"{above}; {below}"
        case "mfrac", [above, below]:
            quotient = f"{_grouped(above)}/{_grouped(below)}"
            return quotient if _stands_apart(element) else f"({quotient})"
        case "msup" | "mover", [base, power]:
            return f"{_base(base)}^{_grouped(power)}"
        case "msub" | "munder", [base, index]:
            return base + (lowered(index, base) if index.isdigit() else f"_{_grouped(index)}")
        case "msubsup" | "munderover", [base, index, power]:
            return f"{base}_{_grouped(index)}^{_grouped(power)}"
        case "msqrt", _:
            return f"√{_grouped(_joined(parts))}"
        case "mroot", [base, degree]:
            return f"{_grouped(base)}^(1/{_grouped(degree)})"
        case "mfenced", _:
            return f"{element.get('open', '(')}{', '.join(parts)}{element.get('close', ')')}"
        case "mtable", _:
            return "; ".join(parts)
        case "mtr" | "mmultiscripts", _:
            return " ".join(parts)
    text = element.text or ""
    return _joined([text if element.tag == "mtext" else text.strip(), *parts])


def _joined(parts: list[str]) -> str:
    """Join the parts, with a space where a figure, a power or an index would run into the next."""
    text = last = ""
    for part in filter(None, parts):
        scripted = last[-1:].isalnum() and re.search(r"[\^_√/]|\D\d+$", last[-20:])
        text += f" {part}" if scripted and part[0].isalnum() else part
        last = part
    return text


def _stands_apart(fraction: Element) -> bool:
    """Tell whether a fraction can do without brackets.

    Beside a factor it can't: 2 and 1/2 are not 21/2.
    """
    while len(parent := fraction.getparent()) == 1 and not parent.tag.endswith("math"):
        fraction = parent
    beside = (x for x in (fraction.getprevious(), fraction.getnext()) if x is not None)
    return all(
        x.tag in UNSEEN or x.text_content().strip() in tuple("=≈<>≤≥+-−,.()") for x in beside
    )


def _base(text: str) -> str:
    # TeX's `10^6` and `(a+b)^2` may raise only the last digit or bracket.
    return text if text.isalnum() or len(text) < 2 else _grouped(text)


def _grouped(text: str) -> str:
    return text if ATOM.fullmatch(text := text.strip()) else f"({text})"
