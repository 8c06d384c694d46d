"""Finds and reads the user's own documents."""

import os
import re
import stat
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from deep_research.core.locales import locate, path_text
from deep_research.errors import UnreadableError
from deep_research.evidence.document import Document
from deep_research.evidence.reading import read_document
from deep_research.evidence.text import one_line
from deep_research.messages import Message

_UNREAD = {
    Message("unreadable_secret"): re.compile(
        r".*\.(?:env|pem|key|ppk|p12|pfx|jks|keystore|kdbx|tfvars|tfstate)|id_(?:[rd]sa|ecdsa|ed25519)"
        r"|(?:.*[-_.])?(?:secrets?|credentials?|passwords?|tokens?|api[-_]?keys?)"
        r"\.(?:json|ya?ml|toml|ini|cfg|conf|properties)"
        r"|(?:secrets?|credentials?|passwords?|api[-_]?keys?)(?:\.(?:txt|csv|py))?"
        r"|(?:client_secret|service[-_]account).*\.json"
    ),
    Message("unreadable_generated"): re.compile(
        r".*(?:\.min\.(?:js|css)|\.(?:js|css)\.map|\.lock|-lock\.(?:json|yaml))|go\.sum"
        r"|.*\.(?:pyc|class|o|obj|so|dll|dylib|exe|jar|wasm)|thumbs\.db|desktop\.ini"
    ),
    Message("unreadable_not_document"): re.compile(
        r".*\.(?:ico|svg|psd|mp[34]|m4[av]|wav|flac|ogg|aac"
        r"|mov|avi|mkv|webm|wmv|ttf|otf|woff2?|eot|css)"
    ),
    Message("unreadable_bundle"): re.compile(r".*\.(?:zip|tar|t?gz|bz2|xz|zst|7z|rar|iso|dmg)"),
}
"""Files in a folder are left unread if their names match. Each pattern is keyed by the reason."""
_KEYS = re.compile(
    r"\.env(?:\..*)?|.*\.(?:env|pem|key|ppk)|id_(?:[rd]sa|ecdsa|ed25519)|\.netrc|\.pgpass"
)
"""These files are not read even if named, since a client's model may be talked into naming one."""
_DEPENDENCIES = frozenset({"node_modules", "bower_components", "site-packages", "__pycache__"})
_TOOL_MARKS = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG")
# Among a person's papers, a folder named "vendor" or "build" is like any other.
_BUILT = frozenset({"build", "dist", "target", "out", "vendor", "third_party", "coverage"})
_PROJECT_MARKS = frozenset(
    {"package.json", "pyproject.toml", "setup.py", "Cargo.toml", "go.mod", "pom.xml"}
    | {"build.gradle", "build.gradle.kts", "composer.json", "Gemfile", "CMakeLists.txt"}
)


class PassingFaultError(UnreadableError):
    """The fault is not in the file's content, so it may be read another time."""


@dataclass(frozen=True, slots=True)
class File:
    path: str
    name: str
    """This is the name that people see: the file's path within the folder that was named."""
    skipped: Message | None = None
    """This says why it is not to be read. What is skipped may also be a whole folder."""


def find_files(paths: Sequence[str], ignored: Container[str] = ()) -> list[File]:
    """Return everything at or under the paths that is not hidden: resolved, sorted and each once."""
    found: dict[str, File] = {}
    named = list(dict.fromkeys(roots(paths)))
    for root in named:
        label = _label(root, named)
        if os.path.isdir(root):  # noqa: PTH112 - Path.is_dir raises when access is denied.
            prefix = f"{label}/" if len(named) > 1 else ""
            files = list(_walk(root, str(root), prefix, ignored))
        else:
            secret = Message("unreadable_keys") if _KEYS.fullmatch(root.name.lower()) else None
            files = [File(str(root), _shown(label), secret)]
        for file in files:
            if file.path not in found or found[file.path].skipped:
                found[file.path] = file
    return [found[path] for path in sorted(found, key=lambda path: path.split(os.sep))]  # noqa: PTH206


