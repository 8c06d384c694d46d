"""The model meets a table through its description, and works figures out with queries."""

import re
from itertools import count

import pytest
from harness import asked_twice, goes_on_from, is_check, is_research, is_storyline
from world import PASSAGE, Reply

from deep_research.jobs.journal import StepJournal
from deep_research.research.context import StoppedError

pytestmark = pytest.mark.slow

ROWS = [(f"Shop {n}", ("North", "South")[n % 2], 1000 + n) for n in range(400)]
TOTAL = 479_800
SUM = 'SELECT SUM("Sales") AS total FROM t1'
WRONG = 'SELECT SUM("Takings") AS total FROM t1'
JOIN = 'SELECT SUM("Sales" * "Rate") AS total FROM t1 JOIN t2 USING ("Region")'
RATES = "Region,Rate\nNorth,2\nSouth,{}\nWest,7"
SALES = {"title": "Sales", "description": "shop sales by region"}
RESULT = re.compile(r"\| total \|\n\| (\d+) \|")


def csv(rows=ROWS):
    return "\n".join(",".join(map(str, row)) for row in [("Shop", "Region", "Sales"), *rows])


def html(rows):
    lines = [("Shop", "Region", "Sales"), *rows]
    table = "".join(f"<tr>{''.join(f'<td>{cell}</td>' for cell in row)}</tr>" for row in lines)
    prose = "<p>Shop sales are listed below by region, as the chain reported them this year.</p>"
    page = f"<html><title>Shops</title><article>{prose * 3}<table>{table}</table></article></html>"
    return Reply(page, headers={"Content-Type": "text/html"})


def write_the_total(call):
    """The writer gives the first total that a result shows."""
    if call.kind != "prose":
        return None
    totals = [(n, m[1]) for n, text in PASSAGE.findall(call.text) if (m := RESULT.search(text))]
    if not totals:
        return Reply("The chain has shops in the North [1].")
    return Reply(f"The shops sold {totals[0][1]} in all [{totals[0][0]}].")


def is_analyst(call):
    return call.fields == {"sql"}


def asking(who, *statements):
    return lambda call: list(statements) if who(call) else []


@pytest.fixture
def shops(install, world):
    """Return a function that makes a report on the table, whose researcher keeps nothing by id."""
    world.hook = write_the_total
    world.research = lambda call: {"queries": ["shop sales"], "keep": [], "open": []}

    def make(files=None, sections=(SALES,), search_api="local", **arguments):
        options = install.documents(files or {"sales.csv": csv()}, search_api=search_api)
        report = install.research("Shop sales", list(sections), options, **arguments)
        assert report.status == "completed", report.error
        return report

    return make


def said(install, report):
    """Return the latest version's sentences, each with its verdict."""
    install.drain()
    sections = install.rows(report.report_id).sections
    return [(claim.sentence, claim.verdict) for s in sections for claim in s.claims]


def sold(total):
    return (f"The shops sold {total} in all.", "supported")


def test_the_planner_is_told_of_a_table_that_the_topic_does_not_match(install, world):
    install.plan("Commerce", options=install.documents({"a.csv": csv()}, search_api="local"))
    [planner] = world.of("plan")
    assert '<table name="t1" rows="400"' in planner.text and "1000 to 1399" in planner.text


def test_the_result_that_a_researcher_ends_on_is_evidence(install, world, shops):
    world.sql = asking(is_research, SUM)
    assert said(install, shops()) == [sold(TOTAL)]


def test_a_quick_answer_works_its_figure_out_from_the_whole_table(install, world, shops):
    world.sql = asking(is_research, SUM)
    options = install.documents({"sales.csv": csv()}, search_api="local")
    asked = install.service.ask_report(None, "What was sold?", options=options, wait_seconds=0)
    assert said(install, asked) == [sold(TOTAL)]


def test_a_query_of_the_very_last_turn_is_run(install, world, shops):
    phrases = count()
    world.research = lambda call: {"queries": ["shop"], "keep": [], "find": [f"{next(phrases)}"]}
    world.sql = asking(lambda call: "This is the last turn" in call.last, SUM)
    assert said(install, shops()) == [sold(TOTAL)]


@pytest.mark.parametrize("who", [is_research, is_storyline, is_analyst])
def test_an_error_goes_back_to_the_model(install, world, shops, who):
    world.sql = lambda call: [SUM if "Takings" in call.last else WRONG] if who(call) else []
    report = shops()
    if who is is_analyst:
        install.service.revise_section(report.report_id, 1, "Give the total.")
    assert said(install, report) == [sold(TOTAL)]
    first, second, *_ = filter(who, world.calls)
    assert goes_on_from(second, first) and "<table" not in second.last


