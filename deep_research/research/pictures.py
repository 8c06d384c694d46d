"""Reads pictures with the report's model, or else with OCR, and pays for each of them once."""

import threading
from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, Protocol

from deep_research.core.hashing import key_of
from deep_research.core.records import Report
from deep_research.errors import (
    ContentRefusedError,
    PictureRejectedError,
    PromptTooLongError,
    TransientError,
    UnreadableError,
)
from deep_research.evidence.addresses import page_identity
from deep_research.evidence.document import Document, Picture, SeenPicture
from deep_research.evidence.reading.pdf import ocr
from deep_research.evidence.reading.pictures import (
    ILLEGIBLE,
    NEEDS_OCR,
    Drawn,
    Original,
    Reading,
    blocks_in_reply,
    draw,
    recognise,
    with_scans_read,
)
from deep_research.messages import Message
from deep_research.providers.interfaces import ChatModel
from deep_research.providers.reader_pool import READERS
from deep_research.research import budget
from deep_research.research.context import Context
from deep_research.research.parallel import THREADS, each
from deep_research.research.prompts import prompt

PROMPT_TOKENS = 1024 + 400
"""This is the most that DeepSeek counts for a picture, and our instructions."""
REPLY_TOKENS, LEAST_REPLY = 6000, 800
OPENING_PAGES = 5
"""So many pages are read of a scan that a search found. The researcher asks for the others."""
SECONDS_EACH = 60
OCR = "ocr"
NO_PICTURE, NOTHING = "NO PICTURE", "NOTHING"
"""The prompt asks for these words from a model that sees no picture, or nothing in it."""
OVER_ALLOWANCE = Message("picture_over_allowance")
MOST_FOR_AN_ANSWER = 50
"""An answer shows no estimate first, so a step of it reads only this many of the user's scans."""
Job = tuple[Picture, Callable[[], Original]]
"""A job is a picture, and a way to get the file that it is in."""


class PictureStore(Protocol):
    def find(self, keys: Collection[str]) -> dict[str, SeenPicture]:
        """Return those of the pictures that the report has read."""

    def find_elsewhere(self, key: str, reader: str) -> SeenPicture | None:
        """Return what the same reader made of the picture for another report."""

    def keep(self, key: str, seen: SeenPicture) -> None: ...

    def tokens(self) -> int:
        """Count the tokens that the report has spent on pictures."""

    def turn(self) -> AbstractContextManager[None]:
        """Wait until no other step of the report is reading pictures, and keep them waiting."""


def most_besides_given(report: Report) -> int:
    """Return how many pictures one step may read besides those that the user gave."""
    return 2 * (OPENING_PAGES + report.effort.reading_turns)


