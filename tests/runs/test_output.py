"""A file that the user changed is never overwritten, and can be taken in."""

import re
from pathlib import Path
from types import SimpleNamespace

import pytest

from deep_research.core.records import Claim, Report, SavedPassage, Section
from deep_research.errors import UnknownReportError
from deep_research.export import files
from deep_research.prose import stored
from deep_research.runs import report_file
from deep_research.service import exports

pytestmark = pytest.mark.slow


def change(path, old, new):
    path = Path(path)
    path.write_bytes(path.read_bytes().replace(old.encode(), new.encode()))
    return path, path.read_bytes()


def test_a_changed_file_stays_and_its_changes_join_later_ones(install, report):
    service, report_id = install.service, report.report_id
    path, mine = change(report.output_path, "## Cost\n\n", "## Price\n\nMy own remark.\n\n")
    assert service.export_report(report_id, "md") == path
    service.revise_section(report_id, 3, "Shorter.")
    install.drain()
    service.add_section(report_id, "Recycling", after=2)
    later = install.finish(report_id)
    assert path.read_bytes() == mine and str(path) in later.warnings[0]
    assert Path(later.output_path).read_text("utf-8") == later.content

    service.import_edits(report_id)
    merged = install.finish(report_id)
    assert [s.title for s in merged.sections] == ["Summary", "Price", "Recycling", "Safety"]
    [only] = service.get_changes(report_id).changes
    assert (only.section_id, only.added, only.removed) == (2, ["My own remark."], [])
    assert (merged.output_path, merged.warnings) == (str(path), [])
    assert list(path.parent.glob("*.md")) == [path]
    assert (path.parent / "edited" / path.name).read_bytes() == mine


def test_the_users_text_wins_over_a_later_revision_which_stays_a_version(install, report):
    change(report.output_path, "## Cost\n\n", "## Cost\n\nMy own remark.\n\n")
    install.service.revise_section(report.report_id, 2, "Shorter.")
    install.drain()
    install.service.import_edits(report.report_id)
    merged = install.finish(report.report_id)
    assert (
        re.sub(r"(?:My own remark|\*A sentence marked).*\n\n", "", merged.content) == report.content
    )
    assert "My own remark." in merged.content
    assert "version 2 still has" in merged.warnings[0]


def test_a_new_title_and_sections_added_and_removed_by_hand(install, report):
    safety = report.content[report.content.index("## Safety") : report.content.index("## Ref")]
    change(report.output_path, safety, "## Outlook\n\nIt is bright.\n\n")
    change(report.output_path, f"# {report.title}", "# Batteries")
    install.service.import_edits(report.report_id)
    merged = install.finish(report.report_id)
    assert [s.title for s in merged.sections] == ["Summary", "Cost", "Outlook"]
    assert [file.name for file in Path(merged.output_path).parent.glob("*.md")] == ["Batteries.md"]


def test_a_changed_export_is_not_overwritten_but_our_own_is(install, report):
    first = install.service.export_report(report.report_id, "html")
    install.service.edit_section(report.report_id, 2, title="Price")
    install.drain()
    assert install.service.export_report(report.report_id, "html") == first
    _, mine = change(first, "Price", "My price")
    second = install.service.export_report(report.report_id, "html")
    assert second != first and first.read_bytes() == mine


def test_a_file_saved_again_during_its_import_adds_no_section_twice(install, report):
    change(report.output_path, "## Safety", "## Outlook\n\nIt is bright.\n\n## Safety")
    install.service.import_edits(report.report_id)
    change(report.output_path, "It is bright.", "It is dim.")
    install.drain()
    install.service.import_edits(report.report_id)
    merged = install.finish(report.report_id)
    assert [s.title for s in merged.sections] == ["Summary", "Cost", "Outlook", "Safety"]
    assert "It is dim." in merged.content and "bright" not in merged.content