def test_the_author_may_put_the_storyline_off_until_it_has_the_figures(install, world, shops):
    world.sql = asking(is_storyline, SUM)
    world.storyline = lambda call: {} if RESULT.search(call.text) else {"storyline": ""}
    report = shops()
    assert said(install, report) == [sold(TOTAL)] and not report.warnings
    first, second = filter(is_storyline, world.calls)
    assert 'rows="400"' in first.text and "drawn as a chart" in second.last
    assert goes_on_from(world.of("prose")[0], second)


def test_a_large_table_is_not_read_through(world, shops):
    def greedy(call):
        shown = [int(number) for number, _ in PASSAGE.findall(call.text)]
        return {"queries": ["shop sales"], "keep": shown, "read": shown[-1:]}

    world.research = greedy
    world.storyline = lambda call: (
        {} if "asked for." in call.last else {"storyline": "", "read": [1]}
    )
    shops()
    assert 0 < len(set(re.findall(r"\| Shop \d+ ", world.of("prose")[0].text))) < len(ROWS) / 2
    assert not any("You have seen only part" in call.text for call in world.calls)


def test_a_small_table_can_be_read_whole(world, shops):
    world.research = lambda call: {"queries": ["shop"], "keep": list(range(20)), "read": [1]}
    shops({"sales.csv": csv(ROWS[:90])})
    assert len(set(re.findall(r"\| Shop \d+ ", world.of("prose")[0].text))) == 90


def test_a_result_too_large_to_show_is_an_error(world, shops):
    columns = ", ".join(f'"Shop" || "Region" AS c{n}' for n in range(30))
    names = [*"abcdefg", "last"]
    world.sql = asking(is_research, *(f'SELECT {columns}, "Shop" AS "{n}" FROM t1' for n in names))
    shops()
    assert any("too large to show" in call.text for call in world.calls)
    assert not any("| last |" in call.text for call in world.calls)


def test_a_question_reaches_a_table_that_the_report_never_used(install, world, shops):
    report = shops({"notes.txt": "The chain has shops in the North, where sales are good."})
    install.documents({"z.csv": csv().replace("Shop", "Stall")})
    world.sql = asking(is_analyst, SUM)
    install.service.ask_report(report.report_id, "一共卖了多少？", wait_seconds=0)
    install.drain()
    [claim] = install.rows(report.report_id).asked[0].sections[0].claims
    assert (claim.sentence, claim.verdict) == sold(TOTAL)


def test_an_answer_is_written_from_a_result_and_not_from_stray_rows(install, world, shops):
    world.sql = asking(lambda call: is_research(call) or is_analyst(call), SUM)
    report = shops()
    install.service.ask_report(report.report_id, "What were the shops' sales?", wait_seconds=0)
    install.drain()
    [asked] = [call.text for call in world.calls if "You answer a reader's" in call.text]
    assert f"{SUM}</query>" in asked and not re.search(r'<passage [^>]* rows="', asked)


def test_an_added_summary_may_query(install, world, shops):
    report = shops()
    world.sql = asking(is_analyst, SUM)
    install.service.add_section(report.report_id, "In brief", research=False)
    assert said(install, report)[-1] == sold(TOTAL)


def test_a_report_with_no_table_says_nothing_of_them(install, world, shops):
    report = shops({"notes.txt": "The chain has shops in the North, where sales are good."})
    install.service.revise_section(report.report_id, 1, "Be brisk.")
    install.service.ask_report(report.report_id, "Where are the shops?", wait_seconds=0)
    install.drain()
    assert not any(re.search(r'<table|"sql"|"query"', call.text) for call in world.calls)


@pytest.mark.parametrize(("rows", "is_described"), [(15, False), (400, True)])
def test_a_table_on_a_page_is_described_only_if_it_is_long(install, world, rows, is_described):
    address = f"{world.sites[0]}/page/shops"
    found = {"results": [{"url": address, "title": "Shops", "content": "Shop sales"}]}
    replies = {"page": html(ROWS[:rows]), "tavily": Reply(found)}
    world.hook = lambda call: replies.get(call.kind)
    world.research = lambda call: {"queries": ["Shop 7 South"], "keep": [1, 2, 3]}
    install.research("Shop sales", [SALES])
    turns = [call for call in world.calls if is_research(call)]
    assert "| Shop 7 |" in turns[-1].text
    assert ("<table" in turns[-1].text) == ("sql" in turns[-1].fields) == is_described


