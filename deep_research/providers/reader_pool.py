"""Runs readers in child processes, so that a page or a file can cost only itself.

`multiprocessing`, and the pools built on it, would import the worker's main script again in every
child, and know no limit on resident memory.
"""

import math
import os
import pickle
import queue
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, TypeVar
from weakref import WeakSet

import psutil

from deep_research.errors import UnreadableError
from deep_research.messages import Message
from deep_research.providers.files.discovery import PassingFaultError
from deep_research.providers.reader_process import send

Result = TypeVar("Result")
Check = Callable[[], None]
"""A check raises if the work is no longer wanted."""

MAX_MEGABYTES = 750
SIZE = max(2, min(os.cpu_count() or 1, psutil.virtual_memory().total // (2 * MAX_MEGABYTES << 20)))
CHECK_SECONDS = 0.25
# Python seldom gives memory back, and what one file left behind must not count against the next.
_REUSED_MEGABYTES = 250
_WATCH_SECONDS = 0.015
_START_SECONDS = 60
_WARMED = 2  # A search brings several pages at once.
_PROGRAM = (
    "import sys; sys.path[:] = sys.argv[1:]; "
    "from deep_research.providers.reader_process import serve; serve()"
)


@dataclass(frozen=True)
class Allowance:
    """An allowance says how many seconds a reader may take for a file of some size."""

    base: float
    per_megabyte: float
    most: float

    def seconds(self, size: int) -> int:
        return round(min(self.base + self.per_megabyte * size / 2**20, self.most))


TEXT = Allowance(15, 2, 65)
# PDF and Office files hold far more than their size says.
PACKED_FILE = Allowance(60, 120, 600)
PACKED_PAGE = Allowance(15, 20, 120)
CONVERTED_PAGE = Allowance(60, 20, 180)  # LibreOffice can be slow to start.


def carry_on() -> None:
    """Do nothing. This is the check for work that nobody can stop."""


class _EndedError(Exception):
    """The process ended without a reply."""


class _Child:
    def __init__(self) -> None:
        options: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        # Ctrl-C is for the worker, which then ends its readers.
        if sys.platform == "win32":
            options["creationflags"] = subprocess.CREATE_NO_WINDOW
        else:
            options["start_new_session"] = True
        mode = f"utf8={sys.flags.utf8_mode}"  # A file's name must mean the same on both sides.
        command = [sys.executable, "-P", "-X", mode, "-c", _PROGRAM, *sys.path]
        self._popen = subprocess.Popen(command, **options)
        self._replies: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._process: psutil.Process | None = None
        threading.Thread(target=self._listen, name="Reader", daemon=True).start()

    @property
    def alive(self) -> bool:
        return self._popen.returncode is None

    def megabytes(self) -> int:
        with suppress(psutil.Error):  # It has just ended, which `_listen` will tell.
            return int(self._process.memory_info().rss >> 20) if self._process else 0
        return 0

    def call(self, call: bytes, seconds: float, check: Check) -> tuple[Any, UnreadableError | None]:
        assert self._popen.stdin
        try:
            # On Windows a virtual environment's python.exe only launches the process that counts.
            self._process = self._process or psutil.Process(self._reply(_START_SECONDS, check))
            before = sum(self._process.cpu_times()[:2])
            send(self._popen.stdin, (call, seconds))
        except (OSError, ValueError, psutil.Error) as error:
            raise _EndedError from error
        try:
            value, failure = self._reply(seconds, check)
        except TimeoutError:
            cause = Message("unreadable_reading_slow", seconds=seconds)
            spent = 0.0
            with suppress(psutil.Error):
                spent = sum(self._process.cpu_times()[:2]) - before
            # If it hardly got to run, the fault lies with a busy machine or a slow disk.
            kind = UnreadableError if spent > seconds / 2 else PassingFaultError
            raise kind(cause) from None
        return value, failure

    def end(self) -> None:
        self._popen.kill()

    @property
    def started(self) -> bool:
        return self._process is not None

    def _reply(self, seconds: float, check: Check) -> Any:
        started = checked = time.monotonic()
        while True:
            with suppress(queue.Empty):
                if (reply := self._replies.get(timeout=_WATCH_SECONDS)) is None:
                    raise _EndedError
                return reply
            if self.megabytes() > MAX_MEGABYTES:
                raise UnreadableError(Message("unreadable_memory", size=MAX_MEGABYTES))
            if (now := time.monotonic()) - started > seconds:
                raise TimeoutError
            if now - checked > CHECK_SECONDS:
                check()
                checked = now

    def _listen(self) -> None:
        assert self._popen.stdout
        try:
            # Leaving the block closes the pipes, and leaves no zombie.
            with suppress(EOFError, OSError, pickle.UnpicklingError), self._popen:
                while True:
                    self._replies.put(pickle.load(self._popen.stdout))
        finally:
            self._replies.put(None)


class Pool:
    """A pool runs calls in up to about `size` processes, which it shares among lanes.

    A lane is any key that groups calls. Each lane that has work gets an equal share of the
    processes, and at least one at once.
    """

    def __init__(self, size: int) -> None:
        self._size = size
        self._changed = threading.Condition()
        self._wanted: Counter[Hashable] = Counter()
        self._running: Counter[Hashable] = Counter()
        self._idle: list[_Child] = []
        self._all: WeakSet[_Child] = WeakSet()
        self._warming = threading.Lock()

    def warm_up(self, rehearse: Callable[[], object]) -> None:
        """Unless a process is up, start some and have each make the call.

        Any fault is left for `run` to report.
        """
        with self._warming, suppress(UnreadableError):
            with self._changed:
                if any(child.alive for child in self._all):
                    return
            for child in [self._child(fresh=True) for _ in range(_WARMED)]:
                with suppress(UnreadableError, _EndedError):
                    self._call(child, pickle.dumps(rehearse), _START_SECONDS, carry_on)

    def run(
        self, read: Callable[[], Result], seconds: float, lane: Hashable, check: Check = carry_on
    ) -> Result:
        """Call `read` in another process and return its result.

        Raise UnreadableError if it fails, or whatever `check` raises.
        """
        call = pickle.dumps(read)
        with self._turn(lane, check):
            # A process may also end because it was idle, or was killed: only a second end is proof.
            for fresh in (False, True):
                child = self._child(fresh)
                with suppress(_EndedError):
                    value: Result = self._call(child, call, seconds, check)
                    return value
        if not child.started:
            raise PassingFaultError(Message("unreadable_no_reader"))
        raise UnreadableError(Message("unreadable_crash"))

    def _child(self, fresh: bool) -> _Child:
        with self._changed:
            self._idle = [child for child in self._idle if child.alive]
            if self._idle and not fresh:
                return self._idle.pop()
        try:
            child = _Child()
        except OSError as error:
            raise PassingFaultError(Message("unreadable_no_reader")) from error
        with self._changed:
            self._all.add(child)
        return child

    def _call(self, child: _Child, call: bytes, seconds: float, check: Check) -> Any:
        try:
            value, failure = child.call(call, seconds, check)
        except BaseException:
            child.end()
            raise
        if child.megabytes() > _REUSED_MEGABYTES:
            child.end()
        else:
            with self._changed:
                self._idle.append(child)
        if failure:
            raise failure
        return value

    @contextmanager
    def _turn(self, lane: Hashable, check: Check) -> Iterator[None]:
        one = Counter([lane])

        def take() -> bool:
            share = math.ceil(self._size / len(self._wanted))
            if self._running[lane] >= share:
                return False
            self._running += one
            return True

        with self._changed:
            self._wanted += one
        taken = False
        try:
            while not taken:
                with self._changed:
                    taken = self._changed.wait_for(take, CHECK_SECONDS)
                if not taken:
                    check()
            yield
        finally:
            with self._changed:
                self._wanted -= one
                if taken:
                    self._running -= one
                self._changed.notify_all()


READERS = Pool(SIZE)
