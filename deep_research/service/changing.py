"""Changes a completed report. Each change is a run, and adds a version if it ends well."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from typing import Any

from deep_research.core.locales import path_text
from deep_research.core.options import MAX_SECTIONS, MAX_TEXT, MAX_TITLE, MAX_TOPIC
from deep_research.core.records import Report, Section, Status
from deep_research.core.requests import (
    AddRequest,
    EditRequest,
    RefreshRequest,
    RestoreRequest,
    ReviseRequest,
)
from deep_research.errors import InputError
from deep_research.evidence.text import one_line
from deep_research.export.hand_edits import HandEdits
from deep_research.export.markdown import section_markdown
from deep_research.jobs import transitions
from deep_research.messages import Message
from deep_research.providers.catalog import EXTRACTIVE
from deep_research.runs import report_file
from deep_research.service import inputs
from deep_research.service.asking import Asking, is_under_way
from deep_research.service.views import ReportView
from deep_research.store import ReportTransaction


class Changing(Asking):
    """Each method returns at once. A change makes the report `queued`, and then `completed` again."""

    def revise_section(
        self, report_id: str, section_id: int, instructions: str, search_again: bool = False
    ) -> ReportView:
        """Queue a rewrite of one section. The old text stays until the new one is saved."""
        instructions = inputs.text(instructions, Message("name_request"), MAX_TOPIC)
        request = ReviseRequest(section_id, instructions, search_again)
        with self._changing(report_id) as transaction:
            if not is_under_way(transaction.report, request):
                section = _revisable(transaction.report, section_id, search_again)
                self._ask(transaction, request, [section])
        return self._view(transaction.report)

    def edit_section(
        self,
        report_id: str,
        section_id: int,
        text: str | None = None,
        title: str | None = None,
        remove: bool = False,
        version: int | None = None,
    ) -> ReportView:
        """Save the user's own Markdown or title for a section, or remove it.

        `text` cites as the report does. If `version` is given, it must be the latest.
        """
        if remove == (text is not None or title is not None):
            raise InputError(Message("edit_what"))
        text = text if text is None else inputs.markdown(text, MAX_TEXT)
        if title is not None:
            title = one_line(inputs.text(title, Message("name_title"), MAX_TITLE))
        with self._changing(report_id) as transaction:
            report = transaction.report
            if version not in (None, report.version):
                stale = Message("version_stale", version=version or 0, latest=report.version)
                raise inputs.refusal(stale, "Call get_report with include_content=true.")
            section = _section(report, section_id)
            unchecked = any(claim.verdict == "unchecked" for claim in section.claims)
            if not unchecked and text == section_markdown(report, transaction.passages(), section):
                text = None
            order = [s.id for s in report.sections if not (remove and s is section)]
            edited = replace(section, title=title or section.title)
            texts = {} if text is None else {section.id: text}
            titles = {} if edited == section else {section.id: edited.title}
            request = EditRequest(report.title, order, report.version, texts, titles)
            changes = remove or texts or titles
            if not is_under_way(report, request):
                _require_completed(report)
                if not order:
                    raise InputError(Message("last_section"))
                if changes:
                    self._ask(transaction, request, [] if remove else [edited])
        return self._view(transaction.report)

    def add_section(
        self,
        report_id: str,
        title: str,
        description: str | None = None,
        after: int | None = None,
        research: bool = True,
    ) -> ReportView:
        """Research and write one more section: after the one with that id, first if 0, else last."""
        fields = {"title": title, "description": description, "research": research}
        [new] = inputs.sections([fields])
        request = AddRequest(new.title, after, new.description, new.research)
        with self._changing(report_id) as transaction:
            if not is_under_way(transaction.report, request):
                self._add(transaction, request, new)
        return self._view(transaction.report)

    def _add(self, transaction: ReportTransaction, request: AddRequest, new: Section) -> None:
        _require_completed(transaction.report)
        if request.after:
            _section(transaction.report, request.after)
        if len(transaction.report.sections) >= MAX_SECTIONS:
            raise InputError(Message("report_full", most=MAX_SECTIONS))
        self._ask(transaction, request, [replace(new, id=transaction.unused_section_id())])

    def research_gap(self, report_id: str, section_id: int, question: str) -> ReportView:
        """Search for an open question: for its section if that can be revised so, else for a new one."""
        report = self._get(report_id)
        if _section(report, section_id).research and report.chosen.writer_provider != EXTRACTIVE:
            wish = Message("gap_request", question=question).worded(report.language)
            return self.revise_section(report_id, section_id, wish, search_again=True)
        return self.add_section(report_id, question[:MAX_TITLE], question, after=section_id)

    def restore_version(self, report_id: str, version: int) -> ReportView:
        """Add a version equal to an earlier one. Those in between stay, so this can be undone too."""
        request = RestoreRequest(version)
        with self._changing(report_id) as transaction:
            if not is_under_way(transaction.report, request):
                _require_completed(transaction.report)
                inputs.version(transaction.report, version)
                transitions.begin(transaction, request)
        return self._view(transaction.report)

    def refresh_report(self, report_id: str) -> ReportView:
        """Read the sources and search again. It adds a version only if that changes something."""
        request = RefreshRequest(inputs.today())
        with self._changing(report_id) as transaction:
            if not is_under_way(transaction.report, request):
                _require_completed(transaction.report)
                # Nobody may be watching, and the stopped run holds the only copy of their text.
                stopped = transaction.report.open_run
                if stopped and isinstance(stopped.request, EditRequest) and stopped.request.texts:
                    raise inputs.refusal(Message("refresh_after_edit"), "Call retry_change.")
                self._ask(transaction, request, transaction.report.sections)
        return self._view(transaction.report)

    def import_edits(self, report_id: str) -> ReportView:
        """Take the changes that were made by hand to the report's file in, as a version."""
        with self._changing(report_id) as transaction:
            _require_completed(transaction.report)
            report_file.publish(self.settings, transaction)
            if not (files := report_file.edited(self.settings, transaction.report)):
                folder = report_file.folder(self.settings, transaction.report.id).path
                raise InputError(Message("nothing_to_import", folder=path_text(folder)))
            file = min(files, key=lambda file: file.version)
            shown = transaction.at_version(file.version)
            changes = report_file.read_edits(file, transaction)
            request, copies = _merged(transaction, shown, changes)
            self._ask(transaction, replace(request, file=file.digest), copies)
        return self._view(transaction.report)

    def retry_change(self, report_id: str, options: Mapping[str, Any] | None = None) -> ReportView:
        """Go on with a change or a new outline that failed or was cancelled, from what it saved."""
        with self._changing(report_id) as transaction:
            if transaction.report.open_run is None:
                raise InputError(Message("nothing_to_retry"))
            self._resume(transaction, options)
        return self._view(transaction.report)

    @contextmanager
    def _changing(self, report_id: str) -> Iterator[ReportTransaction]:
        self._refresh()
        with self._dispatcher.changing(inputs.report_id(report_id)) as transaction:
            yield transaction