def test_no_private_table_reaches_a_model_that_writes_web_queries(install, world, shops):
    files = {"sales.csv": csv().replace("North", "Zanzibar")}
    install.plan("Shop sales", options=install.documents(files, search_api="local,tavily"))
    assert ["Zanzibar" in call.text for call in world.of("plan")] == [True, False]

    world.sql = lambda call: [f"{SUM} WHERE \"Region\" = 'Zanzibar'"]
    report = shops(files, search_api="local,tavily")
    install.documents({"sales.csv": files["sales.csv"].replace(",1000", ",2000")})
    install.service.refresh_report(report.report_id)
    assert said(install, report) == [sold(240_800)]
    researchers = [call for call in world.calls if is_research(call)]
    public = [call for call in researchers if "its best sources use" in call.text]
    assert public and len(public) < len(researchers)
    assert not any("Zanzibar" in call.text or "<table" in call.text for call in public)


def refreshed(install, world, report, files):
    """Refresh the report on the changed files, and return how many sections were rewritten."""
    install.documents(files)
    world.calls.clear()
    install.service.refresh_report(report.report_id)
    install.drain()
    return len(world.of("prose"))


def test_a_refresh_rewrites_only_where_a_result_changed(install, world, shops):
    world.sql = asking(is_research, f"{SUM} WHERE \"Region\" = 'North'")
    report = shops()
    assert refreshed(install, world, report, {}) == 0 and not any(map(is_check, world.calls))
    in_the_south = csv([*ROWS, ("Shop 400", "South", 5)])
    assert refreshed(install, world, report, {"sales.csv": in_the_south}) == 0
    assert said(install, report) == [sold(239_800)]
    in_the_north = csv([*ROWS, ("Shop 400", "North", 5)])
    assert refreshed(install, world, report, {"sales.csv": in_the_north}) == 1
    assert said(install, report) == [sold(239_805)]


def test_a_join_is_run_again_when_either_table_changes(install, world, shops):
    world.sql = asking(is_research, JOIN)
    report = shops({"sales.csv": csv(), "tax.csv": RATES.format(3)})
    assert said(install, report) == [sold(2 * 239_800 + 3 * 240_000)]
    world.sql = lambda call: []
    refreshed(install, world, report, {"tax.csv": RATES.format(4)})
    assert said(install, report) == [sold(2 * 239_800 + 4 * 240_000)]


def test_a_summary_is_shown_the_new_result_that_only_it_cites(install, world, shops):
    def write(call):
        return write_the_total(call) if '"Summary"' in call.last else None

    world.sql = asking(is_storyline, SUM)
    world.hook = lambda call: (
        call.kind == "prose" and (write(call) or Reply("There are shops [1]."))
    )
    report = shops(sections=[{"title": "Summary", "research": False}, SALES])
    assert said(install, report)[0] == sold(TOTAL)
    refreshed(install, world, report, {"sales.csv": csv([*ROWS, ("Shop 400", "West", 5)])})
    assert said(install, report)[0] == sold(TOTAL + 5)


def test_a_figure_whose_column_has_gone_does_not_stand(install, world, shops):
    world.sql = asking(is_research, SUM)
    report = shops()
    refreshed(install, world, report, {"sales.csv": csv().replace("Sales", "Staff")})
    assert sold(TOTAL) not in said(install, report)


def test_a_step_that_is_stopped_at_every_call_asks_nothing_twice(
    install, world, shops, monkeypatch
):
    calls = count()

    def before_call(journal):
        # Reading a file and running a query each ask several times whether to go on.
        if len(world.calls) != stopped_at[-1]:
            stopped_at.append(len(world.calls))
            raise StoppedError

    stopped_at = [0]
    monkeypatch.setattr(StepJournal, "before_call", before_call)
    world.sql = lambda call: [WRONG, f'{SUM} WHERE "Sales" > {next(calls)}']
    report = shops()
    install.service.revise_section(report.report_id, 1, "Give the total.")
    assert said(install, report) == [sold(TOTAL)]
    assert len(stopped_at) > 10 and not asked_twice(world)


def test_a_tight_budget_still_gives_a_checked_report(install, world, shops):
    world.sql = asking(is_research, SUM)
    report = shops(token_budget=30_000)
    assert said(install, report) == [sold(TOTAL)] and report.usage.tokens <= 30_000
