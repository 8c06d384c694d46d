"""Gives runs, versions and sources rows of their own. These models are a frozen copy.

The old rows are set aside, the tables are made anew, and the reports come back one at a time. The
runner makes all of that one transaction, in which SQLite's foreign keys are off.
"""

import json
import time
from collections.abc import Iterator
from typing import Any

import peewee as pw

Row = dict[str, Any]
Work = tuple[str, int]
"""A piece of work is a run's kind, and the edition that schema 1 gave its steps."""

CHILDREN_FIRST = ("call", "step", "passage", "section", "report")
ACTIVE = ("planning", "queued", "running")
KINDS = ("plan", "generate", "revise")
GENERATE: Work = ("generate", 0)
PRIORITIES = {"plan": 3000, "gather": 1000, "write": 2000, "assemble": 2000}
NO_USAGE = {
    "prompt_tokens": 0,
    "completion_tokens": 0,
    "model_calls": 0,
    "searches": 0,
    "cost_usd": 0.0,
}
NEW_IN_REPORT = {"sources": "[]", "instructions": "", "words": None}
NEW_IN_SECTION = {"run_id": 0, "by_user": False, "gaps": "[]", "suggestion": ""}
QUERIES = {"number_of_queries": 2}
"""This was schema 1's default at every depth, and its reports keep it."""
LONGEST_DELAY = 600


def up(migrator: object, db: pw.Database) -> None:
    _set_aside(db)
    tables = _tables(db)
    db.create_tables(tables.values())
    for report in _reports(db):
        for name, rows in _converted(db, report).items():
            for row in rows:
                kept = {column: row[column] for column in tables[name]._meta.columns}
                tables[name].insert(kept).as_rowcount().execute()
    columns = "report_id, id, url, title, text, date, site, heading"
    old = f"select {columns}, 'page', '', '' from old_passage"
    db.execute_sql(f"insert into passage ({columns}, page_kind, sheet, cited_as) {old}")
    columns = 'step_id, "key", "value"'
    db.execute_sql(f'insert into "call" ({columns}) select {columns} from old_call')
    for name in CHILDREN_FIRST:
        db.execute_sql(f"drop table old_{name}")


def _set_aside(db: pw.Database) -> None:
    if isinstance(db, pw.PostgresqlDatabase):  # Or a write between copy and drop would be lost.
        db.execute_sql('lock table report, section, passage, step, "call"')
    for name in CHILDREN_FIRST:
        db.execute_sql(f'create table old_{name} as select * from "{name}"')
        db.execute_sql(f'drop table "{name}"')
    db.execute_sql("create index old_report_id on old_report (id)")
    for name in ("section", "passage", "step"):
        db.execute_sql(f"create index old_{name}_report on old_{name} (report_id)")


def _select(db: pw.Database, sql: str, value: str) -> list[Row]:
    cursor = db.execute_sql(sql.replace("?", db.param), [value])
    names = [column[0] for column in cursor.description]
    return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]


def _reports(db: pw.Database) -> Iterator[Row]:
    last = ""
    while rows := _select(db, "select * from old_report where id > ? order by id limit 1", last):
        last = rows[0]["id"]
        yield rows[0] | {"request": json.loads(rows[0]["request"])}


def _converted(db: pw.Database, report: Row) -> dict[str, list[Row]]:
    """Return one report's new rows by table, parents first. They may still have old columns."""
    mine = report["id"]
    sections = _select(db, "select * from old_section where report_id = ? order by position", mine)
    steps = _select(db, "select * from old_step where report_id = ? order by id", mine)
    passages = _select(db, "select id, section_id from old_passage where report_id = ?", mine)
    runs = _runs(report, steps)
    size = len(sections)
    outline = json.dumps([[section["id"], 0] for section in sections])
    versions = [_version(report, runs, steps, outline)] if _was_completed(report) else []
    sections = [_section(section, passages, steps, runs) for section in sections]
    if revised := report["request"].get("section_id"):
        run_id = runs["revise", report["edition"]]["id"]
        sections += [row | {"run_id": run_id} for row in sections if row["id"] == revised]
    changed = {"error": _json(report["error"]), "version": len(versions), "outline": outline}
    if not QUERIES.keys() & json.loads(report["defaults"]):
        changed["options"] = _json(QUERIES | json.loads(report["options"]))
    return {
        "report": [report | changed | NEW_IN_REPORT],
        "run": list(runs.values()),
        "version": versions,
        "section": sections,
        "step": [_step(step, runs[_work(step)], size) for step in steps],
    }


