import re
import threading
from pathlib import Path

import pytest
from harness import SECTIONS, besides_checks, holding
from world import Reply, error

from deep_research.errors import DatabaseUnavailableError, InputError


def words(report):
    return re.sub(r"\[\d+\]", "", report.content).split("\n## ")[1:-1]


@pytest.mark.parametrize("place", [0, 1])
def test_only_the_revised_section_changes(install, world, each_database, place):
    before = install.research()
    section, calls = before.sections[place].id, len(world.calls)
    for _ in range(2):
        assert (
            install.service.revise_section(before.report_id, section, "Be BRISK.").status
            == "queued"
        )
    assert install.service.markdown(before.report_id) == before.content
    after = install.finish(before.report_id)
    assert [a != b for a, b in zip(words(before), words(after), strict=True)] == [
        n == place for n in range(3)
    ]
    [call] = besides_checks(world.calls[calls:])
    assert "BRISK" in call.text and words(before)[place].split("\n\n")[1][:30] in call.text
    assert Path(before.output_path).read_text("utf-8") == after.content


def test_searching_again_adds_evidence_once_even_if_the_checkpoint_fails(
    install, world, monkeypatch
):
    report = install.research()
    saved, searches = (
        len(install.rows(report.report_id).sections[1].evidence),
        len(world.of("tavily")),
    )
    install.service.revise_section(report.report_id, report.sections[1].id, "Add TARIFFS.", True)

    def fail(*arguments):
        raise DatabaseUnavailableError("It is restarting.")

    with monkeypatch.context() as patch:
        patch.setattr("deep_research.store.ReportTransaction.save_section", fail)
        install.step()
    assert install.finish(report.report_id).content != report.content
    assert len(install.rows(report.report_id).sections[1].evidence) > saved
    assert "TARIFFS" in world.of("json")[-1].text
    assert (len(world.of("tavily")), len(world.of("prose"))) == (searches + 2, 4)


def test_a_failed_revision_keeps_the_old_text_and_can_be_asked_for_again(install, world):
    before = install.research()
    world.hook = lambda call: error(402, "Insufficient Balance")
    install.service.revise_section(before.report_id, 2, "Shorter.")
    failed = install.finish(before.report_id)
    assert (failed.status, failed.content) == ("completed", before.content)
    assert "unchanged" in failed.warnings[0] and "balance" in failed.warnings[0].lower()
    world.hook = lambda call: None
    install.service.revise_section(before.report_id, 2, "Shorter.")
    after = install.finish(before.report_id)
    assert after.content != before.content and (after.warnings, after.error) == ([], None)


def test_a_cancelled_revision_never_lands(install, world):
    before = install.research()
    install.service.revise_section(before.report_id, 2, "Shorter.")
    with holding(world, "prose") as arrived:
        thread = threading.Thread(target=install.drain)
        thread.start()
        assert arrived.wait(20)
        assert install.service.cancel_report(before.report_id).status == "completed"
    thread.join()
    after = install.finish(before.report_id)
    assert after.content == before.content and "cancelled" in after.warnings[0]


def test_wrong_requests_name_the_fix(install):
    report_id = install.start()
    with pytest.raises(InputError, match="Only a completed"):
        install.service.revise_section(report_id, 2, "Shorter.")
    install.drain()
    for arguments, fix in [
        ((9, "A"), "1, 2, 3"),
        ((2, " "), "empty"),
        ((1, "A", True), "search_again"),
    ]:
        with pytest.raises(InputError, match=fix):
            install.service.revise_section(report_id, *arguments)
    install.service.revise_section(report_id, 2, "Shorter.")
    with pytest.raises(InputError, match="Another revision"):
        install.service.revise_section(report_id, 3, "Longer.")


def test_the_command_takes_a_title_and_prints_the_path(install, world):
    before = install.research()
    assert "2. Cost" in install.command("revise", before.report_id, "Nope", "Shorter.").stderr
    install.worker()
    done = install.command("revise", before.report_id, "cost", "Shorter.")
    assert done.returncode == 0 and Path(done.stdout.strip()).read_text("utf-8") != before.content


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Reply("I'm sorry, but I can't help with that request."), "cited no passage"),
        (Reply("Costs fell a great deal. " * 200), "cited no passage"),
        (Reply("Costs fell [1]. And then", finish_reason="length"), "cut off"),
        (Reply("Costs fell a great deal that year [1]. " * 200, finish_reason="length"), "cut off"),
        (Reply("抱歉，我无法回答这个问题[1]。"), "refusal"),
    ],
    ids=["refusal", "uncited", "stump", "loop", "refusal that cites"],
)
def test_a_useless_revision_replaces_nothing(install, world, report, reply, cause):
    refusal = Reply('{"reply": "refusal"}')
    world.hook = lambda call: reply if call.kind == "prose" else refusal
    install.service.revise_section(report.report_id, 2, "Shorter.")
    failed = install.finish(report.report_id)
    assert (failed.version, failed.content) == (1, report.content) and cause in failed.warnings[0]
    world.hook = lambda call: None
    install.service.retry_change(report.report_id)
    assert install.finish(report.report_id).version == 2


@pytest.mark.parametrize(("judged", "version"), [("section", 2), ("refusal", 1), ("unsure", 1)])
def test_a_model_judges_a_short_reply_that_had_nothing_to_cite(install, world, judged, version):
    report_id = install.research(sections=SECTIONS[:1]).report_id
    verdict = Reply(f'{{"reply": "{judged}"}}')
    world.hook = lambda call: Reply("In short, it pays.") if call.kind == "prose" else verdict
    install.service.revise_section(report_id, 1, "One sentence.")
    assert install.finish(report_id).version == version


def test_a_refusal_does_not_replace_a_text_shorter_than_itself(install, world, report):
    install.service.edit_section(report.report_id, 2, "我的看法。")
    mine = install.finish(report.report_id)
    refusal, verdict = Reply("抱歉，我无法协助完成这个请求。"), Reply('{"reply": "refusal"}')
    world.hook = lambda call: refusal if call.kind == "prose" else verdict
    install.service.revise_section(report.report_id, 2, "长一点。")
    failed = install.finish(report.report_id)
    assert failed.content == mine.content and "refusal" in failed.warnings[0]


def test_a_revision_that_found_nothing_searches_again_when_retried(install, world):
    found = []

    def only_once(call):
        if call.kind == "tavily":
            found.append(call)
            return Reply({"results": []}) if len(found) > 2 else None
        return None

    def hook(call):
        unanswerable = call.kind == "json" and '"Zymurgy"' in call.text and '"queries"' in call.text
        return Reply('{"queries": ["zymurgy"]}') if unanswerable else only_once(call)

    world.hook = hook
    report_id = install.research(sections=["Storage cost", "Zymurgy"]).report_id
    [empty] = [s for s in install.rows(report_id).sections if s.research and not s.evidence]
    install.service.revise_section(report_id, empty.id, "Try again.", search_again=True)
    assert install.finish(report_id).unfinished_change
    world.hook = lambda call: None
    install.service.retry_change(report_id, {"search_api": "baidu"})
    assert install.finish(report_id).version == 2
