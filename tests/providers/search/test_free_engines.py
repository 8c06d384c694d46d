"""SearXNG, arXiv and DuckDuckGo."""

from dataclasses import replace

import pytest
from freezegun import freeze_time
from providers.stub import FormHandler, hang_up, reply, sent, serving, settings_for, trickle

from deep_research.core.options import Options
from deep_research.core.records import Usage
from deep_research.errors import BlockedError, ConfigError, DeepResearchError, TransientError
from deep_research.providers.interfaces import SearchResult
from deep_research.providers.search import open_engines, web_engine

NAMES = ["searxng", "arxiv", "duckduckgo"]


def feed(*ids, total=0):
    entries = "".join(
        f"<entry><id>{url}</id><title>Tides\n &amp; Moons</title><summary> If a &lt; b.</summary>"
        "<published>2025-04-09T10:00:00Z</published>"
        "<author><name>Jan van Dijk</name></author></entry>"
        for url in ids
    )
    count = f'<totalResults xmlns="http://a9.com/-/spec/opensearch/1.1/">{total}</totalResults>'
    return reply(f'<feed xmlns="http://www.w3.org/2005/Atom">{count}{entries}</feed>')


def card(href, kind="web-result"):
    return (
        f'<div class="result {kind}"><h2><a href="{href}">潮汐</a></h2>'
        '<div class="result__extras"><span>&nbsp; 2025-04-09T00:00:00.0000000</span></div>'
        '<a class="result__snippet">The <b>Moon</b></a></div>'
    )


def hits(name, *urls):
    none = '<div class="result web-result result--no-result">No results.</div>'
    return {
        "searxng": reply({"results": [{"url": url} for url in urls], "unresponsive_engines": []}),
        "arxiv": feed(*urls),
        "duckduckgo": reply("".join(map(card, urls)) or none),
    }[name]


@pytest.fixture
def server(clock):
    with serving(FormHandler) as server:
        yield server


@pytest.fixture
def search(server, tmp_path):
    def search(name, *script, query="tides", base=None, **config):
        server.script = list(script)
        settings = settings_for(tmp_path, **{f"{name.upper()}_BASE_URL": base or server.url})
        (engine,) = open_engines(
            Options(search_api=name, search_api_config=config), settings
        ).primary
        return engine.search(query)

    return search


@pytest.mark.parametrize("name", NAMES)
def test_results_are_filtered_and_counted(search, name):
    urls = [f"https://{host}/" for host in ("b.test", "x.a.test", "a.test", "y.a.test", "z.a.test")]
    config = {"include_domains": ["a.test"], "exclude_domains": ["x.a.test"], "max_results": 2}
    found = search(name, hits(name, *urls), **config)
    assert [result.url for result in found.results] == urls[2:4]
    assert found.usage == Usage(searches=1, cost_usd=0)
    assert search(name, hits(name)).results == ()


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    ("step", "kind"),
    [
        (reply(""), TransientError),
        (reply({}), TransientError),
        (reply("<html>Sign in</html>"), TransientError),
        (reply("", 503), TransientError),
        (reply("", 429), TransientError),
        (hang_up, TransientError),
        (reply("", 401), ConfigError),
        (reply("", 404), ConfigError),
        (reply("", 301, Location="/elsewhere"), ConfigError),
    ],
)
def test_a_failure_is_never_no_hits(search, name, step, kind):
    with pytest.raises(kind, match=f"^{name}: ") as failure:
        search(name, step)
    assert "API_KEY" not in str(failure.value) and "/v1" not in str(failure.value)


@pytest.mark.parametrize("name", NAMES)
def test_overall_timeout(search, monkeypatch, name):
    monkeypatch.setattr(web_engine, "TIMEOUT_SECONDS", 0.1)
    with pytest.raises(TransientError, match="timed out"):
        search(name, trickle)


@pytest.mark.parametrize("name", NAMES)
def test_proxy_is_used(search, server, monkeypatch, name):
    monkeypatch.setattr("urllib.request.getproxies", lambda: {"http": server.url})
    monkeypatch.setattr("urllib.request.proxy_bypass", lambda host: False)
    monkeypatch.setattr("deep_research.providers.http._is_loopback", lambda host: False)
    assert search(name, hits(name, "https://a.test/")).results
    assert server.requests[0].path.startswith(server.url)  # Only a proxy is sent the whole URL.


def test_searxng(search, server):
    row = {"url": "https://a.test/", "title": "T", "content": "S", "publishedDate": "2999-04-09T00"}
    step = reply({"results": [row], "unresponsive_engines": [["bing", "timeout"]]})
    config = {"time_range": "month", "include_domains": ["a.test"], "base": f"{server.url}/search"}
    found = search("searxng", step, query="!!g :fr 潮汐 a:b", **config)
    assert found.results == (SearchResult("https://a.test/", "T", "S", date="2999-04-09"),)
    assert server.requests[0].path.startswith("/search?")
    query = "g fr 潮汐 a:b site:a.test"
    assert sent(server) == [{"q": query, "format": "json", "time_range": "month"}]


