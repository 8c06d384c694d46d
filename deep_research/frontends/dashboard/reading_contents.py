"""Lays a completed report out once, and keeps it for every click until the report changes."""

from dataclasses import dataclass

import streamlit as st

from deep_research.service import ReportService
from deep_research.service.activity import Activity
from deep_research.service.report_page import OpenChange, ReportPage
from deep_research.service.views import Answer, Changes, ClaimView

REPORTS_KEPT = 4


@dataclass(frozen=True)
class Contents:
    """Browser tabs share these, so nothing may change them."""

    page: ReportPage
    change: OpenChange | None
    claims: list[ClaimView]
    answers: list[Answer]
    changes: Changes
    activity: Activity


@st.cache_resource(max_entries=REPORTS_KEPT, show_spinner=False)
def contents_of(
    _service: ReportService, report_id: str, version: int, state: str, language: str
) -> Contents:
    """Return what the reading page shows. `state`, from the report's pulse, is only for the cache."""
    return Contents(
        page=_service.page(report_id, version),
        change=_service.open_change(report_id),
        claims=_service.get_claims(report_id, language=language),
        answers=_service.list_answers(report_id),
        changes=_service.get_changes(report_id),
        activity=_service.activity(report_id),
    )
