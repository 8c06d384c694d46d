"""What the reading page's tools share, and the refusal of clicks from an outdated page."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import streamlit as st

from deep_research.core.records import ACTIVE
from deep_research.errors import InputError
from deep_research.frontends.dashboard import autosave
from deep_research.frontends.dashboard.session import attempt, go, keep_in_browser, tab
from deep_research.messages import Message
from deep_research.service import ReportService
from deep_research.service.report_page import OpenChange, ReportPage
from deep_research.service.views import ReportView

ASKED = "asked"
"""The latest change's run, fields and address are saved under this name."""


@dataclass(frozen=True)
class ReadingContext:
    """Holds what every tool of the reading page works from."""

    service: ReportService
    report: ReportView
    page: ReportPage
    change: OpenChange | None
    seen: int
    """This version was on the screen when the user acted."""

    @property
    def id(self) -> str:
        return self.report.report_id

    @property
    def busy(self) -> bool:
        return self.report.status in ACTIVE

    @property
    def titles(self) -> dict[int, str]:
        return {s.id: f"{n}. {s.title}" for n, s in enumerate(self.report.sections, 1)}

    def button(self, label: str, key: str, **options: Any) -> bool:
        """Draw a button for a change, and tell whether it was clicked.

        A click that was meant for another version, or that comes during a change, is refused.
        """
        key = f"{key}-v{self.report.version}"
        state = tab()

        def note_click() -> None:
            state.click_pending = True

        clicked = st.button(label, key, on_click=note_click, disabled=self.busy, **options)
        if not clicked or self.busy:
            return False
        tab().click_pending = False
        return True

    @contextmanager
    def changing(self, *fields: str, place: dict[str, str] | None = None) -> Iterator[None]:
        """Wrap a call that begins a change. The saved `fields` are kept until it has succeeded."""
        with attempt():
            yield
            st.session_state[f"changed-{self.id}"] = self.report.version
            if fields:
                change = self.service.open_change(self.id)
                place = place or st.query_params.to_dict()
                note = {"run": change and change.run, "fields": fields, "place": place}
                autosave.put(self.id, ASKED, note)
                autosave.mark_sent(self.id, ASKED, *fields)
                go(report=self.id)
        st.rerun()


def version_seen(report: ReportView) -> int:
    """Return the version that this tab last drew, which may no longer be the latest."""
    state = st.session_state
    busy = report.status in ACTIVE
    drawn = f"drawn-{report.report_id}"
    changed = f"changed-{report.report_id}"
    before = report.version if busy else state.get(changed)
    version, was_busy, before = keep_in_browser(drawn, [report.version, busy, before])
    if tab().is_new:
        state[drawn], state[changed] = version, before
        # A restarted dashboard hears nothing of a click on a button that it no longer offers.
        tab().click_pending = not was_busy and (busy or version != report.version)
    seen: int = state.get(drawn, report.version)
    state[drawn] = report.version
    return seen


def refuse_late_click() -> None:
    """Raise if a click's button is no longer on the page. Call it once the page is drawn."""
    if tab().click_pending:
        tab().click_pending = False
        raise InputError(Message("dashboard.read.late"))
