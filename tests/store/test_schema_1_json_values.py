"""The third migration rewrites the JSON of schema 1, and leaves that of schema 2 alone."""

import json

import pytest
from playhouse.migrations import Runner

from deep_research.core.hashing import key_of
from deep_research.core.records import Claim
from deep_research.messages import Message, verbatim
from deep_research.store import Store
from deep_research.store.schema import MIGRATIONS

ENGLISH = 'The engine\'s "key" was 100% refused: 拒绝?'
CONVERTED = verbatim(ENGLISH).to_json()
MESSAGE = Message("claim_pending").to_json()
RESULT = {"url": "https://a.example/", "title": "A", "text": "A stray \x00 and \ud800."}


@pytest.fixture
def db(each_database, released):
    """Return a database that schema 1 filled, and that the second release then upgraded."""
    db = released()
    Runner(db, str(MIGRATIONS)).up("0002_runs")
    return db


def upgrade(install):
    Store(install.settings).database.close()


def execute(db, sql, *values):
    return db.execute_sql(sql.replace("?", db.param), values)


def column(db, table, name):
    return [json.loads(value) for (value,) in execute(db, f'select "{name}" from "{table}"')]


def test_english_becomes_messages(install, db):
    def stored():
        errors = [e for table in ("report", "run", "step") for e in column(db, table, "error")]
        warnings = [w for warnings in column(db, "step", "warnings") for w in warnings]
        return [*filter(None, errors), *warnings]

    before = stored()
    assert before and all(isinstance(text, str) for text in before)
    upgrade(install)
    assert sorted(Message.from_json(saved).worded("zh") for saved in stored()) == sorted(before)


def test_claims_gain_their_missing_fields(install, db):
    def stored():
        claims = (claim for claims in column(db, "section", "claims") for claim in claims)
        return sorted(claims, key=lambda claim: json.dumps(claim, sort_keys=True))

    before = stored()
    assert {len(claim) for claim in before} == {3}
    upgrade(install)
    after = stored()
    assert {len(claim) for claim in after} == {8}
    assert set(map(Claim.from_json, after)) == {
        Claim(claim["sentence"], tuple(claim["passage_ids"]), claim["verdict"]) for claim in before
    }


def test_journalled_calls_take_todays_form(install, db):
    old_result = RESULT | {"partial": False, "heading": ""}
    cases = {
        "search": (
            {"results": [old_result], "warnings": [ENGLISH]},
            {"results": [RESULT], "warnings": [CONVERTED]},
        ),
        "failed search": (
            {"results": [], "warnings": [ENGLISH], "failed": True},
            {"results": [], "warnings": [CONVERTED], "failed": True},
        ),
        "refusal": ({"error": "long", "message": ENGLISH}, {"error": "long", "message": CONVERTED}),
        key_of("scouting failed"): (ENGLISH, CONVERTED),
    }
    [step] = execute(db, "select min(id) from step").fetchone()
    for key, (old, _) in cases.items():
        execute(db, 'insert into "call" values (?, ?, ?)', step, key, json.dumps(old))
    upgrade(install)
    saved = dict(execute(db, 'select "key", "value" from "call" where step_id = ?', step))
    for key, (_, new) in cases.items():
        assert json.loads(saved[key]) == new


def test_what_schema_2_wrote_is_untouched(install, db):
    search = {"results": [RESULT], "warnings": [MESSAGE], "passages": [{"heading": "Kept"}]}
    calls = [search, {"error": "long", "message": MESSAGE}, MESSAGE, "a source's id", True, [1]]
    execute(db, 'delete from "call"')
    [step] = execute(db, "select min(id) from step").fetchone()
    for key, value in enumerate(calls):
        execute(db, 'insert into "call" values (?, ?, ?)', step, str(key), json.dumps(value))
    claims = json.dumps([Claim.pending("涨了。", (1,)).to_json()], ensure_ascii=False)
    execute(db, "update section set claims = ?", claims)
    execute(db, "update step set error = ?", json.dumps(MESSAGE))
    upgrade(install)
    saved = execute(db, 'select "value" from "call" order by "key"')
    assert [json.loads(value) for (value,) in saved] == calls
    assert execute(db, "select distinct claims from section").fetchall() == [(claims,)]
    assert all(error == MESSAGE for error in column(db, "step", "error"))
