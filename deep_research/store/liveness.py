"""Tells whether the process behind a worker's row is alive."""

import time
from pathlib import Path

from filelock import BaseFileLock, FileLock

from deep_research.core.records import Worker
from deep_research.core.settings import Settings


def life_lock(settings: Settings, worker_id: str) -> BaseFileLock:
    """Return the lock that a worker holds all its life. The system frees it however that ends."""
    return FileLock(lock_file(settings, worker_id), thread_local=False, preserve_lock_file=True)


def is_local(settings: Settings, worker: Worker) -> bool:
    """Tell whether the worker shares this data folder."""
    return lock_file(settings, worker.id).exists()


def has_died(settings: Settings, worker: Worker) -> bool:
    """Tell whether the worker is certainly dead, which is known only if it shares this data folder."""
    if not is_local(settings, worker):
        return False
    try:
        with life_lock(settings, worker.id).acquire(blocking=False):
            return True
    except OSError:  # It is held (a Timeout), or is not ours to open.
        return False


def is_heard(settings: Settings, worker: Worker) -> bool:
    """Tell whether the worker's last heartbeat is within the lease."""
    # A heartbeat from the future is as stale as an old one: the clock was set back since.
    return abs(time.time() - worker.seen_at) < settings.lease_seconds


def lock_file(settings: Settings, worker_id: str) -> Path:
    return settings.data_dir / "workers" / f"{worker_id}.lock"
