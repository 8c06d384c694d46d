"""Matches a search with a report's title and topic, as loosely as people type."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache
from itertools import pairwise

from deep_research.evidence.text import HAN, clean

_CHINESE = re.compile(f"[{HAN}]")
_WORD = re.compile(rf"[{HAN}]+|[^\s{HAN}]+")
_ACCENT = re.compile("[\u0300-\u036f]")
_CHINESE_PUNCTUATION = re.compile("[，、。；：？！]")


def matcher(query: str) -> Callable[[str, str], bool] | None:
    """Return a test of a report's id and its text, or None if the query has no words.

    Every word must be found. Case, accents, width and the Chinese script make no difference.
    """
    typed = _CHINESE_PUNCTUATION.sub(" ", clean(query)[:1000])
    has_chinese = bool(_CHINESE.search(typed))
    words = _WORD.findall(_folded(typed, has_chinese))[:20]

    def matches(report_id: str, text: str) -> bool:
        text = _folded(text, has_chinese)
        return all(word in text or word == report_id or _has_parts(text, word) for word in words)

    return matches if words else None


def _has_parts(text: str, word: str) -> bool:
    """Tell whether each character of a Chinese run is in the text beside one of its neighbours.

    Chinese is typed without spaces, so 储能成本 may be two words that the text has apart.
    """
    if not _CHINESE.match(word):
        return False
    pairs = [first + second in text for first, second in pairwise(word)]
    return all(before or after for before, after in pairwise([False, *pairs, False]))


def _folded(text: str, simplify: bool) -> str:
    text = _ACCENT.sub("", unicodedata.normalize("NFKD", text).casefold())
    return "".join(map(_simplified, text)) if simplify else text


@cache
def _simplified(character: str) -> str:
    """Convert a character alone, so that it comes out the same in the query and in the text."""
    return _converter()(character) if _CHINESE.match(character) else character


@cache
def _converter() -> Callable[[str], str]:
    from opencc import OpenCC

    convert: Callable[[str], str] = OpenCC("t2s").convert
    return convert
