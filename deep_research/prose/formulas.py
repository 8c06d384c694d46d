"""Tells where a LaTeX formula stands in Markdown, and where a dollar sign only starts a price."""

import re
from typing import NamedTuple

from deep_research.evidence.text import WIDE

# A formula never holds a code span or one of our citation marks.
_PIECE = r"(?:\\[^⟦]|[^\\$`⟦])"
_DOUBLE = re.compile(rf"\$\$((?:{_PIECE}|\$(?!\$)){{1,2000}}?)\$\$")
# Prices and shell variables have a digit or a name right after their second dollar sign.
_SINGLE = re.compile(rf"\$({_PIECE}{{1,1000}})\$(?![\dA-Z{{])")
_PARENTHESES = re.compile(r"\\\(((?:\\[^(⟦]|[^\\`⟦]){1,2000}?)\\\)")
_BRACKETS = re.compile(r"\\\[((?:\\[^⟦]|[^\\`⟦]){1,2000}?)\\\]")
_ENVIRONMENT = re.compile(r"(\\begin\{([a-z]+\*?)\}[^`⟦]{1,2000}?\\end\{\2\})")
_COMMAND = re.compile(r"\\[A-Za-z]")
_NOTATION = re.compile(r"\\[A-Za-z]|[\^_=]")
_WORD = re.compile(rf"[A-Za-z]{{3}}|[A-Z]{{2}}$|{WIDE.pattern}")


class FoundFormula(NamedTuple):
    latex: str
    display: bool
    end: int


def formula_at(text: str, start: int, *, stored: bool = False) -> FoundFormula | None:
    """Return the formula that opens at `start`, if one does.

    In `stored` text, `\\[` is an escaped bracket, and an environment has dollar signs around it.
    """
    display = True
    if text.startswith("$$", start):
        found = _DOUBLE.match(text, start)
        if found and not any(map(str.isalnum, found[1])):  # This is a price range, "$$ - $$".
            return None
    elif text.startswith("$", start):
        found, display = _SINGLE.match(text, start), False
        if found and not _is_mathematics(found[1], text[start - 1 : start]):
            return None
    elif text.startswith("\\(", start):
        found, display = _PARENTHESES.match(text, start), False
    elif stored:
        return None
    elif found := _BRACKETS.match(text, start):
        if not _NOTATION.search(found[1]):
            return None
    else:
        found = _ENVIRONMENT.match(text, start)
    if not found:
        return None
    # The backslash of a last `\ `, left without its space, would escape the closing dollar sign.
    pieces = re.findall(r"\\.|.", re.sub(r"\s+", " ", found[1]))
    while pieces and pieces[-1] in (" ", "\\ "):
        pieces.pop()
    # The check of figures would read `1{,}200` as two numbers.
    latex = re.sub(r"(?<=\d)\{,\}(?=\d{3})", ",", "".join(pieces).lstrip())
    return FoundFormula(latex, display, found.end()) if latex else None


def _is_mathematics(inside: str, before: str) -> bool:
    """Tell a formula from the words between two prices, such as "5 a month, or 50" or "5/US"."""
    has_command = bool(_COMMAND.search(inside))
    if before.isascii() and before.isalnum() and inside[0] not in "_^\\":  # "US$5", but "CO$_2$"
        return False
    if inside != inside.strip():
        is_padded = inside[0].isspace() and inside[-1].isspace()
        is_equation = re.match(r"\s*[A-Za-z].*[\^_=]", inside) and not _WORD.search(inside)
        return is_padded and (has_command or bool(is_equation))
    if has_command or re.search(r"[\^_]\{", inside):
        return True
    if "。" in inside or re.search(r"(?<!\^)[-+/=_,;:(~–]$", inside):
        return False
    if not _WORD.search(inside):
        return any(map(str.isalnum, inside))
    return bool(_NOTATION.search(inside)) and not inside[0].isdigit()
