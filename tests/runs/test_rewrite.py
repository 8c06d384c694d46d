"""A rewriting is a new report, made from another's text and sources with no search."""

import json

import pytest
from harness import is_research
from small_report import BERTHS, FEE, FERRY, passages_in, title_written
from world import Reply, error, tokens

from deep_research.errors import DatabaseUnavailableError, InputError
from deep_research.messages import Message
from deep_research.store import ReportTransaction

pytestmark = pytest.mark.slow

CHINESE = {
    "摘要": "泊位费为300克朗[1]。",
    "渡轮": "渡轮黎明起航[1]。",
    "费用": "港口有85个泊位[1]。",
}


def planner_gives(small, titles, **fields):
    sections = [{"title": title, "research": place > 0} for place, title in enumerate(titles)]
    outline = Reply(json.dumps({"title": "New", "sections": sections} | fields))
    small.fault = lambda call: outline if call.kind == "plan" else None


def rewritten(small, *arguments, **keywords):
    small.world.calls.clear()
    started = small.service.rewrite_report(small.id, *arguments, **keywords)
    assert started.report_id != small.id
    return small.install.finish(started.report_id)


@pytest.mark.parametrize("wish", [{"language": "zh"}, {"instructions": "Put it in Chinese."}])
def test_a_translation_is_checked_and_leaves_the_original_alone(small, world, wish):
    original = small.make()
    small.texts = CHINESE
    planner_gives(small, CHINESE, language="zh")
    new = rewritten(small, **wish)
    assert (new.status, new.language, new.version, new.warnings) == ("completed", "zh", 1, [])
    assert [section.title for section in new.sections] == list(CHINESE)
    assert new.citations.supported == 3 and "/page/harbour" in new.content
    assert all(call.is_model and not is_research(call) for call in world.calls)
    assert all(BERTHS in call.text for call in world.of("prose"))
    assert small.finish() == original and new.usage.model_calls == len(world.calls)


def test_a_brief_has_its_own_sections_and_length_and_a_wrong_figure_is_marked(small, world):
    small.make()
    small.texts = {"Verdict": FEE, "Reasons": "The harbour has 99 berths [1]."}
    planner_gives(small, small.texts)
    new = rewritten(small, words=300)
    assert (new.language, new.citations.supported) == ("en", 1)
    assert "99 berths [1]. [unverified]" in new.content
    reasons, verdict = world.of("prose")
    assert "200 words" in reasons.last and "100 words" in verdict.last


def test_it_is_made_from_the_latest_version(small, world):
    small.make()
    small.service.edit_section(small.id, 2, "Take the EARLY boat.")
    small.finish()
    planner_gives(small, small.texts)
    rewritten(small, "As a talk.")
    assert all("EARLY" in call.text for call in world.of("plan", "prose"))


def test_it_outlives_the_original_and_can_be_changed_like_any_report(small, install):
    small.make()
    planner_gives(small, small.texts)
    original, small.id = small.id, small.service.rewrite_report(small.id, "As a talk.").report_id
    small.service.delete_report(original)
    assert small.finish().citations.supported == 4
    small.service.edit_section(small.id, 2, BERTHS)
    assert small.finish().citations.supported == 4
    small.service.refresh_report(small.id)
    assert (small.finish().version, small.finish().warnings) == (2, [])
    assert rewritten(small, "Shorter.").citations.supported == 4


@pytest.mark.parametrize("kind", ["plan", "prose"])
def test_one_that_failed_is_resumed_without_a_search(small, world, kind):
    small.make()
    planner_gives(small, small.texts)
    usual = small.fault
    small.fault = lambda call: error(402, "No balance") if call.kind == kind else usual(call)
    failed = rewritten(small, "As a talk.")
    assert failed.status == "failed"
    small.fault = usual
    small.service.generate_report(failed.report_id)
    assert small.install.finish(failed.report_id).citations.supported == 4
    answered = [call for call in world.calls if call.status == 200]
    assert all(call.is_model for call in answered) and [c.kind for c in answered].count("plan") == 1


def test_a_report_with_no_sources_can_be_rewritten(small):
    small.texts = {"Summary": "Go early.", "Advice": "Take a coat."}
    small.make([{"title": "Summary", "research": False}])
    planner_gives(small, small.texts)
    new = rewritten(small, "As a talk.")
    assert (new.status, new.citations.analysis) == ("completed", 2)


def points(title, count):
    names = [first + second for first in "abcdefghijklmno" for second in "abcdefghij"][:count]
    return [f"Travellers should remember {title} point {name} before they board." for name in names]


def make_long(small, counts, **arguments):
    """Make a report whose sections have so many points, and whose rewriting has none of them."""
    short = small.texts
    small.texts = {title: " ".join([*points(title, counts[title]), FERRY]) for title in short}
    small.make(**arguments)
    small.texts = short


def limit_context(small, most):
    usual = small.fault
    too_long = error(400, "This model's maximum context length is 4096 tokens.")
    small.fault = lambda c: too_long if c.is_model and tokens(c.text) > most else usual(c)


def writing_turns(world):
    return {title_written(call): call for call in world.of("prose") if call.status == 200}


def says_that_it_was_cut(report):
    return str(Message("original_cut")) in report.warnings


