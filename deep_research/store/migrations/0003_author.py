"""Adds the author's conversation, a reader, a section's web brief, and a passage's rows and result.

It adds a table for what was read in pictures, and says which picture a passage is from.
A report and each of its versions get a bibliography.

It also rewrites the JSON that the second migration carried over from schema 1 as it was.
Schema 1 stored a message as a string of English, a claim with only three fields, and a journalled
search result with two fields that no longer exist. Values that schema 2 wrote are left alone.
This file is frozen, so it imports nothing from the rest of the package.
"""

import hashlib
import json
from collections.abc import Callable
from typing import Any

import peewee as pw

NEW_IN_CLAIM: dict[str, Any] = {
    "reason": None,
    "quotes": [],
    "working": [],
    "calculated": False,
    "conflict": "",
}
GONE_FROM_RESULT = ("partial", "heading")
SCOUTING_FAILED = hashlib.sha256(b'["scouting failed"]').hexdigest()[:32]
"""This is the journal's key for the reason that the search before an outline failed."""


def up(migrator: object, db: pw.Database) -> None:
    _add_tables_and_columns(db)
    _mark_private_sections(db)
    _rewrite(db, "report", ("id",), "error", _message)
    _rewrite(db, "run", ("report_id", "id"), "error", _message)
    _rewrite(db, "step", ("report_id", "id"), "error", _message)
    _rewrite(db, "step", ("report_id", "id"), "warnings", _messages)
    _rewrite(db, "section", ("report_id", "run_id", "id"), "claims", _claims)
    _rewrite(db, "call", ("step_id", "key"), "value", _call)
    # Under other keys, a string may be the id of a source.
    _rewrite(db, "call", ("key", "step_id"), "value", _message, only=SCOUTING_FAILED)


def _add_tables_and_columns(db: pw.Database) -> None:
    class Conversation(pw.Model):
        report_id = pw.TextField(constraints=[pw.SQL("references report (id) on delete cascade")])
        run_id = pw.IntegerField()
        content = pw.TextField()

        class Meta:
            database = db
            primary_key = pw.CompositeKey("report_id", "run_id")

    class Picture(pw.Model):
        report_id = pw.TextField(constraints=[pw.SQL("references report (id) on delete cascade")])
        id = pw.TextField(index=True)
        reader = pw.TextField()
        blocks = pw.TextField()
        image = pw.BlobField()
        tokens = pw.IntegerField()

        class Meta:
            database = db
            primary_key = pw.CompositeKey("report_id", "id")

    db.create_tables([Conversation, Picture])
    db.execute_sql("alter table passage add column picture text not null default ''")
    db.execute_sql("alter table report add column reader text not null default ''")
    flag = "boolean" if isinstance(db, pw.PostgresqlDatabase) else "integer"
    db.execute_sql(f"alter table report add column borrows_private {flag} not null default false")
    db.execute_sql("alter table report add column intranet_pages text not null default '[]'")
    db.execute_sql(f"alter table source add column lent {flag} not null default false")
    db.execute_sql("alter table report add column bibliography text not null default '{}'")
    db.execute_sql("alter table version add column bibliography text not null default '{}'")
    db.execute_sql("alter table section add column public_brief text")
    blob = "bytea" if isinstance(db, pw.PostgresqlDatabase) else "blob"
    db.execute_sql(f'alter table source add column "tables" {blob}')
    db.execute_sql("""alter table passage add column "rows" text not null default ''""")
    db.execute_sql("alter table passage add column sheet_rows text not null default ''")
    db.execute_sql("alter table passage add column result text not null default 'null'")


def _mark_private_sections(db: pw.Database) -> None:
    """Keep from web searches each section that may have been named after private text."""
    query = (
        "select report.id, run.id, run.kind, report.options, report.defaults from report"
        " join run on run.report_id = report.id where run.kind in ('plan', 'check', 'add')"
    )
    mark_all = f"update section set public_brief = '' where report_id = {db.param}"
    # A section keeps its id in the copies that later runs make of it.
    of_run = f"select id from section where report_id = {db.param} and run_id = {db.param}"
    for report_id, run_id, kind, *layers in db.execute_sql(query).fetchall():
        configs = [json.loads(layer).get("search_api_config", {}) for layer in layers]
        has_files = any(config.get("paths") for config in configs)
        if kind == "check" or (kind == "plan" and has_files):
            db.execute_sql(mark_all, [report_id])
        elif kind == "add" and has_files:
            # Its title may be one that a model suggested after reading the files.
            db.execute_sql(f"{mark_all} and id in ({of_run})", [report_id, report_id, run_id])


def _rewrite(
    db: pw.Database,
    table: str,
    keys: tuple[str, ...],
    column: str,
    convert: Callable[[Any], Any],
    only: str | None = None,
) -> None:
    """Pass each JSON value of a column through `convert`, and save those that it changes.

    The `keys` identify a row. To bound memory, rows are read for one value of the first key at a
    time. With `only`, they are read for that value alone.
    """
    names = [f'"{name}"' for name in (*keys, column)]
    select = f'select {", ".join(names)} from "{table}" where {names[0]} = {db.param}'
    # The old value has to match too, so that another process's write meanwhile is not undone.
    same_row = " and ".join(f"{name} = {db.param}" for name in names)
    update = f'update "{table}" set "{column}" = {db.param} where {same_row}'
    every_group = f'select distinct {names[0]} from "{table}"'
    groups = [(only,)] if only else db.execute_sql(every_group).fetchall()
    for group in groups:
        for row in db.execute_sql(select, group).fetchall():
            old = json.loads(row[-1])
            new = convert(old)
            if new != old:
                db.execute_sql(update, [json.dumps(new), *row])


def _message(saved: Any) -> Any:
    """Turn a string of English into a message that is shown as it is."""
    return {"id": "verbatim", "values": {"text": saved}} if isinstance(saved, str) else saved


def _messages(saved: list[Any]) -> list[Any]:
    return [_message(message) for message in saved]


def _claims(saved: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [NEW_IN_CLAIM | claim for claim in saved]


def _call(saved: Any) -> Any:
    """Convert a journalled search, or a model's refusal of a prompt."""
    if not isinstance(saved, dict):
        return saved
    if "results" in saved:
        results = [
            {name: value for name, value in result.items() if name not in GONE_FROM_RESULT}
            for result in saved["results"]
        ]
        return saved | {"results": results, "warnings": _messages(saved["warnings"])}
    if "error" in saved:
        return saved | {"message": _message(saved["message"])}
    return saved
