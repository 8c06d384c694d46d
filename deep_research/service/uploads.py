"""Keeps the documents that were uploaded for a report, in a folder that is named after it."""

from collections.abc import Sequence
from itertools import count
from pathlib import Path, PureWindowsPath

from deep_research.core.locales import locate, path_text
from deep_research.core.records import Report
from deep_research.core.settings import Settings
from deep_research.errors import InputError
from deep_research.evidence.reading import SUFFIXES
from deep_research.export.files import file_name, write_atomically
from deep_research.messages import Message

Upload = tuple[str, bytes]
"""An upload is a file's name as the browser gave it, and its content."""


def folder(settings: Settings, report_id: str) -> Path:
    return settings.uploads_dir / report_id


def uploaders_for(settings: Settings, report: Report) -> set[str]:
    """Return the ids of the reports for which the report's documents were uploaded."""
    root = settings.uploads_dir.resolve()
    paths = map(locate, report.options.get("search_api_config", {}).get("paths", ()))
    return {path.parent.name for path in paths if path.parent.parent == root}


def save(settings: Settings, report_id: str, uploads: Sequence[Upload]) -> list[str]:
    """Save the uploads and return their paths. Each gets a distinct name that is legal everywhere."""
    paths: dict[str, Path] = {}
    for given, data in uploads:
        original = PureWindowsPath(given)  # It splits at either kind of slash.
        if (suffix := original.suffix.lower()) not in SUFFIXES:
            name, suffixes = original.name[:100], tuple(sorted(SUFFIXES))
            raise InputError(Message("upload_unsupported", name=name, suffixes=suffixes))
        # A name that starts with ~$ would be taken for Word's lock file.
        first = file_name(original.stem.lstrip("~$"), suffix)
        name, numbers = first, count(2)
        while path_text(name).casefold() in paths:
            name = f"{Path(first).stem} ({next(numbers)}){suffix}"
        path = folder(settings, report_id) / name
        paths[path_text(name).casefold()] = path
        write_atomically(path, data)
    return [path_text(path) for path in paths.values()]
