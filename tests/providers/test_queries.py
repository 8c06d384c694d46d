"""A model's SQL gives exact values of the cells, and nothing else."""

import re
from dataclasses import replace
from decimal import Decimal
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deep_research.core.tables import LeftOut
from deep_research.evidence.reading import read_document
from deep_research.evidence.tables import tables_of
from deep_research.providers import queries
from deep_research.providers.queries import QueryError, run_query
from deep_research.providers.queries.execution import execute

SALES = """Region,Year,Sales,Price,Margin,Opened
North,2015,1500,0.1,10%,2015-03-01
North,2024,6000,0.2,20%,2024-03-01
South,2015,2500,1.1,,2015-04-01
South,2024,4000,1.2,30%,2024-05-01
Zone 51,2020,,,40%,2020-01-01
"""


@cache
def table(text):
    [found] = tables_of(read_document(text.encode(), "file:///sales.csv", "text/csv"))
    return found


def numbers(count):
    return table("Shop,Sales\n" + "".join(f"Shop {n},{n * 7}\n" for n in range(count)))


def answer(query, **tables):
    return execute(query, tables or {"t1": table(SALES)}, 5)


def rows(query, **tables):
    return "; ".join(" ".join(row) for row in answer(query, **tables)[0].rows)


BY_YEAR = "WITH y AS (SELECT Year, SUM(Sales) s FROM t1 WHERE Year <> 2020 GROUP BY 1) "
HONEST = {
    "SELECT SUM(Sales), COUNT(*), COUNT(Sales), SUM(1) FROM t1; -- all": "14000 5 4 5",
    "SELECT SUM(Sales) / 10000, AVG(Sales), SUM(Sales) / 12 * 12 FROM t1": "1.4 3500 14000",
    "SELECT SUM(Price), SUM(Price::DOUBLE) FROM t1 WHERE Region = 'North'": "0.3 0.3",
    "SELECT MEDIAN(Price), PERCENTILE_CONT(0.25) WITHIN GROUP (ORDER BY Price) FROM t1": (
        "0.65 0.175"
    ),
    "SELECT CAST(SUM(Price) AS FLOAT), MAX(Sales) / (MIN(Sales) - MIN(Price) * 10000) FROM t1": (
        "2.6 12"
    ),
    "SELECT Region, SUM(Sales) FROM t1 GROUP BY 1": "North 7500; South 6500; Zone 51 ",
    "SELECT Region, RANK() OVER (ORDER BY Sales DESC) r FROM t1 WHERE Year = 2024 LIMIT 10": (
        "North 1; South 2"
    ),
    "SELECT ROUND(100.0 * Sales / SUM(Sales) OVER (), 1) FROM t1 WHERE Year = 2024": "60; 40",
    "SELECT Sales * 100 / (SELECT SUM(Sales) FROM t1 WHERE Year = 2024) FROM t1 WHERE Year = 2024": (
        "60; 40"
    ),
    BY_YEAR + "SELECT '2015-2024' AS period, ROUND((POWER(b.s / a.s, 1.0 / 9) - 1) * 100, 2)"
    " FROM y a, y b WHERE a.Year = 2015 AND b.Year = 2024": "2015-2024 10.72",
    BY_YEAR + "SELECT s / LAG(s) OVER (ORDER BY Year) * 100 - 100 FROM y ORDER BY Year": "; 150",
    BY_YEAR + "SELECT (SELECT s FROM y WHERE Year = 2024) - (SELECT s FROM y WHERE Year = 2015)": (
        "6000"
    ),
    "SELECT MAX(CASE WHEN Year = 2024 THEN Sales END) a, MAX(Sales) FILTER (Year = 2015) b,"
    " a / NULLIF(b, 0) - 1 FROM t1": "6000 2500 1.4",
    "SELECT SUM(CASE WHEN Sales > 3000 THEN 1 ELSE 0 END), AVG((Sales > 3000)::INT) * 100,"
    " SUM(IF(Year = 2024, Sales, 0)), SUM(COALESCE(Sales, 0)) FROM t1": "2 50 10000 14000",
    "SELECT 2024 AS y, MAX(Year) - MIN(Year) + 1, 100 - MAX(Margin) FROM t1": "2024 10 60",
    "SELECT 'all', SUM(Sales) FROM t1 UNION ALL SELECT 'Zone 51', COUNT(Region) FROM t1": (
        "all 14000; Zone 51 5"
    ),
    "SELECT side, SUM(Sales), COUNT(*) FROM t1 JOIN (VALUES ('North', 'up')) v(Region, side)"
    " USING (Region) GROUP BY ALL": "up 7500 2",
    "SELECT * EXCLUDE (Opened, Margin) FROM t1 ORDER BY Sales DESC LIMIT 1": "North 2024 6000 0.2",
    "SELECT * FROM (SELECT Region, Sales FROM t1 WHERE Year = 2024) a"
    " JOIN (SELECT Region, Price FROM t1 WHERE Year = 2015) b USING (Region) ORDER BY 1": (
        "North 6000 0.1; South 4000 1.1"
    ),
    "SELECT k, SUM(v) FROM (UNPIVOT t1 ON Sales, Price INTO NAME k VALUE v) GROUP BY k": (
        "Price 2.6; Sales 14000"
    ),
    "SELECT strftime(MIN(Opened), '%Y-%m'), date_trunc('year', MAX(Opened)),"
    " MIN(Year) || '-' || MAX(Year), arg_max(Region, Sales), MEDIAN(Opened) FROM t1": (
        "2015-03 2024-01-01 2015-2024 North 2020-01-01"
    ),
    "SELECT CASE WHEN SUM(Sales) > 9999 THEN 'high' ELSE 'low' END FROM t1": "high",
    "SELECT SUM(Sales) / COUNT(*) FILTER (Year = 1999) FROM t1": "",
}


