"""Stops a process as a person or a supervisor would, on any system."""

import signal
import subprocess
import sys

WINDOWS = sys.platform == "win32"
# A process that is to get Ctrl-C needs these options for `Popen`.
if WINDOWS:  # A key reaches every process of a console, pytest included.
    OWN_CONSOLE = {"creationflags": subprocess.CREATE_NO_WINDOW}
else:  # A shell's background job ignores the signal, and its children would too.
    OWN_CONSOLE = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
# Only a process of that console can press a key there.
CTRL_C = """
import signal, sys
from ctypes import WinError, windll
windll.kernel32.FreeConsole()
if not windll.kernel32.AttachConsole(int(sys.argv[1])):
    raise WinError()
windll.kernel32.SetConsoleCtrlHandler(None, True)
if not windll.kernel32.GenerateConsoleCtrlEvent(signal.CTRL_C_EVENT, 0):
    raise WinError()
"""
# Wine carries no Ctrl-Break between processes, so this worker signals itself when a file appears.
BREAKABLE_WORKER = """
import signal, threading, time
from pathlib import Path
from deep_research.jobs.worker import serve

def wait_for_the_key():
    while not Path("ctrl-break").exists():
        time.sleep(0.05)
    signal.raise_signal(signal.SIGBREAK)

threading.Thread(target=wait_for_the_key, daemon=True).start()
serve()
"""


def press_ctrl_c(process):
    """Send Ctrl-C to a process that was started with `OWN_CONSOLE`."""
    if WINDOWS:
        command = [sys.executable, "-c", CTRL_C, str(process.pid)]
        subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=True)
    else:
        process.send_signal(signal.SIGINT)


def terminable_worker(install):
    """Return a worker, and a function that sends it SIGTERM, or on Windows Ctrl-Break."""
    if WINDOWS:
        worker = install.python(BREAKABLE_WORKER, cwd=install.folder)
        return worker, (install.folder / "ctrl-break").touch
    worker = install.worker()
    return worker, worker.terminate


def interruptible_worker(install):
    """Return a worker, and a function that sends it Ctrl-C."""
    worker = install.worker(**OWN_CONSOLE)
    return worker, lambda: press_ctrl_c(worker)
