"""Tries each thing that a report needs, and says how to mend what fails."""

import shutil
import sys
import sysconfig
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial, reduce
from pathlib import Path
from typing import Any, Literal

from deep_research.core.options import Options, combine
from deep_research.core.settings import Settings
from deep_research.core.templates import render
from deep_research.core.variables import variable
from deep_research.errors import ConfigError, DeepResearchError
from deep_research.evidence import read_document
from deep_research.evidence.reading import libreoffice
from deep_research.jobs import launcher, worker_status
from deep_research.messages import Message, verbatim
from deep_research.providers.catalog import (
    DEFAULT_SEARCH,
    EXTRACTIVE,
    INTERNATIONAL,
    provider_variables,
)
from deep_research.providers.interfaces import SearchEngine
from deep_research.providers.mcp.servers import engine_names
from deep_research.providers.models.chat import open_model
from deep_research.providers.pages.fetch import WebReader
from deep_research.providers.search import open_engines
from deep_research.service import inputs
from deep_research.store import Store

MODEL_SECONDS = 60
Level = Literal["ok", "note", "fault"]


@dataclass(frozen=True, init=False)
class Finding:
    subject: str
    level: Level
    """A fault stops reports; a note only makes them poorer."""
    detail: str
    message: Message
    """`detail` is this message in English."""

    def __init__(self, subject: str, level: Level, detail: Message | str) -> None:
        message = verbatim(detail) if isinstance(detail, str) else detail
        vars(self).update(subject=subject, level=level, detail=str(message), message=message)


def examine(settings: Settings) -> Iterator[Finding]:
    """Check the installation, with one tiny call to each model and one search on each engine."""
    keys = [name for name in provider_variables() if name.endswith("_KEY") and settings.get(name)]
    found = (
        Message("doctor_keys_found", keys=tuple(keys))
        if keys
        else Message("doctor_no_keys", where=settings.where("DEEPSEEK_API_KEY"))
    )
    yield Finding("Keys", "ok" if keys else "note", found)
    yield from _data_and_workers(settings)
    yield from _redirected_data(settings)
    yield _libreoffice()
    try:
        defaults = inputs.defaults(settings)
        inputs.check_together(defaults, {}, settings)
        WebReader(settings)
    except DeepResearchError as error:
        yield Finding("Settings", "fault", error.message)
        return
    options = combine(defaults)
    writer = (options.writer_provider, options.writer_model)
    roles = dict.fromkeys([(options.planner_provider, options.planner_model), writer])
    for provider, model in roles:
        if provider != EXTRACTIVE:
            yield _finding_of("Model", partial(probe_model, provider, model, settings))
    checker = settings.checker(*writer)
    if options.writer_provider != EXTRACTIVE and checker not in roles:
        yield _checker(*checker, settings)
    yield from _engines(options, settings)
    yield from _other_servers(options, settings)


def client_configuration(settings: Settings) -> dict[str, Any]:
    """Return what to paste into an MCP client so that it runs this very installation."""
    script = shutil.which("deep-research-mcp", path=sysconfig.get_path("scripts"))
    server: dict[str, Any] = {"command": script}
    if script is None:
        # Don't resolve it: a virtual environment's Python links to one that lacks our packages.
        python = str(Path(sys.executable).absolute())
        server = {"command": python, "args": ["-m", "deep_research.frontends.mcp_server"]}
    if settings.get(variable("data_dir")):  # Clients don't pass the shell's variables on.
        server["env"] = {variable("data_dir"): str(settings.data_dir)}
    return {"mcpServers": {"deep-research": server}}


def _finding_of(subject: str, attempt: Callable[[], Message]) -> Finding:
    try:
        return Finding(subject, "ok", attempt())
    except DeepResearchError as error:
        return Finding(subject, "fault", error.message)


def _data_and_workers(settings: Settings) -> Iterator[Finding]:
    try:
        store = Store(settings)
        workers = worker_status.live_workers(settings, store)
        has_work = store.reports.any_active()
        store.database.close()
    except DeepResearchError as error:
        yield Finding("Data", "fault", error.message)
        return
    folder = str(settings.data_dir)
    where = Message("doctor_postgres", folder=folder) if settings.database_url else verbatim(folder)
    problem = settings.space_warning()
    yield Finding("Data", "fault" if problem else "ok", problem or where)

    if workers:
        places = (Message("doctor_process", pid=w.pid, host=w.host) for w in workers)
        listed = reduce(lambda first, rest: Message("doctor_list", first=first, rest=rest), places)
        yield Finding("Worker", "ok", Message("doctor_running", workers=listed))
        if any(
            w.fingerprint != worker_status.fingerprint(settings, w.id)
            for w in workers
            if not w.started
        ):
            yield Finding("Worker", "note", Message("doctor_worker_differs"))
    elif not settings.autostart_worker:
        yield Finding("Worker", "fault", Message("doctor_autostart_off"))
    elif has_work:
        waiting = Message("doctor_work_waiting", log=str(launcher.log_file(settings)))
        yield Finding("Worker", "note", waiting)
    else:
        yield Finding("Worker", "ok", Message("doctor_idle"))


