"""One installation of the product for a test: its settings, its service and its workers."""

import json
import os
import re
import subprocess
import sys
import sysconfig
import threading
import time
from collections import Counter
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from world import World

from deep_research import ReportService
from deep_research.core.options import Options
from deep_research.core.records import ACTIVE
from deep_research.core.settings import Settings, variable
from deep_research.jobs.recovery import Sweeper
from deep_research.jobs.worker import WorkerQueue
from deep_research.providers.catalog import provider_variables

CHECKOUT = Path(__file__).parent.parent
SCRIPTS = Path(sysconfig.get_path("scripts"))
MODEL_KEY, TAVILY_KEY = "sk-test-3c9d1e7b42", "tvly-test-6a0f5b8d"
TOPIC = "How are grid batteries changing electricity markets?"
SECTIONS = [
    {"title": "Summary", "research": False},
    {"title": "Cost", "description": "storage cost, price and subsidy"},
    {"title": "Safety", "description": "grid safety and standard"},
]
UI_LANGUAGE = variable("ui_language")
SYSTEM = ("PATH", "SYSTEMROOT", "TEMP", "TMP", "HOME", "USERPROFILE", "LOCALAPPDATA")
PATIENCE = 120
"""Seconds before a wait fails. Under Wine on a busy machine, a worker's imports alone take 30."""


