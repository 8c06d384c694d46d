"""Every point of a chart is a cell of a row that stood up to its check."""

import io
import zipfile
from dataclasses import replace
from itertools import combinations

import openpyxl
import pypdfium2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from deep_research.core.records import Section
from deep_research.export.chart_labels import SIZE, Label
from deep_research.export.chart_svg import PAGE_WIDTH, PHONE_WIDTH, draw
from deep_research.export.charts import Chart, Series, chart_warnings, charts_of
from deep_research.export.formats import render_export
from deep_research.export.html import render_article, render_pieces
from deep_research.export.markdown import section_markdown
from deep_research.prose import SectionReply, sentences_of
from deep_research.prose.user_text import TypedText

TABLE = "| Year | Sales (<b>t) |\n|-|-|\n| 2021 | 311 [1] |\n| 2022 | 777 [1] |\n| 2023 | 405 [1] |"


@pytest.fixture
def charted(report, passages):
    reply = f"It rose [1].\n<!-- chart: line -->\n{TABLE}\n<!-- chart: bar -->"
    text, claims = SectionReply(reply, title="", passages=passages).finish()
    claims = [
        replace(c, verdict="unsupported" if "777" in c.sentence else "supported") for c in claims
    ]
    return replace(report, sections=(Section(1, "Sales", text=text, claims=tuple(claims)),))


@pytest.mark.parametrize(
    ("cells", "drawn"),
    [
        (["$1.2 billion", "$900 million", "n/a"], [("$ billion", [1.2, 0.9, None])]),
        (["12.25亿元", "9,800万元"], [("亿元", [12.25, 0.98])]),
        (["+4.5%", "−2%", "(3%)"], [("%", [4.5, -2, -3])]),
        (["1950", "2,100", "10-20", "over 50"], [("", [1950, 2100, None, None])]),
        (["up 5%", "down 3%"], []),
        (["5 GW", "3%"], []),
        (["5", "none"], []),
        (["11.75亿元", "约12亿元", "-0.5亿元", "—"], [("亿元", [11.75, 12, -0.5, None])]),
        (["-$5m", "$-6m", "$(7) million", "($8m)", "about $3m"], [("$ m", [-5, -6, -7, -8, 3])]),
        (["5%", "6%", "down about 7%"], [("%", [5, 6, None])]),
        (["Report 2021", "Report 2022"], []),
        (["2 W", "500 mW"], [("W", [2, 0.5])]),
        (["2 W", "3 W", "500 mw"], [("W", [2, 3, None])]),
        (["亏损2亿元", "净亏损约3亿元", "盈利7亿元", "1亿元"], [("亿元", [-2, -3, 7, 1])]),
        (["$5m loss", "loss of $2m", "$4m (profit)"], [("$ m", [-5, -2, 4])]),
        (["下降5%", "下降3%"], []),
    ],
)
def test_a_column_is_drawn_in_one_unit_or_not_at_all(cells, drawn):
    charts = charts_of("line", ["", "A"], [["x", cell] for cell in cells])
    assert [(chart.unit, chart.series[0].values) for chart in charts] == drawn


@pytest.mark.parametrize(
    ("language", "cells", "values"),
    [
        ("de", ["950", "1.200", "1.450"], [950, 1200, 1450]),
        ("de", ["1,450 t", "1.200,5 t", "-0,5 t"], [1.45, 1200.5, -0.5]),
        ("fr", ["1\u202f450", "12,5", "2 000"], [1450, 12.5, 2000]),
        ("de", ["0.95", "1.450", "2.5"], [0.95, None, 2.5]),
        ("en", ["950", "1.450", "1,200"], [950, 1.45, 1200]),
        ("es-MX", ["1.450", "1,200"], [1.45, 1200]),
    ],
)
def test_numbers_are_read_as_the_language_writes_them(language, cells, values):
    [chart] = charts_of("line", ["", "A"], [["x", cell] for cell in cells], language)
    assert (chart.series[0].values, chart.partial) == (values, None in values)


def test_values_are_written_as_the_language_writes_them():
    [chart] = charts_of("bar", ["", "A"], [["x", "1.450"], ["y", "2,5"]], "de")
    assert {"1.450", "2,5"} <= set(etree.fromstring(draw(chart)).itertext())


