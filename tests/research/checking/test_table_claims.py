"""A claim about a table is checked against the result of a query, and not against a few rows."""

import json
import re
from dataclasses import replace

import pytest
from harness import Journal
from world import CLAIM

from deep_research.core.records import Report, SavedPassage, Section, Usage
from deep_research.core.tables import QueryResult, TableUsed
from deep_research.evidence.document import Block, Document, text_of
from deep_research.prose import StoredText
from deep_research.providers.interfaces import Reply
from deep_research.research.checking.checker import Checker
from deep_research.research.checking.edited_text import typed_section
from deep_research.research.context import Context
from deep_research.research.model_calls import ModelCaller
from deep_research.research.passage_ranking import passages_of

YEARS = range(2011, 2025)
ROWS = [
    (f"Town {chr(65 + n)}", y, 1000 + 37 * n + 11 * (y - 2000)) for n in range(20) for y in YEARS
]
TOTALS = {year: sum(filed for _, y, filed in ROWS if y == year) for year in YEARS}
BLOCKS = (Block("table", rows=(("Town", "Year", "Filed"), *(tuple(map(str, r)) for r in ROWS))),)
TABLE = Document("https://towns.test", "Filings", text_of(BLOCKS), blocks=BLOCKS)
PIECE = replace(passages_of(TABLE, "towns")[0], id=1)
PROSE = SavedPassage(2, "https://news.test", "News", "The office opened in 2011.")
SUM = 'SELECT SUM("Filed") AS total FROM t1 WHERE "Year" = 2024'
BY_YEAR = 'SELECT "Year", SUM("Filed") AS total FROM t1 GROUP BY 1 ORDER BY 1'
LEADERS = 'SELECT "Town", "Filed" FROM t1 WHERE "Year" = 2024 ORDER BY 2 DESC LIMIT 3'


class Sources(Journal):
    def source(self, source_id):
        return {"towns": TABLE}[source_id]


class Model:
    """Gives each cited claim the next of its answers each time that it is asked, and then the last."""

    name = "scripted/model"

    def __init__(self, *answers):
        self.answers, self.prompts, self.asked = answers or [{}], [], []

    def complete(self, prompt, **_):
        self.prompts.append(prompt)
        claims = []
        for number, text in CLAIM.findall(prompt):
            turn = min(self.asked.count(text), len(self.answers) - 1)
            self.asked.append(text)
            answer = self.answers[turn] if "[" in text else {"verdict": "analysis"}
            claims.append({"id": number, "verdict": "supported"} | answer)
        return Reply(json.dumps({"claims": claims}), False, Usage())


class AnyIds(Model):
    """Takes a claim for the same one when only its citations' numbers differ."""

    def complete(self, prompt, **_):
        return super().complete(re.sub(r"(?<=\[)\d+(?=\])", "0", prompt))


def check(text, model, passages=(PIECE, PROSE), journal=None):
    passages = {passage.id: passage for passage in passages}
    report = Report("r", "Filings", "Filings", "en", "2026-01-05")
    context = Context(report, Sources() if journal is None else journal)
    body = typed_section(context, Section(1, ""), text, {n: [p] for n, p in passages.items()})
    checker = Checker(model and ModelCaller(context, model), passages, "Filings")
    checker.check(body)
    return StoredText(*body.stored()).entries, checker.results


def result(columns, *rows, query="SELECT", conditions=(), heading=""):
    text = "\n".join(f"| {' | '.join(row)} |" for row in (columns, *rows))
    found = QueryResult(query, (), columns, rows, conditions=conditions)
    return SavedPassage(1, "https://towns.test", "Filings", text, heading=heading, result=found)


def verdict(sentence, passage, **answer):
    entries, _ = check(f"{sentence} [1]", Model(answer), [passage])
    return entries[-1].claim.verdict


SHARES = result(
    ("地区", "贡献率_%"), ("西藏", "0.1"), ("海南", "0.7"), ("吉林", "2.1"), ("广东", "22.1")
)
YEARLY = result(
    ("年份", "件数"), ("2020", "824"), ("2021", "858"), ("2022", "850"), ("2023", "832")
)
RANKED = result(("town", "rank"), ("Ash", "1"), ("Elm", "2"))
MAIL = result(("邮箱", "人数"), ("甲", "9"), ("乙", "12"))


