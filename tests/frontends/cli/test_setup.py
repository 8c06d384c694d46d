"""`deep-research setup` saves a working key, and loses and shows nothing."""

import json
import sys

import pytest
from harness import MODEL_KEY, UI_LANGUAGE
from hypothesis import given
from hypothesis import strategies as st
from world import error

from deep_research.core.variables import read_env_file, with_assignment
from deep_research.errors import InputError
from deep_research.frontends.cli import setup
from deep_research.service.keys import NAME, cleaned

OLD = f"{NAME}=sk-old-00000\n"


@pytest.fixture
def file(install):
    del install.env[NAME]
    return install.data / ".env"


@pytest.fixture
def paste(run, file, monkeypatch):
    """Runs the command for a user at a terminal, who answers any question with `then`."""

    def paste(*keys, then=()):
        left = iter(keys)
        monkeypatch.delenv(NAME, raising=False)
        monkeypatch.setattr("deep_research.core.variables.CHECKOUT", file.parent / "none")
        monkeypatch.setattr(setup, "getpass", lambda prompt: next(left))
        done = run("setup", typed=then)
        assert not any(key and key in done.out + done.err for key in keys)
        return done

    return paste


def saved(file, text=OLD):
    file.parent.mkdir()
    file.write_text(text, "utf-8")


def test_a_first_key_is_tried_and_saved_for_its_owner(paste, file, world):
    done = paste(f" “{MODEL_KEY}” ")
    assert done.code == 0 and "platform.deepseek.com" in done.err
    assert [call.kind for call in world.calls] == ["prose"]
    assert read_env_file(file) == {NAME: MODEL_KEY}
    assert sys.platform == "win32" or file.stat().st_mode & 0o077 == 0
    assert "command" in json.loads(done.out)["mcpServers"]["deep-research"]


@pytest.mark.slow
def test_a_piped_key_in_chinese(install, file):
    install.env |= {UI_LANGUAGE: "zh", NAME: MODEL_KEY}
    done = install.command("setup", input=f"\ufeff{MODEL_KEY}\r\n")
    assert done.returncode == 0 and "密钥可用" in done.stderr and MODEL_KEY not in done.stderr
    assert read_env_file(file) == {NAME: MODEL_KEY}


@pytest.mark.slow
def test_no_terminal_and_no_key(install, file):
    install.env[NAME] = ""
    done = install.command("setup")
    assert done.returncode == 1 and "in a terminal" in done.stderr and not file.exists()


def test_a_refused_or_masked_key_is_asked_for_again(paste, file, world):
    saved(file)
    world.hook = lambda call: error(401, "Bad key sk-wrong-1111")
    done = paste("sk-wrong-1111", "sk-3c9****42", "")
    assert done.code == 1 and "refused" in done.err and "asterisks" in done.err
    assert file.read_text("utf-8") == OLD


@pytest.mark.parametrize(
    ("old", "answer", "kept"), [("", "", False), (OLD, "n", True), (OLD, "y", False)]
)
def test_a_key_that_cannot_be_tried_replaces_none_unasked(paste, file, world, old, answer, kept):
    saved(file, old)
    world.hook = lambda call: error(503, f"Down for {MODEL_KEY}")
    done = paste(MODEL_KEY, then=[answer])
    assert done.code == 1 and "could not be confirmed" in done.err
    assert (read_env_file(file)[NAME] != MODEL_KEY) == kept


def test_enter_keeps_the_present_key(paste, file):
    saved(file, f"{NAME}={MODEL_KEY}\n")
    assert paste("").code == 0 and read_env_file(file) == {NAME: MODEL_KEY}


@pytest.mark.parametrize("other", ["sk-other-2222", ""])
def test_a_variable_that_outranks_the_file_is_named(paste, install, other):
    install.env[NAME] = other
    done = paste(MODEL_KEY)
    assert done.code == 1 and "also set in the environment" in done.err


def test_a_key_as_an_argument_is_not_repeated(run):
    done = run("setup", f"--key={MODEL_KEY}")
    assert done.code == 2 and MODEL_KEY not in done.out + done.err


@pytest.mark.parametrize(
    "pasted",
    ["'sk-ab12cd'", "ｓｋ－ａｂ１２ｃｄ\u3000", "sk-ab 12\u200bcd。", f'$env:{NAME} = "sk-ab12cd"'],
)
def test_what_comes_with_a_pasted_key_is_dropped(pasted):
    assert cleaned(pasted) == "sk-ab12cd"


@pytest.mark.parametrize("pasted", ["\x16", "你的密钥", "sk-ab#12cd"])
def test_what_is_no_key_is_refused(pasted):
    with pytest.raises(InputError):
        cleaned(pasted)


@given(
    st.lists(st.sampled_from(["# 我的设置", "", "A='x y' # 注", f"# {NAME}=", "{}"])),
    st.sampled_from([f"{NAME}=%s", f"export {NAME.lower()} =%s  # 公司的"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "gbk", "big5"]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_only_the_key_changes_however_the_file_was_saved(lines, line, encoding, end):
    def data(key):
        text = "".join(f"{each}{end}" for each in ["B=1", *lines]).replace("{}", line % key)
        added = f"{NAME}=new{end}" if key == "new" and "{}" not in lines else ""
        return (text + added).encode(encoding, "replace")

    assert with_assignment(data("'old'"), NAME, "new") == data("new")


def test_a_last_line_without_an_end_stays_whole():
    assert with_assignment(b"A=1", NAME, "new") == f"A=1\n{NAME}=new\n".encode()


def test_a_full_width_key_from_a_terminal_in_gbk(run, file, monkeypatch):
    typed = f"“{MODEL_KEY}”\n".encode("gbk")
    monkeypatch.setattr(setup, "getpass", lambda prompt: typed.decode())
    monkeypatch.setattr(setup, "keyboard_encoding", lambda: "gbk")
    run("setup", typed=[])
    assert read_env_file(file) == {NAME: MODEL_KEY}
