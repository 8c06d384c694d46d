"""Saves what is typed, by report and field, until what it asked for has been done.

It is on disk, so it outlasts a reload, another page, a failure, a cancel and a restart. Draw such a
field outside `st.form`, which would hold its text back in the browser.
"""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import streamlit as st

from deep_research.core.records import ACTIVE
from deep_research.export.files import read_file, remove_folders, write_atomically
from deep_research.frontends.dashboard.session import attempt, open_service, tab
from deep_research.messages import Message
from deep_research.service.views import ReportView

T = TypeVar("T")
_NOTHING = object()


def text_area(report_id: str, name: str, label: str, default: str = "", **options: Any) -> str:
    return field(report_id, name, default, lambda **own: st.text_area(label, **own, **options))


def text_input(report_id: str, name: str, label: str, default: str = "", **options: Any) -> str:
    return field(report_id, name, default, lambda **own: st.text_input(label, **own, **options))


def field(
    report_id: str,
    name: str,
    default: T,
    draw: Callable[..., T],
    variant: str = "",
    valid: Callable[[T], bool] = lambda value: True,
) -> T:
    """Draw any widget whose value is JSON, and save each change to disk.

    `draw` is given the widget's `key` and its first `value`. The widget never shows what another
    tab types, so what is sent is what was on the screen. Each `variant` is a separate widget for
    the same saved value. A value that is not `valid` is not saved.
    """
    state = st.session_state
    field_key = key(report_id, name)
    widget_key = field_key + variant

    def save(value: T) -> None:
        if value != tab().seen[widget_key] and valid(value):
            with attempt():
                if value == default:
                    forget(report_id, name)
                else:
                    put(report_id, name, value)
                tab().seen[widget_key] = value

    if widget_key not in state or field_key not in tab().kept:
        tab().kept[field_key] = get(report_id, name, _NOTHING)
    saved = default if tab().kept[field_key] is _NOTHING else tab().kept[field_key]
    if widget_key not in state:
        tab().seen[widget_key] = saved
    else:
        seen = tab().seen.setdefault(widget_key, saved)
        # The widget takes a new saved value only if nothing has been typed into it since.
        if state[widget_key] == seen and seen != saved:
            state[widget_key] = tab().seen[widget_key] = saved
    return watched(widget_key, saved, draw, save)


def watched(key: str, first: T, draw: Callable[..., T], save: Callable[[T], None]) -> T:
    """Draw a widget, and call `save` with its value now and before the next page is drawn.

    After a restart Streamlit calls no callback, and a first value set in the session would replace
    the one that the open tab sends. So this uses neither.
    """
    value = draw(key=key, value=first)
    tab().savers[key] = save
    save(value)
    return value


def flush() -> None:
    """Save an edit that arrives together with a click that leads away from its field."""
    for key, save in list(tab().savers.items()):
        if key in st.session_state:
            save(st.session_state[key])
        else:
            del tab().savers[key]


def key(report_id: str, name: str) -> str:
    """Return a field's widget key. `page.js` makes such a field send its text at each pause."""
    return f"unsent-{report_id}-{name}"


def get(report_id: str, name: str, default: Any = None) -> Any:
    path = _path(report_id, name)
    return _read(path)["value"] if path.exists() else default


def names(report_id: str) -> list[str]:
    """Return the names of the values that are saved under the id."""
    return [path.stem for path in folder(report_id).glob("*.json")]


def put(report_id: str, name: str, value: object, is_sent: bool = False) -> None:
    data = json.dumps({"value": value, "sent": is_sent})
    write_atomically(_path(report_id, name), data.encode())
    tab().kept[key(report_id, name)] = value


def forget(report_id: str, *names: str) -> None:
    """Delete the saved values, so that the fields show their defaults when next drawn."""
    for name in names:
        _path(report_id, name).unlink(missing_ok=True)
        tab().kept[key(report_id, name)] = _NOTHING


def clear(report_id: str) -> None:
    """Delete everything that is saved under the id, including uploads."""
    forget(report_id, *names(report_id))
    remove_folders([folder(report_id)], Message("uploads_remain"))


def mark_sent(report_id: str, *names: str) -> None:
    """Mark fields as used by a run. They are forgotten if it succeeds, and kept if it does not."""
    for name in names:
        if _path(report_id, name).exists():
            put(report_id, name, get(report_id, name), is_sent=True)


def forget_if_done(report: ReportView) -> None:
    """Forget the fields of a run that has succeeded, or unmark those of one that has stopped.

    It is called before a report is drawn.
    """
    if report.status in ACTIVE:
        return
    stopped = report.unfinished_change or any(m.id == "outline_unchanged" for m in report.messages)
    for path in folder(report.report_id).glob("*.json"):
        kept = _read(path)
        if not kept["sent"]:
            continue
        if stopped or report.error:
            put(report.report_id, path.stem, kept["value"])
        else:
            forget(report.report_id, path.stem)


def folder(report_id: str) -> Path:
    return open_service().settings.unsent_dir / report_id


def _path(report_id: str, name: str) -> Path:
    return folder(report_id) / f"{name}.json"


def _read(path: Path) -> Any:
    return json.loads(read_file(path))
