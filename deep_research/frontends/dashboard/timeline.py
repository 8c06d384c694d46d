"""Shows how a report is or was made: counts, a timeline, and each section's queries and sources."""

import math
from collections.abc import Sequence
from itertools import chain, count

import streamlit as st

from deep_research.core.records import Status
from deep_research.frontends.dashboard.safe_html import show
from deep_research.frontends.dashboard.session import t
from deep_research.service.activity import Activity, StepSpan
from deep_research.service.views import ReportView

MOST_TICKS = 6


def overview(report: ReportView, activity: Activity) -> None:
    """Draw the counts, the storyline and the timeline."""
    if not _has_own_outline(report, activity):
        report = report.model_copy(update={"sections": []})
    sources = {source.url for found in activity.findings.values() for source in found.sources}
    show("figures", report, activity, len(sources))
    with st.container():
        if activity.storyline:
            show("storyline", activity.storyline, not report.version)
    with st.container():
        if activity.spans:
            _timeline(report, activity)


def sections(report: ReportView, activity: Activity) -> None:
    """Draw each section's state, queries and sources."""
    if not _has_own_outline(report, activity):
        return
    with st.container(gap="xsmall"):
        for number, section in enumerate(report.sections, 1):
            found = activity.findings.get(section.id)
            with st.container(border=True, gap="xxsmall"):
                show("section", number, section, found)
                # As an element of its own, the list stays open when the section's state changes.
                if found and found.sources:
                    show("sources", found.sources)


def _has_own_outline(report: ReportView, activity: Activity) -> bool:
    """Tell whether the sections are the ones to be written, and not those a planner will replace."""
    if report.rewritten_from:
        return any(span.kind == "plan" and span.state == "done" for span in activity.spans)
    return report.status != Status.PLANNING


def _rows_of(spans: Sequence[StepSpan], *kinds: str) -> list[tuple[str, list[StepSpan]]]:
    """Return a row for each of these kinds of step that has run."""
    rows = [(t(f"step.{kind}"), [span for span in spans if span.kind == kind]) for kind in kinds]
    return [(label, own) for label, own in rows if own]


def _timeline(report: ReportView, activity: Activity) -> None:
    """Draw the timeline in plain HTML, which unlike a chart library redraws without a blink."""
    spans = activity.spans
    rows = _rows_of(spans, "plan", "storyline")
    for number, section in enumerate(report.sections, 1):
        own = [span for span in spans if span.section_id == section.id]
        rows.append((f"{number}. {section.title}", own))
    rows += _rows_of(spans, "editor", "assemble")
    intervals = chain((1, 2, 5, 10, 15, 30, 60, 120, 300), (600 * 3**n for n in count()))
    interval = next(size for size in intervals if size * MOST_TICKS >= activity.seconds)
    length = interval * max(1, math.ceil(activity.seconds / interval))
    kinds = list(dict.fromkeys(span.kind for span in spans))
    show("timeline", rows, kinds, range(0, length + 1, interval), length)