def test_figure_of_an_unrelated_row_is_shown_as_missing_and_fails():
    model = Model({"at": [2, 3]})
    entries, _ = check("西藏和海南合计贡献2.1% [1]", model, [SHARES])
    assert 'missing="2.1%"' in model.prompts[0]
    assert entries[-1].claim.verdict == "unsupported"


@pytest.mark.parametrize(
    ("sentence", "passage", "answer", "expected"),
    [
        ("西藏和海南合计贡献0.8%", SHARES, {"formula": "0.1 + 0.7"}, "supported"),
        ("西藏和海南合计贡献2.1%", SHARES, {"formula": "0.1 + 0.7"}, "unsupported"),
        ("西藏贡献0.1%，而最高的省份达22.1%", SHARES, {"at": [2, 5]}, "supported"),
        ("最高的省份达22.1%", SHARES, {}, "supported"),
        ("2020—2022年最高为858件", YEARLY, {}, "supported"),
        ("2020—2022年最低为832件", YEARLY, {}, "unsupported"),
        ("Ash leads the 2 towns", RANKED, {}, "supported"),
        ("两者之比为3:4", MAIL, {"formula": "9 / 12"}, "supported"),
        ("两者之比为3：4", MAIL, {"formula": "9:12 = 3:4"}, "supported"),
        ("两者之比为1:1.33", MAIL, {"formula": "9 / 12"}, "supported"),
        ("两者之比为4:3", MAIL, {"formula": "9 / 12"}, "unsupported"),
        ("两者之比为4:5", MAIL, {"formula": "9 / 12"}, "unsupported"),
    ],
)
def test_figure_needs_its_own_row_or_a_formula(sentence, passage, answer, expected):
    assert verdict(sentence, passage, **answer) == expected


@pytest.mark.parametrize("column", ["HHI_百分份额平方和", "得分(百分制)", "数量_百强企业"])
def test_word_that_starts_like_a_scale_is_none(column):
    passage = result(("年份", column), ("2015", "772"))
    assert verdict("2015年为772", passage) == "supported"
    assert verdict("2015年为77200", passage) == "unsupported"


def test_sum_may_be_spelled_out_without_its_unit():
    passage = result(("说明",), ("预算5440万元，增加1290万元",))
    assert verdict("5440加1290正好是6730", passage, formula="5440 + 1290") == "supported"
    assert verdict("5440加1290正好是6830", passage, formula="5440 + 1290") == "unsupported"
    assert verdict("5440元加1290元是6730万元", passage, formula="5440 + 1290") == "unsupported"
    assert verdict("预算为5440", passage) == "unsupported"


@pytest.mark.parametrize(
    ("column", "value", "right", "wrong"),
    [
        ("total", "1660634", "合计166.06万件", "合计166.07万件"),
        ("total", "1660634", "1.66 million were filed", "1.66 billion were filed"),
        ("GDP_亿元", "1260582.1", "合计126.06万亿元", "合计1,260,582.1元"),
        ('sum("GDP_亿元")', "1260582.1", "合计1,260,582亿元", "合计1,260,582万元"),
        ("total (亿元)", "8123", "合计8,123亿元", "合计8,123元"),
        ("就业_万人", "7345", "就业7,345万人", "就业7,345人"),
        ("sales_millions", "41.27", "They sold 41.3 million", "They sold 41.3 billion"),
        ("cagr", "6.3117", "It grew 6.3% a year", "It grew 6.4% a year"),
        ("top", "0.56691", "They hold 56.7%", "They hold 56.6%"),
    ],
)
def test_a_result_may_be_rounded_and_scaled_honestly(column, value, right, wrong):
    passage = result((column,), (value,))
    assert (verdict(right, passage), verdict(wrong, passage)) == ("supported", "unsupported")


