"""What a model writes is checked against the passages before it is published."""

import re
import shutil

import pytest
from small_report import title_written
from world import CLAIM, Reply, error

from deep_research.errors import DatabaseUnavailableError, TransientError
from deep_research.research.context import Context

FACTS = (
    "Battery pack prices fell by 12 percent in 2024. "
    "The regulator said that “storage has changed the evening peak” in its review. "
    "Investment in grid storage reached $1.2 billion."
)
FELL = "Battery pack prices fell by 12 percent in 2024 [1]."
CHINESE = "电网储能投资达到12亿美元[1]。"


@pytest.fixture
def written(install, world):
    """The report, given one page of facts and what the model says to each kind of prompt."""
    page = {
        "url": "https://facts.test/a",
        "title": "Storage",
        "content": FACTS,
        "raw_content": FACTS,
    }

    def written(text, verdict="supported", repair="", summary=None, **arguments):
        def hook(call):
            if call.kind == "tavily":
                return Reply({"results": [page]})
            if call.kind == "prose":
                return Reply(summary if summary and title_written(call) == "Summary" else text)
            return verdict if isinstance(verdict, Reply) and CLAIM.search(call.text) else None

        world.hook, world.repair = hook, lambda claim: repair
        world.judge = verdict if callable(verdict) else lambda claim: {"verdict": verdict}
        arguments.setdefault("sections", ["Costs", {"title": "Summary", "research": False}])
        arguments["sections"] = arguments["sections"][: None if summary else 1]
        report = install.research(**arguments)
        assert report.status == "completed", report.error
        return report

    return written


def asked(world, field):
    return [
        call for call in world.of("json") if "<claim " in call.text and f'"{field}"' in call.text
    ]


def counts(report):
    return report.citations.supported, report.citations.unsupported, report.citations.unchecked


@pytest.mark.slow
def test_every_sentence_goes_to_the_checker_even_if_copied_or_uncited(written, world):
    report = written(f"{FELL} Much remains unknown.\n\n- There are 40 plants.", "unsupported")
    [call] = asked(world, "verdict")
    assert len(CLAIM.findall(call.text)) == report.content.count(". [unverified]") == 3
    assert counts(report) == (0, 3, 0)


def test_reasoning_stands_but_brings_no_figure_of_its_own(written):
    def judge(claim):
        return {"verdict": "supported" if "[1]" in claim else "analysis"}

    report = written(f"{FELL} A fall of 12 percent favours waiting. Rivals cut 31 percent.", judge)
    assert "favours waiting. Rivals cut 31 percent. [unverified]" in report.content
    assert counts(report) == (1, 1, 0) and report.citations.analysis == 1


@pytest.mark.slow
def test_the_topic_is_a_source_for_its_own_figures(written):
    text = "Your 40 MWh battery gains from the fall of 12 percent [1]."
    assert counts(written(text, topic="Is our 40 MWh battery worth it?")) == (1, 0, 0)
    assert counts(written(text, topic="Is our battery worth it?")) == (0, 1, 0)


def test_a_calculation_is_published_with_its_working(written, install, world):
    answer = {"verdict": "supported", "formula": "100% - 12%"}
    report = written("Prices are 88 percent of what they were [1].", lambda claim: answer)
    [claim] = install.service.get_claims(report.report_id, "calculated")
    assert claim.working == ["100% - 12% = 0.88"] and counts(report) == (1, 0, 0)
    assert 'missing="88 percent"' in asked(world, "verdict")[0].text


def test_a_wrong_result_is_not_corrected_by_code_but_told_to_the_repair(written, world):
    answer = {"verdict": "supported", "formula": "100% - 12%"}
    report = written("Prices are 78 percent of what they were [1].", lambda claim: answer)
    assert "78 percent of what they were [1]. [unverified]" in report.content
    assert "= 0.88" in asked(world, "sentence")[0].text


def test_a_failed_claim_keeps_the_checker_s_reason(written, install):
    answer = {"verdict": "unsupported", "why": "Cells, not packs.", "conflict": "A says 9%."}
    report = written(FELL, lambda claim: answer)
    [claim] = install.service.get_claims(report.report_id, "unsupported")
    assert (claim.reason, claim.conflict) == (answer["why"], answer["conflict"])