@pytest.mark.parametrize("kind", ["line", "bar"])
@pytest.mark.parametrize(
    "periods",
    [
        "2022|2023|2024E",
        "FY22|FY23|FY24",
        "Q3 2023|Q4 2023|Q1 2024",
        "2023年下半年|2024年上半年|2024年下半年",
        "2024年第一季度|2024年第二季度|2024年第三季度",
        "Nov 2023|Dec 2023|Jan 2024",
        "2024-9|2024-10|2024-11",
        "30.11.2024|01.12.2024|02.12.2024",
        "2021/22|2022/23|2023/24",
        "9月|10月|11月",
    ],
)
def test_time_runs_forward(kind, periods):
    labels = periods.split("|")
    rows = [[label, f"{value} t"] for label, value in zip(labels, (5, 9, 7), strict=True)]
    for listed in (rows, rows[::-1]):
        across = [["", *(row[0] for row in listed)], [["A", *(row[1] for row in listed)]]]
        for table in ([["", "A"], listed], across):
            [chart] = charts_of(kind, *table)
            assert (chart.labels, chart.series[0].values) == (labels, [5, 9, 7])


def test_a_ranking_of_years_and_months_over_new_year_keep_their_order():
    for kind, labels in (("bar", ["2022", "2024", "2023"]), ("line", ["11月", "12月", "1月"])):
        [chart] = charts_of(kind, ["", "A"], [[label, "5"] for label in labels])
        assert chart.labels == labels


@pytest.mark.parametrize(
    ("table", "left_out"),
    [
        ("甲|5 / 乙|9 / 合计|14", ["合计"]),
        ("Total|$2.1 billion / A|$900 million / B|$1.2 billion", ["Total"]),
        ("A|311 / B|422 / C|533 / Gesamt|1266", ["Gesamt"]),
        ("2022|5 / 2023|9 / 2024|4 / Mittel|6", ["Mittel"]),
        ("2022|100 / 2023|200 / 2024|300", []),
        ("Shell|90 / Total|70 / BP|60", []),
    ],
)
def test_a_total_is_no_point(table, left_out):
    rows = [row.split("|") for row in table.split(" / ")]
    [chart] = charts_of("bar", ["", "A"], rows)
    assert list(chart.left_out) == left_out
    assert chart.labels == [label for label, _ in rows if label not in left_out]


def test_each_unit_has_its_own_chart():
    rows = [["a", "1", "2", "3"], ["b", "", "", ""], ["c", "4", "5", "6"]]
    charts = charts_of("bar", ["", "A (t)", "B (%)", "C (t)"], rows)
    assert [[series.name for series in c.series] for c in charts] == [["A (t)", "C (t)"], ["B (%)"]]
    assert charts[0].labels == ["a", "c"]


@pytest.mark.parametrize(
    ("kind", "table", "drawn"),
    [
        ("line", "|2021年|2022年|注 / 营收|1亿元|2亿元|x", [("亿元", "2021年", "营收")]),
        (
            "line",
            "|FY2021|FY2022 / A (UK)|$1|$2 / B (US)|$3|$4",
            [("$", "FY2021", "A (UK)", "B (US)")],
        ),
        ("bar", "|2021|2022 / A|$1|$2 / B|$3|n/a / C|$5|$6", [("$", "A", "2021", "2022")]),
        ("bar", "|A|B / Sales|$1|$2 / Margin|3%|4%", [("$", "A", "Sales"), ("%", "A", "Margin")]),
        ("bar", "|A|B / Ore (t)|1|2 / Oil (l)|3|4", [("t", "A", "Ore (t)"), ("l", "A", "Oil (l)")]),
        ("bar", "Rank|Firm|Ore / 1|A|3 t / 2|B|2 t", [("t", "A", "Ore")]),
        ("line", "|Staff|Sites / a|3,000|4 / b|3,100|5", [("", "a", "Staff"), ("", "a", "Sites")]),
        ("line", "|Sales ($ million) / a|900 / b|1.2 billion", []),
        ("line", "Alone / a / b", []),
        ("bar", "|2021|2022", []),
    ],
)
def test_a_table_is_read_the_way_its_measures_run(kind, table, drawn):
    header, *rows = (row.split("|") for row in table.split(" / "))
    charts = charts_of(kind, header, rows)
    assert [(c.unit, c.labels[0], *(s.name for s in c.series)) for c in charts] == drawn


