"""Turns text into the terms that ranking compares."""

import re
import threading
import unicodedata
from functools import lru_cache
from itertools import pairwise

import Stemmer

from deep_research.evidence.text import HAN

GAP = ""
"""A gap stands for punctuation among tokens, so that no pair spans it."""

# Scripts in which spaces don't mark stems off (Han, kana, Hangul, Thai) are read by character.
_UNSPACED = f"{HAN}\u3041-\u30fa\u30fc\uac00-\ud7af\u0e01-\u0e4e"
_CHARACTER = re.compile(f"[{_UNSPACED}]")
_TOKEN = re.compile(
    rf"[{_UNSPACED}]|\d+(?:\.\d+)+|[^\W_{_UNSPACED}]+(?:['’][a-z]{{1,2}}\b)?|[,;:!?。、\n]"
)

_STOP_WORDS = frozenset(
    """a about also am an and any are as at be because been being but by can could did do does
    doing for from had has have having he her here hers him his how i if in into is it its itself
    me might my of on or our shall she should so some such than that the their them then there
    these they this those to too us very was we were what when where whether which while who whom
    whose why will with would you your""".split()  # noqa: SIM905
)
_STOP_CHARACTERS = frozenset("的了是在和与與及或吗嗎呢吧啊么麼什哪谁誰怎这這那之也都就而把被")
_QUESTION_WORDS = re.compile(
    "[为為]什[么麼]|什[么麼]|怎[么麼]?[样樣]|怎[么麼]|如何|[为為]何|是否|哪[些个個里裡]|多少|[请請][问問]"
)

_stemmer = Stemmer.Stemmer("english", 0)
_stemmer_lock = threading.Lock()  # A stemmer keeps state while it works.


@lru_cache(maxsize=100_000)
def _token(word: str) -> str | None:
    if _CHARACTER.match(word):
        return word
    if not word[0].isalnum():
        return GAP
    folded = word.casefold().replace("’", "'")
    acronym = len(word) > 1 and word.isupper()  # IT, US and WHO mean something.
    if folded.partition("'")[0] in _STOP_WORDS and not acronym:
        return None
    bare = "".join(c for c in unicodedata.normalize("NFD", folded) if not "\u0300" <= c <= "\u036f")
    with _stemmer_lock:
        return str(_stemmer.stemWord(bare))


def tokens(text: str) -> list[str]:
    """Return the text's word stems, Chinese characters and gaps, without English stop words."""
    words = _TOKEN.findall(unicodedata.normalize("NFKC", text))
    return [token for token in map(_token, words) if token is not None]


@lru_cache(maxsize=4096)
def passage_tokens(text: str) -> tuple[str, ...]:
    """Return the text's tokens. They are cached, because several steps rank the same passage."""
    return tuple(tokens(text))


def query_tokens(query: str) -> list[str]:
    """Return the query's tokens, without the words that only make it a question."""
    return tokens(_QUESTION_WORDS.sub(",", query))


def is_character(token: str) -> bool:
    """Tell whether the token is one character of a script that is written without spaces."""
    return bool(_CHARACTER.match(token))


def singles(sequence: list[str]) -> list[str]:
    """Return the tokens that mean something alone."""
    return [token for token in sequence if token and token not in _STOP_CHARACTERS]


def pairs(sequence: list[str]) -> list[tuple[str, str]]:
    """Return the pairs of neighbouring tokens, which cover most Chinese words and English phrases."""
    return [(first, second) for first, second in pairwise(sequence) if first and second]


def terms(text: str) -> list[str]:
    """Return the nearest thing to the text's words: stems, and pairs of Chinese characters."""
    sequence = [GAP if token in _STOP_CHARACTERS else token for token in query_tokens(text)]
    found = []
    for before, token, after in zip([GAP, *sequence], sequence, [*sequence[1:], GAP], strict=False):
        if is_character(token) and is_character(after):
            found.append(token + after)
        elif token and not (is_character(token) and is_character(before)):
            found.append(token)
    return found
