from freezegun import freeze_time

from deep_research.providers.search.dates import normal_date


def test_dates():
    dates = {
        "2025-04-09T23:00:00Z": "2025-04-09",
        "2025/4/9": "2025-04-09",
        "Wed, 09 Apr 2025 10:00:00 GMT": "2025-04-09",
        "Apr 9, 2025": "2025-04-09",
        "1744200000": "2025-04-09",
        "3天前": "2026-02-28",
        "5小时前": "2026-03-02",
        "昨天 10:00": "2026-03-02",
        "12月5日": "2025-12-05",
    } | dict.fromkeys(["", "0", "3.5", "2025-13-45", "1970-01-01", "recently"], "")
    with freeze_time("2026-03-02 17:00", ignore=["openai"]):
        assert {text: normal_date(text) for text in dates} == dates
