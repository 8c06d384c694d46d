"""A real Ctrl-C, to the installed command."""

import pytest
from consoles import OWN_CONSOLE, press_ctrl_c
from harness import PATIENCE, SCRIPTS, TOPIC, until

pytestmark = pytest.mark.slow


def test_ctrl_c_cancels_the_report_and_says_how_to_resume(install):
    command = install.spawn(
        SCRIPTS / "deep-research", "run", TOPIC, env=install.shell, **OWN_CONSOLE
    )
    until(lambda: "Waiting for a worker" in install.log.read_text("utf-8"), "the command to wait")
    press_ctrl_c(command)
    assert command.wait(PATIENCE) == 130
    [report] = install.service.list_reports()
    assert report.status == "cancelled"
    assert f"deep-research resume {report.report_id}" in install.log.read_text("utf-8")
