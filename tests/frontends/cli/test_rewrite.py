"""The command that makes a new report from a completed one."""

import re
from pathlib import Path

import pytest
from world import error

pytestmark = pytest.mark.slow


def test_rewrite_shows_its_stages_and_prints_the_new_reports_path(run, install):
    original = install.research(sections=["Cost"])
    done = run("rewrite", original.report_id, "A talk.", "--language", "fr", "--words", 300)
    new = install.rows(Path(done.out.strip()).parent.name)
    assert done.code == 0 and new.id != original.report_id
    assert (new.instructions, new.language, new.words) == ("A talk.", "fr", 300)
    assert "Choosing the new report's sections" in done.err and "storyline" in done.err
    assert f"Report {new.id}: rewriting" in done.err and "researching" not in done.err
    assert run("changes", new.id).out.split()[-1] == "rewrite"


def test_a_rewrite_that_fails_names_the_command_that_resumes_it(run, install, world):
    original = install.research(sections=["Cost"]).report_id
    assert "Say how the report is to be rewritten" in run("rewrite", original).err
    world.hook = lambda call: error(402, "Insufficient Balance")
    failed = run("rewrite", original, "A talk.")
    new_id = re.search(r"deep-research resume (\w+)", failed.err)[1]
    assert failed.code == 1 and new_id != original
    world.hook = lambda call: None
    assert Path(run("resume", new_id).out.strip()).parent.name == new_id
