"""Helpers that put a report in the database, and see which reports a service or a file holds."""

import sqlite3
from contextlib import closing

from harness import SECTIONS


def draft(install, topic="Tides"):
    return install.service.create_report_plan(topic, sections=SECTIONS).report_id


def listed(install):
    return {report.report_id for report in install.service.list_reports()}


def statuses(file):
    with closing(sqlite3.connect(file)) as db:
        assert db.execute("pragma integrity_check").fetchall() == [("ok",)]
        return dict(db.execute("select id, status from report"))