def _redirected_data(settings: Settings) -> Iterator[Finding]:
    """Warn of a second data folder inside Claude's own.

    Windows keeps what a packaged app's processes write under AppData in the app's own folder.
    """
    if not (local := settings.get("LOCALAPPDATA")):
        return
    app_data = Path(local).resolve().parent
    if settings.data_dir.is_relative_to(app_data):
        for package in Path(local).glob("Packages/Claude_*"):
            copy = package / "LocalCache" / settings.data_dir.relative_to(app_data)
            yield Finding("Data", "note", Message("doctor_data_redirected", copy=str(copy)))


def _libreoffice() -> Finding:
    """Convert one small file, since LibreOffice can be installed without its word processor."""
    program = libreoffice.find_program()
    if program is None:
        return Finding("Office", "note", Message("doctor_no_libreoffice"))
    try:
        read_document(rb"{\rtf1 Test}", "file:///test.rtf")
    except DeepResearchError:
        return Finding("Office", "note", Message("doctor_libreoffice_fails", path=str(program)))
    return Finding("Office", "ok", Message("doctor_libreoffice_works", path=str(program)))


def probe_model(provider: str, name: str | None, settings: Settings) -> Message:
    """Make one tiny call to a model, and raise an error unless it replies."""
    timeout = {"model_timeout": min(settings.model_timeout, MODEL_SECONDS)}
    model = open_model(provider, name, settings.model_copy(update=timeout))
    prompt = render("prompts/probe.j2", passages={}, date=inputs.today(), language="English")
    if not model.complete(prompt, max_tokens=16, json=False).text:
        raise ConfigError(Message("doctor_model_silent", name=model.name))
    return Message("doctor_model_answers", name=model.name)


def _checker(provider: str, name: str | None, settings: Settings) -> Finding:
    try:
        return Finding("Checker", "ok", probe_model(provider, name, settings))
    except DeepResearchError as error:
        return Finding("Checker", "fault", Message("checker_unusable", cause=error.message))


def _engines(options: Options, settings: Settings) -> Iterator[Finding]:
    """Try each search engine. One that fails is only a note as long as another works."""
    try:
        engines = open_engines(options, settings)
    except DeepResearchError as error:
        yield Finding("Search", "fault", error.message)
        return
    findings = [_finding_of("Search", partial(_search, engine)) for engine in engines.primary]
    if engines.fallback and all(finding.level == "fault" for finding in findings):
        findings.append(_finding_of("Search", partial(_search_fallback, engines.fallback)))
    working = any(finding.level == "ok" for finding in findings)
    for finding in findings:
        spared = working and finding.level == "fault"
        yield Finding("Search", "note" if spared else finding.level, finding.message)
    abroad = any(engine.name in INTERNATIONAL for engine in engines.primary)
    if options.engines == [DEFAULT_SEARCH] and not abroad:
        yield Finding("Search", "note", Message("doctor_tavily_advised"))


def _other_servers(options: Options, settings: Settings) -> Iterator[Finding]:
    """Try the MCP servers that reports don't search by default. One that fails is only a note."""

    def search(name: str) -> Message:
        return _search(open_engines(Options(search_api=name), settings).primary[0])

    try:
        names = [name for name in engine_names(settings) if name not in options.engines]
    except ConfigError as error:
        yield Finding("Settings", "fault", error.message)
        return
    for name in names:
        finding = _finding_of("Search", partial(search, name))
        yield Finding("Search", "ok" if finding.level == "ok" else "note", finding.message)


def _search(engine: SearchEngine) -> Message:
    found = engine.search("solar energy")
    count = len(found.results or found.passages)
    return Message("doctor_engine_answers", name=engine.name, count=count)


def _search_fallback(engine: SearchEngine) -> Message:
    return Message("doctor_stands_in", answers=_search(engine))
