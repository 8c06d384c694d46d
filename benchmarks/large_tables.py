"""What a large table costs, from its file to a query's result. docs/benchmarks.md has the figures.

The table has 300,000 rows of 10 columns, or as many rows as BENCHMARK_ROWS says.
"""

import csv
import os
import random
import tempfile
import threading
import time
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date, timedelta
from importlib.util import find_spec
from pathlib import Path

import openpyxl
import psutil
import rig

from deep_research.evidence.tables import tables_of
from deep_research.providers.files.library import open_library
from deep_research.providers.queries import run_query
from deep_research.providers.reader_pool import carry_on

HEADER = ["Order", "Date", "Region", "Shop", "Product", "Units", "Price", "Sales", "Cost", "Margin"]
ROWS = int(os.environ.get("BENCHMARK_ROWS", 300_000))
QUERY = 'SELECT "Region", SUM("Sales"), COUNT(*) FROM t1 GROUP BY 1 ORDER BY 1'
Row = list[str | float | date]


def from_csv(server: str | None) -> rig.Figures:
    with tempfile.TemporaryDirectory() as folder:
        write_csv(path := Path(folder, "orders.csv"), ROWS)
        return _measured(path)


def from_xlsx(server: str | None) -> rig.Figures:
    """If python-calamine is installed, this also gives the time that it takes to read the cells."""
    with tempfile.TemporaryDirectory() as folder:
        write_xlsx(path := Path(folder, "orders.xlsx"), ROWS)
        figures = dict(_measured(path))
        if find_spec("python_calamine"):
            from python_calamine import load_workbook

            figures["calamine"] = _timed(
                lambda: load_workbook(path).get_sheet_by_index(0).to_python()
            )
        return figures


def _measured(path: Path) -> rig.Figures:
    """Index the file and query it, in reader processes that have started as a worker's have."""
    (small := path.with_name("small.csv")).write_text("Region,Sales\na,1", "utf-8")
    _query(small)
    peak, ended = [0], threading.Event()

    def watch() -> None:
        while not ended.wait(0.2):
            with suppress(psutil.Error):
                peak.append(sum(process.memory_info().rss for process in _processes()))

    threading.Thread(target=watch, daemon=True).start()
    first, further = _timed(lambda: _query(path)), _timed(lambda: _query(path))
    ended.set()
    return {"first_result": first, "further_query": further, "peak_mb": max(peak) >> 20}


def _query(path: Path) -> None:
    library, _ = open_library([str(path)], path.with_name("cache"), carry_on)
    [table] = tables_of(library.document(path.as_uri()))
    result, _ = run_query(QUERY, {"t1": table})
    assert sum(int(row[2]) for row in result.rows) in (1, ROWS)


def _processes() -> list[psutil.Process]:
    return [own := psutil.Process(), *own.children(recursive=True)]


def _timed(work: Callable[[], object]) -> dict[str, float]:
    def cpu_seconds() -> float:
        # The first four are the user and system times of a process and of its ended children.
        return float(sum(sum(process.cpu_times()[:4]) for process in _processes()))

    before, started = cpu_seconds(), time.monotonic()
    work()
    return {"cpu_s": round(cpu_seconds() - before, 1), "s": round(time.monotonic() - started, 1)}


def rows(count: int) -> Iterator[Row]:
    rng = random.Random(1)
    for number in range(count):
        units, price = rng.randint(1, 500), rng.randint(100, 99_999) / 100
        yield [
            f"A{number:07}",
            date(2020, 1, 1) + timedelta(rng.randrange(1500)),
            rng.choice(["North", "South", "East", "West", "华中"]),
            f"Shop {rng.randrange(2000)}",
            f"Product {rng.randrange(300)}",
            units,
            price,
            round(units * price, 2),
            round(units * price * rng.uniform(0.5, 0.9), 2),
            round(rng.random(), 4),
        ]


def write_csv(path: Path, count: int) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([HEADER, *rows(count)])


def write_xlsx(path: Path, count: int) -> None:
    """Let openpyxl save the header and a row, and add the rest as XML, which is ten times quicker."""
    book = openpyxl.Workbook()
    for row in (HEADER, *rows(1)):
        book.active.append(row)
    book.save(path)
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    top, _, end = parts.pop(name := "xl/worksheets/sheet1.xml").partition(b'<row r="2"')
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for other, data in parts.items():
            archive.writestr(other, data)
        with archive.open(name, "w") as sheet:
            sheet.write(top.replace(b"A1:J2", b"A1:J%d" % (count + 1)))
            for number, row in enumerate(rows(count), 2):
                cells = (
                    _cell(f"{a}{number}", cell) for a, cell in zip("ABCDEFGHIJ", row, strict=True)
                )
                sheet.write(f'<row r="{number}">{"".join(cells)}</row>'.encode())
            sheet.write(end.partition(b"</row>")[2])


def _cell(place: str, value: str | float | date) -> str:
    if isinstance(value, str):
        return f'<c r="{place}" t="inlineStr"><is><t>{value}</t></is></c>'
    if isinstance(value, date):
        return f'<c r="{place}" s="1"><v>{(value - date(1899, 12, 30)).days}</v></c>'
    return f'<c r="{place}"><v>{value}</v></c>'


if __name__ == "__main__":
    rig.main(__doc__, {"csv": from_csv, "xlsx": from_xlsx})
