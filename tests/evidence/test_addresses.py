from urllib.parse import quote, urlencode

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deep_research.evidence.addresses import page_identity, tidy_url

words = st.text(st.characters(codec="utf-8"), min_size=1, max_size=6)
paths = st.lists(words, max_size=3)
queries = st.dictionaries(words.map("q{}".format), words, max_size=3)


def address(path, query, start="https://example.com"):
    return f"{start}/{'/'.join(quote(part, safe='') for part in path)}?{urlencode(query)}"


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("http://WWW.Example.com:80/a/", "https://example.com.:443/a#top"),
        ("https://例子.中国/中文", "https://xn--fsqu00a.xn--fiqs8s/%e4%b8%ad%E6%96%87"),
        ("https://a.cn/?q=a+b&p=1", "https://a.cn?p=1&spm=1.2&q=a%20b&UTM_Source=x"),
        ("https://a.cn/#/", "https://a.cn"),
        ("https://a.cn/#/news?utm_source=x", "https://a.cn/#/news"),
        (
            "https://baijiahao.baidu.com/s?id=1&wfr=spider&for=pc",
            "http://baijiahao.baidu.com/s?id=1",
        ),
    ],
)
def test_addresses_of_one_page(one, other):
    assert page_identity(one) == page_identity(other)


def test_different_pages_stay_apart():
    ends = ["", "/a", "/A", "/a/b", "/a%2Fb", "/a//b", ":8080", ":443", "/#/a", "/#/b", "/#!a"]
    ends += ["?ref=main", "?source=1", "?keyword=1", "?spmid=1", "?s=1", "?q=%D6%D0", "?q=%B9%FA"]
    ends += ["?a=1&a=2", "?a=2&a=1", "?a=1%26a=2", "?q=c++", "?q=c%2B%2B"]
    urls = [f"http://a.cn{end}" for end in ends]
    urls += ["http://m.a.cn", "http://faß.de", "http://fass.de", "file:///a#1", "file:///a#2"]
    assert len(set(map(page_identity, urls))) == len(urls)


@pytest.mark.parametrize(
    ("url", "tidy"),
    [
        ("http://WWW.a.cn:80/中/?b=%d6&spm=1&a#top", "http://WWW.a.cn:80/中/?b=%d6&a"),
        ("https://a.cn/a?utm_source=x&fbclid=1#:~:text=b", "https://a.cn/a"),
        ("https://a.cn/?gclid=1#!/news?id=2", "https://a.cn/#!/news?id=2"),
        ("file:///notes.md?spm=1#2", "file:///notes.md?spm=1#2"),
        ("http://[broken#top", "http://[broken#top"),
    ],
)
def test_tidy_address_loses_only_tracking_and_the_place_in_the_page(url, tidy):
    assert tidy_url(url) == tidy


@pytest.mark.slow
@given(paths, queries, words)
def test_spelling_and_tracking_leave_a_page_the_same(path, query, mark):
    url = address(path, query)
    other = address(
        path, {"spm": mark, **dict(reversed(query.items()))}, "http://www.EXAMPLE.com:80"
    )
    assert page_identity(f"{other}#top") == page_identity(url)
    assert tidy_url(url) == url


@given(paths, queries, paths, queries)
def test_only_equal_paths_and_queries_are_one_page(path, query, other_path, other_query):
    same = page_identity(address(path, query)) == page_identity(address(other_path, other_query))
    assert same == ((path, query) == (other_path, other_query))


@given(st.lists(st.sampled_from([*"/?&#=!:%[.", "spm", "www"]) | st.text(max_size=3)).map("".join))
def test_tidying_anything_is_final_and_keeps_the_page(rest):
    tidy = tidy_url(url := f"https://{rest}")
    assert tidy_url(tidy) == tidy
    assert page_identity(tidy) == page_identity(url)
