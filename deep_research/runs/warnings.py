"""Which warnings a report has: those behind its present outline and text, and the latest run's."""

from deep_research.core.records import Report
from deep_research.core.requests import PlanRequest
from deep_research.export.charts import chart_warnings
from deep_research.messages import Message
from deep_research.runs import kind_of
from deep_research.runs.refresh_history import findings_of, refreshes_of


def warnings_of(report: Report) -> list[Message]:
    found: list[Message | None] = []
    if (run := report.open_run) and run.state == "stopped":
        found.append(kind_of(run).left_undone(report, run))
    if report.sections and not any(s.research or s.evidence or s.by_user for s in report.sections):
        found.append(Message("nothing_researched"))
    if report.token_budget and report.usage.tokens > report.token_budget:
        found.append(Message("past_budget"))
    plans = [
        run for run in report.runs if isinstance(run.request, PlanRequest) and run.state == "done"
    ]
    runs = {run.id for run in plans[-1:]}
    last = next((run for run in reversed(report.runs) if not run.is_question), None)
    if last and last.state == "done":
        found += last.request.notes
    # What a refresh could not read matters even if no text came of it.
    if last and last in refreshes_of(report):
        runs.add(last.id)
    if run:
        runs.add(run.id)
    behind = {step_id for section in report.sections for step_id in section.steps}
    # The storyline and the editor belong to no section. Their warnings hold until the next change.
    finished = [run for run in report.runs if run.state == "done" and not run.is_question]
    latest = [step for run in finished[-1:] for step in report.steps_of(run)]
    behind.update(step.id for step in latest if step.kind in ("storyline", "assemble"))
    found += (w for s in report.steps if s.id in behind or s.run_id in runs for w in s.warnings)
    found += (
        warning
        for section in report.sections
        for warning in chart_warnings(section, report.language)
    )
    read_since = {url for run in refreshes_of(report) for url in findings_of(run).read}
    return [
        warning
        for warning in dict.fromkeys(filter(None, found))
        if warning.id != "draft_link_dead" or warning.values["url"] not in read_since
    ]