def _require_completed(report: Report) -> None:
    if not report.version:
        unfinished = Message("not_completed", status=report.status.value)
        raise inputs.refusal(unfinished, "Follow get_report's next_step.")
    if report.status != Status.COMPLETED:
        raise inputs.refusal(
            Message("change_under_way"), "Call get_report with wait_seconds=45, or cancel_report."
        )


def _section(report: Report, section_id: int) -> Section:
    if not report.version:
        _require_completed(report)
    return inputs.section(report, section_id)


def _revisable(report: Report, section_id: int, search_again: bool) -> Section:
    _require_completed(report)
    section = _section(report, section_id)
    if report.chosen.writer_provider == EXTRACTIVE:
        raise InputError(Message("brief_not_revisable"))
    if search_again and not section.research:
        raise inputs.refusal(Message("revise_without_search"), "Leave out search_again.")
    if section.research and not section.evidence and not search_again:
        raise inputs.refusal(Message("revise_with_search"), "Send search_again=true.")
    return section


def _merged(
    transaction: ReportTransaction, shown: Report, changes: HandEdits
) -> tuple[EditRequest, list[Section]]:
    """The edit that makes the file's changes to `shown` and keeps all that has changed since."""
    latest = {section.id: section for section in transaction.report.sections}
    before = {section.id: section for section in shown.sections}
    new_ids, notes = count(transaction.unused_section_id()), list(changes.notes)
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
    for place, section in enumerate(transaction.report.sections):
        if section.id not in before and section.id not in order:
            earlier = [
                order.index(s.id) for s in transaction.report.sections[:place] if s.id in order
            ]
            order.insert(earlier[-1] + 1 if earlier else 0, section.id)
    if len(order) > MAX_SECTIONS:
        raise InputError(Message("too_many_sections", count=len(order), most=MAX_SECTIONS))
    if not order:
        raise InputError(Message("last_section"))
    title = (changes.title or transaction.report.title)[:MAX_TITLE]
    return EditRequest(title, order, shown.version, texts, notes=tuple(notes)), copies
