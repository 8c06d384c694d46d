"""Keeps a completed report's Markdown file. Any process can write it from the rows."""

from pathlib import Path

from deep_research.core.records import Report
from deep_research.core.requests import EditRequest
from deep_research.core.settings import Settings
from deep_research.export.files import read_file
from deep_research.export.folder import EditedFile, Folder
from deep_research.export.hand_edits import HandEdits, read_back
from deep_research.export.markdown import render_markdown
from deep_research.runs import schema_1
from deep_research.store import ReportTransaction

SUFFIX = ".md"


def folder(settings: Settings, report_id: str) -> Folder:
    return Folder(settings.data_dir / "reports" / report_id)


def current(settings: Settings, report: Report) -> Path | None:
    """Return the file of the report's version, as written or as the user has changed it since."""
    return folder(settings, report.id).find(SUFFIX, report.version)


def edited(settings: Settings, report: Report) -> list[EditedFile]:
    """Return the files that hold changes by hand which no version has taken in."""
    files = folder(settings, report.id).edited(SUFFIX)
    return [f for f in files if 0 < f.version <= report.version and not _is_taken(f, report)]


def read_edits(file: EditedFile, transaction: ReportTransaction) -> HandEdits:
    """Return what the user changed in a file, compared with the version that it was written from."""
    report, passages = transaction.at_version(file.version), transaction.passages()
    return read_back(read_file(file.path), report, passages, schema_1.rendering(report, passages))


def publish(settings: Settings, transaction: ReportTransaction) -> Path:
    """Write the file of the report's version if it is missing, and return its path.

    The transaction holds the report's lock, which keeps out other writers and a deletion.
    """
    report, passages = transaction.report, transaction.passages()
    files = folder(settings, report.id)
    schema_1.adopt_file(files, transaction)
    for file in files.edited(SUFFIX):
        if _is_taken(file, report):
            files.move_aside(file)
    text = render_markdown(report, passages).encode()
    return current(settings, report) or files.write(report.title, SUFFIX, text, report.version)


def _is_taken(file: EditedFile, report: Report) -> bool:
    """Tell whether a finished run has taken in the changes in this file.

    The same bytes in a later version's file are a new change, as they are after an undo.
    """
    requests = [run.request for run in report.runs if run.state == "done"]
    edits = [request for request in requests if isinstance(request, EditRequest)]
    return any(edit.file == file.digest and edit.cites == file.version for edit in edits)
