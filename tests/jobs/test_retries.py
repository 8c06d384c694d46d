"""Each fault gets the reaction that its cause calls for."""

import threading
import time
from datetime import timedelta

import pytest
from freezegun import freeze_time
from harness import MODEL_KEY, PATIENCE, SECTIONS, besides_checks, holding, run_until
from world import Reply, error

ONE = SECTIONS[1:2]
BOTH_ENGINES = {"search_api": "baidu,tavily"}


def failing(world, kind, reply, times=10**6):
    world.hook = lambda c: reply if c.kind == kind and len(world.of(kind)) <= times else None


def advance(clock, seconds):
    """`clock.tick` would drop the time that has really passed, such as an SDK's first import."""
    clock.move_to(clock() + timedelta(seconds=seconds))


@pytest.mark.slow
@pytest.mark.parametrize(
    "fault",
    [error(429, "Rate limit"), error(503, "Overloaded"), Reply(b"\n\n"), Reply(b"<html>Hi</html>")],
    ids=["429", "503", "blank 200", "html 200"],
)
def test_a_passing_fault_is_retried_at_one_layer(install, world, fault):
    failing(world, "prose", fault, times=2)
    report_id = install.start(sections=ONE)
    run_until(install, report_id, "storyline")
    install.step()
    assert len(world.of("prose")) == 1, "the SDK retried by itself"
    report = install.finish(report_id)
    assert (report.status, report.warnings, len(world.of("prose"))) == ("completed", [], 3)


@pytest.mark.slow
def test_waiting_holds_no_thread_obeys_retry_after_and_is_shown(install, world, each_database):
    failing(world, "prose", error(429, "Rate limit", Retry_After="120"), times=1)
    with freeze_time(time.strftime("%Y-%m-%d"), tick=True) as clock:
        report_id = install.start(sections=ONE)
        report = install.finish(report_id)
        assert (report.status, report.sections[0].status) == ("running", "waiting")
        assert "waiting until" in report.warnings[0] and not install.queue.runner.tokens
        advance(clock, 100)
        assert install.finish(report_id).status == "running" and len(world.of("prose")) == 1
        advance(clock, 21)
        assert install.finish(report_id).status == "completed"


@pytest.mark.slow
def test_delays_double_with_jitter_and_the_eighth_attempt_is_the_last(install, world):
    install.env["DEEP_RESEARCH_RETRY_DELAY"] = "100"
    failing(world, "prose", error(500, "Broken"))
    shares = []
    with freeze_time(time.strftime("%Y-%m-%d"), tick=True) as clock:
        report_id = install.start(sections=ONE)
        while (report := install.finish(report_id)).status == "running":
            delay = max(step.due for step in install.rows(report_id).steps) - time.time()
            shares.append(delay / (100 * 2 ** len(shares)))
            advance(clock, delay + 1)
    assert len(shares) == 7 and all(0.75 < share < 1.21 for share in shares)
    assert len({round(share, 2) for share in shares}) > 1
    assert report.status == "failed" and "8 attempts" in report.error and "Broken" in report.error


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "fix"),
    [
        (error(401, f"Authentication Fails, Your api key: {MODEL_KEY}"), "DEEPSEEK_API_KEY"),
        (error(402, "Insufficient Balance"), "balance"),
        (error(400, "The supported API model names are deepseek-flash"), "model"),
    ],
)
def test_a_fault_that_needs_a_person_stops_at_once_and_resumes(install, world, fault, fix):
    failing(world, "prose", fault, times=1)
    report = install.research(sections=ONE)
    assert report.status == "failed" and fix in report.error and MODEL_KEY not in report.error
    calls = len(world.calls)
    install.service.generate_report(report.report_id)
    assert install.finish(report.report_id).status == "completed"
    assert [call.kind for call in besides_checks(world.calls[calls:])] == ["prose", "json"]


@pytest.mark.slow
def test_a_model_corrected_in_the_settings_mends_the_report(install, world):
    del install.env["DEEP_RESEARCH_WRITER_MODEL"]
    install.data.mkdir()
    (install.data / ".env").write_text("DEEP_RESEARCH_WRITER_MODEL=deepseek-chat", "utf-8")
    report = install.research(sections=ONE)
    assert report.status == "failed"
    (install.data / ".env").write_text("DEEP_RESEARCH_WRITER_MODEL=deepseek-v4-pro", "utf-8")
    install.service.generate_report(report.report_id)
    assert install.finish(report.report_id).status == "completed"
    assert world.of("prose")[0].body["model"] == "deepseek-v4-pro"


@pytest.mark.slow
def test_one_engine_down_is_a_warning(install, world):
    failing(world, "tavily", Reply({"detail": {"error": "Down"}}, 500))
    report = install.research(sections=ONE, options=BOTH_ENGINES)
    assert report.status == "completed" and "tavily" in " ".join(report.warnings).lower()


def test_every_engine_down_is_a_retry_and_then_a_failure(install, world):
    down = Reply({"detail": {"error": "Down"}}, 503)
    world.hook = lambda call: down if call.kind in ("tavily", "baidu") else None
    report = install.research(sections=ONE, options=BOTH_ENGINES)
    assert report.status == "failed" and "No search engine answered" in report.error
    assert [len(world.of(kind)) for kind in ("json", "tavily", "prose")] == [1, 16, 0]


@pytest.mark.slow
def test_an_engine_that_comes_back_does_not_change_a_rerun(install, world, monkeypatch):
    failing(world, "tavily", Reply({"detail": {"error": "Down"}}, 500))
    report_id = install.start(sections=ONE, options=BOTH_ENGINES)
    with monkeypatch.context() as patch:
        patch.setattr("deep_research.store.ReportTransaction.add_passages", lambda *_: 1 / 0)
        install.step()
    calls, world.hook = len(world.calls), lambda call: None
    assert install.finish(report_id).status == "completed"
    assert [call.kind for call in besides_checks(world.calls[calls:])] == ["json", "prose", "json"]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["json", "prose"])
def test_cancel_keeps_the_call_in_flight_and_starts_no_other(install, world, each_database, kind):
    report_id = install.start(sections=SECTIONS[:2])
    with holding(world, kind) as arrived:
        thread = threading.Thread(target=install.drain)
        thread.start()
        assert arrived.wait(PATIENCE)
        assert install.service.cancel_report(report_id).status == "cancelled"
        calls = len(world.calls)
    thread.join()
    assert install.finish(report_id).status == "cancelled" and len(world.calls) == calls
    install.service.generate_report(report_id)
    assert install.finish(report_id).status == "completed"
    assert [len(besides_checks(world.of(k))) for k in ("json", "tavily", "prose")] == [4, 2, 2]


@pytest.mark.slow
def test_a_clock_set_back_does_not_stretch_a_wait(install, world):
    failing(world, "prose", error(429, "Rate limit", Retry_After="120"), times=1)
    with freeze_time(time.strftime("%Y-%m-%d"), tick=True) as clock:
        report_id = install.start(sections=ONE)
        install.drain()
        advance(clock, -86_400)
        assert install.finish(report_id).status == "running" and len(world.of("prose")) == 1
        advance(clock, 121)
        assert install.finish(report_id).status == "completed"
