"""Drives the dashboard, in Streamlit's test runner and in a browser."""

import socket
from pathlib import Path

from harness import SECTIONS, TOPIC, until

MARKUP = "**b** :red[r] :fire: ![i](x.png) <img src=x> $113.37 and $115.40"
NOTES = b"Tidal turbines cost 240 euros a megawatt hour in 2023. Their cost is falling each year."


def outlined_report(install):
    return install.service.create_report_plan(TOPIC, sections=SECTIONS).report_id


def saved_outline(install, report_id):
    return [(s.title, s.research) for s in install.service.get_report(report_id).sections]


def run(app_or_widget):
    app = app_or_widget.run()
    assert not app.exception
    return app


def click(app, key):
    return run(app.button(key).click())


def html(app):
    bodies = (element.proto.body for element in app.main.get("html"))
    return "\n".join(body for body in bodies if not body.startswith("<style>"))


def address(app, name):
    value = app.query_params[name]
    return value if isinstance(value, str) else value[0]


def serve(install, *command):
    """Start a command that ends with its port flag, outside the checkout, and return its URL."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    install.spawn(*command, str(port), cwd=install.folder)

    def listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    until(listening, "the dashboard", 60)
    return f"http://127.0.0.1:{port}/"


def button(page, name):
    return page.get_by_role("button", name=name)


def download(page, menu, kind, save):
    button(page, menu).click()
    page.get_by_text(kind, exact=True).click()
    with page.expect_download() as started:
        button(page, save).click()
    page.keyboard.press("Escape")
    return Path(started.value.path()).read_bytes()
