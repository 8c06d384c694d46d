"""Typer's command classes, changed to give help and usage errors in the user's language.

In English, Typer shows its own errors. In other languages, a message is built from the error's
attributes, or from the place where it was raised if it has none.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any, NoReturn

import typer
from typer.core import TyperCommand, TyperGroup, TyperOption

from deep_research.frontends.cli import terminal
from deep_research.frontends.cli.help import print_command_help, print_group_help
from deep_research.frontends.cli.translation import language
from deep_research.messages import Message, verbatim


class TranslatedCommand(TyperCommand):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        print_command_help(self, ctx)

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        # Typer would write "[ID] QUESTION" as "{[ID] QUESTION}...".
        pieces = super().collect_usage_pieces(ctx)
        return [piece.strip("{}.") if piece.startswith("{[") else piece for piece in pieces]

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        # Typer's error would not carry the extra arguments, so they are let through and refused here.
        takes_extra = ctx.allow_extra_args
        ctx.allow_extra_args = True
        with _translating(ctx):
            extra = super().parse_args(ctx, args)
        if extra and not takes_extra:
            message = Message("usage.extra", text=_escaped(" ".join(extra)))
            if language() == "en":
                ctx.fail(str(message))
            _fail(message, ctx)
        return extra


class TranslatedGroup(TyperGroup):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        print_group_help(self, ctx)

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        with _translating(ctx):
            return super().parse_args(ctx, args)

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        try:
            return super().resolve_command(ctx, args)
        except typer.TyperException:
            if language() == "en":
                raise
            message = Message("usage.no_command", name=repr(args[0]))
            if similar := get_close_matches(args[0], list(self.commands)):
                names = ", ".join(map(repr, similar))
                message = Message("usage.suggestion", cause=message, names=names)
            _fail(message, ctx)

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except typer.Abort:
            terminal.say(Message("typer_aborted"), "red")
            raise typer.Exit(1) from None
        except typer.TyperException:
            if language() == "en" or ctx.invoked_subcommand:
                raise
            _fail(Message("usage.missing_command"), ctx)


@contextmanager
def _translating(ctx: Any) -> Iterator[None]:
    """Show an error from parsing the arguments in the user's language."""
    try:
        yield
    except typer.TyperException as error:
        # With no arguments there is no message, and the help has been shown.
        if language() == "en" or not error.format_message().strip():
            raise
        _fail(_error_message(error, ctx), getattr(error, "ctx", None))


def _error_message(error: Any, ctx: Any) -> Message:
    """Return the message for an error of Typer's, or Typer's English if the error is unknown.

    Most of the errors' classes are private to Typer, so they are told apart by their attributes.
    """
    from pydantic import ValidationError

    from deep_research.core.validation_messages import problem_message

    if hasattr(error, "possibilities"):  # NoSuchOption
        message = Message("usage.no_option", name=_escaped(error.option_name))
        if not error.possibilities:
            return message
        names = ", ".join(sorted(error.possibilities))
        return Message("usage.possible", cause=message, names=names)
    if hasattr(error, "option_name"):  # BadOptionUsage
        is_flag = error.option_name in _flags(ctx)
        return Message(
            "usage.takes_no_value" if is_flag else "usage.needs_value", name=repr(error.option_name)
        )
    if isinstance(error, typer.BadParameter) and error.param:
        name = error.param.get_error_hint()
        if hasattr(error, "param_type"):  # MissingParameter
            return Message("usage.missing_argument", name=name)
        cause = verbatim(error.message)
        if isinstance(error.__cause__, ValidationError):
            cause = problem_message(error.__cause__.errors()[0])
        return Message("usage.invalid", name=name, cause=cause)
    return verbatim(error.format_message())


def _flags(ctx: Any) -> list[str]:
    """Return every name of the command's options that take no value."""
    names: list[str] = []
    for parameter in ctx.command.get_params(ctx):
        if isinstance(parameter, TyperOption) and parameter.is_flag:
            names += [*parameter.opts, *parameter.secondary_opts]
    return names


def _escaped(typed: str) -> str:
    """Spell out control characters, as Typer does when it repeats what was typed."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda found: f"\\x{ord(found[0]):02x}", typed)


def _fail(message: Message, ctx: Any) -> NoReturn:
    """Show a usage error, with a pointer to `--help` if there is a context, and exit."""
    terminal.say(Message("said_error", cause=message), "red")
    if ctx:
        terminal.say(Message("typer_try_help", command=ctx.command_path))
    raise typer.Exit(2) from None
