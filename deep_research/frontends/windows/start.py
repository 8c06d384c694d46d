"""Opens the dashboard for someone who has no terminal, and first asks for a key if there is none."""

import socket
import subprocess
import sys
from contextlib import suppress

from deep_research.core.settings import Settings
from deep_research.errors import DeepResearchError
from deep_research.frontends.cli import terminal
from deep_research.frontends.dashboard.launch import ADDRESS, launch
from deep_research.messages import Message
from deep_research.service import default_options, keys

USUAL_PORT = 8501
SETUP = ["-c", "from deep_research.frontends.cli import main; main()", "setup"]


def main() -> None:
    if sys.stdin.isatty() and keys.NAME in default_options.missing_keys(Settings.load(), None):
        terminal.say(Message("launcher_key_optional"))
        subprocess.run([sys.executable, *SETUP])
    terminal.say(Message("launcher_opening"))
    launch(free_port(USUAL_PORT), open_browser=True)


def free_port(preferred: int) -> int:
    """Return the preferred port, or another if it is taken."""
    with suppress(OSError), socket.create_server((ADDRESS, preferred)):
        return preferred
    with socket.create_server((ADDRESS, 0)) as server:
        return int(server.getsockname()[1])


if __name__ == "__main__":
    try:
        main()
    except DeepResearchError as error:
        terminal.say(Message("said_error", cause=error.message), "red")
        sys.exit(1)
