"""The form in the Sources tab that corrects a reference."""

from typing import Any

import streamlit as st

from deep_research.core.bibliography import WORK_KINDS
from deep_research.frontends.dashboard.reading_context import ReadingContext
from deep_research.frontends.dashboard.session import t


def render(context: ReadingContext) -> None:
    sources = {source.reference: source for source in context.page.cited}
    if not sources:
        return
    with st.expander(t("reference.correct")):
        # It is chosen by its key, since a change in another tab may renumber the references.
        chosen = st.selectbox(
            t("reference.which"),
            list(sources),
            index=None,
            format_func=lambda key: f"[{sources[key].number}] {sources[key].name}",
            placeholder=t("reference.choose"),
            key=f"reference-{context.id}",
        )
        if chosen in sources:
            _form(context, sources[chosen].number)


def _form(context: ReadingContext, citation: int) -> None:
    known = context.service.get_reference(context.id, citation, context.report.version)
    kinds = {kind: t(f"work_kind.{kind}") for kind in WORK_KINDS}
    key = f"{context.id}-{context.report.version}-{citation}"
    typed: dict[str, Any] = {
        "title": st.text_input(t("reference.title"), known["title"], key=f"work-title-{key}"),
        "authors": st.text_area(
            t("reference.authors"), "\n".join(known["authors"]), key=f"work-authors-{key}"
        ).splitlines(),
        "date": st.text_input(t("reference.date"), known["date"], key=f"work-date-{key}"),
        "publisher": st.text_input(
            t("reference.publisher"), known["publisher"], key=f"work-publisher-{key}"
        ),
        "kind": st.selectbox(
            t("reference.kind"),
            WORK_KINDS,
            WORK_KINDS.index(known["kind"]),
            format_func=kinds.__getitem__,
            key=f"work-kind-{key}",
            filter_mode=None,
        ),
    }
    if context.button(t("reference.save"), "save-reference", type="primary"):
        changed = {name: value for name, value in typed.items() if value != known.get(name)}
        with context.changing():
            context.service.edit_reference(context.id, citation, **changed)
