"""Researches and writes one more section."""

from collections.abc import Iterator

from deep_research.core.records import Report, Run, Step
from deep_research.core.requests import AddRequest
from deep_research.messages import Message
from deep_research.research.gathering.privacy import is_private, with_public_brief
from deep_research.runs.change import Change, NewVersion
from deep_research.runs.check_step import check_step
from deep_research.runs.gather_step import gather_step
from deep_research.runs.run_kind import (
    URGENT,
    Checkpoint,
    new_step,
    next_step_of_one_section,
    why_stopped,
)
from deep_research.runs.work import Work
from deep_research.runs.write_step import write_change


class Add(Change):
    """The run's one section is the new one. If that is an answer, it is written and checked already."""

    request_type = AddRequest

    def ready(self, report: Report, run: Run, parallel: int) -> Iterator[Step]:
        if run.request_as(AddRequest).answer is not None:
            return iter([new_step(report, run, "assemble", priority=URGENT)])
        return next_step_of_one_section(report, run, run.sections[0].research)

    def perform(self, work: Work) -> Checkpoint:
        if work.step.kind == "gather":
            section, report = work.section, work.report
            if is_private(report, work.passages.values()):
                section = with_public_brief(report, section)
            return gather_step(work, section)
        if work.step.kind == "write":
            return write_change(work)
        if work.step.kind == "check":
            return check_step(work, work.section.description)
        return self.assemble(work)

    def outcome(self, work: Work) -> NewVersion:
        old, request = work.report.sections, work.run.request_as(AddRequest)
        ids = [0, *(section.id for section in old)]
        place = len(old) if request.after is None else ids.index(request.after)
        sections = [*old[:place], *work.run.sections, *old[place:]]
        return NewVersion(work.report.title, sections, needs_editor=request.answer is None)

    def left_undone(self, report: Report, run: Run) -> Message:
        return Message("section_not_added", title=run.sections[0].title, why=why_stopped(run))