def test_a_unit_may_come_from_the_column_that_was_read_or_the_table_s_title():
    read = result(("total",), ("8123",), query='SELECT SUM("GDP_亿元") AS total FROM t1')
    assert [verdict(s, read) for s in ("共8,123亿元", "共8,123万元")] == [
        "supported",
        "unsupported",
    ]
    titled = result(("total",), ("8123",), heading="单位：万元")
    assert [verdict(s, titled) for s in ("共8,123万元", "共8,123元")] == [
        "supported",
        "unsupported",
    ]
    counted = result(("n",), ("14",), query="SELECT COUNT(*) AS n FROM t1", heading="单位：万元")
    assert verdict("共14家", counted) == "supported"


@pytest.mark.parametrize(
    ("sentence", "answer", "expected"),
    [
        ("In 2024, 14 towns filed more than 30,000", {}, "supported"),
        ("2024年有14个省份超过3万件", {}, "supported"),
        ("The top 25 include 14 of them", {}, "supported"),
        ("Against a bar of 30,000, 14 towns passed", {"conditions": ["30,000"]}, "supported"),
        ("Against a bar of 40,000, 14 towns passed", {"conditions": ["40,000"]}, "unsupported"),
        ("The 14 towns filed 30,000", {}, "unsupported"),
        ("They filed more than 30,000", {}, "unsupported"),
        ("Since 2015, 14 towns have joined", {}, "supported"),
        ("Since 2016, 14 towns have joined", {}, "unsupported"),
        ("They filed 2,024", {}, "unsupported"),
        ("In 2023, 14 towns filed more than 30,000", {}, "unsupported"),
    ],
)
def test_a_condition_may_be_repeated_only_as_that(sentence, answer, expected):
    conditions = ('"Year" = 2024', '"Joined" > 2014', '"Filed" > 30000', "LIMIT 25")
    passage = result(("towns",), ("14",), query=" ".join(conditions), conditions=conditions)
    assert verdict(sentence, passage, **answer) == expected


@pytest.mark.parametrize("typed", ['-- "all 987,654"', "WHERE x <> '\"all 987,654\"'"])
def test_nothing_else_in_a_query_vouches_for_a_figure(typed):
    passage = result(("total",), ("14",), query=f"SELECT SUM(x) FROM t1 {typed}")
    assert verdict("They filed 987,654", passage) == "unsupported"


def test_a_place_is_that_of_its_row_in_an_ordered_result():
    passage = result(("省",), ("广东",), ("江苏",), ("北京",), query="SELECT 省 FROM t1 ORDER BY n")
    assert [verdict(s, passage) for s in ("北京排第3", "北京排第2")] == ["supported", "unsupported"]


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("3省中西藏最快，按9年复合增长计算", "supported"),
        ("Over 10 years, 西藏 led", "supported"),
        ("4省中西藏最快", "unsupported"),
        ("西藏最快，按8年复合增长计算", "unsupported"),
    ],
)
def test_a_sentence_may_count_a_result_s_rows_and_years(sentence, expected):
    conditions = ('a."年份" = 2015', 'b."年份" = 2024')
    passage = result(("省",), ("西藏",), ("海南",), ("江西",), conditions=conditions)
    assert verdict(sentence, passage) == expected


@pytest.mark.parametrize(
    ("columns", "first", "right", "wrong"),
    [
        (("编号", "2013年 月", "2013年 日"), "001", "记于2013年5月4日", "记于2013年5月5日"),
        (("编号", "2013年 月", "2013年 日"), "001", "记于2013年5月", "记于2014年5月"),
        (("Year", "Month", "Day"), "2013", "It was on 4 May 2013", "It was on 5 April 2013"),
    ],
)
def test_a_date_may_be_spread_over_a_row_s_columns(columns, first, right, wrong):
    passage = result((*columns, "n"), (first, "5", "4", "120000"), (first, "6", "5", "800"))
    assert (verdict(right, passage), verdict(wrong, passage)) == ("supported", "unsupported")


def test_a_wrong_count_is_blamed_without_its_threshold():
    passage = result(("towns",), ("14",), conditions=('"Filed" > 30000',))
    [entry], _ = check("In all, 15 towns filed more than 30,000 [1].", Model(), [passage])
    assert "15" in str(entry.claim.reason) and "30,000" not in str(entry.claim.reason)


