"""One browser tab's place, language and last problem. The first two live in the URL."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar

import streamlit as st

from deep_research.errors import DeepResearchError, UnknownReportError
from deep_research.frontends.dashboard.strings import LANGUAGES, on_screen, translate
from deep_research.messages import Message, Value, wording_for
from deep_research.service import ReportService
from deep_research.service.views import ViewWithMessages

View = TypeVar("View", bound=ViewWithMessages)


@dataclass
class Tab:
    """Unlike the session's state, it can be changed with no new run breaking in halfway."""

    is_new: bool = True
    """In its first run: after a reload, or at the first click after a restart."""
    must_redraw: bool = False
    unanswered: bool = False
    """A change was asked for, and has not been taken up."""
    kept: dict[str, Any] = field(default_factory=dict)
    """By widget, what this tab last read or wrote of its unsent value."""
    seen: dict[str, Any] = field(default_factory=dict)
    savers: dict[str, Callable[[Any], None]] = field(default_factory=dict)


def tab() -> Tab:
    found: Tab = st.session_state.setdefault("tab", Tab())
    return found


def button(label: str, key: str, action: Callable[[], None], **options: Any) -> None:
    """Acts before the page is drawn. A session's first run has no callbacks, so there, after."""
    if st.button(label, key, on_click=action, **options) and tab().is_new:
        action()
        tab().must_redraw = True


def on_screen_as(name: str, now: Any) -> Any:
    """Has the browser hold `now`. In a restarted dashboard's first run, gives what it held."""
    key, text = f"shown-{name}", json.dumps(now)
    if key in st.session_state:
        st.session_state[key] = text
    return json.loads(st.text_area(t("name"), text, key=key))


@st.cache_resource(show_spinner=False, on_release=ReportService.close)
def open_service() -> ReportService:
    return ReportService(any_path=False)


def language() -> str:
    if (chosen := st.query_params.get("lang")) in LANGUAGES:
        return str(chosen)
    preferred = st.context.locale or ""
    with suppress(DeepResearchError):  # The page reports it, and needs a language for that.
        preferred = open_service().settings.ui_language or preferred
    return wording_for(preferred)


def t(key: str, **values: Value) -> str:
    """The words for a key. Streamlit reads a label as Markdown: give it no one else's text."""
    return translate(language(), key, **values)


def go(**place: str) -> None:
    """Replaces the address, such as with `report=ID`. With no place, it opens the first form."""
    kept = {"lang": st.query_params["lang"]} if "lang" in st.query_params else {}
    st.query_params.from_dict(place | kept)


def explain(error: DeepResearchError) -> str:
    if isinstance(error, UnknownReportError):
        return t("unknown_report")
    return told(error.message)


def told(message: Message) -> str:
    return on_screen(message).worded(language())


def worded(view: View) -> View:
    """With its warnings and error in the interface's language and terms."""
    warnings = [told(warning) for warning in view.messages]
    error = view.cause and told(view.cause)
    return view.model_copy(update={"warnings": warnings, "error": error})


@contextmanager
def attempt() -> Iterator[None]:
    """Keeps an action's error for the frame to show above the view."""
    try:
        yield
    except DeepResearchError as error:
        st.session_state["problem"] = explain(error)


def take_problem() -> str | None:
    problem: str | None = st.session_state.pop("problem", None)
    return problem


def has_problem() -> bool:
    return "problem" in st.session_state
