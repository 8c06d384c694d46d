"""Creating a report from a form, with a chosen id and uploads."""

import pytest
from harness import TOPIC

from deep_research.errors import (
    InputError,
)
from deep_research.service import new_report_id


@pytest.mark.parametrize("report_id", ["CON", "ABCDEF012345", "", "../abcdef012", "abcdef012345\n"])
def test_a_chosen_id_must_be_a_safe_folder_name(service, report_id):
    with pytest.raises(InputError, match="new_report_id"):
        service.create_once(report_id, TOPIC)
    assert service.list_reports() == []


def test_uploads_go_with_blank_options_and_bad_ones_are_refused(install, service):
    report_id, documents = new_report_id(), [("a.txt", b"Tides.")]
    with pytest.raises(InputError, match="search_api_config"):
        service.create_once(report_id, TOPIC, {"search_api_config": 3}, documents)
    service.create_once(report_id, TOPIC, {"search_api_config": None}, documents)
    assert install.rows(report_id).chosen.engines == ["local"]