def test_long_names_lie_beside_their_bars():
    names = [f"{name}新能源科技股份有限公司" for name in ("甲地", "乙地", "丙地", "丁地")]
    [chart] = charts_of("bar", ["", "A"], [[name, str(n)] for n, name in enumerate(names)])
    texts = etree.fromstring(draw(chart)).iter("{*}text")
    heights = {text.text: float(text.get("y", 0)) for text in texts if not text.get("transform")}
    assert sorted(names, key=heights.__getitem__) == names


@settings(deadline=None, derandomize=True, max_examples=60)
@given(
    st.lists(st.integers(-(10**12), 10**12), min_size=2, max_size=9),
    st.sampled_from(["line", "bar"]),
)
def test_any_numbers_are_drawn_as_they_stand(numbers, kind):
    [chart] = charts_of(kind, ["", "A"], [["<x>", f"{number:,}"] for number in numbers])
    assert chart.series[0].values == numbers
    assert "<x>" in etree.fromstring(draw(chart)).itertext()


@pytest.mark.parametrize("indent", ["", "> ", "  "], ids=["alone", "quoted", "listed"])
@pytest.mark.parametrize(
    ("kind", "table", "verdict", "why"),
    [
        ("bar", TABLE, "supported", ""),
        ("pie", TABLE, "supported", "chart_kind_unknown"),
        ("bar", TABLE, "unsupported", "chart_rows_marked"),
        ("line", TABLE, "unchecked", "chart_rows_marked"),
        ("line", TABLE.replace(" [1]", "-900 [1]"), "supported", "chart_lacks_figures"),
        ("line", TABLE.replace(" [1]", "-900 [1]"), "unchecked", "chart_lacks_figures"),
    ],
    ids=range(6),
)
def test_a_table_has_its_chart_or_a_reason(report, passages, indent, kind, table, verdict, why):
    lines = f"<!-- chart: {kind} -->\n\n{table}".split("\n")
    reply = "- Sales:\n\n" + "\n".join(indent + line for line in lines)
    text, claims = SectionReply(reply, title="", passages=passages).finish()
    section = Section(1, "Sales", text=text, claims=tuple(claims))
    assert section.awaits_check and not chart_warnings(section)
    checked = tuple(replace(claim, verdict=verdict, reason=None) for claim in claims)
    section = replace(section, claims=checked)
    assert [warning.id for warning in chart_warnings(section)] == ([why] if why else [])
    drawn = "<figure>" in render_article(replace(report, sections=(section,)), passages)
    assert drawn == (not why)


def test_the_line_survives_an_edit_and_is_no_sentence(charted, passages):
    [section] = charted.sections
    text = section_markdown(charted, passages, section)
    assert text.count("<!--") == 1 and "chart" not in str(sentences_of(section.text))
    typed = TypedText(text.replace("line", "bar"), section, {1: 1})
    assert typed.stored()[0] == section.text.replace("line", "bar") and not typed.changed
    alone = TypedText("<!-- chart: bar -->\n\nNo table.", section, {})
    assert alone.entries[0].text == "<!-- chart: bar -->"


def test_html_draws_only_rows_that_passed(charted, passages):
    figure = render_export(charted, passages, "html").decode().split("<figure>")[1]
    drawing, caption = figure.split("</figure>")[0].rsplit("</svg>", 1)
    assert ">311<" in drawing and "777" not in drawing and "<b>" not in drawing
    assert "<script" not in drawing and "without its marked rows" in caption and "[1]" in caption
    assert "<figure><img" in render_article(charted, passages)
    assert "<figure><img" in "".join(render_pieces(charted, passages).sections.values())


def test_word_has_a_chart_of_its_own(charted, passages):
    parts = zipfile.ZipFile(io.BytesIO(render_export(charted, passages, "docx")))
    chart = etree.fromstring(parts.read("word/charts/chart1.xml"))
    points = [(p.get("idx"), p[0].text) for p in chart.findall(".//{*}numCache/{*}pt")]
    assert points == [("0", "311.0"), ("2", "405.0")]
    book = openpyxl.load_workbook(io.BytesIO(parts.read("word/embeddings/chart1.xlsx")))
    name, cells = chart.findtext(".//{*}numRef/{*}f").split("!")
    assert [cell.value for [cell] in book[name][cells.replace("$", "")]] == [311, None, 405]


