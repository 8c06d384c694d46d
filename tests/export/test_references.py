from dataclasses import replace

import pytest

from deep_research.export.formats import render_export
from deep_research.export.options import GB_T, ExportOptions, SourceDetails
from deep_research.messages import Message


@pytest.fixture
def report(report, passages):
    found = {"authors": ["张三", "李四", "王五", "赵六"]}
    return replace(report, bibliography={passages[1].url: {"found": found}})


@pytest.fixture
def options(passages):
    passages[1] = replace(passages[1], title="R&D {50%}", page=5)
    return ExportOptions(
        GB_T,
        source_details={passages[1].url: SourceDetails("Tom Typist", "2026-01-04")},
    )


def test_an_entry_by_the_standard(report, passages, options):
    assert (
        "[1] 张三, 李四, 王五, 等. R&D {50%}[EB/OL]. a.example: 5(2026-01-02)[2026-01-04]."
        " <https://a.example/p?x=1&y=2>.\n"
    ) in render_export(report, passages, "md", options=options).decode()


def test_a_files_properties_credit_no_author(report, passages, options):
    assert b"Typist" not in render_export(
        replace(report, bibliography={}), passages, "bib", options=options
    )


def test_bibtex(report, passages, options):
    _, web, local, _ = (
        render_export(report, passages, "bib", options=options).decode().split("\n@misc")
    )
    assert r"title = {{R\&D \textbraceleft{}50\%\textbraceright{}}}" in web
    assert "author = {{张三} and {李四} and" in web and "urldate = {2026-01-04}" in web
    assert "howpublished = {my grid.md}" in local and "notes/" not in local


@pytest.mark.parametrize(
    ("author", "standard", "bibtex"),
    [
        ("Müller, Jean-Luc A.; Li, X.", "MÜLLER J L A, LI X", "Müller, Jean-Luc A. and Li, X."),
        ("Apple, Inc.; World Bank", "Apple, Inc., World Bank", "{Apple, Inc.} and {World Bank}"),
        ("tom@acme.example; 张三、李四", "张三, 李四", "{张三} and {李四}"),
        ("Acme, LLC", "Acme, LLC", "{Acme, LLC}"),
    ],
)
def test_only_a_persons_name_is_inverted(report, passages, author, standard, bibtex):
    report = replace(report, bibliography={})
    options = ExportOptions(
        GB_T, source_details={passages[1].url: SourceDetails(author, "2026-01-04")}
    )
    assert (
        f"[1] {standard}. Survey" in render_export(report, passages, "md", options=options).decode()
    )
    assert (
        f"author = {{{bibtex}}}" in render_export(report, passages, "bib", options=options).decode()
    )


def test_a_source_that_was_never_read_has_no_date_of_access(report, passages, options):
    passages[1] = replace(passages[1], text="")
    text = render_export(report, passages, "md", options=options).decode()
    assert "[2026-01-04]" not in text and Message("label_source_unread").worded("en") in text
