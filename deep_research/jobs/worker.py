"""The Huey consumer, with defaults that suit research and a sweep beside its threads."""

import ctypes
import gc
import logging
import os
import platform
import signal
import socket
import sys
import threading
import time
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

from huey.consumer import Consumer

from deep_research.core.records import Worker
from deep_research.core.settings import Settings
from deep_research.errors import DatabaseUnavailableError, DeepResearchError, StorageError
from deep_research.jobs import worker_status
from deep_research.jobs.dispatcher import Dispatcher
from deep_research.jobs.queue import Queue
from deep_research.jobs.recovery import TICK_SECONDS, Sweeper
from deep_research.jobs.runner import Runner
from deep_research.providers.files.cache import FileCache
from deep_research.runs.run_kind import URGENT
from deep_research.runs.work import load_sdks
from deep_research.store import Store, unwritable

log = logging.getLogger(__name__)
THREADS = 16
URGENT_THREADS = 2
"""These come on top of the others, so that an outline or an undo never waits for a long step."""
POLL_SECONDS = 0.15
EAGER_POLL_SECONDS = 0.02
EAGER_SECONDS = 2
"""Polling is quicker for this long after a step, as a script or AI client asks again at once."""
IDLE_TICK_SECONDS = 1
M_ARENA_MAX = -8
"""This is glibc's number for the setting that limits how many heaps it keeps."""


class WorkerQueue(Queue):
    """`huey_consumer` loads this. `started` says that a frontend launched it, not a person."""

    def __init__(self, settings: Settings, started: bool = False) -> None:
        self.settings = settings
        self.store = Store(settings, lingers=True)
        if started:
            self.store.database.never_create_again()
        super().__init__(settings, self.store)
        name = uuid.uuid4().hex
        keys = worker_status.fingerprint(settings, name)
        self.worker = Worker(name, socket.gethostname(), os.getpid(), started, keys)
        self.dispatcher = Dispatcher(self.store, self, settings.parallel_sections)
        self.runner = Runner(self.dispatcher, self.worker, settings)
        self._polling = threading.Lock()
        self._wake = threading.Event()
        self._taken: set[str] = set()
        self._threads = THREADS
        self._eager_until = 0.0

    def create_consumer(self, **options: Any) -> Consumer:
        if options.get("worker_type", "thread") != "thread":
            sys.exit("Deep Research needs thread workers. Leave out -k, or run more consumers.")
        if options.get("workers", 1) > 1:  # Huey passes its default of 1 as if it were a flag.
            self._threads = options["workers"]
        _log_without_keys(self.runner)
        # Saving a reply takes many turns at the interpreter, each of which waits this long.
        sys.setswitchinterval(0.001)
        # Ranking and parsing make many small objects and few cycles, so collect less often.
        gc.set_threshold(20_000)
        _share_one_heap()
        workers = self._threads + URGENT_THREADS
        return SweepingConsumer(self, **options | {"workers": workers, "periodic": False})

    def is_orphaned(self) -> bool:
        """Tell whether the program was uninstalled, or the data of a started worker was deleted.

        A worker that a person launched goes over to a new database instead.
        """
        if not Path(__file__).exists():
            return True
        return self.worker.started and (
            self.store.database.is_gone() or not worker_status.is_local(self.settings, self.worker)
        )

    def run_step(self, step_id: str) -> None:
        try:
            self.runner.run(step_id)
        except StorageError as error:
            log.warning("%s is left to the sweep: %s", step_id, error)

    def enqueue(self, task: Any) -> None:
        super().enqueue(task)
        self._wake.set()

    def dequeue(self) -> Any:
        """Wait for a task. Only one thread polls at a time, so it can poll often at little cost."""
        with self._polling:
            while not self.runner.stopping.is_set():
                self._wake.clear()
                try:
                    if task := self._next():
                        self._taken.add(task.id)
                        return task
                except Exception as error:
                    log.warning("Cannot read the queue: %r", error)
                    self.runner.stopping.wait(1)
                eager = not self._taken and time.monotonic() < self._eager_until
                self._wake.wait(EAGER_POLL_SECONDS if eager else POLL_SECONDS)
        return None

    def execute(self, task: Any, timestamp: Any = None) -> None:
        try:
            super().execute(task, timestamp)
        finally:
            self._taken.discard(task.id)
            self._eager_until = time.monotonic() + EAGER_SECONDS
            self._wake.set()

    def _next(self) -> Any:
        """Take the next task, unless only the urgent threads are free and it is not urgent."""
        if self.runner.retired or self.is_orphaned():
            return None
        with self.mended():
            if len(self._taken) < self._threads or any(
                task.priority >= URGENT for task in self.pending(1)
            ):
                return super().dequeue()
        return None


