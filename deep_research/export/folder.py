"""Keeps a report's folder, in which no file that a person has changed is ever overwritten."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import TypedDict

from deep_research.core.locales import on_disk, path_text
from deep_research.errors import StorageError
from deep_research.export.files import file_name, read_file, write_atomically, write_in_place

LEDGER = ".written"
"""This file lists the files that we wrote, with their digests."""
IMPORTED_EDITS = "edited"
"""An edited file moves to this subfolder once a version has taken in its changes."""
COPIED = ".copied"
"""This file holds the digests of what was copied out of the folder."""


class _Entry(TypedDict):
    version: int
    digests: list[str]
    """The first is of what we wrote. A second is of what it replaces, in case we are killed first.
    """


@dataclass(frozen=True)
class EditedFile:
    path: Path
    version: int
    """This is the version that the file showed before it was changed."""
    digest: str


@dataclass(frozen=True)
class Folder:
    """A folder has a ledger that tells our files from the user's. Writers must take turns."""

    path: Path

    def find(self, suffix: str, version: int) -> Path | None:
        """Return the file of a version, whether or not the user has changed it since."""
        for file, entry, digest in self._files(suffix):
            unwritten = digest != entry["digests"][0] and digest in entry["digests"]
            if entry["version"] == version and not unwritten:
                return file
        return None

    def edited(self, suffix: str) -> list[EditedFile]:
        """Return the files that we wrote and the user has changed since."""
        return [
            EditedFile(file, entry["version"], digest)
            for file, entry, digest in self._files(suffix)
            if digest not in entry["digests"]
        ]

    def write(self, title: str, suffix: str, data: bytes, version: int) -> Path:
        """Save a file under the title, or beside one of that name which is not ours to replace."""
        ours = {file: d for file, entry, d in self._files(suffix) if d in entry["digests"]}
        path = next(
            path
            for path in _names(self.path / file_name(title, suffix))
            if path in ours or not path.exists() or read_file(path) == data
        )
        replaced = [ours.pop(path)] if path in ours else []
        before = self._ledger()
        self._note(path, {"version": version, "digests": [_digest(data), *replaced]})
        try:
            write_atomically(path, data)
        except StorageError:
            self._save(before)  # It may be open in an editor, and still shows the old version.
            raise
        if replaced:  # From now on, the old text can only come back by the user's hand.
            self._note(path, {"version": version, "digests": [_digest(data)]})
        for outdated in ours:
            # Where names ignore case, one that differs only in that is the file just written.
            with suppress(OSError):  # It is open somewhere, and does no harm.
                if not outdated.samefile(path):
                    outdated.unlink()
        return path

    def copy_out(self, file: Path, target: Path) -> Path | None:
        """Copy a file to `target`. If a user's file is there, keep it and return its new path."""
        data = read_file(file)
        ledger = self.path / COPIED
        aside = None
        ours = {_digest(data), *(read_file(ledger).decode().split() if ledger.exists() else ())}
        if os.path.isfile(target) and (old := read_file(target)) and _digest(old) not in ours:  # noqa: PTH113
            aside = next(path for path in _names(target.resolve()) if not os.path.lexists(path))
            write_atomically(aside, old)
        write_atomically(ledger, "\n".join(ours).encode())
        write_in_place(target, data)
        return aside

    def move_aside(self, file: EditedFile) -> None:
        """Move a file whose changes are taken in out of the way, unless it is open somewhere."""
        with suppress(OSError):
            (self.path / IMPORTED_EDITS).mkdir(exist_ok=True)
            names = _names(self.path / IMPORTED_EDITS / file.path.name)
            file.path.rename(next(path for path in names if not path.exists()))

    def exports(self) -> dict[str, Path]:
        """Return the files that we wrote here and in subfolders, by their paths from here.

        The user's own files are left out, and so is a link that has taken the place of ours.
        """
        found = {}
        for ledger in (self.path / LEDGER, *self.path.glob(f"*/{LEDGER}")):
            for name in Folder(ledger.parent)._ledger():
                file = ledger.parent / on_disk(name)
                inside = file.relative_to(self.path)
                if file.is_file() and file.resolve() == self.path.resolve() / inside:
                    found[self.name_of(file)] = file
        return found

    def name_of(self, file: Path) -> str:
        """Return the name that `exports` gives a file."""
        return path_text(file.relative_to(self.path).as_posix())

    def has_record(self, suffix: str) -> bool:
        """Tell whether the ledger lists any file with this suffix."""
        return any(name.endswith(suffix) for name in self._ledger())

    def record(self, title: str, suffix: str, data: bytes, old: bytes, version: int) -> None:
        """Note that a file which holds `old` is ours too, and that `data` is to replace it."""
        path = self.path / file_name(title, suffix)
        self._note(path, {"version": version, "digests": [_digest(data), _digest(old)]})

    def _files(self, suffix: str) -> Iterator[tuple[Path, _Entry, str]]:
        for name, entry in self._ledger().items():
            if name.endswith(suffix) and (file := self.path / on_disk(name)).is_file():
                yield file, entry, _digest(read_file(file))

    def _ledger(self) -> dict[str, _Entry]:
        """Read the ledger. If there is none, every file counts as the user's."""
        try:
            return dict(json.loads((self.path / LEDGER).read_bytes()))
        except (OSError, ValueError):
            return {}

    def _note(self, path: Path, entry: _Entry) -> None:
        self._save(self._ledger() | {path_text(path.name): entry})

    def _save(self, ledger: dict[str, _Entry]) -> None:
        write_atomically(self.path / LEDGER, json.dumps(ledger).encode())


def _names(path: Path) -> Iterator[Path]:
    yield path
    for number in count(2):
        yield path.with_stem(f"{path.stem} ({number})")


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
