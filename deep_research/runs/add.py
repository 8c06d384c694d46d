"""Researches and writes one more section."""

from collections.abc import Iterator, Sequence

from deep_research.core.records import Report, Run, Section, Step
from deep_research.messages import Message
from deep_research.runs import section_steps
from deep_research.runs.change import Change
from deep_research.runs.run_kind import URGENT, Checkpoint, new_step, why_stopped
from deep_research.runs.work import Work
from deep_research.store import ReportTransaction


class Add(Change):
    """The request has the section's fields, and `after`: a section's id, 0 for first, or None.

    With the number of an `answer`, the draft is that answer, written and checked already.
    """

    name = "add"

    def ready(self, report: Report, run: Run, parallel: int) -> Iterator[Step]:
        if "answer" in run.request:
            return iter([new_step(report, run, "assemble", priority=URGENT)])
        return section_steps.one_section(report, run, run.drafts[0].research)

    def perform(self, work: Work) -> Checkpoint:
        if work.step.kind == "gather":
            return section_steps.gather_step(work)
        if work.step.kind == "write":
            return section_steps.write_step(work, strict=True)
        if work.step.kind == "check":
            return section_steps.check_step(work, work.section.description)
        return self.assemble(work)

    def outcome(self, transaction: ReportTransaction, run: Run) -> tuple[str, Sequence[Section]]:
        old, after = transaction.report.sections, run.request["after"]
        place = len(old) if after is None else [0, *(section.id for section in old)].index(after)
        return transaction.report.title, [*old[:place], *run.drafts, *old[place:]]

    def left_undone(self, report: Report, run: Run) -> Message:
        return Message("section_not_added", title=run.drafts[0].title, why=why_stopped(run))
