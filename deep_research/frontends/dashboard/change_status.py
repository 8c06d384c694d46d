"""Shows a change to a report while it runs and after it ends, with Retry and Undo."""

import streamlit as st

from deep_research.core.records import ACTIVE
from deep_research.evidence.reading import SUFFIXES
from deep_research.frontends.dashboard import autosave
from deep_research.frontends.dashboard.fragments import REFRESH_SECONDS, fragment
from deep_research.frontends.dashboard.reading_context import ASKED, ReadingContext
from deep_research.frontends.dashboard.safe_html import show
from deep_research.frontends.dashboard.session import attempt, go, message_text, t
from deep_research.frontends.dashboard.uploads import UploadField
from deep_research.service import ReportService
from deep_research.service.report_page import OpenChange
from deep_research.service.views import Answer, RefreshView, ReportView

ADDRESSES = "more-addresses"
HIDDEN = "hidden"
"""The stopped run whose notice the user has dismissed is saved under this name."""


def status(context: ReadingContext, answers: list[Answer]) -> None:
    """Show the change under way, or what came of it. The page polls only while it waits."""
    waiting = [answer.number for answer in answers if answer.status == "running"]
    if context.busy or waiting:
        fragment(_watch, run_every=REFRESH_SECONDS)(context, waiting)
    if context.busy:
        st.session_state[f"changed-{context.id}"] = context.report.version
    elif context.report.unfinished_change and context.change:
        if autosave.get(context.id, HIDDEN) != context.change.run:
            _stopped(context, context.change)
    elif (before := st.session_state.get(f"changed-{context.id}")) is not None:
        _ended(context, before)


def offers(context: ReadingContext) -> None:
    """Draw the buttons that take in an edited file, and that bring back a hidden notice."""
    edited = any(message.id == "file_edited" for message in context.report.messages)
    if edited and context.button(t("read.import"), "import"):
        with context.changing():
            context.service.import_edits(context.id)
    is_hidden = context.change and autosave.get(context.id, HIDDEN) == context.change.run
    if is_hidden and context.button(t("read.unhide"), "unhide", type="tertiary"):
        autosave.forget(context.id, HIDDEN)
        st.rerun()


def _watch(context: ReadingContext, waiting: list[int]) -> None:
    service = context.service
    pulse = service.pulse(context.id)
    report, answered = _progress(service, context.id, waiting, pulse.state)
    busy = report.status in ACTIVE
    if answered or report.version != context.report.version or busy != context.busy:
        st.rerun()
    if not (context.busy and context.change):
        return
    with st.container(key="live", horizontal=True, vertical_alignment="center"):
        waits = [message_text(m) for m in report.messages if m.id == "step_waiting"]
        sections = [section for section in report.sections if section.status != "completed"]
        kind = context.change.kind
        show("reading.working", kind, report.stage, sections, waits, pulse.has_worker)
        if st.button(t("cancel"), "cancel"):
            with attempt():
                service.cancel_change(context.id)
            st.rerun()


@st.cache_resource(max_entries=4, show_spinner=False)
def _progress(
    _service: ReportService, report_id: str, waiting: list[int], state: str
) -> tuple[ReportView, bool]:
    """Return the report, and whether a waiting question has ended. The cache goes by `state`."""
    answered = any(_service.get_answer(report_id, n).status != "running" for n in waiting)
    return _service.get_report(report_id), answered


def _stopped(context: ReadingContext, change: OpenChange) -> None:
    asked = autosave.get(context.id, ASKED, {})
    if asked.get("run") != change.run:
        asked = {}
    fields = asked.get("fields", [])
    place = asked.get("place", {})
    if place.get("tool") and place["tool"] == st.query_params.get("tool"):
        return  # Its words are open for editing.
    with st.container(horizontal=True, vertical_alignment="center"):
        show("reading.stopped", context.report.error, change.failed_in)
        if context.button(t("read.again"), "retry", type="primary"):
            with context.changing(*fields, place=place):
                context.service.retry_change(context.id)
        if fields and autosave.get(context.id, fields[0]) and st.button(t("read.reword"), "reword"):
            go(**place)
            st.rerun()
        if _hide():
            autosave.put(context.id, HIDDEN, change.run)
            st.session_state.pop(f"changed-{context.id}", None)
            st.rerun()


def _ended(context: ReadingContext, before: int) -> None:
    version = context.report.version
    with st.container(horizontal=True, vertical_alignment="center"):
        is_incomplete = any(m.id == "source_unreachable" for m in context.report.messages)
        show("reading.ended", version if version > before else None, is_incomplete)
        if version > before and context.button(t("read.undo"), "undo", icon=":material/undo:"):
            with context.changing():
                context.service.restore_version(context.id, version - 1)
        if _hide():
            del st.session_state[f"changed-{context.id}"]
            st.rerun()


def _hide() -> bool:
    return st.button(t("read.dismiss"), "icon-hide", icon=":material/close:")


def refresh(context: ReadingContext, last: RefreshView | None) -> None:
    files = UploadField(context.id, "more-documents")
    with st.expander(t("read.add_sources")):
        files.draw(t("read.add_documents"), sorted(SUFFIXES))
        addresses = ""
        if not context.page.offline:
            addresses = autosave.text_area(context.id, ADDRESSES, t("read.add_addresses"))
    with st.container(horizontal=True, vertical_alignment="center"):
        show("reading.refreshing", last)
        if context.button(t("read.refresh"), "refresh", icon=":material/refresh:"):
            with context.changing():
                context.service.refresh_report(context.id, None, addresses.split(), files.uploads())
                # The report has them now, even if the refresh stops.
                files.clear()
                autosave.forget(context.id, ADDRESSES)
