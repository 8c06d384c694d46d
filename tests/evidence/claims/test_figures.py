from decimal import Decimal

import pytest

from deep_research.evidence.claims.figures import find_figures, has_figure


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("from 900 to 1.2 million", [900, 1_200_000]),
        ("between 1.2 and 1.5 billion", [1_200_000_000, 1_500_000_000]),
        ("two hundred and five", [205]),
        ("one million two hundred thousand", [1_200_000]),
        ("half a million, a dozen", [500_000, 12]),
        ("一亿二千万", [120_000_000]),
        ("一百零五", [105]),
        ("三点五亿", [350_000_000]),
        ("1亿2000万", [120_000_000]),
        ("3千米", [3000]),
        ("100，200", [100, 200]),
        ("RMB100 million", [100_000_000]),
        ("百分之三点五", [Decimal("3.5")]),
    ],
)
def test_values(text, values):
    assert [figure.value for figure in find_figures(text)] == values


@pytest.mark.parametrize(
    ("text", "written", "kind", "value"),
    [
        ("450克朗", "450克朗", "crown", 450),
        ("450万克朗", "450万克朗", "crown", 4_500_000),
        ("5千克朗", "5千克朗", "crown", 5000),
        ("3克拉", "3克拉", "carat", 3),
        ("30天文单位", "30", "", 30),
        ("450克黄金", "450克", "gram", 450),
        ("5千克", "5千克", "gram", 5000),
        ("5百分点", "5百分点", "points", 5),
        ("30万千瓦", "30万千瓦", "W", 300_000_000),
        ("三十万千瓦", "三十万千瓦", "W", 300_000_000),
        ("二十五千米", "二十五千米", "metre", 25_000),
        ("一百零五千克", "一百零五千克", "gram", 105_000),
        ("二十万五千米", "二十万五千米", "metre", 205_000),
    ],
)
def test_a_unit_is_read_whole_or_not_at_all(text, written, kind, value):
    [figure] = find_figures(text)
    assert (text[figure.start : figure.end], figure.kind, figure.value) == (written, kind, value)


@pytest.mark.parametrize(
    "sentence",
    [
        "Sales rose 12%.",
        "It began in 2019.",
        "Twelve firms left.",
        "占比三成。",
        "共１２家。",
        "Use v3.7.0.",
    ],
)
def test_states_a_figure(sentence):
    assert has_figure(sentence)


@pytest.mark.parametrize(
    "sentence",
    [
        "1. Cut CO2 with IPv6, 5G, GPT-4 and H100 chips.",
        "(2) COVID-19 spread [3].",
        "3、降低成本。",
        "There are two reasons, and one may matter first.",
        "See https://example.org/2024/12.",
        "这一点十分重要，千万不要一成不变。",
        "三星和百度参与了一带一路和十四五规划。",
        "本节从三个方面讨论第一个问题。",
        "Section 3 and Table 2 compare them.",
    ],
)
def test_states_no_figure(sentence):
    assert not has_figure(sentence)


def test_a_name_or_a_list_number_is_no_figure():
    assert has_figure("Sales rose 12%.") and not has_figure("1. CO2 is a gas.")
