"""The page on which an outline is reviewed. Each edit is saved as it is made."""

from collections.abc import Callable
from functools import partial
from pathlib import PureWindowsPath
from typing import Any

import streamlit as st

from deep_research.core.options import MAX_SECTIONS, public_engines
from deep_research.core.records import Report
from deep_research.errors import InputError
from deep_research.frontends.dashboard import autosave
from deep_research.frontends.dashboard.outline_edits import UNAPPLIED, OutlineEditor, fields_of
from deep_research.frontends.dashboard.safe_html import show
from deep_research.frontends.dashboard.session import (
    attempt,
    button,
    go,
    has_problem,
    keep_in_browser,
    message_text,
    t,
    tab,
)
from deep_research.messages import Message
from deep_research.providers.catalog import EXTRACTIVE
from deep_research.service import ReportService
from deep_research.service.estimate import engines_of
from deep_research.service.views import ReportView

FIELDS: dict[str, Callable[..., Any]] = {
    "title": st.text_input,
    "reader": st.text_input,
    "description": st.text_area,
    "research": st.toggle,
}
NO_RESEARCH = "nothing_researched"
"""This warning stands beside the button that confirms, and not with the others."""


def render(service: ReportService, report: ReportView) -> None:
    asked = service.as_asked(report.report_id)
    saved = fields_of(report)
    offline = asked.chosen.planner_provider == EXTRACTIVE
    editor: OutlineEditor = st.session_state[f"editor-{report.report_id}"]
    show("heading", t("outline.title"), t("outline.lead"))
    with st.container(key="notices"):
        if warnings := [message_text(m) for m in report.messages if m.id != NO_RESEARCH]:
            show("warnings", warnings, True)
        if report.questions:
            show("questions", report.questions, t("again" if offline else "redo"))
    field = partial(_field, editor, saved)
    field("title-0", partial(st.text_input, t("title")))
    field("reader-0", partial(st.text_input, t("reader")))
    with st.container(gap="xsmall"):
        for place, section in enumerate(report.sections):
            with st.container(border=True, key=f"outlined-{section.id}", gap="xsmall"):
                _section(editor, field, section.id, place, len(report.sections))
        full = len(report.sections) >= MAX_SECTIONS
        button(t("add"), "add", editor.add, icon=":material/add:", disabled=full)
    if not offline:
        _redo(service, report)
    _sources(service, report, asked)
    unresearched = any(message.id == NO_RESEARCH for message in report.messages)
    with st.container(key="unresearched"):
        if unresearched:
            show("notice", "waiting", message_text(Message(NO_RESEARCH)), t("no_research.why"))
    with st.container(horizontal=True):
        button(t("again.short"), "again", partial(go, again=asked.id), icon=":material/edit:")
        st.space("stretch")
        # These are two buttons, so a click that was made before the notice showed starts nothing.
        if unresearched:
            confirmed = st.button(t("no_research.confirm"), "confirm-unresearched")
        else:
            confirmed = st.button(t("confirm"), "confirm", type="primary", icon=":material/check:")
        if confirmed:
            _confirm(service, editor)
    if not tab().must_redraw:
        editor.shown = saved


def unapplied(report: ReportView) -> None:
    """Show the edits that came too late to be applied. It is called above every view of a report."""
    report_id = report.report_id
    with st.container(key="unapplied", gap="xsmall"):
        _take_late_edits(report)
        if texts := autosave.get(report_id, UNAPPLIED):
            show("unapplied", texts)
            button(t("unapplied.done"), "dismiss", partial(autosave.forget, report_id, UNAPPLIED))


def _take_late_edits(report: ReportView) -> None:
    """Collect edits to fields that the outline no longer has.

    A restarted dashboard hears only from the fields that it draws, so they are drawn hidden.
    """
    report_id = report.report_id
    saved = fields_of(report)
    shown = keep_in_browser(report_id, saved)
    editor = st.session_state.setdefault(f"editor-{report_id}", OutlineEditor(report_id, shown))
    with st.container(key="shown-lost"):
        for name in shown:
            if name in saved:
                continue
            draw = FIELDS[name.partition("-")[0]]
            editor.take(name, draw(name, value=shown[name], key=f"outline-{report_id}-{name}"))
    editor.set_aside_outdated(saved)


