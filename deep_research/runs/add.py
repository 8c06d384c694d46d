"""Researches and writes one more section."""

from collections.abc import Iterator

from deep_research.core.records import Report, Run, Step
from deep_research.core.requests import AddRequest
from deep_research.messages import Message
from deep_research.research.gathering.current_readings import with_reasoning_pending
from deep_research.research.gathering.privacy import is_private, with_public_brief
from deep_research.runs.change import Change, NewVersion
from deep_research.runs.check_step import check_step
from deep_research.runs.gather_step import gather_step
from deep_research.runs.refresh_history import findings_of, refreshes_since
from deep_research.runs.run_kind import (
    URGENT,
    Checkpoint,
    done,
    new_step,
    next_step_of_one_section,
    why_stopped,
)
from deep_research.runs.work import Work
from deep_research.runs.write_step import write_change


class Add(Change):
    """The run's one section is the new one. If that is an answer, it is written already."""

    request_type = AddRequest

    def ready(self, report: Report, run: Run, parallel: int) -> Iterator[Step]:
        if run.request_as(AddRequest).answer is not None:
            if done(report, run, "check"):
                return iter([new_step(report, run, "assemble", priority=URGENT)])
            return iter([new_step(report, run, "check", run.sections[0].id, URGENT)])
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
            if (number := work.run.request_as(AddRequest).answer) is not None:
                return _check_answer(work, work.report.asked[number - 1])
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


def _check_answer(work: Work, asked: Run) -> Checkpoint:
    """Check again those of an answer's sentences whose grounds have changed since it was given."""
    answer = work.section
    if any(findings_of(run).changed for run in refreshes_since(work.report, asked)):
        answer = with_reasoning_pending(answer)  # It may repeat what the report used to say.
    if answer.awaits_check:
        return check_step(work.with_working_copy(answer))
    return lambda transaction: transaction.save_section(answer)
