"""Everything that a frontend can do to a report. Start reading at `report_service.py`."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from deep_research.service.creation import new_report_id
    from deep_research.service.report_service import ReportService

__all__ = ["ReportService", "new_report_id"]
_MODULES = {"ReportService": "report_service", "new_report_id": "creation"}


def __getattr__(name: str) -> object:
    # Importing on demand lets the MCP server list its tools from `views` without loading the
    # database and the queue.
    if name in _MODULES:
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
