"""Takes in the changes that the user made by hand to a report's Markdown file."""

from collections.abc import Container
from dataclasses import replace
from itertools import count

from deep_research.core.locales import path_text
from deep_research.core.options import MAX_SECTIONS, MAX_TEXT, MAX_TITLE
from deep_research.core.records import Report, Section
from deep_research.core.requests import (
    EditRequest,
)
from deep_research.errors import InputError
from deep_research.evidence.text import one_line
from deep_research.export.hand_edits import HandEdits
from deep_research.messages import Message
from deep_research.runs import report_file
from deep_research.service import inputs
from deep_research.service.backend import Backend
from deep_research.service.changes import require_completed
from deep_research.service.run_control import start_run
from deep_research.store import ReportTransaction


def import_edits(backend: Backend, report_id: str) -> Report:
    with backend.transaction(report_id) as transaction:
        settings = backend.settings
        require_completed(transaction.report)
        report_file.publish(settings, transaction)
        files = report_file.edited(settings, transaction.report)
        if not files:
            folder = report_file.folder(settings, transaction.report.id).path
            raise InputError(Message("nothing_to_import", folder=path_text(folder)))
        file = min(files, key=lambda file: file.version)
        shown = transaction.at_version(file.version)
        changes = report_file.read_edits(file, transaction)
        request, copies = _merge(transaction, shown, changes)
        start_run(backend, transaction, replace(request, file=file.digest), copies)
    return transaction.report


def _merge(
    transaction: ReportTransaction, shown: Report, changes: HandEdits
) -> tuple[EditRequest, list[Section]]:
    """Return the request and working copies that apply a file's changes and keep all later ones.

    `shown` is the version from which the file was written.
    """
    latest = {section.id: section for section in transaction.report.sections}
    before = {section.id: section for section in shown.sections}
    new_ids = count(transaction.unused_section_id())
    notes = list(changes.notes)
    # A file that was saved again during or after its import still has these as new sections.
    imported = {s.title: s.id for s in latest.values() if s.by_user and s.id not in before}
    order, texts, copies = [], {}, []
    for typed in changes.sections:
        key = typed.id or imported.pop(typed.title, None) or next(new_ids)
        old = before.get(key, Section(key, "", research=False))
        renamed = typed.title != one_line(old.title)
        now = latest.get(old.id, old)
        title = typed.title[:MAX_TITLE] if renamed else now.title
        if typed.text is not None:
            texts[old.id] = inputs.markdown(typed.text, MAX_TEXT, may_be_empty=True)
            copies.append(replace(old, title=title))
            if now.text != old.text:
                notes.append(
                    Message("import_replaced", title=title, version=transaction.report.version)
                )
        elif renamed:
            copies.append(replace(now, title=title))
        elif old.id not in latest:
            continue
        order.append(old.id)
    _insert_later_sections(order, transaction.report, before)
    if len(order) > MAX_SECTIONS:
        raise InputError(Message("too_many_sections", count=len(order), most=MAX_SECTIONS))
    if not order:
        raise InputError(Message("last_section"))
    title = (changes.title or transaction.report.title)[:MAX_TITLE]
    request = EditRequest(title, order, shown.version, texts, numbers=changes.numbers or {})
    return replace(request, notes=tuple(notes), corrections=changes.corrections), copies


def _insert_later_sections(order: list[int], latest: Report, shown_ids: Container[int]) -> None:
    """Put each section that was added since the file was written after its nearest predecessor."""
    for position, section in enumerate(latest.sections):
        if section.id not in shown_ids and section.id not in order:
            earlier = [order.index(s.id) for s in latest.sections[:position] if s.id in order]
            order.insert(earlier[-1] + 1 if earlier else 0, section.id)