def _was_completed(report: Row) -> bool:
    return report["status"] == "completed" or "section_id" in report["request"]


def _work(step: Row) -> Work:
    return (step["kind"], step["edition"]) if step["kind"] in KINDS else GENERATE


def _open_work(report: Row, steps: list[Row]) -> Work | None:
    """Return the work that the report is doing, or was doing when it stopped."""
    if "section_id" in report["request"]:
        return ("revise", report["edition"])
    if report["status"] == "draft":
        # A new outline that failed or was cancelled moved the edition on, and left a warning.
        last = ("plan", report["edition"] - 1)
        failed = [s for s in steps if _work(s) == last and s["state"] == "failed"]
        return last if failed and json.loads(failed[0]["warnings"]) else None
    if report["status"] in ("confirmed", "completed"):
        return None
    begun = report["status"] in ("queued", "running") or GENERATE in map(_work, steps)
    return GENERATE if begun else ("plan", report["edition"])


def _runs(report: Row, steps: list[Row]) -> dict[Work, Row]:
    current = _open_work(report, steps)
    works = {*map(_work, steps), *([current] if current else [])}
    runs: dict[Work, Row] = {}
    began = report["created_at"]
    for work in sorted(works, key=lambda work: (KINDS.index(work[0]), work[1])):
        own = [step for step in steps if _work(step) == work]
        began = max(began, min((s["started_at"] for s in own if s["started_at"]), default=0))
        error = None
        if work == current:
            request = report["request"]
            state = "active" if report["status"] in ACTIVE else "stopped"
            if state == "stopped":
                error = own[0]["error"] if report["status"] == "draft" else report["error"]
        else:  # Schema 1 forgot the user's words as soon as their work ended.
            request = {"section_id": own[0]["section_id"]} if work[0] == "revise" else {}
            state = "done" if work == GENERATE or own[0]["state"] == "done" else "dropped"
        runs[work] = NO_USAGE | {
            "report_id": report["id"],
            "id": len(runs) + 1,
            "kind": work[0],
            "request": _json(request),
            "findings": "{}",
            "state": state,
            "error": _json(error),
            "created_at": began,
        }
    if runs:
        payer = runs.get(GENERATE) or list(runs.values())[-1]
        payer.update({name: report[name] for name in NO_USAGE})
    return runs


def _version(report: Row, runs: dict[Work, Row], steps: list[Row], outline: str) -> Row:
    ends = [step["finished_at"] for step in steps if step["state"] == "done"]
    return {
        "report_id": report["id"],
        "number": 1,
        "run_id": runs[GENERATE]["id"],
        "created_at": max(ends),
        "title": report["title"],
        "date": report["date"],
        "sections": outline,
    }


def _section(section: Row, passages: list[Row], steps: list[Row], runs: dict[Work, Row]) -> Row:
    own = [step for step in steps if step["section_id"] == section["id"]]
    ended = [s for s in own if s["state"] == "done" or runs[_work(s)]["state"] == "dropped"]
    # Warnings about a text matter only until a revision replaces it.
    latest = max((step["edition"] for step in own if step["state"] == "done"), default=0)
    standing = [s["id"] for s in ended if s["kind"] == "gather" or s["edition"] >= latest]
    evidence = sorted(p["id"] for p in passages if p["section_id"] == section["id"])
    return section | NEW_IN_SECTION | {"evidence": _json(evidence), "steps": _json(standing)}


