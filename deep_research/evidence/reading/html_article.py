"""Tells a page's own text from the menus, teasers and notices around it.

Trafilatura says where the article is. The blocks are ours, since its copy loses merged cells,
numbering, terms and some tables.
"""

import re
import warnings
from collections import Counter
from collections.abc import Sequence

from deep_research.evidence.reading.html_blocks import PlacedBlock
from deep_research.evidence.reading.html_clutter import without_clutter
from deep_research.evidence.reading.html_tree import Element, size, squeezed
from deep_research.evidence.text import count_tokens

# Beyond this many elements trafilatura takes many seconds, and the page is a manual or a listing.
MAX_ELEMENTS = 12_000
TELLING = 20
"""This many characters are unlikely to recur by chance."""
NEAR = 3
PROSE_TOKENS = 25
"""A block this long is a sentence or more, and not a label or a credit."""
LONGEST_HEAD = 12
"""Up to this many blocks stand between a headline and the text."""
LONGEST_PAGER = 300
PAGE_TURNS = ".//a[@rel='prev' or @rel='next' or @accesskey='p' or @accesskey='n']"
FURNITURE = re.compile(
    r"(?:^|[\s_-])(?:toc|nav|navbar|navbox|navigation|navheader|navfooter|(?:main|sub)?menu"
    r"|breadcrumbs?|sidebar|sphinxsidebar|footer|tagline)(?:$|[\s_-])",
    re.I,
)


def find_furniture(root: Element) -> set[Element]:
    """Return the elements that are in menus, tables of contents and other lists of links."""
    whole, found = size(root), set[Element]()
    for element in root.xpath(
        "//body//*[@class or @id or @role or self::footer or self::nav or self::noscript"
        " or self::ul or self::ol or self::dl]"
    ):
        if element not in found and _is_furniture(element, whole):
            found.update(element.iter())
    for link in root.xpath(PAGE_TURNS):
        for around in link.xpath("(ancestor::table | ancestor::p | ancestor::div)[last()]"):
            if around not in found and _is_pager(around):
                found.update(around.iter())
    return found


def _is_pager(element: Element) -> bool:
    """Tell whether the element is a bar that leads to the previous or next page."""
    is_bar = len(element.findall(".//a")) > 1 and not element.xpath(".//p | .//h1 | .//h2")
    return is_bar and size(element) < LONGEST_PAGER and bool(element.xpath(PAGE_TURNS))


def _is_furniture(element: Element, whole: int) -> bool:
    if element.tag in ("nav", "noscript"):
        return True
    names = f"{element.get('class', '')} {element.get('role', '')}"
    # The ids of sections and headings are made from their words, so only a whole id counts.
    if (
        FURNITURE.search(names)
        or FURNITURE.fullmatch(element.get("id", ""))
        or element.tag == "footer"
    ):
        # A wrapper may be named after the sidebar that it makes room for.
        return size(element) < whole / 2 or _is_links(element)
    return element.tag in ("ul", "ol", "dl") and _is_links(element)


def _is_links(element: Element, path: str = ".//a[@href and not(contains(@href, '://'))]") -> bool:
    """Tell whether the element is mostly links.

    By default only links within the site count, because a list of other sites is a reading list.
    """
    links = element.xpath(path)
    return len(links) >= 3 and sum(map(size, links)) > 0.8 * size(element)


def find_article(
    root: Element, placed: Sequence[PlacedBlock], furniture: set[Element], description: str
) -> list[PlacedBlock]:
    """Return the blocks that belong to the page's article, or none if it has no article."""
    pieces = _extracted(root) if root.xpath("count(//*)") <= MAX_ELEMENTS else []
    whole, known = "".join(pieces), set(pieces)
    texts = [squeezed(_own_text(each)) for each in placed]
    sure = [n for n, text in enumerate(texts) if len(text) >= TELLING and _occurs(text, whole)]
    sure = _without_echoes(sure, texts, placed, furniture)
    if not sure:
        return []
    first, last, kept = sure[0], sure[-1], set(sure)
    inside = set(_common_ancestor(placed[first].element, placed[last].element).iter())
    shown = sum(
        len(text) for x, text in zip(placed, texts, strict=True) if x.element not in furniture
    )
    # In a page that is nearly all article, what trafilatura passes over is seldom clutter.
    manual = len(whole) > 0.85 * shown
    for n in reversed(range(len(placed))):
        each, text, between = placed[n], texts[n], first < n < last
        if each.element in furniture or not text:
            continue
        near = each.element in inside or first - NEAR <= n <= last + NEAR
        if (near and text in known) or (between and len(text) < TELLING and text in whole):
            kept.add(n)
        introduces = n + 1 in kept and _introduces(each, placed[n + 1])
        if each.element in inside and (introduces or _is_structured(each, between)):
            kept.add(n)
        if manual and n < last and (between or each.block.kind == "heading") and not _is_link(each):
            kept.add(n)
    start = squeezed(description)[:TELLING]
    if len(start) == TELLING and start not in whole:
        # The summary above the article, known by the description that repeats it.
        kept.update([n for n, text in enumerate(texts) if text.startswith(start)][:1])
    passed_over = {*_summary(placed, sure), *_like_the_text(placed, sure)}
    passed_over |= {n for n, x in enumerate(placed) if x.element in inside and _is_caption(x)}
    kept |= {n for n in passed_over if placed[n].element not in furniture and _is_prose(placed[n])}
    return [placed[n] for n in sorted(without_clutter(placed, kept))]


