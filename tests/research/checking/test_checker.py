"""What the checker is shown, and what code makes of its answers."""

import json

import pytest
from harness import Journal
from world import CLAIM, PASSAGE

from deep_research.core.records import Report, SavedPassage, Usage
from deep_research.prose import SectionReply, StoredText
from deep_research.providers.interfaces import Reply
from deep_research.research.checking.checker import Checker
from deep_research.research.checking.claim_batches import PER_CALL
from deep_research.research.context import Context
from deep_research.research.model_calls import ModelCaller

TEXTS = [
    "The plant opened in 2021. It makes pumps. The boss said “we will build a second one soon”.",
    "Sales, in millions.\n| Item | 2024 |\n|---|---|\n| Pumps | 125 |\n| Valves | 30 |",
    "工厂用了一年半建成。",
    "The plant opened in 2022, and not before.",
    "单位：元\n| 项目 | 2019年 |\n| 营业收入 | 1,163,204,511.20 |\n"
    "| 成本 | 893,900,000.00 |\n毛利率为23.15%。",
]
PASSAGES = {n: SavedPassage(n, f"https://{n}.test", "", text) for n, text in enumerate(TEXTS, 1)}


class Model:
    """Gives one answer to the first `most` claims of each call."""

    name = "scripted/model"

    def __init__(self, most=None, **answer):
        self.most, self.answer, self.prompts = most, {"verdict": "supported"} | answer, []

    def complete(self, prompt, **_):
        self.prompts.append(prompt)
        claims = [{"id": n} | self.answer for n, _ in CLAIM.findall(prompt)]
        return Reply(json.dumps({"claims": claims[: self.most]}), False, Usage())


def checked(text, model, request="Pumps", evidence=(), journal=None):
    report = Report("r", request, request, "en", "2026-01-05")
    context = Context(report, Journal() if journal is None else journal)
    body = StoredText(*SectionReply(text, title="", passages=PASSAGES).finish())
    Checker(ModelCaller(context, model), PASSAGES, request, evidence).check(body)
    return body.stored()[1]


def quotes(claim):
    return [PASSAGES[number].text[start:end] for number, start, end in claim.quotes]


def test_a_claim_shows_the_sentences_pointed_to_and_a_row_its_header_and_unit():
    model = Model(at=["§1-2", 6])
    [claim] = checked("Since 2021 it has made pumps, now worth 125 million [1][2].", model)
    assert "§2 It makes pumps." in model.prompts[0] and "§6 | Pumps" in model.prompts[0]
    assert quotes(claim) == [
        *["The plant opened in 2021.", "It makes pumps."],
        *["Sales, in millions.", "| Item | 2024 |", "| Pumps | 125 |"],
    ]


@pytest.mark.parametrize("at", [None, [], [0], [99], [6], "there", {"a": []}])
def test_a_pointer_that_is_empty_or_wrong_changes_no_verdict(at):
    claim, _ = checked("It makes pumps [1]. They sell [2].", Model(at=at))
    assert (claim.verdict, claim.quotes) == ("supported", ())


@pytest.mark.parametrize(
    ("worded", "verdict"),
    [
        (["18 months = 一年半"], "supported"),
        (["18 months = 十八个月"], "unsupported"),
        (["24 months = 一年半"], "unsupported"),
        (["18 months = "], "unsupported"),
        (True, "unsupported"),
    ],
)
def test_a_figure_that_code_misses_stands_only_on_the_passage_s_own_words(worded, verdict):
    [claim] = checked("It took 18 months to build [3].", Model(worded=worded))
    assert claim.verdict == verdict
    assert ["一年半" in line for line in claim.working] == [True] * (verdict == "supported")


@pytest.mark.parametrize(
    ("proposed", "verdict"),
    [(["90 days"], "analysis"), (["30"], "unsupported"), ([], "unsupported")],
)
def test_a_proposed_figure_needs_no_source(proposed, verdict):
    [claim] = checked("Try it for 90 days.", Model(verdict="analysis", proposed=proposed))
    assert claim.verdict == verdict


@pytest.mark.parametrize(
    ("formula", "proposed", "verdict"),
    [
        ("1000 / 50", ["50 ms"], "analysis"),
        ("1000 / 50", [], "unsupported"),
        ("940 / 47", ["50 ms", "940", "47"], "unsupported"),
    ],
)
def test_an_example_may_calculate_with_the_figure_that_it_supposes(formula, proposed, verdict):
    model = Model(verdict="analysis", formula=formula, proposed=proposed)
    [claim] = checked("At 50 ms each, that would be 20 a second.", model)
    assert claim.verdict == verdict


