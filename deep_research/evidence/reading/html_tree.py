"""Parses HTML, and tells what is in an element."""

import re
from collections.abc import Iterable
from typing import Any, TypeAlias
from urllib.parse import urldefrag, urljoin

from deep_research.evidence.text import clean

Element: TypeAlias = Any  # lxml ships no types.

HEADINGS = {f"h{level}": level for level in range(1, 7)}
BLOCKS = frozenset(
    {"address", "article", "aside", "blockquote", "body", "caption", "center", "dd", "details"}
    | {"div", "dl", "dt", "fieldset", "figcaption", "figure", "footer", "form", "header", "hr"}
    | {"li", "main", "nav", "noscript", "ol", "p", "pre", "section", "summary", "table", "td"}
    | {"th", "tr", "ul", *HEADINGS}
)


def parse(markup: str) -> Element:
    """Return the root of a page, however broken or empty it is."""
    import lxml.etree
    import lxml.html

    parser = lxml.html.HTMLParser(
        encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True
    )
    # Browsers read on past a stray closing tag, and libxml2 does not.
    markup = re.sub(r"(?i)</(?:body|html)\s*>", "", clean(markup))
    try:
        return lxml.html.document_fromstring(f"{markup}<p></p>".encode(), parser)
    except lxml.etree.ParserError:  # A comment that never closes has swallowed everything.
        return parse("")


def flat_text(root: Element, gap: str = " ") -> str:
    """Return the element's text, with `gap` wherever a line or a block ends."""
    if not len(root):
        return root.text or ""
    from lxml import etree

    parts: list[str] = []
    for event, element in etree.iterwalk(root, events=("start", "end")):
        if element.tag in BLOCKS and parts and not parts[-1].endswith(gap):
            parts.append(gap)
        if event == "start":
            text = gap if element.tag == "br" else element.text
        else:
            text = element is not root and element.tail
        if text:
            parts.append(text)
    return "".join(parts)


def squeezed(text: str) -> str:
    return "".join(text.split())


def size(element: Element) -> int:
    """Count the characters of the element's text, apart from white space."""
    return len(squeezed(element.text_content()))


def classes(element: Element) -> set[str]:
    return set(element.get("class", "").split())


def set_text(element: Element, text: str) -> None:
    """Replace the element's content with plain text.

    It still ends a line or fills a cell if it did.
    """
    spans = {name: value for name in ("colspan", "rowspan") if (value := element.get(name))}
    element.clear(keep_tail=True)
    element.attrib.update({name: clean(value) for name, value in spans.items()})
    element.text = clean(text)
    if element.tag not in BLOCKS:
        element.tag = "span"


def text_before(element: Element, length: int = 1) -> str:
    """Return up to `length` characters that stand just before the element on its line."""
    text = ""
    for _ in range(10):
        if (previous := element.getprevious()) is not None:
            element = previous
            text = (element.tail or "") + text
            if len(text) < length:
                text = element.text_content() + text
        elif (element := element.getparent()) is None:
            break
        else:
            text = (element.text or "") + text
        if len(text) >= length or element.tag in BLOCKS:
            break
    return text[-length:]


def web_links(anchors: Iterable[Element], base: str) -> tuple[str, ...]:
    """Return the web addresses that the anchors lead to, other than this page's."""
    found = {}
    for anchor in anchors:
        try:
            address = urljoin(base, clean(anchor.get("href", "")).strip())
            elsewhere = urldefrag(address).url != urldefrag(base).url
        except ValueError:  # No browser could follow it either.
            continue
        if elsewhere and address.lower().startswith(("http://", "https://")):
            found[address] = True
    return tuple(found)


def whole_number(text: str | None, default: int) -> int:
    found = re.match(r"\s*(-?[0-9]{1,9})", text) if text else None
    return int(found[1]) if found else default
