"""A title is flagged while the report does not bear out its figure."""

from dataclasses import replace

import pytest

from deep_research.core.records import Claim, Report, SavedPassage, Section
from deep_research.export.hand_edits import EarlierRendering, read_back
from deep_research.export.layout import lay_out
from deep_research.export.markdown import render_markdown
from deep_research.export.sources import number_sources
from deep_research.export.titles import title_verdicts

PASSAGES = {1: SavedPassage(1, "https://a.test", "Sales", "Sales rose 12% in 2024.")}


def titled(title):
    claim = Claim("Sales rose 12% in 2024.", (1,), "supported")
    section = Section(1, title, text="Sales rose 12% in 2024 ⟦0:1⟧.", claims=(claim,))
    return Report("r", "Sales", title, "en", "2026-01-05", sections=(section,))


@pytest.mark.parametrize(
    ("title", "flag"),
    [
        ("Sales rose 12% in 2024", ""),
        ("RFC 9110 and bug #4127", ""),
        ("Top 10 risks to 2030", ""),
        ("Sales rose 97% in 2024", " [unverified]"),
        ("Sales rose 12% in 2019", " [unverified]"),
    ],
)
def test_a_title_with_a_figure_that_the_report_lacks_is_flagged(title, flag):
    lines = render_markdown(titled(title), PASSAGES).splitlines()
    assert {f"# {title}{flag}", f"## {title}{flag}"} <= set(lines)
    layout = lay_out(titled(title), PASSAGES)
    assert layout.title == layout.sections[0].title == title + flag
    assert any("unverified" in note for note in layout.notes) == bool(flag)


def test_a_titles_flag_is_not_read_back_as_an_edit():
    report = titled("Sales rose 97%")
    file = render_markdown(report, PASSAGES, standalone=True)
    edits = read_back(file.encode(), report, PASSAGES, EarlierRendering(file, {1: ""}))
    assert (edits.title, edits.sections[0].title, edits.notes) == (None, "Sales rose 97%", ())


def test_a_titles_figure_may_come_from_another_sections_sentence_but_not_its_passage():
    passages = {1: replace(PASSAGES[1], text="Sales rose 12% in 2024. Costs fell 35%.")}
    report = titled("Sales")
    others = (Section(2, "Up 12%", text="Good."), Section(3, "Down 35%", text="Good."))
    report = replace(report, title="Down 35%", sections=(*report.sections, *others))
    assert title_verdicts(report, number_sources(report, passages)) == {3: "unsupported"}
