"""Keeps the documents that were uploaded for a report, in a folder that is named after it."""

from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path, PureWindowsPath

from deep_research.core.locales import locate, path_text
from deep_research.core.records import Report
from deep_research.core.settings import Settings
from deep_research.errors import InputError
from deep_research.evidence.reading import MAX_CARRIED_BYTES, SUFFIXES
from deep_research.export.files import file_name, read_file, write_atomically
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
    """Save a new report's uploads, and return their paths."""
    return write(destinations(settings, report_id, uploads))


def destinations(
    settings: Settings, report_id: str, uploads: Sequence[Upload], earlier: Sequence[str] = ()
) -> dict[Path, bytes]:
    """Return where each upload goes, under a name that is legal everywhere.

    An upload replaces one of the same name: in this list, or among the report's `earlier` paths.
    Names that differ until they are made legal are kept apart.
    """
    root = settings.uploads_dir.resolve()
    stored = _uploads_among(settings, earlier)
    placed: dict[str, tuple[Path, bytes]] = {}
    for given, data in dict(uploads).items():
        original = PureWindowsPath(given)  # It splits at either kind of slash.
        if (suffix := original.suffix.lower()) not in SUFFIXES:
            name, suffixes = original.name[:100], tuple(sorted(SUFFIXES))
            raise InputError(Message("upload_unsupported", name=name, suffixes=suffixes))
        # A name that starts with ~$ would be taken for Word's lock file.
        first = file_name(original.stem.lstrip("~$"), suffix)
        name, numbers = first, count(2)
        while _key(name) in placed:
            name = f"{Path(first).stem} ({next(numbers)}){suffix}"
        placed[_key(name)] = stored.get(_key(name), root / report_id / name), data
    return dict(placed.values())


def split_replacements(
    settings: Settings, paths: Sequence[str], earlier: Sequence[str]
) -> tuple[list[str], list[Upload]]:
    """Return the paths, apart from the files with an `earlier` upload's name, and those as uploads.

    That is how a caller who can only name files replaces an upload.
    """
    stored = _uploads_among(settings, earlier)
    others, replacements = [], []
    for given in paths:
        path = locate(given)
        name = file_name(path.stem.lstrip("~$"), path.suffix.lower())
        if _key(name) not in stored or given in earlier or not path.is_file():
            others.append(given)
        elif path.stat().st_size > MAX_CARRIED_BYTES:
            most = MAX_CARRIED_BYTES // 2**20
            raise InputError(Message("replacement_too_large", name=path_text(name), most=most))
        else:
            replacements.append((name, read_file(path)))
    return others, replacements


def write(files: Mapping[Path, bytes]) -> list[str]:
    """Write the uploads to their destinations, and return those."""
    for path, data in files.items():
        write_atomically(path, data)
    return list(map(path_text, files))


def _uploads_among(settings: Settings, paths: Sequence[str]) -> dict[str, Path]:
    root = settings.uploads_dir.resolve()
    return {_key(path.name): path for path in map(locate, paths) if path.parent.parent == root}


def _key(name: str) -> str:
    """Windows and macOS take names that differ only in case for one."""
    return path_text(name).casefold()
