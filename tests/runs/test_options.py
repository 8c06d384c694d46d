"""A stopped report goes on with other options or settings."""

import threading

import pytest
from harness import holding
from world import error

from deep_research.errors import InputError


def configure(install, **values):
    install.data.mkdir(exist_ok=True)
    lines = [f"DEEP_RESEARCH_{name.upper()}={value}" for name, value in values.items()]
    (install.data / ".env").write_text("\n".join(lines), "utf-8")
    for name in values:
        install.env.pop(f"DEEP_RESEARCH_{name.upper()}", None)


@pytest.mark.slow
def test_another_model_keeps_the_outline_and_the_evidence(install, world):
    world.hook = lambda call: error(402, "Insufficient Balance") if call.kind == "prose" else None
    report = install.research()
    world.hook = lambda call: None
    install.service.generate_report(report.report_id, {"writer_model": "deepseek-v4-pro"})
    assert install.finish(report.report_id).status == "completed"
    assert world.calls[-1].body["model"] == "deepseek-v4-pro"
    assert len(world.of("tavily")) == 4 and not world.of("baidu")


def test_a_failed_plan_takes_another_planner(install):
    report = install.plan(options={"planner_model": "deepseek-flsh"})
    install.service.retry_plan(report.report_id, {"planner_model": "deepseek-flash"})
    assert (report.status, install.finish(report.report_id).status) == ("failed", "draft")


def test_options_do_not_change_under_a_running_report(install):
    report_id = install.start()
    assert install.service.generate_report(report_id, {"search_api": "tavily"}).status == "queued"
    with pytest.raises(InputError, match="Cancel it"):
        install.service.generate_report(report_id, {"search_api": "baidu"})


@pytest.mark.slow
def test_removing_a_mistyped_setting_mends_the_report(install):
    configure(install, writer_model="deepseek-flsh")
    report = install.research()
    configure(install)
    install.service.generate_report(report.report_id)
    assert (report.status, install.finish(report.report_id).status) == ("failed", "completed")


def test_a_report_on_a_local_model_does_not_move_to_a_hosted_one_unasked(install, world):
    install.env["OLLAMA_BASE_URL"] = f"{world.url}/v1"
    configure(install, writer_provider="ollama", writer_model="small")
    world.hook = lambda call: error(404, "model not found") if call.is_model else None
    report = install.research()
    configure(install)
    install.service.generate_report(report.report_id)
    install.drain()
    assert {call.body["model"] for call in world.calls if call.is_model} == {"small"}


@pytest.mark.slow
def test_a_default_model_does_not_follow_the_report_to_another_provider(install, world):
    install.env["OLLAMA_BASE_URL"] = f"{world.url}/v1"
    configure(install, writer_provider="ollama", writer_model="small")
    report_id = install.start()
    install.service.cancel_report(report_id)
    configure(install, writer_provider="deepseek")
    install.service.generate_report(report_id)
    assert install.finish(report_id).status == "completed"
    assert "small" not in {call.body["model"] for call in world.calls if call.is_model}


@pytest.mark.slow
def test_a_call_still_in_flight_to_the_old_model_does_not_fail_the_resumed_report(install, world):
    report_id = install.start()
    with holding(world, "prose", reply=error(402, "Insufficient Balance")) as arrived:
        thread = threading.Thread(target=install.drain)
        thread.start()
        assert arrived.wait(20)
        install.service.cancel_report(report_id)
        install.service.generate_report(report_id, {"writer_model": "deepseek-v4-pro"})
    thread.join()
    assert install.finish(report_id).status == "completed"
