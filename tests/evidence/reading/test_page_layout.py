"""A page's layout, tabs, icons, late parts and date lines are read as a reader takes them."""

import re
from email.message import EmailMessage

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deep_research.evidence import read_document
from deep_research.evidence.reading.html_tree import parse
from deep_research.evidence.reading.svg_shapes import sign_drawn

WEB, LOCAL = "https://example.org/news/notice", "file:///notice.html"
FILLER = "<p>The board met in {} and read what each of its offices had sent in.</p>"
BEFORE, AFTER = ("".join(map(FILLER.format, x)) for x in (("May", "June"), ("July", "August")))


@pytest.fixture(params=[WEB, LOCAL])
def read(request):
    """The text of some markup in the middle of an article."""

    def text(body, outside=""):
        page = f"<html><body><article>{BEFORE}{body}{AFTER}</article>{outside}</body></html>"
        return "\n".join(read_document(page.encode(), request.param).text.split("\n\n")[2:-2])

    return text


@pytest.mark.parametrize(
    ("markup", "shown"),
    [
        ('<p style="display:flex"><b>2024</b><b>150</b></p>', "2024; 150"),
        ('<div class="grid"><span>Ships</span><span>-150</span></div>', "Ships -150"),
        ('<p><b>2024</b><b style="float:right">150</b></p>', "2024; 150"),
        ('<div><span class="year">2024</span><span class="sum">150</span></div>', "2024; 150"),
        ('<p><span style="margin-right:12px">2024</span><span>150</span></p>', "2024; 150"),
        ('<p><i style="display:inline-block;width:80px">2024</i><i>150</i></p>', "2024; 150"),
        ('<p><span style="margin-right:0.1pt">20</span><span>24</span></p>', "2024"),
        ("<p><span>20</span><span>24</span></p>", "2024"),
        ('<div><span style="color:red">20</span><span>24</span></div>', "2024"),
        ('<div class="flex"><span>1</span><span>5</span><span>0</span></div>', "150"),
        ('<div class="flex"><span>$</span><span>19</span><span>.99</span></div>', "$19.99"),
        ('<p>In <span class="year">24</span><span class="sum">150</span></p>', "In 24; 150"),
        ('<h3><b class="day" style="color:red">12</b><b>-3</b></h3>', "### 12; -3"),
        ("<p><span>2024</span><span>150</span></p>", "2024; 150"),
        ('<p>2024<span class="badge">150</span></p>', "2024; 150"),
        ("<p><b>1,200</b>150 and <b>3.5</b><b>4.2</b></p>", "1,200; 150 and 3.5; 4.2"),
        ("<p><time>May 3</time><span>150</span></p>", "May 3; 150"),
        ('<p><span class="c1">1</span><span class="c12">50</span></p>', "150"),
        ('<p><span class="digit">1</span><span class="digit">5</span></p>', "15"),
        ('<p>10<span class="sup">6</span></p>', "10^6"),
        ("<p>$19<sup>99</sup></p>", "$19.99"),
        ("<p><sup>$</sup><b>1,299</b><sup>00</sup></p>", "$1,299.00"),
        ("<p>£19<sup>.99</sup> or ¥19.<sup>90</sup></p>", "£19.99 or ¥19.90"),
        ("<p>1.299<sup>95</sup> €</p>", "1.299,95 €"),
        ("<p>2<sup>32</sup> or $10<sup>12</sup></p>", "2^32 or $10^12"),
    ],
)
def test_figures_are_joined_or_apart_as_they_show(read, markup, shown):
    assert read(f"<p>The figures are these:</p>{markup}").endswith(f"\n{shown}")


