"""Checks are steps of their own: paid for once, never the end of a text, and by a chosen model."""

from collections import Counter

import pytest
from harness import MODEL_KEY, SECTIONS, is_check, run_until
from world import Reply, error

from deep_research.errors import InputError

pytestmark = pytest.mark.slow

ONE = SECTIONS[1:2]
CHANGES = {
    "revise": lambda service, report_id: service.revise_section(report_id, 2, "More."),
    "add": lambda service, report_id: service.add_section(report_id, "Price"),
    "edit": lambda service, report_id: service.edit_section(report_id, 2, "It is gloomy [1]."),
}


def fail_checks(world, reply):
    world.hook = lambda call: reply if is_check(call) else None


def repeats(world):
    return [n for n in Counter((call.kind, call.text) for call in world.calls).values() if n > 1]


def cancel_at_first_check(install, report_id):
    def hook(call):
        if is_check(call):
            install.service.cancel_report(report_id)

    install.world.hook = hook
    stopped = install.finish(report_id)
    install.world.hook = lambda call: None
    return stopped


def test_a_written_section_counts_and_is_marked_until_its_check_ends(install):
    report_id = install.start(sections=ONE)
    run_until(install, report_id, "write")
    report = install.service.get_report(report_id, include_content=True)
    assert (report.sections[0].status, report.progress.completed) == ("checking", 1)
    assert report.citations.unchecked and not report.citations.supported
    assert "[unchecked]" in report.content

    report = install.finish(report_id)
    assert report.sections[0].status == "completed" and "[unchecked]" not in report.content


def test_a_check_that_is_cancelled_and_resumed_pays_for_nothing_twice(install, world):
    world.judge = lambda claim: {"verdict": "unsupported" if "survey" in claim else "supported"}
    report_id = install.start()
    stopped = cancel_at_first_check(install, report_id)
    assert stopped.status == "cancelled" and stopped.citations.unchecked

    install.service.generate_report(report_id)
    report = install.finish(report_id)
    assert (report.status, report.citations.unchecked, repeats(world)) == ("completed", 0, [])
    assert report.usage.model_calls == sum(call.is_model for call in world.calls)


@pytest.mark.parametrize("change", CHANGES)
def test_so_does_that_of_a_change(install, world, report, change):
    CHANGES[change](install.service, report.report_id)
    stopped = cancel_at_first_check(install, report.report_id)
    assert stopped.unfinished_change and stopped.content == report.content

    install.service.retry_change(report.report_id)
    after = install.finish(report.report_id)
    assert (after.version, after.citations.unchecked, repeats(world)) == (2, 0, [])


def test_a_step_replays_though_another_section_was_checked_meanwhile(install, world):
    """The second writer saw the first section before its repairs."""
    report_id = install.start(sections=SECTIONS[1:])
    run_until(install, report_id, "write")
    world.judge = lambda claim: {"verdict": "supported" if "Indeed" in claim else "unsupported"}
    world.repair = lambda claim: f"Indeed: {claim}"
    steps = {(s.kind, s.section_id): s.id for s in install.rows(report_id).steps}
    install.queue.runner.run(steps["gather", 2])
    write = next(s.id for s in install.rows(report_id).steps if s.id.endswith("/write/2"))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("deep_research.store.ReportTransaction.save_section", lambda *_: 1 / 0)
        install.queue.runner.run(write)
    install.queue.runner.run(steps["check", 1])
    assert "Indeed" in install.service.markdown(report_id)
    assert install.finish(report_id).status == "completed" and len(world.of("prose")) == 2


@pytest.mark.parametrize(
    "reply", [error(500, f"Down for {MODEL_KEY}"), Reply("No."), Reply('{"claims": []}')]
)
def test_a_checker_that_gives_no_verdicts_leaves_the_text_marked(install, world, reply):
    fail_checks(world, reply)
    report = install.research(sections=ONE)
    claims = install.service.get_claims(report.report_id)
    assert (report.status, len(world.of("prose"))) == ("completed", 1)
    assert report.citations.unchecked == len(claims) > 0 and all(c.reason for c in claims)
    assert "[unchecked]" in report.content and "left unchecked" in report.warnings[0]
    assert MODEL_KEY not in repr(install.rows(report.report_id))

    fail_checks(world, None)
    text = install.service.section_text(report.report_id, 1)
    install.service.edit_section(report.report_id, 1, text)
    mended = install.finish(report.report_id)
    assert (mended.citations.supported, mended.warnings) == (len(claims), [])


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_lands_though_its_checker_is_down(install, world, report, change):
    fail_checks(world, error(500, "Down"))
    CHANGES[change](install.service, report.report_id)
    after = install.finish(report.report_id)
    assert (after.version, after.error) == (2, None) and after.citations.unchecked


