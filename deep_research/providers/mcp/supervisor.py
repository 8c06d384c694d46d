"""Runs a server's command, and ends it if the process that asked for it is killed.

A server should stop when its input closes, but many don't. Windows needs none of this, since the
SDK puts the server in a job object there.
"""

import os
import signal
import subprocess
import sys
from contextlib import suppress


def supervise(command: list[str]) -> None:
    assert sys.platform != "win32"
    parent = os.getppid()
    server = subprocess.Popen(command)
    while server.poll() is None and os.getppid() == parent:
        with suppress(subprocess.TimeoutExpired):
            server.wait(1)
    # The SDK made this process the leader of a new group, which has all that the server started.
    os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    supervise(sys.argv[1:])
