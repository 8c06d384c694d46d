"""Reads an HTML table as a grid, with its merged cells filled in."""

import re
from dataclasses import dataclass
from itertools import groupby, pairwise, takewhile

from deep_research.evidence.currencies import SIGNS
from deep_research.evidence.document import Block
from deep_research.evidence.reading.column_names import with_column_names
from deep_research.evidence.reading.content import line
from deep_research.evidence.reading.html_tree import Element, flat_text, size, whole_number
from deep_research.evidence.table_splitting import is_amount, is_year
from deep_research.evidence.text import count_tokens
from deep_research.messages import Message

LONG_CELL_TOKENS = 200
WIDEST_SPAN = 100
GROWTH = 30
"""A table may become this many times larger by filling in its merged cells."""
OPENS_AMOUNT, CLOSES_AMOUNT = re.compile(f"[{SIGNS}(]{{1,2}}"), re.compile(r"[)%]{1,2}")
STACKED_FIGURES = re.compile(r"(?<=\d)[^\S\u2029]*+\u2029\s*+(?=\d)")


class TooManySpansError(Exception):
    """With its merged cells filled in, the table would be far larger than its page."""


@dataclass(slots=True, eq=False)
class _Cell:
    text: str
    heads: bool = False
    across: int = 1
    down: int = 1


_EMPTY = _Cell("")
_Rows = list[list[_Cell]]


def read_table(table: Element, doubts: list[Message]) -> Block | None:
    """Return the table as a block, or None if it only lays out the page. Add to `doubts`."""
    if table.get("role") in ("presentation", "none"):
        return None
    declared = bool(table.xpath("thead | caption | tr[th[2]] | tbody/tr[th[2]]"))
    if not declared and next(table.iterdescendants("table", "h1", "h2", "pre"), None) is not None:
        return None
    groups = _groups(table)
    caption = line(" ".join(map(flat_text, table.findall("caption"))))
    cells = [cell for rows in groups for row in rows for cell in row]
    # Broken markup leaves text between the cells, which would be lost.
    held = sum(len(cell.text) - cell.text.count(" ") for cell in cells) + len(caption)
    if held < 0.9 * size(table) or not _holds_data(groups, cells, declared):
        return None
    doubts += _add_corner([row for rows in groups for row in rows if row])
    most = GROWTH * len(cells) + 1000
    rows = _narrowed(_filled(groups, most))
    if sum(len(cell.text) for row in rows for cell in row) > GROWTH * held + 1000:
        raise TooManySpansError
    if len(rows[0]) < 2:
        return None
    titles = list(takewhile(_is_title, rows[:-1]))
    rest = rows[len(titles) :]
    # Otherwise it names only the first of several groups of rows.
    if all(cell.heads for cell in rest[0][1:]) or not any(map(_is_title, rest)):
        caption, rows = " ".join([caption, *(row[0].text for row in titles)]).strip(), rest
    texts = tuple(tuple(cell.text for cell in row) for row in rows)
    return with_column_names(Block("table", caption, rows=texts, header_rows=_header_rows(rows)))


def _groups(table: Element) -> list[_Rows]:
    """Return the head, the bodies and the foot, in the order shown. No cell spans two of them."""
    from lxml import etree

    rows: list[tuple[Element, list[_Cell]]] = []
    walk, last = etree.iterwalk(table, events=("start",), tag=("tr", "td", "th")), None
    for _, element in walk:
        row = element if element.tag == "tr" else element.getparent()
        if row is not last and (element.tag == "tr" or not rows or row.tag in ("thead", "tbody")):
            rows.append((next(element.iterancestors("thead", "tbody", "tfoot", "table")), []))
            last = row
        if element.tag != "tr":
            rows[-1][1].append(_cell(element, rows[-1][0].tag == "thead"))
            walk.skip_subtree()
    rows.sort(key=lambda row: row[0].tag == "tfoot")
    return [[cells for _, cells in group] for _, group in groupby(rows, lambda row: row[0])]


def _cell(element: Element, in_head: bool) -> _Cell:
    text = _rich_text(element) if len(element) else line(element.text or "")
    across = min(max(whole_number(element.get("colspan"), 1), 1), WIDEST_SPAN)
    return _Cell(
        text, in_head or element.tag == "th", across, whole_number(element.get("rowspan"), 1)
    )


def _rich_text(cell: Element) -> str:
    """Return the cell's text on one line, keeping list items and stacked figures apart."""
    text = flat_text(cell, "\u2029")
    if cell.find(".//li") is None:
        text = STACKED_FIGURES.sub("; ", text)
    else:
        parts = filter(None, map(line, text.split("\u2029")))
        text = " ".join(f"{part};" if part[-1].isalnum() else part for part in parts).rstrip(";")
    return line(text) or line(" ".join(cell.xpath(".//img/@alt")))  # A tick or a flag.


