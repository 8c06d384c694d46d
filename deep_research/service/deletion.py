"""Deletes a report's rows and files, and every other copy of its text in the data folder."""

import sys

from deep_research.core.locales import path_text
from deep_research.errors import StorageError
from deep_research.export.files import try_to_remove
from deep_research.jobs import cached_files, launcher
from deep_research.messages import Message
from deep_research.runs import report_file
from deep_research.service import inputs, uploads
from deep_research.service.backend import Backend
from deep_research.store import backups


def delete_report(backend: Backend, report_id: str) -> None:
    report_id = inputs.report_id(report_id)
    settings = backend.settings
    uploaders = {report_id} | uploads.uploaders_for(settings, backend.load(report_id))
    backend.store.reports.delete(report_id)
    folders = [report_file.folder(settings, report_id).path, settings.unsent_dir / report_id]
    folders += [uploads.folder(settings, name) for name in sorted(_unneeded(backend, uploaders))]
    left = try_to_remove(folders)
    # The uploads go before their cached text, or a step that is reading them could put it back.
    left += cached_files.forget_unused(settings, backend.store)
    left += backups.erase_from_upgrade_copies(settings.data_dir, report_id)
    left += launcher.erase_from_logs(settings, report_id)
    # This needs room on the disk, which the steps above may have made.
    cause = backend.store.database.erase_deleted()
    if left:
        names = tuple(map(path_text, left))
        raise StorageError(Message("folders_left", outcome=Message("files_remain"), folders=names))
    if cause:
        raise StorageError(Message("traces_remain", cause=cause))


def _unneeded(backend: Backend, uploaders: set[str]) -> set[str]:
    """Return the ids of those reports whose uploads no remaining report uses.

    A rewrite cites its original's uploads, and reads them again for a refresh or a new section.
    """
    settings = backend.settings
    needed = set()
    if any(uploads.folder(settings, uploader).exists() for uploader in uploaders):
        for report in backend.store.reports.recent(None, None, sys.maxsize):
            needed |= {report.id} | uploads.uploaders_for(settings, report)
    return uploaders - needed
