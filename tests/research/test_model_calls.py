"""Real models misbehave."""

import json
import re

import pytest
from harness import SECTIONS
from world import PASSAGE, Reply, completion, error, tokens

from deep_research.core.records import Usage
from deep_research.providers.interfaces import Reply as ModelReply
from deep_research.research.replies import UnusableReplyError, json_in, lines_in

ONE = SECTIONS[1:2]
TWO_QUERIES = {"search_api": "tavily", "number_of_queries": 2}


def searching(world):
    return [call for call in world.of("json") if '"queries"' in call.text]


@pytest.mark.parametrize(
    "text",
    [
        '```json\n{"queries": ["a"]}\n```',
        'Here [as asked] it is: {"queries": ["a"]} I hope it helps.',
        '{"queries": ["a",],}',
        r'{"note": "\upcite{x} and \(y\)", "queries": ["a"]}',
        '{"type": "object"}\n{"queries": ["a"]}',
        '["a"]',
    ],
)
def test_loose_json_is_understood(text):
    assert json_in(ModelReply(text, False, Usage()), "queries")["queries"] == ["a"]


@pytest.mark.slow
@pytest.mark.parametrize("thinking", ['<think>["MUSING"]</think>', "MUSING</think>\n"])
def test_thinking_is_dropped(install, world, thinking):
    world.hook = lambda call: Reply(thinking + world.model_text(call)) if call.is_model else None
    report = install.research(sections=ONE)
    assert report.citations.supported and not report.warnings
    assert "MUSING" not in report.content + "".join(call.text for call in world.calls)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Reply('{"sections": [{"title": "A', finish_reason="length"), "max_tokens"),
        (Reply(" "), "empty"),
    ],
)
def test_useless_replies_end_in_an_error_and_resuming_tries_afresh(install, world, reply, cause):
    world.hook = lambda call: reply if call.kind == "plan" else None
    report = install.plan()
    assert report.status == "failed" and cause in report.error and len(world.of("plan")) == 3
    world.hook = lambda call: None
    install.service.retry_plan(report.report_id)
    assert install.finish(report.report_id).status == "draft" and len(world.of("plan")) == 4


@pytest.mark.slow
def test_a_model_that_writes_no_json_still_gets_a_report_written(install, world):
    world.hook = lambda call: Reply("Sure, I can help.") if call.kind == "json" else None
    report = install.research(sections=ONE, depth="standard")
    assert report.citations.unchecked and "Section titles served" in " ".join(report.warnings)


@pytest.mark.slow
@pytest.mark.parametrize(
    "refusal",
    [
        error(400, "This model's maximum context length is 2048 tokens."),
        error(429, "Request too large for this model: reduce the length of the messages."),
    ],
)
def test_a_request_that_is_too_large_is_sent_again_smaller(install, world, refusal):
    world.hook = lambda call: refusal if call.is_model and tokens(call.text) > 1500 else None
    report = install.research(depth="standard")
    assert report.citations.supported and "small context window" in report.warnings[0]


@pytest.mark.slow
def test_a_server_that_cuts_prompts_is_reported(install, world):
    def cutting(call):
        if call.kind != "prose":
            return None
        call.reply = world.model_text(call)
        answer = completion(call, Reply(call.reply))
        answer.body["usage"]["prompt_tokens"] = 2048
        return answer

    world.hook = cutting
    assert "OLLAMA_CONTEXT_LENGTH" in install.research(sections=ONE, depth="standard").warnings[0]


@pytest.mark.slow
@pytest.mark.parametrize("depth", ["quick", "standard"])
def test_only_the_source_that_moderation_refuses_is_dropped(install, world, depth):
    def moderated(call):
        if call.kind == "tavily" and len(world.of("tavily")) <= 2:
            found = world.tavily(call)
            risky = f"The storage cost, price and subsidy of FORBIDDEN {call.text}."
            page = {"url": "https://risky.test/", "title": "Storage cost", "content": risky}
            found.body["results"][0] = page | {"raw_content": risky}
            return found
        return error(400, "Content Exists Risk") if "FORBIDDEN" in call.text else None

    world.hook = moderated
    report = install.research(sections=ONE, depth=depth, options=TWO_QUERIES)
    assert report.warnings == [
        "The model's moderation refused https://risky.test/, so it was left out."
    ]
    assert report.citations.supported > 10 and "risky.test" not in report.content


@pytest.mark.slow
def test_a_report_whose_sources_are_all_refused_says_so_and_can_be_resumed(install, world):
    def moderated(call):
        is_risky = "<passage " in call.text and call.kind != "plan"
        return error(400, "Content Exists Risk") if is_risky else None

    world.hook = moderated
    report = install.research(sections=ONE, options={"search_api_config": {"max_results": 1}})
    assert report.status == "failed" and "moderation" in report.error
    world.hook = lambda call: None
    install.service.generate_report(report.report_id)
    assert install.finish(report.report_id).citations.supported


