"""Finds reports, and opens one to be changed."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import peewee as pw

from deep_research.core.conversation import Conversation
from deep_research.core.records import Report, SavedPassage, Status, Step, Version
from deep_research.core.requests import RewriteRequest
from deep_research.errors import UnknownReportError
from deep_research.store import rows
from deep_research.store.database import Database
from deep_research.store.report_transaction import ReportTransaction
from deep_research.store.tables import ReportRow, RunRow, StepRow

STEP_OF_RUN = (StepRow.report_id == RunRow.report_id) & (StepRow.run_id == RunRow.id)


class Reports:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._passages = rows.LastPassages()

    @contextmanager
    def creating(self, report: Report) -> Iterator[ReportTransaction]:
        row = {k: v for k, v in vars(report).items() if k not in ("sections", "runs", "steps")}
        with self._database.transaction() as db:
            ReportRow.insert(row | {"outline": []}).as_rowcount().execute(db)
            transaction = ReportTransaction(db, report)
            transaction.set_outline(report.sections)
            yield transaction

    @contextmanager
    def editing(self, report_id: str) -> Iterator[ReportTransaction]:
        with self._database.transaction() as db:
            yield ReportTransaction(db, rows.load_report(db, report_id, lock=db.for_update))

    def get(self, report_id: str) -> Report:
        with self._database.snapshot() as db:
            return rows.load_report(db, report_id)

    def without_sections(self, report_id: str) -> Report:
        """Return the report with its runs and steps, which is quick however long its text is."""
        with self._database.snapshot() as db:
            return rows.load_without_sections(db, report_id)

    def at_version(self, report: Report, number: int) -> Report:
        """Return the report as it was at a version, which must be one of its own."""
        with self._database.snapshot() as db:
            return rows.at_version(db, report, number)

    def versions(self, report_id: str) -> list[Version]:
        with self._database.connection() as db:
            return rows.load_versions(db, report_id)

    def passages(self, report_id: str) -> dict[int, SavedPassage]:
        """Return every passage that any version or run has kept, by id."""
        with self._database.snapshot() as db:
            return self._passages.load(db, report_id)

    def conversation(self, report_id: str, run_id: int) -> Conversation | None:
        """Return the author's conversation in a run that is not done, if it has one."""
        with self._database.connection() as db:
            return rows.load_conversation(db, report_id, run_id)

    def recent(
        self, matches: Callable[[str, str], bool] | None, status: Status | None, limit: int
    ) -> list[Report]:
        """Return the matching reports, newest first, without their sections, runs and steps.

        `matches` is given a report's id, and its title and topic as one text.
        """
        query = ReportRow.select().order_by(ReportRow.created_at.desc())
        if status:
            query = query.where(ReportRow.status == status)
        with self._database.connection() as db:
            found = list((query if matches else query.limit(limit)).dicts().execute(db))
        if matches:
            found = [row for row in found if matches(row["id"], f"{row['title']} {row['topic']}")]
        return [rows.report_of(row) for row in found[:limit]]

    def originals(self, report_ids: Sequence[str]) -> dict[str, str]:
        """Return the original's id for each of these reports that is a rewrite."""
        query = RunRow.select(RunRow.report_id, RunRow.request)
        query = query.where(RunRow.kind == RewriteRequest.kind)
        originals = {}
        with self._database.connection() as db:
            for batch in pw.chunked(report_ids, 500):
                for key, request in query.where(RunRow.report_id.in_(batch)).tuples().execute(db):
                    originals[key] = RewriteRequest.from_json(request).original_id
        return originals

    def any_active(self) -> bool:
        """Tell whether any report has an active run."""
        with self._database.connection() as db:
            return bool(RunRow.select().where(RunRow.state == "active").exists(db))

    def open_steps(self) -> list[Step]:
        """Return the running steps, and the ready ones of active runs, oldest run first."""
        query = StepRow.select().join(RunRow, on=STEP_OF_RUN)
        query = query.order_by(RunRow.created_at, StepRow.section_id)
        # Each query needs an index of its own, as cancelled runs keep their ready steps for ever.
        running = query.where(StepRow.owner > "")
        ready = query.where((RunRow.state == "active") & (StepRow.state == "ready"))
        with self._database.connection() as db:
            return [Step(**row) for part in (running, ready) for row in part.dicts().execute(db)]

    def delete(self, report_id: str) -> None:
        with self._database.transaction() as db:
            if not ReportRow.delete().where(ReportRow.id == report_id).execute(db):
                raise UnknownReportError
