"""Chooses what to quote of a table so large that a few of its rows say nothing about it."""

from collections.abc import Sequence
from dataclasses import replace

from deep_research.core.records import SavedPassage
from deep_research.evidence import Passage
from deep_research.evidence.passage_rows import is_row, row_numbers, rows_label
from deep_research.research.extractive.lines import lines_of, with_rows
from deep_research.research.extractive.questions import Question

LARGE_TABLE = 100
"""A table with more rows than this is data. A financial statement has fewer, and is read in order."""
_MOST_ROWS = 25
"""If more rows than this match equally well, the topic asks for none of them in particular."""


def size_of_table(passage: Passage | SavedPassage) -> int:
    """Return how many rows the passage's table has, or 0 if the passage is no piece of a table."""
    _, total = row_numbers(passage.rows) or ((), 0)
    return total


def is_of_large_table(passage: Passage | SavedPassage) -> bool:
    return size_of_table(passage) > LARGE_TABLE


def is_header_alone(passage: SavedPassage) -> bool:
    return passage.rows == rows_label((), size_of_table(passage))


def header_alone(piece: Passage) -> Passage:
    """Return the table's name and header with no rows, which stand for the whole table."""
    body = _body(piece)
    lines = [line for n, line in enumerate(lines_of(piece.text)) if n not in body]
    label = rows_label((), size_of_table(piece))
    return replace(piece, text="\n".join(lines), rows=label, sheet_rows="")


def without_large_tables(passages: Sequence[Passage]) -> list[Passage]:
    """Put each large table's header in place of all its pieces."""
    return list(dict.fromkeys(header_alone(p) if is_of_large_table(p) else p for p in passages))


def rows_asked_for(question: Question, pieces: Sequence[Passage]) -> list[Passage]:
    """Return the rows that the question picks out of a large table, or else the header alone."""
    header = header_alone(pieces[0])
    given = question.held(f"{header.heading}\n{header.text}")
    shares = []
    for piece in pieces:
        lines = lines_of(piece.text)
        shares.append({n: question.share(question.held(lines[n]) - given) for n in _body(piece)})
    best = max((share for own in shares for share in own.values()), default=0)
    chosen = [{n for n, share in own.items() if share == best} for own in shares]
    if not best or sum(map(len, chosen)) > _MOST_ROWS:
        return [header]
    found = zip(pieces, chosen, strict=True)
    return [with_rows(piece, _body(piece), rows) for piece, rows in found if rows]


def _body(piece: Passage) -> list[int]:
    """Return the places of the piece's own rows among its lines."""
    numbers, _ = row_numbers(piece.rows) or ((), 0)
    rows = [n for n, line in enumerate(lines_of(piece.text)) if is_row(line)]
    return rows[len(rows) - len(numbers) :]
