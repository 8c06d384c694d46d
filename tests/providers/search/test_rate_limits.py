"""Workers on one database share an engine's pace."""

import time
from itertools import pairwise
from subprocess import PIPE

import pytest
from providers.stub import reply, serving

from deep_research.core.options import Options
from deep_research.core.records import Pace
from deep_research.errors import BlockedError
from deep_research.providers.search import open_engines
from deep_research.store import Store

SEARCHING = """
import sys
from concurrent.futures import ThreadPoolExecutor
from deep_research.core.options import Options
from deep_research.core.settings import Settings
from deep_research.providers.search import arxiv, open_engines
from deep_research.store import Store

arxiv.INTERVAL_SECONDS = 0.2
settings = Settings.load()
[engine] = open_engines(Options(search_api="arxiv"), settings, paces=Store(settings).paces).primary
print(flush=True)
sys.stdin.readline()
list(ThreadPoolExecutor(2).map(engine.search, ["tides", "moons"]))
"""


@pytest.mark.slow
def test_two_processes_take_turns(install, each_database):
    spans = []

    def answer(handler):
        began = time.monotonic()
        time.sleep(0.1)  # Room for another request to overlap.
        spans.append((began, time.monotonic()))
        reply('<feed xmlns="http://www.w3.org/2005/Atom"/>')(handler)

    with serving() as server:
        server.script, install.env["ARXIV_BASE_URL"] = [answer], server.url
        processes = [install.python(SEARCHING, stdin=PIPE, stdout=PIPE) for _ in range(2)]
        assert all(process.stdout.readline() for process in processes)
        for process in processes:
            process.stdin.write(b"\n")
            process.stdin.flush()
        assert [process.wait(60) for process in processes] == [0, 0]
    pauses = [after[0] - before[1] for before, after in pairwise(sorted(spans))]
    assert len(pauses) == 3 and min(pauses) >= 0.19


def test_a_captcha_rests_every_worker(install, each_database):
    with serving() as server:
        server.script, install.env["BAIDU_BASE_URL"] = [reply("", 403)], f"{server.url}/secret"
        for _ in range(2):
            store = Store(install.settings)
            engines = open_engines(Options(search_api="baidu"), install.settings, paces=store.paces)
            with pytest.raises(BlockedError):
                engines.primary[0].search("tides")
            with store.database.connection() as db:
                [(key,)] = db.execute_sql("select id from pace").fetchall()
            store.database.close()
    assert len(server.requests) == 1 and "secret" not in key


def test_a_turn_runs_out_and_a_clock_set_back_adds_no_wait():
    assert Pace(48, 0).after(60) == Pace(0, 0)
    assert Pace(3, 30).after(-3600) == Pace(3, 30)
