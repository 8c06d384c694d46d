"""Nothing from a model that has seen private text reaches a web search."""

import json
import sqlite3
from contextlib import closing

import pytest
from harness import Install, is_research
from small_report import passages_in
from world import Reply, error

from deep_research.providers.pages.fetch import WebReader

pytestmark = pytest.mark.slow

SECRET = "Bluefinch"
NOTES = {f"{SECRET}.md": f"Project {SECRET} lowers the storage cost by 41 percent."}
BACK_TO_SCHEMA_2 = """
drop table conversation;
drop table picture;
alter table passage drop column picture;
alter table report drop column reader;
alter table report drop column borrows_private;
alter table report drop column intranet_pages;
alter table report drop column bibliography;
alter table version drop column bibliography;
alter table source drop column lent;
alter table section drop column public_brief;
alter table source drop column "tables";
alter table passage drop column "rows";
alter table passage drop column sheet_rows;
alter table passage drop column result;
delete from worker;
delete from schema_migration where name > '0003';
"""
TYPED = [{"title": "Summary", "research": False}, {"title": "Storage cost"}]


@pytest.fixture(autouse=True)
def indiscreet_model(world):
    """A model that has seen the secret puts it into everything that it writes."""

    def answer(call):
        word = SECRET if SECRET in call.text else "battery"
        if call.kind == "plan":
            sections = [
                {"title": f"{word} in short", "description": f"Sum {word} up", "research": False},
                {"title": f"{word} cost", "description": f"storage cost of {word}"},
            ]
            outline = {"title": f"About {word}", "sections": sections, "questions": [f"{word}?"]}
            return Reply(json.dumps(outline))
        if is_research(call):
            turn = len(call.body["messages"])
            said = {"queries": [f"{word} storage cost {turn}"], "open": [f"Who runs {word}?"]}
            keep = list(passages_in(call.last))[:2]
            suggestion = f"Risks of {word}" if word == SECRET else ""
            return Reply(json.dumps(said | {"keep": keep, "suggest": suggestion}))
        if call.kind == "prose":
            return Reply(f"Project {word} lowers the storage cost [1].")
        return None

    world.hook = answer


@pytest.fixture
def both(install):
    return install.documents(NOTES, search_api="local,tavily")


def searches(world):
    """Return the web's queries so far, having made sure that there are some and none has leaked."""
    queries = [call.text for call in world.of("tavily", "baidu")]
    assert queries and not [query for query in queries if SECRET in query]
    return queries


def planned(install, options):
    report = install.plan("Storage cost", options=options, depth="quick")
    assert SECRET in report.title and SECRET in report.sections[1].title
    install.world.calls.clear()
    return report


def generate(install, report_id, options=None):
    install.service.update_report_outline(report_id, confirm=True)
    install.service.generate_report(report_id, options)
    report = install.finish(report_id)
    assert report.status == "completed", report.error
    return report


def test_each_kind_of_source_has_its_own_conversation_and_the_author_sees_both(
    install, world, both
):
    install.research("Storage cost", TYPED, both, "standard")
    assert len(searches(world)) == 2
    shown = " ".join(passages_in(world.of("prose")[0].text).values())
    assert SECRET in shown and "regulator" in shown


def test_an_outline_that_was_planned_from_files(install, world, both):
    generate(install, planned(install, both).report_id)
    assert searches(world) == ["battery storage cost 1"]


def test_an_outline_that_was_planned_again(install, world, both):
    report_id = planned(install, both).report_id
    install.service.update_report_outline(report_id, feedback="Shorter.", wait_seconds=0)
    install.drain()
    generate(install, report_id)
    searches(world)


def test_a_researcher_that_fails_and_falls_back_on_titles(install, world, both):
    report_id, usual = planned(install, both).report_id, world.hook
    world.hook = lambda call: Reply("No.") if is_research(call) else usual(call)
    generate(install, report_id)
    searches(world)


