"""Frozen workers, sleeping machines, lost queues and writes that fail."""

import threading
from datetime import UTC, datetime, timedelta

import pytest
from freezegun import freeze_time
from harness import PATIENCE, SECTIONS, besides_checks, holding, run_until
from world import Reply

from deep_research.errors import DatabaseUnavailableError, StorageError
from deep_research.jobs.recovery import TICK_SECONDS
from deep_research.store import ReportTransaction
from deep_research.store.journal import Calls

pytestmark = pytest.mark.slow

LEASE_TICKS = int(30 / TICK_SECONDS)


def busy_elsewhere(install):
    """Set up a worker on another machine, and a thread in which it runs the waiting step."""
    other = install.new_queue()
    other.store.workers.beat(other.worker)
    thread = threading.Thread(target=other.execute, args=[other.dequeue()])
    thread.start()
    return other, thread


def write_step(install, report_id):
    return next(step for step in install.rows(report_id).steps if step.kind == "write")


def test_a_frozen_worker_loses_its_step_after_the_lease_and_is_fenced(
    install, world, each_database
):
    report_id = install.start(sections=SECTIONS[1:2])
    run_until(install, report_id, "storyline")
    with holding(world, "prose", reply=Reply("These words came too late.")) as arrived:
        _, thread = busy_elsewhere(install)
        assert arrived.wait(PATIENCE)
        sweeper = install.sweeper()
        for _ in range(LEASE_TICKS):
            sweeper.tick()
        assert write_step(install, report_id).state == "running"
        sweeper.tick()
        assert write_step(install, report_id).state == "ready"
        before = install.finish(report_id)
    thread.join()
    after = install.finish(report_id)
    assert after.status == "completed" and after.content == before.content
    assert after.usage.model_calls == before.usage.model_calls + 1, "the late reply was paid for"


def test_a_sleeping_machine_loses_nothing(install, world, each_database):
    report_id = install.start(sections=SECTIONS[1:2])
    run_until(install, report_id, "storyline")
    with holding(world, "prose") as arrived:
        other, thread = busy_elsewhere(install)
        assert arrived.wait(PATIENCE)
        sweeper = install.sweeper()
        sweeper.tick()
        with freeze_time(datetime.now(UTC) + timedelta(hours=8), tick=True):
            for tick in range(LEASE_TICKS + 5):
                sweeper.tick()
                if tick % 20 == 19:
                    other.store.workers.beat(other.worker)
    thread.join()
    assert install.finish(report_id).status == "completed" and len(world.of("prose")) == 1


def paid_once(world):
    """Count the calls that chose queries, searched and wrote. No check may be repeated either."""
    assert len({(call.kind, call.text) for call in world.calls}) == len(world.calls)
    return [len(besides_checks(world.of(kind))) for kind in ("json", "tavily", "prose")]


def fail_once(monkeypatch, owner, name, error):
    original, errors = getattr(owner, name), [error]

    def failing(*arguments, **keywords):
        if errors:
            raise errors.pop()
        return original(*arguments, **keywords)

    monkeypatch.setattr(owner, name, failing)
    return errors


@pytest.mark.parametrize(("owner", "name"), [(ReportTransaction, "save_section"), (Calls, "save")])
def test_a_write_that_fails_in_a_live_worker_costs_nothing(
    install, world, each_database, monkeypatch, owner, name
):
    left = fail_once(monkeypatch, owner, name, DatabaseUnavailableError("It is restarting."))
    assert install.research().status == "completed" and not left
    assert paid_once(world) == [6, 4, 3]


def test_a_step_whose_failure_could_not_be_recorded_is_freed(install, world, monkeypatch):
    report_id = install.start(sections=SECTIONS[1:2])
    run_until(install, report_id, "storyline")
    fail_once(
        monkeypatch,
        ReportTransaction,
        "save_section",
        DatabaseUnavailableError("It is restarting."),
    )
    fail_once(
        monkeypatch, install.queue.runner, "_retry_or_fail", StorageError("It is still down.")
    )
    install.step()
    assert write_step(install, report_id).state == "running"
    assert install.finish(report_id).status == "completed" and len(world.of("prose")) == 1


@pytest.mark.parametrize("damage", ["deleted", "garbage"])
def test_a_lost_queue_is_made_again(install, damage):
    report_id = install.start()
    install.service.close()
    for file in install.data.glob("queue.sqlite3*"):
        file.unlink()
    if damage == "garbage":
        (install.data / "queue.sqlite3").write_bytes(b"not a database" * 500)
        with pytest.raises(Exception, match="not a database"):
            install.queue.waiting()
    assert install.finish(report_id).status == "completed"


def test_duplicate_messages_and_sweeps_add_no_work(install, world, each_database):
    report_id = install.start()
    for _ in range(3):
        install.sweeper().tick()
        install.service.generate_report(report_id)
    assert install.queue.pending_count() == 2
    for step in install.rows(report_id).steps:
        install.queue.offer(step)
    assert install.finish(report_id).status == "completed"
    assert paid_once(world) == [6, 4, 3]


def test_deleting_a_report_at_work_leaves_nothing(install, world, each_database):
    report_id = install.start()
    run_until(install, report_id, "storyline")
    with holding(world, "prose") as arrived:
        _, thread = busy_elsewhere(install)
        assert arrived.wait(PATIENCE)
        install.service.delete_report(report_id)
    thread.join()
    calls = len(world.calls)
    install.drain()
    assert len(world.calls) == calls and not (install.data / "reports" / report_id).exists()
    with install.queue.store.database.connection() as db:
        for table in (
            "report",
            "section",
            "passage",
            "source",
            "run",
            "version",
            "step",
            "call",
            "conversation",
        ):
            assert db.execute_sql(f'select count(*) from "{table}"').fetchone() == (0,)


def test_a_completed_report_keeps_no_journal(install, each_database):
    report_id = install.research().report_id
    assert [install.queue.store.calls.of(step) for step in install.rows(report_id).steps] == [
        {}
    ] * 10
