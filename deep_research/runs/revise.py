"""Has the writer rewrite one section, as the user asks."""

from collections.abc import Iterator, Sequence

from deep_research.core.records import Report, Run, Section, Step
from deep_research.core.requests import (
    ReviseRequest,
)
from deep_research.messages import Message
from deep_research.runs import section_steps
from deep_research.runs.change import Change
from deep_research.runs.run_kind import Checkpoint, why_stopped
from deep_research.runs.work import Work
from deep_research.store import ReportTransaction


class Revise(Change):
    request_type = ReviseRequest

    def ready(self, report: Report, run: Run, parallel: int) -> Iterator[Step]:
        return section_steps.one_section(report, run, run.request_as(ReviseRequest).search_again)

    def perform(self, work: Work) -> Checkpoint:
        instructions = work.run.request_as(ReviseRequest).instructions
        if work.step.kind == "gather":
            return section_steps.gather_step(work, instructions)
        if work.step.kind == "write":
            return section_steps.write_step(work, instructions, strict=True)
        if work.step.kind == "check":
            return section_steps.check_step(work, instructions)
        return self.assemble(work)

    def outcome(self, transaction: ReportTransaction, run: Run) -> tuple[str, Sequence[Section]]:
        [copy] = run.sections
        return transaction.report.title, [
            copy if s.id == copy.id else s for s in transaction.report.sections
        ]

    def left_undone(self, report: Report, run: Run) -> Message:
        return Message("section_unrevised", title=run.sections[0].title, why=why_stopped(run))