@pytest.mark.parametrize(
    "sent_back",
    [
        lambda s: s.title,
        lambda s: {"title": s.title, "description": s.description},
        lambda s: {"title": f"New {s.id}", "description": s.description},
        lambda s: {"id": s.id, "title": f"{s.title} again", "description": f"{s.description}!"},
        lambda s: {"title": f"{s.id}. {s.title}", "description": f"{s.description} in Europe"},
    ],
    ids=["titles", "no ids", "retitled", "reworded", "reworded with no ids"],
)
def test_an_outline_that_is_sent_back(install, world, both, sent_back):
    report = planned(install, both)
    sections = list(map(sent_back, report.sections))
    install.service.update_report_outline(report.report_id, sections)
    generate(install, report.report_id)
    searches(world)


def test_a_section_that_is_added_to_a_private_outline_is_searched_for(install, world, both):
    report = planned(install, both)
    sections = [*({"id": s.id, "title": s.title} for s in report.sections), "Tariffs"]
    outline = install.service.update_report_outline(report.report_id, sections)
    assert outline.sections[-1].public_brief is None


@pytest.mark.parametrize(
    "options",
    [{"search_api": "local,tavily"}, {"search_api": "tavily", "search_api_config": {"paths": []}}],
    ids=["web added", "files taken away"],
)
def test_options_that_change_after_planning(install, world, options):
    report = planned(install, install.documents(NOTES, search_api="local"))
    generate(install, report.report_id, options)
    searches(world)


def test_files_that_are_taken_away_after_a_failure(install, world, both):
    usual = world.hook

    def no_balance(call):
        is_third_turn = is_research(call) and len(call.body["messages"]) == 5
        return error(402, "Insufficient Balance") if is_third_turn else usual(call)

    world.hook = no_balance
    failed = install.research("Storage cost", TYPED, both, "standard")
    assert failed.status == "failed"
    world.hook = usual
    web_only = {"search_api": "tavily", "search_api_config": {"paths": []}}
    install.service.generate_report(failed.report_id, web_only)
    assert install.finish(failed.report_id).status == "completed"
    searches(world)


def gap(report):
    return next(gap.question for gap in report.gaps if SECRET in gap.question)


FOLLOW_UPS = {
    "revision": lambda service, r: service.revise_section(r.report_id, 2, "Add tariffs.", True),
    "gap": lambda service, r: service.research_gap(r.report_id, 2, gap(r)),
    "gap of a summary": lambda service, r: service.research_gap(r.report_id, 1, gap(r)),
    "suggested section": lambda service, r: service.add_section(r.report_id, f"Risks of {SECRET}"),
    "typed section": lambda service, r: service.add_section(r.report_id, "Tariffs"),
    "question": lambda service, r: service.ask_report(r.report_id, "Why?", True, wait_seconds=0),
    "refresh": lambda service, r: service.refresh_report(r.report_id),
}


@pytest.mark.parametrize("follow_up", FOLLOW_UPS)
def test_what_follows_a_report(install, world, both, follow_up):
    report = generate(install, planned(install, both).report_id)
    assert report.suggested_sections == [f"Risks of {SECRET}"]
    world.calls.clear()
    FOLLOW_UPS[follow_up](install.service, report)
    assert not install.finish(report.report_id).unfinished_change
    searches(world)


def test_a_second_question_knows_nothing_of_the_first_answer(install, world, both):
    report = install.research("Storage cost", TYPED, both)
    for question in ("Which project?", "And its rivals?"):
        install.service.ask_report(report.report_id, question, True, wait_seconds=0)
        install.drain()
    assert len(searches(world)) == 3


def test_the_users_own_words_do_steer_the_search(install, world, both):
    report = generate(install, planned(install, both).report_id)
    install.service.revise_section(report.report_id, 2, f"Who else works on {SECRET}?", True)
    install.drain()
    assert SECRET in world.of("tavily")[-1].text


def test_a_rewritten_report_stays_private(install, world, both):
    original = install.research("Storage cost", TYPED, both)
    rewritten = install.finish(
        install.service.rewrite_report(original.report_id, "Brief.").report_id
    )
    world.calls.clear()
    install.service.revise_section(rewritten.report_id, rewritten.sections[1].id, "More.", True)
    install.drain()
    searches(world)


@pytest.mark.parametrize("follow_up", ["typed section", "question"])
def test_a_checked_draft(install, world, follow_up):
    draft = f"# The {SECRET} memo\n\n## Why {SECRET}\n\nProject {SECRET} lowers the storage cost."
    report = install.service.check_draft(draft, options={"search_api": "tavily"})
    FOLLOW_UPS[follow_up](install.service, install.finish(report.report_id))
    install.drain()
    searches(world)


