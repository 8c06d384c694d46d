"""Pages that turn us away: what counts as a wall, and which addresses a provider may fetch."""

import pytest
from harness import asked_twice
from world import PASSAGE, Reply, error

from deep_research.providers.catalog import FETCH_USD
from deep_research.providers.search import fetching

pytestmark = pytest.mark.slow

BAIDU = {"search_api": "baidu", "search_api_config": {"max_results": 2}}
TAVILY = BAIDU | {"search_api": "tavily"}
FORBIDDEN = Reply("Forbidden", 403)
# Only the snippet tells this from a short notice.
NOTICE = Reply("<p>Sorry. Open this in our app to go on.</p>")
LABELS = Reply("<meta charset=utf-8><title>内容已下线</title><p>内容已下线</p>")


def answer(world, **replies):
    world.research = lambda call: {"queries": ["storage cost"]}
    world.hook = lambda call: replies.get(call.kind)


def research(install, options=BAIDU, **arguments):
    report = install.research(sections=["Cost"], options=options, **arguments)
    assert report.status == "completed"
    return report


def refresh(install, report):
    install.service.refresh_report(report.report_id)
    return install.finish(report.report_id)


def shown(world):
    return [text for call in world.of("prose", "json") for _, text in PASSAGE.findall(call.text)]


def fetched(world):
    return sorted(call.text for call in world.of("fetch"))


@pytest.mark.parametrize("wall", [FORBIDDEN, NOTICE, Reply("<div></div><script>go()</script>")])
def test_provider_fetches_a_found_page_that_turns_us_away(install, world, wall):
    answer(world, page=wall)
    report = research(install)
    assert report.warnings == [] and len(fetched(world)) == 2 and not asked_twice(world)
    assert max(map(len, shown(world))) > 400 and "our app" not in "".join(shown(world))


def test_each_fetched_page_is_paid_for_and_estimated(install, world, monkeypatch):
    monkeypatch.setitem(FETCH_USD, "deepseek", 100)
    answer(world, page=FORBIDDEN)
    plan = install.service.create_report_plan("Storage", BAIDU, depth="quick", sections=["Cost"])
    report = research(install)
    assert 200 < report.usage.cost_usd < 201 and report.usage.cost_usd < plan.at_most.cost_usd


def test_tavily_extracts_for_a_report_that_does_not_use_deepseek(install, world):
    install.env["OLLAMA_BASE_URL"] = f"{world.url}/v1"
    local = {f"{role}_provider": "ollama" for role in ("planner", "writer")}
    local |= {f"{role}_model": "small" for role in ("planner", "writer")}
    answer(world, page=FORBIDDEN, tavily=Reply({"results": []}))
    assert "snippets" in research(install, BAIDU | local).warnings[0] and not fetched(world)
    report = research(install, BAIDU | local | {"search_api": "baidu,tavily"})
    assert report.warnings == [] and all("urls" in call.body for call in world.of("fetch"))
    assert report.usage.cost_usd == pytest.approx(0.008 + 2 * 0.0016)


@pytest.mark.parametrize(
    ("reply", "tries"),
    [
        (error(404, "Nothing usable"), 1),
        (error(402, "Insufficient Balance"), 1),
        (error(503, "Busy"), 2),
        (Reply({"title": "Sorry", "content": "Sorry. Open this in our app to go on."}), 1),
        (Reply({"title": "", "content": "---"}), 1),
    ],
)
def test_snippet_stands_in_when_the_provider_fails_too(install, world, monkeypatch, reply, tries):
    monkeypatch.setattr(fetching, "SHORTEST_WAIT", 0)
    answer(world, page=NOTICE, fetch=reply)
    [warning] = research(install).warnings
    assert "snippets" in warning and "verification, login or error" in warning
    assert shown(world) and "our app" not in "".join(shown(world))
    assert len(fetched(world)) == 2 * tries


@pytest.mark.parametrize(
    ("variables", "page"),
    [
        ({"DEEP_RESEARCH_SEARCH_FALLBACK": "false"}, FORBIDDEN),
        ({"DEEP_RESEARCH_PRIVATE_HOSTS": ""}, FORBIDDEN),
        ({}, Reply("", 404)),
    ],
    ids=["off", "private", "gone"],
)
def test_provider_is_not_asked(install, world, variables, page):
    install.env |= variables
    answer(world, page=page)
    assert "snippets" in research(install).warnings[0] and not fetched(world)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_intranet_page_that_the_users_own_engine_found_is_never_sent(install, world, host):
    install.env |= {"SEARXNG_BASE_URL": f"{world.url}/searx", "DEEP_RESEARCH_PRIVATE_HOSTS": host}
    [(url, title, body)] = world.results("storage cost", 1)
    hit = {"url": url.replace("127.0.0.1", host), "title": title, "content": body[0]}
    answer(world, page=FORBIDDEN, other=Reply({"results": [hit]}))
    report = research(install, BAIDU | {"search_api": "searxng"})
    refresh(install, report)
    assert world.of("page") and not fetched(world)


