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


def test_another_sites_page_makes_streamlit_ask_nobody_for_our_address(monkeypatch):
    net_util = pytest.importorskip("streamlit.net_util", reason="needs the ui extra")
    from streamlit.web.server.server_util import is_url_from_allowed_origins

    monkeypatch.setattr(net_util, "get_external_ip", lambda: pytest.fail("It was looked up"))
    monkeypatch.setattr(net_util, "get_internal_ip", lambda: None)
    monkeypatch.setattr("streamlit.web.cli.main", lambda *_, **__: None)
    launch.launch(0, open_browser=False)
    assert not is_url_from_allowed_origins("https://other.example")


def test_streamlit_is_set_to_stay_local():
    config = tomllib.loads((CHECKOUT / ".streamlit" / "config.toml").read_text("utf-8"))
    assert config["server"]["address"] == "127.0.0.1"
    assert config["browser"]["gatherUsageStats"] is False
