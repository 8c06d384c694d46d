"""What a user changed in a report's file is found, and none of it is lost."""

import re
import textwrap
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deep_research.core.records import Claim, Report, SavedPassage, Section
from deep_research.errors import InputError
from deep_research.export.hand_edits import EditedSection, HandEdits, read_back
from deep_research.export.markdown import render_markdown
from deep_research.runs import schema_1

PASSAGES = {
    1: SavedPassage(1, "https://a.example/p", "A survey of prices", "Text.", "2026-01-02"),
    2: SavedPassage(2, "file:///notes/grid.md", "电网笔记", "Text."),
}
SECTIONS = (
    Section(
        7,
        "Costs *in* C#",
        text="Pack prices fell by a tenth last year ⟦0:1⟧.⟦0:!⟧",
        claims=(Claim("Pack prices fell by a tenth last year.", (1,), "unchecked"),),
    ),
    Section(2, "Code", text="Run this:\n\n```\n## no heading\n```"),
    Section(
        5,
        "展望",
        text="随着电网储能的发展，年产量继续上升⟦0:2⟧，成本也将进一步下降。",
        claims=(Claim("", (2,), "supported"),),
    ),
)
REPORT = Report(
    "r",
    "T",
    "Grid <b>",
    "en",
    "2026-01-05",
    options={"writer_provider": "extractive"},
    sections=SECTIONS,
)
FILE = render_markdown(REPORT, PASSAGES)
SAME = tuple(EditedSection(section.id, section.title, None) for section in SECTIONS)


def read_file(data, report, passages):
    return read_back(data, report, passages, schema_1.rendering(report, passages))


def read(text, report=REPORT):
    return read_file(text.encode(), report, PASSAGES)


def test_a_file_as_it_was_written_has_no_edits(report, passages):
    sections = tuple(EditedSection(s.id, s.title, None) for s in report.sections)
    data = render_markdown(report, passages).encode()
    assert read_file(data, report, passages) == HandEdits(None, sections, ())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "gbk"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "  \r\n", "\r"])
def test_however_it_was_saved(encoding, end):
    data = FILE.replace("上升", "下滑").replace("\n", end).encode(encoding)
    changed = EditedSection(
        5, "展望", "随着电网储能的发展，年产量继续下滑[2]，成本也将进一步下降。"
    )
    assert read_file(data, REPORT, PASSAGES) == HandEdits(None, (*SAME[:2], changed), ())


def test_wrapped_lines_are_no_edit():
    lines = [x if x.startswith("#") else textwrap.fill(x, 22) for x in FILE.split("\n")]
    assert read("\n".join(lines)) == HandEdits(None, SAME, ())


def test_the_legend_and_flags_are_no_edit():
    legend = re.search(r"\*A sentence marked.*\n", FILE)[0]
    assert read(FILE.replace(legend, "")) == HandEdits(None, SAME, ())
    for flag in ("", " [unverified]", "\n[unchecked]"):
        assert read(FILE.replace(" [unchecked]", flag)) == HandEdits(None, SAME, ())


def test_a_file_of_the_first_release_has_no_edits():
    claims = (Claim("涨了。", (1,), "unchecked"),)
    report = replace(REPORT, sections=(Section(1, "A", text="涨了⟦0:1⟧。(约数)", claims=claims),))
    old = "# Grid &lt;b>\n\n## A\n\n涨了[1]。(约数)\n"
    assert read(old, report) == HandEdits(None, (EditedSection(1, "A", None),), ())


def test_sections_are_renamed_moved_added_and_removed():
    head, costs, _, _, outlook, references = FILE.split("\n## ")
    renamed = "Prices \\& more\n" + costs.partition("\n")[2]
    parts = [head.replace("Grid", "Net"), "Mine\n\nWords [1].\n", outlook, renamed, references]
    sections = (EditedSection(None, "Mine", "Words [1]."), SAME[2])
    expected = HandEdits("Net <b>", (*sections, EditedSection(7, "Prices & more", None)), ())
    assert read("\n## ".join(parts)) == expected