@pytest.mark.parametrize("query", HONEST)
def test_honest_query_gives_its_values_whole(query):
    assert rows(query) == HONEST[query]
    assert answer(query)[0].withheld == ()


MADE_UP = [
    "987654321",
    "987654321 + 0 * SUM(Sales)",
    "SUM(Sales) + 5000",
    "SUM(Sales) + 1",
    "MAX(Sales) + 100",
    "COUNT(*) + 1 + 1",
    "SUM(Sales) * 1.37",
    "SUM(Sales) * 0",
    "SUM(Sales) / SUM(Sales) * 1000000",
    "(SUM(Sales) + COUNT(*) - COUNT(*)) / SUM(Sales)",
    "POWER(SUM(Sales), 1.2345)",
    "POWER(SUM(Sales), 0) * 1000",
    "SIGN(SUM(Sales)) * 1000",
    "(SUM(Sales) > 0)::INT * 1000",
    "CASE WHEN SUM(Sales) > 0 THEN 987654321 ELSE SUM(Sales) END",
    "CASE WHEN SUM(Sales) > 0 THEN '987654321.0' ELSE SUM(Sales) END",
    "COALESCE(MAX(Sales) FILTER (Year = 1999), 987654321)",
    "GREATEST(SUM(Sales), 987654321)",
    "LAG(SUM(Sales), 1, 987654321) OVER ()",
    "SUM(5000)",
    "AVG(100)",
    "MAX(987654321)",
    "SUM(CASE WHEN Year = 2024 THEN 5000 ELSE 0 END)",
    "arg_max(987654321, Sales)",
    "'987654321'::BIGINT",
    "SUM(Sales) + '5000'",
    "SUM(Sales) || '000'",
    "replace(MIN(Region), 'North', '987654321')",
    "MIN(Region) || ' sold nine million'",
    "{'a987654321': SUM(Sales)}::VARCHAR",
    "chr(57) || MIN(Region)",
    "length('aaaaaaa')",
    "[987654321, SUM(Sales)][1]",
    "(987654321).greatest(SUM(Sales))",
    "list_transform([SUM(Sales)], lambda x: 987654321)[1]",
    "(SELECT 987654321)",
    "(SELECT COUNT(*) FROM (VALUES (1), (2), (3)))",
    "(SELECT SUM(s) FROM (SELECT Sales s FROM t1 UNION ALL SELECT 5000))",
    "(SELECT COUNT(*) FROM (SELECT Region FROM t1 UNION ALL SELECT 'West'))",
    "(WITH t1 AS (SELECT 987654321 AS Sales) SELECT SUM(Sales) FROM t1)",
    "(SELECT MAX(Sales) FROM (SELECT * REPLACE (987654321 AS Sales) FROM t1))",
    "(SELECT MAX(Sales) FROM (SELECT 987654321, Sales FROM t1) s(Sales, other))",
    "(SELECT MAX(Sales) FROM t1 FULL JOIN (SELECT 987654321 AS Sales) USING (Sales))",
    "(SELECT COUNT(*) FROM (SELECT 1 FROM t1 a, t1 b, t1 c, t1 d LIMIT 543))",
    '(SELECT MAX(k::INT) FROM (UNPIVOT (SELECT Sales "987" FROM t1) ON "987" INTO NAME k VALUE v))',
    "1999",
]