def test_a_file_that_could_not_be_replaced_is_read_as_the_version_it_shows(
    install, report, monkeypatch
):
    replace = files._replace

    def locked(temporary, path):
        if path.suffix == ".md":
            raise PermissionError("It is open in an editor")
        replace(temporary, path)

    with monkeypatch.context() as patch:
        patch.setattr(files, "_replace", locked)
        install.service.edit_section(report.report_id, 3, title="Risk")
        install.drain()
    change(report.output_path, "## Cost", "## Price")
    install.service.import_edits(report.report_id)
    merged = install.finish(report.report_id)
    assert [s.title for s in merged.sections] == ["Summary", "Price", "Risk"]


def test_the_same_change_can_be_taken_in_again_after_an_undo(install, report):
    for _ in range(2):
        change(report.output_path, "## Cost", "## Price")
        install.service.import_edits(report.report_id)
        assert "## Price" in install.finish(report.report_id).content
        install.service.restore_version(report.report_id, 1)
        install.drain()


@pytest.mark.parametrize("changed", [False, True])
def test_a_file_of_the_first_release_is_told_from_a_changed_one(install, report, changed):
    path, _ = change(report.output_path, "## Cost", "## Price" if changed else "## Cost")
    (path.parent / ".written").unlink()
    (path.parent / ".revision").write_text("0")
    install.service.export_report(report.report_id, "html")
    install.service.edit_section(report.report_id, 3, title="Risk")
    after = install.finish(report.report_id)
    assert (after.output_path != str(path), bool(after.warnings)) == (changed, changed)


@pytest.mark.parametrize("remark", ["", "My remark.\n"])
def test_a_file_of_the_first_release_gains_its_flags_unless_it_was_changed(tmp_path, remark):
    claims = (Claim("It fell.", (1,), "unsupported"), Claim("It rose.", (1,), "unchecked"))
    section = Section(1, "Cost", text="It fell ⟦0:1⟧.⟦0:!⟧ It rose ⟦1:1⟧.", claims=claims)
    report = Report("r", "Grid", "Grid", "en", "2026-01-05", version=1, sections=(section,))
    passages = {1: SavedPassage(1, "https://a.example/", "A", "It rose.")}
    edit = SimpleNamespace(report=report, passages=lambda: passages, at_version=lambda n: report)
    settings = SimpleNamespace(data_dir=tmp_path)
    path = report_file.folder(settings, "r").path / "Grid.md"
    path.parent.mkdir(parents=True)
    (path.parent / ".revision").write_text("0")
    old = (
        "# Grid\n\n## Cost\n\nIt fell [1]. [unverified] It rose [1].\n\n"
        f"## References\n\n1. [A](https://a.example/)\n{remark}"
    )
    path.write_bytes(old.encode())

    assert report_file.publish(settings, edit) == path
    assert bool(report_file.edited(settings, report)) == bool(remark)
    text = path.read_text("utf-8")
    assert text == old if remark else "It rose [1]. [unchecked]" in text


def test_a_report_deleted_during_an_export_leaves_no_folder(install, report, monkeypatch):
    def render(*arguments):
        install.service.delete_report(report.report_id)
        return b"late"

    monkeypatch.setattr(exports, "render_export", render)
    with pytest.raises(UnknownReportError):
        install.service.export_report(report.report_id, "html")
    assert not Path(report.output_path).parent.exists()


def test_no_section_is_parsed_while_a_version_holds_the_write_lock(install, monkeypatch):
    parsed, publish = [], report_file.publish

    def counting(*arguments):
        before = stored._marked_throughout.cache_info().misses
        path = publish(*arguments)
        parsed.append(stored._marked_throughout.cache_info().misses - before)
        return path

    stored._marked_throughout.cache_clear()
    monkeypatch.setattr(report_file, "publish", counting)
    report_id = install.research().report_id
    install.service.revise_section(report_id, 2, "Say more.")
    assert (install.finish(report_id).version, parsed) == (2, [0, 0])
