import pytest
from harness import SECTIONS, TOPIC


@pytest.fixture
def service(install):
    return install.service


@pytest.fixture
def draft(service):
    """Return the id of a report that has an outline, and whose status is `draft`."""
    return service.create_report_plan(TOPIC, {"search_api": "tavily"}, sections=SECTIONS).report_id
