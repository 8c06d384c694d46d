"""Kills workers at random while they write reports, then checks that nothing was lost or repaid.

The consumers, the database and the SDKs are real; the model, the engines and the pages are
`tests/world.py`. Exits with 1 if a check fails. docs/benchmarks.md explains the figures.
"""

import argparse
import math
import multiprocessing
import os
import random
import shutil
import statistics
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from itertools import chain, pairwise, product
from multiprocessing.process import BaseProcess
from pathlib import Path

from rig import ROOT, SECTIONS, TOPIC, Call, Install, holding, installed, until
from traceable import EDIT, TAG_LENGTH, purpose_of, tag_of, tagged, tags_after, tags_used_by

from deep_research.core.records import ACTIVE, Report, Section, Step
from deep_research.jobs.transitions import MOST_CRASHES
from deep_research.jobs.worker import serve
from deep_research.providers.pages import fetch
from deep_research.providers.search import baidu
from deep_research.runs.work import SLOW_IMPORTS
from deep_research.store import Store

WORKERS, REPORTS = 2, 4
SCALE = 0.05
LONGEST_PAUSE = 1.5
STALL_SECONDS = 120
# Seconds from an answer being sent to its being saved. A page is first reduced to its text.
GRACE, PAGE_GRACE = 1.0, 2.0
COLD_STARTS = 5
KINDS = ["plan", "generate", "revise", "edit", "add", "ask", "refresh", "restore"]
"""Each report's runs, in order. A checked draft has only one, and so has a rewrite."""
TARGETS = [
    "plan plan",
    *(
        f"{run} {step}"
        for run in ("generate", "revise", "add", "ask", "refresh")
        for step in ("gather", "write", "check")
    ),
    "generate storyline",
    *(f"{run} assemble" for run in ("generate", "revise", "edit", "add", "refresh")),
    *(f"rewrite {step}" for step in ("plan", "storyline", "write", "check", "assemble")),
    "edit check",
    "restore assemble",
    "check gather",
    "check check",
]
"""A run and a step. Kills at random moments would fall in some of them hardly ever."""
CALLS = ["reading", "storyline", "second draft", "third draft", "editor"]
"""Calls with these purposes are targets too, since a kill in their step may well miss them."""
LEAST_SHARE, LONGEST_AIM = 0.02, 0.1
PRELOADED = ["deep_research.jobs.worker", *SLOW_IMPORTS, "openai", "trafilatura"]
# The database itself logs each committed write to a section, so the product is not its own witness.
LOG = "insert into written values (new.report_id, new.run_id, new.id)"
TRIGGER = "create trigger log_write after update on section for each row"
AUDIT = ["create table written (report_id text, run_id integer, section_id integer)"]
SQLITE_AUDIT = [*AUDIT, f"{TRIGGER} begin {LOG}; end"]
POSTGRES_AUDIT = [
    *AUDIT,
    f"create function log() returns trigger language plpgsql as 'begin {LOG}; return new; end'",
    f"{TRIGGER} execute function log()",
]


@dataclass
class Life:
    """One consumer. It has a key of its own, by which the world's log tells whose a call is."""

    key: str
    process: BaseProcess
    id: str | None = None
    killed: float | None = None


def consume(env: dict[str, str], log: Path) -> None:
    os.environ.clear()
    os.environ.update(env)
    for keyless in (fetch, baidu):
        keyless.HEADERS["Authorization"] = f"Bearer {env['DEEPSEEK_API_KEY']}"
    with log.open("a", encoding="utf-8") as sys.stderr:
        serve()


