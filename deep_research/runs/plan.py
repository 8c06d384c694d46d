"""Makes an outline, or makes it again from the user's feedback."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from deep_research.core.records import Outline, Report, Run, Status, Step
from deep_research.core.requests import PlanRequest
from deep_research.errors import ResearchError
from deep_research.messages import Message
from deep_research.providers.catalog import EXTRACTIVE
from deep_research.research import budget, extractive
from deep_research.research.gathering import privacy
from deep_research.research.model_calls import ModelCaller
from deep_research.research.planning import PlanningInputs, plan, scout, with_public_briefs
from deep_research.runs.given_tables import files_with_tables
from deep_research.runs.lent_sources import lent_sources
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
            # Its titles are the files' own words, and the report may yet be given a web engine.
            outline = with_public_briefs(outline, None)
        else:
            outline = _plan(work)

        def checkpoint(transaction: ReportTransaction) -> None:
            finish(transaction, work.run, Status.DRAFT)
            transaction.set_outline(outline.sections)
            transaction.set(title=outline.title, reader=outline.reader, questions=outline.questions)
            transaction.set(language=outline.language or report.language)

        return checkpoint

    def stopped(self, report: Report, error: Message | None) -> Status:
        return Status.DRAFT if report.sections else super().stopped(report, error)

    def left_undone(self, report: Report, run: Run) -> Message | None:
        return Message("outline_unchanged", why=why_stopped(run)) if report.sections else None


def _plan(work: Work) -> Outline:
    """Plan the outline. If private files shape it, plan another for the web to be searched from."""
    report, options = work.report, work.report.chosen

    def planner(own: Work) -> ModelCaller:
        return own.caller(options.planner_provider, options.planner_model)

    own_planner = planner(work)
    web_sources = work.web_sources()
    titles = {page.url: page.title for page in web_sources.add_given()}
    report = work.report  # It now knows which of those pages are private.
    titles |= {u: work.context.journal.source(key).title for u, key in lent_sources(work).items()}
    is_private = partial(privacy.is_private_source, report)
    private_titles = [title for url, title in titles.items() if is_private(url)]
    addresses = [f"{title} ({url})" for url, title in titles.items() if not is_private(url)]
    inputs = PlanningInputs(
        most_sections=(work.step.inputs or {})["most_sections"],
        feedback=work.run.request_as(PlanRequest).feedback,
        name_language=not report.sections and report.runs[0].request_as(PlanRequest).name_language,
        source_names=[*addresses, *private_titles, *work.files()],
        languages=work.languages(),
        given_ids=[
            *files_with_tables(work, report.topic).values(),
            *web_sources.source_ids.values(),
        ],
        snippets=scout(work.context, work.engine_queries),
    )
    if not privacy.is_private(report, ()):
        return plan(own_planner, inputs)
    outline, public = plan(own_planner, inputs), None
    if options.web_engines:
        snippets = [p for p in inputs.snippets if not is_private(p.url)]
        page_ids = [key for url, key in web_sources.source_ids.items() if not is_private(url)]
        public_inputs = replace(
            inputs, source_names=addresses, languages=(), given_ids=page_ids, snippets=snippets
        )
        without_outline = replace(privacy.public_report(report), sections=())
        # Without it, the web is searched for the topic as a whole.
        with suppress(ResearchError):
            public = plan(planner(work.seeing(without_outline)), public_inputs)
    return with_public_briefs(outline, public)
