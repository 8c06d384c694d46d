"""Reads a query's rows into records, and decodes a row again only if it has changed.

Every step loads its whole report, though only a few rows differ from the step before. Decoding them
all each time would make a report's cost grow with the square of its outline.
"""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, Generic, TypeVar

import peewee as pw

Record = TypeVar("Record")


class RowCache(Generic[Record]):
    """A record is kept under its row's whole content, so it is never stale. Callers share it."""

    def __init__(
        self,
        columns: Mapping[str, pw.Field],
        record_of: Callable[[dict[str, Any]], Record],
        size: int,
    ) -> None:
        self._columns = columns
        self._record_of = record_of
        self._record = lru_cache(size)(self._decode)

    def read(self, db: pw.Database, query: "pw.ModelSelect[Any]") -> list[Record]:
        """Run the query for this cache's columns, in place of those that it selects."""
        cursor = db.execute(query.select(*self._columns.values()))
        return list(map(self._record, cursor.fetchall()))

    def _decode(self, row: tuple[Any, ...]) -> Record:
        cells = zip(self._columns.items(), row, strict=True)
        return self._record_of({name: field.python_value(cell) for (name, field), cell in cells})