def test_a_section_with_a_new_title_and_text_is_known_by_its_place():
    edits = read(re.sub("## 展望\n\n.*", "## Later\n\nWho knows?", FILE))
    assert edits.sections == (*SAME[:2], EditedSection(5, "Later", "Who knows?"))


def test_words_outside_the_sections_go_to_the_nearest():
    text = FILE.replace("\n\n", "\n\nBy me.\n\n", 1).replace("\n2. ", "\n   Too old.\n2. ")
    edits = read(f"Draft\n\n{text}\nMY NOTE\n")
    assert re.match(r"Draft\s+By me.\s+Pack", edits.sections[0].text)
    assert edits.sections[2].text.endswith("下降。\n\nToo old.\n\nMY NOTE")
    assert [note.values["title"] for note in edits.notes] == ["Costs *in* C#", "展望"]


def test_a_remark_keeps_the_entry_that_it_follows_but_not_our_note():
    edits = read(FILE.replace("model.*", "model.* Mine.").replace("01-02", "01-02 (old)"))
    assert edits.sections[0].text.startswith("Mine.\n\nPack")
    assert edits.sections[2].text.endswith("(https://a.example/p) — 2026-01-02 (old)")


@pytest.mark.parametrize("heading", ["## Works cited", "### References", "**References**", ""])
def test_the_reference_list_is_known_under_another_heading(heading):
    edits = read(FILE.replace("## References", heading))
    assert [s.id for s in edits.sections] == [7, 2, 5] and "survey" not in str(edits)


def test_a_section_may_be_called_references():
    report = replace(REPORT, sections=(SECTIONS[0], replace(SECTIONS[1], title="References")))
    text = render_markdown(report, PASSAGES)
    expected = HandEdits(None, (SAME[0], EditedSection(2, "References", None)), ())
    assert read(text, report) == read(text.rpartition("## References")[0], report) == expected


@pytest.mark.parametrize(
    "text", ["", "# Title\n\nWords.", "\x00\x01PK", FILE[FILE.rindex("## ") :]]
)
def test_a_file_with_no_section_is_refused(text):
    with pytest.raises(InputError, match="## Title"):
        read(text)


@pytest.mark.slow
@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    st.lists(
        st.tuples(
            st.integers(0, FILE.count("\n")),
            st.sampled_from(
                ["{0} {1}", "{0}\n{1}", "{1}\n{0}", "{0}\n## {1}", "{0}\n# {1}", "{1}"]
            ),
        ),
        max_size=4,
    )
)
def test_no_word_that_was_added_is_lost(changes):
    lines = FILE.split("\n")
    for number, (place, form) in enumerate(changes):
        lines[place] = form.format(lines[place], f"w{number}w")
    text = "\n".join([*lines, "## Last"])
    assert set(re.findall(r"w\dw", text)) == set(re.findall(r"w\dw", str(read(text))))


def test_a_traditional_reports_file_with_the_first_releases_simplified_labels():
    report = replace(REPORT, language="zh-TW", options={})
    text = schema_1.rendering(report, PASSAGES).file
    assert "## 参考文献" in text and read(text, report) == HandEdits(None, SAME, ())


def swapped(text, pattern):
    return re.sub(pattern, lambda found: found[0].translate(str.maketrans("12", "21")), text)


@pytest.mark.parametrize("marker", ["{}. ", "[{}] ", "{}、"])
@pytest.mark.parametrize("heading", ["## References", ""])
def test_renumbering_the_references_changes_no_section(marker, heading):
    text = swapped(FILE, r"(?m)\[\d\]|^\d\. ").replace("## References", heading)
    text = re.sub(r"(?m)^(\d)\. ", lambda found: marker.format(found[1]), text)
    assert read(text) == HandEdits(None, SAME, (), {1: 2, 2: 1})


def test_a_list_that_was_renumbered_without_the_text_is_not_believed():
    assert read(swapped(FILE, r"(?m)^\d\. ")) == HandEdits(None, SAME, ())


def test_the_number_of_a_reference_that_the_user_put_in_names_no_source():
    text = FILE.replace("[2]", "[3]").replace("\n2. ", "\n2. My own book\n3. ")
    assert read(text).numbers == {1: 1, 3: 2}
