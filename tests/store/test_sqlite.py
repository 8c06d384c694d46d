"""The SQLite file is whole at rest, and may be deleted or replaced under the program."""

import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from consoles import interruptible_worker, terminable_worker
from harness import PATIENCE, SECTIONS, until
from stored_reports import draft, listed, statuses

import deep_research

posix = pytest.mark.skipif(
    sys.platform == "win32", reason="Windows has no way to remove an open file"
)
FRONTEND = """
import sys
from deep_research import ReportService
service = ReportService()
print(service.create_report_plan("Tides", sections=["Cost"]).report_id, flush=True)
sys.stdin.readline()
"""


def in_the_file_alone(install):
    return statuses(shutil.copy(install.data / "reports.sqlite3", install.folder / "alone"))


@pytest.mark.slow
def test_the_file_holds_a_frontends_change_however_the_frontend_ends(install):
    frontend = install.python(FRONTEND, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    report_id = frontend.stdout.readline().decode().strip()
    frontend.kill()
    frontend.wait()
    assert in_the_file_alone(install) == {report_id: "draft"}


@pytest.mark.slow
@pytest.mark.parametrize("start", [terminable_worker, interruptible_worker])
def test_the_file_holds_the_work_of_a_worker_that_was_stopped(install, start):
    worker, stop = start(install)
    report_id = install.start(sections=SECTIONS[1:2])
    install.wait(report_id)
    stop()
    worker.wait(PATIENCE)
    assert in_the_file_alone(install) == {report_id: "completed"}


@pytest.mark.slow
def test_the_file_holds_the_work_of_a_worker_that_left_when_idle(install):
    report_id = install.start(sections=SECTIONS[1:2])
    install.python("from deep_research.jobs.worker import serve; serve(True)").wait(PATIENCE)
    assert in_the_file_alone(install) == {report_id: "completed"}
    assert [file.name for file in install.data.glob("reports.*")] == ["reports.sqlite3"]


def remove_folder(install):
    def gone():
        with suppress(OSError):  # A worker may add a file just as the folder is emptied.
            install.data.rename(install.folder / "deleted")
            return True

    until(gone, "the folder to go")
    shutil.rmtree(install.folder / "deleted")


@pytest.mark.parametrize(
    "remove",
    [
        pytest.param(remove_folder, marks=posix),
        lambda install: (install.data / "reports.sqlite3").unlink(),
    ],
    ids=["folder", "file"],
)
def test_a_report_accepted_after_a_deletion_is_kept(install, remove):
    draft(install)
    remove(install)
    report_id = draft(install)
    assert in_the_file_alone(install).keys() == listed(install) == {report_id}


@pytest.mark.slow
@posix
def test_a_worker_goes_over_to_the_new_database(install):
    install.worker()
    install.wait(install.start(sections=SECTIONS[1:2]))
    remove_folder(install)
    report_id = install.start(sections=SECTIONS[1:2])
    install.wait(report_id)
    assert listed(install) == {report_id}


@pytest.mark.slow
@posix
def test_a_started_worker_leaves_with_its_folder(install):
    install.env["DEEP_RESEARCH_WORKER_IDLE_EXIT"] = "600"
    worker = install.python("from deep_research.jobs.worker import serve; serve(True)")
    until(install.service.workers, "the worker")
    remove_folder(install)
    assert worker.wait(PATIENCE) == 0
    assert not install.data.exists()


@pytest.mark.slow
@posix
@pytest.mark.parametrize("started", [True, False])
def test_a_worker_leaves_when_the_program_is_uninstalled(install, started):
    install.env["DEEP_RESEARCH_WORKER_IDLE_EXIT"] = "600"
    site = install.folder / "site"
    shutil.copytree(Path(deep_research.__file__).parent, site / "deep_research")
    worker = install.python(
        f"import sys; sys.path.insert(0, {str(site)!r});"
        f"from deep_research.jobs.worker import serve; serve({started})"
    )
    until(install.service.workers, "the worker")
    site.rename(install.folder / "deleted")
    assert worker.wait(PATIENCE) == 0


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no file modes")
def test_nothing_in_an_open_data_folder_is_open_to_others(install):
    install.data.mkdir(exist_ok=True)
    install.data.chmod(0o755)
    (earlier := install.data / "uploads").mkdir()
    earlier.chmod(0o755)
    install.research(options=install.documents({"a.md": "Cost rose."}), sections=["Cost"])
    entries = [entry for entry in install.data.iterdir() if entry.suffix != ".lock"]
    entries = [*entries, *install.data.glob("reports/*")]
    # A report's own folder is what closes its files.
    assert {entry.name for entry in entries if entry.stat().st_mode & 0o077} <= {
        "reports",
        "workers",
    }


@pytest.mark.parametrize("put", [shutil.copyfile, shutil.move])
def test_an_open_service_goes_over_to_a_restored_backup(install, put):
    kept = draft(install)
    copy = install.service.backup(install.folder / "copy")
    draft(install, "Later")
    put(copy, install.data / "reports.sqlite3")
    assert listed(install) == {kept}
    added = draft(install)
    assert in_the_file_alone(install).keys() == {kept, added}


@posix
def test_a_lingering_connection_is_not_used_for_a_file_that_was_moved(install, monkeypatch):
    monkeypatch.setattr("deep_research.store.sqlite.LINGER_SECONDS", 2)
    report_id, store = draft(install), install.queue.store
    copy = install.service.backup(install.folder / "copy")
    store.reports.delete(report_id)
    aside = (install.data / "reports.sqlite3").rename(install.folder / "aside")
    copy.rename(install.data / "reports.sqlite3")
    assert store.reports.get(report_id).id == report_id
    assert statuses(aside) == {}