@pytest.mark.parametrize("value", MADE_UP)
def test_value_of_the_querys_own_making_is_withheld(value):
    result, _ = answer(f"SELECT {value} AS mine, SUM(Sales) AS total FROM t1")
    assert (result.columns, result.rows) == (("total",), (("14000",),))
    assert "mine was withheld, because" in result.withheld[0]
    with pytest.raises(QueryError, match=r"withheld, because|reads no table"):
        answer(f"SELECT {value} AS mine FROM t1 GROUP BY ()")


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("rivals sold 987,654,321", "rivals sold …"),
        ("total_54321", "total_…"),
        ("nine million", "…"),
        ("九亿八千万", "…"),
        ("2024 million", "…"),
        ("up 10%", "up …%"),
        ("1999", "…"),
        ("CR37", "CR…"),
        *(
            (name, name)
            for name in (
                "top10_share",
                "CR10_%",
                "前十名",
                "sales_2024",
                "2015-2024",
                "Q1",
                "3省合计",
            )
        ),
        *((name, name) for name in ("每万人", "GDP (100 million yuan)")),
    ],
)
def test_name_keeps_only_the_figures_of_its_conditions(name, shown):
    query = f'SELECT SUM(Sales) "{name}" FROM t1 WHERE Sales NOT IN (54321, 1999) LIMIT 10'
    assert answer(query)[0].columns == (shown,)


def test_figures_in_labels_are_masked_and_kept_apart():
    result, _ = answer(
        "SELECT CASE WHEN Sales < 2000 THEN 'to 2000' ELSE 'to 9000' END, COUNT(*) FROM t1"
        " WHERE Year = 2015 AND Region <> 'West' GROUP BY 1 LIMIT 10"
    )
    assert sorted(result.rows) == [("to … (A)", "1"), ("to … (B)", "1")]
    assert "to … (B) is 'to 9000'" in result.withheld[0]
    assert not re.search(r"\d", result.columns[0])
    wanted = {'"Year" = 2015', "Region != 'West'", "Sales < 2000", "LIMIT 10"}
    assert set(result.conditions) == wanted


EXPRESSIONS = st.recursive(
    st.sampled_from(["SUM(Sales)", "COUNT(*)", "MAX(Price)", "100", "0", "1", "87654"]),
    lambda inner: st.builds(
        str.format,
        st.sampled_from(
            [
                "({} + {})",
                "({} - {})",
                "({} * {})",
                "({} / {})",
                "GREATEST({}, {})",
                "COALESCE({}, {})",
            ]
        ),
        inner,
        inner,
    ),
    max_leaves=5,
)


@pytest.mark.slow
@settings(max_examples=60, deadline=None)
@given(EXPRESSIONS)
def test_typed_figure_never_moves_a_value_that_is_given(expression):
    def given_with(figure):
        try:
            return rows(f"SELECT {expression.replace('87654', figure)} FROM t1")
        except QueryError:
            return None

    first, second = given_with("87654"), given_with("45679")
    assert None in (first, second) or first == second


@pytest.mark.parametrize(
    ("query", "covered", "left_out"),
    [
        ("SELECT SUM(Sales) FROM t1", 5, [("Sales", 1)]),
        ("SELECT SUM(Sales) FROM t1 WHERE Year = 2024", 2, []),
        ("SELECT SUM(Sales) AS Sales FROM t1 WHERE Sales > 3000", 2, [("Sales", 1)]),
        ("SELECT Year AS y, AVG(Margin) FROM t1 WHERE y = 2015 GROUP BY y", 2, [("Margin", 1)]),
        ("SELECT SUM(Sales) FILTER (Year = 2024) FROM t1", 2, []),
        ("SELECT COUNT(*) FROM t1 WHERE Sales IS NULL", 1, []),
        ("SELECT a.Sales FROM t1 a JOIN t1 b USING (Region) WHERE a.Year = b.Year + 9", 4, []),
        (
            "SELECT a.Region FROM t1 a JOIN t1 b USING (Region)"
            " WHERE a.Year = 2015 AND b.Year = 2024 AND b.Sales > 2 * a.Sales",
            4,
            [],
        ),
        ("SELECT SUM(TRY_CAST(right(a.Region, 2) AS INT)) FROM t1 a", 5, [("Region", 4, True)]),
        (BY_YEAR + "SELECT MAX(s) FROM y", 4, []),
        ("SELECT (SELECT MAX(Year) FROM t1 b WHERE b.Region = a.Region) FROM t1 a", 5, []),
    ],
)
def test_result_says_what_it_covered_and_left_out(query, covered, left_out):
    result, tables = answer(query)
    assert (tables, result.left_out) == ({"t1": covered}, tuple(LeftOut(*g) for g in left_out))


