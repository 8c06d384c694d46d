"""The frame of every view, and which view the URL asks for."""

from functools import partial

import streamlit as st

from deep_research.frontends.dashboard import (
    attachments,
    check,
    fields,
    history,
    new,
    outline,
    progress,
    reading,
    session,
    unsent,
)
from deep_research.frontends.dashboard.outline_edits import IN_REVIEW
from deep_research.frontends.dashboard.parts import apply_styles, enter, show
from deep_research.frontends.dashboard.session import button, go, open_service, t, tab
from deep_research.frontends.dashboard.strings import LANGUAGES
from deep_research.service import ReportService
from deep_research.service.views import ReportView

# Drawn here, because Streamlit fetches its named icons from another host.
ICON = (
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 32 32" fill="none" stroke-width="3">'
    '<rect width="32" height="32" rx="7" fill="#1f5fbf"/>'
    '<circle cx="14" cy="14" r="6" stroke="#fff"/><path d="m19 19 6 6" stroke="#fff"/></svg>'
)
RECENT = 8


def main() -> None:
    st.set_page_config(page_title=t("name"), page_icon=ICON, layout="wide")
    unsent.flush()
    apply_styles(attachments.MEGABYTES)
    with st.sidebar:
        _navigation()
    # Always there, so that a message doesn't move the view and make Streamlit draw it anew.
    banner = st.container(key="problem")
    with session.attempt():
        service = open_service()
        with st.sidebar:
            _recent(service)
        with st.container(key="view"):
            _view(service)
    tab().is_new = False
    if tab().must_redraw:
        tab().must_redraw = False
        st.rerun()
    if problem := session.take_problem():
        with banner:
            show("notice", "failed", t("problem"), problem)


def _view(service: ReportService) -> None:
    if report_id := st.query_params.get("report"):
        fields.leave()
        _report(service, session.worded(service.get_report(report_id)))
        return
    view, again = st.query_params.get("view"), st.query_params.get("again")
    earlier = service.as_asked(again) if again else None
    enter(f"{view} {again} {session.language()}")
    if view == "history":
        fields.leave()
        history.render(service)
    elif view == "check" or (earlier and check.draft_of(earlier)):
        check.render(service, earlier)
    else:
        new.render(service, earlier)
    _resume_once(service)


def _report(service: ReportService, report: ReportView) -> None:
    st.set_page_config(page_title=f"{report.title} · {t('name')}")
    unsent.decide_verdict(report)
    in_review = report.status in IN_REVIEW
    enter(f"{report.report_id} {in_review}")
    outline.unapplied(report)
    if in_review:
        outline.render(service, report)
    elif report.version:
        reading.render(service, report)
    else:
        progress.render(service, report)


def _resume_once(service: ReportService) -> None:
    """Opening the dashboard restarts reports that a shutdown interrupted."""
    if not st.session_state.get("resumed"):
        st.session_state["resumed"] = True
        service.resume_unfinished()


def _language_switch() -> None:
    def draw(key: str, value: str) -> str:
        return st.segmented_control(
            t("interface_language"),
            list(LANGUAGES),
            default=value,
            format_func=LANGUAGES.__getitem__,
            required=True,
            key=key,
            label_visibility="collapsed",
            width="stretch",
        )

    def switch(chosen: str) -> None:
        if chosen != now:
            st.query_params["lang"] = chosen
            tab().must_redraw |= tab().is_new

    now = session.language()
    if "lang" in st.session_state:  # Back may have changed the address.
        st.session_state["lang"] = now
    unsent.watched("lang", now, draw, switch)


def _navigation() -> None:
    show("brand")
    _language_switch()
    with st.container(gap="xsmall"):
        for name, icon in (("new", "add"), ("check", "fact_check"), ("history", "history")):
            action = go if name == "new" else partial(go, view=name)
            button(t(name), f"to-{name}", action, icon=f":material/{icon}:", width="stretch")


def _recent(service: ReportService) -> None:
    if not (reports := service.list_reports(limit=RECENT)):
        return
    show("note", t("recent"))
    with st.container(gap="xxsmall"):
        for report in reports:
            report_id = report.report_id
            with st.container(key=f"recent-{report_id}", gap=None):
                show("recent", report, report_id == st.query_params.get("report"))
                button(
                    t("open"), f"visit-{report_id}", partial(go, report=report_id), width="stretch"
                )