class SweepingConsumer(Consumer):  # type: ignore[misc]
    huey: WorkerQueue

    def run(self) -> None:
        queue = self.huey
        settings, me = queue.settings, queue.worker
        self._sweeper = Sweeper(queue.dispatcher, settings, me, queue.runner.tokens)
        self._ended = threading.Event()
        self._stop_flag_timeout = 0.3  # Huey looks for signals ten times a second, even when idle.
        sweep = threading.Thread(target=self._sweep, name="Sweeper", daemon=True)
        try:
            # A damaged queue raises this as it is thrown away, and the next use makes a new one.
            with suppress(DatabaseUnavailableError):
                queue.waiting()
            life = worker_status.life_lock(settings, me.id)
            life.acquire()
            queue.store.workers.beat(me)
        except OSError as error:
            sys.exit(str(unwritable(settings, error)))
        except DeepResearchError as error:
            sys.exit(str(error))
        sweep.start()
        try:
            # Loading the SDKs now spares the first step the wait.
            threading.Thread(target=load_sdks).start()
            threading.Thread(target=FileCache(settings.cache_dir).tidy, daemon=True).start()
            super().run()
        finally:
            self._ended.set()
            sweep.join(5)
            try:
                self._sweeper.hand_back()
                life.release()
                worker_status.forget(settings, queue.store, me)
            except (DeepResearchError, OSError) as error:
                log.warning("Could not sign off; another worker will clear up: %s", error)

    def stop(self, graceful: bool = False) -> None:
        """Keep steps from making new calls. A graceful stop waits to save the calls in flight."""
        self.huey.runner.stopping.set()
        super().stop(graceful)

    def _set_signal_handlers(self) -> None:
        if sys.platform == "win32":
            # Windows sends no SIGTERM. Ctrl-Break is its way to ask a process to stop at once.
            self._signal_actions[signal.SIGBREAK] = self._signal_actions[signal.SIGTERM]
        super()._set_signal_handlers()

    def _create_scheduler(self) -> Any:
        scheduler = super()._create_scheduler()
        # Waiting steps are rows with a due time, which the sweep enqueues: Huey's schedule is empty.
        scheduler.loop = lambda: self.stop_flag.wait()
        return scheduler

    def _sweep(self) -> None:
        """Sweep until the worker is stopped, and stop it once it has no reason to stay."""
        self._idle_since = time.monotonic()
        last_fault = ""
        while not self._ended.is_set():
            try:
                if self.huey.is_orphaned() or self._tick():
                    break
                last_fault = ""
            except Exception as error:
                if repr(error) != last_fault:  # A lasting fault is logged once.
                    trace = not isinstance(error, DeepResearchError)
                    log.warning("The sweep will try again: %s", error, exc_info=trace)
                last_fault = repr(error)
                # An outage passes. For any other fault, a frontend can start another worker.
                is_outage = isinstance(error, DatabaseUnavailableError)
                if not is_outage and self._may_leave() and self._has_idled():
                    break
            self._ended.wait(TICK_SECONDS if self._sweeper.busy else IDLE_TICK_SECONDS)
        self.huey.runner.stopping.set()
        self.stop_flag.set()

    def _tick(self) -> bool:
        """Sweep once, and tell whether the worker should now leave."""
        runner = self.huey.runner
        self._sweeper.tick()
        runner.retired |= self._sweeper.retired
        if self._sweeper.busy:
            self._idle_since = time.monotonic()
        if not self._may_leave():
            return False
        return runner.retired or (self._has_idled() and self._retire_if_idle())

    def _may_leave(self) -> bool:
        return self.huey.worker.started and not self.huey.runner.tokens

    def _has_idled(self) -> bool:
        return time.monotonic() - self._idle_since > self.huey.settings.worker_idle_exit

    def _retire_if_idle(self) -> bool:
        """Retire this worker unless there is work, and tell whether it is retired.

        It retires first and looks for work second. Frontends do the reverse, so one sees the other.
        """
        store, me = self.huey.store, self.huey.worker
        with worker_status.start_lock(self.huey.settings):
            store.workers.set(me.id, retired=True)
            if not store.reports.any_active():
                return True
            store.workers.set(me.id, retired=False)
            return False


def open_queue(started: bool = False) -> WorkerQueue:
    """Return the worker's queue, or exit with a message that names the cause and the fix."""
    try:
        return WorkerQueue(Settings.load(), started)
    except DeepResearchError as error:
        sys.exit(str(error))


def serve(started: bool = False) -> None:
    """Run a consumer in this process until it is told to stop."""
    open_queue(started).create_consumer().run()


def _share_one_heap() -> None:
    """Have the threads reuse each other's memory, or the worker grows as each gets its first step.

    glibc gives threads heaps of their own, which gains nothing where they run one at a time.
    """
    if sys.platform == "linux" and platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)


def _log_without_keys(runner: Runner) -> None:
    class Redacting(logging.Formatter):
        def format(self, record: logging.LogRecord) -> str:
            return runner.settings.redact(super().format(record))

    huey = logging.getLogger("huey")
    # `huey_consumer` has set its logger up from its flags by now.
    if not huey.handlers:
        huey.addHandler(logging.StreamHandler())
        huey.setLevel(logging.INFO)
    ours = logging.getLogger("deep_research")
    for handler in huey.handlers:
        handler.setFormatter(Redacting("[%(asctime)s] %(levelname)s %(threadName)s: %(message)s"))
        ours.addHandler(handler)
    ours.setLevel(huey.level)