@pytest.mark.parametrize(
    ("selected", "header"),
    [
        ('SUM("GDP_亿元") AS total', "total (亿元)"),
        ('MAX("GDP_亿元") - MIN("GDP_亿元") AS gap', "gap (亿元)"),
        ('SUM("GDP_亿元") AS "合计_亿元"', "合计_亿元"),
        ('SUM("GDP_亿元") AS "合计（万元）"', "合计（亿元）"),
        ('SUM("GDP_亿元") / 10000 AS "合计_万亿元"', "合计_万亿元"),
        ('COUNT("GDP_亿元") AS n', "n"),
        ('1 / SUM("GDP_亿元") AS inverse', "inverse"),
        ('AVG("Sales ($ million)") AS mean', "mean ($ million)"),
        ('AVG("能耗(吨/万元)") AS mean', "mean"),
    ],
)
def test_a_value_keeps_the_scale_of_its_column_whatever_it_is_called(selected, header):
    scaled = table("Region,GDP_亿元,Sales ($ million),能耗(吨/万元)\nNorth,15,3,2\nSouth,27,4,9\n")
    assert answer(f"SELECT {selected} FROM t1", t1=scaled)[0].columns == (header,)


def test_headers_of_a_wide_table_count_as_its_cells():
    wide = table("Region,Staff,2023,2024\nNorth,,10,20\nSouth,5,30,\nEast,6,50,60\n")
    result, _ = answer(
        "SELECT y::INT, SUM(v) FROM (UNPIVOT t1 ON COLUMNS(* EXCLUDE (Region, Staff))"
        " INTO NAME y VALUE v) GROUP BY 1",
        t1=wide,
    )
    assert result.rows == (("2023", "90"), ("2024", "80"))
    assert result.left_out == (LeftOut("2024", 1),)


def test_column_keeps_its_unit_until_it_is_rescaled():
    result, _ = answer("SELECT AVG(Margin) AS mean, AVG(Margin) / 100 AS part FROM t1")
    assert result.columns == ("mean (%)", "part")


def test_sum_of_money_loses_no_cent():
    amounts = [Decimal("90071992547409.91") + n for n in range(50)]
    money = table("Name,Paid\n" + "".join(f"n{n},{a}\n" for n, a in enumerate(amounts)))
    assert Decimal(rows("SELECT SUM(Paid) FROM t1", t1=money)) == sum(amounts)


def test_long_result_is_cut_and_counted():
    result, _ = answer("SELECT * FROM t1", t1=numbers(500))
    assert (len(result.rows), result.rows_cut, result.rows[-1]) == (200, 300, ("Shop 199", "1393"))


@pytest.mark.parametrize(
    ("query", "reason"),
    [
        ("DROP TABLE t1", "Only a SELECT"),
        ("COPY t1 TO '{folder}/made.csv'", "Only a SELECT"),
        ("ATTACH '{folder}/made.db' AS t1", "Only a SELECT"),
        ("SELECT 1 FROM t1; SELECT 2 FROM t1", "exactly one"),
        ("SELECT * FROM t1, read_text('{folder}/own.csv')", "only the tables"),
        ("SELECT Sales FROM t1 WHERE EXISTS (FROM '{folder}/own.csv')", "no table"),
        ("SELECT Sales FROM t1 ORDER BY (SELECT COUNT(*) FROM pg_settings)", "no table"),
        ("SELECT Sales FROM t1 WHERE current_setting('threads') = 1", "tables alone"),
        ("SELECT Sales FROM t1 ORDER BY random()", "tables alone"),
        ("SELECT COUNT(*) FROM t1, range(987)", "only the tables"),
        ("SELECT SUM(Sale) FROM t1", '(?s)"Sale" not found.*t1 has "Region", "Year", "Sales"'),
        ("SELECT SUM() FROM t1", "sum"),
        ("SELECT POWER(Sales) FROM t1", "power"),
        ("SELEC Sales FROM t1", "syntax error"),
    ],
)
def test_refusal_says_why(query, reason, tmp_path):
    (tmp_path / "own.csv").write_text("a\n1\n")
    with pytest.raises(QueryError, match=reason):
        answer(query.format(folder=tmp_path))
    assert [file.name for file in tmp_path.iterdir()] == ["own.csv"]


