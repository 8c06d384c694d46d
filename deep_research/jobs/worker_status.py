"""Tells which workers are alive, and whether one has the keys that a frontend has."""

import hashlib
import json
from contextlib import suppress

from filelock import BaseFileLock, FileLock

from deep_research.core.records import Worker
from deep_research.core.settings import Settings
from deep_research.providers.catalog import provider_variables
from deep_research.store import Store
from deep_research.store.liveness import has_died as has_died
from deep_research.store.liveness import is_heard as is_heard
from deep_research.store.liveness import is_local as is_local
from deep_research.store.liveness import life_lock as life_lock
from deep_research.store.liveness import lock_file

PROXY_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
PROVIDER_SETTINGS = {
    "checker_provider",
    "checker_model",
    "thinking",
    "search_fallback",
    "model_timeout",
    "private_hosts",
}


def start_lock(settings: Settings) -> BaseFileLock:
    """Return the lock that is held while a worker is being started, or is deciding to leave."""
    return FileLock(settings.data_dir / "workers" / "start.lock")


def forget(settings: Settings, store: Store, worker: Worker) -> None:
    """Remove a worker's row and its lock file."""
    store.workers.remove(worker.id)
    with suppress(OSError):  # On Windows, another process may be probing it just now.
        lock_file(settings, worker.id).unlink()


def live_workers(settings: Settings, store: Store) -> list[Worker]:
    """Return the workers that would take new work."""
    return [
        worker
        for worker in store.workers.all()
        if is_heard(settings, worker) and not worker.retired and not has_died(settings, worker)
    ]


def fingerprint(settings: Settings, salt: str) -> str:
    """Return a hash that is equal for equal keys and provider settings, and gives none away."""
    values = [settings.get(name) for name in provider_variables()]
    values += [settings.get(name) or settings.get(name.lower()) for name in PROXY_VARIABLES]
    described = json.dumps([values, settings.model_dump(include=PROVIDER_SETTINGS)])
    return hashlib.pbkdf2_hmac("sha256", described.encode(), salt.encode(), 2000).hex()


def has_keys(settings: Settings) -> bool:
    return any(settings.get(name) for name in provider_variables() if name.endswith("_KEY"))
