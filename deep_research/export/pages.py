"""Lays a report out as a document to hand in: a memo, or a report with a cover and contents."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate

from deep_research.core.records import Report, SavedPassage
from deep_research.export.author_year import cited_in_style
from deep_research.export.header import cover_lines, memo_header
from deep_research.export.heading_numbers import FORMS, numbered_titles
from deep_research.export.layout import HeadingBlock, Layout, LayoutBlock, StyledText, lay_out
from deep_research.export.options import ExportOptions
from deep_research.prose.length import words_in

LONGEST_MEMO = 2500
"""A report of up to this many words is a memo, unless the user chooses."""


def lay_out_pages(
    report: Report, passages: Mapping[int, SavedPassage], options: ExportOptions
) -> Layout:
    is_memo = options.layout == "memo" if options.layout else _is_short(report)
    header = memo_header(report, options) if is_memo else cover_lines(report, options)
    layout = replace(lay_out(report, passages, options, header=header), is_memo=is_memo)
    return cited_in_style(layout, report, options)


def _is_short(report: Report) -> bool:
    written = [section for section in report.sections if section.text is not None]
    words_so_far = accumulate(words_in(section, report.language) for section in written)
    # The contents of one section would have nothing to list.
    return len(written) < 2 or all(words <= LONGEST_MEMO for words in words_so_far)


def with_heading_numbers(layout: Layout, automatic: Container[int] = ()) -> Layout:
    """Number a Chinese report's headings.

    `automatic` has the levels, from 2 for a section, that a Word template numbers by itself.
    """
    if not layout.language.lower().startswith("zh"):
        return layout
    titles = numbered_titles([section.title for section in layout.sections], 0, 2 in automatic)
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
    if not headings or depth == len(FORMS):
        return list(blocks)
    level = min(heading.level for heading in headings.values())
    places = [n for n, heading in headings.items() if heading.level == level]
    starts = [_first_run(headings[n]) for n in places]
    texts = numbered_titles([start.text for start in starts], depth, level in automatic)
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
