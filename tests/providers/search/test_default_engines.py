"""Baidu, Tavily and DeepSeek, and the choice among engines."""

from urllib.parse import parse_qs, urlsplit

import pytest
from providers.stub import KEY, hang_up, reply, serving, settings_for, trickle

from deep_research.core.options import Options
from deep_research.errors import (
    BlockedError,
    ConfigError,
    CredentialError,
    DeepResearchError,
    TransientError,
)
from deep_research.providers.interfaces import SearchResult
from deep_research.providers.search import baidu, open_engines, web_engine
from deep_research.service.estimate import engines_of

APIS = ["tavily", "deepseek", "baidu"]
KEYS = {"TAVILY_API_KEY": KEY, "DEEPSEEK_API_KEY": KEY, "BAIDU_API_KEY": KEY}


def hits(*rows):
    return reply({"results": rows, "references": rows})


def card(mu, title="Title", inside="", kind="result", tpl="www_index"):
    return (
        f'<div class="{kind} c-container" tpl={tpl} mu="{mu}"><h3>'
        f'<a href="http://www.baidu.com/link?url=abc">{title}</a></h3>{inside}</div>'
    )


def page(*cards):
    return reply(f'<html><body><div id="content_left">{"".join(cards)}</div></body></html>')


@pytest.fixture
def server(clock):
    with serving() as server:
        yield server


@pytest.fixture
def search(server, tmp_path):
    def search(name, *script, query="tides", variables=None, **config):
        server.script = list(script)
        given = {f"{p}_BASE_URL": server.url for p in ("TAVILY", "DEEPSEEK", "BAIDU", "BAIDU_API")}
        given |= {"DEEP_RESEARCH_BAIDU_INTERVAL": "0"} | ({} if name == "keyless" else KEYS)
        options = Options(search_api=name.replace("keyless", "baidu"), search_api_config=config)
        (engine,) = open_engines(
            options, settings_for(tmp_path, **given | (variables or {}))
        ).primary
        return engine.search(query)

    return search


@pytest.mark.parametrize(
    ("options", "variables", "primary", "fallback"),
    [
        ({}, {}, ["baidu", "tavily"], True),
        ({}, {"TAVILY_API_KEY": ""}, ["baidu"], True),
        ({}, {"DEEPSEEK_API_KEY": ""}, ["baidu", "tavily"], False),
        ({}, {"DEEP_RESEARCH_SEARCH_FALLBACK": "no"}, ["baidu", "tavily"], False),
        ({"planner_provider": "llamacpp"}, {}, ["baidu", "tavily"], True),
        (
            {"planner_provider": "llamacpp", "writer_provider": "llamacpp"},
            {},
            ["baidu", "tavily"],
            False,
        ),
        ({}, {"BOCHA_API_KEY": KEY, "EXA_API_KEY": KEY}, ["baidu", "bocha", "tavily"], True),
        ({}, {"TAVILY_API_KEY": "", "BRAVE_API_KEY": KEY}, ["baidu", "brave"], True),
        ({}, {"TAVILY_API_KEY": "", "EXA_API_KEY": KEY}, ["baidu", "exa"], True),
        ({}, {"ZHIPUAI_API_KEY": KEY, "PUBMED_API_KEY": KEY}, ["baidu", "tavily"], True),
        ({"search_api": "baidu"}, {}, ["baidu"], False),
        ({"search_api": "tavily,baidu_tavily"}, {}, ["tavily", "baidu"], False),
        ({"search_api": "local", "search_api_config": {"paths": ["notes"]}}, {}, ["local"], False),
    ],
)
def test_choice_of_engines(tmp_path, options, variables, primary, fallback):
    engines = open_engines(Options(**options), settings_for(tmp_path, **KEYS | variables))
    assert [engine.name for engine in engines.primary] == primary
    assert (engines.fallback and engines.fallback.name) == ("deepseek" if fallback else None)


