"""Keeps the documents that were uploaded for a report, in a folder that goes when it does."""

from collections.abc import Sequence
from itertools import count
from pathlib import Path, PureWindowsPath

from deep_research.core.locales import path_text
from deep_research.core.settings import Settings
from deep_research.errors import InputError
from deep_research.evidence.reading import SUFFIXES
from deep_research.export.files import file_name, write_atomically
from deep_research.messages import Message
from deep_research.providers.files.cache import FileCache

Upload = tuple[str, bytes]
"""A file's name as the browser gave it, and its content."""


def folder(settings: Settings, report_id: str) -> Path:
    return settings.uploads_dir / report_id


def cache_folder(settings: Settings, report_id: str) -> Path:
    """The folder with what was read of them."""
    return FileCache(settings.cache_dir).folder_for(folder(settings, report_id))


def save(settings: Settings, report_id: str, uploads: Sequence[Upload]) -> list[str]:
    """The files' paths. Each name is legal everywhere, and no file replaces another."""
    paths: dict[str, Path] = {}
    for given, data in uploads:
        original = PureWindowsPath(given)  # It splits at either kind of slash.
        if (suffix := original.suffix.lower()) not in SUFFIXES:
            name, suffixes = original.name[:100], tuple(sorted(SUFFIXES))
            raise InputError(Message("upload_unsupported", name=name, suffixes=suffixes))
        # A name that starts with ~$ would be taken for Word's lock file.
        first = file_name(original.stem.lstrip("~$"), suffix)
        names = (first if n == 1 else f"{Path(first).stem} ({n}){suffix}" for n in count(1))
        name = next(name for name in names if path_text(name).casefold() not in paths)
        path = paths[path_text(name).casefold()] = folder(settings, report_id) / name
        write_atomically(path, data)
    return [path_text(path) for path in paths.values()]
