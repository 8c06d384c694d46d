"""Carries uploaded files inside a backup, and puts them back when it is opened as the database.

A backup is then still one file, which is restored by copying it.
"""

import json
import os
import sqlite3
import zlib
from contextlib import closing, suppress
from pathlib import Path

import peewee as pw

from deep_research.core.locales import locate, on_disk, path_text
from deep_research.store import data_folder
from deep_research.store.tables import PassageRow, ReportRow, SourceRow

TABLE = "packed_upload"


def pack(backup: Path, uploads_dir: Path) -> None:
    """Add the uploads of the backup's reports to it, in a table that a live database lacks."""
    root = uploads_dir.resolve()
    with closing(sqlite3.connect(backup)) as db, db:
        db.execute(f"create table {TABLE} (path text, url text, folder text, name text, data blob)")
        options = [json.loads(text) for (text,) in db.execute("select options from report")]
        for path in sorted({path for chosen in options for path in _paths(chosen)}):
            if (file := locate(path)).parent.parent != root:
                continue
            with suppress(FileNotFoundError):  # Its report has just been deleted.
                name = path_text(file.name)
                row = (path, file.as_uri(), file.parent.name, name, file.read_bytes())
                db.execute(f"insert into {TABLE} values (?, ?, ?, ?, ?)", row)


def are_in(db: pw.Database) -> bool:
    return bool(db.table_exists(TABLE))


def unpack(db: pw.Database, uploads_dir: Path) -> None:
    """Write a restored backup's uploads to disk, and point its reports at where they now are.

    The table is dropped last, so if this is killed, the next start begins again.
    """
    paths, urls = {}, {}
    for path, url, folder, name, data in db.execute_sql(f"select * from {TABLE}"):
        file = uploads_dir.resolve() / Path(folder).name / on_disk(Path(name).name)
        _write(file, data)
        if file.as_uri() != url:
            paths[path], urls[url] = path_text(file), file.as_uri()
    with db.atomic():
        if paths:
            _move_paths(db, paths)
            _move_urls(db, urls)
        db.execute_sql(f"drop table {TABLE}")


def _write(file: Path, data: bytes) -> None:
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    data_folder.create_private(file)
    with file.open("wb") as opened:
        opened.write(data)
        opened.flush()
        os.fsync(opened.fileno())


def _paths(options: dict[str, dict[str, list[str]]]) -> list[str]:
    return options.get("search_api_config", {}).get("paths", [])


def _move_paths(db: pw.Database, moved: dict[str, str]) -> None:
    for key, options in list(
        ReportRow.select(ReportRow.id, ReportRow.options).tuples().execute(db)
    ):
        if paths := _paths(options):
            options["search_api_config"]["paths"] = [moved.get(path, path) for path in paths]
            ReportRow.update(options=options).where(ReportRow.id == key).execute(db)


def _move_urls(db: pw.Database, moved: dict[str, str]) -> None:
    for table in (SourceRow, PassageRow):
        rows = table.select(table.report_id, table.id, table.url).tuples().execute(db)
        for report_id, key, url in [row for row in rows if row[2] in moved]:
            this = (table.report_id == report_id) & (table.id == key)
            values: dict[str, object] = {"url": moved[url]}
            if table is SourceRow:
                content = SourceRow.select(SourceRow.content).where(this).scalar(db)
                document = json.loads(zlib.decompress(content)) | values
                values["content"] = zlib.compress(json.dumps(document).encode())
            table.update(**values).where(this).execute(db)
