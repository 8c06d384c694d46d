"""The form that starts a report or a quick answer, anew or from an earlier one."""

import re
from functools import partial
from typing import Any, get_args

import streamlit as st

from deep_research.core.depth import DEPTHS
from deep_research.core.options import (
    FILES_ENGINE,
    MAX_BUDGET,
    MAX_WORDS,
    MCP_PREFIX,
    MIN_WORDS,
    Depth,
    combine,
    public_engines,
)
from deep_research.core.records import REPORT_SCHEME, Report
from deep_research.core.requests import PlanRequest
from deep_research.errors import InputError
from deep_research.evidence.language import detect_language
from deep_research.frontends.dashboard.form_fields import OFFLINE, Form, given, number
from deep_research.frontends.dashboard.safe_html import show
from deep_research.frontends.dashboard.session import attempt, t
from deep_research.frontends.dashboard.translation import REPORT_LANGUAGES
from deep_research.messages import Message
from deep_research.providers.catalog import ENGINES
from deep_research.providers.mcp.servers import engine_names
from deep_research.service import ReportService
from deep_research.service.creation import ReportSpec
from deep_research.service.estimate import engines_of
from deep_research.service.uploads import Upload

RANGES = {
    "words": (MIN_WORDS, MAX_WORDS),
    "token_budget": (1, MAX_BUDGET),
    "number_of_queries": (1, 10),
    "max_results": (1, 20),
    "max_tokens": (16, 393_216),
}
LENDERS_OFFERED = 100
"""An older report can be named among the addresses."""
Values = dict[str, Any]
"""This maps each field's name to what is filled in."""


def render(service: ReportService, earlier: Report | None) -> None:
    form = Form(service, "new", earlier)
    if earlier and _follows_topic(earlier):
        form.initial["language"] = None
    was_answer = bool(earlier and earlier.is_quick_answer)
    grows = bool(earlier and was_answer and earlier.version)
    if was_answer:
        form.initial["depth"] = None  # The user chose none.
    if grows:
        show("heading", t("grow"), t("grow.lead"))
    elif earlier:
        show("heading", t("again"), t("again.lead"))
    else:
        show("heading", t("new.title"), t("new.lead"))
    notices = st.container(key="notices")
    values = _basics(form)
    files = form.documents(t("documents"))
    switches = st.container(gap="xsmall")
    with form.more():
        show("note", t("options.lead"))
        values |= _wishes(form)
        models = form.model("planner") | form.model("writer")
        values |= _search(form) | _limits(form, values["depth"]) | {"paths": form.paths()}
    with switches:
        offline = form.toggle("offline", t("offline"))
        has_documents = bool(files.listed or values["paths"])
        web = not has_documents
        if has_documents and not offline:
            web = form.toggle("web_too", t("web_too"))
        if earlier and earlier.sections and not was_answer:
            # An outline that was made for another topic is kept only if the user asks for that.
            is_same = _has_topic(earlier, values["topic"])
            name = "keep" if is_same else "keep-for-new-topic"
            keep = form.field(name, is_same, partial(st.toggle, t("again.keep")))
            values["outline"] = earlier if keep else None
    engines = [FILES_ENGINE] if has_documents else []
    if web:
        engines += values["search_api"] or form.defaults.engines
    else:  # The user's own servers are not the web.
        engines += [name for name in values["search_api"] if name.startswith(MCP_PREFIX)]
    options = OFFLINE if offline else models | given({"search_api": ",".join(engines)})
    with notices:
        form.no_key(options, t("no_key.offline"))
    with attempt():
        chosen = combine(form.defaults.model_dump(), options)
        show(
            "draws_on",
            public_engines(engines_of(chosen, form.settings)),
            (),
            (),
            None,
            chosen.mcp_servers,
        )
    if not (offline or has_documents or values["search_api"]):
        del options["search_api"]  # It goes on following the settings.
    if earlier and grows and not offline:
        values["must_read"] += f" {REPORT_SCHEME}{earlier.id}"

    def start(as_answer: bool) -> None:
        _start(form, values, options, files.uploads(), as_answer)

    form.send(t("plan"), partial(start, False), None if grows else partial(start, True))


def _follows_topic(report: Report) -> bool:
    """Tell whether the report's language was left to follow its topic.

    Chinese is recognised by its script, so the planner is not asked to name it.
    """
    if report.language.startswith("zh") and report.language == detect_language(report.topic):
        return True
    first = report.runs[0].request if report.runs else None
    if isinstance(first, PlanRequest):
        return first.name_language
    return report.language == detect_language(report.topic)


def _has_topic(report: Report, typed: str) -> bool:
    return typed.split() == report.topic.split()


