"""Bocha, Zhipu, Brave, Exa, OpenAlex and PubMed, with replies shaped as their vendors describe."""

import json
import logging
from dataclasses import replace

import pytest
from providers.stub import KEY, FormHandler, hang_up, reply, sent, serving, settings_for
from world import ENGLISH

from deep_research.core.options import Options
from deep_research.errors import ConfigError, CredentialError, DeepResearchError, TransientError
from deep_research.providers.catalog import SEARCH_ENGINES
from deep_research.providers.interfaces import SearchResult
from deep_research.providers.search import open_engines
from deep_research.providers.search.dates import earliest
from deep_research.providers.search.scholarly import split_name

WEB = ["bocha", "zhipu", "brave", "exa"]
NAMES = [*WEB, "openalex", "pubmed"]
DAY = "2999-04-09"


def work(url, **changes):
    journal = {"display_name": "Ocean & Coast", "type": "journal"}
    return {
        "id": "https://openalex.org/W1",
        "doi": "https://doi.org/10.1000/tide_1",
        "title": "Tides of <i>Fundy</i>",
        "publication_date": DAY,
        "authorships": [{"author": {"display_name": n}} for n in ("Jan van Dijk", "张三")],
        "primary_location": {"landing_page_url": url, "source": journal},
        "best_oa_location": None,
        "biblio": {"volume": "12", "issue": "3", "first_page": "45", "last_page": "67"},
        "abstract_inverted_index": {"tides": [1, 3], "High": [0], "follow": [2]},
    } | changes


def article(number, abstract="Tides rise.", kind="Journal Article"):
    part = f'<Abstract><AbstractText Label="RESULTS">{abstract}</AbstractText></Abstract>'
    return f"""<PubmedArticle><MedlineCitation><PMID Version="1">{number}</PMID><Article>
    <Journal><JournalIssue><Volume>8</Volume><Issue>2</Issue>
    <PubDate><Year>2024</Year><Month>Feb</Month><Day>9</Day></PubDate></JournalIssue>
    <Title>Marine medicine</Title></Journal><ArticleTitle>Tides <i>in vivo</i>.</ArticleTitle>
    <Pagination><StartPage>101</StartPage><EndPage>109</EndPage><MedlinePgn>101-9</MedlinePgn>
    </Pagination>{abstract and part}
    <AuthorList><Author ValidYN="Y"><LastName>García López</LastName><ForeName>Ana M</ForeName>
    </Author><Author><CollectiveName>Tide Study Group</CollectiveName></Author></AuthorList>
    <PublicationTypeList><PublicationType>{kind}</PublicationType></PublicationTypeList></Article>
    </MedlineCitation><PubmedData><ReferenceList><Reference><ArticleIdList>
    <ArticleId IdType="doi">10.1000/cited</ArticleId></ArticleIdList></Reference></ReferenceList>
    <ArticleIdList><ArticleId IdType="doi">10.1000/mm_{number}</ArticleId></ArticleIdList>
    </PubmedData></PubmedArticle>"""


def ids(*numbers):
    return reply({"esearchresult": {"count": str(len(numbers)), "idlist": numbers}})


def articles(*records):
    return reply(f'<?xml version="1.0" ?><PubmedArticleSet>{"".join(records)}</PubmedArticleSet>')


def hits(name, *urls):
    def rows(key, **fields):
        return [{key: url} | fields for url in urls]

    if name == "bocha":
        time = f"{DAY}T08:18:30+08:00"
        pages = rows("url", name="T", snippet="s", summary="S", siteName="W", datePublished=time)
        return reply({"code": 200, "msg": None, "data": {"webPages": {"value": pages}}})
    if name == "zhipu":
        pages = rows("link", title="T", content="S", media="W", publish_date=DAY)
        return reply({"id": "1", "search_result": pages})
    if name == "brave":
        pages = rows("url", title="T", description="<strong>S</strong>", page_age=f"{DAY}T10:00:00")
        return reply({"type": "search"} | ({"web": {"results": pages}} if pages else {}))
    if name == "exa":
        pages = rows("url", title="T", text="C", publishedDate=f"{DAY}T00:00:00.000Z")
        return reply({"requestId": "1", "results": pages})
    return reply({"meta": {"count": len(urls)}, "results": list(map(work, urls))})


@pytest.fixture
def server(clock):
    with serving(FormHandler) as server:
        yield server


