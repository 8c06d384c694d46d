"""The page that lists, searches and deletes reports, whichever frontend began them."""

from contextlib import suppress
from functools import partial

import streamlit as st

from deep_research.errors import UnknownReportError
from deep_research.frontends.dashboard.safe_html import show
from deep_research.frontends.dashboard.session import attempt, button, go, t
from deep_research.service import ReportService
from deep_research.service.views import ReportSummary

PAGE = 20


def render(service: ReportService) -> None:
    show("heading", t("history"))
    query = st.text_input(
        t("search"),
        key="query",
        type="search",
        placeholder=t("search"),
        label_visibility="collapsed",
        live=True,
        persist_state="session",
    )
    limit = st.session_state.get("listed", PAGE)
    reports = service.list_reports(query, limit=limit + 1)
    if not reports:
        show("note", t("history.no_match" if query else "history.none"))
    with st.container(gap="xsmall"):
        for report in reports[:limit]:
            with st.container(border=True, key=f"listed-{report.report_id}"):
                _row(service, report)
    if len(reports) > limit:
        button(t("more"), "more", lambda: st.session_state.update(listed=limit + PAGE))


def _row(service: ReportService, report: ReportSummary) -> None:
    report_id = report.report_id

    def delete() -> None:
        # The second half of a double click finds it gone.
        with attempt(), suppress(UnknownReportError):
            service.delete_report(report_id)

    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", wrap=False):
        show("summary", report)
        button(t("open"), f"open-{report_id}", partial(go, report=report_id))
        with st.popover(t("delete"), key=f"icon-delete-{report_id}", icon=":material/delete:"):
            show("note", t("delete.sure"))
            button(t("delete.yes"), f"delete-yes-{report_id}", delete, type="primary")
