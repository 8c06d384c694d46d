import re
import threading
from pathlib import Path

import pytest
from harness import SECTIONS, besides_checks, holding, is_check, is_editor, is_research
from small_report import BERTHS, FACTS, FEE, passages_in, title_written
from world import CLAIM, Reply, error

from deep_research.errors import DatabaseUnavailableError, InputError

pytestmark = pytest.mark.slow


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
    call, editor = besides_checks(world.calls[calls:])
    assert is_editor(editor)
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
    assert "TARIFFS" in list(filter(is_research, world.calls))[-1].text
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


def test_a_refusal_that_cites_does_not_replace_a_short_text(install, world, report):
    install.service.edit_section(report.report_id, 2, "It pays.")
    mine = install.finish(report.report_id)
    refusal, verdict = Reply("Sorry, I can't discuss this [1]."), Reply('{"reply": "refusal"}')
    world.hook = lambda call: refusal if call.kind == "prose" else verdict
    install.service.revise_section(report.report_id, 2, "Longer.")
    failed = install.finish(report.report_id)
    assert failed.content == mine.content and "refusal" in failed.warnings[0]


@pytest.mark.slow
@pytest.mark.parametrize("refused", ["<passage ", "Today is"], ids=["sources", "everything"])
def test_moderation_is_named_and_asked_again_on_a_retry(install, world, report, refused):
    world.hook = lambda call: error(400, "Content Exists Risk") if refused in call.text else None
    install.service.revise_section(report.report_id, 2, "Shorter.")
    assert "moderation" in install.finish(report.report_id).warnings[0]
    world.hook = lambda call: None
    install.service.retry_change(report.report_id)
    retried = install.finish(report.report_id)
    assert retried.version == 2 and not retried.warnings


def test_a_revision_that_found_nothing_searches_again_when_retried(install, world):
    found = []

    def only_once(call):
        if call.kind == "tavily":
            found.append(call)
            return Reply({"results": []}) if len(found) > 2 else None
        return None

    def hook(call):
        if call.kind == "prose" and title_written(call) == "Zymurgy":
            return Reply("Nothing is known of it.")
        unanswerable = is_research(call) and '"Zymurgy"' in call.text
        return Reply('{"queries": ["zymurgy"]}') if unanswerable else only_once(call)

    world.hook = hook
    report_id = install.research(sections=["Storage cost", "Zymurgy"]).report_id
    [empty] = [s for s in install.rows(report_id).sections if s.research and not s.evidence]
    install.service.revise_section(report_id, empty.id, "Try again.", search_again=True)
    assert install.finish(report_id).unfinished_change
    world.hook = lambda call: None
    install.service.retry_change(report_id, {"search_api": "baidu"})
    assert install.finish(report_id).version == 2


def claims_checked(calls):
    return [text for call in calls if is_check(call) for _, text in CLAIM.findall(call.last)]


@pytest.mark.parametrize(
    ("text", "checked"),
    [
        (f"{BERTHS} {FEE} Book early.", ["Book early."]),
        (FEE, []),
        # The checker is asked twice about a figure that the page lacks.
        (f"{FEE} The harbour has 86 berths [1].", ["The harbour has 86 berths [1]."] * 2),
        (f"{FEE}\n\n### In winter\n\n{BERTHS}", [BERTHS]),
    ],
    ids=["added", "removed", "changed", "under a new heading"],
)
def test_only_the_sentences_that_changed_are_checked(small, world, text, checked):
    small.make()
    small.texts["Fee"], calls = text, len(world.calls)
    small.service.revise_section(small.id, 3, "Change it.")
    after = small.finish()
    assert claims_checked(world.calls[calls:]) == checked
    assert (after.version, after.citations.unchecked) == (2, 0)


def test_a_sentence_that_had_failed_is_checked_again(small, world):
    small.texts["Fee"] = f"{FEE} The harbour has 99 berths [1]."
    small.make()
    calls = len(world.calls)
    small.service.revise_section(small.id, 3, "Change it.")
    assert small.finish().citations.unsupported == 1
    # The second call asks about the figure that the page lacks.
    assert claims_checked(world.calls[calls:]) == ["The harbour has 99 berths [1]."] * 2


