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
from deep_research.core.requests import CheckDraftRequest
from deep_research.errors import InputError, UnreadableError
from deep_research.evidence.decoding import decode
from deep_research.evidence.language import detect_language
from deep_research.evidence.reading import MAX_CARRIED_BYTES, check_file_size
from deep_research.evidence.reading.format_detection import may_need_conversion
from deep_research.evidence.reading.old_office import ZIP
from deep_research.evidence.text import one_line, shorten
from deep_research.jobs import transitions
from deep_research.messages import Message
from deep_research.prose.citations import URL
from deep_research.prose.drafts.sections import DividedDraft
from deep_research.prose.drafts.word import word_as_markdown
from deep_research.providers.reader_pool import CONVERTED_PAGE, PACKED_PAGE, READERS
from deep_research.service import inputs
from deep_research.service.backend import Backend
from deep_research.service.creation import ReportSpec, build_report, create_once
from deep_research.service.uploads import Upload

MAX_REFERENCES = 500
_OTHER_FORMATS = (".pdf", ".html", ".htm", ".xlsx", ".pptx", ".ppt", ".xls", ".epub")
WORD_SUFFIXES = (".docx", ".doc", ".wps", ".rtf", ".odt")
# A word processor embeds pictures in its Markdown, and they would count towards the limit on text.
_PICTURE = re.compile(r"(?m)^\[[^\]\n]+\]: *<?data:\S+$|(?<=\]\()data:[^\s)]+")


def check_draft(
    backend: Backend,
    report_id: str,
    text: str | None,
    path: str | None,
    upload: Upload | None,
    sources: Sequence[str] | None,
    options: Mapping[str, Any] | None,
    documents: Sequence[Upload],
) -> None:
    """Create a report from the draft's text, path or upload, and start the run that checks it."""
    if sum(map(bool, (text, path, upload))) != 1:
        raise InputError(Message("draft_what"))
    backend.reload_settings()
    if path:
        upload = _load_file(backend, os.fspath(path))
    text, notes = _as_markdown(*upload) if upload else (text or "", ())
    text = inputs.markdown(_PICTURE.sub("", text), MAX_TEXT)
    language = detect_language(URL.sub("", text)[:5000])
    draft = DividedDraft(text, language)
    _require_checkable(draft)
    title = _title(draft, upload)
    outline = tuple(
        Section(n, part.title, by_user=True, public_brief="")
        for n, part in enumerate(draft.parts, 1)
    )
    request = CheckDraftRequest(text, notes=notes)
    # The topic must not be the draft's own words, since a topic is a source for the figures in it.
    spec = ReportSpec(Message("draft_topic").worded(language), language, sources=sources)

    def create(chosen: Mapping[str, Any]) -> None:
        report = replace(
            build_report(backend, report_id, spec, chosen), title=title, sections=outline
        )
        with backend.dispatcher.creating(report) as transaction:
            transitions.begin(transaction, request)

    create_once(backend, report_id, options, documents, create)


def _require_checkable(draft: DividedDraft) -> None:
    if not any(part.rests_on for part in draft.parts):
        raise InputError(Message("draft_empty"))
    count = len(draft.references)
    if count > MAX_REFERENCES:
        raise InputError(Message("draft_too_many_references", count=count, most=MAX_REFERENCES))


def _title(draft: DividedDraft, upload: Upload | None) -> str:
    """Return the draft's own title, or else its file's name, or else its first words."""
    name = one_line(PureWindowsPath(upload[0]).stem) if upload else ""
    sentences = [entry.text for part in draft.parts for entry in part.entries]
    return (draft.title or name or shorten(sentences[0], 20))[:MAX_TITLE]


def _load_file(backend: Backend, given: str) -> Upload:
    path = inputs.file(given, backend.settings, backend.any_path)
    try:
        with path.open("rb") as file:
            return path.name, file.read(MAX_CARRIED_BYTES + 1)
    except OSError as error:
        cause = error.strerror or str(error)
        raise InputError(Message("path_unopenable", path=given[:300], cause=cause)) from None


def _as_markdown(name: str, data: bytes) -> tuple[str, tuple[Message, ...]]:
    """Return a file's text as Markdown, and warnings about what could not be read."""
    name = one_line(name)
    is_old = may_need_conversion(data)
    if name.lower().endswith(_OTHER_FORMATS) or data.startswith(b"%PDF"):
        raise InputError(Message("draft_format", name=name))
    try:
        check_file_size(data, len(data))
        if is_old or data.startswith(ZIP):
            allowance = CONVERTED_PAGE if is_old else PACKED_PAGE
            seconds = allowance.seconds(len(data))
            text, unread = READERS.run(partial(word_as_markdown, data), seconds, allowance)
            notes = (Message("source_partly_read", url=name, why=unread),) if unread else ()
            return text, notes
    except UnreadableError as error:
        raise InputError(Message("draft_unreadable", name=name, why=error.message)) from None
    text = decode(data)
    if "\0" in text or name.lower().endswith(WORD_SUFFIXES):
        raise InputError(Message("draft_format", name=name))
    return text, ()
