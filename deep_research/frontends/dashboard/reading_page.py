"""The page on which a completed report is read, with its toolbar and tabs."""

from functools import partial

import streamlit as st

from deep_research.frontends.dashboard import (
    change_status,
    download,
    questions,
    reference_form,
    rewrite_form,
    section_editing,
    slides_form,
    timeline,
    versions,
)
from deep_research.frontends.dashboard.reading_contents import contents_of
from deep_research.frontends.dashboard.reading_context import (
    ReadingContext,
    refuse_late_click,
    version_seen,
)
from deep_research.frontends.dashboard.safe_html import HERE, show
from deep_research.frontends.dashboard.session import (
    button,
    go,
    language,
    message_text,
    t,
    translated,
)
from deep_research.service import ReportService, new_report_id
from deep_research.service.activity import Pulse
from deep_research.service.views import ClaimView, ReportView


def render(service: ReportService, report: ReportView, pulse: Pulse) -> None:
    report_id = report.report_id
    seen = version_seen(report)
    contents = contents_of(service, report_id, report.version, pulse.state, language())
    page, claims = contents.page, contents.claims
    context = ReadingContext(service, report, page, contents.change, seen)
    answers = [translated(answer) for answer in contents.answers]

    st.html(HERE / "reading.css")
    show("heading", report.title)
    _toolbar(context, claims)
    with st.container(key="dock"):
        change_status.status(context, answers)
    with st.container(key="notices"):
        if warnings := [message_text(m) for m in report.messages if m not in page.left_out]:
            show("warnings", warnings, False)
        change_status.offers(context)
    tabs = [
        t("report"),
        t("read.questions"),
        t("checks"),
        t("read.gaps", count=len(report.gaps) + len(report.suggested_sections)),
        t("read.sources_skipped") if page.left_out else t("sources"),
        t("read.versions"),
        t("log"),
    ]
    text, asked, checks, gaps, sources, history, making = st.tabs(tabs, key=f"reading-{report_id}")
    with text, st.container(key="article", gap=None):
        with st.container(key="contents"):
            st.html(page.pieces.contents)
        section_editing.sections(context)
        st.html(page.pieces.references)
    with asked:
        questions.render(context, answers)
    with checks:
        _claims(context, claims)
    with gaps:
        _gaps(context)
    with sources:
        change_status.refresh(context, contents.changes.last_refresh)
        reference_form.render(context)
        show("reading.sources", page, [message_text(message) for message in page.left_out])
    with history:
        versions.render(context, contents.changes)
    with making:
        timeline.overview(report, contents.activity)
        timeline.sections(report, contents.activity)
    refuse_late_click()


def _toolbar(context: ReadingContext, claims: list[ClaimView]) -> None:
    doubts = any(claim.reason or claim.conflict for claim in claims)
    with st.container(key="toolbar", horizontal=True, vertical_alignment="center", gap="xsmall"):
        show("verdicts", context.report.citations)
        with st.container(key="tools", width="content"):
            show("reading.tools", context.report.sections, doubts)
        asked = context.service.as_asked(context.id)
        if asked.is_quick_answer:
            button(t("grow"), "grow", partial(go, again=context.id), icon=":material/unfold_more:")
        if not context.page.offline:
            with st.popover(t("rewrite"), icon=":material/edit_note:"):
                rewrite_form.render(context.service, context.report, new_report_id())
        label = t("slides.download" if slides_form.is_for_slides(asked) else "download")
        with st.popover(label, type="primary", icon=":material/download:"):
            talk_id = None if context.page.offline else new_report_id()
            download.render(context.service, context.id, talk_id)
    with st.container(key="reading-script"):
        script = (HERE / "reading.js").read_text("utf-8")
        st.html(f"<script>/* {context.id} */ {script}</script>", unsafe_allow_javascript=True)


def _claims(context: ReadingContext, claims: list[ClaimView]) -> None:
    """List the sentences that are anything but plainly supported, the most doubtful first."""
    groups = [
        ("unsupported", "waiting", [c for c in claims if c.verdict == "unsupported"]),
        ("unchecked", "pending", [c for c in claims if c.verdict == "unchecked"]),
        ("disputed", "waiting", [c for c in claims if c.conflict]),
        ("calculated", "completed", [c for c in claims if c.calculated]),
        ("analysis", "draft", [c for c in claims if c.verdict == "analysis"]),
    ]
    if groups := [group for group in groups if group[2]]:
        show("claims", groups, {0: context.report.title, **context.titles})
    else:
        show("note", t("checks.none"))


def _gaps(context: ReadingContext) -> None:
    report = context.report
    show("note", t("read.gaps_lead") if report.gaps else t("read.gaps_none"))
    for number, gap in enumerate(report.gaps):
        if _offer(context, f"gap-{number}", gap.question, context.titles[gap.section_id]):
            with context.changing():
                context.service.research_gap(context.id, gap.section_id, gap.question)
    for number, title in enumerate(report.suggested_sections):
        if _offer(context, f"suggested-{number}", title, t("read.suggested")):
            with context.changing():
                context.service.add_section(context.id, title)


def _offer(context: ReadingContext, key: str, words: str, detail: str) -> bool:
    with st.container(
        key=f"offer-{key}", horizontal=True, vertical_alignment="center", border=True, wrap=False
    ):
        show("reading.offer", words, detail)
        return context.button(t("read.research"), key, icon=":material/search:")
