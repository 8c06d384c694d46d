"""A chart's labels stay plain text, and a table stays a table however much it looks like a chart."""

import pytest
from evidence.reading.pdf.pdf_files import drawn_blocks, printed

YEARS, VALUES = ["2021", "2022", "2023", "2024"], [52, 98, 75, 101]
FEES = (("Boat", "2024", "2023"), ("Tern", "1,120", "1,110"), ("Gull", "980", "970"))


def line(*points):
    (x, y), *rest = points
    return f"{x} {y} m " + "".join(f"{x} {y} l " for x, y in rest) + "S "


def block(x, y, width, height):
    return f"q 0.7 g {x} {y} {width} {height} re f Q "


def table(rows, left=100, top=400, ruled=True):
    right, bottom = left + 60 * len(rows[0]), top - 20 * len(rows)
    rules = [line((left, y), (right, y)) for y in range(bottom, top + 1, 20)]
    rules += [line((x, bottom), (x, top)) for x in range(left, right + 1, 60)]
    return "".join(rules if ruled else []) + "".join(
        printed(left + 5 + 60 * c, top - 14 - 20 * r, cell)
        for r, row in enumerate(rows)
        for c, cell in enumerate(row)
    )


NAMES = "".join(printed(120 + 60 * n, 486, year) for n, year in enumerate(YEARS))
LABELS = "".join(printed(125 + 60 * n, 504 + value, value) for n, value in enumerate(VALUES))
BARS = "".join(block(115 + 60 * n, 500, 30, value) for n, value in enumerate(VALUES))
TRACE = line(*((130 + 60 * n, 500 + value) for n, value in enumerate(VALUES)))
AXIS = "".join(
    line((100, 500 + n), (340, 500 + n)) + printed(78, 497 + n, n) for n in (0, 50, 100, 150)
)
GRID = "".join(line((x, 500), (x, 650)) for x in range(100, 341, 60))


@pytest.mark.parametrize(
    "marks", [BARS, AXIS + BARS, AXIS + GRID + BARS, AXIS + GRID + TRACE, AXIS]
)
@pytest.mark.parametrize("ruled", [True, False])
@pytest.mark.parametrize("place", [{"top": 450}, {"left": 390, "top": 620}])
def test_a_chart_is_text_without_its_scale_and_the_table_near_it_is_whole(marks, ruled, place):
    blocks = drawn_blocks(marks + NAMES + LABELS + table(FEES, ruled=ruled, **place))
    assert [found.rows for found in blocks if found.rows] == [FEES]
    assert [found.text for found in blocks if not found.rows] == [
        "2021, 2022, 2023, 2024, 52, 98, 75, 101"
    ]


def test_a_trace_needs_no_axis():
    [found] = drawn_blocks(TRACE + LABELS)
    assert (found.kind, found.text) == ("paragraph", "52, 98, 75, 101")


@pytest.mark.parametrize("gridded", [True, False])
def test_lying_bars_keep_their_names(gridded):
    stream = "".join(
        block(100, 600 - 30 * n, value, 16)
        + printed(70, 604 - 30 * n, year)
        + printed(104 + value, 604 - 30 * n, value)
        for n, (year, value) in enumerate(zip(YEARS, VALUES, strict=True))
    )
    for n in (100, 150, 200, 250) if gridded else ():
        stream += line((n, 500), (n, 630)) + printed(n - 8, 488, n)
    [found] = drawn_blocks(stream)
    assert found.text.startswith("2021, 52; 2022, 98; 2023, 75; 2024, 101")


def test_a_pie():
    stream = "q 0.7 g 50 500 m 50 550 150 550 150 500 c 100 500 l h f "
    stream += "50 500 m 50 450 150 450 150 500 c 100 500 l h f Q "
    labels = (60, 530, "30%"), (115, 530, "20%"), (60, 470, "10%"), (115, 470, "40%")
    [found] = drawn_blocks(stream + "".join(printed(*label) for label in labels))
    assert found.text == "30%, 20%, 10%, 40%"


MARKS = (
    ("Mark", "Boats", "Fee"),
    ("100", "5", "31"),
    ("90", "8", "47"),
    ("80", "3", "29"),
    ("70", "9", "12"),
)


@pytest.mark.parametrize("ruled", [True, False])
@pytest.mark.parametrize(
    "behind",
    [
        "",
        "".join(block(100 + 60 * n, 300, 60, 20 * (n + 2)) for n in range(3)),
        "".join(block(104, 363 - 20 * n, 70 + 25 * n, 12) for n in range(4)),
        "".join(block(285, 363 - 20 * n, 20 + 25 * n, 12) for n in range(4)),
    ],
    ids=["plain", "shaded cells", "highlighted rows", "bars in a column"],
)
def test_a_table_whose_figures_fall_evenly_is_no_chart(ruled, behind):
    assert [found.rows for found in drawn_blocks(behind + table(MARKS, ruled=ruled))] == [MARKS]
