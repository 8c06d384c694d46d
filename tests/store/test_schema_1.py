"""What the first release saved, every later one must open and resume."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from harness import as_first_released
from world import Reply, page

from deep_research.jobs.recovery import TICK_SECONDS

HERE = Path(__file__).parent
LEASE = 2


@pytest.fixture
def saved(install):
    """The ids of the saved reports, by their status."""
    install.env["DEEP_RESEARCH_LEASE_SECONDS"] = str(LEASE)
    install.data.mkdir()
    with closing(sqlite3.connect(install.data / "reports.sqlite3")) as db:
        db.executescript((HERE / "schema_1.sql").read_text("utf-8"))
    return {report.status: report.report_id for report in install.service.list_reports()}


def test_the_finished_report_reads_as_it_did(install, world, saved):
    report = install.service.get_report(saved["completed"], include_content=True)
    assert as_first_released(report.content) == (HERE / "schema_1.md").read_text("utf-8")
    assert report.content.count("[未经核对]") == report.citations.unchecked == 10
    assert Path(report.output_path).read_text("utf-8") == report.content
    assert world.calls == []


@pytest.mark.slow
def test_the_half_finished_report_resumes_where_its_worker_died(install, world, saved):
    before = install.rows(saved["running"])
    assert [section.text is not None for section in before.sections] == [False, True, False]
    assert [step.kind for step in before.steps if step.state == "running"] == ["write"]

    sweeper = install.sweeper()
    for _ in range(int(LEASE / TICK_SECONDS) + 1):
        sweeper.tick()
    report = install.finish(before.id)

    after = install.rows(before.id)
    assert (report.status, report.progress.completed) == ("completed", 3)
    assert after.sections[1] == before.sections[1] and after.sections[2].claims
    assert all(step in after.steps for step in before.steps if step.state == "done")
    assert (len(world.of("prose")), len(world.of("tavily"))) == (2, 0)


def test_the_finished_report_answers_from_its_passages(install, saved):
    install.service.cancel_report(saved["running"])
    install.service.ask_report(saved["completed"], "储能的成本如何？", wait_seconds=0)
    install.drain()
    [answer] = install.service.list_answers(saved["completed"])
    assert answer.citations.supported and answer.sources


def test_the_finished_report_is_kept_by_a_refresh_that_finds_nothing(install, world, saved):
    with closing(sqlite3.connect(install.data / "reports.sqlite3")) as db, db:
        db.execute(
            "update passage set url = ? || substr(url, instr(url, '/page/'))", [world.sites[0]]
        )
    install.service.cancel_report(saved["running"])
    eager = Reply('{"queries": ["储能"], "keep": [1, 2, 3]}')
    no_results = Reply({"results": []})
    world.hook = lambda c: page(c.text) if c.kind == "page" else eager if c.is_model else no_results
    world.offered.update(
        p.url for p in install.queue.store.reports.passages(saved["completed"]).values()
    )
    install.service.refresh_report(saved["completed"])
    report = install.finish(saved["completed"])
    assert (report.version, report.error, world.of("prose")) == (1, None, [])
    assert (
        world.of("page")
        and not install.service.get_changes(report.report_id).last_refresh.unreachable
    )
