"""The bundle, and the parts of the Windows launcher that any system can run."""

import asyncio
import json
import runpy
import shutil
import socket
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest
from harness import MODEL_KEY, TOPIC
from mcp import Client, StdioServerParameters

from deep_research.frontends.windows.install import fingerprint
from deep_research.frontends.windows.start import free_port

ROOT = Path(__file__).parent.parent


@pytest.fixture
def bundle(tmp_path):
    """The folder of an unpacked bundle, whose wheel is empty."""
    wheel = tmp_path / "deep_research_mcp-0-py3-none-any.whl"
    wheel.touch()
    write_bundle = runpy.run_path(str(ROOT / "install" / "build_bundle.py"))["write_bundle"]
    write_bundle(wheel, tmp_path / "bundle.mcpb")
    with zipfile.ZipFile(tmp_path / "bundle.mcpb") as archive:
        archive.extractall(tmp_path / "扩展 dir")
    return tmp_path / "扩展 dir"


def test_the_bundle_installs_its_own_wheel_with_the_tested_versions(bundle):
    uv = tomllib.loads((bundle / "pyproject.toml").read_text("utf-8"))["tool"]["uv"]
    assert (bundle / uv["sources"]["deep-research-mcp"]["path"]).is_file()
    lines = (ROOT / "requirements.txt").read_text("utf-8").splitlines()
    assert uv["constraint-dependencies"] == [line.split()[0] for line in lines if "==" in line]


@pytest.mark.slow
@pytest.mark.parametrize("left_empty", ["", "${user_config.documents}"])
def test_the_bundle_uses_its_key_and_an_empty_field_hides_no_setting(
    bundle, install, world, tmp_path, left_empty
):
    manifest = json.loads((bundle / "manifest.json").read_bytes())
    assert manifest["user_config"]["deepseek_key"]["sensitive"]
    notes = tmp_path / "notes" / "grid.md"
    notes.parent.mkdir()
    notes.write_text("The grid stores power in sodium batteries.", "utf-8")
    install.data.mkdir(exist_ok=True)
    install.settings.env_file.write_text(f"DEEP_RESEARCH_DOCS_DIRS={notes.parent}", "utf-8")
    fields = {
        "${user_config.deepseek_key}": MODEL_KEY,
        "${user_config.tavily_key}": "",
        "${user_config.documents}": left_empty,
    }
    given = {name: fields[field] for name, field in manifest["server"]["mcp_config"]["env"].items()}
    server = StdioServerParameters(
        command=sys.executable,
        args=[str(bundle / manifest["server"]["entry_point"])],
        env=install.env
        | {"DEEPSEEK_API_KEY": "", "DEEP_RESEARCH_AUTOSTART_WORKER": "true"}
        | given,
    )

    async def plan():
        async with Client(server) as client:
            options = {"search_api_config": {"paths": [str(notes)]}}
            arguments = {"topic": TOPIC, "options": options}
            return await client.call_tool("create_report_plan", arguments)

    result = asyncio.run(plan())
    assert not result.is_error, result.content
    install.wait(result.structured_content["report_id"], "draft")
    assert world.of("plan")


def test_the_launchers_installer_needs_no_package():
    # -S leaves every installed package off the path.
    code = "import deep_research.frontends.windows.install as i; i._say(i.Message('launcher_busy'))"
    command = [sys.executable, "-S", "-X", "utf8", "-c", code]
    said = subprocess.check_output(command, cwd=ROOT, env={"DEEP_RESEARCH_UI_LANGUAGE": "zh-TW"})
    assert "另一个窗口" in said.decode()


def test_the_launcher_installs_again_when_the_project_moves_or_its_packages_change(tmp_path):
    project = tmp_path / "first"
    project.mkdir()
    for name in ("pyproject.toml", "requirements.txt"):
        (project / name).touch()
    seen = {fingerprint(project), fingerprint(project)}
    assert len(seen) == 1
    for name in ("pyproject.toml", "requirements.txt"):
        (project / name).write_bytes(b"changed")
        seen.add(fingerprint(project))
    seen.add(fingerprint(project.rename(tmp_path / "second")))
    assert len(seen) == 4


@pytest.mark.slow
def test_an_editable_install_puts_a_chinese_folder_on_the_path_in_ascii(tmp_path):
    project = tmp_path / "我的 项目's"
    for name in ("install", "templates", ".streamlit"):
        shutil.copytree(ROOT / name, project / name)
    for name in ("pyproject.toml", "README.md", "app.py"):
        shutil.copy(ROOT / name, project)
    (project / "deep_research").mkdir()
    (project / "deep_research" / "__init__.py").write_text("FOUND = True", "ascii")
    build = "import hatchling.build; hatchling.build.build_editable('..')"
    subprocess.run([sys.executable, "-c", build], cwd=project, check=True)

    (wheel,) = tmp_path.glob("*.whl")
    shutil.unpack_archive(wheel, tmp_path / "packages", "zip")
    (file,) = (tmp_path / "packages").glob("*.pth")
    assert file.read_bytes().isascii()
    code = "import site; site.addsitedir('packages'); from deep_research import FOUND"
    subprocess.run([sys.executable, "-S", "-c", code], cwd=tmp_path, check=True)


def test_the_launcher_takes_another_port_only_if_the_usual_one_is_in_use():
    with socket.create_server(("127.0.0.1", 0)) as other:
        taken = other.getsockname()[1]
        assert free_port(taken) != taken
    assert free_port(taken) == taken


def test_the_script_has_the_line_ends_that_cmd_needs():
    script = (ROOT / "install" / "open-dashboard.cmd").read_bytes()
    assert script.count(b"\n") == script.count(b"\r\n")
