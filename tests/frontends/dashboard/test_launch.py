"""Starting the dashboard's server."""

import socket
import tomllib

import pytest
from harness import CHECKOUT

from deep_research.errors import ConfigError
from deep_research.frontends.dashboard import launch


def test_launch_explains_a_missing_streamlit_and_a_taken_port(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for found, fix in ((None, r"\[ui\]"), (True, "--port")):
            monkeypatch.setattr(launch, "find_spec", lambda name, found=found: found)
            with pytest.raises(ConfigError, match=fix):
                launch.launch(taken.getsockname()[1], open_browser=False)


def test_streamlit_is_set_to_stay_local():
    config = tomllib.loads((CHECKOUT / ".streamlit" / "config.toml").read_text("utf-8"))
    assert config["server"]["address"] == "127.0.0.1"
    assert config["browser"]["gatherUsageStats"] is False
