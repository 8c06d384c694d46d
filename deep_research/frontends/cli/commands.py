"""The main commands and the entry point. Results go to stdout, and everything else to stderr."""

import io
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from deep_research.core.locales import (
    keyboard_encoding,
    locate,
    pasted_path,
    path_text,
    restart_in_utf8,
)
from deep_research.errors import DeepResearchError, InputError, UnknownReportError
from deep_research.frontends.cli import (
    changes,
    check_draft,
    progress,
    questions,
    refresh,
    setup,
    terminal,
    usage_errors,
    waiting,
)
from deep_research.frontends.cli.arguments import OptionPairs, ReportId, Yes, options_from
from deep_research.frontends.cli.opening import open_service
from deep_research.frontends.cli.translation import padded, stdout_word_for, worded
from deep_research.messages import Message, Value

app = typer.Typer(
    cls=usage_errors.TranslatedGroup,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # They would print local variables, keys among them.
)


@app.command()
def run(
    topic: str,
    docs: list[Path] | None = None,
    offline: Annotated[bool, typer.Option("--offline")] = False,
    yes: Yes = False,
    depth: str = "standard",
    language: str | None = None,
    section: list[str] | None = None,
    option: OptionPairs = None,
    token_budget: int | None = None,
    source: Annotated[list[str] | None, typer.Option(metavar="URL")] = None,
    instructions: str | None = None,
    words: int | None = None,
) -> None:
    options = options_from(option, docs or [], offline)
    with open_service() as service:
        report = service.create_report_plan(
            topic,
            options,
            language,
            depth,
            section,
            token_budget,
            source,
            instructions,
            words,
            wait_seconds=0,
        )
        waiting.finish_report(service, report.report_id, review=not yes)


@app.command()
def resume(report_id: ReportId, yes: Yes = False, option: OptionPairs = None) -> None:
    with open_service() as service:
        report = service.get_report(report_id)
        options = options_from(option)
        if report.unfinished_change:
            terminal.say(Message("hint_retry", id=report_id))
        if not report.sections:
            service.retry_plan(report_id, options)
        elif options and report.status in ("planning", "draft"):
            service.update_report_outline(report_id, options=options)
        elif options:
            service.generate_report(report_id, options)
            if report.status == "completed":
                terminal.say(Message("said_options_for_later", id=report_id))
        waiting.finish_report(service, report_id, review=not yes)


@app.command("list")
def list_reports(
    query: Annotated[str | None, typer.Argument()] = None,
    status: str | None = None,
    limit: int = 20,
) -> None:
    with open_service() as service:
        reports = service.list_reports(query, status, limit)
    for report in reports:
        created = f"{report.created_at.astimezone():%Y-%m-%d %H:%M}"
        print(
            f"{report.report_id}  {created}  {padded(stdout_word_for(report.status), 9)}  {report.title}"
        )
    if not reports:
        terminal.say(Message("list_empty"))


@app.command()
def show(
    report_id: ReportId,
    version: int | None = None,
) -> None:
    with open_service() as service:
        report = service.get_report(report_id, version=version)
        print(service.markdown(report_id, version), end="", flush=True)
        progress.show_state(report)


@app.command()
def export(
    report_id: ReportId,
    format: Annotated[str | None, typer.Argument()] = None,
    flag: Annotated[str | None, typer.Option("--format", "-f", metavar="FORMAT")] = None,
    output: Annotated[str | None, typer.Option("--output", "-o", metavar="PATH")] = None,
    style: Annotated[str | None, typer.Option("--style", metavar="STYLE")] = None,
    clean: Annotated[bool, typer.Option("--clean")] = False,
    template: Annotated[str | None, typer.Option("--template", metavar="FILE")] = None,
    layout: Annotated[str | None, typer.Option("--layout", metavar="LAYOUT")] = None,
    to: Annotated[str, typer.Option("--to", metavar="NAME")] = "",
    author: Annotated[str, typer.Option("--author", metavar="NAME")] = "",
    organization: Annotated[str, typer.Option("--organization", metavar="NAME")] = "",
) -> None:
    if format and flag and format.lower() != flag.lower():
        raise InputError(Message("two_formats"))
    output = output and pasted_path(output)
    place = locate(output or "")
    # `Path` would drop the slash that marks a folder yet to be made.
    to_folder = output is not None and (output.endswith(("/", os.sep)) or os.path.isdir(place))  # noqa: PTH112
    suffix = place.suffix if output and not to_folder else ""
    with open_service() as service:
        is_deck = pasted_path(template or "").lower().endswith((".pptx", ".potx"))
        format = format or flag or suffix or ("pptx" if is_deck else "docx" if template else "html")
        path = service.export_report(
            report_id, format, style, clean, template, layout, to, author, organization
        )
    if output:
        target = (place / path.name if to_folder else place).absolute()
        if aside := service.copy_export(report_id, path, target):
            terminal.say(Message("export_kept_aside", path=path_text(aside)))
        if _is_standard_output(target):
            return  # The path would end up in the exported text.
        path = target
    print(path)


