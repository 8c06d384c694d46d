import pytest

from deep_research.evidence import read_document

WEB, LOCAL = "https://example.org/news/notice", "file:///notice.html"


def texts(blocks):
    return [block.text for block in blocks]


def file(text, name, media_type=None):
    return read_document(text.encode(), f"file:///{name}", media_type)


@pytest.mark.parametrize(
    "lines",
    [
        ["<html>60*80*200 and _a_ [1] &amp; <b>", "- 5 degrees"],
        [
            "The northern harbour reported a profit of 120",
            "The southern harbour reported a loss of 45",
        ],
        ["The northern harbour reported a profit this year."] * 3,
        [
            "北方港口今年的货物吞吐量达到了历史最高的水平",
            "南方港口今年的货物吞吐量比去年同期略有下降",
        ],
    ],
)
def test_plain_text_with_a_paragraph_a_line(lines):
    assert (
        texts(read_document("\n".join(lines).encode(), f"{WEB}.html", "text/plain").blocks) == lines
    )


def test_table_drawn_in_plain_text():
    (table,) = file("+---+---+\n| a | b |\n|===+===|\n| 1 | - |\n+---+---+", "a.txt").blocks
    assert table.rows == (("a", "b"), ("1", "-"))


@pytest.mark.parametrize("name", ["a.py", "a.yaml", "a.log", "a.unknown"])
def test_code_keeps_its_lines(name):
    code = "# Prices\nif a*b*c:\n\n    print('<p>[1]</p>')"
    assert [(block.kind, block.text) for block in file(code, name).blocks] == [("code", code)]
