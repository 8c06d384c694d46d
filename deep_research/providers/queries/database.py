"""Opens a database in memory that holds some data tables, and can reach nothing else."""

from collections.abc import Sequence

import duckdb
import pyarrow as pa
import pyarrow.csv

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
    database = duckdb.connect(config=_SETTINGS)
    # These come last, because they forbid some of the other settings.
    database.execute("SET enable_external_access = false").fetchall()
    database.execute("SET lock_configuration = true").fetchall()
    return database


def load(database: Connection, name: str, table: DataTable, wanted: Sequence[Column]) -> None:
    """Create a table with the wanted columns of a data table."""
    columns = {table.columns.index(column): column for column in wanted}
    cells = pyarrow.csv.read_csv(
        pa.CompressedInputStream(pa.BufferReader(table.data), "gzip"),  # This reads zlib too.
        pyarrow.csv.ReadOptions(
            column_names=["row", *(f"c{place}" for place in range(len(table.columns)))],
            use_threads=False,
            block_size=1 << 21,
        ),
        pyarrow.csv.ParseOptions(newlines_in_values=True),
        pyarrow.csv.ConvertOptions(
            column_types={f"c{place}": pa.string() for place in columns},
            include_columns=[f"c{place}" for place in columns],
            null_values=[""],
            strings_can_be_null=True,
        ),
    )
    database.register("cells", cells)
    typed = [
        f"c{place}::{_type_of(database, f'c{place}', column)} AS {quoted(column.name)}"
        for place, column in columns.items()
    ]
    database.execute(f"CREATE TABLE {name} AS SELECT {', '.join(typed)} FROM cells").fetchall()
    database.unregister("cells")
    del cells
    # A process that holds much memory is not used again, and starting one takes most of a second.
    pa.default_memory_pool().release_unused()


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
