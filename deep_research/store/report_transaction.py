"""Changes one report, inside a transaction."""

import time
from collections.abc import Collection, Iterable, Sequence
from dataclasses import asdict, replace
from typing import Any

import peewee as pw

from deep_research.core.conversation import Conversation
from deep_research.core.records import Report, Run, SavedPassage, Section, Step
from deep_research.core.requests import Request
from deep_research.store import rows
from deep_research.store.tables import (
    CallRow,
    ConversationRow,
    PassageRow,
    PictureRow,
    ReportRow,
    RunRow,
    SectionRow,
    SourceRow,
    StepRow,
    VersionRow,
)


class ReportTransaction:
    """A transaction locks one report against other writers. `report` shows the changes so far."""

    def __init__(self, db: pw.Database, report: Report) -> None:
        self._db = db
        self.report = report

    def set(self, **values: Any) -> None:
        ReportRow.update(**values).where(ReportRow.id == self.report.id).execute(self._db)
        self.report = replace(self.report, **values)

    def set_outline(self, sections: Sequence[Section]) -> None:
        """Replace the sections. That is allowed only before the first version, which uses these rows."""
        assert not self.report.version
        outline = (SectionRow.report_id == self.report.id) & (SectionRow.run_id == 0)
        SectionRow.delete().where(outline).execute(self._db)
        self._insert(SectionRow, map(Section.to_json, sections))
        self._set_current_sections(sections)

    def add_run(self, request: Request, sections: Sequence[Section] = ()) -> Run:
        """Add a run, with a working copy of each of the sections."""
        number = len(self.report.runs) + 1
        copies = tuple(replace(section, run_id=number) for section in sections)
        findings = request.findings_type()
        run = Run(number, request, created_at=time.time(), sections=copies, findings=findings)
        row = {
            name: value for name, value in vars(run).items() if name not in ("usage", "sections")
        }
        self._insert(RunRow, [row | {"kind": run.kind} | asdict(run.usage)])
        self._insert(SectionRow, map(Section.to_json, copies))
        self.report = replace(self.report, runs=(*self.report.runs, run))
        return run

    def set_run(self, run_id: int, **values: Any) -> None:
        this = (RunRow.report_id == self.report.id) & (RunRow.id == run_id)
        RunRow.update(**values).where(this).execute(self._db)
        runs = (replace(run, **values) if run.id == run_id else run for run in self.report.runs)
        self.report = replace(self.report, runs=tuple(runs))

    def save_section(self, section: Section) -> None:
        """Save a run's working copy, or a section of an outline that has no version yet."""

        def with_it(sections: Sequence[Section]) -> tuple[Section, ...]:
            key = (section.id, section.run_id)
            return tuple(section if (s.id, s.run_id) == key else s for s in sections)

        SectionRow.update(**section.to_json()).where(
            (SectionRow.report_id == self.report.id)
            & (SectionRow.run_id == section.run_id)
            & (SectionRow.id == section.id)
        ).execute(self._db)
        runs = tuple(replace(run, sections=with_it(run.sections)) for run in self.report.runs)
        self.report = replace(self.report, sections=with_it(self.report.sections), runs=runs)

    def save_as_runs_own(self, run_id: int, section: Section) -> Section:
        """Save a section under the run's id, whether or not the run has a working copy of it yet."""
        own = replace(section, run_id=run_id)
        self._insert(SectionRow, [own.to_json()], ignore_known=True)
        self.save_section(own)
        return own

    def conversation(self, run_id: int) -> Conversation | None:
        return rows.load_conversation(self._db, self.report.id, run_id)

    def save_conversation(self, run_id: int, conversation: Conversation | None) -> None:
        """Replace the author's conversation in a run, or with None forget it."""
        this = (ConversationRow.report_id == self.report.id) & (ConversationRow.run_id == run_id)
        ConversationRow.delete().where(this).execute(self._db)
        if conversation:
            self._insert(ConversationRow, [{"run_id": run_id, "content": conversation}])

    def copy_evidence(self, original_id: str) -> None:
        """Give the report every source and passage of another. Its first run counts as their reader."""
        for table in (SourceRow, PassageRow, PictureRow):
            fields = table._meta.sorted_fields
            own = {"report_id": pw.Value(self.report.id), "run_id": pw.Value(1)}
            columns = [own.get(field.name, field) for field in fields]
            originals = table.select(*columns).where(table.report_id == original_id)
            table.insert_from(originals, fields).as_rowcount().execute(self._db)

    def borrow_sources(self, lender_id: str, source_ids: Collection[str]) -> bool:
        """Copy another report's sources, and tell whether it still had them all.

        The report's next run counts as their reader. Its own reading of a URL stays if it is later.
        """
        fields = SourceRow._meta.sorted_fields
        values = {"report_id": self.report.id, "run_id": len(self.report.runs) + 1, "lent": True}
        columns = [pw.Value(values[f.name]) if f.name in values else f for f in fields]
        copied = 0
        for batch in pw.chunked(source_ids, 100):
            these = (SourceRow.report_id == lender_id) & SourceRow.id.in_(batch)
            query = SourceRow.insert_from(SourceRow.select(*columns).where(these), fields)
            query.on_conflict_ignore().as_rowcount().execute(self._db)
            copied += SourceRow.select().where(these).count(self._db)
        self._borrow_pictures(lender_id)
        return copied == len(source_ids)

    def _borrow_pictures(self, lender_id: str) -> None:
        """Copy the pictures that the lent sources were read from. The lender has paid for them."""
        fields = PictureRow._meta.sorted_fields
        values = {"report_id": self.report.id, "tokens": 0}
        columns = [pw.Value(values[f.name]) if f.name in values else f for f in fields]
        theirs = PictureRow.select(*columns).where(PictureRow.report_id == lender_id)
        PictureRow.insert_from(theirs, fields).on_conflict_ignore().as_rowcount().execute(self._db)

    def unused_section_id(self) -> int:
        """Return an id that no version has, since a removed section may be restored."""
        query = SectionRow.select(pw.fn.MAX(SectionRow.id))
        return int(query.where(SectionRow.report_id == self.report.id).scalar(self._db) or 0) + 1

    def add_version(self, run_id: int, title: str, sections: Sequence[Section]) -> None:
        number = self.report.version + 1
        row = {"number": number, "run_id": run_id, "created_at": time.time(), "title": title}
        row |= {"date": self.report.date, "bibliography": self.report.bibliography}
        self._insert(VersionRow, [row | {"sections": _keys(sections)}])
        self.set(version=number, title=title)
        self._set_current_sections(sections)

    def at_version(self, number: int) -> Report:
        return rows.at_version(self._db, self.report, number)

    def passages(self) -> dict[int, SavedPassage]:
        return rows.load_passages(self._db, self.report.id)

    def add_passages(self, passages: Iterable[SavedPassage]) -> None:
        """Save the passages. Those that the report already has are left as they are."""
        self._insert(PassageRow, map(_passage_row, passages), ignore_known=True)

    def add_steps(self, steps: Sequence[Step]) -> None:
        self._insert(StepRow, map(vars, steps))
        self.report = replace(self.report, steps=(*self.report.steps, *steps))

    def set_step(self, step_id: str, **values: Any) -> Step:
        StepRow.update(**values).where(StepRow.id == step_id).execute(self._db)
        steps = {step.id: step for step in self.report.steps}
        steps[step_id] = replace(steps[step_id], **values)
        self.report = replace(self.report, steps=tuple(steps.values()))
        return steps[step_id]

    def forget_calls(self, step_id: str) -> None:
        """Delete a step's journal."""
        CallRow.delete().where(CallRow.step_id == step_id).execute(self._db)

    def _set_current_sections(self, sections: Sequence[Section]) -> None:
        """Make these the sections that readers of the report see."""
        query = ReportRow.update(outline=_keys(sections))
        query.where(ReportRow.id == self.report.id).execute(self._db)
        self.report = replace(self.report, sections=tuple(sections))

    def _insert(
        self, table: type[pw.Model], values: Iterable[dict[str, Any]], ignore_known: bool = False
    ) -> None:
        for batch in pw.chunked((row | {"report_id": self.report.id} for row in values), 100):
            query = table.insert_many(batch).as_rowcount()
            if ignore_known:
                query = query.on_conflict_ignore()
            query.execute(self._db)


def _passage_row(passage: SavedPassage) -> dict[str, Any]:
    """Return the passage's own fields, without those that come from its source's row."""
    return {name: value for name, value in vars(passage).items() if hasattr(PassageRow, name)}


def _keys(sections: Sequence[Section]) -> list[tuple[int, int]]:
    return [(section.id, section.run_id) for section in sections]
