import pytest
from harness import TOPIC
from world import PASSAGE, tokens

from deep_research.errors import InputError

pytestmark = pytest.mark.slow


def spent(world):
    return sum(tokens(call.text) + tokens(call.reply) for call in world.calls if call.is_model)


@pytest.mark.parametrize(
    ("topic", "language", "count"),
    [
        (TOPIC, "en", 1),
        (TOPIC * 350, "en", 4),
        ("储能电池如何改变电力市场？", "zh", 3),
        (TOPIC, "en", 12),
    ],
    ids=["one section", "long topic", "chinese", "many sections"],
)
def test_the_smallest_budget_still_gives_a_whole_cited_report(
    install, world, topic, language, count
):
    world.lang = language
    sections = [
        {"title": f"Cost 成本 {n}", "description": "storage price " * 200} for n in range(count)
    ]
    report = install.research(topic, sections, depth="deep", token_budget=3000 * count)
    assert report.status == "completed" and report.usage.tokens == spent(world) <= 3000 * count
    assert all("[" in text for text in report.content.split("\n## ")[1:-1])
    assert any("token_budget limited" in warning for warning in report.warnings)
    assert not report.citations.unchecked


def test_planning_counts_and_plans_no_more_than_the_budget_can_write(install, world):
    report = install.plan(token_budget=12_000)
    assert len(report.sections) == 4
    install.service.update_report_outline(report.report_id, confirm=True)
    install.service.generate_report(report.report_id)
    report = install.finish(report.report_id)
    assert report.citations.supported and report.usage.tokens == spent(world) <= 12_000


def test_an_ample_budget_changes_nothing(install):
    free, ample = install.research(), install.research(token_budget=10**6)
    assert (ample.content, ample.warnings) == (free.content, [])


def test_too_small_a_budget_is_refused_up_front(install, world):
    with pytest.raises(InputError, match="at least 9,000"):
        install.service.create_report_plan(TOPIC, token_budget=2000)
    with pytest.raises(InputError, match="needs 6,000"):
        install.service.create_report_plan(TOPIC, sections=["A", "B"], token_budget=5999)
    report = install.service.create_report_plan(TOPIC, sections=["A"], token_budget=3000)
    with pytest.raises(InputError, match="needs 6,000"):
        install.service.update_report_outline(report.report_id, sections=["A", "B"])
    assert len(install.finish(report.report_id).sections) == 1 and not world.calls


def test_usage_counts_calls_and_has_no_cost_where_the_price_is_unknown(install, world):
    usage = install.research().usage
    calls = sum(call.is_model for call in world.calls)
    assert (usage.model_calls, usage.searches, usage.tokens) == (calls, 4, spent(world))
    assert 4 * 0.008 < usage.cost_usd < 0.05
    install.env["OPENAI_COMPATIBLE_BASE_URL"] = f"{world.url}/v1"
    options = {
        "writer_provider": "openai_compatible",
        "writer_model": "any",
        "search_api": "tavily",
    }
    report = install.research(options=options)
    assert report.status == "completed" and report.usage.cost_usd is None


def test_searching_again_leaves_a_revision_enough_to_write(install, world):
    report = install.research(depth="deep", token_budget=12_000)
    install.service.revise_section(report.report_id, 2, "Add tariffs.", True)
    assert not install.finish(report.report_id).citations.unchecked
    assert len(PASSAGE.findall(world.of("prose")[-1].text)) >= 2


def test_a_long_topic_does_not_crowd_out_the_evidence(install, world):
    install.research(TOPIC * 200, ["Storage cost"], token_budget=4000)
    text = world.of("prose")[0].text
    topic = text.partition("<topic>")[2].partition("</topic>")[0]
    assert tokens(topic) * 1.5 < sum(tokens(shown) for _, shown in PASSAGE.findall(text))
