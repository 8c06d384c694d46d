"""`deep-research doctor` names each fault with its fix."""

import json
from pathlib import Path

import pytest
from harness import MODEL_KEY
from world import Reply, error

from deep_research.evidence.reading import libreoffice
from deep_research.service.doctor import examine


@pytest.fixture
def findings(install, monkeypatch):
    monkeypatch.setattr(libreoffice, "find_program", lambda: None)  # It takes seconds to try.

    def findings(**changes):
        install.env |= {"DEEP_RESEARCH_AUTOSTART_WORKER": "true"} | changes
        found = list(examine(install.settings))
        return {level: " ".join(f.detail for f in found if f.level == level) for level in LEVELS}

    return findings


LEVELS = ("ok", "note", "fault")


@pytest.mark.slow
def test_the_command_prints_a_configuration_that_runs_this_install(install, world):
    install.env["DEEP_RESEARCH_AUTOSTART_WORKER"] = "true"
    done = install.command("doctor")
    assert done.returncode == 0 and MODEL_KEY not in done.stdout + done.stderr
    server = json.loads(done.stdout[done.stdout.index("{") :])["mcpServers"]["deep-research"]
    assert Path(server["command"]).is_absolute() and Path(server["command"]).is_file()
    assert server["env"] == {"DEEP_RESEARCH_DATA_DIR": str(install.data)}
    assert sorted(call.kind for call in world.calls) == ["baidu", "prose", "tavily"]


@pytest.mark.parametrize(
    ("changes", "fix"),
    [
        ({"DEEPSEEK_API_KEY": ""}, "DEEPSEEK_API_KEY=<your key>"),
        ({"DEEP_RESEARCH_WRITER_MODEL": "deepseek-chat"}, "deepseek-flash"),
        ({"DEEP_RESEARCH_CHECKER_MODEL": "deepseek-chat"}, "DEEP_RESEARCH_CHECKER_MODEL"),
        ({"DEEP_RESEARCH_CHECKER_PROVIDER": "nobody"}, "DEEP_RESEARCH_CHECKER_PROVIDER"),
        ({"DEEP_RESEARCH_SEARCH_API": "bing"}, "DEEP_RESEARCH_SEARCH_API"),
        ({"DEEP_RESEARCH_SEARCH_API": "tavily", "TAVILY_API_KEY": ""}, "TAVILY_API_KEY"),
        ({"DEEP_RESEARCH_PRIVATE_HOSTS": "http://a/"}, "DEEP_RESEARCH_PRIVATE_HOSTS"),
        ({"DEEP_RESEARCH_AUTOSTART_WORKER": "false"}, "deep-research worker"),
    ],
)
def test_each_fault_comes_with_its_fix(findings, changes, fix):
    assert fix in findings(**changes)["fault"]


def test_an_unusable_data_folder_does_not_hide_the_other_checks(install, findings):
    install.data.write_text("A file is in the way.", "utf-8")
    found = findings()
    assert "DEEP_RESEARCH_DATA_DIR" in found["fault"] and "deepseek-flash answers" in found["ok"]


def test_a_refused_key_is_a_fault_but_one_engine_down_is_a_note(findings, world):
    faults = {"prose": error(401, f"Bad key {MODEL_KEY}"), "tavily": Reply({"detail": "Down"}, 500)}
    world.hook = lambda call: faults.get(call.kind)
    found = findings()
    assert "DEEPSEEK_API_KEY" in found["fault"] and MODEL_KEY not in found["fault"]
    assert "tavily" in found["note"].lower() and "baidu answers" in found["ok"]


def test_a_missing_or_broken_libreoffice_is_a_note(findings, monkeypatch, tmp_path):
    assert "LibreOffice was not found" in findings()["note"]
    monkeypatch.setattr(libreoffice, "find_program", lambda: tmp_path / "soffice")
    assert "could not convert a test file" in findings()["note"]


def test_a_checker_of_its_own_is_tried_too(findings):
    found = findings(DEEP_RESEARCH_CHECKER_MODEL="deepseek-v4-pro")
    assert "deepseek-flash answers" in found["ok"] and "deepseek-v4-pro answers" in found["ok"]


def test_a_model_that_gives_no_text_is_a_fault(findings, world):
    world.hook = lambda call: (
        Reply("<think>Well", finish_reason="length") if call.is_model else None
    )
    assert "no text" in findings()["fault"]


def test_a_data_folder_that_claude_desktop_would_see_elsewhere(install, findings):
    local = install.folder / "AppData" / "Local"
    (package := local / "Packages" / "Claude_pzs8sxrjxfjjc").mkdir(parents=True)
    assert "Claude" not in findings(LOCALAPPDATA=str(local))["note"]
    found = findings(DEEP_RESEARCH_DATA_DIR=str(local / "deep-research-mcp"))
    assert str(package / "LocalCache" / "Local" / "deep-research-mcp") in found["note"]


def test_what_local_documents_give_is_counted(findings, tmp_path):
    (notes := tmp_path / "notes.txt").write_text("Solar energy got cheaper every year.", "utf-8")
    config = json.dumps({"paths": [str(notes)]})
    found = findings(DEEP_RESEARCH_SEARCH_API="local", DEEP_RESEARCH_SEARCH_API_CONFIG=config)
    assert "local answers, with 1 " in found["ok"]
