"""Research goes on until a section's questions are answered, and says which were not."""

import re
from itertools import pairwise

import pytest
from harness import SECTIONS, goes_on_from, is_research, is_storyline, messages_of
from small_report import passages_in
from world import Reply, error, tokens

from deep_research.core.records import SavedPassage
from deep_research.errors import InputError
from deep_research.research.passage_ranking import best_passages

ONE = SECTIONS[1:2]
FRUITS = ["apricot", "banana", "cherry", "damson", "elderberry", "fig", "guava"]


def script(world, answer):
    """`answer` is given the texts of a turn's new passages by id, and the number of the turn."""
    nothing = {"keep": [], "notes": [], "open": [], "queries": []}

    def research(call):
        return nothing | answer(passages_in(call.last), len(messages_of(call)) // 2 + 1)

    world.research = research


def turns(world):
    return list(filter(is_research, world.calls))


def written_from(world):
    return " ".join(passages_in(next(filter(is_storyline, world.calls)).text).values())


@pytest.mark.slow
def test_finding_is_free_and_what_stays_open_is_a_gap(install, world):
    files = {
        f"{fruit}.md": f"One {fruit} weighs {n + 510} grams." for n, fruit in enumerate(FRUITS)
    }

    def answer(shown, turn):
        if turn == 1:
            return {"queries": ["apricot"]}
        return {"keep": list(shown), "find": FRUITS * (turn == 2), "open": ["quince"]}

    script(world, answer)
    report = install.research("Fruit", ONE, install.documents(files))
    assert all(str(n + 510) in written_from(world) for n in range(len(FRUITS)))
    assert [gap.question for gap in report.gaps] == ["quince"] and report.usage.searches == 1
    assert "quince" in world.of("prose")[0].text


@pytest.mark.slow
def test_finding_looks_in_the_whole_of_a_page_that_a_search_brought(install, world):
    def with_an_appendix(call):
        if call.kind != "tavily":
            return None
        found = world.tavily(call)
        found.body["results"][0]["raw_content"] += "\n\n## Annex\n\nZennor levies 4,417 crowns."
        return found

    answers = {1: {"queries": ["grid"]}, 2: {"find": ["Zennor"]}}
    script(world, lambda shown, turn: answers.get(turn, {"keep": list(shown)}))
    world.hook = with_an_appendix
    install.research(sections=ONE)
    assert "4,417" not in turns(world)[1].text and "4,417" in written_from(world)
    assert len(world.of("tavily")) == 1


@pytest.mark.slow
def test_the_conversation_only_grows_and_the_author_gets_only_what_was_kept(install, world):
    def answer(shown, turn):
        said = {"queries": [f"grid {turn}"], "notes": [f"NOTE{turn}"]}
        return said | {"keep": [max(shown)] if turn == 2 else []}

    script(world, answer)
    install.research(sections=ONE, depth="deep")
    calls = turns(world)
    assert len(calls) == 5 and len(world.of("tavily")) == 4
    assert all(goes_on_from(call, before) for before, call in pairwise(calls))
    shown = [item for call in calls for item in passages_in(call.last).items()]
    assert [number for number, _ in shown] == list(range(1, len(shown) + 1))
    assert len({text for _, text in shown}) == len(shown)
    assert written_from(world) == max(passages_in(calls[1].last).items())[1]
    assert "NOTE1" not in world.of("prose")[0].text


@pytest.mark.slow
def test_if_nothing_is_kept_the_author_gets_the_best_that_was_found(install, world):
    script(world, lambda shown, turn: {"queries": ["tariff"]} if turn == 1 else {})
    assert install.research(sections=ONE).citations.supported and "tariff" in written_from(world)


@pytest.mark.slow
@pytest.mark.parametrize(("depth", "rounds", "reading"), [("quick", 1, 2), ("standard", 2, 8)])
def test_a_model_that_never_stops_has_its_allowance(install, world, depth, rounds, reading):
    more = {"find": ["cost"], "open": ["Why?"]}
    script(world, lambda _, turn: more | {"queries": [f"grid {turn}"], "read": [turn]})
    report = install.research(sections=ONE, depth=depth)
    assert (len(world.of("tavily")), len(turns(world))) == (rounds, 1 + rounds + reading)
    assert report.warnings == []


@pytest.mark.slow
def test_reading_does_not_use_up_a_search(install, world):
    answers = {1: {"queries": ["grid"]}, 2: {"read": [1]}, 3: {"queries": ["tariff"]}}
    script(world, lambda _, turn: answers.get(turn, {}))
    install.research(sections=ONE, depth="standard")
    assert [call.text for call in world.of("tavily")] == ["grid", "tariff"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "answer",
    [
        {"keep": [0, 999, "first"], "read": [999], "pages": [7]},
        {"keep": None, "read": {"id": 1}, "pages": [0, 99], "find": [None, 7, " ", "???"]},
        {"open": "Nothing", "notes": 7, "find": "cost", "suggest": ["Fires"]},
    ],
)
def test_a_turn_that_makes_no_sense_does_no_harm(install, world, answer):
    script(world, lambda _, turn: {1: {"queries": ["grid"]}, 2: answer}.get(turn, {}))
    report = install.research(sections=ONE)
    assert report.citations.supported and (report.warnings, report.gaps) == ([], [])


@pytest.mark.slow
def test_a_source_is_introduced_once_and_its_opening_can_be_kept(install, world):
    parts = {"Status": "It was withdrawn.", "Tariff": "The tariff is high.", "Annex": "See Zennor."}
    text = "\n\n".join(f"## {name}\n\n{words}" for name, words in parts.items())
    answers = {1: {"queries": ["tariff"]}, 2: {"keep": [1], "find": ["Zennor"]}}
    script(world, lambda _, turn: answers.get(turn, {}))
    install.research("Tariff", ["Tariff"], install.documents({"a.md": f"# Proposal\n\n{text}"}))
    _, first, second = turns(world)
    assert list(passages_in(first.last).values()) == [parts["Status"], parts["Tariff"]]
    assert "Status; Tariff; Annex" in first.last and second.text.count("<source ") == 1
    assert written_from(world) == parts["Status"]


def test_a_piece_of_a_table_says_which_rows_it_has_and_can_be_read_on(install, world):
    rows = [f"| Package{n} | release {n + 100} |" for n in range(1, 121)]
    table = "\n".join(["| Name | Support |", "|---|---|", *rows])
    answers = {1: {"queries": ["Package1"]}, 2: {"read": [1]}}
    script(world, lambda shown, turn: answers.get(turn, {"keep": list(shown)}))
    install.research("Packages", ["Wheels"], install.documents({"a.md": table}))
    pieces = re.findall(r'rows="(\d+)\D(\d+) of 120"[^>]*>([^<]*)', turns(world)[-1].text)
    for first, last, text in pieces:
        numbers = [int(number) for number in re.findall(r"Package(\d+)", text)]
        assert numbers == list(range(int(first), int(last) + 1))
    assert len(pieces) > 1 and "Package120" in written_from(world)


def numbered_turns(world):
    """Have each turn search, take a note, and keep the last passage that it is shown."""
    kept = []

    def research(call):
        shown = passages_in(call.last)
        kept.extend(list(shown.values())[-1:])
        turn = len(kept)
        return {"queries": [f"grid {turn}"], "notes": [f"NOTE{turn}"], "keep": list(shown)[-1:]}

    world.research = research
    return kept


@pytest.mark.slow
def test_a_conversation_that_grows_too_long_starts_again_from_its_notes(install, world):
    kept = numbered_turns(world)
    too_long = error(400, "This model's maximum context length is 8192 tokens.")
    world.hook = lambda call: too_long if call.is_model and tokens(call.text) > 7000 else None
    report = install.research(sections=ONE, depth="deep")
    place = next(n for n, call in enumerate(turns(world)) if call.status == 400)
    again = turns(world)[place + 1]
    assert len(messages_of(again)) == 1 and "NOTE1" in again.text and "grid 1" in again.text
    assert len(world.of("tavily")) == 4 and all(text in written_from(world) for text in kept)
    assert [warning.id for warning in report.messages] == ["small_context"]


@pytest.mark.slow
def test_a_conversation_starts_again_without_a_source_that_is_refused_late(install, world):
    kept = numbered_turns(world)

    def moderated(call):
        is_risky = call.is_model and len(kept) >= 2 and kept[0] in call.text
        return error(400, "Content Exists Risk") if is_risky else None

    world.hook = moderated
    report = install.research(sections=ONE, depth="deep")
    again, last = [call for call in turns(world) if call.status == 200][3:]
    assert len(messages_of(again)) == 1 and "NOTE2" in again.text and goes_on_from(last, again)
    assert kept[0] not in written_from(world) and kept[1] in written_from(world)
    assert [warning.id for warning in report.messages] == ["source_refused"]


def test_it_stops_when_the_model_asks_for_nothing_more(install, world):
    script(world, lambda shown, _: {"keep": [1]} if shown else {"queries": ["grid"]})
    report = install.research(sections=ONE, depth="exhaustive")
    assert len(world.of("tavily")) == 1 and not report.gaps and not report.warnings


def test_reading_on_brings_what_follows_after_the_last_search(install, world):
    text = "# Mooring\n\nThe tariff is below.\n\n# Appendix\n\nIt comes to 4,417 crowns."
    answers = {1: {"queries": ["tariff"]}, 2: {"read": [1]}}
    script(world, lambda shown, turn: answers.get(turn, {"keep": list(shown)}))
    install.research("Tariff", ONE, install.documents({"a.md": text}))
    assert "4,417" not in turns(world)[1].text and "4,417" in written_from(world)


@pytest.mark.slow
@pytest.mark.parametrize("allowed", [True, False])
def test_reading_on_follows_a_link_to_a_site_that_is_allowed(install, world, allowed):
    [(target, _, _)] = world.results("storage cost", 1)
    hit = {"url": f"{world.sites[0]}/news", "title": "News", "content": "", "raw_content": None}
    script(world, lambda shown, _: {"read": [1]} if shown else {"queries": ["storage cost"]})
    text = f'Storage cost is the subject of <a href="{target}">a new study</a> by the regulator.'
    page = Reply(f"<html><body><article><p>{text}</p></article></body></html>")

    def hook(call):
        if call.kind == "tavily":
            return Reply({"results": [hit]})
        return page if call.text == "/news" else None

    world.hook = hook
    options = {"search_api": "tavily"}
    if not allowed:
        page.body = page.body.replace("127.0.0.1", "localhost")
        options["search_api_config"] = {"exclude_domains": ["localhost"]}
    report = install.research(sections=ONE, options=options, depth="standard")
    assert len(world.of("page")) == allowed and "localhost" not in str(report.warnings)


@pytest.mark.slow
def test_a_section_that_found_nothing_is_written_from_what_the_others_found(install, world):
    world.research = lambda call: {"queries": ["none" if '"Last"' in call.text else "tariff"]}
    world.hook = lambda call: Reply({"results": []}) if call.text == "none" else None
    report = install.research(sections=["Last", "First"])
    assert "tariff" in written_from(world)
    assert [warning.id for warning in report.messages] == ["section_without_own_sources"]


@pytest.mark.slow
def test_a_section_is_suggested_until_it_is_added(install, world):
    script(
        world, lambda shown, _: {"keep": [], "suggest": "Fires"} if shown else {"queries": ["a"]}
    )
    report = install.research(sections=ONE)
    assert report.suggested_sections == ["Fires"] and len(report.sections) == 1
    install.service.add_section(report.report_id, "Fires")
    assert install.finish(report.report_id).suggested_sections == []


def test_the_language_of_the_documents_is_told(install, world):
    text = "储能的成本在过去五年里下降了一半，主要原因是电芯价格走低。" * 3
    options = install.documents({"a.md": text})
    install.plan("The cost of storage", options=options)
    install.research("The cost of storage", ONE, options)
    assert all("documents are in Simplified Chinese" in c.text for c in world.calls[:2])


@pytest.mark.slow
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
        assert f"about {length}" in call.last and "For TRUSTEES" in call.text
    assert "shorter" not in str(report.warnings)


@pytest.mark.slow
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


@pytest.mark.slow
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
    assert [passage.id for passage in best_passages([passages], 1000)] == [0, 2]


def test_a_model_is_shown_two_passages_that_differ_by_a_not():
    words = "the controlling shareholder occupied funds of the company in the year under report"
    texts = [f"We find that {words}.", f"We do not find that {words}.", f"We find that {words}."]
    passages = [SavedPassage(n, f"u{n}", "", text) for n, text in enumerate(texts)]
    assert [passage.id for passage in best_passages([passages], 1000, copies_only=True)] == [0, 1]


@pytest.mark.slow
def test_resuming_after_nothing_was_found_asks_for_new_queries(install, world):
    world.hook = lambda call: Reply({"results": []}) if call.kind == "tavily" else None
    failed = install.research(sections=ONE)
    world.hook = lambda call: None
    script(world, lambda shown, _: {"keep": []} if shown else {"queries": ["afresh"]})
    install.service.generate_report(failed.report_id)
    assert install.finish(failed.report_id).status == "completed"
    assert world.of("tavily")[-1].text == "afresh"


@pytest.mark.slow
@pytest.mark.parametrize("in_files", [True, False])
def test_the_researcher_is_told_which_phrases_found_nothing(install, world, in_files):
    answers = {1: {"queries": ["tariff"]}, 2: {"find": ["zymurgy", "tariff", "quokka"]}}
    answers[3] = {"find": ["tariff"]}
    script(world, lambda shown, turn: answers.get(turn, {}))
    files = {"a.md": "The tariff comes to 4,417 crowns."}
    options = install.documents(files) if in_files else {"search_api": "tavily"}
    install.research("Tariff", ONE, options, "standard")
    told = [re.findall("No source at hand has these words.*: (.*)", c.last) for c in turns(world)]
    assert told == [[], [], ["zymurgy / quokka"], []]
