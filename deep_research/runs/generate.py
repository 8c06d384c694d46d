"""Researches and writes a confirmed outline, which gives the first version."""

from collections.abc import Iterator
from typing import Any

from deep_research.core.records import Report, Run, Status, Step
from deep_research.core.requests import (
    GenerateRequest,
)
from deep_research.messages import Message
from deep_research.prose.stored import parse_ahead
from deep_research.research import budget
from deep_research.runs import report_file, section_steps
from deep_research.runs.run_kind import BULK, Checkpoint, DeadEnd, RunKind, done, finish, new_step
from deep_research.runs.work import Work
from deep_research.store import ReportTransaction


class Generate(RunKind):
    """It has no drafts: it fills in the outline itself, so a reader sees each section at once."""

    request_type = GenerateRequest

    def ready(self, report: Report, run: Run, parallel: int) -> Iterator[Step]:
        researched = [section for section in report.sections if section.research]
        for section in researched:
            yield new_step(report, run, "gather", section.id, BULK)
        gathered = done(report, run, "gather")
        if any(section.id not in gathered for section in researched):
            return  # A writer may draw on what was gathered for any section.
        if researched and not any(section.evidence for section in researched):
            return
        unwritten = [section for section in report.sections if section.text is None]
        unchecked = [section for section in report.sections if section.awaits_check]
        yield from (new_step(report, run, "check", section.id) for section in unchecked)
        if not unwritten and not unchecked:
            yield new_step(report, run, "assemble")
        for section in ([s for s in unwritten if s.research] or unwritten)[:parallel]:
            # A summary waits for the checks of what it sums up, so that it repeats no failed claim.
            if section.research or not any(other.research for other in unchecked):
                yield new_step(report, run, "write", section.id)

    def inputs(self, report: Report, run: Run, step: Step) -> dict[str, Any]:
        return {"allowance": budget.to_generate(report, run, step)}

    def perform(self, work: Work) -> Checkpoint:
        if work.step.kind == "gather":
            return section_steps.gather_step(work)
        if work.step.kind == "write":
            return section_steps.write_step(work)
        if work.step.kind == "check":
            return section_steps.check_step(work)
        return first_version(work)

    def dead_end(self, report: Report, run: Run) -> DeadEnd | None:
        researched = [section for section in report.sections if section.research]
        gathered = done(report, run, "gather")
        if researched and all(s.id in gathered and not s.evidence for s in researched):
            return DeadEnd(Message("nothing_found"), report.steps_of(run))
        return None


def first_version(work: Work) -> Checkpoint:
    parse_ahead(work.report.sections)

    def checkpoint(transaction: ReportTransaction) -> None:
        finish(transaction, work.run, Status.COMPLETED)
        transaction.add_version(work.run.id, transaction.report.title, transaction.report.sections)
        # Inside the checkpoint, so that a worker that lost its claim writes no file either.
        report_file.publish(work.settings, transaction)

    return checkpoint
