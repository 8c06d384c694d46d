"""One author weighs all the evidence first, and then writes every section in one conversation."""

from itertools import pairwise

import pytest
from harness import asked_twice, goes_on_from, is_editor, is_storyline, messages_of, run_until
from small_report import FACTS, passages_in, title_written
from world import Reply, error, tokens

from deep_research.core.findings import AuthorFindings
from deep_research.errors import DatabaseUnavailableError
from deep_research.store import ReportTransaction

pytestmark = pytest.mark.slow


def authors_turns(world):
    return [c for c in world.calls if is_storyline(c) or c.kind == "prose" or is_editor(c)]


def lengths_asked(world):
    """The number of words that the author was asked for, by the section's title."""
    found = {title_written(c): c.last.rpartition(" about ")[2] for c in world.of("prose")}
    return {title: int(text.split()[0]) for title, text in found.items()}


def shares(*lengths):
    return [{"section": place, "length": length} for place, length in enumerate(lengths, 1)]


def test_the_conversation_only_grows_and_shows_each_passage_once(install, world):
    report = install.research()
    first, *later = turns = authors_turns(world)
    assert is_storyline(first) and is_editor(later[-1])
    assert [title_written(call) for call in later[:-1]] == ["Cost", "Safety", "Summary"]
    assert all(goes_on_from(call, before) for before, call in pairwise(turns))
    assert not any(passages_in(call.last) for call in later[:-1])
    assert list(passages_in(first.last)) == list(range(1, len(passages_in(first.last)) + 1))
    assert report.citations.supported and not report.citations.unsupported


@pytest.mark.parametrize(
    ("lengths", "words", "expected"),
    [
        (shares(100, 200, 900), None, [100, 200, 900]),
        (shares(100, 200, 700), 2000, [200, 400, 1400]),
        (shares("100 words", 200), None, [100, 200, 300]),
        (shares(1, 0, None), None, [50, 300, 300]),
        (shares("1,200", 200, 300), None, [1200, 200, 300]),
        ([{"section": 9, "length": 80}, {"section": 0, "length": 80}, None], None, []),
        ([100, "200", 900], None, [100, 200, 900]),
        ("plenty", None, []),
    ],
)
def test_it_shares_out_the_length(small, world, lengths, words, expected):
    world.storyline = lambda call: {"lengths": lengths}
    small.make(words=words)
    findings = small.install.rows(small.id).runs[-1].findings_as(AuthorFindings)
    assert list(findings.lengths.values()) == expected
    assert lengths_asked(world)["Ferry"] == (expected[1] if expected else 300)


@pytest.mark.parametrize(("written", "asked"), [(200, 400), (250, 360), (50, 520), (900, 300)])
def test_a_section_makes_up_for_the_length_of_those_before_it(small, world, written, asked):
    world.storyline = lambda call: {"lengths": shares(100, 200, 400)}
    small.texts["Ferry"] = f"{'Very ' * (written - 1)}early [1]."
    small.make()
    assert lengths_asked(world)["Fee"] == asked


def test_what_it_wants_looked_up_is_shown_with_the_first_section(small, install, world):
    options = install.documents({"a.md": FACTS, "b.md": "Zennor levies 4,417 crowns."})
    world.research = lambda call: {"queries": ["ferry"], "keep": [1], "open": []}
    world.storyline = lambda call: {"look_up": ["Zennor", "quince"]}
    small.texts["Ferry"] = "Zennor levies 4,417 crowns [2]."
    report = small.make(options=options)
    assert passages_in(world.of("prose")[0].last) == {2: "Zennor levies 4,417 crowns."}
    assert "b.md" in report.content and not report.citations.unsupported


def put_off_to_read(call):
    return {"read": [1, 99], "storyline": ""} if "read" in call.fields else {"storyline": "Go."}


def long_source(install, world):
    parts = [f"## Harbour {n}\n\nIt levies {n + 100} crowns." for n in range(200)]
    world.research = lambda call: {"queries": ["ferry"], "keep": [1], "open": []}
    world.storyline = put_off_to_read
    return install.documents({"a.md": "\n\n".join([FACTS, *parts])})


def test_it_may_read_a_source_through_before_it_is_settled(small, install, world):
    small.texts["Ferry"] = "It levies 100 crowns [2]."
    report = small.make(options=long_source(install, world))
    first, second = filter(is_storyline, world.calls)
    assert goes_on_from(second, first) and goes_on_from(world.of("prose")[0], second)
    assert "299 crowns" not in first.text and "It levies 299 crowns." in second.last
    assert not passages_in(world.of("prose")[0].last)
    assert report.warnings == [] and not report.citations.unsupported


def test_the_reading_stops_where_its_room_ends(small, install, world, monkeypatch):
    monkeypatch.setattr("deep_research.runs.sources_read.TURNS_OF_READING", 0.25)
    small.make(options=long_source(install, world))
    _, second = filter(is_storyline, world.calls)
    assert "100 crowns" in second.last and "299 crowns" not in second.last


