"""Stores the documents that a report has read, each once and compressed."""

import hashlib
import json
import threading
import time
import zlib
from collections import deque
from collections.abc import Collection, Mapping
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import peewee as pw

from deep_research.core.records import Step
from deep_research.errors import UnknownReportError
from deep_research.evidence import Document
from deep_research.evidence.tables.saving import SavedTables, data_digest, tables_as_bytes
from deep_research.store.database import Database
from deep_research.store.journal import note_progress
from deep_research.store.rows import lock_report
from deep_research.store.tables import ReportRow, SourceRow


class _PendingSave(NamedTuple):
    step: Step
    rows: Mapping[str, dict[str, object]]
    again: bool
    ids: Future[dict[str, str] | None]

    @property
    def claim(self) -> tuple[str, str | None]:
        return self.step.id, self.step.token


class Sources:
    """Sources are kept by address, which is whatever names one document.

    The first source that is kept at an address stays until it is read again on purpose.
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        # Pages come by the hundred. They queue here, so that no paid reply has to queue behind
        # each, and whoever has the turn saves all that wait in one transaction.
        self._turn = threading.Lock()
        self._waiting: deque[_PendingSave] = deque()

    def find(self, report_id: str, addresses: Collection[str]) -> dict[str, str]:
        """Return the ids of the sources at those of the addresses that the report has read."""
        with self._database.connection() as db:
            return _find(db, report_id, addresses)

    def keep(
        self, step: Step, documents: Mapping[str, Document], again: bool = False
    ) -> dict[str, str] | None:
        """Save the documents and return their ids by address, or None if the step's claim has ended."""
        rows = {address: _row(address, document) for address, document in documents.items()}
        own = _PendingSave(step, rows, again, Future())
        self._waiting.append(own)
        with self._turn:
            if not own.ids.done():
                self._keep_waiting()
        return own.ids.result()

    def _keep_waiting(self) -> None:
        """Save all the waiting documents in one transaction, and give each caller its result."""
        batch = [self._waiting.popleft() for _ in range(len(self._waiting))]
        # Workers that lock several reports must do so in one order.
        steps = {p.claim: p.step for p in sorted(batch, key=lambda p: p.step.report_id)}
        try:
            with self._database.transaction() as db:
                held = {
                    claim
                    for claim, step in steps.items()
                    if lock_report(db, step.report_id) and note_progress(db, step)
                }
                kept = [_keep(db, pending) if pending.claim in held else None for pending in batch]
        except BaseException as error:
            for pending in batch:
                pending.ids.set_exception(error)
        else:
            for pending, ids in zip(batch, kept, strict=True):
                pending.ids.set_result(ids)

    def note_intranet_pages(self, step: Step, pages: Collection[str]) -> bool:
        """Add to the report's intranet pages, and tell whether the step still has its claim."""
        this = ReportRow.id == step.report_id
        with self._database.transaction() as db:
            if not (lock_report(db, step.report_id) and note_progress(db, step)):
                return False
            known = ReportRow.select(ReportRow.intranet_pages).where(this).scalar(db)
            ReportRow.update(intranet_pages=sorted({*known, *pages})).where(this).execute(db)
        return True

    def latest(self, report_id: str) -> dict[str, str]:
        """Return the id of the source that was last read at each URL."""
        query = SourceRow.select(SourceRow.url, SourceRow.id)
        query = query.where(SourceRow.report_id == report_id).order_by(SourceRow.read_at)
        with self._database.connection() as db:
            return dict(query.tuples().execute(db))

    def lent(self, report_id: str) -> set[str]:
        """Return the URLs of the sources that earlier reports have lent."""
        query = SourceRow.select(SourceRow.url)
        query = query.where((SourceRow.report_id == report_id) & SourceRow.lent)
        with self._database.connection() as db:
            return {url for (url,) in query.tuples().execute(db)}

    def read_by(self, report_id: str, run_ids: Collection[int]) -> list[tuple[str, str]]:
        """Return the URL and id of each source that one of the runs was the first to read."""
        query = SourceRow.select(SourceRow.url, SourceRow.id).where(
            (SourceRow.report_id == report_id) & SourceRow.run_id.in_(list(run_ids))
        )
        with self._database.connection() as db:
            return list(query.tuples().execute(db))

    def get(self, report_id: str, source_id: str) -> Document:
        this = (SourceRow.report_id == report_id) & (SourceRow.id == source_id)
        query = SourceRow.select(SourceRow.content, SourceRow.tables.is_null(False)).where(this)
        with self._database.connection() as db:
            found = query.scalar(db, as_tuple=True)
        if found is None:
            raise UnknownReportError
        content, has_tables = found
        tables = SavedTables(partial(self._tables, this)) if has_tables else None
        return replace(Document.from_json(json.loads(zlib.decompress(content))), tables=tables)

    def _tables(self, source: pw.Expression) -> bytes:
        with self._database.connection() as db:
            saved = SourceRow.select(SourceRow.tables).where(source).scalar(db)
        if saved is None:
            raise UnknownReportError
        return bytes(saved)

    def read_at(self, report_id: str) -> dict[str, float]:
        """Return when each source was last read, by id."""
        query = SourceRow.select(SourceRow.id, SourceRow.read_at)
        with self._database.connection() as db:
            return dict(query.where(SourceRow.report_id == report_id).tuples().execute(db))


def _keep(db: pw.Database, pending: _PendingSave) -> dict[str, str]:
    step, rows, again, _ = pending
    ids = {} if again else _find(db, step.report_id, rows)
    for address in rows.keys() - ids:
        row = rows[address] | {"report_id": step.report_id, "run_id": step.run_id}
        key = [SourceRow.report_id, SourceRow.id]
        query = SourceRow.insert(row).on_conflict(conflict_target=key, preserve=[SourceRow.read_at])
        query.as_rowcount().execute(db)
        ids[address] = str(row["id"])
    return ids


def _find(db: pw.Database, report_id: str, addresses: Collection[str]) -> dict[str, str]:
    wanted = {_digest(address): address for address in addresses}
    query = SourceRow.select(SourceRow.address, SourceRow.id).where(
        (SourceRow.report_id == report_id) & SourceRow.address.in_(list(wanted))
    )
    oldest_first = query.order_by(SourceRow.read_at).tuples().execute(db)
    return {wanted[address]: source_id for address, source_id in oldest_first}


def _row(address: str, document: Document) -> dict[str, object]:
    content = json.dumps(document.to_json(), ensure_ascii=False).encode("utf-8", "surrogatepass")
    return {
        "id": _digest(f"{address}\n{document.text}{data_digest(document.tables)}"),
        "address": _digest(address),
        "url": document.url,
        "title": document.own_title or document.title,
        "paper": document.paper,
        "read_at": time.time(),
        "content": zlib.compress(content),
        "tables": None if document.tables is None else tables_as_bytes(document.tables),
    }


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()[:24]
