"""Takes the site's name off the end of a web page's title."""

import re
from collections.abc import Iterable
from urllib.parse import urlsplit

from deep_research.core.options import MAX_TITLE
from deep_research.evidence.text import HAN, bare_letters

# Chinese sites put no spaces around a separator. In other text, `_` and `-` may be part of a word.
_SEPARATOR = re.compile(
    rf"\s*[|｜丨]\s*|\s+(?:[-–—·•»_]+|::)\s+|(?<=[{HAN}》”）？！])[-_—]+|[-_—]+(?=[{HAN}])"
)
_YEAR = re.compile(r"(?:19|20)\d\d")


def without_site(title: str, url: str, site_names: Iterable[str], headings: Iterable[str]) -> str:
    """Cut the title where the page's own heading ends, or else where the site's name begins.

    Anything else after a dash may be a subtitle, and stays.
    """
    if len(title) > MAX_TITLE:
        return title
    host = (urlsplit(url).hostname or "").removeprefix("www.")
    names = {bare_letters(name) for name in (*site_names, host, *host.split(".")[:-1])} - {""}
    names |= {f"the{name}" for name in names}
    own = set(map(bare_letters, headings)) - names - {""}
    cuts = [found for found in _SEPARATOR.finditer(title) if found.start()]
    if bare_letters(title) in own and not (cuts and bare_letters(title[cuts[-1].end() :]) in names):
        return title
    for cut in reversed(cuts):
        if bare_letters(title[: cut.start()]) in own and not _YEAR.search(title, cut.end()):
            return title[: cut.start()]
    for cut in reversed(cuts):
        if bare_letters(title[cut.end() :]) not in names:
            break
        title = title[: cut.start()]
    return title
