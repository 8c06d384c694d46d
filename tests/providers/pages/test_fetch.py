"""Names resolve from a table, and every connection goes to the test's own server."""

import gzip
import os
import socket
import threading
import tracemalloc
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from deep_research.core.settings import Settings
from deep_research.errors import ConfigError, UnreadableError
from deep_research.providers import reader_pool
from deep_research.providers.pages import fetch, style_sheets

PUBLIC, OTHER_PUBLIC = "93.184.216.34", "93.184.216.35"
TEXT = "潮汐是月球的引力造成的，这一点在三百年前就有人说过。"
PAGE = f"<html><title>Tides</title><p>{TEXT}</p></html>".encode("gbk")


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, self.headers))
        reply = self.server.replies.pop(0) if self.server.replies else (200, {}, PAGE)
        with suppress(OSError):
            if callable(reply):
                reply(self.wfile)
                return
            status, headers, body = reply
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    do_CONNECT = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def net(monkeypatch, tmp_path):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.requests, server.replies, server.dialled, server.refusing = [], [], [], set()
    server.names = {"news.example": [PUBLIC]}
    server.over = threading.Event()
    connect = socket.socket.connect

    def resolve(host, *_, **__):
        if host not in server.names:
            raise socket.gaierror
        return [(0, 0, 0, "", (address, 0)) for address in server.names[host]]

    def dial(address, *_, **__):
        server.dialled.append(address[0])
        if address[0] in server.refusing:
            raise ConnectionRefusedError
        connection = socket.socket()
        connect(connection, server.server_address)
        return connection

    def read(url, private=""):
        given = {"DEEP_RESEARCH_DATA_DIR": str(tmp_path), "DEEP_RESEARCH_PRIVATE_HOSTS": private}
        return fetch.WebReader(Settings.load(given)).read(url)

    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("NO_PROXY", "unused.example")  # Keeps the system's proxy out too.
    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    monkeypatch.setattr(socket, "create_connection", dial)
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("A real connection"))
    server.read = read
    threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
    yield server
    server.over.set()
    server.shutdown()
    server.server_close()


def redirect(to, **headers):
    return 302, {"Location": to} | headers, b""


def test_page_is_read_from_the_address_that_was_checked(net):
    net.replies = [redirect("/b"), (200, {"Content-Encoding": "gzip"}, gzip.compress(PAGE))]
    document = net.read("http://news.example:8080/潮#top")
    assert (document.url, document.text) == ("http://news.example:8080/潮#top", TEXT)
    assert document.site == "news.example"
    assert net.dialled == [PUBLIC, PUBLIC]
    assert [path for path, _ in net.requests] == ["/%E6%BD%AE", "/b"]
    assert net.requests[0][1]["Host"] == "news.example:8080"
    assert net.requests[0][1]["User-Agent"].startswith("Mozilla/5.0")


@pytest.mark.slow
def test_no_page_is_fetched_until_a_reader_is_up(net, monkeypatch):
    monkeypatch.setattr(fetch, "READERS", readers := reader_pool.Pool(2))
    net.replies = [(404, {}, b"")]  # So nothing is read.
    with pytest.raises(UnreadableError, match="404"):
        net.read("http://news.example/a")
    assert readers._idle and all(child.started for child in readers._idle)


def test_tls_asks_for_the_name_and_not_the_address(net, monkeypatch):
    asked = []

    def wrap(_, connection, server_hostname):
        asked.append(server_hostname)
        raise fetch.ssl.SSLCertVerificationError

    monkeypatch.setattr(type(fetch.ssl_context()), "wrap_socket", wrap)
    with pytest.raises(UnreadableError, match="certificate"):
        net.read("https://news.example/")
    assert asked == ["news.example"]


def test_next_address_is_tried(net):
    net.names["news.example"], net.refusing = ["2606:4700::1", PUBLIC], {PUBLIC}
    assert net.read("http://news.example/").text == TEXT
    assert net.dialled == [PUBLIC, "2606:4700::1"]


PRIVATE = [
    *("127.0.0.1", "10.0.0.1", "172.16.0.1", "192.168.1.1", "169.254.1.1", "100.64.0.1"),
    *("0.0.0.0", "224.0.0.1", "255.255.255.255", "192.0.0.9", "::1", "::", "fe80::1", "fc00::1"),
    *("fec0::1", "ff0e::1", "::ffff:10.0.0.1", "::10.0.0.1", "64:ff9b::a00:1", "64:ff9b:1::1"),
    *("2002:a00:1::", "2001::1"),
]
SPELLINGS = ["2130706433", "0x7f000001", "0177.0.0.1", "127.1", "127.0.0.1.", "0", "198.18.0.5"]