@pytest.mark.parametrize(
    ("sentence", "formula", "verdict"),
    [
        ("Our estimate is 14 + 16 × 0.7, or 25.2 GB.", "14 + 16 * 0.7", "analysis"),
        ("Our estimate is 14 + 16 × 0.7, or 26.2 GB.", "14 + 16 * 0.7", "unsupported"),
        ("Our estimate is 25.2 GB.", "14 + 16 * 0.7", "unsupported"),
    ],
)
def test_an_estimate_may_spell_out_its_own_sum(sentence, formula, verdict):
    [claim] = checked(sentence, Model(verdict="analysis", formula=formula))
    assert claim.verdict == verdict


def test_a_proposed_operand_may_look_like_a_version():
    model = Model(verdict="analysis", formula="45 * 1.2", proposed=["45", "1.2"])
    [claim] = checked("With SciPy 1.15, allow 45 × 1.2, which is 54.", model)
    assert claim.verdict == "analysis"


class ForgetfulModel:
    """Passes every claim, and says more only when it is asked again."""

    name = "scripted/model"

    def __init__(self, **then):
        self.then, self.calls = then, 0

    def complete(self, text, **_):
        self.calls += 1
        claim = {"id": 1, "verdict": "analysis"} | (self.then if "problem=" in text else {})
        return Reply(json.dumps({"claims": [claim]}), False, Usage())


@pytest.mark.parametrize(
    ("then", "verdict"),
    [
        ({"proposed": ["150 GB"]}, "analysis"),
        ({"verdict": "unsupported"}, "unsupported"),
        ({}, "unsupported"),
    ],
)
def test_a_figure_that_is_not_accounted_for_is_asked_about_once_more(then, verdict):
    model = ForgetfulModel(**then)
    [claim] = checked("Reserve 150 GB on each host.", model)
    assert (claim.verdict, model.calls) == (verdict, 2)


class ModelWithAnswers:
    """Gives each claim the answer whose key is in it."""

    name = "scripted/model"

    def __init__(self, answers):
        self.answers = answers

    def complete(self, prompt, **_):
        claims = [
            {"id": number} | next(answer for key, answer in self.answers.items() if key in text)
            for number, text in CLAIM.findall(prompt)
        ]
        return Reply(json.dumps({"claims": claims}), False, Usage())


@pytest.mark.parametrize(
    ("result", "formula", "verdict"),
    [
        ("That makes 960 pumps a day.", "40 * 24", "analysis"),
        ("That makes 980 pumps a day.", "40 * 24", "unsupported"),
        ("That makes 1,128 pumps a day.", "47 * 24", "unsupported"),
        ("That makes 960 pumps a day.", "", "unsupported"),
    ],
)
@pytest.mark.parametrize("order", [1, -1])
def test_a_worked_example_may_use_what_another_sentence_supposes(result, formula, verdict, order):
    answers = {
        "Suppose": {"verdict": "analysis", "proposed": ["40"]},
        "That makes": {"verdict": "analysis", "formula": formula},
    }
    text = " ".join(["Suppose that it builds 40 pumps an hour.", result][::order])
    claims = checked(text, ModelWithAnswers(answers))[::order]
    assert [claim.verdict for claim in claims] == ["analysis", verdict]


def test_each_step_of_a_worked_example_may_use_the_one_before():
    answers = {
        "Suppose": {"verdict": "analysis", "proposed": ["40", "70"]},
        "a day": {"verdict": "analysis", "formula": "40 * 24"},
        "earn": {"verdict": "analysis", "formula": "960 * 70"},
    }
    text = "Suppose 40 pumps an hour at 70 crowns. That is 960 a day. They earn 67,200 crowns."
    assert {claim.verdict for claim in checked(text, ModelWithAnswers(answers))} == {"analysis"}


@pytest.mark.parametrize(
    ("verdict", "fact"),
    [("analysis", "The plant builds 40 pumps an hour [1]."), ("unsupported", "Say 960 a day.")],
)
def test_a_supposed_figure_is_no_source_for_a_fact_and_a_failed_one_for_nothing(verdict, fact):
    answers = {
        "Suppose": {"verdict": verdict, "proposed": ["40"]},
        "The plant": {"verdict": "supported"},
        "Say": {"verdict": "analysis", "formula": "40 * 24"},
    }
    _, claim = checked(f"Suppose 40 pumps an hour. {fact}", ModelWithAnswers(answers))
    assert claim.verdict == "unsupported"


