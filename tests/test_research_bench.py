import gzip
import json
import subprocess
import sys

import pytest
from harness import CHECKOUT, TOPIC, holding
from world import Reply

pytestmark = pytest.mark.slow

PROMPTS = [
    {"id": 7, "prompt": TOPIC, "language": "en"},
    {"id": "007", "prompt": " 储能成本的趋势如何？", "lang": "zh"},
]


def test_a_run_survives_a_kill_and_a_failure_and_pays_once(install, world, tmp_path):
    prompts, output = tmp_path / "prompts.jsonl.gz", tmp_path / "out.jsonl"
    prompts.write_bytes(gzip.compress("\n".join(map(json.dumps, PROMPTS)).encode()))
    script = CHECKOUT / "benchmarks" / "research_bench.py"
    command = [sys.executable, script, prompts, output, "--depth", "quick", "--at-once", "1"]
    install.env["DEEP_RESEARCH_SEARCH_API"] = "tavily"

    def run(*more):
        done = subprocess.run([*command, *more], env=install.env, capture_output=True, timeout=90)
        rows = [json.loads(line) for line in output.read_bytes().splitlines()]
        return done.returncode, (done.stdout + done.stderr).decode(errors="replace"), rows

    install.worker()
    with holding(world, "prose") as writing:
        first = install.spawn(*command)
        assert writing.wait(60)
        first.kill()
        first.wait()

    spent = Reply({"error": {"message": "Insufficient Balance"}}, 402)
    world.hook = lambda call: spent if call.is_model and "趋势如何" in call.text else None
    status, said, rows = run()
    assert (status, [row["id"] for row in rows]) == (1, [7])
    assert 'Prompt "007" failed' in said and "balance is spent" in said

    world.hook = lambda call: None
    status, said, rows = run()
    assert status == 0
    assert [list(row) for row in rows] == [["id", "prompt", "article"]] * 2
    assert [(r["id"], r["prompt"]) for r in rows] == [(p["id"], p["prompt"]) for p in PROMPTS]
    assert "## References" in rows[0]["article"] and "## 参考文献" in output.read_text("utf-8")
    paid = [call for call in world.calls if call.is_model and call.status == 200]
    assert f" {len(paid)} model calls" in said and "Cost: about $" in said
    assert [call.kind for call in paid].count("plan") == len(install.service.list_reports()) == 2

    status, said, kept = run("--depth", "deep")
    assert (status, kept) == (2, rows) and "another output file" in said
