import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deep_research.evidence import Document
from deep_research.evidence.duplicates import find_copies, fingerprint, same_text

CONTRACT = """# Terms

The buyer shall pay 1,250.50 dollars within thirty days, and a well-known bank holds the rest.

1. 卖方应当在收到货款后10日内交货。

| Part | Price | Margin |
| Pump | 310 | -4% |
| Valve | 95 | 7% |"""
AS_TEXT = "\n".join(
    textwrap.fill(line, 30) for line in CONTRACT.replace("|", " ").replace("# ", "").splitlines()
)


def document(text):
    return Document("", "", text)


def copies(*texts_and_formats):
    documents = [document(text) for text, _ in texts_and_formats]
    prints = [fingerprint(document(text), format) for text, format in texts_and_formats]
    return find_copies(prints, lambda one, other: same_text(documents[one], documents[other]))


@pytest.mark.parametrize("other", [AS_TEXT, f"Home\n\n{AS_TEXT}", AS_TEXT.replace("1. ", "- ")])
def test_layout_and_labels_make_no_other_document(other):
    assert copies((CONTRACT, "html"), (other, "txt"), (other, "txt")) == {1: 0, 2: 0}


@pytest.mark.parametrize(
    "edit",
    [
        ("1,250.50", "125,050"),
        ("-4%", "4%"),
        ("7%", "7"),
        ("310 | -4% |\n| Valve | 95", "95 | -4% |\n| Valve | 310"),
        ("thirty", "sixty"),
        ("shall pay", "shall not pay"),
        ("应当", "不应当"),
        ("# Terms", "# Terms\n\nNo refunds."),
        ("# Terms", "# Terms\n\n2025"),
        ("# Terms", "# Draft"),
    ],
)
def test_a_revision_is_another_document(edit):
    assert copies((CONTRACT.replace(*edit), "html"), (AS_TEXT, "txt")) == {}


def test_a_dated_title_may_be_missing_but_two_years_are_never_one():
    this, last = (f"Contracts {year}\n\n{AS_TEXT}" for year in (2024, 2023))
    assert copies((CONTRACT, "docx"), (this, "pdf"), (last, "txt")) == {1: 0}
    assert copies((this, "pdf"), (last, "txt"), (CONTRACT, "docx")) == {2: 0}
    assert copies((f"Deposit 500\n\n{AS_TEXT}", "pdf"), (CONTRACT, "docx")) == {}


def test_in_one_format_only_a_true_copy_is_the_same():
    assert copies(("x = a + b", "py"), ("x = a - b", "py"), ("x = a + b\n", "py")) == {2: 0}


@given(st.lists(st.integers(0, 999), min_size=1), st.lists(st.integers(0, 999), min_size=1))
def test_documents_are_the_same_only_with_the_same_figures(some, others):
    one, other = (document("\n\n".join(f"Lot {n}" for n in ns)) for ns in (some, others))
    assert same_text(one, one) and same_text(one, other) == (some == others)
