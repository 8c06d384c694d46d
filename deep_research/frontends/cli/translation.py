"""Chooses the command line's language, and words messages in it."""

import os
import sys
from collections.abc import Mapping

from rich.cells import cell_len

from deep_research.core.locales import system_locale
from deep_research.core.variables import find_origins, layered_values, variable
from deep_research.errors import ConfigError
from deep_research.messages import Message, catalogue, wording_for


def language() -> str:
    variables: Mapping[str, str]
    try:
        _, places = find_origins(None)
        variables = layered_values(places)
    except ConfigError:  # The command reports it, and needs a language for that.
        variables = os.environ
    return wording_for(variables.get(variable("ui_language")) or system_locale())


def worded(message: Message) -> str:
    return message.worded(language())


def worded_if(condition: object, clause: Message) -> str:
    """Word a clause if the condition holds, or else return an empty string."""
    return worded(clause) if condition else ""


def word_for(code: str) -> str:
    """Return the word for a status, a verdict or the like. In English that is the code itself."""
    return worded(Message(f"word.{code}")) if f"word.{code}" in catalogue() else code


def stdout_word_for(code: str) -> str:
    """Return a code as stdout shows it: worded for a terminal, and unchanged for a program."""
    return word_for(code) if sys.stdout.isatty() else code


def padded(text: str, width: int) -> str:
    """Pad text to a width in columns, of which a Chinese character takes two."""
    return text + " " * (width - cell_len(text))