def until(condition, what, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {what}"
        time.sleep(0.02)
    return value


def is_check(call):
    return "claims" in call.fields and '"verdict"' in call.last


def is_research(call):
    return "queries" in call.fields


def is_storyline(call):
    return "storyline" in call.fields


def is_editor(call):
    return "edits" in call.fields


def besides_checks(calls):
    return [call for call in calls if not is_check(call)]


def messages_of(call):
    return [message["content"] for message in call.body["messages"]]


def goes_on_from(call, earlier):
    """Tell whether a call is the earlier one's conversation, with its reply and one more turn."""
    return messages_of(call)[:-1] == [*messages_of(earlier), earlier.reply]


def asked_twice(world):
    counts = Counter((call.kind, call.text) for call in world.calls)
    return [text[-200:] for (_, text), count in counts.items() if count > 1]


def as_first_released(markdown):
    """Without the marks and the legend of unchecked sentences, which that release left out."""
    marks = r"(?m)^\*.*“(unchecked|未经核对)”.*\*\n\n| ?\[(unchecked|未经核对)\]"
    return re.sub(marks, "", markdown)


def run_until(install, report_id, kind):
    """Run steps in this thread until one of that kind is done."""
    while not any(s.kind == kind and s.state == "done" for s in install.rows(report_id).steps):
        assert install.step()


@contextmanager
def holding(world, kind, nth=1, reply=None):
    """Keeps the nth call of a kind waiting until the block ends. Yields the event of its arrival."""
    arrived, release, lock, seen = threading.Event(), threading.Event(), threading.Lock(), []

    def hook(call):
        with lock:
            seen.extend([call] if call.kind == kind else [])
            chosen = len(seen) == nth and seen[-1] is call
        if chosen:
            arrived.set()
            release.wait(2 * PATIENCE)
        return reply if chosen else None

    world.hook = hook
    try:
        yield arrived
    finally:
        release.set()


class Journal(dict):
    """In memory, for research code that runs outside a step."""

    def put(self, key, value, usage=None):
        self[key] = json.loads(json.dumps(value))

    def before_call(self):
        pass


class Install:
    """Change `env` before the first use of `service`, or of a worker."""

    def __init__(self, world: World, folder: Path, database_url: str = "") -> None:
        self.world, self.folder, self.data = world, folder, folder / "数据 dir"
        self.log = folder / "processes.log"
        # Empty values hide whatever the developer's own `.env` holds.
        names = [
            *provider_variables(),
            *map(variable, [*Settings.model_fields, *Options.model_fields]),
        ]
        self.env = dict.fromkeys(names, "") | {n: os.environ[n] for n in SYSTEM if n in os.environ}
        self.env |= {
            "DEEPSEEK_API_KEY": MODEL_KEY,
            "DEEPSEEK_BASE_URL": f"{world.url}/v1",
            "TAVILY_API_KEY": TAVILY_KEY,
            "TAVILY_BASE_URL": f"{world.url}/tavily",
            "BAIDU_BASE_URL": f"{world.url}/baidu",
            "BAIDU_API_BASE_URL": f"{world.url}/qianfan",
            "DEEP_RESEARCH_DATA_DIR": str(self.data),
            "DEEP_RESEARCH_DATABASE_URL": database_url,
            "DEEP_RESEARCH_AUTOSTART_WORKER": "false",
            "DEEP_RESEARCH_WORKER_IDLE_EXIT": "1",
            "DEEP_RESEARCH_PRIVATE_HOSTS": "127.0.0.1",
            "DEEP_RESEARCH_BAIDU_INTERVAL": "0",
            "DEEP_RESEARCH_RETRY_DELAY": "0",
        }
        self._service = None
        self._queues, self._processes = [], []

    @property
    def settings(self):
        return Settings.load(self.env)

    @property
    def shell(self):
        """`env` for a command, which speaks English on any machine unless a test says otherwise."""
        return self.env | {UI_LANGUAGE: self.env.get(UI_LANGUAGE) or "en"}

    @property
    def service(self):
        self._service = self._service or ReportService(self.settings)
        return self._service

    @property
    def queue(self):
        """A worker's queue inside this process, which runs a step only when the test says so."""
        return self._queues[0] if self._queues else self.new_queue()

    def new_queue(self):
        self._queues.append(WorkerQueue(self.settings))
        return self._queues[-1]

    def sweeper(self, queue=None):
        queue = queue or self.queue
        return Sweeper(queue.dispatcher, queue.settings, queue.worker, queue.runner.tokens)

    def step(self):
        """Run the next step that has a message. False if there is none."""
        if not self.queue.waiting():
            return False
        self.queue.execute(self.queue.dequeue())
        return True

    def drain(self):
        """Run steps in this thread, one at a time, until none is due."""
        while self.step() or self.sweeper().tick() or self.step():
            pass

    def documents(self, files, **options):
        """Save the texts under their names, and return options that research in them."""
        (folder := self.folder / "papers").mkdir(exist_ok=True)
        for name, text in files.items():
            (folder / name).write_text(text, "utf-8")
        return options | {"search_api_config": {"paths": [str(folder)]}}

    def start(self, topic=TOPIC, sections=SECTIONS, options=None, depth="quick", **arguments):
        """A queued report's id. It searches with Tavily alone unless `options` says otherwise."""
        options = {"search_api": "tavily"} if options is None else options
        plan = self.service.create_report_plan(
            topic, options, depth=depth, sections=sections, **arguments
        )
        self.service.update_report_outline(plan.report_id, confirm=True)
        return self.service.generate_report(plan.report_id).report_id

    def plan(self, topic=TOPIC, **arguments):
        """The report once its planner has run."""
        report = self.service.create_report_plan(topic, **arguments, wait_seconds=0)
        return self.finish(report.report_id)

    def finish(self, report_id):
        self.drain()
        return self.service.get_report(report_id, include_content=True, max_bytes=10**7)

    def research(self, *arguments, **keywords):
        """A whole report, with its content, made in this thread."""
        return self.finish(self.start(*arguments, **keywords))

    def wait(self, report_id, status="completed"):
        """For a report that a worker process is running."""
        look = partial(self.service.get_report, report_id, True, max_bytes=10**7, wait_seconds=5)
        until(lambda: look().status not in ACTIVE, "the report to end")
        report = look()
        assert report.status == status, report.error
        return report

    def rows(self, report_id):
        return self.queue.store.reports.get(report_id)

    def spawn(self, *command, **options):
        with self.log.open("ab") as log:
            usual = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log, "env": self.env}
            self._processes.append(subprocess.Popen(command, **usual | options))
        return self._processes[-1]

    def worker(self, **options):
        """A real consumer, started as the README says."""
        return self.spawn(SCRIPTS / "huey_consumer", "worker.huey", cwd=CHECKOUT, **options)

    def python(self, code, **options):
        return self.spawn(sys.executable, "-c", code, **options)

    def command(self, *arguments, input=""):
        return subprocess.run(
            [SCRIPTS / "deep-research", *arguments],
            env=self.shell,
            cwd=self.folder,
            input=input,
            capture_output=True,
            encoding="utf-8",
            timeout=PATIENCE,
        )

    def close(self):
        for process in self._processes:
            process.kill()
            process.communicate()
        for queue in self._queues:
            queue.storage.close()
            queue.store.database.close()
        if self._service:
            self._service.close()
