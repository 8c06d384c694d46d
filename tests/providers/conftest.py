import pytest
from providers.stub import Clock

from deep_research.providers.search import rate_limits


@pytest.fixture
def clock(monkeypatch):
    """The engines' paces, fresh and in simulated time."""
    monkeypatch.setattr(rate_limits, "_paces", rate_limits._OwnPaces())
    monkeypatch.setattr(rate_limits, "time", clock := Clock())
    return clock