def upgraded_from_schema_2(install):
    install.close()
    with closing(sqlite3.connect(install.data / "reports.sqlite3")) as db:
        db.executescript(BACK_TO_SCHEMA_2)
    install.world.calls.clear()
    return closing(Install(install.world, install.folder))


def test_an_outline_that_schema_2_stored(install, world, both):
    report_id = planned(install, both).report_id
    with upgraded_from_schema_2(install) as upgraded:
        generate(upgraded, report_id)
    searches(world)


def test_a_suggested_section_that_schema_2_stored(install, world, both):
    report_id = install.research("Storage cost", TYPED, both).report_id
    install.service.add_section(report_id, f"Risks of {SECRET}")
    install.drain()
    # The version then holds a copy of the section that another kind of run made.
    install.service.edit_section(report_id, 3, title=f"Dangers of {SECRET}")
    assert install.finish(report_id).version == 3
    with upgraded_from_schema_2(install) as upgraded:
        assert [s.public_brief for s in upgraded.rows(report_id).sections] == [None, None, ""]
        upgraded.service.refresh_report(report_id)
        upgraded.drain()
    assert len(searches(world)) == 2


@pytest.mark.parametrize("search_api", ["local,tavily", "tavily"])
def test_sections_with_no_brief_read_the_pages_at_hand_and_send_nothing(
    install, world, both, page_with_a_link, search_api
):
    given, usual = page_with_a_link, world.hook

    def answer(call):
        is_public = is_research(call) and SECRET not in call.text
        return Reply('{"queries": ["storage cost"], "keep": [1, 2]}') if is_public else usual(call)

    world.hook = answer
    titles = [f"{SECRET} storage cost in {year}" for year in (2030, 2040, 2050)]
    outline = [{"title": title, "public_brief": ""} for title in titles]
    options = both if "local" in search_api else {"search_api": search_api}
    report = install.research("Storage cost", outline, options, sources=[given])

    assert len(searches(world)) == 1
    assert "linked" not in [call.text for call in world.of("page")]
    passages = install.queue.store.reports.passages(report.report_id)
    for section in install.rows(report.report_id).sections[1:]:
        pages = {passages[n].url for n in section.evidence if passages[n].url.startswith("http")}
        assert given in pages and len(pages) > 1
    install.service.refresh_report(report.report_id)
    report = install.finish(report.report_id)
    assert len(searches(world)) == 2
    [warning] = [m.worded("en") for m in report.messages if m.id == "sections_without_web_search"]
    assert [title in warning for title in titles] == [False, True, True]


@pytest.fixture
def page_with_a_link(world, monkeypatch):
    """Return the address of a public page from which every researcher asks to read on."""
    monkeypatch.setattr(WebReader, "is_on_intranet", lambda self, url: False)
    given, usual = f"{world.sites[0]}/page/given", world.hook
    world.offered.add(given)
    page = (
        "<html><body><article><p>Zennor puts the storage cost at 4,417 crowns, as"
        f' <a href="{world.sites[0]}/page/linked">its survey</a> of the year explains.</p>'
        "</article></body></html>"
    )

    def answer(call):
        if call.kind == "page" and call.text == "given":
            return Reply(page.encode(), headers={"Content-Type": "text/html"})
        if is_research(call):
            shown = passages_in(call.last)
            read = [number for number, text in shown.items() if "Zennor" in text]
            word = SECRET if SECRET in call.text else "battery"
            said = {"queries": [f"{word} storage cost"], "keep": list(shown), "read": read}
            return Reply(json.dumps(said))
        return usual(call)

    world.hook = answer
    return given


def pages_asked_for(world):
    return [call.text for call in world.of("page")]


@pytest.mark.parametrize(
    ("search_api", "pages"), [("local", ["given"]), ("local,tavily", ["given", "linked"])]
)
def test_only_the_webs_researcher_follows_a_given_pages_links(
    install, world, page_with_a_link, search_api, pages
):
    options = install.documents(NOTES, search_api=search_api)
    install.research("Storage cost", TYPED, options, "standard", sources=[page_with_a_link])
    assert pages_asked_for(world) == pages


