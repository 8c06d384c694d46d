"""Runs as a process of its own, and has LibreOffice convert one file.

A reader's process is killed when its report is cancelled or its time is up. This one notices, ends
LibreOffice and removes the copies of the file. It imports nothing of ours, so that it starts at once.
"""

import os
import pickle
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil

MAX_MEGABYTES = 1500
TOO_SLOW, TOO_LARGE = 3, 4
"""The process ends with these codes when LibreOffice passes a limit."""
PROFILE = {
    "Common/Security/Scripting": {
        "DisableMacrosExecution": "true",
        "DisableActiveContent": "true",
        "BlockUntrustedRefererLinks": "true",
    },
    # Each of these numbers means "never".
    "Writer/Content/Update": {"Link": "0"},
    "Calc/Content/Update": {"Link": "1"},
    "Calc/Formula/Load": {"ODFRecalcMode": "1", "OOXMLRecalcMode": "1"},
}


def main() -> int:
    """Take a request from standard input, and write the converted file, if any, to the output."""
    program, data, import_filter, target, seconds = pickle.load(sys.stdin.buffer)
    with tempfile.TemporaryDirectory(prefix="deep-research-", ignore_cleanup_errors=True) as name:
        folder = Path(name)
        # With the user's own profile, the work would be handed to a LibreOffice that is open.
        _write_profile(folder / "profile")
        (folder / "file").write_bytes(data)
        command = [program, f"-env:UserInstallation={(folder / 'profile').as_uri()}", "--headless"]
        command += ["--norestore", f"--infilter={import_filter}", "--convert-to", target]
        status = _run([*command, "--outdir", name, str(folder / "file")], name, seconds)
        result = folder / f"file.{target}"
        converted = result.read_bytes() if result.exists() and not status else b""
    sys.stdout.buffer.write(converted)
    sys.stdout.buffer.flush()
    return status


def _write_profile(folder: Path) -> None:
    items = "".join(
        f'<item oor:path="/org.openoffice.Office.{path}">'
        f'<prop oor:name="{name}" oor:op="fuse"><value>{value}</value></prop></item>'
        for path, values in PROFILE.items()
        for name, value in values.items()
    )
    (folder / "user").mkdir(parents=True)
    (folder / "user" / "registrymodifications.xcu").write_text(
        f'<oor:items xmlns:oor="http://openoffice.org/2001/registry">{items}</oor:items>', "utf-8"
    )


def _run(command: list[str], folder: str, seconds: float) -> int:
    """Run LibreOffice until it ends, passes a limit or is no longer wanted."""
    nowhere = subprocess.DEVNULL
    environment = os.environ | dict.fromkeys(("TMPDIR", "TMP", "TEMP"), folder)
    office = psutil.Popen(command, stdin=nowhere, stdout=nowhere, stderr=nowhere, env=environment)
    # Nothing more is sent, so this returns only when the reader has gone.
    reader = threading.Thread(target=os.read, args=(0, 1), daemon=True)
    reader.start()
    deadline = time.monotonic() + seconds
    while office.poll() is None:
        with suppress(psutil.Error):  # One of them has just ended.
            family = [office, *office.children(recursive=True)]
            too_large = sum(each.memory_info().rss for each in family) >> 20 > MAX_MEGABYTES
            if too_large or time.monotonic() > deadline or not reader.is_alive():
                _end(family)
                return TOO_LARGE if too_large else TOO_SLOW
        time.sleep(0.1)
    return 0


def _end(processes: list[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.kill()
    psutil.wait_procs(processes, timeout=2)  # Windows can't remove files that are still open.


if __name__ == "__main__":
    sys.exit(main())
