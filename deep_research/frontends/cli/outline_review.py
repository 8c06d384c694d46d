"""The review of an outline at the prompt: its commands, and what each changes."""

import sys
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING, Any

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from deep_research.errors import ConfigError, InputError
from deep_research.frontends.cli.progress import follow
from deep_research.frontends.cli.terminal import console, say
from deep_research.frontends.cli.translation import worded, worded_if
from deep_research.messages import Message

if TYPE_CHECKING:
    from deep_research.service import ReportService
    from deep_research.service.views import ReportView


def review_outline(service: "ReportService", report: "ReportView") -> None:
    """Let the user edit the outline until they accept it. Each edit is saved as it is made."""
    problem = report.cause
    while True:
        say(f"\n{report.title}", "bold")
        if report.reader:
            say(Message("review_reader", reader=report.reader))
        console.print(_outline_table(report))
        for question in report.questions:
            say(Message("review_question", question=question), "cyan")
        if most := report.at_most:
            cost = worded_if(
                most.cost_usd is not None, Message("review_cost", usd=most.cost_usd or 0)
            )
            say(
                Message(
                    "review_estimate",
                    searches=most.searches,
                    tokens=most.tokens,
                    cost=cost,
                    minutes=most.minutes,
                )
            )
        say(Message("review_help"), "dim")
        if problem:  # Last, or a long outline would scroll it out of sight.
            say(problem, "red")
        command, rest = _first_word(_ask())
        if command.lower() in ("", "y", "yes"):
            return
        if command.lower() in ("q", "quit", "n", "no"):
            raise KeyboardInterrupt
        try:
            change = _change(report, command.lower(), rest)
            service.update_report_outline(report.report_id, **change, wait_seconds=0)
            report = follow(service, report.report_id)
            problem = report.cause
        except (InputError, ConfigError) as error:
            problem = error.message


def _outline_table(report: "ReportView") -> RenderableType:
    table = Table.grid(padding=(0, 1))
    for number, section in enumerate(report.sections, 1):
        title = Text(section.title)
        if not section.research:
            title.append(worded(Message("review_unresearched")), "dim")
        if section.description:
            title.append(f"\n{section.description}", "dim")
        table.add_row(f"{number:>3}.", title)
    return table


def _ask() -> str:
    if not sys.stdout.isatty():  # `input` would write its prompt there.
        return console.input("> ")
    with suppress(ImportError):  # Makes the arrow keys work. Windows needs no module for that.
        import_module("readline")
    return input("> ")


def _first_word(line: str) -> tuple[str, str]:
    """Split a line into its first word and the rest.

    Any space parts them, including the full-width one of Chinese input methods.
    """
    first, rest, *_ = [*line.strip().split(maxsplit=1), "", ""]
    return first, rest


def _change(report: "ReportView", command: str, rest: str) -> dict[str, Any]:
    """Return the arguments of `update_report_outline` for a command typed in the review."""
    sections = [section.model_dump() for section in report.sections]
    number, text = _first_word(rest)

    def place(given: str) -> int:
        if not given.isdecimal() or not 1 <= int(given) <= len(sections):
            raise InputError(Message("review_number", count=len(sections)))
        return int(given) - 1

    match command:
        case "title" | "redo" if rest:
            return {"title" if command == "title" else "feedback": rest}
        case "reader":
            return {"reader": rest}
        case "add":
            sections.append({"title": rest})
        case "remove" if len(sections) == 1:
            raise InputError(Message("last_section"))
        case "remove" if not text:
            del sections[place(number)]
        case "move":
            sections.insert(place(text), sections.pop(place(number)))
        case "rename" | "describe":
            sections[place(number)]["title" if command == "rename" else "description"] = text
        case "research" if not text:
            section = sections[place(number)]
            section["research"] = not section["research"]
        case "research" if text.lower() in ("on", "off"):
            sections[place(number)]["research"] = text.lower() == "on"
        case _:
            raise InputError(Message("review_command"))
    return {"sections": sections}
