"""Lets the user change a text in their own editor."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import typer

from deep_research.core.locales import path_text
from deep_research.errors import DeepResearchError, InputError
from deep_research.evidence.decoding import decode
from deep_research.evidence.text import clean
from deep_research.export.files import read_file, write_atomically
from deep_research.frontends.cli import terminal
from deep_research.frontends.cli.translation import worded
from deep_research.messages import Message


@contextmanager
def edited(text: str, version: int) -> Iterator[str]:
    """Open a version's text in the user's editor, and yield what they saved.

    The file is deleted only if the block ends without an error, so that no typing is lost.
    """
    folder = Path(tempfile.mkdtemp(prefix="deep-research-"))
    file = folder / "section.md"
    write_atomically(file, f"{text}\n".encode())
    try:
        _open(file)
        typed = decode(read_file(file))
        if clean(typed).strip() == text.strip():
            raise InputError(Message("editor_changed_nothing"))
        yield typed
    except DeepResearchError as error:
        kept = Message(
            "editor_text_kept", cause=error.message, path=path_text(file), version=version
        )
        raise InputError(kept) from None
    except (KeyboardInterrupt, typer.Exit):
        kept = Message("editor_text_kept", cause="", path=path_text(file), version=version)
        terminal.say(worded(kept).strip())
        raise
    shutil.rmtree(folder, ignore_errors=True)


def _open(file: Path) -> None:
    windows = sys.platform == "win32"
    editor = (
        os.environ.get("VISUAL") or os.environ.get("EDITOR") or ("notepad" if windows else "vi")
    )
    try:
        # A bare path may have spaces, and on Windows a backslash escapes nothing.
        words = [editor] if shutil.which(editor) else shlex.split(editor, posix=not windows)
        program, *flags = (word.strip('"') for word in words)
        # Stdout is for the result. `which` finds a .cmd, such as VS Code's, and Windows would not.
        command = [shutil.which(program) or program, *flags, str(file)]
        subprocess.run(command, stdout=2, check=True)
    except (OSError, ValueError, subprocess.CalledProcessError) as error:
        raise InputError(
            Message("editor_failed", editor=editor, cause=str(error).rstrip("."))
        ) from None
