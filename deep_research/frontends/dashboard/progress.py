"""The page of a report that is being made, or that stopped before its first version."""

from typing import Literal

import streamlit as st

from deep_research.core.records import ACTIVE, Status
from deep_research.errors import UnknownReportError
from deep_research.frontends.dashboard import timeline
from deep_research.frontends.dashboard.fragments import REFRESH_SECONDS, fragment
from deep_research.frontends.dashboard.safe_html import show
from deep_research.frontends.dashboard.session import attempt, go, t, translated
from deep_research.service import ReportService
from deep_research.service.views import ReportView

STOPPED_REFRESH_SECONDS = 5
"""A stopped report is still polled, because another client may resume it."""
NEEDS_EDITING = ("brief_nothing_found", "engine_local_unusable", "provider_unknown_model")
"""A retry would only meet these failures again."""
ButtonKind = Literal["primary", "secondary"]


def render(service: ReportService, report: ReportView) -> None:
    show("heading", report.title)
    seconds = REFRESH_SECONDS if report.status in ACTIVE else STOPPED_REFRESH_SECONDS
    fragment(_live, run_every=seconds)(service, report.report_id, report.status)


def _live(service: ReportService, report_id: str, status: Status) -> None:
    with st.container(key="live"):
        try:
            report = translated(service.get_report(report_id))
            if report.status != status:
                st.rerun()
            stalled = status in ACTIVE and not service.workers()
            _controls(service, report, stalled)
            _body(service, report, stalled)
        except UnknownReportError:
            st.rerun()


def _controls(service: ReportService, report: ReportView, stalled: bool) -> None:
    """Draw the status, the buttons and any notices. A `stalled` report has work but no worker."""
    active = report.status in ACTIVE
    with st.container(horizontal=True, vertical_alignment="center"):
        show("status", report, stalled, t("background" if active else "stopped"))
        if active:
            clicked = st.button(t("cancel"), "cancel", icon=":material/stop_circle:")
            action = service.cancel_report
        else:
            stuck = report.cause and report.cause.id in NEEDS_EDITING
            kind: ButtonKind = "primary" if stuck else "secondary"
            _start_again(report, kind)
            label = t("retry" if report.status == Status.FAILED else "resume")
            kind = "secondary" if stuck else "primary"
            clicked = st.button(label, "retry", type=kind, icon=":material/play_arrow:")
            action = service.generate_report if report.sections else service.retry_plan
    if clicked:
        with attempt():
            action(report.report_id)
        st.rerun()
    with st.container(key="notices"):
        if report.error:
            show("notice", "failed", t("failed"), report.error)
        if stalled and not service.settings.autostart_worker:
            show("notice", "waiting", t("worker.down"), t("worker.how"), ["deep-research worker"])
        if report.warnings:
            show("warnings", report.warnings, True)


def _start_again(report: ReportView, kind: ButtonKind) -> None:
    """Draw the button that leads back to where the report was asked for."""
    if report.rewritten_from:
        label, place = t("rewrite.original"), {"report": report.rewritten_from}
    else:
        label, place = t("again"), {"again": report.report_id}
    if st.button(label, "again", type=kind, icon=":material/edit:"):
        go(**place)
        st.rerun()


def _body(service: ReportService, report: ReportView, stalled: bool) -> None:
    if stalled:
        for section in report.sections:
            if section.status in ("researching", "writing", "checking"):
                section.status = "waiting"
    doing, written = st.tabs([t("progress"), t("so_far")], key=f"progress-{report.report_id}")
    with doing:
        timeline.render(report, service.activity(report.report_id))
    with written:
        if report.progress.completed:
            st.html(service.article(report.report_id))
        else:
            show("note", t("so_far.none"))
