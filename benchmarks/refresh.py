"""What a refresh that finds nothing costs, beside its report. docs/benchmarks.md has the figures."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path

import rig


def nothing_new(depth: str, server: str | None) -> rig.Figures:
    """Write a report through Tavily, and refresh it while no page has changed.

    The model sends every query that it may. The refresh's queries find pages that the report has
    not read, and the model keeps nothing of them.
    """
    with rig.installed(server) as install:
        world = install.world
        model = rig.Lifelike(world, insatiable=True)

        def keeping_nothing(call: rig.Call) -> rig.Reply | None:
            reply = model(call)
            if reply and call.kind == "json" and "queries" in (said := json.loads(reply.body)):
                return rig.Reply(json.dumps(said | {"keep": []}))
            return reply

        def measured(job: Callable[[], str]) -> tuple[str, rig.Figures]:
            """Give the job a worker of its own, so that the peak of memory is the job's."""
            world.calls.clear()
            worker = install.worker()
            before = _cpu_with_readers(worker.pid)
            report_id = job()
            while (
                status := install.service.get_report(report_id, wait_seconds=5).status
            ) != "completed":
                if status == "failed":
                    raise SystemExit("A report failed.")
            figures = {
                "cpu_seconds": round(_cpu_with_readers(worker.pid) - before, 1),
                "worker_peak_mb": rig.megabytes(worker.pid),
                "searches": len(world.of("tavily")),
                "model_calls": sum(call.is_model for call in world.calls),
            }
            worker.terminate()
            worker.wait()
            return report_id, figures

        def write() -> str:
            report_id = rig.confirmed(install, depth=depth, options={"search_api": "tavily"})
            return install.service.generate_report(report_id).report_id

        world.hook = model
        report_id, writing = measured(write)
        world.hook = keeping_nothing
        _, refreshing = measured(lambda: install.service.refresh_report(report_id).report_id)
        report = install.rows(report_id)
        price = report.runs[-1].usage.cost_usd
        return {
            "writing": writing,
            "refreshing": refreshing,
            "share_of_price": round(price / (report.usage.cost_usd - price), 2),
            "versions": report.version,
        }


def _cpu_with_readers(pid: int) -> float:
    """Add the time of the processes in which the worker reads pages."""
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    children = [int(child) for path in lists for child in path.read_text("utf-8").split()]
    return rig.cpu_seconds(pid) + sum(map(_cpu_with_readers, children))


if __name__ == "__main__":
    depths = ("quick", "standard", "deep", "exhaustive")
    rig.main(__doc__, {depth: partial(nothing_new, depth) for depth in depths})
