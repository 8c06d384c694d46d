"""What one attempt at a step has to work with."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from importlib import import_module
from typing import Any, TypeVar

from deep_research.core.conversation import Conversation
from deep_research.core.records import Report, Run, SavedPassage, Section, Step
from deep_research.core.settings import Settings
from deep_research.errors import ConfigError, InputError
from deep_research.evidence import Document
from deep_research.messages import Message
from deep_research.providers.catalog import EXTRACTIVE
from deep_research.providers.files.search import LocalSearch
from deep_research.providers.interfaces import Engines, Shown
from deep_research.providers.search import open_engines
from deep_research.providers.search.fetching import open_fetcher
from deep_research.research.context import Context
from deep_research.research.gathering.current_readings import CurrentReadings
from deep_research.research.gathering.engine_queries import EngineQueries
from deep_research.research.gathering.fetch_calls import FetchCaller
from deep_research.research.gathering.walls import judge_page
from deep_research.research.gathering.web_sources import WebSources
from deep_research.research.model_calls import ModelCaller
from deep_research.research.pictures import PictureReader
from deep_research.runs.refresh_history import current_source_ids, findings_of, refreshes_of
from deep_research.runs.step_pictures import open_pictures
from deep_research.sources import Readers
from deep_research.store import Store

Value = TypeVar("Value")
SLOW_IMPORTS = ("deep_research.providers.models.chat", "deep_research.providers.pages.fetch")
"""Frontends never need these, and a starting worker announces itself without waiting for them."""


def load_sdks() -> None:
    for name in SLOW_IMPORTS:
        import_module(name)


@dataclass
class Work:
    step: Step
    context: Context
    store: Store
    settings: Settings
    _readings: CurrentReadings | None = None

    def __post_init__(self) -> None:
        if not self.context.pictures:
            self.context.pictures = open_pictures(
                self.step, self.context, self.store, self.settings
            )

    @property
    def _pictures(self) -> PictureReader:
        assert self.context.pictures
        return self.context.pictures

    @property
    def report(self) -> Report:
        return self.context.report

    @property
    def run(self) -> Run:
        return self.report.run(self.step.run_id)

    @property
    def section(self) -> Section:
        """Return the step's section: the run's working copy of it, if it has one."""
        sections = (*self.run.sections, *self.report.sections)
        return next(section for section in sections if section.id == self.step.section_id)

    @property
    def offline(self) -> bool:
        return self.report.chosen.writer_provider == EXTRACTIVE

    def seeing(self, report: Report) -> "Work":
        """Return the same step's work on another state of the report. Warnings go to one list."""
        return replace(self, context=replace(self.context, report=report))

    def on_current_readings(self) -> "Work":
        """Return the same step's work, in which the passages of older readings have no text."""
        report = self.report
        ids = self.first_seen(
            "readings", lambda: sorted(current_source_ids(self.store, report).items())
        )
        confirmed = self.first_seen(
            "confirmed",
            lambda: [k for run in refreshes_of(report)[-1:] for k in findings_of(run).confirmed],
        )
        readings = CurrentReadings(self.context, self.passages, dict(ids), confirmed)
        return replace(self, _readings=readings)

    @property
    def readings(self) -> CurrentReadings:
        """Return the current readings, which only a run that builds on earlier text has."""
        assert self._readings
        return self._readings

    def with_moved_sections(self) -> "Work":
        """Return the same work, with the report's and the run's sections on the current readings."""

        def moved(section: Section) -> Section:
            is_checked = self.step.kind == "check" and section is self.section
            return (self.readings.moved if is_checked else self.readings.as_known)(section)

        work = self._with_copies(list(map(moved, self.run.sections)))
        return work.seeing(replace(work.report, sections=tuple(map(moved, self.report.sections))))

    def with_working_copy(self, section: Section) -> "Work":
        """Return the same work, with this in place of the run's copy of the section."""
        return self._with_copies([section if s.id == section.id else s for s in self.run.sections])

    def _with_copies(self, copies: Sequence[Section]) -> "Work":
        own = replace(self.run, sections=tuple(copies))
        runs = tuple(own if run.id == own.id else run for run in self.report.runs)
        return self.seeing(replace(self.report, runs=runs))

    def current(self, sections: Sequence[Section]) -> list[Section]:
        """Return the sections on the current readings, if the run builds on earlier text."""
        return [self._readings.as_known(s) if self._readings else s for s in sections]

    def source_ids(self, name: str = "sources") -> dict[str, str]:
        """Return the id of the current reading at each URL, or of a snippet if there is no other.

        They are as the step first saw them under the `name`.
        """

        def look() -> list[tuple[str, str]]:
            sources = self.store.sources.latest(self.report.id)
            ids = (
                self._readings.ids
                if self._readings
                else current_source_ids(self.store, self.report)
            )
            return sorted((url, key) for url, key in (sources | ids).items() if key)

        return dict(self.first_seen(name, look))

    @property
    def passages(self) -> dict[int, SavedPassage]:
        return self._readings.passages if self._readings else self._saved_passages

    @cached_property
    def _saved_passages(self) -> dict[int, SavedPassage]:
        return self.store.reports.passages(self.report.id)

    @cached_property
    def writer(self) -> ModelCaller:
        options = self.report.chosen
        return self.caller(options.writer_provider, options.writer_model)

    @cached_property
    def checker(self) -> ModelCaller:
        options, settings = self.report.chosen, self.settings
        with self.naming_the_checker():
            return self._open(*settings.checker(options.writer_provider, options.writer_model))

    @contextmanager
    def naming_the_checker(self) -> Iterator[None]:
        """Point an error at the checker's settings, of which a provider's own error knows nothing."""
        try:
            yield
        except ConfigError as error:
            if not self.settings.has_checker:
                raise
            raise type(error)(Message("checker_unusable", cause=error.message)) from None

    @cached_property
    def others(self) -> list[Section]:
        """Return the other written sections as this step first saw them, before any later repair."""
        journal, report = self.context.journal, self.report
        if (seen := journal.get("others")) is not None:
            return [report.section(s) if isinstance(s, int) else Section.from_json(s) for s in seen]
        others = [s for s in report.sections if s.text is not None and s.id != self.step.section_id]
        # In a new report, a checked section stays as it is until the last step, so its id will do.
        # Saving them all in every step would grow with the square of the outline.
        saved = [s.to_json() if report.version or s.awaits_check else s.id for s in others]
        journal.put("others", saved)
        return others

    @cached_property
    def conversation(self) -> Conversation | None:
        """Return the author's conversation as this step first saw it."""

        def look() -> list[dict[str, Any]]:
            now = self.store.reports.conversation(self.report.id, self.step.run_id)
            return [now.to_json()] if now else []

        return next(map(Conversation.from_json, self.first_seen("conversation", look)), None)

    def first_seen(self, name: str, look: Callable[[], list[Value]]) -> list[Value]:
        """Return what `look` gave at the step's first attempt, so that a rerun asks the same."""
        journal = self.context.journal
        if journal.get(name) is None:
            journal.put(name, look())
        return list(journal.get(name))

    def caller(self, provider: str, model: str | None) -> ModelCaller:
        """Open a model. Unusable settings for the checker raise here, before anything is paid for."""
        caller = self._open(provider, model)
        if self.settings.has_checker and not self.offline:
            _ = self.checker
        return caller

    def _open(self, provider: str, model: str | None) -> ModelCaller:
        from deep_research.providers.models.chat import open_model

        return ModelCaller(self.context, open_model(provider, model, self.settings))

    def engine_queries(self) -> EngineQueries:
        return EngineQueries(self.context, self.engines)

    def web_sources(self) -> WebSources:
        return WebSources(self.context, self.readers.pages)

    def expect_pages(self) -> None:
        """Have the readers start while the model chooses its queries."""
        from deep_research.providers.pages.fetch import warm_up

        if self.report.chosen.web_engines:
            threading.Thread(target=warm_up, daemon=True).start()

    @cached_property
    def readers(self) -> Readers:
        from deep_research.providers.pages.fetch import WebReader

        provider = open_fetcher(self.report.chosen, self.settings)
        fetcher = FetchCaller(self.context, provider) if provider else None
        check, read_scans = self.context.journal.before_call, self._pictures.complete_page
        pages = WebReader(self.settings, check, fetcher, read_scans, self._judge_page)
        return Readers(
            pages,
            lambda: self._library if self.report.chosen.searches_files else None,
            self.settings,
            self.context.journal.before_call,
        )

    def _judge_page(self, page: Document) -> Shown:
        # A budget is shared out before anyone knows how many pages there will be.
        if self.offline or self.report.token_budget is not None:
            return Shown.WHOLE
        try:
            # No other model than the checker sees what a draft cites.
            caller = self.checker if self.run.kind == "check" else self.writer
        except ConfigError:  # A draft can be checked with no model at all.
            return Shown.WHOLE
        return judge_page(caller, page)

    @cached_property
    def engines(self) -> Engines:
        check = self.context.journal.before_call
        return open_engines(
            self.report.chosen, self.settings, check, self.store.paces, self._library
        )

    def files(self) -> list[str]:
        """Return the names of the user's files. Raises, before any spending, if none is readable."""
        library = self.library_if_any()
        return list(library.files) if library else []

    def languages(self) -> list[str]:
        """Return the languages of the user's files, as this step first saw them."""
        library = self.library_if_any()
        if library is None:
            return []
        return self.first_seen("languages", lambda: list(library.languages))

    def can_read_files(self) -> bool:
        """Tell whether any of the user's files can be read, and warn if they have all gone."""
        try:
            return self.library_if_any() is not None
        except (ConfigError, InputError) as error:
            self.context.warn(error.message)
            return False

    def library_if_any(self) -> LocalSearch | None:
        return self.library() if self.report.chosen.searches_files else None

    def library(self) -> LocalSearch:
        """Open the user's files, and warn of any that were left out."""
        for warning in self._library.warnings:
            self.context.warn(warning)
        return self._library

    @cached_property
    def _library(self) -> LocalSearch:
        config = self.report.chosen.search_api_config
        check = self.context.journal.before_call
        return LocalSearch(
            config.paths,
            config.max_results,
            self.settings.cache_dir,
            check,
            self._pictures.complete,
        )

    def with_evidence(self, section: Section, found: Sequence[SavedPassage]) -> Section:
        evidence = dict.fromkeys([*(passage.id for passage in found), *section.evidence])
        return replace(section, evidence=tuple(evidence), steps=(*section.steps, self.step.id))

    def with_new_text(self, section: Section) -> Section:
        """Drop the warnings about the section's old text, and keep those about its evidence."""
        gathers = {step.id for step in self.report.steps if step.kind == "gather"}
        steps = (*(step for step in section.steps if step in gathers), self.step.id)
        return replace(section, steps=steps)