def _field(
    editor: OutlineEditor, outline: dict[str, Any], name: str, draw: Callable[..., Any]
) -> None:
    state = st.session_state
    key = f"outline-{editor.report_id}-{name}"
    saved = outline[name]
    if key not in state and not tab().is_new:
        editor.shown[name] = editor.taken[name] = saved
    elif key in state and state[key] == editor.taken.get(name) and _differ(state[key], saved):
        # It is set only now, because setting it needlessly would wipe what is being typed.
        state[key] = editor.taken[name] = saved
    first = autosave.get(editor.report_id, name, saved)
    value = autosave.watched(key, first, draw, partial(editor.take, name))
    if value == editor.taken[name] and _differ(value, saved):
        tab().must_redraw = True


def _differ(typed: object, saved: object) -> bool:
    """Tell whether two values differ in more than spaces.

    Saving trims spaces, but a typist who pauses after one still needs it.
    """
    return str(typed).split() != str(saved).split()


def _section(
    editor: OutlineEditor, field: Callable[..., None], section_id: int, place: int, count: int
) -> None:
    number = place + 1
    hidden = {"label_visibility": "collapsed"}
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        with st.container(width=30):
            show("number", number)
        title = partial(st.text_input, t("section.title", number=number), **hidden)
        field(f"title-{section_id}", title)
        field(f"research-{section_id}", partial(st.toggle, t("research")))
        for name, icon, action, disabled in (
            ("up", "arrow_upward", partial(editor.move, place, -1), number == 1),
            ("down", "arrow_downward", partial(editor.move, place, 1), number == count),
            ("remove", "delete", partial(editor.remove, place), count == 1),
        ):
            key = f"icon-{name}-{section_id}"
            button(t(name), key, action, icon=f":material/{icon}:", disabled=disabled)
    label = t("section.description", number=number)
    area = partial(st.text_area, label, placeholder=t("section.hint"), height="content", **hidden)
    field(f"description-{section_id}", area)


def _redo(service: ReportService, report: ReportView) -> None:
    report_id = report.report_id
    kept = st.session_state.setdefault(f"redo-{report_id}", autosave.get(report_id, "feedback"))
    with st.expander(t("redo"), bool(kept or report.questions), icon=":material/refresh:"):
        feedback = autosave.text_area(report_id, "feedback", t("redo.feedback"))
        if st.button(t("redo.send"), "redo-send"):
            with attempt():
                if not feedback.strip():
                    raise InputError(Message("dashboard.request.missing"))
                service.update_report_outline(report_id, feedback=feedback, wait_seconds=0)
                autosave.mark_sent(report_id, "feedback")
                del st.session_state[f"redo-{report_id}"]
                st.rerun()


def _sources(service: ReportService, report: ReportView, asked: Report) -> None:
    paths = asked.chosen.search_api_config.paths if asked.chosen.searches_files else []
    words = t("at_most.free")
    if most := report.at_most:
        cost = t("at_most.no_price") if most.cost_usd is None else f"${most.cost_usd:.2f}"
        words = t("at_most", searches=most.searches, minutes=most.minutes, cost=cost)
    files = [PureWindowsPath(path).name for path in paths]
    with attempt():
        engines = engines_of(asked.chosen, service.settings.reloaded())  # As the worker will.
        show(
            "draws_on",
            public_engines(engines),
            files,
            asked.sources,
            words,
            asked.chosen.mcp_servers,
        )


def _confirm(service: ReportService, editor: OutlineEditor) -> None:
    if has_problem():  # An edit was refused, so this is not the outline that the user meant.
        return
    with attempt():
        editor.as_shown()
        service.update_report_outline(editor.report_id, confirm=True)
        service.generate_report(editor.report_id)
        st.rerun()
