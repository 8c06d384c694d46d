"""The dashboard server's CPU time, with Chromium as its reader. It needs the browser extra."""

import shutil
import time

import rig
from dashboards import serve
from playwright.sync_api import Page, sync_playwright

SIZES = {"usual": (6, 600), "long": (25, 2400)}
"""Each report has this many sections, of this many tokens."""
WATCHED_SECONDS = 15


def pages(server: str | None) -> rig.Figures:
    """The progress page while a model is slow to answer, then opening the report, and an editor."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        return {name: _measure(server, browser.new_page(), *size) for name, size in SIZES.items()}


def _measure(server: str | None, page: Page, sections: int, tokens: int) -> rig.Figures:
    page.set_default_timeout(300_000)
    with rig.installed(server) as install:
        writer = rig.Lifelike(install.world, section_tokens=tokens)
        install.world.hook = writer
        report_id = install.start(sections=[f"Storage {n}" for n in range(sections)])
        while install.service.get_report(report_id).progress.completed < sections:
            install.step()
        with rig.holding(install.world, "json") as held:
            install.worker()
            held.wait()
            url, pid = _start_dashboard(install)
            page.goto(f"{url}?report={report_id}")
            page.locator(".dr-report").wait_for(state="attached")
            page.wait_for_timeout(3000)
            used, started = rig.cpu_seconds(pid), time.monotonic()
            page.wait_for_timeout(WATCHED_SECONDS * 1000)
            share = (rig.cpu_seconds(pid) - used) / (time.monotonic() - started)
        install.world.hook = writer
        install.wait(report_id)
        url, pid = _start_dashboard(install)  # A new server has nothing of the report in memory.
        page.goto(url)
        page.locator("textarea").first.wait_for()
        _wait_until_drawn(page)
        used = rig.cpu_seconds(pid)
        page.goto(f"{url}?report={report_id}")
        menu = page.locator(".st-key-icon-menu-2 button:visible")
        menu.wait_for()
        _wait_until_drawn(page)
        opening = rig.cpu_seconds(pid) - used
        menu.click()
        used = rig.cpu_seconds(pid)
        page.locator("[role=menuitem]").first.click()
        page.locator(".st-key-tool textarea").wait_for()
        _wait_until_drawn(page)
        editor = rig.cpu_seconds(pid) - used
        page.close()
        claims = install.service.get_claims(report_id)
    return {
        "words": sum(len(claim.sentence.split()) for claim in claims),
        "progress_percent_of_a_core": round(100 * share, 1),
        "open_report_cpu_s": round(opening, 2),
        "open_editor_cpu_s": round(editor, 2),
    }


def _start_dashboard(install: rig.Install) -> tuple[str, int]:
    """Return a new server's address and process id."""
    url = serve(install, rig.SCRIPTS / "deep-research", "ui", "--no-browser", "--port")
    return url, install._processes[-1].pid


def _wait_until_drawn(page: Page) -> None:
    page.locator("[data-test-script-state=notRunning]").wait_for()
    page.wait_for_timeout(1000)


if __name__ == "__main__":
    rig.main(__doc__, {"pages": pages})
