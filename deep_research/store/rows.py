"""Reads a report's rows into records."""

from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any

import peewee as pw

from deep_research.core.conversation import Conversation
from deep_research.core.records import (
    Report,
    Run,
    SavedPassage,
    Section,
    Status,
    Step,
    Usage,
    Version,
)
from deep_research.core.requests import REQUEST_TYPES
from deep_research.errors import UnknownReportError
from deep_research.store.row_cache import RowCache
from deep_research.store.tables import (
    ConversationRow,
    PassageRow,
    ReportRow,
    RunRow,
    SectionRow,
    SourceRow,
    StepRow,
    VersionRow,
)

_STEPS = RowCache(StepRow._meta.fields, lambda row: Step(**row), size=1024)
_SECTIONS = RowCache(SectionRow._meta.fields, lambda row: Section.from_json(_fields(row)), size=256)
_PASSAGES = RowCache(
    PassageRow._meta.fields | {"source_title": SourceRow.title, "paper": SourceRow.paper},
    lambda row: SavedPassage(**_fields(row, source_title=row["source_title"] or "")),
    size=4096,
)


def lock_report(db: pw.Database, report_id: str) -> bool:
    """Lock the report's row, and tell whether it exists.

    Every writer takes this row before any other, so none can deadlock.
    """
    query = ReportRow.select(ReportRow.id).where(ReportRow.id == report_id)
    return bool(list((query.for_update() if db.for_update else query).tuples().execute(db)))


def load_report(db: pw.Database, report_id: str, lock: bool = False) -> Report:
    row = _report_row(db, report_id, lock)
    report = _with_runs_and_steps(db, report_of(row))
    found = report.runs
    working = [run.id for run in found if run.is_question or run.state in ("active", "stopped")]
    copies = _sections(db, report_id, working) if working else ()
    return replace(
        report,
        sections=_outline(db, report_id, row["outline"]),
        runs=tuple(
            replace(r, sections=tuple(s for s in copies if s.run_id == r.id)) for r in found
        ),
    )


def load_without_sections(db: pw.Database, report_id: str) -> Report:
    return _with_runs_and_steps(db, report_of(_report_row(db, report_id, lock=False)))


def _report_row(db: pw.Database, report_id: str, lock: bool) -> dict[str, Any]:
    query = ReportRow.select().where(ReportRow.id == report_id).dicts()
    rows: list[dict[str, Any]] = list((query.for_update() if lock else query).execute(db))
    if not rows:
        raise UnknownReportError
    return rows[0]


def _with_runs_and_steps(db: pw.Database, report: Report) -> Report:
    runs = RunRow.select().where(RunRow.report_id == report.id).order_by(RunRow.id)
    steps = StepRow.select().where(StepRow.report_id == report.id)
    steps = steps.order_by(StepRow.run_id, StepRow.id)
    return replace(
        report,
        runs=tuple(map(_run, runs.dicts().execute(db))),
        steps=tuple(_STEPS.read(db, steps)),
    )


def report_of(row: dict[str, Any]) -> Report:
    return Report(**_fields(row, status=Status(row["status"])))


def load_versions(db: pw.Database, report_id: str) -> list[Version]:
    query = VersionRow.select().where(VersionRow.report_id == report_id)
    return [
        Version(**_fields(row, sections=tuple(map(tuple, row["sections"]))))
        for row in query.order_by(VersionRow.number).dicts().execute(db)
    ]


def at_version(db: pw.Database, report: Report, number: int) -> Report:
    """Return the report with the title, date, sections and bibliography of one of its versions."""
    this = (VersionRow.report_id == report.id) & (VersionRow.number == number)
    if not (row := VersionRow.select().where(this).dicts().first(db)):
        raise UnknownReportError  # It has just been deleted.
    sections = _outline(db, report.id, row["sections"])
    own = {name: row[name] for name in ("title", "date", "bibliography")}
    return replace(report, version=number, sections=sections, **own)


def load_passages(db: pw.Database, report_id: str) -> dict[int, SavedPassage]:
    return _passages(db, report_id, PassageRow.report_id == report_id)


class LastPassages:
    """Keeps the passages of the report that was last asked for, and reads only those added since.

    A saved passage never changes, and every step of a long report asks for all of them.
    """

    def __init__(self) -> None:
        self._last: tuple[object, dict[int, SavedPassage]] = (None, {})

    def load(self, db: pw.Database, report_id: str) -> dict[int, SavedPassage]:
        # A deleted report's id may be given to a new one.
        created_at = ReportRow.select(ReportRow.created_at).where(ReportRow.id == report_id)
        key = report_id, created_at.scalar(db)
        last_key, known = self._last
        if key != last_key:
            passages = load_passages(db, report_id)
        else:
            own = PassageRow.report_id == report_id
            query = PassageRow.select(PassageRow.id).where(own).order_by(PassageRow.id)
            ids = [number for (number,) in db.execute(query).fetchall()]
            for batch in pw.chunked([number for number in ids if number not in known], 500):
                known = known | _passages(db, report_id, own & PassageRow.id.in_(batch))
            passages = {number: known[number] for number in ids}
        self._last = key, passages
        return dict(passages)


def _passages(db: pw.Database, report_id: str, which: pw.Expression) -> dict[int, SavedPassage]:
    its_source = (SourceRow.report_id == report_id) & (SourceRow.id == PassageRow.source_id)
    query = (
        PassageRow.select()
        .join(SourceRow, pw.JOIN.LEFT_OUTER, on=its_source)
        .where(which)
        .order_by(PassageRow.id)
    )
    return {passage.id: passage for passage in _PASSAGES.read(db, query)}


def load_conversation(db: pw.Database, report_id: str, run_id: int) -> Conversation | None:
    this = (ConversationRow.report_id == report_id) & (ConversationRow.run_id == run_id)
    row = ConversationRow.select().where(this).dicts().first(db)
    return Conversation.from_json(row["content"]) if row else None


def _outline(db: pw.Database, report_id: str, keys: Sequence[Sequence[int]]) -> tuple[Section, ...]:
    found = _sections(db, report_id, list({run_id for _, run_id in keys}))
    by_key = {(section.id, section.run_id): section for section in found}
    return tuple(by_key[section_id, run_id] for section_id, run_id in keys)


def _sections(db: pw.Database, report_id: str, run_ids: Sequence[int]) -> tuple[Section, ...]:
    query = SectionRow.select().where(
        (SectionRow.report_id == report_id) & SectionRow.run_id.in_(run_ids)
    )
    return tuple(_SECTIONS.read(db, query.order_by(SectionRow.id)))


def _run(row: dict[str, Any]) -> Run:
    usage = Usage(**{field.name: row.pop(field.name) for field in fields(Usage)})
    request = REQUEST_TYPES[row.pop("kind")].from_json(row["request"])
    findings = request.findings_type.from_json(row["findings"])
    return Run(**_fields(row, usage=usage, request=request, findings=findings))


def _fields(row: dict[str, Any], **converted: Any) -> dict[str, Any]:
    return {name: row[name] for name in row.keys() - {"report_id", "outline"}} | converted
