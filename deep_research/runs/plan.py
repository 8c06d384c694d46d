"""Makes an outline, or makes it again from the user's feedback."""

from collections.abc import Iterator
from typing import Any

from deep_research.core.records import Report, Run, Status, Step
from deep_research.core.requests import (
    PlanRequest,
)
from deep_research.messages import Message
from deep_research.providers.catalog import EXTRACTIVE
from deep_research.research import budget, extractive
from deep_research.research.planning import plan
from deep_research.runs.run_kind import URGENT, Checkpoint, RunKind, finish, new_step, why_stopped
from deep_research.runs.work import Work
from deep_research.store import ReportTransaction


class Plan(RunKind):
    request_type = PlanRequest
    working = Status.PLANNING

    def ready(self, report: Report, run: Run, parallel: int) -> Iterator[Step]:
        yield new_step(report, run, "plan", priority=URGENT)

    def inputs(self, report: Report, run: Run, step: Step) -> dict[str, Any]:
        return {"allowance": budget.to_plan(report), "most_sections": budget.most_sections(report)}

    def perform(self, work: Work) -> Checkpoint:
        report, options = work.report, work.report.chosen
        if options.planner_provider == EXTRACTIVE:
            outline = extractive.plan_brief(report.topic, report.language, work.library().index)
        else:
            planner = work.caller(options.planner_provider, options.planner_model)
            most = (work.step.inputs or {})["most_sections"]
            given = [f"{page.title} ({page.url})" for page in work.web_sources().add_given()]
            at_hand = [*given, *work.files()]
            feedback = work.run.request_as(PlanRequest).feedback
            guessed = not report.sections and report.runs[0].request_as(PlanRequest).name_language
            outline = plan(
                planner, work.engine_queries, at_hand, most, feedback, work.languages(), guessed
            )

        def checkpoint(transaction: ReportTransaction) -> None:
            finish(transaction, work.run, Status.DRAFT)
            transaction.set_outline(outline.sections)
            transaction.set(title=outline.title, questions=outline.questions)
            transaction.set(language=outline.language or report.language)

        return checkpoint

    def stopped(self, report: Report, error: Message | None) -> Status:
        return Status.DRAFT if report.sections else super().stopped(report, error)

    def left_undone(self, report: Report, run: Run) -> Message | None:
        return Message("outline_unchanged", why=why_stopped(run)) if report.sections else None