@pytest.mark.parametrize("search_api", ["baidu_tavily", "baidu_tavily,arxiv"])
@pytest.mark.parametrize("provider", ["deepseek", "zhipu"])
def test_the_estimate_names_the_engines_that_are_opened(tmp_path, provider, search_api):
    models = {"planner_provider": provider, "planner_model": "m", "writer_provider": "llamacpp"}
    options = Options(search_api=search_api, **models)
    settings = settings_for(tmp_path, **KEYS, ZHIPUAI_API_KEY=KEY)
    engines = open_engines(options, settings)
    opened = [engine.name for engine in (*engines.primary, engines.fallback) if engine]
    assert opened == engines_of(options, settings)
    assert opened == ["baidu", "tavily", "arxiv" if "arxiv" in search_api else provider]


def test_tavily_never_goes_keyless(tmp_path):
    with pytest.raises(CredentialError, match=r"^tavily: .*TAVILY_API_KEY"):
        open_engines(Options(search_api="tavily"), settings_for(tmp_path))


def test_tavily(search, server):
    row = {"url": "https://a.test/", "title": None, "content": "S", "raw_content": "A\x00\r\nB"}
    row["published_date"] = "Tue, 09 Apr 2999 10:00:00 GMT"
    config = {"search_depth": "advanced", "topic": "news", "time_range": "week"}
    found = search("tavily", hits(row), query="word " * 200, exclude_domains=["b.test"], **config)
    assert found.results == (
        SearchResult("https://a.test/", "a.test", "S", "A\nB", "2999-04-09", "", "text/markdown"),
    )
    assert (found.usage.searches, found.usage.cost_usd) == (1, 0.016)
    (request,) = server.requests
    assert (request.path, request.headers["Authorization"]) == ("/search", f"Bearer {KEY}")
    assert request.body == config | {
        "query": " ".join(["word"] * 80),
        "max_results": 5,
        "include_raw_content": "markdown",
        "include_published_date": True,
        "exclude_domains": ["b.test"],
    }


@pytest.mark.parametrize("suffix", ["", "/v1", "/v1/"])
def test_deepseek(search, server, suffix):
    row = {"url": "https://a.test/", "title": "T", "summary": "S", "content": "C", "date": None}
    variables = {"DEEPSEEK_BASE_URL": server.url + suffix}
    found = search("deepseek", hits(row), query="潮" * 200, variables=variables)
    assert found.results == (
        SearchResult("https://a.test/", "T", "S", "C", media_type="text/markdown"),
    )
    assert found.usage.cost_usd == 0.00075
    assert server.requests[0].path == "/v1/tools/search"
    assert server.requests[0].body == {"query": "潮" * 128, "count": 5, "need_content": True}


@pytest.mark.parametrize(
    "given", ["2026-05-31T16:00:00+00:00", "2026-06-01T00:00:00Z", "2026-06-01"]
)
def test_deepseek_dates_are_beijings(search, given):
    found = search("deepseek", hits({"url": "https://a.test/", "date": given}))
    assert found.results[0].date == "2026-06-01"


@pytest.mark.parametrize(
    ("code", "kind"),
    [
        ("QUOTA_USER_DAILY_FREE", ConfigError),
        ("QUOTA_USER_DAILY_REQUEST", ConfigError),
        ("BILLING_INSUFFICIENT_BALANCE", ConfigError),
        ("RATE_LIMIT_SEARCH_QPS", TransientError),
    ],
)
def test_qianfans_spent_quota_is_not_throttling(search, code, kind):
    with pytest.raises(kind, match="is spent" if kind is ConfigError else "limiting"):
        search("baidu", reply({"requestId": "1", "code": code, "message": "Exceeded"}, 429))


@pytest.mark.parametrize("status", [200, 400, 500])
def test_qianfan_says_that_its_search_is_not_enabled(search, status):
    with pytest.raises(ConfigError, match="not enabled"):
        search("baidu", reply({"requestId": "1", "code": 276003, "message": "No"}, status))


