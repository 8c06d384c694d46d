"""The report is drafted, and then the author twice finds fault and writes a better one."""

from types import SimpleNamespace

import pytest
from harness import asked_twice, goes_on_from, is_editor, is_storyline, messages_of, run_until
from hypothesis import given, settings
from hypothesis import strategies as st
from small_report import BERTHS, FACTS, FEE, FERRY, OUTLINE, passages_in, title_written
from world import Reply, error

from deep_research.errors import DatabaseUnavailableError
from deep_research.research.writing.draft_splitting import split_by_titles
from deep_research.store import ReportTransaction

TAVILY = {"search_api": "tavily"}
WHOLE = f"## Summary\n\n{BERTHS}\n\n## Ferry\n\n{FERRY}\n\n## Fee\n\n{FEE}\n"


def is_whole(call):
    return call.kind == "prose" and "## Summary\n## Ferry\n## Fee" in call.last


def draft_in(call):
    return call.last.partition("<draft>")[2].partition("</draft>")[0]


def written_alone(world):
    return [title_written(call) for call in world.of("prose") if not is_whole(call)]


@pytest.fixture
def drafted(small, world):
    """A report whose model gives a draft when it is asked, and then `whole` as the report."""

    draft = {"notes": "It is REVIEWED.", "draft": "Take the DRAFTED one."}
    draft |= {"storyline": "Take it.", "look_up": ["Zennor"]}
    world.storyline = lambda call: draft
    small.whole = Reply(f"<review>\n## Fee\nIt lacks the REVIEWED fee [1].\n</review>\n{WHOLE}")
    small.fault = lambda call: small.whole if is_whole(call) else None
    return small


@pytest.mark.slow
def test_the_author_improves_on_a_draft_and_writes_all_the_sections_at_once(
    drafted, install, world
):
    options = install.documents({"a.md": FACTS, "b.md": "Zennor levies 4,417 crowns."})
    world.research = lambda call: {"queries": ["ferry"], "keep": [1], "open": []}
    drafted.whole.body += "\nZennor levies 4,417 crowns [2]. It has 99 cranes [1]."
    report = drafted.make(options=options, depth="standard")
    first, second, third, editor = [
        c for c in world.calls if is_storyline(c) or c.kind == "prose" or is_editor(c)
    ]
    # It is shown the draft as someone else's, beside passages with the same numbers.
    assert len(messages_of(second)) == 1 and "Take the DRAFTED one." in second.last
    assert passages_in(first.last).items() < passages_in(second.last).items()
    # The third draft is made from the second alone, after the same evidence, which a cache serves.
    assert len(messages_of(third)) == 1 and FERRY in draft_in(third)
    assert "DRAFTED" not in third.last and "REVIEWED" not in third.last
    assert third.last.partition("<draft>")[0] == second.last.partition("<draft>")[0]
    assert ["referee" in call.last for call in (first, second, third)] == [False, False, True]
    assert goes_on_from(editor, third)
    assert [drafted.text(1), drafted.text(2)] == [BERTHS, FERRY]
    assert drafted.text(3).startswith(f"{FEE}\n\nZennor levies 4,417 crowns [2].")
    assert (report.citations.supported, report.citations.unsupported) == (4, 1)
    assert "DRAFTED" not in report.content and "REVIEWED" not in report.content


@pytest.mark.slow
@pytest.mark.parametrize(
    ("whole", "alone"),
    [
        (Reply(WHOLE.replace(FERRY, "")), ["Ferry"]),
        (Reply(WHOLE.replace("## Fee", "## Prices")), ["Ferry", "Fee"]),
        (Reply(WHOLE + "It is", finish_reason="length"), ["Fee"]),
        (Reply("I cannot help with that."), ["Ferry", "Fee", "Summary"]),
        (
            error(400, "This model's maximum context length is 4096 tokens."),
            ["Ferry", "Fee", "Summary"],
        ),
    ],
    ids=["empty section", "other title", "cut off", "refusal", "too long"],
)
def test_a_section_that_the_reply_lacks_gets_a_turn_of_its_own(drafted, world, whole, alone):
    drafted.whole = whole
    report = drafted.make(depth="standard")
    assert written_alone(world) == alone
    assert report.status == "completed" and not report.citations.unsupported


