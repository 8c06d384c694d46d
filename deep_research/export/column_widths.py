"""Fits a table to a page: the widths of its columns, and what stays together with it."""

import re

from deep_research.evidence.text import WIDE
from deep_research.export.charts import width_of
from deep_research.export.layout import Citation, Flag, Inline, TableBlock

# These widths are in Latin characters, of which a Chinese one takes two.
_UPRIGHT, _SIDEWAYS = 90, 139
_PADDING = 3
_LONGEST_LINE = 110
LONGEST_WORD = 26
"""A word with more characters than this may be broken."""
_SMALL_SCALE, _SMALLEST_SCALE = 0.78, 0.4
# These heights are in a chart's pixels, of which the text is 640 wide.
_UPRIGHT_HEIGHT, _SIDEWAYS_HEIGHT = 860, 540
_LINE_HEIGHT, _ROW_PADDING, _CAPTION_HEIGHT = 18, 14, 70


def fit_columns(table: TableBlock, page: int = _UPRIGHT) -> tuple[list[float], float]:
    """Return each column's share of the width, and the scale of type that keeps words whole."""
    columns = [
        ["".join(map(_plain, c)) for c in column] for column in zip(*table.rows, strict=True)
    ]
    least = [_PADDING + min(LONGEST_WORD, max(map(_longest_word, c))) for c in columns]
    most = [_PADDING + min(_LONGEST_LINE, max(map(width_of, c))) for c in columns]
    spare, wanted = max(0, page - sum(least)), sum(most) - sum(least)
    part = min(1, spare / wanted) if wanted > 0 else 0
    widths = [low + part * max(0, high - low) for low, high in zip(least, most, strict=True)]
    scale = max(_SMALLEST_SCALE, min(1, page / sum(least)))
    return [width / sum(widths) for width in widths], scale


def fit_to_paper(table: TableBlock) -> tuple[list[float], float, bool]:
    """Return what `fit_columns` does, and whether the page has to be turned for the table."""
    sideways = fit_columns(table)[1] < _SMALL_SCALE
    return *fit_columns(table, _SIDEWAYS if sideways else _UPRIGHT), sideways


def fits_with_chart(table: TableBlock) -> bool:
    """Tell whether a table has a chart, and fits on one page with the first that it has."""
    shares, _, sideways = fit_to_paper(table)
    page = _SIDEWAYS if sideways else _UPRIGHT
    room = _SIDEWAYS_HEIGHT if sideways else _UPRIGHT_HEIGHT
    for row in table.rows:
        texts = ["".join(map(_plain, cell)) for cell in row]
        lines = [
            sum(1 + width_of(line) // max(1, round(page * share) - 1) for line in text.split("\n"))
            for text, share in zip(texts, shares, strict=True)
        ]
        room -= _ROW_PADDING + _LINE_HEIGHT * max(lines)
    return bool(table.figures) and table.figures[0].chart.height + _CAPTION_HEIGHT <= room


def is_short(table: TableBlock) -> bool:
    """Tell whether a table surely fits on one page, and so should not be split across two."""
    text = "".join(_plain(inline) for row in table.rows for cell in row for inline in cell)
    return len(table.rows) + text.count("\n") <= 9 and width_of(text) <= 900


def _plain(inline: Inline) -> str:
    """Return text that is as wide as this part of a line, and breaks in the same places."""
    if isinstance(inline, Citation):
        return "0" * ((len(inline.place) + 4) * 2 // 3)
    return " " + "0" * (width_of(inline.word) + 2) if isinstance(inline, Flag) else inline.text


def _longest_word(text: str) -> int:
    # Chinese can break anywhere, but is hard to read at under three characters a line.
    words = re.split(rf"\s|{WIDE.pattern}|(?<=[a-z]{{3}}[-–])(?=[A-Za-z]{{3}})", text)
    return max(min(6, width_of(text)), *map(len, words))
