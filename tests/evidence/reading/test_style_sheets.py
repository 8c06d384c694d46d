"""What a page's style sheets hide is left out, wherever the sheets are."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deep_research.evidence import read_document
from deep_research.providers.files.discovery import read_file

BODY = '<div id="fees"><p>The fee is <b class="price old">12</b> 9 euros a month.</p></div>'
LINK = '<link rel="stylesheet" href="fees_files/a%20b.css?v=2">'


def text_of(css, body=BODY):
    return read_document(f"<style>{css}</style>{body}".encode(), "file:///a.html").text


@pytest.mark.parametrize(
    ("css", "is_hidden"),
    [
        ("#fees .old{display:none}", True),
        ("div>p > b.price.old{text-decoration:line-through}", True),
        ("@layer base{@media screen{.old{display:none}}}", True),
        (".old{display:none} .old .other{display:block} b:not(.old){display:block}", True),
        ("#fees > .old{display:none}", False),
        (".offer .old, .old.offer, i.old{display:none}", False),
        (".old::after, .old:empty{display:none}", False),
        ("@media print{.old{display:none}}", False),
        (".old{display:none} .open .old{display:inline}", False),
    ],
)
def test_a_rule_hides_only_what_it_selects(css, is_hidden):
    assert ("12" not in text_of(css)) == is_hidden


@pytest.mark.parametrize("script", ["", "<script>go()</script>"])
def test_an_answer_that_a_script_unfolds_is_read(script):
    body = f'{BODY}<h3>Are dogs allowed?</h3><div class="a">On a lead.</div>{script}'
    assert ("On a lead." in text_of(".a{display:none}", body)) == bool(script)


@pytest.mark.parametrize(
    ("link", "is_hidden"),
    [
        (LINK, True),
        (f"<!-- {LINK} -->", False),
        (f"<noscript>{LINK}</noscript>", False),
        (LINK.replace("rel=", "media=print rel="), False),
        (LINK.replace('"stylesheet', '"alternate stylesheet'), False),
        (LINK.replace("a%20b", "gone"), False),
    ],
)
def test_a_sheet_that_was_saved_beside_the_page(tmp_path, link, is_hidden):
    (tmp_path / "fees_files").mkdir()
    (tmp_path / "fees_files" / "a b.css").write_text(".old{display:none}", encoding="utf-8-sig")
    (tmp_path / "fees.html").write_text(link + BODY, encoding="utf-8")
    text = read_file(tmp_path / "fees.html").text
    assert "9 euros" in text and ("12" not in text) == is_hidden


@given(st.lists(st.sampled_from([*"{}>,;. #*\\", "p", ".old", "@media", ":not(", "display:none"])))
def test_no_style_sheet_breaks_a_page(pieces):
    assert "Always." in text_of("".join(pieces), f"{BODY}<h2>Always.</h2>")
