from hypothesis import given
from hypothesis import strategies as st

from deep_research.evidence import read_document
from deep_research.evidence.reading.csv import read_delimited


def read_text(text, name="a.csv"):
    return read_document(text.encode(), f"file:///{name}")


def shape(document):
    return [block.rows or (block.kind, block.text) for block in document.blocks]


def test_tables_below_one_another_keep_their_own_titles_and_notes():
    text = (
        "Fruit\nKind,Kg\nFig,3\n\nStone fruit\nPlum,4\nDried weight\n\nStaff\nTeam,Heads\nSales,7\n"
    )
    assert shape(read_text(text)) == [
        ("paragraph", "Fruit"),
        (("Kind", "Kg"), ("Fig", "3"), ("Stone fruit", ""), ("Plum", "4")),
        ("note", "Dried weight"),
        ("paragraph", "Staff"),
        (("Team", "Heads"), ("Sales", "7")),
    ]


def test_groups_that_stand_out_and_numbered_notes():
    text = ",Kind,Kg\nFruit\n,Fig,3\nNuts\n,Pecan,4\n\n"
    text += "Notes\n1,Weighed after drying for a week\n2,Shells are not counted in\n"
    assert shape(read_text(text)) == [
        (("Kind", "Kg"), ("Fruit", ""), ("Fig", "3"), ("Nuts", ""), ("Pecan", "4")),
        ("note", "Notes"),
        ("note", "1: Weighed after drying for a week"),
        ("note", "2: Shells are not counted in"),
    ]


def test_one_numbered_note_is_no_row():
    text = "Kind,Kg\nFig,3\n\n1,Weighed after drying for a week\n"
    assert shape(read_text(text))[1] == ("note", "1: Weighed after drying for a week")


def test_an_empty_column_parts_tables_but_not_years():
    assert shape(read_text("Kind,Kg,,Team,Heads\nFig,3,,Sales,7\nPlum,4,,,\n")) == [
        (("Kind", "Kg"), ("Fig", "3"), ("Plum", "4")),
        (("Team", "Heads"), ("Sales", "7")),
    ]
    assert len(read_text("Kind,2022,,2023,2024\nFig,3,,5,7\nPlum,4,,,\n").blocks) == 1


def test_lines_above_a_header_of_two_rows():
    assert shape(read_text("编制：甲公司,,单位：元\n项目,本期,\n,收入,成本\n阀门,5,3\n")) == [
        ("paragraph", "编制：甲公司 单位：元"),
        (("项目", "本期", "本期"), ("", "收入", "成本"), ("阀门", "5", "3")),
    ]


def test_names_and_values_above_a_header_are_its_titles():
    assert shape(read_text("Unit,tonnes\nRate,7\nOld,,New,\nKind,Kg,Sort,Kg\nFig,3,Plum,4\n")) == [
        ("paragraph", "Unit: tonnes"),
        ("paragraph", "Rate: 7"),
        (("Old", "Old", "New", "New"), ("Kind", "Kg", "Sort", "Kg"), ("Fig", "3", "Plum", "4")),
    ]


@given(
    st.lists(st.lists(st.sampled_from(["", "", "", "w{}", "w{}:", "7{}"]), max_size=6), max_size=9)
)
def test_no_layout_loses_a_cell(kinds):
    rows = [[kind.format(f"{r}{c}") for c, kind in enumerate(row)] for r, row in enumerate(kinds)]
    content = read_delimited("sep=,\n" + "\n".join(map(",".join, rows)))
    text = "\n".join(block.written() for block in content.blocks)
    assert all(cell in text for row in rows for cell in row)