@pytest.fixture
def search(server, tmp_path):
    def search(name, *script, query="tides", key=KEY, path="", **config):
        server.script, [service] = list(script), SEARCH_ENGINES[name]
        given = {service.url_variable: server.url + path, service.key_variable: key}
        options = Options(search_api=name, search_api_config=config)
        [engine] = open_engines(options, settings_for(tmp_path, **given)).primary
        return engine.search(query)

    return search


FILTERS = {"time_range": "week", "include_domains": ["a.test"], "exclude_domains": ["b.a.test"]}
URL = "https://a.test/"


@pytest.mark.parametrize("path", ["", "/v1", "/v1/web-search"])
def test_bocha(search, server, path):
    found = search("bocha", hits("bocha", URL), path=path, **FILTERS)
    assert found.results == (SearchResult(URL, "T", "S", "", DAY, "W"),)
    [request] = server.requests
    assert (request.path, request.headers["Authorization"]) == ("/v1/web-search", f"Bearer {KEY}")
    filters = {"freshness": "oneWeek", "include": "a.test", "exclude": "b.a.test"}
    assert request.body == {"query": "tides", "summary": True, "count": 20} | filters


@pytest.mark.parametrize("data", [{}, {"webPages": None}])
def test_bocha_leaves_its_pages_out_when_there_are_none(search, data):
    assert search("bocha", reply({"code": 200, "data": data})).results == ()


@pytest.mark.parametrize("name", ["bocha", "brave"])
def test_searches_are_a_second_apart(search, clock, name):
    for _ in range(3):
        search(name, hits(name, URL))
    assert clock.now == 2


@pytest.mark.parametrize(
    ("query", "locale"),
    [
        ("储能电站的成本", ("zh-hans", "CN")),
        ("儲能電站的發電成本與風險", ("zh-hant", "TW")),
        ("蓄電池のコスト", ("jp", "JP")),
        ("Wie funktioniert die Netzentgeltbefreiung", ("de", "DE")),
        ("grid storage cost", (None, None)),
        ("Los Angeles port fees", (None, None)),
        ("de minimis tariff exemption", (None, None)),
    ],
)
def test_brave_is_told_the_language_of_the_query(search, server, query, locale):
    search("brave", hits("brave", URL), query=query)
    [asked] = sent(server)
    assert (asked.get("search_lang"), asked.get("country")) == locale


def test_zhipu(search, server):
    found = search("zhipu", hits("zhipu", URL), query="潮" * 99, path="/api/paas/v4", **FILTERS)
    assert found.results == (SearchResult(URL, "T", "S", "", DAY, "W"),)
    assert server.requests[0].path == "/api/paas/v4/web_search"
    assert server.requests[0].body == {
        "search_query": "潮" * 70,
        "search_engine": "search_pro_sogou",
        "search_intent": False,
        "count": 20,
        "search_recency_filter": "oneWeek",
        "search_domain_filter": "a.test",
    }
    found = search("zhipu", reply({"error": {"code": "1703", "message": "无有效数据"}}, 400))
    assert not found.results and "无有效数据" in str(found.warnings[0])


def test_brave(search, server):
    found = search("brave", hits("brave", URL), query="a " * 99, **FILTERS)
    assert found.results == (SearchResult(URL, "T", "S", "", DAY),)
    assert server.requests[0].headers["X-Subscription-Token"] == KEY
    assert server.requests[0].path.startswith("/res/v1/web/search?")
    query = "a " * 49 + "site:a.test"
    assert sent(server) == [{"q": query, "count": "20", "result_filter": "web", "freshness": "pw"}]


def test_exa(search, server):
    found = search("exa", hits("exa", URL), max_results=12, **FILTERS)
    assert found.results == (SearchResult(URL, "T", "", "C", DAY, media_type="text/markdown"),)
    assert found.usage.cost_usd == pytest.approx(0.009)
    assert server.requests[0].headers["x-api-key"] == KEY
    assert server.requests[0].body == {
        "query": "tides",
        "numResults": 12,
        "contents": {"text": True},
        "startPublishedDate": f"{earliest('week')}T00:00:00Z",
        "includeDomains": ["a.test"],
    }