def test_pdf_has_the_drawing(charted, passages):
    pytest.importorskip("typst", reason="needs the export extra")
    with pypdfium2.PdfDocument(render_export(charted, passages, "pdf")) as document:
        text = "".join(page.get_textpage().get_text_range() for page in document)
    assert text.count("311") == 2 and "Figure 1" in text


@pytest.mark.parametrize(
    ("years", "steps"), [((2000, 2015, 2020), (0, 3, 4)), ((2000, 2010, 2020), (0, 1, 2))]
)
def test_a_line_sets_years_as_far_apart_as_they_are(years, steps):
    rows = [[str(year), str(sales)] for year, sales in zip(years, (311, 777, 405), strict=True)]
    [chart] = charts_of("line", ["Year", "Sales"], rows)
    svg = etree.fromstring(draw(chart))
    first, middle, last = (float(dot.get("cx")) for dot in svg.iter("{*}circle", "circle"))
    assert (middle - first) / (last - first) == pytest.approx(steps[1] / steps[2], abs=0.001)
    assert [chart.labels[step] for step in steps] == list(map(str, years))
    assert len(svg.findall("{*}polyline")) == 1


@pytest.mark.parametrize(
    "labels",
    [
        ["二〇二二年", "二〇二三年", "二〇二四年"],
        ["23Q3", "23Q4", "24Q1"],
        ["3Q23", "4Q23", "1Q24"],
        ["Q3'23", "Q4'23", "Q1'24"],
        ["23H2", "24H1"],
        ["111年", "112年", "113年"],
    ],
    ids=range(6),
)
def test_time_runs_forward_in_short_and_chinese_years(labels):
    rows = [[label, str(7 + n * n)] for n, label in enumerate(labels)]
    [chart] = charts_of("line", ["", "A"], rows[::-1])
    assert chart.labels == labels


NAMES = st.lists(st.sampled_from(["Wm", "international", "内蒙古", "2024"]), min_size=1, max_size=6)


@settings(deadline=None, derandomize=True, max_examples=120)
@given(
    st.sampled_from(["line", "bar"]),
    st.lists(st.tuples(NAMES.map(" ".join), st.integers(-(10**7), 10**9)), min_size=2, max_size=30),
    st.integers(1, 3),
    st.sampled_from([PAGE_WIDTH, PHONE_WIDTH]),
)
def test_no_label_overlaps_another_or_leaves_the_drawing(kind, points, count, width):
    names, values = map(list, zip(*points, strict=True))
    series = [Series(names[-n % 2], values[n:] + values[:n]) for n in range(count)]
    svg = etree.fromstring(draw(Chart(kind, "MW", names, series), width))
    labels = [
        Label([text.text], float(text.get("x")), float(text.get("y")), text.get("text-anchor"))
        for text in svg.iter("{*}text")
    ]
    assert all(label.left > -1 and label.left + label.width < width + 1 for label in labels)
    for one, other in combinations(labels, 2):
        beside = max(one.left - other.left - other.width, other.left - one.left - one.width) >= 0
        assert beside or abs(one.top - other.top) >= SIZE


def test_many_months_stand_upright_and_only_some_are_named():
    months = [f"{2023 + n // 12}-{n % 12 + 1:02}" for n in range(30)]
    [chart] = charts_of("bar", ["Month", "Load"], [[month, "7"] for month in months])
    named = [text for text in etree.fromstring(draw(chart, PHONE_WIDTH)).itertext() if "-" in text]
    assert not chart.lying and 2 < len(named) < 6 and named[-1] == months[-1]


@pytest.mark.parametrize("kind", ["bar", "line"])
@pytest.mark.parametrize("names", [["2024年", "2023年", "2022年"], ["丙厂", "乙厂", "甲厂"]])
def test_a_total_under_two_columns_does_not_turn_the_chart(kind, names):
    figures = [["41", "盈利 5"], ["30", "亏损 3"], ["22", "2"], ["93", "4"]]
    rows = [[name, *cells] for name, cells in zip([*names, "合计"], figures, strict=True)]
    [chart] = charts_of(kind, ["", "收入（亿元）", "利润（亿元）"], rows, "zh")
    assert chart.labels == (names[::-1] if "年" in names[0] else names)
    assert chart.left_out == ("合计",) and sorted(chart.values) == [-3, 2, 5, 22, 30, 41]
