"""The command line: in this process, but for one whole run of the installed command."""

import os
from pathlib import Path
from unittest import mock

import pytest
from harness import TOPIC, until
from world import error

from deep_research.errors import StorageError

pytestmark = pytest.mark.slow

NOTES = """# 储能的成本

储能的成本在过去十年下降了八成，主要原因是电芯产能的扩大。储能的成本还取决于电池的寿命和回收价格。

## 储能成本的构成

电芯约占储能系统成本的六成，其余成本来自变流器和施工。
"""
TAVILY = ("--option", "search_api=tavily")


def only_report(install):
    [report] = install.service.list_reports()
    return install.service.get_report(report.report_id)


def test_offline_run_needs_no_key_network_or_worker(install, world):
    (install.folder / "笔记.md").write_text(NOTES, "utf-8")
    install.env |= {"DEEPSEEK_API_KEY": "", "TAVILY_API_KEY": "", "PYTHONIOENCODING": "cp1252"}
    install.env["DEEP_RESEARCH_AUTOSTART_WORKER"] = "true"
    done = install.command("run", "储能的成本 Zeppelin", "--docs", "笔记.md", "--offline", "--yes")
    assert done.returncode == 0, done.stderr
    assert (
        "The planner notes: " in done.stderr and "Zeppelin" in done.stderr.partition("notes: ")[2]
    )
    [path] = done.stdout.splitlines()
    brief = Path(path).read_text("utf-8")
    assert "下降了八成" in brief and "[1]" in brief and "## 参考文献" in brief
    assert not world.calls
    until(lambda: not install.service.workers(), "the started worker to leave")


def test_run_shows_progress_on_stderr_and_only_the_path_on_stdout(run, install):
    done = run("run", TOPIC, "--section", "[red]Cost :fire:", *TAVILY, "--yes", typed=[])
    assert (done.code, done.out) == (0, f"{only_report(install).output_path}\n")
    assert "[red]Cost :fire:" in done.err and "1 of 1 sections written" in done.err


def test_review_saves_each_edit_and_enter_starts_the_research(run, install):
    sections = [word for title in "ABC" for word in ("--section", title)]
    edits = ["title 储能 报告", "add 安全", "remove\u30002", "move 3 1", "rename 2 成本 与 价格"]
    edits += ["describe 1 电网 安全", "research 2 off", "research 2 off", "research 3"]
    edits += ["reader 董事会", "reader", "reader 技术委员会", ""]
    done = run("run", TOPIC, *sections, *TAVILY, typed=edits)
    report = only_report(install)
    assert report.reader == "技术委员会" and "To: 董事会" in done.err
    assert (done.code, done.out, report.title) == (0, f"{report.output_path}\n", "储能 报告")
    assert [(s.title, s.description, s.research) for s in report.sections] == [
        ("安全", "电网 安全", True),
        ("成本 与 价格", "", False),
        ("C", "", False),
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("remove 1", "needs a section"),
        ("move 1 9", "from 1 to 1"),
        ("rename 1", "is empty"),
        ("research 1 maybe", "Type one of"),
        ("好的", "Type one of"),
    ],
)
def test_mistake_in_review_is_explained_next_to_the_prompt(run, install, line, message):
    done = run("run", TOPIC, "--section", "Cost", typed=[line, "quit"])
    assert message in done.err.split("\n> ")[-2].splitlines()[-1]
    assert [section.title for section in only_report(install).sections] == ["Cost"]


@pytest.mark.parametrize("ending", [["quit"], []], ids=["quit", "end of input"])
def test_leaving_the_review_keeps_the_redone_draft(run, install, world, ending):
    done = run("run", TOPIC, typed=["redo 更短一些", *ending])
    report = only_report(install)
    assert (done.code, done.out, report.status) == (130, "", "draft")
    assert f"deep-research resume {report.report_id}" in done.err
    assert ["更短一些" in call.text for call in world.of("plan")] == [False, True]
    # Each outline's scouting search, and no research.
    assert sorted(call.kind for call in world.calls) == sorted(["baidu", "tavily", "plan"] * 2)


@pytest.mark.parametrize("outline", [(), ("--section", "Cost")], ids=["planning", "research"])
def test_ctrl_c_stops_the_spending_and_resume_goes_on(run, install, world, pause, outline):
    steps, pause.side_effect = pause.side_effect, KeyboardInterrupt
    done = run("run", TOPIC, *outline, *TAVILY, "--option", "max_results=1")
    report = only_report(install)
    assert (done.code, report.status) == (130, "cancelled")
    install.drain()
    assert not world.calls
    pause.side_effect = steps
    assert run("resume", report.report_id).out == f"{only_report(install).output_path}\n"


