"""Finds the rows that add up other rows, which would count twice in any sum.

Arithmetic decides. Small round numbers add up by chance, so the less a row looks like a total, the
more digits have to agree.
"""

import re
from array import array
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate, islice
from math import log10, sqrt
from random import Random

from deep_research.evidence.tables.columns import SAMPLE, Values

_ONLY_A_TOTAL = re.compile(r"(?:sub-?|grand)totals?|[合总總小共][计計]|总和")
_MAYBE_A_TOTAL = re.compile(r"totals?|sum|all|world|overall|汇总|总[数额量]")
_TOTAL_OF = re.compile(r"total.+|.+[合总總小][计計]")
_WHOLE_AREA = re.compile(r"全[国國省市县]")
_AVERAGE = re.compile(r"average|mean|平均[值数]?")
_ANY_WORD = re.compile(
    "|".join(kind.pattern for kind in (_ONLY_A_TOTAL, _MAYBE_A_TOTAL, _WHOLE_AREA, _AVERAGE))
    + "|.*(?:total|[合总總小][计計]|汇总).*"
)
_HINTS = ("total", "sum", "all", "world", "average", "mean", *"计計总全均")
"""Each of those words holds one of these, which are far quicker to look for."""
_NO_LETTER = re.compile(r"[(（].*[)）]|[\W\d_]")
_LONGEST_LABEL = 60
EVERY_ROW = 5_000
"""In a longer table, a row is tried only if it looks different, or passes a quick test."""
MOST_FIGURES = 5_000_000
"""The last columns of a very large table are enough to tell, and all would not fit in memory."""
DIGITS_AT_AN_END, DIGITS_INSIDE, DIGITS_WITH_A_GAP = 3.0, 4.0, 1.0
NEARLY = 0.15
"""A nation's figure is compiled apart from its provinces', and may be this far from their sum."""


class _Figures:
    """This is a column of numbers, which gives the sum of any run of its rows at once."""

    def __init__(self, column: Values) -> None:
        self.texts, self.values = column.texts, column.numbers()
        values = self.values.tolist()
        self.sums = array("d", list(accumulate(values, initial=0.0)))
        self._largest = max(max(values), -min(values))
        decimals = max(len(text.partition(".")[2]) for text in self.texts[:SAMPLE])
        self.step = 10.0**-decimals

    def is_in_reach(self, start: int, row: int) -> bool:
        """Tell whether some cell is still large enough to be the sum of the rows from `start` on."""
        return abs(self.sums[row] - self.sums[start]) <= 2 * self._largest

    def may_add_up(self, start: int, row: int) -> bool:
        gap = abs(self.sums[row] - self.sums[start] - self.values[row])
        return bool(self.values[row]) and gap <= self.step * sqrt(row - start) * 1.001

    def ends_near(self, head: int) -> range:
        """Return about where the rows under `head` reach its value, if their sum keeps growing."""
        end = bisect_left(self.sums, self.sums[head + 1] + self.values[head], head + 1)
        return range(max(end - 1, head + 3), min(end + 2, len(self.sums)))

    def agreement(self, total: float, parts: float, count: int) -> float:
        """Return how many digits of a total the sum of its parts confirms, allowing for rounding."""
        gap = abs(total - parts)
        if total and gap <= abs(total) * 1e-11:
            digits = f"{abs(total):.11e}".replace(".", "").partition("e")[0].rstrip("0")
            # The zeros of a round number confirm nothing, but any sum may end in one.
            return log10(1 + int(digits) * (10 if len(digits) > 2 and total % 10 == 0 else 1))
        rounding = self.step * max(1, sqrt(count))
        if gap <= rounding * 1.001 and abs(total) > 30 * rounding:
            return log10(abs(total) / (2 * rounding))
        return 0


def _holds_amounts(column: Values) -> bool:
    """Tell whether the column has numbers that are neither years nor the rows' serial numbers."""
    if column.kind != "number":
        return False
    top = list(filter(None, column.texts[:SAMPLE]))
    are_years = len(top) > 2 and all(len(text) == 4 and "1950" <= text <= "2060" for text in top)
    return not are_years and top[:4] != ["1", "2", "3", "4"][: max(len(top), 3)]


