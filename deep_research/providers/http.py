"""Decides how requests leave this machine: by which proxy, with which certificates, how long."""

import ipaddress
import re
import ssl
import time
import urllib.request
from collections.abc import Callable
from contextlib import closing, suppress
from functools import cache, partial
from typing import Any
from urllib.parse import urlsplit

import httpx2

from deep_research.core.settings import Settings
from deep_research.errors import ConfigError
from deep_research.messages import Message
from deep_research.providers.timeouts import within

CONNECT_SECONDS = 15
MAX_REPLY_BYTES = 64_000_000
BROWSER = (
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 "
    "(KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36"
)
TOO_LARGE = Message("network_reply_too_large", size=MAX_REPLY_BYTES // 10**6)


class ReplyTooLargeError(httpx2.ReadError):
    """A reply was too large. This is the library's kind of error, so that the SDKs pass it on."""


class NetworkSettingError(ConfigError):
    """A proxy or certificate setting can't be used.

    `clause` lacks the full stop, so that it can also say why a page was not read.
    """

    def __init__(self, clause: Message) -> None:
        super().__init__(Message("network_setting", clause=clause))
        self.clause = clause


def proxy_for(url: str, settings: Settings | None = None) -> str | None:
    """Return the proxy that the environment, `.env` or the system sets for a URL.

    Loopback addresses get none. Raise ConfigError for a proxy that cannot be used, rather than
    going around it.
    """
    parts = urlsplit(url)
    host = parts.hostname or ""
    kinds = ("http", "https", "all", "no")
    saved = {k: v for k in kinds if settings and (v := settings.get(f"{k.upper()}_PROXY"))}
    proxies: dict[str, str]
    bypassed: Callable[[str], Any]
    if saved:
        proxies = saved | urllib.request.getproxies_environment()
        bypassed = partial(urllib.request.proxy_bypass_environment, proxies=proxies)  # type: ignore[attr-defined]
    else:
        proxies, bypassed = urllib.request.getproxies(), urllib.request.proxy_bypass
    proxy = (proxies.get(parts.scheme) or proxies.get("all") or "").strip()
    if not proxy or _is_loopback(host) or _in_ranges(host, proxies.get("no", "")):
        return None
    if bypassed(parts.netloc.rpartition("@")[2]):
        return None
    # Clash writes socks://, and Python reads a SOCKS proxy in the Windows settings as socks4://.
    vague = "socks4?" if "socks" in proxies else "socks"
    proxy = re.sub(f"(?i)^{vague}://", "socks5h://", proxy if "://" in proxy else f"http://{proxy}")
    with suppress(ValueError, httpx2.InvalidURL):
        if httpx2.Proxy(proxy).url.host:
            return proxy
    raise NetworkSettingError(Message("network_proxy_unusable", scheme=parts.scheme.upper()))


def _is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"
    # Servers print 0.0.0.0 as their address, and people paste it.
    return address.is_loopback or address.is_unspecified


def _in_ranges(host: str, no_proxy: str) -> bool:
    """Tell whether the host is in a range in NO_PROXY, such as 10.0.0.0/8, which urllib ignores."""
    for entry in no_proxy.split(","):
        with suppress(ValueError):
            if ipaddress.ip_address(host) in ipaddress.ip_network(entry.strip(), strict=False):
                return True
    return False


@cache
def ssl_context() -> ssl.SSLContext:
    """Return the system's trusted certificates, or those of SSL_CERT_FILE. They are loaded once."""
    try:
        return httpx2.create_ssl_context()
    except OSError as error:
        raise NetworkSettingError(
            Message("network_certificates_unusable", cause=str(error.strerror))
        ) from None


@cache
def api_client(proxy: str | None = None) -> httpx2.Client:
    """Return the client for models and engines. A request's timeout is for the whole exchange.

    It follows no redirect, and refuses no address: it is not for pages that a search found.
    """
    return httpx2.Client(transport=_DeadlineTransport(proxy), trust_env=False)


class _DeadlineTransport(httpx2.BaseTransport):
    """Socket timeouts start again with every byte, so the caller waits on a thread instead."""

    def __init__(self, proxy: str | None) -> None:
        limits = httpx2.Limits(max_connections=None, max_keepalive_connections=32)
        self._pool = httpx2.HTTPTransport(verify=ssl_context(), proxy=proxy, limits=limits)

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        timeouts = request.extensions["timeout"]
        seconds = timeouts["read"]
        request.extensions["timeout"] = timeouts | {"connect": min(seconds, CONNECT_SECONDS)}
        deadline = time.monotonic() + seconds

        def exchange() -> httpx2.Response:
            try:
                return _read(self._pool.handle_request(request), deadline)
            except httpx2.RequestError:
                raise
            except Exception as error:  # The SOCKS library's own errors arrive untranslated.
                raise httpx2.TransportError(f"{type(error).__name__}: {error}") from None

        try:
            return within(seconds, exchange)
        except TimeoutError:
            raise httpx2.ReadTimeout("The deadline passed.") from None


def _read(response: httpx2.Response, deadline: float) -> httpx2.Response:
    """Read the body, but hang up once the deadline has passed, which tells a model to stop writing."""
    body = bytearray()
    with closing(response):
        for chunk in response.iter_raw():
            body += chunk
            if time.monotonic() > deadline:
                raise httpx2.ReadTimeout("The deadline passed.")
            if len(body) > MAX_REPLY_BYTES:
                raise ReplyTooLargeError(str(TOO_LARGE))
    stream = httpx2.ByteStream(bytes(body))
    return httpx2.Response(response.status_code, headers=response.headers, stream=stream)
