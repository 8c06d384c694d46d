"""Opens a database in memory that holds some data tables, and can reach nothing else."""

import io
import zlib
from collections.abc import Sequence

import duckdb

from deep_research.core.tables import Column, DataTable

Connection = duckdb.DuckDBPyConnection

MEGABYTES = 400
_MOST_PLACES = 8
"""A column with more decimal places than this holds measurements, and not sums of money."""
_SETTINGS: dict[str, str | bool | int | float | list[str]] = {
    "threads": 1,  # With more, ties and the last digits of a sum would vary from run to run.
    "memory_limit": f"{MEGABYTES}MB",
    "temp_directory": "",
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
}


def empty_database() -> Connection:
    return duckdb.connect(config=_SETTINGS)


def seal(database: Connection) -> None:
    """Cut the database off from everything but its own tables. No model's SQL runs before this."""
    database.execute("SET enable_external_access = false").fetchall()
    database.execute("SET lock_configuration = true").fetchall()


def load(database: Connection, name: str, table: DataTable, wanted: Sequence[Column]) -> None:
    """Create a table with the wanted columns of a data table."""
    columns = {table.columns.index(column): column for column in wanted}
    names = ["row", *(f"c{place}" for place in range(len(table.columns)))]
    # DuckDB reads this through fsspec's files in memory, so no copy of the cells is left on disk.
    rows = database.read_csv(
        io.BytesIO(zlib.decompress(table.data)),
        columns=dict.fromkeys(names, "VARCHAR"),
        auto_detect=False,
        header=False,
        sep=",",
        quotechar='"',
        escapechar='"',
    )
    rows.select(*(f"c{place}" for place in columns)).create("cells")
    typed = [
        f"c{place}::{_type_of(database, f'c{place}', column)} AS {quoted(column.name)}"
        for place, column in columns.items()
    ]
    database.execute(f"CREATE TABLE {name} AS SELECT {', '.join(typed)} FROM cells").fetchall()
    database.execute("DROP TABLE cells").fetchall()


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _type_of(database: Connection, cells: str, column: Column) -> str:
    """Choose a type that holds every cell exactly, so that sums of money lose nothing."""
    if column.kind == "text":
        return "VARCHAR"
    point = f"strpos({cells}, '.')"
    [(length, places, has_exponent)] = database.execute(
        f"SELECT max(strlen({cells})), max(if({point} > 0, strlen({cells}) - {point}, 0)),"
        f" bool_or(contains({cells}, 'e') OR contains({cells}, 'E')) FROM cells"
    ).fetchall()
    if column.kind == "date":
        return "TIMESTAMP" if (length or 0) > len("2024-12-31") else "DATE"
    if length is None or has_exponent or places > _MOST_PLACES or length + places > 36:
        return "DOUBLE"
    return f"DECIMAL(38, {places})" if places or length > 18 else "BIGINT"
