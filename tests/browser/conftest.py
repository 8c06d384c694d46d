import shutil
from urllib.parse import urlsplit

import pytest

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
PATIENCE_MS = 60_000


@pytest.fixture(autouse=True)
def chromium():
    """Return Chromium's path, or skip the test before any other fixture starts a dashboard."""
    pytest.importorskip("streamlit", reason="needs the ui extra")
    pytest.importorskip("playwright.sync_api", reason="needs the browser extra")
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        pytest.skip("needs the browser extra, and Chromium on PATH")
    return path


@pytest.fixture
def expect():
    from playwright.sync_api import expect

    expect.set_options(timeout=PATIENCE_MS)
    return expect


@pytest.fixture
def open_page(chromium):
    """Open pages, and fail the test if one asks for anything but the dashboard's own files."""
    from playwright.sync_api import sync_playwright

    asked = []

    def open_page(url, locale, **device):
        page = browser.new_context(locale=locale, **device).new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.on("request", lambda request: asked.append(request.url))
        page.on("websocket", lambda connection: asked.append(connection.url))
        page.goto(url)
        return page

    with sync_playwright() as playwright:
        no_names = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        browser = playwright.chromium.launch(executable_path=chromium, args=[*QUIET, no_names])
        yield open_page
        browser.close()
    fetched = [urlsplit(url) for url in asked if not url.startswith(("data:", "blob:"))]
    assert {url.hostname for url in fetched} == {"127.0.0.1"}
    assert not [url for url in fetched if "leak" in url.path]