def _hinting(labels: Sequence[str]) -> set[str]:
    text = "\n".join(labels).lower()
    if not (hints := [hint for hint in _HINTS if hint in text]):
        return set()
    short = (label for label in set(labels) if len(label) < _LONGEST_LABEL)
    return set(filter(re.compile("|".join(hints), re.I).search, short))


def says_only_total(label: str) -> bool:
    """Tell whether a total's label is empty or a word such as "Total", and so names no thing."""
    word = _NO_LETTER.sub("", label.lower())
    return word in ("", "total") or bool(_ONLY_A_TOTAL.fullmatch(word))


def total_rows(
    columns: Sequence[Values], group_starts: Collection[int], summed: Collection[int]
) -> set[int]:
    """Return the places of the total rows. A formula says that those in `summed` are such."""
    return _Search(columns, group_starts).totals(summed)


class _Search:
    def __init__(self, columns: Sequence[Values], group_starts: Collection[int]) -> None:
        self._count = len(columns[0].texts)
        self._labels = [column.texts for column in columns if column.kind == "text"]
        numbers = list(filter(_holds_amounts, columns))
        self._figures = list(map(_Figures, numbers[-(MOST_FIGURES // self._count) :]))
        self._only_rates = all(c.unit == "%" for c in columns if _holds_amounts(c))
        self._group_starts = group_starts
        self._words = self._worded_rows()
        self._word_counts = Counter(self._words.values())
        self._gaps = self._rows_with_gaps([c.texts for c in columns if not _holds_amounts(c)])
        self._found: set[int] = set()

    def totals(self, summed: Collection[int]) -> set[int]:
        named = {row for row, word in self._words.items() if _ONLY_A_TOTAL.fullmatch(word)}
        self._found = {*summed, *named}
        if self._figures and self._count > 2:
            for labels in self._labels:
                self._found |= self._repeated_total(labels)
            self._find_below_their_parts()
            self._find_above_their_parts()
            self._found |= set(filter(self._stands_for_all, self._words))
            self._treat_labels_alike(certain={*summed, *named, self._count - 1})
            self._found |= self._worded_like_totals()
        return self._found if len(self._found) < self._count else set()

    def _treat_labels_alike(self, certain: set[int]) -> None:
        """Let most rows with a label decide for the rest. One may be mistyped, or add up by chance."""
        found = Counter(word for row, word in self._words.items() if row in self._found)
        for row, word in self._words.items():
            if 2 * found[word] >= self._word_counts[word] and self._is_bare_word(row):
                self._found.add(row)
            elif 4 * found[word] < self._word_counts[word] and row not in certain:
                self._found.discard(row)

    def _worded_like_totals(self) -> set[int]:
        """Return the "Total ..." rows of a statement in which others like them add up.

        Some follow deductions, as total fixed assets do, and so are no plain sums.
        """
        rows = {row for row, word in self._words.items() if _TOTAL_OF.fullmatch(word)}
        proven = {self._words[row] for row in rows & self._found}
        if len(proven) > 1 and 2 * len(proven) >= len(rows):
            return rows
        # "Total Wine" is a shop, but a Chinese name hardly ever ends as a total does.
        return {row for row in rows if proven and not self._words[row].startswith("total")}

    def _worded_rows(self) -> dict[int, str]:
        """Return the rows whose label may name a total, each with the letters of that label."""
        rows: dict[int, str] = {}
        for labels in self._labels:
            letters = {label: _NO_LETTER.sub("", label.lower()) for label in _hinting(labels)}
            words = {label: word for label, word in letters.items() if _ANY_WORD.fullmatch(word)}
            if words:
                rows |= {row: words[label] for row, label in enumerate(labels) if label in words}
        return rows

    def _rows_with_gaps(self, names: Sequence[Sequence[str]]) -> set[int]:
        """Return the rows that lack a label, a date or a serial number, which most rows have."""
        gapped = (own for own in names if 0 < 3 * own.count("") <= self._count)
        return {row for labels in gapped for row, label in enumerate(labels) if not label}

    def _candidates(self, starts: Sequence[int]) -> Iterator[int]:
        """Yield the rows worth a close look. `starts` grows as totals are found among them."""
        marked = {*self._words, *self._gaps, *self._found}
        if not self._labels:
            yield from sorted(marked)
            return
        marked.add(self._count - 1)
        in_reach = self._figures
        for row in range(self._count):
            start = starts[-1]
            if row == start:
                in_reach = self._figures
            elif in_reach:
                in_reach = [column for column in in_reach if column.is_in_reach(start, row)]
            if (
                self._count <= EVERY_ROW
                or row in marked
                or row == start
                or (in_reach and any(column.may_add_up(start, row) for column in in_reach))
            ):
                yield row

    def _find_below_their_parts(self) -> None:
        """Find each total of the rows since an earlier total, the start of a group or the top."""
        starts = [0]
        # For each start, this holds what the totals before it add to each column's running sum.
        doubled = {0: [0.0] * len(self._figures)}
        for row in self._candidates(starts):
            so_far = doubled[starts[-1]]
            for start in {0, *starts[-4:], self._group_start(row, starts[-1])}:
                before = doubled.get(start, so_far)
                parts = [
                    column.sums[row] - column.sums[start] - (now - then)
                    for column, now, then in zip(self._figures, so_far, before, strict=True)
                ]
                at_an_end = start == 0 and row == self._count - 1
                if row not in self._found and self._adds_up(
                    row, parts, range(start, row), at_an_end
                ):
                    self._found.add(row)
            if row in self._found:
                starts.append(row + 1)
                doubled[row + 1] = [
                    now + column.values[row]
                    for column, now in zip(self._figures, so_far, strict=True)
                ]

    def _group_start(self, row: int, earliest: int) -> int:
        """Return where the group above a row that looks like a total starts."""
        start = row - 1
        if self._labels and (row in self._words or row in self._gaps):
            earliest = (
                max(earliest, row - EVERY_ROW) if row in self._words else max(earliest, row - 50)
            )
            labels = self._labels[0]
            while start > earliest and start not in self._group_starts:
                if not self._group_starts and labels[start - 1] != labels[row - 1]:
                    break
                start -= 1
            return start if earliest <= start < row - 1 else earliest if row in self._words else 0
        return 0

    def _find_above_their_parts(self) -> None:
        """Find a total in the first row, and subtotals that each stand above their group."""
        if self._labels:
            for first in (0, 1):
                self._found |= self._heads_of_groups(first)
        rest = self._found - {0}
        parts = [
            column.sums[-1] - column.values[0] - sum(column.values[row] for row in rest)
            for column in self._figures
        ]
        if self._labels and self._adds_up(0, parts, range(1, self._count), at_an_end=True):
            self._found.add(0)

    def _heads_of_groups(self, row: int) -> set[int]:
        """Return the subtotals from this row on, if group follows group to the end of the table."""
        heads = set()
        while row < self._count and (end := self._end_of_group(row)):
            heads.add(row)
            row = end
        reaches_the_end = all(rest in self._found for rest in range(row, self._count))
        return heads if len(heads) > 1 and (reaches_the_end or len(heads) > 2) else set()

    def _end_of_group(self, head: int) -> int | None:
        ends: Collection[int] = range(head + 3, self._count + 1)
        if self._count > EVERY_ROW:
            ends = {end for column in self._figures for end in column.ends_near(head)}
        for end in sorted(ends, reverse=True):
            parts = [column.sums[end] - column.sums[head + 1] for column in self._figures]
            if self._adds_up(head, parts, range(head + 1, end), at_an_end=True):
                return end
        return None

    def _adds_up(self, row: int, parts: Sequence[float], rows: range, at_an_end: bool) -> bool:
        """Tell whether the row holds `parts`, the sums of those rows, and not by chance."""
        digits = self._digits([column.values[row] for column in self._figures], parts, len(rows))
        if not digits:
            return False
        filled = (
            n for n in rows if n not in self._found and any(c.values[n] for c in self._figures)
        )
        count = len(list(islice(filled, 3)))
        for_any_column = log10(len(self._figures))
        if row in self._words and self._is_bare_word(row):
            return count > 1 or digits > 2
        if row in self._words:
            # Among many rows of a shop called "Total Wine", one will add up by chance.
            repeats = self._word_counts[self._words[row]]
            return digits > for_any_column + 1.5 * log10(repeats) + (0 if count > 1 else 2)
        needed = DIGITS_AT_AN_END if at_an_end and count > 2 else DIGITS_INSIDE
        if row in self._gaps:
            needed = DIGITS_WITH_A_GAP + (0 if at_an_end else 1 + log10(len(self._gaps)))
        # A row that only repeats one other row adds nothing up.
        return count > 1 and digits >= needed + for_any_column

    def _digits(self, totals: Sequence[float], parts: Sequence[float], count: int) -> float:
        """Return how many digits agree in all. Columns that repeat each other count once."""
        agreed = {
            total: column.agreement(total, part, max(count, 1))
            for column, total, part in zip(self._figures, totals, parts, strict=True)
        }
        return sum(agreed.values())

    def _repeated_total(self, labels: Sequence[str]) -> set[int]:
        """Return the rows of a label that adds up all the others, as a nation does year by year."""
        # In a column that adds up, a total holds about half of the sum. A sample shows that.
        probe = max(self._figures, key=lambda column: column.sums[-1])
        step = self._count // EVERY_ROW + 1
        places = sorted(Random(0).sample(range(self._count), self._count // step))
        sizes: defaultdict[str, float] = defaultdict(float)
        for place in places:
            sizes[labels[place]] += probe.values[place]
        if not 3 <= len(sizes) <= len(places) // 2:
            return set()
        least = 0.3 * sum(sizes.values())
        large = {label for label, size in sizes.items() if size > least > 0}
        bare = (labels[row] for row in self._words if self._is_bare_word(row))
        worded = _hinting(list(bare))
        for label in sorted(large | worded):
            rows = {row for row, own in enumerate(labels) if own == label}
            if len(rows) < 2 or 2 * len(rows) > self._count or not label:
                continue
            totals = [sum(map(column.values.__getitem__, rows)) for column in self._figures]
            parts = [
                column.sums[-1] - sum(map(column.values.__getitem__, rows | self._found))
                for column in self._figures
            ]
            if self._digits(totals, parts, self._count) >= DIGITS_INSIDE + log10(len(totals)):
                return rows
            others = self._count - len(rows)
            nearly = any(t and abs(t - p) <= NEARLY * t for t, p in zip(totals, parts, strict=True))
            # One row for each year, say, and never a share of the rows as a category has.
            if rows <= self._words.keys() and nearly and others >= 2 * len(rows):
                return rows
        return set()

    def _is_bare_word(self, row: int) -> bool:
        word = self._words[row]
        return bool(_MAYBE_A_TOTAL.fullmatch(word) or _WHOLE_AREA.fullmatch(word))

    def _stands_for_all(self, row: int) -> bool:
        """Tell whether a row at the top or the bottom is for the whole, though it is no exact sum.

        The table may list only some of the parts, or hold rates.
        """
        word = self._words[row]
        if row in self._found or min(row, self._count - 1 - row) > 2:
            return False
        beyond = range(row) if row < self._count - 1 - row else range(row + 1, self._count)
        if not all(other in self._found or other in self._words for other in beyond):
            return False
        if self._word_counts[word] > 1:
            return False
        rest = [n for n in range(self._count) if n != row and n not in self._found]
        for column in self._figures:
            others = [column.values[n] for n in rest if column.texts[n]]
            own = column.values[row]
            if not (others and column.texts[row]):
                continue
            if _AVERAGE.fullmatch(word):
                whole = abs(own - sum(others) / len(others)) <= max(column.step, abs(own) / 200)
            elif self._is_bare_word(row):
                whole = self._only_rates or bool(_WHOLE_AREA.fullmatch(word)) or own > max(others)
            else:
                whole = word.endswith(("计", "計")) and own > max(others)
            if whole:
                return True
        return False
