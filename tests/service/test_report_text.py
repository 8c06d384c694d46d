"""A report's text, handed back a page at a time."""

import pytest

from deep_research.errors import (
    InputError,
)


@pytest.mark.slow
def test_pages_join_up_and_never_cut_a_character(install, service, world):
    world.lang = "zh"
    report = install.research("储能😀的成本", ["成本"])
    pages, offset = [], 0
    while offset is not None:
        page = service.get_report(report.report_id, True, offset, max_bytes=200)
        pages.append(page.content)
        offset = page.next_offset
    assert "".join(pages) == report.content and len(pages) > 5
    assert max(len(page.encode()) for page in pages) <= 200
    assert service.get_report(report.report_id, True, 3, 4).content == "储"
    assert service.get_report(report.report_id).content is None


@pytest.mark.parametrize(
    "bad", [{"offset": -1}, {"offset": 10**6}, {"max_bytes": 0}, {"wait_seconds": float("nan")}]
)
def test_bad_page_names_the_argument(service, draft, bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        service.get_report(draft, include_content=True, **bad)
