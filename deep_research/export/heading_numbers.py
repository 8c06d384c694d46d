"""Numbers the headings of a Chinese report as 一、 （一） 1. （1）, in place of any typed numbers."""

import re
from collections.abc import Container, Sequence
from dataclasses import replace

from deep_research.export.layout import HeadingBlock, Layout, LayoutBlock, StyledText

_DIGITS = "零一二三四五六七八九"
_FORMS = ("{han}、", "（{han}）", "{arabic}. ", "（{arabic}）")
_NUMBER = rf"([{_DIGITS}十壹贰貳叁參肆伍陆陸柒捌玖拾]{{1,3}}|\d\d?)"
_TYPED = re.compile(
    rf"(?:[(（]{_NUMBER}[)）]、?|{_NUMBER}(?:[、)）]|[.．](?!\d))|第 ?{_NUMBER} ?(?:[章节節]|部分)[ :：、])"
    r"\s*(?=\S)"
)
_OWN_SCHEME = re.compile(rf"第 ?{_NUMBER}|\d\d?(?:\.\d\d?)*\s|[①-⑳]|[A-Z]+[.、]\s")
"""Headings that all begin so, as 第一步 and 2.1 do, are in order already."""
_APPENDIX = re.compile("附[录錄件]")


def with_heading_numbers(layout: Layout, automatic: Container[int] = ()) -> Layout:
    """Number a Chinese report's headings.

    `automatic` has the levels, from 2 for a section, that a Word template numbers by itself.
    """
    if not layout.language.lower().startswith("zh"):
        return layout
    titles = _numbered([section.title for section in layout.sections], 0, 2 in automatic)
    sections = [
        replace(section, title=title, blocks=_numbered_blocks(section.blocks, 1, automatic))
        for section, title in zip(layout.sections, titles, strict=True)
    ]
    return replace(layout, sections=sections)


def _numbered_blocks(
    blocks: Sequence[LayoutBlock], depth: int, automatic: Container[int]
) -> list[LayoutBlock]:
    """Number the highest headings among the blocks, and then those under each of them."""
    headings = {n: block for n, block in enumerate(blocks) if isinstance(block, HeadingBlock)}
    if not headings or depth == len(_FORMS):
        return list(blocks)
    level = min(heading.level for heading in headings.values())
    places = [n for n, heading in headings.items() if heading.level == level]
    starts = [_first_run(headings[n]) for n in places]
    texts = _numbered([start.text for start in starts], depth, level in automatic)
    numbered = list(blocks[: places[0]])
    for place, end, start, text in zip(places, [*places[1:], None], starts, texts, strict=True):
        line = headings[place].line
        rest = line[1:] if start.text else line
        numbered.append(replace(headings[place], line=[replace(start, text=text), *rest]))
        numbered += _numbered_blocks(blocks[place + 1 : end], depth + 1, automatic)
    return numbered


def _first_run(heading: HeadingBlock) -> StyledText:
    """Return the words with which a heading begins, which are none if it begins with code."""
    first = heading.line[0] if heading.line else None
    return first if isinstance(first, StyledText) and not first.code else StyledText("")


def _numbered(titles: Sequence[str], depth: int, is_automatic: bool) -> list[str]:
    if not is_automatic and (len(titles) < 2 or all(map(_OWN_SCHEME.match, titles))):
        return list(titles)
    typed = [_TYPED.match(title) for title in titles]
    is_numbered = sum(map(bool, typed)) > 1
    numbered = []
    for place, (title, found) in enumerate(zip(titles, typed, strict=True), 1):
        # Among headings with no numbers, 一、二线城市 begins with words.
        is_words = not is_numbered and re.match(f"[{_DIGITS}]、[{_DIGITS}]", title)
        name = title[found.end() :] if found and not is_words else title
        number = _FORMS[depth].format(han=_in_chinese(place), arabic=place)
        is_appendix = all(map(_APPENDIX.match, titles[place - 1 :]))
        numbered.append(name if is_automatic or is_appendix else number + name)
    return numbered


def _in_chinese(number: int) -> str:
    if number > 99:
        return "".join(_DIGITS[int(digit)] for digit in str(number))
    tens, ones = divmod(number, 10)
    start = f"{_DIGITS[tens]}十".removeprefix("一") if tens else ""
    return start + (_DIGITS[ones] if ones else "")
