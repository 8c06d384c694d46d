"""Starts a worker for a frontend when none is alive, and replaces one that has the wrong keys."""

import re
import shutil
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from deep_research.core.locales import path_text
from deep_research.core.records import Worker
from deep_research.core.settings import Settings
from deep_research.errors import ConfigError, StorageError
from deep_research.jobs import worker_status
from deep_research.jobs.recovery import TICK_SECONDS
from deep_research.messages import Message
from deep_research.store import Store, data_folder

START_SECONDS = 30
LONGEST_LOG = 5_000_000
RECORD_START = re.compile(rb"^(?=\[\d{4}-)", re.MULTILINE)
LEAST_SPACE = 100_000
# -P keeps the working folder off the import path.
COMMAND = ["-P", "-X", "utf8", "-c", "from deep_research.jobs.worker import serve; serve(True)"]


def log_file(settings: Settings) -> Path:
    return settings.data_dir / "worker.log"


def erase_from_logs(settings: Settings, report_id: str) -> list[Path]:
    """Blank the log's records about a report, which may quote it. Return the logs that refused.

    Each record is overwritten where it stands, because a worker may be adding to the file.
    """
    refused = []
    for path in settings.data_dir.glob("worker*.log"):
        try:
            with path.open("r+b") as log:
                position = 0
                for record in RECORD_START.split(log.read()):
                    if report_id.encode() in record:
                        log.seek(position)
                        log.write(b"\n".rjust(len(record)))
                    position += len(record)
        except OSError:
            refused.append(path)
    return refused


def retire_stale_workers(settings: Settings, store: Store) -> bool:
    """Retire the workers that a frontend started with other keys, and tell whether there were any.

    Call this before adding work, so that such a worker doesn't take it. A busy worker stays unless
    its key was refused.
    """
    if not settings.autostart_worker or not worker_status.has_keys(settings):
        return False
    retired = False
    for worker in worker_status.live_workers(settings, store):
        ours = worker.started and worker_status.is_local(settings, worker)
        if ours and worker.fingerprint != worker_status.fingerprint(settings, worker.id):
            busy = any(step.owner == worker.id for step in store.reports.open_steps())
            if worker.key_refused or not busy:
                store.workers.set(worker.id, retired=True)
                retired = True
    return retired


def ensure_worker(settings: Settings, store: Store) -> None:
    """Start a worker if one is needed, and return once it is up. Call this after adding work."""
    if not settings.autostart_worker or worker_status.live_workers(settings, store):
        return
    try:
        with worker_status.start_lock(settings):
            if any(_is_silent(settings, worker) for worker in store.workers.all()):
                time.sleep(3 * TICK_SECONDS)  # After a laptop's sleep, it has yet to show life.
            if store.reports.any_active() and not worker_status.live_workers(settings, store):
                _start(settings, store)
    except OSError as error:
        message = Message(
            "worker_cannot_start", cause=str(error), folder=path_text(settings.data_dir)
        )
        raise StorageError(message) from None


def _is_silent(settings: Settings, worker: Worker) -> bool:
    """Tell whether a local worker's process exists, but has sent no recent heartbeat."""
    if not worker_status.is_local(settings, worker) or worker_status.has_died(settings, worker):
        return False
    return not worker.retired and not worker_status.is_heard(settings, worker)


def _start(settings: Settings, store: Store) -> None:
    # On a full disk, the worker could not even log why it fails.
    if shutil.disk_usage(settings.data_dir).free < LEAST_SPACE:
        raise StorageError(Message("worker_disk_full", folder=path_text(settings.data_dir)))
    path = log_file(settings)
    with suppress(OSError):  # There is none yet, or on Windows a leaving worker has it open.
        if path.stat().st_size > LONGEST_LOG:
            path.replace(path.with_suffix(".old.log"))
    data_folder.create_private(path)
    with path.open("ab") as log:
        process = _detach(settings, log)
    threading.Thread(target=process.wait, daemon=True).start()  # Waiting prevents a zombie.
    deadline = time.monotonic() + START_SECONDS
    while not worker_status.live_workers(settings, store):
        code = process.poll()
        if code == 0:
            return  # It was up, but another frontend retired it, and starts the next.
        if code is not None or time.monotonic() > deadline:
            process.kill()
            # A process that hangs, or that the system ends, writes nothing itself.
            cause = f"exit code {code}" if code else f"no sign of life in {START_SECONDS} s"
            with path.open("a", encoding="utf-8") as notes:
                print(f"The worker did not start: {cause}.", file=notes)
            raise ConfigError(Message("worker_did_not_start", log=path_text(path)))
        time.sleep(0.03)


def _detach(settings: Settings, log: IO[bytes]) -> "subprocess.Popen[bytes]":
    """Start a worker that outlives this process and shares none of its streams, which may carry MCP."""
    command = [sys.executable, *COMMAND]
    options: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
    options |= {"cwd": settings.data_dir, "env": settings.for_child()}
    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
        with suppress(PermissionError):  # The client's job object may forbid leaving it.
            away = flags | subprocess.CREATE_BREAKAWAY_FROM_JOB
            return subprocess.Popen(command, creationflags=away, **options)
        return subprocess.Popen(command, creationflags=flags, **options)
    return subprocess.Popen(command, start_new_session=True, **options)
