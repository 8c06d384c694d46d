"""Each piece of a table makes sense alone."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deep_research.evidence import Document
from deep_research.evidence.document import Block, text_of
from deep_research.evidence.passage_splitting import split_passages
from deep_research.evidence.text import count_tokens

HEADER = (("", "Year ended", "Year ended"), ("", "2024", "2023"))
ROWS = tuple((f"Line{n}", f"{n},001", f"({n},002)") for n in range(1, 200))


def passages(*blocks, **fields):
    return split_passages(Document("u", "t", text_of(blocks), blocks=blocks, **fields))


def holding(found, words):
    [passage] = [passage for passage in found if words in passage.text]
    return passage


def test_a_far_row_has_its_name_unit_header_group_note_and_page():
    rows = (*HEADER, ("Current assets:", "", ""), *ROWS)
    pages = tuple(12 + n // 80 for n in range(len(rows)))
    found = passages(
        Block("heading", "Parent company", 2, 12),
        Block("paragraph", "The year was calm. " * 60 + "The balances follow.", page=12),
        Block("paragraph", "In thousands", page=12),
        Block("table", "Table 4", page=12, rows=rows, row_pages=pages),
        Block("note", "Restated.", page=14),
    )
    passage = holding(found, "| Line190 | 190,001 | (190,002) |")
    assert passage.page == 14 and passage.text.startswith("Parent company\n")
    assert passage.text.endswith("\nRestated.")
    assert (
        "The balances follow.\nIn thousands\nTable 4\n|  | Year ended | Year ended |\n"
        "|  | 2024 | 2023 |\n| Current assets: |  |  |\n"
    ) in passage.text


def test_a_table_takes_nothing_from_the_one_before():
    first, second = (Block("table", rows=(*HEADER, row)) for row in ROWS[:2])
    found = passages(
        Block("paragraph", "In millions"), first, Block("paragraph", "In units"), second
    )
    assert "millions" not in holding(found, "Line2").text and len(found) == 2


def test_a_sheet_is_named():
    [passage] = passages(
        Block("table", page=2, rows=ROWS[:2]), page_kind="sheet", sheets=("A", "B")
    )
    assert (passage.page, passage.page_kind, passage.sheet) == (2, "sheet", "B")


CELLS = st.sampled_from(["", "12", "2024", "a|b", "储能", "word " * 30, "Long. " * 700]).map(
    str.strip
)


@pytest.mark.slow
@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.integers(1, 4).flatmap(lambda n: st.lists(st.tuples(*[CELLS] * n), min_size=1, max_size=9))
)
def test_no_row_is_lost_and_no_piece_is_huge(rows):
    rows = tuple((f"Row{n}", *row) for n, row in enumerate(rows))
    found = passages(Block("table", rows=rows))
    assert all(any(f"| {row[0]} |" in p.text for p in found) for row in rows)
    for passage in found:
        assert count_tokens(passage.text) < 3000
        assert all(line.count("|") <= len(rows[0]) + 1 for line in passage.text.split("\n"))


@pytest.mark.parametrize(
    ("label", "goes_on"),
    [
        (Block("paragraph", "（续）"), True),
        (Block("paragraph", "Table 4 (continued)"), True),
        (Block("heading", "Balances (Fortsetzung)", 2), True),
        (Block("paragraph", "Table 5 (continued)"), False),
        (Block("paragraph", "Sales (Europe)"), False),
        (Block("paragraph", "(thousands)"), False),
        (Block("paragraph", "（元）"), False),
        (Block("heading", "Staff", 2), False),
    ],
)
def test_a_table_that_goes_on_under_a_remark_keeps_its_unit(label, goes_on):
    first, second = (Block("table", rows=(*HEADER, row)) for row in ROWS[:2])
    lead = [Block("paragraph", text) for text in ("Table 4", "Sales (Asia)", "In millions")]
    found = passages(Block("heading", "Balances", 2), *lead, first, label, second)
    text = holding(found, "Line2").text
    assert ("In millions" in text) == goes_on and label.text in text and len(found) == 2


def test_a_form_s_blank_lines_are_one_row_after_its_figures():
    blanks = [(name, "", "") for name in ("Loans", "Bonds", "Leases", "Tax")]
    rows = (*HEADER, ("Debts:", "", ""), *blanks, ROWS[0], ("", "", ""), ("Fees", "", ""), ROWS[1])
    [passage] = passages(Block("table", rows=rows))
    assert passage.text.splitlines()[2:] == [
        "| Debts: |  |  |",
        "| Line1 | 1,001 | (1,002) |",
        "| Line2 | 2,001 | (2,002) |",
        "| Loans; Bonds; Leases; Tax; Fees |  |  |",
    ]


def test_the_names_of_nested_groups_stay_in_place():
    rows = (*HEADER, ("Assets", "", ""), ("Current", "", ""), ROWS[0])
    [passage] = passages(Block("table", rows=rows))
    assert passage.text == text_of([Block("table", rows=rows)])


def test_a_unit_reaches_its_table_from_a_line_of_labels_and_under_a_second_header():
    blocks = (
        Block("table", rows=(("√适用 □不适用", ""), ("", "单位：万元"))),
        Block("table", rows=(("", "2020年"), ("收入", "1,582"))),
        Block("table", rows=(("", "2020年末"), ("总资产", "6,278"))),
        Block("table", rows=(("", "男", "女"), ("员工", "900", "544"))),
    )
    passages = split_passages(Document("u", "", text_of(blocks), blocks=blocks))
    assert ["单位：万元" in passage.text for passage in passages] == [True, True, False]


def test_a_different_table_keeps_its_own_cells_and_borrows_no_unit():
    blocks = (
        Block("paragraph", "In millions of dollars"),
        Block("table", rows=(("Revenue", "2024"), ("Cloud", "1,582"))),
        Block("table", rows=(("Feature", "A", "B"), ("Backup", "Yes", "Yes"))),
        Block("table", rows=(("Employees", "2024"), ("Cloud", "3,200"))),
    )
    _, features, staff = split_passages(Document("u", "", text_of(blocks), blocks=blocks))
    assert features.text == "| Feature | A | B |\n| Backup | Yes | Yes |"
    assert staff.text.startswith("| Employees")


def test_a_group_ends_at_its_total():
    rows = [("", "2024"), ("Current assets:", ""), ("Cash", "10"), ("Total current assets", "10")]
    table = Block("table", rows=(*rows, *((f"Plant number {n}", "1,000") for n in range(150))))
    passages = split_passages(Document("u", "", table.written(), blocks=(table,)))
    assert len(passages) > 2 and not any("Current" in passage.text for passage in passages[1:])
