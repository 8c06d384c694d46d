"""Shows a report's progress while it is made, and how it came out."""

from typing import TYPE_CHECKING

from rich.console import Group, RenderableType
from rich.live import Live
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from deep_research.frontends.cli.terminal import console, say, warn
from deep_research.frontends.cli.translation import padded, word_for, worded, worded_if
from deep_research.messages import Message

if TYPE_CHECKING:
    from deep_research.service import ReportService
    from deep_research.service.views import ReportView

STYLES = {"completed": "green", "failed": "red", "waiting": "yellow", "pending": "dim"}
STAGES = {
    "plan": Message("said_stage_plan"),
    "storyline": Message("said_stage_storyline"),
    "editor": Message("said_stage_editor"),
}


def follow(service: "ReportService", report_id: str) -> "ReportView":
    """Show progress until the report stops working: live in a terminal, else a line per change."""
    from deep_research.core.records import ACTIVE

    said: set[str] = set()
    spinner = Spinner("line" if console.legacy_windows or console.options.ascii_only else "dots")
    with Live(console=console, transient=True) as live:

        def show(report: "ReportView") -> None:
            lines = [worded(message) for message in report.messages if message.id == "step_waiting"]
            if not service.workers():
                lines.append(worded(Message("said_no_worker")))
            headline = _headline(report)
            stage = [worded(STAGES[report.stage])] if report.stage else []
            if console.is_terminal:
                progress = report.progress
                done = Message("said_progress", done=progress.completed, total=progress.total)
                spinner.update(text=Text(headline + worded_if(progress.total, done)))
                live.update(Group(spinner, *map(Text, stage), _section_states(report)))
            else:
                lines.insert(0, headline)
                busy = [s for s in report.sections if s.status != "pending"]
                lines += [
                    worded(Message("said_section", status=word_for(s.status), title=s.title))
                    for s in busy
                ]
                lines += stage
            for line in lines:
                if line not in said:
                    said.add(line)
                    say(line)

        while True:
            report = service.get_report(report_id, wait_seconds=45, watch=show)
            if report.status not in ACTIVE:
                return report


def show_state(report: "ReportView") -> None:
    """Show a report's status, its warnings and its path on stderr."""
    version = worded_if(report.version, Message("said_version", number=report.version))
    say(f"\n{_headline(report)}{version}", "bold")
    if report.status != "completed":
        console.print(_section_states(report))
    show_result(report)
    if report.cause:
        say(Message("said_error", cause=report.cause), "red")
    if report.output_path:
        say(report.output_path)


def show_result(report: "ReportView") -> None:
    """Show a report's warnings, gaps, counts of claims and usage."""
    for warning in report.messages:
        warn(warning)
    for gap in report.gaps:
        say(Message("said_gap", section=gap.section_id, question=gap.question), "cyan")
    if report.status == "completed":
        for title in report.suggested_sections:
            say(Message("hint_section", title=title), "cyan")
    usage, claims = report.usage, report.citations
    if report.progress.completed:
        say(_tally(report))
    if report.status == "completed" and (claims.unsupported or claims.unchecked):
        say(Message("hint_claims", id=report.report_id))
    if usage.model_calls:
        cost = worded_if(usage.cost_usd is not None, Message("said_cost", usd=usage.cost_usd or 0))
        say(
            Message(
                "said_usage",
                tokens=usage.tokens,
                calls=usage.model_calls,
                searches=usage.searches,
                cost=cost,
            )
        )


def _headline(report: "ReportView") -> str:
    is_rewriting = report.rewritten_from and not report.version and report.status == "running"
    status = word_for("rewriting" if is_rewriting else report.status)
    return worded(Message("said_report", id=report.report_id, status=status))


def _tally(report: "ReportView") -> Message:
    claims = report.citations
    return Message(
        "said_tally",
        done=report.progress.completed,
        total=report.progress.total,
        version=worded_if(report.version > 1, Message("said_version", number=report.version)),
        supported=claims.supported,
        calculated=worded_if(
            claims.calculated, Message("said_calculated", count=claims.calculated)
        ),
        unsupported=claims.unsupported,
        unchecked=claims.unchecked,
        analysis=worded_if(claims.analysis, Message("said_analysis", count=claims.analysis)),
    )


def _section_states(report: "ReportView") -> RenderableType:
    table = Table.grid(padding=(0, 1))
    # A rewrite has the original's sections until it has chosen its own.
    for section in [] if report.stage == "plan" else report.sections:
        state = padded(word_for(section.status), 11)
        table.add_row(Text(f"  {state}", STYLES.get(section.status, "cyan")), Text(section.title))
    return table
