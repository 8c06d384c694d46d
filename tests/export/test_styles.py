"""Each style writes each kind of work as its published examples do."""

# ruff: noqa: E501

import re
from dataclasses import replace
from io import BytesIO

import pytest
from docx import Document

from deep_research.core.records import Claim, Report, SavedPassage, Section
from deep_research.evidence import read_document
from deep_research.export.formats import render_export
from deep_research.export.options import APA, GB_T, GB_T_2025, ExportOptions
from deep_research.export.references import references_of
from deep_research.export.sources import number_sources
from deep_research.export.styles.cited_work import issue_date

URL, FILE = "https://a.example/p", "file:///notes/final_v3.pdf"


def work(kind, title, authors="", date="", publisher=""):
    names = authors.split("; ") if authors else []
    return {"kind": kind, "title": title, "authors": names, "date": date, "publisher": publisher}


def citing(*works, language="en", page=None):
    """A report of one sentence that cites each of the (url, description) pairs."""
    passages = {n: SavedPassage(n, w[0], "Old", "Text.", page=page) for n, w in enumerate(works, 1)}
    text = f"Tides rose ⟦0:{','.join(map(str, passages))}⟧."
    section = Section(1, "Tides", text=text, claims=(Claim("", tuple(passages), "supported"),))
    bibliography = {url: {"corrected": description} for url, description in works}
    report = Report(
        "r", "T", "T", language, "2025-07-15", sections=(section,), bibliography=bibliography
    )
    return report, passages


def entry(style, url, description):
    report, passages = citing((url, description))
    [found] = references_of(report, number_sources(report, passages), ExportOptions(style))
    lead = "*".join(found.lead_parts) if any(found.lead_parts[1:2]) else found.lead
    return f"{lead}{found.name}{found.tail}".replace(URL, "URL")


BOOK = work("book", "AI and the future of banking", "Boobier, Tony", "2020", "Chichester: Wiley")
REPORT = work("report", "第29次中国互联网络发展状况统计报告", "中国互联网络信息中心", "2012-01-16")
STANDARD = work("standard", "GB 18030—2022 信息技术 中文编码字符集", "标委会", "2022", "标准出版社")
LAW = work("law", "中华人民共和国能源法", "全国人大常委会", "2024-11-08")
DATASET = work("dataset", "GBD data resources", "IHME", "2021", "Global Health Data Exchange")
AUTHORS = "Bloss, Cinnamon S.; Godard, Jean-Luc; van der Berg, M.; Topol, E. J."
PREPRINT = work("preprint", "A trial", AUTHORS, "2015-10-28", "bioRxiv")
PAGE = work("webpage", "Why tides?", "Lee, Ann", "2019-07-03", "Sea News")
ENTRIES = [
    (GB_T_2025, FILE, BOOK, "Boobier T. AI and the future of banking[M]. Chichester：Wiley，2020."),
    (GB_T_2025, URL, REPORT, f"中国互联网络信息中心. {REPORT['title']}[R/OL]. 2012-01-16. URL."),
    (GB_T_2025, URL, STANDARD, "GB 18030—2022 信息技术 中文编码字符集[S/OL]. URL."),
    (GB_T_2025, FILE, LAW, "全国人大常委会. 中华人民共和国能源法[Z]. 2024."),
    (GB_T_2025, URL, LAW, "全国人大常委会. 中华人民共和国能源法[EB/OL]. （2024-11-08）[2025-07-15]. URL."),
    (GB_T_2025, URL, DATASET, "IHME. GBD data resources[DS/OL]. Global Health Data Exchange（2021）[2025-07-15]. URL."),
    (GB_T_2025, URL, PREPRINT, "Bloss C S，Godard J-L，van der Berg M，et al. A trial[PP/OL]. bioRxiv（2015-10-28）[2025-07-15]. URL."),
    (GB_T, FILE, BOOK, "BOOBIER T. AI and the future of banking[M]. Chichester: Wiley, 2020."),
    (GB_T, FILE, STANDARD, "标委会. 信息技术 中文编码字符集: GB 18030—2022[S]. 标准出版社, 2022."),
    (APA, FILE, BOOK, "Boobier, T. (2020). *AI and the future of banking*. Wiley."),
    (APA, URL, work("report", "Outlook", "IEA", "2024-10", "IEA"), "IEA. (2024). *Outlook*. URL"),
    (APA, FILE, work("standard", "ISO 45001:2018 Safety", "ISO", "2018"), "ISO. (2018). *Safety* (ISO 45001:2018)."),
    (APA, URL, work("law", "Energy Act", "Parliament", "2023"), "Energy Act. (2023). URL"),
    (APA, URL, DATASET, "IHME. (2021). *GBD data resources* [Data set]. Global Health Data Exchange. URL"),
    (APA, URL, PREPRINT, "Bloss, C. S., Godard, J.-L., van der Berg, M., & Topol, E. J. (2015). *A trial* [Preprint]. bioRxiv. URL"),
    (APA, URL, PAGE, "Lee, A. (2019, July 3). *Why tides?* Sea News. URL"),
    (APA, FILE, work("other", "Notes"), "*Notes*. (n.d.)."),
]  # fmt: skip


