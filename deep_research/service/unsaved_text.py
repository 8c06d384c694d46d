"""Looks after text that the user typed and no version holds: in the report's file, or a stopped edit."""

from deep_research.core.locales import path_text
from deep_research.core.records import Report
from deep_research.core.requests import EditRequest
from deep_research.errors import InputError
from deep_research.export.files import write_atomically
from deep_research.export.hand_edits import EditedSection
from deep_research.messages import Message
from deep_research.runs import report_file
from deep_research.service import inputs
from deep_research.service.backend import Backend

SET_ASIDE = "unsaved"
"""The text of an edit that another change replaced is written into this subfolder."""


def refuse_to_leave_out_edits(backend: Backend, report: Report, but_for: int | None = None) -> None:
    """Raise if a file has changes by hand that no version has, unless it is version `but_for`'s."""
    for file in report_file.edited(backend.settings, report):
        with backend.store.reports.editing(report.id) as transaction:
            sections = transaction.at_version(file.version).sections
            try:
                edits = report_file.read_edits(file, transaction)
            except InputError:  # It no longer has sections, which is a change too.
                edits = None
        untouched = tuple(EditedSection(section.id, section.title, None) for section in sections)
        # An editor that only wrapped the lines, or changed their ends, has changed nothing.
        is_changed = (
            not edits
            or edits.title
            or edits.notes
            or edits.corrections
            or edits.sections != untouched
        )
        if is_changed and file.version != but_for:
            left_out = Message("file_edits_left_out", path=path_text(file.path), report=report.id)
            raise inputs.refusal(left_out, "Call import_edits.")


def set_aside_dropped_edits(backend: Backend, report: Report) -> list[Message]:
    """Write out the text of each edit that the latest change replaced, and say where it is."""
    notices = []
    changes = [run for run in report.runs if not run.is_question]
    for run in reversed(changes[:-1]):
        if run.state != "dropped":
            break
        request, latest = run.request, changes[-1].request
        # An import's text is still in the file that it came from.
        if not isinstance(request, EditRequest) or request.file:
            continue
        for section, text in request.texts.items():
            if isinstance(latest, EditRequest) and latest.texts.get(section) == text:
                continue
            folder = report_file.folder(backend.settings, report.id).path
            path = folder / SET_ASIDE / f"edit-{run.id}.md"
            if not path.exists():
                # Without the report's lock, a deletion meanwhile would leave the folder behind.
                with backend.store.reports.editing(report.id):
                    write_atomically(path, f"{text}\n".encode())
            notices.append(
                Message(
                    "edit_set_aside",
                    path=path_text(path),
                    report=report.id,
                    section=section,
                    version=request.cites,
                )
            )
    return notices