def test_a_refused_check_stops_the_report_and_keeps_its_text(install, world):
    fail_checks(world, error(402, "Insufficient Balance"))
    failed = install.research(sections=ONE)
    assert (failed.status, failed.progress.completed) == ("failed", 1)

    fail_checks(world, None)
    install.service.generate_report(failed.report_id)
    report = install.finish(failed.report_id)
    assert (report.status, len(world.of("prose"))) == ("completed", 1)
    assert report.citations.supported == failed.citations.unchecked > 0


def test_unchecked_text_can_be_finished_as_an_offline_brief(install, world):
    notes = install.folder / "notes.txt"
    notes.write_text("Analysts put the storage cost at 240 euros a kilowatt hour.", "utf-8")
    fail_checks(world, error(402, "Insufficient Balance"))
    failed = install.research(sections=ONE, options={"search_api_config": {"paths": [str(notes)]}})
    calls = len(world.calls)
    install.service.generate_report(failed.report_id, {"writer_provider": "extractive"})
    assert (failed.status, install.finish(failed.report_id).status) == ("failed", "completed")
    assert len(world.calls) == calls


def test_only_checks_go_to_the_checker(install, world):
    install.env |= {
        "DEEP_RESEARCH_CHECKER_PROVIDER": "OpenAI",
        "DEEP_RESEARCH_CHECKER_MODEL": "judge",
        "OPENAI_API_KEY": "sk-other",
        "OPENAI_BASE_URL": f"{world.url}/v1",
    }
    world.judge = lambda claim: {"verdict": "unsupported" if "survey" in claim else "supported"}
    report_id = install.research().report_id
    for version, change in enumerate(CHANGES.values(), 2):
        change(install.service, report_id)
        assert install.finish(report_id).version == version
    used = {(is_check(c), c.body["model"], c.key == "sk-other") for c in world.calls if c.is_model}
    assert used == {(True, "judge", True), (False, "deepseek-flash", False)}


@pytest.mark.parametrize("planned", [True, False])
@pytest.mark.parametrize(
    ("provider", "model", "fix"),
    [("nobody", "", "deepseek"), ("openai", "", "model"), ("openai", "judge", "OPENAI_API_KEY")],
)
def test_an_unusable_checker_is_refused_before_any_spending(
    install, world, planned, provider, model, fix
):
    install.env |= {
        "DEEP_RESEARCH_CHECKER_PROVIDER": provider,
        "DEEP_RESEARCH_CHECKER_MODEL": model,
    }
    report = install.plan() if planned else install.research()
    assert report.status == "failed" and world.calls == []
    assert fix in report.error and "DEEP_RESEARCH_CHECKER_PROVIDER" in report.error


def test_a_checker_model_that_the_provider_lacks_is_mended_by_resuming(install, world):
    del install.env["DEEP_RESEARCH_CHECKER_MODEL"]
    install.data.mkdir()
    (install.data / ".env").write_text("DEEP_RESEARCH_CHECKER_MODEL=deepseek-typo", "utf-8")
    failed = install.research(sections=ONE)
    assert failed.status == "failed" and "DEEP_RESEARCH_CHECKER_MODEL" in failed.error

    (install.data / ".env").write_text("DEEP_RESEARCH_CHECKER_MODEL=deepseek-v4-pro", "utf-8")
    install.service.generate_report(failed.report_id)
    assert install.finish(failed.report_id).status == "completed" and len(world.of("prose")) == 1


def test_claims_are_listed_by_verdict(install, each_database, judged):
    def listed(verdict, **language):
        return install.service.get_claims(judged.report_id, verdict, **language)

    for verdict, count in judged.citations.model_dump().items():
        assert len(listed(verdict)) == count > 0, verdict
    assert "400" in listed("calculated")[0].working[0]
    assert [claim.reason for claim in listed(" Unsupported")] == [
        "The source says <b>no</b> such thing.",
        "It states a fact, and cites no passage.",
    ]
    assert "没有引用来源" in listed("unsupported", language="zh")[1].reason
    assert [(c.conflict, c.citations) for c in listed(None) if c.conflict] == [
        ("Another source gives 410.", [1])
    ]
    with pytest.raises(InputError, match="calculated"):
        listed("wrong")
