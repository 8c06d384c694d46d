"""Questions about a report, and their answers."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from deep_research.frontends.dashboard import unsent
from deep_research.frontends.dashboard.changes import Desk, fragment
from deep_research.frontends.dashboard.parts import show
from deep_research.frontends.dashboard.session import attempt, t
from deep_research.service.views import Answer


def render(desk: Desk, answers: list[Answer]) -> None:
    _form(desk)
    for answer in reversed(answers):
        with st.container(key=f"answer-{answer.number}", border=True, gap="xsmall"):
            show("reading.question", answer)
            if answer.status == "completed" and answer.number in desk.page.answers:
                st.html(desk.page.answers[answer.number])
            show("reading.answered", answer)
            with st.container(horizontal=True):
                _actions(desk, answer)


@fragment
def _form(desk: Desk) -> None:
    question = unsent.text_area(
        desk.id, "question", t("read.question"), placeholder=t("read.question_lead"), height=80
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        asked = st.button(t("read.send"), "ask", type="primary")
        box = partial(st.checkbox, t("revise.search"))
        search = not desk.page.offline and unsent.field(desk.id, "question-search", False, box)
    if asked:
        with attempt():
            desk.service.ask_report(desk.id, question, search, wait_seconds=0)
            unsent.forget(desk.id, "question")  # It is among the answers now, whatever comes of it.
        st.rerun()


def _actions(desk: Desk, answer: Answer) -> None:
    service, number = desk.service, answer.number
    ask = partial(service.ask_report, desk.id, answer.question, wait_seconds=0)
    actions: dict[str, Callable[[], object]] = {}
    if answer.status == "running":
        actions[t("cancel")] = partial(service.cancel_question, desk.id, number)
    elif answer.status != "completed":
        actions[t("read.again")] = partial(ask, answer.search)
    else:
        if desk.button(t("read.keep_answer"), f"keep-{number}", icon=":material/add:"):
            with desk.changing():
                service.add_answer(desk.id, number)
        if not (answer.search or desk.page.offline):
            actions[t("read.ask_searching")] = partial(ask, True)
    for label, action in actions.items():
        if st.button(label, f"{answer.status}-{number}"):
            with attempt():
                action()
            st.rerun()
