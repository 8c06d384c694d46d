"""Has a talk written from a report, to be downloaded as a short deck."""

import streamlit as st

from deep_research.core.depth import units_per_word
from deep_research.core.records import Report
from deep_research.frontends.dashboard.safe_html import show
from deep_research.frontends.dashboard.session import go, t
from deep_research.messages import Message
from deep_research.service import ReportService

_INSTRUCTIONS = Message("rewrite_as_slides")
_WORDS = 500


def is_for_slides(report: Report) -> bool:
    """Tell whether this is a talk that `render` asked for."""
    return report.instructions == _INSTRUCTIONS.worded(report.language)


def render(service: ReportService, report: Report, new_id: str) -> None:
    """The talk has its id before the click, so that a second click finds it and adds none."""
    show("note", t("slides.note"))
    if st.button(t("slides.make"), "make-slides", icon=":material/co_present:", width="stretch"):
        language = report.language
        words = round(_WORDS * units_per_word(language))
        instructions = _INSTRUCTIONS.worded(language)
        service.rewrite_report(report.id, instructions, language, words, new_id=new_id)
        go(report=new_id)
        st.rerun()