def _start(
    form: Form, values: Values, options: Values, uploads: list[Upload], as_answer: bool
) -> None:
    if not values["topic"].strip():
        raise InputError(Message("dashboard.topic.missing"))
    if options == OFFLINE and not (uploads or values["paths"]):
        raise InputError(Message("dashboard.documents.missing"))
    values = values | {name: number(name, values[name], *RANGES[name]) for name in RANGES}
    filters = ("time_range", "include_domains", "exclude_domains", "max_results", "paths")
    config = {name: values[name] for name in filters} | form.unshown
    limits = {name: values[name] for name in ("number_of_queries", "max_tokens")}
    options = options | given(limits | {"search_api_config": given(config)})
    wishes = {
        "token_budget": values["token_budget"],
        "sources": [*values["must_read"].split(), *values["lenders"]],
        "instructions": values["wishes"],
        "words": values["words"],
    }
    if as_answer:
        spec = ReportSpec(values["topic"], values["language"], **wishes)
        form.service.answer_once(form.report_id, spec, options, uploads)
        return
    outline: Report | None = values.get("outline")
    # The title, reader and language belong to the topic, even if the sections serve another.
    same = outline if outline and _has_topic(outline, values["topic"]) else None
    form.service.create_once(
        form.report_id,
        values["topic"],
        options,
        uploads,
        language=values["language"] or (same.language if same else None),
        depth=values["depth"],
        sections=[vars(section) for section in outline.sections] if outline else None,
        **wishes,
    )
    if same and not _exposes_title(same, has_documents=bool(uploads or values["paths"])):
        form.service.update_report_outline(form.report_id, title=same.title, reader=same.reader)


def _exposes_title(earlier: Report, has_documents: bool) -> bool:
    """Tell whether a title that was planned from private files could reach a web search.

    It is kept from the web only while the report has documents, or a section with a public brief.
    """
    has_briefs = any(section.public_brief is not None for section in earlier.sections)
    is_private = earlier.chosen.searches_private_sources or earlier.borrows_private
    return (is_private or bool(earlier.intranet_pages)) and not (has_documents or has_briefs)


def _segments(form: Form, name: str, labels: dict[str, str], empty: Any, **options: Any) -> Any:
    def draw(key: str, value: Any) -> Any:
        return st.segmented_control(
            t(name), list(labels), default=value, format_func=labels.__getitem__, key=key, **options
        )

    return form.choice(name, empty, draw, labels)


def _basics(form: Form) -> Values:
    topic = form.area("topic", placeholder=t("topic.example"), height=130)
    left, right = st.columns(2)
    depths = {depth: t(f"depth.{depth}") for depth in get_args(Depth)}
    with left:
        options = {"required": True, "help": t("depth.help"), "width": "stretch"}
        depth = _segments(form, "depth", depths, "standard", **options)
    with right:
        language = form.select("language", REPORT_LANGUAGES, t("language.auto"))
    return {"topic": topic, "depth": depth, "language": language}


def _wishes(form: Form) -> Values:
    left, right = st.columns([3, 1])
    with left:
        wishes = form.line("wishes", t("wishes.example"))
    with right:
        words = form.line("words")
    must_read = form.area("must_read", height=68)
    return {"wishes": wishes, "words": words, "must_read": must_read, "lenders": _lenders(form)}


def _lenders(form: Form) -> list[str]:
    """Offer the completed reports, and return the addresses of those whose sources are wanted."""
    reports = form.service.list_reports(status="completed", limit=LENDERS_OFFERED)
    titles = {report.report_id: f"{report.title} ({report.report_id})" for report in reports}

    def draw(key: str, value: list[str]) -> list[str]:
        listed = [report_id for report_id in value if report_id in titles]
        hint = t("lenders.none")
        return st.multiselect(
            t("lenders"), titles, listed, titles.__getitem__, key, placeholder=hint
        )

    chosen = form.field("lenders", [], draw) if titles else []
    return [REPORT_SCHEME + report_id for report_id in chosen]


def _search(form: Form) -> Values:
    engines = {name: t(f"engine.{name}") for name in public_engines(ENGINES)}
    with attempt():
        engines |= {name: name for name in engine_names(form.settings)}
    ranges = {name: t(f"time_range.{name}") for name in ("day", "week", "month", "year")}
    values = {
        "search_api": _segments(form, "search_api", engines, [], selection_mode="multi", wrap=True),
        "time_range": _segments(form, "time_range", ranges, None),
    }
    for column, name in zip(st.columns(2), ("include_domains", "exclude_domains"), strict=True):
        with column:
            sites = form.line(name, ", ".join(getattr(form.defaults.search_api_config, name)))
        values[name] = re.findall(r"[^\s,;，；、]+", sites)
    return values


def _limits(form: Form, depth: Depth) -> Values:
    usual = {
        "number_of_queries": DEPTHS[depth].queries,
        "max_results": form.defaults.search_api_config.max_results,
        "token_budget": t("unlimited"),
        "max_tokens": form.defaults.max_tokens,
    }
    values = {}
    for column, name in zip([*st.columns(2), *st.columns(2)], usual, strict=True):
        with column:
            values[name] = form.line(name, usual[name])
    return values
