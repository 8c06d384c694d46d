"""What the benchmarks share: an installation wired to the simulated world of the tests."""

import argparse
import json
import os
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

ROOT = Path(__file__).resolve().parent.parent
sys.path[:0] = [str(ROOT), str(ROOT / "tests")]

from harness import SCRIPTS, SECTIONS, TOPIC, Install, holding, until  # noqa: E402
from lifelike import Lifelike  # noqa: E402
from world import PASSAGE, SENTENCE, Call, Reply, World, article, prose, text_of, tokens  # noqa: E402

__all__ = [
    "PASSAGE", "ROOT", "SCRIPTS", "SECTIONS", "SENTENCE", "TOPIC", "Call", "Install", "Lifelike",
    "Reply", "World", "article", "holding", "prose", "text_of", "tokens", "until",
]  # fmt: skip

Figures = dict[str, Any]
TAVILY = {"search_api": "tavily", "number_of_queries": 2}


@contextmanager
def installed(server: str | None = None, scale: float = 0) -> Iterator[Install]:
    """With a PostgreSQL `server`, the installation gets a scratch database there."""
    with ExitStack() as stack:
        url = stack.enter_context(_scratch_database(server)) if server else ""
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        world = stack.enter_context(World(scale=scale))
        world.hook = Lifelike(world)
        install = stack.enter_context(closing(Install(world, folder, url)))
        install.env["PYTHONPATH"] = str(ROOT)  # Workers run this checkout, whichever is installed.
        yield install


def confirmed(install: Install, topic: str = TOPIC, **arguments: Any) -> str:
    """The id of a report that is planned, by a running worker, and ready to generate."""
    report = install.service.create_report_plan(topic, **{"options": TAVILY} | arguments)
    return install.service.update_report_outline(report.report_id, confirm=True).report_id


def finish(install: Install, report_ids: Sequence[str]) -> float:
    """Generate the reports, and return the seconds until the last is completed."""
    started = time.monotonic()
    for report_id in report_ids:
        install.service.generate_report(report_id)
    for report_id in report_ids:
        while (report := install.service.get_report(report_id)).status != "completed":
            if report.status == "failed":
                sys.exit(f"A report failed: {report.error}")
            time.sleep(0.05)
    return time.monotonic() - started


def cacheable(calls: Sequence[Call]) -> int:
    """Count the prompt tokens that DeepSeek's cache could serve.

    It serves the start of a prompt if that is a whole answered prompt, or if two of those had it.
    """
    total = 0
    for call in calls:
        earlier = [other.text for other in calls if other.end and other.end <= call.start]
        whole = [len(text) for text in earlier if call.text.startswith(text)]
        others = [text for text in earlier if not call.text.startswith(text)]
        shared = whole + [len(os.path.commonprefix([call.text, text])) for text in others]  # noqa: RUF071
        served = max([0, *whole, *sorted(shared)[-2:-1]])
        total += tokens(call.text[:served])
    return total


def milliseconds(action: Callable[[], object], times: int = 200) -> float:
    """The median."""
    taken = []
    for _ in range(times):
        started = time.perf_counter()
        action()
        taken.append(time.perf_counter() - started)
    return round(sorted(taken)[times // 2] * 1000, 2)


def megabytes(pid: int, field: str = "VmHWM") -> int:
    """A process's peak memory, or with VmRSS what it holds now. Linux only."""
    return int(_proc(pid, "status").split(f"{field}:")[1].split()[0]) // 1024


def cpu_seconds(pid: int) -> float:
    user, system = _proc(pid, "stat").rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def main(description: str | None, measures: Mapping[str, Callable[[str | None], Figures]]) -> None:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("--database-url", help="a PostgreSQL server to make a scratch database on")
    arguments = parser.parse_args()
    print(json.dumps(measures[arguments.measure](arguments.database_url)))


def _proc(pid: int, name: str) -> str:
    if sys.platform != "linux":
        sys.exit("This measure reads /proc, so it runs only on Linux.")
    return Path(f"/proc/{pid}/{name}").read_text("utf-8")


@contextmanager
def _scratch_database(server: str) -> Iterator[str]:
    import psycopg

    name = f"benchmark_{uuid.uuid4().hex}"
    with psycopg.connect(server, autocommit=True) as connection:
        connection.execute(f"create database {name}")
        try:
            yield urlsplit(server)._replace(path=f"/{name}").geturl()
        finally:
            connection.execute(f"drop database {name} with (force)")
