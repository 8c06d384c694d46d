"""Reads dates in the many ways in which engines write them."""

import re
from contextlib import suppress
from datetime import date, datetime, timedelta
from email.utils import parsedate_to_datetime

from deep_research.providers.catalog import BEIJING

RANGE_DAYS = {"day": 1, "week": 7, "month": 31, "year": 366}
NUMERIC = re.compile(r"(?:(\d{4})\s*[-/.年]\s*)?(\d{1,2})\s*[-/.月]\s*(\d{1,2})(?!\d)")
AGO = re.compile(r"(\d{1,3})\s*(分钟|小时|天)前")
UNIT_MINUTES = {"分钟": 1, "小时": 60, "天": 1440}
DAYS_AGO = {"刚刚": 0, "今天": 0, "昨天": 1, "前天": 2}


def normal_date(text: str) -> str:
    """Return the date as YYYY-MM-DD, or an empty string for anything that is not surely a date."""
    text, now = text.strip(), datetime.now(BEIJING)
    if ago := AGO.match(text):
        return str((now - timedelta(minutes=int(ago[1]) * UNIT_MINUTES[ago[2]])).date())
    if text[:2] in DAYS_AGO:
        return str(now.date() - timedelta(DAYS_AGO[text[:2]]))
    with suppress(ValueError, OverflowError):
        if (parts := NUMERIC.match(text)) and (parts[1] or "月" in text):
            month, day = int(parts[2]), int(parts[3])
            latest_year = now.year - 1 if (month, day) > (now.month, now.day) else now.year
            year = int(parts[1] or latest_year)
            return str(date(year, month, day)) if year > 1970 else ""  # Zero stands for unknown.
        if re.fullmatch(r"[1-9]\d{8,9}", text):
            return str(datetime.fromtimestamp(int(text), BEIJING).date())
        return str(parsedate_to_datetime(text if ":" in text else f"{text} 00:00").date())
    return ""


def in_beijing(text: str) -> str:
    """Convert an ISO time that names its zone to Beijing time. Other text stays as it is."""
    with suppress(ValueError, OverflowError):
        if (time := datetime.fromisoformat(text)).tzinfo:
            return time.astimezone(BEIJING).isoformat()
    return text


def earliest(time_range: str) -> date:
    """Return the first day that is within the range somewhere on earth."""
    return (datetime.now(BEIJING) - timedelta(RANGE_DAYS[time_range], hours=20)).date()
