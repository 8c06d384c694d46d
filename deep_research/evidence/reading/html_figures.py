"""Finds the pictures that stand in a page's main text."""

from collections.abc import Sequence
from contextlib import suppress
from urllib.parse import urljoin

from deep_research.core.hashing import key_of
from deep_research.evidence.document import WORDS_BESIDE, Picture
from deep_research.evidence.reading.html_blocks import PlacedBlock
from deep_research.evidence.reading.html_tree import Element

ADDRESSES = ("data-src", "data-original", "data-actualsrc", "src")
"""A page that loads its pictures late keeps their addresses in one of the first three."""
LEAST_SIDE = 150
MOST_FIGURES = 100


def figures_in(root: Element, article: Sequence[PlacedBlock], base: str) -> tuple[Picture, ...]:
    """Return the pictures that follow a paragraph of the article, inside what holds that paragraph."""
    texts = {each.element: each.block.text for each in article if each.block.kind != "heading"}
    figures: dict[str, Picture] = {}
    last: Element | None = None
    for element in root.iter():
        if texts.get(element):
            last = element
        elif element.tag == "img" and last is not None and (address := _address(element, base)):
            holder = last.getparent()
            if any(holder is ancestor for ancestor in element.iterancestors()):
                beside = texts[last][-WORDS_BESIDE:]
                figures.setdefault(address, Picture(key_of(address), None, 0, address, beside))
    return tuple(figures.values())[:MOST_FIGURES]


def _address(image: Element, base: str) -> str:
    """Return the address of a picture that may be worth reading, or else an empty string."""
    sides = [image.get(name, "").removesuffix("px") for name in ("width", "height")]
    if any(side.isdecimal() and len(side) < 4 and int(side) < LEAST_SIDE for side in sides):
        return ""
    given = next(filter(None, map(image.get, ADDRESSES)), "").strip()
    with suppress(ValueError):
        address = urljoin(base, given)
        if given and address.startswith(("http://", "https://")) and ".svg" not in address:
            return str(address)
    return ""
