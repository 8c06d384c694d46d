"""Says things to the user on stderr, and asks for confirmation."""

import sys

import typer
from rich.console import Console

from deep_research.evidence.text import clean
from deep_research.frontends.cli.translation import worded
from deep_research.messages import Message

# Markup and emoji codes are off, so that a title such as "[red] :fire:" stays as it is.
console = Console(stderr=True, markup=False, emoji=False, highlight=False)


def say(said: Message | str, style: str | None = None) -> None:
    text = worded(said) if isinstance(said, Message) else said
    # An error may repeat a name that the user gave, escape sequences and all.
    console.print(clean(text), style=style, soft_wrap=True)


def warn(warning: Message | str) -> None:
    say(Message("said_warning", warning=warning), "yellow")


def confirm(question: Message) -> bool:
    return typer.confirm(clean(worded(question)), err=True)


def is_interactive() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()
