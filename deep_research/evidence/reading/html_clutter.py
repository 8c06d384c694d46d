"""Leaves out what stands inside an article and is no part of it, such as a teaser or a share bar."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from deep_research.evidence.reading.html_blocks import PlacedBlock
from deep_research.evidence.reading.html_tree import Element

# These are the class names that publishing systems give such boxes.
ASIDE = re.compile(
    r"(?:^|[\s_-])(?:share|sharing|sharedaddy|related|promo|newsletter|subscribe|comments|pagination"
    r"|side-bar|tags|copyright|credits?|author-?(?:bio|info|box))(?:$|[\s_-])",
    re.I,
)
LARGEST_ASIDE = 0.2
"""A box with a larger share of the article's text is a part of it, whatever its name."""
CUT_SHORT = re.compile(r"(?:…|\.\.\.)[^.!?。]{0,60}\Z")
FEWEST_TEASERS = 3
STATEMENT = re.compile(r"\d|[.。]\Z")
"""A heading with a figure or a full stop says something by itself."""


def without_clutter(placed: Sequence[PlacedBlock], kept: set[int]) -> set[int]:
    """Return those of the kept blocks, given by their places, that are the article's own."""
    kept = kept - _in_asides(placed, kept) - _teasers(placed, kept)
    # A heading goes with what it heads. The last is judged first, since one may head another.
    following = None
    for n in sorted(kept, reverse=True):
        block = placed[n].block
        is_bare = n + 1 < len(placed) and n + 1 not in kept
        ends_part = following is None or 0 < following.level <= block.level
        if block.level > 1 and is_bare and ends_part and not STATEMENT.search(block.text):
            kept.remove(n)
        else:
            following = block
    return kept


def _in_asides(placed: Sequence[PlacedBlock], kept: set[int]) -> set[int]:
    held: dict[Element, list[int]] = defaultdict(list)
    for n in kept:
        for element in (placed[n].element, *placed[n].element.iterancestors()):
            held[element].append(n)
    lengths = {n: len(placed[n].block.written()) for n in kept}
    most = LARGEST_ASIDE * sum(lengths.values())
    return {
        n
        for element, inside in held.items()
        if ASIDE.search(element.get("class", "")) and sum(map(lengths.__getitem__, inside)) < most
        for n in inside
        # A share may be one of a company's, and credit a bank's.
        if placed[n].block.kind not in ("table", "code") and not _is_figure(placed[n].block.text)
    }


def _is_figure(text: str) -> bool:
    return bool(re.search(r"\d[.,]\d|\d ?%|[$€£¥] ?\d", text))


def _teasers(placed: Sequence[PlacedBlock], kept: set[int]) -> set[int]:
    """Return the items of lists that give the openings of other pages, each with its link."""
    lists = {
        n: next(placed[n].element.iterancestors("ul", "ol"), None)
        for n in kept
        if placed[n].block.kind == "item"
    }
    cut = [n for n in lists if placed[n].block.links and CUT_SHORT.search(placed[n].block.text)]
    items, teasers = Counter(lists.values()), Counter(lists[n] for n in cut)
    return {n for n in cut if teasers[lists[n]] >= max(FEWEST_TEASERS, items[lists[n]] / 2)}
