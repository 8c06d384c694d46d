"""A build hook that lets `pip install -e` work in a folder whose name is not ASCII.

Hatchling writes the project's path to a .pth file in UTF-8, but Python before 3.12.4 reads that
file in the system's code page. In a folder with a Chinese name, that Python then misses the
project, or doesn't start at all. So the file is rewritten in ASCII, which every code page reads.
"""

import base64
import hashlib
import zipfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class EditablePathHook(BuildHookInterface):
    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        # Editors and type checkers follow only a plain path, so that stays wherever it works.
        if version == "editable" and not self.root.isascii():
            write_path_in_ascii(Path(artifact_path), self.root)


def write_path_in_ascii(wheel: Path, project: str) -> None:
    """Replace the wheel's .pth file, and its line in the wheel's list of files."""
    with zipfile.ZipFile(wheel) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    (path_file,) = (name for name in files if name.endswith(".pth"))
    (record,) = (name for name in files if name.endswith(".dist-info/RECORD"))

    code = f"import sys; sys.path.append({project!a})\n".encode("ascii")
    digest = base64.urlsafe_b64encode(hashlib.sha256(code).digest()).decode().rstrip("=")
    lines = [line for line in files[record].decode().splitlines() if not line.startswith(path_file)]
    lines.append(f"{path_file},sha256={digest},{len(code)}")
    files |= {path_file: code, record: "".join(f"{line}\n" for line in lines).encode()}

    with zipfile.ZipFile(wheel, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
