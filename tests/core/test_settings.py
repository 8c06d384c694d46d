"""How settings are read, checked and kept secret."""

import os

import pytest

from deep_research.core.settings import Settings
from deep_research.core.variables import read_env_file
from deep_research.errors import ConfigError


@pytest.fixture
def load(tmp_path):
    return lambda **variables: Settings.load({"DEEP_RESEARCH_DATA_DIR": str(tmp_path)} | variables)


@pytest.mark.parametrize(
    ("line", "value"),
    [
        ("NAME = value  # why", "value"),
        ("export name='a # b'", "a # b"),
        ('$env:NAME="C:\\new\\table"', "C:\\new\\table"),
        ("set NAME=a#b=c", "a#b=c"),
        ("NAME=“sk-1”", "sk-1"),
        ('NAME="sk-1" # was "sk-0"', "sk-1"),
        ('NAME=\'{"paths": ["a"]}\'', '{"paths": ["a"]}'),
        ("NAME= # none", ""),
    ],
)
def test_lines_are_read_as_people_write_them(tmp_path, line, value):
    (tmp_path / ".env").write_text(f"# Keys\n\n{line}\n", "utf-8")
    assert read_env_file(tmp_path / ".env") == {"NAME": value}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_file_may_be_saved_by_any_windows_editor(tmp_path, load, encoding):
    (tmp_path / ".env").write_bytes("FOLDER=我的文档\r\n".encode(encoding))
    assert load().get("FOLDER") == "我的文档"


def test_bad_line_is_named_by_number_and_not_repeated(tmp_path, load):
    (tmp_path / ".env").write_bytes(b"A=1\nsk-pasted-alone")
    with pytest.raises(ConfigError, match=r"Line 2 of .*NAME=value") as error:
        load()
    assert "sk-pasted" not in str(error.value)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("THINKING", "perhaps"),
        ("MODEL_TIMEOUT", "nan"),
        ("PARALLEL_SECTIONS", "-7"),
        ("DATABASE_URL", "mysql://me:hunter22@db/x"),
        ("MAX_TOKENS", "plenty"),
        ("SEARCH_API_CONFIG", "{oops"),
        ("SEARCH_API_CONFIG", '{"api_key": "hunter22"}'),
    ],
)
def test_bad_value_names_its_variable_and_is_not_repeated(load, name, value):
    with pytest.raises(ConfigError, match=f"DEEP_RESEARCH_{name}") as error:
        load(**{f"DEEP_RESEARCH_{name}": value}).option_defaults()
    assert value not in str(error.value) and "hunter22" not in str(error.value)


@pytest.mark.skipif(
    os.name == "nt", reason="Windows has no unknown user: it guesses any user's home"
)
@pytest.mark.parametrize("name", ["DEEP_RESEARCH_DATA_DIR", "DEEP_RESEARCH_DOCS_DIRS"])
def test_folder_that_cannot_be_worked_out_names_its_variable(load, name):
    with pytest.raises(ConfigError, match=name):
        load(**{name: "~no-such-user/reports"})


def test_variables_give_defaults_for_options(load):
    settings = load(
        DEEP_RESEARCH_MAX_TOKENS="900", DEEP_RESEARCH_SEARCH_API_CONFIG='{"max_results": 3}'
    )
    assert settings.option_defaults() == {
        "max_tokens": 900,
        "search_api_config": {"max_results": 3},
    }


def test_reloading_sees_a_new_key(tmp_path, load):
    settings = load()
    (tmp_path / ".env").write_bytes(b"DEEPSEEK_API_KEY=sk-added-later")
    assert settings.reloaded().get("DEEPSEEK_API_KEY") == "sk-added-later"


def test_keys_and_passwords_are_hidden(load):
    settings = load(
        DEEPSEEK_API_KEY="sk-123456",
        OLLAMA_API_KEY="none",
        DEEP_RESEARCH_DATABASE_URL="postgresql://me:p%40ssword@db/x",
    )
    assert settings.redact("sk-123456 p@ssword p%40ssword none") == "[hidden] " * 3 + "none"
    assert "sk-123456" not in repr(settings) and "p%40" not in repr(settings)


@pytest.mark.parametrize(
    "echo", ["Bearer {}", "Incorrect API key provided: {}.", "?api_key={}&a", '{{"key": "{}"}}']
)
def test_a_word_is_hidden_only_where_it_stands_as_a_key(tmp_path, echo):
    given = {"DEEP_RESEARCH_DATA_DIR": str(tmp_path), "OPENAI_API_KEY": "ollama"}
    said = Settings.load(given).redact(f"Run ollama pull. {echo.format('ollama')}")
    assert said == f"Run ollama pull. {echo.format('[hidden]')}"
