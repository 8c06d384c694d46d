"""Runs in a reader's process: takes calls from one pipe and replies on another."""

import faulthandler
import os
import pickle
import queue
import threading
from typing import IO, Any

from deep_research.errors import UnreadableError
from deep_research.messages import Message
from deep_research.providers.files.discovery import PassingFaultError

IDLE_SECONDS = 30
_GRACE_SECONDS = 10


def serve() -> None:
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # A library that prints must not garble a reply. And on Windows, loading one hangs while a
    # thread waits on the standard input.
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    calls: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, calls), daemon=True).start()
    try:
        send(replies, os.getpid())
        while True:
            call, seconds = calls.get(timeout=IDLE_SECONDS)
            send(replies, _answer(call, seconds, nowhere))
    except (queue.Empty, OSError):
        os._exit(0)


def send(pipe: IO[bytes], value: object) -> None:
    pickle.dump(value, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()


def _listen(requests: IO[bytes], calls: "queue.SimpleQueue[Any]") -> None:
    """Queue the calls, and exit when the pipe closes. It does so however the worker ends."""
    try:
        while True:
            calls.put(pickle.load(requests))
    finally:
        os._exit(0)


def _answer(call: bytes, seconds: float, nowhere: int) -> tuple[Any, UnreadableError | None]:
    # Code that never lets `_listen` run would outlive a killed worker. This timer needs no turn.
    faulthandler.dump_traceback_later(seconds + _GRACE_SECONDS, exit=True, file=nowhere)
    try:
        return pickle.loads(call)(), None
    except Exception as error:
        if isinstance(error.__cause__ or error, MemoryError):  # The machine's, and not our limit.
            return None, PassingFaultError(Message("unreadable_no_memory"))
        if isinstance(error, UnreadableError):
            return None, error
        return None, UnreadableError(Message("unreadable_damaged", cause=type(error).__name__))
    finally:
        faulthandler.cancel_dump_traceback_later()
