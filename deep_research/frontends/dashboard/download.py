"""Saves a report in a format, with the choices that suit it."""

from functools import partial

import streamlit as st

from deep_research.core.locales import path_text
from deep_research.export.files import read_file
from deep_research.export.options import STYLES
from deep_research.frontends.dashboard import slides_form
from deep_research.frontends.dashboard.fragments import fragment
from deep_research.frontends.dashboard.session import t
from deep_research.frontends.dashboard.translation import FORMATS
from deep_research.frontends.dashboard.uploads import UploadField
from deep_research.service import ReportService


@fragment
def render(service: ReportService, report_id: str, talk_id: str | None) -> None:
    """`talk_id` is for the report that Make slides would write. It is None if no model can."""
    asked = service.as_asked(report_id)
    is_talk = slides_form.is_for_slides(asked)
    kind = st.pills(
        t("format"),
        list(FORMATS),
        default="pptx" if is_talk else None,
        format_func=FORMATS.__getitem__,
        key=f"format-{report_id}",
    )
    if kind is None:
        return
    report = service.get_report(report_id)
    if kind == "pptx" and talk_id and not is_talk:
        slides_form.render(service, asked, talk_id)
    style = None
    clean = False
    template = None
    if kind != "json":
        clean = st.checkbox(t("read.clean"), key="clean", persist_state="session")
        styles = {"": t("reference.usual_style"), **STYLES}
        style = st.selectbox(
            t("reference.style"),
            list(styles),
            format_func=styles.__getitem__,
            key="reference-style",
            filter_mode=None,
            persist_state="session",
        )
    if kind == "docx":
        attached = UploadField(report_id, "template")
        attached.draw(t("read.template"), [".docx", ".dotx"], only_one=True)
        template = next((data for _, data in attached.uploads()), None)
    if kind == "pptx":
        # A talk takes the deck that was attached to its original.
        attached = UploadField((report.rewritten_from if is_talk else None) or report_id, "deck")
        attached.draw(t("slides.template"), [".pptx", ".potx"], only_one=True)
        template = next((data for _, data in attached.uploads()), None)
    has_layout = kind in ("md", "html", "docx", "pdf")
    layout = _layout() if has_layout else None
    names = _names() if has_layout or kind == "pptx" else ()
    export = partial(service.export_report, report_id, kind, style, clean, template, layout, *names)
    # The export is tried first, because one that fails during the download can't say why.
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


def _layout() -> str | None:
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
    return layout or None


def _names() -> tuple[str, ...]:
    """Ask for the reader, author and organization, in that order."""
    with st.expander(t("read.names")):
        to = st.text_input(t("read.to"), key="export-to")
        author = st.text_input(t("read.author"), key="export-author", persist_state="session")
        unit = st.text_input(t("read.organization"), key="export-unit", persist_state="session")
    return to, author, unit
