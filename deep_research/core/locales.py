"""Tells the user's locale, and makes a file's name mean the same to every process in any locale.

On Linux a name is bytes, which Python reads in the locale's encoding. Ours are always UTF-8. The
user's may be in the locale's encoding, and are found all the same.
"""

import codecs
import ctypes
import locale
import os
import plistlib
import sys
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote_to_bytes

_AROUND_A_PATH = (
    '" \t\r\n\xa0\u3000\ufeff\u200b\u200e\u200f\u202a\u202b\u202c\u2066\u2067\u2068\u2069'
)


def restart_in_utf8() -> None:
    """Restart this program in UTF-8 mode if it needs that. Call this before anything else.

    Python fixes the encoding of file names as it starts.
    """
    arguments = sys.argv[1:]
    program = sys.orig_argv[1 : len(sys.orig_argv) - len(arguments)]
    embedded = [*program, *arguments] != sys.orig_argv[1:]
    if sys.getfilesystemencoding() != "utf-8" and not embedded:
        python = map(os.fsencode, [sys.executable, "-X", "utf8", *program])
        os.execv(sys.executable, [*python, *map(_argument_in_utf8, arguments)])


def system_locale() -> str:
    """Return the language of the user's menus, such as `zh_CN`, or an empty string if unknown."""
    if sys.platform == "win32":
        return locale.windows_locale.get(ctypes.windll.kernel32.GetUserDefaultUILanguage(), "")
    if os.environ.get("TERM") == "linux":  # The kernel's console has no Chinese font.
        return ""
    name = os.environ.get("LC_ALL") or os.environ.get("LC_MESSAGES") or os.environ.get("LANG", "")
    if name.partition(".")[0] in ("C", "POSIX"):  # It outranks LANGUAGE, as in gettext.
        return name
    name = os.environ.get("LANGUAGE", "").partition(":")[0] or name
    if not name and sys.platform == "darwin":  # Only some terminals set LANG there.
        with suppress(OSError, ValueError, LookupError, RuntimeError):
            preferences = Path.home() / "Library/Preferences/.GlobalPreferences.plist"
            name = plistlib.loads(preferences.read_bytes())["AppleLanguages"][0]
    return name


def keyboard_encoding() -> str:
    """Return the locale's encoding, or UTF-8 for ASCII, which is what an unset locale reports."""
    encoding = codecs.lookup(locale.getencoding()).name
    return "utf-8" if encoding == "ascii" or sys.platform in ("win32", "darwin") else encoding


def on_disk(name: str, encoding: str = "utf-8") -> str:
    """Return what this process must call a file for its name to be `name` in that encoding."""
    return os.fsdecode(name.encode(encoding, sys.getfilesystemencodeerrors()))


def path_text(path: str | Path) -> str:
    """Return a path as text for a row or JSON. One that is not UTF-8 becomes a `file:` URL.

    That way none of its bytes is lost.
    """
    try:
        return os.fsencode(path).decode()
    except UnicodeDecodeError:
        return Path(path).absolute().as_uri()


def pasted_path(text: str) -> str:
    """Return a path without what copying it has put around it.

    A file's properties add an invisible mark of direction, and "Copy as path" adds quotes. A file
    that is dropped on a terminal gets single ones, and a Chinese keyboard types curly ones.
    """
    bare = text.strip(_AROUND_A_PATH)
    if len(bare) > 2 and bare[0] + bare[-1] in ("''", "“”", "‘’") and not os.path.lexists(bare):
        return bare[1:-1].strip(_AROUND_A_PATH)
    return bare


def locate(text: str | Path) -> Path:
    """Return the path that a user or `path_text` means.

    Each name in it is taken as UTF-8, unless it exists only in the locale's encoding.
    """
    if sys.platform != "win32" and str(text).startswith("file:///"):
        return Path(os.fsdecode(unquote_to_bytes(str(text).removeprefix("file://"))))
    path = Path()
    for name in Path(os.path.expanduser(text)).parts:  # noqa: PTH111 - Path's raises for ~name.md.
        ours = theirs = path / on_disk(name)
        with suppress(UnicodeEncodeError):
            theirs = path / on_disk(name, keyboard_encoding())
        only_theirs = theirs != ours and os.path.lexists(theirs) and not os.path.lexists(ours)
        path = theirs if only_theirs else ours
    return path


def _argument_in_utf8(argument: str) -> bytes:
    """Return a command-line argument as UTF-8."""
    given = os.fsencode(argument)
    # ASCII and Latin-1 take any byte for a character, so they never notice that they get UTF-8.
    if len(given) == len(argument):
        with suppress(UnicodeDecodeError):
            return given.decode().encode()
    return argument.encode("utf-8", "surrogateescape")