@pytest.mark.parametrize(
    ("tab", "panel"),
    [
        ('<button role="tab" aria-controls="{0}">{0}</button>', 'id="{0}" role="tabpanel" hidden'),
        ('<button role="tab" id="{0}">{0}</button>', 'aria-labelledby="{0}" hidden'),
        ('<a data-bs-toggle="tab" href="#{0}">{0}</a>', 'id="{0}" style="display:none"'),
        ('<span role="tab">{0}</span>', 'role="tabpanel"'),
        (
            '<button aria-expanded="false" aria-controls="{0}">{0}</button>',
            'id="{0}" role="region" hidden',
        ),
    ],
)
def test_panels_have_the_names_of_their_tabs(read, tab, panel):
    fees = {"Monthly": "The fee is 10 euros a member.", "Yearly": "The fee is 100 euros a member."}
    tabs = "".join(map(tab.format, fees))
    panels = "".join(f"<div {panel.format(name)}><p>{fee}</p></div>" for name, fee in fees.items())
    text = read(f'<div role="tablist">{tabs}</div><div>{panels}</div>')
    assert text == "\n".join(f"{name}\n{fee}" for name, fee in fees.items())


@pytest.mark.parametrize(
    ("icon", "shown"),
    [
        ('<svg aria-label="Included"><path/></svg>', "Included"),
        ("<svg><title>No</title></svg>", "No"),
        ('<span role="img" aria-label="Yes"><svg class="icon-check"></svg></span>', "Yes"),
        ('<i class="fa fa-check"></i>', "✓"),
        ('<i class="bi bi-x-circle"></i><i class="fa-check" hidden></i>', "✗"),
        ('<svg aria-hidden="true"><use href="/icons.svg#cross"/></svg>', "✗"),
        ('<img src="/img/tick.png">', "✓"),
        ('<input type="checkbox" checked disabled>', "☑"),
        ('<span class="px-2 space-x-2"></span>', ""),
    ],
)
def test_icon_in_a_cell_is_written_out(read, icon, shown):
    table = f"<table><tr><th>Service<th>Basic<tr><td>Fee<td>10<tr><td>Power<td>{icon}</table>"
    assert read(table).endswith(f"| Power | {shown} |")


def test_late_parts_take_the_places_of_their_stand_ins(read):
    place = '<!--$?--><template id="B:0"></template><p>Loading 0 berths</p><!--/$-->'
    late = (
        '<div hidden id="S:0"><table><tr><th>Quay</th><th>Fee</th></tr><template id="P:1">'
        '</template></table></div><table hidden><tbody id="S:1"><tr><td>North</td><td>450</td></tr>'
        '</tbody></table><script>$RS("S:1","P:1");$RC("B:0","S:0")</script>'
        '<div hidden id="S:2">No script shows this.</div>'
    )
    assert read(place, late) == "| Quay | Fee |\n| North | 450 |"


def test_header_with_no_corner_names_the_figures(read):
    table = "<table><tr><th>Fee<th>Ships<tr><th>North<td>80<td>12<tr><th>East<td>70<td>16</table>"
    assert read(table).startswith("|  | Fee | Ships |\n| North | 80 | 12 |")


@pytest.mark.parametrize("url", [WEB, LOCAL])
def test_bar_that_turns_the_page_is_left_out_of_a_short_page(url):
    bar = (
        '<table><tr><th colspan="2">Chapter 4. The harbour and its quays</th></tr><tr><td>'
        '<a accesskey="p" href="3.html">Prev</a></td><td><a rel="next" href="5.html">Next</a></table>'
    )
    page = f"<html><body>{bar}<p>The harbour has four quays.</p></body></html>"
    assert read_document(page.encode(), url).text == "The harbour has four quays."


