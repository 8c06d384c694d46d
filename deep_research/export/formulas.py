"""Sets a LaTeX formula on one line, in characters and raised or lowered text."""

import re
from html import unescape
from typing import Literal
from xml.etree.ElementTree import Element

Script = Literal["", "sub", "sup"]
Run = tuple[str, Script]
_LATEX = re.compile(r"\\[A-Za-z]{2}|[\^_]\{")
_PATH_OR_SHELL = re.compile(r"\w:\\|(?<!\\)\$")
_SCRIPTS: dict[str, tuple[Script, ...]] = {
    "msub": ("sub",),
    "munder": ("sub",),
    "msup": ("sup",),
    "msubsup": ("sub", "sup"),
    "munderover": ("sub", "sup"),
}
_ACCENTS = {"¯": "\u0304", "―": "\u0305", "^": "\u0302", "~": "\u0303"}
_SPACED = frozenset("=<>≤≥≈≠×÷·±+−→∈")


def formula(code: str) -> list[Run]:
    """Return a formula's runs, or none if the code is not LaTeX or one line would misstate it."""
    if not _LATEX.search(code) or _PATH_OR_SHELL.search(code):
        return []
    from latex2mathml.converter import convert_to_element

    try:
        # A writer's bare percent sign is no comment.
        runs = _runs(convert_to_element(re.sub(r"(?<!\\)%", r"\\%", code)))
    except Exception:  # The library's errors have no common base.
        return []
    text = "".join(text for text, _ in runs)
    whole = sorted(filter(str.isdecimal, text)) == sorted(filter(str.isdecimal, code))
    return runs if whole and "\\" not in text else []


def _runs(node: Element, tight: bool = False) -> list[Run]:
    """Convert a MathML node to runs. Raise ValueError if it has no form on one line."""
    text = unescape(node.text or "").replace("\xa0", " ")
    match node.tag, list(node):
        case "mi" | "mn" | "mo" | "mtext", []:
            if text in _SPACED and not tight:
                return [(f" {text} ", "")]
            return [(f"{text} " if node.tag == "mi" and text[1:] else text.replace("&", ""), "")]
        case "mspace", _:
            return [("; " if node.get("linebreak") else " ", "")]
        case "mfrac", [above, below] if "linethickness" not in node.attrib:
            return [*_grouped(above, tight), ("/", ""), *_grouped(below, tight)]
        case "msqrt", [inner]:
            return [("√", ""), *_grouped(inner, tight)]
        case "mroot", [inner, index] if not tight:
            return [*_script(index, "sup"), ("√", ""), *_grouped(inner, tight)]
        case "mover", [base, accent] if mark := _ACCENTS.get(unescape(accent.text or "")):
            return [*_grouped(base, tight), (mark, "")]
        case tag, [base, *scripts] if tag in _SCRIPTS and not tight:
            placed = map(_script, scripts, _SCRIPTS[tag])
            runs = _runs(base)
            if base.find(".//mfrac") is not None or base.tag == "mfrac":
                runs = _grouped(base)
            return [*runs, *(run for script in placed for run in script)]
        case "math" | "mrow" | "mstyle", children:
            return _row(children, tight)
    raise ValueError(node.tag)


def _row(children: list[Element], tight: bool) -> list[Run]:
    runs: list[Run] = []
    for n, child in enumerate(children):
        # `1/2x` would be read as one over `2x`, and `a ÷ b/c` as `a ÷ b` over `c`.
        sides = [*children[max(n - 1, 0) : n], *children[n + 1 : n + 2]]
        touches = any(
            unescape(side.text or "") not in _SPACED - {"÷"} | {"(", ")"} for side in sides
        )
        bracket = child.tag == "mfrac" and touches
        runs += _grouped(child, tight) if bracket else _runs(child, tight)
    return runs


def _grouped(node: Element, tight: bool = False) -> list[Run]:
    """Convert a node to runs, in parentheses unless it is one term or has its own."""
    runs = _runs(node, tight)
    single = node.tag != "mfrac" and (len(node) != 1 or node[0].tag != "mfrac")
    single = single and [script for _, script in runs].count("") == 1
    fenced = len(node) > 1 and node[0].get("fence") and len(node.findall("mo[@fence]")) == 2
    return runs if single or (fenced and node[-1].get("fence")) else [("(", ""), *runs, (")", "")]


def _script(node: Element, script: Script) -> list[Run]:
    return [("".join(text for text, _ in _runs(node, tight=True)), script)]
