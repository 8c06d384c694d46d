"""Draws a report's sections, with the tools that edit, rewrite, add and remove them.

The address names the open tool, so that it outlasts a reload and a restart.
"""

import secrets
from functools import partial
from typing import Any

import streamlit as st

from deep_research.errors import InputError
from deep_research.frontends.dashboard import autosave
from deep_research.frontends.dashboard.fragments import fragment
from deep_research.frontends.dashboard.reading_context import ReadingContext
from deep_research.frontends.dashboard.safe_html import show
from deep_research.frontends.dashboard.session import go, t
from deep_research.messages import Message
from deep_research.service.views import SectionView


def sections(context: ReadingContext) -> None:
    tool = st.query_params.get("tool")
    tool_section = _query_number("section")
    ids = [section.id for section in context.report.sections]
    for number, section in enumerate(context.report.sections, 1):
        # A tool whose section has been removed still holds the user's words.
        here = tool_section == section.id or (tool_section not in ids and number == len(ids))
        with st.container(key=f"section-{section.id}", gap="xsmall"):
            with st.container(horizontal=True, vertical_alignment="center", wrap=False):
                show("reading.title", section)
                _menu(context, section, number)
            if here and tool == "rewrite":
                _rewrite(context, tool_section)
            if tool != "edit" or tool_section != section.id:
                st.html(context.page.pieces.sections[section.id])
            if here and tool == "edit":
                _edit(context, tool_section)
            if here and tool == "add":
                _add(context, section.id)


def _query_number(name: str) -> int:
    given = st.query_params.get(name, "")
    return int(given) if given.isdecimal() and len(given) < 10 else 0


def _menu(context: ReadingContext, section: SectionView, number: int) -> None:
    offered = {
        "edit": True,
        "rewrite": not context.page.offline,
        "add": True,
        "remove": len(context.report.sections) > 1 and not context.busy,
    }
    names = {name: t(f"tool.{name}") for name in offered if offered[name]}
    tool = st.menu_button(
        t("read.change_section", number=number),
        list(names),
        key=f"icon-menu-{section.id}",
        format_func=names.__getitem__,
        icon=":material/edit:",
        disabled=bool(
            context.busy and context.change and context.change.section_ids == [section.id]
        ),
    )
    if tool == "remove":
        with context.changing():
            context.service.edit_section(context.id, section.id, remove=True, version=context.seen)
    elif tool:
        edit = _begin_edit(context, section.id) if tool == "edit" else {}
        go(report=context.id, tool=tool, section=str(section.id), **edit)
        st.rerun()


def _begin_edit(context: ReadingContext, section_id: int) -> dict[str, str]:
    """Begin an edit of a section, and return the part of the address that names it.

    Each edit is saved separately, so two tabs never write over each other's text. A new edit takes
    over the last one that was left unsent, with the version that it was begun on.
    """
    number = secrets.randbelow(10**9)
    left = autosave.folder(context.id).glob(f"edit-{section_id}-*.json")
    version = context.report.version
    if last := max(left, key=lambda path: path.stat().st_mtime, default=None):
        kept = autosave.get(context.id, last.stem)
        autosave.put(context.id, f"edit-{section_id}-{number}", kept)
        autosave.forget(context.id, last.stem)
        version = kept["version"]
    return {"draft": str(number), "version": str(version)}


# The tools are fragments, or each pause in typing would draw the whole report again.
@fragment
def _edit(context: ReadingContext, section_id: int) -> None:
    service = context.service
    latest = context.report.version
    name = f"edit-{section_id}-{_query_number('draft')}"
    version = _query_number("version")
    begun = _as_of(context, section_id, version)
    if not begun:
        go(report=context.id)  # The address was not one of ours.
        st.rerun()
    kept = autosave.get(context.id, name, begun)
    with st.container(key="tool", border=True):
        title = st.text_input(
            t("read.title"), kept["title"], key=autosave.key(context.id, f"{name}-t")
        )
        text = st.text_area(t("read.text"), kept["text"], key=autosave.key(context.id, name))
        typed = {"title": title, "text": text, "version": version}
        if typed != kept:
            autosave.put(context.id, name, typed)
        if typed == begun:
            autosave.forget(context.id, name)
        show("note", t("read.text_lead"))
        now = begun if version == latest else _as_of(context, section_id, latest)
        with st.container(key="stale"):
            if version != latest:
                show("reading.stale", begun, now, service.page(context.id, version).cited)
        with st.container(horizontal=True):
            is_same = now | {"version": version} == begun
            label = t("read.save") if is_same else t("read.save_over", version=latest)
            if now and context.button(label, "save", type="primary"):
                with context.changing(name):
                    # An untouched field must not undo what another tab has done to it.
                    new = {
                        f: typed[f] if typed[f] != begun[f] else now[f] for f in ("title", "text")
                    }
                    cites = version if text != begun["text"] else latest
                    service.edit_section(context.id, section_id, **new, version=latest, cites=cites)
            _close(context)
            if st.button(t("read.discard"), "discard", type="tertiary"):
                autosave.forget(context.id, name)
                go(report=context.id)
                st.rerun()


def _as_of(context: ReadingContext, section_id: int, version: int) -> dict[str, Any]:
    """Return a section's title and text in a version, or nothing if either does not exist."""
    if not 1 <= version <= context.report.version:
        return {}
    outline = context.service.get_report(context.id, version=version).sections
    title = next((section.title for section in outline if section.id == section_id), None)
    if not title:
        return {}
    text = context.service.section_text(context.id, section_id, version)
    return {"title": title, "text": text, "version": version}


@fragment
def _rewrite(context: ReadingContext, section_id: int) -> None:
    words = f"rewrite-{section_id}"
    search = f"rewrite-{section_id}-search"
    can_search = any(s.id == section_id and s.research for s in context.report.sections)
    with st.container(key="tool", border=True):
        instructions = autosave.text_area(context.id, words, t("revise.instructions"))
        show("note", t("revise.lead"))
        again = section_id in context.page.must_search
        if can_search and not again:
            again = autosave.field(
                context.id, search, False, partial(st.checkbox, t("revise.search"))
            )
        with st.container(horizontal=True):
            if context.button(t("revise.send"), "rewrite", type="primary"):
                with context.changing(words, search):
                    if not instructions.strip():
                        raise InputError(Message("dashboard.request.missing"))
                    context.service.revise_section(context.id, section_id, instructions, again)
            _close(context)


@fragment
def _add(context: ReadingContext, after: int) -> None:
    with st.container(key="tool", border=True):
        title = autosave.text_input(context.id, "add-title", t("read.new_title"))
        about = autosave.text_area(context.id, "add-about", t("section.hint"))
        toggle = partial(st.toggle, t("research"), help=t("read.research_help"))
        research = autosave.field(context.id, "add-research", True, toggle)
        with st.container(horizontal=True):
            if context.button(t("read.add"), "add", type="primary"):
                with context.changing("add-title", "add-about", "add-research"):
                    if not title.strip():
                        raise InputError(Message("dashboard.read.title_missing"))
                    context.service.add_section(context.id, title, about or None, after, research)
            _close(context)


def _close(context: ReadingContext) -> None:
    if st.button(t("read.close"), "close"):
        go(report=context.id)
        st.rerun()
