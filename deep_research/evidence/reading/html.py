"""Finds a page's main text, and what it says of its title, date, site and author."""

import json
import re

from deep_research.errors import UnreadableError
from deep_research.evidence.document import Block
from deep_research.evidence.reading.blocked_pages import has_gate, is_wall
from deep_research.evidence.reading.content import Content
from deep_research.evidence.reading.dates import labelled_date, parse_date
from deep_research.evidence.reading.html_article import find_article, find_furniture
from deep_research.evidence.reading.html_blocks import with_notes, write_tree
from deep_research.evidence.reading.html_figures import figures_in
from deep_research.evidence.reading.html_streaming import parse_streamed
from deep_research.evidence.reading.html_tree import Element, web_links
from deep_research.evidence.text import HAN, one_line
from deep_research.messages import Message

FEW_LINES = 200
DATE_NAMES = (
    "article:published_time",
    "datepublished",
    "citation_publication_date",
    "citation_date",
    "pubdate",
    "publishdate",
    "publish_date",
    "published_time",
    "og:release_date",
    "firstpublishedtime",
    "dc.date",
    "dcterms.date",
    "date",
)
CHANGE_DATE_NAMES = ("article:modified_time", "datemodified", "og:updated_time", "last-modified")
STRUCTURED_DATE = re.compile(r'"(?:datePublished|pubDate)"\s*:\s*"([^"]{8,40})"')
LABELLED_DATE = re.compile(
    r"(?:发布时间|发布日期|发表于|Published(?: on)?|Posted on)[:：\s]+(.{8,24})", re.S
)
AUTHOR_NAMES = ("citation_author", "author", "dc.creator", "dcterms.creator", "article:author")
STRUCTURED_AUTHOR = re.compile(
    r'"author"\s*:\s*\[?\s*\{[^{}]{0,300}?"name"\s*:\s*("(?:[^"\\]|\\u[0-9a-fA-F]{4}|\\["/]){1,200}")'
)


def read_html(markup: str, url: str, local: bool) -> Content:
    """Read a page whose links start from `url`.

    A local file is never taken for a login or captcha.
    """
    root = parse_streamed(markup)
    meta = _meta(root)
    title = meta.get("og:title") or meta.get("citation_title") or root.findtext(".//title") or ""
    published, author = _stated_date(root, meta, markup), _author(root, markup)
    from_the_web = not local or url.startswith("http") or _was_saved_from_the_web(root, meta)
    gated = not local and has_gate(root)
    base = next(iter(web_links(root.iter("base"), url)), url)
    written = write_tree(root, base)
    title = _without_site(one_line(title), root)
    published = published or _date_of_publication(root)
    furniture = find_furniture(root)
    placed = [each for each in written.placed if each.element not in furniture]
    if not local and not published and is_wall(root, with_notes(placed), title, gated):
        raise UnreadableError(Message("unreadable_wall"))
    if not placed and "<script" in markup and len(root.text_content()) < 500:
        raise UnreadableError(Message("unreadable_scripted"))
    # On a page of a few lines there is too little to tell an article by.
    if from_the_web and sum(len(each.block.written()) for each in written.placed) > FEW_LINES:
        description = meta.get("description") or meta.get("og:description", "")
        placed = find_article(root, written.placed, furniture, description) or placed
    blocks = with_notes(placed)
    if len(blocks) > 1 and blocks[0].text == title and blocks[0].kind == "paragraph":
        blocks[0] = Block("heading", title, 1)
    site = meta.get("og:site_name", "")
    changed = parse_date(" ".join(meta.get(name, "") for name in CHANGE_DATE_NAMES))
    date = published or changed or labelled_date(each.block for each in written.placed)
    # Fetching a local file's pictures would tell a site that someone is reading the file.
    figures = () if local else figures_in(root, placed, base)
    unread = tuple(dict.fromkeys(written.unread))
    return Content(blocks, title, date, site, author, unread=unread, figures=figures)


def _author(root: Element, markup: str) -> str:
    named: dict[str, list[str]] = {name: [] for name in AUTHOR_NAMES}
    for tag in root.iter("meta"):
        name, content = tag.get("name") or tag.get("property", ""), tag.get("content", "").strip()
        if name.lower() in named and any(map(str.isalpha, content)) and "://" not in content:
            named[name.lower()].append(content)
    if names := next(filter(None, named.values()), None):
        return "; ".join(dict.fromkeys(names))
    if found := STRUCTURED_AUTHOR.search(markup):
        return str(json.loads(found[1], strict=False))
    return str(root.xpath("string((//a[@rel='author'])[1])"))


def _meta(root: Element) -> dict[str, str]:
    found: dict[str, str] = {}
    for tag in root.iter("meta"):
        name = tag.get("property") or tag.get("name") or tag.get("itemprop")
        if name and (content := tag.get("content", "").strip()):
            found.setdefault(name.lower(), content)
    return found


def _was_saved_from_the_web(root: Element, meta: dict[str, str]) -> bool:
    """Tell whether a local file is a saved web page.

    Others are manuals and exports, which are nearly all content.
    """
    remote = root.xpath("//script[contains(@src, '//') or contains(@src, '_files/')]")
    return "og:title" in meta or len(remote) > 1


def _without_site(title: str, root: Element) -> str:
    """Return the headline alone, where the title is the headline followed by the site's name."""
    for element in root.iter("h1"):
        headline = one_line(element.text_content())
        rest = title.removeprefix(headline)
        if len(headline) * 2 >= len(rest) and re.match(r" ?[|_｜]| [-–—] |[-—]+[^\x00-\x7f]", rest):
            return headline
    found = re.match(f"(.{{5,}}?[{HAN}？！”》）])(?:_|--)[{HAN}]", title)
    return found[1] if found else title


def _stated_date(root: Element, meta: dict[str, str], markup: str) -> str:
    stated = [meta.get(name, "") for name in DATE_NAMES]
    if found := STRUCTURED_DATE.search(markup):
        stated.append(found[1])
    stated += root.xpath("//time[@pubdate or @itemprop='datePublished']/@datetime")
    if len(times := root.xpath("//article//time/@datetime")) in (1, 2):
        stated.append(times[0])
    return next(filter(None, map(parse_date, stated)), "")


def _date_of_publication(root: Element) -> str:
    found = LABELLED_DATE.search(root.text_content()[:20_000])
    return parse_date(found[1]) if found else ""