@pytest.mark.parametrize(
    ("sentence", "formula", "verdict"),
    [
        ("It turns five in 2026 [1].", "2021 + 5", "supported"),
        ("It turns five in 2027 [1].", "2021 + 5", "unsupported"),
        ("Its lease ends in 2031 [1].", "2021 + 10 years", "supported"),
    ],
)
def test_a_year_that_is_worked_out_is_compared_as_a_year(sentence, formula, verdict):
    [claim] = checked(sentence, Model(formula=formula))
    assert claim.verdict == verdict and "2,0" not in f"{claim.reason} {claim.working}"


def test_a_wrong_result_is_not_saved_by_a_passage_that_happens_to_have_the_number():
    [claim] = checked("Pumps led valves by 30 million [2].", Model(formula="125 - 30"))
    assert claim.verdict == "unsupported" and "125 - 30 = 95" in str(claim.reason)


def test_each_figure_needs_its_own_formula():
    text = "Pumps led by 95 million, of 155 million in all [2]."
    [both] = checked(text, Model(formula="125 - 30; 125 + 30"))
    [one] = checked(text, Model(formula="125 - 30"))
    assert both.calculated and both.working == ("125 - 30 = 95", "125 + 30 = 155")
    assert one.verdict == "unsupported" and "155 million" in str(one.reason)


def test_the_request_may_hold_a_quotation_but_its_language_excuses_none():
    quotation = "we will close the first one soon"
    text = f"The boss said “{quotation}” [1]."
    assert checked(text, Model(), "这家工厂的前景如何？")[0].verdict == "unsupported"
    assert checked(text, Model(), f"He told me: {quotation}.")[0].verdict == "supported"


def test_a_source_that_may_disagree_is_shown_but_bears_nothing_out():
    model, evidence = Model(conflict="Another says 2021."), [PASSAGES[1], PASSAGES[4]]
    [claim] = checked("The plant opened in 2021 [4].", model, evidence=evidence)
    assert len(PASSAGE.findall(model.prompts[0])) == 2
    assert (claim.verdict, claim.conflict) == ("unsupported", "Another says 2021.")


def test_a_long_section_is_split_into_calls_that_a_rerun_does_not_repeat():
    text = " ".join(f"It makes pump X{n} [1]." for n in range(PER_CALL + 1))
    model, journal = Model(), Journal()
    claims = checked(text, model, journal=journal)
    assert [claim.verdict for claim in claims] == ["supported"] * (PER_CALL + 1)
    assert checked(text, model, journal=journal) == claims and len(model.prompts) == 2
    # The second call's first sentence says what "it" is only with the one before.
    assert sum('follows="It makes' in prompt for prompt in model.prompts) == 1


@pytest.mark.parametrize(("others", "times"), [(1, 0), (PER_CALL, 1)])
def test_reasoning_is_seen_with_its_section_unless_the_call_holds_all_of_it(others, times):
    model = Model()
    checked("It makes pumps [1]. " * others + "So buy there.", model)
    assert sum("<written>" in prompt for prompt in model.prompts) == times


def test_a_sentence_that_is_passed_over_is_asked_about_once_more():
    claims = checked("It opened [1]. It works [1]. It sells [1].", Model(most=1))
    assert [claim.verdict for claim in claims] == ["supported", "supported", "unchecked"]
    assert claims[2].reason and not claims[2].is_pending


@pytest.mark.parametrize("worded", ["125 billion = millions", "125 billion = million"])
def test_a_bare_scale_is_no_wording_of_a_figure(worded):
    [claim] = checked("Pumps sold for 125 billion [2].", Model(worded=[worded]))
    assert claim.verdict == "unsupported"


@pytest.mark.parametrize(
    ("lead", "header", "row", "right"),
    [
        ("", "指标 | 2019年", "营业收入（亿元） | 11.6", True),
        ("", "指标 | 金额（万元）", "营业收入 | 116,320", True),
        ("", "金额：亿元 | 2019年", "营业收入 | 11.63", True),
        ("金额以亿元计：", "指标 | 2019年", "营业收入 | 11.6", True),
        ("", "Item | ¥m", "Sales | 1,163", True),
        ("", "Item | $m", "Sales | 1,163", False),
        ("", "指标 | 2019年", "毛利率（%） | 23.2", True),
        ("", "指标 | 2019年", "营业收入（亿元） | 11.7", False),
        ("", "金额：亿元 | 2019年", "营业收入（万元） | 11.6", False),
        ("", "指标 | 2019年", "营业收入 | 11.6", False),
    ],
)
def test_a_cell_is_read_in_the_unit_of_its_row_column_or_table(lead, header, row, right):
    model = Model()
    *_, claim = checked(f"{lead}\n\n| {header} |\n|---|---|\n| {row} [5] |", model)
    assert (claim.verdict == "supported") == right == ('missing="' not in model.prompts[0])