class Run:
    def __init__(self, install: Install, store: Store, seed: int) -> None:
        self.install, self.store, self.world = install, store, install.world
        self.lives: list[Life] = []
        self.reports: list[str] = []
        self._hits: Counter[str] = Counter()
        self._kinds: dict[tuple[str, int], str] = {}
        self.spared: set[str | None] = set()
        self._open: list[str] = []
        self._topics = 0
        self.refreshed: dict[str, float] = {}
        """By tag, when its pages became due to be read a second time."""
        self._rng = random.Random(seed)
        # Loading the SDKs anew for each consumer would take most of the run.
        forks = "forkserver" in multiprocessing.get_all_start_methods()
        self._processes = multiprocessing.get_context("forkserver" if forks else "spawn")
        self._processes.set_forkserver_preload(PRELOADED)

    def kill(self, number: int) -> None:
        """Kill a worker that holds a step, at a random moment after one has had an answer.

        Two kills in three wait for a target that has had less than its share, if there is one.
        """
        rare = {t for t in TARGETS + CALLS if number % 3 and self._hits[t] < number * LEAST_SHARE}
        pause, lot = self._rng.uniform(0, LONGEST_PAUSE), self._rng.randrange(WORKERS)
        aim = self._rng.uniform(0, LONGEST_AIM)
        # A target may be a whole report away.
        patience = STALL_SECONDS * (5 if rare else 1)
        due, deadline = math.inf, time.monotonic() + patience
        while time.monotonic() < deadline:
            self._tend(top_up=True)
            steps = [s for s in self.store.reports.open_steps() if s.state == "running"]
            answered = {call.key for call in self.world.calls[-500:] if call.end}
            # A step is rightly given up after so many deaths with no progress, so its last is spared.
            spared = {step.owner for step in steps if step.crashes >= MOST_CRASHES - 1}
            self.spared |= spared
            owners = {step.owner for step in steps} - spared
            busy = [life for life in self._living() if life.id in owners and life.key in answered]
            for step, life in product(steps, busy):
                if step.owner == life.id and self._target(step) in rare:
                    makes_calls = self._target(step) != "restore assemble"
                    time.sleep(aim if makes_calls else 0)
                    return self._end(life, steps)
            for life in busy:
                if rare.intersection(self._awaited_by(life)):
                    return self._end(life, steps)
            if busy and not rare:
                due = min(due, time.monotonic() + pause)
            if busy and time.monotonic() >= due:
                return self._end(busy[lot % len(busy)], steps)
        sys.exit(f"FAILED: no worker took a step {sorted(rare) or ''} for {patience} s.")

    def finish(self) -> None:
        deadline = time.monotonic() + STALL_SECONDS
        while self._open and time.monotonic() < deadline:
            self._tend(top_up=False)

    def close(self) -> None:
        for life in self._living():
            life.process.kill()
            life.process.join()

    def _end(self, life: Life, before: list[Step]) -> None:
        # Noted first, or on a busy machine the survivor's repeat could seem to come before it.
        life.killed = time.monotonic()
        life.process.kill()
        self._hits.update(self._awaited_by(life))
        # Looked at twice: it may have just claimed a step, or the survivor just freed one.
        after = self.store.reports.open_steps()
        held = {step.id for step in before + after if step.owner == life.id}
        life.process.join()
        # A step that was done just before the kill is no longer open.
        self._hits.update(self._target(step) for step in after if step.id in held)

    def _awaited_by(self, life: Life) -> set[str]:
        """Return the purposes of the worker's calls that have no answer yet."""
        unanswered = (c for c in self.world.calls[-500:] if c.key == life.key and not c.end)
        return set(map(purpose_of, unanswered))

    def _target(self, step: Step) -> str:
        key = (step.report_id, step.run_id)
        if key not in self._kinds:
            self._kinds[key] = self.store.reports.get(step.report_id).run(step.run_id).kind
        return f"{self._kinds[key]} {step.kind}"

    def _living(self) -> list[Life]:
        return [life for life in self.lives if life.killed is None]

    def _tend(self, top_up: bool) -> None:
        time.sleep(0.02)
        while len(self._living()) < WORKERS:
            key = f"key-of-worker-{len(self.lives)}"
            env = self.install.env | {"DEEPSEEK_API_KEY": key, "TAVILY_API_KEY": key}
            process = self._processes.Process(target=consume, args=(env, self.install.log))
            process.start()
            self.lives.append(Life(key, process))
        self._watch_workers()
        for report in self.store.reports.recent(None, None, len(self.reports)):
            if report.id in self._open and report.status not in ACTIVE:
                self._go_on(self.store.reports.get(report.id))
        if top_up and len(self._open) < REPORTS:
            self._follow(self._draft() if self._topics % 5 == 2 else self._plan())
            self._topics += 1

    def _follow(self, report_id: str) -> None:
        self.reports.append(report_id)
        self._open.append(report_id)

    def _plan(self) -> str:
        # Tavily returns whole pages; Baidu's have to be fetched.
        engine = ("tavily", "baidu")[self._topics % 2]
        options = {
            "search_api": engine,
            "number_of_queries": 2,
            "search_api_config": {"max_results": 2},
        }
        topic = f"{TOPIC} Part {len(self.reports)}"
        return self.install.service.create_report_plan(topic, options, wait_seconds=0).report_id

    def _draft(self) -> str:
        tag = f"draft{len(self.reports):05}"
        parts = (
            f"## Part {n}\n\n{paragraphs[0][:-1]} ([source]({url}))."
            for n, (url, _, paragraphs) in enumerate(self.world.results(f"{tag} storage", 6), 1)
        )
        return self.install.service.check_draft("\n\n".join(parts)).report_id

    def _go_on(self, report: Report) -> None:
        service, last = self.install.service, report.runs[-1]
        match "" if last.state == "stopped" else last.kind:
            case "plan":
                service.update_report_outline(report.id, confirm=True)
                service.generate_report(report.id)
            case "generate":
                service.revise_section(report.id, 2, "Say more about tariffs.", search_again=True)
            case "revise":
                remark = f"Makers such as x{report.id} are gloomy about the future [1]."
                text = f"{service.section_text(report.id, 3)}\n\n{remark}"
                service.edit_section(report.id, 3, text)
            case "edit":  # The question goes on beside the change.
                service.add_section(report.id, "Recycling cost", after=3)
                service.ask_report(report.id, "What does storage cost?", True, wait_seconds=0)
            case _ if report.active_runs:
                pass
            case "ask" if not report.open_run:
                self.refreshed |= dict.fromkeys(tags_of(report.steps), time.monotonic())
                service.refresh_report(report.id)
            case "refresh":
                service.restore_version(report.id, 2)
            case "restore":
                self._open.remove(report.id)
                self._follow(service.rewrite_report(report.id, "Turn it into a talk.").report_id)
            case _:
                self._open.remove(report.id)

    def _watch_workers(self) -> None:
        ids = {worker.pid: worker.id for worker in self.store.workers.all()}
        for life in self._living():
            if not life.process.is_alive():
                sys.exit(f"FAILED: a worker exited by itself, with {life.process.exitcode}.")
            life.id = life.id or ids.get(life.process.pid)


