"""Each figure of a delimited file stands under the names that were meant for it."""

import pytest

from deep_research.evidence import read_document


def read(text):
    return read_document(text.encode(), "file:///a.csv")


@pytest.mark.parametrize(
    ("upper", "lower", "filled"),
    [
        ("t,2023,,2024,", ",In,Out,In,Out", "t,2023,2023,2024,2024"),
        ("t,,2023,,2024", ",In,Out,In,Out", "t,2023,2023,2024,2024"),
        (",,2023,,,2024,", "Port,A,B,C,A,B,C", ",2023,2023,2023,2024,2024,2024"),
        (",,2023,,,2024", "Port,In,Out,In,Out,Net", ",2023,2023,2024,2024,2024"),
        (",,2023,,2024,", "Port,Area,In,Out,In,Out", ",,2023,2023,2024,2024"),
        (",,2023,,2024,Change", "Port,In,Out,In,Out,Net", ",2023,2023,2024,2024,Change"),
    ],
)
def test_period_heads_its_own_columns(upper, lower, filled):
    figures = ",110" * upper.count(",")
    (table,) = read(f"{upper}\n{lower}\nNorth{figures}\nSouth{figures}\n").blocks
    assert ",".join(table.rows[0]) == filled


@pytest.mark.parametrize("title", ["", "Harbour fees\n\n"])
@pytest.mark.parametrize("names", [("North", "South"), ("1", "2")])
def test_header_one_cell_short_leaves_the_row_names_unnamed_and_says_so(title, names):
    document = read(title + "fee,ships\n{},80,12\n{},90,14\n".format(*names))
    assert document.blocks[-1].rows[:2] == (("", "fee", "ships"), (names[0], "80", "12"))
    assert len(document.unread) == 1


def test_separator_at_the_end_of_each_row_shifts_nothing():
    document = read("port,fee\nNorth,80,\nSouth,90,\n")
    assert (document.blocks[0].rows[0], document.unread) == (("port", "fee"), ())