def _is_standard_output(path: Path) -> bool:
    try:
        return os.path.samestat(path.stat(), os.fstat(sys.stdout.fileno()))
    except OSError:
        return False


@app.command()
def cancel(report_id: ReportId) -> None:
    with open_service() as service:
        report = service.cancel_report(report_id)
    print(
        worded(Message("said_status", id=report.report_id, status=stdout_word_for(report.status)))
    )
    if report.unfinished_change:
        terminal.say(Message("hint_retry_stopped", id=report_id))


@app.command()
def delete(report_id: ReportId, yes: Yes = False) -> None:
    with open_service() as service:
        if not yes and terminal.is_interactive():
            title = service.get_report(report_id).title
            if not terminal.confirm(Message("ask_delete", title=title)):
                raise typer.Abort
        service.delete_report(report_id)
    print(worded(Message("said_deleted", id=report_id)))


@app.command()
def backup(path: str) -> None:
    with open_service() as service:
        print(service.backup(path))


@app.command()
def worker() -> None:
    from deep_research.core.settings import Settings
    from deep_research.jobs.worker import WorkerQueue

    WorkerQueue(Settings.load()).create_consumer().run()


@app.command()
def ui(
    port: Annotated[int, typer.Option(min=1, max=65535)] = 8501,
    browser: bool = True,
) -> None:
    from deep_research.frontends.dashboard.launch import launch

    launch(port, browser)


for part in (setup, changes, questions, refresh, check_draft):
    app.registered_commands += part.app.registered_commands
for registered in app.registered_commands:
    registered.cls = usage_errors.TranslatedCommand


def _set_encodings() -> None:
    # A pipe on Windows would get the locale's code page, which can't hold every report. A path on
    # stdout keeps its very bytes, for the script that reads it. A terminal gets what it can show.
    for stream, errors in ((sys.stdout, "surrogateescape"), (sys.stderr, "backslashreplace")):
        if isinstance(stream, io.TextIOWrapper):
            encoding = keyboard_encoding() if stream.isatty() else "utf-8"
            stream.reconfigure(
                encoding=encoding, errors=errors if encoding == "utf-8" else "replace"
            )
    if isinstance(sys.stdin, io.TextIOWrapper) and sys.stdin.isatty():
        sys.stdin.reconfigure(encoding=keyboard_encoding(), errors="replace")


def _mentions(value: Value, text: str) -> bool:
    """Tell whether `text` is one of a message's values, or of the messages inside it."""
    if isinstance(value, Message):
        return _mentions(tuple(value.values.values()), text)
    if isinstance(value, tuple):
        return any(_mentions(item, text) for item in value)
    return value == text


def main() -> None:
    restart_in_utf8()
    _set_encodings()
    try:
        app()
    except UnknownReportError:
        terminal.say(Message("said_no_report"), "red")
        sys.exit(1)
    except DeepResearchError as error:
        from deep_research.providers.catalog import MODEL_PROVIDERS

        terminal.say(Message("said_error", cause=error.message), "red")
        if _mentions(error.message, MODEL_PROVIDERS["deepseek"].key_variable):
            terminal.say(Message("hint_setup"))
        sys.exit(1)
