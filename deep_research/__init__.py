"""Turns a topic into a cited report."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from deep_research.service import ReportService

__all__ = ["ReportService"]


def __getattr__(name: str) -> object:
    # On demand, so that `deep_research.evidence` can be imported without the database and queue.
    if name in __all__:
        from deep_research.service import ReportService

        return ReportService
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
