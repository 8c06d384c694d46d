"""Reads CSV and its kin. Every value stays as it was typed: 1.234 and 01/02 are not interpreted."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, compress, islice, zip_longest

from deep_research.errors import UnreadableError
from deep_research.evidence.reading.content import Content, line
from deep_research.evidence.reading.sheet import Sheet, SizeBudget
from deep_research.evidence.reading.sheet_tables import read_sheet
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
BLOCK, ROWS_AT_ONCE = 2**20, 500
UNTIDY = ("  ", " |", "| ", '="')
ASCII_SEPARATORS = str.maketrans("\x01\x1f\x1e", "\t\t\n")


def read_delimited(text: str) -> Content:
    sample = "".join(islice(_blocks(text), 1))[:SAMPLE]
    declared = DECLARED.match(sample)
    if declared:
        sample = sample[declared.end() :]
    separator = declared[1] if declared else _separator(sample)
    cells = (sample.count(separator) + sample.count("\n")) * max(len(text) / SAMPLE, 1)

    def lines() -> Iterator[str]:
        every = chain.from_iterable(map(io.StringIO, _blocks(text)))
        return chain(["\n"], islice(every, 1, None)) if declared else every

    try:
        sheet = _sheet(_reader(lines(), separator, strict=True), int(cells))
    except csv.Error:
        # A quotation mark that is never closed would swallow every row after it.
        try:
            records = (next(_reader([row.rstrip("\n")], separator)) for row in lines())
            sheet = _sheet(records, int(cells))
        except csv.Error as error:
            raise UnreadableError(
                Message("unreadable_value", count=csv.field_size_limit())
            ) from error
    blocks, tables = read_sheet(sheet)
    return Content(blocks, unread=(*sheet.unread,), titled_by_heading=False, tables=(*tables,))


def _blocks(text: str) -> Iterator[str]:
    """Yield the text cleaned, in runs of whole lines, so that a large one is never copied whole."""
    start = 0
    while start < len(text):
        end = text.find("\n", start + BLOCK) + 1 or len(text)
        block = text[start:end].replace("\r\n", "\n")
        is_clean = block.replace("\n", "").replace("\t", "").isprintable()
        yield block if is_clean else clean(block.translate(ASCII_SEPARATORS))
        start = end


def _reader(lines: Iterable[str], separator: str, strict: bool = False) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _sheet(records: Iterable[list[str]], cells: int) -> Sheet:
    sheet = Sheet("", SizeBudget())
    sheet.expect(cells)
    records = iter(records)
    top = list(islice(records, TOP_ROWS))
    if (short := _short_header(top)) is not None:
        top[short].insert(0, "")
        sheet.unread.append(Message("header_short", row=short + 1))
    overlong = []
    number = width = alike = 0  # The last `alike` rows all had `width` values.
    waiting: list[list[str]] = []
    for count, record in enumerate(chain(top, records), 1):
        if (
            len(record) > 1
            and record[0][:1] in ":-=_"
            and all(map(RULE.fullmatch, map(str.strip, record)))
        ):
            continue
        if not sheet.shows_enough:
            sheet.put_row(number, {n: (_value(text), None) for n, text in enumerate(record)})
        elif len(waiting) < ROWS_AT_ONCE:
            waiting.append(record)
        else:
            _add_data(sheet, number, waiting)
            waiting = [record]
        number += 1
        if len(record) > width > 2 and alike > 1 and any(map(str.strip, record[width:])):
            overlong.append(count)
        else:
            alike = alike + 1 if len(record) == width else 1
            width = len(record)
    _add_data(sheet, number, waiting)
    if overlong:
        sheet.unread.append(Message("rows_overlong", count=len(overlong), row=overlong[0]))
    return sheet


def _value(text: str) -> str:
    return line(AS_TEXT.sub(r"\1", text))


def _add_data(sheet: Sheet, end: int, records: list[list[str]]) -> None:
    """Add the records, which end before the row `end`, to the data of a large sheet."""
    filled = list(map(str.strip, map("".join, records)))
    columns: dict[int, Sequence[str]] = {}
    for column, cells in enumerate(zip_longest(*compress(records, filled), fillvalue="")):
        joined = f"|{'|'.join(cells)}|"
        is_tidy = joined.isprintable() and not any(mark in joined for mark in UNTIDY)
        if any(cells):
            columns[column] = cells if is_tidy else list(map(_value, cells))
    sheet.data.add(list(compress(range(end - len(records), end), filled)), columns)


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
