"""A report says when the work is on the whole of it, and not on one section."""

import pytest


@pytest.mark.slow
def test_the_stage_names_the_storyline_and_the_editor_while_they_are_asked_for(
    install, service, world
):
    report_id, seen = install.start(), []

    def look(call):
        stage = service.get_report(report_id).stage
        if stage or call.fields & {"storyline", "edits"}:
            seen.append(stage)

    world.hook = look
    assert install.finish(report_id).stage is None
    service.revise_section(report_id, 2, "Shorter.")
    assert install.finish(report_id).version == 2
    assert seen == ["storyline", "editor", "editor"]


def test_a_restored_version_has_no_editor_in_its_timeline(install, service):
    report_id = install.research(sections=["Cost"]).report_id
    service.edit_section(report_id, 1, title="Price")
    install.drain()
    service.restore_version(report_id, 1)
    install.drain()
    kinds = [span.kind for span in service.activity(report_id).spans]
    first, renaming = ["gather", "storyline", "write", "check", "editor"], ["check", "assemble"]
    assert kinds == [*first, *renaming, "assemble"]
