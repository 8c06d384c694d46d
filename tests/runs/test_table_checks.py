"""The checker's query confirms a total whoever wrote it, and its result is kept with the report."""

import pytest
from small_report import SmallReport

pytestmark = pytest.mark.slow

SALES = [1000 + 7 * n for n in range(300)]
TOTAL = sum(SALES)
CSV = "\n".join(["Shop,Sales", *(f"Shop {n},{sales}" for n, sales in enumerate(SALES))])
SUM = 'SELECT SUM("Sales") AS total FROM t1'
RIGHT, WRONG = f"The shops sold {TOTAL:,} in all", f"The shops sold {TOTAL + 7:,} in all"


def judge(claim):
    verdict = {"verdict": "supported" if "[" in claim else "analysis"}
    return verdict | ({"sql": SUM, "about": "total"} if "in all" in claim else {})


@pytest.fixture
def options(install):
    return install.documents({"sales.csv": CSV})


@pytest.fixture
def shops(install):
    small = SmallReport(install)
    small.texts = dict.fromkeys(["Summary", "Ferry", "Fee", "Answer"], "Each shop has sales [1].")
    small.world.judge = judge
    small.world.research = lambda call: {"queries": ["shop sales"]}
    return small


def outcomes(install, report_id, claims=None):
    """Return the verdict of each total, and the query of the first passage that it cites."""
    passages = install.queue.store.reports.passages(report_id)
    claims = claims or [c for s in install.rows(report_id).sections for c in s.claims]
    totals = [claim for claim in claims if "in all" in claim.sentence]
    assert all(str(TOTAL) in str(c.reason) for c in totals if c.verdict != "supported")
    return [(c.verdict, passages[c.passage_ids[0]].result.query) for c in totals]


BOTH = [("supported", SUM), ("unsupported", SUM)]


def test_the_authors_totals(shops, options):
    shops.texts["Fee"] = f"{RIGHT} [1]. {WRONG} [1]."
    shops.make(options=options)
    assert outcomes(shops.install, shops.id) == BOTH


def test_typed_totals_and_the_editors(shops, options):
    shops.texts["Summary"] = "Every shop sells [1]."
    shops.make(options=options)
    shops.editor_replaces({"Every shop sells [1].": f"{RIGHT} [1]."})
    shops.world.judge = lambda claim: judge(claim) | ({"sql": SUM.lower()} if "!" in claim else {})
    shops.service.edit_section(shops.id, 3, f"{RIGHT} [1]!\n\n{WRONG} [1]!")
    shops.finish()
    typed = [(verdict, query.lower()) for verdict, query in BOTH]
    assert outcomes(shops.install, shops.id) == [BOTH[0], *typed]


def test_typed_totals_that_cite_nothing(shops, options):
    shops.make(options=options)
    query = {"verdict": "supported", "sql": SUM, "about": "total"}
    shops.world.judge = lambda claim: query if "in all" in claim else judge(claim)
    shops.service.edit_section(shops.id, 3, f"{RIGHT}.\n\n{WRONG}.")
    shops.finish()
    assert outcomes(shops.install, shops.id) == BOTH


def test_an_answers_totals(shops, options):
    shops.make(options=options)
    shops.texts["Answer"] = f"{RIGHT} [1]. {WRONG} [1]."
    shops.service.ask_report(shops.id, "What are the sales of each shop?", wait_seconds=0)
    shops.install.drain()
    [answer] = shops.install.rows(shops.id).runs[-1].sections
    assert outcomes(shops.install, shops.id, answer.claims) == BOTH


def test_a_drafts_totals_even_where_prose_matches_them_better(shops):
    notes = {f"{n}.txt": f"The shops sold well in all of region {n}." for n in range(4)}
    options = shops.install.documents({"sales.csv": CSV, **notes})
    report = shops.service.check_draft(f"{RIGHT}.\n\n{WRONG}.", options=options)
    shops.install.finish(report.report_id)
    assert outcomes(shops.install, report.report_id) == BOTH
