"""Researches and writes one more section."""

from collections.abc import Iterator, Sequence

from deep_research.core.records import Report, Run, Section, Step
from deep_research.core.requests import (
    AddRequest,
)
from deep_research.messages import Message
from deep_research.runs import section_steps
from deep_research.runs.change import Change
from deep_research.runs.run_kind import URGENT, Checkpoint, new_step, why_stopped
from deep_research.runs.work import Work
from deep_research.store import ReportTransaction


class Add(Change):
    """The run's one section is the new one. If that is an answer, it is written and checked already."""

    request_type = AddRequest

    def ready(self, report: Report, run: Run, parallel: int) -> Iterator[Step]:
        if run.request_as(AddRequest).answer is not None:
            return iter([new_step(report, run, "assemble", priority=URGENT)])
        return section_steps.one_section(report, run, run.sections[0].research)

    def perform(self, work: Work) -> Checkpoint:
        if work.step.kind == "gather":
            return section_steps.gather_step(work)
        if work.step.kind == "write":
            return section_steps.write_step(work, strict=True)
        if work.step.kind == "check":
            return section_steps.check_step(work, work.section.description)
        return self.assemble(work)

    def outcome(self, transaction: ReportTransaction, run: Run) -> tuple[str, Sequence[Section]]:
        old, after = transaction.report.sections, run.request_as(AddRequest).after
        place = len(old) if after is None else [0, *(section.id for section in old)].index(after)
        return transaction.report.title, [*old[:place], *run.sections, *old[place:]]

    def left_undone(self, report: Report, run: Run) -> Message:
        return Message("section_not_added", title=run.sections[0].title, why=why_stopped(run))