@pytest.mark.slow
@pytest.mark.parametrize(
    ("third", "ferry"),
    [
        (Reply(WHOLE.replace(FERRY, FEE)), FEE),
        (Reply(WHOLE.replace(FERRY, "")), FERRY),
        (Reply(WHOLE.replace(FERRY, "Same.")), FERRY),
        (Reply(WHOLE.replace(FERRY, FEE) + "It is", finish_reason="length"), FERRY),
        (Reply("I cannot help with that."), FERRY),
        (error(400, "This model's maximum context length is 4096 tokens."), FERRY),
    ],
    ids=["whole", "empty section", "stub", "cut off", "refusal", "too long"],
)
def test_only_a_whole_third_draft_replaces_the_second(drafted, world, third, ferry):
    answer = drafted.fault
    drafted.fault = lambda call: (
        third if is_whole(call) and FERRY in draft_in(call) else answer(call)
    )
    assert drafted.make(depth="standard").status == "completed"
    assert drafted.text(2) == ferry and written_alone(world) == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("wishes", "per_fact", "length"),
    [
        ({"words": 1300}, "60 words", "1300 words"),
        ({"words": 2080, "language": "zh"}, "100 characters", "2290 characters"),
    ],
)
def test_every_draft_is_held_to_as_many_facts_as_its_length_has_room_for(
    drafted, world, wishes, per_fact, length
):
    lengths = [{"section": number, "length": 100} for number in (1, 2, 3)]
    world.storyline = lambda call: {"draft": "Take it.", "storyline": "Go.", "lengths": lengths}
    drafted.make(depth="standard", **wishes)
    first, *later = [call for call in world.calls if is_storyline(call) or is_whole(call)]
    assert f"one for every {per_fact} of the report" in first.last
    assert ["the 20 facts" in call.last for call in later] == [True, True]
    assert [f"close to {length}" in call.last for call in later] == [True, True]


@pytest.mark.slow
def test_a_report_too_long_for_one_reply_is_written_section_by_section(drafted, world):
    drafted.make(depth="standard", words=9000)
    assert not any(is_whole(call) or "draft" in call.fields for call in world.calls)
    assert written_alone(world) == ["Ferry", "Fee", "Summary"]


@pytest.mark.slow
def test_a_review_that_is_never_closed_stays_out_of_the_report(drafted, world):
    drafted.whole = Reply(f"<review>\nIt lacks the REVIEWED fee [1].\n\n{WHOLE}")
    assert "REVIEWED" not in drafted.make(depth="standard").content and written_alone(world) == []


@pytest.mark.slow
def test_a_draft_that_is_cut_off_is_reviewed_as_far_as_it_goes(drafted, world):
    cut = Reply('{"draft": "## Summary\\n\\nTake the DRAFTED', finish_reason="length")
    answer = drafted.fault
    drafted.fault = lambda call: cut if is_storyline(call) else answer(call)
    assert drafted.make(depth="standard").warnings == []
    assert ["Take the DRAFTED" in call.last for call in world.of("prose")] == [True, False]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "limits"), [({}, [12_000] * 3), ({"max_tokens": 3500}, [3500] * 3)]
)
def test_only_a_limit_that_the_user_did_not_set_grows_for_a_draft(drafted, world, options, limits):
    drafted.make(depth="standard", options=TAVILY | options)
    turns = [call for call in world.calls if is_storyline(call) or is_whole(call)]
    assert [call.body["max_tokens"] for call in turns] == limits


@pytest.mark.slow
@pytest.mark.parametrize(
    "wishes",
    [
        {},
        {"depth": "standard", "token_budget": 60_000},
        {"depth": "standard", "options": TAVILY | {"max_tokens": 1500}},
    ],
)
def test_a_quick_report_or_a_tight_limit_has_no_draft(drafted, world, wishes):
    drafted.make(**wishes)
    [storyline] = filter(is_storyline, world.calls)
    assert "draft" not in storyline.fields and written_alone(world) == ["Ferry", "Fee", "Summary"]


@pytest.mark.slow
def test_parallel_sections_have_no_draft(drafted, install, world):
    install.env["DEEP_RESEARCH_PARALLEL_SECTIONS"] = "2"
    drafted.make(depth="standard")
    assert sorted(written_alone(world)) == ["Fee", "Ferry", "Summary"]


@pytest.mark.slow
def test_the_storyline_is_shown_before_the_second_draft_is_asked_for(drafted, install, world):
    report_id = install.start("The harbour", OUTLINE, depth="standard")
    run_until(install, report_id, "storyline")
    assert install.service.activity(report_id).storyline == "Take it." and not world.of("prose")


@pytest.mark.slow
def test_a_failure_after_the_drafts_asks_nothing_twice(drafted, world, monkeypatch):
    save = ReportTransaction.save_conversation

    def fail_once(transaction, run_id, conversation):
        monkeypatch.setattr(ReportTransaction, "save_conversation", save)
        raise DatabaseUnavailableError("It is restarting.")

    monkeypatch.setattr(ReportTransaction, "save_conversation", fail_once)
    assert drafted.make(depth="standard").status == "completed"
    assert asked_twice(world) == [] and written_alone(world) == []


