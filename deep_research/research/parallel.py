"""Makes a step's outside calls side by side."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
THREADS = 10
COMPUTING = threading.Lock()
"""Long text work holds this lock. Python runs one thread at a time anyway, and the fewer compete,
the sooner a thread with a paid answer gets to save it."""


def each(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Return the results in the items' order. An error is raised only once every call has ended.

    The threads are daemons, unlike an executor's, so that a slow page never delays a shutdown.
    """
    futures: list[Future[Result]] = [Future() for _ in items]
    jobs = iter(list(zip(items, futures, strict=True)))

    def work() -> None:
        for item, future in jobs:
            try:
                future.set_result(function(item))
            except BaseException as error:
                future.set_exception(error)

    for _ in range(min(THREADS, len(items))):
        threading.Thread(target=work, daemon=True).start()
    wait(futures)
    return [future.result() for future in futures]
