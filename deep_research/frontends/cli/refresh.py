"""The command that brings a completed report up to date."""

from pathlib import Path
from typing import Annotated

import typer

from deep_research.frontends.cli import terminal, waiting
from deep_research.frontends.cli.arguments import ReportId
from deep_research.frontends.cli.changes import print_changes
from deep_research.frontends.cli.opening import open_service
from deep_research.frontends.cli.translation import worded
from deep_research.messages import Message

app = typer.Typer()


@app.command()
def refresh(
    report_id: ReportId,
    docs: list[Path] | None = None,
    source: Annotated[list[str] | None, typer.Option(metavar="URL")] = None,
    quiet: Annotated[bool, typer.Option("--quiet", "-q")] = False,
) -> None:
    with open_service() as service:
        paths = [str(path) for path in docs or ()]
        before = service.refresh_report(report_id, paths, source).version
        report = waiting.await_change(service, report_id, quiet)
        last = service.get_changes(report_id).last_refresh
        # Under `quiet` too, where silence would mean that the report is up to date.
        if unreachable := tuple(last.unreachable if last else ()):
            print(worded(Message("refresh_incomplete", urls=unreachable)))
        if report.version == before:
            if not quiet and not unreachable:
                terminal.say(Message("said_nothing_new", number=before))
            return
        print(worded(Message("said_new_version", title=report.title, number=report.version)))
        print_changes(service.get_changes(report_id, before))
        print()
        waiting.print_path(report)
