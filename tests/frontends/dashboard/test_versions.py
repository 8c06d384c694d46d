"""What the Versions tab says of a change."""

from dataclasses import replace

import pytest
from dashboards import html

pytestmark = pytest.mark.slow

BEFORE = "Output reached 400 tonnes [1]."


def changes_shown(visit, report_id):
    return html(visit(report=report_id)).partition('class="ui-changes"')[2]


def test_a_new_sentence_that_failed_is_not_shown_as_good(install, visit, judged):
    service, report_id = install.service, judged.report_id
    service.edit_section(report_id, 1, f"{BEFORE} Output will reach 9,999 tonnes [1].")
    install.drain()
    [change] = service.get_changes(report_id).changes
    assert change.added == change.added_with_mark == ["Output will reach 9,999 tonnes."]
    shown = changes_shown(visit, report_id)
    assert '<ins class="ui-waiting"' in shown and '<ins class="ui-completed"' not in shown


def test_a_change_of_formatting_alone_says_so(install, visit, judged):
    for text in (BEFORE, BEFORE.replace("Output", "**Output**")):
        install.service.edit_section(judged.report_id, 1, text)
        install.drain()
    assert "Only the formatting changed" in changes_shown(visit, judged.report_id)


@pytest.mark.parametrize(
    ("number", "change", "words"),
    [
        (0, {"passage_ids": ()}, "Other citations:</strong> Output reached 400 tonnes."),
        (0, {"verdict": "unchecked"}, "Now marked:</strong> Output reached 400 tonnes."),
        (2, {"verdict": "supported"}, "No longer marked:</strong> Nobody buys it."),
    ],
)
def test_a_changed_citation_or_mark_names_its_sentence(
    install, visit, judged, number, change, words
):
    with install.queue.store.reports.editing(judged.report_id) as edit:
        [section] = edit.report.sections
        claims = list(section.claims)
        claims[number] = replace(claims[number], **change)
        run = edit.add_run(edit.report.runs[-1].request)
        edit.set_run(run.id, state="done")
        new = edit.save_as_runs_own(run.id, replace(section, claims=tuple(claims)))
        edit.add_version(run.id, edit.report.title, [new])
    assert words in changes_shown(visit, judged.report_id)
