from deep_research.prose.marks import Mark, brackets, find_marks, replace_marks

STORED = "Costs fell ⟦0:1003,1005⟧. Prices rose ⟦1:1007⟧.⟦1:!⟧ 增长⟦2:1005⟧(约)。"


def test_stored_form():
    marks = [Mark(0, (1003, 1005)), Mark(1, (1007,)), Mark(1), Mark(2, (1005,))]
    assert find_marks(STORED) == marks
    assert "".join(map(str, marks)) == "⟦0:1003,1005⟧⟦1:1007⟧⟦1:!⟧⟦2:1005⟧"


def test_marks_for_a_prompt():
    assert replace_marks(STORED, lambda mark: "") == "Costs fell. Prices rose. 增长(约)。"
    ids = {1003: 1, 1005: 2}
    shown = replace_marks(
        STORED, lambda mark: brackets(ids[p] for p in mark.passage_ids if p in ids)
    )
    assert shown == "Costs fell [1][2]. Prices rose. 增长[2]\\(约)。"
