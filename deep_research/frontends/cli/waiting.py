"""Waits for a report or a change to end, and cancels it at Ctrl-C."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import typer

from deep_research.errors import ResearchError
from deep_research.frontends.cli import terminal
from deep_research.frontends.cli.outline_review import review_outline
from deep_research.frontends.cli.progress import follow, show_result
from deep_research.frontends.cli.terminal import console, say
from deep_research.messages import Message

if TYPE_CHECKING:
    from deep_research.service import ReportService
    from deep_research.service.views import ReportView


def finish_report(
    service: "ReportService",
    report_id: str,
    review: bool,
    print_findings: Callable[["ReportService", str], object] | None = None,
) -> None:
    """Take a report from any state to its end, and print its path.

    `review` lets a user at a terminal edit the outline first. `print_findings` is called if the
    report completes.
    """
    from deep_research.core.records import Status

    again = f"deep-research resume {report_id}"
    try:
        report = service.get_report(report_id)
        if report.status == Status.PLANNING:
            report = follow(service, report_id)
        if report.status == Status.DRAFT:
            if review and terminal.is_interactive():
                review_outline(service, report)
            else:
                for question in report.questions:
                    say(Message("said_planner_note", question=question), "cyan")
            service.update_report_outline(report_id, confirm=True)
        if report.sections:
            service.generate_report(report_id)
            report = follow(service, report_id)
    except (KeyboardInterrupt, EOFError):
        service.cancel_report(report_id)
        say(Message("said_interrupted", command=again))
        raise typer.Exit(130) from None
    if print_findings and report.status == Status.COMPLETED:
        print_findings(service, report_id)
    show_result(report)
    if report.status != Status.COMPLETED:
        why = report.cause or Message("report_cancelled")
        raise ResearchError(Message("report_stopped", why=why, command=again))
    print_path(report)


def finish_change(service: "ReportService", report_id: str) -> None:
    """Wait for the change that was just asked for, and print the report's path."""
    print_path(await_change(service, report_id))


def await_change(service: "ReportService", report_id: str, quiet: bool = False) -> "ReportView":
    """Wait for a change and return the report, or raise if the change stops.

    With `quiet`, nothing is shown unless it stops.
    """
    again = f"deep-research retry {report_id}"
    try:
        console.quiet = quiet
        report = follow(service, report_id)
    except KeyboardInterrupt:
        service.cancel_report(report_id)
        say(Message("said_change_interrupted", command=again))
        raise typer.Exit(130) from None
    finally:
        console.quiet = False
    if report.unfinished_change or not quiet:
        show_result(report)
    if report.unfinished_change:
        raise ResearchError(Message("change_stopped", command=again))
    return report


def print_path(report: "ReportView") -> None:
    if report.output_path is None:
        show = f"deep-research show {report.report_id}"
        raise ResearchError(Message("report_has_no_file", command=show))
    print(report.output_path)
