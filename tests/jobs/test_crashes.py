"""Real consumer processes that die at chosen moments, the narrow ones included."""

import threading
from collections import Counter
from pathlib import Path

import pytest
from consoles import OWN_CONSOLE, press_ctrl_c, terminable_worker
from harness import PATIENCE, SECTIONS, holding, is_check, until
from world import Reply

from deep_research.jobs import transitions

pytestmark = pytest.mark.slow

# Runs a consumer that dies, with no clean-up, just before or after a call for which `when` holds.
# On Windows another process kills it, because under Wine one that ends itself can hang on a lock of
# a thread that is gone. PyDLL keeps the interpreter's lock, so no other thread gets on meanwhile.
DOOMED = """
import ctypes, os, sys
from deep_research.jobs import queue, runner, worker
from deep_research.store import journal
from deep_research.store import report_transaction

def die():
    if os.name == "nt":
        kill = "import os; os.kill(%d, 9)" % os.getpid()
        ctypes.PyDLL("ucrtbase")._wsystem('""%s" -c "%s""' % (sys.executable, kill))
    os._exit(9)
original = {target}
def doomed(*args, **keywords):
    fatal = {when}
    if fatal and {before}:
        die()
    result = original(*args, **keywords)
    if fatal:
        die()
    return result
{target} = doomed
worker.serve()
"""
WINDOWS = {
    "after dequeue": ("runner.Runner.run", "'/write/' in args[1]", True),
    "between claim and lock": ("queue.Queue.locked", "args[1].kind == 'write'", True),
    "after a reply is saved": ("journal.Calls.save", "args[1].kind == 'write'", False),
    "inside a check's checkpoint": (
        "report_transaction.ReportTransaction.save_section",
        "args[1].claims and not args[1].awaits_check",
        False,
    ),
    "inside the checkpoint": (
        "report_transaction.ReportTransaction.save_section",
        "args[1].text",
        False,
    ),
    "after the checkpoint, before enqueue": ("queue.Queue.offer", "args[1].section_id == 1", True),
    "after the checkpoint, holding the lock": (
        "queue.Queue.unlock",
        "args[1].kind == 'write'",
        True,
    ),
    "while writing the file": ("os.replace", "str(args[1]).endswith('.md')", True),
    "after writing the file": ("os.replace", "str(args[1]).endswith('.md')", False),
}
ONE_GATHER = SECTIONS[:2]


def repeated(world):
    return [call for call, n in Counter((c.kind, c.text) for c in world.calls).items() if n > 1]


def kill(install, worker):
    """On Windows this kills a launcher, and the worker itself follows a moment later."""
    worker.kill()
    until(lambda: not install.service.workers(), "the worker to die")


@pytest.mark.parametrize("window", WINDOWS)
def test_death_in_a_narrow_window_loses_and_repeats_nothing(install, world, each_database, window):
    target, when, before = WINDOWS[window]
    report_id = install.start(sections=ONE_GATHER)
    doomed = install.python(DOOMED.format(target=target, when=when, before=before))
    assert doomed.wait(PATIENCE) == 9
    assert install.service.get_report(report_id).status == "running"

    report = install.finish(report_id)
    assert report.status == "completed"
    assert repeated(world) == [] and len(world.of("prose")) == 2
    assert Path(report.output_path).read_text("utf-8") == report.content
    assert [file.name for file in Path(report.output_path).parent.glob("*.md")] == [
        Path(report.output_path).name
    ]


def test_a_frontend_that_dies_before_it_enqueues(install, each_database, monkeypatch):
    monkeypatch.setattr(install.service._backend.dispatcher.queue, "offer", lambda step: None)
    report_id = install.start()
    assert install.queue.waiting() == set()
    assert install.finish(report_id).status == "completed"


def test_kill_repeats_only_the_call_in_flight(install, world, each_database):
    with holding(world, "prose", 2) as arrived:
        report_id, worker = install.start(), install.worker()
        assert arrived.wait(PATIENCE)
        until(
            lambda: sum(step.state != "done" for step in install.rows(report_id).steps) == 1,
            "the steps beside it",
        )
        kill(install, worker)
    in_flight = world.of("prose")[1]
    install.worker()
    install.wait(report_id)
    assert repeated(world) == [("prose", in_flight.text)]


def test_a_check_killed_during_its_repair_repeats_only_that_call(install, world, each_database):
    arrived, release = threading.Event(), threading.Event()

    def repair(claim):
        arrived.set()
        release.wait(2 * PATIENCE)
        return f"Indeed: {claim}"

    world.hook = lambda call: (
        Reply("Costs fell [1]. Sales rose [1].") if call.kind == "prose" else None
    )
    world.judge = lambda claim: {"verdict": "unsupported" if claim[:5] == "Costs" else "supported"}
    world.repair = repair
    report_id, worker = install.start(sections=SECTIONS[1:2]), install.worker()
    assert arrived.wait(PATIENCE)
    kill(install, worker)
    in_flight = world.calls[-1]
    release.set()
    report = install.finish(report_id)
    assert "Indeed: Costs fell" in report.content and report.citations.supported == 2
    assert repeated(world) == [("json", in_flight.text)] and sum(map(is_check, world.calls)) == 2


