"""The form that has someone else's draft checked."""

import streamlit as st

from deep_research.core.records import Report
from deep_research.core.requests import CheckDraftRequest
from deep_research.errors import InputError
from deep_research.frontends.dashboard.form_fields import OFFLINE, Form, given
from deep_research.frontends.dashboard.safe_html import show
from deep_research.frontends.dashboard.session import t
from deep_research.messages import Message
from deep_research.service import ReportService
from deep_research.service.drafts import WORD_SUFFIXES

SUFFIXES = (*WORD_SUFFIXES, ".md", ".markdown", ".txt")


def draft_of(report: Report) -> str:
    """Return the draft that the report checked, or an empty string if it is not a check."""
    first = report.runs[0].request if report.runs else None
    return first.text if isinstance(first, CheckDraftRequest) else ""


def render(service: ReportService, earlier: Report | None) -> None:
    form = Form(service, "check", earlier)
    show("heading", t("check"), t("check.lead"))
    if earlier:
        form.initial["draft"] = draft_of(earlier)
    notices = st.container(key="notices")
    text = form.area("draft", placeholder=t("draft.hint"), height=220).strip("\n")
    file = form.one_file(t("draft.file"), SUFFIXES)
    documents = form.documents(t("draft.documents"))
    offline = form.toggle("offline", t("draft.offline"))
    with form.more():
        sources = form.area("must_read", height=68).split()
        models = form.model("writer")
        paths = form.paths()
    # A check has no outline, and so needs no key for one.
    options = {name.replace("writer", "planner"): value for name, value in models.items()} | models
    with notices:
        form.no_key(OFFLINE if offline else options, t("no_key.check"))

    def start() -> None:
        drafts, uploads = file.uploads(), documents.uploads()
        if not (drafts or text.strip()):
            raise InputError(Message("dashboard.draft.missing"))
        if offline and not (uploads or paths):
            raise InputError(Message("dashboard.draft.documents_missing"))
        chosen = (OFFLINE if offline else options) | {"search_api_config": given({"paths": paths})}
        service.check_draft(
            text if text.strip() else None,
            sources=sources,
            options=chosen,
            upload=drafts[0] if drafts else None,
            documents=uploads,
            report_id=form.report_id,
        )

    form.send(t("check.send"), start)
