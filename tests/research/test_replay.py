"""A step that is stopped after every outside call still pays for each of them once."""

import json
import re
from collections import Counter
from itertools import count

import pytest
from harness import is_research
from world import PASSAGE, Reply, error

from deep_research.jobs.journal import StepJournal
from deep_research.research.context import StoppedError
from deep_research.research.gathering.conversation import Researcher


@pytest.mark.slow
def test_nothing_is_asked_twice(install, world, monkeypatch):
    risky, calls = [], count()

    def before_call(journal):
        if next(calls) % 2:
            raise StoppedError

    def troublesome(call):
        shown = " ".join(text for _, text in PASSAGE.findall(call.text))
        risky.extend(re.findall(r"(?:A survey|In 20)[^.]*\.", shown)[:1] if written else [])
        if call.is_model and risky and risky[0] in call.text:
            return error(400, "Content Exists Risk")
        if call.kind == "plan":
            written.append(call)
            return Reply(json.dumps({"sections": [{"title": "Storage cost", "research": True}]}))
        if call.kind == "prose" and "could not be used" not in call.text:
            return Reply(" ")
        if call.kind == "prose":
            return Reply("It rose by 97.31 percent [1]. Makers are gloomy about the future [1].")
        if '"sentence"' in call.text:
            return Reply('{"claims": [{"id": 1, "sentence": "It went up a little [1]."}]}')
        return None

    written = []
    world.hook = troublesome
    monkeypatch.setattr(StepJournal, "before_call", before_call)
    options = {"search_api": "tavily"}
    report_id = install.plan(options=options, depth="standard", token_budget=12_000).report_id
    install.service.update_report_outline(report_id, confirm=True)
    install.service.generate_report(report_id)
    assert install.finish(report_id).status == "completed"
    paid = Counter(call.text for call in world.calls)
    assert max(paid.values()) == 1 and any("single word OK" in text for text in paid)

    world.calls.clear()
    install.service.revise_section(report_id, 1, "Add tariffs.", True)
    install.finish(report_id)
    paid = Counter(call.text for call in world.calls)
    assert max(paid.values()) == 1 and any('"sentence"' in text for text in paid)


def down_in_round_two(world, fault):
    """Of a section's searches, the first three are answered: round one, and half of round two."""

    def hook(call):
        answered = list(dict.fromkeys(search.text for search in world.of("tavily")))[:3]
        return fault if call.kind == "tavily" and call.text not in answered else None

    world.hook = hook


@pytest.mark.slow
def test_an_outage_in_a_later_round_costs_only_a_warning(install, world):
    down_in_round_two(world, error(503, "Down"))
    options = {"search_api": "tavily", "number_of_queries": 2}
    report = install.research(sections=["Storage cost"], options=options, depth="deep")
    assert report.status == "completed" and report.citations.supported
    assert any("rests on fewer searches" in warning for warning in report.warnings)
    assert sorted(Counter(call.text for call in world.of("tavily")).values()) == [1, 1, 1, 3]
    assert sum(map(is_research, world.calls)) == 3


@pytest.mark.slow
def test_a_search_that_was_given_up_stays_given_up_in_a_rerun(install, world, monkeypatch):
    gather = Researcher.gather

    def interrupted(*arguments):
        gather(*arguments)
        monkeypatch.setattr(Researcher, "gather", gather)
        world.hook = lambda call: None
        raise StoppedError

    monkeypatch.setattr(Researcher, "gather", interrupted)
    down_in_round_two(world, error(503, "Down"))
    options = {"search_api": "tavily", "number_of_queries": 2}
    report = install.research(sections=["Storage cost"], options=options, depth="deep")
    assert report.status == "completed" and len(world.of("tavily")) == 6
    assert any("rests on fewer searches" in warning for warning in report.warnings)


def test_a_refused_key_in_a_later_round_stops_the_report_at_once(install, world):
    down_in_round_two(world, error(401, "Unauthorized"))
    report = install.research(sections=["Storage cost"], depth="standard")
    assert report.status == "failed" and "TAVILY_API_KEY" in report.error
    assert len(world.of("tavily")) == 4


def test_a_later_round_is_not_given_up_while_nothing_has_been_found(install, world):
    def hook(call):
        if call.kind != "tavily":
            return None
        return Reply({"results": []}) if len(world.of("json")) == 1 else error(503, "Down")

    world.hook = hook
    report = install.research(sections=["Storage cost"], depth="standard")
    assert report.status == "failed" and "No search engine answered" in report.error
