"""Keeps a form's uploads on disk from the moment they arrive, and lists what is there.

Streamlit's own list is the browser's: it still names files that a restart has lost.
"""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from deep_research.core.locales import path_text
from deep_research.evidence.reading import MAX_CARRIED_BYTES
from deep_research.export.files import read_file, write_atomically
from deep_research.frontends.dashboard import autosave
from deep_research.frontends.dashboard.safe_html import show
from deep_research.frontends.dashboard.session import attempt, button, shown_in_browser, t, tab
from deep_research.service.uploads import Upload

MEGABYTES = MAX_CARRIED_BYTES // 2**20


class UploadField:
    def __init__(self, form: str, name: str, earlier: Sequence[Path] = ()) -> None:
        """Begin with copies of the `earlier` files, unless a list has been saved already."""
        self._form = form
        self._name = name
        self._key = f"files-{form}-{name}"
        if earlier and autosave.get(form, name) is None:
            with attempt():
                self._add([(path_text(Path(p.name)), read_file(p)) for p in earlier])
        self.listed: list[list[str]] = []
        """These are the files that were drawn: each one's name, and its name on disk."""

    def draw(self, label: str, suffixes: Sequence[str], only_one: bool = False) -> None:
        def uploader(key: str, value: object) -> list[UploadedFile]:
            return st.file_uploader(
                label, suffixes, accept_multiple_files=True, key=key, max_upload_size=MEGABYTES
            )

        def keep(files: Sequence[UploadedFile] | None) -> None:
            taken = tab().seen.setdefault(self._key, set())
            for file in files or ():
                if isinstance(file, UploadedFile) and file.file_id not in taken:
                    with attempt():
                        with self._own_change():
                            self._add([(file.name, file.getvalue())], only_one)
                        taken.add(file.file_id)

        with st.container(gap="xxsmall"):
            autosave.watched(self._key, list[UploadedFile](), uploader, keep)
            self.listed = self._saved()
            for place, (name, stored) in enumerate(self.listed):
                with st.container(
                    horizontal=True,
                    vertical_alignment="center",
                    wrap=False,
                    key=f"attached-{self._name}-{place}",
                ):
                    show("attached", name, self._path(stored).stat().st_size)
                    key = f"icon-remove-{self._name}-{stored}"
                    remove = partial(self._remove, stored)
                    button(t("remove"), key, remove, icon=":material/close:")

    def matches_screen(self) -> bool:
        """Tell whether the files are those that the browser showed, with this tab's own changes.

        Call it once in each run, after everything that depends on the files has been drawn.
        """
        now = sorted(stored for _, stored in self.listed)
        shown = set(shown_in_browser(self._key, now))
        for stored, is_listed in tab().seen.pop(f"own-{self._key}", {}).items():
            shown = shown | {stored} if is_listed else shown - {stored}
        return shown == set(now)

    def uploads(self) -> list[Upload]:
        """Return the files that were drawn."""
        return [(name, read_file(self._path(stored))) for name, stored in self.listed]

    def clear(self) -> None:
        with self._own_change():
            self._save_list([])

    def _saved(self) -> list[list[str]]:
        saved = autosave.get(self._form, self._name, [])
        return [entry for entry in saved if self._path(entry[1]).exists()]

    @contextmanager
    def _own_change(self) -> Iterator[None]:
        """Note what the block adds or removes, which the user knows of before it is drawn."""
        before = {stored for _, stored in self._saved()}
        yield
        after = {stored for _, stored in self._saved()}
        changes = tab().seen.setdefault(f"own-{self._key}", {})
        changes.update({stored: stored in after for stored in before ^ after})

    def _add(self, files: Sequence[Upload], only_one: bool = False) -> None:
        listed = [] if only_one else self._saved()
        for name, data in files:
            stored = hashlib.sha256(name.encode(errors="replace") + data).hexdigest()[:16]
            write_atomically(self._path(stored), data)
            listed = [*(entry for entry in listed if entry[0] != name), [name, stored]]
        self._save_list(listed)

    def _remove(self, stored: str) -> None:
        with attempt(), self._own_change():
            self._save_list([entry for entry in self._saved() if entry[1] != stored])

    def _save_list(self, listed: list[list[str]]) -> None:
        gone = [stored for name, stored in self._saved() if [name, stored] not in listed]
        autosave.put(self._form, self._name, listed)
        for stored in gone:
            self._path(stored).unlink(missing_ok=True)

    def _path(self, stored: str) -> Path:
        return autosave.folder(self._form) / self._name / stored