def tags_of(steps: Iterable[Step]) -> set[str]:
    return {query[:TAG_LENGTH] for step in steps for query in step.queries}


def edited_sections(versions: Iterable[Iterable[Section]]) -> set[tuple[int, int]]:
    """Return the id and run of each section that has an edit which no earlier version had."""
    edited = set()
    known: set[str] = set()
    for sections in versions:
        tags = {(s.id, s.run_id): set(tags_after(EDIT, s.text or "")) for s in sections}
        edited |= {key for key, own in tags.items() if own - known}
        known = known.union(*tags.values())
    return edited


def check_reports(run: Run) -> list[str]:
    with run.store.database.connection() as db:
        writes = Counter(map(tuple, db.execute_sql("select * from written").fetchall()))
    service, reports = run.install.service, run.store.reports
    faults, finished, sections, edits, lost, twice = [], 0, 0, 0, 0, 0
    interrupted = Counter[str](dict.fromkeys(TARGETS, 0))
    for report in map(reports.get, run.reports):
        for step in report.steps:
            interrupted[f"{report.run(step.run_id).kind} {step.kind}"] += max(step.attempt - 1, 0)
        made = [own.kind for own in report.runs if own.state == "done"]
        if made not in (KINDS, ["check"], ["rewrite"]):
            faults.append(f"Report {report.id} is {report.status} after {made}: {report.error}")
            continue
        finished += 1
        # Read as the worker left it: asking the service would write a missing file again.
        files = (run.install.data / "reports" / report.id).glob("*.md")
        text = "".join(file.read_text("utf-8") for file in files)
        if (
            not text
            == service.markdown(report.id)
            == service.markdown(report.id, min(2, report.version))
        ):
            faults.append(f"The file of report {report.id} differs from its rows.")
        history = reports.versions(report.id)
        changed = [
            own for own in report.runs if getattr(own.findings, "changed", None) is not False
        ]
        if [v.run_id for v in history] != [r.id for r in changed if r.kind not in ("plan", "ask")]:
            faults.append(f"Report {report.id} has not one version for each change.")
        versions = [reports.at_version(report, version.number).sections for version in history]
        edited = edited_sections(versions)
        edits += len(edited)
        for section in set(chain(*versions, *(asked.sections for asked in report.asked))):
            own = report.run(section.run_id or history[0].run_id)
            steps = [step for step in report.steps_of(own) if step.kind != "assemble"]
            due = sum(step.section_id == section.id for step in steps)
            due += section.id in getattr(own.findings, "shaken", ())  # By the reading of a refresh.
            due += (section.id, section.run_id) in edited
            count = writes[report.id, section.run_id, section.id]
            sections += 1
            whole = section.text and (section.evidence or not section.research)
            checked = all(claim.verdict != "unchecked" for claim in section.claims)
            lost += not (count >= due and whole and checked)
            twice += count > due
    print("Steps interrupted:", ", ".join(f"{n} {k}" for k, n in interrupted.items() if n))
    print(f"Reports, drafts and rewrites finished: {finished} of {len(run.reports)}")
    print(f"Section texts: {sections}; lost or unchecked: {lost}; checkpointed twice: {twice}")
    print(f"Section texts that the editor changed: {edits}")
    if not edits:
        faults.append("The editor changed no section.")
    faults += [
        f"No {target} step was interrupted." for target in TARGETS if not interrupted[target]
    ]
    return faults + ["A section was lost, unchecked or checkpointed twice."] * bool(lost or twice)


