from urllib.parse import unquote

import pytest

from deep_research.core.records import Claim, SavedPassage
from deep_research.export.quotations import link_to_text, quotation_of

PAGE = "https://a.example/"


def quotation(text, *pointed, sentence="Tides rise."):
    quotes = tuple((1, text.index(words), text.index(words) + len(words)) for words in pointed)
    claim = Claim(sentence, (1, 2), "supported", quotes=(*quotes, (2, 0, 1)))
    return quotation_of(claim, SavedPassage(1, PAGE, "", text))


def test_a_quotation_is_what_the_checker_pointed_to():
    found = quotation("一。二。三。四。五。", "四。", "一。", "二。")
    assert (found.text, found.target) == ("一。二。 … 四。", "四。")
    assert "".join(words for words, _ in found.parts) == "一。二。三。四。五。"


def test_a_row_stands_under_its_header():
    table = "| Site | MW |\n| --- | --- |\n| North | 3 |\n| South | 4 |"
    assert quotation(table, "| Site | MW |", "| North | 3 |").text == "| Site | MW |\n| North | 3 |"
    assert (
        quotation(table, "| Site | MW |", "| South | 4 |").text == "| Site | MW |\n…\n| South | 4 |"
    )


def test_without_a_pointer_it_is_the_very_words_or_the_whole_passage():
    assert quotation("Winds vary. Tides\nrise. So on.").text == "Tides\nrise."
    assert quotation("Winds vary. Tides rise daily.").text == "Winds vary. Tides rise daily."
    assert quotation(" ").text == ""


def test_the_syntax_of_a_fragment_is_encoded():
    assert link_to_text(PAGE, "a-b, c&d 5% #潮") == (
        f"{PAGE}#:~:text=a%2Db%2C%20c%26d%205%25%20%23%E6%BD%AE"
    )


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        (
            "The original content is preserved in the file and changes are appended to a separate log.",
            ["The original content is preserved", "are appended to a separate log."],
        ),
        (
            "据统计，截至去年年底，全国装机规模很大，较上年增长超过一倍。",
            ["据统计，截至去年年底，", "较上年增长超过一倍。"],
        ),
        ("- First item.\n\n2. Second item.", ["First item.", "Second item."]),
        ("| WAL | Appends to a log | 3 |", ["Appends to a log"]),
    ],
)
def test_terms_end_between_words_and_stay_within_a_block(text, terms):
    fragment = link_to_text(PAGE, text).partition("#:~:text=")[2]
    assert list(map(unquote, fragment.split(","))) == terms


def test_links_with_a_fragment_or_nothing_to_point_at():
    assert link_to_text(f"{PAGE}#part:~:text=old", "new") == f"{PAGE}#part:~:text=new"
    assert link_to_text(PAGE, "| --- |") == PAGE
    assert link_to_text("", "words") == ""