def test_a_formula_s_result_is_read_in_the_unit_of_its_row():
    table = "| 指标 | 2019年 |\n|---|---|\n| 毛利（亿元） | 2.69 [5] |"
    *_, claim = checked(table, Model(formula="1163204511.20 - 893900000"))
    assert claim.calculated


@pytest.mark.parametrize(
    ("above", "said", "verdict"),
    [
        ("**Table: Sales by item**", "supported", "analysis"),
        ("**Table 7. Sales (millions)**", "supported", "analysis"),
        ("**表：各项销售额**\n\n<!-- chart: bar -->", "supported", "analysis"),
        ("**Table: Sales in 2024**", "supported", "analysis"),
        ("**Table: Sales rose 40%**", "supported", "unsupported"),
        ("**Table: Pumps are the best**", "unsupported", "unsupported"),
        ("Pumps are **the best**", "supported", "unsupported"),
        ("**Pumps are the best**\n\nSee below", "supported", "unsupported"),
    ],
)
def test_a_tables_title_needs_no_citation(above, said, verdict):
    text = f"{above}\n\n| Item | 2024 |\n|---|---|\n| Pumps | 125 [2] |"
    *title, _ = checked(text, Model(verdict=said), evidence=[PASSAGES[2]])
    assert {claim.verdict for claim in title} == {verdict}


def test_ways_to_account_for_a_figure_are_offered_only_when_one_is_missing():
    model = Model()
    checked("It opened in 2021 [1].", model)
    checked("It opened in 2021 [1]. It took 18 months to build [3].", model)
    found, missing, second_look = model.prompts
    assert [len(CLAIM.findall(prompt)) for prompt in (found, missing, second_look)] == [1, 2, 1]
    for field in ('"worded"', '"proposed"'):
        instructions, _, schema = missing.partition("<schema>")
        schema = schema.partition("</schema>")[0]
        assert [text.count(field) for text in (found, instructions, schema)] == [0, 1, 1]
    assert '"formula"' in found


@pytest.mark.parametrize(
    ("lead", "first_row", "cited"),
    [
        ("It makes pumps [1].", "| Pumps | Sold [2] |", ()),
        ("It makes these [1]:", "| Pumps | Sold [2] |", (1,)),
        ("It makes pumps [1].", "| Pumps | Sold |", ()),
    ],
)
def test_a_row_is_not_checked_on_a_lead_that_its_table_does_not_rest_on(lead, first_row, cited):
    model = Model(verdict="analysis")
    text = f"{lead}\n\n| Item | State |\n|---|---|\n{first_row}\n| Our advice | Wait |"
    assert checked(text, model)[-1].passage_ids == cited
    assert ("[" in CLAIM.findall(model.prompts[0])[-1][1]) == bool(cited)


@pytest.mark.parametrize(("verdict", "only_code"), [("supported", True), ("unsupported", False)])
def test_a_claim_says_whether_only_code_objects(verdict, only_code):
    [claim] = checked("It opened in 1999 [1].", Model(verdict=verdict))
    assert (claim.verdict, claim.only_code_objects) == ("unsupported", only_code)


PLAN = "| Plant | Target |\n|---|---|\n"


@pytest.mark.parametrize("said", ["supported", "analysis"])
@pytest.mark.parametrize(
    ("text", "stands"),
    [
        ("It opened in 2021 [1], so allow 90 days.", True),
        ("It opened in 2021 after 90 days [1].", False),
        ("It opened after 90 days [1], in 2021.", False),
        ("[1] says that it opened in 2021 after 90 days.", False),
        (f"{PLAN}| Opened in 2021 [1] | 90 days |", True),
        (f"{PLAN}| 90 days | Opened in 2021 [1] |", True),
        (f"{PLAN}| Opened in 2021 after 90 days [1] | None |", False),
        (f"{PLAN}| Opened in 2021 after 90 days | [1] |", False),
    ],
)
def test_only_a_figure_that_no_citation_vouches_for_can_be_proposed(text, stands, said):
    [claim] = checked(text, Model(verdict=said, proposed=["90 days"], at=[1]))
    assert claim.verdict == (said if stands else "unsupported")


@pytest.mark.parametrize("text", ["It took 90 days† to open [1].", "Set `wait 90` there [1]."])
def test_an_unconfirmed_figure_or_a_value_to_type_may_stand_before_a_citation(text):
    [claim] = checked(text, Model(proposed=["90"]))
    assert claim.verdict == "supported"


