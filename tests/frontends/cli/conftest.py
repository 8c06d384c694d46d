import io
import os
import sys
import time
from types import SimpleNamespace
from unittest import mock

import pytest

from deep_research.frontends.cli import commands as cli
from deep_research.frontends.cli import terminal


@pytest.fixture
def pause(install, monkeypatch):
    """Replace the command's sleep with running the steps, unless a test says otherwise."""
    sleep = mock.Mock(side_effect=lambda seconds: install.step() or install.drain())
    clock = SimpleNamespace(monotonic=time.monotonic, sleep=sleep)
    monkeypatch.setattr("deep_research.service.waiting.time", clock)
    return sleep


@pytest.fixture
def run(install, pause, monkeypatch, capsys):
    """Run a command in this process. `typed` holds the lines of a user at a terminal."""

    def run(*arguments, typed=None):
        monkeypatch.setattr(sys, "argv", ["deep-research", *map(str, arguments)])
        keyboard = io.StringIO("".join(f"{line}\n" for line in typed or []))
        keyboard.isatty = lambda: typed is not None
        monkeypatch.setattr(sys, "stdin", keyboard)
        monkeypatch.setattr(terminal, "is_interactive", lambda: typed is not None)
        with mock.patch.dict(os.environ, install.shell), pytest.raises(SystemExit) as ending:
            cli.main()
        out, err = capsys.readouterr()
        return SimpleNamespace(code=ending.value.code, out=out, err=err)

    return run