@pytest.mark.slow
@pytest.mark.parametrize(
    "false",
    [
        "Battery pack prices fell by 21 percent in 2024 [1].",
        "The regulator said that “storage has changed the price of bread” in its review [1].",
        "Battery pack prices fell in 2024 [77].",
    ],
)
def test_a_false_sentence_is_marked_whatever_the_model_says(written, world, false):
    report = written(false, verdict="supported", repair=false.replace("The", "That"))
    assert counts(report) == (0, 1, 0) and "[unverified]" in report.content
    assert "[77]" not in report.content and len(asked(world, "sentence")) == 1


@pytest.mark.slow
def test_a_repair_that_passes_replaces_the_sentence(written, world):
    report = written(FELL.replace("12", "21"), repair=FELL)
    assert FELL in report.content and "21" not in report.content and counts(report) == (1, 0, 0)
    assert "21" in re.search(r'problem="([^"]*)"', asked(world, "sentence")[0].text)[1]


@pytest.mark.slow
@pytest.mark.parametrize("removed", [False, True])
def test_a_repair_is_shown_what_the_checker_would_look_up(install, world, tmp_path, removed):
    (folder := tmp_path / "papers").mkdir()
    (folder / "costs.md").write_text("Storage costs fell.", "utf-8")
    (folder / "other.md").write_text("Zennor levies 4,417 crowns.", "utf-8")

    def hook(call):
        if '"queries"' in call.text:
            return Reply('{"queries": ["storage"]}')
        if call.kind == "prose":
            return Reply("Zennor levies 4,417 crowns [1].")
        if removed and CLAIM.search(call.text):
            shutil.rmtree(folder, ignore_errors=True)
        return None

    def judge(claim):
        return {"verdict": "supported" if "[2]" in claim else "unsupported", "find": "Zennor"}

    world.hook, world.judge = hook, judge
    world.repair = lambda claim: "Zennor levies 4,417 crowns [1][2]." * (not removed)
    options = {"search_api": "local", "search_api_config": {"paths": [str(folder)]}}
    report = install.research("Storage", ["Costs"], options)
    assert counts(report) == ((0, 1, 0) if removed else (1, 0, 0))
    assert ("other.md" in report.content) != removed
    assert any("papers" in warning for warning in report.warnings) == removed


def test_a_repair_without_a_citation_is_refused(written):
    report = written(FELL.replace("12", "21"), repair="Prices fell a great deal.")
    assert "21 percent in 2024 [1]. [unverified]" in report.content


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "repair"),
    [
        (
            "| What | Value |\n|---|---|\n| Investment [1] | $3.4 billion |",
            "| Investment [1] | — |",
        ),
        ("Your 40 MWh battery costs 21 percent less [1].", "Batteries cost 12 percent less [1]."),
    ],
)
def test_a_repair_blanks_no_cell_and_drops_no_figure_of_the_user_s(written, text, repair):
    report = written(text, repair=repair, topic="Is our 40 MWh battery worth it?")
    assert counts(report) == (0, 1, 0)


@pytest.mark.slow
@pytest.mark.parametrize(("verdict", "is_repaired"), [("supported", False), ("unsupported", True)])
def test_a_sentence_that_only_code_rejects_is_never_made_vaguer(written, verdict, is_repaired):
    def judge(claim):
        return {"verdict": verdict if "88" in claim else "supported"}

    text = "Prices are 88 percent of what they were [1]."
    report = written(text, judge, repair="Prices are lower than they were [1].")
    assert (f"{text} [unverified]" in report.content) != is_repaired
    assert ("lower" in report.content) == is_repaired


def test_a_repair_is_checked_in_turn(written, world):
    report = written(FELL.replace("fell", "rose"), "unsupported", repair=FELL)
    assert "rose" in report.content and len(asked(world, "verdict")) == 2


@pytest.mark.slow
def test_table_rows_are_checked(written):
    table = "| What | Value |\n|---|---|\n| Investment in grid storage | ${} billion [1] |\n"
    assert counts(written(table.format("1.2"))) == (1, 0, 0)
    assert re.search(r"\$3.4 billion \[1\] \[unverified\] \|", written(table.format("3.4")).content)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("verdict", "expected"), [("supported", (2, 0, 0)), ("unsupported", (0, 2, 0))]
)
def test_chinese_claims_on_english_pages_go_to_the_model_in_one_call(
    written, world, verdict, expected
):
    report = written(f"{CHINESE}2024年电池包价格下降了12%[1]。", verdict, topic="储能的成本")
    assert counts(report) == expected and len(asked(world, "verdict")) == 1
    assert report.content.count("。[未核实]") == expected[1]
    assert "简体中文" in world.of("prose")[0].text


