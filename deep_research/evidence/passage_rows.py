"""Reads the table rows in a passage's text back into cells, and tells which rows they are."""

from collections.abc import Sequence

from deep_research.evidence.document import Row
from deep_research.evidence.table_splitting import header_rows, is_amount


def is_row(line: str) -> bool:
    return line.startswith("| ") and line.endswith(" |")


def cells(line: str) -> Row:
    return tuple(cell.strip() for cell in line[1:-1].split("|"))


def header_size(rows: Sequence[Row]) -> int:
    """Count the header's rows. A list of names and amounts has none, and merged cells add one."""
    if len(rows) < 2 or (len(rows[0]) == 2 and is_amount(rows[0][1])):
        return 0
    size, most = 1, min(header_rows(rows), len(rows) - 1)
    while size < most and (len(set(rows[size - 1])) < len(rows[0]) or not all(rows[size - 1][1:])):
        size += 1
    return size


def joined_header(rows: Sequence[Row], width: int) -> Row:
    """Make one header of several rows, by joining what each says of a column."""
    columns = (dict.fromkeys(row[n] for row in rows if row[n]) for n in range(width))
    return tuple(map(" / ".join, columns))


def row_numbers(label: str) -> tuple[Sequence[int], int] | None:
    """Read a passage's `rows`, as in "31-60 of 140", as the rows' numbers and the table's size."""
    spans, _, total = label.partition(" of ")
    if not total:
        return None
    ends = [span.split("-") for span in spans.split(", ") if span]
    return [n for end in ends for n in range(int(end[0]), int(end[-1]) + 1)], int(total)


def rows_label(numbers: Sequence[int], total: int) -> str:
    """Write the `rows` of a passage that has only these rows of its table."""
    return f"{', '.join(map(str, numbers))} of {total}"
