"""Makes a data table of a table's header and its rows of cells."""

import zlib
from array import array
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import compress, islice
from typing import cast

from deep_research.core.tables import DataTable
from deep_research.evidence.document import Row
from deep_research.evidence.tables.cells import Cell, as_text
from deep_research.evidence.tables.columns import (
    Values,
    decimal_marks,
    described,
    percentages_of,
    typed,
)
from deep_research.evidence.tables.headers import Header, column_names
from deep_research.evidence.tables.merged_amounts import MergedArea, with_merged
from deep_research.evidence.tables.packed import Item, packed
from deep_research.evidence.tables.totals import MOST_FIGURES, says_only_total, total_rows
from deep_research.evidence.text import shorten

GROUP = "Group"
"""This names the column that is made of the labels which stand over groups of rows."""
TOTALS = "Only the rows that add up others, which the table before this one leaves out."
TITLE_TOKENS, MOST_TOTALS_NAMED = 120, 50
_ROWS_AT_ONCE = 2000


@dataclass(frozen=True)
class Body:
    """These are the rows under a header, held by column, with each row's number on its sheet."""

    numbers: Sequence[int]
    columns: Sequence[Sequence[Cell]]

    def row(self, place: int) -> list[Cell]:
        return [column[place] for column in self.columns]

    def only(self, places: Sequence[int]) -> "Body":
        columns = [[column[place] for place in places] for column in self.columns]
        return Body([self.numbers[place] for place in places], columns)

    def without(self, places: Collection[int]) -> "Body":
        if not places:
            return self
        kept = [place not in places for place in range(len(self.numbers))]
        columns = [packed(compress(column, kept), len(kept)) for column in self.columns]
        return Body(array("l", compress(self.numbers, kept)), columns)


def data_tables(
    header: Header,
    body: Body,
    titles: Sequence[str],
    summed: Collection[int] = (),
    merged: Sequence[MergedArea] = (),
) -> list[DataTable]:
    """Return the table, if it has data. A formula adds up the rows numbered `summed`.

    A total may be a thing in its own right, as revenue or a nation is. Then the totals follow as a
    second table, where a query can reach them and still counts nothing twice.
    """
    body = body.without(_repeated_headers(header.rows, body))
    body, groups = _without_group_labels(body)
    if not body.numbers:
        return []
    marks = decimal_marks(body.columns)
    columns = _typed(body, marks)
    starts = {n for n in range(1, len(groups)) if groups[n] != groups[n - 1]}
    by_formula = [n for n, number in enumerate(body.numbers) if number in summed] if summed else []
    totals = sorted(total_rows(_with_labels(body, columns), starts, by_formula))
    titles = [*titles, *header.titles]
    if not totals:
        return [_table(header, body.numbers, columns, groups, titles, merged)]
    labels = [_label(body, place) for place in totals]
    if _names_groups_once(columns):  # The row that has a group's name may be its total.
        body = Body(body.numbers, [_filled_down(body.columns[0]), *body.columns[1:]])
    del columns

    def part(own: Body, own_titles: Sequence[str]) -> DataTable:
        own_groups = [group_of[number] for number in own.numbers] if groups else []
        # A total's label may have made a column of years look like text, so they are typed again.
        return _table(header, own.numbers, _typed(own, marks), own_groups, own_titles, merged)

    group_of = dict(zip(body.numbers, groups, strict=False))
    named = (label or f"row {body.numbers[n]}" for label, n in zip(labels, totals, strict=True))
    left_out = tuple(islice(dict.fromkeys(named), MOST_TOTALS_NAMED))
    table = replace(part(body.without({*totals}), titles), totals_left_out=left_out)
    if all(map(says_only_total, labels)):
        return [table]
    return [table, part(body.only(totals), [TOTALS, *titles])]


def _table(
    header: Header,
    numbers: Sequence[int],
    columns: list[Values],
    groups: Sequence[str],
    titles: Sequence[str],
    merged: Sequence[MergedArea],
) -> DataTable:
    if _names_groups_once(columns):
        columns[0] = columns[0]._replace(texts=_filled_down(columns[0].texts), parsed=None)
    names = list(header.rows) or [("",) * len(columns)]
    if mixed := [place for place, column in enumerate(columns) if column.percentages]:
        own = column_names(names, len(columns))
        columns += [percentages_of(columns[place]) for place in mixed]
        names = [(*own, *(f"{own[place]} (%)" for place in mixed))]
    if groups:
        columns.append(Values("text", groups))
        names = [(*row, GROUP) for row in names]
    about = list(map(described, column_names(names, len(columns)), columns))
    return DataTable(
        with_merged(about, columns, numbers, merged),
        len(numbers),
        _compressed([map(str, numbers), *(column.texts for column in columns)]),
        shorten(" ".join(dict.fromkeys(filter(None, titles))), TITLE_TOKENS),
    )