def repeats(run: Run) -> Iterator[tuple[Call, float]]:
    """Each call that was made again, and how long before its worker's death it had been answered.

    Zero if it was unanswered. Infinite if no death came before the repeat, or if the answer had
    already been acted on: a query in it searched for, a page fetched, a repair asked for, an edit
    checked or its conversation carried on.
    """
    same: dict[tuple[str, str, bool], list[Call]] = defaultdict(list)
    used: dict[str, float] = {}
    for call in run.world.calls:
        tag = call.text.partition("-")[2][:TAG_LENGTH]
        refreshing = call.kind == "page" and call.start > run.refreshed.get(tag, math.inf)
        same[call.kind, call.text, refreshing].append(call)
        if call.kind in ("tavily", "baidu"):
            used.setdefault(call.text[:TAG_LENGTH], call.start)
        elif call.kind == "page":
            used.setdefault(call.text.partition("-")[2], call.start)
        elif call.is_model:
            for own in tags_used_by(call):
                used.setdefault(own, call.start)
    deaths = {life.key: life.killed or math.inf for life in run.lives}
    for first, again in (pair for calls in same.values() for pair in pairwise(calls)):
        death = deaths[first.key]
        acted_on = used.get(tag_of(first.text) if first.is_model else first.text[:60], math.inf)
        excused = death < again.start < acted_on
        if not excused:
            print(
                f"A {first.kind} call by {first.key} was answered at "
                f"{(first.end or math.inf) - first.start:.2f} s, acted on at "
                f"{acted_on - first.start:.2f} s and repeated by {again.key} at "
                f"{again.start - first.start:.2f} s; the kill was at {death - first.start:.2f} s.",
                file=sys.stderr,
            )
        yield first, max(0, death - (first.end or death)) if excused else math.inf