@pytest.mark.slow
def test_a_fence_a_reference_list_and_a_farewell_stay_out_of_the_report(drafted, world):
    listed = f"{WHOLE}\n---\n\n## References\n\n[1] Harbour. {world.sites[0]}/page/harbour\n"
    drafted.whole = Reply(f"<review>A.</review>\nHere.\n```markdown\n{listed}```\nIt beats theirs.")
    assert drafted.make(depth="standard").warnings == [] and written_alone(world) == []
    assert [drafted.text(n) for n in (1, 2, 3)] == [BERTHS, FERRY, FEE]


@pytest.mark.slow
def test_a_section_that_is_declined_gets_a_turn_of_its_own(drafted, world):
    drafted.whole = Reply(WHOLE.replace(FERRY, "I cannot discuss that."))
    answer, verdict = drafted.fault, Reply('{"reply": "refusal"}')
    drafted.fault = lambda call: (
        verdict if "reply" in call.fields and "cannot discuss" in call.last else answer(call)
    )
    assert drafted.make(depth="standard").warnings == []
    assert drafted.text(2) == FERRY and written_alone(world) == ["Ferry"]


@pytest.mark.slow
@pytest.mark.parametrize("columns", [["Sales"], ["Takings", "Sales"]], ids=["right", "mended"])
def test_a_query_beside_the_draft_has_its_result_shown_for_the_report(
    drafted, install, world, columns
):
    rows = "".join(f"Ferry {n},{1000 + n}\n" for n in range(400))
    options = install.documents({"a.md": FACTS, "ferry.csv": f"Ferry,Sales\n{rows}"})
    world.research = lambda call: {"queries": ["ferry"], "keep": [1, 2], "open": []}
    queries = iter(f'SELECT SUM("{column}") AS total FROM t1' for column in columns)
    world.sql = lambda call: [next(queries)] if is_storyline(call) else []
    drafted.make(options=options, depth="standard")
    whole, last = filter(is_whole, world.calls)
    assert "479800" in whole.last and "DRAFTED" in whole.last and len(messages_of(whole)) == 1
    assert "479800" in last.last
    assert sum("draft" in call.fields for call in world.calls) == 1


@pytest.mark.slow
@pytest.mark.parametrize("turn", [is_storyline, is_whole])
def test_a_source_that_moderation_refuses_at_either_turn_is_dropped(drafted, install, world, turn):
    options = install.documents({"a.md": FACTS, "b.md": "The ferry is FORBIDDEN."})
    world.research = lambda call: {"queries": ["ferry"], "keep": [1, 2], "open": []}
    answer = drafted.fault

    def moderate(call):
        has_begun = turn(call) or any(map(turn, world.calls))
        if has_begun and "FORBIDDEN" in call.text:
            return error(400, "Content Exists Risk")
        return Reply("OK") if call.is_model and call.body["max_tokens"] == 16 else answer(call)

    drafted.fault = moderate
    report = drafted.make(options=options, depth="standard")
    assert report.status == "completed" and not report.citations.unsupported
    assert ["b.md" in warning for warning in report.warnings] == [True]


@pytest.mark.slow
def test_a_report_that_is_cancelled_after_its_drafts_resumes_from_them(drafted, install, world):
    drafted.id = install.start("The harbour", OUTLINE, depth="standard", token_budget=400_000)
    run_until(install, drafted.id, "storyline")
    install.service.cancel_report(drafted.id)
    install.service.generate_report(drafted.id)
    assert drafted.finish().warnings == [] and drafted.text(2) == FERRY
    assert asked_twice(world) == [] and written_alone(world) == []


@pytest.mark.slow
def test_the_draft_and_review_reach_no_search_export_or_rewriting(drafted, install, world):
    options = install.documents({"a.md": FACTS}, search_api="local,tavily")
    report = drafted.make(options=options, depth="standard")
    assert any(map(is_whole, world.calls)) and world.of("tavily")
    seen = [call.text for call in world.calls if not call.is_model]
    for format in ("html", "json"):
        seen.append(install.service.export_report(report.report_id, format).read_text("utf-8"))
    earlier = len(world.calls)
    world.hook, world.storyline = lambda call: None, lambda call: {}
    talk = install.service.rewrite_report(report.report_id, "Make it a talk.")
    assert install.finish(talk.report_id).status == "completed"
    assert not any("draft" in call.fields for call in world.calls[earlier:])
    seen += [call.text for call in world.calls[earlier:]]
    assert [text for text in seen if "DRAFTED" in text or "REVIEWED" in text] == []


