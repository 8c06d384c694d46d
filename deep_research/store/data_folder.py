"""Makes the data folder, and keeps what is in it from the machine's other users."""

import stat
from contextlib import suppress
from pathlib import Path

OURS = (
    *("reports.sqlite3*", "reports.schema-*.sqlite3", "queue.sqlite3*", "worker*.log"),
    *("reports", "uploads", "unsent", "cache"),
)
OTHERS = stat.S_IRWXG | stat.S_IRWXO


def prepare(folder: Path) -> None:
    """Make the folder if it is missing, and close any of our entries that others could read.

    A folder that exists keeps its own permissions, because it may hold more than our files.
    """
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for pattern in OURS:
        for entry in folder.glob(pattern):
            with suppress(OSError):  # It has just gone, or its disk knows no permissions.
                if (mode := stat.S_IMODE(entry.stat().st_mode)) & OTHERS:
                    entry.chmod(mode & ~OTHERS)


def create_private(file: Path) -> None:
    """Create an empty file that only its owner may read, unless the file exists.

    SQLite gives a database's journals the same permissions.
    """
    with suppress(OSError):  # Whatever opens the file next says what is wrong.
        file.touch(0o600, exist_ok=False)
