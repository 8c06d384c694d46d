"""The command that checks someone else's draft."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from deep_research.frontends.cli import waiting
from deep_research.frontends.cli.arguments import OptionPairs, options_from
from deep_research.frontends.cli.changes import print_claims
from deep_research.frontends.cli.opening import open_service

app = typer.Typer()


@app.command()
def check(
    file: str,
    source: Annotated[list[str] | None, typer.Option(metavar="URL")] = None,
    docs: list[Path] | None = None,
    offline: Annotated[bool, typer.Option("--offline")] = False,
    option: OptionPairs = None,
) -> None:
    from deep_research.evidence.reading import MAX_CARRIED_BYTES

    options = options_from(option, docs or [], offline)
    piped = ("", sys.stdin.buffer.read(MAX_CARRIED_BYTES + 1)) if file == "-" else None
    with open_service() as service:
        report = service.check_draft(None, None if piped else file, source, options, upload=piped)
        waiting.finish_report(service, report.report_id, review=False, print_findings=print_claims)