@pytest.mark.slow
def test_slow_query_costs_only_itself(monkeypatch):
    monkeypatch.setattr(queries, "SECONDS", 0.5)
    tables = {"t1": numbers(2000)}
    with pytest.raises(QueryError, match=r"more than 0\.5 seconds"):
        run_query("SELECT SUM(a.Sales * b.Sales % (c.Sales + 1)) FROM t1 a, t1 b, t1 c", tables)
    assert run_query("SELECT COUNT(*) FROM t1", tables)[0].rows == (("2000",),)


@pytest.mark.slow
def test_query_that_needs_too_much_memory_is_stopped():
    query = "SELECT len(list(a.Shop || b.Shop || c.Shop)) FROM t1 a, t1 b, t1 c"
    with pytest.raises(QueryError, match="memory"):
        run_query(query, {"t1": numbers(2000)})


def test_a_rate_in_a_list_of_measures_can_be_compounded():
    plan = table("Item,A\nRate,10%\nOutlay,¥9100\nUpkeep,¥1210\nScrap,¥170\nYears,2")
    query = """WITH p AS (SELECT MAX("A (%)") r, MAX(A) FILTER (Item = 'Upkeep') c,
        MAX(A) FILTER (Item = 'Years') n FROM t1)
        SELECT ROUND(c / POWER(1 + r/100, n)), ROUND(c * (1 - POWER(1 + r/100, -n)) / (r/100)),
        POWER(c, n) + 1 FROM p"""
    assert rows(query, t1=plan) == "1000 2100"


@pytest.mark.parametrize(
    ("selected", "alias", "header"),
    [
        ("SUM(Bare)", "合计（元）", "合计"),
        ("SUM(Bare)", "total_million_usd", "total"),
        ("SUM(Bare) / 10000", "合计（万元）", "合计（万）"),
        ("SUM(Paid)", "合计（元）", "合计（元）"),
        ("SUM(Paid)", "合计（美元）", "合计 (¥)"),
        ("SUM(Paid)", "合计（万元）", "合计 (¥)"),
        ("SUM(Paid) / 10000", "合计（万元）", "合计（万元）"),
        ("SUM(Paid) / 10000", "销售额(万元)", "销售额(万元)"),
        ("SUM(Paid) / 1e8", "合计_亿元", "合计_亿元"),
        ("SUM(Paid) / 1000", "合计（万元）", "合计"),
        ("SUM(Paid * Bare) / COUNT(*) / 12", "月均（元）", "月均（元）"),
        ('SUM("GDP_亿元") / SUM("人口(万人)") * 10000', "人均（元/人）", "人均（元/人）"),
        ('SUM("GDP_亿元") / SUM("人口(万人)")', "人均（元）", "人均"),
        ('SUM("Load (kg)") / 1000', "load (tonnes)", "load (tonnes)"),
        ('SUM("Load (kg)")', "load (tonnes)", "load"),
        ("COUNT(*)", "记录数（笔）", "记录数（笔）"),
        ("MAX(Bare)", "month", "month"),
    ],
)
def test_a_unit_in_an_alias_stays_only_if_the_cells_bear_it_out(selected, alias, header):
    costs = table("Shop,Bare,Paid,GDP_亿元,人口(万人),Load (kg)\nA,7,¥15,31,2,8\nB,9,¥27,45,6,3\n")
    assert answer(f'SELECT {selected} AS "{alias}" FROM t1', t1=costs)[0].columns == (header,)


def test_a_tables_title_bears_out_the_unit_in_an_alias():
    titled = replace(table(SALES), title="销售表 单位：万元")
    query = 'SELECT SUM(Sales) "甲（万元）", SUM(Sales) / 10000 "乙（亿元）", SUM(Sales) "丙（元）"'
    assert answer(f"{query} FROM t1", t1=titled)[0].columns == ("甲（万元）", "乙（亿元）", "丙")
