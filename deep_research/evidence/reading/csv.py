"""Reads CSV and its kin. Every value stays as it was typed: 1.234 and 01/02 are not interpreted."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from deep_research.errors import UnreadableError
from deep_research.evidence.reading.content import Content
from deep_research.evidence.reading.sheet_layout import blocks_of
from deep_research.evidence.reading.workbook import Sheet, SizeBudget, rows_of
from deep_research.evidence.table_splitting import is_amount
from deep_research.evidence.text import clean
from deep_research.messages import Message

# The least likely to be part of a value comes first, and wins a tie.
SEPARATORS = "\t;|,"
RARE_SEPARATORS = "^~；，: "
DECLARED = re.compile(r'"?sep=(.)"?[,;\t]*\n', re.I)
IN_NUMBER = re.compile(r"(?<=\d),(?=\d)")
RULE = re.compile(r":?[-=_]{3,}:?")
AS_TEXT = re.compile(r'\A="(.*)"\Z')
SAMPLE = 50_000
TOP_ROWS = 200
ASCII_SEPARATORS = str.maketrans("\x01\x1f\x1e", "\t\t\n")


def read_delimited(text: str) -> Content:
    text = clean(text.translate(ASCII_SEPARATORS))
    declared = DECLARED.match(text)
    if declared:
        text = "\n" + text[declared.end() :]
    separator = declared[1] if declared else _separator(text[:SAMPLE])
    try:
        sheet = _sheet(_reader(io.StringIO(text), separator, strict=True))
    except csv.Error:
        # A quotation mark that is never closed would swallow every row after it.
        try:
            sheet = _sheet(next(_reader([row], separator)) for row in text.split("\n"))
        except csv.Error as error:
            raise UnreadableError(
                Message("unreadable_value", count=csv.field_size_limit())
            ) from error
    blocks = blocks_of(rows_of(sheet))
    return Content(blocks, unread=tuple(sheet.unread), titled_by_heading=False)


def _reader(lines: Iterable[str], separator: str, strict: bool = False) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _sheet(records: Iterable[list[str]]) -> Sheet:
    sheet = Sheet("", SizeBudget())
    records = iter(records)
    top = list(islice(records, TOP_ROWS))
    if (short := _short_header(top)) is not None:
        top[short].insert(0, "")
        sheet.unread.append(Message("header_short", row=short + 1))
    overlong = []
    number = width = alike = 0  # The last `alike` rows all had `width` values.
    for count, record in enumerate(chain(top, records), 1):
        if len(record) > 1 and all(RULE.fullmatch(value.strip()) for value in record):
            continue
        for column, value in enumerate(record):
            if value:
                sheet.put(number, column, AS_TEXT.sub(r"\1", value))
        number += 1
        if alike > 1 and width > 2 and any(map(str.strip, record[width:])):
            overlong.append(count)
        else:
            alike = alike + 1 if len(record) == width else 1
            width = len(record)
    if overlong:
        sheet.unread.append(Message("rows_overlong", count=len(overlong), row=overlong[0]))
    return sheet


def _short_header(records: list[list[str]]) -> int | None:
    """Return the index of a header that has no cell for the rows' names, as R writes it."""
    full = [n for n, record in enumerate(records) if sum(map(bool, record)) > 1]
    if len(full) < 2:
        return None
    header, rows = records[full[0]], [records[n] for n in full[1:]]
    one_short = all(header) and all(len(row) == len(header) + 1 for row in rows)
    named = all(row[0] for row in rows) and len({row[0] for row in rows}) == len(rows)
    # If no amounts follow, the short row is a title or a note, and the next is the header.
    is_header = not any(map(is_amount, header[1:])) and any(map(is_amount, rows[0][1:]))
    return full[0] if one_short and named and is_header and any(row[-1] for row in rows) else None


def _separator(sample: str) -> str:
    """Return the separator that cuts most rows alike.

    `csv.Sniffer` is misled by titles and decimal commas.
    """
    scores: dict[str, float] = {mark: _score(_widths(sample, mark)) for mark in SEPARATORS}
    outside_numbers = _score(_widths(IN_NUMBER.sub("", sample), ","))
    one_column = not outside_numbers and _widths(sample, ",")[:1] == [1]
    scores[","] = 0 if one_column else (scores[","] + min(scores[","], outside_numbers)) / 2
    for mark in RARE_SEPARATORS:
        if len(set(widths := _widths(sample, mark))) == 1 and len(widths) > 1:
            scores[mark] = _score(widths) * 0.45
    return max(scores, key=scores.__getitem__)


def _widths(sample: str, separator: str) -> list[int]:
    return [len(record) for record in _reader(io.StringIO(sample), separator) if any(record)]


def _score(widths: Iterable[int]) -> int:
    counts = Counter(width for width in widths if width > 1)
    return counts.total() + max(counts.values(), default=0)