def _holds_data(groups: list[_Rows], cells: list[_Cell], declared: bool) -> bool:
    rows = [row for group in groups for row in group if any(cell.text for cell in row)]
    full = sum(sum(bool(cell.text) for cell in row) > 1 for row in rows)
    if not full:
        return False
    longest = max((cell.text for cell in cells), key=len)
    if count_tokens(longest) <= LONG_CELL_TOKENS:
        return declared or full > 1 or len(rows) <= 3
    return declared or (full > 2 and len(longest) < sum(len(cell.text) for cell in cells) / 2)


def _add_corner(rows: _Rows) -> list[Message]:
    """Give a header that is one cell short a cell above the rows' names, and warn if in doubt."""
    # A row of one cell is a title, a group's name or a note.
    rows = [row for row in rows if len(row) > 1]
    if len(rows) < 2 or any(cell.down != 1 for row in rows for cell in row):
        return []
    width = sum(cell.across for cell in rows[0]) + 1
    # Under a merged name comes a further row of the header, which lacks the same cell.
    depth = 1
    while (
        depth < len(rows) - 1
        and any(cell.across > 1 for cell in rows[depth - 1])
        and sum(cell.across for cell in rows[depth]) == width - 1
    ):
        depth += 1
    header, others = rows[0], rows[depth:]
    body = [row for row in others if len(row) == width]
    if len(body) * 2 <= len(others) or not header[0].text or is_amount(header[-1].text):
        return []
    # A last column with no name may hold buttons or remarks, and is then unlike the one before it.
    first, before, last = ({_sort_of(row[n].text) for row in body} - {""} for n in (0, -2, -1))
    rows_are_named = all(row[0].heads for row in body)
    alike = (last & before) - (set() if rows_are_named else {"words"})
    repeats = len(body) > 1 and len({row[-1].text for row in body}) == 1 and last == {"words"}
    if not alike or repeats or (first == {"amount"} and not rows_are_named):
        return []
    names = " | ".join(cell.text for cell in header)[:100]
    is_sure = rows_are_named or all(is_year(cell.text) for cell in header)
    for row in rows[:depth]:
        row.insert(0, _EMPTY)
    return [] if is_sure else [Message("table_header_short", names=names)]


def _sort_of(text: str) -> str:
    if is_amount(text):
        return "amount"
    return "words" if any(map(str.isalnum, text)) else text and "sign"


def _filled(groups: list[_Rows], most: int) -> _Rows:
    filled: _Rows = []
    width = 0
    for rows in groups:
        above: dict[int, tuple[_Cell, int]] = {}  # By column, with the last row that it covers.
        for number, cells in enumerate(rows):
            above = {column: span for column, span in above.items() if span[1] >= number}
            row: list[_Cell] = []
            for cell in cells:
                while len(row) in above:
                    row.append(above[len(row)][0])
                if cell.down > 1 or cell.down == 0:
                    span = (cell, number + (cell.down or len(rows)) - 1)
                    above |= dict.fromkeys(range(len(row), len(row) + cell.across), span)
                row += [cell] * cell.across
            rest = range(len(row), max(above, default=-1) + 1)
            filled.append(row + [above.get(column, (_EMPTY,))[0] for column in rest])
            width = max(width, len(filled[-1]))
            if width * len(filled) > most:
                raise TooManySpansError
    return [row + [_EMPTY] * (width - len(row)) for row in filled if any(x.text for x in row)]


def _narrowed(rows: _Rows) -> _Rows:
    """Drop the columns that only make room, and join those that hold only a `$` or a `)`."""
    columns: _Rows = []
    for column in zip(*rows, strict=True):
        if not any(cell.text for cell in column):
            continue
        pairs = list(zip(columns[-1], column, strict=True)) if columns else []
        if any(a is b and a.text for a, b in pairs) and (merged := _merged(pairs)):
            columns[-1] = merged
        else:
            columns.append(list(column))
    return [list(row) for row in zip(*columns, strict=True)]


def _merged(pairs: list[tuple[_Cell, _Cell]]) -> list[_Cell] | None:
    """Return two columns under one header as one, or None if some row tells them apart."""
    merged = []
    for left, right in pairs:
        if left is right or not (left.text and right.text):
            merged.append(left if left.text else right)
        elif OPENS_AMOUNT.fullmatch(left.text) or CLOSES_AMOUNT.fullmatch(right.text):
            merged.append(_Cell(left.text + right.text))
        else:
            return None
    return merged


def _is_title(row: list[_Cell]) -> bool:
    return all(a is b for a, b in pairwise(row))


def _header_rows(rows: _Rows) -> int:
    def heads(row: list[_Cell]) -> bool:
        marked = all(cell.heads or not cell.text for cell in row)
        return marked and any(cell.text for cell in row[1:]) and not _is_title(row)

    count = len(list(takewhile(heads, rows)))
    if count == 1 and any(a is b and a.text for a, b in pairwise(rows[0][1:])):
        return 0  # The columns under a merged cell are named in a row that is not marked.
    return count if count < len(rows) else 0