@pytest.mark.parametrize(
    ("text", "then", "verdict"),
    [
        ("It makes rockets [1].", {}, "unchecked"),
        ("It makes rockets [1], so buy it.", {}, "unchecked"),
        ("It makes rockets [1].", {"verdict": "unsupported"}, "unsupported"),
        ("It builds pumps [1], so buy it.", {"verdict": "supported"}, "supported"),
        ("It makes pumps [1], so buy it.", {}, "analysis"),
    ],
)
def test_a_cited_fact_is_not_cleared_as_analysis(text, then, verdict):
    [claim] = checked(text, ForgetfulModel(**then))
    assert claim.verdict == verdict


@pytest.mark.parametrize(
    ("above", "verdicts"),
    [
        ("### Sales of 125 million\n\n| Item | 2024 |", ["analysis"]),
        ("### Sales of 125 billion\n\n| Item | 2024 |", ["unsupported"]),
        ("| Item | 2019 |", ["unsupported"]),
        ("| Item | Sales, up 97% |", ["unsupported"]),
        ("### 3.1 Results\n\n| Item | 2024 |", []),
        ("### Step 2: Python 3.14\n\n| Item | 2024 |", []),
    ],
)
def test_a_heading_or_header_that_states_a_figure_is_checked(above, verdicts):
    *claims, row = checked(f"{above}\n|---|---|\n| Pumps | 125 million [2] |", Model())
    assert ([claim.verdict for claim in claims], row.verdict) == (verdicts, "supported")


@pytest.mark.parametrize(
    ("text", "verdict"),
    [("269,304,511.2元", "supported"), ("$269,304,511.2", "unsupported")],
)
def test_a_formula_does_not_change_the_currency(text, verdict):
    [claim] = checked(f"The profit was {text} [5].", Model(formula="1163204511.20 - 893900000"))
    assert claim.verdict == verdict


@pytest.mark.parametrize("text", ["It is old.† It makes pumps [1].", "它很旧。†它生产水泵[1]。"])
def test_a_dagger_stays_with_the_sentence_that_it_ends(text):
    first, second = checked(text, Model())
    assert first.sentence.endswith("†") and (first.passage_ids, second.passage_ids) == ((), (1,))


def test_the_checker_sees_the_code_that_a_sentence_describes():
    model = Model(verdict="analysis")
    checked("This starts it.\n\n```sh\npump --start\n```\n\nIt then runs.", model)
    assert model.prompts[0].count("pump --start") == 1


@pytest.mark.parametrize(
    "text",
    [
        "It makes pumps (Lee 2019: 14) [1].",
        "Lee (2019) says that it makes pumps [1].",
        "As Lee et al. (2019, p. 14) say, it makes pumps [1].",
        "该厂生产水泵（张三，2019：14）[1]。",
    ],
)
def test_a_citations_own_year_and_page_are_no_figures(text):
    assert [claim.verdict for claim in checked(text, Model())] == ["supported"]


@pytest.mark.parametrize(
    ("unit", "verdict"), [("million", "supported"), ("billion", "unsupported")]
)
def test_any_line_of_a_caption_may_state_the_scale(unit, verdict):
    table = "| Item | 2024 |\n|---|---|\n| Pumps | 125 [2] |"
    claims = checked(f"**Sales ({unit})**\n\nThey are unaudited.\n\n{table}", Model())
    assert claims[-1].verdict == verdict


@pytest.mark.parametrize(("latex", "verdict"), [("2n+1", "analysis"), ("n = 45", "unsupported")])
def test_the_constants_of_a_formula_need_no_source_but_a_value_does(latex, verdict):
    [claim] = checked(f"It needs ${latex}$ nodes.", Model(verdict="analysis"))
    assert claim.verdict == verdict


def test_a_reply_with_no_verdict_is_explained_in_the_reader_s_words():
    [claim] = checked("Pumps sold well [2].", Model(verdict="perhaps"))
    assert (claim.verdict, str(claim.reason)) == ("unchecked", "The checker gave no verdict on it.")


@pytest.mark.parametrize(
    ("latex", "verdict"),
    [
        (r"893900000\,\text{元}", "supported"),
        (r"873900000\,\text{元}", "unsupported"),
        (r"n \approx 126 \mathrm{pumps}", "unsupported"),
        (r"893{,}900{,}000", "supported"),
    ],
)
def test_an_amount_that_is_only_set_in_latex_is_still_compared(latex, verdict):
    [claim] = checked(f"It came to ${latex}$ [2][5].", Model())
    assert claim.verdict == verdict
