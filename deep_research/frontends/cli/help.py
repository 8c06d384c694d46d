"""Prints `--help` from the catalogue of messages.

Typer's own help has English headings, and cuts off Chinese, which has no spaces to break at.
A command's help is `help.COMMAND`, and a parameter's is `help.COMMAND.NAME`, or else `help.any.NAME`.
"""

from typing import Any

from rich.console import Console
from rich.table import Column, Table
from typer.core import TyperCommand, TyperGroup, TyperOption

from deep_research.frontends.cli.translation import worded
from deep_research.messages import Message, catalogue

_console = Console(markup=False, emoji=False, highlight=False)


def print_group_help(group: TyperGroup, ctx: Any) -> None:
    """Print the program's own help, and the first line of each command's."""
    _print_help(group, ctx, "help.deep-research")
    summaries = {name: worded(Message(f"help.{name}")) for name in group.commands}
    rows = [(name, text.partition("\n")[0]) for name, text in summaries.items()]
    _print_rows(Message("typer_commands"), rows)


def print_command_help(command: TyperCommand, ctx: Any) -> None:
    _print_help(command, ctx, f"help.{command.name}")


def _print_help(command: TyperCommand | TyperGroup, ctx: Any, key: str) -> None:
    line = " ".join([ctx.command_path, *command.collect_usage_pieces(ctx)])
    _console.print(worded(Message("typer_usage", line=line, about=Message(key))))
    arguments: list[tuple[str, str]] = []
    options: list[tuple[str, str]] = []
    for parameter in command.get_params(ctx):
        own = f"{key}.{parameter.name}"
        text = worded(Message(own if own in catalogue() else f"help.any.{parameter.name}"))
        if parameter.default and parameter.default is not True:
            text += worded(Message("typer_default", value=str(parameter.default)))
        value = parameter.metavar or str(parameter.name).upper()
        if isinstance(parameter, TyperOption):
            flags = ", ".join([*parameter.opts, *parameter.secondary_opts])
            options.append((flags if parameter.is_flag else f"{flags} {value}", text))
        else:
            arguments.append((value, text))
    _print_rows(Message("typer_arguments"), arguments)
    _print_rows(Message("typer_options"), options)


def _print_rows(title: Message, rows: list[tuple[str, str]]) -> None:
    table = Table.grid(Column(style="cyan", no_wrap=True), Column(overflow="fold"), padding=(0, 2))
    for name, text in rows:
        table.add_row(f"  {name}", text)
    if rows:
        _console.print(f"\n{worded(title)}", style="bold")
        _console.print(table)