class PictureReader:
    """Reads pictures for one step. With no `open_model`, nothing leaves the machine.

    One that `waits` reads no new picture, because the user has yet to see the estimate.
    One that `answers` a question reads a limited number, because the user sees none.
    """

    def __init__(
        self,
        context: Context,
        store: PictureStore,
        open_model: Callable[[], ChatModel] | None,
        download: Callable[[str], bytes],
        waits: bool = False,
        answers: bool = False,
    ) -> None:
        self._context, self._journal, self._store = context, context.journal, store
        self._open_model, self._download, self._waits = open_model, download, waits
        self._answers = answers
        self._counting = threading.Lock()

    def complete(
        self, documents: Sequence[tuple[Document, Original]], are_given: bool = True
    ) -> list[Document | Message]:
        """Return each document with its scans read, or why it has no text even so.

        A reader that waits returns the documents as they are.
        """
        if self._waits:
            return [document for document, _ in documents]
        # If not all are read, a scanned document matters more than a folder's photographs.
        in_order = sorted(documents, key=lambda pair: len(pair[0].scans) == 1)
        jobs = [(scan, partial(_itself, file)) for d, file in in_order for scan in d.scans]
        readings = self._read(jobs, are_scans=True, are_given=are_given)
        outcomes: list[Document | Message] = []
        for document, _ in documents:
            try:
                outcomes.append(with_scans_read(document, readings))
            except UnreadableError as error:
                outcomes.append(error.message)
        return outcomes

    def complete_page(self, page: Document, data: bytes) -> Document:
        """Return a fetched document with its scans read, or raise UnreadableError."""
        report = self._context.report
        is_given = page_identity(page.url) in map(page_identity, report.addresses)
        # A draft may cite any page of its sources.
        is_given = is_given or any(run.kind == "check" for run in report.runs)
        if not is_given and not self._waits:
            later = tuple(replace(scan, is_whole=True) for scan in page.scans[OPENING_PAGES:])
            page = replace(page, scans=page.scans[:OPENING_PAGES], figures=page.figures + later)
        [outcome] = self.complete([(page, data)], is_given)
        if isinstance(outcome, Message):
            raise UnreadableError(outcome)
        return outcome

    def look_at(self, figures: Sequence[Picture], original: Original | str) -> dict[str, Reading]:
        """Read the figures that a researcher asks to see, from a file or from its address."""
        files: dict[str, bytes] = {}

        def file_of(figure: Picture) -> Original:
            if not (address := figure.address) and not isinstance(original, str):
                return original
            address = address or str(original)
            if address not in files:
                self._journal.before_call()
                files[address] = self._download(address)
            return files[address]

        readings: dict[str, Reading] = {}
        for are_scans in (True, False):
            jobs = [(f, partial(file_of, f)) for f in figures if f.is_whole == are_scans]
            readings |= self._read(jobs, are_scans, are_given=False)
        return readings

    def _read(self, jobs: Sequence[Job], are_scans: bool, are_given: bool) -> dict[str, Reading]:
        keys = [picture.key for picture, _ in jobs]
        readings = self._known(keys)
        if readings.keys() >= set(keys):
            return readings
        with self._store.turn():
            readings = self._known(keys)
            waiting = list({job[0].key: job for job in jobs if job[0].key not in readings}.values())
            while waiting:
                count = self._at_once()
                batch, waiting = waiting[:count], waiting[count:]
                new = [job for job in batch if not self._borrow(job[0].key, self._reader)]
                if self._answers and are_given and self._can_read:
                    new = [job for job in new if self._fits_an_answer(job[0].key)]
                drawn = self._draw(new, are_scans) if self._can_read else {}
                read = partial(self._read_one, drawn, are_scans, are_given)
                each(read, [picture.key for picture, _ in new])
            return self._known(keys)

    def _fits_an_answer(self, key: str) -> bool:
        fits = self._count_one_more(key, "given picture slot", MOST_FOR_AN_ANSWER)
        if not fits:
            why = Message("picture_over_quick_limit", most=MOST_FOR_AN_ANSWER)
            self._journal.put(key_of("picture unread", key), why.to_json())
        return fits

    def _known(self, keys: Sequence[str]) -> dict[str, Reading]:
        """What an earlier attempt went on without stays unread, or the rerun's prompts would differ."""
        seen = self._store.find(keys)
        failures = {key: self._journal.get(key_of("picture unread", key)) for key in keys}
        return {key: picture.blocks for key, picture in seen.items()} | {
            key: Message.from_json(saved) for key, saved in failures.items() if saved
        }

    def _at_once(self) -> int:
        """The first picture goes alone, to find out whether the model can see."""
        if not self._journal.get("model sees"):
            return 1
        left = self._tokens_left()
        affordable = THREADS if left is None else left // (PROMPT_TOKENS + REPLY_TOKENS)
        return max(min(affordable, THREADS), 1)

    def _tokens_left(self) -> int | None:
        return budget.to_see(self._context.report, self._spent_before, self._store.tokens())

    @cached_property
    def _spent_before(self) -> int:
        return self._store.tokens()

    @cached_property
    def _model(self) -> ChatModel | None:
        return self._open_model() if self._open_model else None

    @property
    def _no_model(self) -> Message | None:
        """Say why no picture goes to a model in this step, if none does."""
        saved = self._journal.get("model is blind")
        return NEEDS_OCR if not self._model else Message.from_json(saved) if saved else None

    @property
    def _reader(self) -> str:
        return self._model.name if self._model and not self._no_model else OCR

    @property
    def _can_read(self) -> bool:
        return ocr.is_installed() or not self._no_model

    def _borrow(self, key: str, reader: str) -> bool:
        if seen := self._store.find_elsewhere(key, reader):
            self._store.keep(key, seen)
        return bool(seen)

    def _draw(self, jobs: Sequence[Job], are_scans: bool) -> dict[str, Drawn | Message]:
        """Draw the pictures, opening each file once."""
        drawn: dict[str, Drawn | Message] = {}
        by_file: dict[Original, list[Picture]] = {}
        for picture, file in jobs:
            try:
                by_file.setdefault(file(), []).append(picture)
            except UnreadableError as error:
                drawn[picture.key] = error.message

        def draw_all(file: Original, pictures: list[Picture]) -> None:
            try:
                images = self._run(partial(draw, file, pictures, are_scans), len(pictures))
                drawn.update(zip((picture.key for picture in pictures), images, strict=True))
            except UnreadableError as error:
                drawn[pictures[0].key] = error.message
                for picture in pictures if len(pictures) > 1 else ():
                    draw_all(file, [picture])  # One damaged page must not cost the others.

        each(lambda pair: draw_all(*pair), list(by_file.items()))
        return drawn

    def _run(self, call: Callable[[], Any], count: int) -> Any:
        return READERS.run(call, SECONDS_EACH * count, "pictures", self._journal.before_call)

    def _read_one(
        self, drawn: dict[str, Drawn | Message], is_scan: bool, is_given: bool, key: str
    ) -> None:
        """Save the picture's reading, or journal why there is none."""
        image = drawn.get(key) or self._no_model
        assert image
        seen = image if isinstance(image, Message) else self._ask(key, image, is_given)
        # OCR would give a chart's labels without saying which belong together.
        may_recognise = is_scan and seen != OVER_ALLOWANCE and ocr.is_installed()
        if isinstance(seen, Message) and isinstance(image, Drawn) and may_recognise:
            if self._borrow(key, OCR):
                return
            seen = self._recognise(image)
        if isinstance(seen, Message):
            self._journal.put(key_of("picture unread", key), seen.to_json())
        else:
            self._store.keep(key, seen if seen.blocks else replace(seen, image=b""))

    def _recognise(self, image: Drawn) -> SeenPicture | Message:
        try:
            blocks = self._run(partial(recognise, image.jpeg), 2)
        except UnreadableError as error:
            return error.message
        return SeenPicture(OCR, blocks, image.card) if blocks else ILLEGIBLE

    def _ask(self, key: str, image: Drawn, is_given: bool) -> SeenPicture | Message:
        if why := self._no_model:
            return why
        assert self._model
        name, journal = self._model.name, self._journal
        if (saved := journal.get(key_of("picture", name, key))) is None:
            saved = self._call(self._model, key, image, is_given)
        if isinstance(saved, Message):
            return saved
        said = saved["text"].strip(" \n.*`")
        if said == NO_PICTURE:
            return self._rejected(Message("picture_unseen", model=name))
        if not said:
            return Message("picture_unanswered", model=name)
        with self._counting:
            if not journal.get("model sees"):
                journal.put("model sees", True)
        text = saved["text"]
        if saved["cut"]:  # The last line may end in half a figure.
            text = text.rpartition("\n")[0]
            self._context.warn(Message("picture_cut_short", model=name))
        blocks = () if said == NOTHING else blocks_in_reply(text)
        return SeenPicture(name, blocks, image.card, saved["tokens"])

    def _call(
        self, model: ChatModel, key: str, image: Drawn, is_given: bool
    ) -> dict[str, Any] | Message:
        journal, left = self._journal, self._tokens_left()
        limit = REPLY_TOKENS if left is None else min(REPLY_TOKENS, left - PROMPT_TOKENS)
        if limit < LEAST_REPLY:
            return Message("picture_over_budget")
        most = most_besides_given(self._context.report)
        if not is_given and not self._count_one_more(key, "picture slot", most):
            return OVER_ALLOWANCE
        asked = prompt("picture", self._context.report, 0, is_scan=not image.is_printed_page)
        journal.before_call()
        try:
            reply = model.complete(asked.text, max_tokens=limit, json=False, jpeg=image.jpeg)
        except (PictureRejectedError, PromptTooLongError) as error:
            return self._rejected(Message("picture_rejected", cause=error.message))
        except ContentRefusedError:
            return Message("picture_moderated")
        except TransientError as error:
            if not self._context.gives_up_on(error):
                raise
            return self._rejected(Message("picture_failed", cause=error.message))
        saved = {"text": reply.text, "cut": reply.cut, "tokens": reply.usage.tokens}
        journal.put(key_of("picture", model.name, key), saved, reply.usage)
        return saved

    def _rejected(self, why: Message) -> Message:
        """Take a model that has read none for blind at its second failure. One page may be blank."""
        journal = self._journal
        if not journal.get("model sees"):
            has_failed = journal.get("model has failed")
            journal.put("model is blind" if has_failed else "model has failed", why.to_json())
        return why

    def _count_one_more(self, key: str, slots: str, most: int) -> bool:
        with self._counting:
            for number in range(most):
                if (taken := self._journal.get(slot := key_of(slots, number))) is None:
                    self._journal.put(slot, key)
                if taken in (None, key):
                    return True
        return False


def _itself(original: Original) -> Original:
    return original
