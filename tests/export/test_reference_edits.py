"""An entry that a user changed in the file's reference list corrects that reference."""

# ruff: noqa: E501

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deep_research.core.records import Claim, Report, SavedPassage, Section
from deep_research.export.hand_edits import read_back
from deep_research.export.markdown import render_markdown
from deep_research.runs import schema_1

WEB, FILE = "https://a.example/p", "file:///notes/v3_final.md"
PASSAGES = {
    1: SavedPassage(1, WEB, "Survey", "Text.", "2026-01-02", "a.example"),
    2: SavedPassage(2, FILE, "v3_final.md", "Text."),
}
SECTION = Section(1, "Costs", text="Prices fell ⟦0:1,2⟧.", claims=(Claim("", (1, 2), "supported"),))
REPORT = Report("r", "T", "Grid", "en", "2026-01-05", sections=(SECTION,))
WRITTEN = render_markdown(REPORT, PASSAGES)
LINE = WRITTEN.splitlines()[-1].removeprefix("2. ")


def read(old, new):
    assert old in WRITTEN
    earlier = schema_1.rendering(REPORT, PASSAGES)
    return read_back(WRITTEN.replace(old, new).encode(), REPORT, PASSAGES, earlier)


EDITS = [
    ("[Survey]", r"[R\&D \[draft\]]", {WEB: {"title": "R&D [draft]"}}),
    ("2026-01-02", "March 2025", {WEB: {"date": "2025-03"}}),
    (", 2026-01-02", "", {WEB: {"date": ""}}),
    ("— a.example", "— Sea News", {WEB: {"publisher": "Sea News"}}),
    ("— a.example", "— Lee, Ann;\nWu, Bo, a.example", {WEB: {"authors": ["Lee, Ann", "Wu, Bo"]}}),
    ("— a.example", "— Lee, Ann, Sea News", {WEB: {"authors": ["Lee, Ann"], "publisher": "Sea News"}}),
    (LINE, f"{LINE} — 张三、李四，2025", {FILE: {"authors": ["张三", "李四"], "date": "2025"}}),
    (LINE, "港口年报", {FILE: {"title": "港口年报"}}),
    (LINE, "港务局. 年报[R]. 北港：海洋社，2025.", {FILE: {"authors": ["港务局"], "title": "年报", "kind": "report", "publisher": "北港：海洋社", "date": "2025"}}),
    (LINE, "Lee, A., & Wu, B. (2025). *Ports*. Sea Press.", {FILE: {"authors": ["Lee, A.", "Wu, B."], "title": "Ports", "publisher": "Sea Press", "date": "2025"}}),
]  # fmt: skip


@pytest.mark.parametrize(("old", "new", "corrections"), EDITS)
def test_a_changed_entry_is_a_correction_and_changes_no_section(old, new, corrections):
    edits = read(old, new)
    assert edits.corrections == corrections and edits.sections[0].text is None and not edits.notes


@pytest.mark.parametrize(
    "new", [f"{LINE}\n3. Another Survey", f"{LINE} (ask Ann)", "[Mine](https://b.example/)"]
)
def test_a_source_or_remark_of_the_users_own_corrects_nothing(new):
    edits = read(LINE, new)
    assert not edits.corrections and new.splitlines()[-1] in edits.sections[0].text


def test_mending_one_of_a_papers_authors_keeps_the_others():
    authors = [["Lee", "Ann"], ["Wo", "Bo"], ["Roy", "Cy"], ["Eze", "Di"]]
    paper = dict.fromkeys(("year", "doi", "journal", "volume", "issue", "pages"), "")
    passages = PASSAGES | {1: replace(PASSAGES[1], paper=paper | {"authors": authors})}
    typed = render_markdown(REPORT, passages).replace("Bo Wo", "Bo Wu").encode()
    edits = read_back(typed, REPORT, passages, schema_1.rendering(REPORT, passages))
    assert edits.corrections == {WEB: {"authors": ["Lee, Ann", "Bo Wu", "Roy, Cy", "Eze, Di"]}}


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    st.sampled_from(["Survey", "a.example", "2026-01-02", LINE]),
    st.lists(st.sampled_from(["w", ", ", " — ", ". ", "[R]", " (2020). ", ";", "\n", "2021"])),
)
def test_no_typed_word_is_lost(old, pieces):
    typed = "".join(f"w{n}w" if piece == "w" else piece for n, piece in enumerate(pieces))
    found = str(read(old, typed))
    assert all(f"w{n}w" in found for n, piece in enumerate(pieces) if piece == "w")
