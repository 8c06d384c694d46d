"""Research goes on until a section's questions are answered, and says which were not."""

import json

import pytest
from harness import SECTIONS
from world import PASSAGE, Reply

from deep_research.core.records import SavedPassage
from deep_research.errors import InputError
from deep_research.research.passage_ranking import pick

ONE = SECTIONS[1:2]
FRUITS = ["apricot", "banana", "cherry", "damson", "elderberry", "fig", "guava"]


def script(world, answer):
    """`answer` is given the texts of a round's passages by id, and the prompt."""

    def hook(call):
        if call.kind == "json" and '"queries"' in call.text:
            shown = {int(n): text for n, text in PASSAGE.findall(call.text)}
            return Reply(json.dumps(answer(shown, call.text)))
        return None

    world.hook = hook


def folder(tmp_path, files):
    (root := tmp_path / "papers").mkdir()
    for name, text in files.items():
        (root / name).write_text(text, "utf-8")
    return {"search_api_config": {"paths": [str(root)]}}


def written_from(world, index=0):
    return " ".join(text for _, text in PASSAGE.findall(world.of("prose")[index].text))


def test_open_questions_are_looked_up_free_and_the_rest_are_gaps(install, world, tmp_path):
    files = {
        f"{fruit}.md": f"One {fruit} weighs {n + 510} grams." for n, fruit in enumerate(FRUITS)
    }

    def answer(shown, prompt):
        if not shown and "Searched already" not in prompt:
            return {"queries": ["apricot"], "open": [*FRUITS, "quince"]}
        return {"keep": list(shown), "open": ["quince"]}

    script(world, answer)
    report = install.research("Fruit", ONE, folder(tmp_path, files))
    assert all(str(n + 510) in written_from(world) for n in range(len(FRUITS)))
    assert [gap.question for gap in report.gaps] == ["quince"] and report.usage.searches == 1
    assert "1. quince" in world.of("prose")[0].text


def test_a_gap_that_the_writer_could_close_is_no_longer_listed(install, world):
    script(world, lambda shown, _: {"queries": ["grid"], "open": ["Cost?", "Date?", "Size?"]})
    gathering = world.hook
    text = "The grid is discussed here [1].\n\n<!-- Answered: 1, 3, 9 -->"
    world.hook = lambda call: Reply(text) if call.kind == "prose" else gathering(call)
    report = install.research(sections=ONE)
    assert [gap.question for gap in report.gaps] == ["Date?"]
    assert "discussed" in report.content and "nswered" not in report.content


def test_notes_are_carried_no_passage_is_shown_twice_and_what_is_kept_comes_first(install, world):
    rounds = []

    def answer(shown, prompt):
        rounds.append((shown, prompt))
        said = {"queries": [f"grid {len(rounds)}"], "notes": [f"NOTE{len(rounds)}"]}
        return said | {"keep": [max(shown)] if len(rounds) == 2 else []}

    script(world, answer)
    install.research(sections=ONE, depth="deep")
    texts = [text for shown, _ in rounds for text in shown.values()]
    assert len(rounds) == 5 and len(world.of("tavily")) == 4 and len(texts) == len(set(texts))
    assert all(f"NOTE{n}" in rounds[-1][1] for n in range(1, 5))
    assert written_from(world).startswith(rounds[1][0][max(rounds[1][0])])
    assert "NOTE1" not in world.of("prose")[0].text


def test_it_stops_when_the_model_asks_for_nothing_more(install, world):
    script(world, lambda shown, _: {"keep": [1]} if shown else {"queries": ["grid"]})
    report = install.research(sections=ONE, depth="exhaustive")
    assert len(world.of("tavily")) == 1 and not report.gaps and not report.warnings


def test_reading_on_brings_what_follows(install, world, tmp_path):
    text = "# Mooring\n\nThe tariff is below.\n\n# Appendix\n\nIt comes to 4,417 crowns."

    def answer(shown, prompt):
        if not shown:
            return {"queries": ["tariff"]}
        return {"read": [1]} if "4,417" not in prompt else {"keep": list(shown)}

    script(world, answer)
    install.research("Tariff", ONE, folder(tmp_path, {"a.md": text}), "standard")
    assert "4,417" in written_from(world)


@pytest.mark.parametrize("allowed", [True, False])
def test_reading_on_follows_a_link_to_a_site_that_is_allowed(install, world, allowed):
    [(target, _, _)] = world.results("storage cost", 1)
    hit = {"url": f"{world.sites[0]}/news", "title": "News", "content": "", "raw_content": None}
    script(world, lambda shown, _: {"read": [1]} if shown else {"queries": ["storage cost"]})
    scripted = world.hook
    text = f'Storage cost is the subject of <a href="{target}">a new study</a> by the regulator.'
    page = Reply(f"<html><body><article><p>{text}</p></article></body></html>")

    def hook(call):
        if call.kind == "tavily":
            return Reply({"results": [hit]})
        return page if call.text == "/news" else scripted(call)

    world.hook = hook
    options = {"search_api": "tavily"}
    if not allowed:
        page.body = page.body.replace("127.0.0.1", "localhost")
        options["search_api_config"] = {"exclude_domains": ["localhost"]}
    report = install.research(sections=ONE, options=options, depth="standard")
    assert len(world.of("page")) == allowed and "localhost" not in str(report.warnings)