def test_address_that_the_user_gave_is_never_sent(install, world):
    (given, *_), (found, *_) = world.results("storage cost", 2)
    answer(world, page=FORBIDDEN)
    report = research(install, sources=[given, f"{world.sites[0]}/page/secret"])
    refresh(install, report)
    assert set(fetched(world)) == {found}


def test_drafts_link_behind_a_wall_is_unread_and_never_sent(install, world):
    answer(world, page=LABELS)
    draft = f"The fee is 300 crowns [1].\n\n## References\n\n1. {world.results('fee', 1)[0][0]}\n"
    report = install.finish(install.service.check_draft(draft).report_id)
    assert (report.citations.unchecked, report.citations.unsupported) == (1, 0)
    assert "verification, login or error" in report.warnings[0]
    assert refresh(install, report).citations.unchecked == 1 and not fetched(world)


@pytest.mark.parametrize(
    ("options", "before", "now"),
    [
        (BAIDU, NOTICE, NOTICE),
        (BAIDU, None, LABELS),
        (BAIDU | {"search_api": "tavily"}, None, FORBIDDEN),
    ],
    ids=["fetched", "read", "supplied"],
)
def test_refresh_has_a_walled_page_fetched(install, world, options, before, now):
    answer(world, page=before)
    report = research(install, options)
    answer(world, page=now)
    world.calls.clear()
    again = refresh(install, report)
    assert (again.version, again.warnings, again.content) == (1, [], report.content)
    assert fetched(world) and len(set(fetched(world))) == len(fetched(world))

    answer(world, page=now, fetch=error(404, "Nothing usable"))
    again = refresh(install, report)
    assert again.content == report.content and again.warnings
    assert not any("our app" in text or "下线" in text for text in shown(world))


def test_refresh_does_not_take_a_wall_for_a_page_known_by_its_snippet(install, world):
    answer(world, page=NOTICE, fetch=error(404, "Nothing usable"))
    report = research(install)
    assert refresh(install, report).content == report.content
    assert "our app" not in "".join(shown(world))


def test_refresh_takes_no_providers_copy_of_a_site_that_is_down(install, world):
    answer(world)
    report = research(install)
    answer(world, page=Reply("", 503))
    assert "could not be read again" in refresh(install, report).warnings[0] and not fetched(world)


PITCH = "Members enjoy our newsletters, puzzles and podcasts on every device that they own. " * 20
WORDY = Reply(f"<article><h1>Become a member</h1><p>{PITCH}</p></article>")


def judge_as(world, shows, pages):
    """Serve whatever is in `pages`, and have the model say this of any page that it is shown."""

    def hook(call):
        if "shows" in call.fields:
            return Reply(f'{{"shows": "{shows}"}}') if shows else error(400, "No.")
        return pages[0] if pages and call.kind == "page" else None

    world.research = lambda call: {"queries": ["storage cost"]}
    world.hook = hook


def judged(world):
    return [call for call in world.of("json") if "shows" in call.fields]


def test_a_wordy_wall_is_no_evidence(install, world):
    judge_as(world, "wall", [WORDY])
    research(install)
    assert len(fetched(world)) == len(judged(world)) == 2 and not asked_twice(world)
    assert "puzzles" not in "".join(shown(world))


@pytest.mark.parametrize(
    ("shows", "warning"),
    [("wall", "source_unread"), ("start", "source_partly_read"), ("whole", None), ("", None)],
)
def test_a_short_page_that_was_given(install, world, shows, warning):
    judge_as(world, shows, [WORDY])
    report = research(install, TAVILY, sources=[f"{world.url}/page/given"])
    assert [message.id for message in report.messages] == ([warning] if warning else [])
    assert ("puzzles" in "".join(shown(world))) == (shows != "wall")


def test_a_wordy_wall_does_not_replace_a_page_in_a_refresh(install, world):
    judge_as(world, "wall", pages := [])
    report = research(install)
    assert not judged(world)
    pages.append(WORDY)
    report = refresh(install, report)
    assert judged(world) and "puzzles" not in "".join(shown(world))
