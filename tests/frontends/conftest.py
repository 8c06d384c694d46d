import io
import os
import sys
import time
from types import SimpleNamespace
from unittest import mock

import pytest
from harness import CHECKOUT

from deep_research.frontends.cli import commands as cli
from deep_research.frontends.cli import terminal


@pytest.fixture
def pause(install, monkeypatch):
    """What happens while the command waits: the steps run, unless a test says otherwise."""
    sleep = mock.Mock(side_effect=lambda seconds: install.step() or install.drain())
    clock = SimpleNamespace(monotonic=time.monotonic, sleep=sleep)
    monkeypatch.setattr("deep_research.service.waiting.time", clock)
    return sleep


@pytest.fixture
def run(install, pause, monkeypatch, capsys):
    """`typed` are the lines of a user at a terminal."""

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


@pytest.fixture
def visit(install, monkeypatch):
    """Opens the dashboard in a new session, as a reload does."""
    testing = pytest.importorskip("streamlit.testing.v1", reason="needs the ui extra")
    from deep_research.frontends.dashboard.session import open_service

    monkeypatch.setattr(os, "environ", install.env)

    def visit(**query):
        app = testing.AppTest.from_file(CHECKOUT / "app.py", default_timeout=30)
        app.query_params.update(query)
        assert not app.run().exception
        return app

    yield visit
    open_service.clear()
