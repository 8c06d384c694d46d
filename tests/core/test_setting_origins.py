"""Which place a setting comes from, and how a message names that place."""

import os
import re

import pytest

from deep_research.core import variables
from deep_research.core.options import Options
from deep_research.core.settings import Settings
from deep_research.errors import ConfigError, InputError
from deep_research.providers.api_endpoint import Endpoint, Fault
from deep_research.providers.catalog import MODEL_PROVIDERS
from deep_research.providers.search import open_engines
from deep_research.service import inputs


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    """Make a checkout, and start the process in another folder that has a `.env` too."""
    folder, elsewhere = tmp_path / "checkout", tmp_path / "elsewhere"
    for made in (folder / "data", elsewhere):
        made.mkdir(parents=True)
    (folder / "pyproject.toml").touch()
    (elsewhere / ".env").write_bytes(b"STRAY=read")
    monkeypatch.setattr(variables, "CHECKOUT", folder)
    monkeypatch.chdir(elsewhere)
    for name in [name for name in os.environ if name.startswith(variables.PREFIX)]:
        monkeypatch.delenv(name)
    return folder


def test_environment_beats_the_checkout_which_beats_the_data_folder(checkout, monkeypatch):
    monkeypatch.setenv("DEEP_RESEARCH_DATA_DIR", str(checkout / "data"))
    (checkout / ".env").write_bytes(b"ONE=checkout\nTWO=checkout\nHIDDEN=checkout")
    (checkout / "data" / ".env").write_bytes(b"ONE=data\nTWO=data\nTHREE=data\nHIDDEN=data")
    monkeypatch.setenv("ONE", "environment")
    monkeypatch.setenv("HIDDEN", " ")
    found = map(Settings.load().get, ["ONE", "TWO", "THREE", "HIDDEN", "STRAY"])
    assert list(found) == ["environment", "checkout", "data", None, None]


@pytest.fixture
def layered(checkout, monkeypatch):
    """Set variables in the environment, the checkout's file and the data folder's, in that order."""

    def load(environment, in_checkout="", in_data=""):
        (checkout / ".env").write_text(f"DEEP_RESEARCH_DATA_DIR=data\n{in_checkout}", "utf-8")
        (checkout / "data" / ".env").write_text(in_data, "utf-8")
        monkeypatch.setattr(os, "environ", environment)
        return Settings.load()

    return load


def named(message, checkout):
    """Return the places that a message names, in its order."""
    places = {str(checkout / ".env"): "checkout", str(checkout / "data" / ".env"): "data"}
    found = re.findall("|".join([*map(re.escape, places), "the environment"]), str(message))
    return [places.get(place, "environment") for place in found]


@pytest.mark.parametrize(
    ("environment", "in_checkout", "in_data", "places"),
    [
        ({"KEY": "a"}, "KEY=b", "KEY=c", ["environment"]),
        ({}, "KEY=b", "KEY=c", ["checkout"]),
        ({}, "", "KEY=c", ["data"]),
        ({}, "", "KEY=", ["data"]),
        ({}, "", "", ["data"]),
        ({"KEY": " "}, "KEY=b", "KEY=c", ["environment", "checkout"]),
        ({"KEY": ""}, "", "KEY=c", ["environment", "data"]),
        ({}, "KEY=", "", ["checkout", "data"]),
    ],
)
def test_the_place_to_edit_is_the_one_that_counts(
    layered, checkout, environment, in_checkout, in_data, places
):
    where = layered(environment, in_checkout, in_data).where("KEY")
    assert named(where, checkout) == places
    assert ("empty value hides" in str(where)) == (len(places) == 2)


def test_variables_in_different_places_are_each_given_theirs(layered, checkout):
    settings = layered({}, "ONE=1\nTWO=2")
    assert str(settings.where("ONE", "TWO")) == str(checkout / ".env")
    assert (
        str(settings.where("ONE", "THREE"))
        == f"{checkout / '.env'} for ONE, and {settings.env_file} for THREE"
    )


def test_a_started_worker_knows_the_places_that_its_starter_read(layered, checkout, monkeypatch):
    starter = layered({"KEY": "a"}, "OTHER=b", "DEEP_RESEARCH_DATABASE_URL=postgresql://db/x")
    monkeypatch.setattr(os, "environ", starter.for_child())
    worker = Settings.load().reloaded()
    for name in ("OTHER", "UNSET", "DEEP_RESEARCH_DATA_DIR", "DEEP_RESEARCH_DATABASE_URL"):
        assert worker.where(name) == starter.where(name)
    assert "MCP client that started the worker" in str(worker.where("KEY"))


def refuse_key(settings):
    raise Endpoint.open("m", MODEL_PROVIDERS["deepseek"], settings).failure(Fault(401, "No"))


def search_outside(settings):
    inputs.options({"search_api_config": {"paths": ["."]}}, settings, any_path=False)


@pytest.mark.parametrize("place", ["environment", "checkout", "data"])
@pytest.mark.parametrize(
    ("name", "value", "use"),
    [
        ("DEEPSEEK_API_KEY", "sk-refused", refuse_key),
        ("DEEPSEEK_API_KEY", "sk with spaces", refuse_key),
        ("DEEPSEEK_API_KEY", "", refuse_key),
        ("OLLAMA_BASE_URL", "nowhere", lambda s: Endpoint.open("m", MODEL_PROVIDERS["ollama"], s)),
        ("SEARXNG_BASE_URL", "nowhere", lambda s: open_engines(Options(search_api="searxng"), s)),
        ("DEEP_RESEARCH_MAX_TOKENS", "plenty", Settings.option_defaults),
        ("DEEP_RESEARCH_THINKING", "perhaps", Settings.reloaded),
        ("DEEP_RESEARCH_SEARCH_API", "bing", lambda s: inputs.options({}, s, any_path=False)),
        ("DEEP_RESEARCH_DOCS_DIRS", "papers", search_outside),
    ],
)
def test_a_wrong_variable_is_traced_to_its_place(layered, checkout, place, name, value, use):
    lines = [f"{name}={value}" if place == file else "" for file in ("checkout", "data")]
    with pytest.raises((ConfigError, InputError), match=name) as error:
        use(layered({name: value} if place == "environment" else {}, *lines))
    assert named(error.value, checkout)[0] == place


def test_relative_folders_in_a_file_start_at_that_file(checkout):
    (checkout / ".env").write_bytes(b"DEEP_RESEARCH_DATA_DIR=./data")
    (checkout / "data" / ".env").write_bytes(b"DEEP_RESEARCH_DOCS_DIRS=papers, ../notes")
    settings = Settings.load()
    assert settings.data_dir == checkout / "data"
    assert settings.docs_dirs == (checkout / "data" / "papers", checkout / "notes")