def test_searxng_names_each_fix(search, tmp_path):
    with pytest.raises(ConfigError, match=r"SEARXNG_BASE_URL .* http://localhost:8080,"):
        open_engines(Options(search_api="searxng"), settings_for(tmp_path))
    with pytest.raises(ConfigError, match=r"json to search\.formats"):
        search("searxng", reply("Forbidden", 403))
    with pytest.raises(TransientError, match="bing: CAPTCHA"):
        search("searxng", reply({"results": [], "unresponsive_engines": [["bing", "CAPTCHA"]]}))


def test_searxng_query_without_hits_is_no_outage_while_other_engines_answer(search, server):
    silent = {"unresponsive_engines": [["brave", "too many requests"]]}
    steps = (
        reply(silent | {"results": []}),
        reply(silent | {"results": [{"url": "https://a.test"}]}),
    )
    found = search("searxng", *steps, time_range="day", include_domains=["a.test"])
    assert found.results == () and "were failing" in str(found.warnings[0])
    assert sent(server)[1] == {"q": "news", "format": "json"}


def test_arxiv_result_is_the_pdf(search):
    (paper,) = search("arxiv", feed("http://arxiv.org/abs/2504.00001v2")).results
    url = "https://arxiv.org/pdf/2504.00001v2"
    described = SearchResult(url, "Tides & Moons", "If a < b.", "", "2025-04-09", "arXiv")
    assert replace(paper, paper=None) == described
    assert paper.paper["authors"] == [["van Dijk", "Jan"]]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("What are the latest papers on tides in 2026?", "all:tides"),
        ('GPT-4.5 ("RAG" OR rag) NOT Moore’s', 'all:"gpt-4.5" AND all:rag AND all:moore'),
        ("ＬＬＭ agents 评测", "all:llm AND all:agents"),
        ("2008 financial crisis", "all:2008 AND all:financial AND all:crisis"),
        ("recent papers on the 2011 tsunami 2024", "all:2011 AND all:tsunami"),
        ("2023 earthquake 2026", "all:2023 AND all:earthquake"),
    ],
)
def test_arxiv_query(search, server, query, expected):
    with freeze_time("2026-06-01", ignore=["openai", "threading"]):
        search("arxiv", feed("https://a.test/"), query=query)
    assert [request["search_query"] for request in sent(server)] == [expected]


def test_arxiv_widens_a_query_without_hits_within_its_dates(search, server):
    with freeze_time("2025-04-10 13:00", ignore=["openai", "threading"]):
        steps = feed(), feed("https://a.test/")
        assert search("arxiv", *steps, query="sun moon tide", time_range="week").results
    days = " AND submittedDate:[202504030000 TO 202504102359]"
    assert [request["search_query"] for request in sent(server)] == [
        f"(all:sun {word} all:moon {word} all:tide){days}" for word in ("AND", "OR")
    ]


def test_arxiv_is_not_asked_in_chinese(search, server):
    found = search("arxiv", query="中国 AI 金融趋势 2026")
    assert "English" in str(found.warnings[0]) and not (server.requests or found.usage.searches)


@pytest.mark.parametrize("step", [feed("http://arxiv.org/api/errors#bad"), feed(total=9), feed("")])
def test_arxiv_fault_inside_a_feed(search, step):
    with pytest.raises(DeepResearchError, match=r"^arxiv: "):
        search("arxiv", step)


def test_duckduckgo(search, server):
    cards = [
        card("https://ad.test/", "web-result result--ad"),
        card("https://duckduckgo.com/y.js?ad=1"),
        card("//duckduckgo.com/l/?uddg=https%3A%2F%2Fa.test%2F%3Fa%3D1%2520&amp;rut=1"),
    ]
    assert search("duckduckgo", reply("".join(cards))).results == (
        SearchResult("https://a.test/?a=1%20", "潮汐", "The Moon", date="2025-04-09"),
    )
    search("duckduckgo", hits("duckduckgo"), query="!w 潮汐", time_range="week")
    assert sent(server)[1] == {"q": "w 潮汐", "kl": "wt-wt", "df": "w"}


@pytest.mark.parametrize(
    ("name", "step", "kind", "seconds"),
    [
        ("duckduckgo", reply("", 202), BlockedError, 120),
        ("duckduckgo", reply('<form id="challenge-form"></form>'), BlockedError, 120),
        ("arxiv", reply("Rate exceeded.", 429, Retry_After="9"), TransientError, 9),
        ("arxiv", reply("Rate exceeded.", 429, Retry_After="86400"), TransientError, 600),
        ("arxiv", reply("", 403), TransientError, 30),
    ],
)
def test_a_refusal_starts_a_rest(search, server, name, step, kind, seconds):
    for _ in range(2):
        with pytest.raises(kind) as failure:
            search(name, step)
        assert (failure.value.retry_after, len(server.requests)) == (seconds, 1)
