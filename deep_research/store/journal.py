"""The call journal, which saves each reply that a step gets before the step uses it."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import peewee as pw

from deep_research.core.records import Step, Usage
from deep_research.store.database import Database
from deep_research.store.reports import STEP_OF_RUN
from deep_research.store.rows import lock_report
from deep_research.store.tables import CallRow, RunRow, StepRow


class Calls:
    def __init__(self, database: Database) -> None:
        self._database = database

    def of(self, step: Step) -> dict[str, Any]:
        """Return the replies that the step has saved, by key."""
        query = CallRow.select(CallRow.key, CallRow.value).where(CallRow.step_id == step.id)
        with self._database.connection() as db:
            return {key: json.loads(value) for key, value in query.tuples().execute(db)}

    def save(self, step: Step, key: str, value: object, usage: Usage) -> bool:
        """Save a reply, or return False if the step now belongs to another claim.

        What was spent is counted either way.
        """
        # SQL does the adding, because an unknown cost is NULL and its sum must then stay NULL.
        sums = {name: getattr(RunRow, name) + n for name, n in asdict(usage).items()}
        entry = {"step_id": step.id, "key": key, "value": json.dumps(value)}
        with self._database.transaction(urgent=usage != Usage()) as db:
            lock_report(db, step.report_id)
            saved = CallRow.select().where((CallRow.step_id == step.id) & (CallRow.key == key))
            # A commit can succeed and still raise, when the connection drops just after it.
            if saved.exists(db) and _held(step).exists(db):
                return True
            run = (RunRow.report_id == step.report_id) & (RunRow.id == step.run_id)
            RunRow.update(**sums).where(run).execute(db)
            if not note_progress(db, step, usage.tokens):
                return False
            CallRow.insert(entry).as_rowcount().execute(db)
            return True

    def allowed(self, step: Step) -> bool:
        """Tell whether this claim may still spend: it is the latest, and nobody stopped its run."""
        query = _held(step).join(RunRow, on=STEP_OF_RUN).where(RunRow.state == "active")
        with self._database.connection() as db:
            return bool(query.exists(db))

    def show(self, step: Step, **lists: Sequence[str]) -> None:
        """Save the step's queries or open questions, for frontends to show."""
        with self._database.transaction() as db:
            StepRow.update(**lists).where(_fence(step)).execute(db)


def note_progress(db: pw.Database, step: Step, tokens: int = 0) -> bool:
    """Reset the attempts of a step that got further. Return False if its claim has ended."""
    progress = StepRow.update(tokens=StepRow.tokens + tokens, crashes=0, failures=0)
    return bool(progress.where(_fence(step)).execute(db))


def _fence(step: Step) -> pw.Expression:
    """Match the step's row only while this claim is its latest."""
    return (StepRow.id == step.id) & (StepRow.token == step.token) & (StepRow.state == "running")


def _held(step: Step) -> "pw.ModelSelect[StepRow]":
    return StepRow.select().where(_fence(step))
