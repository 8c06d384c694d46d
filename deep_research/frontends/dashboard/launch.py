"""Serves the dashboard from any kind of install."""

import socket
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from deep_research.errors import ConfigError
from deep_research.messages import Message

ADDRESS = "127.0.0.1"
PACKAGE = Path(__file__).parents[2]


def launch(port: int, open_browser: bool) -> None:
    """Serve on loopback until interrupted."""
    if find_spec("streamlit") is None:
        raise ConfigError(Message("dashboard_needs_streamlit"))
    _check_port(port)
    from streamlit import net_util
    from streamlit.web.cli import main

    # When another site's page knocks, Streamlit asks Amazon for this machine's public address.
    net_util.get_external_ip = cache(lambda: None)

    # The rest is in the config.toml beside the script. Flags also outrank STREAMLIT_* variables.
    flags = {
        "server.address": ADDRESS,
        "server.port": port,
        "server.headless": not open_browser,
        "browser.gatherUsageStats": False,
    }
    arguments = [f"--{name}={value}" for name, value in flags.items()]
    main(["run", str(_script()), *arguments], prog_name="streamlit", standalone_mode=False)


def _script() -> Path:
    packaged = PACKAGE / "_dashboard" / "app.py"
    return packaged if packaged.is_file() else PACKAGE.parent / "app.py"


def _check_port(port: int) -> None:
    try:
        socket.create_server((ADDRESS, port)).close()
    except OSError as error:
        raise ConfigError(Message("dashboard_port_taken", port=port, address=ADDRESS)) from error
