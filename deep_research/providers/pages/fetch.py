"""Reads a web page, within limits on where it is, how large and how slow."""

import socket
import ssl
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any

import httpx2

from deep_research.core.settings import Settings
from deep_research.errors import UnreadableError
from deep_research.evidence import Document, read_document
from deep_research.evidence.reading import check_file_size
from deep_research.evidence.reading.blocked_pages import is_detour
from deep_research.evidence.reading.format_detection import may_need_conversion
from deep_research.messages import Message
from deep_research.providers.http import BROWSER, NetworkSettingError, proxy_for, ssl_context
from deep_research.providers.interfaces import Fetched, PageFetcher, Shown
from deep_research.providers.pages.address_guard import AddressGuard
from deep_research.providers.pages.style_sheets import StyleSheets
from deep_research.providers.reader_pool import (
    CONVERTED_PAGE,
    PACKED_PAGE,
    READERS,
    TEXT,
    Check,
    carry_on,
)

PAGE_SECONDS = 20.0
CONNECT_SECONDS = 6.0
# Behind a proxy the local resolver is often cut off, and is not worth a long wait.
PROXIED_LOOKUP_SECONDS = 4.0
MAX_REDIRECTS = 8
SELF_HOSTED = ("searxng",)
"""Such an engine may index an intranet. What any other returns is known outside already."""
SAMPLE = b"<html><body><p>Ready.</p></body></html>"
HEADERS = {
    "User-Agent": BROWSER,
    "Accept": "text/html,application/xhtml+xml,application/pdf;q=0.9,*/*;q=0.8",
    "Accept-Language": "zh-CN,zh;q=0.9,en;q=0.9",
    "Accept-Encoding": "gzip, deflate",
}


