import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import psutil
import pytest
from harness import until

from deep_research.errors import UnreadableError
from deep_research.evidence import read_document
from deep_research.providers import reader_pool
from deep_research.providers.files.discovery import PassingFaultError


def running(code):
    return partial(exec, code, {})


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture(scope="module")
def run():
    return partial(reader_pool.Pool(2).run, seconds=60, lane="one")


@pytest.mark.slow
def test_one_other_process_answers_call_after_call(run):
    first = run(os.getpid)
    assert run(partial(print, "Noise", flush=True)) is None
    with pytest.raises(UnreadableError) as failure:
        run(partial(read_document, b"", "file:///a.txt"))
    assert failure.value.message.id == "unreadable_no_text"
    assert run(os.getpid) == first != os.getpid()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("import os; os._exit(3)", "crashed"),
        ("import time; held = b'a' * 200 * 2**20; time.sleep(60)", "more than 150 MB"),
        ("input()", "EOFError"),
    ],
)
def test_a_reader_that_fails_costs_no_other(run, monkeypatch, code, cause):
    monkeypatch.setattr(reader_pool, "MAX_MEGABYTES", 150)
    with pytest.raises(UnreadableError, match=cause) as failure:
        run(running(code))
    assert not isinstance(failure.value, PassingFaultError)
    assert run(partial(abs, -1)) == 1


def test_a_reader_that_only_waits_is_ended_for_a_passing_fault(run):
    pid = run(os.getpid)
    with pytest.raises(PassingFaultError, match=r"longer than 0\.3 seconds"):
        run(partial(time.sleep, 60), seconds=0.3)
    until(lambda: is_gone(pid), "the reader to end")


def test_a_machine_without_memory_is_a_passing_fault(run):
    with pytest.raises(PassingFaultError, match="ran out of memory"):
        run(running("raise MemoryError"))


def test_an_idle_process_that_was_killed_is_replaced(run):
    psutil.Process(run(os.getpid)).kill()
    assert run(partial(abs, -1)) == 1


def test_warming_up_starts_processes_once_however_many_ask(tmp_path):
    readers = reader_pool.Pool(8)
    sign = running(f"import os; os.mkdir({str(tmp_path)!r} + '/%d' % os.getpid())")
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(readers.warm_up, [sign] * 4))
    warmed = [int(path.name) for path in tmp_path.iterdir()]
    assert len(warmed) == 2 and readers.run(os.getpid, 60, "one") in warmed


@pytest.mark.slow
def test_a_full_lane_holds_up_no_other_and_stops_when_asked(run, tmp_path):
    stop = threading.Event()

    def check():
        if stop.is_set():
            raise KeyError

    code = f"import os, time; os.mkdir({str(tmp_path)!r} + '/%d' % os.getpid()); time.sleep(60)"
    with ThreadPoolExecutor(3) as threads:
        slow = [threads.submit(run, running(code), check=check) for _ in range(3)]
        until(lambda: len(list(tmp_path.iterdir())) == 2, "two readers")
        assert run(partial(abs, -1), lane="other") == 1
        stop.set()
    assert all(isinstance(future.exception(), KeyError) for future in slow)
    until(lambda: all(is_gone(int(path.name)) for path in tmp_path.iterdir()), "their end")


@pytest.mark.slow
def test_a_busy_reader_ends_with_a_worker_that_is_killed(tmp_path):
    read = f"import os; os.mkdir({str(tmp_path)!r} + '/%d' % os.getpid())\nwhile True: pass"
    code = (
        "from functools import partial; from deep_research.providers.reader_pool import READERS; "
        f"READERS.run(partial(exec, {read!r}), 600, '')"
    )
    with subprocess.Popen([sys.executable, "-c", code]) as worker:
        try:
            until(lambda: any(tmp_path.iterdir()), "the reader")
        finally:
            worker.kill()
    until(lambda: is_gone(int(next(tmp_path.iterdir()).name)), "its end")
