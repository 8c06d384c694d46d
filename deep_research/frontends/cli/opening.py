"""Opens the service for a command.

Every command's module is imported to show `--help`. So those modules import the service, the
settings and whatever else needs Pydantic only inside the functions that use them.
"""

import gc
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from deep_research.service import ReportService


def open_service() -> "ReportService":
    return _service_class()()


@cache
def _service_class() -> type["ReportService"]:
    # What is imported stays until the end, so the garbage collector need never look through it.
    gc.disable()
    try:
        from deep_research.service import ReportService
    finally:
        gc.freeze()
        gc.enable()
    return ReportService
