import pytest

from deep_research.evidence import read_document

WEB, LOCAL = "https://www.example.org/get?id=1", "file:///notes/page.html"
PROSE = [
    f"In year {n} the harbour recorded tides that rose higher than its wall. " * 3 for n in range(6)
]
BODY = "".join(f"<p>{paragraph}</p>" for paragraph in PROSE)


def blocks(source, url):
    data = source if isinstance(source, bytes) else source.encode()
    return read_document(data, url).text.split("\n\n")


@pytest.mark.parametrize("url", [WEB, LOCAL])
def test_page_keeps_its_structure_and_loses_its_furniture(url):
    menu = "".join(f'<li><a href="/{n}">MENU {n}</a></li>' for n in range(9))
    page = f"""<html><head><title>Tides of Brest | Harbour News</title><script>MENU()</script>
        <meta property="article:published_time" content="2024-03-09T10:00:00Z"></head><body>
        <nav><ul>{menu}</ul></nav><article><h1>Tides of Brest</h1>{BODY}<h2>Causes</h2>
        <p>The <b>Moon</b> pulls<sup><a href="#n">[3]</a></sup> on 10<sup>18</sup>
        tonnes, as <code>depth [2]</code> shows.</p>
        <ul><li>Spring tides</li><li>Neap tides</li></ul>
        <table><tr><th>Port</th><th>Range</th></tr><tr><td>Brest</td><td>6 m</td></tr></table>
        <pre>if high:\n    wait([1])</pre></article><footer>MENU rights</footer></body></html>"""
    document = read_document(page.encode(), url)
    assert document.text.split("\n\n")[-6:] == [
        "## Causes",
        "The Moon pulls on 10^18 tonnes, as depth [2] shows.",
        "- Spring tides",
        "- Neap tides",
        "| Port | Range |\n| Brest | 6 m |",
        "```\nif high:\n    wait([1])\n```",
    ]
    assert "MENU" not in document.text
    assert document.title == ("Tides of Brest" if url == WEB else "page.html")
    assert (document.date, document.url) == ("2024-03-09", url)
    assert document.site == ("example.org" if url == WEB else "")


def test_manual_loses_its_contents_and_layout_tables():
    page = f"""<div class="toc"><p>Contents</p><a href="#a">Floods</a></div>
        <table><tr><td><h2 id="menu-options">Floods</h2></td><td>{BODY}</td></tr></table>
        </body></html><p hidden>Unseen.</p><p>After the end.</p>"""
    assert blocks(page, LOCAL) == ["## Floods", *map(str.strip, PROSE), "After the end."]


def test_summary_above_the_article_is_kept():
    lead = "The wall will be raised by a metre before next winter."
    page = f"""<html><head><meta name="description" content="{lead}"></head><body>
        <header><div>{lead}</div></header><article>{BODY}</article></body></html>"""
    assert blocks(page, WEB)[0] == lead


@pytest.mark.parametrize("url", [WEB, LOCAL])
def test_deeply_nested_page_is_read(url):
    assert blocks("<html>" + "<div>" * 1500 + "Deep water.", url) == ["Deep water."]


ASIDE = (
    "A sentence as long as this one says enough about the harbour wall to be worth a reader's time."
)
TEASERS = "".join(f'<li><a href="/{n}">Port {n}</a> — {ASIDE[:-6]}…</li>' for n in range(3))


@pytest.mark.parametrize(
    "clutter",
    [
        f'<div class="entry author-bio"><p>{ASIDE}</p></div>',
        f"<h2>Other harbours</h2><ul>{TEASERS}</ul>",
        f'<h2>Other harbours</h2><div class="related-posts"><p>{ASIDE}</p></div>',
    ],
)
def test_boxes_and_teasers_inside_an_article_are_left_out(clutter):
    page = f'<html><body><article class="tag-share">{BODY}{clutter}</article>'
    assert blocks(page, WEB) == [paragraph.strip() for paragraph in PROSE]


def test_figures_stay_whatever_their_box_is_called():
    page = f'<html><article>{BODY}<p class="market-share">The port has 12% of the trade.</p>{BODY}'
    assert "The port has 12% of the trade." in blocks(page, WEB)


@pytest.mark.parametrize(
    ("above", "inside"),
    [
        (f'<p class="teaser-text">{ASIDE} {ASIDE}</p>', ""),
        ("", f'<figure><img src="a.jpg"><figcaption>{ASIDE} {ASIDE}</figcaption></figure>'),
    ],
)
def test_summary_and_captions_belong_to_the_article(above, inside):
    text = f'<div class="entry-content">{BODY}{inside}</div>'
    assert f"{ASIDE} {ASIDE}" in blocks(f"<html><header><h1>Tides</h1>{above}</header>{text}", WEB)
