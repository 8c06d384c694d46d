"""Puts the style sheets that a page links to into the page, so that what they hide is known."""

import re
from collections.abc import Callable
from html import escape, unescape
from pathlib import Path
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

MOST_SHEETS = 12
LARGEST_SHEET = 2 * 2**20
# The first two hold links that a browser doesn't follow.
LINK = re.compile(r"(?is)<!--.*?(?:-->|\Z)|<noscript\b.*?(?:</noscript|\Z)|(<link\s[^<>]*+>)")
ATTRIBUTE = re.compile(r"""(?<![\w-])([\w-]++)(?:\s*+=\s*+(?:"([^"]*)"|'([^']*)'|([^\s>]+)))?""")


def sheet_links(markup: str, most: int = MOST_SHEETS) -> dict[str, str]:
    """Return the `media` of each of the page's first style sheets, by its `href`."""
    found: dict[str, str] = {}
    for tag in filter(None, LINK.findall(markup)):
        said = {name.lower(): unescape("".join(value)) for name, *value in ATTRIBUTE.findall(tag)}
        kinds = said.get("rel", "").lower().split()
        is_used = "stylesheet" in kinds and "alternate" not in kinds and "disabled" not in said
        if is_used and said.get("href") and said.get("media") != "print":
            found.setdefault(said["href"].strip(), said.get("media") or "all")
    return dict(list(found.items())[:most])


def style_element(sheet: bytes, media: str) -> str:
    """Return the sheet as markup, in ASCII so that it fits a page in any encoding."""
    css = sheet.decode("utf-8-sig", "replace").replace("<", " ")
    return f'<style media="{escape(media)}">{css}</style>'.encode("ascii", "replace").decode()


def with_sheets(markup: str, load: Callable[[str], bytes], most: int = MOST_SHEETS) -> str:
    """`load` is given the `href` of each sheet, and returns no bytes if the sheet is missing."""
    sheets = ((load(href), media) for href, media in sheet_links(markup, most).items())
    return markup + "".join(style_element(sheet, media) for sheet, media in sheets if sheet)


def sheet_beside(page_url: str, href: str) -> bytes:
    """Return a sheet that was saved with a local page."""
    name = unquote(re.split("[?#]", href)[0]).replace("\\", "/")
    # On Windows, merely opening another machine's path would send it the user's name.
    if name.startswith("/") or ":" in name:
        return b""
    path = Path(url2pathname(urlsplit(page_url).path)).parent / name
    try:
        return path.read_bytes() if path.is_file() and path.stat().st_size <= LARGEST_SHEET else b""
    except (OSError, ValueError):
        return b""