@pytest.mark.slow
@pytest.mark.parametrize("fault", [error(429, "Slow down"), Reply("I agree with all of them.")])
def test_a_check_that_cannot_be_made_leaves_the_claim_unchecked(written, world, fault):
    report = written(CHINESE, verdict=fault, topic="储能的成本")
    assert counts(report) == (0, 0, 1) and "12亿美元[1]。[未经核对]" in report.content
    assert "unchecked" in report.warnings[0] and len(world.of("prose")) == 1


def test_a_summary_keeps_citations_and_is_checked_too(written, world):
    report = written(
        f"{FELL} Sales rose by 99 percent [1].", summary=f"{FELL} It cost $9 billion [1]."
    )
    summary = report.content.split("## Summary")[1]
    assert FELL in summary and "$9 billion [1]. [unverified]" in summary
    # The author is told which of its sentences failed, so that it does not build on them.
    told = world.of("prose")[1].last
    assert "99 percent" in told and "12 percent" not in told


@pytest.mark.slow
def test_sections_that_find_the_same_page_share_a_reference(install, world):
    page = {
        "url": "https://facts.test/a",
        "title": "Storage",
        "content": FACTS,
        "raw_content": FACTS,
    }
    texts = [FELL, f"{FELL} Investment in grid storage reached $1.2 billion [1]."]
    world.hook = lambda call: (
        Reply({"results": [page]})
        if call.kind == "tavily"
        else Reply(texts.pop(0))
        if call.kind == "prose"
        else None
    )
    content = install.research(sections=["Prices", "Investment"]).content
    assert content.count("facts.test/a") == 1 and content.count("[1]") == 3


def test_evidence_is_shown_by_citation_and_by_query(written, install):
    report_id = written(FELL).report_id
    for arguments in ({"citation": 1}, {"query": "evening peak"}, {}):
        [passage] = install.service.get_evidence(report_id, **arguments)
        assert (passage.url, passage.text, passage.citation) == ("https://facts.test/a", FACTS, 1)
    assert install.service.get_evidence(report_id, query="yeast") == []
    with pytest.raises(Exception, match="from 1 to 1"):
        install.service.get_evidence(report_id, citation=2)


def test_a_row_is_shown_to_the_checker_under_its_header(written, world):
    written("| What | Value in 2031 |\n|---|---|\n| Investment | $1.2 billion [1] |\n")
    assert 'columns="What | Value in 2031"' in asked(world, "verdict")[0].text


@pytest.mark.slow
@pytest.mark.parametrize(
    ("verdict", "expected"),
    [("Supported.", (1, 0, 0)), ("UNSUPPORTED", (0, 1, 0)), ("partly supported", (0, 0, 1))],
)
def test_a_verdict_is_read_in_any_case_but_never_guessed(written, verdict, expected):
    assert counts(written(CHINESE, verdict, topic="储能的成本")) == expected


def test_a_check_answered_in_another_shape_is_asked_again(written, world):
    reply = Reply('{"claims": [{"claim": "first", "ok": true}]}')
    report = written(CHINESE, reply, topic="储能的成本")
    assert len(asked(world, "verdict")) == 3 and "unchecked" in report.warnings[0]


def test_a_title_in_another_language_excuses_no_misquotation(install, world):
    text = "监管部门表示：“储能已经改变了晚高峰的电力供应格局”。"
    page = {"url": "https://facts.test/a", "title": "Annual review", "raw_content": text}
    replies = {
        "tavily": Reply({"results": [page | {"content": text}]}),
        "prose": Reply("监管部门表示：“储能已经改变了全国各地的粮食价格走势”[1]。"),
    }
    world.hook = lambda call: replies.get(call.kind)
    assert counts(install.research("储能的成本", ["储能"])) == (0, 1, 0)


def test_a_busy_database_is_no_reason_to_give_up_a_check():
    context = Context(None, None, failures=5)
    assert context.gives_up_on(TransientError("Busy"))
    assert not context.gives_up_on(DatabaseUnavailableError("Locked"))


@pytest.mark.parametrize(
    "repair",
    [
        "Prices fell by 12 percent [1], so budget for 30 percent.",
        "Prices fell [1]. Budget for 12 to 30 percent.",
    ],
)
def test_a_repair_may_take_the_authors_own_figure_from_under_a_citation(written, repair):
    text = "Prices fell by 12 percent, so budget for 30 percent [1]."
    report = written(text, lambda claim: {"verdict": "supported", "proposed": ["30"]}, repair)
    assert counts(report) == (1, 0, 0) and repair in report.content
