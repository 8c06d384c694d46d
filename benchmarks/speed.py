"""Time, tokens and idle cost at the usual size. docs/benchmarks.md explains the figures."""

import json
import os
import random
import statistics
import subprocess
import sys
import time
from functools import partial

import rig

REPORT_TOKENS = 3600
MINIMAL_SERVER = """
from mcp.server import MCPServer
server = MCPServer("minimal")
@server.tool()
def echo(text: str) -> str:
    return text
server.run()
"""
CLIENT = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "b", "version": "1"},
}
TO_TOOL_LIST = [
    {"id": 1, "method": "initialize", "params": CLIENT},
    {"method": "notifications/initialized"},
    {"id": 2, "method": "tools/list"},
]


def draft_as_long_as_the_report(call: rig.Call) -> dict[str, str]:
    if "draft" not in call.fields:
        return {}
    return {"draft": rig.prose("", "en", REPORT_TOKENS)}


def common_job(parallel: int, server: str | None, drafts: bool = False) -> rig.Figures:
    """Six sections, four researched in two rounds, from the topic to the file."""
    with rig.installed(server) as install:
        install.env["DEEP_RESEARCH_PARALLEL_SECTIONS"] = str(parallel)
        install.worker()
        rig.finish(install, [rig.confirmed(install, "Warm up")])
        world = install.world
        world.calls.clear()
        if drafts:
            world.storyline = draft_as_long_as_the_report
        world.scale, started = 1, time.monotonic()
        rig.finish(install, [rig.confirmed(install)])
        prompts = [call for call in world.calls if call.is_model]
        return {
            "simulated_seconds": round(time.monotonic() - started, 1),
            "prompt_tokens": sum(rig.tokens(call.text) for call in prompts),
            "cacheable_tokens": rig.cacheable(prompts),
            "model_calls": len(prompts),
            "searches": len(world.of("tavily")),
        }


def quick_answer(server: str | None) -> rig.Figures:
    """A question with no report, from asking it to its checked answer."""
    with rig.installed(server) as install:
        install.worker()
        install.service.ask_report(question="Warm up", options=rig.TAVILY)
        world = install.world
        world.calls.clear()
        world.scale, started = 1, time.monotonic()
        answer = install.service.ask_report(question=rig.TOPIC, options=rig.TAVILY)
        if answer.status != "completed":
            sys.exit(f"The answer is {answer.status}: {answer.error}")
        return {
            "simulated_seconds": round(time.monotonic() - started, 1),
            "model_calls": answer.usage.model_calls,
            "searches": answer.usage.searches,
        }


def load(server: str | None) -> rig.Figures:
    """Fifty reports at once on two workers, with a frontend polling."""
    with rig.installed(server, scale=0.01) as install:
        workers = [install.worker(), install.worker()]
        waiting = [rig.confirmed(install, f"{rig.TOPIC} ({n})") for n in range(50)]
        started, polls = time.monotonic(), []
        for report_id in waiting:
            install.service.generate_report(report_id)
        while waiting:
            asked = time.monotonic()
            report = install.service.get_report(waiting[0])
            polls.append(time.monotonic() - asked)
            if report.status == "failed":
                sys.exit(f"A report failed: {report.error}")
            waiting = waiting[report.status == "completed" :]
            time.sleep(0.05)
        return {
            "seconds": round(time.monotonic() - started, 1),
            "extra_writes": len(install.world.of("prose")) - 6 * 50,
            "get_report_p95_ms": round(statistics.quantiles(polls, n=20)[-1] * 1000),
            "worker_peak_mb": max(rig.megabytes(worker.pid) for worker in workers),
        }


