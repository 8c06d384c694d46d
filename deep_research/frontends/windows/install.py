"""Installs the project into its own `.venv`, unless that is up to date.

This runs before any package is installed, so all that it imports needs only the standard library.
"""

import hashlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from deep_research.core.locales import system_locale
from deep_research.messages import Message

PROJECT = Path(__file__).parents[3]
VENV = PROJECT / ".venv"
PYTHON = VENV / "Scripts" / "python.exe"
STAMP = VENV / "installed-by-launcher"


def main() -> None:
    with _only_installer():
        works = _succeeds("-c", "")
        wanted = fingerprint(PROJECT)
        if works and STAMP.is_file() and STAMP.read_text("ascii") == wanted:
            return
        _say(Message("launcher_installing"))
        STAMP.unlink(missing_ok=True)
        if not works:
            subprocess.run(
                [sys.executable, "-m", "venv", "--clear", "--without-pip", VENV], check=True
            )
        _install_packages()
        STAMP.write_text(wanted, "ascii")


def fingerprint(project: Path) -> str:
    """Return a value that changes when the project is moved, or needs other packages."""
    lists = [(project / name).read_bytes() for name in ("pyproject.toml", "requirements.txt")]
    return hashlib.sha256(b"\0".join([os.fsencode(project), *lists])).hexdigest()


def _install_packages() -> None:
    """Run pip, which follows the user's own settings. If it fails, offer to use a mirror."""
    if not (VENV / "Lib" / "site-packages" / "pip").is_dir():
        subprocess.run([PYTHON, "-m", "ensurepip"], check=True, stdout=subprocess.DEVNULL)
    command = [str(PYTHON), "-m", "pip", "install", "--disable-pip-version-check"]
    # Without --prefer-binary, a mirror that lags behind can make pip ask for a compiler.
    command += ["--prefer-binary", "-c", "requirements.txt", "-e", ".[ui,export]"]
    environment = dict(os.environ)
    while subprocess.run(command, cwd=PROJECT, env=environment).returncode != 0:
        _say(Message("launcher_install_failed"))
        if not sys.stdin.isatty():
            sys.exit(1)
        _say(Message("launcher_ask_mirror"))
        if mirror := input("> ").strip():
            environment["PIP_INDEX_URL"] = mirror


def _succeeds(*arguments: str) -> bool:
    try:
        return subprocess.run([PYTHON, *arguments], capture_output=True).returncode == 0
    except OSError:
        return False


@contextmanager
def _only_installer() -> Iterator[None]:
    """Keep a second double click from installing over the first."""
    with Path(tempfile.gettempdir(), "deep-research-install.lock").open("ab") as lock:
        if sys.platform == "win32":
            import msvcrt

            try:
                msvcrt.locking(lock.fileno(), msvcrt.LK_NBLCK, 1)
            except OSError:
                _say(Message("launcher_busy"))
                sys.exit(1)
        yield


def _say(message: Message) -> None:
    language = os.environ.get("DEEP_RESEARCH_UI_LANGUAGE") or system_locale()
    # Traditional characters would need OpenCC, which is not installed yet.
    print(f"\n{message.worded(language[:2])}", flush=True)


if __name__ == "__main__":
    try:
        main()
    except (OSError, subprocess.CalledProcessError) as error:
        _say(Message("launcher_no_venv", folder=str(VENV), cause=str(error)))
        sys.exit(1)
    except (KeyboardInterrupt, EOFError):
        sys.exit(130)