class WebReader:
    """This reads web pages. No read shares a connection or a cookie with another."""

    def __init__(
        self,
        settings: Settings,
        check: Check = carry_on,
        fetcher: PageFetcher | None = None,
        read_scans: Callable[[Document, bytes], Document] | None = None,
        judge: Callable[[Document], Shown] | None = None,
    ) -> None:
        self._fetcher = fetcher
        self._guard = AddressGuard(settings.private_hosts)
        self._settings, self._check = settings, check
        self._read_scans, self._judge = read_scans, judge
        self._style_sheets = StyleSheets(self._download_sheet)

    def read(self, url: str) -> Document:
        """Return the page's main text. Raise UnreadableError, whatever went wrong."""
        # A page that waited for a process to start would be lost if the worker died meanwhile.
        warm_up()
        data, final_url, content_type = self.download(url)
        if _is_sent_home(httpx2.URL(url), httpx2.URL(final_url)):
            raise UnreadableError(Message("unreadable_sent_home"))
        allowance = PACKED_PAGE if data.startswith(b"PK") else TEXT
        if may_need_conversion(data):
            allowance = CONVERTED_PAGE
        if b"%PDF" in data[:1024]:
            allowance = PACKED_PAGE
        if allowance is TEXT and "html" in content_type.lower():
            data += self._style_sheets.of_page(data, final_url, self.is_on_intranet(final_url))
        read = partial(read_document, data, final_url, content_type, bool(self._read_scans))
        # Each allowance has its own lane, so that no page waits for a long PDF.
        page = READERS.run(read, allowance.seconds(len(data)), allowance, self._check)
        if not page.scans and is_detour(page.text, url, final_url):
            raise UnreadableError(Message("unreadable_wall"))
        page = replace(page, url=url)
        return self._read_scans(page, data) if self._read_scans and page.scans else page

    def judge(self, page: Document) -> Shown:
        return self._judge(page) if self._judge else Shown.WHOLE

    def is_on_intranet(self, url: str) -> bool:
        try:
            host = httpx2.URL(url).raw_host.decode("ascii")
        except (httpx2.InvalidURL, UnicodeError):
            return False
        return self._guard.is_on_intranet(host, PAGE_SECONDS)

    def fetch_through_provider(self, url: str, found_by: str) -> Fetched | None:
        if self._fetcher is None:
            return None
        try:
            address = httpx2.URL(url)
            _check_form(address)
            # The provider chooses among the host's addresses itself, as a proxy does.
            host = address.raw_host.decode("ascii")
            found = self._guard.addresses(host, PROXIED_LOOKUP_SECONDS, proxied=True)
        except (UnreadableError, httpx2.InvalidURL, UnicodeError):
            return None
        if found_by in SELF_HOSTED and self._guard.is_listed(host, found):
            return None
        return self._fetcher.fetch(url)

    def download(self, url: str) -> tuple[bytes, str, str]:
        """Return the body, the address that it came from and its type, or raise UnreadableError."""
        with closing(_Deadline(PAGE_SECONDS)) as deadline:
            try:
                return self._download(httpx2.URL(url), deadline)
            except UnreadableError:
                raise
            except Exception as error:
                # Besides httpx2's own errors there are those of IDNA, TLS and SOCKS.
                raise UnreadableError(_cause(error, deadline)) from error

    def read_text(self, text: str, url: str, media_type: str) -> Document:
        # With the mark, nothing has to guess the encoding.
        data = text.encode("utf-8-sig")
        read = partial(read_document, data, url, media_type)
        return READERS.run(read, TEXT.seconds(len(data)), TEXT, self._check)

    def _download_sheet(self, url: str, page_is_on_intranet: bool) -> bytes:
        if not page_is_on_intranet and self.is_on_intranet(url):
            return b""
        return self.download(url)[0]

    def _download(self, url: httpx2.URL, deadline: "_Deadline") -> tuple[bytes, str, str]:
        # Some sites set a cookie, and redirect until it comes back.
        cookies = httpx2.Cookies()
        for _ in range(MAX_REDIRECTS + 1):
            _check_form(url)
            request = httpx2.Request("GET", url, headers=HEADERS, cookies=cookies)
            with self._open(request, deadline) as response:
                if not response.has_redirect_location:
                    body = _body(response, deadline)
                    return body, str(url), response.headers.get("Content-Type", "")
                cookies.extract_cookies(response)
                previous, url = url, url.join(response.headers["Location"])
            # A page is known to be private by the address that it was asked for at.
            is_inside = url.host != previous.host and self.is_on_intranet(str(url))
            if is_inside and not self.is_on_intranet(str(previous)):
                raise UnreadableError(Message("unreadable_leads_inside", host=url.host))
        raise UnreadableError(Message("unreadable_redirects"))

    @contextmanager
    def _open(self, request: httpx2.Request, deadline: "_Deadline") -> Iterator[httpx2.Response]:
        host = request.url.raw_host.decode("ascii")
        proxy = proxy_for(str(request.url), self._settings)
        wait = min(deadline.left(), PROXIED_LOOKUP_SECONDS) if proxy else deadline.left()
        addresses = self._guard.addresses(host, wait, proxied=bool(proxy))
        with httpx2.HTTPTransport(verify=ssl_context(), proxy=proxy) as transport:
            if proxy:
                request.extensions = deadline.extensions()
                response = transport.handle_request(request)
            else:
                response = _send_direct(transport, request, addresses, deadline)
            response.request = request
            with closing(response):
                yield response


def warm_up() -> None:
    """Return once readers are up, and have loaded what they need for a page."""
    READERS.warm_up(partial(read_document, SAMPLE, "", "text/html"))


class _Deadline:
    """A deadline cuts a page's connections when its time is up.

    A timeout alone would not do: it starts afresh with every byte that arrives.
    """

    def __init__(self, seconds: float) -> None:
        self._end = time.monotonic() + seconds
        self._sockets: list[socket.socket] = []
        self._lock = threading.Lock()
        self._was_cut = False
        self._timer = threading.Timer(seconds, self._cut)
        self._timer.daemon = True
        self._timer.start()

    @property
    def passed(self) -> bool:
        return self._was_cut or time.monotonic() >= self._end

    def left(self) -> float:
        """Return the seconds that are left, or raise TimeoutError if there are none."""
        if self.passed:
            raise TimeoutError
        return max(self._end - time.monotonic(), 0.001)

    def extensions(self, connect: float = float("inf")) -> dict[str, Any]:
        timeout = httpx2.Timeout(self.left(), connect=min(connect, self.left()))
        return {"timeout": timeout.as_dict(), "trace": self._watch}

    def close(self) -> None:
        self._timer.cancel()
        with self._lock:
            while self._sockets:
                self._sockets.pop().close()

    def _watch(self, event: str, info: dict[str, Any]) -> None:
        if event.endswith(".connect_tcp.complete"):
            with self._lock:
                # A copy, because starting TLS detaches the original.
                self._sockets.append(info["return_value"].get_extra_info("socket").dup())
            if self.passed:
                self._cut()

    def _cut(self) -> None:
        with self._lock:
            self._was_cut = True
            for connection in self._sockets:
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)


