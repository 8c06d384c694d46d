"""Numbers the headings of a Chinese report as 一、 （一） 1. （1）, in place of any typed numbers."""

import re
from collections.abc import Sequence

_DIGITS = "零一二三四五六七八九"
FORMS = ("{han}、", "（{han}）", "{arabic}. ", "（{arabic}）")
_NUMBER = rf"([{_DIGITS}十壹贰貳叁參肆伍陆陸柒捌玖拾]{{1,3}}|\d\d?)"
_TYPED = re.compile(
    rf"(?:[(（]{_NUMBER}[)）]、?|{_NUMBER}(?:[、)）]|[.．](?!\d))"
    rf"|第 ?{_NUMBER} ?(?:[章节節]|部分)[ :：、])\s*(?=\S)"
)
_OWN_SCHEME = re.compile(rf"第 ?{_NUMBER}|\d\d?(?:\.\d\d?)*\s|[①-⑳]|[A-Z]+[.、]\s")
"""Headings that all begin so, as 第一步 and 2.1 do, are in order already."""
_APPENDIX = re.compile("附[录錄件]")


def numbered_titles(titles: Sequence[str], depth: int, is_automatic: bool) -> list[str]:
    """Number headings of one rank. If Word does that by itself, only take their numbers off."""
    if not is_automatic and (len(titles) < 2 or all(map(_OWN_SCHEME.match, titles))):
        return list(titles)
    is_numbered = sum(bool(_TYPED.match(title)) for title in titles) > 1
    numbered = []
    for place, title in enumerate(titles, 1):
        name = without_number(title, is_numbered)
        number = FORMS[depth].format(han=_in_chinese(place), arabic=place)
        is_appendix = all(map(_APPENDIX.match, titles[place - 1 :]))
        numbered.append(name if is_automatic or is_appendix else number + name)
    return numbered


def without_number(title: str, among_numbered: bool = False) -> str:
    """Take a typed number off a heading. 一、二线城市 begins with words, unless others have numbers."""
    found = _TYPED.match(title)
    pair = title[:3:2]
    is_words = not among_numbered and title[1:2] == "、" and pair in _DIGITS
    return title[found.end() :] if found and not is_words else title


def _in_chinese(number: int) -> str:
    if number > 99:
        return "".join(_DIGITS[int(digit)] for digit in str(number))
    tens, ones = divmod(number, 10)
    start = f"{_DIGITS[tens]}十".removeprefix("一") if tens else ""
    return start + (_DIGITS[ones] if ones else "")
