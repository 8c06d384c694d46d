"""Decides, for a whole column at once, whether it holds numbers, dates or text."""

import re
from array import array
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from itertools import compress, islice
from typing import NamedTuple, cast

from deep_research.core.tables import Column, ColumnKind
from deep_research.evidence.currencies import SIGNS
from deep_research.evidence.tables.cells import (
    Cell,
    Measure,
    Reading,
    as_text,
    plain,
    read_date,
    read_number,
)
from deep_research.evidence.text import shorten

EXAMPLES, EXAMPLE_TOKENS = 8, 20
SAMPLE = 200
_PLAIN_LINES = re.compile(r"(?:(?:-?(?:0|[1-9][0-9]{0,14}+)(?:\.[0-9]++)?+)?+\n)*+")
_CODE = re.compile(r"0\d+|\d{16,}")
_ID_DIGITS = 11


class Values(NamedTuple):
    """These are a column's cells, each written as `DataTable.data` holds it."""

    kind: ColumnKind
    texts: Sequence[str]
    unit: str = ""
    unreadable: frozenset[int] = frozenset()
    """The cells at these places held something else, and their texts are empty."""
    percentages: tuple[tuple[int, str], ...] = ()
    """These are the places and values of the percentages among amounts of another unit."""
    parsed: "array[float] | None" = None
    """This keeps what `numbers` gives, since parsing is much of what a large table costs."""

    def numbers(self) -> "array[float]":
        """Return the values of a column of numbers, with 0 for an empty cell."""
        return self.parsed or array("d", [float(text) if text else 0.0 for text in self.texts])


def decimal_marks(columns: Iterable[Sequence[Cell]]) -> set[str]:
    """Return the decimal marks that some of a table's cells leave no doubt about."""
    samples = (cell for cells in columns for cell in islice(cells, SAMPLE))
    readings = (read_number(cell) for cell in samples if isinstance(cell, str))
    return {"." if r.usual else "," for r in readings if r and not (r.usual and r.other)}


def typed(cells: Sequence[Cell], marks: set[str], names_rows: bool = False) -> Values:
    """Return a column's values. The table's decimal `marks` settle what the column leaves open.

    A column that `names_rows` stays text sooner, since a row would lose its name with the cell.
    """
    kinds = set(map(type, cells))
    texts = cast(Sequence[str], cells) if kinds == {str} else None
    if not any(cell != "" for cell in cells) or _are_codes(cells):
        return _text(cells, texts)
    # Most large columns are plain numbers, which need no look at each cell.
    lines = "\n".join([*texts, ""]) if texts else ""
    if texts and _PLAIN_LINES.fullmatch(lines) and ("," not in marks or "." not in lines):
        return Values("number", texts)
    if not texts and (stored := _stored_numbers(cells, kinds)):
        return stored
    # With no sign of the contrary, 1,234 is a thousand and more. Nothing tells what 01/02 is.
    usual = None if len(marks) == 2 else "," not in marks
    return (
        _read(cells, "date", read_date, None, names_rows)
        or _read(cells, "number", read_number, usual, names_rows)
        or _text(cells, texts)
    )


def _stored_numbers(cells: Sequence[Cell], kinds: set[type]) -> Values | None:
    """Return the column if a spreadsheet stored all its cells as numbers of one unit."""
    if str in kinds and any(cell for cell in cells if isinstance(cell, str)):
        return None
    if Measure not in kinds:
        if str in kinds:
            return Values("number", ["" if cell == "" else f"{cell:.15g}" for cell in cells])
        texts = ("%.15g " * len(cells) % tuple(cells)).split()  # One call is quicker than many.
        return Values("number", texts, parsed=array("d", cast(Sequence[float], cells)))
    units = {cell.unit for cell in cells if isinstance(cell, Measure)}
    if float in kinds or len(units) > 1:
        return None
    texts = [plain(cell.value) if isinstance(cell, Measure) else "" for cell in cells]
    return Values("number", texts, units.pop())


def _text(cells: Sequence[Cell], texts: Sequence[str] | None) -> Values:
    return Values("text", texts or list(map(as_text, cells)))


