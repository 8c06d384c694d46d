"""Finds an installed LibreOffice, and has it save an old Office file in today's format."""

import os
import pickle
import shutil
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from deep_research.errors import UnreadableError
from deep_research.evidence.reading import libreoffice_process
from deep_research.messages import Message

MAX_SECONDS = 300


class Conversion(NamedTuple):
    import_filter: str
    """This is LibreOffice's name for the file's format."""
    target: str
    """The file is saved with this suffix."""
    prepare: Callable[[bytes], bytes] = bytes
    """This changes the file first, where LibreOffice would get something wrong."""


def find_program() -> Path | None:
    """Return LibreOffice's program, from where its installers put it or else from PATH."""
    if sys.platform == "win32":
        folders = [os.environ.get(name) for name in ("PROGRAMFILES", "PROGRAMFILES(X86)")]
        places = [Path(folder, "LibreOffice", "program") for folder in folders if folder]
        places = [*_registered_folders(), *places]
    elif sys.platform == "darwin":
        homes = ("/", os.path.expanduser("~"))  # noqa: PTH111 - Path.home raises if there is none.
        places = [Path(home, "Applications/LibreOffice.app/Contents/MacOS") for home in homes]
    else:
        places = sorted(Path("/opt").glob("libreoffice*/program"), reverse=True)
    places += map(Path, os.get_exec_path())
    # Given a bare name, Windows would also look in the current folder, which may hold anything.
    name = "soffice.exe" if sys.platform == "win32" else "soffice"
    found = (shutil.which(str(place / name)) for place in places if place.is_absolute())
    return next((Path(program) for program in found if program), None)


def _registered_folders() -> list[Path]:
    """Return the folder that the Windows installer recorded, which may be on any drive."""
    if sys.platform == "win32":
        import winreg

        with suppress(OSError):
            key = r"SOFTWARE\LibreOffice\UNO\InstallPath"
            return [Path(winreg.QueryValue(winreg.HKEY_LOCAL_MACHINE, key))]
    return []


def installation() -> str:
    """Return a text that changes when LibreOffice, or a part of it, is installed or upgraded."""
    program = find_program()
    return f"{program} {program.resolve().parent.stat().st_mtime_ns}" if program else ""


def convert(data: bytes, conversion: Conversion) -> bytes:
    """Return the file in its new format, or raise UnreadableError."""
    program = find_program()
    if program is None:
        raise UnreadableError(Message("unreadable_needs_libreoffice", kind=conversion.target))
    options: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    if sys.platform == "win32":
        options["creationflags"] = subprocess.CREATE_NO_WINDOW
    data = conversion.prepare(data)
    request = (str(program), data, conversion.import_filter, conversion.target, MAX_SECONDS)
    command = [sys.executable, "-P", libreoffice_process.__file__]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, **options) as process:
        assert process.stdin and process.stdout
        # The pipe stays open, because closing it says that the file is no longer wanted.
        pickle.dump(request, process.stdin)
        process.stdin.flush()
        converted: bytes = process.stdout.read()
    if process.returncode == libreoffice_process.TOO_SLOW:
        raise UnreadableError(Message("unreadable_reading_slow", seconds=MAX_SECONDS))
    if process.returncode == libreoffice_process.TOO_LARGE:
        raise UnreadableError(Message("unreadable_memory", size=libreoffice_process.MAX_MEGABYTES))
    if not converted:
        raise UnreadableError(Message("unreadable_unconverted", kind=conversion.target))
    return converted
