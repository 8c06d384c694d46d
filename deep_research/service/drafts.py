"""Takes in someone else's draft, to be checked."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import PureWindowsPath
from typing import Any

from deep_research.core.options import MAX_TEXT, MAX_TITLE
from deep_research.core.records import Section
from deep_research.core.requests import (
    CheckDraftRequest,
)
from deep_research.errors import InputError, UnreadableError
from deep_research.evidence.language import detect_language
from deep_research.evidence.reading import MAX_BYTES
from deep_research.evidence.text import decode, one_line, shorten
from deep_research.jobs import transitions
from deep_research.messages import Message
from deep_research.prose.citations import URL
from deep_research.prose.drafts.sections import DividedDraft
from deep_research.prose.drafts.word import word_as_markdown
from deep_research.providers.reader_pool import PACKED_PAGE, READERS
from deep_research.service import inputs
from deep_research.service.forms import Forms
from deep_research.service.lifecycle import new_report_id
from deep_research.service.uploads import Upload
from deep_research.service.views import ReportView

MAX_REFERENCES = 500
_OTHER_FORMATS = (".pdf", ".doc", ".rtf", ".odt", ".html", ".htm", ".xlsx", ".pptx", ".epub")
# A word processor's Markdown holds its pictures, which are no words and outweigh them.
_PICTURE = re.compile(r"(?m)^\[[^\]\n]+\]: *<?data:\S+$|(?<=\]\()data:[^\s)]+")


class Drafts(Forms):
    def check_draft(
        self,
        text: str | None = None,
        path: str | None = None,
        sources: Sequence[str] | None = None,
        options: Mapping[str, Any] | None = None,
        *,
        upload: Upload | None = None,
        documents: Sequence[Upload] = (),
        report_id: str | None = None,
    ) -> ReportView:
        """Make a report of a draft, word for word, and queue the check of its every sentence.

        The draft is Markdown or plain `text`, or such a file or a Word file at `path` or as an
        `upload`. Sentences that cite nothing are checked against `sources` and any documents.
        A form gives `report_id`, from `new_report_id`, so that a second click adds no report.
        """
        if sum(map(bool, (text, path, upload))) != 1:
            raise InputError(Message("draft_what"))
        self._refresh()
        upload = self._file(os.fspath(path)) if path else upload
        text, notes = _read(*upload) if upload else (text or "", ())
        text = inputs.markdown(_PICTURE.sub("", text), MAX_TEXT)
        language = detect_language(URL.sub("", text)[:5000])
        draft = DividedDraft(text, language)
        sentences = [entry.text for part in draft.parts for entry in part.entries]
        if not any(part.rests_on for part in draft.parts):
            raise InputError(Message("draft_empty"))
        if (count := len(draft.references)) > MAX_REFERENCES:
            raise InputError(Message("draft_too_many_references", count=count, most=MAX_REFERENCES))
        name = one_line(PureWindowsPath(upload[0]).stem) if upload else ""
        title = (draft.title or name or shorten(sentences[0], 20))[:MAX_TITLE]
        outline = [Section(n, part.title, by_user=True) for n, part in enumerate(draft.parts, 1)]
        request = CheckDraftRequest(text, notes=notes)
        new_id = report_id or new_report_id()

        def create(chosen: Mapping[str, Any]) -> None:
            # Not the draft's own words: a topic is a source for the figures in it.
            topic = Message("draft_topic").worded(language)
            report = self._new(new_id, topic, chosen, language)
            report = inputs.Wishes(sources).applied_to(report)
            with self._dispatcher.creating(
                replace(report, title=title, sections=tuple(outline))
            ) as transaction:
                transitions.begin(transaction, request)

        self._once(new_id, options, documents, create)
        return self._view(self._get(new_id))

    def _file(self, given: str) -> Upload:
        path = inputs.file(given, self.settings, self._any_path)
        try:
            with path.open("rb") as file:
                return path.name, file.read(MAX_BYTES + 1)
        except OSError as error:
            cause = error.strerror or str(error)
            raise InputError(Message("path_unopenable", path=given[:300], cause=cause)) from None


def _read(name: str, data: bytes) -> tuple[str, tuple[Message, ...]]:
    """The file's Markdown, and warnings about what that lacks."""
    name, is_word = one_line(name), data.startswith(b"PK\x03\x04")
    if name.lower().endswith(_OTHER_FORMATS) or data.startswith(b"%PDF"):
        raise InputError(Message("draft_format", name=name))
    try:
        if len(data) > MAX_BYTES:
            raise UnreadableError(Message("unreadable_too_large", size=MAX_BYTES >> 20))
        if is_word:
            seconds = PACKED_PAGE.seconds(len(data))
            text, unread = READERS.run(partial(word_as_markdown, data), seconds, PACKED_PAGE)
            return text, (Message("source_partly_read", url=name, why=unread),) if unread else ()
    except UnreadableError as error:
        raise InputError(Message("draft_unreadable", name=name, why=error.message)) from None
    if "\0" in (text := decode(data)) or name.lower().endswith(".docx"):
        raise InputError(Message("draft_format", name=name))
    return text, ()
