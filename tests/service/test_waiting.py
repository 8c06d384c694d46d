"""What a caller gets when it waits for a report, and when it doesn't."""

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


def test_without_a_wait_a_quick_failure_is_in_the_report(install, service, world, monkeypatch):
    world.hook = lambda call: error(402, "Insufficient Balance")
    offer = service._backend.dispatcher.queue.offer
    monkeypatch.setattr(
        service._backend.dispatcher.queue, "offer", lambda *a: (offer(*a), install.drain())
    )
    assert "Insufficient Balance" in service.create_report_plan(TOPIC, wait_seconds=0).error
