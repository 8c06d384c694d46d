"""Deletes a report's rows and all of its files."""

from deep_research.export.files import remove_folders
from deep_research.messages import Message
from deep_research.runs import report_file
from deep_research.service import inputs, uploads
from deep_research.service.backend import Backend


def delete_report(backend: Backend, report_id: str) -> None:
    report_id = inputs.report_id(report_id)
    settings = backend.settings
    backend.store.reports.delete(report_id)
    folders = (
        report_file.folder(settings, report_id).path,
        uploads.folder(settings, report_id),
        uploads.cache_folder(settings, report_id),
        settings.unsent_dir / report_id,
    )
    remove_folders(folders, Message("files_remain"))
