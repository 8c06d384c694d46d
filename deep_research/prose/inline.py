"""Reads one line of Markdown into atoms."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from deep_research.evidence.reading.content import raised
from deep_research.evidence.text import clean
from deep_research.prose.atoms import Atom, characters, close_up, flatten, substitute, trim
from deep_research.prose.citations import URL, ascii_start
from deep_research.prose.commonmark import parser
from deep_research.prose.escaping import ordinary_brackets
from deep_research.prose.formulas import formula_at

Link = Callable[[list[Atom], Token, int], list[Atom]]
"""Such a function makes the atoms of a link or an image from its words, token and emphasis."""
# Raised digits alone may be a citation, which only a writer's reply can tell.
_TAG = re.compile(r"<br ?/?>|<(sub|sup(?!>[\d\[\], ]*<))>([^<>]{1,40})</su[bp]>", re.IGNORECASE)
_LOWERED = str.maketrans("0123456789+-", "₀₁₂₃₄₅₆₇₈₉₊₋")


def with_powers(atoms: list[Atom]) -> list[Atom]:
    """Turn `<sup>` digits into powers. Use this on text whose citations are in brackets."""

    def power(found: re.Match[str]) -> list[Atom]:
        digits = raised(found[1], found.string[: found.start()])
        return characters(digits, atoms[found.start()].stars)

    return substitute(atoms, r"(?i)<sup>(\d+)</sup>", power)


class InlineReader:
    """Reads inline Markdown. `stored` text has fewer ways to write a formula."""

    def __init__(self, link: Link, env: dict[str, Any], stored: bool) -> None:
        self._link, self._env = link, env
        self._parser = parser().disable("text_join")
        self._parser.inline.ruler.before("escape", "address", _bare_address)
        self._parser.inline.ruler.before("escape", "tag", _tag)
        self._parser.inline.ruler.before("escape", "formula", partial(_formula, stored=stored))

    def read(self, markdown: str) -> list[Atom]:
        tokens = self._parser.parseInline(markdown, self._env)[0].children or []
        return trim(close_up(self._atoms(tokens)))

    def _atoms(self, tokens: Sequence[Token]) -> list[Atom]:
        atoms: list[Atom] = []
        depth = {"em": 0, "strong": 0}
        links: list[tuple[Token, int]] = []
        for token in tokens:
            stars = (1 if depth["em"] else 0) + (2 if depth["strong"] else 0)
            # Entities are decoded by now, and can spell anything.
            content = ordinary_brackets(clean(token.content))
            if token.tag in depth:
                depth[token.tag] += token.nesting
            elif token.type == "line_break":
                atoms.append(Atom(" ", stars, "break"))
            elif token.tag == "br":
                atoms.append(Atom("\n", stars))
            elif token.type == "link_open":
                links.append((token, len(atoms)))
            elif token.type == "link_close":
                link, start = links.pop()
                atoms[start:] = self._link(atoms[start:], link, stars)
            elif token.type == "image":
                atoms += self._link(self._atoms(token.children or []), token, stars)
            elif token.type == "code_inline" and content.strip():
                atoms.append(Atom(content.strip(), stars, "code"))
            elif token.type == "formula":
                atoms.append(Atom(content, stars, "display" if token.block else "formula"))
            elif token.markup in ("\\[", "\\]"):
                atoms.append(Atom(content, stars, escaped=True))
            else:
                text = token.content if token.type == "text" else content
                atoms += characters(re.sub(r"\s", " ", text), stars)
        return atoms


def with_address(label: list[Atom], link: Token, stars: int) -> list[Atom]:
    """Write a link or an image as its words, followed by its address and title in parentheses."""
    address, title = (
        " ".join(ordinary_brackets(clean(str(value or ""))).split())
        for value in (link.attrGet("href") or link.attrGet("src"), link.attrGet("title"))
    )
    aside = [Atom(address, stars, "code")] if address else []
    if link.markup == "autolink":
        return aside
    if flatten(label).isdecimal():
        label = [Atom("[", stars), *label, Atom("]", stars)]
    aside = trim([*aside, *characters(f" {title}", stars)])
    return [*label, *characters(" (", stars), *aside, Atom(")", stars)] if aside else label


def _bare_address(state: StateInline, silent: bool) -> bool:
    """Parse an address as code, so that nothing in it is emphasis and no renderer links it."""
    scheme = re.search(r"(?:https?|ftp|file)\Z", state.pending[-5:])
    found = scheme and URL.match(state.src, state.pos - len(scheme[0]), state.posMax)
    if silent or not scheme or not found:
        return False
    address = ascii_start(found[0])
    state.pending = state.pending.removesuffix(scheme[0])
    state.push("code_inline", "code", 0).content = address
    state.pos = found.start() + len(address)
    return True


def _formula(state: StateInline, silent: bool, *, stored: bool) -> bool:
    """Parse LaTeX, in which every backslash, star and underscore stays."""
    found = formula_at(state.src, state.pos, stored=stored)
    if not found or found.end > state.posMax:
        return False
    if not silent:
        token = state.push("formula", "math", 0)
        token.content, token.block = found.latex, found.display
    state.pos = found.end
    return True


def _tag(state: StateInline, silent: bool) -> bool:
    """Parse `<br>`, `<sub>` and `<sup>`, which say something that Markdown can't."""
    if not (found := _TAG.match(state.src, state.pos, state.posMax)):
        return False
    if silent:
        pass
    elif not found[1]:
        state.push("line_break", "", 0)
    elif found[1].lower() == "sup":
        state.pending += raised(found[2], state.src[: state.pos][-1:])
    elif "." in found[2]:  # Unicode has no lowered point for a name such as PM2.5.
        state.pending += found[2]
    else:
        lowered = found[2].translate(_LOWERED)
        state.pending += f"_{found[2]}" if any(map(str.isalpha, lowered)) else lowered
    state.pos = found.end()
    return True
