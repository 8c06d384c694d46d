"""Keeps those rows of a table that a claim is about.

Among many rows, some unrelated cell may well equal a wrong figure.
"""

import re
from collections.abc import Collection
from itertools import pairwise

from deep_research.evidence.claims.figures import find_figures, narrowed
from deep_research.evidence.passage_rows import cells, header_size, is_row
from deep_research.evidence.table_splitting import is_amount, is_year

_THROUGH = re.compile(r"年? ?(?:[-~至到]|to|and|through) ?")


def with_named_rows(text: str, claim: str, labels: str = "", pointed: Collection[str] = ()) -> str:
    """Return the passage without the rows that the claim is not about, if it names any row.

    A row also stays if the `labels` over the claim name it, or if it is among the `pointed` lines.
    """
    lines = text.splitlines()
    rows = [n for n, line in enumerate(lines) if is_row(line)]
    body = rows[header_size([cells(lines[n]) for n in rows]) :]
    written = {lines[n] for n in body}
    if not _named_rows(written, claim):
        return text
    named = _named_rows(written, f"{claim}\n{labels}")
    others = {n for n in body if lines[n] not in pointed and lines[n] not in named}
    # The last of a ranking's places tells how many there are, as in "of the 31 provinces".
    size = str(len(body))
    if any(str(figure.value) == size for figure in find_figures(claim)):
        others = {n for n in others if size not in cells(lines[n])}
    return "\n".join(line for n, line in enumerate(lines) if n not in others)


def _named_rows(rows: Collection[str], words: str) -> set[str]:
    periods = _periods(words)
    return {row for row in rows if _is_named(row, words, periods)}


def _is_named(row: str, words: str, periods: Collection[range]) -> bool:
    """Tell whether the words have one of the row's names, or a period that its year lies in."""
    for cell in cells(row):
        if is_year(cell):
            year = re.findall(r"\d{4}", cell)[0]
            if year in words or any(int(year) in period for period in periods):
                return True
        elif any(map(str.isalpha, cell)) and not is_amount(cell):
            name = re.escape(cell.casefold())
            if re.search(rf"(?<![a-z]){name}(?![a-z])", words.casefold()):
                return True
    return False


def _periods(words: str) -> list[range]:
    years = [figure for figure in find_figures(words) if figure.kind == "year"]
    return [
        range(int(first.value), int(last.value) + 1)
        for first, last in pairwise(years)
        if _THROUGH.fullmatch(narrowed(words), first.end, last.start)
    ]
