"""Adds a version equal to an earlier one."""

from collections.abc import Iterator

from deep_research.core.records import Report, Run, Step
from deep_research.core.requests import RestoreRequest
from deep_research.messages import Message
from deep_research.runs.change import Change, NewVersion
from deep_research.runs.run_kind import URGENT, Checkpoint, new_step, why_stopped
from deep_research.runs.work import Work


class Restore(Change):
    request_type = RestoreRequest

    def ready(self, report: Report, run: Run, parallel: int) -> Iterator[Step]:
        yield new_step(report, run, "assemble", priority=URGENT)

    def perform(self, work: Work) -> Checkpoint:
        return self.assemble(work)

    def outcome(self, work: Work) -> NewVersion:
        version = work.run.request_as(RestoreRequest).version
        earlier = work.store.reports.at_version(work.report, version)
        return NewVersion(
            earlier.title,
            earlier.sections,
            earlier.date,
            needs_editor=False,
            bibliography=earlier.bibliography,
        )

    def left_undone(self, report: Report, run: Run) -> Message:
        return Message(
            "version_not_restored",
            version=run.request_as(RestoreRequest).version,
            why=why_stopped(run),
        )