def start(server: str | None) -> rig.Figures:
    """From launching an MCP server to its list of tools; ours and a minimal one take turns."""
    with rig.installed(server) as install:

        def seconds(*command: object) -> float:
            started = time.monotonic()
            process = install.spawn(*command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            for message in TO_TOOL_LIST:
                _send(process, message)
            taken = time.monotonic() - started
            process.communicate()
            return taken

        ours = partial(seconds, rig.SCRIPTS / "deep-research-mcp")
        pairs = [(ours(), seconds(sys.executable, "-c", MINIMAL_SERVER)) for _ in range(11)]
    own, minimal = (statistics.median(times) for times in zip(*pairs, strict=True))
    return {
        "seconds": round(own, 2),
        "minimal": round(minimal, 2),
        "ratio": round(own / minimal, 2),
    }


def commands(server: str | None) -> rig.Figures:
    """The CPU seconds of two commands, beside those of importing Typer and Rich."""
    with rig.installed(server) as install:

        def seconds(*command: object) -> float:
            taken = []
            for _ in range(5):
                before = os.times()
                if install.spawn(*command).wait():
                    sys.exit(f"{command} failed.")
                after = os.times()
                user = after.children_user - before.children_user
                taken.append(user + after.children_system - before.children_system)
            return round(statistics.median(taken), 2)

        libraries = seconds(sys.executable, "-c", "import typer, rich.console, rich.table")
        ours = {name: seconds(rig.SCRIPTS / "deep-research", name) for name in ("--help", "list")}
    return {"typer_and_rich": libraries} | ours


def waiting(server: str | None) -> rig.Figures:
    """The MCP server's share of a core while a client waits for a report of 44,000 words.

    It is measured while the report is written, and then while a revision's model is silent.
    """
    with rig.installed(server) as install:
        install.world.hook = rig.Lifelike(install.world, section_tokens=2500)
        report_id = install.start(sections=[f"Storage {n}" for n in range(25)])
        process = install.spawn(
            rig.SCRIPTS / "deep-research-mcp", stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )

        def status_after(seconds: int) -> str:
            arguments = {"report_id": report_id, "wait_seconds": seconds}
            params = {"name": "get_report", "arguments": arguments}
            reply = _send(process, {"id": 3, "method": "tools/call", "params": params})
            return json.loads(reply)["result"]["structuredContent"]["status"]

        def percent_of_a_core(once: bool) -> float:
            used, started = rig.cpu_seconds(process.pid), time.monotonic()
            while status_after(45) in ("queued", "running") and not once:
                pass
            used = rig.cpu_seconds(process.pid) - used
            return round(100 * used / (time.monotonic() - started), 1)

        for message in TO_TOOL_LIST:
            _send(process, message)
        status_after(0)
        install.worker()
        figures = {"while_written": percent_of_a_core(once=False)}
        with rig.holding(install.world, "prose") as held:
            install.service.revise_section(report_id, 1, "Be brief.")
            held.wait()
            figures["while_silent"] = percent_of_a_core(once=True)
        claims = install.service.get_claims(report_id)
        return figures | {"words": sum(len(claim.sentence.split()) for claim in claims)}


def _send(process: subprocess.Popen[bytes], message: dict[str, object]) -> bytes:
    """Send an MCP server a message, and return the reply if it is a request."""
    process.stdin.write(json.dumps({"jsonrpc": "2.0"} | message).encode() + b"\n")
    process.stdin.flush()
    reply = process.stdout.readline() if "id" in message else b""
    if "id" in message and b'"result"' not in reply:
        sys.exit("The server did not answer.")
    return reply


def idle(server: str | None) -> rig.Figures:
    """A worker's share of a core over 30 quiet seconds, then how soon it claims new work."""
    with rig.installed(server) as install:
        worker = install.worker()
        rig.finish(install, [rig.confirmed(install)])
        time.sleep(2)
        before = rig.cpu_seconds(worker.pid)
        time.sleep(30)
        used, delays, rng = rig.cpu_seconds(worker.pid) - before, [], random.Random(1)
        for _ in range(20):
            time.sleep(rng.uniform(0.5, 1))
            report = install.rows(install.service.create_report_plan(rig.TOPIC).report_id)
            delays.append(report.steps[0].started_at - report.created_at)
        return {
            "percent_of_a_core": round(used / 30 * 100, 2),
            "longest_pick_up_s": round(max(delays), 2),
        }


if __name__ == "__main__":
    jobs = {"chain": partial(common_job, 1), "parallel": partial(common_job, 4)}
    jobs["drafted"] = partial(common_job, 1, drafts=True)
    measures = {measure.__name__: measure for measure in (load, start, commands, waiting, idle)}
    rig.main(__doc__, jobs | {"answer": quick_answer} | measures)
