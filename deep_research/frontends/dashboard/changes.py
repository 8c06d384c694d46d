"""A report's changes: beginning one, following it, trying it again, and undoing it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial, wraps
from typing import Any, ParamSpec

import streamlit as st

from deep_research.core.records import ACTIVE
from deep_research.errors import DeepResearchError, InputError
from deep_research.frontends.dashboard import unsent
from deep_research.frontends.dashboard.parts import show
from deep_research.frontends.dashboard.session import (
    attempt,
    explain,
    go,
    on_screen_as,
    t,
    tab,
    told,
)
from deep_research.messages import Message
from deep_research.service import ReportService
from deep_research.service.report_page import OpenChange, ReportPage
from deep_research.service.views import Answer, ReportView, VersionView

P = ParamSpec("P")
REFRESH_SECONDS = 1
ASKED = "asked"
"""The unsent note of the latest change made here: its run, its fields and their place."""
HIDDEN = "hidden"
"""The stopped run whose notice the user has put away."""


@dataclass(frozen=True)
class Desk:
    """What every tool of the reading page works from."""

    service: ReportService
    report: ReportView
    page: ReportPage
    change: OpenChange | None
    seen: int
    """The version that was on the screen when the user acted."""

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
        """For a change. A click that was meant for another version, or comes second, is refused."""
        key = f"{key}-v{self.report.version}"
        note = partial(setattr, tab(), "unanswered", True)
        if not st.button(label, key, on_click=note, disabled=self.busy, **options) or self.busy:
            return False
        tab().unanswered = False
        return True

    @contextmanager
    def changing(self, *fields: str, place: dict[str, str] | None = None) -> Iterator[None]:
        """Around a call that begins a change. Its unsent `fields` stay until it has succeeded."""
        with attempt():
            yield
            st.session_state[f"changed-{self.id}"] = self.report.version
            if fields:
                change = self.service.open_change(self.id)
                place = place or st.query_params.to_dict()
                note = {"run": change and change.run, "fields": fields, "place": place}
                unsent.put(self.id, ASKED, note)
                unsent.sent(self.id, ASKED, *fields)
                go(report=self.id)
        st.rerun()


def version_seen(report: ReportView) -> int:
    """The version that this tab last drew, which may no longer be the latest."""
    state, busy = st.session_state, report.status in ACTIVE
    drawn, changed = f"drawn-{report.report_id}", f"changed-{report.report_id}"
    before = report.version if busy else state.get(changed)
    version, was_busy, before = on_screen_as(drawn, [report.version, busy, before])
    if tab().is_new:
        state[drawn], state[changed] = version, before
        # A restarted dashboard hears nothing of a click on a button that it no longer offers.
        tab().unanswered = not was_busy and (busy or version != report.version)
    seen: int = state.get(drawn, report.version)
    state[drawn] = report.version
    return seen


def refuse_late_click() -> None:
    """Call when the page is drawn: the clicked button may no longer be on it."""
    if tab().unanswered:
        tab().unanswered = False
        raise InputError(Message("dashboard.read.late"))


def fragment(draw: Callable[P, None], run_every: int | None = None) -> Callable[P, None]:
    """A part that is drawn again alone, and so must show its own errors."""

    @wraps(draw)
    def guarded(*arguments: P.args, **keywords: P.kwargs) -> None:
        try:
            draw(*arguments, **keywords)
        except DeepResearchError as error:
            show("notice", "failed", t("problem"), explain(error))

    return st.fragment(guarded, run_every=run_every)


def status(desk: Desk, answers: list[Answer]) -> None:
    """What is under way, or what came of it. Only a page that waits for something refreshes."""
    waiting = [answer.number for answer in answers if answer.status == "running"]
    if desk.busy or waiting:
        fragment(_watch, run_every=REFRESH_SECONDS)(desk, waiting)
    if desk.busy:
        st.session_state[f"changed-{desk.id}"] = desk.report.version
    elif desk.report.unfinished_change and desk.change:
        if unsent.get(desk.id, HIDDEN) != desk.change.run:
            _stopped(desk, desk.change)
    elif (before := st.session_state.get(f"changed-{desk.id}")) is not None:
        _ended(desk, before)


def offers(desk: Desk) -> None:
    """What can be done about a warning."""
    edited = any(message.id == "file_edited" for message in desk.report.messages)
    if edited and desk.button(t("read.import"), "import"):
        with desk.changing():
            desk.service.import_edits(desk.id)
    is_hidden = desk.change and unsent.get(desk.id, HIDDEN) == desk.change.run
    if is_hidden and desk.button(t("read.unhide"), "unhide", type="tertiary"):
        unsent.forget(desk.id, HIDDEN)
        st.rerun()


def _watch(desk: Desk, waiting: list[int]) -> None:
    service = desk.service
    report = service.get_report(desk.id)
    answered = any(service.get_answer(desk.id, n).status != "running" for n in waiting)
    if answered or (report.version, report.status in ACTIVE) != (desk.report.version, desk.busy):
        st.rerun()
    if not (desk.busy and desk.change):
        return
    with st.container(key="live", horizontal=True, vertical_alignment="center"):
        waits = [told(m) for m in report.messages if m.id == "step_waiting"]
        sections = [section for section in report.sections if section.status != "completed"]
        show("reading.working", desk.change.kind, sections, waits, bool(service.workers()))
        if st.button(t("cancel"), "cancel"):
            with attempt():
                service.cancel_report(desk.id)
            st.rerun()


def _stopped(desk: Desk, change: OpenChange) -> None:
    asked = unsent.get(desk.id, ASKED, {})
    fields, place = (
        (asked["fields"], asked["place"]) if asked.get("run") == change.run else ([], {})
    )
    if place.get("tool") and place["tool"] == st.query_params.get("tool"):
        return  # Its words are open for editing.
    with st.container(horizontal=True, vertical_alignment="center"):
        show("reading.stopped", desk.report.error)
        if desk.button(t("read.again"), "retry", type="primary"):
            with desk.changing(*fields, place=place):
                desk.service.retry_change(desk.id)
        if fields and unsent.get(desk.id, fields[0]) and st.button(t("read.reword"), "reword"):
            go(**place)
            st.rerun()
        if _hide():
            unsent.put(desk.id, HIDDEN, change.run)
            st.session_state.pop(f"changed-{desk.id}", None)
            st.rerun()


def _ended(desk: Desk, before: int) -> None:
    version = desk.report.version
    with st.container(horizontal=True, vertical_alignment="center"):
        show("reading.ended", version if version > before else None)
        if version > before and desk.button(t("read.undo"), "undo", icon=":material/undo:"):
            with desk.changing():
                desk.service.restore_version(desk.id, version - 1)
        if _hide():
            del st.session_state[f"changed-{desk.id}"]
            st.rerun()


def _hide() -> bool:
    return st.button(t("read.dismiss"), "icon-hide", icon=":material/close:")


def refresh(desk: Desk) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        show("reading.refreshing", desk.service.get_changes(desk.id).last_refresh)
        if desk.button(t("read.refresh"), "refresh", icon=":material/refresh:"):
            with desk.changing():
                desk.service.refresh_report(desk.id)


def versions(desk: Desk) -> None:
    version = desk.report.version
    changes = desk.service.get_changes(desk.id)
    names = {made.version: _name(made) for made in changes.versions}
    show("note", t("read.latest", version=names[version]))
    if version == 1:
        return
    since = st.selectbox(
        t("read.compare"),
        range(version - 1, 0, -1),
        format_func=names.__getitem__,
        key=f"since-{desk.id}-{version}",
        filter_mode=None,
        width=420,
    )
    if desk.button(t("read.restore", version=since), f"restore-{since}", icon=":material/undo:"):
        with desk.changing():
            desk.service.restore_version(desk.id, since)
    if since != changes.since:
        changes = desk.service.get_changes(desk.id, since)
    show("reading.changes", changes)


def _name(made: VersionView) -> str:
    at = made.at.astimezone().strftime("%Y-%m-%d %H:%M")
    return t("read.version", number=made.version, action=t(f"made.{made.action}"), at=at)
