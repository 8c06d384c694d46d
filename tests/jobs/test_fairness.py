"""Planning and small reports do not wait behind a large backlog."""

import threading

import pytest
from harness import SECTIONS, TOPIC, until

from deep_research.jobs.worker import THREADS

pytestmark = pytest.mark.slow

LARGE = [{"title": f"Storage cost {n}"} for n in range(30)]


def test_planning_and_a_small_report_go_before_a_backlog(install, world, each_database):
    backlog = [install.start(sections=LARGE) for _ in range(2)]
    small = install.start(sections=SECTIONS)
    planned = install.service.create_report_plan(TOPIC, wait_seconds=0).report_id
    install.step()
    assert install.service.get_report(planned).status == "draft"
    for _ in range(10):
        install.step()
    assert install.service.get_report(small).status == "completed"
    assert {install.service.get_report(report_id).status for report_id in backlog} == {"queued"}


def test_planning_does_not_wait_for_a_thread(install, world):
    release = threading.Event()

    def hook(call):
        if call.kind == "json":
            release.wait(60)

    world.hook = hook
    install.start(sections=LARGE)
    install.worker()
    try:
        until(lambda: len(world.of("json")) == THREADS, "every thread to be busy")
        assert install.service.create_report_plan(TOPIC).status == "draft"
        assert len(world.of("json")) == THREADS
    finally:
        release.set()