def test_a_writer_gets_the_best_of_what_other_sections_found(install, world):
    def answer(shown, prompt):
        return {"keep": []} if shown else {"queries": ["none" if '"Last"' in prompt else "tariff"]}

    script(world, answer)
    scripted = world.hook
    world.hook = lambda call: Reply({"results": []}) if call.text == "none" else scripted(call)
    install.research(sections=[{"title": "Last", "description": "tariff"}, {"title": "First"}])
    assert "tariff" in written_from(world)


def test_a_section_is_suggested_until_it_is_added(install, world):
    script(
        world, lambda shown, _: {"keep": [], "suggest": "Fires"} if shown else {"queries": ["a"]}
    )
    report = install.research(sections=ONE)
    assert report.suggested_sections == ["Fires"] and len(report.sections) == 1
    install.service.add_section(report.report_id, "Fires")
    assert install.finish(report.report_id).suggested_sections == []


def test_the_language_of_the_documents_is_told(install, world, tmp_path):
    options = folder(
        tmp_path, {"a.md": "储能的成本在过去五年里下降了一半，主要原因是电芯价格走低。" * 3}
    )
    install.plan("The cost of storage", options=options)
    install.research("The cost of storage", ONE, options)
    assert all("documents are in Simplified Chinese" in c.text for c in world.calls[:2])


@pytest.mark.parametrize(
    ("topic", "words", "lengths"),
    [
        ("Storage", 4500, ["3000 words", "1500 words"]),
        ("储能的成本", 3000, ["2000 characters", "1000 characters"]),
    ],
)
def test_length_is_shared_out_and_instructions_are_passed_on(install, world, topic, words, lengths):
    sections = [{"title": "Cost"}, {"title": "Sum", "research": False}]
    report = install.research(topic, sections, words=words, instructions="For TRUSTEES")
    for call, length in zip(world.of("prose"), lengths, strict=True):
        assert f"about {length}" in call.text and "For TRUSTEES" in call.text
    assert "shorter" not in str(report.warnings)


def test_a_length_that_max_tokens_forbids_is_a_warning(install):
    report = install.research(sections=ONE, options={"max_tokens": 2000}, words=3000)
    assert ["max_tokens" in warning for warning in report.warnings] == [True]


@pytest.mark.parametrize(
    ("wishes", "cause"),
    [({"words": 0}, "words must be"), ({"instructions": "x" * 5000}, "4,000")],
)
def test_bad_wishes_are_refused(install, wishes, cause):
    with pytest.raises(InputError, match=cause):
        install.service.create_report_plan("Tides", **wishes)


@pytest.mark.parametrize("depth", ["quick", "deep"])
def test_a_report_stays_within_what_was_shown_before_it_began(install, depth):
    plan = install.plan(options={"search_api": "tavily"}, depth=depth, sections=SECTIONS[:2])
    install.service.update_report_outline(plan.report_id, confirm=True)
    install.service.generate_report(plan.report_id)
    report, most = install.finish(plan.report_id), plan.at_most
    assert 0 < report.usage.searches <= most.searches and report.at_most is None
    assert report.usage.tokens <= most.tokens and report.usage.cost_usd <= most.cost_usd


def test_a_repeat_is_dropped_unless_it_has_another_figure():
    words = "The board met again and went over the accounts of the port in some detail, finding"
    texts = [f"{words} 40 errors.", f"{words} 40 errors there.", f"{words} 41 errors."]
    passages = [SavedPassage(n, f"u{n}", "", text) for n, text in enumerate(texts)]
    assert [passage.id for passage in pick([passages], 1000)] == [0, 2]


def test_a_model_is_shown_two_passages_that_differ_by_a_not():
    words = "the controlling shareholder occupied funds of the company in the year under report"
    texts = [f"We find that {words}.", f"We do not find that {words}.", f"We find that {words}."]
    passages = [SavedPassage(n, f"u{n}", "", text) for n, text in enumerate(texts)]
    assert [passage.id for passage in pick([passages], 1000, for_model=True)] == [0, 1]


def test_sentences_that_differ_in_a_sign_or_subheading_are_no_repeats(install, world):
    rise, fall = (f"Prices changed by {sign}3.5% over the whole year [1]." for sign in "+-")
    text = f"### North\n\n{rise} {fall} {fall}\n\n### South\n\n{fall}"
    world.hook = lambda call: Reply(text) if call.kind == "prose" else None
    assert install.research(sections=ONE).content.count("Prices changed") == 3


def test_resuming_after_nothing_was_found_asks_for_new_queries(install, world):
    world.hook = lambda call: Reply({"results": []}) if call.kind == "tavily" else None
    failed = install.research(sections=ONE)
    script(world, lambda shown, _: {"keep": []} if shown else {"queries": ["afresh"]})
    install.service.generate_report(failed.report_id)
    assert install.finish(failed.report_id).status == "completed"
    assert world.of("tavily")[-1].text == "afresh"
