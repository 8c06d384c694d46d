"""The form for asking about a report, and the list of answers."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from deep_research.frontends.dashboard import autosave
from deep_research.frontends.dashboard.fragments import fragment
from deep_research.frontends.dashboard.reading_context import ReadingContext
from deep_research.frontends.dashboard.safe_html import show
from deep_research.frontends.dashboard.session import attempt, t
from deep_research.service.views import Answer


def render(context: ReadingContext, answers: list[Answer]) -> None:
    _form(context)
    for answer in reversed(answers):
        with st.container(key=f"answer-{answer.number}", border=True, gap="xsmall"):
            show("reading.question", answer)
            if answer.status == "completed" and answer.number in context.page.answers:
                st.html(context.page.answers[answer.number])
            show("reading.answered", answer)
            with st.container(horizontal=True, vertical_alignment="center"):
                _actions(context, answer)


@fragment
def _form(context: ReadingContext) -> None:
    question = autosave.text_area(
        context.id, "question", t("read.question"), placeholder=t("read.question_lead"), height=80
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        asked = st.button(t("read.send"), "ask", type="primary")
        search = False
        if not context.page.offline:
            box = partial(st.checkbox, t("revise.search"))
            search = autosave.field(context.id, "question-search", False, box)
    if asked:
        with attempt():
            context.service.ask_report(context.id, question, search, wait_seconds=0)
            autosave.forget(
                context.id, "question"
            )  # The list of answers has it now, even if it fails.
        st.rerun()


def _actions(context: ReadingContext, answer: Answer) -> None:
    service, number = context.service, answer.number
    ask = partial(service.ask_report, context.id, answer.question, wait_seconds=0)
    actions: dict[str, Callable[[], object]] = {}
    if answer.status == "running":
        actions[t("cancel")] = partial(service.cancel_question, context.id, number)
    elif answer.status != "completed":
        actions[t("read.again")] = partial(ask, answer.search)
    else:
        if section_id := context.page.added_answers.get(number):
            show("note", t("read.answer_kept", title=context.titles[section_id]))
        elif context.button(t("read.keep_answer"), f"keep-{number}", icon=":material/add:"):
            with context.changing():
                service.add_answer(context.id, number)
        if not (answer.search or context.page.offline):
            actions[t("read.ask_searching")] = partial(ask, True)
    for label, action in actions.items():
        if st.button(label, f"{answer.status}-{number}"):
            with attempt():
                action()
            st.rerun()
