"""A page's title loses its site's name, and nothing else."""

import pytest

from deep_research.evidence import Document
from deep_research.evidence.page_titles import without_site
from deep_research.providers.interfaces import SearchResult
from deep_research.sources.web_page import described


@pytest.mark.parametrize(
    ("title", "heading", "expected"),
    [
        ("Tides - a history | The Sea News", "", "Tides - a history"),
        ("Tides - Wikipedia", "Wikipedia", "Tides"),
        ("储能装机翻番_能源频道_新浪网", "储能装机翻番", "储能装机翻番"),
        ("储能装机翻番-新浪网", "", "储能装机翻番"),
        ("Tides | Science | Elsewhere", "Tides", "Tides"),
        ("Sea News | Prices", "Sea News", None),
        ("Annual report - 2024", "Annual report", None),
        ("Tides - a history", "Tides - a history", None),
        ("京津冀-长三角比较", "", None),
        ("All about anti-wikipedia", "", None),
        ("Wikipedia", "", None),
    ],
)
def test_a_suffix(title, heading, expected):
    found = without_site(title, "https://en.wikipedia.org/", ["Sea News", "新浪网"], [heading])
    assert found == (expected or title)


def test_a_search_results_title_loses_it_too():
    result = SearchResult("https://www.seanews.example/a", "Tides | Sea News", "")
    assert described(result, Document(result.url, "", "Text.")).title == "Tides"
