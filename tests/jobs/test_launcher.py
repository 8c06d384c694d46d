"""Frontends start a worker when one is needed, and replace it when their keys differ."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from harness import MODEL_KEY, PATIENCE, SECTIONS, TOPIC, holding, until
from providers.stub import reply, serving
from world import error

from deep_research import ReportService
from deep_research.core.settings import Settings
from deep_research.errors import ConfigError, ResearchError
from deep_research.jobs import launcher, worker_status

AUTOSTART = {"DEEP_RESEARCH_AUTOSTART_WORKER": "true"}


def frontend(install, **changes):
    return ReportService(Settings.load(install.env | AUTOSTART | changes))


def test_without_autostart_the_next_step_gives_the_command(install):
    report = install.service.get_report(install.start())
    assert "deep-research worker" in report.next_step and not install.service.workers()


@pytest.mark.slow
def test_frontends_start_one_worker_which_leaves_when_idle(install, world, each_database):
    report_id = install.start()
    services = [frontend(install) for _ in range(4)]
    with holding(world, "prose"), ThreadPoolExecutor() as threads:
        list(threads.map(ReportService.resume_unfinished, services))
        [worker] = install.service.workers()
    install.wait(report_id)
    log = launcher.log_file(install.settings)
    until(lambda: not install.queue.store.workers.all(), "the worker to leave")
    assert worker.started and log.read_text("utf-8").count("consumer started") == 1
    for service in services:
        service.resume_unfinished()
        service.close()
    assert not install.service.workers(), "there is no work to start one for"


@pytest.mark.slow
def test_a_corrected_key_reaches_a_new_worker(install, world):
    world.hook = lambda call: error(401, "Authentication Fails") if call.key == "sk-wrong" else None
    with frontend(
        install, DEEPSEEK_API_KEY="sk-wrong", DEEP_RESEARCH_WORKER_IDLE_EXIT="40"
    ) as wrong:
        with pytest.raises(ResearchError, match="DEEPSEEK_API_KEY"):
            wrong.create_report_plan(TOPIC)
        [old] = wrong.workers()
    with frontend(install) as right:
        assert right.create_report_plan(TOPIC).status == "draft"
    until(lambda: not install.queue.store.workers.all(), "both workers to leave")
    assert old.key_refused and MODEL_KEY not in old.fingerprint


@pytest.mark.parametrize(
    ("started", "busy", "refused", "key", "replaced"),
    [
        (True, False, False, "sk-other", True),
        (True, True, True, "sk-other", True),
        (True, True, False, "sk-other", False),
        (True, False, True, MODEL_KEY, False),
        (True, False, True, "", False),
        (False, False, True, "sk-other", False),
    ],
)
def test_which_workers_are_replaced(install, started, busy, refused, key, replaced):
    queue, install.env["TAVILY_API_KEY"] = install.queue, ""
    keys = worker_status.fingerprint(install.settings, queue.worker.id)
    worker = replace(queue.worker, started=started, key_refused=refused, fingerprint=keys)
    with worker_status.life_lock(install.settings, worker.id):
        queue.store.workers.beat(worker)
        if busy:
            report_id = install.start(sections=SECTIONS[1:2])
            assert queue.runner._claim(install.rows(report_id).steps[0].id, "token")
        settings = Settings.load(install.env | AUTOSTART | {"DEEPSEEK_API_KEY": key})
        launcher.retire_stale_workers(settings, queue.store)
    assert [worker.retired for worker in queue.store.workers.all()] == [replaced]


@pytest.mark.slow
def test_a_worker_retired_before_it_was_seen_is_no_failure(install, monkeypatch):
    code = (
        "import functools; from deep_research.jobs import worker\n"
        "worker.Worker = functools.partial(worker.Worker, retired=True)\n"
        "worker.serve(True)"
    )
    monkeypatch.setattr(launcher, "COMMAND", ["-c", code])
    monkeypatch.setattr(launcher, "START_SECONDS", PATIENCE)
    install.start()
    with frontend(install) as service:
        service.resume_unfinished()
    assert "Consumer exiting" in launcher.log_file(install.settings).read_text("utf-8")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("code", "seconds", "logged"),
    [
        ("raise SystemExit('broken install')", PATIENCE, "broken install"),
        ("import os; os._exit(101)", PATIENCE, "exit code 101"),
        ("import time; time.sleep(60)", 0, "no sign of life"),
    ],
)
def test_a_worker_that_cannot_start_is_reported_and_the_report_kept(
    install, monkeypatch, code, seconds, logged
):
    monkeypatch.setattr(launcher, "COMMAND", ["-c", code])
    monkeypatch.setattr(launcher, "START_SECONDS", seconds)
    report_id = install.start()
    with frontend(install) as service, pytest.raises(ConfigError, match=r"worker\.log"):
        service.resume_unfinished()
    assert logged in launcher.log_file(install.settings).read_text("utf-8")
    assert install.finish(report_id).status == "completed"


def test_a_worker_that_slept_with_the_machine_gets_no_twin(install, monkeypatch):
    install.start()
    workers, worker = install.queue.store.workers, install.queue.worker
    with worker_status.life_lock(install.settings, worker.id), frontend(install) as service:
        workers.beat(worker)
        workers.set(worker.id, seen_at=0)
        monkeypatch.setattr(launcher.time, "sleep", lambda seconds: workers.beat(worker))
        service.resume_unfinished()
        assert [alive.id for alive in service.workers()] == [worker.id]
    assert not launcher.log_file(install.settings).exists()


@pytest.mark.slow
def test_a_running_worker_follows_the_proxy_in_the_env_file(install, world):
    install.env["TAVILY_BASE_URL"] = "http://search.invalid/tavily"
    file = install.service.settings.env_file
    with serving() as old, serving() as new:
        old.script = new.script = [reply({"results": []})]
        file.write_text(f"HTTP_PROXY={old.url}", "utf-8")
        install.worker()
        until(install.service.workers, "the worker")
        file.write_text(f"HTTP_PROXY={new.url}", "utf-8")
        install.start(sections=SECTIONS[1:2])
        until(lambda: old.requests or new.requests, "a search")
    assert not old.requests
