"""Tells which work on a report as a whole is under way. No section's status shows that."""

from deep_research.core.records import Report, Status, Step
from deep_research.core.requests import (
    AskRequest,
    CheckDraftRequest,
    QuickAnswerRequest,
    RestoreRequest,
)
from deep_research.providers.catalog import EXTRACTIVE
from deep_research.service.views import Stage

WITHOUT_EDITOR = (AskRequest, CheckDraftRequest, QuickAnswerRequest, RestoreRequest)


def stage_of(report: Report) -> Stage | None:
    if report.status not in (Status.QUEUED, Status.RUNNING) or not report.open_run:
        return None
    for step in report.steps_of(report.open_run):
        if step.state == "done":
            continue
        if step.kind == "plan":
            return "plan"
        if step.kind == "storyline":
            return "storyline"
        if is_editors_step(report, step):
            return "editor"
    return None


def is_editors_step(report: Report, step: Step) -> bool:
    """Tell whether the editor has worked in a step, or is working in it now.

    The editor runs inside `assemble`, which without it takes only a moment.
    """
    if step.kind != "assemble" or isinstance(report.run(step.run_id).request, WITHOUT_EDITOR):
        return False
    has_model = report.chosen.writer_provider != EXTRACTIVE
    return bool(step.tokens) or (has_model and step.state == "running")
