"""The changes of state that frontends and workers share. Each runs inside one transaction."""

import time
from collections.abc import Sequence
from typing import Any

from deep_research.core.records import Report, Run, Section, Status, Step
from deep_research.core.requests import AskRequest, Request
from deep_research.messages import Message
from deep_research.runs import kind_of
from deep_research.store import ReportTransaction

MOST_CRASHES = 10


def runnable(report: Report) -> list[Step]:
    """Return the steps that wait for a worker."""
    return [
        s for s in report.steps if s.state == "ready" and report.run(s.run_id).state == "active"
    ]


def advance(transaction: ReportTransaction, parallel: int) -> None:
    """Add the steps that can now run. Every change ends with this, so none is missed."""
    report = transaction.report
    for run in report.active_runs:
        if dead_end := kind_of(run).dead_end(report, run):
            stop(transaction, run, dead_end.error)
            continue
        known = {(step.kind, step.section_id) for step in report.steps_of(run)}
        ready = kind_of(run).ready(report, run, parallel)
        transaction.add_steps([step for step in ready if (step.kind, step.section_id) not in known])


def begin(
    transaction: ReportTransaction,
    request: Request,
    sections: Sequence[Section] = (),
) -> None:
    """Add a run. Unless it is a question, it takes the place of the open run."""
    if not isinstance(request, AskRequest):
        drop(transaction)
    run = transaction.add_run(request, sections)
    _set_status(transaction, run, kind_of(run).working, None)


def stop(transaction: ReportTransaction, run: Run, error: Message | None) -> None:
    """Fail an active run, or cancel it if there is no error. Whatever is saved stays.

    Running steps keep their claims, so that calls in flight are saved rather than wasted.
    """
    if run.state == "active":
        transaction.set_run(run.id, state="stopped", error=error)
        _set_status(transaction, run, kind_of(run).stopped(transaction.report, error), error)


def resume(transaction: ReportTransaction, run: Run | None) -> None:
    """Give a stopped run's unfinished steps a fresh set of attempts. Their journals stay."""
    if run is None or run.state != "stopped":
        return
    if dead_end := kind_of(run).dead_end(transaction.report, run):
        for step in dead_end.steps:
            release(transaction, step, inputs=None, tokens=0, queries=(), warnings=())
    for step in transaction.report.steps_of(run):
        if step.state in ("ready", "failed"):
            release(transaction, step, failures=0, crashes=0, due=0, delay=0, error=None)
    transaction.set_run(run.id, state="active", error=None)
    _set_status(transaction, run, kind_of(run).working, None)


def _set_status(
    transaction: ReportTransaction, run: Run, status: Status, error: Message | None
) -> None:
    """Give the report the status and error of its run. A question leaves both as they are."""
    if not run.is_question:
        transaction.set(status=status, error=error)


def release_running_steps(transaction: ReportTransaction) -> None:
    """End the claims that outlasted a stop, which would go on with options that no longer hold."""
    for step in transaction.report.steps:
        if step.state == "running":
            release(transaction, step)


def drop(transaction: ReportTransaction) -> None:
    """Give the open run up for good, because the user has asked for something else."""
    if run := transaction.report.open_run:
        for step in transaction.report.steps_of(run):
            if step.state != "done":
                release(transaction, step, state="failed")
                transaction.forget_calls(step.id)
        transaction.set_run(run.id, state="dropped")


def release(transaction: ReportTransaction, step: Step, **values: Any) -> None:
    """End a step's claim, which fences out whoever still holds its token."""
    ended = time.time() if step.state == "running" else step.finished_at
    free = {"state": "ready", "owner": None, "token": None, "finished_at": ended}
    transaction.set_step(step.id, **free | values)


def fail(transaction: ReportTransaction, step: Step, error: Message) -> None:
    """Fail a step, and stop its run with the error."""
    release(transaction, step, state="failed", error=error)
    stop(transaction, transaction.report.run(step.run_id), error)


def crashed(transaction: ReportTransaction, step: Step) -> None:
    """Free a step whose worker died, or fail it if that has happened too often."""
    # Nobody knows when it died, and the time since then was not work.
    release(transaction, step, crashes=step.crashes + 1, finished_at=step.started_at)
    if step.crashes + 1 >= MOST_CRASHES:
        fail(transaction, step, Message("worker_keeps_dying", count=MOST_CRASHES, kind=step.kind))