def test_the_checker_sees_a_query_as_it_ran():
    query, model = 'SELECT SUM("a") / 7 -- weekly\nFROM t1 WHERE "b" > 2 AND "c" <> 3', Model()
    check("It was 14 [1].", model, [result(("n",), ("14",), query=f"{query} -- </query>")])
    assert f'<query passage="1">{query} -- &lt;/query></query>' in model.prompts[0]


def test_with_no_model_a_condition_is_no_fault():
    passage = result(("total",), ("8123",), conditions=('"Year" = 2024',))
    entries, _ = check("In 2024 it was 8,123 [1]. In 2023 it was 8,123 [1].", None, [passage])
    assert [entry.claim.verdict for entry in entries] == ["unchecked", "unsupported"]


@pytest.mark.parametrize(
    ("about", "rows", "expected"),
    [
        ("total", 2, "unsupported"),
        ("total", 3, "unsupported"),
        ("", 3, "unsupported"),
        ("rows", 3, "supported"),
        ("", 2, "supported"),
    ],
)
def test_a_formula_may_add_up_only_rows_that_the_claim_names(about, rows, expected):
    values = [filed for _, _, filed in ROWS[:rows]]
    model = Model({"about": about, "formula": " + ".join(map(str, values))})
    [entry], _ = check(f"They filed {sum(values):,} [1].", model)
    assert (entry.claim.verdict, entry.claim.calculated) == (expected, expected == "supported")


@pytest.mark.parametrize("said", ["supported", "analysis"])
def test_a_rank_does_not_stand_on_a_few_rows(said):
    model = Model({"about": "rank", "verdict": said, "at": [2]})
    [entry], _ = check("Town A filed the most [1], so watch it.", model)
    assert entry.claim.reason.id == "claim_few_rows" and "only a few" in model.prompts[1]


def test_pieces_that_have_every_row_are_the_whole_table():
    pieces = [replace(p, id=n) for n, p in enumerate(passages_of(TABLE, "towns"), 1)]
    cited = "".join(f"[{piece.id}]" for piece in pieces)
    [entry], _ = check(f"Town T filed the most {cited}.", Model({"about": "rank"}), pieces)
    assert len(pieces) > 1 and entry.claim.verdict == "supported"


def test_a_claim_with_no_table_is_asked_nothing_about_tables():
    model = Model({"sql": SUM})
    [entry], results = check("It opened in 2011 [2].", model)
    assert (entry.claim.verdict, results) == ("supported", {})
    assert not re.search('<table|"sql"|"about"', model.prompts[0])