@pytest.mark.parametrize("proxy", ["", "http://127.0.0.1:7890"])
def test_private_addresses_are_refused(net, monkeypatch, proxy):
    monkeypatch.setenv("ALL_PROXY", proxy)
    for address in PRIVATE:
        # A proxy looks the name up itself, and might choose either answer.
        net.names["news.example"] = [PUBLIC, address] if proxy else [address]
        for host in ("news.example", f"[{address}]" if ":" in address else address):
            with pytest.raises(UnreadableError, match="DEEP_RESEARCH_PRIVATE_HOSTS"):
                net.read(f"http://{host}/")
    for host in [*SPELLINGS, "localhost", "a.localhost", "printer.local", "intranet"]:
        with pytest.raises(UnreadableError, match=r"private|not valid|not found"):
            net.read(f"http://{host}/")
    assert net.dialled == []


@pytest.mark.parametrize("address", ["198.18.0.5", "198.19.255.1", "64:ff9b::5db8:d822"])
def test_names_may_resolve_to_placeholders_and_translations(net, address):
    net.names["news.example"] = [address]
    assert net.read("http://news.example/").text == TEXT


@pytest.mark.parametrize("proxy", ["", "http://127.0.0.1:7890"])
@pytest.mark.parametrize("address", ["fdfe:dcba:9876::b4", "fc00::5"], ids=["mihomo", "sing-box"])
def test_fake_ip_proxy_may_answer_with_ipv6_too(net, monkeypatch, address, proxy):
    monkeypatch.setenv("ALL_PROXY", proxy)
    net.names["news.example"] = net.names["nas.lan"] = [address, "198.18.0.5"]
    assert net.read("http://news.example/").text == TEXT
    with pytest.raises(UnreadableError, match="private"):
        net.read("http://nas.lan/")
    assert net.dialled == ["127.0.0.1" if proxy else "198.18.0.5"]


@pytest.mark.parametrize("allowed", [PUBLIC, "198.18.0.5"])
def test_private_answer_is_not_tried_when_the_allowed_one_fails(net, allowed):
    net.names["news.example"], net.refusing = ["fc00::5", "10.0.0.1", allowed], {allowed}
    with pytest.raises(UnreadableError):
        net.read("http://news.example/")
    assert net.dialled == [allowed]


@pytest.mark.parametrize(
    "to",
    [
        "http://other.example/static/check.html?ak=1&backurl=http%3A%2F%2Fnews.example%2Fs%3Fid%3D7",
        "/mp/check?target_url=http%253A%252F%252Fnews.example%252Fs",
        "/account?next=/s",
    ],
)
def test_redirect_that_remembers_the_way_back_ends_at_a_wall(net, to):
    net.names["other.example"] = [OTHER_PUBLIC]
    net.replies = [redirect(to)]
    with pytest.raises(UnreadableError, match="verification, login or error"):
        net.read("http://news.example/s?id=7")
    net.replies = [redirect(to), (200, {}, f"<p>{TEXT * 30}</p>".encode())]
    assert TEXT in net.read("http://news.example/s?id=7").text


@pytest.mark.parametrize("to", ["/new/s?id=7&from=/search", "/s?seen=/s", "/s/7"])
def test_short_page_may_have_moved(net, to):
    net.replies = [redirect(to)]
    assert net.read("http://news.example/s?id=7&from=/search").text == TEXT


@pytest.mark.parametrize("listed", ["WIKI.example", "10.0.0.0/8", "::1, 10.0.0.7"])
def test_listed_hosts_are_allowed(net, listed):
    net.names["wiki.example"] = ["10.0.0.7"]
    assert net.read("http://wiki.example/", listed).text == TEXT
    with pytest.raises(UnreadableError, match="private"):
        net.read("http://192.168.0.1/", listed)


@pytest.mark.parametrize("listed", ["wiki.example", "10.0.0.0/8"])
def test_a_public_address_may_not_redirect_into_the_intranet(net, listed):
    net.names["wiki.example"] = ["10.0.0.7"]
    net.replies = [redirect("http://wiki.example/plan")]
    with pytest.raises(UnreadableError, match=r"leads to wiki\.example"):
        net.read("http://news.example/", listed)
    assert net.dialled == [PUBLIC]
    net.replies = [redirect("http://news.example/plan")]
    assert net.read("http://wiki.example/", listed).text == TEXT


@pytest.mark.parametrize("entry", ["10.0.0.0/99", "http://wiki", "wiki:80", "*", "10.0.0.256"])
def test_bad_entry_is_a_configuration_error(net, entry):
    with pytest.raises(ConfigError, match="DEEP_RESEARCH_PRIVATE_HOSTS has the entry"):
        net.read("http://news.example/", entry)


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("http://10.0.0.1/", "private"),
        ("file:///notes.txt", "not an http"),
        ("ftp://news.example/", "not an http"),
        ("http://me:secret@news.example/", "password"),
        ("http://news.example:99999/", "not valid"),
        ("http://[bad/", "not valid"),
        ("http://unknown.example/", "not found"),
    ],
)
def test_bad_address_is_refused_first_and_after_a_redirect(net, url, cause):
    net.replies = [redirect(url)]
    for start in (url, "http://news.example/"):
        with pytest.raises(UnreadableError, match=cause):
            net.read(start)
    assert net.dialled == [PUBLIC]


