"""What `jobs` asks of any kind of run."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar, NamedTuple

from deep_research.core.records import Report, Run, Status, Step
from deep_research.core.requests import Request
from deep_research.messages import Message
from deep_research.research.context import StoppedError
from deep_research.runs.work import Work
from deep_research.store import ReportTransaction

Checkpoint = Callable[[ReportTransaction], None]
URGENT, USUAL, BULK = 3000, 2000, 1000
"""A person waits for an urgent step, a usual one brings a run nearer its end, and bulk is many."""


class DeadEnd(NamedTuple):
    """These steps ended well, but left the run nothing to go on with. Resuming does them again."""

    error: Message
    steps: Sequence[Step]

    @classmethod
    def of(cls, steps: Sequence[Step], error: Message) -> "DeadEnd":
        """Return the dead end with this error, unless moderation is why the steps found nothing."""
        is_refused = any(w.id == "source_refused" for step in steps for w in step.warnings)
        return cls(Message("evidence_refused") if is_refused else error, steps)


class RunKind(ABC):
    """A kind of run holds no state. All that it says comes from the rows."""

    request_type: ClassVar[type[Request]]
    working: ClassVar[Status] = Status.QUEUED
    """The report gets this status when such a run begins or resumes."""
    builds_on_readings: ClassVar[bool] = False
    """The run starts from text that was written earlier, whose sources may have changed since."""

    @abstractmethod
    def ready(self, report: Report, run: Run, parallel: int) -> Iterator[Step]:
        """Yield the steps that wait for no other, made yet or not. `parallel` limits the writing."""

    def inputs(self, report: Report, run: Run, step: Step) -> dict[str, Any]:
        """Return what a step may see and spend. This is asked once, at the step's first claim."""
        return {}

    @abstractmethod
    def perform(self, work: Work) -> Checkpoint:
        """Do a step's research, and return what saves it."""

    def carry_out(self, work: Work) -> Checkpoint:
        """Perform a step so that nothing new in it can rest on an older reading of a source."""
        if not self.builds_on_readings:
            return self.perform(work)
        work = work.on_current_readings()
        save = self.perform(self.view(work))

        def checkpoint(transaction: ReportTransaction) -> None:
            transaction.add_passages(work.readings.added)
            save(transaction)

        return checkpoint

    def view(self, work: Work) -> Work:
        """Return the work as the step is to see it. A version is made of sections as they are saved."""
        return work if work.step.kind == "assemble" else work.with_moved_sections()

    def dead_end(self, report: Report, run: Run) -> DeadEnd | None:
        return None

    def stopped(self, report: Report, error: Message | None) -> Status:
        """Return the report's status once the run fails, or with no error is cancelled."""
        return Status.FAILED if error else Status.CANCELLED

    def left_undone(self, report: Report, run: Run) -> Message | None:
        """Return a warning about a stopped run, if the report's status doesn't show that it stopped."""
        return None


def new_step(
    report: Report, run: Run, kind: str, section_id: int = 0, priority: int = USUAL
) -> Step:
    # The id says what the step is for, so the primary key forbids doing the same thing twice.
    name = f"{report.id}/{run.id}/{kind}/{section_id}"
    # Among equals, a smaller report goes first.
    setback = len(report.sections) if priority < URGENT else 0
    return Step(name, report.id, run.id, kind, section_id, priority - setback)


def next_step_of_one_section(report: Report, run: Run, gathers: bool) -> Iterator[Step]:
    """Yield the next step of a run that writes one section. Its last step is `assemble`."""
    [section] = run.sections
    if gathers and not done(report, run, "gather"):
        yield new_step(report, run, "gather", section.id, BULK)
    elif not done(report, run, "write"):
        yield new_step(report, run, "write", section.id)
    elif section.awaits_check:
        yield new_step(report, run, "check", section.id)
    else:
        yield new_step(report, run, "assemble")


def done(report: Report, run: Run, kind: str) -> set[int]:
    """Return the ids of the sections for which the run has done a kind of step."""
    return {s.section_id for s in report.steps_of(run) if s.kind == kind and s.state == "done"}


def finish(transaction: ReportTransaction, run: Run, status: Status) -> None:
    """End a run, in its last checkpoint. One that was stopped meanwhile must not land."""
    if transaction.report.run(run.id).state != "active":
        raise StoppedError
    transaction.set_run(run.id, state="done")
    transaction.set(status=status, error=None)


def why_stopped(run: Run) -> Message:
    return Message("run_failed", cause=run.error) if run.error else Message("run_cancelled")