@pytest.mark.parametrize(("style", "url", "description", "expected"), ENTRIES)
def test_an_entry(style, url, description, expected):
    assert entry(style, url, description) == expected


def test_bibtex_has_a_type_for_a_book_and_a_report():
    text = render_export(*citing((FILE, BOOK), (URL, REPORT)), "bib").decode()
    assert "@book{r-1,\n  author = {Boobier, Tony}" in text and "@techreport{r-2" in text
    assert "final_v3" not in text


@pytest.mark.parametrize(
    ("typed", "date"),
    [
        *[("2025", "2025"), ("2025年", "2025"), ("2025/3/8", "2025-03-08")],
        *[("March 2025", "2025-03"), ("２０２５年3月8日", "2025-03-08")],
        *[
            ("2025-02-30", ""),
            ("2025-00", ""),
            ("soon", ""),
            ("5 March", ""),
            ("by March 2025", ""),
        ],
    ],
)
def test_a_typed_date(typed, date):
    assert issue_date(typed) == date


def text_of(format, data):
    if format == "docx":
        return "\n".join(paragraph.text for paragraph in Document(BytesIO(data)).paragraphs)
    if format == "pdf":
        return " ".join(read_document(data, "file:///r.pdf").text.split())
    return re.sub(r"<[^>]*>|[*\\]", "", data.decode()).replace("&amp;", "&")


@pytest.mark.parametrize("format", ["md", "html", "docx", "pdf"])
def test_apa_cites_by_author_and_year_and_lists_by_the_alphabet(format):
    if format == "pdf":
        pytest.importorskip("typst", reason="needs the export extra")
    report, passages = citing(
        (f"{URL}1", work("report", "Winds", "World Bank", "2024")),
        (f"{URL}2", work("report", "Tides", "World Bank", "2024")),
        (f"{URL}3", work("book", "Ports", "Álvarez, Ana; Wu, Bo", "2020")),
        (f"{URL}4", PREPRINT),
    )
    text = text_of(format, render_export(report, passages, format, options=ExportOptions(APA)))
    assert "rose (Álvarez & Wu, 2020; Bloss et al., 2015; World Bank, 2024a, 2024b)." in text
    assert re.search(r"(?s)Álvarez, A\..*Bloss, C.*\(2024a\)\. Tides\..*\(2024b\)\. Winds", text)
    assert "[1]" not in text


@pytest.mark.parametrize("format", ["html", "docx"])
def test_apa_cites_a_table_from_one_source_once(format):
    report, passages = citing((URL, DATASET), page=5)
    text = "| Year | Sales |\n|---|---|\n| 2022 | 30 ⟦0:1⟧ |\n| 2023 | 41 ⟦1:1⟧ |\n"
    section = Section(1, "Sales", text=text, claims=(Claim("", (1,), "supported"),) * 2)
    data = render_export(
        replace(report, sections=(section,)), passages, format, [], ExportOptions(APA)
    )
    assert text_of(format, data).count("IHME, 2021, p.\u00a05") == 1


def test_apa_gives_pages_and_orders_chinese_by_pinyin():
    works = [
        (f"{URL}{n}", work("report", "年报", name, "2024"))
        for n, name in enumerate(["张三", "李四"])
    ]
    report, passages = citing(*works, language="zh", page=5)
    text = render_export(report, passages, "md", options=ExportOptions(APA)).decode()
    assert "（李四, 2024, p. 5；张三, 2024, p. 5）" in text.replace("\u00a0", " ")
