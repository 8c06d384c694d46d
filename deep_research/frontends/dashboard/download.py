"""Saves a report in a format, with the choices that suit it."""

from functools import partial

import streamlit as st

from deep_research.core.locales import path_text
from deep_research.export.files import read_file
from deep_research.export.options import STYLES
from deep_research.frontends.dashboard.fragments import fragment
from deep_research.frontends.dashboard.session import t
from deep_research.frontends.dashboard.translation import FORMATS
from deep_research.frontends.dashboard.uploads import UploadField
from deep_research.service import ReportService


@fragment
def render(service: ReportService, report_id: str) -> None:
    kind = st.pills(
        t("format"), list(FORMATS), format_func=FORMATS.__getitem__, key=f"format-{report_id}"
    )
    if kind is None:
        return
    style = None
    clean = False
    template = None
    if kind != "json":
        clean = st.checkbox(t("read.clean"), key="clean", persist_state="session")
        names = {"": t("reference.usual_style"), **STYLES}
        style = st.selectbox(
            t("reference.style"),
            list(names),
            format_func=names.__getitem__,
            key="reference-style",
            filter_mode=None,
            persist_state="session",
        )
    if kind == "docx":
        attached = UploadField(report_id, "template")
        attached.draw(t("read.template"), [".docx", ".dotx"], only_one=True)
        template = next((data for _, data in attached.uploads()), None)
    layout, names = _layout_and_names() if kind in ("md", "html", "docx", "pdf") else (None, ())
    export = partial(service.export_report, report_id, kind, style, clean, template, layout, *names)
    # The export is tried first, because one that fails during the download can't say why.
    report = service.get_report(report_id)
    choices = (kind, style, clean, hash(template), layout, names)
    wanted = (report_id, choices, report.version, report.warnings)
    if st.session_state.get("tried") != wanted:
        with st.spinner(t("making")):
            st.session_state.update(file_name=path_text(export().name), tried=wanted)
    st.download_button(
        t("save", format=FORMATS[kind]),
        # It is exported again at the click, since another tab may have changed the report.
        lambda: read_file(export()),
        st.session_state["file_name"],
        on_click="ignore",
        type="primary",
        width="stretch",
    )


def _layout_and_names() -> tuple[str | None, tuple[str, ...]]:
    """Ask for the layout, and for the reader, author and organization, in that order."""
    layouts = {
        "": t("read.layout_auto"),
        "memo": t("read.layout_memo"),
        "report": t("read.layout_report"),
    }
    layout = st.radio(
        t("read.layout"),
        list(layouts),
        format_func=layouts.__getitem__,
        horizontal=True,
        key="layout",
    )
    with st.expander(t("read.names")):
        to = st.text_input(t("read.to"), key="export-to")
        author = st.text_input(t("read.author"), key="export-author", persist_state="session")
        unit = st.text_input(t("read.organization"), key="export-unit", persist_state="session")
    return layout or None, (to, author, unit)
