"""Puts a time limit on a call that has none of its own."""

from collections.abc import Callable
from concurrent.futures import Future
from threading import Thread
from typing import TypeVar

Result = TypeVar("Result")


def within(seconds: float, call: Callable[[], Result]) -> Result:
    """Return the call's result or raise its error.

    If it is late, raise TimeoutError and leave it running.
    """
    outcome: Future[Result] = Future()

    def run() -> None:
        try:
            outcome.set_result(call())
        except Exception as error:
            outcome.set_exception(error)

    Thread(target=run, name=call.__name__, daemon=True).start()
    return outcome.result(seconds)
