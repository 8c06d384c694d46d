"""Makes rows and columns of lines whose cells line up."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from deep_research.evidence.reading.column_names import column_groups
from deep_research.evidence.reading.pdf.lines import CJK, MARKER, PdfLine, PdfSpan, is_amount
from deep_research.evidence.reading.pdf.tables import PdfTable, cell_text, is_broken_number

MOST_HEADER_LINES = 10
MOST_COLUMNS = 60
Cells = dict[range, str]
"""This holds a line's texts, by the columns that each covers."""


@dataclass
class _Column:
    x0: float
    x1: float


def aligned_table(lines: Sequence[PdfLine], known: frozenset[str]) -> PdfTable | None:
    """Return the lines as a table, or None if they are a list or their gaps are chance."""
    several = [line for line in lines if len(line.spans) > 1]
    if len(several) < 2 or max(len(line.spans) for line in several) > MOST_COLUMNS:
        return None
    figures = [any(is_amount(span.text) for span in line.spans[1:]) for line in lines]
    head = next((n for n, found in enumerate(figures[:MOST_HEADER_LINES]) if found), 0)
    columns = _columns(lines[:head], lines[head:])
    if len(columns) < 2 or not _line_up(several, columns, any(figures)):
        return None
    placed = [_placed(line, columns, (), {}) for line in lines]
    plain = [_as_row(cells, len(columns)) for cells in placed]
    for n in range(head):
        periods = column_groups(plain[n], plain[n + 1], plain[head:]) if n + 1 < head else {}
        placed[n] = _placed(lines[n], columns, lines[:head], periods)
    groups = _rows(lines, placed, head, columns[0])
    rows = [
        [
            cell_text([text for n in group for at, text in placed[n].items() if c in at], known)
            for c in range(len(columns))
        ]
        for group in groups
    ]
    return PdfTable(rows, [lines[group[0]].page for group in groups]) if len(rows) > 1 else None


def _as_row(cells: Cells, width: int) -> list[str]:
    texts = {column: text for at, text in cells.items() for column in at}
    return [texts.get(column, "") for column in range(width)]


def _under(span: PdfSpan, columns: list[_Column]) -> list[int]:
    return [n for n, column in enumerate(columns) if column.x0 < span.x1 and span.x0 < column.x1]


def _nearest(span: PdfSpan, columns: list[_Column]) -> int:
    return min(
        range(len(columns)), key=lambda n: max(columns[n].x0 - span.x1, span.x0 - columns[n].x1)
    )


def _columns(header: Sequence[PdfLine], body: Sequence[PdfLine]) -> list[_Column]:
    """Find the columns.

    The fullest lines go first, so that a cell across several columns does not make them one.
    """
    columns: list[_Column] = []
    for line in sorted(body, key=lambda line: -len(line.spans)):
        under = [_under(span, columns) for span in line.spans]
        for span, found in zip(line.spans, under, strict=True):
            if len(found) == 1 and under.count(found) == 1:
                column = columns[found[0]]
                column.x0, column.x1 = min(column.x0, span.x0), max(column.x1, span.x1)
            elif not found:
                columns.append(_Column(span.x0, span.x1))
    columns = _without_strays(sorted(columns, key=lambda column: column.x0), body)
    for line in header:
        taken = {n for span in line.spans for n in _under(span, columns)}
        columns += [
            _Column(span.x0, span.x1)
            for span in line.spans
            if not _under(span, columns)
            and (_nearest(span, columns) in taken or span.x1 < columns[0].x0 - 4 * span.size)
        ]
    return sorted(columns, key=lambda column: column.x0)


def _without_strays(columns: list[_Column], body: Sequence[PdfLine]) -> list[_Column]:
    """Join close columns that no line uses both of. A centred dash often makes such a column."""
    used = [{n for span in line.spans for n in _under(span, columns)} for line in body]
    kept = columns[:1]
    for n, column in enumerate(columns[1:], 1):
        if column.x0 - kept[-1].x1 < 1.2 * body[0].size and not any({n - 1, n} <= u for u in used):
            kept[-1] = _Column(kept[-1].x0, max(column.x1, kept[-1].x1))
        else:
            kept.append(column)
    return kept


def _line_up(lines: list[PdfLine], columns: list[_Column], has_figures: bool) -> bool:
    if has_figures:
        return True
    if all(
        len(line.spans) == 2
        and (MARKER.fullmatch(line.spans[0].text) or line.spans[0].text.isdigit())
        for line in lines
    ):
        return False
    under = [[_under(span, columns) for span in line.spans] for line in lines]
    clean = sum(all(len(found) == 1 and row.count(found) == 1 for found in row) for row in under)
    gaps = [b.x0 - a.x1 for a, b in pairwise(columns)]
    return clean >= max(2, 0.7 * len(lines)) and min(gaps) > 0.5 * lines[0].size


def _beside(line: PdfLine, header: Sequence[PdfLine]) -> list[PdfSpan]:
    """Return the header's spans that stand half a line above or below this line.

    Names of one line and of two stand so when they are centred on the same height.
    """
    near = (other for other in header if 0 < abs(other.pitch(line) or 0) < 0.9)
    return [span for other in near for span in other.spans]


