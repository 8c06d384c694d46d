"""A page says what a reader sees in it."""

from email.message import EmailMessage
from html import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deep_research.errors import UnreadableError
from deep_research.evidence import read_document

WEB, LOCAL = "https://example.org/news/notice", "file:///notice.html"
BEFORE, AFTER = (
    "".join(
        f"<p>The board met in {month} and read what each office had sent in.</p>"
        for month in months
    )
    for months in (("January", "February", "March"), ("April", "May", "June"))
)


@pytest.fixture(params=[WEB, LOCAL])
def read(request):
    """The blocks of some markup in the middle of an article."""

    def blocks(body, head=""):
        page = (
            f"<html><head>{head}</head><body><article>{BEFORE}{body}{AFTER}</article></body></html>"
        )
        return read_document(page.encode(), request.param).blocks[3:-3]

    return blocks


def texts(blocks):
    return [block.text for block in blocks]


def file(text, name, media_type=None):
    return read_document(text.encode(), f"file:///{name}", media_type)


def math(inner):
    return f"<math><semantics><mrow>{inner}</mrow><annotation>tex</annotation></semantics></math>"


HALF = "<mfrac><mn>1</mn><mn>2</mn></mfrac>"
POWER = math("<msup><mn>10</mn><mrow><mo>−</mo><mn>6</mn></mrow></msup>")


@pytest.mark.parametrize(
    ("markup", "shown"),
    [
        ("<del>50</del><ins>80</ins>", "80"),
        ("20<del>23</del><ins>24</ins>", "2024"),
        ("5<s> or 6 or </s>7", "5 7"),
        ('<b style="text-decoration: line-through">50</b>80', "80"),
        ('<b class="old">50</b>80', "80"),
        ('1<i style="display:none">9</i>2<i hidden>9</i><i class="gone">9</i>0', "120"),
        ('<i class="off open">120</i> <i class="wide">m</i>', "120 m"),
        ("10<sup>6</sup> m<sup>3</sup>", "10^6 m³"),
        ("<b>10</b><i><sup>-6</sup></i>", "10^-6"),
        ('10<span style="vertical-align: super">6</span>', "10^6"),
        ("CO<sub>2</sub> 101<sub>2</sub>", "CO2 101_2"),
        ('250<sup><a href="#gone">1</a>,<a href="#lost">2</a></sup>', "250"),
        ('250<a href="#gone"><sup>1</sup></a><sup>[2]</sup>', "250"),
        ('10<sup><a href="https://a.test/n#def">n</a></sup>', "10^n"),
        ("[30] or <code>[4,5]</code>", "[30] or [4,5]"),
        (POWER, "10^−6"),
        (math(f"<mi>x</mi><mo>=</mo>{HALF}"), "x=1/2"),
        (math(f"<mn>2</mn>{HALF}"), "2(1/2)"),
        (math("<mfrac><mrow><mi>a</mi><mo>+</mo><mn>1</mn></mrow><mn>2</mn></mfrac>"), "(a+1)/2"),
        (math("<msup><mn>2</mn><mn>3</mn></msup><mn>5</mn>"), "2^3 5"),
        (f'<span class="katex"><span>{POWER}</span><span>10−6</span></span>', "10^−6"),
        (f'<span class="mwe-math-element"><span hidden>{POWER}</span><img></span>', "10^−6"),
        ('<span class="MathJax">106</span><script type="math/tex">10^6</script>', "10^6"),
    ],
)
def test_figures_are_read_as_they_show(read, markup, shown):
    style = (
        "<style>.old{text-decoration:line-through} .off{display:none} .off.open{display:inline}"
        ".gone{display:none} @media print{.wide{display:none}}</style>"
    )
    found = read(f"<p>The limit is {markup} for all members.</p>", style)
    assert texts(found) == [f"The limit is {shown} for all members."]


@pytest.mark.parametrize(
    ("mark", "note"),
    [
        ('<sup id="r"><a href="#n">1</a></sup>', '<ol><li id="n">{} <a href="#r">↩</a></li></ol>'),
        ('<a name="r" href="#n">[1]</a>', '<p><a name="n" href="#r">[1]</a> {}</p>'),
        ('<a role="doc-noteref" href="#n">a</a>', '<aside id="n">{}</aside>'),
    ],
)
def test_footnote_follows_what_refers_to_it(read, mark, note):
    found = read(
        f"<p>The yearly fee is 250{mark}.</p><p>It is due in May.</p>{note.format('Half for students.')}"
    )
    assert texts(found) == ["The yearly fee is 250.", "Half for students.", "It is due in May."]
    assert found[1].kind == "note"


