"""A rewriting is a new report, made from another's text and sources with no search."""

import json

import pytest
from harness import is_research
from small_report import BERTHS, FEE
from world import Reply, error

from deep_research.errors import InputError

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


def test_wrong_requests_are_refused_and_make_no_report(small, install):
    small.id = install.start("The harbour", ["Fee"])
    with pytest.raises(InputError, match="completed"):
        small.service.rewrite_report(small.id, "As a talk.")
    small.finish()
    for request in ({}, {"instructions": " "}, {"words": 0}, {"instructions": "x" * 5000}):
        with pytest.raises(InputError):
            small.service.rewrite_report(small.id, **request)
    assert len(small.service.list_reports()) == 1