def check_calls(run: Run) -> list[str]:
    found = list(repeats(run))
    print(
        "A repeated call was in flight if its worker was killed before the repeat, no later call had\n"
        "used its answer, and at the kill it was unanswered or answered at most "
        f"{GRACE * 1000:.0f} ms earlier\n({PAGE_GRACE * 1000:.0f} ms for a page)."
    )
    print(f"{'Calls':10}{'made':>8}{'repeated':>10}{'unanswered':>12}{'largest gap':>14}")
    for kind, made in sorted(Counter(map(purpose_of, run.world.calls)).items()):
        gaps = [gap for call, gap in found if purpose_of(call) == kind]
        largest = max(gaps, default=0) * 1000
        print(f"{kind:10}{made:8}{len(gaps):10}{gaps.count(0):12}{largest:11.0f} ms")
    late = sum(gap > (PAGE_GRACE if call.kind == "page" else GRACE) for call, gap in found)
    print(f"Repeated though not in flight: {late} of {len(found)}")
    faults = ["A call that was not in flight was made again."] if late else []
    repeated = {purpose_of(call) for call, _ in found}
    return faults + [f"No {own} call was interrupted." for own in CALLS if own not in repeated]


def time_resumption(install: Install, store: Store) -> None:
    """Each time, a new `huey_consumer` finds one step, whose worker died during its first call."""
    rounds = []
    with holding(install.world, "json") as arrived:
        install.start(sections=SECTIONS[1:2])
        worker = install.worker()
        arrived.wait(STALL_SECONDS)
        worker.kill()
    for _ in range(COLD_STARTS):
        worker.wait()
        with holding(install.world, "json") as arrived:
            worker = install.worker()
            me = until(lambda p=worker.pid: [w for w in store.workers.all() if w.pid == p], "it")[0]
            until(lambda i=me.id: any(s.owner == i for s in store.reports.open_steps()), "work")
            claimed = time.time() - me.seen_at
            if not arrived.wait(STALL_SECONDS):
                sys.exit("FAILED: a new worker did not resume the work.")
            rounds.append((claimed, time.time() - me.seen_at))
            worker.kill()
    for what, seconds in zip(
        ("taking the step", "repeating its call"), zip(*rounds, strict=True), strict=True
    ):
        print(
            f"From a new worker being up to {what}: median {statistics.median(seconds):.2f} s, "
            f"longest {max(seconds):.2f} s, of {len(seconds)}"
        )


def measure(install: Install, store: Store, arguments: argparse.Namespace) -> list[str]:
    with store.database.transaction() as db:
        for statement in POSTGRES_AUDIT if arguments.database_url else SQLITE_AUDIT:
            db.execute_sql(statement)
    started = time.monotonic()
    with closing(Run(install, store, arguments.seed)) as run:
        for number in range(1, arguments.kills + 1):
            run.kill(number)
            if number % 10 == 0:
                print(f"{number} kills", file=sys.stderr)
        run.finish()
    print(
        f"{'PostgreSQL' if arguments.database_url else 'SQLite'}, seed {arguments.seed}: "
        f"{arguments.kills} kills in {time.monotonic() - started:.0f} s"
    )
    print(f"Workers spared while they held a step one death from its limit: {len(run.spared)}")
    faults = check_reports(run) + check_calls(run)
    time_resumption(install, store)
    return faults


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--database-url", help="a PostgreSQL server to make a scratch database on")
    parser.add_argument("--seed", type=int, default=1, help="chooses the pauses and the victims")
    arguments = parser.parse_args()
    if arguments.kills < 1:
        parser.error("--kills must be at least 1")
    os.environ["PYTHONPATH"] = str(ROOT)  # Workers run this checkout, whichever is installed.
    os.environ["PYTHONWARNINGS"] = "ignore:SOCKS support"  # From preloading trafilatura.
    with ExitStack() as stack:
        install = stack.enter_context(installed(arguments.database_url, SCALE))
        install.world.hook = lambda call: tagged(install.world, call)
        install.world.repair = lambda claim: f"Indeed: {claim}"
        store = Store(install.settings)
        stack.callback(store.database.close)
        if faults := measure(install, store, arguments):
            kept = shutil.copy(install.log, tempfile.mkdtemp(prefix="kills-"))
            print(f"The workers' log is in {kept}")
    print("\n".join(f"FAILED: {fault}" for fault in faults) or "Every check passed.")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