@pytest.mark.slow
class TestTheCheckersQueries:
    def test_a_right_total_takes_one_call_and_then_cites_its_result(self):
        model, journal = Model({"sql": SUM, "about": "total"}), Sources()
        text = f"In 2024 they filed {TOTALS[2024]:,} [1]."
        [entry], results = check(text, model, journal=journal)
        assert entry.claim.verdict == "supported" and len(model.prompts) == 1
        assert entry.cited == entry.claim.passage_ids == (*results, 1)
        assert results[entry.cited[0]].result.query == SUM
        assert check(text, model, journal=journal)[1] == results and len(model.prompts) == 1

    @pytest.mark.parametrize("figure", [TOTALS[2024] + 1, ROWS[0][2]], ids=["near", "in a row"])
    def test_a_wrong_total_is_marked_with_the_right_one(self, figure):
        [entry], _ = check(f"In 2024 they filed {figure:,} [1].", Model({"sql": SUM}))
        assert entry.claim.verdict == "unsupported"
        assert f"total = {TOTALS[2024]}" in str(entry.claim.reason)

    @pytest.mark.parametrize(
        ("sentence", "expected"),
        [
            (f"The 20 towns filed {sum(TOTALS.values()):,}", "supported"),
            (f"The 21 towns filed {sum(TOTALS.values()):,}", "unsupported"),
            ("They filed 20", "unsupported"),
        ],
    )
    def test_a_table_s_things_may_be_counted_beside_a_result(self, sentence, expected):
        model = Model({"sql": 'SELECT SUM("Filed") AS total FROM t1', "about": "total"})
        [entry], _ = check(f"{sentence} [1].", model)
        assert entry.claim.verdict == expected

    def test_typed_rows_share_their_calls_and_their_lead_s_citation(self):
        rows = [f"| {year} | {total + (year == 2020):,} |" for year, total in TOTALS.items()]
        text = "\n".join(["Filings rose [1]:", "", "| Year | Filed |", "|---|---|", *rows])
        model = Model({"sql": BY_YEAR, "about": "total"})
        (lead, _, *rows), results = check(text, model)
        [wrong] = [row for row in rows if row.claim.verdict != "supported"]
        assert str(wrong.claim.reason).endswith(f": Year = 2020, total = {TOTALS[2020]}.")
        assert lead.cited == lead.claim.passage_ids == (*results, 1) and len(results) == 1
        assert not any(row.cited for row in rows) and len(model.prompts) <= 7

    @pytest.mark.parametrize("then", ["supported", "unsupported"])
    def test_a_name_is_judged_once_the_checker_has_seen_the_result(self, then):
        model = AnyIds({"sql": LEADERS, "about": "rank"}, {"verdict": then, "about": "rank"})
        [entry], _ = check("Town S is first [1].", model)
        assert "| Town T |" not in model.prompts[0] and "| Town T |" in model.prompts[1]
        assert entry.claim.verdict == then
        assert then == "supported" or "Town = Town T" in str(entry.claim.reason)

    def test_a_right_figure_does_not_settle_whose_it_is(self):
        highest = {"sql": 'SELECT MAX("Filed") AS most FROM t1', "about": "rank"}
        model = AnyIds(highest, {"verdict": "unsupported"})
        [entry], _ = check(f"Town A leads with {ROWS[-1][2]:,} [1].", model)
        assert entry.claim.verdict == "unsupported"

    @pytest.mark.parametrize(("then", "expected"), [(SUM, "supported"), ("SELECT b", "unchecked")])
    def test_an_error_goes_back_once(self, then, expected):
        model = AnyIds({"sql": 'SELECT SUM("Nothing") FROM t1'}, {"sql": then})
        [entry], _ = check(f"In 2024 they filed {TOTALS[2024]:,} [1].", model)
        assert entry.claim.verdict == expected and len(model.prompts) == 2
        assert re.search(r"Why: .*Nothing", model.prompts[1])

    def test_a_table_that_the_claim_does_not_cite_bears_nothing_out(self):
        text = f"They filed {TOTALS[2024]:,} [1]. We filed {TOTALS[2024]:,} [2]."
        entries, _ = check(text, Model({"sql": SUM}))
        assert [entry.claim.verdict for entry in entries] == ["supported", "unchecked"]


def test_a_result_is_dated_by_its_title_and_the_months_that_it_was_asked_for():
    asked = {
        "query": "SELECT COUNT(*)",
        "conditions": ('("月" IN (1, 2))',),
        "heading": "支出（2013年）",
    }
    passage = result(("笔数",), ("46",), **asked)
    periods = ("2013年1月和2月", "2013年3月", "2014年1月")
    verdicts = [verdict(f"{period}共有46笔", passage) for period in periods]
    assert verdicts == ["supported", "unsupported", "unsupported"]


def test_a_count_in_a_result_s_notes_is_no_finding():
    _, results = check(f"They filed {TOTALS[2024]:,} in 2024 [1].", Model({"sql": SUM}))
    [total] = (replace(found, id=1) for found in results.values())
    assert "280 rows" in total.text
    assert verdict(f"The 280 rows give {TOTALS[2024]:,}", total) == "supported"
    assert verdict("They filed 280 patents", total) == "unsupported"


def test_a_result_names_the_total_rows_that_it_left_out():
    used = TableUsed("t1", TABLE.url, 0, "Filings", "", 20, 20, totals_left_out=("All towns",))
    saved = json.loads(json.dumps(QueryResult(SUM, (used,), ("total",), (("7",),)).to_json()))
    notes = [note.worded("en") for note in QueryResult.from_json(saved).notes()]
    assert "Rows taken for totals and left out: All towns." in notes
