"""Decides which sites a report's options let it use."""

from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import urlsplit

from deep_research.core.options import SearchConfig


def is_wanted(url: str, config: SearchConfig) -> bool:
    host, include = host_of(url), domains(config.include_domains)
    excluded = _within(host, domains(config.exclude_domains))
    return bool(host) and (not include or _within(host, include)) and not excluded


def host_of(url: str) -> str:
    """Return the host of an http(s) URL in its ASCII form, or an empty string for anything else."""
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.port != 0:
            return (parts.hostname or "").rstrip(".").encode("idna").decode()
    return ""


def domains(given: Iterable[str]) -> list[str]:
    """Return bare domains, though people also write `https://www.a.com/`, `*.a.com` and `.edu`."""
    bare = (name.split("://")[-1].lstrip("*.") for name in given)
    return [host_of(f"http://{name}").removeprefix("www.") or name for name in bare]


def _within(host: str, sites: list[str]) -> bool:
    return any(f".{host}".endswith(f".{site}") for site in sites)