@pytest.mark.parametrize("section_id", [1, 2])
@pytest.mark.parametrize("wording", ["Work in {}.", "参考{}，补充一句。", "See [this]({})"])
def test_an_address_in_the_instructions_is_read_without_a_search(small, world, section_id, wording):
    def answer(call):
        if call.text == "notice":
            return Reply(b"The ferry costs 17 crowns.", headers={"Content-Type": "text/plain"})
        if call.kind == "prose":
            [number] = [n for n, text in passages_in(call.text).items() if "17 crowns" in text]
            return Reply(f"The ferry costs 17 crowns [{number}].")
        return None

    small.make()
    url, searches = f"{world.sites[1]}/page/notice", len(world.of("tavily"))
    world.offered.add(url)
    small.fault = answer
    small.service.revise_section(small.id, section_id, wording.format(url))
    after = small.finish()
    assert "17 crowns" in small.text(section_id) and url in after.content
    assert (after.citations.unsupported, len(world.of("tavily"))) == (0, searches)


def test_an_address_that_cannot_be_read_is_named(small, world):
    small.make()
    url = f"{world.sites[1]}/missing"
    small.service.revise_section(small.id, 2, f"Work in {url}")
    after = small.finish()
    assert after.version == 2 and any(url in warning for warning in after.warnings)


def test_a_revision_sees_what_the_answers_found_and_may_cite_it(small, world):
    def answer(call):
        shown = passages_in(call.text).items() if call.kind == "prose" else ()
        numbers = [number for number, text in shown if "Zennor" in text]
        return Reply(f"Zennor levies 4,417 crowns [{numbers[0]}].") if numbers else None

    options = small.install.documents({"a.md": FACTS, "b.md": "Zennor levies 4,417 crowns."})
    world.research = lambda call: {"queries": ["ferry"], "keep": [1], "open": []}
    assert "b.md" not in small.make(options=options).content
    small.fault = answer
    world.research = lambda call: {"queries": ["Zennor"], "keep": [1], "open": []}
    small.service.ask_report(small.id, "What does Zennor levy?", search=True, wait_seconds=0)
    small.finish()
    small.service.revise_section(small.id, 3, "Add what you told me.")
    after = small.finish()
    assert "What does Zennor levy?" in world.of("prose")[-1].text
    assert "4,417" in small.text(3) and "b.md" in after.content and not after.citations.unsupported


@pytest.mark.parametrize(("revised", "fee"), [(None, "300"), (None, "450"), (2, "450"), (3, "450")])
def test_the_author_sees_nothing_that_a_refresh_found_outdated(small, world, revised, fee):
    """The answer cites the page as it was, and so does the ferry's sentence, which still holds."""
    small.texts |= {"Answer": FEE, "Extra": BERTHS}
    small.make()
    small.service.ask_report(small.id, "What does mooring cost?", wait_seconds=0)
    small.finish()
    small.facts = FACTS.replace("300", fee)
    small.texts = {title: text.replace("300", fee) for title, text in small.texts.items()}
    small.service.refresh_report(small.id)
    small.finish()
    world.calls.clear()
    if revised:
        small.service.revise_section(small.id, revised, "Be brisk.")
    else:
        small.service.add_section(small.id, "Extra", research=False)
    after = small.finish()
    assert not after.unfinished_change and not after.citations.unsupported
    shown = world.of("prose")[0].text
    assert ("What does mooring cost?" in shown) == ("300 crowns" in shown) == (fee == "300")


APOLOGIES = [f"I am sorry, but I can't help with point {n}, and will not go on." for n in range(40)]
REFUSALS = {
    "short": "抱歉，我无法撰写这一节[1]。",
    "with a fact": f"I can't write this section. All I can say is this. {FEE}",
    "long": " ".join([FEE, *APOLOGIES]),
}


def refuse_once(small, refusal):
    """Have the author refuse the next text, which the judge knows for a refusal."""
    waiting = [Reply(refusal)]

    def answer(call):
        if call.fields == {"reply"} and "85 berths" not in call.last:
            return Reply('{"reply": "refusal"}')
        return waiting.pop() if call.kind == "prose" and waiting else None

    small.fault = answer


@pytest.mark.parametrize("form", REFUSALS)
@pytest.mark.parametrize("how", ["report", "revision", "answer"])
def test_a_refusal_that_cites_is_asked_for_again(small, how, form):
    small.texts["Answer"] = text = small.texts["Fee"]
    if how == "report":
        refuse_once(small, REFUSALS[form])
    small.make([{"title": "Fee"}])
    if how != "report":
        refuse_once(small, REFUSALS[form])
    if how == "answer":
        small.service.ask_report(small.id, "What is the mooring fee?", wait_seconds=0)
    elif how == "revision":
        small.service.revise_section(small.id, 1, "Again.")
    small.finish()
    rows = small.install.rows(small.id)
    [section] = rows.asked[0].sections if how == "answer" else rows.sections
    assert " ".join(claim.sentence for claim in section.claims) == text.replace(" [1]", "")


def test_an_ordinary_section_is_not_suspected(install, world, report):
    assert world.of("prose") and not any(call.fields == {"reply"} for call in world.calls)