def roots(paths: Sequence[str]) -> list[Path]:
    return [_real(locate(name)) for name in paths]


def is_among(url: str, paths: Sequence[str]) -> bool:
    """Tell whether the URL is that of a file which exists, and is one of the paths or inside one."""
    if not url.startswith("file:"):
        return False
    path = path_of(url)
    return any(map(path.is_relative_to, roots(paths))) and os.path.lexists(path)


def path_of(url: str) -> Path:
    return Path(url2pathname(urlsplit(url).path))


def is_in_place(path: Path) -> bool:
    """Tell whether a file is there, and not a link that could lead anywhere."""
    return _real(path) == path and os.path.isfile(path)  # noqa: PTH113


def read_file(path: Path) -> Document:
    """Read a local file but for its scans, or raise UnreadableError."""
    try:
        if not stat.S_ISREG(path.stat().st_mode):  # Opening a pipe would never return.
            raise UnreadableError(Message("unreadable_irregular"))
        with path.open("rb") as file:
            file.peek(1)  # A locked or remote file fails here, and is not taken for a damaged one.
            return read_document(file, path.absolute().as_uri(), leave_scans=True)
    except OSError as error:
        raise unopened(error) from error


def unopened(error: OSError) -> PassingFaultError:
    if isinstance(error, FileNotFoundError):
        return PassingFaultError(Message("unreadable_gone"))
    return PassingFaultError(Message("unreadable_unopened", cause=str(error.strerror)))


def _real(path: Path) -> Path:
    try:
        return Path(os.path.realpath(path))  # Path.resolve raises on a loop of links.
    except OSError:  # Windows opens the file to answer. Reading it will say what is wrong.
        return path.absolute()


def _label(root: Path, named: Sequence[Path]) -> str:
    """Return the path's name, with as many of its folders as tell it from the others."""
    endings = (root.parts[-count:] for count in range(1, len(root.parts)))
    others = [other.parts for other in named if other.name == root.name and other != root]
    unique = (end for end in endings if all(parts[-len(end) :] != end for parts in others))
    return Path(*next(unique, root.parts)).as_posix()


def _shown(name: str) -> str:
    if name.isascii() and name.isprintable():
        return name
    return one_line(os.fsencode(name).decode(errors="replace"))


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "~$"))


def _walk(root: Path, folder: str, prefix: str, ignored: Container[str]) -> Iterator[File]:
    try:
        with os.scandir(folder) as listing:
            entries = [e for e in listing if not _is_hidden(e.name) and e.path not in ignored]
    except OSError:
        yield File(folder, _shown(prefix or path_text(root)), Message("unreadable_folder"))
        return
    in_project = any(entry.name in _PROJECT_MARKS for entry in entries)
    for entry in entries:
        name, is_folder = prefix + entry.name, entry.is_dir(follow_symlinks=False)
        # A Windows junction passes for a folder.
        if (is_folder or entry.is_symlink()) and (real := _real(Path(entry))) != Path(entry):
            inside = real.is_relative_to(root)
            # What it leads to inside the folder is found under its own name.
            if not inside or any(map(_is_hidden, real.relative_to(root).parts)):
                yield File(entry.path, _shown(name), Message("unreadable_link"))
        elif not is_folder:
            causes = (c for c, names in _UNREAD.items() if names.fullmatch(entry.name.lower()))
            yield File(entry.path, _shown(name), next(causes, None))
        elif _is_made_by_tools(Path(entry), in_project):
            yield File(entry.path, _shown(f"{name}/"), Message("unreadable_generated"))
        else:
            yield from _walk(root, entry.path, f"{name}/", ignored)


def _is_made_by_tools(folder: Path, in_project: bool) -> bool:
    return (
        folder.name in _DEPENDENCIES
        or (in_project and folder.name in _BUILT)
        or any(os.path.lexists(folder / mark) for mark in _TOOL_MARKS)
    )
