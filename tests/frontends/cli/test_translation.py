"""The command line speaks the user's language, and tells programs the same in all of them."""

import os
import plistlib
import re
import sys
from typing import get_args

import pytest
from harness import TOPIC, UI_LANGUAGE
from typer.main import get_command
from world import error

from deep_research.core.locales import system_locale
from deep_research.core.records import ClaimVerdict, Status
from deep_research.frontends.cli import app, translation
from deep_research.messages import catalogue, wording_for
from deep_research.service.views import SectionChange, SectionStatus

COMMANDS = get_command(app).commands
# Three words in a row that are no command.
ENGLISH = re.compile(r"(?<![\w-])(?!deep|research)[A-Za-z]{2,} [a-z]{2,} [a-z]{2,}")


@pytest.fixture(autouse=True)
def chinese(install):
    install.env[UI_LANGUAGE] = "zh_CN"


@pytest.mark.parametrize(
    ("variables", "language"),
    [
        ({"LANG": "zh_CN.GBK"}, "zh"),
        ({"LANG": "zh_HK.UTF-8"}, "zh-TW"),
        ({"LANG": "zh_CN.UTF-8", "LC_MESSAGES": "en_GB"}, "en"),
        ({"LANG": "en_US.UTF-8", "LANGUAGE": "zh_CN:en"}, "zh"),
        ({"LC_ALL": "C.UTF-8", "LANGUAGE": "zh_CN"}, "en"),
        ({"LANG": "zh_CN.UTF-8", "TERM": "linux"}, "en"),
        ({}, "zh-TW"),
    ],
)
def test_the_systems_language(monkeypatch, tmp_path, variables, language):
    preferences = tmp_path / "Library/Preferences/.GlobalPreferences.plist"
    preferences.parent.mkdir(parents=True)
    preferences.write_bytes(plistlib.dumps({"AppleLanguages": ["zh-Hant-TW", "en"]}))
    with monkeypatch.context() as mac:
        mac.setattr("pathlib.Path.home", lambda: tmp_path)
        mac.setattr(os, "environ", variables)
        mac.setattr(sys, "platform", "darwin")
        assert wording_for(system_locale()) == language


def test_the_setting_outranks_the_system_and_outlasts_a_broken_file(install, monkeypatch):
    for name, value in install.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(translation, "system_locale", lambda: "zh_TW")
    install.data.mkdir()
    for line in ("", "not an assignment"):
        (install.data / ".env").write_text(line, "utf-8")
        for chosen, language in (("", "zh-TW"), ("EN", "en"), ("zh-CN", "zh")):
            monkeypatch.setenv(UI_LANGUAGE, chosen)
            assert translation.language() == language


def test_the_catalogue_has_help_for_exactly_what_there_is():
    wanted = {"help.deep-research", "help.any.help", *(f"help.{name}" for name in COMMANDS)}
    for name, command in COMMANDS.items():
        for parameter in command.params:
            own = f"help.{name}.{parameter.name}"
            wanted.add(own if own in catalogue() else f"help.any.{parameter.name}")
    assert {name for name in catalogue() if name.startswith("help.")} == wanted


def test_every_state_has_a_word():
    changes = get_args(SectionChange.model_fields["state"].annotation)
    for code in (*Status, *get_args(SectionStatus), *get_args(ClaimVerdict), *changes):
        assert catalogue()[f"word.{code}"]["en"] == code


def test_help(run, install):
    for command in ([], *([name] for name in COMMANDS)):
        done = run(*command, "--help")
        assert done.code == 0 and "用法" in done.out and not ENGLISH.search(done.out)
        assert "…" not in done.out
    install.env[UI_LANGUAGE] = "en"
    assert "Show this message" in (shown := run("--help").out) and "选项" not in shown


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ("rnu", "没有 'rnu' 这个命令。你要找的是不是 'run'？"),
        ("zzzzz", "没有 'zzzzz' 这个命令。"),
        ("--", "缺少命令。"),
        ("run", "缺少参数 'topic'。"),
        ("run a {b}", "有多余的参数：{b}。"),
        ("--x", "没有 --x 这个选项。"),
        ("run a --wrds", "没有 --wrds 这个选项。你要找的是不是 --"),
        ("run a --words", "选项 '--words' 后面要跟一个值。"),
        ("run a --yes=1", "选项 '--yes' 后面不能跟值。"),
        ("run a --words x", "'--words' 的值有误："),
        ("ui --port 0", "不能小于 1"),
    ],
)
def test_wrong_usage(run, typed, said):
    done = run(*typed.split())
    assert done.code == 2 and said in done.err and not ENGLISH.search(done.err)


@pytest.mark.slow
def test_a_report_from_review_to_deletion(run, install, world):
    world.lang = "zh"
    done = run("run", "储能的前景", "--depth", "quick", typed=["remove 9", ""])
    [report] = install.service.list_reports()
    assert done.out == install.service.get_report(report.report_id).output_path + "\n"
    assert all(said in done.err for said in ("按回车", "章节序号", "排队中", "已写完"))
    assert not ENGLISH.search(done.err)
    assert run("list").out.split()[3] == "completed"
    assert run("changes", report.report_id).out.split()[3] == "generate"
    kept = run("delete", report.report_id, typed=["n"])
    assert kept.code == 1 and "已取消" in kept.err
    assert "已删除" in run("delete", report.report_id).out


def test_a_workers_error_and_the_doctors(run, world):
    world.hook = lambda call: error(401, "no")
    done = run("run", TOPIC)
    assert done.code == 1 and "拒绝了密钥" in done.err and not ENGLISH.search(done.err)
    assert done.err.endswith("deep-research setup\n")
    assert re.search("^fault 模型 .*拒绝了密钥", run("doctor").out, re.M)


@pytest.mark.slow
def test_a_stream_without_chinese_gets_utf_8(install):
    install.env |= {UI_LANGUAGE: "zh-TW", "PYTHONIOENCODING": "ascii"}
    done = install.command("show", "0" * 12)
    assert done.returncode == 1 and "沒有這個編號的報告" in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("arguments", [["--help"], ["run", "--help"]])
def test_help_is_worded_without_loading_the_service(install, arguments):
    install.env["PYTHONPROFILEIMPORTTIME"] = "1"
    done = install.command(*arguments)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "用法" in done.stdout and "typer" in imported
    assert not imported & {
        "deep_research.core.settings",
        "peewee",
        "deep_research.evidence.reading",
    }