def test_failure_names_the_cause_and_how_to_resume(run, install, world):
    world.hook = lambda call: error(401, "Authentication Fails \x1b[2J")
    done = run("run", TOPIC)
    assert (done.code, done.out) == (1, "")
    assert "DEEPSEEK_API_KEY" in done.err and "\x1b[2J" not in done.err
    assert f"deep-research resume {only_report(install).report_id}" in done.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", ""], "topic is empty"),
        (["run", TOPIC, "--offline"], "--docs"),
        (["run", TOPIC, "--docs", "no such folder"], "no such folder"),
        (["run", TOPIC, "--option", "sk-pasted"], "NAME=VALUE"),
        (["run", TOPIC, "--option", "api_key=sk-pasted"], "api_key is not allowed"),
        (["run", TOPIC, "--option", "\x1b[2J=1"], "is not allowed"),
        (["show", "missing"], "Find it with `deep-research list`"),
        (["export", "missing", "pdf", "--format", "docx"], "Two formats"),
        (["list", "--status", "done"], "completed"),
    ],
)
def test_bad_input_is_one_message(run, arguments, message):
    done = run(*arguments)
    assert (done.code, done.out) == (1, "")
    assert message in done.err and len(done.err.splitlines()) == 1
    assert "sk-pasted" not in done.err and "\x1b[2J" not in done.err


def test_list_show_and_delete(run, install):
    report = install.research("储能的成本", ["Cost"])
    assert report.report_id in run("list", "成本").out and run("list", "安全").out == ""
    assert run("show", report.report_id).out == report.content
    assert run("delete", report.report_id, typed=["n"]).code == 1
    assert Path(report.output_path).exists()
    assert run("delete", report.report_id, "--yes").code == 0
    assert not Path(report.output_path).parent.exists() and run("list").out == ""


def test_export_takes_its_format_and_its_place_in_any_form(run, install, tmp_path):
    report_id = install.research(sections=["Cost"]).report_id
    for arguments in (["json"], ["--format", "json"], ["-o", tmp_path / "a.json"]):
        path = Path(run("export", report_id, *arguments).out.strip())
        assert path.suffix == ".json" and report_id in path.read_text("utf-8")
    path = Path(run("export", report_id, "-o", f'"{tmp_path / "v1.0"}/"').out.strip())
    assert (path.parent.name, path.suffix) == ("v1.0", ".html") and path.is_file()
    done = run("export", report_id, "md", "-o", tmp_path / ("a" * 300))
    assert done.code == 1 and "Cannot write" in done.err


def test_export_replaces_its_own_copy_and_keeps_any_other_file(run, install, tmp_path):
    report_id, target = install.research(sections=["Cost"]).report_id, tmp_path / "out" / "a.docx"
    target.parent.mkdir()
    target.write_bytes(b"My thesis")
    assert "a (2).docx" in run("export", report_id, "-o", target).err
    assert not run("export", report_id, "-o", target, "--clean").err
    assert sorted(path.name for path in target.parent.iterdir()) == ["a (2).docx", "a.docx"]
    assert target.with_stem("a (2)").read_bytes() == b"My thesis"


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="Windows has no file modes or /dev/stdout")
def test_export_writes_through_links_and_pipes_and_keeps_modes(run, install, tmp_path):
    report = install.research(sections=["Cost"])
    private, link = tmp_path / "private.md", tmp_path / "link.md"
    private.write_text("My notes")
    private.chmod(0o600)
    link.symlink_to(private)
    run("export", report.report_id, "-o", link)
    assert link.is_symlink() and private.read_text("utf-8") == report.content
    assert {file.stat().st_mode & 0o777 for file in tmp_path.glob("private*")} == {0o600}
    assert (
        install.command("export", report.report_id, "md", "-o", "/dev/stdout").stdout
        == report.content
    )


def test_revision_without_a_file_prints_no_path(run, install, monkeypatch):
    report_id = install.research(sections=["Cost"]).report_id
    full = mock.Mock(side_effect=StorageError("The disk is full."))
    monkeypatch.setattr("deep_research.runs.report_file.current", full)
    done = run("revise", report_id, "1", "Shorter")
    assert (done.code, done.out) == (1, "") and f"deep-research show {report_id}" in done.err
