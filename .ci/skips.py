"""Reads pytest's JUnit files, so that no test is left out of CI unnoticed.

skips.py not-run RESULTS        Print those of the test ids on standard input that did not run.
skips.py forbid RESULTS [GOOD]  Fail if a test was skipped, unless its reason matches GOOD.
"""

import re
import sys
from xml.etree import ElementTree


def print_not_run(results: str) -> None:
    """Print the listed tests that were skipped, or that the results do not mention at all.

    The results alone are not enough. If a shared helper skips several modules as they are
    imported, pytest-xdist reports only the first of them.
    """
    ran = {
        f"{case.attrib['classname'].replace('.', '/')}.py::{case.attrib['name']}"
        for case in ElementTree.parse(results).iter("testcase")
        if case.find("skipped") is None
    }
    for test in sys.stdin.read().splitlines():
        if re.match(r"[^\s:]+\.py::", test) and test not in ran:
            print(test)


def forbid_skips(results: str, good_reasons: str = "") -> None:
    unexplained = []
    for case in ElementTree.parse(results).iter("testcase"):
        for skip in case.iter("skipped"):
            reason = skip.get("message", "")
            if reason == "collection skipped":  # A whole module's reason is in the text.
                reason = (skip.text or "").partition("Skipped: ")[2].rstrip("'\")")
            if not (good_reasons and re.search(good_reasons, reason)):
                unexplained.append(f"{case.get('classname')}::{case.get('name')}: {reason}")
    if unexplained:
        sys.exit("\n".join(["These tests were skipped, but must run:", *unexplained]))


if __name__ == "__main__":
    command, *arguments = sys.argv[1:]
    {"not-run": print_not_run, "forbid": forbid_skips}[command](*arguments)