def test_qianfans_searches_are_a_second_apart(search, clock):
    for _ in range(3):
        search("baidu", hits())
    assert clock.now == 2


@pytest.mark.parametrize(
    ("included", "operators"),
    [
        (["a.test", "b.test"], " site:a.test OR site:b.test -site:ads.a.test"),
        # Naming only some of them would hide the others.
        ([f"site{n}.test" for n in range(9)], " -site:ads.a.test"),
    ],
)
def test_deepseek_is_told_of_domains(search, server, included, operators):
    domains = {"include_domains": included, "exclude_domains": ["ads.a.test"]}
    search("deepseek", hits(), query="潮" * 200, **domains)
    assert server.requests[0].body["query"] == "潮" * (128 - len(operators)) + operators


def test_qianfan(search, server):
    row = {"url": "https://a.test/", "title": "<em>T</em> &amp; vector<int>", "content": "S\x02"}
    row |= {"date": "2025-4-9 10:00:00", "website": "W"}
    found = search("baidu", hits(row), query="潮" * 50, include_domains=["a.test"])
    assert found.results == (
        SearchResult("https://a.test/", "T & vector<int>", "S", "", "2025-04-09", "W"),
    )
    (request,) = server.requests
    assert request.path == "/v2/ai_search/web_search"
    assert request.body["messages"] == [{"role": "user", "content": "潮" * 36}]
    assert request.body["search_filter"] == {"match": {"site": ["a.test"]}}
    assert search("baidu", reply({"request_id": "1"})).results == ()


@pytest.mark.parametrize("name", APIS)
def test_results_are_filtered_and_counted(search, name):
    wanted = ["https://a.test/1", "http://news.a.test/2", "https://例子.test/"]
    unwanted = ["javascript:go()", "http://[", "https://nota.test/", "https://ads.a.test/"]
    rows = [{"url": url} for url in [*unwanted, wanted[0], *wanted, "https://a.test/4"]]
    old = {"url": "https://a.test/old", "date": "2001-01-01", "published_date": "2001-01-01"}
    found = search(
        name,
        hits(old, *rows),
        max_results=3,
        time_range="year",
        include_domains=["https://www.A.test/", "例子.test"],
        exclude_domains=["*.ads.a.test"],
    )
    assert [result.url for result in found.results] == wanted
    assert search(name, hits()).results == ()


@pytest.mark.parametrize("name", APIS)
@pytest.mark.parametrize(
    ("step", "kind"),
    [
        (reply({}), TransientError),
        (reply([]), TransientError),
        (reply("<html>Sign in</html>"), TransientError),
        (reply({"results": "x", "references": "x"}), TransientError),
        (hits({"link": "https://a.test/"}), TransientError),
        (reply("", 503), TransientError),
        (hang_up, TransientError),
        (reply({"detail": {"error": f"Bad {KEY}"}}, 401), CredentialError),
        (reply({"code": 216003, "message": "No", "request_id": "1"}), CredentialError),
        (reply({"error": {"message": "Insufficient Balance"}}, 402), ConfigError),
        (reply({"detail": {"error": "Over the plan's limit"}}, 432), ConfigError),
    ],
)
def test_a_failure_is_never_no_hits(search, name, step, kind):
    with pytest.raises(DeepResearchError, match=f"^{name}: ") as failure:
        search(name, step)
    assert type(failure.value) is kind and KEY not in str(failure.value)


@pytest.mark.parametrize("name", APIS)
def test_retry_after_is_passed_on(search, name):
    with pytest.raises(TransientError) as failure:
        search(name, reply({}, 429, Retry_After="9"))
    assert failure.value.retry_after == 9


@pytest.mark.parametrize("name", [*APIS, "keyless"])
def test_overall_timeout(search, monkeypatch, name):
    monkeypatch.setattr(web_engine, "TIMEOUT_SECONDS", 0.1)
    with pytest.raises(TransientError, match="timed out"):
        search(name, trickle)