@pytest.mark.parametrize("titles", [list(CHINESE), ["Summary", "Fee", "Ferry"]])
def test_in_a_small_context_each_turn_has_its_own_section_whole(small, world, titles):
    make_long(small, dict.fromkeys(small.texts, 40))
    small.texts = CHINESE | small.texts
    planner_gives(small, titles)
    limit_context(small, 2600)
    new = rewritten(small, language="zh")
    assert new.status == "completed" and not says_that_it_was_cut(new)
    old_titles = dict(zip(CHINESE, ["Summary", "Ferry", "Fee"], strict=True))
    for title in titles:
        whole = " ".join([*points(old_titles.get(title, title), 40), FERRY])
        assert whole in writing_turns(world)[title].text


def test_under_a_budget_each_turn_has_its_own_section_whole(small, world):
    counts = {"Summary": 2, "Ferry": 40, "Fee": 20}
    make_long(small, counts, token_budget=18_000)
    planner_gives(small, small.texts)
    assert not says_that_it_was_cut(rewritten(small, language="fr"))
    for title, count in counts.items():
        assert " ".join([*points(title, count), FERRY]) in writing_turns(world)[title].text


def test_a_section_is_asked_for_at_the_length_of_its_own_original(small, world):
    make_long(small, {"Summary": 20, "Ferry": 60, "Fee": 30})
    planner_gives(small, small.texts)
    rewritten(small, language="fr")
    for title, words in {"Summary": 190, "Ferry": 550, "Fee": 280}.items():
        assert f"{words} words" in writing_turns(world)[title].last


@pytest.mark.parametrize(
    ("count", "titles"), [(150, ["Summary", "Ferry", "Fee"]), (40, ["Summary", "Fee"])]
)
def test_a_warning_says_when_the_original_was_cut(small, count, titles):
    make_long(small, {"Summary": 40, "Ferry": 40, "Fee": count})
    planner_gives(small, titles)
    limit_context(small, 2600)
    new = rewritten(small, language="fr")
    assert new.status == "completed" and says_that_it_was_cut(new)


def test_a_plan_that_was_paid_for_but_not_saved_is_replayed(small, world, monkeypatch):
    small.make(token_budget=9000)
    planner_gives(small, small.texts, padding="word " * 300)
    set_outline, faults = ReportTransaction.set_outline, [Message("no_evidence")]

    def fails_once(transaction, sections):
        if transaction.report.runs and faults:
            raise DatabaseUnavailableError(faults.pop())
        set_outline(transaction, sections)

    monkeypatch.setattr(ReportTransaction, "set_outline", fails_once)
    new = rewritten(small, "As a talk.")
    assert (faults, new.status, len(new.sections)) == ([], "completed", 3)
    assert len(world.of("plan")) == 1


def test_the_smallest_budget_has_room_for_one_section(small, world):
    small.make([{"title": "Fee"}], token_budget=3500)
    planner_gives(small, ["Fee"])
    new = rewritten(small, "As a talk.")
    assert (new.status, len(new.sections), len(world.of("plan"))) == ("completed", 1, 1)


def test_the_users_own_figures_hold_in_every_later_rewriting(small, world):
    small.texts["Ferry"] += " With our 7400 passengers, go early."
    small.make(instructions="We carry 7400 passengers.")
    small.texts["Fee"] += " With our 312 boats, book ahead."
    small.service.revise_section(small.id, 3, "We own 312 boats.")
    assert "[unverified]" not in small.finish().content
    planner_gives(small, small.texts)
    for wish in ("As a talk.", "Shorter."):
        new = rewritten(small, wish)
        assert "7400" in new.content and "312" in new.content and "[unverified]" not in new.content
        assert not any("We carry" in call.text for call in world.of("plan", "prose"))
        small.id = new.report_id
    small.service.edit_section(small.id, 2, "With our 7400 passengers, go late.")
    assert "go late" in small.finish().content and "[unverified]" not in small.finish().content


def test_failed_sentences_are_rewritten_with_their_citations_and_checked_again(small, world):
    wrong, typed = "The harbour has 99 berths [1].", "The pier is 640 metres long."
    small.texts = dict.fromkeys(small.texts, wrong)
    small.make()
    small.service.edit_section(small.id, 2, typed)
    assert f"{typed} [unverified]" in small.finish().content
    small.texts = {"Summary": FEE, "Ferry": typed, "Fee": wrong}
    planner_gives(small, small.texts)
    new = rewritten(small, language="fr")
    for call in world.of("prose"):
        assert wrong in call.text and typed in call.text and passages_in(call.text)
    assert f"{wrong} [unverified]" in new.content and f"{typed} [unverified]" in new.content


def test_wrong_requests_are_refused_and_make_no_report(small, install):
    small.id = install.start("The harbour", ["Fee"])
    with pytest.raises(InputError, match="completed"):
        small.service.rewrite_report(small.id, "As a talk.")
    small.finish()
    for request in ({}, {"instructions": " "}, {"words": 0}, {"instructions": "x" * 5000}):
        with pytest.raises(InputError):
            small.service.rewrite_report(small.id, **request)
    assert len(small.service.list_reports()) == 1


@pytest.mark.parametrize(("token_budget", "is_shortened"), [(12_000, True), (200_000, False)])
def test_a_warning_says_when_the_budget_shortens_a_translation(small, token_budget, is_shortened):
    make_long(small, {"Summary": 2, "Ferry": 40, "Fee": 2}, token_budget=token_budget)
    planner_gives(small, small.texts)
    warning = str(Message("rewriting_shortened", limit="token_budget"))
    assert (warning in rewritten(small, language="fr").warnings) == is_shortened
