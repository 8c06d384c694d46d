"""Gives a step its reader of pictures, and that reader its place in the store."""

from collections.abc import Collection
from contextlib import AbstractContextManager
from dataclasses import dataclass

from deep_research.core.records import Step
from deep_research.core.settings import Settings
from deep_research.evidence.document import SeenPicture
from deep_research.providers.catalog import EXTRACTIVE
from deep_research.providers.files.cache import FileCache
from deep_research.providers.interfaces import ChatModel
from deep_research.research.context import Context, StoppedError
from deep_research.research.pictures import PictureReader
from deep_research.store import Store


def open_pictures(step: Step, context: Context, store: Store, settings: Settings) -> PictureReader:
    def open_writer() -> ChatModel:
        from deep_research.providers.models.chat import open_model

        return open_model(options.writer_provider, options.writer_model, settings)

    def download(url: str) -> bytes:
        from deep_research.providers.pages.fetch import WebReader

        return WebReader(settings).download(url)[0]

    options = context.report.chosen
    questions = [run.id for run in context.report.runs if run.kind == "ask"]
    return PictureReader(
        context,
        _StepPictures(step, context, store, settings),
        None if options.writer_provider == EXTRACTIVE else open_writer,
        download,
        # An outline with no model is made of the files' own words, so it can't wait for them.
        waits=step.kind == "plan" and options.planner_provider != EXTRACTIVE,
        answers=context.report.is_quick_answer or step.run_id in questions,
    )


@dataclass(frozen=True)
class _StepPictures:
    step: Step
    context: Context
    store: Store
    settings: Settings

    def find(self, keys: Collection[str]) -> dict[str, SeenPicture]:
        return self.store.pictures.find(self.step.report_id, keys)

    def find_elsewhere(self, key: str, reader: str) -> SeenPicture | None:
        return self.store.pictures.find_elsewhere(key, reader)

    def keep(self, key: str, seen: SeenPicture) -> None:
        if not self.store.pictures.keep(self.step, key, seen):
            raise StoppedError

    def tokens(self) -> int:
        return self.store.pictures.tokens(self.step.report_id)

    def turn(self) -> AbstractContextManager[None]:
        lane = f"pictures of {self.step.report_id}"
        return FileCache(self.settings.cache_dir).locked(lane, self.context.journal.before_call)