@pytest.mark.parametrize(
    ("search_api", "pages"),
    [("local", ["given"]), ("local,tavily", ["given"]), ("tavily", ["given", "linked"])],
)
def test_a_private_revision_reads_its_address_and_follows_no_link(
    install, world, page_with_a_link, search_api, pages
):
    options = {"search_api": search_api}
    options = install.documents(NOTES, **options) if "local" in search_api else options
    report = install.research("Storage cost", TYPED, options, "standard")
    install.service.revise_section(report.report_id, 2, f"Use {page_with_a_link} too.")
    assert install.finish(report.report_id).version == 2
    assert pages_asked_for(world) == pages


@pytest.fixture
def wiki(world):
    """Return the address of an intranet page, which links to another that has the secret too."""
    usual = world.hook
    world.offered.add(url := f"{world.sites[0]}/page/wiki")
    pages = {
        "wiki": f'Project {SECRET} cuts the storage cost, says <a href="minutes">the board</a>.',
        "minutes": f"The board says that {SECRET} cuts the storage cost by 41 percent.",
    }

    def answer(call):
        if call.kind == "page" and call.text in pages:
            page = f"<title>{SECRET}</title><article><p>{pages[call.text]}</p></article>"
            return Reply(page.encode(), headers={"Content-Type": "text/html"})
        reply = usual(call)
        if is_research(call):
            read = [number for number, text in passages_in(call.last).items() if SECRET in text]
            return Reply(json.dumps(json.loads(reply.body) | {"read": read}))
        return reply

    world.hook = answer
    return url


WEB = {"search_api": "tavily"}


def ask(install, report_id):
    question = "What does the board say cuts the storage cost?"
    install.service.ask_report(report_id, question, search=True, wait_seconds=0)
    install.drain()


def search_in_every_way(install, report_id):
    for change in (
        lambda: install.service.revise_section(report_id, 2, "More on cost.", search_again=True),
        lambda: ask(install, report_id),
        lambda: install.service.refresh_report(report_id),
    ):
        before = len(install.world.of("tavily"))
        change()
        install.drain()
        assert len(searches(install.world)) > before


def test_an_intranet_page_reaches_the_author_and_no_search(install, world, wiki):
    report = install.plan("Storage cost", options=WEB, sources=[wiki])
    assert SECRET in report.title
    generate(install, report.report_id)
    shown = " ".join(passages_in(world.of("prose")[0].text).values())
    assert "41 percent" in shown and "regulator" in shown
    search_in_every_way(install, report.report_id)


def test_an_intranet_page_that_a_revision_names(install, world, wiki):
    report = install.research("Storage cost", TYPED, WEB, "standard")
    install.service.revise_section(report.report_id, 2, f"Use {wiki} too.")
    install.drain()
    assert "wiki" in pages_asked_for(world)
    search_in_every_way(install, report.report_id)


def test_an_intranet_page_that_a_draft_cites(install, world, wiki):
    draft = f"# Costs\n\n## Storage cost\n\nThe storage cost has fallen ([the wiki]({wiki}))."
    report_id = install.service.check_draft(draft, options=WEB).report_id
    assert install.finish(report_id).status == "completed" and "wiki" in pages_asked_for(world)
    ask(install, report_id)
    assert searches(world)
    assert not [call for call in world.calls if is_research(call) and SECRET in call.text]


def test_an_intranet_page_that_is_lent(install, world, wiki):
    lender = install.research("Storage cost", TYPED, WEB, "standard", sources=[wiki])
    report = install.plan("Storage cost", options=WEB, sources=[f"report://{lender.report_id}"])
    assert SECRET in report.title
    generate(install, report.report_id)
    search_in_every_way(install, report.report_id)


def test_an_address_in_a_gap_is_not_read(install, world, both):
    usual = world.hook

    def answer(call):
        if is_research(call) and SECRET in call.text:
            question = f"What does {world.sites[0]}/page/{SECRET} say?"
            return Reply(json.dumps({"queries": ["cost"], "keep": [1], "open": [question]}))
        return usual(call)

    world.hook = answer
    report = install.research("Storage cost", TYPED, both, "standard")
    assert world.sites[0] in gap(report)
    install.service.research_gap(report.report_id, 2, gap(report))
    assert install.finish(report.report_id).version == 2
    assert SECRET not in pages_asked_for(world)
