import pytest

from deep_research.evidence import read_document


def file(text, name, media_type=None):
    return read_document(text.encode(), f"file:///{name}", media_type)


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        *((text, text) for text in ("60*80*200", "5*3 and 2*40", "长*宽*高", "2**10 or 3**4")),
        *((text, text) for text in ("5~~10 or 20~~30", "$a_1 *b* c$", "<s> [30] [^a-z]")),
        ("~~50~~80, *about 5*3* and **12**0", "80, about 5*3 and 120"),
        ("<del>50</del>80 and 10<sup>6</sup>", "80 and 10^6"),
    ],
)
def test_markdown_keeps_its_figures(source, shown):
    assert file(f"It is {source}.", "a.md").text == f"It is {shown}."


def test_markdown_notes_and_front_matter():
    source = "---\ntitle: Fees\nauthor: Ann\n---\n"
    source += "[^a]: See [this](https://a.test/).\n\nIt is 250[^a].\n\nPay."
    document = file(source, "a.md")
    assert (document.author, document.text) == ("Ann", "# Fees\n\nIt is 250.\n\nSee this.\n\nPay.")
    assert (document.blocks[2].kind, document.blocks[2].links) == ("note", ("https://a.test/",))
