"""Shows how a report is or was made: counts, a timeline, and each section's queries and sources."""

import math
from itertools import chain, count

import streamlit as st

from deep_research.frontends.dashboard.safe_html import show
from deep_research.frontends.dashboard.session import t
from deep_research.service.activity import Activity
from deep_research.service.views import ReportView

MOST_TICKS = 6


def render(report: ReportView, activity: Activity) -> None:
    sources = {source.url for found in activity.findings.values() for source in found.sources}
    show("figures", report, activity, len(sources))
    with st.container():
        if activity.spans:
            _timeline(report, activity)
    with st.container(gap="xsmall"):
        for number, section in enumerate(report.sections, 1):
            found = activity.findings.get(section.id)
            with st.container(border=True, gap="xxsmall"):
                show("section", number, section, found)
                # As an element of its own, the list stays open when the section's state changes.
                if found and found.sources:
                    show("sources", found.sources)


def _timeline(report: ReportView, activity: Activity) -> None:
    """Draw the timeline in plain HTML, which unlike a chart library redraws without a blink."""
    spans = activity.spans
    rows = []
    if planning := [span for span in spans if span.kind == "plan"]:
        rows.append((t("step.plan"), planning))
    for number, section in enumerate(report.sections, 1):
        own = [span for span in spans if span.section_id == section.id]
        rows.append((f"{number}. {section.title}", own))
    if assembling := [span for span in spans if span.kind == "assemble"]:
        rows.append((t("step.assemble"), assembling))
    intervals = chain((1, 2, 5, 10, 15, 30, 60, 120, 300), (600 * 3**n for n in count()))
    interval = next(size for size in intervals if size * MOST_TICKS >= activity.seconds)
    length = interval * max(1, math.ceil(activity.seconds / interval))
    kinds = list(dict.fromkeys(span.kind for span in spans))
    show("timeline", rows, kinds, range(0, length + 1, interval), length)
