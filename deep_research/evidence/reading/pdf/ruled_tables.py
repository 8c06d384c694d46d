"""Finds the tables whose cells are drawn."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise, product

from deep_research.evidence.reading.pdf.lines import DASHES, PdfLine, is_amount, lines_of, spans_of
from deep_research.evidence.reading.pdf.page import Box, PdfPage, PdfRule, Word, merged
from deep_research.evidence.reading.pdf.tables import PdfTable, cell_text, is_broken_number

SLACK = 3.0
MOST_RULES = 400
"""A page with more rules than this in one direction is graph paper."""
GridPlace = tuple[int, int]


def ruled_tables(page: PdfPage, known: frozenset[str]) -> tuple[list[PdfTable], list[Word]]:
    """Return the page's ruled tables, and the words outside them."""
    horizontal, vertical = (
        [rule for rule in merged(rules) if rule.end - rule.start > 2 * SLACK]
        for rules in (page.horizontal, page.vertical)
    )
    tables, words = [], page.words
    if max(len(horizontal), len(vertical)) <= MOST_RULES:
        for net in _nets(horizontal, vertical):
            if table := _table(*net, words, page.number, known):
                tables.append(table)
                words = [word for word in words if not table.box.holds(*word.middle)]
    return tables, words


def _nets(
    horizontal: list[PdfRule], vertical: list[PdfRule]
) -> list[tuple[list[PdfRule], list[PdfRule]]]:
    """Return the sets of rules that cross one another."""
    nets: list[tuple[set[PdfRule], list[PdfRule]]] = []
    for post in vertical:
        bars = {
            bar
            for bar in horizontal
            if post.start - SLACK <= bar.at <= post.end + SLACK
            and bar.start - SLACK <= post.at <= bar.end + SLACK
        }
        met = [net for net in nets if net[0] & bars]
        nets = [net for net in nets if not net[0] & bars]
        posts = [post, *(other for net in met for other in net[1])]
        if bars:
            nets.append((bars.union(*(net[0] for net in met)), posts))
    return [(sorted(bars), posts) for bars, posts in nets]


def _edges(along: list[PdfRule], across: list[PdfRule]) -> list[float]:
    """Return the edges of the rows or columns.

    A table may be open at its sides, or where a page cuts it.
    """
    ends = min(rule.start for rule in across), max(rule.end for rule in across)
    edges: list[float] = []
    for at in sorted([*ends, *(rule.at for rule in along)]):
        if not edges or at - edges[-1] > SLACK + 1:
            edges.append(at)
    return edges


def _walls(rules: list[PdfRule], edges: list[float], others: list[float]) -> set[GridPlace]:
    """Return each edge's index, paired with that of each row or column that it is drawn along."""
    middles = [(a + b) / 2 for a, b in pairwise(others)]
    return {
        (bisect(edges, rule.at) - 1, n)
        for rule in rules
        for n in range(bisect(middles, rule.start), bisect(middles, rule.end))
    }


def _owners(
    bars: list[PdfRule], posts: list[PdfRule], xs: list[float], ys: list[float]
) -> dict[GridPlace, GridPlace]:
    """Map each place in the grid to the top left place of the cell that covers it."""
    floors, walls = _walls(bars, ys, xs), _walls(posts, xs, ys)
    owners: dict[GridPlace, GridPlace] = {}
    for r, c in product(range(len(ys) - 1), range(len(xs) - 1)):
        if c and (c, r) not in walls:
            owners[r, c] = owners[r, c - 1]
        elif r and (r, c) not in floors and owners[r - 1, c][1] == c:
            owners[r, c] = owners[r - 1, c]
        else:
            owners[r, c] = r, c
    return owners


