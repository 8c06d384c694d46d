"""What a caller gets when it waits for a report, and when it doesn't."""

from types import SimpleNamespace
from unittest import mock

import pytest
from harness import TOPIC
from world import error

from deep_research.errors import (
    DatabaseUnavailableError,
)


@pytest.mark.slow
def test_a_wait_sits_out_a_database_restart(install):
    report_id = install.research().report_id
    reports = install.service._backend.store.reports
    down = DatabaseUnavailableError("It is restarting.")
    with mock.patch.object(reports, "get", side_effect=[down, down, reports.get(report_id)]):
        with pytest.raises(DatabaseUnavailableError):
            install.service.get_report(report_id)
        assert install.service.get_report(report_id, wait_seconds=20).status == "completed"


@pytest.mark.slow
def test_a_wait_loads_the_text_again_only_when_the_report_has_moved(install, monkeypatch):
    report_id, seen, loads = install.start(), [], []
    reports = install.service._backend.store.reports
    monkeypatch.setattr(reports, "get", mock.Mock(wraps=reports.get))

    def sleep(seconds):
        loads.append(reports.get.call_count)
        if len(loads) > 20:
            install.step() or install.drain()

    clock = SimpleNamespace(monotonic=lambda: 0, sleep=sleep)
    monkeypatch.setattr("deep_research.service.waiting.time", clock)
    report = install.service.get_report(report_id, wait_seconds=45, watch=seen.append)
    assert report.status == "completed" and loads[:21] == [1] * 21
    assert {view.progress.completed for view in seen} == {0, 1, 2, 3}


def test_without_a_wait_a_quick_failure_is_in_the_report(install, service, world, monkeypatch):
    world.hook = lambda call: error(402, "Insufficient Balance")
    offer = service._backend.dispatcher.queue.offer
    monkeypatch.setattr(
        service._backend.dispatcher.queue, "offer", lambda *a: (offer(*a), install.drain())
    )
    assert "Insufficient Balance" in service.create_report_plan(TOPIC, wait_seconds=0).error
