"""Holds a line of Markdown as a flat list of atoms, which can be cut anywhere and written back."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from itertools import accumulate, groupby
from typing import Literal, NamedTuple

from deep_research.evidence.text import WIDE
from deep_research.prose.escaping import escape_inline, ordinary_brackets
from deep_research.prose.formulas import formula_at

CODE, CITATION = "\x01", "\x02"
"""These characters stand for atoms in `flatten`. Cleaned text never holds them."""
VERBATIM = ("code", "formula", "display")
"""Markdown reads nothing inside atoms of these kinds. `CODE` stands for each of them."""
_STAND_INS = dict.fromkeys(VERBATIM, CODE) | {
    "break": "\x03",
    "citation": CITATION,
    "mark": CITATION,
}


class Atom(NamedTuple):
    """An atom is a character, a code span, a formula, a line break, a citation or a finished mark."""

    text: str
    """In a citation, this is the space before it, if there is one."""
    stars: int = 0
    """This is 1 for italic, 2 for bold and 3 for both."""
    kind: Literal["character", "code", "formula", "display", "break", "citation", "mark"] = (
        "character"
    )
    """A `display` is a formula that is set on a line of its own."""
    ids: tuple[int, ...] = ()
    """These are the known ids that a citation names."""
    escaped: bool = False
    """This is true of a bracket after a backslash, which is therefore not part of a citation."""
    claim: int | None = None
    """In stored text, this is the index of the claim that a citation or mark belongs to."""


SPACE = Atom(" ")


def close_up(atoms: list[Atom]) -> list[Atom]:
    """Join wrapped lines with a space, or with nothing between two Chinese characters."""
    wide_break = f"(?<={WIDE.pattern})\n(?={WIDE.pattern})"
    atoms = substitute(atoms, wide_break, lambda found: [])
    return [atom._replace(text=" ") if atom.text == "\n" else atom for atom in atoms]


def characters(text: str, stars: int = 0) -> list[Atom]:
    atoms = {character: Atom(character, stars) for character in set(text)}
    return [atoms[character] for character in text]


def flatten(atoms: Sequence[Atom]) -> str:
    """Return one character for each atom, so that a match's offsets are indexes of atoms."""
    return "".join([a.text if a.kind == "character" else _STAND_INS[a.kind] for a in atoms])


def substitute(
    atoms: Sequence[Atom],
    pattern: str | re.Pattern[str],
    replace: Callable[[re.Match[str]], Sequence[Atom]],
) -> list[Atom]:
    """Replace the atoms of each match of a pattern in the flattened text, as `re.sub` would."""
    result: list[Atom] = []
    end = 0
    for found in re.finditer(pattern, flatten(atoms)):
        result += [*atoms[end : found.start()], *replace(found)]
        end = found.end()
    return [*result, *atoms[end:]]


def trim(atoms: Sequence[Atom]) -> list[Atom]:
    """Collapse runs of spaces, and remove spaces and line breaks from both ends."""
    return substitute(atoms, r"^[ \x03]+|[ \x03]+$|(?<= ) +", lambda found: [])


def plain(atoms: Sequence[Atom]) -> str:
    """Return the words alone, without emphasis, citations or marks."""
    return " ".join("".join([a.text for a in atoms if a.kind not in ("citation", "mark")]).split())


def write_atoms(atoms: Sequence[Atom]) -> str:
    """Write inline Markdown that every CommonMark renderer reads alike.

    Citations must already have been turned into marks.
    """
    writers = {"character": escape_inline, "code": _code_span, "break": _breaks}
    parts: list[str] = []
    words: list[int] = []
    formulas: dict[int, Atom] = {}
    for stars, run in groupby(_renderable_emphasis(trim(atoms)), lambda atom: atom.stars):
        parts.append("*" * stars)
        for kind, group in groupby(run, lambda atom: "escaped" if atom.escaped else atom.kind):
            if kind in ("formula", "display"):
                for atom in group:
                    formulas[len(parts)] = atom
                    parts.append(f"$${atom.text}$$" if kind == "display" else f"${atom.text}$")
                continue
            if kind == "character":
                words.append(len(parts))
            text = "".join(f"\\{atom.text}" if atom.escaped else atom.text for atom in group)
            parts.append(writers.get(kind, str)(text))
        parts.append("*" * stars)
    return _joined_unambiguously(parts, words, formulas)


def _joined_unambiguously(parts: list[str], words: list[int], formulas: dict[int, Atom]) -> str:
    """Join a line's parts so that the `formulas`, and none of the `words`, are read as formulas."""
    # A reader's copy has brackets in place of marks, and may come back edited.
    line, starts = ordinary_brackets("".join(parts)), [0, *accumulate(map(len, parts))]
    misread = False
    for n, atom in formulas.items():
        found = formula_at(line, starts[n])
        if not found or found.end != starts[n + 1]:  # Such as one that a digit follows.
            parts[n] = f"\\({atom.text}\\)"
            misread = True
    dollars = (starts[n] + sign.start() for n in words for sign in re.finditer(r"\$", parts[n]))
    if misread or any(formula_at(line, start) for start in dollars):
        for n in words:
            parts[n] = parts[n].replace("$", "\\$")
    return "".join(parts)


def fence_for(code: str, shortest: int) -> str:
    """Return a run of backticks that is longer than any in the code."""
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", code))])


def _breaks(spaces: str) -> str:
    return "<br>" * len(spaces)


def _code_span(code: str) -> str:
    fence = fence_for(code, 1)
    space = " " if "`" in code else ""
    return f"{fence}{space}{code}{space}{fence}"


def _renderable_emphasis(atoms: list[Atom]) -> list[Atom]:
    """Narrow each emphasised run until its asterisks stand where CommonMark accepts them."""
    if not any(atom.stars for atom in atoms):
        return atoms
    flat = f" {flatten(atoms)} ".replace(CODE, "`")
    result = [atom._replace(stars=0) for atom in atoms]

    def holds(inside: str, outside: str) -> bool:
        if inside in (" ", CITATION, "\x03"):
            return False
        return inside.isalnum() or outside in " `\x02" or unicodedata.category(outside)[0] == "P"

    position = 0
    for stars, run in groupby(atoms, lambda atom: atom.stars):
        start, end = position, position + len(list(run))
        position = end
        # Two runs that touch would pool their asterisks.
        if start and result[start - 1].stars:
            stars = result[start - 1].stars if stars and flat[start + 1].isalnum() else 0
        while start < end and not holds(flat[start + 1], flat[start]):
            start += 1
        while start < end and not holds(flat[end], flat[end + 1]):
            end -= 1
        result[start:end] = [atom._replace(stars=stars) for atom in atoms[start:end]]
    return result
