"""A PowerPoint file is read slide by slide."""

from evidence.reading.office_files import p, read, texts


def shape(*paragraphs, at=(0, 0), role="", more=""):
    frame = f'<xfrm><off x="{at[0]}" y="{at[1]}"/><ext cx="100" cy="100"/></xfrm>' if at else ""
    about = f"<cNvPr {more}/><nvPr>{role and f'<ph {role}/>'}</nvPr>"
    text = "".join(part if part.startswith("<") else p(part) for part in paragraphs)
    return f"<sp><nvSpPr>{about}</nvSpPr><spPr>{frame}</spPr><txBody>{text}</txBody></sp>"


def graphic(xml):
    return f"<graphicFrame><graphic><graphicData>{xml}</graphicData></graphic></graphicFrame>"


def deck(*slides, hidden=(), **others):
    # Stored in the opposite order, as slides that were moved are.
    names = {n: f"slides/{len(slides) - n}.xml" for n in range(1, len(slides) + 1)}
    listed = "".join(f'<sldId id="{255 + n}" r:id="s{n}"/>' for n in names)
    parts = {f"ppt/{kind}.xml": (kind, xml) for kind, xml in others.items()}
    parts["ppt/presentation.xml"] = ("presentation", f"<sldIdLst>{listed}</sldIdLst>")
    links = {"ppt/presentation.xml": {f"s{n}": name for n, name in names.items()}}
    for n, name in names.items():
        root = f'sld show="{int(n not in hidden)}"'
        parts[f"ppt/{name}"] = (root, f"<cSld><spTree>{slides[n - 1]}</spTree></cSld>")
        links[f"ppt/{name}"] = {kind: f"../{kind}.xml" for kind in others}
    return read(parts, links, "presentationml")


def test_slides_keep_their_numbers_and_those_left_out_are_named():
    document = deck(shape("One"), shape("Secret"), "<pic/>", shape("Four"), hidden=[2])
    assert [(block.text, block.page) for block in document.blocks] == [("One", 1), ("Four", 4)]
    assert document.page_kind == "slide"
    assert [message.values["slides"] for message in document.unread] == [(2,), (3,)]


def test_a_slide_is_read_title_first_then_by_columns_then_its_notes():
    left = shape("5 t", at=(0, 320)) + shape("Brest", at=(0, 200))
    right = shape("6 t", at=None, role='idx="1"') + shape("Cork", at=(500, 200))
    unseen = shape("9", role='type="sldNum"') + shape("Draft", more='hidden="1"')
    group = f'<grpSp><grpSpPr><xfrm><off x="0" y="2000"/></xfrm></grpSpPr>{shape("Source")}</grpSp>'
    document = deck(
        group + right + left + unseen + shape("Ports", at=(0, 5000), role='type="title"'),
        slideLayout=shape("Click to edit", at=(500, 320), role='idx="1"'),
        notesSlide=shape("Say it slowly.", role='type="body"') + shape("1", role='type="sldNum"'),
    )
    assert texts(document) == ["Ports", "Brest", "5 t", "Cork", "6 t", "Source", "Say it slowly."]
    assert (document.blocks[0].kind, document.blocks[-1].kind) == ("heading", "note")


def test_slide_text_keeps_powers_symbols_and_numbers_but_not_what_is_struck():
    struck, power = (
        '<r><rPr strike="sngStrike"/><t>5</t></r>',
        '<r><rPr baseline="30000"/><t>6</t></r>',
    )
    number = '<buAutoNum type="alphaLcParenR" startAt="2"/>'
    lines = p(struck, "10", power, " \uf06dg", settings=number), p("Next", settings=number)
    assert texts(deck(shape(*lines))) == ["b) 10^6 μg", "c) Next"]


def test_a_slides_table_and_chart_become_tables():
    def drawn(text, merge=""):
        return f"<tc {merge}><txBody>{p(text)}</txBody></tc>"

    def points(*values):
        return "".join(f'<pt idx="{n}"><v>{v}</v></pt>' for n, v in enumerate(values) if v)

    down, across = drawn("", 'vMerge="1"'), drawn("", 'hMerge="1"')
    rows = f"<tr>{drawn('Port')}{drawn('Fee')}{across}</tr><tr>{down}{drawn('A')}{drawn('B')}</tr>"
    series = (
        "<ser><tx><v>Share</v></tx>"
        f"<cat><formatCode>mmm\\-yy</formatCode>{points(45292, 45323, 45352)}</cat>"
        f"<val><formatCode>0.0%</formatCode>{points(0.07, None, 0.125)}</val></ser>"
    )
    chart = f"<chart><title><tx><rich>{p('Wind')}</rich></tx></title>{series}</chart>"
    shapes = graphic(f"<tbl>{rows}</tbl>") + graphic('<chart r:id="chart"/>') + graphic("<oleObj/>")
    document = deck(shapes, chart=chart)
    assert [(block.text, block.rows) for block in document.blocks] == [
        ("", (("Port", "Fee", "Fee"), ("Port", "A", "B"))),
        ("Wind", (("", "Share"), ("Jan-24", "7.0%"), ("Mar-24", "12.5%"))),
    ]
    assert [message.id for message in document.unread] == ["unread_embedded"]