def _step(step: Row, run: Row, sections: int) -> Row:
    kind = step["kind"]
    if kind == "revise":
        kind = "gather" if json.loads(run["request"]).get("search_again") else "write"
    if run["state"] == "dropped":
        step = step | {"state": "failed", "owner": None, "token": None}
    if run["state"] == "stopped" and kind == "plan":
        step = step | {"warnings": "[]"}  # That the outline is unchanged now follows from the run.
    return step | {
        "run_id": run["id"],
        "kind": kind,
        "priority": PRIORITIES[kind] - (0 if kind == "plan" else sections),
        "delay": min(max(step["due"] - time.time(), 0), LONGEST_DELAY),
        "error": _json(step["error"]),
        "questions": "[]",
    }


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _tables(db: pw.Database) -> dict[str, Any]:
    class Table(pw.Model):
        class Meta:
            database = db

    class Report(Table):
        id = pw.TextField(primary_key=True)
        topic = pw.TextField()
        title = pw.TextField()
        language = pw.TextField()
        date = pw.TextField()
        status = pw.TextField()
        depth = pw.TextField()
        options = pw.TextField()
        defaults = pw.TextField()
        token_budget = pw.BigIntegerField(null=True)
        sources = pw.TextField()
        instructions = pw.TextField()
        words = pw.IntegerField(null=True)
        questions = pw.TextField()
        error = pw.TextField()
        created_at = pw.DoubleField(index=True)
        version = pw.IntegerField()
        outline = pw.TextField()

        class Meta:
            indexes = ((("status", "created_at"), False),)

    def of_report(index: bool = False) -> Any:
        return pw.ForeignKeyField(Report, on_delete="CASCADE", index=index)

    class Run(Table):
        report_id = of_report()
        id = pw.IntegerField()
        kind = pw.TextField()
        request = pw.TextField()
        findings = pw.TextField()
        state = pw.TextField(index=True)
        error = pw.TextField()
        created_at = pw.DoubleField()
        prompt_tokens = pw.BigIntegerField()
        completion_tokens = pw.BigIntegerField()
        model_calls = pw.IntegerField()
        searches = pw.IntegerField()
        cost_usd = pw.DoubleField(null=True)

        class Meta:
            primary_key = pw.CompositeKey("report_id", "id")

    class Version(Table):
        report_id = of_report()
        number = pw.IntegerField()
        run_id = pw.IntegerField()
        created_at = pw.DoubleField()
        title = pw.TextField()
        date = pw.TextField()
        sections = pw.TextField()

        class Meta:
            primary_key = pw.CompositeKey("report_id", "number")

    class Section(Table):
        report_id = of_report()
        run_id = pw.IntegerField()
        id = pw.IntegerField()
        title = pw.TextField()
        description = pw.TextField()
        research = pw.BooleanField()
        text = pw.TextField(null=True)
        claims = pw.TextField()
        evidence = pw.TextField()
        by_user = pw.BooleanField()
        steps = pw.TextField()
        gaps = pw.TextField()
        suggestion = pw.TextField()

        class Meta:
            primary_key = pw.CompositeKey("report_id", "run_id", "id")

    class Source(Table):
        report_id = of_report()
        id = pw.TextField()
        address = pw.TextField()
        url = pw.TextField()
        title = pw.TextField()
        paper = pw.TextField()
        run_id = pw.IntegerField()
        read_at = pw.DoubleField()
        content = pw.BlobField()

        class Meta:
            primary_key = pw.CompositeKey("report_id", "id")
            indexes = ((("report_id", "address"), False),)

    class Passage(Table):
        report_id = of_report()
        id = pw.BigIntegerField()
        source_id = pw.TextField(null=True)
        url = pw.TextField()
        title = pw.TextField()
        text = pw.TextField()
        date = pw.TextField()
        site = pw.TextField()
        heading = pw.TextField()
        page = pw.IntegerField(null=True)
        page_kind = pw.TextField()
        sheet = pw.TextField()
        cited_as = pw.TextField()

        class Meta:
            primary_key = pw.CompositeKey("report_id", "id")

    class Step(Table):
        id = pw.TextField(primary_key=True)
        report_id = of_report(index=True)
        run_id = pw.IntegerField()
        kind = pw.TextField()
        section_id = pw.IntegerField()
        priority = pw.IntegerField()
        state = pw.TextField()
        owner = pw.TextField(null=True, index=True)
        token = pw.TextField(null=True)
        attempt = pw.IntegerField()
        failures = pw.IntegerField()
        crashes = pw.IntegerField()
        due = pw.DoubleField()
        delay = pw.DoubleField()
        error = pw.TextField()
        started_at = pw.DoubleField(null=True)
        finished_at = pw.DoubleField(null=True)
        inputs = pw.TextField()
        tokens = pw.BigIntegerField()
        queries = pw.TextField()
        questions = pw.TextField()
        warnings = pw.TextField()

    class Call(Table):
        step = pw.ForeignKeyField(Step, on_delete="CASCADE", index=False)
        key = pw.TextField()
        value = pw.TextField()

        class Meta:
            primary_key = pw.CompositeKey("step", "key")

    class Pace(Table):
        id = pw.TextField(primary_key=True)
        at = pw.DoubleField()
        wait = pw.DoubleField()
        rest = pw.DoubleField()

    models: list[Any] = [Report, Run, Version, Section, Source, Passage, Step, Call, Pace]
    return {model._meta.table_name: model for model in models}
