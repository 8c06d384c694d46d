"""What reading the user's files costs, the first time and again. docs/benchmarks.md has the figures."""

import os
import random
import sys
import textwrap
import threading
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import rig

from deep_research.evidence import read_document

OFFLINE = {"planner_provider": "extractive", "writer_provider": "extractive"}
# From Debian's sqlite3-doc and postgresql-doc-15.
MANUALS = ["/usr/share/doc/sqlite3", "/usr/share/doc/postgresql-doc-15"]
PAGES = 300


def folder(server: str | None) -> rig.Figures:
    """Two offline reports on the same unchanged files, each with a new worker.

    BENCHMARK_FILES may name other folders, separated as in PATH.
    """
    paths = _given() or MANUALS
    with rig.installed(server) as install:
        first = _report(install, paths, "How does write-ahead logging work?")
        second = _report(install, paths, "When is a partial index useful?")
        kept = (file.stat().st_size for file in install.settings.cache_dir.rglob("*"))
        files = sum(file.is_file() for path in paths for file in Path(path).rglob("*"))
        return {"files": files, "first": first, "second": second, "cache_mb": sum(kept) // 10**6}


def pdf(server: str | None) -> rig.Figures:
    """A first offline report on a made-up PDF of prose and ruled tables, or on BENCHMARK_FILES."""
    with rig.installed(server) as install:
        (path := install.folder / "report.pdf").write_bytes(_pdf_of(list(map(_page, range(PAGES)))))
        return _report(install, _given() or [str(path)], os.environ.get("BENCHMARK_TOPIC", "cost"))


def dense_pdf(server: str | None) -> rig.Figures:
    """CPU time to read BENCHMARK_PAGES of prose, and of prose and tables, beside pdf-inspector."""
    import pdf_inspector

    figures, count = {}, int(os.environ.get("BENCHMARK_PAGES", "1000"))
    for name, page in (("prose", _page_of_prose), ("prose and tables", _page)):
        data = _pdf_of(list(map(page, range(count))))
        started = time.process_time()
        pdf_inspector.process_pdf_bytes(data)
        between = time.process_time()
        read_document(data, "file:///report.pdf")
        theirs, ours = between - started, time.process_time() - between
        figures[name] = {
            "cpu_s": round(ours, 1),
            "pdf_inspector_cpu_s": round(theirs, 1),
            "times": round(ours / theirs, 1),
        }
    return figures


def _given() -> list[str]:
    return [path for path in os.environ.get("BENCHMARK_FILES", "").split(os.pathsep) if path]


def _report(install: rig.Install, paths: list[str], topic: str) -> rig.Figures:
    """From the topic to the finished report, with a worker that has just started."""
    install.env["DEEP_RESEARCH_DOCS_DIRS"] = os.pathsep.join(paths)
    worker = psutil.Process(install.worker().pid)
    rig.finish(install, [rig.confirmed(install, "Warm up", sections=rig.SECTIONS[:1])])
    before, started = _cpu_seconds(worker), time.monotonic()
    with _peaks(worker) as peaks:
        options = OFFLINE | {"search_api_config": {"paths": paths}}
        report_id = install.service.create_report_plan(topic, options, wait_seconds=0).report_id
        while (report := install.service.get_report(report_id)).status == "planning":
            time.sleep(0.05)
        if report.status == "failed":
            sys.exit(f"A report failed: {report.error}")
        planned = time.monotonic()
        install.service.update_report_outline(report_id, confirm=True)
        rig.finish(install, [report_id])
    figures = {
        "outline_s": round(planned - started, 1),
        "report_s": round(time.monotonic() - started, 1),
        "cpu_s": round(_cpu_seconds(worker) - before, 1),
        "worker_peak_mb": peaks.pop(worker.pid),
        "reader_peak_mb": max(peaks.values(), default=0),
        "warnings": install.service.get_report(report_id).warnings,
    }
    worker.terminate()
    worker.wait(30)
    return figures


def _cpu_seconds(worker: psutil.Process) -> float:
    """With that of its readers, living or ended."""
    return sum(sum(p.cpu_times()[:4]) for p in [worker, *worker.children()])


@contextmanager
def _peaks(worker: psutil.Process) -> Iterator[dict[int, int]]:
    peaks: dict[int, int] = {}
    ended = threading.Event()

    def watch() -> None:
        while not ended.wait(0.1):
            for process in [worker, *worker.children()]:
                with suppress(OSError, IndexError):  # It has just ended.
                    peaks[process.pid] = rig.megabytes(process.pid)

    (watcher := threading.Thread(target=watch)).start()
    try:
        yield peaks
    finally:
        ended.set()
        watcher.join()


def _pdf_of(pages: list[str]) -> bytes:
    kids = " ".join(f"{4 + 2 * n} 0 R" for n in range(len(pages)))
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>".encode(),
        b"<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ]
    for number, page in enumerate(pages):
        stream = zlib.compress(page.encode("ascii", "ignore"))
        objects += [
            b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents %d 0 R"
            b"/Resources<</Font<</F 3 0 R>>>>>>" % (5 + 2 * number),
            b"<</Length %d/Filter/FlateDecode>>\nstream\n%s\nendstream" % (len(stream), stream),
        ]
    body = b"".join(b"%d 0 obj\n%s\nendobj\n" % pair for pair in enumerate(objects, 1))
    return b"%PDF-1.4\n" + body + b"trailer<</Root 1 0 R>>\n%%EOF"


def _page(number: int) -> str:
    """Twenty lines of prose above a table of 25 rows and 5 columns."""
    words = " ".join(rig.article(f"{number}-storage cost")[1]).split()
    chance = random.Random(number)
    texts = [(50, 740 - 13 * n, " ".join(words[12 * n : 12 * n + 12])) for n in range(20)]
    for row in range(25):
        cells = [chance.choice(words), *(f"{chance.randrange(10**7):,}" for _ in range(4))]
        texts += [(54 + 100 * n, 439 - 15 * row, cell) for n, cell in enumerate(cells)]
    rules = [f"50 {450 - 15 * n} m 550 {450 - 15 * n} l S" for n in range(26)]
    rules += [f"{50 + 100 * n} 450 m {50 + 100 * n} 75 l S" for n in range(6)]
    return "\n".join([*rules, *(_printed(*text) for text in texts)])


def _page_of_prose(number: int) -> str:
    """Fifty lines of up to 100 characters."""
    paragraphs = rig.article(f"{number}-storage cost")[1]
    lines = [line for paragraph in paragraphs for line in textwrap.wrap(paragraph, 100)][:50]
    return "\n".join(_printed(50, 740 - 13 * n, line) for n, line in enumerate(lines))


def _printed(x: int, y: int, text: str) -> str:
    return f"BT /F 10 Tf {x} {y} Td <{text.encode().hex()}> Tj ET"


if __name__ == "__main__":
    rig.main(__doc__, {"folder": folder, "pdf": pdf, "dense_pdf": dense_pdf})
