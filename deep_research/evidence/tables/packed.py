"""Holds a long column in little memory. As a list, a million short texts take 60 MB."""

from array import array
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, TypeVar, overload

Item = TypeVar("Item")
_CHUNK = 4096


class PackedColumn(Sequence[Item]):
    """The cells are kept in chunks, so reading them in order is quick. No text has a line break."""

    def __init__(self, cells: Iterable[Item] = ()) -> None:
        self._chunks: list[Any] = []
        self._starts = [0]
        self._open: tuple[int, Sequence[Item]] = (-1, ())
        cells = iter(cells)
        while chunk := list(islice(cells, _CHUNK)):
            self.extend(chunk)

    def extend(self, cells: Sequence[Any]) -> None:
        if not cells:
            return
        try:
            self._chunks.append(array("d", cells) if type(cells[0]) is float else "\n".join(cells))
        except TypeError:  # The cells are of several types.
            self._chunks.append(cells)
        self._starts.append(self._starts[-1] + len(cells))

    def __len__(self) -> int:
        return self._starts[-1]

    def __iter__(self) -> Iterator[Item]:
        return chain.from_iterable(map(_unpacked, self._chunks))

    def count(self, value: Any) -> int:
        """Count a value's cells. Most chunks can be seen to lack a text without unpacking them."""
        line = f"\n{value}\n"
        chunks = (c for c in self._chunks if not isinstance(c, str) or line in f"\n{c}\n")
        return sum(_unpacked(chunk).count(value) for chunk in chunks)

    @overload
    def __getitem__(self, place: int) -> Item: ...
    @overload
    def __getitem__(self, place: slice) -> list[Item]: ...
    def __getitem__(self, place: int | slice) -> Item | list[Item]:
        if isinstance(place, slice):
            return list(islice(self, *place.indices(len(self))))
        number = bisect_right(self._starts, place) - 1
        if self._open[0] != number:
            self._open = number, _unpacked(self._chunks[number])
        return self._open[1][place - self._starts[number]]


def packed(cells: Iterable[Item], count: int) -> Sequence[Item]:
    """Return about `count` cells as a sequence, which is packed if it is long."""
    return PackedColumn(cells) if count > _CHUNK else list(cells)


def _unpacked(chunk: Any) -> Sequence[Any]:
    cells: Sequence[Any] = chunk.split("\n") if isinstance(chunk, str) else chunk
    return cells