def _typed(body: Body, marks: set[str]) -> list[Values]:
    return [_typed_column(body, place, marks) for place in range(len(body.columns))]


def _typed_column(body: Body, place: int, marks: set[str]) -> Values:
    names_rows = place == 0 and len(body.columns) > 1
    values = typed(cells := list(body.columns[place]), marks, names_rows)
    if values.kind == "number":
        has_room = len(cells) * len(body.columns) <= MOST_FIGURES
        values = values._replace(parsed=values.numbers() if has_room else None)
    if values.texts is cells:  # They are packed already, and memory is short.
        return values._replace(texts=cast(Sequence[str], body.columns[place]))
    return values._replace(texts=packed(values.texts, len(cells)))


def _with_labels(body: Body, columns: Sequence[Values]) -> list[Values]:
    """Add the words that stand in columns of dates or numbers, as a total's label may."""
    labels = [""] * len(body.numbers)
    for cells, column in zip(body.columns[:2], columns, strict=False):
        for place in sorted(column.unreadable):
            labels[place] = as_text(cells[place])
    return [*columns, Values("text", labels)] if any(labels) else list(columns)


def _label(body: Body, place: int) -> str:
    texts = (cell for cell in body.row(place) if isinstance(cell, str))
    words = dict.fromkeys(text for text in texts if any(map(str.isalpha, text)))
    return " ".join(islice(words, 2))


def _repeated_headers(header: Sequence[Row], body: Body) -> set[int]:
    """Return the places where the header is printed again, as on each new page."""
    last = {row[-1] for row in header}
    if last.isdisjoint(body.columns[-1]):
        return set()
    places = (place for place, cell in enumerate(body.columns[-1]) if cell in last)
    return {place for place in places if tuple(map(as_text, body.row(place))) in header}


def _without_group_labels(body: Body) -> tuple[Body, list[str]]:
    """Take out the rows that only name a group or hold a note, and return each other row's group."""
    if len(body.columns) < 2:
        return body, []
    lone, merged = {}, set()
    for place, (first, second) in enumerate(zip(*body.columns[:2], strict=True)):
        if (second == "" or second == first) and isinstance(first, str):
            cells = set(body.row(place))
            if cells <= {first, ""} and any(map(str.isalpha, first)):
                lone[place] = first
                if (second and len(body.columns) > 2) or first.endswith((":", "：")):
                    merged.add(place)
    # A name alone is a row whose values are missing, unless the table opens with one over data.
    in_groups = 0 in lone and 1 not in lone and len(lone) > 1 and 2 * len(lone) <= len(body.numbers)
    labels = lone if in_groups else {place: lone[place] for place in merged}
    groups, group = [], ""
    for place in range(len(body.numbers) if labels else 0):
        if place in labels:
            group = labels[place].rstrip(":：")
        else:
            groups.append(group)
    return body.without(labels), groups if any(groups) else []


def _names_groups_once(columns: Sequence[Values]) -> bool:
    """Tell whether the first column has each group's name in the group's first row alone.

    That is how merged cells are saved as CSV, and how a pivot table is laid out.
    """
    first = columns[0]
    if len(columns) < 3 or first.unreadable or not first.texts[0] or all(first.texts):
        return False
    names = list(filter(None, first.texts))
    sparse = 2 * len(names) <= len(first.texts) + 1
    return sparse and len(set(names)) == len(names) and all(columns[1].texts)


def _filled_down(cells: Sequence[Item]) -> list[Item]:
    filled = list(cells)
    for place in range(1, len(filled)):
        if filled[place] == "":
            filled[place] = filled[place - 1]
    return filled


def _compressed(columns: Sequence[Iterable[str]]) -> bytes:
    """Return the columns as compressed CSV. `csv.writer` takes four times as long."""
    packer, parts, cells = zlib.compressobj(1), [], list(map(iter, columns))
    while (batch := [list(islice(column, _ROWS_AT_ONCE)) for column in cells])[0]:
        lines = map(",".join, zip(*map(_quoted, batch), strict=True))
        parts.append(packer.compress("\n".join([*lines, ""]).encode(errors="replace")))
    return b"".join([*parts, packer.flush()])


def _quoted(texts: list[str]) -> list[str]:
    joined = "".join(texts)
    if "," not in joined and '"' not in joined and "\n" not in joined:
        return texts
    return [text and '"' + text.replace('"', '""') + '"' for text in texts]