def _sample(cells: Sequence[Cell]) -> list[Cell]:
    return [cell for cell in cells[:: len(cells) // SAMPLE + 1] if cell != ""]


def _are_codes(cells: Sequence[Cell]) -> bool:
    """Tell whether the cells are all long runs of digits of one length, as telephone numbers are."""
    texts = list(map(as_text, _sample(cells)))
    alike = len(texts) > 1 and len(set(map(len, texts))) == 1 and all(map(str.isdecimal, texts))
    return alike and len(texts[0]) >= _ID_DIGITS and not all(t.endswith("00") for t in texts)


def _read(
    cells: Sequence[Cell],
    kind: ColumnKind,
    read: Callable[[Cell], Reading | None],
    usual: bool | None,
    names_rows: bool,
) -> Values | None:
    """Return the column as values of this kind, unless too many of its cells are something else."""
    sample = _sample(cells)
    if sample and not any(map(read, sample)):
        return None
    counts = Counter(cells)
    if kind == "number" and any(isinstance(c, str) and _CODE.fullmatch(c) for c in counts):
        return None
    readings = {cell: reading for cell in counts if (reading := read(cell))}
    unit = _unit(readings, counts)
    # A currency is often written in the first row alone. A percentage is no amount, though.
    units = {unit} if unit in ("%", "‰") else {unit, ""}
    values = _settled({c: r for c, r in readings.items() if r.unit in units}, usual)
    # A dash or a row of dots says that there is no value.
    others = {
        cell: count
        for cell, count in counts.items()
        if cell not in values and any(map(str.isalnum, as_text(cell)))
    }
    readable = sum(map(counts.__getitem__, values))
    # One word, such as "n/a", may stand for a missing value any number of times.
    missing = max((n for c, n in others.items() if not re.search(r"\d", as_text(c))), default=0)
    stray = sum(others.values()) - (0 if names_rows else missing)
    if not readable or missing > 4 * readable or stray * (20 if names_rows else 3) > readable:
        return None
    texts = [values.get(cell, "") for cell in cells]
    places = frozenset(n for n, cell in enumerate(cells) if cell in others) if others else ()
    rates = _settled({c: r for c, r in readings.items() if unit and r.unit == "%"}, usual)
    percentages = tuple((n, rates[cells[n]]) for n in sorted(places) if cells[n] in rates)
    if percentages and not all(readings[cell].unit for cell in values):
        unit = ""  # It lists different measures, so a bare number may be years as well as money.
    return Values(kind, texts, unit, frozenset(places), percentages)


def percentages_of(column: Values) -> Values:
    """Return a column's percentages as a column of their own, where no sum mixes them with money."""
    rates = dict(column.percentages)
    return Values("number", [rates.get(place, "") for place in range(len(column.texts))], "%")


def _unit(readings: Mapping[Cell, Reading], counts: Mapping[Cell, int]) -> str:
    units: Counter[str] = Counter()
    for cell, reading in readings.items():
        units[reading.unit] += counts[cell]
    bare = units.pop("", 0)
    unit, count = units.most_common(1)[0] if units else ("", 0)
    is_currency = unit[-1:] in (*SIGNS, "元") and len(units.keys() - {"%"}) == 1
    return unit if count >= bare or is_currency else ""


def _settled(readings: Mapping[Cell, Reading], usual: bool | None) -> dict[Cell, str]:
    """Return each cell's value. One with two meanings follows the cells that have only one.

    It has no value if those disagree, or if there are none and `usual` doesn't say.
    """
    ways = {bool(r.usual) for r in readings.values() if not (r.usual and r.other)}
    ways_agree_on_comma = ways == {False}
    if ways:
        usual = ways.pop() if len(ways) == 1 else None
    if ways_agree_on_comma and _has_comma_thousands(readings.values()):
        usual = None
    values = {}
    for cell, (one, other, _) in readings.items():
        if one == other or not (one and other):
            values[cell] = one or other
        elif usual is not None:
            values[cell] = one if usual else other
    return values


def _has_comma_thousands(readings: Collection[Reading]) -> bool:
    """Tell whether a cell such as 1,200 is unlikely to be 1.2, as no sure one has three decimals."""
    decimals = {len(r.other.partition(".")[2]) for r in readings if not r.usual}
    return 3 not in decimals and any(
        r.usual != r.other and r.usual and re.search(r"\.\d\d0\Z", r.other) for r in readings
    )


def described(name: str, values: Values) -> Column:
    unreadable = len(values.unreadable)
    blank = values.texts.count("")
    empty = blank - unreadable
    if values.kind == "text":
        counts = Counter(values.texts)
        del counts[""]
        examples = tuple(shorten(text, EXAMPLE_TOKENS) for text, _ in counts.most_common(EXAMPLES))
        return Column(name, "text", examples=examples, distinct=len(counts), empty=empty)
    if values.kind == "number":
        found = set(compress(values.numbers(), values.texts) if blank else values.numbers())
        ends, distinct = (plain(min(found)), plain(max(found))), len(found)
    else:
        dates = set(values.texts) - {""}
        ends, distinct = (min(dates), max(dates)), len(dates)
    return Column(name, values.kind, values.unit, *ends, (), distinct, empty, unreadable)
