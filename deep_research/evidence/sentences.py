"""Finds where sentences end, in English, Chinese or a mix."""

import re

from deep_research.core.flags import FLAG_WORD
from deep_research.evidence.text import WIDE

_CLOSER = r"""["'”’»)\]}）】」』》〉*_~†‡]"""
_CITATION = rf"[\[【［](?:\^?\d[\d ,，、;–-]{{0,40}}|{FLAG_WORD})[\]】］](?!\()"
# Code is matched only to be stepped over. Its length is bounded to keep the scan linear.
_STOP = re.compile(
    r"``[^\n]{1,300}?``|`[^`\n]{1,300}`"
    rf"|(?P<stop>[.!?…。！？｡]++)(?P<closers>{_CLOSER}*+)"
    rf"(?P<citations>(?>(?:[ \t]*+{_CITATION})+)[*_)）†‡]*+)?(?P<space>\s*+)"
)
_LAST_WORD = re.compile(r"(?:[A-Za-zÀ-ɏ]+\.)*[A-Za-zÀ-ɏ\d]+\Z")
_NEXT_WORD = re.compile(r"""["'“‘(\[*_]{0,4}([\w.]{0,30})""")
_DOTTED = re.compile(r"(?:[A-Za-z]{1,2}\.)+[A-Za-z]")
_LIST_NUMBER = re.compile(r"[\s*_#>(（-]*(?:\d{1,3}(?:\.\d{1,3})*|[A-Za-z]|[ivxIVX]{2,4})[)）]?")
_DECIMALS = re.compile(r"\d{1,3} ?[%％万亿倍]")
"""Typesetting can leave a gap after a decimal point, as in `7. 4%`."""
_NAMED_BY_LETTER = re.compile(
    r"(?i:\b(?:vitamin|plan|appendix|option|type|class)) [A-Z]\Z|\bin [CR]\Z"
)
"""This matches a letter that is the whole of a name, and so no person's initial."""
_LOOK_BACK = 40


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_NEVER_LAST = _words("Mr Mrs Ms Dr Prof Rev Hon Sen Rep Gov Gen Col Capt Lt Sgt Mt Messrs")
_LINKS = _words("e.g i.e vs cf viz approx ca incl excl esp resp")
_BEFORE_NUMBER = _words(
    "no nos fig figs eq eqs vol vols p pp ch chap sec art ref refs tab ver v c est "
    "jan feb mar apr jun jul aug sep sept oct nov dec"
)
_SOMETIMES_LAST = _words("etc inc ltd co corp bros jr sr st al dept univ ave assn govt")
_OPENERS = _words(
    "A An The This That These Those It Its He She They We You I His Her Their Our There In On At "
    "As By For From With If When While But And So Yet However Then Thus Most Many Some Each All "
    "Both After Before Since Although Because Meanwhile What Why How"
)


def split_sentences(text: str) -> list[str]:
    """Return the sentences of one paragraph, which join to give it back exactly.

    Spaces and citations such as `[3]` that follow a sentence stay with it.
    """
    sentences, start = [], 0
    for match in _STOP.finditer(text):
        if match["stop"] and (end := _end_of_sentence(match, start)):
            sentences.append(text[start:end])
            start = end
    if start < len(text):
        sentences.append(text[start:])
    return sentences


def _end_of_sentence(match: re.Match[str], start: int) -> int | None:
    text, end = match.string, match.end()
    following = text[end : end + 1]
    if not following or following in ",;:，；：、。！？":
        return None
    if match["stop"][-1] in "。！？｡":
        return end - _opening_marks(match, start)
    if match["stop"][-1] == "…" and not match["space"]:
        return None
    if not match["space"] and not WIDE.match(following):
        return None
    return end if _latin_stop_ends(match, start) else None


def _opening_marks(match: re.Match[str], start: int) -> int:
    """Count the marks after a Chinese full stop that open the next sentence, as in `。**要点**`."""
    if match["space"] or match["citations"]:
        return 0
    for mark in ("**", "*", '"', "__"):
        if match["closers"].endswith(mark):
            opens = match.string.count(mark, start, match.end()) % 2
            return len(mark) if opens else 0
    return 0


def _latin_stop_ends(match: re.Match[str], start: int) -> bool:
    text, stop = match.string, match.start()
    after = _NEXT_WORD.match(text, match.end())
    following = after[1] if after else ""
    # `iPhone` and `sqlite3_open` can begin a sentence; `five` seldom does.
    runs_on = following.rstrip(".").isalpha() and following.islower() and following.isascii()
    if match["stop"] != ".":
        return not runs_on
    before = _LAST_WORD.search(text[max(start, stop - _LOOK_BACK) : stop])
    word = before[0] if before else ""
    if match["citations"] or match["closers"]:
        return not runs_on
    if stop - start < _LOOK_BACK and _LIST_NUMBER.fullmatch(text, start, stop):
        return False
    if word.isdecimal() and len(word) < 4 and _DECIMALS.match(text, match.end()):
        return False
    if word in _NEVER_LAST or word.lower() in _LINKS:
        return False
    if word.lower() in _BEFORE_NUMBER and following[:1].isdigit():
        return False
    initial = len(word) == 1 and word.isupper()
    if initial and _NAMED_BY_LETTER.search(text, max(start, stop - _LOOK_BACK), stop):
        return not runs_on and not following.endswith(".")
    if initial or word.lower() in _SOMETIMES_LAST or _DOTTED.fullmatch(word):
        return following in _OPENERS
    return not runs_on or len(word) > 4