@pytest.mark.parametrize(
    ("markup", "date"),
    [
        ('<div id="footer">Last updated\n 2024-05-31 00:35:55 UTC</div>', "2024-05-31"),
        ('<p>Last modified: <a href="/log">2025-02-01 08:59 GMT</a></p>', "2025-02-01"),
        ("<footer>This page was last edited on 3 May 2024, at 10:00.</footer>", "2024-05-03"),
        ("<footer>© 2024 Port. Last updated on Jan 02, 2024.</footer>", "2024-01-02"),
        ("<p>最后更新：2024年5月6日</p>", "2024-05-06"),
        ('<meta property="article:modified_time" content="2024-03-04T10:00Z">', "2024-03-04"),
        ("<dl><dt>Created:</dt><dd>09-Jan-2023</dd></dl>", "2023-01-09"),
        ("<p>Created: 2020-01-01</p><p>Updated: 2024-01-01</p>", "2024-01-01"),
        ("<p>Updated 2024-01-01</p><p>Updated 2023-01-01</p>", ""),
        ("<p>The law was last updated on 3 May 2019.</p>", ""),
        ("<pre>Last modified: 2019-01-01</pre>", ""),
    ],
)
def test_page_is_dated_by_its_own_date_line(markup, date):
    assert read_document(f"<html><body>{BEFORE}{markup}".encode(), WEB).date == date


@pytest.mark.parametrize("name", ["a.txt", "a.md"])
def test_text_is_dated_by_its_own_date_line(name):
    text = b"Created:\n\n09-Jan-2023\n\nThe harbour has four quays."
    assert read_document(text, f"https://example.org/{name}").date == "2023-01-09"


@pytest.mark.parametrize(
    "tabs",
    [
        '<div class="tabbed-labels"><label>Monthly</label><label>Yearly</label></div>',
        '<ul class="layui-tab-title"><li>Monthly</li><li>Yearly</li></ul>',
        '<a data-toggle="pill" href="#m">Monthly</a><a data-toggle="pill" href="#y">Yearly</a>',
    ],
)
def test_tabs_without_roles_name_their_panels(read, tabs):
    panels = '<div id="m"><p>The fee is 10.</p></div><div id="y" hidden><p>The fee is 99.</p></div>'
    text = read(f"{tabs}<div>{panels}</div>")
    assert re.findall(r"Monthly|Yearly|\d+", text) == ["Monthly", "10", "Yearly", "99"]


@pytest.mark.parametrize(
    ("icon", "yes", "no"),
    [
        ('<i class="el-icon-{}"></i>', "check", "close"),
        ('<span class="glyphicon glyphicon-{}"></span>', "ok", "remove"),
        ('<img src="/icons/{}.png">', "yes", "no"),
    ],
)
def test_other_names_of_ticks_and_crosses(read, icon, yes, no):
    row = f"<tr><td>Power</td><td>{icon.format(no)}</td><td>{icon.format(yes)}</td></tr>"
    text = read(f"<table><tr><th>Service</th><th>Basic</th><th>Full</th></tr>{row}</table>")
    assert "| Power | ✗ | ✓ |" in text


def test_a_short_header_is_completed_above_a_missing_figure(read):
    rows = "<tr><th>Fee</th><td>10</td><td>25</td></tr><tr><th>Tax</th><td>n/a</td><td>4</td></tr>"
    assert "|  | Basic | Full |" in read(
        f"<table><tr><th>Basic</th><th>Full</th></tr>{rows}</table>"
    )


def test_rows_in_an_engines_markdown_stay_apart():
    markdown = b"The fees\nare these.\n\nNorth 10 12\nSouth 13 14\n"
    text = read_document(markdown, WEB, "text/markdown").text
    assert [x for x in text.split("\n") if x] == [
        "The fees are these.",
        "North 10 12",
        "South 13 14",
    ]


@pytest.mark.parametrize(
    ("header", "named"),
    [
        (",,2023年,,2024年;项目,金额,占比,金额,占比", "|  | 2023年 | 2023年 | 2024年 | 2024年 |"),
        ("2021,2022,2023,2024", "|  | 2021 | 2022 | 2023 | 2024 |"),
    ],
)
def test_a_pages_periods_stand_over_their_columns(read, header, named):
    rows = [row.replace(",", "<td>") for row in f"{header};收入,10,5,25,6;利润,3,1,4,2".split(";")]
    assert named in read("<table>" + "".join(f"<tr><td>{row}" for row in rows) + "</table>")