def _check_form(url: httpx2.URL) -> None:
    if url.scheme not in ("http", "https") or not url.host:
        raise UnreadableError(Message("unreadable_scheme"))
    if url.userinfo:
        raise UnreadableError(Message("unreadable_userinfo"))
    if not 0 < (80 if url.port is None else url.port) < 2**16:
        raise UnreadableError(Message("unreadable_address"))


def _send_direct(
    transport: httpx2.HTTPTransport,
    request: httpx2.Request,
    addresses: list[str],
    deadline: _Deadline,
) -> httpx2.Response:
    """Connect to the very addresses that were checked. The name goes only in Host and in TLS."""
    # IPv4 first: a broken route for IPv6 is common, and would use up the page's time.
    address, *others = sorted(addresses, key=lambda address: ":" in address)
    extensions = deadline.extensions(CONNECT_SECONDS) if others else deadline.extensions()
    extensions["sni_hostname"] = request.url.raw_host.decode("ascii").rstrip(".")
    url = request.url.copy_with(host=address)
    try:
        return transport.handle_request(
            httpx2.Request("GET", url, headers=request.headers, extensions=extensions)
        )
    except (httpx2.ConnectError, httpx2.ConnectTimeout):
        if not others:
            raise
    return _send_direct(transport, request, others, deadline)


def _is_sent_home(asked: httpx2.URL, final: httpx2.URL) -> bool:
    """Tell whether a deep link was redirected to the home page.

    Many sites do that for a page that they don't have. A short path such as `/en` may be the home
    page itself.
    """
    return "/" in asked.path.strip("/") and (final.host, final.raw_path) == (asked.host, b"/")


def _body(response: httpx2.Response, deadline: _Deadline) -> bytes:
    if not response.is_success:
        raise UnreadableError(Message("unreadable_status", status=response.status_code))
    if response.headers.get("Content-Type", "").startswith(("image/svg", "audio/", "video/")):
        raise UnreadableError(Message("unreadable_media"))
    if "," in response.headers.get("Content-Encoding", ""):
        raise UnreadableError(Message("unreadable_compressed_twice"))
    stated = response.headers.get("Content-Length", "")
    size = int(stated) if stated.isdecimal() else 0
    body = bytearray()
    for chunk in response.iter_bytes():  # httpx2 inflates a megabyte at a time.
        body += chunk
        check_file_size(body, max(size, len(body)))
    if deadline.passed:
        raise TimeoutError  # Without a stated length, a cut connection looks like the page's end.
    return bytes(body)


def _cause(error: Exception, deadline: _Deadline) -> Message:
    """Say what went wrong in our own words.

    The library's could quote a proxy's password or a server's text.
    """
    if deadline.passed or isinstance(error, TimeoutError | httpx2.TimeoutException):
        return Message("unreadable_slow", seconds=PAGE_SECONDS)
    if isinstance(error, NetworkSettingError):
        return error.clause
    if isinstance(error, httpx2.InvalidURL | UnicodeError):
        return Message("unreadable_address")
    if isinstance(error, httpx2.ProxyError):
        return Message("unreadable_proxy")
    if isinstance(error, httpx2.DecodingError):
        return Message("unreadable_compression")
    if isinstance(error, httpx2.ConnectError):
        reason: BaseException | None = error
        while reason and not isinstance(reason, ssl.SSLCertVerificationError):
            reason = reason.__cause__ or reason.__context__
        return Message("unreadable_certificate") if reason else Message("unreadable_no_connection")
    return Message("unreadable_connection", cause=type(error).__name__)