def test_sigterm_or_ctrl_break_hands_its_steps_back_at_once(install, world, each_database):
    with holding(world, "prose") as arrived:
        report_id = install.start(sections=ONE_GATHER)
        worker, terminate = terminable_worker(install)
        assert arrived.wait(PATIENCE)
        terminate()
        assert worker.wait(PATIENCE) == 0
    [step] = [step for step in install.rows(report_id).steps if step.kind == "write"]
    assert (step.state, step.crashes) == ("ready", 0) and install.service.workers() == []
    assert install.finish(report_id).status == "completed"


def test_ctrl_c_saves_the_call_in_flight_and_starts_no_other(install, world):
    with holding(world, "json") as arrived:
        report_id, worker = install.start(sections=ONE_GATHER), install.worker(**OWN_CONSOLE)
        assert arrived.wait(PATIENCE)
        press_ctrl_c(worker)
        until(lambda: "gracefully" in install.log.read_text("utf-8"), "the worker to stop")
    assert worker.wait(PATIENCE) == 0 and len(world.calls) == 1
    assert install.finish(report_id).status == "completed" and repeated(world) == []


def test_a_step_that_keeps_killing_workers_fails_only_its_own_report(install, each_database):
    """Each round is one worker's life: it claims all it may, and dies if the poison is among them."""
    poisoned, bystander = (install.start(sections=SECTIONS[1:2]) for _ in range(2))
    for _ in range(2 * transitions.MOST_CRASHES):
        queue = install.new_queue()
        install.sweeper(queue).tick()
        steps = [install.rows(report_id).steps[0] for report_id in (poisoned, bystander)]
        claims = [queue.runner._claim(step.id, f"{step.id} {step.attempt}") for step in steps]
        queue.store.workers.remove(queue.worker.id)
        queue.storage.close()
        queue.store.database.close()
        if not claims[0]:
            break
    failed = install.finish(poisoned)
    assert failed.status == "failed" and "died 10 times" in failed.error
    assert install.finish(bystander).status == "completed"


CHANGES = {
    "revise": lambda service, report_id: service.revise_section(report_id, 2, "More.", True),
    "edit": lambda service, report_id: service.edit_section(report_id, 2, "It is gloomy [1]."),
    "add": lambda service, report_id: service.add_section(report_id, "Price"),
    "restore": lambda service, report_id: service.restore_version(report_id, 1),
}


@pytest.mark.parametrize("change", CHANGES)
def test_death_as_a_change_lands_gives_one_version_and_one_file(
    install, world, each_database, change
):
    before = install.research(sections=ONE_GATHER)
    CHANGES[change](install.service, before.report_id)
    target, when, first = WINDOWS["after writing the file"]
    assert install.python(DOOMED.format(target=target, when=when, before=first)).wait(PATIENCE) == 9
    assert install.service.markdown(before.report_id) == before.content

    after = install.finish(before.report_id)
    assert (after.version, after.warnings, repeated(world)) == (2, [], [])
    assert [file.read_text("utf-8") for file in install.data.rglob("*.md")] == [after.content]


def test_a_question_and_a_refresh_outlive_their_worker(install, world):
    service, report_id = install.service, install.research(sections=SECTIONS[1:2]).report_id
    before, writing, release = len(world.calls), [], threading.Event()

    def hold_both_writers(call):
        if call.kind == "prose":
            writing.append(call.text)
            release.wait(2 * PATIENCE)

    world.hook = hold_both_writers
    service.refresh_report(report_id)
    service.ask_report(report_id, "What limited storage?", wait_seconds=0)
    worker = install.worker()
    until(lambda: len(writing) == 2, "both writers")
    worker.kill()
    worker.wait()
    world.hook = lambda call: None
    release.set()
    install.worker()
    until(lambda: service.get_answer(report_id, 1).status == "completed", "the answer")
    assert install.wait(report_id).version == 2
    made = Counter((call.kind, call.text) for call in world.calls[before:])
    assert {text for (_, text), count in made.items() if count > 1} == set(writing)


LIVING = {
    "ask": lambda service, report_id: service.ask_report(report_id, "Why?", True, wait_seconds=0),
    "refresh": lambda service, report_id: service.refresh_report(report_id),
}


@pytest.mark.parametrize("kind", LIVING)
def test_a_question_or_refresh_that_dies_in_every_step_pays_once(install, world, kind):
    """Each death comes inside a checkpoint, so the whole step is run again from its journal."""
    report_id = install.research(sections=ONE_GATHER).report_id
    before = len(world.calls)
    LIVING[kind](install.service, report_id)
    first = "args[0].report.step(args[1]).attempt == 1"
    code = DOOMED.format(
        target="report_transaction.ReportTransaction.forget_calls", when=first, before=False
    )
    for _ in range(12):
        worker = install.python(code)
        until(lambda w=worker: w.poll() or not install.rows(report_id).active_runs, "its end", 60)
        if not worker.poll():
            break
    rows = install.rows(report_id)
    run, steps = rows.runs[-1], rows.steps_of(rows.runs[-1])
    assert (run.state, rows.version) == ("done", 1 if kind == "ask" else 2)
    assert {s.kind for s in steps} == {"gather", "write", "check", "assemble"}
    assert all(step.crashes for step in steps)
    made = Counter((call.kind, call.text) for call in world.calls[before:])
    assert max(made.values()) == 1
    assert run.usage.model_calls == sum(call.is_model for call in world.calls[before:])
