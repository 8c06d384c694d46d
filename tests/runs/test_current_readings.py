"""A report has one current reading of each source, and nothing new rests on an older one."""

import json

import pytest
from harbour import FEE, FERRY, RAISED, Harbour
from harness import is_check
from world import CLAIM, PASSAGE, Reply

pytestmark = pytest.mark.slow


def calls_during(harbour, action, *arguments, **named):
    """What the models were sent because of one request."""
    before = len(harbour.world.calls)
    getattr(harbour.install.service, action)(harbour.id, *arguments, **named)
    harbour.install.drain()
    return [call for call in harbour.world.calls[before:] if call.is_model]


def ask(harbour, question="What is the fee?"):
    """The writer says the fee that it is shown, if any."""

    def answer(call):
        if call.kind != "prose":
            return harbour.answer(call)
        fees = [f"{t.split('.')[0]} [{n}]." for n, t in PASSAGE.findall(call.text) if "toll" in t]
        return Reply(" ".join(fees) or "The sources do not say.")

    harbour.world.hook = answer
    calls_during(harbour, "ask_report", question, wait_seconds=0)
    harbour.world.hook = harbour.answer
    return harbour.install.service.list_answers(harbour.id)[-1]


def edit_fee(harbour, *sentences):
    harbour.world.repair = lambda claim: ""
    calls_during(harbour, "edit_section", 3, "\n\n".join(f"{s} [2]." for s in sentences))
    return harbour.text(3).split("\n\n")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (FEE, f"{FEE} That was withdrawn in May."),
        (f"# Today\n\n{FEE}", f"# Withdrawn\n\n{FEE}"),
        (f"# Today\n\n## Fee\n\n{FEE}", f"# Withdrawn\n\n## Fee\n\n{FEE}"),
    ],
)
def test_a_sentence_is_checked_again_when_the_words_around_it_change(
    install, tmp_path, before, after
):
    (docs := tmp_path / "docs").mkdir()
    harbour = Harbour(install, docs, before)
    harbour.put("fee", after)

    def answer(call):
        if not is_check(call):
            return harbour.answer(call)
        claims = [{"id": int(n), "verdict": "unsupported"} for n, _ in CLAIM.findall(call.text)]
        return Reply(json.dumps({"claims": claims}))

    harbour.world.hook, harbour.keeps = answer, False
    harbour.refresh()
    assert harbour.text(3).endswith("[unverified]") and harbour.text(2) == FERRY


def test_nothing_new_rests_on_a_restored_reading(harbour):
    harbour.put("fee", RAISED)
    harbour.refresh()
    calls_during(harbour, "restore_version", 1)
    [warning] = harbour.install.service.get_report(harbour.id).warnings
    assert harbour.text(3) == f"{FEE} [unverified]" and harbour.text(3, version=1) == FEE
    assert "Summary" in warning and "Ferry" not in warning

    assert edit_fee(harbour, FEE[:-1], "Mooring costs 450 crowns", "It costs 300 crowns") == [
        f"{FEE} [unverified]",
        "Mooring costs 450 crowns.",
        "It costs 300 crowns. [unverified]",
    ]
    for action, arguments in [
        ("revise_section", (3, "Be brisk.")),
        ("add_section", ("Fee",)),
        ("rewrite_report", ("As a talk.",)),
    ]:
        calls_during(harbour, "restore_version", 1)
        sent = calls_during(harbour, action, *arguments)
        passages = [text for call in sent for _, text in PASSAGE.findall(call.text)]
        assert any("450" in text for text in passages), action
        assert not any("300" in text for text in passages), action


def test_a_refresh_mends_what_a_restored_version_has_marked(harbour):
    harbour.put("fee", RAISED)
    harbour.refresh()
    calls_during(harbour, "restore_version", 1)
    harbour.refresh()
    assert harbour.text(1).endswith(RAISED) and harbour.text(3) == RAISED


def test_nothing_new_rests_on_a_source_that_has_gone(harbour):
    harbour.put("fee", 404)
    harbour.refresh()
    sent = calls_during(harbour, "rewrite_report", "As a talk.")
    assert sent and not any("300" in t for call in sent for _, t in PASSAGE.findall(call.text))
    assert edit_fee(harbour, FEE[:-1], "It costs 300 crowns") == [
        f"{FEE} [unchecked]",
        "It costs 300 crowns. [unchecked]",
    ]


@pytest.mark.parametrize("local", [True, False])
def test_a_question_follows_a_source_that_the_report_does_not_cite(install, tmp_path, local):
    (docs := tmp_path / "docs").mkdir()
    harbour = Harbour(install, docs if local else None)
    harbour.keeps = False
    harbour.put("bridge", "The bridge toll is 20 crowns.")
    if not local:
        harbour.refresh()
    assert "20 crowns" in ask(harbour, "What is the bridge toll?").answer
    for toll in (35, 20):
        harbour.put("bridge", f"The bridge toll is {toll} crowns.")
        assert harbour.refresh()[0].version == 1
        assert f"{toll} crowns" in ask(harbour, "What is the bridge toll?").answer

    harbour.world.repair = lambda claim: ""
    assert not calls_during(harbour, "add_answer", 1)
    calls_during(harbour, "add_answer", 2)
    assert harbour.text(4) == "The bridge toll is 20 crowns."
    assert harbour.text(5) == "The bridge toll is 35 crowns. [unverified]"

    harbour.put("bridge", 404)
    harbour.refresh()
    answer = ask(harbour, "What is the bridge toll?")
    assert answer.answer.startswith("The sources do not say.") and not answer.sources


def test_a_refresh_that_could_read_nothing_does_not_call_the_report_current(pages):
    pages.put("fee", 503)
    pages.put("ferry", 503)
    report, _ = pages.refresh()
    assert "may be out of date" in report.next_step and "nothing to change" not in report.next_step


def test_a_drafts_link_that_was_down_is_tried_again(pages):
    pages.put("fee", 503)
    link = f"{pages.world.sites[0]}/page/fee"
    text = f"# Harbour\n\n## Fee\n\n{FEE[:-1]} [1]. It costs 900 crowns [1]."
    text += f"\n\n## References\n\n1. {link}\n"
    pages.id = pages.install.service.check_draft(text).report_id
    assert pages.install.finish(pages.id).citations.unchecked == 2
    assert pages.refresh()[0].version == 1
    pages.put("fee", FEE)
    report, _ = pages.refresh()
    assert pages.text(1) == f"{FEE} It costs 900 crowns. [unverified]"
    assert not any(link in warning for warning in report.warnings)


def test_a_report_whose_files_have_all_gone_is_marked(install, tmp_path):
    (docs := tmp_path / "docs").mkdir()
    harbour = Harbour(install, docs)
    harbour.put("fee", 404)
    harbour.put("ferry", 404)
    report, _ = harbour.refresh()
    assert not report.unfinished_change and not report.citations.supported
    assert len(harbour.changes().gone_sources) == 2
    assert ask(harbour).status == "completed"