def test_merged_cells_are_filled_in(read):
    (table,) = read(
        """<table><caption>Tonnes</caption><tfoot><tr><td colspan=2>All<td>4<td>6</tfoot>
        <thead><tr><th rowspan=2>Place<th rowspan=2>Season<th colspan=2>Crop<tr><th>Rye<th>Oats</thead>
        <tbody><tr><th rowspan=9><div><a href="/n">North</a></div><td>Spring<td>1<td><s>9</s>2
        <tr><td>Autumn<td hidden>8<td>3<td>4</tbody></table>"""
    )
    assert (table.text, table.header_rows) == ("Tonnes", 2)
    assert table.rows == (
        ("Place", "Season", "Crop", "Crop"),
        ("Place", "Season", "Rye", "Oats"),
        ("North", "Spring", "1", "2"),
        ("North", "Autumn", "3", "4"),
        ("All", "All", "4", "6"),
    )


def test_signs_in_cells_of_their_own_join_their_figures(read):
    (table,) = read(
        """<figure><table><tr><td><td colspan=3>2024<td> <td colspan=2>2023
        <tr><td>Loss<td>$<td>(12<td>)<td><td>$<td>7
        <tr><td>Tax<td colspan=2>3<td><td><td colspan=2>4</table>
        <figcaption>In millions</figcaption></figure>"""
    )
    assert table.text == "In millions"
    assert table.rows == (("", "2024", "2023"), ("Loss", "$(12)", "$7"), ("Tax", "3", "4"))


def test_group_is_no_title_and_stacked_figures_stay_apart(read):
    (table,) = read(
        """<table><tr><th colspan=2>Assets<tr><td>Cash<td>1<br>200
        <tr><th colspan=2>Debts<tr><td>Owed to<td><ul><li>North Bank<li>South Bank</ul></table>"""
    )
    assert table.text == ""
    assert [row[1] for row in table.rows] == ["Assets", "1; 200", "Debts", "North Bank; South Bank"]


def test_header_that_is_only_partly_marked_is_not_stated(read):
    rows = "<tr><th>Item<th colspan=2>2024<tr><td><td>Debit<td>Credit<tr><td>Rope<td>1<td>2"
    assert read(f"<table>{rows}</table>")[0].header_rows == 0


def test_entries_of_a_manual_keep_their_names_and_heading(read):
    found = read(
        """<div class="tip"><h3>Tip</h3></div><table><thead><tr><th></th></tr></thead>
        <tbody><tr><td><p>cbrt(x)</p><p>Gives the cube root.</p></td></tr></tbody></table>"""
    )
    assert (found[-1].term, found[-1].text) == ("cbrt(x)", "Gives the cube root.")
    assert all(block.kind == "paragraph" for block in found)


def test_table_of_endless_spans_is_named_and_the_rest_is_read():
    rows = '<tr><td colspan="100" rowspan="100">a</td><td>b</td></tr>' * 280
    document = read_document(f"<p>Costs fell.</p><table>{rows}</table>".encode(), WEB)
    assert document.text == "Costs fell."
    assert "merged cells" in str(document.unread[0])


CELLS = st.text("ab1<&|*_~ 潮", min_size=1, max_size=6).map(
    lambda text: " ".join(f"x{text}".split())
)


@pytest.mark.slow
@given(
    st.integers(2, 4).flatmap(lambda n: st.lists(st.tuples(*[CELLS] * n), min_size=2, max_size=5))
)
def test_any_table_comes_back_cell_for_cell(rows):
    page = "".join("<tr>" + "".join(f"<td>{escape(cell)}" for cell in row) for row in rows)
    marks = str.maketrans({mark: f"\\{mark}" for mark in "<&|*_~"})
    lines = ["|" + "|".join(cell.translate(marks) for cell in row) + "|" for row in rows]
    lines.insert(1, "|-" * len(rows[0]) + "|")
    for text, name in ((f"<table>{page}</table>", "a.html"), ("\n".join(lines), "a.md")):
        assert file(f"\ufeff{text}", name).blocks[0].rows == tuple(rows)


TAGS = ["table", "tr", "td colspan=2", "td rowspan=0", "th", "thead", "caption", "dl", "dt", "dd"]
TAGS += ["ol", "li", "sup", "sub", "s", "p id=n", "a href=#n", "a id=n", "math", "mfrac", "pre"]
TAGS += ["h2", "b hidden", "figure", "figcaption", "button", "br"]
SOUP = st.sampled_from(
    [*(f"<{tag}>" for tag in TAGS), *(f"</{tag.split()[0]}>" for tag in TAGS), "1", "x"]
)


@pytest.mark.slow
@given(st.lists(SOUP, max_size=30))
def test_broken_markup_never_costs_the_rest_of_the_page(parts):
    assert file("<p>Tides rise.</p>" + "".join(parts), "a.html").text.startswith("Tides rise.")


def test_lists_keep_their_numbers_and_definitions_their_terms(read):
    found = read(
        """<ol start=4><li>Pay monthly.<ol type=i><li>By card.<li value=4>In cash.</ol><li>Moor.</ol>
        <dl><dt>-n</dt><dt>--number<dd><p>Counts the lines.<p>Starts at one.</dd><dt>Alone</dl>"""
    )
    assert [(block.term, block.text) for block in found] == [
        *(("", text) for text in ("4. Pay monthly.", "i. By card.", "iv. In cash.", "5. Moor.")),
        ("-n; --number", "Counts the lines."),
        ("-n; --number", "Starts at one."),
        ("", "Alone"),
    ]


