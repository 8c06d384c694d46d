"""Draws the sidebar and the frame around every view, and picks the view that the URL asks for."""

from functools import partial

import streamlit as st

from deep_research.frontends.dashboard import (
    autosave,
    check_draft_form,
    form_fields,
    history,
    new_report_form,
    outline_review,
    progress,
    reading_page,
    session,
    uploads,
)
from deep_research.frontends.dashboard.outline_edits import IN_REVIEW
from deep_research.frontends.dashboard.safe_html import apply_styles, run_page_script, show
from deep_research.frontends.dashboard.session import button, go, open_service, t, tab
from deep_research.frontends.dashboard.translation import LANGUAGES
from deep_research.service import ReportService
from deep_research.service.activity import Pulse
from deep_research.service.views import ReportView

# The icon is drawn here, because Streamlit fetches its named icons from another host.
ICON = (
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 32 32" fill="none" stroke-width="3">'
    '<rect width="32" height="32" rx="7" fill="#1f5fbf"/>'
    '<circle cx="14" cy="14" r="6" stroke="#fff"/><path d="m19 19 6 6" stroke="#fff"/></svg>'
)
RECENT = 8


def main() -> None:
    st.set_page_config(page_title=t("name"), page_icon=ICON, layout="wide")
    autosave.flush()
    apply_styles(uploads.MEGABYTES)
    with st.sidebar:
        _navigation()
    # The banner is always there, or a message would move the view and make Streamlit redraw it.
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
        form_fields.leave()
        # The pulse comes first, so that it is never newer than what is drawn.
        pulse = service.pulse(report_id)
        _report(service, session.translated(service.get_report(report_id)), pulse)
        return
    view = st.query_params.get("view")
    again = st.query_params.get("again")
    earlier = service.as_asked(again) if again else None
    run_page_script(f"{view} {again} {session.language()}")
    if view == "history":
        form_fields.leave()
        history.render(service)
    elif view == "check" or (earlier and check_draft_form.draft_of(earlier)):
        check_draft_form.render(service, earlier)
    else:
        new_report_form.render(service, earlier)
    _resume_once(service)


def _report(service: ReportService, report: ReportView, pulse: Pulse) -> None:
    st.set_page_config(page_title=f"{report.title} · {t('name')}")
    autosave.forget_if_done(report)
    in_review = report.status in IN_REVIEW
    run_page_script(f"{report.report_id} {in_review}")
    outline_review.unapplied(report)
    if in_review:
        outline_review.render(service, report)
    elif report.version:
        reading_page.render(service, report, pulse)
    else:
        progress.render(service, report, pulse)


def _resume_once(service: ReportService) -> None:
    """Resume the reports that a shutdown interrupted, once in each session."""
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
            if tab().is_new:
                tab().must_redraw = True

    now = session.language()
    if "lang" in st.session_state:  # The Back button may have changed the address.
        st.session_state["lang"] = now
    autosave.watched("lang", now, draw, switch)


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
