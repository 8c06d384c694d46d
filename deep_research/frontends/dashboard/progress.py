"""The page of a report that is being made, or that stopped before its first version."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, repeat
from typing import Literal

import streamlit as st

from deep_research.core.records import ACTIVE, Status
from deep_research.errors import UnknownReportError
from deep_research.frontends.dashboard import autosave, check_draft_form, timeline
from deep_research.frontends.dashboard.fragments import REFRESH_SECONDS, fragment
from deep_research.frontends.dashboard.safe_html import show
from deep_research.frontends.dashboard.session import attempt, go, t, translated
from deep_research.service import ReportService
from deep_research.service.activity import Activity, Pulse
from deep_research.service.views import ReportView

STOPPED_REFRESH_SECONDS = 5
"""A stopped report is still polled, because another client may resume it."""
NEEDS_EDITING = ("brief_nothing_found", "engine_local_unusable", "provider_unknown_model")
"""A retry would only meet these failures again."""
OTHER_SERVICE_MAY_HELP = (
    *("no_usable_answer", "evidence_refused", "provider_quota_spent"),
    *("engine_not_enabled", "engine_quota_spent", "engine_duckduckgo_blocked"),
)
ButtonKind = Literal["primary", "secondary"]


def render(service: ReportService, report: ReportView, pulse: Pulse) -> None:
    """Draw the page. Only its clocks are drawn again until the report's `pulse` changes."""
    show("heading", report.title)
    stalled = report.status in ACTIVE and not pulse.has_worker
    if stalled:
        for section in report.sections:
            if section.status in ("researching", "writing", "checking"):
                section.status = "waiting"
    with st.container(key="live"):
        _controls(service, report, stalled)
        with st.container(key="notices"):
            _notices(service, report, stalled)
        doing, written = st.tabs([t("progress"), t("so_far")], key=f"progress-{report.report_id}")
        with written:
            if report.progress.completed:
                done = [(s.kind, s.section_id) for s in pulse.spans if s.state == "done"]
                st.html(_article(service, report.report_id, done))
            else:
                show("note", t("so_far.none"))
        with doing:
            activity = service.activity(report.report_id)
            seconds = REFRESH_SECONDS if report.status in ACTIVE else STOPPED_REFRESH_SECONDS
            # The first pulse is the page's own, or a busy report would never be drawn to its end.
            pulses = chain([pulse], map(service.pulse, repeat(report.report_id)))
            fragment(_watch, run_every=seconds)(report, activity, pulse.state, pulses)
            timeline.sections(report, activity)


@st.cache_resource(max_entries=4, show_spinner=False)
def _article(_service: ReportService, report_id: str, steps_done: list[tuple[str, int]]) -> str:
    """Return the text so far. It changes only when a step ends, so the cache goes by those."""
    return _service.article(report_id)


def _watch(report: ReportView, activity: Activity, drawn: str, pulses: Iterator[Pulse]) -> None:
    """Move the clock and the timeline on, or draw the whole page if the report has changed."""
    try:
        pulse = next(pulses)
    except UnknownReportError:
        st.rerun()
    if pulse.state != drawn:
        st.rerun()
    timeline.overview(report, replace(activity, spans=pulse.spans))


def _controls(service: ReportService, report: ReportView, stalled: bool) -> None:
    """Draw the status and the buttons. A `stalled` report has work but no worker."""
    active = report.status in ACTIVE
    with st.container(horizontal=True, vertical_alignment="center"):
        show("status", report, stalled, t("background" if active else "stopped"))
        if active:
            clicked = st.button(t("cancel"), "cancel", icon=":material/stop_circle:")
            action = service.cancel_report
        else:
            stuck = report.cause and report.cause.id in NEEDS_EDITING
            kind: ButtonKind = "primary" if stuck else "secondary"
            _offer_brief(service, report)
            _start_again(report, kind)
            label = t("retry" if report.status == Status.FAILED else "resume")
            kind = "secondary" if stuck else "primary"
            clicked = st.button(label, "retry", type=kind, icon=":material/play_arrow:")
            action = service.generate_report if report.sections else service.retry_plan
    if clicked:
        with attempt():
            action(report.report_id)
        st.rerun()


def _notices(service: ReportService, report: ReportView, stalled: bool) -> None:
    if report.error and report.cause:
        words = report.error
        if report.cause.id in OTHER_SERVICE_MAY_HELP and not report.rewritten_from:
            words += "\n" + t("again.other_service")
        show("notice", "failed", t("failed"), words)
    if stalled and not service.settings.autostart_worker:
        show("notice", "waiting", t("worker.down"), t("worker.how"), ["deep-research worker"])
    if report.warnings:
        counts_down = any(message.id == "step_waiting" for message in report.messages)
        fragment(_warnings, run_every=REFRESH_SECONDS if counts_down else None)(report)


def _warnings(report: ReportView) -> None:
    show("warnings", translated(report).warnings, True)


def _offer_brief(service: ReportService, report: ReportView) -> None:
    """If a report on documents lacks a key, lead to its form with the offline brief turned on."""
    if not report.cause or report.cause.id != "provider_key_missing" or report.rewritten_from:
        return
    asked = service.as_asked(report.report_id)
    if not asked.chosen.searches_files or check_draft_form.draft_of(asked):
        return
    if st.button(t("again.offline"), "offline", help=t("again.offline_help")):
        autosave.put(report.report_id, "offline", True)
        go(again=report.report_id)
        st.rerun()


def _start_again(report: ReportView, kind: ButtonKind) -> None:
    """Draw the button that leads back to where the report was asked for."""
    if report.rewritten_from:
        label, place = t("rewrite.original"), {"report": report.rewritten_from}
    else:
        label, place = t("again"), {"again": report.report_id}
    if st.button(label, "again", type=kind, icon=":material/edit:"):
        go(**place)
        st.rerun()
