"""The commands that get an installation ready: `setup` and `doctor`."""

import json
import sys
from getpass import getpass
from typing import TYPE_CHECKING

import typer

from deep_research.core.locales import keyboard_encoding, path_text
from deep_research.core.variables import read_env_file
from deep_research.errors import ConfigError, CredentialError, DeepResearchError, InputError
from deep_research.evidence.decoding import decode
from deep_research.frontends.cli import terminal
from deep_research.frontends.cli.translation import padded, stdout_word_for, word_for, worded
from deep_research.messages import Message

if TYPE_CHECKING:
    from deep_research.core.settings import Settings

KEYS_PAGE = "https://platform.deepseek.com/api_keys"

app = typer.Typer()


# A key given as an argument is refused here, because Typer's own error would repeat it.
@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def setup(context: typer.Context) -> None:
    from deep_research.core.settings import Settings
    from deep_research.service import keys

    if context.args:
        terminal.say(Message("said_error", cause=Message("setup_no_arguments")), "red")
        raise typer.Exit(2)
    settings = Settings.load()
    terminal.say(Message("setup_where", address=KEYS_PAGE))
    key, trouble = _ask_for_key(settings)
    path = path_text(settings.env_file)
    if trouble:
        terminal.say(Message("setup_untried", cause=trouble), "yellow")
        replaces = read_env_file(settings.env_file).get(keys.NAME, "") not in ("", key)
        question = Message("setup_replace", path=path)
        if replaces and not (terminal.is_interactive() and terminal.confirm(question)):
            raise InputError(Message("setup_not_replaced", path=path))
    keys.save(key, settings)
    terminal.say(Message("setup_saved", path=path), "green")
    settings = settings.reloaded()
    overridden = settings.get(keys.NAME) != key
    if overridden:
        where = settings.where(keys.NAME)
        terminal.say(Message("setup_overridden", variable=keys.NAME, where=where), "yellow")
    elif not trouble:
        terminal.say(Message("setup_next"))
    terminal.say(Message("client_configuration"))
    _print_configuration(settings)
    raise typer.Exit(1 if overridden or trouble else 0)


@app.command()
def doctor() -> None:
    from deep_research.core.settings import Settings
    from deep_research.service.doctor import examine

    settings = Settings.load()
    has_fault = False
    for finding in examine(settings):
        if finding.level == "fault":
            has_fault = True
        columns = padded(stdout_word_for(finding.level), 6) + padded(word_for(finding.subject), 9)
        print(columns + settings.redact(worded(finding.message)), flush=True)
    print(worded(Message("client_configuration")))
    _print_configuration(settings)
    raise typer.Exit(1 if has_fault else 0)


def _ask_for_key(settings: "Settings") -> tuple[str, Message | None]:
    """Ask for a key until one is not refused. Return it, and why it could not be tried, if so."""
    from deep_research.service import keys

    present = settings.get(keys.NAME)
    while True:
        typed = _read_key(present).strip() or present
        if not typed:
            raise InputError(Message("setup_no_key"))
        try:
            key = keys.cleaned(typed)
            terminal.say(Message("setup_trying"))
            keys.try_out(key, settings)
        except (InputError, CredentialError) as error:
            if not terminal.is_interactive():
                raise ConfigError(error.message) from None
            terminal.say(error.message, "red")
            present = None  # Enter now gives up.
        except DeepResearchError as error:
            return key, error.message
        else:
            terminal.say(Message("setup_works"), "green")
            return key, None


def _read_key(present: str | None) -> str:
    """Read a key from the terminal without showing it, or from the first line of stdin."""
    if sys.stdin is None or not sys.stdin.isatty():
        terminal.say(Message("setup_reading"))
        return decode(sys.stdin.buffer.readline(4096)) if sys.stdin else ""
    terminal.say(Message("setup_paste"))
    if present:
        terminal.say(Message("setup_keep"))
    try:
        return getpass("> ")
    except UnicodeDecodeError as error:  # It expects UTF-8, whatever the terminal sends.
        return error.object.decode(keyboard_encoding(), "replace")


def _print_configuration(settings: "Settings") -> None:
    from deep_research.service.doctor import client_configuration

    print(json.dumps(client_configuration(settings), indent=2, ensure_ascii=False))
