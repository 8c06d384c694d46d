"""Works out the version of the file readers, so that the cache is renewed when they change.

The version is a digest of the code itself, so nobody has to remember to raise a number. It covers
the modules that making a cache entry imports, and ignores their comments, docstrings and layout.
"""

import ast
import hashlib
import sys
import threading
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from deep_research.evidence.reading import libreoffice
from deep_research.providers.files import cache_entries

_PACKAGE = "deep_research"
_SOURCE_ROOT = Path(__file__).parents[3]
_NO_EFFECT = {
    f"{_PACKAGE}.{name}" for name in ("errors", "messages", "core.locales", "core.records")
}
"""The readers import these modules, but nothing in them decides what is read from a file."""
_parsing = threading.Lock()
"""Parsing takes about a quarter of a second, so steps that start together do it only once."""


class ReadingCode(NamedTuple):
    digests: dict[str, str]
    """This holds a digest of each of our modules that makes an entry, by the module's name."""
    libraries: set[str]
    """Those modules import these third-party packages."""


def readers_version() -> str:
    """Return a digest that changes with the readers' code, or with what is installed for them."""
    with _parsing:
        code = reading_code(_SOURCE_ROOT)
    specs = map(find_spec, sorted(code.libraries))
    origins = [spec.origin for spec in specs if spec and spec.origin]
    installed = [(origin, Path(origin).stat().st_mtime_ns) for origin in origins]
    optional = libreoffice.installation()
    # An entry's arrays are in the machine's byte order.
    return _digest(ascii([sorted(code.digests.items()), installed, optional, sys.byteorder]))


@cache
def reading_code(root: Path) -> ReadingCode:
    """Follow the imports from `cache_entries` through the package's source under `root`."""
    code = ReadingCode({}, set())
    waiting = [cache_entries.__name__]
    while waiting:
        module = waiting.pop()
        if module in code.digests or module in _NO_EFFECT:
            continue
        package = module.partition(".")[0]
        if package == _PACKAGE:
            tree = ast.parse(_source_file(root, module).read_bytes())
            statements = list(_statements(tree))
            waiting += (name for node in statements for name in _imported(root, node))
            _drop_docstrings(statements)
            code.digests[module] = _digest(ast.dump(tree))
        elif package not in sys.stdlib_module_names:
            code.libraries.add(package)
    return code


def _source_file(root: Path, module: str) -> Path:
    path = root.joinpath(*module.split("."))
    package = path / "__init__.py"
    return package if package.exists() else path.with_suffix(".py")


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """Yield the node and the statements inside it. Skipping expressions saves most of the time."""
    yield node
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield from _statements(child)


def _imported(root: Path, node: ast.AST) -> Iterator[str]:
    """Yield the modules that a statement imports."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        assert node.module and not node.level, "Only absolute imports can be followed."
        for alias in node.names:
            submodule = f"{node.module}.{alias.name}"
            path = _source_file(root, submodule)
            # Most Windows and macOS disks would take the class `Document` for `document.py`.
            yield submodule if alias.name.islower() and path.exists() else node.module


def _drop_docstrings(statements: list[ast.AST]) -> None:
    for node in statements:
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = [child for child in node.body if not _is_docstring(child)]


def _is_docstring(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
