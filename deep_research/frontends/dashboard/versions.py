"""The tab that compares a report's versions, and restores one."""

import streamlit as st

from deep_research.frontends.dashboard.reading_context import ReadingContext
from deep_research.frontends.dashboard.safe_html import show
from deep_research.frontends.dashboard.session import t
from deep_research.service.views import Changes, VersionView


def render(context: ReadingContext, changes: Changes) -> None:
    version = context.report.version
    names = {made.version: _name(made) for made in changes.versions}
    show("note", t("read.latest", version=names[version]))
    if version == 1:
        return
    since = st.selectbox(
        t("read.compare"),
        range(version - 1, 0, -1),
        format_func=names.__getitem__,
        key=f"since-{context.id}-{version}",
        filter_mode=None,
        width=420,
    )
    if context.button(t("read.restore", version=since), f"restore-{since}", icon=":material/undo:"):
        with context.changing():
            context.service.restore_version(context.id, since)
    if since != changes.since:
        changes = context.service.get_changes(context.id, since)
    show("reading.changes", changes)


def _name(made: VersionView) -> str:
    at = made.at.astimezone().strftime("%Y-%m-%d %H:%M")
    return t("read.version", number=made.version, action=t(f"made.{made.action}"), at=at)
