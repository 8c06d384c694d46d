"""Recognises a wall: a captcha, login or error page that stands in for the page asked for."""

import re
from collections.abc import Sequence

from deep_research.evidence.document import Block, text_of
from deep_research.evidence.reading.html_tree import Element
from deep_research.evidence.text import count_tokens

WALL_TOKENS, GATE_TOKENS, NAME_TOKENS = 200, 80, 3
WIDGET = re.compile(r"captcha|turnstile|geetest|challenge-(?:form|stage|running|error)", re.I)
# A wall without a widget is built just like a short notice. Only its name tells them apart.
WALL_NAME = re.compile(
    r"^(?:(?:http|error) )*(?:40[0-9]|41[08]|429|50[0-4])\b(?:\W+[a-z]+){0,3}\W*$"
    r"|captcha|verif\w+|验证|驗證|\b(?:log|sign) ?in\b|登录|登入"
    r"|access denied|not found|不存在|just a moment|attention required",
    re.I,
)


def has_gate(root: Element) -> bool:
    """Tell whether the page asks for a password or sets a challenge, other than in its margins."""
    return any(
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
    headings = [block.text for block in blocks if block.kind == "heading"]
    names = (re.split(r" [-–—] |[|｜_]", title)[0], *(headings or [text])[:1])
    return any(
        WALL_NAME.search(name)
        and count_tokens(WALL_NAME.sub("", name).strip(" .…!！")) <= NAME_TOKENS
        for name in names
    )