def test_cookies_last_for_one_page_and_one_site(net):
    net.names["other.example"] = [OTHER_PUBLIC]
    net.replies = [redirect("/b", **{"Set-Cookie": "seen=1"}), redirect("http://other.example/")]
    net.read("http://news.example/")
    net.read("http://news.example/")
    assert [headers["Cookie"] for _, headers in net.requests] == [None, "seen=1", None, None]


def test_proxy_carries_names_that_only_it_can_resolve(net, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", "http://me:secret@127.0.0.1:7890")
    assert net.read("http://far.example/a").text == TEXT
    net.replies = [(403, {}, b"")]
    with pytest.raises(UnreadableError, match=r"^the proxy would not connect to it$"):
        net.read("https://far.example/a")
    assert net.dialled == ["127.0.0.1"] * 2
    assert [path for path, _ in net.requests] == ["http://far.example/a", "far.example:443"]


@pytest.mark.parametrize(
    ("replies", "cause"),
    [
        ([(404, {}, PAGE)], "HTTP 404"),
        ([redirect("/")] * 20, "redirects too many"),
        ([(200, {"Content-Length": "99999999"}, PAGE)], "larger than 25 MB"),
        ([(200, {"Content-Length": "999999999"}, b"%PDF-1.7")], "larger than 200 MB"),
        ([(200, {"Content-Length": "9999"}, PAGE)], "connection failed"),
        ([(200, {"Content-Encoding": "gzip"}, PAGE)], "damaged"),
        ([(200, {"Content-Type": "video/mp4"}, b"")], "video"),
        ([(200, {}, b"")], "no text"),
        ([lambda out: out.write(b"nonsense\r\n\r\n")], "connection failed"),
    ],
)
def test_failure_names_its_cause(net, replies, cause):
    net.replies = list(replies)
    with pytest.raises(UnreadableError, match=cause):
        net.read("http://news.example/")


def test_inflating_stops_at_the_cap(net):
    net.replies = [(200, {"Content-Encoding": "gzip"}, gzip.compress(bytes(50 * 2**20)) * 10)]
    tracemalloc.start()
    try:
        with pytest.raises(UnreadableError, match="larger than 25 MB"):
            net.read("http://news.example/")
        assert tracemalloc.get_traced_memory()[1] < 40 * 2**20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("start", [b"HTTP/1.1 200 OK\r\nX: ", b"HTTP/1.1 200 OK\r\n\r\n"])
def test_trickle_is_cut_off(net, monkeypatch, start):
    def trickle(out):
        out.write(start)
        while not net.over.wait(0.02):
            out.write(b"a")

    monkeypatch.setattr(fetch, "PAGE_SECONDS", 0.2)
    net.replies = [trickle]
    with pytest.raises(UnreadableError, match="took longer"):
        net.read("http://news.example/")


def test_silent_resolver_is_not_waited_for(net, monkeypatch):
    monkeypatch.setattr(fetch, "PAGE_SECONDS", 0.05)
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: net.over.wait() and [])
    with pytest.raises(UnreadableError, match="took longer"):
        net.read("http://news.example/")


def page_with_sheet(href):
    link = f'<link href="{href}" rel=stylesheet>'
    page = f'{link}<p>The fee is <span class="was">12</span> 9 euros.</p>'
    return 200, {"Content-Type": "text/html"}, page.encode()


SHEET = (200, {}, b"p .was { display: none }")


def test_a_linked_style_sheet_hides_text_and_is_fetched_once(net, tmp_path, monkeypatch):
    monkeypatch.setattr(style_sheets, "WAIT_SECONDS", 60)
    net.replies = [page_with_sheet("/a.css"), SHEET, page_with_sheet("../a.css")]
    reader = fetch.WebReader(Settings.load({"DEEP_RESEARCH_DATA_DIR": str(tmp_path)}))
    for path in ("one", "news/two"):
        assert reader.read(f"http://news.example/{path}").text == "The fee is 9 euros."
    assert len(net.requests) == 3


@pytest.mark.parametrize("href", ["http://10.0.0.7/a.css", "http://192.168.0.1/a.css", "http://["])
def test_a_public_page_gets_no_style_sheet_from_a_private_address(net, href):
    net.replies = [page_with_sheet(href), SHEET]
    assert "12" in net.read("http://news.example/", "10.0.0.0/8").text
    assert net.dialled == [PUBLIC]


def test_a_page_is_read_without_a_style_sheet_that_is_late(net, monkeypatch):
    monkeypatch.setattr(style_sheets, "WAIT_SECONDS", 0)
    monkeypatch.setattr(fetch.WebReader, "_download_sheet", lambda *_: b"" * net.over.wait())
    net.replies = [page_with_sheet("/a.css")]
    assert "9 euros" in net.read("http://news.example/").text
