"""The citation marks in a section's stored Markdown. Saved reports depend on this format.

`⟦3:1003,1005⟧` stands where claim 3 (an index into `Section.claims`) cites passages 1003 and 1005.
`⟦3:!⟧` ends the sentence of claim 3. It may be left out: a claim is then found by its citations, or
by its words if it has none. No other text has these brackets.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

MARK = re.compile(r"( ?)⟦(\d+):(!|\d+(?:,\d+)*)⟧")


@dataclass(frozen=True)
class Mark:
    claim: int
    passage_ids: tuple[int, ...] = ()
    """This is empty in the mark that ends a claim."""

    def __str__(self) -> str:
        return f"⟦{self.claim}:{','.join(map(str, self.passage_ids)) or '!'}⟧"


def find_marks(text: str) -> list[Mark]:
    return [_read(found) for found in MARK.finditer(text)]


def replace_marks(text: str, show: Callable[[Mark], str]) -> str:
    """Replace each mark with what `show` returns. If that is empty, drop the space before it."""

    def replace(found: re.Match[str]) -> str:
        shown = show(_read(found))
        if not shown:
            return ""
        following = text[found.end() : found.end() + 1]
        # `[1](x)` would be a link, and `[1]: x` at the start of a block would define one.
        if shown.endswith("]") and (following == "(" or (following == ":" and leads(found))):
            shown += "\\"
        return found[1] + shown

    def leads(found: re.Match[str]) -> bool:
        before = text[text.rfind("\n", 0, found.start()) + 1 : found.start()]
        return not any(map(str.isalpha, before))

    return MARK.sub(replace, text)


def brackets(numbers: Iterable[int]) -> str:
    """Write numbers as `[1][2]`, leaving out repeats."""
    return "".join(f"[{number}]" for number in dict.fromkeys(numbers))


def _read(found: re.Match[str]) -> Mark:
    return Mark(int(found[2]), () if found[3] == "!" else tuple(map(int, found[3].split(","))))
