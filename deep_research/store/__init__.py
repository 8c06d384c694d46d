"""Keeps reports in SQLite or PostgreSQL, through Peewee. Only these rows count as the record."""

from deep_research.core.settings import Settings
from deep_research.store.database import Database
from deep_research.store.faults import is_fault, unwritable
from deep_research.store.journal import Calls
from deep_research.store.pictures import Pictures
from deep_research.store.rate_limits import StoredPaces
from deep_research.store.report_transaction import ReportTransaction
from deep_research.store.reports import Reports
from deep_research.store.sources import Sources
from deep_research.store.workers import Workers

__all__ = ["ReportTransaction", "Store", "is_fault", "unwritable"]


class Store:
    def __init__(self, settings: Settings, lingers: bool = False) -> None:
        """Open the database. `lingers` keeps SQLite's file open briefly after each use, for a worker."""
        self.database = Database(settings, lingers)
        self.reports = Reports(self.database)
        self.calls = Calls(self.database)
        self.sources = Sources(self.database)
        self.pictures = Pictures(self.database)
        self.paces = StoredPaces(self.database)
        self.workers = Workers(self.database)
