"""Reads a passage's text as lines, and keeps those that speak to a question."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from deep_research.evidence import Passage
from deep_research.evidence.document import FENCE
from deep_research.evidence.passage_rows import cells, header_size, is_row, row_numbers, rows_label
from deep_research.research.extractive.questions import Question, Word

ITEM = re.compile(r"- |\d{1,3}[.)] ")
TICK = re.compile("[□☐]")
_LINE = re.compile(rf"^{FENCE}\n(?s:.*?)\n{FENCE}$|^.*\S.*", re.MULTILINE)
_WORTH_QUOTING = 0.4
"""A line needs this share of the score of the best line in its passage."""
_WORTH_A_ROW = 0.6
_FEW_ROWS = 7
_TICKED = re.compile(r"[| ]*[√✓☑]\s?\w+(?:[| ]+[□☐]\s?\w+)+[| ]*")


def lines_of(text: str) -> list[str]:
    """Return each paragraph, list item and table row. A block of code counts as one."""
    lines: list[str] = _LINE.findall(text)
    # A form's tick that only opens what follows it says nothing.
    return [
        line for n, line in enumerate(lines, 1) if n == len(lines) or not _TICKED.fullmatch(line)
    ]


def is_table(text: str) -> bool:
    return any(map(is_row, lines_of(text)))


def is_code(line: str) -> bool:
    return line.startswith(f"{FENCE}\n")


def trimmed(passage: Passage, question: Question, given: set[Word]) -> Passage:
    """Return the part that has the question's words, other than those `given` by its heading.

    A table stays whole if it is short, or is itself what was asked for.
    """
    lines = lines_of(passage.text)
    if rows := [n for n, line in enumerate(lines) if is_row(line)]:
        body = rows[header_size([cells(lines[n]) for n in rows]) :]
        given = given | question.held("\n".join(lines[: body[0]]))
        if len(body) <= _FEW_ROWS or question.share(given) >= 0.5:
            return passage
        return with_rows(passage, body, _rows(lines, body, question, given))
    good = _good(lines, range(len(lines)), question, given, _WORTH_QUOTING)
    first, last = min(good), max(good)
    while first and (_goes_on(lines[first - 1], lines[first])):
        first -= 1
    while last + 1 < len(lines) and _goes_on(lines[last], lines[last + 1]):
        last += 1
    return replace(passage, text="\n\n".join(lines[first : last + 1]))


def with_rows(passage: Passage, body: Sequence[int], chosen: Collection[int]) -> Passage:
    """Keep only the `chosen` lines of the table's `body`. Each keeps its number in the table."""
    lines = lines_of(passage.text)
    kept = {*range(len(lines))}.difference(body).union(chosen)
    numbers, total = row_numbers(passage.rows) or (range(1, len(body) + 1), len(body))
    # Counted from the end, since a piece may repeat a group's name above its own rows.
    rows = [n for n, line in enumerate(lines) if is_row(line)]
    numbered = zip(rows[::-1], numbers[::-1], strict=False)
    label = rows_label(sorted(number for n, number in numbered if n in kept), total)
    on_sheet = zip(rows[::-1], passage.sheet_rows.split(",")[::-1], strict=False)
    sheet_rows = ",".join(number for n, number in sorted(on_sheet) if n in kept)
    text = "\n".join(lines[n] for n in sorted(kept))
    return replace(passage, text=text, rows=label, sheet_rows=sheet_rows)


def _goes_on(line: str, following: str) -> bool:
    """Tell whether a list, some code or what a name stands for belongs with the line before it."""
    ended = line.rstrip("\"'”’)）").endswith((*".!?。！？", FENCE))
    return not ended or bool(ITEM.match(following)) or is_code(following)


def _rows(lines: list[str], body: list[int], question: Question, given: set[Word]) -> set[int]:
    """Return the rows that match, each with the row that names its group, such as "Current assets"."""
    good = _good(lines, body, question, given, _WORTH_A_ROW)
    groups = [n for n in body if not any(cells(lines[n])[1:])]
    above = {n: max((group for group in groups if group <= n), default=n) for n in body}
    return {*good, *(above[n] for n in good), *(n for n in body if above[n] in good)}


def _good(
    lines: list[str], among: Sequence[int], question: Question, given: set[Word], least: float
) -> list[int]:
    shares = {n: question.share(question.held(lines[n]) - given) for n in among}
    return [n for n in among if shares[n] >= least * max(shares.values())]
