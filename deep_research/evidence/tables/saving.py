"""Writes data tables as bytes, and reads them back only when they are used."""

import hashlib
import io
import json
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import cached_property
from typing import Any, overload

from deep_research.core.tables import Column, DataTable


def tables_as_bytes(tables: Sequence[DataTable]) -> bytes:
    """Return a line of JSON that describes the tables, followed by the data of each."""
    about = [asdict(table) | {"data": len(table.data)} for table in tables]
    return b"".join([json.dumps(about).encode(), b"\n", *(table.data for table in tables)])


def data_digest(tables: Sequence[DataTable] | None) -> str:
    """Return a text that changes with any value, though what the cells show may stay the same."""
    return "" if tables is None else hashlib.sha256(tables_as_bytes(tables)).hexdigest()


def _column(saved: dict[str, Any]) -> Column:
    saved["examples"] = tuple(saved["examples"])
    saved["merged"] = tuple(map(tuple, saved.get("merged", ())))
    return Column(**saved)


class SavedTables(Sequence[DataTable]):
    """These tables are loaded at their first use, so that reading passages doesn't pay for them."""

    def __init__(self, load: Callable[[], bytes]) -> None:
        self._load = load

    @cached_property
    def _tables(self) -> list[DataTable]:
        saved, tables = io.BytesIO(self._load()), []
        for about in json.loads(saved.readline()):
            about["columns"] = tuple(map(_column, about["columns"]))
            about["totals_left_out"] = tuple(about["totals_left_out"])
            tables.append(DataTable(**about | {"data": saved.read(about["data"])}))
        return tables

    def __len__(self) -> int:
        return len(self._tables)

    @overload
    def __getitem__(self, place: int) -> DataTable: ...
    @overload
    def __getitem__(self, place: slice) -> list[DataTable]: ...
    def __getitem__(self, place: int | slice) -> DataTable | list[DataTable]:
        return self._tables[place]