def _summary(placed: Sequence[PlacedBlock], sure: list[int]) -> list[int]:
    """Return the first prose under the headline, which many sites set apart from the text."""
    start = next((n for n in sure if placed[n].block.kind != "heading"), 0)
    above = range(max(start - LONGEST_HEAD, 0), start)
    headline = max((n for n in above if placed[n].block.level == 1), default=start)
    return [n for n in range(headline + 1, start) if _is_prose(placed[n])][:1]


def _like_the_text(placed: Sequence[PlacedBlock], sure: list[int]) -> list[int]:
    """Return the paragraphs that are marked up as most of the article's are.

    Of an article that is cut into several boxes, trafilatura may keep only one.
    """
    lengths: Counter[tuple[str, ...]] = Counter()
    for n in sure:
        lengths[_markup(placed[n].element)] += len(placed[n].block.text)
    [(usual, _)] = lengths.most_common(1)
    if usual[0] != "p" or not any(usual[1:3]):
        return []
    return [n for n, each in enumerate(placed) if _markup(each.element) == usual]


def _markup(element: Element) -> tuple[str, ...]:
    """Return the element's tag, and the classes of it and of the boxes around it."""
    return element.tag, *(x.get("class", "") for x in (element, *element.iterancestors()))


def _is_caption(placed: PlacedBlock) -> bool:
    return "figcaption" in (x.tag for x in (placed.element, *placed.element.iterancestors()))


def _is_prose(placed: PlacedBlock) -> bool:
    in_link = next(placed.element.iterancestors("a"), None) is not None
    return count_tokens(placed.block.text) >= PROSE_TOKENS and not in_link and not _is_link(placed)


def _own_text(placed: PlacedBlock) -> str:
    """Return the block's text as the page has it, without a list's number or filled-in cells."""
    if placed.block.kind == "table":
        return str(placed.element.text_content())
    if placed.block.kind == "item":
        return re.sub(r"^\w{1,7}\. ", "", placed.block.text)
    return placed.block.text


def _occurs(text: str, whole: str) -> bool:
    """Tell whether most of the text is in `whole`.

    Trafilatura may have dropped a link or a date from its middle.
    """
    starts = {round((len(text) - TELLING) * n / 4) for n in range(5)}
    return 2 * sum(text[start : start + TELLING] in whole for start in starts) > len(starts)


def _without_echoes(
    found: list[int], texts: list[str], placed: Sequence[PlacedBlock], furniture: set[Element]
) -> list[int]:
    """Leave out the menus and teasers that only repeat words of the article."""
    proper = "\n".join(texts[n] for n in found if placed[n].element not in furniture)
    return [
        n
        for n in found
        if placed[n].element not in furniture
        or not (texts[n] in proper or _is_link(placed[n]) or _is_pager(placed[n].element))
    ]


def _common_ancestor(first: Element, last: Element) -> Element:
    """Return the nearest element that holds both, or the <article> around that if there is one."""
    above = set(first.iterancestors())
    common = next((x for x in last.iterancestors() if x in above), last)
    return common if common.tag == "article" else next(common.iterancestors("article"), common)


def _is_structured(placed: PlacedBlock, between: bool) -> bool:
    block = placed.block
    if block.kind == "table":
        return len(block.rows) > 1 and not _is_links(placed.element, ".//a[@href]")
    listed = block.kind == "item" and not placed.element.xpath(".//a[@href]")
    return block.kind == "code" or (between and (listed or bool(block.term)))


def _is_link(placed: PlacedBlock) -> bool:
    return bool(sum(map(size, placed.element.xpath(".//a[@href]"))) > 0.8 * size(placed.element))


def _introduces(placed: PlacedBlock, following: PlacedBlock) -> bool:
    """Tell whether the block introduces the next: as a heading, or as a table's name or unit."""
    return placed.block.kind == "heading" or following.block.kind == "table"


def _extracted(root: Element) -> list[str]:
    """Return the pieces of text that trafilatura keeps, without spaces.

    It works on a copy of the tree.
    """
    # The import makes urllib3 warn of a package that only trafilatura's downloader would use.
    warnings.filterwarnings("ignore", "SOCKS support in urllib3")
    import trafilatura
    from lxml import etree

    etree.strip_attributes(root, "colspan", "rowspan")  # It would fill them in, without a bound.
    try:
        found = trafilatura.bare_extraction(root, include_comments=False)
    except RecursionError:
        return []
    if found is None or isinstance(found, dict):
        return []
    return [squeezed(text) for text in found.body.itertext()]
