"""Finds the words of a passage that bear on a claim, and links to them in the source."""

import re
from dataclasses import dataclass
from itertools import pairwise
from urllib.parse import quote

from deep_research.core.records import Claim, SavedPassage
from deep_research.evidence.text import clean, count_tokens, one_line

# A browser matches whole words only, and its idea of a Chinese word is its own: cut at these alone.
_WORD = re.compile(r"[^\s，。；：！？、]+[\s，。；：！？、]*")
_END_TOKENS = 8


@dataclass(frozen=True)
class Quotation:
    """This is a passage in parts, each with whether it bears on the claim."""

    parts: list[tuple[str, bool]]

    @property
    def pointed(self) -> list[str]:
        return [text for text, bears in self.parts if bears]

    @property
    def text(self) -> str:
        """Return the parts that bear on the claim, or the whole passage if none does."""
        if not self.pointed:
            return "".join(text for text, _ in self.parts).strip()
        bearing = [n for n, (_, bears) in enumerate(self.parts) if bears]
        between = self.parts[bearing[0] : bearing[-1] + 1]
        return "".join(text if bears or not text.strip() else _gap(text) for text, bears in between)

    @property
    def target(self) -> str:
        """Return what a link scrolls to: the last sentence or row, since a header comes first."""
        return (self.pointed or [self.text])[-1]


def quotation_of(claim: Claim, passage: SavedPassage) -> Quotation:
    """Return what the checker pointed to, or else the claim's very words. It is never a guess."""
    text = passage.text
    spans = sorted({q[1:] for q in claim.quotes if q[0] == passage.id})
    if not spans and (letters := "".join(claim.sentence.split())):
        start = "".join(text.split()).find(letters)  # Line breaks may differ.
        if start >= 0:
            places = [place for place, character in enumerate(text) if not character.isspace()]
            spans = [(places[start], places[start + len(letters) - 1] + 1)]
    edges = [0, *(edge for span in spans for edge in span), len(text)]
    parts = ((clean(text[a:b]), bool(n % 2)) for n, (a, b) in enumerate(pairwise(edges)))
    return Quotation([part for part in parts if part[0]])


def _gap(left_out: str) -> str:
    if "\n" in left_out and not any(map(str.isalnum, left_out)):  # It is a header's rule.
        return "\n"
    return "\n…\n" if "\n" in left_out else " … "


def link_to_text(link: str, text: str) -> str:
    """Return an address at which a browser scrolls to the text and highlights it, if it is there."""
    # No term of a text fragment can span two cells or blocks, or a list's marker.
    blocks = [re.sub(r"^(?:[-*•]|\d+[.)]|#+) ", "", one_line(b)) for b in re.split(r"[|\n]", text)]
    blocks = [block for block in blocks if any(map(str.isalnum, block))]
    if not link or not blocks:
        return link
    if "|" in text:
        blocks = [max(blocks, key=len)]
    first, last = _WORD.findall(blocks[0]), _WORD.findall(blocks[-1])
    start, end = _enough(first), _enough(last[::-1])
    if len(blocks) == 1 and start + end >= len(first):
        terms = blocks
    else:
        terms = ["".join(first[:start]), "".join(last[-end:])]
    encoded = ",".join(quote(term.strip(), safe="").replace("-", "%2D") for term in terms)
    page, _, fragment = link.partition("#")
    return f"{page}#{fragment.partition(':~:')[0]}:~:text={encoded}"


def _enough(words: list[str]) -> int:
    """Count how many of the first words make a phrase that is unlikely to recur on the page."""
    sizes = range(1, len(words))
    return next((n for n in sizes if count_tokens("".join(words[:n])) >= _END_TOKENS), len(words))
