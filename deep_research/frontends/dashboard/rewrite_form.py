"""Starts a new report that rewrites this one: a translation, a page, a talk, or as the user says."""

from typing import Any

import streamlit as st

from deep_research.core.depth import units_per_word
from deep_research.errors import InputError
from deep_research.frontends.dashboard import autosave
from deep_research.frontends.dashboard.fragments import fragment
from deep_research.frontends.dashboard.safe_html import show
from deep_research.frontends.dashboard.session import go, t
from deep_research.frontends.dashboard.translation import REPORT_LANGUAGES
from deep_research.messages import Message
from deep_research.service import ReportService
from deep_research.service.views import ReportView

FORMS = ("translation", "page", "talk", "own")
PRESETS = {
    "page": (Message("rewrite_as_page"), 400),
    "talk": (Message("rewrite_as_talk"), 1300),
}
"""These forms have ready instructions, and a length in words."""


@fragment
def render(service: ReportService, report: ReportView, new_id: str) -> None:
    """The new report has its id before the click, so that a second click finds it and adds none."""
    labels = {form: t(f"rewrite.{form}") for form in FORMS}
    key = f"rewrite-as-{report.report_id}"
    form = st.pills(t("rewrite.lead"), FORMS, format_func=labels.__getitem__, key=key)
    if form is None:
        return
    request = _request(report, form)
    show("note", t("rewrite.note"))
    if st.button(t("rewrite.send"), "rewrite-report", type="primary", width="stretch"):
        if form == "own" and not request["instructions"].strip():
            raise InputError(Message("dashboard.request.missing"))
        service.rewrite_report(report.report_id, **request, new_id=new_id)
        go(report=new_id)
        st.rerun()


def _request(report: ReportView, form: str) -> dict[str, Any]:
    """Draw the field that the form needs, if any, and return the arguments of `rewrite_report`."""
    if form == "own":
        # The words stay saved after the click, for a user who comes back to reword them.
        label, example = t("rewrite.instructions"), t("rewrite.example")
        words = autosave.text_area(report.report_id, "rewrite-report", label, placeholder=example)
        return {"instructions": words}
    if form == "translation":
        others = [code for code in REPORT_LANGUAGES if code != report.language]
        language = st.selectbox(
            t("rewrite.language"),
            others,
            format_func=REPORT_LANGUAGES.__getitem__,
            key=f"rewrite-language-{report.report_id}",
            filter_mode=None,
        )
        return {"language": language}
    instructions, length = PRESETS[form]
    return {
        "instructions": instructions.worded(report.language),
        "language": report.language,
        "words": round(length * units_per_word(report.language)),
    }
