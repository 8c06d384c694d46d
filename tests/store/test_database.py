"""Connections to the database, and how its writers take turns."""

import os
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
from harness import PATIENCE, SECTIONS

from deep_research.core.records import Usage
from deep_research.errors import StorageError
from deep_research.store import sqlite


def test_dropped_connections_cost_nothing(install, world, postgres_url, caplog):
    import psycopg

    install.env["DEEP_RESEARCH_DATABASE_URL"] = postgres_url
    others = "datname = current_database() and pid <> pg_backend_pid()"

    turn = threading.Lock()  # Calls made side by side would drop each other's connection too.

    def drop(call):
        if call.is_model:
            with turn, psycopg.connect(postgres_url, autocommit=True) as db:
                db.execute(f"select pg_terminate_backend(pid) from pg_stat_activity where {others}")

    world.hook = drop
    report = install.research(sections=SECTIONS[:2])
    prompts = [call.text for call in world.calls if call.is_model]
    assert report.status == "completed" and report.usage.model_calls == len(prompts) == len(
        set(prompts)
    )
    assert [len(world.of(kind)) for kind in ("tavily", "prose")] == [2, 2]
    assert "Traceback" not in caplog.text


def test_a_postgres_database_without_an_encoding_holds_chinese(install, postgres_url):
    """It is what `initdb` makes where no locale is set, as in many containers."""
    import psycopg

    name = urlsplit(postgres_url).path.lstrip("/")
    with psycopg.connect(os.environ["TEST_POSTGRES_URL"], autocommit=True) as db:
        db.execute(f"drop database {name}")
        db.execute(f"create database {name} template template0 encoding 'SQL_ASCII' locale 'C'")
    install.env["DEEP_RESEARCH_DATABASE_URL"] = postgres_url
    report = install.research("储能的成本", sections=SECTIONS[1:2])
    assert (report.status, report.topic) == ("completed", "储能的成本")


def test_a_blocked_writer_keeps_trying_at_one_pace_and_then_says_why(install, monkeypatch):
    database, pauses = install.queue.store.database, []
    with closing(sqlite3.connect(install.data / sqlite.FILE)) as other:

        def pause(seconds):
            pauses.append(seconds)
            if len(pauses) == 50:
                other.rollback()

        monkeypatch.setattr(sqlite, "time", SimpleNamespace(monotonic=lambda: 0, sleep=pause))
        other.execute("begin immediate")
        with database.transaction() as db:
            assert pauses == [sqlite.RETRY_SECONDS] * 50
            assert db.pragma("busy_timeout") == sqlite.BUSY_SECONDS * 1000
        other.execute("begin immediate")
        sqlite.time.monotonic = lambda: len(pauses)
        with pytest.raises(StorageError) as failure, database.transaction():
            pass
    assert failure.value.message.id == "database_busy"


def test_a_paid_answer_does_not_queue_with_other_writes(install):
    store = install.queue.store
    _, step = install.queue.runner._claim(install.rows(install.start()).steps[0].id, "token")
    with ThreadPoolExecutor(2) as threads, store.database._ordinary_writer:
        threads.submit(store.calls.save, step, "free", 1, Usage())
        paid = threads.submit(store.calls.save, step, "paid", 2, Usage(searches=1))
        assert paid.result(PATIENCE) and store.calls.of(step) == {"paid": 2}
    assert store.calls.of(step) == {"free": 1, "paid": 2}