def test_a_refusal_is_published_neither_as_a_section_nor_as_an_answer(install, world):
    def refusing(call):
        if call.kind == "prose":
            return Reply("I'm sorry, but I can't help with that.")
        return Reply('{"reply": "refusal"}') if "reply" in call.fields else None

    done = install.research(sections=ONE)
    world.hook = refusing
    assert "refusal" in install.research(sections=ONE).error
    install.service.ask_report(done.report_id, "What does it cost?", wait_seconds=0)
    install.drain()
    [question] = install.rows(done.report_id).asked
    assert question.state == "stopped" and "refusal" in str(question.error)


def test_a_refused_topic_is_an_error_after_few_calls(install, world):
    world.hook = lambda c: error(400, "Content Exists Risk") if "<topic>" in c.text else None
    report = install.plan()
    assert report.status == "failed" and "moderation" in report.error and len(world.calls) < 12


@pytest.mark.slow
def test_a_cut_section_ends_at_a_whole_sentence_and_says_so(install, world):
    world.hook = lambda c: (
        Reply(f"{world.model_text(c)} And then", finish_reason="length")
        if c.kind == "prose"
        else None
    )
    report = install.research(sections=ONE)
    assert "And then" not in report.content and "max_tokens" in report.warnings[0]


def test_an_uncited_section_or_the_wrong_language_is_a_warning(install, world):
    world.hook = lambda call: Reply("Storage is getting cheaper.") if call.kind == "prose" else None
    first, second = install.research("储能的成本", ONE).warnings
    assert "cited nothing" in first and "language" in second


@pytest.mark.slow
@pytest.mark.parametrize(("depth", "rounds"), [("quick", 1), ("standard", 2), ("deep", 4)])
def test_depth_sets_the_rounds_and_later_ones_see_what_was_found(install, world, depth, rounds):
    install.research(sections=ONE, depth=depth, options=TWO_QUERIES)
    first, *later = searching(world)
    assert len(world.of("tavily")) == 2 * rounds and len(later) == rounds
    for call in later:
        assert PASSAGE.search(call.text) and json.loads(first.reply)["queries"][0] in call.text


@pytest.mark.slow
def test_evidence_is_spread_over_sources_without_near_duplicates(install, world):
    copied = (
        "Storage cost and price fell after the subsidy ended in the spring of that year, {} said."
    )

    def hook(call):
        if call.kind != "tavily":
            return None
        found = world.tavily(call)
        for name, result in zip(("Ann", "Bo"), found.body["results"], strict=False):
            result |= {"raw_content": copied.format(name), "published_date": "2025-03-04"}
        return found

    world.hook = hook
    install.research(sections=ONE)
    shown = world.of("prose")[0].text
    assert shown.count("after the subsidy ended") == 1 and 'date="2025-03-04"' in shown
    assert len(set(re.findall(r'<passage [^>]*title="([^"]*)"', shown))) >= 6


def test_the_planner_scouts_first_and_goes_on_when_search_is_down(install, world):
    assert install.plan().status == "draft" and PASSAGE.search(world.of("plan")[0].text)
    world.hook = lambda call: None if call.is_model else Reply({"error": "Down"}, 503)
    report = install.plan()
    assert report.status == "draft" and "without a scouting search" in " ".join(report.warnings)


def test_feedback_shows_the_planner_its_outline_and_questions(install, world):
    first = install.plan()
    install.service.update_report_outline(first.report_id, feedback="Only EUROPE.", wait_seconds=0)
    assert install.finish(first.report_id).sections != first.sections
    shown = world.of("plan")[1].text
    assert all(text in shown for text in ("EUROPE", first.questions[0], first.sections[1].title))


@pytest.mark.slow
@pytest.mark.parametrize("words", [3, 150])
def test_prompts_start_with_what_the_reports_calls_share(install, world, words):
    sections = [section | {"description": "storage " * words} for section in SECTIONS]
    sections[0]["description"] = "The answer"
    install.research(sections=sections, depth="standard")
    asking = [call.text for call in searching(world)]
    writing = [call.text for call in world.of("prose")]
    assert (len(asking), len(writing)) == (6, 3)
    for prompts, last_shared in (
        (asking + writing, "Safety: storage"),
        (asking, "The section is"),
    ):
        assert len({text[: text.index(last_shared)] for text in prompts}) == 1


def test_an_answer_wrapped_like_its_schema_with_objects_for_strings():
    queries = [{"why": "w", "query": "a"}, {"id": 2, "text": "b"}, {}, "c"]
    text = json.dumps({"type": "object", "properties": {"queries": queries}})
    found = json_in(ModelReply(text, False, Usage()), "queries")["queries"]
    assert lines_in(found, 5, 50) == ["a", "b", "c"]


def test_the_schema_itself_is_no_answer():
    text = json.dumps({"type": "object", "properties": {"queries": {"type": "array"}}})
    with pytest.raises(UnusableReplyError):
        json_in(ModelReply(text, False, Usage()), "queries")
