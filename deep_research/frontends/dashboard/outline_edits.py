"""Applies one tab's edits to the outline as it is saved now, which others may have changed."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from deep_research.core.options import MAX_DESCRIPTION, MAX_TITLE
from deep_research.core.records import Status
from deep_research.errors import InputError
from deep_research.frontends.dashboard import autosave
from deep_research.frontends.dashboard.session import attempt, open_service, t
from deep_research.messages import Message
from deep_research.service import inputs
from deep_research.service.views import ReportView

IN_REVIEW = (Status.DRAFT, Status.CONFIRMED)
UNAPPLIED = "unapplied"
"""The words of edits that came too late are saved under this name."""
Sections = list[dict[str, Any]]


def fields_of(report: ReportView) -> dict[str, Any]:
    """Return the outline's fields in order, by names such as `title-2`.

    The report's own are `title-0` and `reader-0`. A report that is not in review has no fields.
    """
    if report.status not in IN_REVIEW:
        return {}
    parts = ("title", "description", "research")
    own = {f"{part}-{s.id}": getattr(s, part) for s in report.sections for part in parts}
    return {"title-0": report.title, "reader-0": report.reader} | own


@dataclass
class OutlineEditor:
    report_id: str
    shown: dict[str, Any]
    """This is the saved outline as the tab knows it."""
    taken: dict[str, Any] = field(default_factory=dict)
    """This holds each field's last value that was dealt with. A refused one is tried again."""

    def take(self, name: str, value: Any) -> None:
        """Save a field's new value, or set it aside if someone else has changed that field."""
        is_removed = name not in self.shown  # This tab removed the section, so the edit goes too.
        if is_removed or value == self.taken.setdefault(name, self.shown[name]):
            self._forget(name)
            return
        with attempt():
            autosave.put(self.report_id, _typed_over(name), _identity(self.shown, name))
            autosave.put(self.report_id, name, value)
            report = open_service().get_report(self.report_id)
            now = fields_of(report)
            if _identity(now, name) == _identity(self.shown, name):
                self.shown[name] = fields_of(self._save(report, name, value))[name]
            elif value != now.get(name):
                self._set_aside(value)
            self.taken[name] = value
            self._forget(name)

    def set_aside_outdated(self, outline: dict[str, Any]) -> None:
        """Set aside the refused edits that were typed over something that the outline has lost."""
        for name in autosave.names(self.report_id):
            typed_over = autosave.get(self.report_id, _typed_over(name))
            if typed_over and typed_over != _identity(outline, name):
                self._set_aside(autosave.get(self.report_id, name))
                self._forget(name)

    def move(self, place: int, by: int) -> None:
        self._rearrange(lambda rows: rows.insert(place + by, rows.pop(place)))

    def remove(self, place: int) -> None:
        self._rearrange(lambda rows: rows.pop(place))

    def add(self) -> None:
        self._rearrange(lambda rows: rows.append({"title": t("section.new")}))

    def as_shown(self) -> ReportView:
        """Return the report, or raise if its outline is no longer the one on the screen."""
        report = open_service().get_report(self.report_id)
        if list(fields_of(report).items()) != list(self.shown.items()):
            raise InputError(Message("dashboard.outline.changed"))
        return report

    def _rearrange(self, change: Callable[[Sections], object]) -> None:
        with attempt():
            rows = [section.model_dump() for section in self.as_shown().sections]
            change(rows)
            self.shown = fields_of(open_service().update_report_outline(self.report_id, rows))

    def _save(self, report: ReportView, name: str, value: Any) -> ReportView:
        part, _, section_id = name.partition("-")
        if part == "reader":
            return open_service().update_report_outline(self.report_id, reader=value)
        if section_id == "0":  # The service takes an empty title for no change.
            return open_service().update_report_outline(self.report_id, title=value or " ")
        rows = [section.model_dump() for section in report.sections]
        number = [row["id"] for row in rows].index(int(section_id)) + 1
        if part == "title":
            inputs.text(value, Message("name_section_title", number=number), MAX_TITLE)
        elif part == "description" and value.strip():
            inputs.text(value, Message("dashboard.section.named", number=number), MAX_DESCRIPTION)
        rows[number - 1][part] = value
        return open_service().update_report_outline(self.report_id, rows)

    def _set_aside(self, value: Any) -> None:
        words = value if isinstance(value, str) else t("research")
        earlier = autosave.get(self.report_id, UNAPPLIED, [])
        if words.strip() and words not in earlier:
            autosave.put(self.report_id, UNAPPLIED, [*earlier, words])

    def _forget(self, name: str) -> None:
        autosave.forget(self.report_id, name, _typed_over(name))


def _identity(outline: dict[str, Any], name: str) -> list[Any]:
    """Return a field's value and its section's title, since a new outline has the same ids."""
    return [outline.get(name), outline.get(f"title-{name.partition('-')[2]}")]


def _typed_over(name: str) -> str:
    """Return the name under which the identity of a field with a refused edit is saved."""
    return f"before-{name}"
