"""Builds `dist/deep-research.mcpb`, which an MCP client installs with no Python on the machine.

The bundle holds the project's wheel. The client's own uv fetches Python and the other packages.
"""

import json
import subprocess
import sys
import tempfile
import tomllib
import zipfile
from pathlib import Path

PROJECT = Path(__file__).resolve().parent.parent
PARTS = PROJECT / "install" / "bundle"
UV_PROJECT = """\
[project]
name = "deep-research-bundle"
version = "{version}"
requires-python = ">=3.11,<3.14"
dependencies = ["{name}[export]"]

[tool.uv]
constraint-dependencies = {pins}

[tool.uv.sources]
{name} = {{ path = "{wheel}" }}
"""


def write_bundle(wheel: Path, bundle: Path) -> None:
    project = tomllib.loads((PROJECT / "pyproject.toml").read_text("utf-8"))["project"]
    version = project["version"]
    manifest = json.loads((PARTS / "manifest.json").read_bytes()) | {"version": version}
    lines = (PROJECT / "requirements.txt").read_text("utf-8").splitlines()
    pins = [pin for line in lines if (pin := line.partition("#")[0].strip())]
    uv_project = UV_PROJECT.format(
        name=project["name"], version=version, pins=json.dumps(pins, indent=4), wheel=wheel.name
    )
    with zipfile.ZipFile(bundle, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("manifest.json", json.dumps(manifest, indent=2))
        archive.writestr("pyproject.toml", uv_project)
        archive.write(PARTS / "server.py", "server.py")
        archive.write(wheel, wheel.name)


def main() -> None:
    bundle = PROJECT / "dist" / "deep-research.mcpb"
    bundle.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        pip = [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", folder, str(PROJECT)]
        if subprocess.run(pip).returncode != 0:
            sys.exit("pip could not build the project's wheel, for the reason above.")
        (wheel,) = Path(folder).glob("*.whl")
        write_bundle(wheel, bundle)
    print(bundle)


if __name__ == "__main__":
    main()
