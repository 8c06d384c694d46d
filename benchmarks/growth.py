"""How the product behaves at ten times the usual size. docs/benchmarks.md explains the figures."""

import sys
import time
from dataclasses import replace

import rig

from deep_research.core.records import Status
from deep_research.evidence import Document
from deep_research.providers.catalog import MODEL_PROVIDERS, SEARCH_USD
from deep_research.sources import kind_of_source

OUTLINE = [{"title": f"Storage {n}", "description": "cost, price and supply"} for n in range(50)]


def sections(server: str | None) -> rig.Figures:
    """The same 50 sections as ten reports, then as one. Nothing waits, so this is our own work."""
    figures = {}
    with rig.installed(server) as install:
        worker, world = install.worker(), install.world
        rig.finish(install, [rig.confirmed(install, "Warm up", sections=rig.SECTIONS)])
        for count in (5, 50):
            world.calls.clear()
            before = rig.cpu_seconds(worker.pid)
            for first in range(0, len(OUTLINE), count):
                topic = f"{rig.TOPIC} ({count})"  # With other pages, no cache helps the second.
                report_id = rig.confirmed(install, topic, sections=OUTLINE[first : first + count])
                rig.finish(install, [report_id])
            seconds = rig.cpu_seconds(worker.pid) - before
            prompts = [rig.tokens(call.text) for call in world.calls if call.is_model]
            figures[f"{count} sections"] = {
                "worker_cpu_s_a_section": round(seconds / len(OUTLINE), 2),
                "prompt_tokens_a_section": sum(prompts) // len(OUTLINE),
                "largest_prompt": max(prompts),
                "get_report_ms": rig.milliseconds(
                    lambda r=report_id: install.service.get_report(r)
                ),
                "worker_peak_mb": rig.megabytes(worker.pid),
            }
    return figures


def exhaustive(server: str | None) -> rig.Figures:
    """Reports of 3, 6 and 12 sections that use every query and turn, each in a new installation."""
    figures = {}
    price = MODEL_PROVIDERS["deepseek"].prices["deepseek-flash"]
    for count in (3, 6, 12):
        with rig.installed(server) as install:
            worker, world = install.worker(), install.world
            rig.finish(install, [rig.confirmed(install, "Warm up")])
            world.hook = rig.Lifelike(world, section_tokens=2000, insatiable=True)
            world.calls.clear()
            world.offered.clear()
            given = {"sections": OUTLINE[:count], "options": {"search_api": "tavily"}}
            report_id = rig.confirmed(install, depth="exhaustive", **given)
            at_most = install.service.get_report(report_id).at_most
            before, used = _stored_mb(install), rig.cpu_seconds(worker.pid)
            seconds = rig.finish(install, [report_id])
            calls = [call for call in world.calls if call.is_model]
            read = sum(rig.tokens(call.text) for call in calls)
            cached = rig.cacheable(calls)
            written = sum(rig.tokens(call.reply) for call in calls)
            cost = (
                cached * price.cached + (read - cached) * price.prompt + written * price.completion
            )
            figures[f"{count} sections"] = {
                "pages": len(world.found()),
                "searches": len(world.of("tavily")),
                "seconds": round(seconds, 1),
                "worker_cpu_s": round(rig.cpu_seconds(worker.pid) - used, 1),
                "worker_peak_mb": rig.megabytes(worker.pid),
                "stored_mb": round(_stored_mb(install) - before, 1),
                "prompt_tokens": read,
                "cacheable_tokens": cached,
                "completion_tokens": written,
                "model_usd": round(cost / 1e6, 2),
                "search_usd": round(len(world.of("tavily")) * SEARCH_USD["tavily"], 2),
                "promised_at_most_usd": at_most.cost_usd,
            }
    return figures


def questions(server: str | None) -> rig.Figures:
    """Eight questions, to one worker, about a report of six sections that has read 1,440 pages."""
    seconds, held = [], []
    with rig.installed(server) as install:
        report_id = install.research(sections=OUTLINE[:6], depth="standard").report_id
        _fill_with_pages(install, report_id, 1440)
        worker = install.worker()
        for word in ("cost", "price", "supply", "safety", "subsidy", "demand", "grid", "policy"):
            before = rig.cpu_seconds(worker.pid)
            install.service.ask_report(report_id, f"What is known about {word}?", wait_seconds=0)
            while install.queue.store.reports.any_active():
                time.sleep(0.2)
            if install.rows(report_id).runs[-1].state != "done":
                sys.exit("A question failed.")
            seconds.append(round(rig.cpu_seconds(worker.pid) - before, 2))
            held.append(rig.megabytes(worker.pid, "VmRSS"))
    return {"worker_cpu_s": seconds, "worker_mb": held}


def _fill_with_pages(install: rig.Install, report_id: str, count: int) -> None:
    """Store pages as if the report had read them, which is far quicker than researching."""
    store = install.queue.store
    pages = {}
    for number in range(len(store.sources.latest(report_id)), count):
        title, paragraphs = rig.article(f"{number}-storage cost")
        page = Document(f"https://example.org/{number}", title, "\n\n".join(paragraphs))
        pages[kind_of_source(page.url).address(page)] = page
    # Only a step that holds a claim may keep sources.
    step = install.rows(report_id).steps[-1]
    with store.reports.editing(report_id) as edit:
        claimed = edit.set_step(step.id, state="running", token="benchmark")
    if not store.sources.keep(claimed, pages):
        sys.exit("The pages were not stored.")
    with store.reports.editing(report_id) as edit:
        edit.set_step(step.id, state=step.state, token=step.token)