def _table(
    bars: list[PdfRule], posts: list[PdfRule], words: list[Word], page: int, known: frozenset[str]
) -> PdfTable | None:
    xs, ys = _edges(posts, bars), _edges(bars, posts)
    if len(xs) < 3 or len(ys) < 2:
        return None
    owners = _owners(bars, posts, xs, ys)
    inside: dict[GridPlace, list[Word]] = defaultdict(list)
    for word in words:
        x, y = word.middle
        if owner := owners.get((bisect(ys, y) - 1, bisect(xs, x) - 1)):
            inside[owner].append(word)
    cells = {place: lines_of(spans_of(found)) for place, found in inside.items()}
    box = Box(xs[0], ys[0], xs[-1], ys[-1])
    if not _is_table(cells, len(ys) - 1, len(xs) - 1) or _goes_on_unruled(box, words):
        return None
    texts = {place: cell_text([line.text for line in cell], known) for place, cell in cells.items()}
    rows: list[list[str]] = []
    for r in range(len(ys) - 1):
        places = [owners[r, c] for c in range(len(xs) - 1)]
        own = [cells.get(place, []) if place[0] == r else [] for place in places]
        row = [texts.get(place, "") for place in places]
        rows += _unstacked(own, row, known) if _is_stacked(own) else [row]
    last = [cells.get(owners[len(ys) - 2, c], []) for c in range(len(xs) - 1)]
    full = [
        bool(cell) and cell[-1].x1 - cell[-1].x0 > right - left - 2.5 * cell[-1].size
        for cell, (left, right) in zip(last, pairwise(xs), strict=True)
    ]
    return PdfTable(rows, [page] * len(rows), box, xs, full)


def _is_table(cells: dict[GridPlace, list[PdfLine]], height: int, width: int) -> bool:
    """Tell a table from a chart's grid, a frame around prose, or a table with only some rules."""
    lines = [line for cell in cells.values() for line in cell]
    crowded = sum(
        sum(is_amount(span.text) or span.text in DASHES for span in line.spans) > 1
        for line in lines
    )
    framed = height * width <= 6 and sum(len(cell) > 20 for cell in cells.values()) > 1
    return (
        2 * len({r for r, _ in cells}) >= height
        and (len(cells) > 1 or height == 1 <= len(cells))
        and crowded < max(2, 0.1 * len(lines))
        and not framed
    )


def _goes_on_unruled(box: Box, words: list[Word]) -> bool:
    """Tell whether a row of figures hangs right below, as under a header that alone has rules."""
    below = [w for w in words if 0 < w.base - box.bottom < 2 * w.size and box.x0 < w.x1 < box.x1]
    return sum(is_amount(span.text) for span in spans_of(below)) > 1


def _is_stacked(cells: Sequence[list[PdfLine]]) -> bool:
    """Tell whether several rows stand between two rules."""
    texts = [[line.text for line in cell] for cell in cells]
    stacks = [
        sum(map(is_amount, cell)) > max(1, len(cell) / 2) and not is_broken_number(cell)
        for cell in texts
    ]
    single = sum(len(cell) == 1 and is_amount(cell[0]) for cell in texts)
    return sum(stacks) > single and (sum(stacks) > 1 or len(texts[0]) > 1)


def _unstacked(
    cells: Sequence[list[PdfLine]], whole: list[str], known: frozenset[str]
) -> Iterator[list[str]]:
    """Yield a row for each line.

    A cell of one line is repeated in every row if it is the first cell or is level with no other
    line.
    """
    bases = [line.base for cell in cells if len(cell) > 1 for line in cell]
    own = [
        []
        if len(cell) == 1 and (c == 0 or all(abs(cell[0].base - base) > 2 for base in bases))
        else cell
        for c, cell in enumerate(cells)
    ]
    placed = [(line.base, c, line) for c, cell in enumerate(own) for line in cell]
    rows: list[list[list[str]]] = []
    level = float("-inf")
    for base, c, line in sorted(placed, key=lambda place: place[:2]):
        if base - level > 0.5 * line.size:
            level = base
            rows.append([[] for _ in cells])
        rows[-1][c].append(line.text)
    for row in rows:
        yield [
            cell_text(parts, known) if cell else text
            for parts, cell, text in zip(row, own, whole, strict=True)
        ]