def test_openalex(search, server):
    free = work(URL, best_oa_location={"pdf_url": f"{URL}a.pdf"})
    bare = dict.fromkeys(free) | {"id": f"{URL}W2"}
    step = reply({"results": [work(URL), free, bare]})
    query = 'Why "tides" | 潮汐能 NOT 2026?'
    closed, opened, unknown = search("openalex", step, query=query, **FILTERS).results
    abstract = "High tides follow tides"
    described = SearchResult(URL, "Tides of Fundy", abstract, abstract, DAY, "Ocean & Coast")
    assert replace(closed, paper=None) == described
    assert closed.paper == {
        "authors": [["van Dijk", "Jan"], ["张三"]],
        "year": "2999",
        "doi": "10.1000/tide_1",
        "journal": "Ocean & Coast",
        "volume": "12",
        "issue": "3",
        "pages": "45-67",
    }
    assert opened == replace(closed, url=f"{URL}a.pdf", text="")
    assert unknown.url == f"{URL}W2" and not any(unknown.paper.values())
    [asked] = sent(server)
    assert asked["search"] == "tides 潮汐能"
    assert asked["filter"] == f"is_retracted:false,from_publication_date:{earliest('week')}"
    assert server.requests[0].headers["Authorization"] == f"Bearer {KEY}"


def test_openalex_without_a_key_names_it_once_the_allowance_is_spent(search, server):
    spent = {"error": "Rate limit exceeded", "message": "Insufficient budget. Resets at midnight."}
    with pytest.raises(ConfigError, match="Put OPENALEX_API_KEY in"):
        search("openalex", reply(spent, 429), key="")
    assert "Authorization" not in server.requests[0].headers


def test_pubmed(search, server, clock, caplog):
    records = [article(1), article(2, ""), article(3, kind="Retracted Publication")]
    records += [article(4, "There were 10<sup>6</sup> cells.")]
    caplog.set_level(logging.DEBUG)
    steps = ids(), ids("4", "3", "2", "1"), articles(*records)
    first, second = search("pubmed", *steps, query="latest sun moon tide").results
    url, text = "https://pubmed.ncbi.nlm.nih.gov/4/", "RESULTS: There were 10^6 cells."
    described = SearchResult(url, "Tides in vivo", text, text, "2024-02-09", "PubMed")
    assert replace(first, paper=None) == described and second.url.endswith("/1/")
    assert first.paper == {
        "authors": [["García López", "Ana M"], ["Tide Study Group"]],
        "year": "2024",
        "doi": "10.1000/mm_4",
        "journal": "Marine medicine",
        "volume": "8",
        "issue": "2",
        "pages": "101-109",
    }
    narrow, wide, fetched = sent(server)
    assert (narrow["term"], wide["term"]) == ("sun AND moon AND tide", "sun OR moon OR tide")
    assert (fetched["id"], fetched["api_key"]) == ("4,3,2,1", KEY)
    assert "efetch.fcgi" in caplog.text and KEY not in caplog.text
    assert clock.now == pytest.approx(0.24)


def test_pubmed_options(search, server):
    assert "English" in str(search("pubmed", query="潮汐与健康").warnings[0])
    assert "rule out" in str(search("pubmed", include_domains=["who.int"]).warnings[0])
    assert not server.requests
    found = search("pubmed", ids(), time_range="month", include_domains=["nih.gov"], key="")
    [asked] = sent(server)
    assert (asked["datetype"], asked["reldate"]) == ("pdat", "31") and "api_key" not in asked
    assert (found.results, found.warnings) == ((), ())


@pytest.mark.parametrize(
    "steps",
    [
        [reply({"esearchresult": {"ERROR": "Search Backend failed"}})],
        [ids("1"), reply("<eFetchResult><ERROR>Failed</ERROR></eFetchResult>")],
        [ids("1"), reply("", 502)],
    ],
)
def test_pubmeds_faults_inside_a_reply(search, steps):
    with pytest.raises(TransientError, match=r"^pubmed: "):
        search("pubmed", *steps)


@pytest.mark.parametrize("name", [*WEB, "openalex"])
def test_results_are_filtered_and_counted(search, name):
    urls = [f"https://{host}/" for host in ("c.test", "b.a.test", "a.test", "y.a.test", "z.a.test")]
    found = search(name, hits(name, *urls), max_results=2, **FILTERS)
    assert [result.url for result in found.results] == urls[2:4]
    assert found.usage.searches == 1 and 0 < found.usage.cost_usd < 0.01
    assert search(name, hits(name)).results == ()


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    "step", [reply({}), reply("<p>Sign in</p>"), reply("", 503), reply("", 429), hang_up]
)
def test_an_outage_is_never_no_hits(search, name, step):
    with pytest.raises(TransientError, match=f"^{name}: "):
        search(name, step)


def coded(code, message):
    return {"error": {"code": code, "message": message}}


def braves(code, detail):
    return {"type": "ErrorResponse", "error": {"code": code, "detail": detail, "meta": {}}}