def test_links_are_absolute_and_the_author_is_named():
    links = (
        '<a href="fees">fees</a>, <a href="#top">this</a> and <a href="javascript:go()">that</a>'
    )
    page = f'<meta name="author" content="Ann Lee">{BEFORE}<p>It looked into {links}.</p>{AFTER}'
    document = read_document(page.encode(), WEB)
    assert (document.author, document.blocks[3].links) == (
        "Ann Lee",
        ("https://example.org/news/fees",),
    )


@pytest.mark.parametrize(
    "page",
    [
        "<h2>安全验证</h2><p>请拖动滑块。</p>",
        "<title>Just a moment...</title><p>Checking your browser. Ray 81f2.</p>",
        '<p>Un instant.</p><div class="g-recaptcha"></div>',
        '<h1>Members only</h1><form><input type="password"></form>',
        "<h1>502 Bad Gateway</h1><hr><center>nginx/1.2</center>",
        "<title>这篇文章已下线</title><p>这篇文章已下线</p>",
        "<title>Einen Moment</title><p>Einen Moment</p><p>Wird geladen...</p><p>Hilfe</p>",
        f"<script>{'go();' * 2000}</script><h2>访问受限</h2><p>稍后再来看看吧。</p>",
    ],
)
def test_wall_is_refused_but_not_in_a_file(page):
    with pytest.raises(UnreadableError, match="verification, login or error page"):
        read_document(page.encode(), WEB, "text/html")
    assert file(page, "a.html").text


@pytest.mark.parametrize(
    "page",
    [
        '<h2>通知</h2><p>港口周一关闭。</p><a href="/">返回</a>',
        "<title>Berths</title><h1>Berths</h1><ul><li>North quay<li>South quay</ul>",
        "<title>Closed</title><h1>Closed</h1><p>The harbour is closed on Monday.</p>",
        f"<script>{'go();' * 2000}</script><p>The fee is 300 crowns.</p>",
        "<h1>Login service maintenance</h1><p>It is closed on Monday.</p>",
        "<h1>404 boats moored here in the past year</h1><p>That is a record.</p>",
        '<header><input type="password"></header><p>The harbour is closed on Monday.</p>',
        f'<h1>Verification</h1>{BEFORE * 3}{AFTER * 3}<div class="g-recaptcha"></div>',
    ],
)
def test_notice_is_no_wall(page):
    assert read_document(page.encode(), WEB, "text/html").text


@pytest.mark.parametrize("transfer", ["base64", "quoted-printable"])
def test_page_saved_as_one_file(transfer):
    text = "储能电站的成本在过去十年里下降了一半。"
    saved = EmailMessage()
    saved.set_content(f"<p>{text}</p>", subtype="html", charset="gbk", cte=transfer)
    saved.add_related(b"\x00\x01", "image", "png")
    assert read_document(saved.as_bytes(), "file:///a.mht").text == text


def test_both_rows_of_a_header_may_lack_the_corner(read):
    [table] = read(
        "<table><tr><th colspan=2>2023<th colspan=2>2024<tr><th>H1<th>H2<th>H1<th>H2"
        "<tr><th>Sales<td>1<td>2<td>3<td>4</table>"
    )
    assert [row[1] for row in table.rows] == ["2023", "H1", "1"]


def test_a_table_that_is_built_of_boxes(read):
    row = "<div role=row><span role={0}>{1}</span><span role={0}>{2}</span></div>"
    rows = row.format("columnheader", "Year", "Fee") + row.format("cell", 2024, 150)
    [table] = read(f"<div role=table><div role=rowgroup>{rows}</div></div>")
    assert table.rows == (("Year", "Fee"), ("2024", "150"))


def test_a_form_says_what_it_is_filled_in_with(read):
    blocks = read(
        "<p>The monthly fee is <input value=99> euros <input type=hidden value=1>"
        "<input value=2 hidden> on the <select><option>Basic<option selected>Pro</select> plan."
    )
    assert texts(blocks) == ["The monthly fee is 99 euros on the Pro plan."]


def test_tabs_that_are_plain_links(read):
    blocks = read(
        '<div id=tabs><ul><li><a href="#m">Monthly</a><li><a href="#y">Yearly</a></ul>'
        '<div id=m>10 euros</div><div id=y style="display:none">100 euros</div></div>'
    )
    assert [(b.term, b.text) for b in blocks] == [("Monthly", "10 euros"), ("Yearly", "100 euros")]


def test_a_closed_dialog_and_text_off_the_screen_are_not_read(read):
    moved = '<span style="position:absolute;left:-9999px">It is free.</span>'
    assert texts(read(f"<p>The fee is 9.{moved}</p><dialog>It is 12.</dialog>")) == [
        "The fee is 9."
    ]


def test_a_page_of_a_few_lines_is_read_whole():
    page = "<article><p>These are the fees of the harbour.</p><div>Monthly: 9</div></article>"
    assert "Monthly: 9" in read_document(page.encode(), WEB).text
