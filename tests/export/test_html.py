import re
from dataclasses import replace

from lxml import html

from deep_research.export.html import render_article, render_html, stylesheet
from deep_research.export.options import ExportOptions


def texts(page, path):
    return [element.text_content() for element in page.xpath(path)]


def card(page, n):
    return page.get_element_by_id(page.xpath("//*[@class='dr-cite']/button/@popovertarget")[n])


def test_a_citation_opens_its_verdict_quotation_and_source(report, passages):
    page = html.fromstring(render_html(report, passages))
    assert texts(page, "//*[@class='dr-cite']") == ["[1]", "[2]", "[1]", "[3]", "[2]"]
    first = card(page, 0)
    assert first.get("popover") == "auto"
    assert texts(first, "blockquote") == ["Prices fell to a record low."]
    assert texts(first, "details/p") == [passages[1].text]
    assert texts(first, "p[@class='dr-source']") == ["[1] Survey a.example · 2026-01-02"]
    assert first.xpath(".//@href") == [
        "https://a.example/p?x=1&y=2#:~:text=Prices%20fell%20to%20a%20record%20low."
    ]
    assert [texts(card(page, n), "div/span")[0] for n in (0, 2, 3)] == [
        "Supported by the cited text",
        "Not confirmed by the cited text",
        "Not checked",
    ]


def test_a_card_says_why_a_claim_failed_and_guesses_no_quotation(report, passages, markup):
    failed = card(html.fromstring(render_html(report, passages)), 2)
    assert texts(failed, "p[@class='dr-reason']") == [f"No year. {markup}"]
    assert texts(failed, "blockquote") == []
    assert texts(failed, "details[@open]/p") == [passages[1].text]


def test_a_card_shows_the_working_the_conflict_and_each_sentence_pointed_to(reasoned, passages):
    page = html.fromstring(render_html(reasoned, passages))
    calculated, disputed = card(page, 0), card(page, 1)
    assert texts(calculated, "div/span") == ["Calculated from the cited figures"]
    assert texts(calculated, "p/code") == ["6 / 3 = 2"]
    assert texts(disputed, "p[@class='dr-reason']") == ["Sources disagree Notes says <b>not</b>."]
    assert texts(disputed, ".//mark") == ["The year was calm.", "Nobody was surprised."]
    assert len(page.find_class("dr-disputed")) == 1
    assert texts(page, "//*[@class='dr-byline']")[0].endswith("2 of 2 claims supported")


def test_just_the_unverified_sentence_or_row_is_marked(report, passages):
    page = html.fromstring(render_html(report, passages))
    assert "".join(texts(page, "//p/*[@class='dr-doubt']")) == "They will halve by 2027."
    assert texts(page, "//td/*[@class='dr-doubt']") == ["Texas", "4 GW"]
    assert texts(page, "//*[@class='dr-flag']") == ["[unverified]"] * 2
    assert texts(page, "//*[@class='dr-byline']") == ["3 sources · 1 of 4 claims supported"]


def test_a_citation_whose_passage_is_gone_is_unverified(chinese):
    page = html.fromstring(render_html(chinese, {}))
    assert texts(page, "//section/p") == ["随着发展，年产量上升[未核实]。"]


def test_text_stays_text_and_nothing_is_loaded(report, passages, markup):
    page = html.fromstring(
        render_html(
            replace(report, language='en" onload="x'), passages, ExportOptions(layout="report")
        )
    )
    assert not page.xpath("//script | //img | //link | //@src | //@onload")
    assert {link.partition(":")[0] for link in page.xpath("//@href") if link[0] != "#"} == {
        "https",
        "file",
    }
    assert "default-src 'none'" in page.xpath("//meta[@http-equiv]/@content")[0]
    assert not re.search(r"url\(|@import", page.findtext(".//style"))
    for place in ("title", "h1", "h2", "nav", "section/p", "li[@id]", "details/p"):
        assert any(markup in text for text in texts(page, f"//{place}")), place


def test_blocks(report, passages):
    page = html.fromstring(render_article(report, passages))
    assert texts(page, "//section/ol/li/ul/li/p") == ["Lithium"]
    assert texts(page, "//pre") == ["if a < b:\n    pass"]
    assert texts(page, "//section/blockquote/p") == ["Quoted words."]
    assert texts(page, "//th[@class='dr-right'] | //h3") == ["Drivers", "Size"]


def test_contents_lead_to_anchors_that_outlast_reordering(report, passages):
    page = html.fromstring(render_article(report, passages, title=False))
    assert page.xpath("//nav//@href") == ["#section-7", "#section-2", "#references"]
    assert page.xpath("//section/@id") == ["section-7", "section-2", "references"]
    assert len(set(page.xpath("//@id"))) == len(page.xpath("//@id"))
    assert not page.xpath("//h1 | //style")


def test_chinese_bold_may_end_in_punctuation(chinese, passages):
    page = html.fromstring(render_html(chinese, passages))
    assert page.get("lang") == "zh"
    assert texts(page, "//section//strong") == ["发展，"]
    assert texts(page, "//h2") == ["成本", "参考文献"]


def test_stylesheet_touches_only_the_report():
    css = re.sub(r"/\*.*?\*/|\([^()]*\)", "", stylesheet())
    rules = [rule.strip() for rule in re.findall(r"([^{};]+)\{", css)]
    selectors = [part.strip() for rule in rules if rule[0] != "@" for part in rule.split(",")]
    assert selectors and all(selector.startswith(".dr-report") for selector in selectors)
    # DOMPurify drops a style element that seems to hold a tag.
    assert "<" not in stylesheet()