@pytest.mark.slow
def test_a_chinese_report_with_numbered_titles_is_split(drafted, world):
    ferry, fee = "这里的渡轮每天都在黎明时分起航[1]。", "这个港口的停泊费用是300克朗[1]。"
    whole = Reply(f"<review>缺少费用[1]。</review>\n### 一、渡轮班次\n{ferry}\n### 二、费用\n{fee}")
    drafted.fault = lambda call: whole if call.kind == "prose" else None
    report = drafted.make([{"title": "渡轮"}, {"title": "费用"}], depth="standard", language="zh")
    assert [drafted.text(1), drafted.text(2)] == [ferry, fee]
    assert report.warnings == [] and len(world.of("prose")) == 2


def sections(*titles):
    return [SimpleNamespace(id=place, title=title) for place, title in enumerate(titles, 1)]


@pytest.mark.parametrize(
    ("reply", "texts"),
    [
        ("# Harbours\n\nTo: CTO\n\n## 1. Cost\nA.\n## 二、**风险**\nB.", ["A.", "B."]),
        (
            "</review>It is dear [1].\n\n## cost\r\nA.\r\n\r\n风险\r\n---\r\nB.",
            ["It is dear [1].\n\nA.", "B."],
        ),
        ("## Cost\n```sh\n## 风险\n```\n## 风险\nB.", ["```sh\n## 风险\n```", "B."]),
        ("## Cost\n### 风险\nA.\n## Extra\nC.\n## 风险\nB.", ["### 风险\nA.\n## Extra\nC.", "B."]),
        ("## 风险\nB.\n## Cost\nA.", []),
        ("### Cost\nA.\n#### More\nC.\n### 风险\nB.", ["A.\n#### More\nC.", "B."]),
        ("**Cost**\nA.\n\n**二、风险：**\n\nB.", ["A.", "B."]),
        ("## 1. Cost: it is dear\nA.\n## 风险与对策\nB.", ["A.", "B."]),
        ("# The harbour's cost\nTo: CTO\n## Cost\nA.\n## 风险\nB.", ["A.", "B."]),
        ("## Cost\nA.\n## 汇率风险\nC.\n## 风险\nB.", ["A.\n## 汇率风险\nC.", "B."]),
        ("```md\n## Cost\n```sh\nls\n```\n## 风险\nB.\n```\nDone.", ["```sh\nls\n```", "B."]),
    ],
)
def test_a_reply_is_split_at_the_titles(reply, texts):
    assert list(split_by_titles(reply, sections("Cost", "风险"), cut=False).values()) == texts


@pytest.mark.parametrize(
    "reply",
    [
        "**Review**\n\nIt lacks a fee [1].\n\n{}",
        "<review>\n### Missing\nIt lacks a fee [1].\n\n{}",
        "<review>\n## Cost\nIt lacks a fee [1].\n## Risk\nIt is vague.\n\n{}",
        "<review>It lacks a fee [1].</review>\n<review>And a date [2].</review>\n{}",
        "{}\n<review>It lacked a fee [1].</review>",
    ],
)
def test_no_form_of_review_is_taken_for_the_report(reply):
    reply = reply.format("## Cost\nA.\n## Risk\nB.")
    assert split_by_titles(reply, sections("Cost", "Risk"), cut=False) == {1: "A.", 2: "B."}


def test_a_reply_that_is_cut_off_in_its_review_gives_no_section():
    reply = "<review>\n## Cost\nIt lacks a fee [1].\n## Risk\nIt"
    assert split_by_titles(reply, sections("Cost", "Risk"), cut=True) == {}


@pytest.mark.parametrize(
    ("titles", "headings"),
    [
        (["Notes", "Cost", "Notes"], ["Notes", "Cost", "Notes"]),
        (["Market risk", "Risk", "Credit risk"], ["1. Market risk", "2. Risk", "3. Credit risk"]),
        (["Cost: what it takes", "Phase 1", "Phase 2"], ["Cost", "2. Phase 1", "3. Phase 2"]),
    ],
)
def test_titles_that_are_alike_each_get_their_own_text(titles, headings):
    reply = "".join(f"## {heading}\nText {n}.\n" for n, heading in enumerate(headings, 1))
    texts = split_by_titles(reply, sections(*titles), cut=False)
    assert texts == {n: f"Text {n}." for n in (1, 2, 3)}


LINES = ["## Cost", "## Risk", "# Other", "```", "", "---", "Risk", "> ## Cost", "\r", "\x0c"]


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*LINES, None]), max_size=12))
def test_a_reply_that_gives_every_section_keeps_each_finding_once(lines):
    lines = [f"Fact{n}x holds [1].\n" if line is None else line for n, line in enumerate(lines)]
    texts = split_by_titles("\n".join(["</review>", *lines]), sections("Cost", "Risk"), cut=False)
    counts = ["".join(texts.values()).count(line.strip()) for line in lines if "Fact" in line]
    assert set(counts) <= ({1} if len(texts) == 2 and "```" not in lines else {0, 1})