def _stored_mb(install: rig.Install) -> float:
    files = (file for file in install.settings.data_dir.rglob("*") if file.is_file())
    return sum(file.stat().st_size for file in files) / 10**6


def stored(server: str | None) -> rig.Figures:
    """Reading and sweeping beside 100, then 10,000 copies of a report, a fifth of them cancelled."""
    figures = {}
    with rig.installed(server) as install:
        first = install.finish(install.research(depth="standard").report_id).report_id
        service, store, sweeper = install.service, install.queue.store, install.sweeper()
        report, passages = store.reports.get(first), list(store.reports.passages(first).values())
        for done, count in ((1, 100), (100, 10_000)):
            for number in range(done, count):
                name = f"copy{number}"
                copy = replace(
                    report, id=name, created_at=time.time(), version=0, runs=(), steps=()
                )
                steps = [
                    replace(s, id=s.id.replace(first, name), report_id=name) for s in report.steps
                ]
                if number % 5 == 0:
                    copy = replace(copy, status=Status.CANCELLED)
                    steps = [replace(step, state="ready") for step in steps]
                with store.reports.creating(copy) as edit:
                    for run in report.runs:
                        edit.set_run(edit.add_run(run.request).id, state=run.state)
                    edit.add_version(report.runs[-1].id, report.title, edit.report.sections)
                    edit.add_steps(steps)
                    edit.add_passages(replace(passage, source_id=None) for passage in passages)
            figures[f"{count} reports"] = {
                "list_reports_ms": rig.milliseconds(service.list_reports),
                "list_by_status_ms": rig.milliseconds(
                    lambda: service.list_reports(status="completed")
                ),
                "search_with_no_match_ms": rig.milliseconds(
                    lambda: service.list_reports("yeast"), 20
                ),
                "get_report_ms": rig.milliseconds(lambda: service.get_report(first)),
                "sweep_ms": rig.milliseconds(sweeper.tick),
            }
    return figures


def documents(server: str | None) -> rig.Figures:
    """Two reports over the same 10,000 files, half of them Chinese. Only the first reads them."""
    with rig.installed(server) as install:
        folder = install.folder / "documents"
        folder.mkdir()
        for number in range(10_000):
            title, paragraphs = rig.article(f"{number}-{('storage', '储能')[number % 2]}")
            (folder / f"{number}.md").write_text(
                "\n\n".join([f"# {title}", *paragraphs[:6]]), "utf-8"
            )
        worker, seconds = install.worker(), []
        options = {"search_api_config": {"paths": [str(folder)]}}
        for _ in range(2):
            report_id = rig.confirmed(install, options=options, sections=OUTLINE[:4])
            seconds.append(round(rig.finish(install, [report_id]), 1))
        return {
            "files_mb": sum(file.stat().st_size for file in folder.iterdir()) // 10**6,
            "first_report_s": seconds[0],
            "second_report_s": seconds[1],
            "worker_peak_mb": rig.megabytes(worker.pid),
        }


def memory(server: str | None) -> rig.Figures:
    """What one worker holds after each hundred of 500 three-section reports, ten at a time."""
    held = []
    with rig.installed(server) as install:
        worker = install.worker()
        for batch in range(50):
            topics = [f"{rig.TOPIC} ({batch}, {n})" for n in range(10)]
            given = {"sections": rig.SECTIONS, "depth": "quick"}
            rig.finish(install, [rig.confirmed(install, topic, **given) for topic in topics])
            install.world.calls.clear()
            if batch % 10 == 9:
                held.append(rig.megabytes(worker.pid, "VmRSS"))
    return {"mb_after_each_hundred": held}


def workers(server: str | None) -> rig.Figures:
    """Reports a minute from one worker process and from two, at two latencies."""
    if not server:
        sys.exit("This measure is for PostgreSQL. Give --database-url.")
    figures = {}
    for scale in (0.01, 0.35):
        for count in (1, 2):
            with rig.installed(server) as install:
                processes = [install.worker() for _ in range(count)]
                report_ids = [rig.confirmed(install, f"{rig.TOPIC} ({n})") for n in range(32)]
                before = sum(rig.cpu_seconds(process.pid) for process in processes)
                install.world.scale = scale
                seconds = rig.finish(install, report_ids)
                used = sum(rig.cpu_seconds(process.pid) for process in processes) - before
                figures[f"latency x{scale}, workers: {count}"] = {
                    "reports_a_minute": round(len(report_ids) * 60 / seconds, 1),
                    "cpu_s_a_report": round(used / len(report_ids), 2),
                }
    return figures


if __name__ == "__main__":
    measures = (sections, exhaustive, questions, stored, documents, memory, workers)
    rig.main(__doc__, {measure.__name__: measure for measure in measures})