@pytest.mark.parametrize(
    ("drawing", "shown"),
    [
        ('<polyline points="3,9 7,13 15,4"/>', "✓"),
        ('<path d="m4 12 5 5L20 6"/>', "✓"),
        ('<path d="M2 12l2-2 5 5L20 4l2 2L9 19z"/>', "✓"),
        ('<path d="M2 12a10 10 0 1120 0 10 10 0 01-20 0zm6 0 3 3 5-6"/>', "✓"),
        ('<path d="M0 0h24v24H0z"/><path d="M5 5l14 14M19 5 5 19"/>', "✗"),
        ('<line x1="4" y1="4" x2="9" y2="9"/><line x1="9" y1="4" x2="4" y2="9"/>', "✗"),
        ('<use href="#i7"/>', "✗"),
        ('<path d="M4 8l8 8 8-8"/>', "�"),
        ('<path d="M12 4v16M4 12h16"/>', "�"),
        ('<path d="M4 4h16v16H4z"/>', "�"),
    ],
)
def test_icon_with_no_name_is_known_by_its_shape(read, drawing, shown):
    table = f"<table><tr><th>Service<th>Basic<tr><td>Fee<td>10<tr><td>Power<td><svg>{drawing}</svg>"
    sprites = '<svg hidden><symbol id="i7"><path d="M1 1 9 9M1 9 9 1"/></symbol></svg>'
    assert read(f"{table}</table>", sprites).endswith(f"| Power | {shown} |")


@given(st.text("MmLlHhVvCcAaSsQqTtZz0123456789.,-e ſ"))
def test_any_path_can_be_drawn(path):
    assert sign_drawn(parse(f'<svg><path d="{path}"/></svg>')) in ("✓", "✗", "")


@pytest.mark.parametrize(
    ("names", "is_read"),
    [
        ("hidden", False),
        ("old d-none", False),
        ("hidden md:block", True),
        ("d-none d-lg-flex", True),
    ],
)
def test_classes_that_hide_in_a_frameworks_style_sheet(read, names, is_read):
    text = read(f'<p>The fee is 120 euros.<span class="{names}"> It is 99 euros.</span></p>')
    assert ("99" in text) == is_read


@pytest.mark.parametrize(("media", "text"), [("all", "Fee: 120"), ("print", "Fee: 120 or 99")])
def test_style_sheets_saved_with_a_page_apply(media, text):
    link = f'<link rel="stylesheet" href="https://example.org/a.css" media="{media}">'
    saved = EmailMessage()
    saved.set_content(f'{link}<p>Fee: 120<span class="was"> or 99</span></p>', subtype="html")
    place = ["Content-Location: https://example.org/a.css"]
    saved.add_related(".was { display: none }", subtype="css", headers=place)
    assert read_document(saved.as_bytes(), "file:///a.mhtml").text == text


@pytest.mark.parametrize(
    ("rows", "header", "warns"),
    [
        ("<td>Fee<td>10<td>25<tr><td>Tax<td>1<td>2", ("", "Basic", "Full"), True),
        ("<td>Power<td>✗<td>✓<tr><td>Water<td>✓<td>✓", ("", "Basic", "Full"), True),
        ("<th>Help<td>Email<td>Phone<tr><th>Berth<td>Shared<td>Own", ("", "Basic", "Full"), False),
        (
            "<th>Fee<td>10<td>25<tr><td colspan=3>Extras<tr><th>Tax<td>1<td>2",
            ("", "Basic", "Full"),
            False,
        ),
        ("<td>North<td>10<td>Edit<tr><td>South<td>12<td>Edit", ("Basic", "Full", ""), False),
    ],
)
def test_header_of_words_that_is_one_cell_short(rows, header, warns):
    page = f"<html><table><tr><th>Basic<th>Full<tr>{rows}</table>"
    document = read_document(page.encode(), LOCAL)
    assert document.blocks[0].rows[0] == header
    assert [message.id for message in document.unread] == ["table_header_short"] * warns
