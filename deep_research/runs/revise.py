"""Has the author rewrite one section, as the user asks."""

from collections.abc import Iterator
from dataclasses import replace

from deep_research.core.records import Report, Run, Step
from deep_research.core.requests import ReviseRequest
from deep_research.messages import Message
from deep_research.runs.change import Change, NewVersion
from deep_research.runs.check_step import check_step
from deep_research.runs.gather_step import gather_step
from deep_research.runs.run_kind import (
    Checkpoint,
    DeadEnd,
    next_step_of_one_section,
    why_stopped,
)
from deep_research.runs.work import Work
from deep_research.runs.write_step import write_change


class Revise(Change):
    request_type = ReviseRequest

    def ready(self, report: Report, run: Run, parallel: int) -> Iterator[Step]:
        request = run.request_as(ReviseRequest)
        return next_step_of_one_section(
            report, run, request.search_again or bool(request.addresses)
        )

    def dead_end(self, report: Report, run: Run) -> DeadEnd | None:
        """A summary has no evidence of its own, so it can go on when an address gives none."""
        return super().dead_end(report, run) if run.sections[0].research else None

    def perform(self, work: Work) -> Checkpoint:
        request = work.run.request_as(ReviseRequest)
        if work.step.kind == "gather":
            earlier = work.report.sources if request.search_again else ()
            work = work.seeing(replace(work.report, sources=(*request.addresses, *earlier)))
            return gather_step(work, work.section, request.instructions, request.search_again)
        if work.step.kind == "write":
            return write_change(work, request.instructions)
        if work.step.kind == "check":
            return check_step(work, request.instructions)
        return self.assemble(work)

    def outcome(self, work: Work) -> NewVersion:
        [revised] = work.run.sections
        sections = [revised if s.id == revised.id else s for s in work.report.sections]
        return NewVersion(work.report.title, sections)

    def left_undone(self, report: Report, run: Run) -> Message:
        return Message("section_unrevised", title=run.sections[0].title, why=why_stopped(run))
