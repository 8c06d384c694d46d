"""Keeps one browser tab's state. Its view and its language are in the URL."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar

import streamlit as st

from deep_research.errors import DeepResearchError, UnknownReportError
from deep_research.frontends.dashboard.translation import LANGUAGES, in_dashboard_terms, translate
from deep_research.messages import Message, Value, wording_for
from deep_research.service import ReportService
from deep_research.service.views import ViewWithMessages

View = TypeVar("View", bound=ViewWithMessages)


@dataclass
class Tab:
    """Holds a tab's state, which unlike Streamlit's can be changed without a rerun breaking in."""

    is_new: bool = True
    """This is the session's first run: after a reload, or at the first click after a restart."""
    must_redraw: bool = False
    click_pending: bool = False
    """A button for a change was clicked, and nothing has acted on the click yet."""
    kept: dict[str, Any] = field(default_factory=dict)
    """For each field, this holds the saved value that the tab last read or wrote."""
    seen: dict[str, Any] = field(default_factory=dict)
    """For each widget, this holds the last value that was dealt with."""
    savers: dict[str, Callable[[Any], None]] = field(default_factory=dict)


def tab() -> Tab:
    found: Tab = st.session_state.setdefault("tab", Tab())
    return found


def button(label: str, key: str, action: Callable[[], None], **options: Any) -> None:
    """Draw a button that calls `action` before the page is drawn again.

    A session's first run has no callbacks, so there the action comes afterwards.
    """
    if st.button(label, key, on_click=action, **options) and tab().is_new:
        action()
        tab().must_redraw = True


def keep_in_browser(name: str, now: Any) -> Any:
    """Store `now` in a hidden field in the browser, and return it.

    In the first run after the dashboard has restarted, return what the browser held instead.
    """
    key = f"shown-{name}"
    text = json.dumps(now)
    if key in st.session_state:
        st.session_state[key] = text
    return json.loads(st.text_area(t("name"), text, key=key))


def shown_in_browser(name: str, now: Any) -> Any:
    """Store `now` in a hidden field in the browser, and return what the browser sent from it.

    The browser sends the field with each click, so this tells what the page showed at the click,
    whatever the dashboard has drawn or forgotten since.
    """
    sent = st.session_state.get(f"shown-{name}")
    held = keep_in_browser(name, now)
    if held != now:  # The dashboard has restarted, and only the next run can set the field.
        tab().must_redraw = True
    return held if sent is None else json.loads(sent)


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
    """Return the words for a key. Streamlit reads labels as Markdown, so pass no one else's text."""
    return translate(language(), key, **values)


def go(**place: str) -> None:
    """Replace the address, such as with `report=ID`. With no place, open the first form."""
    kept = {"lang": st.query_params["lang"]} if "lang" in st.query_params else {}
    st.query_params.from_dict(place | kept)


def error_text(error: DeepResearchError) -> str:
    if isinstance(error, UnknownReportError):
        return t("unknown_report")
    return message_text(error.message)


def message_text(message: Message) -> str:
    return in_dashboard_terms(message).worded(language())


def translated(view: View) -> View:
    """Return a copy whose warnings and error are in the dashboard's language and terms."""
    warnings = [message_text(warning) for warning in view.messages]
    error = view.cause and message_text(view.cause)
    return view.model_copy(update={"warnings": warnings, "error": error})


@contextmanager
def attempt() -> Iterator[None]:
    """Catch an action's error, and keep it to be shown above the view."""
    try:
        yield
    except DeepResearchError as error:
        st.session_state["problem"] = error_text(error)


def take_problem() -> str | None:
    problem: str | None = st.session_state.pop("problem", None)
    return problem


def has_problem() -> bool:
    return "problem" in st.session_state
