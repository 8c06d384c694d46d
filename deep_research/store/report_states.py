"""Tells cheaply whether a report has moved, to a caller that waits for it."""

from dataclasses import dataclass

from deep_research.store.database import Database
from deep_research.store.tables import ReportRow, RunRow, StepRow


@dataclass(frozen=True)
class ReportStates:
    """These are only good for comparing with an earlier reading."""

    status_and_runs: frozenset[object]
    unfinished_steps: frozenset[object]


def read_states(database: Database, report_id: str) -> ReportStates:
    status = ReportRow.select(ReportRow.status).where(ReportRow.id == report_id)
    runs = RunRow.select(RunRow.id, RunRow.state).where(RunRow.report_id == report_id)
    steps = StepRow.select(StepRow.id, StepRow.state, StepRow.due)
    steps = steps.where((StepRow.report_id == report_id) & (StepRow.state != "done"))
    with database.connection() as db:
        return ReportStates(
            frozenset([*status.tuples().execute(db), *runs.tuples().execute(db)]),
            frozenset(steps.tuples().execute(db)),
        )