def _placed(
    line: PdfLine, columns: list[_Column], header: Sequence[PdfLine], groups: dict[int, range]
) -> Cells:
    """Assign the line's spans to columns.

    `header` is given if the line is part of it, with the `groups` that the line below it shows.
    """
    own = [_under(span, columns) or [_nearest(span, columns)] for span in line.spans]
    cells: Cells = {}
    for index, (span, found) in enumerate(zip(line.spans, own, strict=True)):
        others = {n for other in own[:index] + own[index + 1 :] for n in other}
        found = [n for n in found if n not in others] or [_nearest(span, columns)]
        at = range(found[0], found[-1] + 1)
        if header and at[-1]:
            others |= {n for other in _beside(line, header) for n in _under(other, columns)}
            # The lines of a name that is set flush right end together.
            if sum(abs(s.x1 - span.x1) < 0.3 for other in header for s in other.spans) > 1:
                others = set(range(len(columns)))
            at = (
                _ruled(span, line, columns)
                or groups.get(at[-1])
                or _spread(span, range(max(at[0], 1), at.stop), line, columns, others)
            )
        elif is_amount(span.text):
            at = range(at[-1], at.stop)
        elif not at[0]:
            at = range(1)
        cells[at] = f"{cells.get(at, '')} {span.text}".strip()
    return cells


def _ruled(span: PdfSpan, line: PdfLine, columns: list[_Column]) -> range | None:
    """Return the columns that a header's own rule covers, if it has one."""
    for rule in line.under:
        over = [other for other in line.spans if rule.start < (other.x0 + other.x1) / 2 < rule.end]
        ruled = [n for n, c in enumerate(columns) if rule.start < (c.x0 + c.x1) / 2 < rule.end]
        if over == [span] and ruled and ruled[0]:
            return range(ruled[0], ruled[-1] + 1)
    return None


def _spread(
    span: PdfSpan, at: range, line: PdfLine, columns: list[_Column], taken: set[int]
) -> range:
    """Return the columns that a header is centred on."""
    if _is_flush(span, columns):
        return at
    rivals = [other for other in line.spans if not _is_flush(other, columns)]
    first, last = at[0], at[-1]
    while first > 1 and first - 1 not in taken:
        first -= 1
    while last + 1 < len(columns) and last + 1 not in taken:
        last += 1
    centred = [
        range(a, b + 1)
        for a in range(first, at[0] + 1)
        for b in range(at[-1], last + 1)
        if abs(columns[a].x0 + columns[b].x1 - span.x0 - span.x1) < 3.5 * span.size
        and all(span is _closest(rivals, column) for column in (columns[a], columns[b]))
    ]
    return max(centred, key=len, default=at)


def _is_flush(span: PdfSpan, columns: list[_Column]) -> bool:
    under = [columns[n] for n in _under(span, columns)]
    return len(under) == 1 and min(abs(span.x1 - under[0].x1), abs(span.x0 - under[0].x0)) < 0.5


def _closest(spans: list[PdfSpan], column: _Column) -> PdfSpan:
    return min(spans, key=lambda span: abs(span.x0 + span.x1 - column.x0 - column.x1))


def _rows(
    lines: Sequence[PdfLine], placed: list[Cells], head: int, labels: _Column
) -> list[list[int]]:
    """Group the lines into rows.

    The lines of a wrapped cell are closer than rows are, or read on.
    """
    pitches = [b.pitch(a) for a, b in pairwise(lines)]
    amounts = [{at for at, text in cells.items() if at[0] and is_amount(text)} for cells in placed]
    between = [p for n, p in enumerate(pitches) if p and amounts[n] and amounts[n + 1]]
    spread = sorted(filter(None, pitches)) or [0]
    usual = min(between) if between else spread[-1 - len(spread) // 8]
    longest: dict[range, int] = {}
    for at, text in (cell for cells in placed[head:] for cell in cells.items()):
        longest[at] = max(longest.get(at, 0), len(text))
    groups = [[0]]
    for n, pitch in enumerate(pitches, 1):
        group = groups[-1]
        clash = any(
            at in amounts[m] and not is_broken_number([placed[m][at], placed[n][at]])
            for at in amounts[n]
            for m in group
        )
        if pitch is None or clash or pitch > 1.7:
            wrapped = False
        elif pitch < 0.85 * usual and (n != head or pitch < 0.9 or usual > 1.6):
            wrapped = n < head or not _had_room(placed[n - 1], placed[n], longest)
        elif n < head and set(placed[n]) != {range(1)}:
            wrapped = all(a == b or not set(a) & set(b) for a in placed[n] for b in placed[n - 1])
        else:
            wrapped = pitch < 1.1 * usual and _reads_on(
                [placed[m] for m in group], placed[n], lines[n - 1], labels
            )
        if wrapped:
            group.append(n)
        else:
            groups.append([n])
    return groups


def _had_room(above: Cells, cells: Cells, longest: dict[range, int]) -> bool:
    """Tell whether, of several cells, one's first word would easily have fitted on the line above."""
    shared = [at for at in cells if at in above and not CJK.match(cells[at])]
    return len(shared) > 1 and any(
        len(above[at]) + len(cells[at].partition(" ")[0]) < 0.7 * longest.get(at, 0)
        for at in shared
    )


def _reads_on(row: list[Cells], cells: Cells, above: PdfLine, labels: _Column) -> bool:
    """Tell from its words whether a line continues the row, where rows are as close as lines."""
    first = range(1)
    label, before = cells.get(first, ""), row[-1].get(first, "")
    if not label:
        return not any(map(is_amount, cells.values())) and set(cells) <= set(row[-1])
    only_label = all(set(line) == {first} for line in row)
    if not before or before[-1] in ":：" or not (only_label or set(cells) == {first}):
        return False
    long = above.spans[0].x1 > max(labels.x1 - 3 * above.size, labels.x0 + 10 * above.size)
    return label[0].islower() or (
        only_label and long and (bool(CJK.match(label)) or not above.bold)
    )
