"""The command that refreshes a report."""

import json
from pathlib import Path

import pytest
from harbour import FERRY, Harbour
from world import Reply, error

pytestmark = pytest.mark.slow


def test_a_quiet_refresh_speaks_only_of_changes_and_failures(run, install, world):
    report_id = install.research().report_id
    nothing = Reply(json.dumps({"queries": ["storage news"], "keep": []}))
    world.hook = lambda call: nothing if '"queries"' in call.text else None
    same = run("refresh", report_id, "--quiet")
    assert (same.code, same.out, same.err) == (0, "", "")
    assert "with nothing to change" in run("changes", report_id).out

    world.hook = lambda call: error(402, "Insufficient Balance") if call.is_model else None
    failed = run("refresh", report_id, "--quiet")
    assert (failed.code, failed.out) == (1, "") and "its refresh failed" in failed.err

    world.hook = lambda call: None
    changed = run("refresh", report_id, "--quiet")
    assert (changed.code, changed.err) == (0, "") and "\n+ " in changed.out
    assert Path(changed.out.splitlines()[-1]).is_file()


@pytest.mark.parametrize("ferry", [FERRY, FERRY.replace("dawn", "noon")])
def test_a_refresh_that_could_not_read_a_source_says_so_even_if_quiet(run, install, ferry):
    harbour = Harbour(install, None)
    harbour.put("fee", 503)
    harbour.put("ferry", ferry)
    for done in (run("refresh", harbour.id, "--quiet"), run("changes", harbour.id)):
        assert done.code == 0 and "may be out of date" in done.out and "/page/fee" in done.out
        assert "nothing to change" not in done.out


def test_a_refresh_takes_a_file_and_an_address(run, install, world, tmp_path):
    harbour = Harbour(install, None)
    (path := tmp_path / "winter.md").write_text("No ferry runs in winter.", "utf-8")
    url = f"{world.sites[0]}/page/fee"
    done = run("refresh", harbour.id, "--docs", str(path), "--source", url)
    assert done.code == 0 and "+ No ferry runs in winter." in done.out
    assert install.rows(harbour.id).sources == (url,)
