"""Recognises a wall: a captcha, login or error page that stands in for the page asked for.

A wall is short, and is told by how it is built, where a redirect ended, or what a search engine saw.
A model is asked about one that has more words.
"""

import re
from collections.abc import Sequence
from urllib.parse import unquote, urlsplit

from deep_research.evidence.document import Block, text_of
from deep_research.evidence.reading.html_tree import Element
from deep_research.evidence.terms import terms
from deep_research.evidence.text import count_tokens

WALL_TOKENS, GATE_TOKENS, LABEL_TOKENS, NAME_TOKENS = 200, 80, 15, 3
WORDY_WALL_TOKENS = 1200
MOSTLY = 0.6
MUCH_SCRIPT = 5000
"""A page with more characters of script than this, and hardly a sentence, is an application's shell."""
WIDGET = re.compile(r"captcha|turnstile|geetest|challenge-(?:form|stage|running|error)", re.I)
FIGURE_OR_FULL_STOP = re.compile(r"[\d。।]|(?<!\.)\.(?!\.)")
# An address that the user gave has no snippet, and a plain wall is built just like a short notice.
WALL_NAME = re.compile(
    r"^(?:(?:http|error) )*(?:40[0-9]|41[08]|429|50[0-4])\b(?:\W+[a-z]+){0,3}\W*$"
    r"|captcha|verif\w+|验证|驗證|not found|不存在|just a moment",
    re.I,
)


def has_gate(root: Element) -> bool:
    """Tell whether scripts, a password or a challenge outside the margins may hold the text back."""
    return sum(len(script.text or "") for script in root.iter("script")) > MUCH_SCRIPT or any(
        (element.get("type") == "password" or WIDGET.search(" ".join(element.attrib.values())))
        and next(element.iterancestors("header", "nav", "aside", "footer"), None) is None
        for element in root.iter("input", "form", "div", "iframe", "img")
    )


def is_wall(root: Element, blocks: Sequence[Block], title: str, gated: bool) -> bool:
    """Tell whether the page is only a captcha, a login or an error.

    `gated` comes from `has_gate`.
    """
    text = text_of(blocks)
    if count_tokens(text) > WALL_TOKENS or root.find(".//article") is not None:
        return False
    if gated and count_tokens(text) <= GATE_TOKENS and not re.search(r"\d", text):
        return True
    if _is_only_labels(blocks, title):
        return True
    headings = [block.text for block in blocks if block.kind == "heading"]
    names = (re.split(r" [-–—] |[|｜_]", title)[0], *(headings or [text])[:1])
    return any(
        WALL_NAME.search(name)
        and count_tokens(WALL_NAME.sub("", name).strip(" .…!！")) <= NAME_TOKENS
        for name in names
    )


def _is_only_labels(blocks: Sequence[Block], title: str) -> bool:
    """Tell whether the page shows its own title, and beside it no sentence, figure, list or table."""
    return any(block.text == title for block in blocks) and all(
        block.kind in ("heading", "paragraph")
        and count_tokens(block.text) <= LABEL_TOKENS
        and not FIGURE_OR_FULL_STOP.search(block.text)
        for block in blocks
    )


def lacks_its_snippet(text: str, snippet: str) -> bool:
    """Tell whether a short page is something other than what the search engine saw there."""
    size = count_tokens(text)
    if size <= max(count_tokens(snippet), GATE_TOKENS):
        least_share = 0.5
    elif size <= WALL_TOKENS:
        least_share = 0.2  # The snippet of a real page may be a description in other words.
    else:
        return False
    return _lacks(text, snippet, least_share)


def may_be_a_wordy_wall(text: str, expected: str) -> bool:
    """Tell whether only its meaning can tell the page from a wall.

    It is too long for the other tests, and nothing that was `expected` of it vouches for it.
    """
    if not WALL_TOKENS < count_tokens(text) <= WORDY_WALL_TOKENS:
        return False
    return not expected or _lacks(text, expected, MOSTLY)


def _lacks(text: str, expected: str, least_share: float) -> bool:
    promised = set(terms(expected))
    return len(promised.intersection(terms(text))) < len(promised) * least_share


def is_detour(text: str, asked: str, final: str) -> bool:
    """Tell whether a redirect ended at a short page that holds the way back to the one asked for.

    That is how logins and challenges remember where a visitor was going.
    """
    start, end = urlsplit(asked), urlsplit(final)
    if (start.hostname, start.path) == (end.hostname, end.path) or count_tokens(text) > WALL_TOKENS:
        return False
    way_back = unquote(start.path).rstrip("/") or start.netloc
    # A parameter that came along from the first address says nothing about the redirect.
    added = set(end.query.split("&")) - set(start.query.split("&"))
    return any(way_back in unquote(unquote(parameter)) for parameter in added)
