"""What is shown before a report begins is the most that it can take."""

import pytest
from harness import SECTIONS, TOPIC
from world import ENGLISH, PASSAGE, WORDS, article, seeded

from deep_research.service.estimate import Tokens


@pytest.fixture
def both(install):
    """Return options that search files as well as the web."""
    (notes := install.folder / "notes.txt").write_text(
        "\n\n".join([ENGLISH, *article("0-cost")[1]]), "utf-8"
    )
    return {"search_api": "local,tavily", "search_api_config": {"paths": [str(notes)]}}


def at_most(service, options=None, **arguments):
    options = options or {"search_api": "tavily"}
    return service.create_report_plan(TOPIC, options, sections=SECTIONS, **arguments).at_most


@pytest.mark.slow
def test_a_researcher_who_uses_every_turn_and_keeps_everything_stays_within_it(
    install, service, world, both
):
    def greedy(call):
        shown = [int(number) for number, _ in PASSAGE.findall(call.last)]
        phrases = seeded(call.text).sample(WORDS["en"], 20)
        return {"keep": shown, "read": shown[-5:], "find": phrases}

    world.research = greedy
    world.storyline = lambda call: {"lengths": [{"section": 1, "length": 5000}]}
    plan = service.create_report_plan(TOPIC, both, depth="quick", sections=SECTIONS[1:2])
    service.update_report_outline(plan.report_id, confirm=True)
    service.generate_report(plan.report_id)
    usage, most = install.finish(plan.report_id).usage, plan.at_most
    assert sum("queries" in call.fields for call in world.calls) > 4
    assert usage.searches <= most.searches and usage.tokens <= most.tokens
    assert usage.cost_usd <= most.cost_usd


def test_a_conversation_counts_its_history_as_resent():
    tokens = Tokens()
    tokens.add_conversation([(100, 10), (200, 20), (300, 30)])
    assert tokens == Tokens(new=600, resent=110 + 330, reply=60)


def test_what_is_resent_is_priced_as_cached(service):
    most = at_most(service, {"search_api": "baidu"})
    assert most.cost_usd < most.tokens * 0.30 / 1e6 / 2


def test_files_and_the_web_take_two_conversations(service, both):
    assert (
        at_most(service, both, depth="quick").tokens > 1.5 * at_most(service, depth="quick").tokens
    )


def test_a_budget_is_priced_as_if_it_went_on_the_dearest_tokens(service):
    most = at_most(service, {"search_api": "baidu"}, token_budget=50_000)
    # As much again is allowed for having every page that is found fetched.
    assert (most.tokens, most.cost_usd) == (50_000, 0.12)
