"""Writes an Office equation on one line, with brackets wherever its layout did the grouping."""

import re
from collections.abc import Iterable
from xml.etree.ElementTree import Element

from deep_research.evidence.reading.office.package import child, is_on, value
from deep_research.evidence.reading.office.symbol_fonts import drawn

_BRACKETED = re.compile(r"\([^()]*\)")
_ATOM = re.compile(rf"\d+(?:\.\d+)?|\S|{_BRACKETED.pattern}")
_COMPOUND = ("f", "sSup", "sSub", "sSubSup", "sPre", "rad", "nary", "func", "limLow", "limUpp")


def equation(element: Element) -> str:
    """Return an equation, or any part of one, as a line of text."""
    parts = [("", ""), *((e.tag, text) for e in element if (text := _written(e))), ("", "")]
    written = ""
    for (previous, left), (tag, text), (_, right) in zip(parts, parts[1:], parts[2:], strict=False):
        # Otherwise two and a half would be 21/2, and x squared times y would be x^2y.
        if tag == "f" and (_touch(left, text) or _touch(text, right)):
            text = f"({text})"
        digits = tag in _COMPOUND and left[-1:].isdigit() and text[0].isdigit()
        if _touch(left, text) and (previous in _COMPOUND or tag in ("f", "func") or digits):
            written += " "
        written += text
    return written


def _touch(left: str, right: str) -> bool:
    return bool(re.match(r"[\w)]", left[-1:]) and re.match(r"[\w(√∑∏∫]", right))


def _written(e: Element) -> str:
    def part(name: str) -> str:
        return equation(child(e, name)).strip()

    def scripts() -> str:
        return _script("_", part("sub")) + _script("^", part("sup"))

    match e.tag:
        case "r":
            gone = any(is_on(child(e, f"rPr/{name}")) for name in ("strike", "dstrike", "vanish"))
            return "" if gone else drawn("".join(t.text or "" for t in e.iter("t")), "")
        case "f" if value(e, "fPr/type") == "noBar":
            return f"{part('num')}; {part('den')}"
        case "f":
            return f"{_grouped(part('num'))}/{_grouped(part('den'))}"
        case "sSup" | "sSub" | "sSubSup":
            # A script stands by the last thing in its base: 3×10 with a 6 is not (3×10)^6.
            stacked = any(inner.tag in _COMPOUND for inner in child(e, "e"))
            return (_grouped(part("e")) if stacked else part("e")) + scripts()
        case "sPre":
            return f"({scripts()}){part('e')}"
        case "rad":
            degree, base = part("deg"), _grouped(part("e"))
            return f"{base}^(1/{_grouped(degree)})" if degree else f"√{base}"
        case "nary":
            return f"{value(e, 'naryPr/chr', '∫')}{scripts()} {part('e')}"
        case "d":
            inside = _each(e.findall("e"), value(e, "dPr/sepChr", "|"))
            return value(e, "dPr/begChr", "(") + inside + value(e, "dPr/endChr", ")")
        case "func":
            argument = part("e")
            return part("fName") + (argument if _BRACKETED.fullmatch(argument) else f"({argument})")
        case "limLow" | "limUpp":
            return part("e") + _script("_" if e.tag == "limLow" else "^", part("lim"))
        case "acc":
            return _grouped(part("e")) + value(e, "accPr/chr", "\u0302")
        case "bar":
            return _grouped(part("e")) + ("\u0305" if value(e, "barPr/pos") == "top" else "\u0332")
        case "m" if e.find("mr") is not None:
            return "; ".join(_each(row.findall("e"), ", ") for row in e.findall("mr"))
        case "eqArr":
            return _each(e.findall("e"), "; ").replace("&", "")
        case "oMathPara":
            return _each(e.findall("oMath"), "; ")
        case "del" | "moveFrom":
            return ""
    return equation(e)


def _each(elements: Iterable[Element], between: str) -> str:
    return between.join(map(equation, elements))


def _script(sign: str, text: str) -> str:
    return text and sign + _grouped(text)


def _grouped(text: str) -> str:
    return text if not text or _ATOM.fullmatch(text) else f"({text})"
