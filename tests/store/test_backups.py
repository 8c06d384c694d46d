"""Copying the SQLite database on request."""

import shutil
import threading
from contextlib import closing

import pytest
from freezegun import freeze_time
from harness import SECTIONS, Install
from stored_reports import draft, listed, statuses

from deep_research import ReportService
from deep_research.errors import InputError, StorageError


def test_a_backup_made_during_writes_is_whole(install):
    done, saved = threading.Event(), [draft(install)]

    def write():
        while not done.is_set():
            saved.append(draft(install))

    writer = threading.Thread(target=write)
    writer.start()
    try:
        for number in range(5):
            before = set(saved)
            assert before <= statuses(install.service.backup(install.folder / f"{number}")).keys()
    finally:
        done.set()
        writer.join()


@pytest.mark.slow
def test_the_command_backs_up_into_a_new_folder_and_the_copy_restores(install):
    report = install.research(sections=SECTIONS[1:2])
    result = install.command("backup", "备份 it's/")
    [copy] = (install.folder / "备份 it's").iterdir()
    assert (result.returncode, result.stdout.strip()) == (0, str(copy))
    elsewhere = install.folder / "restored"
    elsewhere.mkdir()
    shutil.copy(copy, elsewhere / "reports.sqlite3")
    with ReportService(install.settings.model_copy(update={"data_dir": elsewhere})) as service:
        assert service.markdown(report.report_id) == report.content


@pytest.mark.slow
def test_backups_of_the_same_second_keep_each_other(install):
    with freeze_time("2030-01-02 03:04:05"):
        first = draft(install)
        earlier = install.service.backup(install.folder)
        second = draft(install)
        later = install.service.backup(install.folder)
    assert (statuses(earlier).keys(), statuses(later).keys()) == ({first}, {first, second})


@pytest.mark.parametrize(
    "name",
    ["reports.sqlite3", "reports.sqlite3-wal", "x/../reports.sqlite3-journal", "queue.sqlite3"],
)
def test_a_backup_never_lands_on_the_live_files(install, name):
    report_id = draft(install)
    with pytest.raises(InputError, match="belongs to the database in use"):
        install.service.backup(install.data / name)
    assert listed(install) == {report_id}


@pytest.mark.parametrize("content", [b"", b"my thesis"])
def test_a_backup_replaces_no_file(install, content):
    (file := install.folder / "mine").write_bytes(content)
    with pytest.raises(InputError, match="mine already exists"):
        install.service.backup(file)
    assert file.read_bytes() == content


def test_a_backup_that_cannot_be_written_names_the_place(install):
    (install.folder / "file").touch()
    with pytest.raises(StorageError, match=r"Cannot write a backup of the database in .*file"):
        install.service.backup(install.folder / "file" / "copy")


@pytest.mark.parametrize("path", ["", " ", "a\0b"])
def test_a_backup_needs_a_path(install, path):
    with pytest.raises((InputError, StorageError), match=r"not a path|Cannot write a backup"):
        install.service.backup(path)


def test_on_postgres_a_backup_points_to_pg_dump(install, postgres_url):
    install.env["DEEP_RESEARCH_DATABASE_URL"] = postgres_url
    with pytest.raises(InputError, match="pg_dump"):
        install.service.backup(install.folder / "copy")
    assert not (install.folder / "copy").exists()


@pytest.mark.slow
@pytest.mark.parametrize("place", ["same", "another"])
def test_a_restored_report_has_its_uploads_and_can_be_extended(install, place):
    report_id, notes = "0123456789ab", b"Tides follow the Moon.\n\n# Fees\n\nThe fee is 300 crowns."
    offline = {"planner_provider": "extractive", "writer_provider": "extractive"}
    install.service.create_once(
        report_id, "Tides", offline, [("潮汐.md", notes)], sections=["Tides"]
    )
    install.service.update_report_outline(report_id, confirm=True)
    install.service.generate_report(report_id)
    install.finish(report_id)
    backup = install.service.backup(install.folder / "copy")
    install.service.delete_report(report_id)

    restored = install if place == "same" else Install(install.world, install.folder / "new")
    with closing(restored):
        restored.data.mkdir(parents=True, exist_ok=True)
        shutil.copy(backup, restored.data / "reports.sqlite3")
        restored.service.add_section(report_id, "Fees")
        restored.drain()
        upload = restored.settings.uploads_dir.resolve() / report_id / "潮汐.md"
        assert upload.read_bytes() == notes
        markdown = restored.service.markdown(report_id)
        assert "300 crowns" in markdown and "[2]" not in markdown
        restored.service.refresh_report(report_id)
        restored.drain()
        assert restored.service.markdown(report_id) == markdown
        assert not [
            m.id for m in restored.service.get_report(report_id).messages if "source" in m.id
        ]


@pytest.mark.parametrize("form", ['"{}"', "\u202a{}\u202c", "“{}”", "'{}' "])
def test_a_copied_path_names_the_same_place(install, form):
    file, folder = install.folder / "monday.sqlite3", install.folder / "weekly"
    assert install.service.backup(form.format(file)) == file
    assert install.service.backup(form.format(f"{folder}/")).parent == folder
