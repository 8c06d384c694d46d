"""Chinese names and topics mean the same to every process, whatever its locale."""

import asyncio
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from harness import SCRIPTS, until
from hypothesis import given
from hypothesis import strategies as st
from mcp import Client, StdioServerParameters

from deep_research.core.locales import locate, pasted_path, path_text

pytestmark = pytest.mark.slow

TOPIC = "学习储能的成本"
NOTES = "# 储能的成本\n\n储能的成本在过去十年下降了八成，主要原因是电芯产能的扩大。\n"
OFFLINE = {"planner_provider": "extractive", "writer_provider": "extractive"}
LIBRARY = f"""
import sys
from deep_research import ReportService
report_id, upload = "0123456789ab", {("笔记.md", NOTES.encode())!a}
with ReportService() as service:
    service.create_once(report_id, {TOPIC!a}, {OFFLINE}, [upload])
    service.get_report(report_id, wait_seconds=45)
    service.update_report_outline(report_id, confirm=True)
    service.generate_report(report_id)
    report = service.get_report(report_id, wait_seconds=45)
    assert report.status == "completed", report.error
    assert service.export_report(report_id, "html").is_file() and open(report.output_path)
    sys.stdout.buffer.write(report.model_dump_json().encode())
"""


@pytest.fixture(scope="session")
def locales(tmp_path_factory):
    return tmp_path_factory.mktemp("locales")


@pytest.fixture(params=["ascii", "iso8859-1", "gbk"])
def encoding(request, install, locales):
    """Put the processes that `install` starts in a locale of that encoding."""
    if sys.platform in ("win32", "darwin"):
        pytest.skip("Windows has no locale for file names, and nor has macOS")
    name = {"ascii": "C", "iso8859-1": "en_US.ISO-8859-1", "gbk": "zh_CN.GBK"}[request.param]
    if name != "C" and not (locales / name).exists():
        if not shutil.which("localedef") or not Path("/usr/share/i18n/charmaps").is_dir():
            pytest.skip("needs localedef and its sources, which Debian has in `locales`")
        source, charmap = name.split(".")
        subprocess.run(["localedef", "-i", source, "-f", charmap, locales / name], check=True)
    install.env |= {"LC_ALL": name, "LOCPATH": str(locales)}
    install.env |= {"PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    asking = [sys.executable, "-c", "import sys; print(sys.getfilesystemencoding())"]
    assert subprocess.check_output(asking, env=install.env, text=True).strip() == request.param
    return request.param


def typed(text, encoding):
    """Encode text as a terminal in that locale does, or as UTF-8 if that can't hold Chinese."""
    return os.fsdecode(text.encode("gbk" if encoding == "gbk" else "utf-8"))


def write_notes(folder):
    folder.mkdir()
    (folder / "笔记.md").write_text(NOTES, "utf-8")


def printed_path(install, *arguments):
    command = [SCRIPTS / "deep-research", *arguments]
    process = install.spawn(*command, stdout=subprocess.PIPE, cwd=install.folder)
    printed = process.communicate(timeout=60)[0]
    assert process.returncode == 0
    return Path(os.fsdecode(printed.strip()))


def test_command_line_with_a_worker_that_a_person_started(install, encoding):
    documents, copies = (install.folder / typed(name, encoding) for name in ("文档", "输出"))
    write_notes(documents)
    copies.mkdir()
    install.worker()
    path = printed_path(install, "run", typed(TOPIC, encoding), "--docs", documents, "--offline")
    [report] = install.service.list_reports()
    assert report.title == TOPIC and path.name == f"{TOPIC}.md"
    assert path == Path(install.service.get_report(report.report_id).output_path)
    assert "下降了八成" in path.read_text("utf-8") and "笔记.md" in path.read_text("utf-8")
    assert list(path.parent.glob("*.md")) == [path]

    copy = printed_path(install, "export", report.report_id, "-o", copies.name)
    assert copy == copies / f"{TOPIC}.html" and copy.is_file()


def test_mcp_returns_paths_that_its_client_can_open(install, encoding):
    report = install.research(TOPIC, ["Cost"])
    Path(report.output_path).unlink()
    server = StdioServerParameters(command=str(SCRIPTS / "deep-research-mcp"), env=install.env)

    async def paths():
        async with Client(server) as client:
            which = {"report_id": report.report_id}
            read = await client.call_tool("get_report", which)
            export = await client.call_tool("export_report", which | {"format": "html"})
            return read.structured_content["output_path"], export.structured_content["path"]

    markdown, html = map(Path, asyncio.run(paths()))
    assert (markdown, html) == (Path(report.output_path), markdown.with_suffix(".html"))
    assert markdown.is_file() and html.is_file()


@pytest.mark.parametrize("encoding", ["gbk"], indirect=True)
def test_a_data_folder_named_in_the_locale(install, encoding):
    data = install.folder / typed("数据", encoding)
    install.env["DEEP_RESEARCH_DATA_DIR"] = str(data)
    report = install.research(TOPIC, ["Cost"])
    path = printed_path(install, "export", report.report_id, "md")
    assert path.is_relative_to(data) and path.is_file()
    assert json.loads(report.model_dump_json())["output_path"] == path.as_uri()


def test_library_with_an_upload_and_the_worker_that_it_starts(install, encoding):
    install.env["DEEP_RESEARCH_AUTOSTART_WORKER"] = "true"
    script = install.python(LIBRARY, stdout=subprocess.PIPE)
    told = script.communicate(timeout=90)[0].decode()
    assert script.returncode == 0
    files = {path.name: path for path in install.data.glob("*/0123456789ab/[!.]*")}
    assert files.keys() == {"笔记.md", f"{TOPIC}.md", f"{TOPIC}.html"}
    assert f'"output_path":"{files[f"{TOPIC}.md"]}"' in told
    until(lambda: not install.service.workers(), "the started worker to leave")


def test_a_folder_in_the_env_file_is_found(install, encoding):
    documents = install.data / typed("文档", encoding)
    documents.mkdir(parents=True)
    (install.data / ".env").write_text("DEEP_RESEARCH_DOCS_DIRS=文档", "utf-8")
    del install.env["DEEP_RESEARCH_DOCS_DIRS"]
    code = "from deep_research.core.settings import Settings as S; (S.load().docs_dirs[0] / 'a').touch()"
    assert install.python(code).wait(30) == 0 and (documents / "a").exists()


def test_errors_of_the_command_and_the_worker_name_the_path(install, encoding):
    done = install.command("run", "Cost", "--offline", "--docs", typed("没有", encoding))
    assert done.returncode == 1 and "没有" in done.stderr
    shutil.rmtree(install.data)
    install.data.touch()
    assert install.worker().wait(30) == 1
    assert str(install.data) in install.log.read_text("utf-8")


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0/\\:"), max_size=20), st.data())
def test_any_path_can_be_stored_and_found_again(name, data):
    encodings = ["utf-8"] if sys.platform == "win32" else ["utf-8", "gb18030"]
    path = Path.cwd() / os.fsdecode(f"a{name}".encode(data.draw(st.sampled_from(encodings))))
    assert locate(path_text(path).encode().decode()) == path


@pytest.mark.parametrize(
    "copied", ["\u202a{}", '"\u202a{}\u202c"', "'{}' ", "“{}”", "\ufeff{}\r\n"]
)
def test_a_copied_path_loses_what_was_put_around_it(copied):
    assert pasted_path(copied.format("C:\\年报\\Ann's memo.md")) == "C:\\年报\\Ann's memo.md"