@pytest.mark.parametrize(
    ("name", "status", "body", "kind"),
    [
        ("bocha", 401, {"code": "401", "message": "Invalid API KEY"}, CredentialError),
        ("bocha", 403, {"code": "403", "message": "You do not have enough money"}, ConfigError),
        ("bocha", 200, {"code": "429", "message": "Over the request limit"}, TransientError),
        ("zhipu", 401, coded("1000", "身份验证失败"), CredentialError),
        ("zhipu", 429, coded("1113", "余额不足"), ConfigError),
        ("zhipu", 429, coded("1701", "并发已达上限"), TransientError),
        ("brave", 422, braves("SUBSCRIPTION_TOKEN_INVALID", f"Not {KEY}"), CredentialError),
        ("brave", 429, braves("QUOTA_LIMITED", "Quota exceeded"), ConfigError),
        ("brave", 429, braves("RATE_LIMITED", "Rate exceeded"), TransientError),
        ("exa", 401, {"error": "Invalid API key", "tag": "INVALID_API_KEY"}, CredentialError),
        ("exa", 402, {"error": "Out of credits", "tag": "NO_MORE_CREDITS"}, ConfigError),
        ("openalex", 401, {"error": "Invalid or missing API key"}, CredentialError),
        ("openalex", 429, {"error": "Limit", "message": "Insufficient budget."}, ConfigError),
        ("pubmed", 400, {"error": "API key invalid", "api-key": KEY}, CredentialError),
        ("pubmed", 429, {"error": "API rate limit exceeded", "api-key": KEY}, TransientError),
    ],
)
def test_each_vendors_errors(search, name, status, body, kind):
    with pytest.raises(DeepResearchError, match=f"^{name}: ") as failure:
        search(name, reply(body, status))
    told = str(failure.value)
    assert type(failure.value) is kind and KEY not in told and "{" not in told
    assert {CredentialError: "_API_KEY", ConfigError: "spent", TransientError: "limit"}[
        kind
    ] in told


@pytest.mark.parametrize("name", ["Plato", "The RECOVERY Group", "GBD 2019 Collaborators", "王 明"])
def test_a_name_that_is_not_plainly_a_persons_stays_whole(name):
    assert split_name(name) == [name]


@pytest.mark.slow
def test_authors_and_dois_reach_every_list_of_references(install, world, each_database):
    world.research = lambda call: {"keep": [1, 2]}
    text = f"Analysts saw storage costs fall by 40 percent in five years. See {ENGLISH}."
    words = text.split()
    index = {word: [n for n, w in enumerate(words) if w == word] for word in words}
    found = work("https://a.test/1", abstract_inverted_index=index)
    other = f"A survey of clinics found that batteries cut outages by half. On {ENGLISH}."
    script = {
        "/v1/web-search": reply({"code": 200, "data": {"webPages": {"value": []}}}),
        "/works": reply({"results": [found]}),
        "/entrez/eutils/esearch.fcgi": ids("4"),
        "/entrez/eutils/efetch.fcgi": articles(article(4, other)),
    }
    with serving(FormHandler) as server:
        server.script = [lambda handler: script[handler.path.partition("?")[0]](handler)]
        install.env |= {f"{name}_BASE_URL": server.url for name in ("BOCHA", "OPENALEX", "PUBMED")}
        install.env["BOCHA_API_KEY"] = KEY
        options = {"search_api": "bocha,openalex,pubmed"}
        report = install.research(sections=["Cost"], options=options)

    def exported(*arguments):
        return install.service.export_report(report.report_id, *arguments).read_text("utf-8")

    usual, standard, bibtex = exported("md"), exported("md", "gb-t-7714"), exported("bib")
    assert "Jan van Dijk, 张三, Ocean & Coast, 2999-04-09, doi:10.1000/tide_1" in usual
    assert "Ana M García López, Tide Study Group, Marine medicine, 2024-02-09, doi:" in usual
    assert "GARCÍA LÓPEZ A M, Tide Study Group. Tides in vivo[J/OL]. Marine medicine," in standard
    assert "2024, 8(2): 101-109[" in standard and "gov/4/>. DOI:10.1000/mm_4." in standard
    assert "author = {van Dijk, Jan and {张三}}" in bibtex and bibtex.count("@article{") == 2
    assert "journal = {Ocean \\& Coast}" in bibtex and "doi = {10.1000/tide_1}" in bibtex
    dois = {passage["paper"]["doi"] for passage in json.loads(exported("json"))["passages"]}
    assert dois == {"10.1000/tide_1", "10.1000/mm_4"}
