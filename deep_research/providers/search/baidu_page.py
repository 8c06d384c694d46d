"""Reads Baidu's result pages.

The parser was checked against four saved pages from 2026, none of which has advertisements.
"""

import re
from urllib.parse import urlsplit

import lxml.etree

from deep_research.evidence.reading.html_tree import Element, parse
from deep_research.providers.interfaces import SearchResult
from deep_research.providers.search.domain_filter import host_of

CHALLENGE = re.compile(r"百度安全验证|登录百度账号|wappass\.baidu\.com|\"antiFlag\"\s*:\s*1")
REDIRECT = re.compile(r"location\.(?:replace|href)|http-equiv=.?refresh", re.IGNORECASE)
ICONS = re.compile("[\ue000-\uf8ff]")
ENCYCLOPEDIA = ("bk_polysemy", "sg_kg_entity_san")
ADVERT = (
    "descendant-or-self::*[@data-tuiguang or contains(@href, 'baidu.php?')]"
    " | .//*[self::span or self::a][normalize-space() = '广告'][not(.//em)]"
    "[not(ancestor::h3 or ancestor::*[@data-module = 'abstract'])]"
)
ABSTRACTS = (
    ".//*[@data-module = 'abstract' or contains(@class, 'c-abstract')]",
    ".//*[contains(@class, 'summary-text')]",
    ".//*[starts-with(@class, 'text_') or contains(@class, 'paragraph')]",
)


def read_results(page: str) -> list[SearchResult] | None:
    """Return the organic results, or None if this is no result page that can be understood.

    A result whose real address the page does not give keeps Baidu's link: see `is_link`.
    """
    root = parse(page)
    lxml.etree.strip_elements(root, "script", "style", with_tail=False)
    cards = root.xpath(f"//*[@id = 'content_left']//div[{_has('result')} or {_has('result-op')}]")
    if not cards:
        return [] if root.xpath(f"//div[{_has('nors')}]") else None
    organic = [
        card
        for card in cards
        if ("result" in card.classes or card.get("tpl") in ENCYCLOPEDIA) and not card.xpath(ADVERT)
    ]
    results = [result for card in organic if (result := _result(card))]
    return results if results or not organic else None


def is_challenge(page: str) -> bool:
    """Tell whether a page with no results is a captcha, a login or a scripted way to one."""
    return bool(CHALLENGE.search(page) or (len(page) < 3000 and REDIRECT.search(page)))


def is_link(url: str) -> bool:
    """Tell whether this is one of Baidu's opaque redirects."""
    return bool(host_of(url)) and bool(re.search(r"/link\?url=", url))


def is_page(url: str) -> bool:
    """Tell whether this is the real address of something to read."""
    host = host_of(url)
    if host in ("www.baidu.com", "baidu.com") and urlsplit(url).path in ("/s", "/baidu.php"):
        return False
    return bool(host) and not is_link(url) and not re.match(r"nourl\..*baidu\.com$", host)


def _result(card: Element) -> SearchResult | None:
    addresses = [card.get("mu", ""), *map(str, card.xpath(".//h3//a/@href"))]
    url = next(filter(is_page, addresses), None) or next(filter(is_link, addresses), None)
    title = _text(card, ".//h3")
    if not (url and title):
        return None
    date = _text(card, ".//*[contains(@class, 'prefix-time')]")
    abstract = next(filter(None, (_text(card, path) for path in ABSTRACTS)), "")
    return SearchResult(
        url=url,
        title=title,
        snippet=abstract.removeprefix(date).strip(),
        date=date,
        site=_text(card, f".//*[{_has('cosc-source-text')}]"),
    )


def _text(card: Element, path: str) -> str:
    found = card.xpath(path)
    return ICONS.sub("", found[0].text_content()).strip() if found else ""


def _has(name: str) -> str:
    return f"contains(concat(' ', normalize-space(@class), ' '), ' {name} ')"
