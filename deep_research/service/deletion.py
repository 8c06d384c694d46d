"""Deletes a report's rows and all of its files."""

import sys

from deep_research.export.files import remove_folders
from deep_research.messages import Message
from deep_research.runs import report_file
from deep_research.service import inputs, uploads
from deep_research.service.backend import Backend


def delete_report(backend: Backend, report_id: str) -> None:
    report_id = inputs.report_id(report_id)
    settings = backend.settings
    uploaders = {report_id} | uploads.uploaders_for(settings, backend.load(report_id))
    backend.store.reports.delete(report_id)
    folders = [report_file.folder(settings, report_id).path, settings.unsent_dir / report_id]
    for uploader in sorted(_unneeded(backend, uploaders)):
        folders += [uploads.folder(settings, uploader), uploads.cache_folder(settings, uploader)]
    remove_folders(folders, Message("files_remain"))


def _unneeded(backend: Backend, uploaders: set[str]) -> set[str]:
    """Return the ids of those reports whose uploads no remaining report uses.

    A rewrite cites its original's uploads, and reads them again for a refresh or a new section.
    """
    settings = backend.settings
    needed = set()
    if any(uploads.folder(settings, uploader).exists() for uploader in uploaders):
        for report in backend.store.reports.recent([], None, sys.maxsize):
            needed |= {report.id} | uploads.uploaders_for(settings, report)
    return uploaders - needed
