"""The JSON export has the documented fields, and leads from each claim to its evidence."""

import json
import re
from pathlib import Path

from deep_research.export.formats import render_export


def test_json_has_what_the_check_found(report, reasoned, passages):
    [section] = json.loads(render_export(reasoned, passages, "json"))["sections"]
    calculated, disputed = section["claims"]
    assert (calculated["calculated"], calculated["working"]) == (True, ["6 / 3 = 2"])
    assert (disputed["conflict"], disputed["reason"]) == ("Notes says <b>not</b>.", None)
    assert section["analysis"] == ["So wait."]
    failed = json.loads(render_export(report, passages, "json"))["sections"][0]["claims"][1]
    assert failed["reason"].startswith("No year.")


def test_json_leads_from_a_claim_to_its_passage(report, passages):
    data = json.loads(render_export(report, passages, "json"))
    section = data["sections"][0]
    assert section["markdown"].startswith(
        "Prices fell [1][2]. They will **halve** by `2027` [1]. [unv"
    )
    assert [claim["verdict"] for claim in section["claims"]][:3] == [
        "supported",
        "unsupported",
        "unchecked",
    ]
    assert section["claims"][0]["evidence"][0] == {
        "passage_id": 1,
        "source": 1,
        "quote": "Prices fell to a record low.",
        "is_quotation": True,
        "page": None,
        "link": "https://a.example/p?x=1&y=2#:~:text=Prices%20fell%20to%20a%20record%20low.",
    }
    assert section["claims"][2]["evidence"][0]["link"] is None
    assert [source["passage_ids"] for source in data["sources"]] == [[1], [2], [3]]
    assert [passage["text"] for passage in data["passages"]] == [p.text for p in passages.values()]


def test_manual_lists_exactly_the_json_fields(report, passages):
    fields = set()
    json.loads(render_export(report, passages, "json"), object_hook=fields.update)
    manual = (Path(__file__).parents[2] / "docs" / "exports.md").read_text("utf-8")
    listed = manual.partition("## JSON")[2].partition("\n- ")[2].partition("\n\n")[0]
    # This report has no answer, paper or query's result, whose own fields are listed too.
    fields |= {"question", "columns", "tables", "left_out"}
    fields |= {"authors", "year", "doi", "journal", "volume", "issue", "pages"}
    assert set(re.findall(r"`(\w+)`", listed)) == fields