def test_no_reading_is_offered_that_the_budget_cannot_pay_for(small, install, world):
    small.make(options=long_source(install, world), token_budget=200_000)
    assert sum(map(is_storyline, world.calls)) == 1


@pytest.mark.parametrize(
    "reply", [Reply("Let me think."), Reply('{"storyline": " "}'), Reply('{"storyline": null}')]
)
def test_writing_goes_on_without_a_usable_one(small, world, reply):
    small.fault = lambda call: reply if is_storyline(call) else None
    report = small.make()
    assert report.citations.supported == 4
    assert [warning.id for warning in report.messages] == ["no_storyline"]
    first, second, _ = world.of("prose")
    assert len(messages_of(first)) == 1 and goes_on_from(second, first)


def test_one_that_comes_in_parts_is_used(small, world):
    world.storyline = lambda call: {"storyline": {"answer": "Go.", "points": ["Early", "Cheap"]}}
    assert small.make().warnings == [] and sum(map(is_storyline, world.calls)) == 1


def test_a_tight_budget_skips_it_before_it_skips_a_check(install, world):
    report = install.research(token_budget=9000)
    assert not any(map(is_storyline, world.calls))
    assert report.citations.supported and not report.citations.unchecked
    assert report.usage.tokens <= 9000


def test_a_budget_that_pays_for_one_is_kept(install, world):
    report = install.research(token_budget=60_000)
    assert sum(map(is_storyline, world.calls)) == 1 and report.usage.tokens <= 60_000
    assert report.citations.supported and not report.citations.unchecked


def test_in_a_small_context_a_section_gets_the_storyline_and_its_own_evidence(install, world):
    too_long = error(400, "This model's maximum context length is 4096 tokens.")
    world.hook = lambda call: too_long if call.is_model and tokens(call.text) > 3500 else None
    world.storyline = lambda call: {"storyline": "Batteries WIN [3]."}
    report = install.research()
    written = [call for call in world.of("prose") if call.status == 200]
    assert len(written) == 3 and report.citations.supported and not report.citations.unsupported
    short = [call for call in written if len(messages_of(call)) == 1]
    # The storyline's citation would point at another passage here.
    assert short and all("Batteries WIN." in c.last and passages_in(c.last) for c in short)


def test_parallel_sections_branch_from_it_and_the_summary_sees_them_all(install, world):
    install.env["DEEP_RESEARCH_PARALLEL_SECTIONS"] = "2"
    report_id = install.start()
    run_until(install, report_id, "storyline")
    safety = next(s for s in install.rows(report_id).steps if s.id.endswith("/write/3"))

    def write_the_other_meanwhile(call):
        if call.kind == "prose" and title_written(call) == "Cost":
            install.queue.runner.run(safety.id)

    world.hook = write_the_other_meanwhile
    assert install.finish(report_id).citations.unsupported == 0
    storyline, cost, safety, summary, _ = authors_turns(world)
    assert goes_on_from(cost, storyline) and goes_on_from(safety, storyline)
    assert goes_on_from(summary, safety) and cost.reply[:40] in summary.last


def test_a_failure_after_each_turn_asks_nothing_twice(install, world, monkeypatch):
    save, failed = ReportTransaction.save_conversation, []

    def fail_the_first_time(transaction, run_id, conversation):
        if conversation not in failed:
            failed.append(conversation)
            raise DatabaseUnavailableError("It is restarting.")
        save(transaction, run_id, conversation)

    monkeypatch.setattr(ReportTransaction, "save_conversation", fail_the_first_time)
    assert install.research().status == "completed"
    assert (len(failed), asked_twice(world)) == (5, [])


def test_a_report_that_stopped_goes_on_with_the_same_conversation(small, world):
    def no_balance(call):
        is_last = call.kind == "prose" and title_written(call) == "Summary"
        return error(402, "Insufficient Balance") if is_last else None

    small.fault = no_balance
    assert small.make().status == "failed"
    small.fault = lambda call: None
    small.service.generate_report(small.id)
    assert small.finish().status == "completed"
    turns = [call for call in authors_turns(world) if call.status == 200]
    assert len(turns) == 5 and all(goes_on_from(new, old) for old, new in pairwise(turns))


def test_a_source_that_is_refused_midway_is_left_out_from_then_on(install, world):
    def moderated(call):
        storylines = list(filter(is_storyline, world.calls))
        is_strict = call.is_model and len(world.of("prose")) > 1
        risky = is_strict and passages_in(storylines[0].text)[1] in call.text
        return error(400, "Content Exists Risk") if risky and "claims" not in call.fields else None

    world.hook = moderated
    world.storyline = lambda call: {"storyline": "Batteries WIN."}
    report = install.research()
    assert report.status == "completed" and not report.citations.unsupported
    assert [warning.id for warning in report.messages] == ["source_refused"]
    answered = [call for call in authors_turns(world) if call.status == 200]
    safety, summary = [call for call in answered if "the single word OK" not in call.last][2:4]
    assert "Batteries WIN." in safety.last and goes_on_from(summary, safety)