def test_moderated_query_is_a_warning(search):
    found = search("deepseek", reply({"error": {"message": "Content Exists Risk"}}, 400))
    assert not found.results and "deepseek: moderation" in str(found.warnings[0])


def test_baidu_page(search, server):
    abstract = (
        '<div data-module=abstract><!--s-data:{"a":1}--><span class="prefix-time_1">2025年4月9日'
        '</span><span class=" summary-text_2"><em>广告</em></span>收入</div><span>播报</span>'
        '<span class="cosc-source-text">站点</span>'
    )
    baike = '<div class="text_9">释义</div>'
    found = search(
        "keyless",
        page(
            card("https://ad.test/1", inside="<span>广告</span>"),
            card("https://ad.test/2", inside='<a href="/baidu.php?url=1">x</a>'),
            card("https://ad.test/3", inside='<i data-tuiguang="1"></i>'),
            card("https://more.test/", kind="result-op", tpl="recommend_list"),
            card("https://a.test/?a=1&amp;b=2", "<em>广告</em>业", abstract),
            card("https://baike.test/", "百科", baike, "result-op", "bk_polysemy"),
        ),
    )
    assert found.results == (
        SearchResult("https://a.test/?a=1&b=2", "广告业", "广告收入", "", "2025-04-09", "站点"),
        SearchResult("https://baike.test/", "百科", "释义"),
    )
    assert (found.usage.searches, found.usage.cost_usd, len(server.requests)) == (1, 0, 1)


def test_baidu_no_hits_and_operators(search, server):
    none = reply('<title>百度安全验证_百度搜索</title><div class="nors">未找到相关结果</div>')
    config = {"include_domains": ["a.test"], "time_range": "day"}
    assert search("keyless", none, query="潮" * 50, **config).results == ()
    sent = parse_qs(urlsplit(server.requests[0].path).query)
    assert sent["wd"] == ["潮" * 32 + " site:a.test"] and sent["gpc"][0].startswith("stf=")


def test_baidu_links_are_resolved_not_followed(search, server):
    found = search(
        "keyless",
        page(card(""), card("http://nourl.ubs.baidu.com/1"), card("")),
        reply("", 302, Location="https://a.test/"),
        reply('<script>window.location.replace("https://b.test/")</script>'),
        reply("", 404),
    )
    assert [result.url for result in found.results] == ["https://a.test/", "https://b.test/"]
    assert [request.path for request in server.requests[1:]] == ["/link?url=abc"] * 3


@pytest.mark.parametrize(
    "block",
    [
        reply("<title>百度安全验证</title>"),
        reply("", 302, Location="https://wappass.baidu.com/static/captcha/x"),
        reply({"antiFlag": 1}),
        reply("<script>location.replace(location.href)</script>"),
        reply("", 403),
    ],
)
def test_blocked_baidu_rests(search, server, clock, block):
    for _ in range(2):
        with pytest.raises(BlockedError, match=r"^baidu: .*BAIDU_API_KEY") as failure:
            search("keyless", block)
        assert failure.value.retry_after > 3000 and len(server.requests) == 1
    clock.sleep(baidu.REST_SECONDS)
    assert search("keyless", page(card("https://a.test/"))).results


@pytest.mark.parametrize(
    "step", [reply(""), reply("<p>New design</p>"), page(), page(card("")), reply("", 500)]
)
def test_unknown_baidu_page_is_neither_no_hits_nor_a_block(search, step):
    with pytest.raises(TransientError, match=r"^baidu: ") as failure:
        search("keyless", step)
    assert not isinstance(failure.value, BlockedError)


def test_keyless_requests_are_paced(search, clock):
    for _ in range(2):
        variables = {"DEEP_RESEARCH_BAIDU_INTERVAL": "500"}
        search("keyless", page(card("https://a.test/")), variables=variables)
    assert clock.now == 500
