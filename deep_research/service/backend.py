"""The settings, database and queue that every function of the service is given."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from deep_research.core.records import Claim, Report, SavedPassage, Worker
from deep_research.core.settings import Settings
from deep_research.jobs import launcher, worker_status
from deep_research.jobs.dispatcher import Dispatcher
from deep_research.jobs.queue import Queue
from deep_research.service import inputs
from deep_research.store import ReportTransaction, Store


class Backend:
    def __init__(self, settings: Settings, any_path: bool) -> None:
        self.settings = settings
        self.any_path = any_path
        """If this is false, documents must lie under `DEEP_RESEARCH_DOCS_DIRS`."""
        self.store = Store(settings)
        queue = Queue(settings, self.store)
        self.dispatcher = Dispatcher(self.store, queue, settings.parallel_sections)
        self.checked_titles: tuple[Report, list[Claim]] | None = None
        """This is the last report whose titles were compared with its sources, and what was flagged."""

    def close(self) -> None:
        self.dispatcher.queue.storage.close()
        self.store.database.close()

    def load(self, report_id: str, version: int | None = None) -> Report:
        """Return the report as it is now, or as it was at a version."""
        report = self.store.reports.get(inputs.report_id(report_id))
        return report if version is None else self.at_version(report, version)

    def at_version(self, report: Report, version: int) -> Report:
        """Return the report as it was at a version, and refuse a version that it doesn't have."""
        return self.store.reports.at_version(report, inputs.version(report, version))

    def passages(self, report: Report) -> dict[int, SavedPassage]:
        """Return every passage that the report has saved, by id."""
        return self.store.reports.passages(report.id)

    def pictures(self, report: Report, passages: Mapping[int, SavedPassage]) -> dict[str, bytes]:
        """Return the images that the report and its answers cite, by key."""
        sections = [*report.sections, *(s for run in report.asked for s in run.sections)]
        cited = (n for section in sections for claim in section.claims for n in claim.passage_ids)
        keys = {passages[n].picture for n in cited if n in passages}
        return self.store.pictures.images(report.id, keys - {""})

    @contextmanager
    def transaction(
        self, report_id: str, *, reload_settings: bool = True
    ) -> Iterator[ReportTransaction]:
        """Open a report to be changed. The steps that the change makes ready are then queued.

        Only a change that adds no work may go without reloading the settings.
        """
        if reload_settings:
            self.reload_settings()
        with self.dispatcher.changing(inputs.report_id(report_id)) as transaction:
            yield transaction

    def reload_settings(self) -> Settings:
        """Take in changes to `.env`, and retire workers that lack them. Call it before adding work."""
        self.settings = self.settings.reloaded()
        if launcher.retire_stale_workers(self.settings, self.store):
            self.resume_unfinished()  # Other reports may be waiting for a retry.
        return self.settings

    def workers(self) -> list[Worker]:
        """Return the workers that are alive."""
        return worker_status.live_workers(self.settings, self.store)

    def resume_unfinished(self) -> None:
        """Start a worker if there is work and none is alive, unless the settings forbid it."""
        if self.store.reports.any_active():
            launcher.ensure_worker(self.settings, self.store)
