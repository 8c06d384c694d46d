"""Stores what was read in a report's pictures, so that none is paid for twice."""

import json
from collections.abc import Collection

import peewee as pw

from deep_research.core.records import Step
from deep_research.evidence.document import SeenPicture, blocks_from_json, blocks_to_json
from deep_research.store.database import Database
from deep_research.store.journal import note_progress
from deep_research.store.rows import lock_report
from deep_research.store.tables import PictureRow

AT_ONCE = 500


class Pictures:
    """Each report has rows of its own, so that they go when it is deleted."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def find(self, report_id: str, keys: Collection[str]) -> dict[str, SeenPicture]:
        """Return those of the pictures that the report has read, without their images."""
        query = PictureRow.select(PictureRow.id, PictureRow.reader, PictureRow.blocks)
        found = {}
        with self._database.connection() as db:
            for batch in pw.chunked(keys, AT_ONCE):
                own = query.where((PictureRow.report_id == report_id) & PictureRow.id.in_(batch))
                for key, reader, blocks in own.tuples().execute(db):
                    found[key] = SeenPicture(reader, blocks_from_json(json.loads(blocks)))
        return found

    def find_elsewhere(self, key: str, reader: str) -> SeenPicture | None:
        """Return what the same reader made of the picture for any other report."""
        query = PictureRow.select(PictureRow.blocks, PictureRow.image)
        query = query.where((PictureRow.id == key) & (PictureRow.reader == reader)).limit(1)
        with self._database.connection() as db:
            for blocks, image in query.tuples().execute(db):
                return SeenPicture(reader, blocks_from_json(json.loads(blocks)), bytes(image))
        return None

    def keep(self, step: Step, key: str, seen: SeenPicture) -> bool:
        """Save a reading, or return False if the step's claim has ended."""
        blocks = json.dumps(blocks_to_json(seen.blocks), ensure_ascii=False)
        row = vars(seen) | {"report_id": step.report_id, "id": key, "blocks": blocks}
        with self._database.transaction() as db:
            if not (lock_report(db, step.report_id) and note_progress(db, step)):
                return False
            PictureRow.insert(row).on_conflict_ignore().as_rowcount().execute(db)
            return True

    def tokens(self, report_id: str) -> int:
        """Count the tokens that the report has spent on pictures."""
        query = PictureRow.select(pw.fn.SUM(PictureRow.tokens))
        with self._database.connection() as db:
            return int(query.where(PictureRow.report_id == report_id).scalar(db) or 0)

    def images(self, report_id: str, keys: Collection[str]) -> dict[str, bytes]:
        query = PictureRow.select(PictureRow.id, PictureRow.image)
        found: dict[str, bytes] = {}
        with self._database.connection() as db:
            for batch in pw.chunked(keys, AT_ONCE):
                own = query.where((PictureRow.report_id == report_id) & PictureRow.id.in_(batch))
                found |= {key: bytes(image) for key, image in own.tuples().execute(db)}
        return found
