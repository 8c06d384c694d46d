import os

import pytest
from harness import CHECKOUT


@pytest.fixture
def visit(install, monkeypatch):
    """Open the dashboard in a new session, as a reload does."""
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
